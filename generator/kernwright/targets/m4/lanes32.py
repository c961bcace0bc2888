"""Lane operations on one 32-bit coefficient to a register."""

from collections.abc import Sequence

from kernwright.asm.ir import Reg
from kernwright.targets.factors import Factor
from kernwright.targets.lanes import Wide
from kernwright.targets.m4.lanes import M4Lanes
from kernwright.targets.shape import Shape

PRICES = dict.fromkeys(("add", "sub", "and", "shl", "shr", "sar", "mul", "mul_sub", "mul_high", "mul_high_round"), 1.0)


class M4Lanes32(M4Lanes):
    prices = PRICES
    shape = Shape(
        lanes=1, shuffles=(), merged_layers=3, shuffled_layers=0, held_factors=1, body_budget=160, running_sums=2
    )

    def splat(self, value: int) -> Reg:
        return self.word(value)

    def times(self, x: Reg, factor: Factor) -> Reg:
        plain, fraction = factor.regs
        quotient = self._op("mul_high_round", x, fraction)
        return self._op("mul_sub", self._op("mul", x, plain), quotient, self.word(self.modular.q))

    def _lift(self, x: Reg) -> Reg:
        return self.add(x, self._op("and_sign", self.word(self.modular.q), x))

    def accumulate(self, wide: Wide | None, terms: Sequence[tuple[Reg, Reg]]) -> Wide:
        for term in terms:
            name, wide = ("smlal", wide) if wide else ("smull", (Reg("gpr"), Reg("gpr")))
            self._emit(name, *wide, *term)
        assert wide
        return wide

    def narrow(self, wide: Wide) -> Reg:
        multiple = self._op("mul", wide[0], self.word(-self.modular.q_inverse))
        return self.accumulate(wide, [(multiple, self.word(self.modular.q))])[1]

    def start_squares(self) -> Wide:
        """The squares' low words and their high words are summed apart."""
        return *self.wide_zero(), *self.wide_zero()

    def add_squares(self, total: Wide, x: Reg) -> None:
        for running, half in zip((total[:2], total[2:]), self.accumulate(None, [(x, x)]), strict=True):
            self._emit("umlal", *running, half, self.word(1))

    def return_squares(self, total: Wide) -> None:
        low, carries, high, excess = total
        self._emit("umlal", high, excess, carries, self.word(1))
        overflows = self._op("sar", self.sub(self.zero(), excess), 31)
        self._return(self._op("or", low, overflows), self._op("or", high, overflows), places=[0, 1])

    def start_bound_check(self, bound: Reg) -> Wide:
        return self.zero(), self._op("sub_saturating", bound, self.word(1))

    def add_to_bound_check(self, state: Wide, x: Reg) -> None:
        excess, allowed = state
        for operation in ("add_saturating", "sub_saturating"):
            self._emit("or", excess, excess, self._op(operation, allowed, x))

    def return_bound_check(self, state: Wide, bound: Reg) -> None:
        self._return(self._op("shift_right", state[0], 31), places=[0])

    def vector_of(self, fields: Sequence[Reg], width: int, decompress: bool) -> Reg:
        return fields[0]
