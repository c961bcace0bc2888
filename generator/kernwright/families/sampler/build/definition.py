"""A sampler spec, checked: whether it can be built, and if not, what would work."""

from decimal import Decimal
from itertools import pairwise

from kernwright.families.sampler.build.gaussian import tails
from kernwright.families.sampler.spec import MOST_SAMPLES, SamplerSpec
from kernwright.spec.models import MOST_TABLE_ROWS
from kernwright.spec.values import suggestion

_MOST_SORTED, _MOST_BALL_WEIGHT = 4096, 256

# By method: the keys that it needs, and those that it may have.
_KEYS = {
    "uniform": (["bits"], ["subtract_from"]),
    "rejection": (["bits", "bound"], ["keep_bits", "modulo", "subtract_from"]),
    "cbd": (["eta"], ["offset"]),
    "ternary": ([], []),
    "ternary-correlated": ([], []),
    "fixed-weight": (["weight"], []),
    "ball": (["weight"], []),
    "cdt": (["convention", "bits"], ["table", "sigma", "depth", "values"]),
}
_METHOD_KEYS = list(dict.fromkeys(key for needed, optional in _KEYS.values() for key in (*needed, *optional)))


def method_keys(spec: SamplerSpec) -> dict[str, object]:
    return {key: getattr(spec, key) for key in _METHOD_KEYS if getattr(spec, key) is not None}


def _within(spec: SamplerSpec, key: str, low: int, high: int, why: str = "") -> None:
    value = getattr(spec, key)
    if value is not None and not low <= value <= high:
        remedy = f"The nearest that works is {key} = {min(max(value, low), high)}."
        raise spec.error(key, f"{key} = {value} is outside {low} to {high}{why}", remedy)


def checked(spec: SamplerSpec) -> SamplerSpec:
    method = spec.method.replace("_", "-")
    if method not in _KEYS:
        raise spec.error("method", f"unknown method {method[:40]!r}", suggestion(method, _KEYS))
    spec, (needed, optional) = spec.model_copy(update={"method": method}), _KEYS[method]
    if missing := [f"`{key}`" for key in needed if getattr(spec, key) is None]:
        cause = f"the method {method} needs the key{'s' if len(missing) > 1 else ''} {' and '.join(missing)}"
        raise spec.error("method", cause, "`kernwright new sampler` has examples.")
    for key in (key for key in method_keys(spec) if key not in needed + optional):
        remedy = f"Remove it. This method takes: {', '.join(['n', *needed, *optional])}."
        raise spec.error(key, f"`{key}` means nothing to the method {method}", remedy)
    if spec.coeff_bits not in (None, 16, 32):
        raise spec.error("coeff_bits", f"coeff_bits = {spec.coeff_bits} is not 16 or 32", "Write 32, or leave it out.")
    _within(spec, "eta", 1, 16)
    _within(spec, "bits", *{"cdt": (8, 256), "rejection": (1, 32)}.get(method, (1, 31)))
    if method == "rejection":
        _within(spec, "keep_bits", 1, min(spec.bits or 0, 31))
        _within(spec, "bits", 1, 32 if spec.keep_bits else 31, ", without keep_bits")
        _within(spec, "bound", 1, 1 << kept_bits(spec), f": a candidate has {kept_bits(spec)} bits")
        _within(spec, "modulo", 1, 1 << 31)
    elif method == "ball":
        _within(spec, "weight", 1, min(spec.n, _MOST_BALL_WEIGHT), f", with n = {spec.n}")
    elif method == "fixed-weight":
        _within(spec, "n", 2, _MOST_SORTED)
        _within(spec, "weight", 0, (spec.n - 1) // 2 * 2, f": it is even and below n = {spec.n}")
        if (spec.weight or 0) % 2:
            raise spec.error("weight", f"weight = {spec.weight} is odd", "Half are 1 and half -1, so make it even.")
    elif method == "cdt":
        _check_table(spec)
    elif method.startswith("ternary"):
        _within(spec, "n", 2, MOST_SAMPLES)
    return spec


def kept_bits(spec: SamplerSpec) -> int:
    return spec.keep_bits or spec.bits or 0


def compared_bits(spec: SamplerSpec) -> int:
    return (spec.bits or 0) - (spec.convention == "frodo")


def table_of(spec: SamplerSpec) -> list[int]:
    if spec.sigma is None:
        return list(spec.table or ())
    rows = tails(Decimal(spec.sigma), compared_bits(spec), spec.convention == "frodo", spec.depth)
    return [(1 << compared_bits(spec)) - 1 - row for row in rows] if spec.convention == "frodo" else rows


def counting_rows(spec: SamplerSpec) -> list[int]:
    """Without those that no value passes."""
    never = (1 << compared_bits(spec)) - 1 if spec.convention == "frodo" else 0
    return [row for row in table_of(spec) if row != never]


def _check_table(spec: SamplerSpec) -> None:
    if spec.convention not in ("frodo", "falcon"):
        word = spec.convention or ""
        raise spec.error("convention", f"unknown convention {word[:40]!r}", suggestion(word, ["frodo", "falcon"]))
    if (spec.table is None) == (spec.sigma is None) or (spec.depth is not None and spec.sigma is None):
        key = "depth" if spec.depth is not None else "table" if spec.table else "method"
        raise spec.error(key, "a CDT takes either `table`, or `sigma` with an optional `depth`", "Give one of the two.")
    table, bits, rises = table_of(spec), compared_bits(spec), spec.convention == "frodo"
    if len(table) > MOST_TABLE_ROWS:
        raise spec.error(
            "sigma", f"sigma = {spec.sigma} needs {len(table)} rows", f"A table may have {MOST_TABLE_ROWS}."
        )
    for index, row in enumerate(table):
        if not 0 <= row < 1 << bits:
            remedy = f"Rows have {bits} bits{', since one of `bits` is the sign' * rises}, and count from 0."
            raise spec.error("table", f"row {index} of the table, {row}, is not below 2^{bits}", remedy)
    for index, (row, following) in enumerate(pairwise(table), 1):
        if following < row if rises else following > row:
            remedy = f"A {spec.convention} table never {'falls' if rises else 'rises'}. Rows count from 0."
            raise spec.error("table", f"the table is not monotone: row {index}, {following}, follows {row}", remedy)
    if spec.sigma is not None and len(set(table) - {0, (1 << bits) - 1}) == 0:
        cause = f"with sigma = {spec.sigma} and bits = {spec.bits}, every output would be the same"
        raise spec.error("bits", cause, "The probabilities round to nothing. Give more bits.")
    if spec.values is not None and len(spec.values) <= len(counting_rows(spec)):
        remedy = f"Give one for each count from 0 to {len(counting_rows(spec))}."
        raise spec.error("values", f"`values` has only {len(spec.values)} entries", remedy)
