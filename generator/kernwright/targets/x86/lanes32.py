"""What differs on x86 when lanes have 32 bits: a 64-bit product takes the even lanes or the odd ones."""

from collections.abc import Sequence

import numpy as np

from kernwright.arithmetic.factor_tree import Integers
from kernwright.asm.ir import Mem, Reg
from kernwright.targets.control import Pointer
from kernwright.targets.factors import Factor, FactorStream, is_uniform
from kernwright.targets.lanes import Wide
from kernwright.targets.x86.instructions import RAX
from kernwright.targets.x86.lanes import ORDER_AFTER_ONE_PACK, X86Lanes

PRICES = {
    **dict.fromkeys(("add", "sub", "and", "shl", "shr", "sar"), 1.0),
    **{"mul": 2.0, "mul_sub": 3.0, "mul_high": 6.5, "mul_high_round": 8.5},
}
_ODD_TWICE, _ODD_LANES = 0b11_11_01_01, 0b10101010


class X86Lanes32(X86Lanes):
    prices = PRICES

    def load(self, pointer: Pointer, offset: int) -> Reg:
        x = super().load(pointer, offset)
        if not self._is_short(pointer):  # a second load is cheaper than a shuffle, and is dropped if nothing needs it
            self._odd[x] = self._op("load_odd", self.address(pointer, offset))
        return x

    def _store_short(self, vector: Reg, address: Mem) -> None:
        if self.chunks == 4:
            super()._store_short(vector, address)
        else:
            packed = self._op("permute64", self._op("pack_short", vector, vector), ORDER_AFTER_ONE_PACK)
            self._emit("store.x", address, packed)

    def splat(self, value: int) -> Reg:
        x = super().splat(value)
        self._odd[x] = x
        return x

    def _odd_lanes(self, x: Reg) -> Reg:
        if x not in self._odd:
            self._odd[x] = self._op("shuffle32", x, _ODD_TWICE)
        return self._odd[x]

    def _products(self, x: Reg, y: Reg) -> Wide:
        return self._op("mul_even", x, y), self._op("mul_even", self._odd_lanes(x), self._odd_lanes(y))

    def _high_halves(self, even: Reg, odd: Reg) -> Reg:
        if self.chunks < 4:
            return self._op("blend32", self._op("shuffle32", even, _ODD_TWICE), odd, _ODD_LANES)
        self._emit("permute_two32", even, self.lane_values([lane | 1 | lane % 2 << 4 for lane in range(16)]), odd)
        return even

    def _step(self, operation: str, *operands: Reg | int) -> Reg:
        if operation not in ("mul_high", "mul_high_round"):
            return super()._step(operation, *operands)
        x, y = operands
        assert isinstance(x, Reg) and isinstance(y, Reg)
        products = self._products(x, y)
        if operation == "mul_high_round":
            products = tuple(self._op("add64", part, self.lane_values([1 << 31, 0] * 2)) for part in products)
        return self._high_halves(*products)

    def factor(self, stream: FactorStream, constants: Integers) -> Factor:
        size, load = (4, "broadcast32") if is_uniform(constants) else (self.vector_bytes, "load")
        offset = stream.place(np.hstack([word[:, : size // 4] for word in self.modular.encode(constants)]), size)
        loads = [(load, size), *[("load_odd", size)] * bool((constants[:, ::2] != constants[:, 1::2]).any()), (load, 0)]
        *fractions, plain = stream.load(offset, lambda address: tuple(self._op(op, address(at)) for op, at in loads))
        self._odd[fractions[0]] = fractions[-1]
        return Factor((plain, fractions[0]))

    def times(self, x: Reg, factor: Factor) -> Reg:
        plain, fraction = factor.regs
        return self._less_multiple(x, plain, self._step("mul_high", x, fraction))

    def dot(self, terms: Sequence[tuple[Reg, Reg]]) -> Reg:
        return self.narrow(self.accumulate(None, terms))

    def accumulate(self, wide: Wide | None, terms: Sequence[tuple[Reg, Reg]]) -> Wide:
        for term in terms:
            products = self._products(*term)
            for total, part in zip(wide or (), products, strict=False):
                self._emit("add64", total, total, part)
            wide = wide or products
        assert wide
        return wide

    def narrow(self, wide: Wide) -> Reg:
        inverse, q = self.splat(self.modular.q_inverse), self.splat(self.modular.q)
        multiples = [self._op("mul_even", self._op("mul_even", total, inverse), q) for total in wide]
        return self._high_halves(*map(self.sub, wide, multiples))

    def add_squares(self, total: Wide, x: Reg) -> None:
        self._add_halves(total, self._op("add64", *self._products(x, x)))

    def return_squares(self, total: Wide) -> None:
        saturated = self._saturated(*(self._fold_lanes("add64", half, 8) for half in total))
        self._return(self._op("low64", saturated), places=[RAX.number])

    def return_bound_check(self, state: Wide, bound: Reg) -> None:
        clamped = self._op("min_unsigned", state[0], self.splat(self.modular.lane.high))
        self._return_whether_reached(self._op("low64", self._fold_lanes("max_unsigned.32", clamped, 4)), bound)

    def shift_each(self, x: Reg, shifts: Sequence[int]) -> Reg:
        return self._op("shl_each" if min(shifts) >= 0 else "shr_each", x, self.lane_values(list(map(abs, shifts))))
