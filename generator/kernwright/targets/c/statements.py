"""C statements as an instruction table.

They assume two's complement narrowing and an arithmetic right shift, which the generated file checks as it compiles.
None compares or divides a secret, and every product goes through a macro that suits the CPU. `$` stands for the
bundle's prefix, before a name from `templates/bundle/internal.h.j2`.
"""

import re

from kernwright.asm.ir import Mem, Op, Phys, Timing
from kernwright.asm.syntax import InstructionSet

VARIABLES = 1024  # per type; never exhausted, so nothing spills
TYPES = {"v": "int32_t", "u": "uint32_t", "s": "uint64_t", "d": "double", "i": "size_t"}

_STATEMENTS = {
    **dict.fromkeys(("load", "load_short", "load_lane_bytes"), ("{0:v} = {1:m};", "wl")),
    **dict.fromkeys(("store", "store_short"), ("{0:m} = (int16_t){1:v};", "sr")),
    "wipe": ("*(volatile int16_t *)&{0:m} = 0;", "s"),
    "load_word": ("{0:u} = {1:m};", "wl"),
    "load_byte": ("{0:u} = {1:m};", "wl"),
    "store_byte": ("{0:m} = (uint8_t){1:u};", "sr"),
    "zero": ("{0:v} = 0;", "w"),
    "splat": ("{0:v} = {1:i};", "wi"),
    "word": ("{0:u} = {1:i}u;", "wi"),
    "copy_vector": ("{0:v} = {1:v};", "wr"),
    "add": ("{0:v} = {1:v} + {2:v};", "wrr"),
    "sub": ("{0:v} = {1:v} - {2:v};", "wrr"),
    "plantard": ("{0:v} = ($IMUL((int32_t)$MUL((uint32_t){1:v}, {2:u}) >> 16, {3:i}) + {4:i}) >> 16;", "wrrii"),
    "lift": ("{0:v} = (int32_t)($MUL(($MUL((uint32_t){1:v}, {2:i}u) + {3:i}u) >> 16, {4:i}u) >> 16);", "wriii"),
    "product": ("{0:v} = $IMUL({1:v}, {2:v});", "wrr"),
    "add_product": ("{0:v} += $IMUL({1:v}, {2:v});", "xrr"),
    "zero64": ("{0:s} = 0;", "w"),
    "add_square": ("{0:s} += (uint32_t)$IMUL({1:v}, {1:v});", "xr"),
    "return64": ("result = {0:s};", "r"),
    "largest_allowed": ("{0:v} = {1:n} < 0 ? -1 : {1:n} > 65535 ? 65535 : {1:n} - 1;", "wi"),
    "add_excess": ("{0:v} |= ({1:v} - {2:v}) | ({1:v} + {2:v});", "xrr"),
    "return_sign": ("result = (int)$top_bit((uint32_t){0:v});", "r"),
    "shift_left": ("{0:u} = {1:u} << {2:i};", "wri"),
    "shift_right": ("{0:u} = {1:u} >> {2:i};", "wri"),
    "or_left": ("{0:u} = {1:u} | {2:u} << {3:i};", "wrri"),
    "or_right": ("{0:u} = {1:u} | {2:u} >> {3:i};", "wrri"),
    "extract": ("{0:u} = {1:u} >> {2:i} & {3:i}u;", "wrii"),
    "unsigned": ("{0:u} = (uint32_t){1:v};", "wr"),
    "signed": ("{0:v} = (int32_t){1:u};", "wr"),
    "scale": ("{0:u} = $MUL({1:u}, {2:i}u) + {3:i}u;", "wrii"),
    "scale_wide": ("{0:u} = $MUL({1:u}, {2:i}u) + ($MUL({1:u}, {3:i}u) >> 16) + {4:i}u;", "wriii"),
    "store_lane_bytes": ("{0:m} = (uint8_t){1:v};", "sr"),
    "shl": ("{0:v} = (int16_t)((uint32_t){1:v} << {2:i});", "wri"),
    "shr": ("{0:v} = (uint16_t){1:v} >> {2:i};", "wri"),
    "and_lane": ("{0:v} = {1:v} & {2:v};", "wrr"),
    "store.32": ("{0:m} = {1:v};", "sr"),
    "wipe.32": ("*(volatile int32_t *)&{0:m} = 0;", "s"),
    "shl.32": ("{0:v} = (int32_t)((uint32_t){1:v} << {2:i});", "wri"),
    "shr.32": ("{0:v} = (int32_t)((uint32_t){1:v} >> {2:i});", "wri"),
    "sar.32": ("{0:v} = {1:v} >> {2:i};", "wri"),
    "mul.32": ("{0:v} = (int32_t)$MUL((uint32_t){1:v}, (uint32_t){2:v});", "wrr"),
    "mul_sub.32": ("{0:v} = (int32_t)((uint32_t){1:v} - $MUL((uint32_t){2:v}, (uint32_t){3:v}));", "wrrr"),
    "mul_high.32": ("{0:v} = (int32_t)($IMUL_WIDE({1:v}, {2:v}) >> 32);", "wrr"),
    "mul_high_round.32": ("{0:v} = (int32_t)(($IMUL_WIDE({1:v}, {2:v}) + 0x80000000u) >> 32);", "wrr"),
    "product.32": ("{0:s} = $IMUL_WIDE({1:v}, {2:v});", "wrr"),
    "add_product.32": ("{0:s} += $IMUL_WIDE({1:v}, {2:v});", "xrr"),
    "extend": ("{0:s} = $extend({1:v});", "wr"),
    "low_word": ("{0:v} = (int32_t)(uint32_t){1:s};", "wr"),
    "largest_allowed.32": ("{0:v} = {1:n} < 0 ? -1 : {1:n} - 1;", "wi"),
    "row": ("{0:s} = UINT64_C({1:n});", "wi"),
    "copy_row": ("{0:s} = {1:s};", "wr"),
    "load_row": ("{0:s} = {1:m};", "wl"),
    "store_row": ("{0:m} = {1:s};", "sr"),
    "wipe_row": ("*(volatile uint64_t *)&{0:m} = 0;", "s"),
    "load_bytes": ("{0:s} = $read64(&{1:m});", "wl"),
    "store_bytes": ("$write64(&{0:m}, {1:s});", "sr"),
    "store_low16": ("{0:m} = (int16_t){1:s};", "sr"),
    "store_low32": ("{0:m} = (int32_t){1:s};", "sr"),
    "add.64": ("{0:s} = {1:s} + {2:s};", "wrr"),
    "sub.64": ("{0:s} = {1:s} - {2:s};", "wrr"),
    "mul.64": ("{0:s} = $MUL((uint32_t){1:s}, (uint32_t){2:s});", "wrr"),
    "shl.64": ("{0:s} = $SHL64({1:s}, {2:i});", "wri"),
    "shr.64": ("{0:s} = {1:s} >> {2:i};", "wri"),
    "sign": ("{0:s} = $sign_mask({1:s});", "wr"),
    "count_negative": ("{0:x} += (size_t)({1:s} >> 63);", "xr"),
    "return_index": ("result = {0:x};", "r"),
    "not": ("{0:s} = ~{1:s};", "wr"),
    "and": ("{0:s} = {1:s} & {2:s};", "wrr"),
    "or": ("{0:s} = {1:s} | {2:s};", "wrr"),
    "xor": ("{0:s} = {1:s} ^ {2:s};", "wrr"),
    "andn": ("{0:s} = {1:s} & ~{2:s};", "wrr"),
    "mask": ("{0:s} = {1:s} & UINT64_C({2:n});", "wri"),
    "xor_left": ("{0:s} = {1:s} ^ $SHL64({2:s}, {3:i});", "wrri"),
    "xor_right": ("{0:s} = {1:s} ^ {2:s} >> {3:i};", "wrri"),
    "rotate": ("{0:s} = {1:s} >> {2:i} | {1:s} << (64 - {2:i});", "wri"),
    **{
        f"{name}.u": (f"{{0:u}} = {{1:u}} {sign} {{2:u}};", "wrr")
        for name, sign in {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^"}.items()
    },
    **{
        f"{name}_halves.u": (
            f"{{0:u}} = (({{1:u}} {sign} {{2:u}}) & 0xffffu) | (({{1:u}} >> 16) {sign} ({{2:u}} >> 16)) << 16;",
            "wrr",
        )
        for name, sign in (("add", "+"), ("sub", "-"))
    },
    "mul.u": ("{0:u} = $MUL({1:u}, {2:u});", "wrr"),
    "copy.u": ("{0:u} = {1:u};", "wr"),
    "shr_each.u": ("{0:u} = {1:u} >> {2:u};", "wrr"),
    "sar.u": ("{0:u} = (uint32_t)((int32_t){1:u} >> {2:i});", "wri"),
    "mul_high.u": ("{0:u} = (uint32_t)($MUL_WIDE({1:u}, {2:u}) >> 32);", "wrr"),
    "mul_add.u": ("{0:u} += $MUL({1:u}, {2:u});", "xrr"),
    "add_low_pairs.u": ("{0:u} += $MUL({1:u}, {2:u}) + $MUL({1:u} >> 16, {2:u} >> 16);", "xrr"),
    "add_pairs.u": (
        "{0:u} += (uint32_t)$IMUL((int32_t)(int16_t){1:u}, (int16_t){2:u})"
        " + (uint32_t)$IMUL((int32_t){1:u} >> 16, (int32_t){2:u} >> 16);",
        "xrr",
    ),
    "load_by8.u": ("{0:u} = $read32(&{1:m});", "wl"),
    "load_by16.u": ("{0:u} = (uint16_t){1:m} | (uint32_t)(&{1:m})[1] << 16;", "wl"),
    "load16.u": ("{0:u} = (uint32_t)(int16_t){1:m};", "wl"),
    "store_by8.u": ("$write32(&{0:m}, {1:u});", "sr"),
    "store_by16.u": ("{0:m} = (uint16_t){1:u}, (&{0:m})[1] = (uint16_t)({1:u} >> 16);", "sr"),
    "store_by32.u": ("{0:m} = {1:u};", "sr"),
    "store16.u": ("{0:m} = (int16_t){1:u};", "sr"),
    "wipe_byte": ("*(volatile uint8_t *)&{0:m} = 0;", "s"),
    "index.u": ("{0:x} = {1:x} + (size_t){2:u};", "wrr"),
    "zero_real": ("{0:d} = 0;", "w"),
    "load_real": ("{0:d} = {1:m};", "wl"),
    "load_real_bytes": ("{0:d} = $real_of($read64(&{1:m}));", "wl"),
    "store_real": ("{0:m} = {1:d};", "sr"),
    "add_reals": ("{0:d} = {1:d} + {2:d};", "wrr"),
    "mac_reals": ("{0:d} += {1:d} * {2:d};", "xrr"),
    "msc_reals": ("{0:d} -= {1:d} * {2:d};", "xrr"),
    "constant": ("{0:x} = {1:i};", "wi"),
    "count": ("{0:x} = {1:n};", "wi"),
    "copy": ("{0:x} = {1:x};", "wr"),
    "index": ("{0:x} = {1:x} + (size_t){2:m};", "wrl"),
    "add_constant": ("{0:x} += {1:i};", "xi"),
    "sub_constant": ("{0:x} -= {1:i};", "xi"),
    "skip": ("if ({0:x} != 0)", "r"),
    "latch": ("}} while (--{0:x} != 0);", "x"),
}


# The statements that can leave a single bit or a mask. Each has a twin, `NAME.hidden`, with value barriers.
NARROWING = (
    *("shift_left", "shift_right", "extract", "and.u", "sar.u"),
    *("shl", "shr", "and_lane", "shl.32", "shr.32", "sar.32"),
    *("shl.64", "shr.64", "mask", "and", "andn"),
)
_BARRIERS = {"u": "$hide32", "v": "$hide_signed", "s": "$hide64"}


def _behind_barriers(syntax: str) -> str:
    """The inner barrier keeps a compiler from seeing a comparison, and the outer one from seeing a choice."""
    result, expression = syntax.removesuffix(";").split(" = ")
    barrier = _BARRIERS[result[-2]]
    expression = re.sub(r"\{1:\w\}", rf"{barrier}(\g<0>)", expression)
    return f"{result} = {barrier}({expression});"


_STATEMENTS |= {f"{name}.hidden": (_behind_barriers(_STATEMENTS[name][0]), _STATEMENTS[name][1]) for name in NARROWING}
_STATEMENTS |= {  # these two occur in loops that compilers vectorise
    "extract.hidden": ("{0:u} = $one_bit32({1:u}, {2:i}, {3:i}u);", "wrii"),
    "mask.hidden": ("{0:s} = $one_bit64({1:s}, UINT64_C({2:n}));", "wri"),
}


def _format_element(address: Mem) -> str:
    assert isinstance(address.base, Phys)
    return f"{address.symbol}[i{address.base.number}{f' + {address.offset}' if address.offset else ''}]"


STATEMENTS = InstructionSet(
    {
        name: Op(syntax, roles, Timing(1, ()), "copy" if "copy" in name else "")
        for name, (syntax, roles) in _STATEMENTS.items()
    },
    {"x" if bank == "i" else bank: (bank, [f"{bank}{number}" for number in range(VARIABLES)]) for bank in TYPES},
    _format_element,
)
