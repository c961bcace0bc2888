"""A random walk through circuits that all compute the table, which can share any intermediate value.

Each step replaces one gate of every circuit. A change that costs more is sometimes kept, so that the walk leaves local
minima, and now and then the better circuits take the places of the worse.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kernwright.circuits.chance import Chance
from kernwright.circuits.circuit import Circuit
from kernwright.circuits.gates import GateSet
from kernwright.circuits.population import SUPPORT, WIRE, Indices, Netlists, Population, places_with_last
from kernwright.circuits.replacements import Finder, Replacements

_SPARE_WIRES = 2
_PERIOD = 100  # steps between two selections
_CULLED = 16  # each selection replaces one circuit in so many
_MOST_GATES_ABOVE_BEST = 4


class Walk:
    """`heat` is the chance, in percent, that a change of one gate more is kept."""

    def __init__(
        self, seeds: Sequence[Circuit], gates: GateSet, seed: int, size: int, heat: int, flattens: bool = False
    ) -> None:
        """One that `flattens` counts a level of depth as half a gate."""
        self._chance, self._heat = Chance(seed), heat
        self._population = Population(seeds, gates, size, _SPARE_WIRES, self._chance)
        self._finder = Finder(gates, self._chance)
        self._unit = max(self._population.prices.take([g.function for g in seeds[0].gates]))
        self._depth_price = self._unit // 2 * flattens
        self._energies = self._energies_of(self._population.lists, self._population.costs())
        self._best = min((seed.cost(gates), seed.depth) for seed in seeds)
        self._steps = 0

    def _energies_of(self, lists: Netlists, costs: Indices) -> Indices:
        return costs + self._depth_price * lists.depths(self._population.inputs) if self._depth_price else costs

    def step(self) -> Circuit | None:
        """Returns a circuit that is cheaper or shallower than any so far, and now and then one that is as good."""
        population = self._population
        self._steps += 1
        if self._steps % _PERIOD == 0:
            size = len(self._energies)
            order = np.argsort(self._energies << 20 | self._chance.below(1 << 20, size), kind="stable")
            order[-(size // _CULLED) :] = order[: size // _CULLED]
            population.keep(order, _SPARE_WIRES)
            self._energies = self._energies[order]
        self._mutate()
        costs = population.costs()
        if costs.min() > self._best[0]:
            return None
        cheapest = np.flatnonzero(costs == costs.min())
        depths = population.lists.take(cheapest).depths(population.inputs)
        found = (int(costs.min()), int(depths.min()))
        if found > self._best or (found == self._best and (not self._depth_price or self._steps % 4)):
            return None
        self._best, shallowest = found, cheapest[depths == found[1]]
        return population.circuit(int(shallowest[self._chance.pick(len(shallowest))]))

    def _mutate(self) -> None:
        population, chance = self._population, self._chance
        lists, inputs, sizes = population.lists, population.inputs, population.sizes()
        wires, count = lists.tables.shape
        gate = inputs + chance.below(sizes - inputs, count)
        values, care, behind = population.simulate(gate)
        usable = ~behind & (np.arange(wires)[:, None] < sizes)
        found = self._one_each(self._finder.find(values, values.take(lists.flat(gate)), care, usable), gate, sizes)
        columns = found.columns
        if not len(columns):
            return
        changed = _replaced(lists.take(columns), found, gate[columns], behind[:, columns])
        needed = changed.needed(inputs)
        costs = (population.prices.take(changed.tables) * needed).sum(axis=0)
        energies = self._energies_of(changed, costs)
        rise = energies - self._energies[columns]
        lucky = chance.below(100, len(columns)) * rise < self._heat * self._unit
        kept = np.flatnonzero((rise <= 0) | lucky & (costs <= self._best[0] + _MOST_GATES_ABOVE_BEST * self._unit))
        changed, columns = changed.take(kept).compacted(needed[:, kept]), columns[kept]
        lists.operands[..., columns], lists.tables[:, columns] = changed.operands, changed.tables
        lists.outputs[:, columns], self._energies[columns] = changed.outputs, energies[kept]

    def _one_each(self, found: Replacements, gate: Indices, sizes: Indices) -> Replacements:
        """A random one for each circuit, other than the gate as it is. A plain wire goes before all else."""
        lists, columns = self._population.lists, found.columns
        at, no_top = lists.flat(gate)[columns], found.top_tables == WIRE
        same = no_top & (found.inner_tables == lists.tables.take(at))
        for old, new in zip(lists.operands, found.inner_operands, strict=True):
            same &= old.take(at) == new
        candidates = np.flatnonzero(~same & (no_top | (sizes[columns] < len(lists.tables))))
        is_wire = (no_top & (found.inner_tables == WIRE))[candidates]
        ranks = (1 + self._chance.below(1 << 16, len(candidates))) * ~is_wire
        keys = np.sort(columns[candidates] << 44 | ranks << 24 | candidates)
        firsts = keys[np.flatnonzero(np.diff(keys >> 44, prepend=-1))] % (1 << 24)
        return Replacements(*(part[..., firsts] for part in found))


def _replaced(lists: Netlists, found: Replacements, gate: Indices, behind: NDArray[np.bool_]) -> Netlists:
    """The inner gate takes the last wire, which is unused. The gate and all behind it then move to the end."""
    each, last = np.arange(len(gate)), len(lists.tables) - 1
    has_top, has_inner = found.top_tables != WIRE, found.inner_tables != WIRE
    both = np.flatnonzero(has_top & has_inner)
    lists.tables[last, both], lists.operands[:, last, both] = found.inner_tables[both], found.inner_operands[:, both]
    top_operands = np.vstack([np.where(has_inner, last, found.inner_operands[0]), found.top_operands])
    tables = np.where(has_top, found.top_tables, found.inner_tables)
    operands = np.where(has_top, top_operands, found.inner_operands)
    lists.tables[gate, each], lists.operands[:, gate, each] = tables, operands * SUPPORT[: len(operands), tables]
    places = places_with_last(behind)
    names = places.copy()
    names[gate, each] = places[np.where(tables == WIRE, found.inner_operands[0], gate), each]
    return lists.moved(places, names)
