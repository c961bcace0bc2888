"""Adds a sampler's kernel to a target's source file, for its own bundle or within a scheme."""

from kernwright.contracts import Contract
from kernwright.lang.kernel import Kernel
from kernwright.library.sampling import pointwise, scans, sorting
from kernwright.library.sampling.sampling import Sampling
from kernwright.library.sampling.sweep import Stream
from kernwright.library.translation_unit import TranslationUnit

_ON_A_STREAM = {
    "uniform": pointwise.emit_uniform,
    "cbd": pointwise.emit_binomial,
    "ternary": pointwise.emit_ternary,
    "ternary-correlated": pointwise.emit_ternary,
    "cdt": scans.emit_cdt,
    "fixed-weight": sorting.emit_fixed_weight,
}


def add_sampler(unit: TranslationUnit, sampling: Sampling, contract: Contract) -> None:
    """It fills the contract's `out`, which is longer than the sampler's n where glue pads the arrays."""
    t, out = unit.shape.integers(sampling.lane_bits), contract.parameter("out")

    def build(k: Kernel) -> str:
        if sampling.method == "rejection":
            return pointwise.emit_rejection(k, t, sampling)
        if sampling.method == "ball":
            return scans.emit_ball(k, t, sampling.weight, out.size // out.item_bytes)
        source = Stream(k, t, k.pointers["in"], sampling.field_bits, contract.parameter("in").size)
        return _ON_A_STREAM[sampling.method](source, sampling, out.size // out.item_bytes)

    unit.add(contract, build, reorders=True)
