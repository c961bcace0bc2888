"""The product that is not constant-time: a sum of windows, at secret offsets, of the bytes -f, f, -f."""

from kernwright.lang.kernel import Kernel

OFFSET_BYTES = 8


def emit_windows(k: Kernel, n: int) -> None:
    out, source, t = k.pointers["out"], k.pointers["in"], k.shape.row.with_bits(8)
    with k.repeat(n // t.bytes, {out: t.bytes, source: t.bytes}):
        x = k.load(source, 0, t)
        negated = (x ^ -1) + 1
        for third, value in enumerate((negated, x, negated)):
            k.store(value, out, third * n)


def emit_window_sum(k: Kernel, n: int) -> None:
    """As many sums as fit stay in registers, so that the loop over the terms stores nothing."""
    out, windows, t = k.pointers["out"], k.pointers["windows"], k.shape.row.with_bits(8)
    offsets = range(0, min(t.bytes << (k.shape.registers // 2).bit_length() - 1, n), t.bytes)
    with k.repeat(n // offsets.stop, {out: offsets.stop, windows: offsets.stop}):
        terms, sums = k.copy_pointer(k.pointers["offsets"]), [k.constant(t, 0)] * len(offsets)
        with k.repeat("terms", {terms: OFFSET_BYTES}, sums):
            window = k.indexed(windows, k.load(terms, 0, k.shape.row._replace(lanes=1)))
            sums[:] = [total + k.load(window, at, t) for total, at in zip(sums, offsets, strict=True)]
        for total, at in zip(sums, offsets, strict=True):
            k.store(total, out, at)
