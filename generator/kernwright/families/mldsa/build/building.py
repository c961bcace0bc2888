"""One target's code of ML-DSA: its procedures, the kernels that they turn out to call, and its work areas."""

from collections import defaultdict
from typing import NamedTuple

from kernwright.bundle.module import TargetCode
from kernwright.families.mldsa.build.contracts import mldsa_contracts
from kernwright.families.mldsa.build.definition import Definition
from kernwright.families.mldsa.scheme import DIGEST_BYTES, SEED_BYTES
from kernwright.lang.row_procedures import RowProcedure
from kernwright.lang.rows import Transform
from kernwright.library.keccak.building import Sponge, add_sponge, add_wide_permutation, states_per_call, wide_price
from kernwright.library.keccak.timetable import Lanes
from kernwright.library.kems.work_area import Member, add_area_wipe, size_of
from kernwright.library.signatures.arithmetic import Arithmetic, Sizes
from kernwright.library.signatures.frugal import Frugal
from kernwright.library.signatures.in_turn import InTurn, Streams
from kernwright.library.signatures.side_by_side import SideBySide
from kernwright.library.signatures.streams import bounded_stream, uniform_stream
from kernwright.library.translation_unit import GlueStack, TranslationUnit, round_up
from kernwright.targets import targets_for
from kernwright.targets.target import Target

_WIPE_BYTES = 64
_OPERATIONS = {  # each one's work area, and its parameters: outputs, then inputs
    "keypair": ("keypair", "pk sk", "seed"),
    "public_key": ("keypair", "pk", "sk"),
    "sign": ("sign", "sig", "mu rnd sk"),
    "verify_mu": ("open", "", "sig mu pk"),
    "verify": ("open", "", "sig m mlen ctx ctxlen pk"),
}
_FOR_ENTRY_POINTS = {"keypair": {"coins": SEED_BYTES}, "sign": {"coins": SEED_BYTES, "mu": DIGEST_BYTES}, "open": {}}
_ORDER = ("coeff", "int16_t", "uint64_t", "uint8_t")  # of a work area's members, so that none needs padding


class Form(NamedTuple):
    """The operations as one back end wrote them."""

    is_small: bool
    ways: int
    functions: list[str]
    areas: dict[str, list[Member]]
    keccak_calls: dict[str, dict[str, int]]

    def work_bytes(self, area: str) -> int:
        """With the counter of nonces."""
        return round_up(size_of(self.areas[area], 4, others=8), _WIPE_BYTES)


class GluePlan(NamedTuple):
    """For `templates/mldsa/`."""

    form: Form
    on_cortex_m: Form
    sponge: Sponge
    streams: Streams
    stack: GlueStack


def _place_in_area(member: Member) -> tuple[int, bool]:
    """The multi-way state follows the polynomials at once, so that none of its vectors crosses a cache line."""
    kind, name, _ = member
    return _ORDER.index(kind), name != "lanes"


def build_mldsa(plan: Definition, target: Target) -> TargetCode:
    spec, shape, is_small = plan.spec, target.shape(), plan.is_small(target)
    unit = TranslationUnit(spec.prefix, target)
    sponge, ways = add_sponge(unit), 1 if is_small else states_per_call(target)
    if ways > 1:
        add_wide_permutation(unit)
    # A second transform pays where a register holds twice as many of its values, unless each is transformed anew.
    lanes = {bits: each.lanes for bits, each in shape.by_lane_bits.items()}
    short = Transform(is_small=lanes[16] > lanes[32] and not is_small)
    sizes = Sizes(plan.tree, spec.l, spec.d, spec.gamma2, spec.eta, plan.scheme.beta)
    streams = Streams(uniform_stream(spec.q, spec.n, target), bounded_stream(spec.eta, spec.n, target))
    # Side by side, entries are sampled in any order, so none may run into the next.
    overrun = round_up(max(streams.uniform.candidates - spec.n, streams.uniform.group), 16)
    arithmetic = Arithmetic(sizes, target, short.is_small, overrun if ways > 1 else 0)

    def form(saves_memory: bool) -> Form:
        parts = spec.prefix, target.name, arithmetic, streams, sponge.permute
        if ways > 1:
            return _written(plan, SideBySide(*parts, Lanes(ways, wide_price(unit))), short, ways)
        return _written(plan, (Frugal if saves_memory else InTurn)(*parts), short, ways)

    usual = on_cortex_m = form(is_small)
    if shape.is_compiled and spec.tuning(target.name, "memory")[1] is None:  # it shares a build, and its work areas
        on_cortex_m = form(next(plan.is_small(x) for x in targets_for(spec).values() if x.shape().is_small))
    choices = arithmetic.add_to(unit)
    for stream in streams:
        stream.add_to(unit)
    add_area_wipe(unit, 32, _WIPE_BYTES, max(map(usual.work_bytes, usual.areas)))
    stack = unit.glue_stack(in_frames=2 * spec.n // 4)
    choices |= {"memory": "small" if is_small else "fast", "keccak_calls": usual.keccak_calls}
    choices["work_bytes"] = {area: usual.work_bytes(area) for area in usual.areas}
    stacks = {contract.name: stack.stated_bytes for contract in mldsa_contracts(plan.scheme, defaultdict(int))}
    glue = GluePlan(usual, on_cortex_m, sponge, streams, stack)
    return unit.code(choices, stacks, glue=glue, **arithmetic.conventions())


def _written(plan: Definition, back_end: InTurn, short: Transform, ways: int) -> Form:
    for name, (area, outputs, inputs) in _OPERATIONS.items():
        script = getattr(plan.scheme, name)
        script(procedure := RowProcedure(script.__doc__, short))
        parameters = {each: f"uint8_t *{each}" for each in outputs.split()}
        parameters |= {x: f"size_t {x}" if x.endswith("len") else f"const uint8_t *{x}" for x in inputs.split()}
        back_end.operation(name, area, procedure, parameters)
        for member, size in _FOR_ENTRY_POINTS[area].items():
            back_end.member("uint8_t", member, size)
    areas = {area: sorted(members.values(), key=_place_in_area) for area, members in back_end.areas.items()}
    calls = {
        name: {key: counts[key] for key in ("single", "multi_way", "states_in_lanes")} | {"ways": ways}
        for name, counts in back_end.keccak_calls.items()
    }
    return Form(isinstance(back_end, Frugal), ways, [*back_end.functions.values()], areas, calls)
