"""One target's code of a KEM: its kernels, its work area, and what its glue needs to know."""

from collections.abc import Sequence
from math import prod
from typing import Any

from kernwright.contracts import Contract, buffer, count
from kernwright.kernels.design import TargetCode, scratch_rows
from kernwright.kernels.keccak.design import HASHES, STATE_BYTES, permutation_kernels, states_per_call
from kernwright.kernels.kem import hashing
from kernwright.kernels.kem.arithmetic import Arithmetic, internal
from kernwright.kernels.kem.definition import SEED_BYTES, Kem
from kernwright.kernels.ring.building import RingKernels
from kernwright.kernels.sampler import design as sampler
from kernwright.kernels.sampler.pointwise import rejection_group
from kernwright.spec.models import SamplerSpec
from kernwright.targets.c.target import CALL_BYTES, GLUE_BYTES, wiped_bytes
from kernwright.targets.target import Target

_MOST_BATCH_BYTES = 32768
_OTHER_MEMBER_BYTES = 192  # the counters and pointers that the template adds, and padding
_SM3_BLOCK_BYTES, _SM3_FRAME_BYTES = 32, 1024
_MOST_FIELDS_AT_ONCE = 56  # without vectors, so that their buffer is no deeper on the stack than Keccak is
_M4_GLUE_BYTES = 384  # twice an optimising compiler's frames and saved registers: a wipe is halved on a Cortex-M

Member = tuple[str, str, tuple[int, ...]]  # of the work area: a C type, a name and its dimensions


class KemCode:
    """A target either hashes side by side and keeps the output, or streams: one hash at a time, used at once."""

    def __init__(self, kem: Kem, target: Target) -> None:
        self._kem, self._target, self._ways = kem, target, states_per_call(target)
        coeff_bits, bits = kem.ring.lane_bits, kem.ring.field_bits
        self._uniform = kem.spec.derived(
            SamplerSpec, method="rejection", n=kem.spec.n, bits=bits, bound=kem.spec.q, coeff_bits=coeff_bits
        )
        self._group = rejection_group(
            target.integers(scratch_rows(target.rows), sampler.lane_bits(self._uniform)), bits
        )
        self._group_bytes = self._group * bits // 8
        self._unit_groups = max(8 // self._group, 1) if kem.is_aigis else 1  # its refill rule counts in eights
        self._unit_bytes = self._unit_groups * self._group_bytes
        self._block = _SM3_BLOCK_BYTES if kem.spec.hash == "sm3" else HASHES["shake128"].rate
        self._entry_bytes = hashing.entry_bytes(kem)
        whole = self._entry_bytes // self._group_bytes
        needs_the_rest = hashing.shortfall_chance(kem, whole * self._group_bytes) > hashing.SHORTFALL_CHANCE
        self._entry_groups = -(-self._entry_bytes // self._group_bytes) if needs_the_rest else whole
        self._streams = (
            self._ways == 1
            or kem.spec.hash == "sm3"
            or hashing.shortfall_chance(kem, self._entry_bytes) > 0.5
            or self._size_of(self._batch_members()) > _MOST_BATCH_BYTES
        )
        self._arithmetic = Arithmetic(kem, target, self._streams)

    def build(self, contracts: Sequence[Contract]) -> TargetCode:
        kem, target, part = self._kem, self._target, self._arithmetic.part
        built = self._arithmetic.build()
        self._add_samplers(built)
        if kem.spec.hash == "shake":
            single = internal("permute", "Keccak-f[1600].", buffer("state", STATE_BYTES, "inout", "rows"))
            built.kernels |= permutation_kernels(kem.spec.prefix, target, single, built.tables, not self._streams, True)
        members = self._members()
        unit_fields = self._unit_groups * self._group
        units = -(-self._block // self._unit_bytes)
        calls = 1 if part == kem.spec.n else -(-units // max(_MOST_FIELDS_AT_ONCE // unit_fields, 1))
        at_once = -(-units // calls)
        wiped = self._wiped_bytes(built, part + at_once * unit_fields)
        unoptimised = wiped + GLUE_BYTES
        deepest = unoptimised + max(kernel.stack_bytes for kernel in built.kernels.values()) * (target.name != "c")
        stack = self._size_of(members) + CALL_BYTES + deepest // (2 if target.name == "m4" else 1)
        glue = {
            "streams": self._streams, "ways": self._ways, "part": part, "is_reordered": self._arithmetic.is_reordered,
            "names_part": self._arithmetic.names_part, "members": members,
            "wipe_bytes": self._arithmetic.wipe_bytes, "wiped_bytes": wiped, "block": self._block,
            "before": self._before, "group_bytes": self._group_bytes, "unit_groups": self._unit_groups,
            "units_at_once": at_once, "most_at_once": at_once * unit_fields, "entry_groups": self._entry_groups,
            "entry_bytes": self._entry_bytes, "unoptimised_bytes": unoptimised,
            "stages": {} if self._streams else self._stages(),
        }  # fmt: skip
        choices = self._arithmetic.describe() | {"rounding": built.formulas} | self._describe(members)
        stacks = dict.fromkeys((contract.name for contract in contracts), stack)
        return TargetCode(
            target, built.kernels, built.tables.tables(), choices, built.notes(), self._arithmetic.ranges,
            glue_stack_bytes=stacks, glue=glue,
        )  # fmt: skip

    def _add_samplers(self, built: RingKernels) -> None:
        kem, part, item = self._kem, self._arithmetic.part, self._kem.ring.lane_bits // 8

        def samples(size: int, **more: Any) -> Any:
            return buffer("out", size * item, "out", "samples", item_bytes=item, **more)

        chosen = {
            internal(f"noise_{eta}", f"Noise within +-{eta}.", samples(part), buffer("in", part * eta // 4)):
            kem.spec.derived(SamplerSpec, method="cbd", n=part, eta=eta, coeff_bits=8 * item)
            for eta in dict.fromkeys((kem.spec.eta_s, kem.spec.eta_e))
        }  # fmt: skip
        groups = count("groups", max(self._entry_groups, self._block // self._group_bytes + 2))
        parameters = (
            samples(self._group, repeated=True),
            buffer("in", self._group_bytes, repeated=True, secret=False),
            groups,
        )
        summary = "Returns how many candidates of whole groups are below q."
        chosen[internal("reject", summary, *parameters, returns="size_t", timing_exceptions=("rejection-pattern",))] = (
            self._uniform
        )
        for contract, spec in chosen.items():
            built.kernels[contract.name] = sampler.build_kernel(spec, self._target, contract, built.tables, spec.n)

    def _stages(self) -> dict[str, list[list[tuple[str, str]]]]:
        return {
            operation: [list(hashing.statements(jobs, self._ways)) for jobs in stages]
            for operation, stages in hashing.stages(self._kem).items()
        }

    @property
    def _before(self) -> int:
        """Words ahead of a squeezed block, for the bytes that the block before it left unread."""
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
            ("coeff", "candidates", (candidates + -candidates % 32,)),
            ("uint8_t", "uniform", (k * k, max(self._entry_bytes, self._entry_groups * self._group_bytes))),
            ("uint8_t", "noise", (2 * k + 1, kem.noise_bytes(max(kem.spec.eta_s, kem.spec.eta_e)))),
            ("uint8_t", "again", (kem.ciphertext_bytes,)),
            *(("uint8_t", name, (SEED_BYTES,)) for name in ("hash", "rejection")),
        ]

    def _members(self) -> list[Member]:
        """Those that need alignment come first."""
        kem, spec, part = self._kem, self._kem.spec, self._arithmetic.part
        noise = part * max(spec.eta_s, spec.eta_e) // 4 * 8 // kem.ring.lane_bits
        streamed: list[Member] = [
            ("coeff", "secret", (spec.rank, spec.n)),
            ("coeff", "sum", (spec.n,)),
            ("coeff", "held", (max(part, noise),)),
        ]
        has_bytes = spec.hash == "sm3" or self._target.name == "c"  # elsewhere the lanes are the block's bytes
        return [
            *(streamed if self._streams else self._batch_members()),
            *[("uint64_t", "sponge", (25 + self._before,))] * (spec.hash == "shake"),
            *[("uint8_t", "squeezed", (8 * self._before + self._block,))] * has_bytes,
            ("uint8_t", "message", (spec.n // 8,)),
            ("uint8_t", "seeds", (2 * SEED_BYTES,)),
        ]

    def _size_of(self, members: Sequence[Member]) -> int:
        sizes = {"uint8_t": 1, "uint64_t": 8, "coeff": self._kem.ring.lane_bits // 8}
        return sum(sizes[kind] * prod(dimensions) for kind, _, dimensions in members) + _OTHER_MEMBER_BYTES

    def _wiped_bytes(self, built: RingKernels, buffered: int) -> int:
        """Of stack below the work area: the glue's frames, with their buffers for a part, and what kernels leave."""
        kem, name = self._kem, self._target.name
        item = kem.ring.lane_bits // 8
        local = buffered * item * self._streams
        size = GLUE_BYTES + 2 * local + _SM3_FRAME_BYTES * (kem.spec.hash == "sm3")
        if name == "m4":
            size += _M4_GLUE_BYTES - GLUE_BYTES
        if name == "c":
            size += max(map(wiped_bytes, built.kernels.values()))
        return size + -size % 64

    def _describe(self, members: Sequence[Member]) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "streams": self._streams,
            "part": self._arithmetic.part,
            "work_bytes": self._size_of(members),
        }
        if self._kem.spec.hash == "shake":
            facts["keccak_calls"] = {name: self._calls(stages) for name, stages in hashing.stages(self._kem).items()}
        return facts

    def _calls(self, stages: Sequence[Sequence[hashing.Job]]) -> dict[str, int]:
        shared = [jobs for jobs in stages if len(jobs) > 1 and not self._streams]
        in_lanes = sum(job.permutations for jobs in shared for job in jobs)
        return {
            "single": sum(job.permutations for jobs in stages for job in jobs) - in_lanes,
            "multi_way": sum(len(hashing.timetable(jobs, self._ways)) for jobs in shared),
            "ways": self._ways,
            "states_in_lanes": in_lanes,
        }
