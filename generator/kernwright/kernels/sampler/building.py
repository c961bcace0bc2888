"""A sampler's kernel, for its own bundle or within a scheme."""

from kernwright.contracts import Contract
from kernwright.kernels.collection import Collection
from kernwright.kernels.sampler import pointwise, scans, sorting
from kernwright.kernels.sampler.definition import compared_bits, kept_bits
from kernwright.kernels.sampler.distribution import field_bits
from kernwright.kernels.sampler.sweep import Stream
from kernwright.spec.models import SamplerSpec
from kernwright.targets.integers import Integers


def lane_bits(spec: SamplerSpec) -> int:
    widest = {"cdt": compared_bits(spec), "rejection": kept_bits(spec), "fixed-weight": 32}.get(spec.method, 0)
    return 32 if widest > 15 or spec.coeff_bits == 32 else 16


def add_sampler(collection: Collection, spec: SamplerSpec, contract: Contract, n: int) -> None:
    """It makes n outputs, which are more than the spec's where glue pads the arrays."""
    integers, bits = collection.target.integers, lane_bits(spec)
    collection.add_on_rows(contract, lambda rows: _emit(integers(rows, bits), spec, n, contract))


def _emit(ints: Integers, spec: SamplerSpec, n: int, contract: Contract) -> str:
    if spec.method == "rejection":
        return pointwise.emit_rejection(ints, spec, contract.counts[-1])
    if spec.method == "ball":
        return scans.emit_ball(ints, spec.weight or 0, n)
    source = Stream(ints.rows.pointer("in"), field_bits(spec), contract.parameter("in").size)
    if spec.method == "fixed-weight":
        return sorting.emit_fixed_weight(ints, spec.n, spec.weight or 0, n, source)
    if spec.method.startswith("ternary"):
        return pointwise.emit_ternary(ints, n, source, correlates=spec.method == "ternary-correlated")
    emit = {"uniform": pointwise.emit_uniform, "cbd": pointwise.emit_binomial, "cdt": scans.emit_cdt}[spec.method]
    return emit(ints, spec, n, source)
