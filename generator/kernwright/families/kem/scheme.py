"""ML-KEM and Aigis-enc, in the words of FIPS 203. A secret key is the secret vector, the public key, its hash and z."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from kernwright.families.kem.spec import KemSpec
from kernwright.lang.polynomials import Bytes, Decoded, Encoded, Matrix, Noise, invntt, ntt
from kernwright.lang.procedures import VALUE_BYTES, Hash, Procedure, Step

H, G, J = Hash("H", "sha3_256"), Hash("G", "sha3_512"), Hash("J", "shake256")


class Scheme(ABC):
    titles: dict[str, str]  # of its operations and steps

    def __init__(self, spec: KemSpec) -> None:
        self.spec, self.k, whole = spec, spec.rank, (spec.q - 1).bit_length()
        self.t_bytes, self.s_bytes, self.u_bytes = (
            self.k * spec.n * (d or whole) // 8 for d in (spec.d_t, None, spec.d_u)
        )
        self.pk, self.ss = Bytes("pk", self.t_bytes + VALUE_BYTES), Bytes("ss", VALUE_BYTES)
        self.sk = Bytes("sk", self.s_bytes + self.pk.size + 2 * VALUE_BYTES)
        self.ct = Bytes("ct", self.u_bytes + spec.n * spec.d_v // 8)
        self.secret, self.stored_pk, self.stored_hash, self.z = self.sk.cut(self.s_bytes, self.pk.size, VALUE_BYTES)

    def procedures(self) -> Iterator[tuple[str, Procedure]]:
        for name, title in self.titles.items():
            if not name.startswith("pke"):
                getattr(self, name)(procedure := Procedure(title, self.spec.n // 8))
                yield name, procedure

    def step(self, name: str) -> Step:
        return Step(name, self.titles[name], getattr(self, name))

    @abstractmethod
    def expand(self, s: Procedure, d: Bytes) -> list[Bytes]: ...

    def pke_decrypt(self, m: Bytes, secret: Bytes, ct: Bytes) -> list[Encoded]:
        c1, c2 = ct.cut(self.u_bytes)
        u, v = Decoded(c1, self.k, self.spec.d_u), Decoded(c2, 1, self.spec.d_v)
        return [Encoded(m, invntt(Decoded(secret, self.k) @ ntt(u)) - v, 1)]  # one bit is the same for x and -x

    def decrypted(self, s: Procedure) -> Bytes:
        s.run(self.step("pke_decrypt"), m=s.message, secret=self.secret, ct=self.ct)
        return self.message(s)

    def message(self, s: Procedure) -> Bytes:
        """Returns the 256 bits that count, and zeroes the others."""
        m, unused = s.message.cut(VALUE_BYTES)
        s.zero(unused)
        return m

    def keypair(self, s: Procedure) -> None:
        d, z = s.draw(2 * VALUE_BYTES).cut(VALUE_BYTES)
        s.copy(self.z, z)
        self.make_keys(s, *self.expand(s, d))

    def keypair_from_seeds(self, s: Procedure) -> None:
        rho, sigma, z = Bytes("seeds", 3 * VALUE_BYTES).cut(VALUE_BYTES, VALUE_BYTES)
        s.copy(self.z, z)
        self.make_keys(s, rho, sigma)

    def make_keys(self, s: Procedure, rho: Bytes, sigma: Bytes) -> None:
        t, stored_rho = self.pk.cut(self.t_bytes)
        s.copy(stored_rho, rho)
        s.run(self.step("pke_keygen"), sigma, t=t, secret=self.secret, rho=stored_rho)
        s.copy(self.stored_pk, self.pk)
        s.hash(H, self.pk, gives=self.stored_hash)


class MlKem(Scheme):
    titles = {  # noqa: RUF012
        "keypair": "ML-KEM.KeyGen, algorithms 19 and 16 of FIPS 203",
        "encaps": "ML-KEM.Encaps, algorithms 20 and 17 of FIPS 203",
        "decaps": "ML-KEM.Decaps, algorithms 21 and 18 of FIPS 203",
        "check_public_key": "The modulus check, section 7.2 of FIPS 203",
        "check_secret_key": "The hash check, section 7.3 of FIPS 203",
        "keypair_from_seeds": "ML-KEM.KeyGen, from what G gives",
        "pke_keygen": "K-PKE.KeyGen, algorithm 13 of FIPS 203",
        "pke_encrypt": "K-PKE.Encrypt, algorithm 14 of FIPS 203",
        "pke_decrypt": "K-PKE.Decrypt, algorithm 15 of FIPS 203",
    }

    def expand(self, s: Procedure, d: Bytes) -> list[Bytes]:
        return s.hash(G._replace(suffix=bytes([self.k])), d, gives="rho sigma")

    def pke_keygen(self, t: Bytes, secret: Bytes, rho: Bytes) -> list[Encoded]:
        k, eta1 = self.k, self.spec.eta_s
        s, e = ntt(Noise(eta1, range(k))), ntt(Noise(eta1, range(k, 2 * k)))
        return [Encoded(secret, s), Encoded(t, Matrix(rho, k, row_byte_first=False) @ s + e)]

    def pke_encrypt(self, ct: Bytes, pk: Bytes, m: Bytes) -> list[Encoded]:
        k, eta1, eta2 = self.k, self.spec.eta_s, self.spec.eta_e
        (t, rho), (c1, c2) = pk.cut(self.t_bytes), ct.cut(self.u_bytes)
        y, e1, e2 = ntt(Noise(eta1, range(k))), Noise(eta2, range(k, 2 * k)), Noise(eta2, range(2 * k, 2 * k + 1))
        u = invntt(Matrix(rho, k, row_byte_first=False).transposed @ y) + e1
        v = invntt(Decoded(t, k) @ y) + e2 + Decoded(m, 1, 1)
        return [Encoded(c1, u, self.spec.d_u), Encoded(c2, v, self.spec.d_v)]

    def check_public_key(self, s: Procedure) -> None:
        s.require_reduced(self.pk.cut(self.t_bytes)[0])

    def check_secret_key(self, s: Procedure) -> None:
        s.require_equal(self.stored_hash, *s.hash(H, self.stored_pk, gives="test"))

    def encaps(self, s: Procedure) -> None:
        self.check_public_key(s)
        m = s.draw(self.message(s))
        key, r = s.hash(G, m, *s.hash(H, self.pk, gives="h"), gives="key r")
        s.run(self.step("pke_encrypt"), r, ct=self.ct, pk=self.pk, m=s.message)
        s.copy(self.ss, key)

    def decaps(self, s: Procedure) -> None:
        self.check_secret_key(s)
        key, r = s.hash(G, self.decrypted(s), self.stored_hash, gives="key r")
        s.run(self.step("pke_encrypt"), r, compares=True, ct=self.ct, pk=self.stored_pk, m=s.message)
        s.choose(self.ss, key, *s.hash(J, self.z, self.ct, gives="rejection"))


class AigisEnc(Scheme):
    titles = {  # noqa: RUF012
        **{name: f"Aigis-enc's {name}" for name in ("keypair", "encaps", "decaps", "keypair_from_seeds")},
        **{f"pke_{name}": f"The {name} of its encryption scheme" for name in ("keygen", "encrypt", "decrypt")},
    }

    def expand(self, s: Procedure, d: Bytes) -> list[Bytes]:
        return s.hash(G, d, gives="rho sigma")

    def pke_keygen(self, t: Bytes, secret: Bytes, rho: Bytes) -> list[Encoded]:
        s, e = ntt(Noise(self.spec.eta_s, range(self.k))), Noise(self.spec.eta_e, range(self.k, 2 * self.k))
        return [Encoded(secret, s), Encoded(t, invntt(Matrix(rho, self.k, row_byte_first=True) @ s) + e, self.spec.d_t)]

    def pke_encrypt(self, ct: Bytes, pk: Bytes, m: Bytes) -> list[Encoded]:
        k, eta1, eta2 = self.k, self.spec.eta_s, self.spec.eta_e
        (t, rho), (c1, c2) = pk.cut(self.t_bytes), ct.cut(self.u_bytes)
        r, e1, e2 = ntt(Noise(eta1, range(k))), Noise(eta2, range(k, 2 * k)), Noise(eta2, range(2 * k, 2 * k + 1))
        u = invntt(Matrix(rho, k, row_byte_first=True).transposed @ r) + e1
        v = invntt(ntt(Decoded(t, k, self.spec.d_t)) @ r) + e2 - Decoded(m, 1, 1)
        return [Encoded(c1, u, self.spec.d_u), Encoded(c2, v, self.spec.d_v)]

    def encaps(self, s: Procedure) -> None:
        (m,) = s.hash(H, s.draw(VALUE_BYTES), gives=self.message(s))
        (h,) = s.hash(H, self.pk, gives="h")
        (coins,) = s.hash(H, m, h, gives="coins")
        s.run(self.step("pke_encrypt"), coins, ct=self.ct, pk=self.pk, m=s.message)
        s.hash(H, m, h, *s.hash(H, self.ct, gives="digest"), gives=self.ss)

    def decaps(self, s: Procedure) -> None:
        (coins,) = s.hash(H, m := self.decrypted(s), self.stored_hash, gives="coins")
        s.run(self.step("pke_encrypt"), coins, compares=True, ct=self.ct, pk=self.stored_pk, m=s.message)
        s.choose(m, m, self.z)
        s.hash(H, m, self.stored_hash, *s.hash(H, self.ct, gives="digest"), gives=self.ss)


def scheme_of(spec: KemSpec) -> Scheme:
    return AigisEnc(spec) if spec.scheme == "aigis-enc" else MlKem(spec)
