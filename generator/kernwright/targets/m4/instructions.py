"""The Thumb-2 and DSP instructions that kernels use. None reads or writes the GE flags."""

from dataclasses import replace

from kernwright.machine.ir import Op, Phys, Timing
from kernwright.targets.arm import arm_instruction_set

SP, LINK, PC = (Phys("gpr", number) for number in (13, 14, 15))

_ONE = Timing(1, ("core",))
_LOAD = Timing(2, ("core",))


def _plain(mnemonic: str, sources: int, suffix: str = "", immediates: int = 0) -> Op:
    registers = ", ".join(f"{{{index}:r}}" for index in range(sources + 1))
    return Op(f"{mnemonic} {registers}{suffix}", "w" + "r" * sources + "i" * immediates, _ONE)


def _register_list(count: int) -> str:
    return "{{" + ", ".join(f"{{{index}:r}}" for index in range(count)) + "}}"


_LOAD_WORD = Op("ldr {0:r}, {1:m}", "wl", _LOAD, "copy", size=4)
_STORE_WORD = Op("str {1:r}, {0:m}", "sr", _ONE, "copy", size=4)
_LOGIC = {"and": "and", "or": "orr", "xor": "eor", "andn": "bic", "orn": "orn"}
_COPY = Op("mov {0:r}, {1:r}", "wr", _ONE, "copy")

_OPS = {
    "load": _LOAD_WORD,
    "store": _STORE_WORD,
    "load_short": Op("ldrsh {0:r}, {1:m}", "wl", _LOAD, size=2),
    "load_half": Op("ldrh {0:r}, {1:m}", "wl", _LOAD, size=2),
    "even_bytes": _plain("uxtb16", 1),
    "add.8": _plain("uadd8", 2),
    "load_byte": Op("ldrb {0:r}, {1:m}", "wl", _LOAD, size=1),
    "store_byte": Op("strb {1:r}, {0:m}", "sr", _ONE, size=1),
    "copy": _COPY,
    **{
        f"load{count}": Op(
            f"ldm {{{count}:b}}, {_register_list(count)}",
            "w" * count + "l",
            _LOAD,
            size=4 * count,
            align=4,
            ascending=True,
        )
        for count in (2, 4, 5, 8)
    },
    "store_two": Op("strd {1:r}, {2:r}, {0:m}", "srr", _LOAD, "copy", size=8, align=4),
    "zero": Op("mov {0:r}, #0", "w", _ONE),
    "add.16": _plain("uadd16", 2),
    "sub.16": _plain("usub16", 2),
    "monus.16": _plain("uqsub16", 2),
    "mla": _plain("mla", 3),
    **{name: _plain(name, 2) for name in ("smulbb", "smulbt", "smultt", "smulwb", "smulwt", "smuad", "smuadx")},
    **{name: _plain(name, 3) for name in ("smlabb", "smlatb", "smlatt", "smlawb", "smlawt", "smlad", "smladx")},
    "smlald": Op("smlald {0:r}, {1:r}, {2:r}, {3:r}", "xxrr", _ONE),
    "bottom_top": _plain("pkhbt", 2),
    "bottom_shifted": _plain("pkhbt", 2, ", lsl #{3:i}", 1),
    "tops": _plain("pkhtb", 2, ", asr #16"),
    "shl.32": _plain("lsl", 1, ", #{2:i}", 1),
    **dict.fromkeys(("shr.32", "shift_right"), replace(_plain("lsr", 1, ", #{2:i}", 1), signs=(1, 31))),
    "or_left": _plain("orr", 2, ", lsl #{3:i}", 1),
    "or_right": _plain("orr", 2, ", lsr #{3:i}", 1),
    "and_right": _plain("and", 2, ", lsr #{3:i}", 1),
    **{f"{name}.32": _plain(name, 2) for name in ("add", "sub", "mul")},
    "sar.32": _plain("asr", 1, ", #{2:i}", 1),
    "subtract": _plain("sub", 2),
    "shr_by.32": _plain("lsr", 2),
    "subtract_borrowing": Op("subs {0:r}, {1:r}, {2:r}", "wrr", _ONE, flags="w"),
    "borrow": Op("sbc {0:r}, {1:r}, {1:r}", "wr", _ONE, flags="r"),
    "index": Op("add {0:r}, {1:r}, {2:r}, lsl #{3:i}", "wrri", _ONE, "index"),
    "store_short": Op("strh {1:r}, {0:m}", "sr", _ONE, size=2),
    "mul_high.32": _plain("smmul", 2),
    "mul_high_round.32": _plain("smmulr", 2),
    "mul_sub.32": Op("mls {0:r}, {2:r}, {3:r}, {1:r}", "wrrr", _ONE),
    "add_saturating.32": _plain("qadd", 2),
    "sub_saturating.32": _plain("qsub", 2),
    "and_sign": _plain("and", 2, ", asr #31"),
    **{
        name: Op(name + " {0:r}, {1:r}, {2:r}, {3:r}", roles, _ONE)
        for name, roles in (("smull", "wwrr"), ("umull", "wwrr"), ("smlal", "xxrr"), ("umlal", "xxrr"))
    },
    "not": _plain("mvn", 1),
    **{name: _plain(mnemonic, 2) for name, mnemonic in _LOGIC.items()},
    **{f"{name}_rotated": _plain(mnemonic, 2, ", ror #{3:i}", 1) for name, mnemonic in _LOGIC.items()},
    "xor_left": _plain("eor", 2, ", lsl #{3:i}", 1),
    "xor_right": _plain("eor", 2, ", lsr #{3:i}", 1),
    "rotate_right.32": _plain("ror", 1, ", #{2:i}", 1),
    "mask": _plain("and", 1, ", #{2:i}", 1),
    "clear": _plain("bic", 1, ", #{2:i}", 1),
    "field.32": _plain("ubfx", 1, ", #{2:i}, #{3:i}", 2),
    "clamp16": Op("usat {0:r}, #16, {1:r}", "wr", _ONE),
    "to_fpu": Op("vmov {0:s}, {1:r}", "wr", _ONE, "copy", feature="fpu"),
    "from_fpu": Op("vmov {0:r}, {1:s}", "wr", _ONE, "copy", feature="fpu"),
    "constant": Op("movw {0:r}, #{1:i}", "wi", _ONE, "copy"),
    "set_top": Op("movt {0:r}, #{1:i}", "xi", _ONE, "set_top"),
    "address": Op("table_address {0:r}, {1:n}", "wi", _ONE, "address", count=3),
    "add_constant": Op("add {0:r}, {1:r}, #{2:i}", "wri", _ONE, "add"),
    "sub_constant": Op("sub {0:r}, {1:r}, #{2:i}", "wri", _ONE, "sub"),
    "count_down": Op("subs {0:r}, {0:r}, #{1:i}", "xi", _ONE, "sub", flags="w"),
    "compare_constant": Op("cmp {0:r}, #{1:i}", "ri", _ONE, "sub", flags="w"),
    "branch_nonzero": Op("bne {0:n}", "i", _ONE, "branch_nonzero", flags="r"),
    "branch_zero": Op("beq {0:n}", "i", _ONE, "branch_zero", flags="r"),
    **{f"push{n}": Op(f"push {_register_list(n)}", "r" * n, _ONE, "copy", stack=-4 * n) for n in range(1, 10)},
    **{f"pop{n}": Op(f"pop {_register_list(n)}", "w" * n, _LOAD, "copy", stack=4 * n) for n in range(1, 10)},
    "return": Op("bx lr", "", _ONE, "return"),
    **{f"keep{count}": Op("", "r" * count, _ONE, limits=((0, (0,)), (1, (1,)))[:count], count=0) for count in (1, 2)},
}

INSTRUCTIONS = arm_instruction_set(
    _OPS,
    {
        "r": ("gpr", [*(f"r{number}" for number in range(13)), "sp", "lr", "pc"]),
        "s": ("fpr", [f"s{number}" for number in range(32)]),
    },
)
