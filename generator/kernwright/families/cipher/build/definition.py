"""A cipher spec, checked: whether it can be built, and if not, what would work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from kernwright.circuits.circuit import Table
from kernwright.circuits.listings import WrongCircuitError, parse_circuit
from kernwright.circuits.printing import as_lines
from kernwright.circuits.reading import checked_table
from kernwright.families.cipher.build.graph import Graph
from kernwright.families.cipher.build.linear import inverse_of, matrix_of, normal_step
from kernwright.families.cipher.build.traces import FEWEST_KEY_BITS, MOST_KEY_BITS, Schedule, traces_of
from kernwright.families.cipher.language.program import Program
from kernwright.families.cipher.language.syntax import ProgramError
from kernwright.families.cipher.language.words import Matrix
from kernwright.families.cipher.spec import CipherSpec, CipherTuning
from kernwright.spec.values import TARGET_SPELLINGS, BadValueError, suggestion

BLOCKS = (64, 128, 256)
INTERLEAVES = (1, 2, 4)
RATIOS = (1, 2, 4, 8, 16, 32, 64)
STYLES = ("folded", "exact")
_MOST_TWEAK_BITS = 512

# The key sizes that each named schedule defines, by block size.
_KEY_BITS: dict[str, dict[int, tuple[int, ...]]] = {
    "ublock": {128: (128, 256), 256: (256,)},
    "present": {64: (80, 128)},
    "gift": {64: (128,), 128: (128,)},
}


@dataclass(frozen=True)
class Definition:
    spec: CipherSpec  # in normal form
    pinnable: dict[str, Table]  # by the key that pins its circuit
    rounds: Graph
    schedule: Schedule | None
    key_widths: list[int]  # of the round keys
    prepared: dict[tuple[bool, bool], tuple[Graph, Graph]] = field(default_factory=dict)  # what targets have shared

    @property
    def round_keys_bytes(self) -> int:
        return sum(self.key_widths) // 8

    @property
    def tweak_blocks(self) -> int:
        return -(-(self.spec.tweak or 0) // self.spec.block)


@contextmanager
def _blaming(spec: CipherSpec, key: str, subject: str = "") -> Iterator[None]:
    try:
        yield
    except BadValueError as error:
        raise spec.error(key, f"{subject or f'`{key}`'} {error.cause}", error.remedy) from None


def define(written: CipherSpec) -> Definition:
    program, pinnable = checked(written)
    try:
        return Definition(program.spec, pinnable, *traces_of(program))
    except ProgramError as error:
        key, line = error.place
        lines = (getattr(written, key) or "").split("\n") if key != "linear" else []
        if not any(lines):
            raise written.error(key, error.cause, error.remedy) from None
        quoted = "".join(filter(str.isprintable, lines[min(line, len(lines)) - 1].strip()[:100]))
        raise written.error(key, f"in `{key}`, at `{quoted}`: {error.cause}", error.remedy, line) from None


def checked(spec: CipherSpec) -> tuple[Program, dict[str, Table]]:
    """Checks all but the texts. Also returns the S-boxes whose circuits the spec may pin."""
    if spec.block not in BLOCKS:
        remedy = f"Write block = {min(BLOCKS, key=lambda bits: abs(bits - spec.block))}."
        remedy += (
            f" It counts bits, so {spec.block} bytes would be {8 * spec.block}." if 8 * spec.block in BLOCKS else ""
        )
        raise spec.error("block", f"a block of {spec.block} bits is not 64, 128 or 256", remedy)
    _refuse_mixed_forms(spec)
    changes, pinnable, sbox = _key_schedule(spec), {}, None
    if spec.sbox is not None:
        with _blaming(spec, "sbox"):
            sbox = _sbox(spec.sbox, spec.encrypt is None)
        pinnable = {"circuit": sbox} | ({"inverse_circuit": sbox.inverse()} if sbox.is_permutation else {})
        changes["sbox"] = (
            "".join(f"{entry:x}" for entry in sbox.entries) if sbox.input_bits == 4 else list(sbox.entries)
        )
    steps, matrices = list[dict[str, Any]](), list[Matrix]()
    for number, step in enumerate(spec.linear or (), 1):
        with _blaming(spec, "linear", f"step {number} of `linear`"):
            steps.append(normal_step(step, spec.block))
            inverse_of(matrix := matrix_of(steps[-1], spec.block))
            matrices.append(tuple(tuple(spec.block - 1 - bit for bit in terms) for terms in reversed(matrix)))
    changes |= _tuning(spec, spec, "", pinnable) | ({} if spec.linear is None else {"linear": tuple(steps)})
    for name in TARGET_SPELLINGS:
        changes[name] = getattr(spec, name).model_copy(update=_tuning(spec, getattr(spec, name), f"{name}.", pinnable))
    normal = spec.model_copy(update=changes)
    for name in (name for name in TARGET_SPELLINGS if normal.tuning(name, "circuit")[1] == "exact"):
        if getattr(normal, name).inverse_circuit:
            cause = 'a pinned circuit has its complements folded, and circuit = "exact" asks that none are'
            raise spec.error(f"{name}.inverse_circuit", cause, "Remove one of the two.")
    return Program(normal, sbox.entries if sbox else None, matrices), pinnable


def _refuse_mixed_forms(spec: CipherSpec) -> None:
    if spec.encrypt is not None and spec.linear is not None:
        raise spec.error("linear", "`linear` is the short form of `encrypt`, and both are given", "Keep one.")
    if spec.encrypt is None:
        for key, example in (("sbox", '"749cbad8fe160325"'), ("linear", "[{ bits = [...] }]")):
            if getattr(spec, key) is None:
                remedy = f"Add it, as in {key} = {example}, or write the rounds in `encrypt`."
                raise spec.error(key, f"the key `{key}` is missing", remedy)
        for key in (key for key in ("tweak", "round_key") if getattr(spec, key) is not None):
            raise spec.error(key, f"`{key}` means nothing in the short form", "Write the rounds in `encrypt`.")
    for key, low, high in (("tweak", 8, _MOST_TWEAK_BITS), ("round_key", 16, 2 * spec.block)):
        if (bits := getattr(spec, key)) is not None and (bits % 8 or not low <= bits <= high):
            raise spec.error(key, f"`{key}` cannot have {bits} bits", f"Give a multiple of 8 from {low} to {high}.")


def _sbox(value: object, is_short_form: bool) -> Table:
    if not is_short_form:
        return checked_table(value)
    table = checked_table(value, output_bits=4)
    if len(table.entries) != 16:
        remedy = (
            "In the short form it acts on nibbles, so it needs 16. For another size, write the rounds in `encrypt`."
        )
        raise BadValueError(f"has {len(table.entries)} entries", remedy)
    for position, entry in enumerate(table.entries):
        if (first := table.entries.index(entry)) < position:
            cause = f"is not invertible: positions {first} and {position} both hold {entry}"
            raise BadValueError(cause, "Decryption needs each of 0 to 15 once.")
    return table


def _key_schedule(spec: CipherSpec) -> dict[str, Any]:
    if spec.key_schedule is None and spec.schedule is None:
        if spec.key is not None:
            remedy = f"Write a `schedule`, name one of {', '.join(_KEY_BITS)}, or leave `key` out and pass round keys."
            raise spec.error("key", "`key` means nothing without a `key_schedule` or a `schedule`", remedy)
        return {}
    if spec.round_key is not None:
        raise spec.error("round_key", "the schedule decides how wide the round keys are", "Remove `round_key`.")
    if spec.key_schedule is None:
        if spec.key is None or spec.key % 8 or not FEWEST_KEY_BITS <= spec.key <= MOST_KEY_BITS:
            cause = "the key `key` is missing" if spec.key is None else f"a key cannot have {spec.key} bits"
            remedy = f"Give its bits, a multiple of 8 from {FEWEST_KEY_BITS} to {MOST_KEY_BITS}, as in key = 128."
            raise spec.error("schedule" if spec.key is None else "key", cause, remedy)
        return {}
    name = spec.key_schedule
    if spec.schedule is not None:
        raise spec.error("key_schedule", "`key_schedule` names a schedule, and `schedule` writes one", "Keep one.")
    if name not in _KEY_BITS:
        remedy = f"{suggestion(name, _KEY_BITS)} One of your own goes in `schedule`."
        raise spec.error("key_schedule", f"unknown key schedule {name[:40]!r}", remedy)
    if spec.block not in _KEY_BITS[name]:
        cause = f"the {name} schedule is for blocks of {' or '.join(map(str, _KEY_BITS[name]))} bits, not {spec.block}"
        raise spec.error("key_schedule", cause, "Leave it out, and pass round keys to set_round_keys.")
    sizes = _KEY_BITS[name][spec.block]
    if spec.key not in (None, *sizes):
        remedy = f"Write {' or '.join(f'key = {bits}' for bits in sizes)}."
        raise spec.error("key", f"the {name} schedule has no key of {spec.key} bits for this block", remedy)
    return {"key": spec.key or sizes[0]}


def _tuning(spec: CipherSpec, keys: CipherTuning, within: str, pinnable: dict[str, Table]) -> dict[str, Any]:
    if keys.r not in (None, *RATIOS):
        why = (
            "is more than any layout has" if keys.r and keys.r > 0 and keys.r.bit_count() == 1 else "is no power of two"
        )
        remedy = f"Choose from {', '.join(map(str, RATIOS))}, or leave it out."
        raise spec.error(f"{within}r", f"r = {keys.r} {why}", remedy)
    if keys.interleave not in (None, *INTERLEAVES):
        raise spec.error(
            f"{within}interleave", f"interleave = {keys.interleave} is not 1, 2 or 4", "Choose one of them."
        )
    changes: dict[str, Any] = {}
    for key in ("circuit", "inverse_circuit"):
        value, table = getattr(keys, key), pinnable.get(key)
        if (
            table
            and "sbox" in spec.overridden
            and within + key not in spec.overridden
            and _is_for_another(value, table)
        ):
            changes[key] = value = None  # the file pinned it for the file's S-box
        with _blaming(spec, within + key):
            if key == "circuit" and isinstance(value, str) and not set(value.strip()) & set("={\n"):
                if (word := value.strip().lower()) not in STYLES:
                    raise BadValueError("is neither a listing nor a known word", suggestion(word, STYLES))
                changes[key] = word
            elif value is not None:
                if not table:
                    raise BadValueError("has no S-box to belong to", "It pins the table in `sbox`, or its inverse.")
                changes[key] = _pinned(value, table)
    return changes


def _pinned(listing: object, table: Table) -> str:
    try:
        return "; ".join(as_lines(parse_circuit(listing, table).pruned()))
    except WrongCircuitError as error:
        search = "If you changed `sbox`, delete every `circuit` and `inverse_circuit`, and new ones will be searched."
        raise BadValueError(error.cause, f"{error.remedy} {search}") from None


def _is_for_another(pin: object, table: Table) -> bool:
    try:
        parse_circuit(pin, table)
    except BadValueError as error:  # any other means a style, or a fault of its own to report
        return isinstance(error, WrongCircuitError)
    return False
