"""Into the sliced layout and out of it."""

from collections.abc import Iterator, Sequence

from kernwright.kernels.cipher.layout import Exchange, Layout
from kernwright.kernels.cipher.rounds import TRANSPOSITION
from kernwright.kernels.loops import each_group
from kernwright.targets.control import Pointer
from kernwright.targets.rows import Rows


def _passes(exchanges: Sequence[Exchange], rows: Rows, layout: Layout) -> Iterator[list[Exchange]]:
    """Runs of exchanges among so few rows that they fit in registers, or nearly."""
    most = 4 if rows.shape.registers > 16 or layout.rows == rows.shape.registers else 3
    run: list[Exchange] = []
    for exchange in exchanges:
        if len({each.row_bit for each in (*run, exchange)}) > most:
            yield run
            run = []
        run.append(exchange)
    yield run


def emit_transposition(rows: Rows, layout: Layout, most: int, undoes: bool, adds: bool = False) -> str:
    """Undoing spoils the rows. With `adds`, the result is XORed with `other`."""
    state, data = rows.pointer("rows"), rows.pointer("out" if undoes else "in")
    other = rows.pointer("other") if adds else None
    passes = list(_passes(layout.exchanges[:: -1 if undoes else 1], rows, layout))
    with rows.repeat_up_to(rows.scalar("units"), most) as unit:
        for number, exchanges in enumerate(passes, 1):
            source = data if number == 1 and not undoes else state
            destination, added = (data, other) if undoes and number == len(passes) else (state, None)
            rows.code.heading(f"Pass {number}: exchanges at distances {_distances(exchanges)}")
            _emit_pass(rows, layout, exchanges, undoes, source, destination, added)
        for pointer in filter(None, (state, data, other)):
            unit.advance(pointer, layout.rows * rows.row_bytes)
    return f"a transposition of {layout.rows} rows at a time. In an exchange, two rows trade bits a distance apart."


def _distances(exchanges: Sequence[Exchange]) -> str:
    return ", ".join(str(1 << exchange.position_bit) for exchange in exchanges)


def _emit_pass(
    rows: Rows,
    layout: Layout,
    exchanges: Sequence[Exchange],
    undoes: bool,
    source: Pointer,
    destination: Pointer,
    other: Pointer | None,
) -> None:
    inside, size = {exchange.row_bit for exchange in exchanges}, rows.row_bytes
    pointers = [pointer for pointer in (source, destination, other) if pointer]
    with each_group(rows, layout.rows.bit_length() - 1, inside, pointers) as numbers:
        rows.stage = TRANSPOSITION
        loaded = {number: rows.load(source, number * size) for number in numbers}
        values = dict(loaded)
        for row_bit, position_bit, flipped in exchanges:
            for low in (number for number in numbers if not number >> row_bit & 1):
                pair, order = (low, low | 1 << row_bit), -1 if flipped else 1
                a, b = (values[number] for number in pair[:: 1 if undoes else order])
                values.update(zip(pair[:: order if undoes else 1], rows.exchange(a, b, position_bit), strict=True))
        for number, value in values.items():
            result = rows.xor(value, rows.load(other, number * size)) if other else value
            rows.store(result, destination, number * size, after=loaded[number])
        rows.flush()
