"""A signature's entries as rANS symbols, and raw bytes of a sign and seven low bits."""

from kernwright.lang.kernel import Kernel

_LOW_BITS = 7
_SIGN = 1 << _LOW_BITS
_PARTS = f"a symbol is |x| >> {_LOW_BITS}, and a raw byte is the sign above the low {_LOW_BITS} bits of |x|."


def emit_split(k: Kernel, entries: int, symbols: int) -> str:
    t, high, raw, source = k.shape.words, k.pointers["symbols"], k.pointers["raw"], k.pointers["x"]
    wrong = [k.zeros(t)]
    with k.repeat(entries // t.lanes, {high: t.lanes, raw: t.lanes, source: t.bytes}, wrong):
        sign = k.sign(x := k.load(source, 0, t))
        size = (x ^ sign) - sign
        k.store_lanes(symbol := size >> _LOW_BITS, high, 0, 1)
        k.store_lanes(size & _SIGN - 1 | sign & _SIGN, raw, 0, 1)
        wrong[0] -= k.sign(symbols - 1 - symbol)
    k.store(k.total(wrong[0]), k.pointers["wrong"], 0, 4)
    return _PARTS


def emit_join(k: Kernel, entries: int) -> str:
    t, high, raw, out = k.shape.words, k.pointers["symbols"], k.pointers["raw"], k.pointers["x"]
    wrong = [k.zeros(t)]
    with k.repeat(entries // t.lanes, {high: t.lanes, raw: t.lanes, out: 2 * t.lanes}, wrong):
        byte, symbol = k.load_lanes(raw, 0, t, 1), k.load_lanes(high, 0, t, 1)
        sign = k.sign(byte << 31 - _LOW_BITS)
        size = symbol << _LOW_BITS | byte & _SIGN - 1
        k.store_lanes((size ^ sign) - sign, out, 0, 2)
        wrong[0] -= k.sign(size + -1) & sign
    k.store(k.total(wrong[0]), k.pointers["wrong"], 0, 4)
    return _PARTS
