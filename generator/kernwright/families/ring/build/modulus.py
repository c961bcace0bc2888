"""The polynomial that a ring reduces by."""

import re
from collections import Counter
from dataclasses import dataclass

from kernwright.arithmetic.factor_tree import Form
from kernwright.families.ring.spec import RingSpec


@dataclass(frozen=True)
class Modulus:
    """x^n plus the `lower` terms: an exponent and a coefficient each, falling."""

    n: int
    lower: tuple[tuple[int, int], ...]

    @property
    def form(self) -> Form | None:
        forms: dict[tuple[tuple[float, int], ...], Form] = {
            ((0, -1),): "cyclic",
            ((0, 1),): "negacyclic",
            ((self.n / 2, -1), (0, 1)): "trinomial",
        }
        return forms.get(self.lower)

    def text(self, degree: int | str, space: str = "") -> str:
        def term(exponent: int, coefficient: int) -> str:
            factor = str(abs(coefficient)) * (abs(coefficient) != 1 or exponent == 0)
            power = f"x^{exponent}" if exponent > 1 else "x" * exponent
            return f"{space}{'-' if coefficient < 0 else '+'}{space}{factor}{power}"

        return f"x^{degree}" + "".join(term(*each) for each in self.lower)


def read_modulus(spec: RingSpec) -> Modulus:
    n, q, sums = spec.n, spec.q, Counter[int]()
    pattern = r"([+-]?)(?=[\dx])(\d*)\*?(x?)(?:\^(?:\(n-(\d+)\)|\(?(n/2|n|\d+)\)?))?"
    for sign, factor, x, below_n, power in re.findall(pattern, spec.modulus):
        if (power == "n/2" and n % 2) or int(below_n or 0) > n:
            cause = f"the modulus {spec.modulus} has an exponent that is not a whole number from 0 up, with n = {n}"
            raise spec.error("modulus", cause, "Write the exponents as numbers.")
        exponent = n - int(below_n) if below_n else {"n": n, "n/2": n // 2, "": len(x)}.get(power)
        sums[int(power) if exponent is None else exponent] += int(sign + (factor or "1"))
    terms = sorted(((e, (c + (q - 1) // 2) % q - (q - 1) // 2) for e, c in sums.items() if c % q), reverse=True)
    degree, leading = terms[0] if terms else (0, 0)
    if degree != n:
        cause = f"the modulus {spec.modulus} has degree {degree} modulo q, and n is {n}"
        raise spec.error(
            "modulus", cause, "Begin the modulus with x^n" + (f", or write n = {degree}" if degree >= 16 else "") + "."
        )
    if leading != 1:
        cause = f"the modulus {spec.modulus} is not monic: x^{n} has the coefficient {leading}"
        raise spec.error("modulus", cause, "Divide it by that coefficient, modulo q.")
    return Modulus(n, tuple(terms[1:]))
