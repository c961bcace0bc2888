"""Runs a program on numbers, with no target. It is the definition of each operation, and it checks stated ranges.

A value is the bits of its register. An operation that has no meaning here has that of its expansion.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from kernwright.arithmetic.modular import Modular, PlantardModular
from kernwright.arithmetic.recipes import MEANINGS
from kernwright.lang.expansions import expanded
from kernwright.lang.kernel import Kernel
from kernwright.lang.program import At, Pointer, Repeat, Statement, Value
from kernwright.lang.types import CHUNK_BYTES, NO_BYTE, Vec, low_halves
from kernwright.reference.aes import last_round, mixed_columns

Lanes = np.ndarray[Any, np.dtype[np.object_]]  # of Python's integers, read as signed


def _wrapped(x: Any, bits: int) -> Any:
    return (x + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


# Each takes the lanes' width, then its operands. The result is wrapped.
LANEWISE: dict[str, Callable[..., Any]] = MEANINGS | {
    "or": lambda w, a, b: a | b,
    "xor": lambda w, a, b: a ^ b,
    "abs": lambda w, a: abs(a),
    "min": lambda w, a, b: np.minimum(a % (1 << w), b % (1 << w)),
    "max": lambda w, a, b: np.maximum(a % (1 << w), b % (1 << w)),
    "equal": lambda w, a, b: np.where(a == b, -1, 0),
    "shl_by": MEANINGS["shl"],
    "shr_by": MEANINGS["shr"],
    "rotate_right_by": lambda w, a, rights: (a % (1 << w) * (1 + (1 << w))) >> rights % w,
    "shift_each": lambda w, a, lefts: (a % (1 << w) << w) >> w - np.resize(lefts, len(a)).astype(object),
    "mul": lambda w, a, b: a * b % (1 << min(w, 32)),
    "add_saturating": lambda w, a, b: np.clip(a + b, -1 << w - 1, ~(-1 << w - 1)),
    "sub_saturating": lambda w, a, b: np.clip(a - b, -1 << w - 1, ~(-1 << w - 1)),
    "add_pairs": lambda w, total, a, b: total + _wrapped(a, 16) * _wrapped(b, 16) + (a >> 16) * (b >> 16),
    "lane": lambda w, a, index: a[[index]],
    "total": lambda w, a: a.sum(keepdims=True),
    "largest": lambda w, a, source: (a % (1 << source.bits)).max(keepdims=True),
    "zero": lambda w: [0],
    "swap_lanes": lambda w, a, bit: a[np.arange(len(a)) ^ 1 << bit],
    "lift": lambda w, modular, a: a % modular.q,
    "add_squares": lambda w, total, a: total + (a * a).sum(),
    "add_products": lambda w, total, *x: sum(map(np.multiply, x[::2], x[1::2]), 0 if total is None else total),
    "add_complex": lambda w, total, x, straight, crossed: (
        np.stack(
            [(x * y).reshape(-1, 2).sum(1) for y in (straight, crossed.reshape(-1, 2)[:, ::-1].ravel())], 1
        ).ravel()
        + (0 if total is None else total)
    ),
    "join_narrowed": lambda w, a, b: np.concatenate([a, b]),
    "merge_fields": lambda w, width, *x: np.concatenate(x).reshape(-1, len(x)) @ (1 << width * np.arange(len(x))),
}
_HINTS = ("section", "midway", "forget_constants", "prefetch")


def _plantard(modular: PlantardModular, scaled: Lanes, offset: int | None = None) -> Any:
    return _wrapped((scaled >> 16) + (offset or 0), 16) * modular.q + (0 if offset else modular.bias) >> 16


def evaluate(k: Kernel, arguments: Mapping[str, bytearray | int]) -> int | None:
    """Changes the buffers, and returns the function's result."""
    evaluation = _Evaluation(k, arguments)
    evaluation.run(k.body)
    return evaluation.result


class _Evaluation:
    def __init__(self, k: Kernel, arguments: Mapping[str, Any]) -> None:
        self._arguments, self._values = arguments, dict[Value, Any]()
        self._places = {pointer: (arguments[name], 0) for name, pointer in k.pointers.items()}
        self._expansions: dict[Value, tuple[list[Statement], Any]] = {}
        self.result: int | None = None

    def _bits(self, x: Value) -> Any:
        return x.args[0] if x.op == "constant" else self._values[x]

    def _lanes(self, x: Value, bits: int = 0) -> Lanes:
        t = x.type.with_bits(bits or x.type.bits)
        lanes: Lanes = _wrapped(np.array(t.unpack(self._bits(x)), dtype=object), t.bits)
        return lanes

    def _memory(self, at: At, size: int = 0) -> memoryview:
        data, position = self._places[at.pointer]
        if not 0 <= (start := position + at.offset) <= len(data) - (size or at.size):
            raise IndexError(f"byte {start} is outside {at.pointer.name}")
        return memoryview(data)[start : start + (size or at.size)]

    def _move(self, pointer: Pointer, origin: Pointer, distance: int = 0) -> None:
        self._places[pointer] = self._places[origin][0], self._places[origin][1] + distance

    def run(self, body: Sequence[Statement]) -> None:
        for each in body:
            if isinstance(each, Repeat):
                carried = [self._bits(x.initial) for x in each.carried]
                for _ in range(each.count if isinstance(each.count, int) else self._arguments[each.count]):
                    self._values |= {x.current: bits for x, bits in zip(each.carried, carried, strict=True)}
                    self.run(each.body)
                    carried = [self._bits(x.following) for x in each.carried]
                self._values |= {x.final: bits for x, bits in zip(each.carried, carried, strict=True)}
            elif each.op not in _HINTS and not (each.has_effect and self._takes_effect(each)):
                self._values[each] = self._compute(each)
                if each.bound and not all(each.bound.low <= x <= each.bound.high for x in self._lanes(each)):
                    raise ValueError(f"{each.op} gives {self._lanes(each)}, and {each.bound} is stated")

    def _takes_effect(self, value: Value) -> bool:
        match value.op, value.args:
            case "table", (pointer, constants):
                words = Vec(8 * pointer.element_bytes, len(constants.words))
                self._places[pointer] = (
                    words.pack(constants.words).to_bytes(words.bytes, "little") if words.lanes else b"",
                    0,
                )
            case "scratch", (pointer, size):
                self._places[pointer] = bytearray(size), 0
            case "copy_pointer", (pointer, origin):
                self._move(pointer, origin)
            case "indexed", (pointer, origin, index):
                self._move(pointer, origin, self._bits(index) * origin.element_bytes)
            case "advance", (pointer, distance):
                self._move(pointer, pointer, distance)
            case "return", (x,):
                self.result = min(self._bits(x), 2**64 - 1)
            case "return_distance", (pointer, _):
                self.result = self._places[pointer][1] // pointer.element_bytes
            case "wipe", (at,):
                self._store(at, [0], at.size)
            case "store", (x, at, first_byte):
                self._store(at, [self._bits(x) >> 8 * first_byte], at.size)
            case "store_narrowed", (x, at):
                self._store(at, self._lanes(x), at.size // x.type.lanes)
            case "store_low_bits", (*vectors, at):
                self._store(at, [Vec(1, 8 * at.size).pack([x for each in vectors for x in self._lanes(each)])], at.size)
            case "compact", (x, margin, at):
                self._store(at, kept := self._lanes(x)[self._lanes(margin) < 0], at.pointer.element_bytes)
                self._move(at.pointer, at.pointer, len(kept) * at.pointer.element_bytes)
            case "compact_down", (x, margin, at, _):
                self._values[value] = size = 2 * len(kept := self._lanes(x)[self._lanes(margin) < 0])
                self._store(at._replace(offset=at.offset + at.size - size), kept, 2)
            case _:
                return False
        return True

    def _store(self, at: At, items: Any, size: int) -> None:
        if data := b"".join((int(x) % 256**size).to_bytes(size, "little") for x in items):
            self._memory(at, len(data))[:] = data

    def _loaded(self, at: At, bits: int) -> list[int]:
        return Vec(bits, 8 * at.size // bits).unpack(int.from_bytes(self._memory(at), "little"))

    def _compute(self, value: Value) -> Any:
        t, operands = value.type, value.args
        if value.op == "part":
            return self._bits(operands[0])[operands[1]]
        if t.kind == "real" and value.op in ("add", "mul_add", "mul_sub"):
            start, *factors = (map(Fraction, self._lanes(x).astype(np.int64).view(np.float64)) for x in operands)
            terms = np.array([list(x) for x in factors]).prod(axis=0) * (-1 if value.op == "mul_sub" else 1)
            return t.pack((terms + list(start)).astype(np.float64).view(np.int64).tolist())
        if value.op in LANEWISE:
            lanes = LANEWISE[value.op](t.bits, *(self._lanes(x) if isinstance(x, Value) else x for x in operands))
            return t.pack(list(map(int, lanes)))
        if (result := self._special(value)) is not None:
            return result
        if value not in self._expansions:
            self._expansions[value] = expanded(value)
        statements, expansion = self._expansions[value]
        self.run(statements)
        return list(map(self._bits, expansion)) if isinstance(expansion, list) else expansion and self._bits(expansion)

    def _special(self, value: Value) -> Any:
        t = value.type
        match value.op, value.args:
            case "argument", (name,):
                return t.pack([self._arguments[name]])
            case "cast", (x, source):
                return (
                    t.pack([self._lanes(x)[0]])
                    if source.signed and t.lanes == 1 == source.lanes
                    else self._bits(x) & t.all_ones
                )
            case "in_pairs", (x,):
                if any(self._lanes(x)[::2] != self._lanes(x)[1::2]):
                    raise ValueError(f"{self._lanes(x)} are not in pairs")
                return self._bits(x)
            case "load" | "load_chunks" | "broadcast", places:
                data = b"".join(map(self._memory, places))
                return int.from_bytes(data * (t.bytes // len(data) if t.lanes > 1 else 1), "little")
            case "load_widened", (at,):
                items = self._loaded(at, bits := 8 * at.size // t.lanes)
                return t.pack([_wrapped(x, 16) for x in items] if bits == 16 else items)
            case "look_up", (at, index):
                return t.pack([self._loaded(at._replace(offset=at.offset + 4 * x), 32)[0] for x in self._lanes(index)])
            case "expand", (margin, at):
                given, wanted = iter(self._loaded(at, 16)), self._lanes(margin) < 0
                return t.pack([next(given) if each else 0 for each in wanted]), 2 * int(wanted.sum())
            case "mul_mod", (PlantardModular() as modular, x, *factor):
                scaled = self._lanes(x) * np.concatenate(list(map(self._lanes, factor)))
                return t.pack(_plantard(modular, scaled, modular.offset).tolist())
            case "narrow", (PlantardModular() as modular, wide):
                return t.pack(_plantard(modular, self._lanes(wide) * modular.q_inverse).tolist())
            case "narrow", (Modular() as modular, wide):
                # A single lane adds the multiple of q, so as to use a product that accumulates.
                sign, sums = -1 if t.lanes == 1 else 1, self._lanes(wide)
                return t.pack(
                    (sums - sign * _wrapped(sign * sums * modular.q_inverse, t.bits) * modular.q >> t.bits).tolist()
                )
            case "count_ones", (x,):
                return t.with_bits(8).pack([(byte % 256).bit_count() for byte in self._lanes(x, 8)])
            case "shuffle_bytes", (x, sources):
                choices, order = self._lanes(x, 8), enumerate(self._lanes(sources, 8))
                return t.with_bits(8).pack(
                    [0 if x & NO_BYTE else choices[at & -CHUNK_BYTES | x % CHUNK_BYTES] for at, x in order]
                )
            case "shuffle", (kind, a, b):
                both = np.concatenate([self._lanes(a), self._lanes(b)])
                moved = [sum((at >> new & 1) << old for new, old in enumerate(kind.sources)) for at in range(len(both))]
                return [t.pack(half.tolist()) for half in np.split(both[moved], 2)]
            case "exchange", (a, b, bit):
                first, second = self._bits(a), self._bits(b)
                difference = (first >> (1 << bit) ^ second) & low_halves(t.width, bit)
                return first ^ difference << (1 << bit), second ^ difference
            case "aes_round" | "aes_last_round", (x, key):
                state = last_round(self._bits(x).to_bytes(CHUNK_BYTES, "little"))
                return int.from_bytes(
                    mixed_columns(state) if value.op == "aes_round" else state, "little"
                ) ^ self._bits(key)
        return None
