"""ML-DSA, in the words of FIPS 204."""

from kernwright.families.mldsa.spec import MlDsaSpec
from kernwright.lang.polynomials import Bytes
from kernwright.lang.procedures import Hash
from kernwright.lang.row_procedures import RETRY, RowProcedure
from kernwright.lang.rows import (
    Below,
    Bounded,
    Challenge,
    Fields,
    Hints,
    Keep,
    Mask,
    Rows,
    Store,
    Uniform,
    Unpacked,
    applied,
    invntt,
    ntt,
    power2round,
)

H = Hash("H", "shake256")
SEED_BYTES, DIGEST_BYTES = 32, 64


class MlDsa:
    def __init__(self, spec: MlDsaSpec) -> None:
        self.spec, self.beta = spec, spec.tau * spec.eta
        self.s_fields = Fields((2 * spec.eta).bit_length(), spec.eta)
        self.t0_fields, self.t1_fields = Fields(spec.d, 1 << spec.d - 1), Fields((spec.q - 1).bit_length() - spec.d)
        self.z_fields = Fields(spec.gamma1.bit_length(), spec.gamma1)
        self.w1_fields = Fields(((spec.q - 1) // (2 * spec.gamma2) - 1).bit_length())
        s1, s2 = self._size(spec.l, self.s_fields), self._size(spec.k, self.s_fields)
        t0, z = self._size(spec.k, self.t0_fields), self._size(spec.l, self.z_fields)
        self.pk = Bytes("pk", SEED_BYTES + self._size(spec.k, self.t1_fields))
        self.sk = Bytes("sk", 2 * SEED_BYTES + DIGEST_BYTES + s1 + s2 + t0)
        self.sig = Bytes("sig", spec.strength // 4 + z + spec.omega + spec.k)
        self.public_rho, self.t1 = self.pk.cut(SEED_BYTES)
        self.rho, self.key, self.tr, self.secrets, self.t0 = self.sk.cut(SEED_BYTES, SEED_BYTES, DIGEST_BYTES, s1 + s2)
        self.c_tilde, self.z, self.h = self.sig.cut(spec.strength // 4, z)
        first, second = self.secrets.cut(s1)
        self.s1, self.s2 = Unpacked(spec.l, first, self.s_fields), Unpacked(spec.k, second, self.s_fields)

    def _size(self, rows: int, fields: Fields) -> int:
        return rows * self.spec.n * fields.width // 8

    def _matrix(self, rho: Bytes) -> Uniform:
        return Uniform(self.spec.k, rho, self.spec.l)

    def _t(self, s: RowProcedure) -> tuple[Rows, Rows]:
        s.copy(self.public_rho, self.rho)
        s1 = s.keep_rows("s1", "NTT(s1)", ntt(self.s1))
        return power2round(invntt(self._matrix(self.rho) @ s1) + self.s2)

    def _require_small_secrets(self, s: RowProcedure) -> None:
        secrets = Unpacked(self.spec.l + self.spec.k, self.secrets, self.s_fields)
        s.rows("test_secrets", "No secret may exceed eta", Below(secrets, self.spec.eta + 1), failure="KEY")

    def keypair(self, s: RowProcedure) -> None:
        """ML-DSA.KeyGen_internal, algorithm 6 of FIPS 204"""
        k, l, seeds = self.spec.k, self.spec.l, s.local("seeds", 2 * SEED_BYTES + DIGEST_BYTES)  # noqa: E741
        s.hash(H._replace(suffix=bytes([k, l])), Bytes("seed", SEED_BYTES), gives=seeds)
        rho, secrets_seed, key = seeds.cut(SEED_BYTES, DIGEST_BYTES)
        s.helper("publish", [rho], [], rho.size)
        s.copy(self.rho, rho)
        s.copy(self.key, key)
        s.rows("expand_s", "ExpandS", Store(self.secrets, Bounded(l + k, secrets_seed), self.s_fields))
        t1, t0 = self._t(s)
        s.rows(
            "split_t", "Power2Round(A s1 + s2)", Store(self.t1, t1, self.t1_fields), Store(self.t0, t0, self.t0_fields)
        )
        s.hash(H, self.pk, gives=self.tr)

    def public_key(self, s: RowProcedure) -> None:
        """The public key of a secret one, which must have its hash"""
        self._require_small_secrets(s)
        s.rows("round_t", "The high part of A s1 + s2", Store(self.t1, self._t(s)[0], self.t1_fields))
        (tr,) = s.hash(H, self.pk, gives=s.local("tr", DIGEST_BYTES))
        s.helper("differs", [], [tr, self.tr], tr.size, failure="KEY")

    def sign(self, s: RowProcedure) -> None:
        """ML-DSA.Sign_internal, algorithm 7 of FIPS 204, from mu"""
        spec, short, mu = self.spec, s.short, Bytes("mu", DIGEST_BYTES)
        self._require_small_secrets(s)
        s1, s2 = (s.keep_rows(name, f"NTT({name})", short.forward(x)) for name, x in (("s1", self.s1), ("s2", self.s2)))
        t0 = s.keep_rows("t0", "NTT(t0)", ntt(Unpacked(spec.k, self.t0, self.t0_fields)))
        (seed,) = s.hash(H, self.key, Bytes("rnd", SEED_BYTES), mu, gives=s.local("mask_seed", DIGEST_BYTES))
        with s.attempts():
            y = s.keep_rows("y", "ExpandMask", Mask(spec.l, seed, self.z_fields))
            y_hat = s.keep_rows("y_hat", "NTT(y)", ntt(y))
            w = s.keep_rows("w", "w = A y", invntt(self._matrix(self.rho) @ y_hat), spare=self.z)
            c_tilde = self._commit(s, mu, applied("high_bits", w))
            c = s.keep_rows("c", "SampleInBall", Challenge(1, c_tilde, is_public=False))
            c_short = s.keep_rows("c_short", "NTT(c)", short.forward(c))
            r = w - short.product(c_short, s2)
            is_small = Below(applied("low_bits", r), spec.gamma2 - self.beta)
            s.rows("test_r0", "w - c s2 takes the place of w", Keep(w, r), is_small, failure=RETRY)
            c_t0 = applied("center", invntt(s.keep_rows("c_hat", "NTT(c)", ntt(c)) * t0))
            hints = Store(s.local("hints", spec.k * spec.n // 8), applied("make_hint", c_t0, w), Fields(1))
            s.rows(
                "make_hints", "Where adding c t0 changes the high bits", Below(c_t0, spec.gamma2), hints, failure=RETRY
            )
            s.helper("has_too_many", [], [hints.destination], failure=RETRY)
            z = applied("center", y + short.product(c_short, s1))
            is_small = Below(z, spec.gamma1 - self.beta)
            s.rows("respond", "z = y + c s1", is_small, Store(self.z, z, self.z_fields), failure=RETRY)
            s.copy(self.c_tilde, c_tilde)
            s.helper("list_hints", [self.h], [hints.destination])

    def _commit(self, s: RowProcedure, mu: Bytes, w1: Rows) -> Bytes:
        encoded = s.local("w1", self._size(self.spec.k, self.w1_fields))
        s.rows("commit", "w1Encode", Store(encoded, w1, self.w1_fields))
        return s.hash(H, mu, encoded, gives=s.local("c_tilde", self.c_tilde.size))[0]

    def verify_mu(self, s: RowProcedure, mu: Bytes = Bytes("mu", DIGEST_BYTES)) -> None:  # noqa: B008
        """ML-DSA.Verify_internal, algorithm 8 of FIPS 204, from mu"""
        spec, z = self.spec, Unpacked(self.spec.l, self.z, self.z_fields)
        s.helper("are_malformed", [], [self.h], failure="SIGNATURE")
        z_hat = s.keep_rows(
            "z", "NTT(z), which must be small", ntt(z), Below(z, spec.gamma1 - self.beta), failure="SIGNATURE"
        )
        c = s.keep_rows("c", "NTT(-2^d c)", ntt(Challenge(1, self.c_tilde, is_public=True, scale=-(1 << spec.d))))
        w = invntt(self._matrix(self.public_rho) @ z_hat + c * ntt(Unpacked(spec.k, self.t1, self.t1_fields)))
        c_tilde = self._commit(s, mu, applied("use_hint", Hints(spec.k, self.h), w))
        s.helper("differs", [], [c_tilde, self.c_tilde], c_tilde.size, failure="SIGNATURE")

    def verify(self, s: RowProcedure) -> None:
        """ML-DSA.Verify, algorithm 3 of FIPS 204"""
        (tr,), mu = s.hash(H, self.pk, gives=s.local("tr", DIGEST_BYTES)), s.local("mu", DIGEST_BYTES)
        s.hash_message(mu, tr)
        self.verify_mu(s, mu)
