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
    are_bits: bool = False  # patterns, rather than numbers
    note: str = ""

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

    def add(
        self,
        purpose: str,
        word_bytes: int,
        words: Sequence[int],
        name: str = "",
        are_bits: bool = False,
        note: str = "",
    ) -> str:
        """Its symbol: the `name`, if that is free, or else the name or the purpose with a number."""
        content = tuple(signed(int(word), 8 * word_bytes) for word in words)
        if (word_bytes, content) not in self._tables:
            number = self._ordinals[name or purpose]
            self._ordinals[name or purpose] += 1
            symbol = f"{self._prefix}_{name}" if name and not number else f"{self._prefix}_{name or purpose}_{number}"
            self._tables[word_bytes, content] = Table(symbol, purpose, word_bytes, content, are_bits, note)
        return self._tables[word_bytes, content].symbol

    def add_vector(self, word_bytes: int, words: Sequence[int], are_bits: bool = False) -> str:
        """One that has the same word throughout is named after it, so that an instruction shows its value."""
        name = ""
        if len(set(words)) == 1:
            bits = 8 * word_bytes
            value = f"{words[0] % (1 << bits):#x}" if are_bits else str(signed(words[0], bits)).replace("-", "minus_")
            name = f"all{bits}_{value}"
        return self.add("constant", word_bytes, words, name or ("byte_order" if word_bytes == 1 else ""), are_bits)

    def tables(self) -> list[Table]:
        return list(self._tables.values())
