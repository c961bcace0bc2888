"""What each sampler's kernel must compute."""

from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

from kernwright.contracts import Contract
from kernwright.families.sampler.check.ball import prove_ball
from kernwright.families.sampler.check.correlation import prove_correlated
from kernwright.families.sampler.check.sorting import prove_fixed_weight
from kernwright.families.sampler.model.reading import cdt_rows, field_bits, reference_sampler, sampler_keys
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.machine.terms import ones
from kernwright.proofs.claims import EXACT, Claims
from kernwright.proofs.code import Code
from kernwright.proofs.fields import FieldMap, Relation, low_bits_of, prove_fields
from kernwright.proofs.rejection import Rejection, prove_rejection


def prove_binomial(code: Code, contract: Contract, eta: int, offset: int = 0) -> str:
    def sample(x: Any) -> Any:
        return sum((x >> bit & 1) - (x >> eta + bit & 1) for bit in range(eta)) + offset

    return _prove(code, contract, 2 * eta, low_bits_of(_output_bits(contract), sample, is_affine=True))


def rejection(bits: int, kept_bits: int, bound: int, modulo: int | None = None, top: int | None = None) -> Rejection:
    def output(x: Any) -> Any:
        x = x % modulo if modulo else x
        return x if top is None else top - x

    return Rejection(bits, kept_bits, bound, output)


class SamplerClaims(Claims):
    def __init__(self, code: Code, spec: SamplerSpec) -> None:
        self._code, self._spec = code, spec

    def prove(self, contract: Contract) -> str:
        code, spec, bits, top = self._code, self._spec, field_bits(self._spec), self._spec.subtract_from
        width = _output_bits(contract)
        match sampler_keys(spec)["method"]:
            case "cbd":
                return prove_binomial(code, contract, spec.eta or 0, spec.offset or 0)
            case "uniform":
                return _prove(code, contract, bits, low_bits_of(width, lambda x: x if top is None else top - x, True))
            case "rejection":
                return prove_rejection(
                    code, contract, rejection(bits, spec.keep_bits or bits, spec.bound or 0, spec.modulo, top)
                )
            case "ternary":
                return _prove(code, contract, bits, low_bits_of(width, lambda x: x % 3), zeros=1)
            case "ternary-correlated":
                return prove_correlated(code, contract)
            case "fixed-weight":
                return prove_fixed_weight(code, contract, spec.n, spec.weight or 0)
            case "ball":
                return prove_ball(code, contract, spec.n)
        return _prove(code, contract, bits, _by_table(spec, width))


def _by_table(spec: SamplerSpec, width: int) -> Relation:
    """Between two rows, the model's output depends at most on the lowest bit."""
    bits, is_signed = field_bits(spec), spec.convention == "frodo"
    edges = sorted({0, 1 << bits, *(2 * row + 2 if is_signed else row for row in cdt_rows(spec))})
    model = reference_sampler(spec.model_copy(update={"n": 1}))
    values = {low: model.sample(low.to_bytes(-(-bits // 8), "little"))[0] for low in edges[:-1]}

    def holds(x: Any, y: Any) -> Any:
        magnitude = (y ^ -(x & 1)) + (x & 1) if is_signed else y
        cases = (
            (x >= low) & (x <= end - 1) & ((magnitude - values[low]) & ones(width) == 0) for low, end in pairwise(edges)
        )
        return reduce(or_, cases)

    return Relation(holds, edges=edges)


def _output_bits(contract: Contract) -> int:
    return 8 * contract.parameters[0].item_bytes


def _prove(code: Code, contract: Contract, bits: int, relation: Relation, zeros: int = 0) -> str:
    """The last so many outputs are `zeros`."""
    count = 8 * contract.parameters[0].size // _output_bits(contract) - zeros
    prove_fields(code, contract, FieldMap(count, bits, ones(bits), _output_bits(contract), relation))
    return EXACT
