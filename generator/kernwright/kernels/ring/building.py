"""One target's kernels of a ring, beginning with those that every ring has."""

from collections.abc import Callable, Sequence
from functools import partial

from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.modular import Modular
from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract
from kernwright.kernels.ring import pointwise
from kernwright.kernels.ring.definition import Ring
from kernwright.kernels.ring.encoding import emit_decode, emit_encode
from kernwright.targets.lanes import Lanes
from kernwright.targets.target import Kernel, Target

Builder = Callable[[Lanes], str | None]  # may return the formula that it chose

SHORT_VECTOR_BITS = 256  # for the kernels that move data across a vector


def lanes_within(n: int) -> int:
    return 1 << (n.bit_length() - 1)


class RingKernels:
    def __init__(self, ring: Ring, target: Target, contracts: Sequence[Contract]) -> None:
        self._ring, self._target = ring, target
        self._contracts = {contract.name: contract for contract in contracts}
        self.tables = TablePool(f"{ring.spec.prefix}_{target.name}")
        self.kernels: dict[str, Kernel] = {}
        self.formulas: dict[str, str] = {}

    def declare(self, contract: Contract) -> None:
        self._contracts[contract.name] = contract

    def add(self, name: str, modular: Modular, most_lanes: int, builder: Builder) -> None:
        target, contract = self._target.for_vectors(most_lanes * modular.lane_bits), self._contracts[name]
        lanes = target.lanes(contract, modular, self.tables, most_lanes)
        if (formula := builder(lanes)) and "compress" in name:
            self.formulas[name] = formula
        self.kernels[name] = target.finish(self._ring.spec.prefix, contract, lanes.code.function)

    def add_common(self, modular: Modular) -> None:
        n, bits = self._ring.spec.n, self._ring.field_bits
        lanewise: dict[str, Builder] = {
            "reduce": partial(pointwise.emit_reduce, n=n),
            "add": partial(pointwise.emit_sum, n=n, subtract=False),
            "sub": partial(pointwise.emit_sum, n=n, subtract=True),
            "center": partial(pointwise.emit_center, n=n),
        }
        crossing: dict[str, Builder] = {
            "norm_squared": partial(pointwise.emit_norm_squared, n=n),
            "check_bound": partial(pointwise.emit_check_bound, n=n),
            "pack": partial(emit_encode, n=n, width=bits, compress=False),
            "unpack": partial(emit_decode, n=n, width=bits, decompress=False),
        }
        for width in self._ring.spec.compress:
            crossing[f"compress_{width}"] = partial(emit_encode, n=n, width=width, compress=True)
            crossing[f"decompress_{width}"] = partial(emit_decode, n=n, width=width, decompress=True)
        for builders, most_lanes in ((lanewise, lanes_within(n)), (crossing, SHORT_VECTOR_BITS // modular.lane_bits)):
            for name, builder in builders.items():
                self.add(name, modular, most_lanes, builder)

    def notes(self) -> dict[str, list[str]]:
        return {name: [f"Method: {text}"] for name, text in self.formulas.items()}

    def ranges(self) -> dict[str, Interval]:
        q, small = self._ring.spec.q, self._ring.spec.small
        return {
            "any": Interval.of_signed(self._ring.lane_bits),
            "signed": Interval.symmetric(q - 1),
            "reduced": Interval(0, q - 1),
            "centered": Interval(-((q - 1) // 2), q // 2),
            "fields": Interval(0, (1 << self._ring.field_bits) - 1),
            "zero": Interval(0, 0),
        } | ({"small": Interval.symmetric(small)} if small else {})
