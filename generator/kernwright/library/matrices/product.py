"""The kernels of a packed product, which `matmul/product.c.j2` calls."""

from collections.abc import Sequence
from functools import partial
from itertools import product

from kernwright.contracts import Contract, Parameter, buffer, internal
from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Pointer, Value
from kernwright.library.matrices.sums import Product, multiply_add, settled
from kernwright.library.matrices.tiling import FORMS, Tiling, Update
from kernwright.library.translation_unit import TranslationUnit

_SIGNS = {0: "", 1: "_sum", -1: "_difference"}
_FACTORS = {0: "x", 1: "x + y", -1: "x - y"}
_EFFECTS = {"store": "stores it in", "add": "adds it to", "subtract": "subtracts it from"}
_MOST_UNROLLED = 8


class ProductKernels:
    def __init__(self, name: str, tiling: Tiling, condition: str = "") -> None:
        self._name, self._tiling, self._condition = name, tiling, condition
        self._item_bytes = tiling.shape.item_bytes

    def add_to(self, unit: TranslationUnit) -> None:
        tiling, core, shape = self._tiling, self._tiling.core, self._tiling.shape
        if tiling.form != "split" and tiling.chunked_items:
            for sign in dict.fromkeys(part.left[2] for part in tiling.parts):
                unit.add(self._left_contract(sign), partial(self._emit_left, sign=sign))
        if core.k >= tiling.group_rows and core.n >= tiling.panel_columns:
            for sign in dict.fromkeys(part.right[2] for part in tiling.parts):
                self._add_right(unit, f"right{_SIGNS[sign]}", sign, core.k // tiling.group_rows, shape.n)
        self._add_right(unit, "right_spare", 0, 1, tiling.panel_columns)
        for updates in tiling.updates:
            self._add_tile(unit, "_".join(["tile", *updates]), updates, shape.n)
        self._add_tile(unit, "tile_spare", ["store"], tiling.panel_columns)

    def _contract(self, name: str, summary: str, *parameters: Parameter) -> Contract:
        return internal(f"{self._name}_{name}", summary, *parameters, condition=self._condition)

    def _entries(self, name: str, size: int, access: str = "in") -> Parameter:
        return buffer(name, size, access, "unsigned", item_bytes=self._item_bytes)

    def _block_bytes(self, rows: int, stride: int) -> int:
        return ((rows - 1) * stride + self._tiling.panel_columns) * self._item_bytes

    def _terms(self, sign: int, size: int) -> list[Parameter]:
        return [self._entries(name, size) for name in "xy"[: 1 + abs(sign)]]

    def _combined(self, a: Value, b: Value, subtracts: bool) -> Value:
        """Adds or subtracts entry by entry."""
        k, items = a.kernel, a.type.with_bits(self._tiling.shape.item_bits)
        return k.cast(k.lanewise("sub" if subtracts else "add", k.cast(a, items), k.cast(b, items)), a.type)

    def _loaded(self, k: Kernel, terms: Sequence[Pointer], sign: int, offset: int) -> Value:
        x, *y = (k.load(term, offset, k.shape.words) for term in terms)
        return self._combined(x, y[0], sign < 0) if y else x

    def _left_contract(self, sign: int) -> Contract:
        tiling = self._tiling
        out = self._entries("strip", tiling.strip_bytes - 4 * tiling.chunk * (tiling.tile_rows - 1), "out")
        terms = self._terms(sign, tiling.core.k * self._item_bytes)
        summary = f"Packs one row of {_FACTORS[sign]} into a strip, in whole chunks of {tiling.chunk_items} entries."
        return self._contract(f"left{_SIGNS[sign]}", summary, out, *terms)

    def _emit_left(self, k: Kernel, sign: int) -> None:
        tiling, strip, terms = self._tiling, k.pointers["strip"], [k.pointers[name] for name in "xy"[: 1 + abs(sign)]]
        strides = {strip: 4 * tiling.chunk * tiling.tile_rows} | dict.fromkeys(terms, 4 * tiling.chunk)
        with k.repeat(tiling.core.k // tiling.chunk_items, strides):
            for offset in range(0, 4 * tiling.chunk, k.shape.words.bytes):
                k.store(self._loaded(k, terms, sign, offset), strip, offset)

    def _add_right(self, unit: TranslationUnit, name: str, sign: int, groups: int, stride: int) -> None:
        tiling, step_bytes = self._tiling, 4 * self._tiling.panel_columns
        outputs = [self._entries("steps", groups * tiling.group_steps * step_bytes, "out")]
        if tiling.form == "split":
            outputs.append(self._entries("bits", groups * step_bytes, "out"))
        terms = self._terms(sign, self._block_bytes(groups * tiling.group_rows, stride))
        summary = f"Packs {groups * tiling.group_rows} rows of {_FACTORS[sign]}, {stride} entries apart, into a panel."

        def build(k: Kernel) -> str:
            sources, row_bytes = [k.pointers[term.name] for term in terms], stride * self._item_bytes
            strides = {k.pointers[output.name]: output.size // groups for output in outputs}
            with k.repeat(groups, strides | dict.fromkeys(sources, tiling.group_rows * row_bytes)):
                for offset in range(0, tiling.panel_columns * self._item_bytes, k.shape.words.bytes):
                    self._emit_group(k, sources, sign, offset, row_bytes)
            return f"{tiling.panel_columns} columns, {tiling.group_rows} row(s) at a time, with {FORMS[tiling.form]}."

        unit.add(self._contract(name, summary, *outputs, *terms), build)

    def _emit_group(self, k: Kernel, terms: Sequence[Pointer], sign: int, offset: int, row_bytes: int) -> None:
        """Packs one vector of each row. With `pairs`, even and odd columns part, and the tile joins them again."""
        tiling, steps, t = self._tiling, k.pointers["steps"], k.shape.words
        entries = (self._loaded(k, terms, sign, offset + row * row_bytes) for row in range(tiling.group_rows))
        if tiling.form == "words":
            k.store(next(entries), steps, offset)
        elif tiling.form == "pairs":
            upper, lower = entries
            k.store(k.lanewise("low_halves", upper, lower), steps, 2 * offset)
            k.store(k.lanewise("high_halves", upper, lower), steps, 2 * offset + t.bytes)
        else:
            bits = k.zeros(t)
            for step, pair in enumerate(zip(entries, entries, strict=True)):
                k.store(k.lanewise("low_halves", *pair), steps, offset + 4 * step * tiling.panel_columns)
                for row, x in enumerate(pair, 2 * step):
                    bits |= ((x ^ x << 1) & 0x10001) << row  # bit 0, and bit 16 ^ bit 15
            k.store(bits, k.pointers["bits"], offset)

    def _add_tile(self, unit: TranslationUnit, name: str, updates: Sequence[Update], stride: int) -> None:
        tiling = self._tiling
        size, hows = self._block_bytes(tiling.tile_rows, stride), zip("cd", updates, strict=False)
        outputs = {self._entries(output, size, "out" if how == "store" else "inout"): how for output, how in hows}
        factors = self._entries("strip", tiling.strip_bytes), self._entries("panel", tiling.panel_bytes)
        effects = " and ".join(f"{_EFFECTS[how]} {output.name}" for output, how in outputs.items())
        summary = f"Takes the product of a strip and a panel, and {effects}; rows are {stride} entries apart."

        def build(k: Kernel) -> str:
            pointers = {k.pointers[output.name]: how for output, how in outputs.items()}
            for pointer, row in product(pointers, range(tiling.tile_rows)):  # they arrive while the sums are made
                k.prefetch(pointer, row * stride * self._item_bytes, tiling.panel_columns * self._item_bytes)
            totals = self._emit_sums(k)
            for row in range(tiling.tile_rows):
                k.section(f"Row {row} of the result")
                self._emit_updates(k, totals[row * tiling.vectors :][: tiling.vectors], pointers)
                for pointer in pointers:
                    k.advance(pointer, stride * self._item_bytes)
            return (
                f"a tile of {tiling.tile_rows} by {tiling.panel_columns} sums stays in registers. Each step multiplies "
                f"a word of every row of the strip by a row of the panel, with {FORMS[tiling.form]}."
            )

        unit.add(self._contract(name, summary, *outputs, *factors), build)

    def _emit_sums(self, k: Kernel) -> list[Value]:
        """Returns the tile, row by row."""
        tiling = self._tiling
        totals = [k.zeros(k.shape.words) for _ in range(tiling.tile_rows * tiling.vectors)]
        if tiling.form == "split":
            k.section("The correction of bit 16, a parity of bit products")
            self._emit_steps(k, Product.BITS, totals, tiling.bit_steps)
            totals = list(map(_parity_in_bit_16, totals))
        kind = {"pairs": Product.LOW_PAIRS, "split": Product.PAIRS, "words": Product.WORDS}[tiling.form]
        k.section(f"The products, in {tiling.steps} steps")
        self._emit_steps(k, kind, totals, tiling.steps)
        return totals

    def _emit_steps(self, k: Kernel, kind: Product, totals: list[Value], steps: int) -> None:
        tiling, t, strip, panel = self._tiling, k.shape.words, k.pointers["strip"], k.pointers["panel"]
        unrolled, step_bytes = min(tiling.chunk, _MOST_UNROLLED), 4 * tiling.panel_columns
        with (
            k.repeat(steps // tiling.chunk, {strip: 4 * tiling.chunk * (tiling.tile_rows - 1)}, totals),
            k.repeat(tiling.chunk // unrolled, {strip: 4 * unrolled, panel: unrolled * step_bytes}, totals),
        ):
            for step in range(unrolled):
                right = [k.load(panel, step * step_bytes + offset, t) for offset in range(0, step_bytes, t.bytes)]
                for row in range(tiling.tile_rows):
                    left = k.load(strip, 4 * (row * tiling.chunk + step), t, 4)
                    for index, vector in enumerate(right, row * tiling.vectors):
                        totals[index] = multiply_add(kind, totals[index], left, vector)

    def _emit_updates(self, k: Kernel, totals: list[Value], outputs: dict[Pointer, Update]) -> None:
        t, mask = k.shape.words, self._tiling.shape.mask
        if self._tiling.form == "pairs":
            sums = map(settled, totals)
            totals, mask = [k.lanewise("low_halves", *pair) for pair in zip(sums, sums, strict=True)], mask * 0x10001
        for offset, total in zip(range(0, len(totals) * t.bytes, t.bytes), totals, strict=True):
            for pointer, how in outputs.items():
                result = (
                    total if how == "store" else self._combined(k.load(pointer, offset, t), total, how == "subtract")
                )
                k.store(result & mask, pointer, offset)


def _parity_in_bit_16(x: Value) -> Value:
    for right in (16, 8, 4, 2, 1):
        x ^= x >> right
    return x << 16
