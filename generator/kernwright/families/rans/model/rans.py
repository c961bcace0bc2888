"""Range asymmetric numeral systems, one symbol at a time.

One stream has a state in [2^23, 2^31) and moves bytes. With 8, 16 or 32 streams, symbol i belongs to state i mod
streams, and all states share one queue of 16-bit words. A string is the encoder's final states, 4 bytes each, then
what it emitted, last first. Everything is little-endian.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

_STATE_BYTES = 4


def encode(frequencies: Sequence[int], symbols: Sequence[int], streams: int = 1) -> bytes:
    """The frequencies, at most 256, sum to a power of two up to 2^16. A symbol of frequency 0 has no encoding."""
    total = _checked_total(frequencies)
    lowest, digit_bytes = _format(total, streams)
    radix = 256**digit_bytes
    starts = [0, *accumulate(frequencies)]
    states, emitted = [lowest] * streams, []
    for index, symbol in reversed(list(enumerate(symbols))):
        if not 0 <= symbol < len(frequencies) or frequencies[symbol] == 0:
            raise ValueError(f"symbol {symbol}, at position {index}, has no frequency")
        state, frequency = states[index % streams], frequencies[symbol]
        while state >= frequency * (lowest // total) * radix:
            state, digit = divmod(state, radix)
            emitted.append(digit.to_bytes(digit_bytes, "little"))
        states[index % streams] = state // frequency * total + state % frequency + starts[symbol]
    return b"".join([*(state.to_bytes(_STATE_BYTES, "little") for state in states), *reversed(emitted)])


def decode(frequencies: Sequence[int], data: bytes, count: int, streams: int = 1) -> bytes | None:
    """The `count` symbols that `encode` turns into exactly `data`, or None if there are none."""
    total = _checked_total(frequencies)
    lowest, digit_bytes = _format(total, streams)
    if count < 0:
        raise ValueError(f"count must not be negative, not {count}")
    radix = 256**digit_bytes
    starts = [0, *accumulate(frequencies)]
    cursor = _STATE_BYTES * streams
    states = [int.from_bytes(data[at : at + _STATE_BYTES], "little") for at in range(0, cursor, _STATE_BYTES)]
    if len(data) < cursor or not all(lowest <= state < lowest * radix for state in states):
        return None
    symbols = bytearray()
    for index in range(count):
        quotient, slot = divmod(states[index % streams], total)
        symbol = bisect_right(starts, slot) - 1
        symbols.append(symbol)
        state = frequencies[symbol] * quotient + slot - starts[symbol]
        while state < lowest:
            if cursor + digit_bytes > len(data):
                return None
            state = state * radix + int.from_bytes(data[cursor : cursor + digit_bytes], "little")
            cursor += digit_bytes
        states[index % streams] = state
    return bytes(symbols) if cursor == len(data) and states == [lowest] * streams else None


def _checked_total(frequencies: Sequence[int]) -> int:
    total = sum(frequencies)
    if len(frequencies) > 256 or any(frequency < 0 for frequency in frequencies):
        raise ValueError("frequencies must be at most 256 numbers, none of them negative")
    if total not in (1 << bits for bits in range(17)):
        raise ValueError(f"frequencies must sum to a power of two from 1 to 65536, not {total}")
    return total


def _format(total: int, streams: int) -> tuple[int, int]:
    """The lowest state, and the bytes that a state sheds or takes at a time."""
    if streams == 1:
        return 1 << 23, 1
    if streams in (8, 16, 32):
        return max(1 << 15, total), 2
    raise ValueError(f"streams must be 1, 8, 16 or 32, not {streams}")
