"""The x86-64 instructions that kernels use, in Intel syntax.

Timings follow Zen 3 and 4 for ports, with a multiply latency between theirs and Intel's.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from kernwright.machine.ir import Mem, Op, Phys, Timing
from kernwright.machine.syntax import InstructionSet

_LEGACY = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"]
_QUADS = [f"r{name}" for name in _LEGACY] + [f"r{number}" for number in range(8, 16)]
_DOUBLES = [f"e{name}" for name in _LEGACY] + [f"r{number}d" for number in range(8, 16)]
RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 = (Phys("gpr", n) for n in range(16))

_SCALAR = Timing(1, ("i0", "i1", "i2", "i3"))
_SCALAR_MULTIPLY = Timing(3, ("i1",))
_ALU = Timing(1, ("v1", "v2", "v0", "v3"))
_LOGIC = _ALU._replace(latency=2)  # as on Zen 5, since bitsliced code is bound by it
_MULTIPLY = Timing(4, ("v0", "v3"))
_SHUFFLE = Timing(1, ("v2", "v1"))
_CROSSING = Timing(3, ("v1",))
_LOAD = Timing(4, ("l0", "l1"))
_GATHER = Timing(20, ("l0",), busy=8)
_STORE = Timing(4, ("s",))


def _three(mnemonic: str, timing: Timing, commutes: bool = True, suffix: str = "") -> Op:
    return Op(mnemonic + " {0:y}, {1:y}, {2:y}" + suffix, "wrr", timing, size=32, folds=2, commutes=commutes)


def _immediate(mnemonic: str, timing: Timing) -> Op:
    return Op(mnemonic + " {0:y}, {1:y}, {2:i}", "wri", timing)


_INTEGER = {
    "sub.32": _three("vpsubd", _ALU, commutes=False),
    "mul.32": _three("vpmulld", _MULTIPLY),
    **{
        f"{name}.32": _immediate(f"vps{kind}d", _SHUFFLE)
        for name, kind in (("shl", "ll"), ("shr", "rl"), ("sar", "ra"))
    },
    "shl_by.32": _three("vpsllvd", _SHUFFLE, commutes=False),
    "shr_by.32": _three("vpsrlvd", _SHUFFLE, commutes=False),
    "min.32": _three("vpminud", _ALU),
    "max.32": _three("vpmaxud", _ALU),
    "abs.32": Op("vpabsd {0:y}, {1:y}", "wr", _ALU),
    "mul_even": _three("vpmuldq", _MULTIPLY),
    "mul_even_unsigned": _three("vpmuludq", _MULTIPLY),
    "add.real": _three("vaddpd", _MULTIPLY._replace(ports=("v1", "v2"))),
    **{
        name: Op(mnemonic + " {0:y}, {1:y}, {2:y}", "xrr", _MULTIPLY, size=32, folds=2, commutes=True, feature="fma")
        for name, mnemonic in (("mul_add.real", "vfmadd231pd"), ("mul_sub.real", "vfnmadd231pd"))
    },
    "shuffle32": _immediate("vpshufd", _SHUFFLE),
    "load_odd": Op("vmovshdup {0:y}, {1:m}", "wl", _LOAD, size=32),
}

# These exist for 256-bit vectors, and under the same name with `.x` for 128-bit ones.
_ANY_WIDTH = {
    "zero": Op("vpxor {0:y}, {0:y}, {0:y}", "w", _ALU),
    "copy_vector": Op("vmovdqa {0:y}, {1:y}", "wr", _ALU),
    "load": Op("vmovdqu {0:y}, {1:m}", "wl", _LOAD, "copy", size=32),
    "store": Op("vmovdqu {0:m}, {1:y}", "sr", _STORE, "copy", size=32),
    "broadcast32": Op("vpbroadcastd {0:y}, dword ptr {1:m}", "wl", _LOAD, size=4),
    "add.16": _three("vpaddw", _ALU),
    "sub.16": _three("vpsubw", _ALU, commutes=False),
    "add.8": _three("vpaddb", _ALU),
    "add.32": _three("vpaddd", _ALU),
    "add.64": _three("vpaddq", _ALU),
    "sub.64": _three("vpsubq", _ALU, commutes=False),
    "and": _three("vpand", _ALU),
    "or": _three("vpor", _ALU),
    "xor": _three("vpxor", _LOGIC),
    "andn": Op("vpandn {0:y}, {2:y}, {1:y}", "wrr", _LOGIC, size=32, folds=1),
    "min.16": _three("vpminuw", _ALU),
    "max.16": _three("vpmaxuw", _ALU),
    "greater.16": _three("vpcmpgtw", _ALU, commutes=False),
    "abs.16": Op("vpabsw {0:y}, {1:y}", "wr", _ALU),
    "mul.16": _three("vpmullw", _MULTIPLY),
    "mul_high.16": _three("vpmulhw", _MULTIPLY),
    "mul_high_unsigned.16": _three("vpmulhuw", _MULTIPLY),
    "mul_round.16": _three("vpmulhrsw", _MULTIPLY),
    "dot_words": _three("vpmaddwd", _MULTIPLY),
    "dot_bytes": _three("vpmaddubsw", _MULTIPLY, commutes=False),
    "shl.16": _immediate("vpsllw", _SHUFFLE),
    "shr.16": _immediate("vpsrlw", _SHUFFLE),
    "sar.16": _immediate("vpsraw", _SHUFFLE),
    "shl.64": _immediate("vpsllq", _SHUFFLE),
    "shr.64": _immediate("vpsrlq", _SHUFFLE),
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
    **_INTEGER,
    "insert_chunk": Op("vinserti128 {0:y}, {1:y}, xmmword ptr {2:m}, {3:i}", "wrli", _LOAD, size=16),
    "load16.32": Op("vpmovsxwd {0:y}, xmmword ptr {1:m}", "wl", _LOAD, size=16),
    "pack_short": _three("vpackssdw", _SHUFFLE, commutes=False),
    "load8.16": Op("vpmovzxbw {0:y}, xmmword ptr {1:m}", "wl", _LOAD, size=16),
    "load8.16.x": Op("vpmovzxbw {0:x}, qword ptr {1:m}", "wl", _LOAD, size=8),
    "ones": Op("vpcmpeqd {0:y}, {0:y}, {0:y}", "w", _ALU),
    "equal.32": _three("vpcmpeqd", _ALU),
    "broadcast8": Op("vpbroadcastb {0:x}, byte ptr {1:m}", "wl", _LOAD, size=1),
    "store8": Op("vpextrb byte ptr {0:m}, {1:x}, 0", "sr", _STORE, size=1),
    "max.32.x": Op("vpmaxud {0:x}, {1:x}, {2:x}", "wrr", _ALU),
    "load8.32": Op("vpmovzxbd {0:y}, qword ptr {1:m}", "wl", _LOAD, size=8),
    "shuffle_by_entry": Op(
        "vpshufb {0:x}, {1:x}, xmmword ptr [{2:q}+{3:q}*8]", "wrrr", _LOAD, "look_up", addressing=(2, 3)
    ),
    "store_past": Op("vmovdqu xmmword ptr [{0:b}+{1:q}*2], {2:x}", "srr", _STORE, "look_up", size=16, addressing=(1,)),
    "gather": Op("vpgatherdd {0:y}, [{1:q}+{2:y}*4], {3:y}", "xrrx", _GATHER, "look_up", addressing=(1, 2, 3)),
    **{
        name: Op(mnemonic + " {0:x}, {1:x}, {2:x}", "wrr", _MULTIPLY, feature="aes")
        for name, mnemonic in (("aes_round", "vaesenc"), ("aes_last_round", "vaesenclast"))
    },
    "word_signs": Op("vmovmskps {0:d}, {1:y}", "wr", _CROSSING, signs=(8, None)),
    "low_chunks": Op("vinserti128 {0:y}, {1:y}, {2:x}, 1", "wrr", _SHUFFLE),
    "high_chunks": _three("vperm2i128", _CROSSING, commutes=False, suffix=", 49"),
    "blend16": Op("vpblendw {0:y}, {1:y}, {2:y}, {3:i}", "wrri", _ALU),
    "blend32": Op("vpblendd {0:y}, {1:y}, {2:y}, {3:i}", "wrri", _ALU),
    "permute64": _immediate("vpermq", _CROSSING),
    "permute32": _three("vpermd", _CROSSING, commutes=False),
    "high_chunk": Op("vextracti128 {0:x}, {1:y}, 1", "wr", _CROSSING),
    "broadcast64": Op("vpbroadcastq {0:y}, qword ptr {1:m}", "wl", _LOAD, size=8),
    "broadcast128": Op("vbroadcasti128 {0:y}, xmmword ptr {1:m}", "wl", _LOAD, size=16),
    "load_high_chunk": Op("vinserti128 {0:y}, {1:y}, xmmword ptr {2:m}, 1", "wrl", _LOAD, size=16),
    "store_high_chunk": Op("vextracti128 xmmword ptr {0:m}, {1:y}, 1", "sr", _STORE, size=16),
    "store128": Op("vmovdqu xmmword ptr {0:m}, {1:x}", "sr", _STORE, size=16),
    "store32": Op("vmovd dword ptr {0:m}, {1:x}", "sr", _STORE, size=4),
    "store64": Op("vmovq qword ptr {0:m}, {1:x}", "sr", _STORE, size=8),
    "store_high64": Op("vmovhps qword ptr {0:m}, {1:x}", "sr", _STORE, size=8),
    "low64": Op("vmovq {0:q}, {1:x}", "wr", _CROSSING),
    "low16": Op("vpextrw {0:d}, {1:x}, 0", "wr", _CROSSING),
    "byte_signs": Op("vpmovmskb {0:d}, {1:y}", "wr", _CROSSING, signs=(16, None)),  # of 16-bit lanes
    "clear_upper": Op("vzeroupper", "", _ALU, "clear_upper"),
}

# AVX-512. An operation that AVX2 has too goes by the same name.
_RENAMED = {"q": ("zero", "and", "or", "xor", "andn"), "64": ("copy_vector", "load", "store")}
_WIDE = {
    **{
        name: replace(op, syntax=op.syntax.replace(":y", ":z"), size=64 * bool(op.size))
        for name, op in (_ANY_WIDTH | _INTEGER).items()
        if name not in _RENAMED["q"] + _RENAMED["64"] and name != "greater.16"
    },
    **{
        name: replace(op, syntax=op.syntax.replace(":y", ":z").replace(" ", f"{suffix} ", 1), size=64 * bool(op.size))
        for suffix, names in _RENAMED.items()
        for name, op in ((name, _ANY_WIDTH[name]) for name in names)
    },
    "ternary": Op("vpternlogq {0:z}, {1:z}, {2:z}, {3:i}", "xrri", _LOGIC, size=64, folds=2),
    "insert_chunk": Op("vinserti32x4 {0:z}, {1:z}, xmmword ptr {2:m}, {3:i}", "wrli", _LOAD, size=16),
    "swap_halves": Op("vshufi64x2 {0:z}, {1:z}, {1:z}, 78", "wr", _CROSSING),
    **{
        name: Op(f"vshufi64x2 {{0:z}}, {{1:z}}, {{2:z}}, {choice}", "wrr", _CROSSING)
        for name, choice in (("low_chunks", 0x44), ("high_chunks", 0xEE), ("even_chunks", 0x88), ("odd_chunks", 0xDD))
    },
    "permute_two32": Op("vpermt2d {0:z}, {1:z}, {2:z}", "xrr", _CROSSING),
    "load16.32": Op("vpmovsxwd {0:z}, ymmword ptr {1:m}", "wl", _LOAD, size=32),
    "load8.16": Op("vpmovzxbw {0:z}, ymmword ptr {1:m}", "wl", _LOAD, size=32),
    "store_narrowed8.16": Op("vpmovwb ymmword ptr {0:m}, {1:z}", "sr", _STORE, size=32),
    "store_narrowed16.32": Op("vpmovdw ymmword ptr {0:m}, {1:z}", "sr", _STORE, size=32),
    "narrowed": Op("vpmovdw {0:y}, {1:z}", "wr", _CROSSING),
    **{
        f"take_signs.{bits}": Op(f"vpmov{unit}2m k1, {{0:z}}", "r", _CROSSING, mask="w", signs=(512 // bits, None))
        for bits, unit in ((16, "w"), (32, "d"))
    },
    **{
        f"compress.{bits}": Op(f"vpcompress{unit} {{0:z}}{{{{k1}}}}{{{{z}}}}, {{1:z}}", "wr", _CROSSING, mask="r")
        for bits, unit in ((16, "w"), (32, "d"))
    },
    "expand.32": Op("vpexpandd {0:z}{{k1}}{{z}}, {1:z}", "wr", _CROSSING, mask="r"),
    "take_all": Op("kxnorw k1, k0, k0", "", _ALU, mask="w"),
    "gather": Op("vpgatherdd {0:z}{{k1}}, [{1:q}+{2:z}*4]", "xrr", _GATHER, "look_up", mask="rw", addressing=(1, 2)),
    "load8.32": Op("vpmovzxbd {0:z}, xmmword ptr {1:m}", "wl", _LOAD, size=16),
    "store_narrowed8.32": Op("vpmovdb xmmword ptr {0:m}, {1:z}", "sr", _STORE, size=16),
    "taken_signs": Op("kmovd {0:d}, k1", "w", _CROSSING, mask="r"),
    "rotate_right.32": Op("vprord {0:z}, {1:z}, {2:i}", "wri", _SHUFFLE),
    "rotate_right.64": Op("vprorq {0:z}, {1:z}, {2:i}", "wri", _SHUFFLE),
    "permute64": Op("vpermq {0:z}, {1:z}, {2:i}", "wri", _CROSSING),
    "permute_two": Op("vpermt2q {0:z}, {1:z}, {2:z}", "xrr", _CROSSING, size=64, folds=2),
    "broadcast32": Op("vpbroadcastd {0:z}, dword ptr {1:m}", "wl", _LOAD, size=4),
    "broadcast64": Op("vpbroadcastq {0:z}, qword ptr {1:m}", "wl", _LOAD, size=8),
    "broadcast128": Op("vbroadcasti32x4 {0:z}, xmmword ptr {1:m}", "wl", _LOAD, size=16),
    "broadcast256": Op("vbroadcasti64x4 {0:z}, ymmword ptr {1:m}", "wl", _LOAD, size=32),
    "store128": Op("vmovdqu64 xmmword ptr {0:m}, {1:x}", "sr", _STORE, size=16),
    "store256": Op("vmovdqu64 ymmword ptr {0:m}, {1:y}", "sr", _STORE, size=32),
    **{name: _VECTOR[name] for name in ("store32", "store64", "load.x", "store.x", "clear_upper")},
}

# AVX-512 on one 64-bit word. Intel has a third port for these, and AMD's Zen 4 twice the rate.
_ONE_WORD = {
    **{
        name: replace(_WIDE[name], syntax=_WIDE[name].syntax.replace(":z", ":x"), size=0, folds=None)
        for name in ("xor", "andn", "ternary", "rotate_right.64", "copy_vector")
    },
    "load": Op("vmovq {0:x}, qword ptr {1:m}", "wl", _LOAD, size=8),
    "store": _VECTOR["store64"],
}

_GENERAL = {
    "copy": Op("mov {0:q}, {1:q}", "wr", _SCALAR, "copy"),
    "constant": Op("mov {0:d}, {1:i}", "wi", _SCALAR, "copy"),
    "address": Op("lea {0:q}, [rip+{1:n}]", "wi", _SCALAR, "address"),
    "load.q": Op("mov {0:q}, qword ptr {1:m}", "wl", _LOAD, "copy", size=8),
    "store.q": Op("mov qword ptr {0:m}, {1:q}", "sr", _STORE, "copy", size=8),
    "store.w": Op("mov dword ptr {0:m}, {1:d}", "sr", _STORE, size=4),
    "offset": Op("lea {0:q}, [{1:q}+{2:i}]", "wri", _SCALAR, "add"),
    "align": Op("and {0:q}, {1:i}", "xi", _SCALAR, "align", flags="w"),
    "add_constant": Op("add {0:q}, {1:i}", "xi", _SCALAR, "add", flags="w"),
    "count_down": Op("sub {0:q}, {1:i}", "xi", _SCALAR, "sub", flags="w"),
    "compare_constant": Op("cmp {0:q}, {1:i}", "ri", _SCALAR, "sub", flags="w"),
    "xor.q": Op("xor {0:q}, {1:q}", "xr", _SCALAR, size=8, folds=1, flags="w"),
    "andn.q": Op("andn {0:q}, {2:q}, {1:q}", "wrr", _SCALAR, size=8, folds=1, flags="w", feature="bmi1"),
    "rotate_right.q": Op("rorx {0:q}, {1:q}, {2:i}", "wri", _SCALAR, feature="bmi2"),
    "index": Op("lea {0:q}, [{1:q}+{2:q}*{3:i}]", "wrri", _SCALAR, "index"),
    "count_ones.w": Op("popcnt {0:d}, {1:d}", "wr", _SCALAR, flags="w", feature="popcnt"),
    "low_half": Op("movzx {0:d}, {1:w}", "wr", _SCALAR),
    "subtract": Op("sub {0:q}, {1:q}", "xr", _SCALAR, flags="w"),
    "shift_right": Op("shr {0:q}, {1:i}", "xi", _SCALAR, flags="w"),
    "compare32": Op("cmp {0:d}, {1:d}", "rr", _SCALAR, flags="w"),
    "select_not_less": Op("cmovge {0:d}, {1:d}", "xr", _SCALAR, flags="r"),
    "add.w": Op("lea {0:d}, [{1:q}+{2:q}]", "wrr", _SCALAR),
    "add_eightfold.w": Op("lea {0:d}, [{1:q}+{2:q}*8]", "wrr", _SCALAR),
    "store_reversed16.w": Op("movbe word ptr {0:m}, {1:w}", "sr", _STORE, size=2, feature="movbe"),
    "prefetch1": Op("prefetcht0 [{0:q}+{1:i}]", "ri", _LOAD, addressing=(0,)),
    "prefetch2": Op("prefetcht1 [{0:q}+{1:i}]", "ri", _LOAD, addressing=(0,)),
    "add_constant.w": Op("lea {0:d}, [{1:q}+{2:i}]", "wri", _SCALAR),
    **{f"{name}.w": Op(name + " {0:d}, {1:d}", "xr", _SCALAR, flags="w") for name in ("sub", "and", "or", "xor")},
    **{f"{name}.w": Op(name + " {0:d}, {1:i}", "xi", _SCALAR, flags="w") for name in ("shl", "shr", "sar")},
    "and_constant.w": Op("and {0:d}, {1:i}", "xi", _SCALAR, flags="w"),
    "mul.w": Op("imul {0:d}, {1:d}", "xr", _SCALAR_MULTIPLY, flags="w"),
    "mul_wide.w": Op("imul {0:q}, {1:q}", "xr", _SCALAR_MULTIPLY, flags="w"),
    "shr_by.w": Op("shrx {0:d}, {1:d}, {2:d}", "wrr", _SCALAR, feature="bmi2"),
    "test.w": Op("test {0:d}, {0:d}", "r", _SCALAR, flags="w"),
    "select_negative.w": Op("cmovs {0:d}, {1:d}", "xr", _SCALAR, flags="r"),
    "load.w": Op("mov {0:d}, dword ptr {1:m}", "wl", _LOAD, size=4),
    "load16.w": Op("movsx {0:d}, word ptr {1:m}", "wl", _LOAD, size=2),
    "load8.w": Op("movzx {0:d}, byte ptr {1:m}", "wl", _LOAD, size=1),
    "store16.w": Op("mov word ptr {0:m}, {1:w}", "sr", _STORE, size=2),
    "store8.w": Op("mov byte ptr {0:m}, {1:l}", "sr", _STORE, size=1),
    "look_up.w": Op("mov {0:d}, dword ptr [{1:q}+{2:q}*4]", "wrr", _LOAD, "look_up", addressing=(1, 2)),
    "branch_nonzero": Op("jnz {0:n}", "i", _SCALAR, "branch_nonzero", flags="r"),
    "branch_zero": Op("jz {0:n}", "i", _SCALAR, "branch_zero", flags="r"),
    "push": Op("push {0:q}", "r", _STORE, "copy", stack=-8),
    "pop": Op("pop {0:q}", "w", _LOAD, "copy", stack=8),
    "landing_pad": Op("endbr64", "", _SCALAR, "landing_pad"),
    "return": Op("ret", "", _SCALAR, "return"),
    "keep1": Op("", "r", _SCALAR, limits=((0, (RAX.number,)),), count=0),
}


def _format_address(address: Mem) -> str:
    base = _QUADS[address.base.number] if isinstance(address.base, Phys) else f"rip+{address.symbol}"
    return f"[{base}{address.offset:+}]" if address.offset else f"[{base}]"


def _parse_address(text: str) -> Mem | None:
    match = re.fullmatch(r"\[(?:rip\+(\w+)|(\w+))([+-][1-9]\d*)?\]", text)
    if not match or not (match[1] or match[2] in _QUADS):
        return None
    return Mem(Phys("gpr", _QUADS.index(match[2])) if match[2] else None, int(match[3] or 0), match[1] or "")


def _needing(feature: str, ops: Mapping[str, Op]) -> dict[str, Op]:
    """An AVX2 instruction that names a feature of its own keeps it. AVX-512 includes those of its instructions."""
    return {name: op if op.feature and feature == "avx2" else replace(op, feature=feature) for name, op in ops.items()}


def _instruction_set(vector_ops: Mapping[str, Op], styles: str, registers: int) -> InstructionSet:
    return InstructionSet(
        {**_GENERAL, **vector_ops},
        {
            "q": ("gpr", _QUADS),
            "d": ("gpr", _DOUBLES),
            "w": ("gpr", [*_LEGACY, *(f"r{number}w" for number in range(8, 16))]),
            "l": ("gpr", [*(f"{name.rstrip('x')}l" for name in _LEGACY), *(f"{name}b" for name in _QUADS[8:])]),
            **{style: ("vec", [f"{style}mm{number}" for number in range(registers)]) for style in styles},
        },
        _format_address,
        _parse_address,
    )


_AVX2 = _needing("avx2", _VECTOR)
INSTRUCTIONS = _instruction_set(_AVX2, "yx", 16)
_AVX512_WORDS = _needing("avx512", _ONE_WORD)
WORD_INSTRUCTIONS = _instruction_set(_AVX512_WORDS, "x", 32)
# An AVX-512 source file also holds kernels whose vectors have to be shorter.
WIDE_INSTRUCTIONS = _instruction_set(
    _needing("avx512", _WIDE)
    | {f"avx2.{name}": op for name, op in _AVX2.items()}
    | {f"word.{name}": op for name, op in _AVX512_WORDS.items()},
    "zyx",
    32,
)
