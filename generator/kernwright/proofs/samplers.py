"""What the uniform and binomial samplers must compute."""

from typing import Any

from kernwright.contracts import Contract
from kernwright.proofs.code import Code
from kernwright.proofs.fields import FieldMap, prove_fields, same_low_bits
from kernwright.proofs.report import UndecidedError
from kernwright.proofs.rings import EXACT
from kernwright.spec.models import SamplerSpec


def prove_binomial(code: Code, contract: Contract, eta: int, offset: int = 0) -> str:
    def sample(x: Any) -> Any:
        return sum((x >> bit & 1) - (x >> eta + bit & 1) for bit in range(eta)) + offset

    return _prove(code, contract, 2 * eta, sample)


def prove_sampler(code: Code, contract: Contract, spec: SamplerSpec) -> str:
    if spec.method == "cbd":
        return prove_binomial(code, contract, spec.eta or 0, spec.offset or 0)
    if spec.method == "uniform":
        return _prove(
            code, contract, spec.bits or 0, lambda x: x if spec.subtract_from is None else spec.subtract_from - x
        )
    raise UndecidedError(f"no proof covers the method {spec.method}")


def _prove(code: Code, contract: Contract, bits: int, sample: Any) -> str:
    width, n = 8 * contract.parameters[0].item_bytes, contract.parameters[0].size // contract.parameters[0].item_bytes
    prove_fields(code, contract, FieldMap(n, bits, (1 << bits) - 1, width, same_low_bits(width, sample), sample))
    return EXACT
