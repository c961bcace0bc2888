"""A cipher, by the rules of docs/kinds/ciphers.md."""

from collections.abc import Mapping
from typing import Any

from kernwright.families.cipher.language.program import Program
from kernwright.families.cipher.model.steps import sources_of
from kernwright.families.cipher.spec import CipherSpec
from kernwright.spec.sbox_tables import table_entries
from kernwright.spec.values import integer


def _numbers(value: Any) -> list[int]:
    items = value.replace(",", " ").split() if isinstance(value, str) else value
    return [integer(item) for item in (items if isinstance(items, list | tuple) else [items])]


def _step(written: Mapping[str, Any], block: int) -> dict[str, Any]:
    step = {key.strip().lower().replace("-", "_"): value for key, value in written.items()}
    if "xor_bits" in step:
        rows = step["xor_bits"]
        return {"xor_bits": [_numbers(row) for row in (_numbers(rows) if isinstance(rows, str) else rows)]}
    if "word" not in step:
        return {key: _numbers(table) for key, table in step.items()}
    word, rotate = integer(step["word"]), step.get("rotate", 0)
    if "xor" in step:
        words = {key: _numbers(step[key]) for key in ("xor", "with")}
        return words | {"word": word, "rotate": integer(rotate) % word}
    amounts = _numbers(rotate) if isinstance(rotate, list | tuple) else [integer(rotate)] * (block // word)
    return {"rotate": [amount % word for amount in amounts], "word": word}


def program_of(spec: CipherSpec) -> Program:
    """With the keys of its spec in one spelling. A named schedule's key is by default the shortest that it has."""
    entries = None if spec.sbox is None else table_entries(spec.sbox, 4 if spec.encrypt is None else None)[0]
    steps = None if spec.linear is None else tuple(_step(step, spec.block) for step in spec.linear)
    shortest = {"ublock": spec.block, "present": 80, "gift": 128}.get(spec.key_schedule or "")
    sbox = entries and ("".join(f"{x:x}" for x in entries) if len(entries) == 16 else list(entries))
    normal = spec.model_copy(update={"sbox": sbox, "linear": steps, "key": spec.key or shortest})
    return Program(normal, entries, [tuple(map(tuple, sources_of(step, spec.block))) for step in steps or ()])


def cipher_keys(spec: CipherSpec) -> dict[str, Any]:
    normal = program_of(spec).spec
    return {key: getattr(normal, key) for key in ("sbox", "linear", "key")}
