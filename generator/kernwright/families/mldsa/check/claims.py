"""What ML-DSA's kernels must compute, and that its procedures make the algorithms of FIPS 204 of them."""

from functools import cached_property

from kernwright.contracts import Contract
from kernwright.families.keccak.check.claims import KeccakClaims
from kernwright.families.mldsa.check.meanings import EXACT_SUMS, Meanings, MlDsaWorld, packing_of
from kernwright.families.mldsa.check.standard import Standard
from kernwright.families.mldsa.model.answers import reference_mldsa
from kernwright.families.mldsa.spec import MlDsaSpec
from kernwright.families.ring.check.rounding import ROUNDING, prove_packing, prove_rounding
from kernwright.proofs.claims import CONGRUENT, EXACT, Claims
from kernwright.proofs.code import Code
from kernwright.proofs.lanewise import prove_weighted_sum
from kernwright.proofs.modular import Modular, prove_moves
from kernwright.proofs.norms import prove_bound_check
from kernwright.proofs.rejection import prove_rejection
from kernwright.proofs.report import UndecidedError
from kernwright.proofs.schemes.procedures import SHOWN, Procedures

_LENGTHS = {"mlen": 150, "ctxlen": 3}  # which end within a word, and in a second block


class MlDsaClaims(Claims):
    def __init__(self, code: Code, spec: MlDsaSpec) -> None:
        self._code, self._spec, self._keccak = code, spec, KeccakClaims(code)
        self._meanings = Meanings(code, reference_mldsa(spec))

    def prove(self, contract: Contract) -> str:
        code, spec, name, meanings = self._code, self._spec, contract.name, self._meanings
        if self._keccak.covers(contract):
            return self._keccak.prove(contract)
        if name in meanings.rejections:
            return prove_rejection(code, contract, meanings.rejections[name])
        if name in ROUNDING:
            prove_rounding(code, contract, spec.q, spec.n, spec.d, spec.gamma2)
        elif name in EXACT_SUMS:
            ranges = {"a": code.record.ranges[contract.parameter("a").takes]} if name == "narrow" else {}
            prove_weighted_sum(code, contract, spec.n, EXACT_SUMS[name], **ranges)
        elif name in ("import", "export"):
            prove_moves(code, contract, meanings.map_of(name))
        elif packing := packing_of(name):
            prove_packing(code, contract, *packing)
        elif name == "check_bound":
            prove_bound_check(code, contract)
        else:
            Modular(code, contract, meanings.domain_of(name).q).prove(meanings.map_of(name))
            return CONGRUENT
        return EXACT

    @cached_property
    def _procedures(self) -> Procedures:
        return Procedures(MlDsaWorld(self._code, self._meanings), self._spec)

    @cached_property
    def _standard(self) -> Standard:
        return Standard(self._meanings.model, self._procedures.world)

    def prove_procedure(self, contract: Contract) -> tuple[str, set[str]]:
        model = self._meanings.model
        if not (standard := getattr(self._standard, contract.name, None)):
            raise UndecidedError("it is C around the procedures, or a part of one")
        called = self._procedures.prove([contract], standard, _LENGTHS | {"siglen": model.sizes["sig"]})
        takes_message = any(each.name in _LENGTHS for each in contract.parameters)
        return SHOWN + ", as are other lengths of message than one" * takes_message, called
