"""One target's assembly, read back from a bundle, and symbolic runs of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TypeVar

from kernwright.bundle.manifest import Manifest, source_text
from kernwright.contracts import Contract
from kernwright.machine.ir import Abi
from kernwright.machine.listing import Statement, Violation, has_digest
from kernwright.machine.terms import NotSymbolicError, Term, Terms
from kernwright.proofs.forms import Bounds
from kernwright.proofs.machine import Machine, Region, StoreHook
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.targets.assembly import AssemblyTarget
from kernwright.verify.walk import listing_for, walk

_M = TypeVar("_M", bound=Machine)


@dataclass
class Run:
    machine: Machine
    regions: dict[str, Region]
    returned: Term

    def output(self, name: str) -> Term:
        return self.machine.content(self.regions[name], 0, self.regions[name].size)

    def writer(self, name: str, byte: int) -> Statement | None:
        return self.regions[name].writers.get(byte)


class Code:
    def __init__(self, folder: Path, manifest: Manifest, target: AssemblyTarget) -> None:
        self.folder, self.manifest, self.target = folder, manifest, target
        self.record = manifest.targets[target.name]
        everything = (*manifest.contracts, *self.record.kernels)
        self.contracts = {contract.name: contract for contract in everything if target.has(contract)}
        self._walked: set[str] = set()
        source = source_text(folder, self.record.source)
        self._listings = [listing_for(source, manifest.assembly_prefix, target, abi) for abi in target.abis]

    def glue(self) -> str:
        source = f"{self.manifest.prefix}.c"
        if not has_digest(source, text := source_text(self.folder, source), self.manifest.code.get(source, "")):
            raise UndecidedError(f"{source} is not what was generated")
        return text

    def symbol(self, function: str) -> str:
        return f"{self.manifest.prefix}_{function}_{self.target.name}"

    def machine(self, terms: Terms, abi: Abi | None = None) -> Machine:
        return self.machine_of(Machine, terms, abi or self.target.abis[0])

    def machine_of(self, kind: type[_M], terms: Terms, abi: Abi) -> _M:
        return kind(terms, self._listings[self.target.abis.index(abi)], self.target.instruction_set, abi)

    def walk(self, contract: Contract) -> None:
        """The semantics assume known instructions, accesses within bounds, and a kept calling convention."""
        if contract.name in self._walked:
            return
        is_ring_kernel = any(
            each.kind in ("coeffs", "residues") and each.access == "in" for each in contract.parameters
        )
        counts = contract.counts if is_ring_kernel else {*contract.counts[:3], contract.counts[-1]}
        for abi, listing in zip(self.target.abis, self._listings, strict=True):
            for count in counts:
                if finding := walk(listing, self.symbol(contract.name), contract, self.target, abi, count).finding:
                    raise ClaimError(finding.reason, finding.at)
        self._walked.add(contract.name)

    def coefficients(
        self, t: Terms, contract: Contract, ranges: Mapping[str, Bounds], count: int = 1
    ) -> tuple[dict[str, Term], dict[Term, Bounds]]:
        """The input buffers, and the range of each of their lanes."""
        inputs, bounds = dict[str, Term](), dict[Term, Bounds]()
        for each in (each for each in contract.parameters if each.takes and each.bytes_for(count)):
            length = each.bytes_for(count) // each.item_bytes
            lanes = [t.variable(each.name, at, 8 * each.item_bytes) for at in range(length)]
            inputs[each.name] = t.concat(lanes)
            bounds |= dict.fromkeys(lanes, ranges.get(each.name) or self.record.ranges[each.takes])
        return inputs, bounds

    def call(self, machine: Machine, function: str, *arguments: Region | Term | int) -> Term:
        self.walk(self.contracts[function])
        try:
            return machine.call(self.symbol(function), arguments)
        except (NotSymbolicError, Violation) as error:
            raise ClaimError(str(error), machine.t.origin) from None

    def runs(
        self, terms: Terms, contract: Contract, inputs: Mapping[str, Term], count: int, hook: StoreHook | None = None
    ) -> Iterator[Run]:
        """Under each calling convention, with the buffers apart.

        Wherever sharing a buffer could change what is read, it must give the same as equal inputs do when apart.
        """
        usual, *others = self.target.abis
        yield (first := self._run(terms, contract, inputs, count, usual, hook=hook))
        for abi in others if count == contract.counts[-1] else ():
            yield self._run(terms, contract, inputs, count, abi, hook=hook)
        written, sharers = contract.parameters[0].name, [read for _, read in contract.may_alias]
        outputs = [each.name for each in contract.parameters if each.access != "in"]
        if first.machine.read_after_write.isdisjoint(contract.may_alias):
            return
        for same in (names for size in range(len(sharers)) for names in combinations(sharers, size + 1)):
            equal = {**inputs, **{name: inputs[same[0]] for name in (written, *same) if name in inputs}}
            apart, shared = (self._run(terms, contract, equal, count, usual, names) for names in ((), same))
            if any(apart.output(name) is not shared.output(name) for name in outputs):
                raise ClaimError(f"its result changes when `{written}` is `{'` and `'.join(same)}`", None)

    def _run(
        self,
        terms: Terms,
        contract: Contract,
        inputs: Mapping[str, Term],
        count: int,
        abi: Abi,
        same: Sequence[str] = (),
        hook: StoreHook | None = None,
    ) -> Run:
        """`same` are the inputs that lie where the first parameter does."""
        machine, buffers = self.machine(terms, abi), (each for each in contract.parameters if each.is_buffer)
        machine.on_store = hook
        regions = {
            each.name: machine.allocate(each.name, each.bytes_for(count), inputs.get(each.name)) for each in buffers
        }
        if same:
            regions |= dict.fromkeys([contract.parameters[0].name, *same], regions[same[0]])
        arguments: list[Region | Term | int] = []
        for each in contract.parameters:
            if each.kind == "int32" and machine.word_bits == 64:  # nothing is promised of the upper half
                arguments.append(terms.concat([inputs[each.name], machine.unknown(32)]))
            else:
                arguments.append(regions.get(each.name) or inputs.get(each.name) or count)
        return Run(machine, regions, self.call(machine, contract.name, *arguments))
