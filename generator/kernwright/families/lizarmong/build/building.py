"""One target's code of LizarMong: its kernels, its work area, and what its glue needs to know."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from kernwright.bundle.module import TargetCode, glue_name
from kernwright.contracts import Contract, buffer, count, internal
from kernwright.families.lizarmong.build import sparse, xe5
from kernwright.families.lizarmong.build.arithmetic import ByteRing
from kernwright.families.lizarmong.build.definition import SEED_BYTES, LizarMong
from kernwright.families.lizarmong.build.sampling import WORD_BYTES, FixedSchedule, state_bytes
from kernwright.lang.shape import SHORT_VECTORS
from kernwright.library.keccak.building import Sponge, add_sponge, add_wide_permutation, states_per_call, wide_price
from kernwright.library.keccak.jobs import Chore, Job
from kernwright.library.keccak.timetable import Lanes, keccak_calls, statements, timetable
from kernwright.library.kems.work_area import Member, WorkArea, add_work_area
from kernwright.library.sampling.building import add_sampler
from kernwright.library.sampling.sampling import Sampling
from kernwright.library.translation_unit import Builder, TranslationUnit, round_up
from kernwright.targets.target import Target


class GluePlan(NamedTuple):
    area: WorkArea
    stages: dict[str, list[str]]
    sponge: Sponge
    ways: int
    before: int = 0  # words ahead of the sponge


class LizarMongCode:
    def __init__(self, scheme: LizarMong, target: Target) -> None:
        self._scheme, self._spec, self._target, self._ways = scheme, scheme.spec, target, states_per_call(target)
        self._ring = ByteRing(scheme, target)
        self._unit = TranslationUnit(scheme.spec.prefix, target)

    def build(self, contracts: Sequence[Contract]) -> TargetCode:
        spec, unit = self._spec, self._unit
        self._ring.add_to(unit)
        by_name = {contract.name: contract for contract in contracts}
        for name, emit in (("xe5_encode", xe5.emit_encode), ("xe5_decode", xe5.emit_decode)):
            self._add_short(internal(f"{name}_block", by_name[name].summary, *by_name[name].parameters), emit)
        self._add_samplers()
        if not spec.constant_time:
            self._add_sparse_product()
        sponge = add_sponge(unit)
        add_wide_permutation(unit)
        area, lanes = add_work_area(unit, self._members(), 16, 256), Lanes(self._ways, wide_price(unit))
        own = partial(glue_name, spec.prefix, self._target.name)
        stages = {name: timetable(jobs, lanes) for name, jobs in self._stages().items()}
        lines = {
            name: [line for x in events if not isinstance(x, Chore) for line in statements(x, own, sponge.permute)]
            for name, events in stages.items()
        }
        glue = GluePlan(area, lines, sponge, self._ways)
        choices: dict[str, Any] = self._ring.describe() if spec.constant_time else {}
        choices["expansions"] = {name: keccak_calls(events, self._ways) for name, events in stages.items()}
        stacks = dict.fromkeys(by_name, area.stack_bytes)
        return unit.code(choices, stacks, glue=glue, ranges=self._ring.ranges, auxiliaries=self._ring.auxiliaries)

    def _add_short(self, contract: Contract, build: Builder) -> None:
        """These are bound by latency, which longer vectors only add to."""
        self._unit.add(contract, build, SHORT_VECTORS, reorders=True)

    def _add_samplers(self) -> None:
        scheme, n = self._scheme, self._spec.n
        if not scheme.is_kwon:
            buffers = buffer("out", 2 * n, "out", "samples"), buffer("in", n // 4)
            add_sampler(self._unit, Sampling("cbd", n, 16, 2), internal("error", "Noise in [-1, 1].", *buffers))
        if self._spec.constant_time:
            buffers = buffer("state", state_bytes(n), "inout"), buffer("in", scheme.buffer_bytes + WORD_BYTES)
            summary = "Draws positions of a sparse secret: those that begin at the buffer's first `steps` places."
            contract = internal("draw", summary, *buffers, count("steps", scheme.steps_per_buffer))
            self._add_short(contract, lambda k: FixedSchedule(k, scheme).emit())

    def _add_sparse_product(self) -> None:
        n, weight = self._spec.n, self._spec.weight
        summary = "The input's bytes negated, plain and negated again: each window of n is the input times +-x^j."
        contract = internal("windows", summary, buffer("out", 3 * n, "out"), buffer("in", n))
        self._unit.add(contract, lambda k: sparse.emit_windows(k, n), reorders=True)
        offsets = buffer("offsets", sparse.OFFSET_BYTES, kind="rows", repeated=True)
        parameters = buffer("out", n, "out"), buffer("windows", 3 * n), offsets, count("terms", weight)
        summary = "The sum of the windows at these offsets, none above 2 n."
        contract = internal("window_sum", summary, *parameters, timing_exceptions=("not-constant-time",))
        self._unit.add(contract, lambda k: sparse.emit_window_sum(k, n), reorders=True)

    def _stages(self) -> dict[str, list[Job]]:
        """The public polynomial, alone or beside the first buffer of the ephemeral secret."""
        n, parts = self._spec.n, 4 if self._scheme.is_kwon else 1
        seed, size = SEED_BYTES // parts, n // parts
        public = [
            Job("shake256", ((f"pk + {seed * part}", seed),), (f"w->bytes + {size * part}", size), name="a")
            for part in range(parts)
        ]
        first = round_up(self._scheme.buffer_bytes, 8)
        return {
            "keypair": public,
            "encrypt": [*public, Job("shake256", (("w->message", n // 16),), ("w->buffer", first), name="r")],
        }

    def _members(self) -> list[Member]:
        n = self._spec.n
        dense: list[Member] = [
            ("coeff", "high", (n,)),
            ("coeff", "secret", (n,)),
            ("uint8_t", "maps", (state_bytes(n),)),
        ]
        terms: list[Member] = [
            ("uint64_t", "offsets", (self._spec.weight + 1,)),
            ("uint8_t", "windows", (3 * n,)),
            ("uint8_t", "product", (n,)),
        ]
        return [
            *([("uint64_t", "lanes", (25 * self._ways,))] if self._ways > 1 else []),
            ("coeff", "low", (n,)),
            *(dense if self._spec.constant_time else terms),
            ("uint64_t", "sponge", (25,)),
            ("uint8_t", "bytes", (n,)),
            ("uint8_t", "buffer", (max(self._scheme.buffer_bytes // 8 * 8 + 2 * WORD_BYTES, n // 4),)),
            ("uint8_t", "word", (n // 8,)),
            ("uint8_t", "message", (n // 16,)),
        ]
