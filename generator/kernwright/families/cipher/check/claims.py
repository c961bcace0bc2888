"""A bitsliced cipher's kernels, called as its glue calls them, against the spec's rounds."""

import re
from collections.abc import Sequence
from functools import cached_property, partial, reduce

import numpy as np

from kernwright.contracts import Contract
from kernwright.families.cipher.model.reading import ReferenceCipher
from kernwright.families.cipher.spec import CipherSpec
from kernwright.machine.terms import Term, Terms, cone
from kernwright.proofs.bits import LOST, ZERO, Bits, Functions, in_block
from kernwright.proofs.claims import Claims
from kernwright.proofs.code import Code
from kernwright.proofs.machine import Region
from kernwright.proofs.report import ClaimError, UndecidedError

_BATCHES = 2  # so that the loop over them goes round
_WAYS, _TRANSPOSITIONS = ("encrypt", "decrypt"), ("slice", "unslice", "unslice_xor")
_KEY_KERNELS = ("spread", "keep_first_key", "keep_key", "drift_keys")


def _in_memory(bits: Sequence[int]) -> list[int]:
    """The spec counts from the top of each byte."""
    return [bits[at ^ 7] for at in range(len(bits))]


class CipherClaims(Claims):
    def __init__(self, code: Code, spec: CipherSpec) -> None:
        self._code, self._spec, self._t, self._functions = code, spec, Terms(splits=False), Functions()
        self._machine, self._known = code.machine(self._t), dict[Term, Bits]()
        self._unit, batch = code.contracts["slice"].parameters[0].size, code.contracts["encrypt"].parameters[1].size
        self._batches = min(_BATCHES, code.contracts["encrypt"].counts[-1])
        self._size, self._units = self._batches * batch, self._batches * batch // self._unit
        self._keys = [self._functions.variables(spec.block) for _ in range(spec.rounds + 1)]
        self._verdicts: dict[str, ClaimError | None] = {}

    def prove(self, contract: Contract) -> str:
        """Any layout would do if all kernels agree on it, so the others stand or fall with the rounds."""
        name = contract.name
        if name in _WAYS:
            if error := self._verdict(name):
                raise error
            return f"between slice and unslice, up to {self._batches} batch(es) go through exactly the spec's rounds"
        if name == "slice":
            self._slicing()
        elif name in _TRANSPOSITIONS:
            self._unslicing(name)
        elif name not in _KEY_KERNELS:
            raise UndecidedError("no proof covers it")
        if any(map(self._verdict, _WAYS)):
            raise UndecidedError("the rounds that it serves are not proved")
        if name in _KEY_KERNELS:
            return "the rounds are proved on the keys that it prepares"
        return (
            f"on {self._units} unit(s), slice moves bits to where the rounds expect them, and unslice moves them back"
        )

    def _verdict(self, way: str) -> ClaimError | None:
        if way not in self._verdicts:
            try:
                for name in (name for name in (way, *_TRANSPOSITIONS, *_KEY_KERNELS) if name in self._code.contracts):
                    self._code.walk(self._code.contracts[name])
                self._rounds(way)
                self._verdicts[way] = None
            except ClaimError as error:
                self._verdicts[way] = error
        return self._verdicts[way]

    def _buffer(self, bits: Sequence[int]) -> Region:
        words = [self._machine.unknown(64) for _ in range(0, len(bits), 64)]
        self._known |= {word: np.array(bits[64 * at : 64 * at + 64]) for at, word in enumerate(words)}
        return self._machine.allocate("blocks", len(bits) // 8, self._t.concat(words))

    def _each_block(self, state: Sequence[int]) -> list[int]:
        return [in_block(bit, block) for block in range(8 * self._size // len(state)) for bit in _in_memory(state)]

    def _call(self, function: str, *arguments: Region | int) -> None:
        self._code.call(self._machine, function, *arguments)

    def _bits(self, region: Region) -> list[int]:
        self._functions.evaluate([content := self._machine.content(region, 0, region.size)], self._known)
        return [int(bit) for bit in self._known[content].tolist()]

    def _expect(self, region: Region, wanted: Sequence[int], wrong: str) -> None:
        for at, bit in enumerate(self._bits(region)):
            if bit != wanted[at]:
                terms = cone([self._machine.content(region, at // 8, 1)]) if bit == LOST else []
                lost = (term.origin for term in terms if term.origin and LOST in self._known.get(term, ()))
                raise ClaimError(f"bit {at} {wrong}", next(lost, region.writers.get(at // 8)))

    def _sliced(self, bits: Sequence[int]) -> Region:
        self._call("slice", rows := self._machine.allocate("rows", self._size), self._buffer(bits), self._units)
        return rows

    def _sliced_both_ways(self) -> tuple[list[int], Region, Region]:
        """New blocks, and their rows: made elsewhere, and in place as the glue may ask."""
        bits = self._each_block(self._functions.variables(self._spec.block))
        rows, same = self._sliced(bits), self._buffer(bits)
        self._call("slice", same, same, self._units)
        return bits, rows, same

    def _slicing(self) -> None:
        bits, rows, same = self._sliced_both_ways()
        left, moved = dict.fromkeys(bits, True), self._bits(rows)
        for at, bit in enumerate(moved):
            if not left.pop(bit, False):
                raise ClaimError("it does not only move bits", rows.writers.get(at // 8))
        self._expect(same, moved, "differs when it works in place")

    def _unslicing(self, name: str) -> None:
        bits, rows, same = self._sliced_both_ways()
        other = self._each_block(self._functions.variables(self._spec.block))
        added = [self._buffer(other) for _ in range(2)] if name == "unslice_xor" else []
        wanted = list(map(self._functions.xor, bits, other)) if added else bits
        places = (
            (self._machine.allocate("out", self._size), rows, *added[:1]),
            (added[1] if added else same, same, *added[1:]),
        )
        for out, *sources in places:
            self._call(name, out, *sources, self._units)
            self._expect(out, wanted, "does not come back to its place")

    @cached_property
    def _sliced_keys(self) -> Region:
        """As the function `keys_body` of the glue makes them, with the constant that it folds in."""
        code, machine, size = self._code, self._machine, self._spec.block // 8
        pattern = rf"{code.symbol('keys_body')}\(.*?folded\[\w+\] = \{{([\d, ]+)\}}"
        found = re.search(pattern, code.glue(), re.DOTALL)
        if not found:
            raise ClaimError("the C code that prepares its keys is missing", None)
        folded = self._t.constant(int.from_bytes(bytes(map(int, found[1].split(","))), "little"), 8 * size)
        keys = machine.allocate("keys", code.contracts["encrypt"].parameters[0].size)
        rows = machine.allocate("rows", self._unit)
        for number, key in enumerate(self._keys):
            block = self._buffer(_in_memory(key))
            content = machine.content(block, 0, size)
            machine.store(block.address, self._t.apply("xor", content, folded) if number else content)
            self._call("spread", rows, block)
            self._call("slice", rows, rows, 1)
            place = keys.address + number * keys.size // len(self._keys)
            self._call("keep_key" if number else "keep_first_key", place, rows)
        if "drift_keys" in code.contracts:
            self._call("drift_keys", keys)
        return keys

    def _rounds(self, name: str) -> None:
        state = self._functions.variables(self._spec.block)
        wanted, rows = self._specified(state, name == "decrypt"), self._sliced(self._each_block(state))
        first = partial(self._machine.content, start=0, size=self._size // self._batches)
        alone = self._machine.allocate("one batch", self._size // self._batches, first(rows))
        self._call(name, self._sliced_keys, alone, 1)
        self._call(name, self._sliced_keys, rows, self._batches)
        if first(alone) is not first(rows):
            raise ClaimError("one batch alone gives another result", None)
        self._call("unslice", out := self._machine.allocate("out", self._size), rows, self._units)
        self._expect(out, self._each_block(wanted), "is not what the spec's rounds give")

    def _specified(self, state: Sequence[int], decrypts: bool) -> list[int]:
        model, functions = ReferenceCipher(self._spec), self._functions
        table = [model.table.index(y) for y in range(16)] if decrypts else list(model.table)
        sources = [np.flatnonzero(column).tolist() for column in model.matrices[decrypts].T]

        def mixed(bits: Sequence[int]) -> list[int]:
            return [reduce(functions.xor, (bits[at] for at in each), ZERO) for each in sources]

        def substituted(bits: Sequence[int]) -> list[int]:
            return [
                bit for at in range(0, len(bits), 4) for bit in functions.sbox(table, bits[at : at + 4][::-1])[::-1]
            ]

        *keys, last = self._keys[:: -1 if decrypts else 1]
        for key in keys:
            state = list(map(functions.xor, state, key))
            state = substituted(mixed(state)) if decrypts else mixed(substituted(state))
        return list(map(functions.xor, state, last))
