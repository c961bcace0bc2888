"""Lane operations in C on 32-bit coefficients. They need 64-bit products."""

from kernwright.asm.ir import Mem, Reg
from kernwright.targets.c.lanes import CLanes
from kernwright.targets.factors import Factor
from kernwright.targets.lanes import Wide

# A 64-bit product is priced high, since small CPUs have none or one whose time varies.
PRICES = {
    **dict.fromkeys(("add", "sub", "and", "shl", "shr", "sar", "mul"), 1.0),
    **{"mul_sub": 2.0, "mul_high": 24.0, "mul_high_round": 25.0},
}


class CLanes32(CLanes):
    prices = PRICES

    def fixed_factor(self, constant: int) -> Factor:
        return Factor(tuple(self._op("signed", word) for word in super().fixed_factor(constant).regs))

    def _factor_word(self, address: Mem) -> Reg:
        return self._op("signed", super()._factor_word(address))

    def times(self, x: Reg, factor: Factor) -> Reg:
        plain, fraction = factor.regs
        quotient = self._op("mul_high_round", x, fraction)
        return self._op("mul_sub", self._op("mul", x, plain), quotient, self.splat(self.modular.q))

    def _lift(self, x: Reg) -> Reg:
        sign = self._op("sar", x, 31)
        return self.add(x, self._op("and_lane", sign, self.splat(self.modular.q)))

    def wide_zero(self) -> Wide:
        return (self._op("zero64"),)

    def narrow(self, wide: Wide) -> Reg:
        multiple = self._op("mul", self._op("low_word", wide[0]), self.splat(-self.modular.q_inverse))
        self._emit("add_product", wide[0], multiple, self.splat(self.modular.q))
        return self._op("low_word", self._op("shr.64", wide[0], 32))

    def start_squares(self) -> Wide:
        return self._op("zero64"), self._op("zero64")

    def add_squares(self, total: Wide, x: Reg) -> None:
        square = self._op("product", x, x)
        halves = self._op("mask", square, "0xffffffff"), self._op("shr.64", square, 32)
        for running, half in zip(total, halves, strict=True):
            self._emit("add.64", running, running, half)

    def return_squares(self, total: Wide) -> None:
        low, high = total
        excess = self._op("shr.64", self._op("add.64", high, self._op("shr.64", low, 32)), 32)
        overflows = self._op("sign", self._op("sub.64", self._op("zero64"), excess))
        self._emit("return64", self._op("or", self._op("add.64", low, self._op("shl.64", high, 32)), overflows))

    def start_bound_check(self, bound: Reg) -> Wide:
        return self._op("zero64"), self._op("extend", bound)

    def add_to_bound_check(self, state: Wide, x: Reg) -> None:
        excess, allowed = state
        for operation in ("add.64", "sub.64"):
            self._emit("or", excess, excess, self._op(operation, allowed, self._op("extend", x)))

    def return_bound_check(self, state: Wide, bound: Reg) -> None:
        self._emit("return_sign", self._op("low_word", self._op("shr.64", state[0], 32)))
