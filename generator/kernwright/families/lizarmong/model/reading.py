"""LizarMong, by the rules of docs/kinds/lizarmong.md."""

from kernwright.families.lizarmong.model.lizarmong import LizarMong
from kernwright.families.lizarmong.spec import LizarMongSpec


def reference_lizarmong(spec: LizarMongSpec) -> LizarMong:
    return LizarMong(spec.n, spec.weight, spec.p, spec.k, spec.variant)
