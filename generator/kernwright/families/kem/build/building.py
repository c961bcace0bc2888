"""One target's code of a KEM: its kernels, its work area, and what its glue needs to know."""

from collections.abc import Sequence
from typing import NamedTuple

from kernwright.bundle.module import TargetCode
from kernwright.contracts import Contract, buffer, count, internal
from kernwright.families.kem.build import entries
from kernwright.families.kem.build.arithmetic import Arithmetic
from kernwright.families.kem.build.definition import Kem
from kernwright.library.keccak.building import add_permutations, states_per_call
from kernwright.library.keccak.hashes import HASHES
from kernwright.library.kems.back_end import BackEnd, Sizes
from kernwright.library.kems.batched import Batched
from kernwright.library.kems.streamed import Streamed
from kernwright.library.kems.work_area import Member, WorkArea, add_work_area, size_of
from kernwright.library.sampling.building import add_sampler
from kernwright.library.sampling.pointwise import rejection_group
from kernwright.library.sampling.sampling import Sampling
from kernwright.library.translation_unit import TranslationUnit, round_up
from kernwright.targets.c.declarations import declarator
from kernwright.targets.target import Target

_MOST_BATCH_BYTES = 32768
_SM3_BLOCK_BYTES, _SM3_FRAME_BYTES = 32, 1024
_MOST_FIELDS_AT_ONCE = 56  # without vectors, so that their buffer is no deeper on the stack than Keccak is


class GluePlan(NamedTuple):
    """For `templates/kem/`."""

    area: WorkArea
    streams: bool
    sizes: Sizes
    functions: list[str]  # that the back end wrote
    is_reordered: bool
    names_part: bool
    block: int  # bytes that one permutation gives of an entry's stream
    before: int  # words ahead of that block, for the bytes that the last one left unread
    has_bytes: bool  # the block is copied out of the sponge, whose lanes are otherwise its bytes
    group_bytes: int
    unit_groups: int  # the fewest groups that are read at once
    units_at_once: int
    most_at_once: int  # coefficients
    entry_groups: int
    has_short_group: bool  # the last of those lacks some candidates


class KemCode:
    """A target either hashes side by side and keeps the output, or streams: one hash at a time, used at once."""

    def __init__(self, kem: Kem, target: Target) -> None:
        self._kem, self._target, self._ways = kem, target, states_per_call(target)
        coeff_bits, bits = kem.ring.lane_bits, kem.ring.field_bits
        self._uniform = Sampling("rejection", kem.spec.n, coeff_bits, bits, bound=kem.spec.q)
        self._group = rejection_group(target.shape().integers(self._uniform.lane_bits), bits)
        self._group_bytes = self._group * bits // 8
        self._unit_groups = max(8 // self._group, 1) if kem.is_aigis else 1  # its refill rule counts in eights
        self._unit_bytes = self._unit_groups * self._group_bytes
        self._block = _SM3_BLOCK_BYTES if kem.spec.hash == "sm3" else HASHES["shake128"].rate
        self._entry_bytes = entries.entry_bytes(kem)
        whole = self._entry_bytes // self._group_bytes
        needs_the_rest = entries.shortfall_chance(kem, whole * self._group_bytes) > entries.SHORTFALL_CHANCE
        self._entry_groups = -(-self._entry_bytes // self._group_bytes) if needs_the_rest else whole
        self._streams = (
            self._ways == 1
            or kem.spec.hash == "sm3"
            or entries.shortfall_chance(kem, self._entry_bytes) > 0.5
            or size_of(self._batch_members(), coeff_bits // 8) > _MOST_BATCH_BYTES
        )
        self._arithmetic = Arithmetic(kem, target, self._streams)

    def build(self, contracts: Sequence[Contract]) -> TargetCode:
        kem, arithmetic, part = self._kem, self._arithmetic, self._arithmetic.part
        unit = TranslationUnit(kem.spec.prefix, self._target)
        choices = arithmetic.add_to(unit)
        self._add_samplers(unit)
        if kem.spec.hash == "shake":
            add_permutations(unit, wide_too=not self._streams)
        unit_fields = self._unit_groups * self._group
        units = -(-self._block // self._unit_bytes)
        calls = 1 if part == kem.spec.n else -(-units // max(_MOST_FIELDS_AT_ONCE // unit_fields, 1))
        at_once = -(-units // calls)
        buffer_bytes = kem.ring.lane_bits // 8 * (part + at_once * unit_fields) if self._streams else 0
        in_frames = 2 * buffer_bytes + (_SM3_FRAME_BYTES if kem.spec.hash == "sm3" else 0)
        back_end = self._written(contracts)
        members: list[Member] = [("uint8_t", "values", (back_end.value_bytes,)), *self._members()]
        area = add_work_area(unit, members, kem.ring.lane_bits, in_frames)
        glue = GluePlan(
            area, self._streams, back_end.sizes, [*back_end.functions.values()], arithmetic.is_reordered,
            arithmetic.names_part, self._block, self._before, self._has_bytes, self._group_bytes, self._unit_groups,
            at_once, at_once * unit_fields, self._entry_groups,
            self._entry_groups * self._group_bytes > self._entry_bytes,
        )  # fmt: skip
        choices |= {"streams": self._streams, "part": part, "work_bytes": area.size}
        if kem.spec.hash == "shake":
            choices["keccak_calls"] = {name: back_end.keccak_calls[name] for name in ("keypair", "encaps", "decaps")}
        stacks = dict.fromkeys((contract.name for contract in contracts), area.stack_bytes)
        return unit.code(choices, stacks, glue=glue, ranges=arithmetic.ranges, **arithmetic.conventions)

    def _add_samplers(self, unit: TranslationUnit) -> None:
        spec, part, item = self._kem.spec, self._arithmetic.part, self._kem.ring.lane_bits // 8
        for eta in dict.fromkeys((spec.eta_s, spec.eta_e)):
            buffers = buffer("out", part * item, "out", "samples", item_bytes=item), buffer("in", part * eta // 4)
            contract = internal(f"noise_{eta}", f"Centred binomial noise in [-{eta}, {eta}].", *buffers)
            add_sampler(unit, Sampling("cbd", part, 8 * item, 2 * eta), contract)
        parameters = (
            buffer("out", self._group * item, "out", "samples", item_bytes=item, repeated=True),
            buffer("in", self._group_bytes, repeated=True, secret=False),
            count("groups", max(self._entry_groups, self._block // self._group_bytes + 2)),
        )
        summary = "Samples part of a matrix entry, from whole groups of candidates. Returns how many it accepted."
        contract = internal("reject", summary, *parameters, returns="size_t", timing_exceptions=("rejection-pattern",))
        add_sampler(unit, self._uniform, contract)

    def _written(self, contracts: Sequence[Contract]) -> BackEnd:
        spec, procedures = self._kem.spec, dict(self._kem.scheme.procedures())
        ways, part = 1 if self._streams else self._ways, self._arithmetic.part
        sizes = Sizes(spec.n, spec.rank, self._kem.ring.field_bits, part, self._entry_bytes, ways)
        back_end = (Streamed if self._streams else Batched)(spec.prefix, self._target.name, sizes)
        for contract in contracts:
            parameters = [declarator(spec.prefix, parameter) for parameter in contract.parameters]
            back_end.operation(contract.name, procedures[contract.name], parameters)
        return back_end

    @property
    def _has_bytes(self) -> bool:
        return self._kem.spec.hash == "sm3" or self._target.shape().is_compiled

    @property
    def _before(self) -> int:
        return -(-self._unit_bytes // 8)

    def _batch_members(self) -> list[Member]:
        kem, k, n = self._kem, self._kem.spec.rank, self._kem.spec.n
        candidates = max(
            self._entry_groups * self._group, n + 8 * (self._block + self._unit_bytes) // kem.ring.field_bits
        )
        return [
            ("uint64_t", "lanes", (25 * self._ways,)),
            *(("coeff", name, (k, n)) for name in ("secret", "row")),
            *(("coeff", name, (n,)) for name in ("sum", "term", "encoded")),
            ("coeff", "candidates", (round_up(candidates, 32),)),
            ("uint8_t", "uniform", (k * k, max(self._entry_bytes, self._entry_groups * self._group_bytes))),
            ("uint8_t", "noise", (2 * k + 1, n * max(kem.spec.eta_s, kem.spec.eta_e) // 4)),
            ("uint8_t", "again", (kem.scheme.ct.size,)),
        ]

    def _members(self) -> list[Member]:
        kem, spec, part = self._kem, self._kem.spec, self._arithmetic.part
        noise = part * max(spec.eta_s, spec.eta_e) // 4 * 8 // kem.ring.lane_bits
        streamed: list[Member] = [
            ("coeff", "secret", (spec.rank, spec.n)),
            ("coeff", "sum", (spec.n,)),
            ("coeff", "held", (max(part, noise),)),
        ]
        members = streamed if self._streams else self._batch_members()
        if spec.hash == "shake":
            members.append(("uint64_t", "sponge", (25 + self._before,)))
        if self._has_bytes:
            members.append(("uint8_t", "squeezed", (8 * self._before + self._block,)))
        return [*members, ("uint8_t", "message", (spec.n // 8,))]
