"""The rounding and the hints of FIPS 204, section 7.4. Lanes have 32 bits, however wide a coefficient is in memory."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from kernwright.arithmetic.decomposition import nearest_multiple
from kernwright.arithmetic.interval import Interval
from kernwright.lang.program import Value
from kernwright.library.pointwise import emit_maps
from kernwright.library.translation_unit import ModularBuilder
from kernwright.library.zq import Zq

Ranges = Mapping[str, Interval]


def rounding_ranges(q: int, d: int | None, gamma2: int | None) -> dict[str, Interval]:
    ranges: dict[str, Interval] = {}
    if d:
        half = 1 << d - 1
        ranges |= {"rounded": Interval(0, q + half - 2 >> d), "remainder": Interval(1 - half, half)}
    if gamma2:
        highest = (q - 1) // (2 * gamma2) - 1
        ranges |= {"high": Interval(0, highest), "low": Interval.symmetric(gamma2), "hint": Interval(0, 1)}
    return ranges


def rounding_builders(n: int, ranges: Ranges, d: int | None, gamma2: int | None) -> dict[str, ModularBuilder]:
    """By the name of each kernel. Its contract says which of the `ranges` it takes."""
    methods = {
        "decompose": Decomposition.emit_both,
        "high_bits": Decomposition.emit_high,
        "low_bits": Decomposition.emit_low,
        "make_hint": Decomposition.emit_make_hint,
        "use_hint": Decomposition.emit_use_hint,
    }

    def decomposing(name: str, z: Zq) -> str:
        assert gamma2
        return methods[name](Decomposition(z, n, ranges, gamma2))

    builders: dict[str, ModularBuilder] = {name: partial(decomposing, name) for name in methods if gamma2}
    return builders | ({"power2round": partial(emit_power2round, n=n, ranges=ranges, d=d)} if d else {})


def emit_lanewise(z: Zq, n: int, ranges: Ranges, operations: int, function: Callable[..., Sequence[Value]]) -> None:
    """`function` takes a vector of each of the contract's inputs, with its range, and gives one of each output."""
    parameters = z.k.contract.parameters
    inputs, outputs = [each for each in parameters if each.takes], [each for each in parameters if each.gives]

    def with_ranges(*values: Value) -> Sequence[Value]:
        return function(*(x.within(ranges[each.takes]) for x, each in zip(values, inputs, strict=True)))

    pointers = ([z.k.pointers[each.name] for each in group] for group in (outputs, inputs))
    emit_maps(z, n, next(pointers), next(pointers), operations, with_ranges)


def _reduced(z: Zq, x: Value) -> Value:
    return x if x.range.within(Interval(0, z.q - 1)) else z.canonical(x)


def emit_power2round(z: Zq, n: int, ranges: Ranges, d: int) -> None:
    def parts(x: Value) -> list[Value]:
        high = (x := _reduced(z, x)) + ((1 << d - 1) - 1) >> d
        return [high, x - (high << d)]

    emit_lanewise(z, n, ranges, 8, parts)


class Decomposition:
    """Each builder returns its method."""

    def __init__(self, z: Zq, n: int, ranges: Ranges, gamma2: int) -> None:
        self._z, self._k, self._n, self._ranges = z, z.k, n, ranges
        self._step, self._count = 2 * gamma2, (z.q - 1) // (2 * gamma2)
        self._recipe = nearest_multiple(z.q, gamma2, z.shape.prices)

    def _emit(self, operations: int, function: Callable[..., Sequence[Value]]) -> str:
        emit_lanewise(self._z, self._n, self._ranges, operations, function)
        return f"the nearest multiple of {self._step} is number {self._recipe}, and number {self._count} counts as 0."

    def _multiple(self, x: Value) -> Value:
        return self._k.recipe(self._recipe, x).within(Interval(0, self._count))

    def _wrapped(self, number: Value) -> Value:
        """From [-1, count] to [0, count)."""
        k, count, bounds = self._k, self._count, number.range
        if count & count - 1 == 0:
            return number & count - 1
        if k.shape.has_vectors:
            number = k.lanewise("min", number, number + count) if bounds.low < 0 else number
            return k.lanewise("min", number, number - count)
        number = number + (k.sign(number) & count) if bounds.low < 0 else number
        return number & k.sign(number - count)

    def _high(self, x: Value) -> Value:
        return self._wrapped(self._multiple(_reduced(self._z, x)))

    def _parts(self, x: Value) -> list[Value]:
        number = self._multiple(x := _reduced(self._z, x))
        is_last = self._greater(number, self._count - 1)
        is_masked = self._count & self._count - 1 == 0 or not self._k.shape.has_vectors
        high = self._wrapped(number) if is_masked else self._k.and_not(number, is_last)
        return [high, self._k.lanewise("mul_sub", x, number, self._step) + is_last]

    def _greater(self, x: Value, bound: int) -> Value:
        return self._k.lanewise("greater", x, bound) if "greater" in self._z.shape.prices else self._k.sign(bound - x)

    def emit_both(self) -> str:
        return self._emit(10, self._parts)

    def emit_high(self) -> str:
        return self._emit(8, lambda x: [self._high(x)])

    def emit_low(self) -> str:
        return self._emit(10, lambda x: self._parts(x)[1:])

    def emit_make_hint(self) -> str:
        def hint(change: Value, x: Value) -> list[Value]:
            before, after = self._high(x), self._high(self._z.combined(x, change))
            if self._k.shape.has_vectors:
                return [self._k.lanewise("min", before - after, 1)]
            return [(before - after >> 31) + (after - before >> 31)]

        return self._emit(20, hint)

    def emit_use_hint(self) -> str:
        def corrected(hint: Value, x: Value) -> list[Value]:
            k, number = self._k, self._multiple(x := _reduced(self._z, x))
            goes_up = self._greater(k.lanewise("mul_sub", x, number, self._step), 0)
            if k.shape.has_vectors:
                moved = k.lanewise("mul_sub", number, hint, goes_up | 1)
            else:
                moved = number - hint + ((goes_up & hint) << 1)
            return [self._wrapped(moved.within(Interval(-1, self._count)))]

        return self._emit(14, corrected)
