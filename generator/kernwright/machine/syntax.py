"""An instruction table's text form: printing an instruction, and reading one back.

In `Op.syntax`, `{2:y}` is operand 2 in the style `y`. The style `m` is an address, `b` an address that is a bare
register, `i` an integer and `n` a name. Every other style is a way to name a register.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from string import Formatter
from typing import NamedTuple

from kernwright.machine.ir import Instr, Mem, Op, Operand, Phys, Reg

_ADDRESS, _NAME = r"\[[^\]]*\]", r"\w+"
_PATTERNS = {"m": _ADDRESS, "b": _NAME, "i": r"-?(?:0x[0-9a-f]+|0|[1-9]\d*)", "n": r"[\w.]+"}


class Style(NamedTuple):
    bank: str
    names: Sequence[str]  # by number
    bits: int  # that such a name covers


class InstructionSet:
    def __init__(
        self,
        ops: Mapping[str, Op],
        styles: Mapping[str, Style],
        format_address: Callable[[Mem], str],
        parse_address: Callable[[str], Mem | None] = lambda _: None,
    ) -> None:
        self.ops, self.styles = ops, styles
        self._format_address, self._parse_address = format_address, parse_address
        self._parsed: dict[str, Instr | None] = {}
        self._pieces = {op: _split(op.syntax) for op in ops.values()}
        self._banks = {
            (op, at): styles[x].bank for op, pieces in self._pieces.items() for _, at, x in pieces if x in styles
        }

    def bank_of(self, op: Op, index: int) -> str:
        return self._banks[op, index]

    def bits_of(self, op: Op) -> dict[int, int]:
        """Returns the width of each register operand, by its index."""
        named = ((index, style) for _, index, style in self._pieces[op] if style in self.styles)
        return {index or 0: self.styles[style].bits for index, style in named}

    def name_of(self, place: Phys) -> str:
        return next(style.names[place.number] for style in self.styles.values() if style.bank == place.bank)

    def format(self, instr: Instr, virtual: dict[Reg, str] | None = None) -> str:
        """A register that is still virtual gets a name in `virtual`."""
        names = {} if virtual is None else virtual
        result = ""
        for text, index, style in self._pieces[instr.op]:
            result += text if index is None else text + self._format_operand(instr.operands[index], style, names)
        return result

    def _format_operand(self, operand: Operand, style: str, virtual: dict[Reg, str]) -> str:
        if isinstance(operand, Phys):
            return self.styles[style].names[operand.number]
        if isinstance(operand, Reg):
            return virtual.setdefault(operand, operand.home.symbol if operand.home else f"%{len(virtual)}")
        if not isinstance(operand, Mem):
            return str(operand)
        if isinstance(operand.base, Reg):
            return f"{operand.symbol}[{self._format_operand(operand.base, style, virtual)}{operand.offset:+}]"
        text = self._format_address(operand)
        return text.strip("[]") if style == "b" else text

    def parse(self, text: str) -> Instr | None:
        """The first table entry that matches, or None if the text is no instruction of this set."""
        if text not in self._parsed:
            self._parsed[text] = self._parse(" ".join(text.split()))
        return self._parsed[text]

    def _parse(self, text: str) -> Instr | None:
        for op, pattern, styles in map(_parser, self._by_mnemonic.get(text.partition(" ")[0], ())):
            if match := pattern.fullmatch(text):
                operands = [self._parse_operand(match[f"o{index}"], styles[index]) for index in range(len(op.roles))]
                if None not in operands:
                    return Instr(op, tuple(operand for operand in operands if operand is not None))
        return None

    def _parse_operand(self, text: str, style: str) -> Operand | None:
        if style == "b" or text.startswith("["):
            return self._parse_address(f"[{text}]" if style == "b" else text)
        if style in self.styles:
            bank, names, _ = self.styles[style]
            return Phys(bank, names.index(text)) if text in names else None
        return int(text, 16 if "x" in text else 10) if style == "i" else text

    @cached_property
    def _by_mnemonic(self) -> dict[str, list[Op]]:
        ops = defaultdict(list)
        for op in self._pieces:
            ops[op.syntax.partition(" ")[0]].append(op)
        return ops


@cache
def _parser(op: Op) -> tuple[Op, re.Pattern[str], dict[int, str]]:
    pattern, styles = "", dict[int, str]()
    for text, index, style in _split(op.syntax):
        pattern += re.escape(text)
        if index in styles:
            pattern += f"(?P=o{index})"
        elif index is not None:
            styles[index] = style
            pattern += f"(?P<o{index}>{_PATTERNS.get(style, _NAME)}{'|' + _ADDRESS if index == op.folds else ''})"
    return op, re.compile(pattern), styles


@cache
def _split(syntax: str) -> list[tuple[str, int | None, str]]:
    return [(text, int(field) if field else None, style or "") for text, field, style, _ in Formatter().parse(syntax)]
