"""Kernels as C99 functions."""

from collections.abc import Iterator, Sequence

from kernwright.arithmetic.modular import Modular, PlantardModular
from kernwright.asm.allocate import Allocation, RegisterFile
from kernwright.asm.ir import Directive, Function, Instr, Item, Label, Loop, Phys
from kernwright.asm.tables import Table, TablePool
from kernwright.contracts import Contract
from kernwright.targets.c.declarations import declaration
from kernwright.targets.c.lanes import CLanes
from kernwright.targets.c.statements import STATEMENTS, TYPES, VARIABLES
from kernwright.targets.lanes import Lanes, Shape
from kernwright.targets.target import Frame, Kernel, Target, block_comment

# The compiler owns a C function's frame, so its size is an allowance, in proportion to the longest loop body.
# The entry point wipes that much after the body has returned. Vectorising compilers spill more.
_VECTOR_FACTOR = 2
_BYTES_PER_STATEMENT = 16
_BODY_BYTES = 384
CALL_BYTES = 128  # one call level's own frame


def _never(place: Phys, offset: int) -> Instr:
    raise AssertionError("C has as many variables as it needs")


def _longest_block(items: Sequence[Item]) -> int:
    return max([len(items), *(_longest_block(item.body) for item in items if isinstance(item, Loop))])


class PortableC(Target):
    name = "c"
    title = "portable C99"
    suffix = ".c"
    instruction_set = STATEMENTS
    core = None
    registers = RegisterFile(dict.fromkeys(TYPES, range(VARIABLES)), {}, _never, _never)

    def modular(self, q: int) -> Modular:
        return PlantardModular(q, times_price=5, packed=False)

    def shape(self, most_lanes: int) -> Shape:
        return CLanes.shape

    def lanes(self, contract: Contract, modular: Modular, tables: TablePool, most_lanes: int) -> Lanes:
        return CLanes(STATEMENTS, contract, modular, tables)

    def _argument_places(self, function: Function) -> Sequence[Phys]:
        return ()

    def _frame(self, prefix: str, contract: Contract, allocation: Allocation) -> Frame:
        variables = [] if contract.returns == "void" else [Directive(f"{contract.returns} result;")]
        for bank, c_type in TYPES.items():
            if names := [STATEMENTS.name_of(place) for place in sorted(allocation.used) if place.bank == bank]:
                variables.append(Directive(f"{c_type} {', '.join(names)};"))
        wiped = -(-(_BODY_BYTES + _BYTES_PER_STATEMENT * _longest_block(allocation.body)) // 256) * 256
        epilogue = [Directive("return result;")] * (contract.returns != "void")
        return Frame([*variables, Directive("")], [*epilogue], _VECTOR_FACTOR * wiped + 2 * CALL_BYTES, 0)

    def render(self, prefix: str, kernels: Sequence[tuple[Kernel, Sequence[str]]], tables: Sequence[Table]) -> str:
        lines = [
            "#if defined(__thumb__) && !defined(__ARM_NEON) && !defined(__ARM_FEATURE_MVE)",
            f"#define {prefix.upper()}_STACK_DIVISOR {_VECTOR_FACTOR} /* no vectors to spill */",
            "#else",
            f"#define {prefix.upper()}_STACK_DIVISOR 1",
            "#endif",
            "",
        ]
        for table in tables:
            words = [f"0x{word & 0xFFFFFFFF:08x}," for word in table.words]
            rows = [f"    {' '.join(words[start : start + 8])}" for start in range(0, len(words), 8)]
            lines += [f"static const uint32_t {table.symbol}[{len(words)}] = {{", *rows, "};", ""]
        for size in sorted({_wiped_bytes(kernel) for kernel, _ in kernels}):
            lines += _stack_wipe(prefix, size)
        for kernel, comment in kernels:
            lines += [*block_comment(comment), *self._body(prefix, kernel), "", *_entry_point(prefix, kernel), ""]
        return "\n".join(lines)

    def _body(self, prefix: str, kernel: Kernel) -> Iterator[str]:
        yield f"static {prefix.upper()}_NOINLINE {declaration(prefix, kernel.contract, f'{kernel.symbol}_body')}"
        yield "{"
        depth = 1
        for line in kernel.lines:
            if isinstance(line, Instr):
                yield from (f"{'    ' * depth}/* {text} */" for text in line.heading)
                depth -= line.op is STATEMENTS.ops["latch"]
                yield "    " * depth + STATEMENTS.format(line) + (f" /* {line.comment} */" if line.comment else "")
            elif isinstance(line, Directive):
                yield f"    {line.text}".rstrip()
            elif isinstance(line, Label) and not line.is_exit:
                yield "    " * depth + "do {"
                depth += 1
        yield "}"


def _wiped_bytes(kernel: Kernel) -> int:
    return kernel.stack_bytes - 2 * CALL_BYTES


def _stack_wipe(prefix: str, size: int) -> list[str]:
    words = f"{size // 8} / {prefix.upper()}_STACK_DIVISOR"
    return [
        f"static {prefix.upper()}_NOINLINE void {prefix}_wipe_stack_{size}(void)",
        "{",
        f"    volatile uint64_t area[{words}];",
        "    size_t i;",
        f"    for (i = 0; i < {words}; i += 4) {{",
        *(f"        area[i{f' + {word}' * bool(word)}] = 0;" for word in range(4)),
        "    }",
        "    (void)area[0];",
        "}",
        "",
    ]


def _entry_point(prefix: str, kernel: Kernel) -> list[str]:
    contract = kernel.contract
    call = f"{kernel.symbol}_body({', '.join(parameter.name for parameter in contract.parameters)});"
    returns = contract.returns != "void"
    return [
        declaration(prefix, contract, kernel.symbol),
        "{",
        f"    {contract.returns} result = {call}" if returns else f"    {call}",
        f"    {prefix}_wipe_stack_{_wiped_bytes(kernel)}();",
        *["    return result;"] * returns,
        "}",
    ]
