"""What LizarMong's kernels must compute."""

from collections.abc import Callable
from typing import Any

import numpy as np
import z3

from kernwright.contracts import Contract
from kernwright.families.keccak.check.claims import KeccakClaims
from kernwright.families.lizarmong.model import xe5
from kernwright.families.lizarmong.spec import LizarMongSpec
from kernwright.families.ring.check.maps import Domain
from kernwright.families.ring.check.rounding import prove_compression, prove_packing
from kernwright.families.sampler.check.claims import prove_binomial
from kernwright.machine.terms import Term, Terms, cone
from kernwright.proofs.bits import Functions
from kernwright.proofs.claims import CONGRUENT, EXACT, Claims
from kernwright.proofs.code import Code
from kernwright.proofs.deciding import counterexample, formula
from kernwright.proofs.integers import Integers
from kernwright.proofs.lanewise import Shapes
from kernwright.proofs.modular import Modular
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.proofs.residues import Polynomials

_Q, _LARGEST_DIGIT = 256, 8


class LizarMongClaims(Claims):
    def __init__(self, code: Code, spec: LizarMongSpec) -> None:
        self._code, self._spec, self._keccak = code, spec, KeccakClaims(code)

    def prove(self, contract: Contract) -> str:
        code, name = self._code, contract.name
        if self._keccak.covers(contract):
            return self._keccak.prove(contract)
        if name == "error" and contract.parameters[0].kind == "samples":
            return prove_binomial(code, contract, 1)
        if name in ("ntt", "multiply", "invntt"):
            domain = self._domain()
            Modular(code, contract, domain.q).prove(domain.named(name))
            return CONGRUENT
        if name == "from_bits":
            prove_packing(code, contract, 1)
        elif name == "compress_1":
            prove_compression(code, contract, _Q, 1)
        elif name.startswith("xe5_"):
            _prove_code(code, contract)
        elif function := self._functions().get(name):
            self._prove_lanes(contract, function)
        else:
            raise UndecidedError("no proof covers it")
        return EXACT

    def _domain(self) -> Domain:
        if not self._code.record.auxiliaries:
            raise UndecidedError("an earlier release made this bundle; generate it again")
        (record,) = self._code.record.auxiliaries
        return Domain.of_prime(record, self._spec.n)

    def _functions(self) -> dict[str, Callable[..., Any]]:
        """On bytes and signed coefficients, in 32 bits."""

        def ending(sign: int, modulus: int = _Q) -> Callable[..., Any]:
            def ended(a: Any, b: Any = 0, c: Any = 0) -> Any:
                total, step = a + 16 * b, _Q // modulus
                return (c + sign * total if sign else total) + step // 2 & _Q - step

            return ended

        return {
            "low_digits": lambda a: (a + 8 & 15) - 8,
            "high_digits": lambda a: (a + 8 + 128 >> 4 & 15) - 8,
            "signed_bytes": lambda a: (a + 128 & 255) - 128,
            "to_bytes": lambda a: a,
            "to_top_bits": lambda a: 128 * a,
            "ternary": lambda a, b: 2 * b - a,
            "end_plainly": ending(0),
            "end_key": ending(-1),
            "end_first": ending(0, self._spec.p),
            "end_second": ending(1, self._spec.k),
            "end_decryption": ending(1),
        }

    def _prove_lanes(self, contract: Contract, function: Callable[..., Any]) -> None:
        ranges, inputs = self._code.record.ranges, contract.parameters[1:]
        shapes = Shapes(self._code, contract, self._spec.n, {x.name: ranges.get(x.takes, (0, _Q - 1)) for x in inputs})
        for (result,), blamed in shapes.found.items():
            values, given, known = {}, {}, list[Any]()
            for each in inputs:
                term, start, (low, high) = (x := shapes.variables[each.name]), 0, shapes.bounds[x]
                if each.takes == "invntt":
                    high = _LARGEST_DIGIT * self._spec.weight
                    (term, start), low = self._exact(shapes, result, each.name, high), -high
                values[each.name], given[term] = z3.BitVec(each.name, 32), z3.BitVec(f"all of {each.name}", term.width)
                held = z3.Extract(start + x.width - 1, start, given[term]) == z3.Extract(
                    x.width - 1, 0, values[each.name]
                )
                known += held, values[each.name] >= low, values[each.name] <= high
            is_right = formula(result, given) == z3.Extract(result.width - 1, 0, function(**values))
            if counterexample(z3.Implies(z3.And(*known), is_right)) is not None:
                raise ClaimError("the result is not the specified one", blamed)

    def _exact(self, shapes: Shapes, result: Term, name: str, largest: int) -> tuple[Term, int]:
        """Finds a lane that is congruent to a product's coefficient, and so near to 0 that it must be that coefficient.

        Returns a term, and the bit at which the lane begins in it.
        """
        prime = self._domain().q
        integers = Integers(prime, 16, shapes.bounds, enumerates=True)
        for term, start in ((x, low) for x in cone([result]) for low in range(0, x.width - 15, 16)):
            integers.evaluate([lane := shapes.t.extract(term, start, 16)])
            residue = integers.residue(value := integers.read(lane, signed=True))
            is_near = max(map(abs, integers.bounds(value))) + largest < prime
            if is_near and residue is not None and Polynomials(prime).of([residue]) == [{((name, 0),): 1}]:
                return term, start
        raise ClaimError(f"it does not centre `{name}` modulo {prime}", result.origin)


def _prove_code(code: Code, contract: Contract) -> None:
    """Each bit of XE5's result is a XOR of the input's bits, and perhaps of one vote among ten such XORs."""
    t, functions, (out, source) = Terms(splits=False), Functions(), contract.parameters
    given, bits = t.variable("in", 0, 8 * source.size), functions.variables(8 * source.size)
    payload = bits[: 8 * xe5.PAYLOAD_BYTES]
    wanted = payload + [0] * (8 * xe5.BLOCK_BYTES - len(payload))
    for cells in xe5.CELLS.tolist():
        for cell, bit in zip(cells, payload, strict=True):
            wanted[cell] = functions.xor(wanted[cell], bit)
    if out.size == xe5.PAYLOAD_BYTES:
        syndrome = list(map(functions.xor, wanted, bits))
        vote = [int(x.bit_count() >= xe5.VOTES_TO_FLIP) for x in range(1 << len(xe5.CELLS))]
        flips = (functions.sbox(vote, [syndrome[cell] for cell in cells])[0] for cells in xe5.CELLS.T.tolist())
        wanted = list(map(functions.xor, payload, flips))
    known = {given: np.array(bits)}
    for run in code.runs(t, contract, {source.name: given}, 1):
        functions.evaluate([result := run.output(out.name)], known)
        if (is_wrong := known[result] != wanted).any():
            raise ClaimError(
                f"bit {is_wrong.argmax()} is not that of XE5", run.writer(out.name, int(is_wrong.argmax()) // 8)
            )
