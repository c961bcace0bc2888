"""The read-only constants of one source file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    symbol: str
    purpose: str
    word_bytes: int
    words: tuple[int, ...]  # signed

    @property
    def size(self) -> int:
        return self.word_bytes * len(self.words)


def signed(value: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


class TablePool:
    """Tables with equal contents are stored once."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._ordinals: Counter[str] = Counter()
        self._tables: dict[tuple[int, tuple[int, ...]], Table] = {}

    def add(self, purpose: str, word_bytes: int, words: Sequence[int]) -> str:
        content = tuple(signed(int(word), 8 * word_bytes) for word in words)
        if (word_bytes, content) not in self._tables:
            symbol = f"{self._prefix}_{purpose}_{self._ordinals[purpose]}"
            self._ordinals[purpose] += 1
            self._tables[word_bytes, content] = Table(symbol, purpose, word_bytes, content)
        return self._tables[word_bytes, content].symbol

    def tables(self) -> list[Table]:
        return list(self._tables.values())
