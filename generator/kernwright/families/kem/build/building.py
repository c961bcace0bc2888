"""One target's code of a KEM: its kernels, its work area, and what its glue needs to know."""

from collections.abc import Sequence
from typing import NamedTuple

from kernwright.bundle.module import TargetCode
from kernwright.contracts import Contract, buffer, count, internal
from kernwright.families.kem.build.arithmetic import Arithmetic
from kernwright.families.kem.build.definition import Kem
from kernwright.families.kem.build.entries import Entries
from kernwright.library.keccak.building import Sponge, add_sponge, add_wide_permutation, states_per_call, wide_price
from kernwright.library.keccak.timetable import Lanes
from kernwright.library.kems.back_end import BackEnd, Sizes
from kernwright.library.kems.batched import Batched
from kernwright.library.kems.streamed import Streamed
from kernwright.library.kems.work_area import Member, WorkArea, add_work_area, size_of
from kernwright.library.sampling.building import add_sampler
from kernwright.library.sampling.sampling import Sampling
from kernwright.library.translation_unit import TranslationUnit, round_up
from kernwright.targets.c.declarations import declarator
from kernwright.targets.target import Target

_MOST_BATCH_BYTES = 32768
_SM3_FRAME_BYTES = 1024
_MOST_FIELDS_AT_ONCE = 56  # without vectors, so that their buffer is no deeper on the stack than Keccak is


class GluePlan(NamedTuple):
    """For `templates/kem/`."""

    area: WorkArea
    sponge: Sponge
    streams: bool
    sizes: Sizes
    functions: list[str]  # that the back end wrote
    is_reordered: bool
    names_part: bool
    entries: Entries
    before: int  # as in `entries`, under the name that every user of `sponge.c.j2` gives it
    units_at_once: int
    most_at_once: int  # coefficients


class KemCode:
    """A target either hashes side by side and keeps the output, or streams: one hash at a time, used at once."""

    def __init__(self, kem: Kem, target: Target) -> None:
        self._kem, self._target, self._ways = kem, target, states_per_call(target)
        self._entries = Entries(kem, target)
        self._streams = (
            self._ways == 1
            or kem.spec.hash == "sm3"
            or self._entries.mostly_falls_short
            or size_of(self._batch_members(), kem.ring.lane_bits // 8) > _MOST_BATCH_BYTES
        )
        self._arithmetic = Arithmetic(kem, target, self._streams)

    def build(self, contracts: Sequence[Contract]) -> TargetCode:
        kem, arithmetic, entries, part = self._kem, self._arithmetic, self._entries, self._arithmetic.part
        unit = TranslationUnit(kem.spec.prefix, self._target)
        choices = arithmetic.add_to(unit)
        self._add_samplers(unit)
        sponge = add_sponge(unit, converts_in_place=True) if kem.spec.hash == "shake" else Sponge()
        if not self._streams:
            add_wide_permutation(unit)
        unit_fields = entries.unit_groups * entries.group
        units = -(-entries.block // entries.unit_bytes)
        calls = 1 if part == kem.spec.n else -(-units // max(_MOST_FIELDS_AT_ONCE // unit_fields, 1))
        at_once = -(-units // calls)
        buffer_bytes = kem.ring.lane_bits // 8 * (part + at_once * unit_fields) if self._streams else 0
        in_frames = 2 * buffer_bytes + (_SM3_FRAME_BYTES if kem.spec.hash == "sm3" else 0)
        back_end = self._written(contracts, Lanes(1 if self._streams else self._ways, wide_price(unit)))
        members: list[Member] = [("uint8_t", "values", (back_end.value_bytes,)), *self._members()]
        area = add_work_area(unit, members, kem.ring.lane_bits, in_frames)
        glue = GluePlan(
            area,
            sponge,
            self._streams,
            back_end.sizes,
            [*back_end.functions.values()],
            arithmetic.is_reordered,
            arithmetic.names_part,
            entries,
            entries.before,
            at_once,
            at_once * unit_fields,
        )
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
        entries = self._entries
        parameters = (
            buffer("out", entries.group * item, "out", "samples", item_bytes=item, repeated=True),
            buffer("in", entries.group_bytes, repeated=True, secret=False),
            count("groups", max(entries.groups, entries.block // entries.group_bytes + 2)),
        )
        summary = "Samples part of a matrix entry, from whole groups of candidates. Returns how many it accepted."
        contract = internal("reject", summary, *parameters, returns="size_t", timing_exceptions=("rejection-pattern",))
        add_sampler(unit, entries.sampling, contract)

    def _written(self, contracts: Sequence[Contract], lanes: Lanes) -> BackEnd:
        spec, procedures = self._kem.spec, dict(self._kem.scheme.procedures())
        sizes = Sizes(spec.n, spec.rank, self._kem.ring.field_bits, self._arithmetic.part, self._entries.size, lanes)
        back_end = (Streamed if self._streams else Batched)(spec.prefix, self._target.name, sizes)
        for contract in contracts:
            parameters = [declarator(spec.prefix, parameter) for parameter in contract.parameters]
            back_end.operation(contract.name, procedures[contract.name], parameters)
        return back_end

    def _batch_members(self) -> list[Member]:
        kem, entries, k, n = self._kem, self._entries, self._kem.spec.rank, self._kem.spec.n
        candidates = max(
            entries.groups * entries.group, n + 8 * (entries.block + entries.unit_bytes) // kem.ring.field_bits
        )
        return [
            ("uint64_t", "lanes", (25 * self._ways,)),
            ("uint64_t", "parked", (25,)),
            ("coeff", "secret", (k, n)),
            ("coeff", "row", ((k - 1) * n + round_up(candidates, 32),)),  # an entry's candidates run on past its end
            *(("coeff", name, (n,)) for name in ("sum", "term", "encoded")),
            ("uint8_t", "uniform", (k * k, max(entries.size, entries.groups * entries.group_bytes))),
            ("uint8_t", "noise", (2 * k + 1, n * max(kem.spec.eta_s, kem.spec.eta_e) // 4)),
            ("uint8_t", "again", (kem.scheme.ct.size,)),
        ]

    def _members(self) -> list[Member]:
        kem, spec, entries, part = self._kem, self._kem.spec, self._entries, self._arithmetic.part
        noise = part * max(spec.eta_s, spec.eta_e) // 4 * 8 // kem.ring.lane_bits
        streamed: list[Member] = [
            ("coeff", "secret", (spec.rank, spec.n)),
            ("coeff", "sum", (spec.n,)),
            ("coeff", "held", (max(part, noise),)),
        ]
        members = streamed if self._streams else self._batch_members()
        if spec.hash == "shake":
            members.append(("uint64_t", "sponge", (25 + entries.before,)))
        if entries.has_bytes:
            members.append(("uint8_t", "squeezed", (8 * entries.before + entries.block,)))
        return [*members, ("uint8_t", "message", (spec.n // 8,))]
