"""Proves the ternary sampler that negates its even outputs if the products of neighbours have a negative sum."""

from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from kernwright.contracts import Contract
from kernwright.machine.terms import Term, Terms, cone, ones
from kernwright.proofs.claims import EXACT
from kernwright.proofs.code import Code
from kernwright.proofs.deciding import evaluated
from kernwright.proofs.fields import Fields, low_bits_of
from kernwright.proofs.report import ClaimError

_BYTES = np.divmod(np.arange(1 << 16), 256)  # every pair


def _signed(byte: Any) -> Any:
    return (byte + 1) % 3 - 1


def prove_correlated(code: Code, contract: Contract) -> str:
    t, (out, source) = Terms(), contract.parameters[:2]
    bits, n = 8 * out.item_bytes, out.size // out.item_bytes
    fields = Fields(t, n - 1, 255, only_products=True)
    relations = [low_bits_of(bits, lambda x: x % 3), low_bits_of(bits, lambda x: -x % 3)]
    for run in code.runs(t, contract, {source.name: fields.buffer(fields.variables, source.size)}, 1):
        *lanes, last = t.lanes(run.output(out.name), bits)
        if last is not t.constant(0, bits):
            raise ClaimError("the last output is not 0", run.writer(out.name, out.size - 1))
        tests = _tests(fields, lanes)
        for test in tests:
            _require_sign_of_sum(t, fields, test)
        for is_negative in (0, 1):
            done = dict.fromkeys(tests, t.constant(is_negative, 1))
            for at, lane in enumerate(lanes):
                (result,) = fields.separator.apart([t.substituted(lane, lambda x: x, done)])
                relation = relations[is_negative and at % 2 == 0]
                fields.require(result, at, relation, f"output {at}", run.writer(out.name, at * out.item_bytes))
    return EXACT


def _tests(fields: Fields, lanes: list[Term]) -> list[Term]:
    """The first single bits that depend on more than two bytes."""
    tests, later = [], set[Term]()
    for term in cone(lanes):
        if not later.isdisjoint(term.args):
            later.add(term)
        elif term.width == 1 and len(fields.separator.sources(term)) > 2:
            tests.append(term)
            later.add(term)
    return tests


def _require_sign_of_sum(t: Terms, fields: Fields, test: Term) -> None:
    error = ClaimError("this is not the sign of the sum of the products of neighbours", test.origin)
    total, pairs = test.args[0], len(fields.variables) - 1
    if test is not t.sign(total) or pairs >> total.width - 1:
        raise error

    @cache
    def is_product(shape: Term) -> bool:
        (found,) = evaluated([shape], dict(zip(fields.variables, _BYTES, strict=False)), len(_BYTES[0]))
        return bool((found.astype(np.int64) == _signed(_BYTES[0]) * _signed(_BYTES[1]) & ones(total.width)).all())

    waiting, counted = [total], Counter[int]()
    while waiting and counted.total() <= pairs:
        if len(sources := fields.separator.sources(term := waiting.pop())) > 2 and term.op == "add":
            waiting += term.args
            continue
        (term,) = fields.separator.apart([term])
        first = min((each.value[1] for each in sources), default=-1)
        pair = dict(zip(fields.variables[first : first + 2], fields.variables, strict=False))
        if len(sources) != 2 or sources != pair.keys() or not is_product(t.substituted(term, pair.__getitem__, {})):
            raise error
        counted[first] += 1
    if waiting or counted != Counter(range(pairs)):
        raise error
