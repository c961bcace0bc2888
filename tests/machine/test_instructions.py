"""The semantics that proofs rest on, against the real CPU, Unicorn and PeachPy; and the rewriting of terms."""

import json
import os
import random
import re
from contextlib import closing
from pathlib import Path

import instruction_trials as trials
import pytest
import z3

import kernwright
from kernwright.contracts import Contract, buffer
from kernwright.harness import host
from kernwright.harness.calling import Caller
from kernwright.harness.emulated import EmulatedMachine
from kernwright.harness.interpreter import interpreter_source, steps_source
from kernwright.harness.native import NativeMachine
from kernwright.harness.toolchain import build_image
from kernwright.machine.listing import read_listing
from kernwright.machine.terms import NotSymbolicError, Terms
from kernwright.proofs.deciding import formula
from kernwright.proofs.machine import Machine
from kernwright.targets import targets_for
from kernwright.targets.cpus import cpus_for
from support import attempt, run

SPEC = kernwright.load_spec("keccak", {"name": "trial", "m4.fpu": True, "neon.sha3": True})
CONTRACT = Contract(name="trial", summary="", parameters=(buffer("state", trials.STATE_BYTES, "inout", "rows"),))
FORMS, STATES = 2, 6  # of each table entry, the second with a memory operand if it takes one, and for each form


def source_of(target, functions):
    """With the target's own macros, from a file that holds no kernel."""
    preamble = target.render("trial", [], []).replace('#include "trial.h"', f"#define TRIAL_HAS_{target.name.upper()}")
    head, marker, tail = preamble.rpartition("#endif\n\n#if defined(__ELF__)")
    text = [
        f"begin_function {name}, public\n" + "\n".join(lines) + f"\nend_function {name}"
        for name, lines in functions.items()
    ]
    return "\n".join([head, *text, "begin_table numbers\n.quad 0x1122334455667788, -2, 77", marker + tail])


def computed(target, listing, name, state, symbolic=False):
    t = Terms()
    machine, words = Machine(t, listing, target.instruction_set, target.abis[0]), range(0, len(state), 8)
    values = {t.variable("state", at, 64): int.from_bytes(state[at : at + 8], "little") for at in words}
    region = machine.allocate(
        "state",
        len(state),
        t.concat(values) if symbolic else t.constant(int.from_bytes(state, "little"), 8 * len(state)),
    )
    machine.call(name, [region])
    result = t.substituted(
        machine.content(region, 0, len(state)), lambda x: t.constant(values[x], 64) if x in values else x, {}
    )
    return result.known.to_bytes(len(state), "little")


@pytest.mark.parametrize(
    ("name", "where"),
    [(name, where) for name in ("avx2", "avx512") for where in ("cpu", "interpreter")]
    + [("neon", "unicorn"), ("m4", "unicorn")],
)
def test_every_instruction_does_what_its_entry_says(name, where, tmp_path):
    """Both on constants, and on variables that get their values afterwards."""
    if where == "cpu" and not host.runs_natively(name):
        pytest.skip(f"this CPU has no {name}")
    target, rng = targets_for(SPEC)[name], random.Random(name)
    ops = [
        op for op in dict.fromkeys(target.instruction_set.ops.values()) if op.count and op.meaning not in trials.CONTROL
    ]
    functions = {f"trial_{at}": trials.body(target, op, rng, at >= len(ops)) for at, op in enumerate(ops * FORMS)}
    functions["trial_target"] = trials.control_body(target)
    (tmp_path / "trial.S").write_text(source := source_of(target, functions))
    listing, sources = read_listing(source), [tmp_path / "trial.S"]
    if where == "interpreter":
        sources = [steps_source(listing, target.abis[0], tmp_path), interpreter_source(tmp_path)]
    image = build_image(dict.fromkeys(sources, ("-O2",)), cpus_for(SPEC)[target.cpu], tmp_path, "trial_target")
    if target.cpu == "x86_64" == host.host_cpu():
        machine = NativeMachine(image, trials.STATE_BYTES, 4096, [])
    else:
        machine = EmulatedMachine(image, trials.STATE_BYTES, 4096, sha3=True)
    wrong, only_constants = [], 0
    with closing(machine):
        caller = Caller(machine, target.abis[0])
        for function, lines in functions.items():
            for turn in range(STATES):
                state = trials.state("\n".join(lines), rng)
                real = caller.call(function, CONTRACT, {"state": state}).outputs["state"]
                results = [computed(target, listing, function, state)]
                try:
                    results += [computed(target, listing, function, state, symbolic=True)] if turn == 0 else []
                except NotSymbolicError:
                    only_constants += 1
                wrong += [ops[int(function[6:]) % len(ops)].syntax if function[6:].isdigit() else function] * (
                    set(results) != {real}
                )
    assert sorted(set(wrong)) == []
    assert only_constants < len(functions) / 5


def random_pair(t, rng, depth, width):
    """A term, and the same as z3 builds it with no rewriting."""
    if depth == 0:
        if rng.random() < 0.4:
            value = rng.choice([0, 1, -1, 1 << width - 1, rng.getrandbits(width)]) % (1 << width)
            return t.constant(value, width), z3.BitVecVal(value, width)
        return (x := t.variable("x", 2 * width + rng.randrange(2), width)), formula(x)
    (a, p), (b, q) = (random_pair(t, rng, rng.randrange(depth), width) for _ in range(2))
    amount, low = rng.randrange(width), rng.randrange(width)
    monus = lambda x, y: z3.If(z3.UGT(x, y), x - y, 0)  # noqa: E731
    return rng.choice([
        *((t.apply(op, a, b), r) for op, r in (("add", p + q), ("sub", p - q), ("mul", p * q))),
        *((t.apply(op, a, b), r) for op, r in (("and", p & q), ("or", p | q), ("xor", p ^ q))),
        (t.apply("add", b, t.apply("monus", a, b)), q + monus(p, q)),
        (t.apply("sub", a, t.apply("monus", a, b)), p - monus(p, q)),
        (t.apply("sub", t.constant(0, width), t.shift(a, -amount)), 0 - z3.LShR(p, amount)),
        (t.shift(a, amount), p << amount),
        (t.sar(a, amount), p >> amount),
        (t.apply("and", t.sar(a, width), b), p >> width - 1 & q),
        (t.apply("or", t.sar(a, width), b), p >> width - 1 | q),
        (t.rotate(a, amount), z3.RotateRight(p, amount)),
        (t.extract(t.concat([a, b]), low, width), z3.Extract(low + width - 1, low, z3.Concat(q, p))),
        (t.select(t.less(a, b, signed=True), a, b), z3.If(p < q, p, q)),
        (t.gate(0xCA, a, b, t.inverted(b)), p & q | ~p & ~q),
    ])  # fmt: skip


def test_rewriting_keeps_a_terms_meaning():
    rng, solver = random.Random(1), z3.Solver()
    for _ in range(600):
        term, plain = random_pair(Terms(), rng, 4, rng.choice([1, 3, 6]))
        assert solver.check(formula(term) != plain) == z3.unsat, plain


ASK_PEACHPY = """
import json, sys
from peachpy.x86_64 import *
answers = []
for mnemonic, operands in json.load(sys.stdin):
    try:
        made = eval(f"{mnemonic.upper()}({operands})")
        answers.append([made.in_regs, made.out_operands, sorted(map(str, made.isa_extensions or ()))])
    except (NameError, SyntaxError, TypeError):
        answers.append(None)
json.dump(answers, sys.stdout)
"""
# What the dispatcher asks of the CPU for each of the tables' features.
ALLOWED = {
    "": {"CMOV", "MMX+", "SSE", "PREFETCH"},
    "avx2": {"AVX", "AVX2"},
    "bmi1": {"BMI"},
    "fma": {"FMA3"},
    "aes": {"AVX", "AES"},
    **{name: {name.upper()} for name in ("bmi2", "movbe", "popcnt")},
}
ALLOWED["avx512"] = {"AVX", "AVX2", "AVX512F", "AVX512BW", "AVX512DQ", "AVX512VL", "AVX512VBMI"}


def test_roles_and_features_agree_with_peachpy():
    python = "/usr/bin/python3"
    if not Path(python).exists() or attempt(python, "-c", "import peachpy").returncode:
        (pytest.fail if os.environ.get("KERNWRIGHT_REQUIRE_TOOLS") else pytest.skip)("python3-peachpy is not installed")
    target, rng, asked = targets_for(SPEC)["avx512"], random.Random(0), []
    for op in (
        op
        for op in dict.fromkeys(target.instruction_set.ops.values())
        if op.roles and op.count and ":n}" not in op.syntax
    ):
        text, _ = trials.instruction(target, op, rng, rng.random() < 0.3)
        mnemonic, _, rest = text.partition(" ")
        rest = re.sub(r"(?:xmm|ymm)word ptr ", lambda size: {"x": "oword", "y": "hword"}[size[0][0]], rest)
        asked.append((op, mnemonic, rest.replace(" ptr ", "").replace("{k1}{z}", "(k1.z)").replace("{k1}", "(k1)")))
    answers = json.loads(run(python, "-c", ASK_PEACHPY, input=json.dumps([each[1:] for each in asked])))
    wrong = []
    for (op, mnemonic, rest), answer in zip(asked, answers, strict=True):
        if answer:
            reads, writes, features = answer
            fields = [re.findall(r"\{(\d):", part) for part in op.syntax.partition(" ")[2].split(", ")]
            for at, part in enumerate(fields):
                role = op.roles[int(part[0])] if len(part) == 1 and "[" not in rest.split(", ")[at] else "i"
                is_repeated = fields.count(part) > 1  # such as the idiom that zeroes
                if role != "i" and not is_repeated and (reads[at], writes[at]) != (role in "rx", role in "wx"):
                    wrong.append((mnemonic, rest, at, role))
            wrong += [(mnemonic, features)] * (not set(features) <= ALLOWED[op.feature])
    assert wrong == []
    assert sum(map(bool, answers)) > 0.9 * len(answers)
