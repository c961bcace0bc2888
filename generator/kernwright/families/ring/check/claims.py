"""What each ring kernel must compute, in a ring's bundle or in a scheme's."""

from contextlib import suppress
from operator import eq

from kernwright.contracts import Contract
from kernwright.families.ring.check.auxiliary import AuxiliaryClaims
from kernwright.families.ring.check.chains import prove_calls
from kernwright.families.ring.check.maps import Domain, sums
from kernwright.families.ring.check.rounding import ROUNDING, prove_compression, prove_packing, prove_rounding
from kernwright.families.ring.model.reading import reference_ring
from kernwright.families.ring.spec import RingSpec
from kernwright.machine.terms import Terms, ones
from kernwright.proofs.claims import CONGRUENT, EXACT, Claims
from kernwright.proofs.code import Code
from kernwright.proofs.fields import FieldMap, Relation, prove_fields
from kernwright.proofs.modular import Map, Modular
from kernwright.proofs.norms import prove_bound_check, prove_norm
from kernwright.proofs.report import ClaimError
from kernwright.proofs.sums import Sum, prove_sums

_SUMS = {"reduce": {"a": 1}, "center": {"a": 1}, "wipe": {}, "add": {"a": 1, "b": 1}, "sub": {"a": 1, "b": -1}}


def length_of(contract: Contract) -> int:
    return contract.parameters[0].size // contract.parameters[0].item_bytes


def prove_coefficients(code: Code, contract: Contract, q: int) -> str | None:
    """Proves a kernel that means the same in every ring. None for any other."""
    stem, _, width = contract.name.rpartition("_")
    if contract.name in ("pack", "unpack"):
        prove_packing(code, contract, (q - 1).bit_length())
    elif stem in ("compress", "decompress"):
        prove_compression(code, contract, q, int(width))
    elif contract.name in ("norm_squared", "check_bound"):
        (prove_norm if contract.name == "norm_squared" else prove_bound_check)(code, contract)
    else:
        return None
    return EXACT


def prove_sum_of_products(code: Code, contract: Contract, domain: Domain) -> None:
    """Where the invariant fails, each count is proved alone, which also names the instruction at fault."""
    counts = contract.counts
    with suppress(ClaimError):
        inputs, bounds = code.coefficients(t := Terms(), contract, {}, count=1)
        limit = code.record.ranges[contract.parameters[0].gives]
        prove_sums(code, t, contract, inputs, bounds, [Sum(domain.q, 0, limit, domain.products())])
        counts = counts[:1]
    for count in counts:
        Modular(code, contract, domain.q, count).prove(domain.products(count))


class RingClaims(Claims):
    def __init__(self, code: Code, spec: RingSpec) -> None:
        self._code, self._spec, (self._ring, transform) = code, spec, reference_ring(spec)
        self._domain = Domain(transform, code.record) if transform else None

    def prove_calls(self, contract: Contract) -> str:
        if self._domain:
            return prove_calls(self._code, contract)
        return AuxiliaryClaims(self._code, self._spec, self._ring).prove_calls(contract)

    def prove(self, contract: Contract) -> str:
        code, spec, name = self._code, self._spec, contract.name
        if shown := prove_coefficients(code, contract, spec.q):
            return shown
        if name in ROUNDING:
            prove_rounding(code, contract, spec.q, spec.n, spec.power2round or 0, spec.gamma2 or 0)
        elif name.startswith(("pack_signed_", "unpack_signed_")):
            below, above = map(int, name.split("_")[2:])
            prove_packing(code, contract, (below + above).bit_length(), above)
        elif name.startswith(("pack_", "unpack_")):
            prove_packing(code, contract, int(name.partition("_")[2]))
        elif name == "copy":  # chains pass a range through it, so a congruent value would not do
            bits = 8 * contract.parameters[0].item_bytes
            prove_fields(code, contract, FieldMap(spec.n, bits, ones(bits), bits, Relation(eq)))
        else:
            return self._modular(contract)
        return EXACT

    def _modular(self, contract: Contract) -> str:
        code, q, domain = self._code, self._spec.q, self._domain
        if contract.name in _SUMS:
            Modular(code, contract, q).prove(sums(q, length_of(contract), **_SUMS[contract.name]))
        elif not domain:
            return AuxiliaryClaims(code, self._spec, self._ring).prove(contract)
        elif contract.name == "basemul_acc":
            prove_sum_of_products(code, contract, domain)
        else:
            Modular(code, contract, q).prove(_in_domain(domain, contract.name))
        return CONGRUENT


def _in_domain(domain: Domain, name: str) -> Map:
    match name:
        case "ntt":
            return domain.forward()
        case "invntt" | "invntt_product":
            return domain.inverse(of_product=name == "invntt_product")
        case "ntt_export":
            return domain.exported()
        case "ntt_import":
            return domain.imported(domain.n)
        case "from_product":
            return sums(domain.q, domain.n, a=domain.undo)
    return domain.products(adds=name == "basemul_add")
