"""Finds other ways to compute one wire of each circuit: from a wire, one gate, or a gate on top of another.

A replacement has to agree only in the rows that reach an output. Operands are first sieved: they must tell apart
pairs of rows in which the wanted value differs.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernwright.circuits.chance import Chance
from kernwright.circuits.gates import GateSet, depends_on
from kernwright.circuits.population import ALL_ROWS, SUPPORT, WIRE, Indices, Words, coefficients, evaluate

NONE = -1
_TOPS = 4  # top gates tried in one step, each the best of so many draws
_DRAWS = 2
_ALTERNATIVES = 4  # tables kept for each partly specified function
_MOST_TRIPLES = 400  # tried in one step
_MOST_SURVIVORS = 6  # of the sieve, per top and circuit


class Replacements(NamedTuple):
    """The inner gate is the top gate's first operand. A top whose table is WIRE is no gate."""

    columns: Indices
    inner_tables: Indices
    inner_operands: Indices
    top_tables: Indices
    top_operands: Indices  # the other ones


def _completions(gates: GateSet, arity: int) -> Indices:
    """By the rows that must be 1 and those that must be 0, some of the cheapest tables that do it, or NONE."""
    rows = 1 << arity
    usable = [WIRE, *gates.tables_on(arity)]
    if arity > 1:
        usable = [table for table in usable if SUPPORT[:arity, table].all()]
    short = np.array([sum((table >> (row << 3 - arity) & 1) << row for row in range(rows)) for table in usable])
    prices = np.array([0 if table == WIRE else gates.cost_of(table) for table in usable])
    result = np.full((1 << 2 * rows, _ALTERNATIVES), NONE)
    ones, zeros = np.divmod(np.arange(len(result)), 1 << rows)
    for index in np.flatnonzero(ones & zeros == 0):
        fits = np.flatnonzero((short & ones[index] == ones[index]) & (short & zeros[index] == 0))
        if len(fits):
            cheapest = fits[prices[fits] == prices[fits].min()]
            result[index] = np.take(usable, cheapest[np.arange(_ALTERNATIVES) * len(cheapest) // _ALTERNATIVES])
    return result


class Finder:
    def __init__(self, gates: GateSet, chance: Chance) -> None:
        self._arity, self._chance = gates.arity, chance
        self._completions = {arity: _completions(gates, arity) for arity in range(1, gates.arity + 1)}
        self._top_tables = np.array([table for table in gates.tables_on(gates.arity) if depends_on(table, 0)])
        self._tuples: dict[tuple[int, int], Indices] = {}

    def find(self, values: Words, wanted: Words, care: Words, usable: NDArray[np.bool_]) -> Replacements:
        """In no particular order. The `usable` wires must not depend on the one that is replaced."""
        tables, others, ones, zeros = self._choose_tops(values, wanted, care, usable)
        count, turn = len(care), np.uint64(1 + self._chance.pick(63))

        def turned(words: Words) -> Words:
            return words << turn | words >> np.uint64(64) - turn

        alike = np.where(usable, ~(values ^ turned(values)), ALL_ROWS)
        pairs: Words = ones & turned(zeros) | zeros & turned(ones)
        misses: Words = (alike[:, None] & pairs).reshape(len(values), -1)
        found = []
        for arity, completions in self._completions.items():
            operands, task = self._sieve(misses, np.tile(usable, _TOPS), arity)
            column = task % count
            needs = _rows_needed(values.take(operands * count + column), ones.take(task), zeros.take(task))
            inner = completions.take(needs * _ALTERNATIVES + self._chance.below(_ALTERNATIVES, len(needs)))
            keep = np.flatnonzero(inner != NONE)
            task, padded = task[keep], np.zeros((self._arity, len(keep)), dtype=np.int64)
            padded[:arity] = operands.take(keep, axis=1)
            top = (tables.take(task), others.reshape(len(others), -1).take(task, axis=1))
            found.append((column[keep], inner[keep], padded, *top))
        return Replacements(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)))

    def _choose_tops(
        self, values: Words, wanted: Words, care: Words, usable: NDArray[np.bool_]
    ) -> tuple[Indices, Indices, Words, Words]:
        """Random top gates that can work, the first being none, and the rows in which each needs a 1 and a 0."""
        count, shape = values.shape[1], (_DRAWS, _TOPS, values.shape[1])
        tables = self._top_tables.take(self._chance.below(len(self._top_tables), *shape))
        others = self._chance.below(len(values), self._arity - 1, *shape) * SUPPORT[1 : self._arity, tables]
        tables[:, 0], others[:, :, 0] = WIRE, 0
        cells = others * count + np.arange(count)
        terms, operands = coefficients(tables, self._arity), values.take(cells)
        half = len(terms) // 2
        matters, wrong = evaluate(terms[half:], operands) & care, (evaluate(terms[:half], operands) ^ wanted) & care
        works = (wrong & ~matters == 0) & usable.take(cells).all(axis=0)
        # A top that settles some rows is rare, and leaves an easier task.
        best = (works * (1 + (matters != care))).argmax(axis=0)
        chosen = (best, np.arange(_TOPS)[:, None], np.arange(count))
        ones, zeros = wrong[chosen], (matters & ~wrong)[chosen]
        useless = ~works[chosen] | (ones == 0) | (zeros == 0)
        useless[0] = False
        return tables[chosen], others[(slice(None), *chosen)], ones | useless * ALL_ROWS, zeros | useless * ALL_ROWS

    def _sieve(self, misses: Words, usable: NDArray[np.bool_], arity: int) -> tuple[Indices, Indices]:
        """Tuples of wires that miss no pair of rows between them, and the column in which each does."""
        wires, tasks = misses.shape
        if (wires, arity) not in self._tuples:
            self._tuples[wires, arity] = np.array(list(combinations(range(wires), arity))).T
        tuples = self._tuples[wires, arity]
        if arity == 1:
            passes = (misses == 0) & usable
        elif arity == 2:
            passes = np.concatenate(
                [(misses[w] & misses[w + 1 :] == 0) & usable[w] & usable[w + 1 :] for w in range(wires - 1)]
            )
        else:
            if tuples.shape[1] > _MOST_TRIPLES:
                tuples = tuples[:, self._chance.below(tuples.shape[1], _MOST_TRIPLES)]
            passes = np.stack([(misses[a] & misses[b] & misses[c] == 0) for a, b, c in tuples.T.tolist()])
            passes &= usable[tuples].all(axis=0)
        survivors, most = np.flatnonzero(passes), _MOST_SURVIVORS * tasks
        if len(survivors) > most:
            survivors = survivors[self._chance.below(len(survivors), most)]
        index = survivors // tasks
        return tuples.take(index, axis=1), survivors - index * tasks


def _rows_needed(operands: Words, ones: Words, zeros: Words) -> Indices:
    """Which rows of a gate's table must be 1, above those that must be 0."""
    cubes = [zeros, ones]
    for operand in operands:
        inverse = ~operand
        cubes = [cube & side for cube in cubes for side in (inverse, operand)]
    result = np.zeros(len(ones), dtype=np.uint16)
    for cube in reversed(cubes):
        result += result + (cube != 0)
    return result.astype(np.int64)
