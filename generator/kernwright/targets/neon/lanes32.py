"""What differs in NEON when lanes have 32 bits."""

from kernwright.asm.ir import Mem, Reg
from kernwright.targets.lanes import Wide
from kernwright.targets.neon.lanes import NeonLanes, shape_for


class NeonLanes32(NeonLanes):
    shape = shape_for(32)
    _element_registers = None

    def _load_short(self, address: Mem) -> Reg:
        return self._op("extend", self._op("load_low64", address))

    def _store_short(self, vector: Reg, address: Mem) -> None:
        self._emit("store_low64", address, self._op("truncate", vector))

    def add_squares(self, total: Wide, x: Reg) -> None:
        squares = self._op("widen_low", x, x)
        self._emit("mac_high", squares, x, x)
        self._add_halves(total, squares)

    def return_squares(self, total: Wide) -> None:
        self._return(self._op("low64", self._saturated(*(self._op("sum64", half) for half in total))), places=[0])

    def return_bound_check(self, state: Wide, bound: Reg) -> None:
        super().return_bound_check((self._op("min_unsigned", state[0], self.splat(self.modular.lane.high)),), bound)
