"""The rANS model against worked examples, and its refusal of every string that the encoder does not write."""

import hashlib
from random import Random

import pytest

from kernwright.families.rans.model import rans

STREAMS = [1, 8, 16, 32]


def states(*values):
    return b"".join(value.to_bytes(4, "little") for value in values)


def random_table(random, scale_bits, size):
    cuts = sorted(random.randint(0, 1 << scale_bits) for _ in range(size - 1))
    return [high - low for low, high in zip([0, *cuts], [*cuts, 1 << scale_bits], strict=True)]


@pytest.mark.parametrize(
    ("frequencies", "symbols", "streams", "data"),
    [
        ([1], [0] * 100, 1, states(1 << 23)),
        ([1, 3], [], 1, states(1 << 23)),
        # 2^23 = 3 * 2796202 + 2, and the symbol's slots start at 1.
        ([1, 3], [1], 1, states(4 * 2796202 + 2 + 1)),
        # With 256 equal symbols each step pushes the byte before it out of the state.
        ([1] * 256, [1, 2, 3], 1, states(1 << 23 | 1) + bytes([2, 3, 0])),
        ([65535, 1], [1], 1, states(1 << 23 | 65535) + bytes(2)),
        ([1, 32767], [], 8, states(*[1 << 15] * 8)),
        ([1, 65535], [], 32, states(*[1 << 16] * 32)),
        ([32767, 1], [1], 8, states(1 << 30 | 32767, *[1 << 15] * 7)),
        ([65535, 1], [1], 16, states(1 << 16 | 65535, *[1 << 16] * 15) + bytes(2)),
        # State j takes symbol 16 + j, sheds it in a word, then takes the symbols 8 + j and j.
        (
            [1] * 256,
            range(24),
            8,
            states(*(1 << 23 | (8 + j) << 8 | j for j in range(8))) + b"".join(bytes([16 + j, 0]) for j in range(8)),
        ),
    ],
)
def test_examples(frequencies, symbols, streams, data):
    assert rans.encode(frequencies, symbols, streams) == data
    assert rans.decode(frequencies, data, len(symbols), streams) == bytes(symbols)


@pytest.mark.parametrize("streams", STREAMS)
@pytest.mark.parametrize("scale_bits", range(17))
def test_round_trip(scale_bits, streams):
    random = Random(scale_bits)
    for size, count in [(1, 5), (2, 1), (7, 33), (256, 301)]:
        frequencies = random_table(random, scale_bits, size)
        symbols = bytes(random.choices([s for s in range(size) if frequencies[s]], k=count))
        assert rans.decode(frequencies, rans.encode(frequencies, symbols, streams), count, streams) == symbols


@pytest.mark.parametrize(
    ("streams", "digest"),
    [
        (1, "8977dada8beb6f39e2a8b8821ffb889090b5541ba9136bf0520879e44b04d42c"),
        (8, "c698cc8e2b4b5ee76fb1527f2eb7b8645794fe0353942e50c6e14444c68b0281"),
        (16, "692fb05a3379bbcc0d025a0d48a56914b3b6f2231fae495554801c46eab762ff"),
        (32, "4d90f8748546ac1cc6f08b919d855a1f4450222c9b251a9dbea643db04fe2947"),
    ],
)
def test_the_format_does_not_change(streams, digest):
    symbols = [x % 3 for x in hashlib.shake_128(b"").digest(500)]
    tables = [[1, 2, 1], [4000, 95, 1], [1, 32766, 1], [1, 65000, 535]]
    assert hashlib.sha256(b"".join(rans.encode(table, symbols, streams) for table in tables)).hexdigest() == digest


@pytest.mark.parametrize("streams", STREAMS)
def test_wrong_lengths(streams):
    frequencies, symbols = [1, 0, 200, 55], [0, 2, 3] * 70
    data = rans.encode(frequencies, symbols, streams)
    assert len(data) > 4 * streams
    for other in [*(data[:end] for end in range(len(data))), data + bytes(1), data + bytes(2)]:
        assert rans.decode(frequencies, other, len(symbols), streams) is None
    for count in (len(symbols) - 1, len(symbols) + 1):
        assert rans.decode(frequencies, data, count, streams) is None


@pytest.mark.parametrize(
    ("frequencies", "streams", "count", "data"),
    [
        # Each would use all its bytes and end in the right states.
        ([1] * 256, 1, 1, states(1 << 31)),
        ([1], 1, 1, states(1 << 15) + bytes(1)),
        ([1] * 256, 8, 9, states(1 << 31, *[1 << 23] * 7)),
        ([1], 8, 8, states(*[1 << 15] * 7, 0) + bytes([0, 0x80])),
        ([65536], 8, 1, states(1, *[1 << 16] * 7) + bytes(2)),
    ],
)
def test_initial_state_out_of_range(frequencies, streams, count, data):
    assert rans.decode(frequencies, data, count, streams) is None


@pytest.mark.parametrize("streams", STREAMS)
def test_every_state_must_end_where_the_encoder_starts(streams):
    data = rans.encode([1], [0] * 40, streams)
    for at in range(0, len(data), 4):
        assert rans.decode([1], data[:at] + b"\1" + data[at + 1 :], 40, streams) is None


@pytest.mark.parametrize("streams", STREAMS)
@pytest.mark.parametrize("frequencies", [[1] * 256, [3, 1, 0, 4], [65000, 535, 1]], ids=["flat", "short", "steep"])
def test_whatever_decodes_is_canonical(frequencies, streams):
    symbols = Random(0).choices([s for s, frequency in enumerate(frequencies) if frequency], k=70)
    data = rans.encode(frequencies, symbols, streams)
    for bit in range(8 * len(data)):
        other = (int.from_bytes(data, "little") ^ 1 << bit).to_bytes(len(data), "little")
        decoded = rans.decode(frequencies, other, 70, streams)
        assert decoded is None or rans.encode(frequencies, decoded, streams) == other


@pytest.mark.parametrize("symbol", [-1, 1, 3])
def test_symbols_without_a_frequency(symbol):
    with pytest.raises(ValueError, match="no frequency"):
        rans.encode([2, 0, 2], [0, symbol])


@pytest.mark.parametrize(
    ("frequencies", "streams"), [([], 1), ([1, 2], 1), ([1 << 17], 1), ([5, -1], 1), ([1] * 512, 1), ([1, 1], 4)]
)
def test_bad_formats(frequencies, streams):
    with pytest.raises(ValueError, match="must"):
        rans.encode(frequencies, [], streams)
    with pytest.raises(ValueError, match="must"):
        rans.decode(frequencies, bytes(4), 0, streams)
