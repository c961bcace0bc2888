"""A signature's entries as rANS symbols, and raw bytes of a sign and seven low bits."""

from kernwright.targets.numbers import Numbers

_LOW_BITS = 7
_SIGN = 1 << _LOW_BITS
_PARTS = f"a symbol is |x| >> {_LOW_BITS}, and a raw byte is the sign above the low {_LOW_BITS} bits of |x|."


def emit_split(numbers: Numbers, entries: int, symbols: int) -> str:
    rows = numbers.rows
    high, raw, source = map(rows.pointer, ("symbols", "raw", "x"))
    with rows.repeat(entries // numbers.lanes, rewind=False, carrying=[numbers.zero()]) as loop:
        sign = numbers.sign(x := numbers.load(source, 0))
        size = numbers.sub(numbers.xor(x, sign), sign)
        numbers.store_narrow(symbol := numbers.shift(size, -_LOW_BITS), high, 0, 1)
        numbers.store_narrow(numbers.either(numbers.both(size, _SIGN - 1), numbers.both(sign, _SIGN)), raw, 0, 1)
        loop.values = [numbers.sub(loop.values[0], numbers.sign(numbers.sub(numbers.constant(symbols - 1), symbol)))]
        loop.advance(high, numbers.lanes)
        loop.advance(raw, numbers.lanes)
        loop.advance(source, numbers.vector_bytes)
    numbers.store_total(loop.values[0], rows.pointer("wrong"), 0)
    return _PARTS


def emit_join(numbers: Numbers, entries: int) -> str:
    rows = numbers.rows
    high, raw, out = map(rows.pointer, ("symbols", "raw", "x"))
    with rows.repeat(entries // numbers.lanes, rewind=False, carrying=[numbers.zero()]) as loop:
        byte, symbol = numbers.load_narrow(raw, 0, 1), numbers.load_narrow(high, 0, 1)
        sign = numbers.sign(numbers.shift(byte, 31 - _LOW_BITS))
        size = numbers.either(numbers.shift(symbol, _LOW_BITS), numbers.both(byte, _SIGN - 1))
        numbers.store_narrow(numbers.sub(numbers.xor(size, sign), sign), out, 0, 2)
        loop.values = [numbers.sub(loop.values[0], numbers.both(numbers.sign(numbers.add(size, -1)), sign))]
        loop.advance(high, numbers.lanes)
        loop.advance(raw, numbers.lanes)
        loop.advance(out, 2 * numbers.lanes)
    numbers.store_total(loop.values[0], rows.pointer("wrong"), 0)
    return _PARTS
