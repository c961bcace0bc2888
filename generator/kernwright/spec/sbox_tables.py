"""S-box tables as they are printed: in papers, in C, in spreadsheets, and by LIGHTER and PEIGEN."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from kernwright.spec.values import BadValueError, show

LENGTHS = tuple(1 << bits for bits in range(3, 9))
MOST_OUTPUT_BITS = 8
_FORMS = "Give hex digits as in c56b90ad3ef84712, a list of decimal or hex numbers, or a C array."
_IN_COLUMNS = "Head the columns `x` and `S(x)`, or give the entries alone on one line."
_INPUT_NAMES, _OUTPUT_NAMES = ("x", "i", "in", "input", "index"), ("sx", "s", "y", "out", "output", "sbox", "s-box")


def table_entries(value: object, output_bits: int | None = None) -> tuple[tuple[int, ...], int]:
    """The entries, and the number of outputs.

    Unless `output_bits` says otherwise, an entry has no more bits than an index, which catches most slips.
    """
    if output_bits is not None and not 1 <= output_bits <= MOST_OUTPUT_BITS:
        raise BadValueError(f"cannot have {output_bits} output bits", f"It may have 1 to {MOST_OUTPUT_BITS}.")
    is_text = isinstance(value, str)
    if isinstance(value, Sequence) and not is_text:
        value = ", ".join(str(item) if isinstance(item, str) or type(item) is int else show(item) for item in value)
    if not isinstance(value, str):
        raise BadValueError(f"must be text or a list, not {show(value)}", _FORMS)
    entries = _entries(value)
    if len(entries) not in LENGTHS:
        nearest = min(LENGTHS, key=lambda length: abs(length - len(entries)))
        place = f"entry {min(nearest, len(entries))} is {'missing' if len(entries) < nearest else 'one too many'}"
        remedy = f"A table has 8, 16, 32, 64, 128 or 256 entries, from entry 0 on; the nearest is {nearest}."
        raise BadValueError(f"has {len(entries)} entries: {place}", remedy)
    if is_text and output_bits is None and _may_be_two_halves(entries):
        half = len(entries) // 2
        cause = f"can be read as {len(entries)} entries, as {half} inputs with their outputs, or as two tables"
        raise BadValueError(
            cause, f"Give one table's entries alone; or for the first, --output-bits {max(entries).bit_length()}."
        )
    if is_text and output_bits is None and _begins_with_inputs(entries):
        remedy = "Remove that row, and give one table. If those are entries, add --output-bits."
        raise BadValueError("begins by counting up, as a row of inputs does", remedy)
    bits = output_bits or len(entries).bit_length() - 1
    for index, entry in enumerate(entries):
        if not 0 <= entry < 1 << bits:
            remedy = "Positions count from 0."
            if not output_bits and 0 < entry < 1 << MOST_OUTPUT_BITS:
                remedy += " If the outputs are wider than the input, add --output-bits."
            raise BadValueError(f"has {show(entry)} at position {index}, outside 0 to {(1 << bits) - 1}", remedy)
    return tuple(entries), output_bits or max(*entries, 1).bit_length()


def _may_be_two_halves(entries: Sequence[int]) -> bool:
    half = len(entries) // 2
    parts = (entries[::2], entries[1::2], entries[:half], entries[half:])
    return half >= LENGTHS[0] and max(entries) < half and any(sorted(part) == [*range(half)] for part in parts)


def _begins_with_inputs(entries: Sequence[int]) -> bool:
    counts_up = list(entries[:16]) in ([*range(16)], [*range(1, 17)])
    return counts_up and len(set(entries)) < len(entries)


def _entries(text: str) -> list[int]:
    rows = _rows(text)
    titles = list(takewhile(_is_title, rows))
    if labelled := _labelled(rows[len(titles) :], titles[-1] if titles else []):
        return _from_words(*labelled)
    words = _without_names(rows)
    if not words:
        raise BadValueError("is empty", _FORMS)
    is_joined = len(words) == 1 and "_" in words[0]
    words = words[0].split("_") if is_joined else words
    digits = "".join(words).removeprefix("0x")
    if sliced := _from_truth_tables(words, top_first=not is_joined):
        # Hex digits in groups look the same. Both tools take only permutations, which tells the two apart.
        plain = [int(x, 16) for x in digits]
        readings = [each for each in (sliced, plain) if sorted(each) == [*range(len(sliced))]]
        if len(readings) != 1:
            remedy = "For entries, remove the separators. For truth tables, write the entries out."
            raise BadValueError(
                "can be read as entries or as truth tables, and is a permutation in both or neither", remedy
            )
        return readings[0]
    is_list = len(words) > 1 and any(len(word) < 4 or re.fullmatch("0x.+|0b[01]{3,8}", word) for word in words)
    return _from_words(words) if is_list else _from_digits(digits)


def _rows(text: str) -> list[list[str]]:
    """The words of each line, without comments, markup or a declaration."""
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r"/\*.*?\*/|(//|#)[^\n]*|```\w*|\\(begin|end)\S*|\\[a-z]+", " ", text, flags=re.DOTALL)
    text = re.sub(r"(?<!\w)(y *= *)?[^\W\d][\w^{}-]{0,20}[(\[][a-z][)\]]", "sx", text)  # S(x), however it is written
    text = re.sub(r"^[^=]*=", "", text).replace("\\\\", "\n")
    if "&" not in text and (start := text.find("{")) >= 0:
        text = text[start : text.rfind("}") + 1 or None]
    if len(re.findall(r"[0-9a-f]['\"]?\s*:", text)) > 2:
        raise BadValueError("has indices among its entries", "Give the entries alone, from entry 0 on.")
    # A spreadsheet writes 12 as 12.0.
    text = re.sub(r"\b\d{1,3}(\.\d+(e\+\d\d?)?|e\+\d\d?)\b", lambda real: f"{float(real[0]):g}", text)
    lines = (re.findall(r"[^\s,;:|&$\\'\"(){}\[\]\ufeff\u200b\x1a]+", line) for line in text.split("\n"))
    return [words for words in lines if not re.fullmatch("[-+]*", "".join(words))]


def _is_title(row: Sequence[str]) -> bool:
    numbers = sum(_is_number(word) or bool(re.fullmatch("[x_].|.[x_]", word)) for word in row)
    return numbers < max(len(row) / 2, 2 * (len(row) == 2)) and not _is_table(row[-1]) and not _is_number(row[0])


def _is_table(word: str) -> bool:
    return bool(re.fullmatch("(0x)?[0-9a-f_]{8,}", word))


def _numbers_of(row: Sequence[str]) -> list[str]:
    """After its label."""
    return list(dropwhile(lambda word: not _is_number(word), row))


def _labelled(rows: Sequence[list[str]], heading: Sequence[str]) -> tuple[list[str], int] | None:
    """The entries of a table that shows its inputs too, and the base in which it counts those."""
    if len(rows) < 2:
        return None
    return _below_inputs(rows) or _beside_inputs(rows, heading) or _in_a_grid(rows)


def _below_inputs(rows: Sequence[list[str]]) -> tuple[list[str], int] | None:
    """A row of inputs above one of outputs; a long table has several such pairs."""
    inputs, outputs = ([word for row in rows[first::2] for word in _numbers_of(row)] for first in (0, 1))
    has_label = not _is_number(rows[0][0])
    if len(rows) % 2 or len(inputs) not in LENGTHS or not (base := _counting_base(inputs)):
        return None
    # With no label, 0 to 7 may also begin a table of 16 entries; then others follow.
    if not (has_label or len(inputs) > 8 or set(outputs) <= set(inputs)):
        return None
    if len(outputs) != len(inputs):
        place = f"position {min(len(inputs), len(outputs))} is the first without a partner"
        raise BadValueError(f"has {len(outputs)} entries below {len(inputs)} inputs: {place}", "Check that row.")
    return outputs, base


def _beside_inputs(rows: Sequence[list[str]], heading: Sequence[str]) -> tuple[list[str], int] | None:
    """A line for each input, in any order. A heading may say which columns they are."""
    lines = [[word for word in row if word not in ("->", "\u2192", "\u21a6")] for row in rows]
    width = Counter(map(len, lines)).most_common(1)[0][0]
    given = next((at for at, word in enumerate(heading) if word in _INPUT_NAMES), None)
    taken = next((at for at, word in enumerate(heading) if word in _OUTPUT_NAMES), None)
    is_named = given is not None and taken is not None and width in (1, len(heading))
    if len(lines) < LENGTHS[0] or not (width == 2 or is_named or (len(lines) >= 16 and width in (3, 4))):
        return None
    given, taken = (given or 0, taken or 0) if is_named else (0, 1)
    inputs = [line[given] for line in lines if len(line) > given]
    if not (is_named or _nearly_counts(inputs, in_order=width > 2) or (width == 2 and _counts(lines, 1))):
        return None
    for line in lines:
        if len(line) <= max(given, taken) or not (_is_number(line[given]) and _is_number(line[taken])):
            raise BadValueError(f"has the line {show(' '.join(line))}", "Give an input and its output on each.")
    ordered = sorted(lines, key=lambda line: (len(digits := line[given].removeprefix("0x").lstrip("0")), digits))
    if not (base := _counting_base([line[given] for line in ordered])):
        raise BadValueError(f"does not have each input from 0 to {len(lines) - 1} once", _IN_COLUMNS)
    if not is_named and any(len(line) > 2 for line in lines):
        raise BadValueError("has further columns beside its inputs and outputs", _IN_COLUMNS)
    if not is_named and ordered != lines and _counts(lines, 1):
        raise BadValueError("may have its inputs in the first column or in the second", _IN_COLUMNS)
    if not is_named and len(lines) == 8 and len({word for line in lines for word in line}) == 16:
        raise BadValueError("can be read as 8 inputs with their outputs, or as 16 entries", _IN_COLUMNS)
    return [line[taken] for line in ordered], base


def _counts(lines: Sequence[list[str]], column: int) -> bool:
    return bool(_counting_base([line[column] if len(line) > column else "?" for line in lines]))


def _nearly_counts(words: Sequence[str], in_order: bool) -> bool:
    """Whether these are the inputs, but for one slip in 16. Entries that are set in columns hardly ever are."""
    bare = [word.removeprefix("0x").lstrip("0") for word in words]
    for style in "dxb":
        wanted = [format(x, style).lstrip("0") for x in range(len(words))]
        found = sum(map(str.__eq__, bare, wanted)) if in_order else len({*bare} & {*wanted})
        if found >= len(words) - (len(words) + 1) // 16:
            return True
    return False


def _in_a_grid(rows: Sequence[list[str]]) -> tuple[list[str], int] | None:
    """As FIPS 197 prints it: the low digit of the input heads each column, and the high one each row."""
    is_marked = re.fullmatch("[x_]0", rows[0][-16:][0])  # x0 to xf above 0x to fx
    columns = [word[1:] for word in rows[0][-16:]] if is_marked else _numbers_of(rows[0])
    body = [[row[0][:-1], *row[1:]] if is_marked else _numbers_of(row) for row in rows[1:]]
    columns = columns[len(columns) % 2 :]  # without the corner
    if len(columns) not in (4, 8, 16, 32) or not (base := _counting_base(columns)) or not all(body):
        return None
    labels = [row[0] for row in body]
    if not (_counting_base(labels) or (base := _counting_base(labels, len(columns)))):
        return None
    if all(len(row) == len(columns) for row in body):
        return None  # no row has a heading: these are entries that happen to count up
    for row in (row for row in body if len(row) != len(columns) + 1):
        raise BadValueError(f"has {len(row) - 1} entries in row {row[0]}, under {len(columns)} headings", "Check it.")
    return [word for row in body for word in row[1:]], base


def _without_names(rows: Sequence[list[str]]) -> list[str]:
    """PEIGEN puts a name before each table, which may look like a number; a spreadsheet has a heading."""
    named = [row for row in rows if len(row) == 2 and _is_table(row[1]) and not _is_table(row[0])]
    if len(named) > 1 or (
        len(rows) > 1 and all(len(row) == 1 and len(row[0]) >= 32 for row in rows[:2]) and _are_whole(rows)
    ):
        names = ", ".join(row[0] for row in named[:5]) + (", ..." if len(named) > 5 else "")
        raise BadValueError(
            f"file holds {len(rows)} tables" + (f" ({names})" if named else ""), "Choose one line of it."
        )
    if named and len(rows) <= 2:
        return named[0][1:]
    has_heading = len(rows) > 1 and not any(_is_number(word) or re.match(r"-?\d", word) for word in rows[0])
    words = [word for row in rows[has_heading:] for word in row]
    if len(rows) >= LENGTHS[0] and set(words) <= {"0", "1"} and 1 < len(rows[1]) <= (16 if has_heading else 8):
        raise BadValueError("has a column for each bit", "Join each input's bits and each output's, as in 0000 1100.")
    return words[1:] if len(words) == 2 and not _is_number(words[0]) else words


def _are_whole(rows: Sequence[list[str]]) -> bool:
    """Whether each line is a permutation of its own, and not a part of one long table."""
    lines = [re.findall("..", row[0]) for row in rows]
    return all(sorted(line) == [f"{x:02x}" for x in range(len(line))] for line in lines)


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"(0x)?[0-9a-f_]+|-?\d\w*[\dul]", word))


def _counting_base(words: Sequence[str], step: int = 1) -> int:
    """The base in which these are 0, step, 2 * step and so on; or 0. Where both fit, it is 10."""
    bare = [word.removeprefix("0x").lstrip("0") for word in words]
    for base, style in ((10, "d"), (16, "x"), (2, "b")):
        if bare == [format(step * x, style).lstrip("0") for x in range(len(words))]:
            return 10 if words[-1].startswith("0x") else base  # beside 0x10, a bare 10 is ten
    return 0


def _from_words(words: Sequence[str], base: int = 10) -> list[int]:
    """Bare numbers are in the base of the table's inputs, or else decimal; but a hex letter makes them all hex."""
    if any(re.fullmatch("[0-9]?[a-f][0-9a-f]?", word) for word in words):
        base = 16
    elif base == 2 and not all(re.fullmatch("[01]+", word) for word in words):
        base = 10
    elif base == 16 and all(map(str.isdigit, words)):
        largest = max(words, key=lambda word: int(word[-16:]))[-16:]
        base = 10 if int(largest) < len(words) <= int(largest, 16) else 16  # as hex, they would be too large
    entries = []
    for index, word in enumerate(words):
        match = re.fullmatch(r"(-?(?:0x[0-9a-f]{1,16}|0b[01]{3,16}|[0-9a-f]{1,16}))u?l?", word)
        try:
            entries.append(int(match[1] if match else "", 0 if re.match("-?0x|0b...", word) else base))
        except ValueError:
            raise BadValueError(f"has {show(word)} at position {index}, which is no number", _FORMS) from None
    return entries


def _from_digits(digits: str) -> list[int]:
    """One digit for each entry or, as PEIGEN has it, two."""
    if stray := re.search("[^0-9a-f]", digits):
        raise BadValueError(f"has {show(stray[0])} at position {stray.start()}, which is no hex digit", _FORMS)
    singles, pairs = [int(digit, 16) for digit in digits], list(bytes.fromhex(digits[: len(digits) // 2 * 2]))
    if len(digits) > LENGTHS[-1]:
        return pairs + [0] * (len(digits) % 2)
    if len(digits) % 2 or len(pairs) < LENGTHS[0] or max(pairs) >= max(len(pairs), 16) + 1:
        return singles
    if (
        (max(pairs) < 16 and len(set(pairs)) > 4 and len(pairs) >= 16)
        or len(set(pairs)) == len(pairs)
        or len(pairs) not in LENGTHS
    ):
        return pairs
    raise BadValueError("can be read with one hex digit for each entry or with two", "Put commas between the entries.")


def _from_truth_tables(words: Sequence[str], top_first: bool) -> list[int] | None:
    """The top output comes first. Input 0 is each table's top bit for LIGHTER, and its bottom bit for PEIGEN."""
    rows = 1 << len(words)
    if rows not in LENGTHS or not all(re.fullmatch(f"[0-9a-f]{{{rows // 4}}}", word) for word in words):
        return None
    columns = [int(word, 16) for word in reversed(words)]
    entries = [sum((column >> row & 1) << bit for bit, column in enumerate(columns)) for row in range(rows)]
    return entries[::-1] if top_first else entries
