"""The lane operations that kernels are written in. Each target implements them in its own best way."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

from kernwright.arithmetic.factor_tree import Integers
from kernwright.arithmetic.modular import Modular
from kernwright.arithmetic.recipes import Prices, Step, X, step
from kernwright.arithmetic.reductions import Reduction
from kernwright.asm.ir import Mem, Operand, Reg
from kernwright.asm.syntax import InstructionSet
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract
from kernwright.targets.control import Control, Pointer
from kernwright.targets.factors import Factor, FactorStream
from kernwright.targets.shape import Shape, Shuffle

_SHIFTS = ("shl", "shr", "sar", "round_sar")


Wide = tuple[Reg, ...]  # double-width sums, for the lanes of one vector


class Lanes(Control):
    """Vectors of signed lanes, as wide as `modular` says. Offsets are in bytes.

    A function may change `modular` for another of the same width. 32-bit lanes also load and store 16-bit values,
    through a pointer to those.
    """

    shape: Shape
    prices: Prices  # of the operations that a recipe may use
    reduces_in_place = False

    def __init__(self, instructions: InstructionSet, contract: Contract, modular: Modular, tables: TablePool) -> None:
        self.modular, self.tables = modular, tables
        super().__init__(instructions, contract)

    @property
    def lane_bytes(self) -> int:
        return self.modular.lane_bits // 8

    @property
    def vector_bytes(self) -> int:
        return self.lane_bytes * self.shape.lanes

    @property
    def factor_word_bytes(self) -> int:
        return self.lane_bytes

    def _named(self, name: str) -> str:
        """An operation that depends on the lane's width has its 32-bit form under `name.32`."""
        return f"{name}.32" if self.lane_bytes == 4 and f"{name}.32" in self.code.instruction_set.ops else name

    def _op(self, name: str, *sources: Operand) -> Reg:
        return self.code.value(self._named(name), *sources)

    def _emit(self, name: str, *operands: Operand) -> None:
        self.code.emit(self._named(name), *operands)

    def table_pointer(self) -> tuple[Pointer, Callable[[str], None]]:
        """A pointer to a table that does not exist yet, and the way to name that table later."""
        reg = Reg(self.scalar_bank)
        instr = self.code.emit("address", reg, "")

        def name_table(symbol: str) -> None:
            instr.operands = (reg, symbol)

        return Pointer(reg, "", "", self.factor_word_bytes), name_table

    def load(self, pointer: Pointer, offset: int) -> Reg:
        address = self.address(pointer, offset)
        return self._load_short(address) if self._is_short(pointer) else self._op("load", address)

    def load_values(self, pointer: Pointer, offset: int) -> Reg:
        """Like `load`, but 16-bit lanes take a byte each from a byte string, unsigned."""
        return (
            self._load_bytes(self.address(pointer, offset))
            if pointer.element_bytes == 1
            else self.load(pointer, offset)
        )

    def store_values(self, vector: Reg, pointer: Pointer, offset: int) -> None:
        """For a byte string, the lanes must be in [0, 256)."""
        if pointer.element_bytes == 1:
            self._store_bytes(vector, self.address(pointer, offset))
        else:
            self.store(vector, pointer, offset)

    def _load_bytes(self, address: Mem) -> Reg:
        return self._op("load_lane_bytes", address)

    def _store_bytes(self, vector: Reg, address: Mem) -> None:
        self._emit("store_lane_bytes", address, vector)

    def _is_short(self, pointer: Pointer) -> bool:
        return (pointer.element_bytes, self.lane_bytes) == (2, 4)

    def _load_short(self, address: Mem) -> Reg:
        return self._op("load_short", address)

    def _store_short(self, vector: Reg, address: Mem) -> None:
        self._emit("store_short", address, vector)

    def load_run(self, pointer: Pointer, offset: int, count: int) -> list[Reg] | None:
        """Consecutive vectors at once, or None if that is no better than loading each when it is needed."""
        return None

    def store(self, vector: Reg, pointer: Pointer, offset: int) -> None:
        if self._is_short(pointer):
            self._store_short(vector, self.address(pointer, offset))
        else:
            self._emit("store", self.address(pointer, offset), vector)

    def wipe(self, pointer: Pointer, offset: int) -> None:
        self.store(self._once("zero", self.zero), pointer, offset)

    def zero(self) -> Reg:
        return self._op("zero")

    def assign(self, carried: Reg, vector: Reg) -> None:
        self._emit("copy_vector", carried, vector)

    def expendable(self, x: Reg) -> Reg:
        """The same value, where `reduce` can do it no harm."""
        return self._op("copy_vector", x) if self.reduces_in_place else x

    def apply(self, recipe: Step, x: Reg) -> Reg:
        values = {X: x}
        for each in recipe.steps():
            operands = [
                values[a] if isinstance(a, Step) else a if each.operation in _SHIFTS else self.splat(a)
                for a in each.arguments
            ]
            values[each] = self._step(each.operation, *operands)
        return values[recipe]

    def _step(self, operation: str, *operands: Reg | int) -> Reg:
        return self._op(operation, *operands)

    def reduce(self, x: Reg, reduction: Reduction) -> Reg:
        """Overwrites `x` if `reduces_in_place`."""
        return self.apply(reduction.recipe, x) if reduction.recipe else self.times(x, self.fixed_factor(1))

    def lift(self, x: Reg) -> Reg:
        """From `modular.lift_domain` to [0, q)."""
        return self.apply(step("and", X, self.modular.q - 1), x) if self.modular.is_power_of_two else self._lift(x)

    def top_lanes(self, x: Reg, count: int) -> Reg:
        """Those lanes, in any places, and zeros. Only where there are several."""
        raise NotImplementedError

    def add(self, a: Reg, b: Reg) -> Reg:
        return self._op("add", a, b)

    def sub(self, a: Reg, b: Reg) -> Reg:
        return self._op("sub", a, b)

    def shuffle(self, kind: Shuffle, a: Reg, b: Reg) -> tuple[Reg, Reg]:
        return self._op(kind.first, a, b), self._op(kind.second, a, b)

    def _return(self, *values: Reg, places: Sequence[int]) -> None:
        results = [
            self.code.value("copy", value, choices=(place,)) for value, place in zip(values, places, strict=True)
        ]
        self.code.emit(f"keep{len(results)}", *results)

    @abstractmethod
    def splat(self, value: int) -> Reg: ...

    @abstractmethod
    def factor(self, stream: FactorStream, constants: Integers) -> Factor:
        """Loads residues to multiply by: a row per iteration, a column per lane."""

    @abstractmethod
    def fixed_factor(self, constant: int) -> Factor: ...

    @abstractmethod
    def times(self, x: Reg, factor: Factor) -> Reg: ...

    @abstractmethod
    def _lift(self, x: Reg) -> Reg: ...

    def wide_zero(self) -> Wide:
        return self.zero(), self.zero()

    @abstractmethod
    def accumulate(self, wide: Wide | None, terms: Sequence[tuple[Reg, Reg]]) -> Wide:
        """Adds lane-wise products to `wide` in place, or starts a sum with them."""

    @abstractmethod
    def narrow(self, wide: Wide) -> Reg:
        """The sums times `modular.product_factor`. May overwrite `wide`."""

    def dot(self, terms: Sequence[tuple[Reg, Reg]]) -> Reg:
        return self.narrow(self.accumulate(None, terms))

    def straddle(self, low: Reg, high: Reg) -> Reg:
        """Where `multiplies_pairs`: the even lanes of `low` with the odd lanes of `high`."""
        raise NotImplementedError

    def accumulate_pairs(self, wide: Wide | None, x: Reg, straight: Reg, crossed: Reg) -> Wide:
        """Where `multiplies_pairs`: adds x0 s0 + x1 s1 to the even lane, and x0 c1 + x1 c0 to the odd one."""
        raise NotImplementedError

    def start_squares(self) -> Wide:
        return self.wide_zero()

    @abstractmethod
    def add_squares(self, total: Wide, x: Reg) -> None: ...

    @abstractmethod
    def return_squares(self, total: Wide) -> None:
        """Saturating at 2^64 - 1."""

    def start_bound_check(self, bound: Reg) -> Wide:
        return (self.zero(),)

    @abstractmethod
    def add_to_bound_check(self, state: Wide, x: Reg) -> None: ...

    @abstractmethod
    def return_bound_check(self, state: Wide, bound: Reg) -> None:
        """Returns 1 if any magnitude reached the bound, else 0."""
