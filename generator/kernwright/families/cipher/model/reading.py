"""A cipher, by the rules of docs/ciphers.md."""

from collections.abc import Mapping
from typing import Any

from kernwright.families.cipher.model.cipher import Cipher
from kernwright.families.cipher.model.key_schedules import round_keys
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


class ReferenceCipher(Cipher):
    def __init__(self, spec: CipherSpec) -> None:
        self._schedule, self.table = spec.key_schedule, table_entries(spec.sbox, output_bits=4)[0]
        self.steps = tuple(_step(step, spec.block) for step in spec.linear)
        super().__init__(spec.block, spec.rounds, self.table, self.steps)

    def expand(self, key: bytes) -> bytes:
        assert self._schedule
        return round_keys(self._schedule, key, self.block, self.rounds, self.table)


def cipher_keys(spec: CipherSpec) -> dict[str, Any]:
    """A key's length is by default the shortest that its schedule has."""
    cipher = ReferenceCipher(spec)
    shortest = {"ublock": spec.block, "present": 80, "gift": 128}.get(spec.key_schedule or "")
    return {"sbox": "".join(f"{x:x}" for x in cipher.table), "linear": cipher.steps, "key": spec.key or shortest}
