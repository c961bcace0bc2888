"""Every bit of a bitsliced cipher as an exact Boolean function of one block and the keys.

A function is a XOR of atoms, held as a bit mask: the constant 1, input bits, and functions of one S-box's inputs.
A gate that is not linear must act on functions of one S-box's inputs, where a truth table says all. An AND, and each
carry of an adder, counts as an S-box.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial, reduce

import numpy as np
from numpy.typing import NDArray

from kernwright.machine.terms import Term, cone
from kernwright.proofs.report import UndecidedError

# A bit is its function's number above its block's. Block 0 is for what all blocks share. Below LOST
# are numbers for the XORs of several blocks' bits, which a transposition passes through.
_BLOCK_BITS, _FUNCTION_BITS = 12, 21
_BLOCKS, _FUNCTIONS = (1 << _BLOCK_BITS) - 1, (1 << _FUNCTION_BITS) - 1
ZERO, UNITY, LOST = 0, 1 << _BLOCK_BITS, -1

Bits = NDArray[np.int64]
Majority = Callable[[tuple[int, int, int]], int]

_TABLES = {"xor": 0b0110, "and": 0b1000, "or": 0b1110}
_SELECT, _MAJORITY = 0b11001010, 0b11101000
_WORD_BITS = 32
_MOST_SUMMED = 5  # inputs of a box


def in_block(function: int, block: int) -> int:
    return function | block + 1


class _Box:
    """Pairs of a mask and a truth table that are the same function, in echelon form by each."""

    def __init__(self, inputs: int) -> None:
        self.ones = (1 << (1 << inputs)) - 1
        self.by_mask, self.by_table = {1: (1, self.ones)}, {self.ones.bit_length(): (self.ones, 1)}

    def table_of(self, mask: int) -> int | None:
        rest, table = _reduced(self.by_mask, mask, 0)
        return None if rest else table

    def variable(self, number: int) -> int:
        return self.ones // ((1 << (1 << number)) + 1) << (1 << number)


def _reduced(basis: Mapping[int, tuple[int, int]], vector: int, image: int) -> tuple[int, int]:
    while row := basis.get(vector.bit_length()):
        vector, image = vector ^ row[0], image ^ row[1]
    return vector, image


class Functions:
    def __init__(self) -> None:
        self._masks, self._numbers, self._atoms = [0, 1], {(0, 0): ZERO, (1, 1): UNITY}, 1
        self._boxes: dict[int, list[_Box]] = defaultdict(list)  # by the top atom of a function that they know
        self._sums: dict[tuple[int, int], int] = {}
        self._products: dict[tuple[int, int], int] = {}
        self._done: dict[tuple[int, int], dict[int, int]] = {}  # by gate, its results on functions
        self._mixtures: list[list[int]] = []
        self.has_two_names = False  # for one function, so that unequal masks prove nothing

    def _named(self, mask: int) -> int:
        # Python hashes a number modulo 2^61 - 1, so sparse masks would collide without their lengths.
        new = len(self._masks) << _BLOCK_BITS
        if (function := self._numbers.setdefault((mask.bit_length(), mask), new)) == new:
            if len(self._masks) >> _FUNCTION_BITS:
                raise UndecidedError("it has too many gates")
            self._masks.append(mask)
        return function

    def _new_atom(self) -> int:
        self._atoms += 1
        return 1 << self._atoms - 1

    def variables(self, count: int) -> list[int]:
        return [self._named(self._new_atom()) for _ in range(count)]

    def _learn(self, box: _Box, table: int, mask: int | None = None) -> int:
        """Returns the function's mask. If the box does not know it yet, that is this one or a new atom."""
        rest, known = _reduced(box.by_table, table, 0)
        if not rest:
            return known
        mask = self._new_atom() if mask is None else mask
        box.by_table[rest.bit_length()] = rest, known ^ mask
        rest, known = _reduced(box.by_mask, mask, table)
        if rest:
            box.by_mask[rest.bit_length()] = rest, known
            self._boxes[rest.bit_length()].append(box)
        return mask

    def _sharing(self, masks: Sequence[int]) -> Iterator[tuple[_Box, list[int]]]:
        """The boxes of which all are functions, with their truth tables."""
        for box in self._boxes.get(max(masks).bit_length(), ())[:]:
            tables = [box.table_of(mask) for mask in masks]
            if None not in tables:
                yield box, [table or 0 for table in tables]

    def sbox(self, entries: Sequence[int], inputs: Sequence[int]) -> list[int]:
        """Lowest bit first."""
        masks = [self._masks[x >> _BLOCK_BITS] for x in inputs]
        box, tables = next(self._sharing(masks), (_Box(len(masks)), []))
        for pin, mask in enumerate([] if tables else masks):
            if (table := box.table_of(mask)) is None:
                self._learn(box, table := box.variable(pin), mask)
            tables.append(table)
        self._share_products(box, masks)
        outputs = _composed(tuple(entries), tuple(tables), box.ones)
        return [self._named(self._learn(box, table)) for table in outputs]

    def _share_products(self, box: _Box, inputs: Sequence[int]) -> None:
        """Where an earlier box knows two or more sums of these inputs, both must give their products one name."""
        sums = list(inputs)
        for mask in inputs if len(inputs) <= _MOST_SUMMED else ():
            sums += [mask ^ other for other in sums]
            sums = list(dict.fromkeys(sums))
        common: dict[_Box, list[tuple[int, int]]] = defaultdict(list)
        for mask in (mask for mask in sums if mask > 1):
            for other, (table,) in (each for each in self._sharing([mask]) if each[0] is not box):
                common[other].append((table, box.table_of(mask) or 0))
        for other, known in ((other, known) for other, known in common.items() if len(known) > 1):
            products, basis = [(other.ones, box.ones)], {other.ones.bit_length(): (other.ones, 0)}
            for theirs, ours in known:
                if rest := _reduced(basis, theirs, 0)[0]:
                    basis[rest.bit_length()] = rest, 0
                    products += [(theirs & x, ours & y) for x, y in products]
            for theirs, ours in products:
                rest, mask = _reduced(box.by_table, ours, 0)
                self._learn(box, ours, self._learn(other, theirs, None if rest else mask))

    def xor(self, a: int, b: int) -> int:
        if not (a and b) or a == b != LOST:
            return a ^ b
        if (block := _shared_block(a, b)) is None:
            return LOST if LOST in (a, b) else self._mixed_sum(a, b)
        if (key := (max(a, b) & ~_BLOCKS, min(a, b) & ~_BLOCKS)) not in self._sums:
            self._sums[key] = self._named(self._masks[a >> _BLOCK_BITS] ^ self._masks[b >> _BLOCK_BITS])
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
        if (block := _shared_block(a, b)) is None:
            return LOST
        if (key := (a & ~_BLOCKS, b & ~_BLOCKS)) not in self._products:
            f, g = (self._masks[x >> _BLOCK_BITS] for x in key)
            mask = f if f == g else 0 if f == g ^ 1 else None
            for box, (first, second) in self._sharing((f, g)) if mask is None else ():
                learnt = self._learn(box, first & second, mask)
                mask = learnt if mask is None else mask
                self.has_two_names |= learnt != mask
            self._products[key] = LOST if mask is None else self._named(mask)
        function = self._products[key]
        return function | block if function > UNITY else function

    def added(self, a: Sequence[int], b: Sequence[int], subtracts: bool, majority: Majority) -> list[int]:
        """Lowest bit first."""
        carry, total = UNITY * subtracts, []
        for x, y in zip(a, (self.xor(bit, UNITY * subtracts) for bit in b), strict=True):
            total.append(self.xor(self.xor(x, y), carry))
            pairs = ((x, y, carry), (x, carry, y), (y, carry, x))
            plain = (third if self.xor(p, q) else p for p, q, third in pairs if self.xor(p, q) in (ZERO, UNITY))
            carry = known if (known := next(plain, None)) is not None else majority((x, y, carry))
        return total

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
        places = range((len(bits) - 1) * _FUNCTION_BITS, -1, -_FUNCTION_BITS)
        for key in [key for key in dict.fromkeys(wanted) if key not in done]:
            done[key] = self.gate(table, tuple([(key >> at & _FUNCTIONS) << _BLOCK_BITS for at in places]))
        result = np.fromiter(map(done.__getitem__, wanted), np.int64, len(wanted))
        result |= block * (result > UNITY)
        if is_mixed.any():
            result[is_mixed] = self._mixed_gates(table, bits[:, is_mixed])
        return result

    def _mixed_gates(self, table: int, bits: Bits) -> Bits:
        """A transposition has very many, but only masks and XORs, and those of two bits that one of them cancels."""
        count = len(bits)
        for at, row in enumerate(bits):
            clear, change = _cofactors(table, count, count - 1 - at)
            if count > 1 and (not change or np.isin(row, (ZERO, UNITY)).all()):
                result, rest, is_set = np.empty(row.shape, np.int64), np.delete(bits, at, axis=0), row == UNITY
                for chosen, cofactor in ((~is_set, clear), (is_set, clear ^ change)):
                    result[chosen] = self._mixed_gates(cofactor, rest[:, chosen])
                return result
        if count == 1 and table != 1:
            return np.where(table == 2, bits[0], UNITY * (table & 1))
        gate = self._swap_sum if (count, table) == (2, _TABLES["xor"]) else lambda *inputs: self.gate(table, inputs)
        return np.fromiter(map(gate, *bits.tolist()), np.int64, bits.shape[1])

    def _swap_sum(self, a: int, b: int) -> int:
        if a > UNITY and b > UNITY and 0 != a & _BLOCKS != b & _BLOCKS != 0:
            self._mixtures.append([a, b])
            return LOST - len(self._mixtures)
        mixture, bit = (a, b) if a < b else (b, a)
        if mixture < LOST and len(pair := self._mixtures[LOST - 1 - mixture]) == 2 and bit in pair:
            return pair[pair[0] == bit]
        return self.xor(a, b)

    def evaluate(self, roots: Iterable[Term], known: dict[Term, Bits], keeps_unknowns: bool = False) -> None:
        """Adds each term's bits to `known`, lowest first.

        Code may compute on bits that it does not need, and swap good ones past them. If it `keeps_unknowns`, each such
        bit of a general register becomes a variable, which can cancel.
        """
        for term in cone(roots, known):
            operands = [known[arg] for arg in term.args]
            if term.op in _TABLES or term.op == "gate":
                known[term] = self._gates(_TABLES.get(term.op, term.value), operands)
            elif term.op == "select":
                known[term] = self._gates(_SELECT, [np.repeat(operands[0], term.width), *operands[1:]])
            elif term.op in ("add", "sub"):
                a, b = (each.tolist() for each in operands)
                known[term] = np.array(self.added(a, b, term.op == "sub", partial(self.gate, _MAJORITY)))
            elif term.op == "extract":
                known[term] = operands[0][term.value : term.value + term.width]
            elif term.op == "concat":
                known[term] = np.concatenate(operands)
            elif term.is_constant:
                known[term] = np.array([UNITY * (term.value >> at & 1) for at in range(term.width)])
            else:
                known[term] = np.full(term.width, LOST)
            if keeps_unknowns and term.op in (*_TABLES, "add", "sub") and term.width <= _WORD_BITS:
                for at in np.flatnonzero(known[term] == LOST):
                    known[term][at] = self.variables(1)[0]


@cache
def _composed(entries: tuple[int, ...], inputs: tuple[int, ...], ones: int) -> list[int]:
    """The truth table of each output, from those of the inputs."""
    results = [
        entries[sum((table >> x & 1) << pin for pin, table in enumerate(inputs))] for x in range(ones.bit_length())
    ]
    return [sum((y >> pin & 1) << x for x, y in enumerate(results)) for pin in range(max(*entries, 1).bit_length())]


@cache
def _cofactors(table: int, inputs: int, bit: int) -> tuple[int, int]:
    """The table where that input is 0, and where that input matters."""
    rows = [row for row in range(1 << inputs) if not row >> bit & 1]
    clear, raised = (sum((table >> (row | flip) & 1) << at for at, row in enumerate(rows)) for flip in (0, 1 << bit))
    return clear, clear ^ raised


def _shared_block(a: int, b: int) -> int | None:
    first, second = a & _BLOCKS, b & _BLOCKS
    return None if a < 0 or b < 0 or (first and second and first != second) else first | second
