"""Translates the meaning of each entry of an instruction table into a C function, for the interpreter."""

from collections.abc import Iterator, Sequence

from kernwright.machine.ir import Instr, Mem, Op, Operand, Phys
from kernwright.machine.meanings import Lanewise
from kernwright.machine.steps import Access, Indexed, Step, step_of
from kernwright.machine.syntax import InstructionSet
from kernwright.machine.terms import Term, Terms, cone, ones

_REGISTER_BYTES = {"gpr": 8, "mask": 8, "vec": 64}
# `w` is the width of the first operand.
_EXPRESSIONS = {
    **{op: f"{{0}} {sign} {{1}}" for op, sign in zip(("add", "sub", "mul", "and", "or", "xor"), "+-*&|^", strict=True)},
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "select": "{0} ? {1} : {2}",
    "extract": "{0} >> {value}",
    "sext": "({type})extended({0}, {w})",
    "shl": "{1} < {w} ? ({type}){0} << {1} : 0",
    "shr": "{1} < {w} ? {0} >> {1} : 0",
    "sar": "extended({0}, {w}) >> ({1} < {w} ? {1} : {w} - 1)",
    "fused": "fused({0}, {1}, {2})",
}


class _OpenTerms(Terms):
    """Leaves to the run what a proof needs a constant for."""

    def shift_by(self, op: str, x: Term, count: Term) -> Term:
        return self._term(op, x.width, (x, count))

    def chosen(self, choices: Sequence[Term], index: Term) -> Term:
        if index.is_constant:
            return super().chosen(choices, index)
        return self._term("chosen", choices[0].width, (index, self._term("array", choices[0].width, tuple(choices))))

    def fused(self, start: Term, a: Term, b: Term) -> Term:
        return self._term("fused", 64, (start, a, b))

    def loaded(self, address: str, bits: int) -> Term:
        return self.concat([self.variable(address, at // 8, min(bits - at, 64)) for at in range(0, bits, 64)])


def _type(bits: int) -> str:
    return f"u{max(1 << (bits - 1).bit_length(), 8)}"


def _statement(term: Term) -> str:
    names, kind = [f"t{arg.number}" for arg in term.args], _type(max(term.width, 32))
    if term.op == "array":
        return f"const {kind} t{term.number}[] = {{{', '.join(names)}}};"
    if term.op == "const":
        text = f"(u128){term.value >> 64}u << 64 | {term.value & ones(64)}u"
    elif term.op == "var":
        text = f"*(const {_type(term.width)} *)({term.value[0]} + {term.value[1]})"
    elif term.op == "chosen":
        text = f"{names[1]}[{names[0]} % {len(term.args[1].args)}]"
    elif term.op == "concat":
        starts = (sum(arg.width for arg in term.args[:at]) for at in range(len(names)))
        text = " | ".join(f"({kind}){name} << {start}" for name, start in zip(names, starts, strict=True))
    else:
        text = _EXPRESSIONS[term.op].format(*names, w=term.args[0].width, value=term.value, type=kind)
    return f"const {kind} t{term.number} = ({kind})({text}) & ~({kind})0 >> {int(kind[1:]) - term.width};"


def _stores(t: Terms, results: dict[str, Term]) -> Iterator[str]:
    """Computes the results, and writes each at its address."""
    pieces: dict[str, Term] = {}
    for address, result in results.items():
        whole = t.zext(result, -(-result.width // 8) * 8)
        size = min(
            whole.width, 64, *(part.width for part in whole.parts if part.width in (16, 32) and whole.width > 64)
        )
        pieces |= {f"{address} + {at * size // 8}": piece for at, piece in enumerate(t.lanes(whole, size))}
    yield from map(_statement, cone(pieces.values()))
    yield from (f"*({_type(piece.width)} *)({address}) = t{piece.number};" for address, piece in pieces.items())


def _places(accesses: Sequence[Access], stem: str) -> Iterator[str]:
    """Names the address of each operand. What a vector of indices reaches is gathered first."""
    for number, (operand, bits) in enumerate(accesses):
        if not isinstance(operand, Indexed):
            yield f"u8 *{stem}{number} = place(next++);"
        elif operand.indices.bank == "gpr":
            yield f"u8 *{stem}{number} = indexed(next, {operand.scale}); next += 2;"
        else:
            lanes = operand.index_bits // bits
            yield f"u8 {stem}{number}[64]; gather({stem}{number}, next, {operand.scale}, {lanes}); next += 2;"


def _width(access: Access) -> int:
    is_gathered = isinstance(access.operand, Indexed) and access.operand.indices.bank == "vec"
    return access.operand.index_bits if is_gathered else access.bits  # type: ignore[union-attr]


def _body(step: Step) -> Iterator[str]:
    t, op, widths = _OpenTerms(), step.op, list(map(_width, step.inputs))
    yield from [*_places(step.inputs, "in"), *_places(step.outputs, "to")]
    yield from (f"u8 out{number}[64] = {{0}};" for number in range(len(step.outputs)))
    if isinstance(each := op.meaning, Lanewise):
        cut = len(widths) - each.whole
        lanes = [t.loaded(f"in{number} + lane * {each.bits // 8}", each.bits) for number in range(cut)]
        result = each.lane(t, *lanes, *(t.loaded(f"in{number}", 64) for number in range(cut, len(widths))))
        yield f"for (int lane = 0; lane < {widths[0] // each.bits}; lane++) {{"
        yield from [*_stores(t, {f"out0 + lane * {result.width // 8}": result}), "}"]
    else:
        inputs = [t.loaded(f"in{number}", bits) for number, bits in enumerate(widths)]
        results, conditions = step.compute(t, [*inputs, t.loaded(f"&{op.condition}", 1)] if op.condition else inputs)
        outputs = {f"out{number}": result for number, result in enumerate(results)}
        yield from _stores(t, outputs | {f"&{name}": make() for name, make in conditions.items()})
    for number, (to, bits) in enumerate(step.outputs):
        size = _REGISTER_BYTES[to.bank] if isinstance(to, Phys) else bits // 8
        yield f"__builtin_memcpy(to{number}, out{number}, {size});"
    if op.stack:
        yield f"general[STACK_POINTER] += {op.stack};"


def _example(instruction_set: InstructionSet, op: Op) -> Step:
    """Only the kinds and widths of its operands matter."""
    anywhere = Phys("gpr", 0)
    others: dict[str, Operand] = {"i": 0, "l": Mem(anywhere), "s": Mem(anywhere)}
    operands = [
        others[role] if role in others else Phys(instruction_set.bank_of(op, at), at)
        for at, role in enumerate(op.roles)
    ]
    return step_of(Instr(op, tuple(operands)), instruction_set.bits_of(op), anywhere)


def translated(instruction_set: InstructionSet, ops: Sequence[Op]) -> str:
    """Defines `operations`, with a function for each entry."""
    lines: list[str] = []
    for number, op in enumerate(ops):
        lines += [f"static void operation{number}(const operand *next) {{", *_body(_example(instruction_set, op)), "}"]
    names = ", ".join(f"operation{number}" for number in range(len(ops)))
    return "\n".join([*lines, f"static void (*const operations[])(const operand *) = {{{names}}};", ""])
