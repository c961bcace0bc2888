"""Kernels as C99 functions."""

import re
from collections.abc import Iterable, Iterator, Sequence

from kernwright.contracts import Contract
from kernwright.lang.kernel import Kernel
from kernwright.lang.shape import ANY_VECTORS, Shape
from kernwright.machine.allocate import Allocation, RegisterFile
from kernwright.machine.ir import Directive, Function, Instr, Item, Label, Line, Loop, Mem, Phys, Reg
from kernwright.machine.tables import Table, TablePool
from kernwright.targets.c.declarations import declaration
from kernwright.targets.c.lowering import SHAPE, CLowering
from kernwright.targets.c.statements import STATEMENTS, TYPES, VARIABLES
from kernwright.targets.generic.lowering import Lowering
from kernwright.targets.target import CALL_BYTES, Compiled, Frame, Target, block_comment

# The compiler owns a C function's frame, so its size is an allowance, in proportion to the longest loop body.
# The entry point wipes that much after the body has returned. Vectorising compilers spill more.
VECTOR_FACTOR = 2
_BYTES_PER_STATEMENT = 16
_BYTES_PER_ROW = 32
_BODY_BYTES = 384
_ACCESSES_PER_FENCE = 256
_FREE = [STATEMENTS.ops[name] for name in ("cast.uv", "cast.vu", "constant.u", "constant.v")]


def _never(place: Phys, offset: int) -> Instr:
    raise AssertionError("C has as many variables as it needs")


def _move(to: Phys, source: Phys) -> Instr:
    return Instr(STATEMENTS.ops[f"copy.{to.bank}"], (to, source))


def _longest_block(items: Sequence[Item]) -> int:
    """Counts statements, except those that a compiler makes no code for."""
    count = sum(not (isinstance(item, Instr) and item.op in _FREE) for item in items)
    return max([count, *(_longest_block(item.body) for item in items if isinstance(item, Loop))])


class PortableC(Target):
    name = "c"
    title = "portable C99"
    suffix = ".c"
    instruction_set = STATEMENTS
    policy = None
    registers = RegisterFile(dict.fromkeys(TYPES, range(VARIABLES)), {}, _never, _never, _move)

    def shape(self, most_bits: int = ANY_VECTORS) -> Shape:
        return SHAPE

    def lowering(self, kernel: Kernel, tables: TablePool) -> Lowering:
        return CLowering(STATEMENTS, kernel, tables)

    def _argument_places(self, function: Function) -> Sequence[Phys]:
        return ()

    def _frame(self, prefix: str, contract: Contract, allocation: Allocation) -> Frame:
        variables = [] if contract.returns == "void" else [Directive(f"{contract.returns} result;")]
        for bank, c_type in TYPES.items():
            if names := [STATEMENTS.name_of(place) for place in sorted(allocation.used) if place.bank == bank]:
                variables.append(Directive(f"{c_type} {', '.join(names)};"))
        spilled = _BYTES_PER_STATEMENT * _longest_block(allocation.body)
        if contract.is_logic or _has_rows(contract):  # long bodies of few values
            spilled = min(spilled, _BYTES_PER_ROW * len(allocation.used))
        wiped = VECTOR_FACTOR * -(-(_BODY_BYTES + spilled) // 256) * 256
        epilogue: list[Line] = [] if contract.returns == "void" else [Directive("return result;")]
        return Frame([*variables, Directive("")], epilogue, wiped + 2 * CALL_BYTES, 0, wiped)

    def render(self, prefix: str, kernels: Sequence[tuple[Compiled, Sequence[str]]], tables: Sequence[Table]) -> str:
        lines: list[str] = []
        defined: set[str] = set()
        for condition in sorted({kernel.contract.condition for kernel, _ in kernels}):
            group = [(kernel, comment) for kernel, comment in kernels if kernel.contract.condition == condition]
            text = _with_prefix(prefix, "\n".join(self._functions(prefix, group)))
            # An unused static would draw a warning, so each goes with the first group that needs it.
            needed = {table.symbol: _table(table) for table in tables if f"{table.symbol}[" in text}
            body = [*(definition for name, definition in needed.items() if name not in defined), text]
            lines += [f"#ifdef {prefix.upper()}_{condition}", *body, "#endif", ""] if condition else body
            defined.update(needed)
        return "\n".join(lines)

    def _functions(self, prefix: str, kernels: Sequence[tuple[Compiled, Sequence[str]]]) -> Iterator[str]:
        if sizes := [kernel.unwiped_bytes for kernel, _ in kernels if not _is_wiped_by_glue(kernel.contract)]:
            yield stack_wipes(prefix, "wipe_stack", sizes)
        for kernel, comment in kernels:
            yield from [*block_comment(comment), *self._body(prefix, kernel), ""]
            yield from [] if _is_wiped_by_glue(kernel.contract) else [*_entry_point(prefix, kernel), ""]

    def _body(self, prefix: str, kernel: Compiled) -> Iterator[str]:
        linkage, suffix = ("", "") if _is_wiped_by_glue(kernel.contract) else ("static ", "_body")
        yield f"{linkage}{prefix.upper()}_NOINLINE {declaration(prefix, kernel.contract, kernel.symbol + suffix)}"
        yield from ["{", *kernel.text, "}"]

    def _text(self, lines: Sequence[Line]) -> Iterator[str]:
        depth, virtual, accesses = 1, dict[Reg, str](), 0
        for line in lines:
            if isinstance(line, Instr) and line.op is not STATEMENTS.ops["latch"]:
                accesses += Mem in map(type, line.operands)
            else:
                accesses = 0
            if accesses > _ACCESSES_PER_FENCE:
                accesses = 1
                yield f"{'    ' * depth}$FENCE();"
            if isinstance(line, Instr):
                yield from (f"{'    ' * depth}/* {text} */" for text in line.heading)
                depth -= line.op is STATEMENTS.ops["latch"]
                comment = f" /* {line.comment} */" if line.comment else ""
                yield "    " * depth + STATEMENTS.format(line, virtual) + comment
            elif isinstance(line, Directive):
                yield f"    {line.text}".rstrip()
            elif isinstance(line, Label) and not line.is_exit:
                yield "    " * depth + "do {"
                depth += 1


def _with_prefix(prefix: str, text: str) -> str:
    return re.sub(r"\$(\w)", lambda name: f"{prefix.upper() if name[1].isupper() else prefix}_{name[1]}", text)


def _table(table: Table) -> str:
    bits, per_line = 8 * table.word_bytes, 32 // table.word_bytes
    words = [f"0x{word % (1 << bits):0{bits // 4}x}," for word in table.words]
    rows = [f"    {' '.join(words[start : start + per_line])}" for start in range(0, len(words), per_line)]
    return "\n".join([f"static const uint{bits}_t {table.symbol}[{len(words)}] = {{", *rows, "};", ""])


def _is_wiped_by_glue(contract: Contract) -> bool:
    return contract.wiped_by_caller or (not contract.public and _has_rows(contract) and not contract.timing_exceptions)


def _has_rows(contract: Contract) -> bool:
    return any(parameter.kind in ("rows", "samples") for parameter in contract.parameters)


def stack_wipes(prefix: str, name: str, sizes: Iterable[int]) -> str:
    """A function `name_SIZE` for each size."""
    divisor = f"{prefix.upper()}_STACK_DIVISOR"
    lines: list[str] = []
    for size in sorted(set(sizes)):
        lines += [
            f"static {prefix.upper()}_NOINLINE void {prefix}_{name}_{size}_frame(void)",
            "{",
            f"    volatile uint64_t area[{size // 8} / {divisor}];",
            "    size_t i;",
            f"    for (i = 0; i < {size // 8} / {divisor}; i += 4) {{",
            *(f"        area[i{f' + {word}' if word else ''}] = 0;" for word in range(4)),
            "    }",
            "    (void)area[0];",
            "}",
            "",
            f"{prefix.upper()}_ALWAYS_INLINE void {prefix}_{name}_{size}(void)",
            "{",
            f"    {prefix.upper()}_WIPE_STACK_TOP();",
            f"    {prefix}_{name}_{size}_frame();",
            "}",
            "",
        ]
    return "\n".join(lines)


def _entry_point(prefix: str, kernel: Compiled) -> list[str]:
    contract = kernel.contract
    call = f"{kernel.symbol}_body({', '.join(parameter.name for parameter in contract.parameters)});"
    returns = contract.returns != "void"
    return [
        declaration(prefix, contract, kernel.symbol),
        "{",
        f"    {contract.returns} result = {call}" if returns else f"    {call}",
        f"    {prefix}_wipe_stack_{kernel.unwiped_bytes}();",
        *(["    return result;"] if returns else []),
        "}",
    ]
