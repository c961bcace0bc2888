"""What the kernels for packing, rounding and hints must compute."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from kernwright.contracts import Contract
from kernwright.families.ring.model import rounding
from kernwright.machine.terms import ones
from kernwright.proofs.claims import must_fit
from kernwright.proofs.code import Code
from kernwright.proofs.fields import FieldMap, Relation, low_bits_of, prove_fields
from kernwright.proofs.lanewise import Argument, prove_function

ROUNDING = ("power2round", "decompose", "high_bits", "low_bits", "make_hint", "use_hint")


def prove_rounding(code: Code, contract: Contract, q: int, n: int, d: int, gamma2: int) -> None:
    """Where there are two inputs, the first is the hint or the change."""
    *first, last = (each.name for each in contract.parameters if each.takes)
    parts = partial(rounding.decompose, q, gamma2)

    def high(x: Any) -> list[Any]:
        return [parts(x)[0]]

    def high_and_side(x: Any) -> list[Any]:
        high, low = parts(x)
        return [high, low > 0]

    functions: dict[str, Callable[..., Sequence[Any]]] = {
        "power2round": partial(rounding.power2round, q, d),
        "decompose": parts,
        "high_bits": high,
        "low_bits": lambda x: parts(x)[1:],
        "make_hint": lambda before, after: [rounding.make_hint(q, gamma2, after - before, before)],
        "use_hint": lambda hint, x: [rounding.use_hint(q, gamma2, hint, x)],
    }
    arguments = {
        "make_hint": [Argument([last], high), Argument([*first, last], high)],
        "use_hint": [Argument(first), Argument([last], high_and_side)],
    }
    prove_function(code, contract, n, q, arguments.get(contract.name, [Argument([last])]), functions[contract.name])


def prove_packing(code: Code, contract: Contract, width: int, top: int | None = None) -> None:
    """A field holds a coefficient, or `top` less that."""
    values = next(each for each in contract.parameters if each.kind != "bytes")
    bits, n = 8 * values.item_bytes, values.size // values.item_bytes
    held = (0, ones(width)) if top is None else (top - ones(width), top)
    if values.takes:
        must_fit(taken := code.record.ranges[values.takes], held, "its caller", "a field")
        largest = taken[1] if top is None else top - taken[0]
        prove_fields(code, contract, FieldMap(n, bits, largest, width, low_bits_of(width, lambda x: x), top))
    else:
        must_fit(held, code.record.ranges[values.gives], "a field", "its caller")
        relation = low_bits_of(bits, lambda x: x if top is None else top - x)
        prove_fields(code, contract, FieldMap(n, width, ones(width), bits, relation))


def prove_compression(code: Code, contract: Contract, q: int, d: int) -> None:
    values = next(each for each in contract.parameters if each.kind == "coeffs")
    bits, n = 8 * values.item_bytes, values.size // values.item_bytes
    if values.takes:
        relation = Relation(lambda x, y: _rounds(x << d, q, y) | (y == 0) & _rounds(x << d, q, 1 << d))
        prove_fields(code, contract, FieldMap(n, bits, q - 1, d, relation))
    else:
        prove_fields(code, contract, FieldMap(n, d, ones(d), bits, Relation(lambda y, x: _rounds(y * q, 1 << d, x))))


def _rounds(numerator: Any, denominator: int, result: Any) -> Any:
    """Halves go up. It has no division, which would slow a solver down."""
    error = 2 * numerator + denominator - 2 * denominator * result
    return (error >= 0) & (error < 2 * denominator)
