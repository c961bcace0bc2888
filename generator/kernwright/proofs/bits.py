"""Every bit of a bitsliced cipher as an exact Boolean function of one block and the round keys.

A function is a XOR of atoms, held as a bit mask: the constant 1, input bits, and products of one S-box's inputs. A gate
that is not linear must act on functions of one S-box's inputs, where a truth table of 16 bits says all.
"""

from collections.abc import Iterable, Sequence
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from kernwright.machine.terms import Term, cone
from kernwright.proofs.report import UndecidedError

# A bit is its function's number above its block's. Block 0 is for what all blocks share. Below LOST
# are numbers for the XORs of several blocks' bits, which a transposition passes through.
_BLOCK_BITS, _FUNCTION_BITS = 12, 21
_BLOCKS = (1 << _BLOCK_BITS) - 1
ZERO, UNITY, LOST = 0, 1 << _BLOCK_BITS, -1

Bits = NDArray[np.int64]

_TABLES = {"xor": 0b0110, "and": 0b1000, "or": 0b1110}
_INPUT_TABLES = (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00)


def in_block(function: int, block: int) -> int:
    return function | block + 1


@cache
def _normal_form(table: int) -> list[int]:
    """The monomials whose XOR it is."""
    for bit, ones in enumerate(_INPUT_TABLES):
        table ^= (table & ~ones) << (1 << bit)
    return [monomial for monomial in range(16) if table >> monomial & 1]


class Functions:
    def __init__(self) -> None:
        self._masks, self._numbers, self._atoms = [0, 1], {0: ZERO, 1: UNITY}, 1
        self._monomials: list[list[int]] = []  # by S-box, the mask of each product of its inputs
        self._local: dict[int, tuple[int, int]] = {}  # the S-box and the truth table of a function
        self._sums: dict[tuple[int, int], int] = {}
        self._done: dict[tuple[int, int], dict[int, int]] = {}  # by gate, its results on functions
        self._mixtures: list[list[int]] = []

    def _named(self, mask: int) -> int:
        if mask not in self._numbers:
            if len(self._masks) >> _FUNCTION_BITS:
                raise UndecidedError("it has too many gates")
            self._numbers[mask] = len(self._masks) << _BLOCK_BITS
            self._masks.append(mask)
        return self._numbers[mask]

    def _new_atom(self) -> int:
        self._atoms += 1
        return 1 << self._atoms - 1

    def variables(self, count: int) -> list[int]:
        return [self._named(self._new_atom()) for _ in range(count)]

    def _of_table(self, box: int, table: int) -> int:
        mask = 0
        for monomial in _normal_form(table):
            mask ^= self._monomials[box][monomial]
        if (function := self._named(mask)) > UNITY:
            self._local[function] = box, table
        return function

    def sbox(self, table: Sequence[int], inputs: Sequence[int]) -> list[int]:
        """Lowest bit first."""
        masks, box = [self._masks[x >> _BLOCK_BITS] for x in inputs], len(self._monomials)
        self._monomials.append(
            [1, *(self._new_atom() if at & at - 1 else masks[at.bit_length() - 1] for at in range(1, 16))]
        )
        affine = [0, 0xFFFF]
        for each in _INPUT_TABLES:
            affine += [each ^ other for other in affine]
        for each in affine:
            self._of_table(box, each)
        return [self._of_table(box, sum((y >> bit & 1) << x for x, y in enumerate(table))) for bit in range(4)]

    def _tables(self, f: int, g: int) -> tuple[int, int, int] | None:
        """The S-box of which both are functions, if there is one, and their truth tables."""
        if f not in self._local:
            return None
        box, first = self._local[f]
        other_box, second = (box, 0xFFFF) if g == UNITY else self._local.get(g, (None, 0))
        return (box, first, second) if box == other_box else None

    def xor(self, a: int, b: int) -> int:
        if not (a and b) or a == b != LOST:
            return a ^ b
        if (block := _shared_block(a, b)) is None:
            return LOST if LOST in (a, b) else self._mixed_sum(a, b)
        if (key := (max(a, b) & ~_BLOCKS, min(a, b) & ~_BLOCKS)) not in self._sums:
            self._sums[key] = self._named(self._masks[a >> _BLOCK_BITS] ^ self._masks[b >> _BLOCK_BITS])
            if (local := self._tables(*key)) and self._sums[key] > UNITY:
                self._local[self._sums[key]] = local[0], local[1] ^ local[2]
        function = self._sums[key]
        return function | block if function > UNITY else function

    def _mixed_sum(self, a: int, b: int) -> int:
        by_block: dict[int, int] = {}
        for bit in (bit for x in (a, b) for bit in (self._mixtures[LOST - 1 - x] if x < 0 else [x])):
            by_block[bit & _BLOCKS] = self.xor(by_block.get(bit & _BLOCKS, ZERO), bit)
        if len(left := [bit for bit in by_block.values() if bit]) < 2:
            return sum(left)
        self._mixtures.append(left)
        return LOST - len(self._mixtures)

    def both(self, a: int, b: int) -> int:
        if a in (ZERO, UNITY) or b in (ZERO, UNITY):
            return ZERO if ZERO in (a, b) else b if a == UNITY else a
        if (block := _shared_block(a, b)) is None or not (local := self._tables(a & ~_BLOCKS, b & ~_BLOCKS)):
            return LOST
        if (key := (-local[0] - 1, local[1] & local[2])) not in self._sums:
            self._sums[key] = self._of_table(local[0], key[1])
        function = self._sums[key]
        return function | block if function > UNITY else function

    def gate(self, table: int, inputs: tuple[int, ...]) -> int:
        """Highest input first. It may be linear in only one of them, so each is tried as the outer one."""
        if len(inputs) < 2:
            return self.xor(UNITY * (table & 1), inputs[0] * (table in (1, 2)))
        if len(inputs) == 2 and table == _TABLES["xor"]:
            return self.xor(*inputs)
        for at, x in enumerate(inputs):
            if x in (ZERO, UNITY):
                clear, change = _cofactors(table, len(inputs), len(inputs) - 1 - at)
                return self.gate(clear ^ change if x else clear, inputs[:at] + inputs[at + 1 :])
        for outer, x in enumerate(inputs):
            clear, change = _cofactors(table, len(inputs), len(inputs) - 1 - outer)
            rest = inputs[:outer] + inputs[outer + 1 :]
            if (result := self.xor(self.gate(clear, rest), self.both(x, self.gate(change, rest)))) != LOST:
                return result
        return LOST

    def _gates(self, table: int, operands: Sequence[Bits]) -> Bits:
        """All blocks go through the same gates, so each is worked out once."""
        bits = np.array(operands)
        blocks = bits & _BLOCKS
        block, keys = blocks.max(axis=0), reduce(lambda high, low: high << _FUNCTION_BITS | low, bits >> _BLOCK_BITS)
        is_mixed = ((bits < 0) | (blocks != block) & (blocks != 0)).any(axis=0)
        done = self._done.setdefault((table, len(bits)), {0: UNITY * (table & 1)})
        wanted = np.where(is_mixed, 0, keys).tolist()
        for key in set(wanted).difference(done):
            done[key] = self.gate(table, tuple((bits[:, wanted.index(key)] & ~_BLOCKS).tolist()))
        result = np.fromiter(map(done.__getitem__, wanted), np.int64, len(wanted))
        result |= block * (result > UNITY)
        if is_mixed.any():
            result[is_mixed] = [self.gate(table, tuple(inputs)) for inputs in bits[:, is_mixed].T.tolist()]
        return result

    def evaluate(self, roots: Iterable[Term], known: dict[Term, Bits]) -> None:
        """Adds each term's bits to `known`, lowest first."""
        for term in cone(roots, known):
            operands = [known[arg] for arg in term.args]
            if term.op in _TABLES or term.op == "gate":
                known[term] = self._gates(_TABLES.get(term.op, term.value), operands)
            elif term.op == "extract":
                known[term] = operands[0][term.value : term.value + term.width]
            elif term.op == "concat":
                known[term] = np.concatenate(operands)
            elif term.is_constant:
                known[term] = np.array([UNITY * (term.value >> at & 1) for at in range(term.width)])
            else:
                known[term] = np.full(term.width, LOST)


@cache
def _cofactors(table: int, inputs: int, bit: int) -> tuple[int, int]:
    """The table where that input is 0, and where that input matters."""
    rows = [row for row in range(1 << inputs) if not row >> bit & 1]
    clear, raised = (sum((table >> (row | flip) & 1) << at for at, row in enumerate(rows)) for flip in (0, 1 << bit))
    return clear, clear ^ raised


def _shared_block(a: int, b: int) -> int | None:
    first, second = a & _BLOCKS, b & _BLOCKS
    return None if a < 0 or b < 0 or (first and second and first != second) else first | second
