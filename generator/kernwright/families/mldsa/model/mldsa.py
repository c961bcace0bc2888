"""ML-DSA, straight from FIPS 204. Vectors and matrices are arrays whose last axis holds a polynomial."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import shake_128, shake_256
from itertools import count

import numpy as np

from kernwright.families.ring.model import rounding
from kernwright.families.ring.model.reading import least_root
from kernwright.families.ring.model.rings import Poly, Ring
from kernwright.families.ring.model.transform import Transform


def h(data: bytes, size: int) -> bytes:
    return shake_256(data).digest(size)


def formatted(context: bytes, message: bytes, is_prehashed: bool = False) -> bytes:
    """M', from a message; or from a hash's identifier and digest."""
    return bytes([is_prehashed, len(context)]) + context + message


def _each(function: Callable[[Poly], Poly], rows: Poly) -> Poly:
    return np.array([function(row) for row in rows])


@dataclass(frozen=True)
class SecretKey:
    rho: bytes
    key: bytes
    tr: bytes
    s1: Poly
    s2: Poly
    t0: Poly


@dataclass(frozen=True)
class MlDsa:
    q: int
    n: int
    k: int
    l: int  # noqa: E741
    eta: int
    tau: int
    gamma1: int
    gamma2: int
    omega: int
    d: int
    strength: int

    @cached_property
    def ring(self) -> Ring:
        return Ring(self.q, self.n, ((0, 1),))

    @cached_property
    def transform(self) -> Transform:
        return Transform(self.ring, (2,) * (self.n.bit_length() - 1), least_root(self.q, 2 * self.n))

    @property
    def beta(self) -> int:
        return self.tau * self.eta

    @cached_property
    def fields(self) -> dict[str, tuple[int, int | None]]:
        """Each packed vector's width, and what its values are subtracted from."""
        return {
            "s": ((2 * self.eta).bit_length(), self.eta),
            "t0": (self.d, 1 << self.d - 1),
            "t1": ((self.q - 1).bit_length() - self.d, None),
            "z": (1 + (self.gamma1 - 1).bit_length(), self.gamma1),
            "w1": (((self.q - 1) // (2 * self.gamma2) - 1).bit_length(), None),
        }

    def row_bytes(self, name: str) -> int:
        return self.n * self.fields[name][0] // 8

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {
            "pk": 32 + self.k * self.row_bytes("t1"),
            "sk": 128 + (self.l + self.k) * self.row_bytes("s") + self.k * self.row_bytes("t0"),
            "sig": self.strength // 4 + self.l * self.row_bytes("z") + self.omega + self.k,
        }

    def pack(self, name: str, rows: Poly) -> bytes:
        return b"".join(self.ring.bit_pack(row, *self.fields[name]) for row in rows)

    def unpack(self, name: str, data: bytes) -> Poly:
        size = self.row_bytes(name)
        return np.array(
            [self.ring.bit_unpack(data[at : at + size], *self.fields[name]) for at in range(0, len(data), size)]
        )

    # Sampling

    def _accepted(self, candidates: Callable[[int], Poly], bound: int) -> Poly:
        """`candidates` gives those of so many bytes."""
        kept = (values[values < bound] for values in map(candidates, count(12 * self.n, 12 * self.n)))
        return next(values for values in kept if len(values) >= self.n)[: self.n]

    def _entry(self, seed: bytes) -> Poly:
        bits = (self.q - 1).bit_length()
        weights = 256 ** np.arange(-(-bits // 8))

        def candidates(size: int) -> Poly:
            return (
                np.frombuffer(shake_128(seed).digest(size), np.uint8).reshape(-1, len(weights)) @ weights % (1 << bits)
            )

        return self._accepted(candidates, self.q)

    @lru_cache(maxsize=4)  # noqa: B019
    def expand_a(self, rho: bytes) -> Poly:
        return np.array([[self._entry(rho + bytes([j, i])) for j in range(self.l)] for i in range(self.k)])

    def bounded(self, seed: bytes, row: int) -> Poly:
        values = 2 * self.eta + 1

        def candidates(size: int) -> Poly:
            data = np.frombuffer(h(seed + row.to_bytes(2, "little"), size), np.uint8).astype(np.int64)
            return np.stack([data % 16, data // 16], axis=1).ravel()

        return self.eta - self._accepted(candidates, 16 - 16 % values) % values

    def ball_draws(self, seed: bytes) -> Iterator[tuple[int, int]]:
        """Yields the place in the stream of each accepted candidate, and its value."""
        stream, at = b"", 8
        for i in range(self.n - self.tau, self.n):
            while at >= len(stream) or stream[at] > i:
                stream, at = (stream, at + 1) if at < len(stream) else (h(seed, 2 * at + 120), at)
            yield at, stream[at]
            at += 1

    def sample_in_ball(self, seed: bytes) -> Poly:
        c, signs = np.zeros(self.n, np.int64), int.from_bytes(h(seed, 8), "little")
        for step, (_, j) in enumerate(self.ball_draws(seed)):
            c[self.n - self.tau + step], c[j] = c[j], 1 - 2 * (signs >> step & 1)
        return c

    # Arithmetic

    def times_matrix(self, rho: bytes, vector: Poly) -> Poly:
        products = self.expand_a(rho) * _each(self.transform.ntt, vector) % self.q
        return _each(self.transform.invntt, products.sum(axis=1) % self.q)

    def _times_challenge(self, c: Poly, rows: Poly) -> Poly:
        """Over the integers."""
        doubled = np.concatenate([-rows, rows], axis=1)
        return sum((c[at] * doubled[:, self.n - at : 2 * self.n - at] for at in np.flatnonzero(c)), 0 * rows)

    # Keys

    def keys_from(self, rho: bytes, key: bytes, s1: Poly, s2: Poly) -> tuple[bytes, bytes]:
        t1, t0 = rounding.power2round(self.q, self.d, self.times_matrix(rho, s1) + s2)
        pk = rho + self.pack("t1", t1)
        return pk, self.encode_secret(SecretKey(rho, key, h(pk, 64), s1, s2, t0))

    def keypair(self, seed: bytes) -> tuple[bytes, bytes]:
        seeds = h(seed + bytes([self.k, self.l]), 128)
        secrets = np.array([self.bounded(seeds[32:96], row) for row in range(self.l + self.k)])
        return self.keys_from(seeds[:32], seeds[96:], secrets[: self.l], secrets[self.l :])

    def encode_secret(self, sk: SecretKey) -> bytes:
        return sk.rho + sk.key + sk.tr + self.pack("s", sk.s1) + self.pack("s", sk.s2) + self.pack("t0", sk.t0)

    def decode_secret(self, sk: bytes) -> SecretKey | None:
        """None if a secret exceeds eta."""
        end = 128 + (self.l + self.k) * self.row_bytes("s")
        s = self.unpack("s", sk[128:end])
        decoded = SecretKey(sk[:32], sk[32:64], sk[64:128], s[: self.l], s[self.l :], self.unpack("t0", sk[end:]))
        return decoded if np.abs(s).max() <= self.eta else None

    def public_key(self, sk: bytes) -> bytes | None:
        if (decoded := self.decode_secret(sk)) is None:
            return None
        pk = self.keys_from(decoded.rho, decoded.key, decoded.s1, decoded.s2)[0]
        return pk if h(pk, 64) == decoded.tr else None

    # Signatures

    def attempt(self, sk: SecretKey, mu: bytes, rnd: bytes, number: int) -> tuple[bytes, Poly, Poly, bool]:
        """Returns c~, z and the hints, and whether they pass the tests."""
        seed, nonces = h(sk.key + rnd + mu, 64), range(self.l * number, self.l * (number + 1))
        y = self.unpack("z", b"".join(h(seed + nonce.to_bytes(2, "little"), self.row_bytes("z")) for nonce in nonces))
        w = self.times_matrix(sk.rho, y)
        c_tilde = h(mu + self.pack("w1", rounding.decompose(self.q, self.gamma2, w)[0]), self.strength // 4)
        c = self.sample_in_ball(c_tilde)
        z, r = _each(self.ring.center, y + self._times_challenge(c, sk.s1)), w - self._times_challenge(c, sk.s2)
        c_t0 = _each(self.ring.center, self._times_challenge(c, sk.t0))
        hints = rounding.make_hint(self.q, self.gamma2, -c_t0, r + c_t0)
        r0 = rounding.decompose(self.q, self.gamma2, r)[1]
        are_small = np.abs(z).max() < self.gamma1 - self.beta and np.abs(r0).max() < self.gamma2 - self.beta
        return c_tilde, z, hints, bool(are_small and np.abs(c_t0).max() < self.gamma2 and hints.sum() <= self.omega)

    def encode_signature(self, c_tilde: bytes, z: Poly, hints: Poly) -> bytes:
        positions = bytes(np.nonzero(hints)[1].tolist()).ljust(self.omega, b"\0")
        return c_tilde + self.pack("z", z) + positions + bytes(hints.sum(axis=1).cumsum().tolist())

    def sign_mu(self, sk: bytes, mu: bytes, rnd: bytes) -> bytes | None:
        """None if the key is damaged."""
        decoded = self.decode_secret(sk)
        for number in range(65536 // self.l - 1) if decoded else ():
            assert decoded
            c_tilde, z, hints, passes = self.attempt(decoded, mu, rnd, number)
            if passes:
                return self.encode_signature(c_tilde, z, hints)
        return None

    def decode_hints(self, data: bytes) -> Poly | None:
        hints, start = np.zeros((self.k, self.n), np.int64), 0
        for row, end in enumerate(data[self.omega :]):
            positions = list(data[start:end])
            if (
                not start <= end <= self.omega
                or positions != sorted(set(positions))
                or max(positions, default=0) >= self.n
            ):
                return None
            hints[row, positions], start = 1, end
        return None if any(data[start : self.omega]) else hints

    def verify_mu(self, pk: bytes, mu: bytes, signature: bytes) -> bool:
        first, last = self.strength // 4, -self.omega - self.k
        if len(signature) != self.sizes["sig"] or (hints := self.decode_hints(signature[last:])) is None:
            return False
        c_tilde, z, t1 = signature[:first], self.unpack("z", signature[first:last]), self.unpack("t1", pk[32:])
        w = self.times_matrix(pk[:32], z) - self._times_challenge(self.sample_in_ball(c_tilde), t1 << self.d)
        w1 = rounding.use_hint(self.q, self.gamma2, hints, w)
        return int(np.abs(z).max()) < self.gamma1 - self.beta and c_tilde == h(mu + self.pack("w1", w1), first)
