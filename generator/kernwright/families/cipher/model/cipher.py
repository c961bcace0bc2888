"""A substitution-permutation cipher whose round is data, straight from the definitions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint8]  # a row for each block, a column for each bit
Blocks = NDArray[np.uint8]  # a row for each block, a column for each byte
Step = Mapping[str, Any]

_GATHER_WIDTHS = {"bits": 1, "nibbles": 4, "bytes": 8}


class Cipher:
    """Each round XORs a round key, applies `sbox` to each nibble and runs the `linear` steps. One more key follows.

    Bit 0 is the top bit of byte 0, and nibbles, bytes and big-endian words are numbered from the left. The steps are:

        {"bits": P}, {"nibbles": P}, {"bytes": P}       output unit j is input unit P[j]
        {"move_bits": P}                                input bit j goes to P[j]
        {"xor": A, "with": B, "word": w, "rotate": s}   word A[i] ^= old word B[i] rotated left by s (0 if absent)
        {"rotate": S, "word": w}                        word i is rotated left by S[i]
        {"xor_bits": L}                                 output bit j is the XOR of the input bits in L[j]

    A round that cannot be inverted is refused on construction. `round_keys` is always rounds + 1 blocks. The modes
    with an IV or a counter return their output and the value for the next call.
    """

    def __init__(self, block: int, rounds: int, sbox: Sequence[int], linear: Sequence[Step]) -> None:
        if block not in (64, 128, 256):
            raise ValueError(f"block must be 64, 128 or 256 bits, not {block}")
        if rounds < 1:
            raise ValueError(f"rounds must be at least 1, not {rounds}")
        if sorted(sbox) != list(range(16)):
            raise ValueError("the S-box is not invertible: it must hold each of 0 to 15 once")
        self.block = block
        self.rounds = rounds
        self._size = block // 8
        self._sbox = _on_both_nibbles(sbox)
        self._inverse_sbox = _on_both_nibbles([sbox.index(value) for value in range(16)])
        # Row j becomes the image of bit j, and by linearity these images fix the whole layer.
        matrix = np.eye(block, dtype=np.uint8)
        for step in linear:
            matrix = _run_step(step, matrix)
        self.matrices = matrix, _invert(matrix)
        self._linear, self._inverse_linear = map(_LinearMap, self.matrices)

    def ecb_encrypt(self, round_keys: bytes, data: bytes) -> bytes:
        """Each block, encrypted."""
        keys, state = self._keys(round_keys), self._blocks(data)
        for key in keys[:-1]:
            state = self._linear(self._sbox[state ^ key])
        return bytes((state ^ keys[-1]).tobytes())

    def ecb_decrypt(self, round_keys: bytes, data: bytes) -> bytes:
        """Each block, decrypted."""
        keys, state = self._keys(round_keys), self._blocks(data)
        for key in reversed(keys[1:]):
            state = self._inverse_sbox[self._inverse_linear(state ^ key)]
        return bytes((state ^ keys[0]).tobytes())

    def cbc_encrypt(self, round_keys: bytes, data: bytes, iv: bytes) -> tuple[bytes, bytes]:
        """C_i = E(P_i ^ C_(i-1)). The next IV is the last block of ciphertext."""
        self._check(round_keys, iv)
        chain = [iv]
        for plaintext in self._blocks(data):
            chain.append(self.ecb_encrypt(round_keys, _xor(plaintext.tobytes(), chain[-1])))
        return b"".join(chain[1:]), chain[-1]

    def cbc_decrypt(self, round_keys: bytes, data: bytes, iv: bytes) -> tuple[bytes, bytes]:
        """P_i = D(C_i) ^ C_(i-1). The next IV is the last block of ciphertext."""
        self._check(round_keys, iv)
        chain = iv + data
        return _xor(self.ecb_decrypt(round_keys, data), chain), chain[-self._size :]

    def ctr_xor(self, round_keys: bytes, data: bytes, counter: bytes) -> tuple[bytes, bytes]:
        """Any number of bytes. The whole block is a big-endian counter that wraps, advanced by each block begun."""
        self._check(round_keys, counter)
        first = int.from_bytes(counter, "big")
        counters = [((first + i) % 2**self.block).to_bytes(self._size, "big") for i in range(self._begun(data) + 1)]
        return _xor(data, self.ecb_encrypt(round_keys, b"".join(counters[:-1]))), counters[-1]

    def ofb_xor(self, round_keys: bytes, data: bytes, iv: bytes) -> tuple[bytes, bytes]:
        """Any number of bytes. The next IV is the last block of keystream begun."""
        self._check(round_keys, iv)
        chain = [iv]
        for _ in range(self._begun(data)):
            chain.append(self.ecb_encrypt(round_keys, chain[-1]))
        return _xor(data, b"".join(chain[1:])), chain[-1]

    def _begun(self, data: bytes) -> int:
        return (len(data) + self._size - 1) // self._size

    def _blocks(self, data: bytes) -> Blocks:
        if len(data) % self._size:
            raise ValueError(f"expected whole blocks of {self._size} bytes, got {len(data)} bytes")
        return np.frombuffer(data, dtype=np.uint8).reshape(-1, self._size)

    def _keys(self, round_keys: bytes) -> Blocks:
        size = (self.rounds + 1) * self._size
        if len(round_keys) != size:
            raise ValueError(f"expected {size} bytes of round keys, got {len(round_keys)}")
        return self._blocks(round_keys)

    def _check(self, round_keys: bytes, iv: bytes) -> None:
        self._keys(round_keys)
        if len(iv) != self._size:
            raise ValueError(f"expected an IV or counter of {self._size} bytes, got {len(iv)}")


class _LinearMap:
    """The map that takes bit j to row j of a matrix: the image of a block is the XOR of the images of its bytes."""

    def __init__(self, matrix: Bits) -> None:
        size = len(matrix) // 8
        bit_images = np.packbits(matrix, axis=1).reshape(size, 8, size)
        bits_of_value = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
        self._byte_images = np.zeros((size, 256, size), dtype=np.uint8)  # by position, then value
        for bit in range(8):
            self._byte_images ^= bit_images[:, None, bit] * bits_of_value[:, bit, None]
        self._positions = np.arange(size)[:, None]

    def __call__(self, blocks: Blocks) -> Blocks:
        images: Blocks = np.bitwise_xor.reduce(self._byte_images[self._positions, blocks.T], axis=0)
        return images


def _on_both_nibbles(sbox: Sequence[int]) -> NDArray[np.uint8]:
    return np.array([sbox[byte >> 4] << 4 | sbox[byte & 15] for byte in range(256)], dtype=np.uint8)


def _xor(data: bytes, stream: bytes) -> bytes:
    """As long as `data`; the rest of the stream is dropped."""
    return bytes(a ^ b for a, b in zip(data, stream[: len(data)], strict=True))


def _run_step(step: Step, state: Bits) -> Bits:
    keys = set(step)
    for name, width in _GATHER_WIDTHS.items():
        if keys == {name}:
            return _gather(state, width, step[name])
    if keys == {"move_bits"}:
        return _move_bits(state, step["move_bits"])
    if keys - {"rotate"} == {"xor", "with", "word"}:
        return _xor_words(state, step["word"], step["xor"], step["with"], step.get("rotate", 0))
    if keys == {"rotate", "word"}:
        return _rotate_words(state, step["word"], step["rotate"])
    if keys == {"xor_bits"}:
        return _xor_bits(state, step["xor_bits"])
    raise ValueError(f"no linear step has the keys {sorted(keys)}")


def _gather(state: Bits, width: int, sources: Sequence[int]) -> Bits:
    units = state.reshape(len(state), -1, width)
    _check_length(sources, units.shape[1])
    _check_indices(sources, units.shape[1])
    return units[:, list(sources)].reshape(state.shape)


def _move_bits(state: Bits, destinations: Sequence[int]) -> Bits:
    _check_length(destinations, state.shape[1])
    _check_indices(destinations, state.shape[1])
    result = np.zeros_like(state)
    result[:, list(destinations)] = state
    return result


def _xor_words(state: Bits, width: int, targets: Sequence[int], sources: Sequence[int], amount: int) -> Bits:
    words = _words(state, width)
    _check_length(sources, len(targets))
    _check_indices([*targets, *sources], words.shape[1])
    result = words.copy()
    for target, source in zip(targets, sources, strict=True):
        result[:, target] ^= np.roll(words[:, source], -amount, axis=1)
    return result.reshape(state.shape)


def _rotate_words(state: Bits, width: int, amounts: Sequence[int]) -> Bits:
    words = _words(state, width)
    _check_length(amounts, words.shape[1])
    return np.hstack([np.roll(words[:, i], -amount, axis=1) for i, amount in enumerate(amounts)])


def _xor_bits(state: Bits, terms: Sequence[Sequence[int]]) -> Bits:
    _check_length(terms, state.shape[1])
    result = np.zeros_like(state)
    for target, sources in enumerate(terms):
        _check_indices(sources, state.shape[1])
        for source in sources:
            result[:, target] ^= state[:, source]
    return result


def _words(state: Bits, width: int) -> Bits:
    """The state indexed by block, word and bit."""
    count, block = state.shape
    if not 4 <= width <= block or width.bit_count() != 1:
        raise ValueError(f"word must be a power of two from 4 to {block}, not {width}")
    return state.reshape(count, -1, width)


def _check_length(entries: Sequence[object], length: int) -> None:
    if len(entries) != length:
        raise ValueError(f"expected {length} entries, got {len(entries)}")


def _check_indices(indices: Sequence[int], limit: int) -> None:
    # NumPy would count a negative index from the end.
    for index in indices:
        if not 0 <= index < limit:
            raise ValueError(f"an index must be between 0 and {limit - 1}, not {index}")


def _invert(matrix: Bits) -> Bits:
    """Gaussian elimination over GF(2), from [M | I] to [I | M^-1]."""
    size = len(matrix)
    rows = np.hstack([matrix, np.eye(size, dtype=np.uint8)])
    for column in range(size):
        pivot = column + int(rows[column:, column].argmax())
        if not rows[pivot, column]:
            raise ValueError("the linear layer is not invertible")
        rows[[column, pivot]] = rows[[pivot, column]]
        others = (rows[:, column] == 1) & (np.arange(size) != column)
        rows[others] ^= rows[column]
    return rows[:, size:]
