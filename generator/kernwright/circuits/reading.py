"""Tables and gate costs as they are printed: in papers, in C, and by LIGHTER and PEIGEN."""

import os
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from itertools import dropwhile
from pathlib import Path

from kernwright.circuits.circuit import Table
from kernwright.circuits.gates import OPERATIONS, UNIT
from kernwright.errors import InputError, SpecError
from kernwright.spec.text import read_text
from kernwright.spec.values import BadValueError, show, suggestion

LENGTHS = tuple(1 << bits for bits in range(3, 9))
MOST_OUTPUT_BITS = 8
_MOST_COST = 1000
_FORMS = "Give hex digits as in c56b90ad3ef84712, a list of decimal or hex numbers, or a C array."
_COST_NAMES = {"not1": "not", "and2": "and", "or2": "or", "xor2": "xor", "andn2": "andn", "orn2": "orn"}
_LIGHTER_ONLY = ("nand2", "nor2", "xnor2", "and3", "or3", "nand3", "nor3", "maoi1", "moai1")


def read_table(source: str | os.PathLike[str] | Sequence[int], output_bits: int | None = None) -> Table:
    """From entries, their text, or a file of that text."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    is_file = name is not None and (not isinstance(source, str) or os.path.exists(name))  # noqa: PTH110
    if name and not is_file and re.fullmatch(r"[^\n,{]*(/[^*/]|\.[a-z])[^\n,]*", name):
        raise InputError(f"{name}: there is no such file\n  Check the path.")
    try:
        return checked_table(read_text(Path(name or "")) if is_file else source, output_bits)
    except BadValueError as error:
        raise InputError(f"{f'{name}: ' * is_file}the table {error.cause}\n  {error.remedy}") from None


def checked_table(value: object, output_bits: int | None = None) -> Table:
    """Unless `output_bits` says otherwise, an entry has no more bits than an index, which catches most slips."""
    if output_bits is not None and not 1 <= output_bits <= MOST_OUTPUT_BITS:
        raise BadValueError(f"cannot have {output_bits} output bits", f"It may have 1 to {MOST_OUTPUT_BITS}.")
    if isinstance(value, Sequence) and not isinstance(value, str):
        value = ", ".join(str(item) if isinstance(item, str) or type(item) is int else show(item) for item in value)
    if not isinstance(value, str):
        raise BadValueError(f"must be text or a list, not {show(value)}", _FORMS)
    entries, width = _entries(value)
    if len(entries) not in LENGTHS:
        nearest = min(LENGTHS, key=lambda length: abs(length - len(entries)))
        place = f"entry {min(nearest, len(entries))} is {'missing' if len(entries) < nearest else 'one too many'}"
        remedy = f"A table has 8, 16, 32, 64, 128 or 256 entries, from entry 0 on; the nearest is {nearest}."
        raise BadValueError(f"has {len(entries)} entries: {place}", remedy)
    bits = output_bits or len(entries).bit_length() - 1
    for index, entry in enumerate(entries):
        if not 0 <= entry < 1 << bits:
            remedy = "Positions count from 0." + " If the outputs are wider than the input, add --output-bits." * (
                not output_bits and 0 < entry < 1 << MOST_OUTPUT_BITS
            )
            raise BadValueError(f"has {show(entry)} at position {index}, outside 0 to {(1 << bits) - 1}", remedy)
    return Table(tuple(entries), output_bits or width or max(*entries, 1).bit_length())


def _entries(text: str) -> tuple[list[int], int | None]:
    """Also the number of outputs, where the form states it."""
    words = _words(text)
    if len(words) == 2 and not _is_number(words[0]):  # PEIGEN's `name,table`
        del words[0]
    if not words:
        raise BadValueError("is empty", _FORMS)
    is_joined = len(words) == 1 and "_" in words[0]
    words = words[0].split("_") if is_joined else words
    digits = "".join(words).removeprefix("0x")
    if sliced := _from_truth_tables(words, top_first=not is_joined):
        # Hex digits in groups look the same. Both tools take only permutations, which tells the two apart.
        readings = [
            each for each in (sliced[0], [int(x, 16) for x in digits]) if sorted(each) == [*range(len(sliced[0]))]
        ]
        if len(readings) != 1:
            remedy = "For entries, remove the separators. For truth tables, write the entries out."
            raise BadValueError(
                "can be read as entries or as truth tables, and is a permutation in both or neither", remedy
            )
        return readings[0], sliced[1]
    is_list = len(words) > 1 and any(len(word) < 4 or re.fullmatch("0x.+|0b[01]{3,8}", word) for word in words)
    return _from_words(words) if is_list else _from_digits(digits)


def _words(text: str) -> list[str]:
    """Without comments, markup, a declaration, or the row of inputs that papers print above the outputs."""
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r"/\*.*?\*/|(//|#)[^\n]*|```\w*|\\(begin|end)\S*|\\[a-z]+", " ", text, flags=re.DOTALL)
    text = re.sub(r"^[^=]*=", "", text).replace("\\\\", "\n")
    if "&" not in text and (start := text.find("{")) >= 0:
        text = text[start : text.rfind("}") + 1 or None]
    if len(re.findall(r"[0-9a-f]['\"]?\s*:", text)) > 2:
        raise BadValueError("has indices among its entries", "Give the entries alone, from entry 0 on.")
    rows = [words for line in text.split("\n") if (words := re.findall(r"[^\s,;:|&$\\'\"(){}\[\]\ufeff]+", line))]
    rows = [row for row in rows if not re.fullmatch("-+", "".join(row))]
    if len(rows) == 2:
        inputs, outputs = (list(dropwhile(lambda word: not _is_number(word), row)) for row in rows)
        # With no label, 0 to 7 may also begin a table of 16 entries; then others follow.
        if _counts_up(inputs) and (inputs != rows[0] or len(inputs) > 8 or set(outputs) <= set(inputs)):
            if len(outputs) != len(inputs):
                place = f"position {min(len(inputs), len(outputs))} is the first without a partner"
                raise BadValueError(
                    f"has {len(outputs)} entries below {len(inputs)} inputs: {place}", "Check that row."
                )
            return outputs
    return [word for row in rows for word in row]


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"(0x)?[0-9a-f_]+", word))


def _counts_up(words: Sequence[str]) -> bool:
    bare = [word.removeprefix("0x").lstrip("0") for word in words]
    return len(words) in LENGTHS and any(
        bare == [format(x, base).lstrip("0") for x in range(len(words))] for base in "dx"
    )


def _from_words(words: Sequence[str]) -> tuple[list[int], None]:
    """Bare numbers are decimal, unless one of them has a hex letter."""
    base = 16 if any(re.fullmatch("[0-9]?[a-f][0-9a-f]?", word) for word in words) else 10
    entries = []
    for index, word in enumerate(words):
        match = re.fullmatch(r"(-?(?:0x[0-9a-f]{1,16}|0b[01]{3,16}|[0-9a-f]{1,16}))u?l?", word)
        try:
            entries.append(int(match[1] if match else "", 0 if re.match("-?0x|0b...", word) else base))
        except ValueError:
            raise BadValueError(f"has {show(word)} at position {index}, which is no number", _FORMS) from None
    return entries, None


def _from_digits(digits: str) -> tuple[list[int], None]:
    """One digit for each entry or, as PEIGEN has it, two."""
    if stray := re.search("[^0-9a-f]", digits):
        raise BadValueError(f"has {show(stray[0])} at position {stray.start()}, which is no hex digit", _FORMS)
    singles, pairs = [int(digit, 16) for digit in digits], list(bytes.fromhex(digits[: len(digits) // 2 * 2]))
    if len(digits) > LENGTHS[-1]:
        return (pairs + [0] * (len(digits) % 2), None)
    if len(digits) % 2 or len(pairs) < LENGTHS[0] or max(pairs) >= max(len(pairs), 16) + 1:
        return singles, None
    if (
        (max(pairs) < 16 and len(set(pairs)) > 4 and len(pairs) >= 16)
        or len(set(pairs)) == len(pairs)
        or len(pairs) not in LENGTHS
    ):
        return pairs, None
    raise BadValueError("can be read with one hex digit for each entry or with two", "Put commas between the entries.")


def _from_truth_tables(words: Sequence[str], top_first: bool) -> tuple[list[int], int] | None:
    """The top output comes first. Input 0 is each table's top bit for LIGHTER, and its bottom bit for PEIGEN."""
    rows = 1 << len(words)
    if rows not in LENGTHS or not all(re.fullmatch(f"[0-9a-f]{{{rows // 4}}}", word) for word in words):
        return None
    columns = [int(word, 16) for word in reversed(words)]
    entries = [sum((column >> row & 1) << bit for bit, column in enumerate(columns)) for row in range(rows)]
    return entries[::-1] if top_first else entries, len(words)


def checked_cost(value: object) -> int:
    """In hundredths."""
    if not re.fullmatch(r"\+?(\d{1,4}(\.\d*)?|\.\d+)", str(value)) or not 0.01 <= float(str(value)) <= _MOST_COST:
        raise BadValueError(f"must be a number from 0.01 to {_MOST_COST}, not {show(value)}", "Write it as 2.67.")
    return round(Decimal(str(value)) * UNIT)


def operation_named(key: str) -> str | None:
    """None for a gate that LIGHTER has and no CPU here does."""
    name = key.strip().lower().removesuffix("_cost")
    known = [*OPERATIONS, "lut3"]
    if name not in (*known, *_COST_NAMES, *_LIGHTER_ONLY):
        raise BadValueError("is no gate", suggestion(name, [*_COST_NAMES, *(set(known) - {*_COST_NAMES.values()})]))
    return None if name in _LIGHTER_ONLY else _COST_NAMES.get(name, name)


def read_costs(path: Path) -> tuple[dict[str, int], list[str]]:
    """Lines such as `xor2_cost=3.00`. As in LIGHTER, unknown keys are passed over; a warning is returned for each."""
    costs: dict[str, int] = {}
    warnings = []
    for number, line in enumerate(unicodedata.normalize("NFKC", read_text(path)).split("\n"), 1):
        key, equals, value = (part.strip(" \t\"';\ufeff\x1a") for part in re.sub(r"(#|//).*", "", line).partition("="))
        if not equals:
            if key:
                raise SpecError(str(path), number, f"{show(key)} is not gate=cost", "For example, xor2_cost=2.67")
            continue
        try:
            name = operation_named(key)
        except BadValueError as error:
            warnings.append(f"{path}:{number}: {show(key)} {error.cause}, and is ignored. {error.remedy}")
            continue
        try:
            if name and costs.setdefault(name, checked_cost(value)) != checked_cost(value):
                raise BadValueError("is given twice", "Keep one.")
        except BadValueError as error:
            raise SpecError(str(path), number, f"the cost of {name} {error.cause}", error.remedy) from None
    if not costs:
        raise SpecError(str(path), None, "gives the cost of no known gate", "Write lines such as xor2_cost=2.67")
    return costs, warnings
