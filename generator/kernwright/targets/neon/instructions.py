"""The AArch64 instructions that kernels use. Timings follow Neoverse N1, whose latencies also suit the Cortex-A55."""

from kernwright.machine.ir import Op, Phys, Timing
from kernwright.targets.arm import arm_instruction_set

SP, LINK = Phys("gpr", 31), Phys("gpr", 30)
_ELEMENT_REGISTERS = tuple(range(16))  # the only ones from which a 16-bit element can be a factor

_SCALAR = Timing(1, ("i0", "i1"))
_ALU = Timing(2, ("v1", "v0"))
_SHIFT = Timing(3, ("v1",))
_MULTIPLY = Timing(5, ("v0",), busy=2)
_WIDENING = Timing(4, ("v0",))
_REAL = Timing(4, ("v0", "v1"))
_LOAD = Timing(5, ("l0", "l1"))
_STORE = Timing(2, ("l1",))


def _three(mnemonic: str, timing: Timing, lanes: str = "8h", roles: str = "wrr") -> Op:
    return Op(f"{mnemonic} {{0:v}}.{lanes}, {{1:v}}.{lanes}, {{2:v}}.{lanes}", roles, timing)


def _shift(mnemonic: str, roles: str = "wri") -> Op:
    return Op(mnemonic + " {0:v}.8h, {1:v}.8h, #{2:i}", roles, _SHIFT)


def _shift_in_signs(lanes: str) -> Op:
    count = int(lanes[:-1])
    return Op(f"sshr {{0:v}}.{lanes}, {{1:v}}.{lanes}, #{{2:i}}", "wri", _SHIFT, signs=(count, 128 // count - 1))


def _arithmetic(lanes: str, doubled: str, element: str) -> dict[str, Op]:
    """For one arrangement of lanes."""
    by_element = f" {{0:v}}.{lanes}, {{1:v}}.{lanes}, {{2:v}}.{element}[{{3:i}}]"
    limits = ((2, _ELEMENT_REGISTERS),) if element == "h" else ()
    halves = (("low", "", f"{int(lanes[0]) // 2}{element}"), ("high", "2", lanes))
    return {
        "greater": _three("cmgt", _ALU, lanes),
        "abs": Op(f"abs {{0:v}}.{lanes}, {{1:v}}.{lanes}", "wr", _ALU),
        "mul": _three("mul", _MULTIPLY, lanes),
        "mul_add": _three("mla", _MULTIPLY, lanes, "xrr"),
        "mul_sub": _three("mls", _MULTIPLY, lanes, "xrr"),
        "mul_doubled_high": _three("sqdmulh", _MULTIPLY, lanes),
        "mul_round": _three("sqrdmulh", _MULTIPLY, lanes),
        "mul_element": Op("mul" + by_element, "wrri", _MULTIPLY, limits=limits),
        "mul_round_element": Op("sqrdmulh" + by_element, "wrri", _MULTIPLY, limits=limits),
        "round_sar": Op(f"srshr {{0:v}}.{lanes}, {{1:v}}.{lanes}, #{{2:i}}", "wri", _SHIFT),
        "shl_by": _three("ushl", _SHIFT, lanes),
        "even_lanes": _three("uzp1", _ALU, lanes),
        "odd_lanes": _three("uzp2", _ALU, lanes),
        "largest": Op(f"umaxv {{0:{element}}}, {{1:v}}.{lanes}", "wr", _SHIFT),
        **{
            f"{name}_{half}": Op(f"{stem}{end} {{0:v}}.{doubled}, {{1:v}}.{part}, {{2:v}}.{part}", roles, _WIDENING)
            for name, stem, roles in (("widen", "smull", "wrr"), ("mac", "smlal", "xrr"), ("msc", "smlsl", "xrr"))
            for half, end, part in halves
        },
    }


_LANEWISE = {"add": "add", "sub": "sub", "min": "umin", "max": "umax"}
_ON_WORDS = {"add": "add", "sub": "sub", "mul": "mul", "and": "and", "or": "orr", "xor": "eor", "shr_by": "lsr"}
_SHIFTS = {"shl": "shl", "shr": "ushr"}

_OPS = {
    "zero": Op("movi {0:v}.16b, #0", "w", _ALU),
    "copy_vector": Op("mov {0:v}.16b, {1:v}.16b", "wr", _ALU),
    "splat": Op("dup {0:v}.8h, {1:w}", "wr", _SHIFT),
    "load": Op("ldr {0:q}, {1:m}", "wl", _LOAD, "copy", size=16),
    "load_two": Op("ldp {0:q}, {1:q}, {2:m}", "wwl", _LOAD._replace(busy=2), "copy", size=32),
    "load_low64": Op("ldr {0:d}, {1:m}", "wl", _LOAD, "copy", size=8),
    "store": Op("str {1:q}, {0:m}", "sr", _STORE, "copy", size=16),
    "store64": Op("str {1:d}, {0:m}", "sr", _STORE, "copy", size=8),
    "save_two": Op("stp {1:d}, {2:d}, {0:m}", "srr", _STORE, "copy", size=16),
    "restore_two": Op("ldp {0:d}, {1:d}, {2:m}", "wwl", _LOAD, "copy", size=16),
    "add.64": _three("add", _ALU, "2d"),
    "sub.64": _three("sub", _ALU, "2d"),
    "and": _three("and", _ALU, "16b"),
    "or": _three("orr", _ALU, "16b"),
    "xor": _three("eor", _ALU, "16b"),
    "andn": _three("bic", _ALU, "16b"),
    "orn": _three("orn", _ALU, "16b"),
    "not": Op("mvn {0:v}.16b, {1:v}.16b", "wr", _ALU),
    "insert_if_set": _three("bit", _ALU, "16b", "xrr"),
    "insert_if_clear": _three("bif", _ALU, "16b", "xrr"),
    "shl.8": Op("shl {0:v}.16b, {1:v}.16b, #{2:i}", "wri", _SHIFT),
    "shr.8": Op("ushr {0:v}.16b, {1:v}.16b, #{2:i}", "wri", _SHIFT),
    "shl.64": Op("shl {0:v}.2d, {1:v}.2d, #{2:i}", "wri", _SHIFT),
    "shr.64": Op("ushr {0:v}.2d, {1:v}.2d, #{2:i}", "wri", _SHIFT),
    "shift_in_right64": Op("sri {0:v}.2d, {1:v}.2d, #{2:i}", "xri", _SHIFT),
    **{
        name: Op(f"{mnemonic} " + ", ".join(f"{{{at}:v}}.16b" for at in range(4)), "wrrr", _ALU, feature="sha3")
        for name, mnemonic in (("xor3", "eor3"), ("bcax", "bcax"))
    },
    "xor_rotated_by_one": Op("rax1 {0:v}.2d, {1:v}.2d, {2:v}.2d", "wrr", _ALU, feature="sha3"),
    "xor_and_rotate": Op("xar {0:v}.2d, {1:v}.2d, {2:v}.2d, #{3:i}", "wrri", _ALU, feature="sha3"),
    **{
        f"{name}.{bits}": op
        for bits, lanes, scalar in ((16, "8h", "h"), (32, "4s", "s"))
        for name, op in {
            **{name: _three(mnemonic, _ALU, lanes) for name, mnemonic in _LANEWISE.items()},
            **{
                name: Op(f"{mnemonic} {{0:v}}.{lanes}, {{1:v}}.{lanes}, #{{2:i}}", "wri", _SHIFT)
                for name, mnemonic in _SHIFTS.items()
            },
            "sar": _shift_in_signs(lanes),
            "total": Op(f"addv {{0:{scalar}}}, {{1:v}}.{lanes}", "wr", _SHIFT),
        }.items()
    },
    "count_ones": Op("cnt {0:v}.16b, {1:v}.16b", "wr", _ALU),
    "index": Op("add {0:x}, {1:x}, {2:x}, lsl #{3:i}", "wrri", _SCALAR, "index"),
    "mask": Op("and {0:x}, {1:x}, #{2:i}", "wri", _SCALAR),
    "subtract": Op("sub {0:x}, {1:x}, {2:x}", "wrr", _SCALAR),
    "shift_right": Op("lsr {0:x}, {1:x}, #{2:i}", "wri", _SCALAR),
    "splat32": Op("dup {0:v}.4s, {1:v}.s[0]", "wr", _ALU),
    "splat64": Op("dup {0:v}.2d, {1:v}.d[0]", "wr", _ALU),
    "load_low32": Op("ldr {0:s}, {1:m}", "wl", _LOAD, "copy", size=4),
    "store32": Op("str {1:s}, {0:m}", "sr", _STORE, "copy", size=4),
    "load_low8": Op("ldr {0:o}, {1:m}", "wl", _LOAD, size=1),
    "store8": Op("str {1:o}, {0:m}", "sr", _STORE, size=1),
    "extend": Op("sxtl {0:v}.4s, {1:v}.4h", "wr", _SHIFT),
    "extend_bytes": Op("uxtl {0:v}.8h, {1:v}.8b", "wr", _SHIFT),
    "add.8": _three("add", _ALU, "16b"),
    "equal.32": _three("cmeq", _ALU, "4s"),
    "truncate": Op("xtn {0:v}.4h, {1:v}.4s", "wr", _ALU),
    "load_unzipped": Op("ld2 {{{0:v}.2d, {1:v}.2d}}, {2:m}", "wwl", _LOAD._replace(busy=2), size=32, adjacent=True),
    **{f"{name}.16": op for name, op in _arithmetic("8h", "4s", "h").items()},
    **{f"{name}.32": op for name, op in _arithmetic("4s", "2d", "s").items()},
    "shift_insert": _shift("sli", "xri"),
    "shuffle_bytes": Op("tbl {0:v}.16b, {{{1:v}.16b}}, {2:v}.16b", "wrr", _ALU),
    "even_bytes": _three("uzp1", _ALU, "16b"),
    **{
        f"transpose{half}_{bits}": _three(f"trn{half}", _ALU, lanes)
        for half in (1, 2)
        for bits, lanes in ((8, "16b"), (16, "8h"), (32, "4s"), (64, "2d"))
    },
    "add_pairs_long": Op("uadalp {0:v}.2d, {1:v}.4s", "xr", _SHIFT),
    "sum64": Op("addp {0:d}, {1:v}.2d", "wr", _ALU),
    "high64": Op("mov {0:d}, {1:v}.d[1]", "wr", _ALU),
    "low64": Op("fmov {0:x}, {1:d}", "wr", _SHIFT),
    **{
        f"widen_unsigned_{half}.32": Op(f"umull{end} {{0:v}}.2d, {{1:v}}.{part}, {{2:v}}.{part}", "wrr", _WIDENING)
        for half, end, part in (("low", "", "2s"), ("high", "2", "4s"))
    },
    "load_lane.32": Op("ld1 {{{0:v}.s}}[{2:i}], {1:m}", "xli", _LOAD, size=4),
    "add.real": _three("fadd", _ALU, "2d"),
    "mul_add.real": _three("fmla", _REAL, "2d", "xrr"),
    "mul_sub.real": _three("fmls", _REAL, "2d", "xrr"),
    **{
        f"{name}.w": Op(mnemonic + " {0:w}, {1:w}, {2:w}", "wrr", _SCALAR._replace(latency=1 + (name == "mul")))
        for name, mnemonic in _ON_WORDS.items()
    },
    **{
        f"{name}.w": Op(mnemonic + " {0:w}, {1:w}, #{2:i}", "wri", _SCALAR)
        for name, mnemonic in (("shl", "lsl"), ("shr", "lsr"), ("sar", "asr"))
    },
    "field.w": Op("ubfx {0:w}, {1:w}, #{2:i}, #{3:i}", "wrii", _SCALAR),
    "mul_wide.w": Op("umull {0:x}, {1:w}, {2:w}", "wrr", _SCALAR._replace(latency=2)),
    "test.w": Op("cmp {0:w}, #0", "r", _SCALAR, flags="w"),
    "select_negative.w": Op("csel {0:w}, {1:w}, {2:w}, lt", "wrr", _SCALAR, flags="r"),
    "lane.w": Op("umov {0:w}, {1:v}.s[{2:i}]", "wri", _SHIFT),
    **{
        f"{name}.w": Op(mnemonic + " {0:w}, {1:m}", "wl", _LOAD, size=size)
        for name, mnemonic, size in (("load", "ldr", 4), ("load16", "ldrsh", 2), ("load8", "ldrb", 1))
    },
    **{
        f"{name}.w": Op(mnemonic + " {1:w}, {0:m}", "sr", _STORE, size=size)
        for name, mnemonic, size in (("store", "str", 4), ("store16", "strh", 2), ("store8", "strb", 1))
    },
    "set_top": Op("movk {0:w}, #{1:i}, lsl #16", "xi", _SCALAR, "set_top"),
    "copy": Op("mov {0:x}, {1:x}", "wr", _SCALAR, "copy"),
    "constant": Op("mov {0:w}, #{1:i}", "wi", _SCALAR, "copy"),
    "address": Op("table_address {0:x}, {1:n}", "wi", _SCALAR, "address", count=2),
    "load.q": Op("ldr {0:x}, {1:m}", "wl", _LOAD, "copy", size=8),
    "store.q": Op("str {1:x}, {0:m}", "sr", _STORE, "copy", size=8),
    "add_constant": Op("add {0:x}, {1:x}, #{2:i}", "wri", _SCALAR, "add"),
    "sub_constant": Op("sub {0:x}, {1:x}, #{2:i}", "wri", _SCALAR, "sub"),
    "count_down": Op("subs {0:x}, {0:x}, #{1:i}", "xi", _SCALAR, "sub", flags="w"),
    "compare_constant": Op("cmp {0:x}, #{1:i}", "ri", _SCALAR, "sub", flags="w"),
    **{
        f"{name}{'_rotated' * bool(shift)}.q": Op(
            f"{mnemonic} {{0:x}}, {{1:x}}, {{2:x}}{shift}", "wrr" + "i" * bool(shift), _SCALAR
        )
        for name, mnemonic in (("xor", "eor"), ("andn", "bic"))
        for shift in ("", ", ror #{3:i}")
    },
    "rotate_right.q": Op("ror {0:x}, {1:x}, #{2:i}", "wri", _SCALAR),
    "compare32": Op("cmp {0:w}, {1:w}", "rr", _SCALAR, flags="w"),
    "set_not_less": Op("cset {0:w}, ge", "w", _SCALAR, flags="r"),
    "branch_nonzero": Op("b.ne {0:n}", "i", _SCALAR, "branch_nonzero", flags="r"),
    "branch_zero": Op("b.eq {0:n}", "i", _SCALAR, "branch_zero", flags="r"),
    "landing_pad": Op("hint #34", "", _SCALAR, "landing_pad"),  # bti c, in a form that every assembler knows
    "return": Op("ret", "", _SCALAR, "return"),
    "keep1": Op("", "r", _SCALAR, limits=((0, (0,)),), count=0),
}

INSTRUCTIONS = arm_instruction_set(
    _OPS,
    {
        "x": ("gpr", [*(f"x{number}" for number in range(31)), "sp"]),
        "w": ("gpr", [f"w{number}" for number in range(31)]),
        **{style: ("vec", [f"{style}{number}" for number in range(32)]) for style in "vqdsh"},
        "o": ("vec", [f"b{number}" for number in range(32)]),
    },
)
