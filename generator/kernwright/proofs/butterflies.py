"""Compares a linear circuit modulo q with a layered transform, without forming either one's matrix.

It goes from the outputs back. What a value contributes to the outputs is written as the values of one layer that would
contribute the same. Moving to an earlier layer is an exact change of basis, and for a value of a butterfly it leaves
one term, so the work follows the circuit's size.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from kernwright.proofs.forms import ONE, Atom
from kernwright.proofs.residues import Residue, needed

_Weights = dict[int, int]  # by place in a layer


class Butterflies(NamedTuple):
    """Output i is `factor` times value `outputs[i]` of the last layer, where input j is value `inputs[j]` of the first.

    A layer cuts the values into blocks, and a block into r rows. It is given by the r by r matrix that undoes it in
    each block. Values of the first layer that are no input are zero.
    """

    undoing: Sequence[Sequence[Sequence[Sequence[int]]]]
    inputs: Sequence[int]
    outputs: Sequence[int]
    factor: int = 1
    is_inverse: bool = False


def first_wrong_input(outputs: Sequence[Residue], wanted: Butterflies, q: int, start: int = 0) -> int | None:
    """Inputs are numbered from `start`. A product or a constant counts against the first."""
    shares: dict[Atom, dict[int, _Weights]] = defaultdict(dict)  # by layer

    def pass_on(residue: Residue, layer: int, weights: _Weights) -> None:
        for atom, times in residue.items():
            total = shares[atom].setdefault(layer, {})
            for place, weight in weights.items():
                total[place] = total.get(place, 0) + times * weight

    def earlier(layer: int, weights: _Weights, total: _Weights) -> _Weights:
        matrices = wanted.undoing[layer - 1]
        size = len(outputs) // len(matrices)
        step = size // len(matrices[0])
        for place, weight in weights.items():
            column = place % size // step
            for row, entries in enumerate(matrices[place // size]):
                at = place + (row - column) * step
                total[at] = total.get(at, 0) + entries[column] * weight
        return {place: weight % q for place, weight in total.items() if weight % q}

    for residue, place in zip(outputs, wanted.outputs, strict=True):
        pass_on(residue, len(wanted.undoing), {place: 1})
    found: dict[int, _Weights] = {}
    for atom in reversed(needed(outputs)):
        by_layer, is_input = shares.pop(atom), not isinstance(atom.residue, dict) or atom is ONE
        layer = max(by_layer)
        weights = {place: weight % q for place, weight in by_layer.pop(layer).items() if weight % q}
        while layer > 0 and (by_layer or is_input or len(weights) > 1):
            moved = earlier(layer, weights, by_layer.get(layer - 1, {}))
            if not by_layer and not is_input and len(moved) > len(weights):
                break
            layer, weights = layer - 1, moved
            by_layer.pop(layer, None)
        if not is_input:
            pass_on(atom.residue, layer, weights)
        elif weights and (atom is ONE or isinstance(atom.residue[0], Atom)):
            return 0
        elif weights:
            found[atom.residue[1] - start] = weights
    expected = {at: {place: wanted.factor % q} for at, place in enumerate(wanted.inputs)}
    return min((at for at in expected | found if found.get(at) != expected.get(at)), default=None)
