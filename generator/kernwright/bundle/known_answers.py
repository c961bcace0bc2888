"""The generator and the digest that self-tests share with their C."""

from collections.abc import Iterable

_FNV_START, _FNV_PRIME = 2166136261, 16777619
_LCG_FACTOR, _LCG_STEP = 1664525, 1013904223
_WORD = 1 << 32
CONSTANTS = {"fnv": (_FNV_START, _FNV_PRIME), "lcg": (_LCG_FACTOR, _LCG_STEP)}


def digest(values: Iterable[int]) -> str:
    """As a C literal."""
    state = _FNV_START
    for value in values:
        state = (state ^ int(value) % _WORD) * _FNV_PRIME % _WORD
    return f"0x{state:08x}u"


def draws(count: int, state: int, bits: int = 16) -> list[int]:
    return [(state := (state * _LCG_FACTOR + _LCG_STEP) % _WORD) >> 32 - bits for _ in range(count)]


def drawn_bytes(count: int, state: int) -> bytes:
    return bytes(draws(count, state, 8))
