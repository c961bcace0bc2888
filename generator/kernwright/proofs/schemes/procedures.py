"""Runs a scheme's functions on variables, with each test failing once, and holds every run against the standard."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any

from kernwright.contracts import Contract
from kernwright.machine.terms import Term
from kernwright.proofs.c.interpreter import Interpreter
from kernwright.proofs.c.memory import Pointer
from kernwright.proofs.c.source import Source
from kernwright.proofs.report import ClaimError
from kernwright.proofs.schemes.paths import Path
from kernwright.proofs.schemes.symbolic import SymbolicWorld
from kernwright.spec.models import Spec
from kernwright.targets.cpus import cpus_for

SHOWN = (
    "given its kernels, it computes the standard's algorithm, and every range and buffer fits; "
    "its helpers, and other patterns of rejection than two, are tested"
)
NO_COINS = frozenset(["the random source fails"])

# It takes the inputs by name, and `coins` if any are drawn. It gives the outputs, or None for an error.
Standard = Callable[[Mapping[str, Term]], Mapping[str, Term] | None]


class Procedures:
    def __init__(self, world: SymbolicWorld, spec: Spec) -> None:
        self.world, self._spec = world, spec

    @cached_property
    def _interpreter(self) -> Interpreter:
        code = self.world.code
        interpreter = Interpreter(
            Source(code.folder / f"{code.manifest.prefix}.c", cpus_for(self._spec)[code.target.cpu])
        )
        interpreter.world = self.world
        return interpreter

    def prove(self, contracts: list[Contract], standard: Standard, lengths: Mapping[str, int]) -> set[str]:
        """The functions run in turn, and share the buffers that have one name. Returns the kernels that they call."""
        tried, self.world.kernels_called = set[Hashable](), set()
        while True:
            self._compare(contracts, standard, lengths, path := Path(tried, is_scarce=False))
            if not path.has_failed:
                break
        self._compare(contracts, standard, lengths, Path(tried, is_scarce=True))
        return self.world.kernels_called

    def _compare(self, contracts: list[Contract], standard: Standard, lengths: Mapping[str, int], path: Path) -> None:
        world, t, inputs, buffers = self.world, self.world.t, dict[str, Term](), dict[str, Pointer]()
        world.path, error, outputs = path, 0, dict[str, Pointer]()

        def draw(_: Any, out: Pointer, size: int) -> Term:
            if inputs.setdefault("coins", coins := t.variable("coins", len(inputs), 8 * size)) is not coins:
                raise ClaimError("it draws twice", None)
            world.memory.store(out, size, coins)
            return world.algebra.flag(NO_COINS)

        for contract in contracts:
            world.calls, outputs = [contract.name], {}
            for each in (each for each in contract.parameters if each.is_buffer and each.name not in buffers):
                size = lengths[each.length] if each.repeated else each.size
                buffers[each.name] = pointer = Pointer.to_new(each.name, size)
                if each.access == "in":
                    world.memory.store(pointer, size, inputs.setdefault(each.name, t.variable(each.name, 0, 8 * size)))
            for each in (each for each in contract.parameters if each.is_buffer):
                buffers[each.name].object.is_writable = each.access != "in"
                outputs |= {each.name: buffers[each.name]} if each.access == "out" and each.kind == "bytes" else {}
            arguments = [buffers.get(each.name) or lengths.get(each.name, draw) for each in contract.parameters]
            if error := self._interpreter.call(world.code.symbol(contract.name), *arguments):
                break
        if isinstance(error, Term):
            raise ClaimError("what it returns depends on the data", None)
        if ((wanted := standard(inputs)) is None) != bool(error):
            raise ClaimError("it returns an error where the standard does not" if error else "it misses an error", None)
        for name, pointer in outputs.items():
            ours = t.lanes(world.memory.term(pointer, pointer.high), 8)
            theirs = t.lanes(t.constant(0, 8 * len(ours)) if wanted is None else wanted[name], 8)
            if (
                at := next((at for at, pair in enumerate(zip(ours, theirs, strict=True)) if len(set(pair)) > 1), None)
            ) is not None:
                raise ClaimError(
                    f"byte {at} of `{name}` is not {'zeroed after an error' if error else 'as the standard has it'}",
                    None,
                )
