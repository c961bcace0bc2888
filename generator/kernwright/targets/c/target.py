"""Kernels as C99 functions."""

from collections.abc import Iterable, Iterator, Sequence

from kernwright.arithmetic.modular import BarrettModular, Modular, PlantardModular
from kernwright.asm.allocate import Allocation, RegisterFile
from kernwright.asm.ir import Directive, Function, Instr, Item, Label, Loop, Phys
from kernwright.asm.tables import Table, TablePool
from kernwright.contracts import Contract
from kernwright.targets.c.declarations import declaration
from kernwright.targets.c.integers import CIntegers
from kernwright.targets.c.lanes import CLanes
from kernwright.targets.c.lanes32 import CLanes32
from kernwright.targets.c.rows import CRows
from kernwright.targets.c.statements import STATEMENTS, TYPES, VARIABLES
from kernwright.targets.integers import Integers
from kernwright.targets.lanes import Lanes, Shape
from kernwright.targets.rows import Rows
from kernwright.targets.target import Frame, Kernel, Target, block_comment

# The compiler owns a C function's frame, so its size is an allowance, in proportion to the longest loop body.
# The entry point wipes that much after the body has returned. Vectorising compilers spill more.
_VECTOR_FACTOR = 2
_BYTES_PER_STATEMENT = 16
_BYTES_PER_ROW = 32
_BODY_BYTES = 384
GLUE_BYTES = 1024  # the frames of templated glue, less its work area, and the registers that kernels save
CALL_BYTES = 128  # one call level's own frame

_READ = " | ".join(f"(uint64_t)at[{byte}] << {8 * byte}" for byte in range(8)).replace(
    "| (uint64_t)at[4]", "|\n           (uint64_t)at[4]"
)
_WRITE = "".join(f"    at[{byte}] = (uint8_t)(word >> {8 * byte});\n" for byte in range(8))
_HIDDEN_SIGN = """\
/* All ones if the top bit is set. A compiler that saw a mask might select with a branch. */
static inline uint64_t hidden_sign(uint64_t x)
{
    uint32_t top = (uint32_t)(x >> 63);
#if defined(__GNUC__) || defined(__clang__)
    __asm__("" : "+r"(top));
#else
    const volatile uint32_t hidden = top;
    top = hidden;
#endif
    return 0 - (uint64_t)top;
}
"""
_HELPERS = {
    "sign": _HIDDEN_SIGN,
    "load_bytes": f"static inline uint64_t read64(const uint8_t *at)\n{{\n    return {_READ};\n}}\n",
    "store_bytes": f"static inline void write64(uint8_t *at, uint64_t word)\n{{\n{_WRITE}}}\n",
}


def _never(place: Phys, offset: int) -> Instr:
    raise AssertionError("C has as many variables as it needs")


def _move(to: Phys, source: Phys) -> Instr:
    return Instr(STATEMENTS.ops["copy_row"], (to, source))


def _longest_block(items: Sequence[Item]) -> int:
    return max([len(items), *(_longest_block(item.body) for item in items if isinstance(item, Loop))])


class PortableC(Target):
    name = "c"
    title = "portable C99"
    suffix = ".c"
    instruction_set = STATEMENTS
    core = None
    registers = RegisterFile(dict.fromkeys(TYPES, range(VARIABLES)), {}, _never, _never, _move)

    def modular(self, q: int, lane_bits: int) -> Modular:
        if lane_bits == 32:
            return BarrettModular(q, 32, CLanes32.prices, "mul_high_round")
        return PlantardModular(q, times_price=5, packed=False)

    def shape(self, lane_bits: int, most_lanes: int) -> Shape:
        return CLanes.shape

    def lanes(self, contract: Contract, modular: Modular, tables: TablePool, most_lanes: int) -> Lanes:
        return (CLanes32 if modular.lane_bits == 32 else CLanes)(STATEMENTS, contract, modular, tables)

    def integers(self, rows: Rows, bits: int) -> Integers:
        return CIntegers(rows, bits)

    def rows(self, contract: Contract, tables: TablePool) -> Rows:
        return CRows(STATEMENTS, contract, tables)

    def _argument_places(self, function: Function) -> Sequence[Phys]:
        return ()

    def _frame(self, prefix: str, contract: Contract, allocation: Allocation) -> Frame:
        variables = [] if contract.returns == "void" else [Directive(f"{contract.returns} result;")]
        for bank, c_type in TYPES.items():
            if names := [STATEMENTS.name_of(place) for place in sorted(allocation.used) if place.bank == bank]:
                variables.append(Directive(f"{c_type} {', '.join(names)};"))
        spilled = _BYTES_PER_STATEMENT * _longest_block(allocation.body)
        if _has_rows(contract):  # long bodies of few values
            spilled = min(spilled, _BYTES_PER_ROW * len(allocation.used))
        wiped = -(-(_BODY_BYTES + spilled) // 256) * 256
        epilogue = [Directive("return result;")] * (contract.returns != "void")
        return Frame([*variables, Directive("")], [*epilogue], _VECTOR_FACTOR * wiped + 2 * CALL_BYTES, 0)

    def render(self, prefix: str, kernels: Sequence[tuple[Kernel, Sequence[str]]], tables: Sequence[Table]) -> str:
        lines = []
        used = {line.op for kernel, _ in kernels for line in kernel.lines if isinstance(line, Instr)}
        for name, helper in _HELPERS.items():
            lines += [helper] * (STATEMENTS.ops[name] in used)
        for table in tables:
            bits, per_line = 8 * table.word_bytes, 32 // table.word_bytes
            words = [f"0x{word % (1 << bits):0{bits // 4}x}," for word in table.words]
            rows = [f"    {' '.join(words[start : start + per_line])}" for start in range(0, len(words), per_line)]
            lines += [f"static const uint{bits}_t {table.symbol}[{len(words)}] = {{", *rows, "};", ""]
        if sizes := [wiped_bytes(kernel) for kernel, _ in kernels if not _is_wiped_by_glue(kernel.contract)]:
            lines.append(stack_wipes(prefix, "wipe_stack", sizes))
        for kernel, comment in kernels:
            lines += [*block_comment(comment), *self._body(prefix, kernel), ""]
            lines += [] if _is_wiped_by_glue(kernel.contract) else [*_entry_point(prefix, kernel), ""]
        return "\n".join(lines)

    def _body(self, prefix: str, kernel: Kernel) -> Iterator[str]:
        linkage, suffix = ("", "") if _is_wiped_by_glue(kernel.contract) else ("static ", "_body")
        yield f"{linkage}{prefix.upper()}_NOINLINE {declaration(prefix, kernel.contract, kernel.symbol + suffix)}"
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


def wiped_bytes(kernel: Kernel) -> int:
    return kernel.stack_bytes - 2 * CALL_BYTES


def _is_wiped_by_glue(contract: Contract) -> bool:
    return contract.wiped_by_caller or (not contract.public and _has_rows(contract) and not contract.timing_exceptions)


def _has_rows(contract: Contract) -> bool:
    return any(parameter.kind in ("rows", "samples") for parameter in contract.parameters)


def stack_wipes(prefix: str, name: str, sizes: Iterable[int]) -> str:
    """A function `name_SIZE` for each size."""
    divisor = f"{prefix.upper()}_STACK_DIVISOR"
    lines = [
        "#if defined(__thumb__) && !defined(__ARM_NEON) && !defined(__ARM_FEATURE_MVE)",
        f"#define {divisor} {_VECTOR_FACTOR} /* no vectors to spill */",
        "#else",
        f"#define {divisor} 1",
        "#endif",
    ]
    for size in sorted(set(sizes)):
        lines += [
            "",
            f"static {prefix.upper()}_NOINLINE void {prefix}_{name}_{size}(void)",
            "{",
            f"    volatile uint64_t area[{size // 8} / {divisor}];",
            "    size_t i;",
            f"    for (i = 0; i < {size // 8} / {divisor}; i += 4) {{",
            *(f"        area[i{f' + {word}' * bool(word)}] = 0;" for word in range(4)),
            "    }",
            "    (void)area[0];",
            "}",
        ]
    return "\n".join([*lines, ""])


def _entry_point(prefix: str, kernel: Kernel) -> list[str]:
    contract = kernel.contract
    call = f"{kernel.symbol}_body({', '.join(parameter.name for parameter in contract.parameters)});"
    returns = contract.returns != "void"
    return [
        declaration(prefix, contract, kernel.symbol),
        "{",
        f"    {contract.returns} result = {call}" if returns else f"    {call}",
        f"    {prefix}_wipe_stack_{wiped_bytes(kernel)}();",
        *["    return result;"] * returns,
        "}",
    ]
