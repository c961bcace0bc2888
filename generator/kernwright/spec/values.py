"""Values as people write them: `"3329"`, `"2^23 - 2^13 + 1"`, one width for a list, `X^256 + 1`."""

import ast
import difflib
import math
import re
import reprlib
import unicodedata
from collections.abc import Callable, Iterable

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

MOST_EXPRESSION_CHARACTERS = 200
MOST_POLYNOMIAL_CHARACTERS = 400
MOST_BITS = 256  # of any exponent's power, and of any value on the way
MOST_NAME_CHARACTERS = 48
MOST_LIST_ITEMS = 64
LOG2_RAREST = 768  # no chance below 2 to the minus this is estimated

TARGET_SPELLINGS = {
    "c": ("portable", "portablec", "c99"),
    "avx2": ("x8664v3",),
    "avx512": ("x8664v4",),
    "neon": ("aarch64", "arm64"),
    "m4": ("cortexm4", "cortexm4f", "m4f", "cm4", "armv7em"),
}

# A bundle of one of these names would hide a standard header, or could not be stored on Windows.
_RESERVED_NAMES = re.compile(
    r"assert|complex|cpuid|ctype|errno|features|fenv|float|inttypes|limits|locale|math|memory|pthread|setjmp|signal"
    r"|std(align|arg|atomic|bool|def|int|io|lib)|strings?|threads|time|unistd|wchar|aux|con|nul|prn|com\d|lpt\d"
)
_SUPERSCRIPTS = re.compile("\u207b?[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2013": "-", "\u00d7": "*", "\u00b7": "*"})


class BadValueError(ValueError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.cause, self.remedy = cause, remedy


def show(value: object) -> str:
    """Short and printable, whatever the spec holds."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value.bit_length() > MOST_BITS:
        return f"a number of {value.bit_length()} bits"
    return reprlib.repr(value) if isinstance(value, str | int | float) else f"a {type(value).__name__}"


def guess(word: str, choices: Iterable[str]) -> str:
    """A question that names the closest choice, or nothing if none is close."""
    return "".join(f"Did you mean `{close}`? " for close in difflib.get_close_matches(word[:100].lower(), choices, n=1))


def suggestion(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    return f"{guess(word, choices)}The choices are: {', '.join(choices)}."


def target_named(text: str) -> str | None:
    bare = re.sub(r"[\s_-]", "", text.lower())
    return next((name for name, others in TARGET_SPELLINGS.items() if bare in (name, *others)), None)


def _plain(text: str) -> str:
    raised = _SUPERSCRIPTS.sub(lambda match: f"^{match[0]}", text)
    return unicodedata.normalize("NFKC", raised).translate(_TYPOGRAPHY).strip()


def _evaluate(node: ast.expr) -> int:
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return node.value
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        return _evaluate(node.operand) * (-1 if isinstance(node.op, ast.USub) else 1)
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.Pow):
        raise SyntaxError
    left, right = _evaluate(node.left), _evaluate(node.right)
    if isinstance(node.op, ast.Pow):
        if right < 0 or (abs(left).bit_length() - 1) * right > MOST_BITS or right > MOST_BITS:
            raise BadValueError("has an exponent that is negative or too large", f"Keep powers below 2^{MOST_BITS}.")
        return int(left**right)
    return left * right if isinstance(node.op, ast.Mult) else left + (right if isinstance(node.op, ast.Add) else -right)


def integer(value: object) -> int:
    if isinstance(value, int) and not isinstance(value, bool):
        return value
    if isinstance(value, str) and len(value) > MOST_EXPRESSION_CHARACTERS:
        raise BadValueError("is too long", f"An expression may have {MOST_EXPRESSION_CHARACTERS} characters.")
    if isinstance(value, str) and re.fullmatch(r"[\w ()*^+-]+", text := _plain(value)):
        try:
            return _evaluate(ast.parse(text.replace("^", "**"), mode="eval").body)
        except (SyntaxError, RecursionError, MemoryError):
            pass
    raise BadValueError(
        f"must be a whole number, not {show(value)}",
        'Write it as 3329, 0xD01 or "13 * 2^8 + 1", with no separators, names or division.',
    )


def integer_within(low: int, high: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        number = integer(value)
        if not low <= number <= high:
            nearest = min(max(number, low), high)
            raise BadValueError(f"is {show(number)}, outside {low} to {high}", f"The nearest allowed is {nearest}.")
        return number

    return read


def listed(value: object, most: int = MOST_LIST_ITEMS) -> tuple[object, ...]:
    """One item stands for a list of it."""
    items = tuple(value) if isinstance(value, list | tuple) else (value,)
    if len(items) > most:
        raise BadValueError(f"has {len(items)} items", f"It may have {most}.")
    return items


def zero_or_one(value: object) -> int:
    return int(value) if isinstance(value, bool) else integer_within(0, 1)(value)


def _numbers(value: object, most: int = MOST_LIST_ITEMS) -> tuple[object, ...]:
    return listed([item for item in value.split(",") if item.strip()] if isinstance(value, str) else value, most)


def integer_pairs(value: object) -> tuple[tuple[int, int], ...]:
    """One pair stands for a list of it."""
    items = _numbers(value)
    pairs = items if any(isinstance(item, list | tuple) for item in items) or not items else (items,)
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise BadValueError("must be a list of pairs", "For example, [[4, 4], [4095, 4096]].")
    return tuple(sorted({(integer(a), integer(b)) for a, b in map(listed, pairs)}))


def integer_list(most: int) -> Callable[[object], tuple[int, ...]]:
    def read_all(value: object) -> tuple[int, ...]:
        if not (items := _numbers(value, most)):
            raise BadValueError("is empty", "Give at least one number.")
        return tuple(map(integer, items))

    return read_all


def decimal_within(low: float, high: float) -> Callable[[object], str]:
    """Kept as text, so that no digit is lost."""

    def read(value: object) -> str:
        text = str(value).strip() if isinstance(value, str | int | float) else ""
        if not re.fullmatch(r"\d{1,4}(\.\d{1,100})?", text, re.ASCII) or not low <= float(text) <= high:
            raise BadValueError(f"must be a number from {low} to {high}, not {show(value)}", "For example, 3.2.")
        return text

    return read


def integer_set(read: Callable[[object], int]) -> Callable[[object], tuple[int, ...]]:
    return lambda value: tuple(sorted(set(map(read, _numbers(value)))))


def boolean(value: object) -> bool:
    word = str(value).strip().lower() if isinstance(value, str | bool) else ""
    if word not in ("true", "false"):
        raise BadValueError(f"must be true or false, not {show(value)}", "Write true or false.")
    return word == "true"


def _text(value: object, example: str) -> str:
    if not isinstance(value, str):
        raise BadValueError(f"must be text, not {show(value)}", f'For example, "{example}".')
    return value.strip()


def word(value: object) -> str:
    return _text(value, "name").lower()


def bundle_name(value: object) -> str:
    text = _text(value, "my-ring").lower()
    if _RESERVED_NAMES.fullmatch(text):
        raise BadValueError(f"{show(text)} belongs to C or to the operating system", f'Write name = "my-{text}".')
    if len(text) > MOST_NAME_CHARACTERS or not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", text):
        words = re.sub(r"^(?![a-z])", "kw-", "-".join(re.findall("[a-z0-9]+", text)))[:MOST_NAME_CHARACTERS].strip("-")
        raise BadValueError(
            f"{show(text)} cannot be a C prefix and a folder's name",
            f'Use up to {MOST_NAME_CHARACTERS} letters, digits, - and _, a letter first: name = "{words}".',
        )
    return text


def licence(value: object) -> str:
    text = _text(value, "MIT-0")
    try:
        if len(text) <= MOST_EXPRESSION_CHARACTERS and re.fullmatch(r"[A-Za-z0-9 .()+-]+", text):
            return str(canonicalize_license_expression(text))
    except InvalidLicenseExpression:
        pass
    raise BadValueError(
        f"{show(text)} is not an SPDX licence expression",
        'For example, "MIT-0", "Apache-2.0 OR MIT" or "LicenseRef-Proprietary".',
    )


def polynomial(value: object) -> str:
    """In lower case and without spaces, as in `x^256+1`."""
    if len(text := _text(value, "x^n+1")) > MOST_POLYNOMIAL_CHARACTERS:
        raise BadValueError("is too long", f"A modulus must be sparse: up to {MOST_POLYNOMIAL_CHARACTERS} characters.")
    text = (
        re.sub(r"(?<!\d)\s+|\s+(?![\s\d])", "", _plain(text).lower())
        .replace("**", "^")
        .translate(str.maketrans("{}", "()"))
    )
    text = re.sub(r"\((n|\d+)\)", r"\1", text)
    term = r"(\d{1,10}|(\d{1,10}\*?)?x(\^(n|\d{1,9}|\(n/2\)|\(n-\d{1,9}\)))?)"
    if not re.fullmatch(rf"[+-]?{term}([+-]{term})*", text, re.ASCII):
        raise BadValueError(f"{show(value)} is not a polynomial in x", 'For example, "x^n+1" or "x^n-x^(n/2)+1".')
    return text


def probability(value: object) -> str:
    """As a power of two, such as `2^-40`."""
    text = re.sub(r"[\s(){}]", "", _plain(value)).replace("**", "^") if isinstance(value, str) else str(value)
    if power := re.fullmatch(r"(?:2\^-|1/2\^|2\^(?=0$))(\d{1,4}(\.\d{1,20})?)", text, re.ASCII):
        exponent = float(power[1])
    elif re.fullmatch(r"\d*\.?\d+([eE][+-]?\d{1,3})?", text, re.ASCII) and 0 < float(text) <= 1:
        exponent = abs(math.log2(float(text)))
    else:
        raise BadValueError(f"must be a chance above 0 and at most 1, not {show(value)}", 'Write it as "2^-40".')
    if exponent > LOG2_RAREST:
        raise BadValueError("is smaller than can be estimated", f'The nearest allowed is "2^-{LOG2_RAREST}".')
    return f"2^-{round(exponent, 2):g}" if exponent else "2^0"
