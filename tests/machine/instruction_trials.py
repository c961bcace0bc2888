"""For each entry of an instruction table, small functions that load registers, run it, and store them again."""

import re
import struct
from string import Formatter

from kernwright.machine.ir import Instr, Mem, Phys

STATE_BYTES = 640
DATA = 320  # where memory operands point, from the start of the state
CONTROL = ("branch_zero", "branch_nonzero", "return", "address")

_LOADS = {"avx2": "vmovdqu ymm{0}, [rdi+{1}]", "avx512": "vmovdqu64 zmm{0}, [rdi+{1}]", "neon": "ldr q{0}, [x0, #{1}]"}
_STORES = {"avx2": "vmovdqu [rdi+{1}], ymm{0}", "avx512": "vmovdqu64 [rdi+{1}], zmm{0}", "neon": "str q{0}, [x0, #{1}]"}
_SCALARS = {"x86": (8, 9, 10, 11), "neon": (9, 10, 11, 12), "m4": (1, 2, 3, 4, 5, 6, 7, 8, 10)}
_BASES = {"x86": 7, "neon": 0, "m4": 0}


def _immediate(text, rng):
    """One that the instruction can encode."""
    lane = {"16b": 8, "8h": 16, "4s": 32, "2d": 64}.get("".join(re.findall(r"\.(16b|8h|4s|2d)", text)[:1]), 32)
    for pattern, choices in (
        (r"^lea .*\*\{", (1, 2, 4, 8)),
        (r"^vinsert", range(2)),
        (r"^vp?(s[lr][la]|ror)", (*range(18), 31, 32, 33, 63, 64, 200)),
        (r"^v(?!mov)", range(256)),
        (r"\]\[|\.[hs]\[\{|\}\}\[", range(4)),
        (r"^mov[wtk]?\b", range(0, 65536, 257)),
        (r"^ubfx", range(1, 17)),
        (r"^and \{0:x", (1, 0xFF, 0xFF0)),
        (r"^(shl|shr|sar|rorx|ls[lr]|asr|ror|ushr|sshr|srshr|sli|sri|xar)\b|, (ls[lr]|ror) #", range(1, lane)),
    ):
        if re.search(pattern, text):
            return rng.choice(choices)
    return rng.randrange(256)


def instruction(target, op, rng, folded):
    """Its text. Written registers differ from each other, and rise where they must."""
    family, styles = _family(target), {int(at): style for _, at, style, _ in Formatter().parse(op.syntax) if at}
    pools = {"gpr": list(_SCALARS[family]), "vec": [1, 2, 3, 4], "fpr": [1]}
    for pool in pools.values() if not (op.ascending or op.adjacent or op.stack) else ():
        rng.shuffle(pool)
    operands = []
    for at in range(len(op.roles)):
        if styles[at] in "mb" or (at == op.folds and folded):
            is_bare = styles[at] == "b" or op.syntax.startswith(("ld1", "ld2"))
            operands.append(Mem(Phys("gpr", _BASES[family]), 0 if is_bare else DATA + 16 * rng.randrange(8)))
        elif styles[at] == "i":
            operands.append(_immediate(op.syntax, rng))
        else:
            bank = target.instruction_set.styles[styles[at]][0]
            operands.append(Phys(bank, pools[bank].pop(0)))
    return target.instruction_set.format(Instr(op, tuple(operands))), operands


def _family(target):
    return "x86" if target.cpu == "x86_64" else target.name


def _prepared_indices(target, op, operands):
    """A look-up gets the state as its table, and small indices."""
    names = [target.instruction_set.name_of(x) if isinstance(x, Phys) else "" for x in operands]
    base, index = re.search(r"\[\{(\d):[qb]\}\+\{(\d)", op.syntax).groups()
    lines = [f"lea {names[int(base)]}, [rdi+{DATA}]"] * bool(names[int(base)])
    if operands[int(index)].bank == "gpr":
        return [*lines, f"and {names[int(index)]}, 31"], names[int(base)]
    vector = f"{'z' if 'k1' in op.syntax else 'y'}mm{operands[int(index)].number}"
    return [*lines, f"vpsrld {vector}, {vector}, 26"], names[int(base)]


def body(target, op, rng, folded):
    """The flags are set before the instruction and, where kernels rely on them, read after it."""
    text, operands = instruction(target, op, rng, folded)
    family, before, after = _family(target), [], []
    if op.scale:
        before, table = _prepared_indices(target, op, operands)
        after = [f"sub {table}, rdi"] * bool(table)
    elif op.stack:
        partner = {"push": "pop", "pop": "push"}[text.split()[0]] + " " + text.partition(" ")[2]
        before, after = (
            ([], ["add sp, sp, #0" if family == "m4" else "endbr64", partner]) if op.stack < 0 else ([partner], [])
        )
        before += ["mvn r1, r1" if family == "m4" else "xor r8, r9"] * (op.stack > 0)
    sets_flags = re.match(r"(cmp|subs|test) ", text)
    moves = [(n, 64 * n) for n in range(1, 5) if family != "m4"], list(enumerate(_SCALARS[family]))
    loads, stores = ([form[target.name].format(*move) for move in moves[0]] for form in (_LOADS, _STORES))
    if family == "x86":
        loads += [f"mov r{n}, qword ptr [rdi+{8 * at}]" for at, n in moves[1]] + ["cmp r8d, r9d"]
        loads += ["vpmovw2m k1, zmm4"] * (target.name == "avx512")
        after += ["cmovs r10d, r11d", "cmovge r8d, r9d"][: 1 + text.startswith("cmp")] if sets_flags else []
        after += ["kmovd eax, k1", "mov dword ptr [rdi+40], eax"] * (target.name == "avx512")
        stores += [f"mov qword ptr [rdi+{8 * at}], r{n}" for at, n in moves[1]] + ["vzeroupper", "ret"]
    elif family == "neon":
        loads += [f"ldr x{n}, [x0, #{8 * at}]" for at, n in moves[1]] + ["cmp w9, w10"]
        after += ["cset w12, ge"] * bool(sets_flags)
        stores += [f"str x{n}, [x0, #{8 * at}]" for at, n in moves[1]] + ["ret"]
    else:
        loads += ["push {r4, r5, r6, r7, r8, r10, lr}", *(f"ldr r{n}, [r0, #{4 * at}]" for at, n in moves[1])]
        loads += ["vmov s1, r7", "subs r12, r1, r2"]
        after += ["sbc r10, r1, r1"] * bool(sets_flags) + ["vmov r12, s1", "str r12, [r0, #40]"]
        stores += [f"str r{n}, [r0, #{4 * at}]" for at, n in moves[1]] + ["pop {r4, r5, r6, r7, r8, r10, pc}"]
    return [line.replace("[rdi+0]", "[rdi]") for line in (*loads, *before, text, *after, *stores)]


def control_body(target):
    """A loop that may be skipped, which copies from a table."""
    return {
        "x86": "mov ecx, dword ptr [rdi]; and rcx, 3; lea rax, [rip+numbers]; cmp rcx, 0; jz 6f; 2:"
        "; mov rdx, qword ptr [rax]; mov qword ptr [rdi], rdx; add rax, 8; add rdi, 8; sub rcx, 1; jnz 2b; 6:; ret",
        "neon": "ldr x1, [x0]; and x1, x1, #3; table_address x2, numbers; cmp x1, #0; b.eq 6f; 2:; ldr x3, [x2]"
        "; str x3, [x0]; add x2, x2, #8; add x0, x0, #8; subs x1, x1, #1; b.ne 2b; 6:; ret",
        "m4": "ldr r1, [r0]; and r1, r1, #3; table_address r2, numbers; cmp r1, #0; beq 6f; 2:; ldr r3, [r2]"
        "; str r3, [r0]; add r2, r2, #8; add r0, r0, #8; subs r1, r1, #1; bne 2b; 6:; bx lr",
    }[_family(target)].split("; ")


def state(text, rng):
    """Extremes of each lane size are likely. Doubles are finite."""
    if re.search(r"pd |^f(add|ml)", text, re.MULTILINE):
        return b"".join(struct.pack("<d", rng.uniform(-1, 1) * 2 ** rng.randrange(40)) for _ in range(STATE_BYTES // 8))
    size = rng.choice((1, 2, 4, 8))
    top = 1 << 8 * size - 1
    extremes = [0, 1, top - 1, top, top, top + 1, 2 * top - 1, rng.randrange(40), 2 * top - rng.randrange(1, 40)]
    share = rng.choice((0, 0.5, 1))
    words = (
        rng.choice(extremes) if rng.random() < share else rng.getrandbits(8 * size) for _ in range(STATE_BYTES // size)
    )
    return b"".join(word.to_bytes(size, "little") for word in words)
