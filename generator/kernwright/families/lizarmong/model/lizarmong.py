"""The LizarMong KEM over Z_256[x]/(x^n + 1). A polynomial is n bytes, the constant term first."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from kernwright.families.lizarmong.model import xe5

Rand = Callable[[int], bytes]
Octets = NDArray[np.uint8]

_SEED_BYTES = 32
_MODULI = (2, 4, 8, 16, 32, 64, 128, 256)


@dataclass(frozen=True)
class LizarMong:
    """One parameter set. Comfort is (512, 128, 64, 16) and Strong is (1024, 128, 64, 16).

    Both secrets have `weight` non-zero coefficients; c1 is rounded to the modulus p, and c2 to k. The variant "kwon20"
    samples a, the secrets and the error as Kwon's 2020 thesis does, so the two variants do not interoperate.

    The secret key is s, the rejection secret u, then the public key, which decapsulation needs and the authors' code
    passes separately. Bytes of the wrong length are a ValueError, and no other input is refused.
    """

    n: int
    weight: int
    p: int
    k: int
    variant: str = "reference"

    def __post_init__(self) -> None:
        if self.n not in (512, 1024):
            raise ValueError(f"n must be 512 or 1024, not {self.n}")
        if not 1 <= self.weight <= self.n:
            raise ValueError(f"weight must be between 1 and {self.n}, not {self.weight}")
        for name, modulus in (("p", self.p), ("k", self.k)):
            if modulus not in _MODULI:
                raise ValueError(f"{name} must be a power of two from 2 to 256, not {modulus}")
        if self.variant not in ("reference", "kwon20"):
            raise ValueError(f"variant must be reference or kwon20, not {self.variant!r}")

    @property
    def public_key_bytes(self) -> int:
        return _SEED_BYTES + self.n

    @property
    def secret_key_bytes(self) -> int:
        return self.n + self.n // 8 + self.public_key_bytes

    @property
    def ciphertext_bytes(self) -> int:
        return 2 * self.n

    @property
    def shared_secret_bytes(self) -> int:
        return self.n // 16

    @property
    def packed_bytes(self) -> int:
        return self.n * (_log2(self.p) + _log2(self.k)) // 8

    @property
    def buffer_bytes(self) -> int:
        """The length of each buffer that `fixed_weight` takes."""
        return (3 if self._is_kwon20 else 4) * self.weight

    def keypair(self, rand: Rand) -> tuple[bytes, bytes]:
        seed = _draw(rand, _SEED_BYTES)
        s = self.fixed_weight(_draw(rand, self.buffer_bytes) for _ in count())
        u = _draw(rand, self.n // 8)
        e = self._error(_draw(rand, self.n // 4))
        self._skip_offset(rand)
        pk = seed + (e - _octets(self.multiply(self._expand(seed), s))).tobytes()
        return pk, s + u + pk

    def encaps(self, pk: bytes, rand: Rand) -> tuple[bytes, bytes] | None:
        """The ciphertext and the shared secret, or None if the message drawn is all zero."""
        _expect("the public key", pk, self.public_key_bytes)
        message = _draw(rand, self.n // 16)
        if not any(message):
            return None
        self._skip_offset(rand)
        ct, word = self._encrypt(pk, message)
        return ct, self._hash(ct + word)

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        """The shared secret. The coefficients of s count as they are, ternary or not."""
        _expect("the secret key", sk, self.secret_key_bytes)
        _expect("the ciphertext", ct, self.ciphertext_bytes)
        n = self.n
        s, u, pk = sk[:n], sk[n : n + n // 8], sk[n + n // 8 :]
        v = _octets(ct[n:]) + _octets(self.multiply(ct[:n], s))
        noisy = np.packbits((v >= 64) & (v < 192), bitorder="little").tobytes()
        again, word = self._encrypt(pk, b"".join(map(xe5.decode, _pieces(noisy, xe5.BLOCK_BYTES))))
        return self._hash(ct + (word if again == ct else u))

    def multiply(self, f: bytes, g: bytes) -> bytes:
        _expect("f", f, self.n)
        _expect("g", g, self.n)
        # Doubles convolve faster than integers, and are exact here: no sum reaches 2^26.
        full = np.convolve(_octets(f).astype(np.float64), _octets(g).astype(np.float64)).astype(np.int64)
        low, high = full[: self.n], np.append(full[self.n :], 0)
        return bytes(((low - high) % 256).astype(np.uint8))

    def fixed_weight(self, buffers: Iterator[bytes]) -> bytes:
        """HWT: a polynomial with `weight` coefficients of +1 or -1.

        A spent buffer is replaced even after the last draw, which moves the later coins of key generation.
        """

        def fetch() -> bytes:
            return _expect("a buffer", next(buffers, b""), self.buffer_bytes)

        poly = bytearray(self.n)
        buffer, cursor, placed = fetch(), 0, 0
        spent = self.buffer_bytes - (2 if self._is_kwon20 else 3)
        while placed < self.weight:
            x = int.from_bytes(buffer[cursor : cursor + 2], "big")
            cursor += 2
            position = (x // 4 if self._is_kwon20 else x) % self.n
            if not poly[position]:
                if self._is_kwon20:
                    sign = x
                else:
                    sign = buffer[cursor]
                    cursor += 1
                poly[position] = 1 if sign & 2 else 255
                placed += 1
            if cursor >= spent:
                buffer, cursor = fetch(), 0
        return bytes(poly)

    def pack(self, ct: bytes) -> bytes:
        """The bits that rounding keeps, c1 then c2, as dense fields with the lowest bit first. Others are dropped."""
        _expect("the ciphertext", ct, self.ciphertext_bytes)
        c1, c2 = _bits(ct).reshape(2, self.n, 8)
        kept = np.append(c1[:, -_log2(self.p) :], c2[:, -_log2(self.k) :])
        return np.packbits(kept, bitorder="little").tobytes()

    def unpack(self, packed: bytes) -> bytes:
        _expect("the packed ciphertext", packed, self.packed_bytes)
        halves = np.zeros((2, self.n, 8), np.uint8)
        first, second = np.split(_bits(packed), [self.n * _log2(self.p)])
        halves[0, :, -_log2(self.p) :] = first.reshape(self.n, -1)
        halves[1, :, -_log2(self.k) :] = second.reshape(self.n, -1)
        return np.packbits(halves, bitorder="little").tobytes()

    @property
    def _is_kwon20(self) -> bool:
        return self.variant == "kwon20"

    def _skip_offset(self, rand: Rand) -> None:
        """No output depends on this byte, but the published programs draw it, all except the thesis's Comfort."""
        if not (self._is_kwon20 and self.n == 512):
            _draw(rand, 1)

    def _expand(self, seed: bytes) -> bytes:
        parts = 4 if self._is_kwon20 else 1
        return b"".join(_shake(piece, self.n // parts) for piece in _pieces(seed, _SEED_BYTES // parts))

    def _error(self, coins: bytes) -> Octets:
        bits = _bits(coins)
        if self._is_kwon20:
            # The axes go from (group, term, lane, plane) to (term, group, plane, lane).
            terms = bits.reshape(-1, 2, 8, 8).transpose(1, 0, 3, 2).reshape(2, self.n)
        else:
            terms = bits.reshape(self.n, 2).T
        error: Octets = terms[0] - terms[1]
        return error

    def _encrypt(self, pk: bytes, message: bytes) -> tuple[bytes, bytes]:
        """The ciphertext, and the encoded message, which is what the shared secret hashes."""
        a, b = self._expand(pk[:_SEED_BYTES]), pk[_SEED_BYTES:]
        r = self.fixed_weight(shake_chain(message, self.buffer_bytes))
        word = b"".join(map(xe5.encode, _pieces(message, xe5.PAYLOAD_BYTES)))
        c1 = _round(_octets(self.multiply(a, r)), self.p)
        c2 = _round(_octets(self.multiply(b, r)) + _bits(word) * np.uint8(128), self.k)
        return c1 + c2, word

    def _hash(self, data: bytes) -> bytes:
        return (hashlib.sha3_256 if self.n == 512 else hashlib.sha3_512)(data).digest()


def _round(values: Octets, modulus: int) -> bytes:
    """To the nearest multiple of 256 / modulus, ties going up."""
    step = 256 // modulus
    return ((values.astype(np.int64) + step // 2) // step * step % 256).astype(np.uint8).tobytes()


def _shake(data: bytes, length: int) -> bytes:
    return hashlib.shake_256(data).digest(length)


def shake_chain(data: bytes, length: int) -> Iterator[bytes]:
    """Each buffer hashes the whole of the one before; the first sponge is not squeezed further."""
    while True:
        data = _shake(data, length)
        yield data


def _draw(rand: Rand, length: int) -> bytes:
    return _expect("the random draw", rand(length), length)


def _expect(name: str, data: bytes, length: int) -> bytes:
    if len(data) != length:
        raise ValueError(f"{name} must have {length} bytes, not {len(data)}")
    return data


def _pieces(data: bytes, length: int) -> list[bytes]:
    return [data[start : start + length] for start in range(0, len(data), length)]


def _octets(data: bytes) -> Octets:
    return np.frombuffer(data, np.uint8)


def _bits(data: bytes) -> Octets:
    return np.unpackbits(_octets(data), bitorder="little")


def _log2(power: int) -> int:
    return power.bit_length() - 1
