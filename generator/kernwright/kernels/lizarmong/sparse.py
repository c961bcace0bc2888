"""The product that is not constant-time: a sum of windows, at secret offsets, of the bytes -f, f, -f."""

from kernwright.targets.rows import Rows

OFFSET_BYTES = 8


def emit_windows(rows: Rows, n: int) -> None:
    out, source, ones = rows.pointer("out"), rows.pointer("in"), (1 << rows.shape.width) - 1
    with rows.repeat(n // rows.row_bytes) as loop:
        x = rows.load(source, 0)
        negated = rows.add_bytes(rows.xor(x, rows.constant(ones)), rows.constant(ones // 0xFF))
        for third, value in enumerate((negated, x, negated)):
            rows.store(value, out, third * n)
        rows.flush()
        for pointer in (out, source):
            loop.advance(pointer, rows.row_bytes)


def emit_window_sum(rows: Rows, n: int, most: int) -> None:
    """As many sums as fit stay in registers, so that the loop over the terms stores nothing."""
    out, windows = rows.pointer("out"), rows.pointer("windows")
    offsets = range(0, min(rows.row_bytes << (rows.shape.registers // 2).bit_length() - 1, n), rows.row_bytes)
    with rows.repeat(n // offsets.stop) as blocks:
        terms = rows.copy_pointer(rows.pointer("offsets"))
        with rows.repeat_up_to(rows.scalar("terms"), most, rows.flush([rows.constant(0)] * len(offsets))) as loop:
            window = rows.displaced(windows, terms)
            sums = zip(loop.values, offsets, strict=True)
            loop.values = rows.flush([rows.add_bytes(rows.given(total), rows.load(window, at)) for total, at in sums])
            loop.advance(terms, OFFSET_BYTES)
        for total, at in zip(loop.values, offsets, strict=True):
            rows.store(rows.given(total), out, at)
        rows.flush()
        for pointer in (out, windows):
            blocks.advance(pointer, offsets.stop)
