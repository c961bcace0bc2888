"""The kernels and ranges that every ring has, with or without a transform of its own."""

from collections.abc import Mapping, Sequence
from functools import partial

from kernwright.arithmetic.interval import Interval
from kernwright.arithmetic.modular import Modular
from kernwright.contracts import Contract
from kernwright.families.ring.build.definition import Ring
from kernwright.lang.shape import SHORT_VECTORS
from kernwright.library import pointwise
from kernwright.library.packing.encoding import emit_decode, emit_encode
from kernwright.library.rounding import rounding_builders, rounding_ranges
from kernwright.library.translation_unit import ModularBuilder, ModularKernel, TranslationUnit


def lanes_within(n: int) -> int:
    return 1 << (n.bit_length() - 1)


def with_contracts(builders: Mapping[str, ModularBuilder], contracts: Sequence[Contract]) -> list[ModularKernel]:
    by_name = {contract.name: contract for contract in contracts}
    return [(by_name[name], builder) for name, builder in builders.items()]


def add_common_kernels(unit: TranslationUnit, ring: Ring, contracts: Sequence[Contract], modular: Modular) -> None:
    n, bits = ring.spec.n, ring.field_bits
    lanewise: dict[str, ModularBuilder] = {
        "reduce": partial(pointwise.emit_reduce, n=n),
        "add": partial(pointwise.emit_sum, n=n, subtract=False),
        "sub": partial(pointwise.emit_sum, n=n, subtract=True),
        "center": partial(pointwise.emit_center, n=n),
    }
    crossing: dict[str, ModularBuilder] = {
        "norm_squared": partial(pointwise.emit_norm_squared, n=n),
        "check_bound": partial(pointwise.emit_check_bound, n=n),
        "pack": partial(emit_encode, n=n, width=bits, compress=False),
        "unpack": partial(emit_decode, n=n, width=bits, decompress=False),
    }
    for width in ring.spec.compress:
        crossing[f"compress_{width}"] = partial(emit_encode, n=n, width=width, compress=True)
        crossing[f"decompress_{width}"] = partial(emit_decode, n=n, width=width, decompress=True)
    for name, (width, top) in ring.packings.items():
        crossing[f"pack_{name}"] = partial(emit_encode, n=n, width=width, top=top)
        crossing[f"unpack_{name}"] = partial(emit_decode, n=n, width=width, top=top)
    unit.add_modular(modular, lanes_within(n) * modular.lane_bits, with_contracts(lanewise, contracts))
    unit.add_modular(modular, SHORT_VECTORS, with_contracts(crossing, contracts))
    if rounding := rounding_builders(n, common_ranges(ring), ring.spec.power2round, ring.spec.gamma2):
        in_words = unit.shape.by_lane_bits[32].modular(ring.spec.q)
        unit.add_modular(in_words, lanes_within(n) * 32, with_contracts(rounding, contracts))


def common_ranges(ring: Ring) -> dict[str, Interval]:
    q, small = ring.spec.q, ring.spec.small
    return {
        "any": Interval.of_signed(ring.lane_bits),
        "signed": Interval.symmetric(q - 1),
        "reduced": Interval(0, q - 1),
        "centered": Interval(-((q - 1) // 2), q // 2),
        "fields": Interval(0, (1 << ring.field_bits) - 1),
        "zero": Interval(0, 0),
        **({"small": Interval.symmetric(small)} if small else {}),
        **{fields.name: fields.range for fields in ring.packings.values()},
        **rounding_ranges(q, ring.spec.power2round, ring.spec.gamma2),
    }
