"""Proves the fixed-weight sampler: its keys are the tagged fields, its comparators sort them, and it keeps the tags.

By the zero-one principle, the comparators that join two sorted lists sort everything if they sort zeros and ones. For
each number of ones in the first list, a wire is known by how many ones of the second it takes to make it a one.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kernwright.contracts import Contract
from kernwright.machine.listing import Statement
from kernwright.machine.terms import Term, Terms, cone, ones
from kernwright.proofs.code import Code
from kernwright.proofs.fields import Fields, Relation, low_bits_of
from kernwright.proofs.machine import Region
from kernwright.proofs.report import ClaimError

_FIELD_BITS, _KEY_BITS = 30, 32
_INVERTED = frozenset(["inverted"])
_Value = frozenset[Any]  # a XOR of wires, and perhaps of all ones


@dataclass(eq=False)
class _Wire:
    keys: int  # on which it depends, as a bit mask
    inputs: tuple["_Wire", ...] = ()
    is_larger: bool = False
    at: Statement | None = None
    rank: int | None = None  # if it is known to be the key with so many smaller ones


class _Network:
    def __init__(self, t: Terms) -> None:
        self._t, self.values = t, dict[Term, _Value]()
        self._comparators: dict[frozenset[_Wire], tuple[_Wire, _Wire]] = {}
        self._partners: dict[_Value, _Value] = {}  # a comparator's other output is the XOR of its first and both inputs

    def read(self, roots: Iterable[Term]) -> None:
        """Finds the terms that are XORs of wires."""
        for term in cone(roots, self.values):
            if term.width == _KEY_BITS and (value := self._value(term)) is not None:
                self.values[term] = value

    def _value(self, term: Term) -> _Value | None:
        if term.is_constant:
            return {0: frozenset(), ones(_KEY_BITS): _INVERTED}.get(term.value)
        op, args = self._as_comparison(term) or (term.op, term.args)
        if op not in ("xor", "min", "max") or not all(arg in self.values for arg in args):
            return None
        a, b = (self.values[arg] for arg in args)
        if op == "xor":
            return self._partners.get((a ^ b) - _INVERTED, (a ^ b) - _INVERTED) | (a ^ b) & _INVERTED
        for x, y in ((a, b), (b, a)):
            if x <= _INVERTED or x == y:
                return x if bool(x) == (op == "max") else y
        if len(a - _INVERTED) != 1 or len(b - _INVERTED) != 1 or a & _INVERTED != b & _INVERTED:
            return None
        outputs = self._compared((a | b) - _INVERTED, term.origin)
        return frozenset([outputs[(op == "max") != (a >= _INVERTED)]]) | a & _INVERTED

    def _as_comparison(self, term: Term) -> tuple[str, tuple[Term, ...]] | None:
        """Without a minimum, a CPU takes a - b where that borrows, and adds it to b or subtracts it from a."""
        for x, y in (term.args, term.args[::-1])[: 1 + (term.op == "add")] if term.op in ("add", "sub") else ():
            if y.op == "select" and (difference := y.args[1]).op == "sub":
                a, b = difference.args
                shortfall = self._t.select(self._t.less(a, b), difference, self._t.constant(0, x.width))
                if y is shortfall and x is (b if term.op == "add" else a):
                    return "min" if term.op == "add" else "max", (a, b)
        return None

    def _compared(self, pair: frozenset[_Wire], at: Statement | None) -> tuple[_Wire, _Wire]:
        if pair not in self._comparators:
            a, b = pair
            low, high = self._comparators[pair] = (
                _Wire(a.keys | b.keys, (a, b), False, at),
                _Wire(a.keys | b.keys, (a, b), True, at),
            )
            self._partners |= {pair | {low}: frozenset([high]), pair | {high}: frozenset([low])}
        return self._comparators[pair]

    def rank_wires(self) -> None:
        stages = defaultdict[int, list[_Wire]](list)
        for wires in self._comparators.values():
            stages[wires[0].keys] += wires
        for keys in sorted(stages, key=int.bit_count):
            _merge(keys, stages[keys])


def _merge(keys: int, wires: list[_Wire]) -> None:
    given = {x for wire in wires for x in wire.inputs if x.keys != keys}
    lists = sorted({x.keys for x in given})
    if len(lists) != 2 or lists[0] & lists[1] or any(x.rank is None for x in given):
        raise ClaimError("the comparators from here on are not given two sorted lists", wires[0].at)
    first, second = (each.bit_count() for each in lists)
    ones_in_first, never = np.arange(first + 1, dtype=np.int32), second + 1
    needs = {}
    for x in given:
        assert x.rank is not None
        if x.keys == lists[0]:
            needs[x] = np.where(ones_in_first >= first - x.rank, 0, never).astype(np.int32)
        else:
            needs[x] = np.full(first + 1, second - x.rank, np.int32)
    ranks = {np.clip(first + second - rank - ones_in_first, 0, never).tobytes(): rank for rank in range(first + second)}
    for wire in wires:
        needs[wire] = (np.minimum if wire.is_larger else np.maximum)(*(needs[x] for x in wire.inputs))
        wire.rank = ranks.get(needs[wire].tobytes())


def prove_fixed_weight(code: Code, contract: Contract, n: int, weight: int) -> str:
    t, (out, source, work) = Terms(), contract.parameters
    fields = Fields(t, n - 1, ones(_FIELD_BITS))
    network, keys = _Network(t), dict[Term, Term]()  # a variable for each term that the input gave

    def name_keys(region: Region, _: int, x: Term) -> Term:
        if region.name != work.name:
            return x
        lanes = list(t.lanes(x, _KEY_BITS))
        for at, lane in enumerate(lanes):
            if any(each.value[0] != "key" for each in fields.separator.sources(lane)):
                (apart,) = fields.separator.apart([lane])
                lanes[at] = (
                    apart if apart.is_constant else keys.setdefault(apart, t.variable("key", len(keys), _KEY_BITS))
                )
        return t.concat(lanes)

    @cache
    def is_key(tag: int) -> Relation:
        """Keys are sorted as signed numbers, which is as unsigned ones with the top bit inverted."""
        return low_bits_of(_KEY_BITS, lambda x: (x << 2 | tag) ^ 1 << _KEY_BITS - 1)

    tags, seen = Fields(t, 1, ones(_KEY_BITS)), set[Term]()
    is_tag, wires = low_bits_of(8 * out.item_bytes, lambda x: x & 3), dict[int, _Value]()
    for run in code.runs(t, contract, {source.name: fields.buffer(fields.variables, source.size)}, 1, name_keys):
        if (output := run.output(out.name)) in seen:
            continue
        seen.add(output)
        lanes = t.lanes(output, 8 * out.item_bytes)
        used = set(cone(lanes[: n - 1]))
        for term, variable in ((term, variable) for term, variable in keys.items() if variable in used):
            at = max(min(each.value[1] for each in fields.separator.sources(term)), 0)
            fields.require(term, at, is_key(1 if at < weight // 2 else 2 if at < weight else 0), "a key", term.origin)
            network.values[variable] = wires.setdefault(at, frozenset([_Wire(1 << at, rank=0)]))
        network.read(lanes[: n - 1])
        network.rank_wires()
        for at, lane in enumerate(lanes[: n - 1]):
            blamed = run.writer(out.name, at * out.item_bytes)
            terms = cone([lane], network.values)
            read = {x for term in terms for x in term.args if x in network.values and not x.is_constant}
            wire = (
                next(iter(value)) if len(read) == 1 and len(value := network.values[min(read, key=id)]) == 1 else None
            )
            if not isinstance(wire, _Wire) or wire.keys != ones(n - 1) or wire.rank != at:
                raise ClaimError(f"output {at} does not come from the key that sorts into that place", blamed)
            shape = t.substituted(lane, lambda x: x, dict.fromkeys(read, tags.variables[0]))
            tags.require(shape, 0, is_tag, f"output {at}", blamed)
        if len(lanes) == n and lanes[-1] is not t.constant(0, lanes[-1].width):
            raise ClaimError("the last output is not 0", run.writer(out.name, out.size - 1))
    return "its keys are the specified ones, its network sorts all keys, and the outputs are their tags"
