"""Chooses a target's engines by the cost model, where the spec leaves them open."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kernwright.families.cipher.build.definition import INTERLEAVES, Definition
from kernwright.families.cipher.build.emission import parts_of
from kernwright.families.cipher.build.engine import Design, Engine, engine_for
from kernwright.families.cipher.build.graphs import rounds_for
from kernwright.families.cipher.build.kernels import trial_kernel
from kernwright.families.cipher.build.layout import BYTE_BITS
from kernwright.families.cipher.build.plan import Plan
from kernwright.families.cipher.build.prices import batch_cycles, compiled_cycles
from kernwright.families.cipher.build.rolling import code_size
from kernwright.families.cipher.build.search import CELLS_R, Priced, Search
from kernwright.families.cipher.spec import CipherSpec
from kernwright.lang.shape import Shape
from kernwright.targets.target import Target

BULK_BYTES = 16 << 10  # the call that stands for bulk data
MOST_INSTRUCTIONS = 40_000  # of one direction's code
_MOST_CACHED_INSTRUCTIONS = 3200  # that compute. On x86 only one finalist may have more
_FINALISTS = 4
_DRIFT_GAIN, _WORD_DRIFT_GAIN = 1.7, 3  # how far behind the best an option may be, and still be refined
_REACH = 1.25  # and still be a finalist
_MOST_DIRECT_ROWS = 8
_MOST_DRIFTING_INSTRUCTIONS = 2500
_ALWAYS_DIRECT_BLOCKS = 2
_GLUE_CYCLES = 150  # to pad a batch, and to wipe the work area and the stack


def _powers(low: int, high: int) -> list[int]:
    return [1 << power for power in range(high.bit_length()) if 1 << power >= low]


def sliced_ratios(block: int, shape: Shape) -> list[int]:
    return _powers(1, min(block // 2, 1 << len(shape.column_bits)))


def direct_ratios(block: int, shape: Shape) -> list[int]:
    if shape.has_vectors:
        return [*_powers(min(block // _MOST_DIRECT_ROWS, 1 << len(BYTE_BITS)), 1 << len(BYTE_BITS)), CELLS_R]
    return _powers(block // _MOST_DIRECT_ROWS, shape.width)


def direct_shapes(target: Target) -> list[Shape]:
    return [target.word_shape(), *([target.shape(128)] if target.shape().has_vectors else [])]


def ratios(spec: CipherSpec, target: Target) -> tuple[list[int], list[int]]:
    """Those of the sliced engine and of the direct one that can suit the spec's typical call."""
    blocks = spec.typical_blocks(target.name)
    direct = [r for shape in direct_shapes(target) for r in direct_ratios(spec.block, shape)]
    is_short, is_long = blocks is not None and blocks <= _ALWAYS_DIRECT_BLOCKS, blocks is None
    return [] if is_short and not spec.tweak else sliced_ratios(
        spec.block, target.shape()
    ), [] if is_long or spec.tweak else direct


def interleaves(rows: int, target: Target) -> list[int]:
    """Once the batches overflow the registers, more of them only add memory traffic."""
    return [units for units in INTERLEAVES if units == 1 or rows * units <= 2 * target.shape().registers]


def _call_cycles(option: Priced, blocks: int) -> float:
    design = option.design
    padding = _GLUE_CYCLES * (not design.is_direct or blocks % design.blocks > 0)
    return -(-blocks // design.blocks) * option.cycles + padding


def _bulk(design: Design) -> float:
    """A large state needs more stack, key and code, so it has to be clearly faster."""
    rows = design.layout.rows * design.interleave
    return 1 + rows.bit_length() / 150 + (0 if design.layout.shape.has_vectors else max(rows - 64, 0) / 128)


class _Option(NamedTuple):
    """A kind of engine, an r and an interleave."""

    search: Search
    designs: list[Priced]  # the best first

    def refined(self) -> "_Option":
        units = self.designs[0].design.interleave
        found = (each.design._replace(interleave=units) for each in self.search.refined(self.designs))
        return self._replace(designs=[self.search.price(design, is_thorough=True) for design in found])


def _options(
    cipher: Definition, target: Target, shape: Shape, is_direct: bool, allowed: Iterable[int]
) -> list[_Option]:
    search = Search(rounds_for(cipher, target.name, shape), shape, is_direct)
    return [
        _Option(search, [search.price(each.design._replace(interleave=units)) for each in outline])
        for outline in map(search.outline, allowed)
        for units in INTERLEAVES[: 1 if is_direct else None]
    ]


def _chosen(
    cipher: Definition, target: Target, options: Sequence[_Option], blocks: int
) -> tuple[list[Priced], Engine | None]:
    """Returns the prices, the best first, and its engine; or None if every one is too large.

    Only those are refined that might then win; in a general register, a drift can save most of a round. Of sliced
    engines in assembly, a few finalists are compiled; and so are direct ones, where they have the same registers.
    """

    def merit(priced: Priced) -> float:
        return _call_cycles(priced, blocks) * _bulk(priced.design)

    best = min((option.designs[0] for option in options), key=merit)
    has_only_words = not (target.shape().has_vectors or target.shape().is_compiled)
    kinds_compete = has_only_words and any(not option.designs[0].design.is_direct for option in options)
    is_open = kinds_compete or (best.design.is_direct and not best.design.layout.shape.has_vectors)
    reach = merit(best) * (_WORD_DRIFT_GAIN if is_open else _DRIFT_GAIN)
    ranked = sorted(
        (x.refined() if merit(x.designs[0]) <= reach else x for x in options), key=lambda x: merit(x.designs[0])
    )
    finalists, large = list[tuple[Priced, Engine]](), list[tuple[Priced, Engine]]()
    for option in ranked:
        design, seen = option.designs[0].design, [engine.design.layout.r for _, engine in finalists]
        is_compiled = kinds_compete or not (design.is_direct or design.layout.shape.is_compiled)
        if finalists and not (is_compiled and merit(option.designs[0]) <= _REACH * merit(finalists[0][0])):
            break
        if seen.count(design.layout.r) < 2 and (found := _built(cipher, target, option.refined().designs)):
            is_large = is_compiled and not target.cores and _size(found[1]) > _MOST_CACHED_INSTRUCTIONS
            (large if is_large else finalists).append(found)
        if len(finalists) == _FINALISTS or (finalists and finalists[0][1].design.is_direct and not kinds_compete):
            break
    finalists += large[:1]
    if len(finalists) > 1:
        finalists = sorted((_measured(cipher, target, *each) for each in finalists), key=lambda each: merit(each[0]))
    others = [option.designs[0] for option in ranked]
    return [*(priced for priced, _ in finalists), *others], finalists[0][1] if finalists else None


def _measured(cipher: Definition, target: Target, priced: Priced, engine: Engine) -> tuple[Priced, Engine]:
    if engine.design.is_direct and not target.cores:
        return priced, engine
    return Priced(compiled_cycles(trial_kernel(cipher, target, engine), engine, target), engine.design), engine


def sliced_engine(cipher: Definition, target: Target, blocks: int) -> Engine | None:
    """The best for calls of so many blocks, of those that have no more in a batch."""
    shape = target.shape()
    fitting = [r for r in sliced_ratios(cipher.spec.block, shape) if shape.width // r <= blocks]
    options = _options(cipher, target, shape, False, fitting)
    return _chosen(cipher, target, [each for each in options if each.designs[0].design.blocks <= blocks], blocks)[1]


def plan_for(cipher: Definition, target: Target) -> Plan:
    spec, direct = cipher.spec, list[_Option]()
    (r_key, r), (_, interleave) = (spec.tuning(target.name, key) for key in ("r", "interleave"))
    blocks = spec.typical_blocks(target.name) or BULK_BYTES // (spec.block // 8)

    def allowed(options: Sequence[_Option]) -> list[_Option]:
        designs = ((option, option.designs[0].design) for option in options)
        return [
            option
            for option, x in designs
            if r in (None, x.layout.r)
            and x.interleave in ([interleave] if interleave else interleaves(x.layout.rows, target))
        ]

    for shape in direct_shapes(target) if not spec.tweak else ():
        direct += _options(cipher, target, shape, True, direct_ratios(spec.block, shape))
    options, sliced = allowed(direct), sliced_ratios(spec.block, target.shape())
    if blocks > _ALWAYS_DIRECT_BLOCKS or not options:
        options += allowed(_options(cipher, target, target.shape(), False, [x for x in sliced if r in (None, x)]))
    if not options:
        cause = f"{target.name} has no layout with r = {r}" + (f" and interleave = {interleave}" if interleave else "")
        remedy = f"Choose from {', '.join(map(str, sliced))}, or set r in another target's own table."
        raise spec.error(r_key, cause, remedy)
    prices, engine = _chosen(cipher, target, options, blocks)
    if not engine:
        cause = f"the rounds or their inverse need over {MOST_INSTRUCTIONS} instructions on {target.name}"
        remedy = f"Write the linear layer as a few sparse steps{', or leave r out' if r else ''}."
        raise spec.error(r_key if r else "encrypt" if spec.encrypt else "linear", cause, remedy)
    costs = dict(sorted({x.design.layout.r: round(_call_cycles(x, blocks) / blocks, 1) for x in prices[::-1]}.items()))
    if engine.design.is_direct:
        return Plan(None, engine, 0, costs)
    (serial, *_), beside = _chosen(cipher, target, direct, 1) if direct else (prices, None)
    is_ahead = (n for n in range(1, BULK_BYTES) if _call_cycles(prices[0], n) < _call_cycles(serial, n))
    return Plan(engine, beside, next(is_ahead, 1) if beside else 0, costs)


def _size(engine: Engine) -> int:
    design = engine.design
    rows = 0 if design.is_direct else design.layout.rows
    tapes = engine.encrypt, engine.decrypt
    return design.interleave * max(
        code_size(x, parts_of(x, design.layout.shape, rows, design.interleave)) for x in tapes
    )


def _built(cipher: Definition, target: Target, option: Sequence[Priced]) -> tuple[Priced, Engine] | None:
    """A drift is kept only if its layout comes back soon enough, and it still wins with the moves that end it."""
    rounds = rounds_for(cipher, target.name, option[0].design.layout.shape)
    built = [(priced, engine_for(rounds, priced.design)) for priced in reversed(option)]
    sizes = [_size(engine) for _, engine in built]
    most = min(max(_MOST_DRIFTING_INSTRUCTIONS, sizes[0]), MOST_INSTRUCTIONS)
    fitting = (each for each, size in zip(built, sizes, strict=True) if size <= most)
    return min(fitting, key=lambda each: batch_cycles(each[1].encrypt, 0, each[1].design), default=None)
