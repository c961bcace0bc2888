"""x86-64's operands and scalar instructions."""

import re
from functools import cache, partial
from typing import ClassVar, NamedTuple

from kernwright.machine.ir import Phys
from kernwright.semantics import lanes
from kernwright.semantics.machine import Handler, Machine
from kernwright.semantics.terms import Term
from kernwright.semantics.x86_vectors import VECTOR_HANDLERS
from kernwright.targets.x86.instructions import RSP, WIDE_INSTRUCTIONS

_STYLE_BITS = {"q": 64, "d": 32, "w": 16, "l": 8, "x": 128, "y": 256, "z": 512}
_SIZES = {"byte": 8, "word": 16, "dword": 32, "qword": 64, "xmmword": 128, "ymmword": 256}
_REGISTERS = {
    name: (Phys(bank, number), _STYLE_BITS[style])
    for style, (bank, names) in WIDE_INSTRUCTIONS.styles.items()
    for number, name in enumerate(names)
} | {f"k{number}": (Phys("mask", number), 64) for number in range(2)}


class _Address(NamedTuple):
    bits: int
    symbol: str
    offset: int
    scaled: tuple[tuple[str, int], ...]


@cache
def _address(operand: str) -> _Address:
    size, _, inside = operand[:-1].partition("[")
    symbol, offset, scaled = "", 0, []
    for word in re.findall(r"-?[\w*]+", inside):
        name, _, scale = word.partition("*")
        if name in _REGISTERS:
            scaled.append((name, int(scale or 1)))
        elif name[0] in "-0123456789":
            offset += int(name, 0)
        elif name != "rip":
            symbol = name
    return _Address(_SIZES.get(size.partition(" ")[0], 0), symbol, offset, tuple(scaled))


def _move(m: "X86", to: str, source: str) -> None:
    m.write(to, m.read(source, m.bits(to)))


def _extend(m: "X86", to: str, source: str, signed: bool) -> None:
    m.write(to, (m.t.sext if signed else m.t.zext)(m.read(source), m.bits(to)))


def _effective_address(m: "X86", to: str, source: str) -> None:
    address, bits = _address(source), m.bits(to)
    start = m.t.constant(address.offset + (m.table(address.symbol) if address.symbol else 0), bits)
    steps = (m.t.shift(m.t.zext(m.read(name), bits), scale.bit_length() - 1) for name, scale in address.scaled)
    m.write(to, lanes.total(m.t, [*steps, start]))


def _arithmetic(m: "X86", to: str, source: str, op: str, keeps: bool = True) -> None:
    a, b = m.read(to), m.read(source, m.bits(to))
    result = m.compare(a, b) if op == "sub" else m.t.apply(op, a, b)
    if op == "mul":
        m.flags = {}
    elif op != "sub":
        m.set_flags(result)
    if keeps:
        m.write(to, result)


def _shift(m: "X86", to: str, amount: str, way: int) -> None:
    x, count = m.read(to), int(amount) % m.bits(to)
    m.write(to, m.t.shift(x, way * count) if way else m.t.sar(x, count))
    m.flags = {}


def _and_not(m: "X86", to: str, a: str, b: str) -> None:
    m.write(to, m.t.apply("and", m.t.inverted(m.read(a)), m.read(b, m.bits(to))))
    m.flags = {}


def _count_ones(m: "X86", to: str, source: str) -> None:
    m.write(to, lanes.ones_in(m.t, m.read(source)))
    m.flags = {}


def _push(m: "X86", source: str) -> None:
    m.registers[RSP] = m.t.constant(top := m.get(RSP, 64).known - 8, 64)
    m.store(top, m.read(source))


def _pop(m: "X86", to: str) -> None:
    m.write(to, m.load(top := m.get(RSP, 64).known, 64))
    m.registers[RSP] = m.t.constant(top + 8, 64)


def _clear_upper(m: "X86") -> None:
    for place in (place for place in m.registers if place.bank == "vec" and place.number < 16):
        m.registers[place] = m.get(place, 128)


_SCALAR_HANDLERS: dict[str, Handler] = {
    "mov": _move,
    "movzx": partial(_extend, signed=False),
    "movsx": partial(_extend, signed=True),
    "movbe": lambda m, to, source: m.write(to, m.t.concat(m.t.lanes(m.read(source), 8)[::-1])),
    "lea": _effective_address,
    **{op: partial(_arithmetic, op=op) for op in ("add", "sub", "and", "or", "xor")},
    "imul": partial(_arithmetic, op="mul"),
    "cmp": partial(_arithmetic, op="sub", keeps=False),
    "test": partial(_arithmetic, op="and", keeps=False),
    **{name: partial(_shift, way=way) for name, way in (("shl", 1), ("shr", -1), ("sar", 0))},
    "shrx": lambda m, to, x, count: m.write(to, m.t.shift(m.read(x), -(m.read(count).known % m.bits(to)))),
    "rorx": lambda m, to, x, count: m.write(to, m.t.rotate(m.read(x), int(count))),
    "andn": _and_not,
    "popcnt": _count_ones,
    "cmovge": lambda m, to, x: m.write(to, m.t.select(m.condition("less"), m.read(to), m.read(x))),
    "cmovs": lambda m, to, x: m.write(to, m.t.select(m.condition("negative"), m.read(x), m.read(to))),
    "push": _push,
    "pop": _pop,
    "vzeroupper": _clear_upper,
    "ret": Machine.leave,
    **dict.fromkeys(("endbr64", "prefetcht0", "prefetcht1"), Machine.rest),
}


class X86(Machine):
    word_bits = 64
    register_bits: ClassVar[dict[str, int]] = {"gpr": 64, "vec": 512, "mask": 64}
    handlers: ClassVar[dict[str, Handler]] = _SCALAR_HANDLERS | VECTOR_HANDLERS
    branches: ClassVar[dict[str, bool]] = {"jz": True, "jnz": False}

    def bits(self, operand: str) -> int:
        return _address(operand).bits if operand[-1] == "]" else _REGISTERS[operand][1]

    def _where(self, address: _Address) -> int:
        start = address.offset + (self.table(address.symbol) if address.symbol else 0)
        return start + sum(self.read(name).signed * scale for name, scale in address.scaled)

    def read(self, operand: str, bits: int = 0) -> Term:
        if operand in _REGISTERS:
            return self.get(*_REGISTERS[operand])
        if operand[-1] == "]":
            return self.load(self._where(address := _address(operand)), address.bits or bits)
        return self.t.constant(int(operand, 0), bits)

    def write(self, operand: str, x: Term) -> None:
        """No instruction here writes less than 32 bits of a register, so the rest is always cleared."""
        if operand[-1] == "]":
            self.store(self._where(_address(operand)), x)
        else:
            self.registers[_REGISTERS[operand][0]] = x
