"""Aigis-enc and ML-KEM (FIPS 203), over any ring Z_q[x]/(x^n + 1) that `Transform` takes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from kernwright.families.kem.model.hashes import HASHES, ShakeHashes, Sm3Hashes
from kernwright.families.kem.model.sampling import binomial, uniform_gapless, uniform_refilled
from kernwright.families.ring.model.rings import Poly, Ring
from kernwright.families.ring.model.transform import Transform


@dataclass(frozen=True)
class Kem:
    """One parameter set. With the standard values it is the standard scheme, and otherwise:

    - The matrix and the keys are in the slot order of Transform(ring, radices, root).
    - Packed coefficients and matrix candidates have ceil(log2 q) bits.
    - Seeds, messages and shared secrets keep 32 bytes, so only the first 256 coefficients carry the message.

    For ML-KEM, eta_s and eta_e are eta_1 and eta_2, and d_t is None. Bytes of the wrong length are a ValueError. No
    other input is refused: `encaps` and `decaps` leave the key checks to the caller, and reduce packed fields mod q.
    """

    scheme: str
    q: int
    n: int
    rank: int
    eta_s: int
    eta_e: int
    d_t: int | None
    d_u: int
    d_v: int
    radices: tuple[int, ...]
    root: int
    hash: str = "shake"

    def __post_init__(self) -> None:
        if self.scheme not in ("aigis-enc", "ml-kem"):
            raise ValueError(f"scheme must be aigis-enc or ml-kem, not {self.scheme!r}")
        hashes = tuple(HASHES) if self._is_aigis else ("shake",)
        if self.hash not in hashes:
            raise ValueError(f"hash must be {' or '.join(hashes)} for {self.scheme}, not {self.hash!r}")
        if (self.d_t is not None) != self._is_aigis:
            raise ValueError(f"d_t must be {'given' if self._is_aigis else 'None'} for {self.scheme}")
        if self.n % 256:
            raise ValueError(f"n must be a multiple of 256, not {self.n}")
        _shared_transform(self.q, self.n, self.radices, self.root)  # raises if these four do not fit together
        # The last noise polynomial has the number 2 * rank, which must fit a byte.
        limits = {"rank": 127, "eta_s": 16, "eta_e": 16, "d_t": self._bits, "d_u": self._bits, "d_v": self._bits}
        for name, limit in limits.items():
            value = getattr(self, name)
            if value is not None and not 1 <= value <= limit:
                raise ValueError(f"{name} must be between 1 and {limit}, not {value}")

    @property
    def public_key_bytes(self) -> int:
        return self._vector_bytes(self.d_t or self._bits) + 32

    @property
    def secret_key_bytes(self) -> int:
        return self._vector_bytes(self._bits) + self.public_key_bytes + 64

    @property
    def ciphertext_bytes(self) -> int:
        return self._vector_bytes(self.d_u) + self.n * self.d_v // 8

    def seeds(self, d: bytes) -> bytes:
        """rho and then sigma."""
        return self._hashes.g(d if self._is_aigis else d + bytes([self.rank]))

    def keypair(self, coins: bytes) -> tuple[bytes, bytes]:
        """(pk, sk) from the 64 bytes of d and then z."""
        _check_length("coins", coins, 64)
        d, z = coins[:32], coins[32:]
        seeds = self.seeds(d)
        pk, secret = self._inner_keypair(seeds[:32], seeds[32:])
        return pk, secret + pk + self._hashes.h(pk) + z

    def encaps(self, pk: bytes, coins: bytes) -> tuple[bytes, bytes]:
        """(ct, ss) from 32 bytes of coins."""
        _check_length("pk", pk, self.public_key_bytes)
        _check_length("coins", coins, 32)
        message = self._hashes.h(coins) if self._is_aigis else coins
        return self._encapsulate(pk, self._hashes.h(pk), message)

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        """The shared secret, or the rejection secret if encrypting the decrypted message does not give ct."""
        secret, pk, pk_hash, z = self._split_secret_key(sk)
        _check_length("ct", ct, self.ciphertext_bytes)
        again, ss = self._encapsulate(pk, pk_hash, self._decrypt(secret, ct))
        if again == ct:
            return ss
        if self._is_aigis:
            return self._hashes.h(z + pk_hash + self._hashes.h(ct))
        return self._hashes.prf(z + ct, 32)  # J is SHAKE256 too

    def accepts_public_key(self, pk: bytes) -> bool:
        """The modulus check of FIPS 203. Aigis-enc has none."""
        _check_length("pk", pk, self.public_key_bytes)
        return self._is_aigis or all(t.max() < self.q for t in self._unpack(pk[:-32]))

    def accepts_secret_key(self, sk: bytes) -> bool:
        """The hash check of FIPS 203. Aigis-enc has none."""
        _, pk, pk_hash, _ = self._split_secret_key(sk)
        return self._is_aigis or self._hashes.h(pk) == pk_hash

    def matrix_entry(self, rho: bytes, i: int, j: int) -> Poly:
        """Row i, column j of the matrix of key generation, in the NTT domain."""
        return self._sample_entry(rho, i, j)[0]

    def matrix_bytes_used(self, rho: bytes, i: int, j: int) -> int:
        """The XOF bytes squeezed for that entry, in whole blocks. For Aigis-enc that includes all the first buffer."""
        return self._sample_entry(rho, i, j)[1]

    def _encapsulate(self, pk: bytes, pk_hash: bytes, message: bytes) -> tuple[bytes, bytes]:
        if self._is_aigis:
            ct = self._encrypt(pk, message, self._hashes.h(message + pk_hash))
            return ct, self._hashes.h(message + pk_hash + self._hashes.h(ct))
        derived = self._hashes.g(message + pk_hash)
        return self._encrypt(pk, message, derived[32:]), derived[:32]

    def _split_secret_key(self, sk: bytes) -> tuple[bytes, bytes, bytes, bytes]:
        _check_length("sk", sk, self.secret_key_bytes)
        end = self._vector_bytes(self._bits)
        return sk[:end], sk[end:-64], sk[-64:-32], sk[-32:]

    def _inner_keypair(self, rho: bytes, sigma: bytes) -> tuple[bytes, bytes]:
        ring, ntt, invntt = self._ring, self.transform.ntt, self.transform.invntt
        indices = range(self.rank)
        s = [ntt(self._noise(sigma, i, self.eta_s)) for i in indices]
        t = []
        for i in indices:
            product = self._dot((self.matrix_entry(rho, i, j) for j in indices), s)
            if self.d_t is None:
                t.append(ring.pack(product + ntt(self._noise(sigma, self.rank + i, self.eta_s))))
            else:
                t.append(ring.compress(invntt(product) + self._noise(sigma, self.rank + i, self.eta_e), self.d_t))
        return b"".join(t) + rho, b"".join(map(ring.pack, s))

    def _encrypt(self, pk: bytes, message: bytes, coins: bytes) -> bytes:
        ring, ntt, invntt = self._ring, self.transform.ntt, self.transform.invntt
        indices = range(self.rank)
        t = self._unpack(pk[:-32]) if self.d_t is None else self._decompress_ntt(pk[:-32], self.d_t)
        r = [ntt(self._noise(coins, i, self.eta_s)) for i in indices]
        u = []
        for i in indices:
            product = self._dot((self.matrix_entry(pk[-32:], j, i) for j in indices), r)
            u.append(ring.compress(invntt(product) + self._noise(coins, self.rank + i, self.eta_e), self.d_u))
        v = invntt(self._dot(t, r)) + self._noise(coins, 2 * self.rank, self.eta_e)
        encoded = ring.decompress(message.ljust(self.n // 8, b"\0"), 1)
        return b"".join(u) + ring.compress(v - encoded if self._is_aigis else v + encoded, self.d_v)

    def _decrypt(self, secret: bytes, ct: bytes) -> bytes:
        end = self._vector_bytes(self.d_u)
        product = self._dot(self._unpack(secret), self._decompress_ntt(ct[:end], self.d_u))
        # For odd q, x and -x round to the same bit, so this serves both signs of the message.
        noisy = self._ring.decompress(ct[end:], self.d_v) - self.transform.invntt(product)
        return self._ring.compress(noisy, 1)[:32]

    def _sample_entry(self, rho: bytes, i: int, j: int) -> tuple[Poly, int]:
        _check_length("rho", rho, 32)
        if self._is_aigis:
            return uniform_refilled(self._hashes.xof(rho + bytes([i, j])), self._hashes.first_blocks, self.q, self.n)
        return uniform_gapless(self._hashes.xof(rho + bytes([j, i])), self.q, self.n)

    def _noise(self, seed: bytes, number: int, eta: int) -> Poly:
        return binomial(self._hashes.prf(seed + bytes([number]), self.n * eta // 4), eta)

    def _dot(self, left: Iterable[Poly], right: Iterable[Poly]) -> Poly:
        products = [self.transform.basemul(a, b) for a, b in zip(left, right, strict=True)]
        return self._ring.reduce(np.sum(products, axis=0))

    def _unpack(self, data: bytes) -> list[Poly]:
        return [self._ring.unpack(part) for part in self._parts(data)]

    def _decompress_ntt(self, data: bytes, d: int) -> list[Poly]:
        return [self.transform.ntt(self._ring.decompress(part, d)) for part in self._parts(data)]

    def _parts(self, vector: bytes) -> list[bytes]:
        size = len(vector) // self.rank
        return [vector[start : start + size] for start in range(0, len(vector), size)]

    def _vector_bytes(self, width: int) -> int:
        return self.rank * self.n * width // 8

    @property
    def _is_aigis(self) -> bool:
        return self.scheme == "aigis-enc"

    @property
    def _bits(self) -> int:
        return (self.q - 1).bit_length()

    @property
    def _hashes(self) -> ShakeHashes | Sm3Hashes:
        return HASHES[self.hash]

    @property
    def transform(self) -> Transform:
        return _shared_transform(self.q, self.n, self.radices, self.root)

    @property
    def _ring(self) -> Ring:
        return self.transform.ring


@cache
def _shared_transform(q: int, n: int, radices: tuple[int, ...], root: int) -> Transform:
    """Shared between parameter sets, because a Transform's tables are slow to build."""
    return Transform(Ring(q, n, ((0, 1),)), radices, root)


def _check_length(name: str, data: bytes, length: int) -> None:
    if len(data) != length:
        raise ValueError(f"{name} must have {length} bytes, not {len(data)}")
