"""The x86-64 instructions that kernels use, in Intel syntax.

Timings follow Zen 3 and 4 for ports, with a multiply latency between theirs and Intel's.
"""

import re
from dataclasses import replace

from kernwright.asm.ir import Mem, Op, Phys, Timing
from kernwright.asm.syntax import InstructionSet

_LEGACY = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"]
_QUADS = [f"r{name}" for name in _LEGACY] + [f"r{number}" for number in range(8, 16)]
_DOUBLES = [f"e{name}" for name in _LEGACY] + [f"r{number}d" for number in range(8, 16)]
RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 = (Phys("gpr", n) for n in range(16))

_SCALAR = Timing(1, ("i0", "i1", "i2"))
_ALU = Timing(1, ("v1", "v2", "v0", "v3"))
_MULTIPLY = Timing(4, ("v0", "v3"))
_SHUFFLE = Timing(1, ("v2", "v1"))
_CROSSING = Timing(3, ("v1",))
_LOAD = Timing(4, ("l0", "l1"))
_STORE = Timing(4, ("s",))


def _three(mnemonic: str, timing: Timing, commutes: bool = True, suffix: str = "") -> Op:
    return Op(mnemonic + " {0:y}, {1:y}, {2:y}" + suffix, "wrr", timing, size=32, folds=2, commutes=commutes)


def _immediate(mnemonic: str, timing: Timing) -> Op:
    return Op(mnemonic + " {0:y}, {1:y}, {2:i}", "wri", timing)


# These exist for 256-bit vectors, and under the same name with `.x` for 128-bit ones.
_ANY_WIDTH = {
    "zero": Op("vpxor {0:y}, {0:y}, {0:y}", "w", _ALU),
    "copy_vector": Op("vmovdqa {0:y}, {1:y}", "wr", _ALU),
    "load": Op("vmovdqu {0:y}, {1:m}", "wl", _LOAD, "copy", size=32),
    "store": Op("vmovdqu {0:m}, {1:y}", "sr", _STORE, "copy", size=32),
    "broadcast32": Op("vpbroadcastd {0:y}, dword ptr {1:m}", "wl", _LOAD, size=4),
    "add": _three("vpaddw", _ALU),
    "sub": _three("vpsubw", _ALU, commutes=False),
    "add32": _three("vpaddd", _ALU),
    "add64": _three("vpaddq", _ALU),
    "and": _three("vpand", _ALU),
    "or": _three("vpor", _ALU),
    "min_unsigned": _three("vpminuw", _ALU),
    "max_unsigned": _three("vpmaxuw", _ALU),
    "greater": _three("vpcmpgtw", _ALU, commutes=False),
    "abs": Op("vpabsw {0:y}, {1:y}", "wr", _ALU),
    "mul": _three("vpmullw", _MULTIPLY),
    "mul_high": _three("vpmulhw", _MULTIPLY),
    "mul_high_unsigned": _three("vpmulhuw", _MULTIPLY),
    "mul_round": _three("vpmulhrsw", _MULTIPLY),
    "dot_words": _three("vpmaddwd", _MULTIPLY),
    "dot_bytes": _three("vpmaddubsw", _MULTIPLY, commutes=False),
    "shl": _immediate("vpsllw", _SHUFFLE),
    "shr": _immediate("vpsrlw", _SHUFFLE),
    "sar": _immediate("vpsraw", _SHUFFLE),
    "shr64": _immediate("vpsrlq", _SHUFFLE),
    "shr_bytes": _immediate("vpsrldq", _SHUFFLE),
    "shuffle_bytes": _three("vpshufb", _SHUFFLE, commutes=False),
    "pack_unsigned": _three("vpackuswb", _SHUFFLE, commutes=False),
    "pack_signed": _three("vpacksswb", _SHUFFLE, commutes=False),
    **{
        f"unpack_{half}{bits}": _three(f"vpunpck{half[0]}{unit}", _SHUFFLE, commutes=False)
        for half in ("low", "high")
        for bits, unit in ((16, "wd"), (32, "dq"), (64, "qdq"))
    },
}

_VECTOR = {
    **_ANY_WIDTH,
    **{
        f"{name}.x": replace(op, syntax=op.syntax.replace(":y", ":x"), size=min(op.size, 16))
        for name, op in _ANY_WIDTH.items()
    },
    "low_chunks": Op("vinserti128 {0:y}, {1:y}, {2:x}, 1", "wrr", _SHUFFLE),
    "high_chunks": _three("vperm2i128", _CROSSING, commutes=False, suffix=", 49"),
    "permute64": _immediate("vpermq", _CROSSING),
    "permute32": _three("vpermd", _CROSSING, commutes=False),
    "high_chunk": Op("vextracti128 {0:x}, {1:y}, 1", "wr", _CROSSING),
    "broadcast64": Op("vpbroadcastq {0:y}, qword ptr {1:m}", "wl", _LOAD, size=8),
    "broadcast128": Op("vbroadcasti128 {0:y}, xmmword ptr {1:m}", "wl", _LOAD, size=16),
    "load_high_chunk": Op("vinserti128 {0:y}, {1:y}, xmmword ptr {2:m}, 1", "wrl", _LOAD, size=16),
    "store_high_chunk": Op("vextracti128 xmmword ptr {0:m}, {1:y}, 1", "sr", _STORE, size=16),
    "store_low64": Op("vmovq qword ptr {0:m}, {1:x}", "sr", _STORE, size=8),
    "store_high64": Op("vmovhps qword ptr {0:m}, {1:x}", "sr", _STORE, size=8),
    "low64": Op("vmovq {0:q}, {1:x}", "wr", _CROSSING),
    "low16": Op("vpextrw {0:d}, {1:x}, 0", "wr", _CROSSING),
    "byte_signs": Op("vpmovmskb {0:d}, {1:y}", "wr", _CROSSING),
    "clear_upper": Op("vzeroupper", "", _ALU, "clear_upper"),
}

_GENERAL = {
    "copy": Op("mov {0:q}, {1:q}", "wr", _SCALAR, "copy"),
    "constant": Op("mov {0:d}, {1:i}", "wi", _SCALAR, "copy"),
    "address": Op("lea {0:q}, [rip+{1:n}]", "wi", _SCALAR, "address"),
    "load_scalar": Op("mov {0:q}, qword ptr {1:m}", "wl", _LOAD, "copy", size=8),
    "store_scalar": Op("mov qword ptr {0:m}, {1:q}", "sr", _STORE, "copy", size=8),
    "store32": Op("mov dword ptr {0:m}, {1:d}", "sr", _STORE, size=4),
    "add_constant": Op("add {0:q}, {1:i}", "xi", _SCALAR, "add", flags="w"),
    "count_down": Op("sub {0:q}, {1:i}", "xi", _SCALAR, "sub", flags="w"),
    "compare_constant": Op("cmp {0:q}, {1:i}", "ri", _SCALAR, "sub", flags="w"),
    "compare32": Op("cmp {0:d}, {1:d}", "rr", _SCALAR, flags="w"),
    "select_not_less": Op("cmovge {0:d}, {1:d}", "xr", _SCALAR, flags="r"),
    "branch_nonzero": Op("jnz {0:n}", "i", _SCALAR, "branch_nonzero", flags="r"),
    "branch_zero": Op("jz {0:n}", "i", _SCALAR, "branch_zero", flags="r"),
    "push": Op("push {0:q}", "r", _STORE, "copy", stack=-8),
    "pop": Op("pop {0:q}", "w", _LOAD, "copy", stack=8),
    "landing_pad": Op("endbr64", "", _SCALAR, "landing_pad"),
    "return": Op("ret", "", _SCALAR, "return"),
    "keep1": Op("", "r", _SCALAR, count=0),
}


def _format_address(address: Mem) -> str:
    base = _QUADS[address.base.number] if isinstance(address.base, Phys) else f"rip+{address.symbol}"
    return f"[{base}{address.offset:+}]" if address.offset else f"[{base}]"


def _parse_address(text: str) -> Mem | None:
    match = re.fullmatch(r"\[(?:rip\+(\w+)|(\w+))([+-]\d+)?\]", text)
    if not match or not (match[1] or match[2] in _QUADS):
        return None
    return Mem(Phys("gpr", _QUADS.index(match[2])) if match[2] else None, int(match[3] or 0), match[1] or "")


INSTRUCTIONS = InstructionSet(
    {**_GENERAL, **{name: replace(op, feature="avx2") for name, op in _VECTOR.items()}},
    {
        "q": ("gpr", _QUADS),
        "d": ("gpr", _DOUBLES),
        "y": ("vec", [f"ymm{number}" for number in range(16)]),
        "x": ("vec", [f"xmm{number}" for number in range(16)]),
    },
    _format_address,
    _parse_address,
)
