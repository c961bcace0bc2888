"""The operands and scalar instructions that 32-bit and 64-bit Arm share."""

from abc import abstractmethod
from functools import partial
from typing import ClassVar

from kernwright.machine.ir import Phys
from kernwright.semantics.machine import Handler, Machine
from kernwright.semantics.terms import Term


class Arm(Machine):
    @abstractmethod
    def register(self, operand: str) -> tuple[Phys, int]:
        """With the bits that the name covers."""

    def address(self, operand: str) -> int:
        base, _, offset = operand.strip("[]").partition(", #")
        return self.read(base).known + int(offset or 0)

    def read(self, operand: str, bits: int = 0) -> Term:
        return self.t.constant(int(operand[1:], 0), bits) if operand[0] == "#" else self.get(*self.register(operand))

    def write(self, operand: str, x: Term) -> None:
        self.registers[self.register(operand)[0]] = x

    def shifted(self, operand: str, bits: int, shift: str = "") -> Term:
        x = self.read(operand, bits)
        if not shift:
            return x
        kind, amount = shift[:3], int(shift.partition("#")[2])
        if kind in ("lsl", "lsr"):
            return self.t.shift(x, amount if kind == "lsl" else -amount)
        return self.t.sar(x, amount) if kind == "asr" else self.t.rotate(x, amount)

    branches: ClassVar[dict[str, bool]] = {"beq": True, "bne": False, "b.eq": True, "b.ne": False}


def _binary(m: Arm, to: str, a: str, b: str, shift: str = "", *, op: str, inverts: bool = False) -> None:
    first = m.read(a)
    second = m.shifted(b, first.width, shift)
    m.write(to, m.t.apply(op, first, m.t.inverted(second) if inverts else second))


def _shift(m: Arm, to: str, x: str, amount: str, kind: str) -> None:
    """A register's amount counts modulo the width on AArch64, and modulo 256 on the M4."""
    count = m.read(amount, 32).known % (m.register(to)[1] if m.word_bits == 64 else 256)
    m.write(to, m.shifted(x, 0, f"{kind} #{count}"))


def _compare(m: Arm, a: str, b: str) -> Term:
    return m.compare(first := m.read(a), m.read(b, first.width))


def _load(m: Arm, to: str, address: str, bits: int = 0, signed: bool = False) -> None:
    x = m.load(m.address(address), bits or m.register(to)[1])
    m.write(to, m.t.sext(x, 32) if signed else x)


def store(m: Arm, *operands: str, bits: int = 0) -> None:
    x = m.t.concat(map(m.read, operands[:-1]))
    m.store(m.address(operands[-1]), m.t.zext(x, bits or x.width))


def _set_top(m: Arm, to: str, value: str, *_: str) -> None:
    m.write(to, m.t.concat([m.t.zext(m.read(to), 16), m.read(value, 16)]))


def _field(m: Arm, to: str, x: str, low: str, width: str) -> None:
    m.write(to, m.t.extract(m.read(x), int(low[1:]), int(width[1:])))


SHARED_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("mov", "movw", "vmov", "fmov"), lambda m, to, x: m.write(to, m.read(x, m.register(to)[1]))),
    **dict.fromkeys(("movt", "movk"), _set_top),
    **{name: partial(_binary, op=name) for name in ("add", "sub", "mul", "and")},
    **{name: partial(_binary, op=op) for name, op in (("orr", "or"), ("eor", "xor"))},
    **{name: partial(_binary, op=op, inverts=True) for name, op in (("bic", "and"), ("orn", "or"))},
    "mvn": lambda m, to, x: m.write(to, m.t.inverted(m.read(x))),
    **{kind: partial(_shift, kind=kind) for kind in ("lsl", "lsr", "asr", "ror")},
    "ubfx": _field,
    "cmp": _compare,
    "subs": lambda m, to, a, b: m.write(to, _compare(m, a, b)),
    "ldr": _load,
    "ldrb": partial(_load, bits=8),
    "ldrh": partial(_load, bits=16),
    "ldrsh": partial(_load, bits=16, signed=True),
    **dict.fromkeys(("str", "strd", "stp"), store),
    "strb": partial(store, bits=8),
    "strh": partial(store, bits=16),
    "table_address": lambda m, to, symbol: m.write(to, m.t.constant(m.table(symbol), m.word_bits)),
}
