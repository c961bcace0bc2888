"""A cipher and its modes. The program runs on many blocks at once: a bit is an integer, with one of its bits for each.

Nothing here decrypts. What is meant to is judged on ciphertexts that come from encrypting.
"""

from collections.abc import Sequence
from functools import cache, cached_property, reduce
from itertools import zip_longest
from operator import xor

import numpy as np

from kernwright.families.cipher.language.syntax import Node
from kernwright.families.cipher.language.words import Bits, Entries, Matrix, Variables
from kernwright.families.cipher.model.reading import program_of
from kernwright.families.cipher.spec import CipherSpec


@cache
def _layers(matrix: Matrix) -> list[tuple[int, ...]]:
    """The first term of each output, then the second, and so on. Where one has run out of terms, there is -1."""
    return list(zip_longest(*(sources or (-1,) for sources in matrix), fillvalue=-1))


class _Blocks:
    def __init__(self, count: int) -> None:
        self._count, self._bytes = count, (count + 7) // 8
        self.zero, self.one = 0, (1 << 8 * self._bytes) - 1

    def _unpacked(self, word: Bits) -> np.ndarray:
        """By bit and block."""
        data = bytes(word) if self._bytes == 1 else b"".join([bit.to_bytes(self._bytes) for bit in word])
        return np.unpackbits(np.frombuffer(data, np.uint8).reshape(len(word), -1), axis=1)

    def _packed(self, bits: np.ndarray) -> Bits:
        rows = np.ascontiguousarray(np.packbits(bits, axis=1))
        if self._bytes == 1:
            return tuple(rows.tobytes())
        return tuple(map(int.from_bytes, rows.view(f"V{self._bytes}").ravel().tolist()))

    def word(self, data: bytes) -> Bits:
        """From a big-endian number for each block."""
        return self._packed(np.unpackbits(np.frombuffer(data, np.uint8).reshape(self._count, -1), axis=1).T[::-1])

    def shared(self, data: bytes) -> Bits:
        bits = np.unpackbits(np.frombuffer(data, np.uint8))[::-1].tolist()
        return tuple(map((self.zero, self.one).__getitem__, bits))

    def data(self, word: Bits) -> bytes:
        return bytes(np.packbits(self._unpacked(word)[::-1].T[: self._count], axis=1).tobytes())

    def xor(self, site: Node, words: Sequence[Bits]) -> Bits:
        return reduce(lambda a, b: tuple(map(xor, a, b)), words)

    def linear(self, site: Node, matrix: Matrix, word: Bits, span: int) -> Bits:
        bit_at = (*word, self.zero).__getitem__
        return self.xor(site, [tuple(map(bit_at, layer)) for layer in _layers(matrix)])

    def substitute(self, site: Node, table: Entries, inputs: Sequence[Bits], spacing: int) -> list[Bits]:
        results = np.array(table, np.uint8)[sum(self._unpacked(word) << pin for pin, word in enumerate(inputs))]
        return [self._packed(results >> pin & 1) for pin in range(max(*table, 1).bit_length())]

    def add(self, site: Node, a: Bits, b: Bits, subtracts: bool) -> Bits:
        carry, total = self.one if subtracts else 0, []
        for x, y in zip(a, (bit ^ self.one for bit in b) if subtracts else b, strict=True):
            total.append(x ^ y ^ carry)
            carry = x & y | x & carry | y & carry
        return tuple(total)

    def saw(self, site: Node, word: Bits) -> None:
        pass

    def begin_round(self, variables: Variables) -> None:
        pass


class Cipher:
    """The modes with an IV or a counter return their output and the value for the next call."""

    def __init__(self, spec: CipherSpec) -> None:
        self.program, self._size = program_of(spec), spec.block // 8

    @cached_property
    def key_widths(self) -> dict[int, int]:
        """The bits of each round key, by its number."""
        spec = self.program.spec
        if not spec.key:
            return dict.fromkeys(range(spec.rounds + 1), spec.round_key or spec.block)
        return {index: len(bits) for index, bits in self.program.schedule(_Blocks(1), (0,) * spec.key)[0].items()}

    @property
    def round_keys_bytes(self) -> int:
        return sum(self.key_widths.values()) // 8

    def expand(self, key: bytes) -> bytes:
        one = _Blocks(1)
        return b"".join(map(one.data, self.program.schedule(one, one.word(key))[0].values()))

    def ecb_encrypt(self, round_keys: bytes, data: bytes, tweaks: bytes = b"") -> bytes:
        """Without `tweaks`, any tweak is 0."""
        assert len(round_keys) == self.round_keys_bytes and len(data) % self._size == 0
        if not data:
            return b""
        blocks, keys, start = _Blocks(len(data) // self._size), {}, 0
        for index, width in self.key_widths.items():
            keys[index], start = blocks.shared(round_keys[start : start + width // 8]), start + width // 8
        tweak = blocks.word(tweaks) if tweaks else (0,) * (self.program.spec.tweak or 0)
        return blocks.data(self.program.encrypt(blocks, blocks.word(data), keys, tweak).block)

    def ctr_xor(self, round_keys: bytes, data: bytes, counter: bytes) -> tuple[bytes, bytes]:
        """Any number of bytes. The whole block is a big-endian counter that wraps, advanced by each block begun."""
        first, begun = int.from_bytes(counter, "big"), (len(data) + self._size - 1) // self._size
        counters = [((first + i) % 256**self._size).to_bytes(self._size, "big") for i in range(begun + 1)]
        return _xor(data, self.ecb_encrypt(round_keys, b"".join(counters[:-1]))), counters[-1]

    def chained(
        self, round_keys: bytes, messages: Sequence[tuple[bytes, bytes]], is_cbc: bool
    ) -> list[tuple[bytes, bytes]]:
        """Encrypts each message from its own IV, by CBC or else by OFB, which takes any number of bytes."""
        size, outputs, ivs = self._size, [b""] * len(messages), [iv for _, iv in messages]
        for start in range(0, max((len(data) for data, _ in messages), default=0), size):
            pieces = {at: data[start : start + size] for at, (data, _) in enumerate(messages) if len(data) > start}
            inputs = (_xor(piece, ivs[at]) if is_cbc else ivs[at] for at, piece in pieces.items())
            results = self.ecb_encrypt(round_keys, b"".join(inputs))
            for number, (at, piece) in enumerate(pieces.items()):
                ivs[at] = results[number * size : (number + 1) * size]
                outputs[at] += ivs[at] if is_cbc else _xor(piece, ivs[at])
        return list(zip(outputs, ivs, strict=True))

    def cbc_pair(self, round_keys: bytes, inputs: bytes, iv: bytes) -> tuple[bytes, bytes, bytes]:
        """Returns the plaintext in which CBC gives the cipher these `inputs`, its ciphertext, and the next IV."""
        chain = iv + self.ecb_encrypt(round_keys, inputs)
        return _xor(inputs, chain), chain[self._size :], chain[-self._size :]


def _xor(data: bytes, stream: bytes) -> bytes:
    """As long as `data`; the rest of the stream is dropped."""
    return bytes(a ^ b for a, b in zip(data, stream[: len(data)], strict=True))
