"""Kernels that only move rows."""

from collections.abc import Iterator, Sequence

from kernwright.targets.control import Pointer
from kernwright.targets.rows import Rows

_UNROLLED = 16


def _each_row(rows: Rows, count: int, strides: Sequence[tuple[Pointer, int]]) -> Iterator[int]:
    copies = min(count, _UNROLLED)
    with rows.repeat(count // copies, rewind=False) as loop:
        yield from range(copies)
        rows.flush()
        for pointer, stride in strides:
            loop.advance(pointer, copies * stride)


def emit_spread(rows: Rows, count: int, block_bytes: int) -> None:
    out, size = rows.pointer("out"), rows.row_bytes
    parts = [rows.load(rows.pointer("block"), at, min(size, block_bytes)) for at in range(0, block_bytes, size)]
    regs = rows.flush(parts)
    for row in _each_row(rows, count, [(out, size)]):
        rows.store(rows.given(regs[row % len(regs)], owned=False), out, row * size)


def emit_keep_first_key(rows: Rows, count: int, key_row_bytes: int) -> None:
    key, state = rows.pointer("key"), rows.pointer("rows")
    for row in _each_row(rows, count, [(key, key_row_bytes), (state, rows.row_bytes)]):
        rows.store(rows.load(state, row * rows.row_bytes), key, row * key_row_bytes, key_row_bytes)


def emit_copy(rows: Rows, count: int, most: int) -> None:
    out, data, size = rows.pointer("out"), rows.pointer("in"), rows.row_bytes
    with rows.repeat_up_to(rows.scalar("units"), most):
        for row in _each_row(rows, count, [(out, size), (data, size)]):
            rows.store(rows.load(data, row * size), out, row * size)


def emit_wipe(rows: Rows, count: int, most: int) -> None:
    state = rows.pointer("rows")
    with rows.repeat_up_to(rows.scalar("units"), most):
        for row in _each_row(rows, count, [(state, rows.row_bytes)]):
            rows.wipe(state, row * rows.row_bytes)
