"""The kernels of a packed product, which `matmul/product.c.j2` calls."""

from collections.abc import Sequence
from functools import partial
from itertools import product

from kernwright.asm.ir import Reg
from kernwright.contracts import Contract, Parameter, buffer, internal
from kernwright.kernels.collection import Collection
from kernwright.kernels.matrix.tiling import FORMS, Tiling, Update
from kernwright.targets.control import Pointer
from kernwright.targets.numbers import Numbers, Product

_SIGNS = {0: "", 1: "_sum", -1: "_difference"}
_FACTORS = {0: "x", 1: "x + y", -1: "x - y"}
_EFFECTS = {"store": "stores it in", "add": "adds it to", "subtract": "subtracts it from"}
_MOST_UNROLLED = 8


class ProductKernels:
    def __init__(self, name: str, tiling: Tiling, condition: str = "") -> None:
        self._name, self._tiling, self._condition = name, tiling, condition
        self._item_bytes = tiling.shape.item_bytes

    def add_to(self, collection: Collection) -> None:
        tiling, core, shape = self._tiling, self._tiling.core, self._tiling.shape
        if tiling.form != "split" and core.k >= tiling.chunk_items:
            for sign in dict.fromkeys(part.left[2] for part in tiling.parts):
                collection.add_on_numbers(self._left_contract(sign), partial(self._emit_left, sign=sign))
        if core.k >= tiling.group_rows and core.n >= tiling.panel_columns:
            for sign in dict.fromkeys(part.right[2] for part in tiling.parts):
                self._add_right(collection, f"right{_SIGNS[sign]}", sign, core.k // tiling.group_rows, shape.n)
        self._add_right(collection, "right_spare", 0, 1, tiling.panel_columns)
        for updates in tiling.updates:
            self._add_tile(collection, "_".join(["tile", *updates]), updates, shape.n)
        self._add_tile(collection, "tile_spare", ["store"], tiling.panel_columns)

    def _contract(self, name: str, summary: str, *parameters: Parameter) -> Contract:
        return internal(f"{self._name}_{name}", summary, *parameters, condition=self._condition)

    def _entries(self, name: str, size: int, access: str = "in") -> Parameter:
        return buffer(name, size, access, "unsigned", item_bytes=self._item_bytes)

    def _block_bytes(self, rows: int, stride: int) -> int:
        return ((rows - 1) * stride + self._tiling.panel_columns) * self._item_bytes

    def _terms(self, sign: int, size: int) -> list[Parameter]:
        return [self._entries(name, size) for name in "xy"[: 1 + abs(sign)]]

    def _loaded(self, numbers: Numbers, terms: Sequence[Pointer], sign: int, offset: int) -> Reg:
        x, *y = (numbers.load(term, offset) for term in terms)
        return (numbers.add if sign > 0 else numbers.sub)(x, y[0], 8 * self._item_bytes) if y else x

    def _left_contract(self, sign: int) -> Contract:
        tiling = self._tiling
        out = self._entries("strip", tiling.strip_bytes - 4 * tiling.chunk * (tiling.tile_rows - 1), "out")
        terms = self._terms(sign, tiling.core.k * self._item_bytes)
        summary = f"Packs one row of {_FACTORS[sign]} into a strip, in whole chunks of {tiling.chunk_items} entries."
        return self._contract(f"left{_SIGNS[sign]}", summary, out, *terms)

    def _emit_left(self, numbers: Numbers, sign: int) -> None:
        tiling, rows = self._tiling, numbers.rows
        strip, terms = rows.pointer("strip"), [rows.pointer(name) for name in "xy"[: 1 + abs(sign)]]
        with rows.repeat(tiling.core.k // tiling.chunk_items, rewind=False) as loop:
            for offset in range(0, 4 * tiling.chunk, numbers.vector_bytes):
                numbers.store(self._loaded(numbers, terms, sign, offset), strip, offset)
            loop.advance(strip, 4 * tiling.chunk * tiling.tile_rows)
            for term in terms:
                loop.advance(term, 4 * tiling.chunk)

    def _add_right(self, collection: Collection, name: str, sign: int, groups: int, stride: int) -> None:
        tiling, step_bytes = self._tiling, 4 * self._tiling.panel_columns
        outputs = [self._entries("steps", groups * tiling.group_steps * step_bytes, "out")]
        outputs += [self._entries("bits", groups * step_bytes, "out")] * (tiling.form == "split")
        terms = self._terms(sign, self._block_bytes(groups * tiling.group_rows, stride))
        summary = f"Packs {groups * tiling.group_rows} rows of {_FACTORS[sign]}, {stride} entries apart, into a panel."

        def emit(numbers: Numbers) -> str:
            rows, row_bytes = numbers.rows, stride * self._item_bytes
            steps, sources = rows.pointer("steps"), [rows.pointer(term.name) for term in terms]
            with rows.repeat(groups, rewind=False) as loop:
                for offset in range(0, tiling.panel_columns * self._item_bytes, numbers.vector_bytes):
                    self._emit_group(numbers, sources, sign, offset, row_bytes)
                loop.advance(steps, tiling.group_steps * step_bytes)
                if tiling.form == "split":
                    loop.advance(rows.pointer("bits"), step_bytes)
                for source in sources:
                    loop.advance(source, tiling.group_rows * row_bytes)
            return f"{tiling.panel_columns} columns, {tiling.group_rows} row(s) at a time, with {FORMS[tiling.form]}."

        collection.add_on_numbers(self._contract(name, summary, *outputs, *terms), emit)

    def _emit_group(self, numbers: Numbers, terms: Sequence[Pointer], sign: int, offset: int, row_bytes: int) -> None:
        """One vector of each of its rows. With `pairs`, even and odd columns part, and the tile joins them again."""
        tiling, steps = self._tiling, numbers.rows.pointer("steps")
        entries = (self._loaded(numbers, terms, sign, offset + row * row_bytes) for row in range(tiling.group_rows))
        if tiling.form == "words":
            numbers.store(next(entries), steps, offset)
        elif tiling.form == "pairs":
            upper, lower = entries
            numbers.store(numbers.low_halves(upper, lower), steps, 2 * offset)
            numbers.store(numbers.high_halves(upper, lower), steps, 2 * offset + numbers.vector_bytes)
        else:
            bits = numbers.zero()
            for step, pair in enumerate(zip(entries, entries, strict=True)):
                numbers.store(numbers.low_halves(*pair), steps, offset + 4 * step * tiling.panel_columns)
                for row, x in enumerate(pair, 2 * step):
                    both = numbers.both(numbers.xor(x, numbers.shift(x, 1)), 0x10001)  # bit 0, and bit 16 ^ bit 15
                    bits = numbers.either(bits, numbers.shift(both, row))
            numbers.store(bits, numbers.rows.pointer("bits"), offset)

    def _add_tile(self, collection: Collection, name: str, updates: Sequence[Update], stride: int) -> None:
        tiling = self._tiling
        size, hows = self._block_bytes(tiling.tile_rows, stride), zip("cd", updates, strict=False)
        outputs = {self._entries(output, size, "out" if how == "store" else "inout"): how for output, how in hows}
        factors = self._entries("strip", tiling.strip_bytes), self._entries("panel", tiling.panel_bytes)
        effects = " and ".join(f"{_EFFECTS[how]} {output.name}" for output, how in outputs.items())
        summary = f"Takes the product of a strip and a panel, and {effects}; rows are {stride} entries apart."

        def emit(numbers: Numbers) -> str:
            pointers = {numbers.rows.pointer(output.name): how for output, how in outputs.items()}
            for pointer, row in product(pointers, range(tiling.tile_rows)):  # they arrive while the sums are made
                numbers.prefetch(pointer, row * stride * self._item_bytes, tiling.panel_columns * self._item_bytes)
            for row, totals in enumerate(self._emit_sums(numbers)):
                numbers.code.heading(f"Row {row} of the result")
                self._emit_updates(numbers, totals, pointers)
                for pointer in pointers:
                    numbers.rows.advance(pointer, stride * self._item_bytes)
            return (
                f"a tile of {tiling.tile_rows} by {tiling.panel_columns} sums stays in registers. Each step multiplies "
                f"a word of every row of the strip by a row of the panel, with {FORMS[tiling.form]}."
            )

        collection.add_on_numbers(self._contract(name, summary, *outputs, *factors), emit)

    def _emit_sums(self, numbers: Numbers) -> list[list[Reg]]:
        tiling = self._tiling
        totals = [[numbers.zero() for _ in range(tiling.vectors)] for _ in range(tiling.tile_rows)]
        if tiling.form == "split":
            numbers.code.heading("The correction of bit 16, a parity of bit products")
            self._emit_steps(numbers, Product.BITS, totals, tiling.bit_steps)
            totals = [[_parity_in_bit_16(numbers, total) for total in row] for row in totals]
        kind = {"pairs": Product.LOW_PAIRS, "split": Product.PAIRS, "words": Product.WORDS}[tiling.form]
        numbers.code.heading(f"The products, in {tiling.steps} steps")
        self._emit_steps(numbers, kind, totals, tiling.steps)
        return totals

    def _emit_steps(self, numbers: Numbers, kind: Product, totals: list[list[Reg]], steps: int) -> None:
        tiling, rows = self._tiling, numbers.rows
        strip, panel, step_bytes = rows.pointer("strip"), rows.pointer("panel"), 4 * tiling.panel_columns
        unrolled = min(tiling.chunk, _MOST_UNROLLED)
        with rows.repeat(steps // tiling.chunk, rewind=False) as chunks:
            with rows.repeat(tiling.chunk // unrolled, rewind=False) as loop:
                for step in range(unrolled):
                    offsets = range(step * step_bytes, (step + 1) * step_bytes, numbers.vector_bytes)
                    right = [numbers.load(panel, offset) for offset in offsets]
                    for row, sums in enumerate(totals):
                        left = numbers.splat(strip, 4 * (row * tiling.chunk + step))
                        for total, vector in zip(sums, right, strict=True):
                            numbers.multiply_add(kind, total, left, vector)
                loop.advance(strip, 4 * unrolled)
                loop.advance(panel, unrolled * step_bytes)
            chunks.advance(strip, 4 * tiling.chunk * (tiling.tile_rows - 1))
            chunks.advance(panel, 0)

    def _emit_updates(self, numbers: Numbers, totals: list[Reg], outputs: dict[Pointer, Update]) -> None:
        width, mask = 8 * self._item_bytes, (1 << self._tiling.shape.bits) - 1
        if self._tiling.form == "pairs":
            settled = map(numbers.settled, totals)
            totals, mask = [numbers.low_halves(*pair) for pair in zip(settled, settled, strict=True)], mask * 0x10001
        for index, total in enumerate(totals):
            for pointer, how in outputs.items():
                offset, combine = index * numbers.vector_bytes, numbers.add if how == "add" else numbers.sub
                result = total if how == "store" else combine(numbers.load(pointer, offset), total, width)
                numbers.store(numbers.both(result, mask), pointer, offset)


def _parity_in_bit_16(numbers: Numbers, x: Reg) -> Reg:
    for right in (16, 8, 4, 2, 1):
        x = numbers.xor(x, numbers.shift(x, -right))
    return numbers.shift(x, 16)
