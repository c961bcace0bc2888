"""A program as text, for `--dump program`."""

from collections.abc import Iterator, Sequence
from typing import Any

from kernwright.arithmetic.modular import Modular
from kernwright.lang.kernel import Kernel
from kernwright.lang.program import At, Constants, Pointer, Repeat, Statement, Value
from kernwright.lang.shape import Shuffle


def program_lines(k: Kernel) -> list[str]:
    """An exclamation mark after a type says that the value is secret."""
    return list(_Printer().lines(k.body, "    "))


class _Printer:
    def __init__(self) -> None:
        self._numbers: dict[Value, int] = {}

    def _text(self, arg: Any) -> str:
        match arg:
            case Value(op="constant"):
                lanes = arg.type.unpack(arg.args[0])
                return f"{lanes[0]:#x}" if len(set(lanes)) == 1 else f"[{' '.join(f'{lane:x}' for lane in lanes)}]"
            case Value():
                return f"%{self._numbers.setdefault(arg, len(self._numbers))}"
            case At():
                return f"{arg.pointer.name}[{arg.offset}:{arg.offset + arg.size}]"
            case Pointer():
                return arg.name
            case Constants():
                return f"{len(arg.words)} words"
            case Modular():
                return f"{arg.method} mod {arg.q}"
            case Shuffle():
                return f"{arg.first}/{arg.second}"
        return str(arg)

    def lines(self, body: Sequence[Statement], indent: str) -> Iterator[str]:
        for each in body:
            if isinstance(each, Repeat):
                yield from self._loop(each, indent)
            elif each.op == "section":
                yield from (f"{indent}# {title}" for title in each.args if title)
            else:
                result = f"{self._text(each)}: {each.type}{'!' if each.is_secret else ''} = "
                remark = each.note or each.name or each.bound
                text = f"{'' if each.has_effect else result}{each.op} {', '.join(map(self._text, each.args))}"
                yield f"{indent}{text}  # {remark}" if remark else f"{indent}{text}".rstrip()

    def _loop(self, loop: Repeat, indent: str) -> Iterator[str]:
        starts = "".join(f", {self._text(each.current)} = {self._text(each.initial)}" for each in loop.carried)
        yield f"{indent}repeat {loop.count}{starts}:"
        yield from self.lines(loop.body, f"{indent}    ")
        for each in loop.carried:
            yield f"{indent}    next {self._text(each.following)}, and in the end {self._text(each.final)}"
