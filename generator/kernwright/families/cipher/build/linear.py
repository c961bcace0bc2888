"""The steps of a linear layer as sparse matrices over GF(2). Bit 0 is the top bit of byte 0."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import xor
from typing import Any

from kernwright.families.cipher.language.words import Matrix
from kernwright.spec.values import BadValueError, integer, show, suggestion

_UNIT_BITS = {"bits": 1, "nibbles": 4, "bytes": 8}
_SHAPES = [{"bits"}, {"move_bits"}, {"nibbles"}, {"bytes"}, {"xor", "with", "word"}, {"rotate", "word"}, {"xor_bits"}]
_EXAMPLES = "A step is { bits = [...] }, move_bits, nibbles, bytes, xor_bits, { rotate, word } or { xor, with, word }."


def normal_step(step: object, block: int) -> dict[str, Any]:
    """With plain integers and lists. Refuses one that is misshapen, or a permutation that is none."""
    if not isinstance(step, Mapping):
        raise BadValueError(f"is {show(step)}, not a table", _EXAMPLES)
    data = {str(key).strip().lower().replace("-", "_"): value for key, value in step.items()}
    known = sorted(set.union(*_SHAPES))
    for key in (key for key in data if key not in known):
        raise BadValueError(f"has the unknown key {show(key)}", suggestion(key, known))
    if len(data) < len(step) or data.keys() - ({"rotate"} if "xor" in data else set()) not in _SHAPES:
        raise BadValueError(f"has the keys {', '.join(data) or 'none'}, which make no step", _EXAMPLES)
    if "word" in data:
        return _word_step(data, block)
    ((key, value),) = data.items()
    count = block // _UNIT_BITS.get(key, 1)
    if key == "xor_bits":
        return {key: [_indices(key, terms, block) for terms in _listed(key, value, block)]}
    table = _indices(key, _listed(key, value, count), count)
    if missing := sorted(set(range(count)) - set(table)):
        twice = Counter(table).most_common(1)[0][0]
        raise BadValueError(
            f"is not invertible: `{key}` has {twice} more than once, and never {missing[0]}",
            f"A permutation has each of 0 to {count - 1} once.",
        )
    return {key: table}


def _word_step(data: dict[str, Any], block: int) -> dict[str, Any]:
    word = integer(data["word"])
    if word not in [4 << power for power in range(7) if 4 << power <= block]:
        raise BadValueError(f"has word = {show(word)}", f"A word is a power of two from 4 to {block} bits.")
    words = block // word
    if "xor" not in data:
        amounts = data["rotate"] if isinstance(data["rotate"], list | tuple) else [data["rotate"]] * words
        return {"rotate": [integer(amount) % word for amount in _listed("rotate", amounts, words)], "word": word}
    targets = _indices("xor", data["xor"], words)
    sources = _indices("with", _listed("with", data["with"], len(targets)), words)
    return {"xor": targets, "with": sources, "word": word, "rotate": integer(data.get("rotate", 0)) % word}


def _listed(key: str, value: object, length: int | None = None) -> Sequence[object]:
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    items = value if isinstance(value, list | tuple) else [value]
    if length is not None and len(items) != length:
        raise BadValueError(f"has {len(items)} entries in `{key}`", f"It needs {length}.")
    return items


def _indices(key: str, value: object, limit: int) -> list[int]:
    indices = [integer(item) for item in _listed(key, value)]
    for position, index in enumerate(indices):
        if not 0 <= index < limit:
            cause = f"has {show(index)} at position {position} of `{key}`"
            raise BadValueError(cause, f"Entries run from 0 to {limit - 1}, and positions count from 0.")
    return indices


def matrix_of(step: Mapping[str, Any], block: int) -> Matrix:
    """Of a step in normal form."""
    word = step.get("word", 1)
    if "xor" in step:
        terms = [[bit] for bit in range(block)]
        for target, source in zip(step["xor"], step["with"], strict=True):
            for bit in range(word):
                terms[target * word + bit].append(source * word + (bit + step["rotate"]) % word)
    elif "rotate" in step:
        terms = [[bit - bit % word + (bit + step["rotate"][bit // word]) % word] for bit in range(block)]
    elif "move_bits" in step:
        terms = [[step["move_bits"].index(bit)] for bit in range(block)]
    elif "xor_bits" in step:
        terms = step["xor_bits"]
    else:
        ((key, table),) = step.items()
        terms = [[table[bit // _UNIT_BITS[key]] * _UNIT_BITS[key] + bit % _UNIT_BITS[key]] for bit in range(block)]
    return tuple(_members(_as_mask(each)) for each in terms)


def _as_mask(bits: Sequence[int]) -> int:
    return reduce(xor, (1 << bit for bit in bits), 0)


def _members(mask: int) -> tuple[int, ...]:
    return tuple(bit for bit in range(mask.bit_length()) if mask >> bit & 1)


def inverse_of(matrix: Matrix) -> Matrix:
    """Refuses one that has none, naming output bits that always cancel."""
    pivots: dict[int, tuple[int, int]] = {}  # a sum of input bits, by its top one, and the outputs that give it
    for output, terms in enumerate(matrix):
        inputs, outputs = _as_mask(terms), 1 << output
        while inputs.bit_length() in pivots:
            inputs, outputs = map(xor, (inputs, outputs), pivots[inputs.bit_length()])
        if not inputs:
            shown = ", ".join(map(str, _members(outputs)[:8])) + (", ..." if outputs.bit_count() > 8 else "")
            raise BadValueError(
                f"is not invertible: the XOR of its output bits {shown} is 0 for every input",
                "Decryption needs an inverse. XOR into a word only words that the same step leaves alone.",
            )
        pivots[inputs.bit_length()] = inputs, outputs
    solved: list[int] = []
    for bit in range(len(matrix)):
        inputs, outputs = pivots[bit + 1]
        solved.append(reduce(xor, (solved[lower] for lower in _members(inputs)[:-1]), outputs))
    return tuple(map(_members, solved))
