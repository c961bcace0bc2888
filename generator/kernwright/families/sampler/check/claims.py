"""What the uniform and binomial samplers must compute."""

from typing import Any

from kernwright.contracts import Contract
from kernwright.families.ring.check.claims import EXACT
from kernwright.families.sampler.spec import SamplerSpec
from kernwright.proofs.claims import Claims
from kernwright.proofs.code import Code
from kernwright.proofs.fields import FieldMap, prove_fields, same_low_bits
from kernwright.proofs.report import UndecidedError


def prove_binomial(code: Code, contract: Contract, eta: int, offset: int = 0) -> str:
    def sample(x: Any) -> Any:
        return sum((x >> bit & 1) - (x >> eta + bit & 1) for bit in range(eta)) + offset

    return _prove(code, contract, 2 * eta, sample)


class SamplerClaims(Claims):
    def __init__(self, code: Code, spec: SamplerSpec) -> None:
        self._code, self._spec = code, spec

    def prove(self, contract: Contract) -> str:
        spec, top = self._spec, self._spec.subtract_from
        if spec.method == "cbd":
            return prove_binomial(self._code, contract, spec.eta or 0, spec.offset or 0)
        if spec.method == "uniform":
            return _prove(self._code, contract, spec.bits or 0, lambda x: x if top is None else top - x)
        raise UndecidedError(f"no proof covers the method {spec.method}")


def _prove(code: Code, contract: Contract, bits: int, sample: Any) -> str:
    width, n = 8 * contract.parameters[0].item_bytes, contract.parameters[0].size // contract.parameters[0].item_bytes
    prove_fields(code, contract, FieldMap(n, bits, (1 << bits) - 1, width, same_low_bits(width, sample), sample))
    return EXACT
