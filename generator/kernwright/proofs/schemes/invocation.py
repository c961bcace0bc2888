"""One call of a kernel on variables: that its arguments keep its contract, and the reading and writing of them."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

from kernwright.contracts import Contract, Parameter
from kernwright.machine.terms import Term
from kernwright.proofs.claims import must_fit
from kernwright.proofs.forms import Bounds, signed_range
from kernwright.proofs.report import ClaimError
from kernwright.proofs.schemes.algebra import Poly

if TYPE_CHECKING:
    from kernwright.proofs.schemes.symbolic import SymbolicWorld


class Held(NamedTuple):
    """Coefficients in memory: their residues, and a range for them all."""

    poly: Poly
    bounds: Bounds


class Invocation:
    def __init__(self, world: "SymbolicWorld", contract: Contract, arguments: Sequence[Any]) -> None:
        self._world, self.contract, self.name = world, contract, contract.name
        self.arguments = {each.name: x for each, x in zip(contract.parameters, arguments, strict=True)}
        self.count = next((self.arguments[each.name] for each in contract.parameters if each.kind == "count"), 1)
        if self.count not in contract.counts:
            raise ClaimError(f"{self.name} is given a count outside its contract", None)
        buffers = [each for each in contract.parameters if each.is_buffer]
        spans = {each.name: self.arguments[each.name].span(each.bytes_for(self.count)) for each in buffers}
        for a, b in combinations(buffers, 2):
            first, second = spans[a.name], spans[b.name]
            overlap = self.arguments[a.name].object is self.arguments[b.name].object and max(
                first.start, second.start
            ) < min(first.stop, second.stop)
            if (
                overlap
                and {a.access, b.access} != {"in"}
                and not (first == second and (a.name, b.name) in contract.may_alias)
            ):
                raise ClaimError(f"{self.name} is given `{a.name}` and `{b.name}` that overlap", None)

    def length(self, parameter: Parameter) -> int:
        return parameter.bytes_for(self.count) // parameter.item_bytes

    def data(self, name: str) -> Term:
        return self._world.memory.term(self.arguments[name], self.contract.parameter(name).bytes_for(self.count))

    def read(self, name: str, start: int = 0, length: int = 0) -> Held:
        """Whatever their range."""
        parameter = self.contract.parameter(name)
        pointer = self.arguments[name].moved(start * parameter.item_bytes)
        return self._world.coefficients(pointer, length or self.length(parameter), parameter.item_bytes)

    def take(self, name: str, start: int = 0, length: int = 0) -> Poly:
        held, limit = (
            self.read(name, start, length),
            self._world.code.record.ranges[self.contract.parameter(name).takes],
        )
        must_fit(held.bounds, limit, f"what stands in `{self.arguments[name].name}`", self.name)
        return held.poly

    def inputs(self) -> dict[str, Poly]:
        return {each.name: self.take(each.name) for each in self.contract.parameters if each.takes}

    def give(self, poly: Poly, bounds: Bounds | None = None, output: int = 0) -> None:
        """With no bounds, those of the contract."""
        parameter = self.contract.parameters[output]
        bounds = bounds or self._world.code.record.ranges[parameter.gives]
        must_fit(bounds, signed_range(8 * parameter.item_bytes), self.name, "a lane")
        self._world.put(self.arguments[parameter.name], parameter.item_bytes, Held(poly, bounds))

    def give_data(self, data: Term) -> None:
        self._world.memory.store(self.arguments[self.contract.parameters[0].name], data.width // 8, data)

    def spoil(self, start: int) -> None:
        """The first buffer may have changed from this byte on."""
        parameter = self.contract.parameters[0]
        self._world.spoil(self.arguments[parameter.name].moved(start), parameter.bytes_for(self.count) - start)
