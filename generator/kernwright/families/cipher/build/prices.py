"""The cost model: the cycles that a tape takes, from a count of its steps. Its weights were fitted to `explore`."""

from collections.abc import Sequence
from statistics import geometric_mean

from kernwright.families.cipher.build.emission import carried_rows
from kernwright.families.cipher.build.engine import Design, Engine
from kernwright.families.cipher.build.layout import Sliced
from kernwright.families.cipher.build.rolling import weight
from kernwright.families.cipher.build.tape import Step
from kernwright.lang.shape import Shape
from kernwright.targets.target import Compiled, Target

_FREE_TURN = 0.15  # most are taken up by a gate
_WIDE_MASK = 2.5  # it has to be made first
_FUSED_XOR = 0.7  # where a gate has three operands, some join another
_CHAIN_SHARE = 0.9  # of the longest chain's latency. A circuit's depth overstates it
_CALL_CYCLES = 30
_CACHED_INSTRUCTIONS = 4500  # in an x86 core, once they are decoded
_X86_PRICES = {256: (0.35, 0.26), 512: (0.55, 0.3)}  # by width: cycles of an access, and of an uncached instruction


def _is_wide(mask: int) -> bool:
    return mask >> 16 != mask & 0xFFFF and (mask ^ -(mask & 1)) & 0xFFFFFFFF > 0xFF


def _instructions(step: Step, shape: Shape) -> float:
    if step.op == "rotate" and shape.rotates_operands:
        return _FREE_TURN
    if step.op == "mask" and shape.rotates_operands and _is_wide(step.detail):
        return _WIDE_MASK
    return _FUSED_XOR if step.op == "xor" and shape.gates == "avx512" else 1 if step.op == "constant" else weight(step)


def _depth(steps: Sequence[Step], first: int) -> int:
    depths = [0] * first
    for step in steps[first:]:
        own = step.detail.depth if step.op == "box" else weight(step) if step.sources else 0
        depths.append(own + max((depths[source] for source in step.sources), default=0))
    return max(depths)


def batch_cycles(steps: Sequence[Step], first: int, design: Design) -> float:
    """Of the steps from `first` on."""
    shape, units, priced = design.layout.shape, design.interleave, steps[first:]
    operations = sum(_instructions(step, shape) for step in priced) * units
    total, rounds = design.layout.rows * units, len({step.round for step in priced})
    waiting = rounds * (total - carried_rows(shape.registers, total))  # rows, in memory
    if shape.pipes == 1:
        return operations + 4 * waiting
    # A row that waits costs more where fewer gates hide it.
    throughput = (operations + waiting * (1.5 if shape.gates == "avx512" else 0.9 / shape.pipes)) / shape.pipes
    return _soft_maximum((throughput, _depth(steps, first) * shape.latency * _CHAIN_SHARE))


def compiled_cycles(kernel: Compiled, engine: Engine, target: Target) -> float:
    """Of a batch, from its compiled rounds, which show their spills and their size."""
    design, shape, batches = engine.design, engine.design.layout.shape, kernel.contract.counts[-1]
    if target.cores:
        # Spills that an out-of-order core hides can cost an in-order one a third more, so every core has a say.
        beside = _CALL_CYCLES if design.is_direct else fixed_cycles(design)  # a direct kernel transposes for itself
        return geometric_mean(target.cycles(kernel).values()) / batches + beside
    arithmetic, memory = (sum(counts) / batches for counts in zip(*kernel.profile.values(), strict=True))
    per_access, per_uncached = _X86_PRICES[shape.width]
    limits = (
        arithmetic / shape.pipes + fixed_cycles(design) * 0.6,
        memory * per_access,
        _depth(engine.encrypt, 0) * shape.latency * 1.15,
        (arithmetic + memory) * per_uncached * (len(kernel.text) > _CACHED_INSTRUCTIONS),
    )
    return _soft_maximum(limits) + fixed_cycles(design) * 0.6


def _soft_maximum(limits: Sequence[float]) -> float:
    """The tightest limit sets the pace, and where two are about equal, each gets in the other's way."""
    return float(sum(limit**4 for limit in limits) ** 0.25)


def fixed_cycles(design: Design) -> float:
    """Of a batch, beside its rounds."""
    layout, shape = design.layout, design.layout.shape
    if not isinstance(layout, Sliced):
        return _CALL_CYCLES + 4 * layout.rows / shape.pipes
    each_row = sum(
        2 if shape.has_vectors and x.position_bit >= 6 else 4 if shape.pipes == 1 else 6 for x in layout.exchanges
    )
    each_row = each_row * shape.pipes // 3 if shape.has_vectors else each_row  # few pipes shift and shuffle
    passes = 1 if design.is_direct else 2 + len(layout.exchanges) // 4
    return (each_row + 4 * passes) * layout.rows * design.interleave / shape.pipes + _CALL_CYCLES * design.is_direct
