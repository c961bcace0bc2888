"""Goes through an array a vector at a time, reading and writing nothing beyond its ends."""

from collections.abc import Iterator, Mapping
from math import gcd
from typing import NamedTuple

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Pointer, Value
from kernwright.lang.types import Vec
from kernwright.library.sampling.integers import Fields, least_input_bytes

_FAR = 1 << 30


class Spot(NamedTuple):
    first: int  # the element in lane 0, from where the pointers stand; they only ever stand at even elements
    fields: Fields
    passed: Value | None  # the elements that the pointers have moved past, where the sweep counts them
    repeated: int  # lanes that an earlier spot had too

    def numbers(self) -> Value:
        """Returns the numbers of the elements in the lanes."""
        own = self.fields.k.constant(self.fields.type, range(self.first, self.first + self.fields.type.lanes))
        return self.passed + own if self.passed else own

    def put(self, x: Value) -> None:
        """Stores the lanes as these elements of the parameter `out`."""
        out = x.kernel.pointers["out"]
        x.kernel.store_lanes(x, out, self.first * out.element_bytes, out.element_bytes)


class Stream(NamedTuple):
    k: Kernel
    type: Vec
    pointer: Pointer
    stride: int  # bits per element
    size: int = _FAR  # bytes

    def sweep(
        self,
        count: int,
        others: Mapping[Pointer, int],
        copies: int = 4,
        carrying: list[Value] | None = None,
        counts: bool = False,
    ) -> Iterator[Spot]:
        """Loops around what is built meanwhile. The last spot overlaps the one before it.

        The `others` move along, each by its bytes per element. Only in a sweep that `counts` do spots have `numbers`.
        """
        k, t, values = self.k, self.type, [] if carrying is None else carrying
        group = max(t.lanes * copies, 8 // gcd(self.stride, 8), 2)
        group_bytes = group * self.stride // 8
        laps = min(count // group, (self.size - least_input_bytes(t) - 1) // group_bytes if group_bytes else count)
        laps = laps if laps > 1 else 0
        k.section()
        if laps:
            strides = {pointer: group * size for pointer, size in others.items()} | {self.pointer: group_bytes}
            values += [k.constant(t, 0)] if counts else []
            with k.repeat(laps, strides, values, rewinds=True):
                for first in range(0, group, t.lanes):
                    yield Spot(first, self._fields_from(first, _FAR), values[-1] if counts else None, 0)
                if counts:
                    values[-1] += group
            if counts:
                values.pop()
        if laps and count > laps * group:
            k.section(f"The {count - laps * group} elements that the loop left")
        for start in range(laps * group, count, t.lanes):
            first = min(start, count - t.lanes)
            yield Spot(first, self._fields_from(first, self.size), None, start - first)
        k.section()

    def _fields_from(self, first: int, limit: int) -> Fields:
        return Fields(self.k, self.type, self.pointer, first * self.stride, self.stride, limit)

    def outputs(self, count: int, copies: int = 4, counts: bool = False) -> Iterator[Spot]:
        """Sweeps along with the parameter `out`."""
        out = self.k.pointers["out"]
        return self.sweep(count, {out: out.element_bytes}, copies, counts=counts)

    def end_with_zeros(self, count: int) -> None:
        out = self.k.pointers["out"]
        self.k.store_lanes(
            self.k.constant(self.type, 0), out, (count - self.type.lanes) * out.element_bytes, out.element_bytes
        )
