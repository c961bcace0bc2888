"""Every target computes what the evaluator does, for each operation that a builder gives it."""

import random
from contextlib import suppress

import numpy as np
import pytest

import kernwright
from kernwright.arithmetic.interval import Interval
from kernwright.contracts import buffer, internal
from kernwright.harness.subject import Subject
from kernwright.lang.evaluator import LANEWISE, evaluate
from kernwright.lang.expansions import EXPANSIONS
from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Repeat
from kernwright.lang.types import WORD
from kernwright.machine.tables import TablePool
from kernwright.targets import TARGETS, targets_for
from kernwright.targets.target import Target
from support import kernwright_cli

SPECS = [
    ("ring-mlkem", {"compress": [1, 4, 10], "rank": 2}),
    ("ring-mldsa", {"n": 64, "rank": 2, "compress": [3], "pack_bits": [4]}),
    ("ring-saber", {"n": 64, "rank": 1, "compress": []}),
    ("gift-64", {"rounds": 2}),
    ("ublock-128-128", {"rounds": 1}),
    ("lizarmong-comfort", {}),
    ("hufu-1", {"m": 16, "n": 16, "xof": "aes256"}),
    ("rans-hufu", {"streams": 16}),
    ("matmul-hufu", {"m": 7, "k": 20, "n": 40, "bits": 12}),
    ("mldsa-rej-bounded-eta2", {}),
    ("ntru-fixed-type-n509", {"n": 33, "weight": 8}),
    ("newhope1024-cbd-eta8", {"n": 32}),
]
MOST_STATEMENTS = 30_000  # executed; the evaluator is slow


def statements(body, weight=1):
    for each in body:
        if isinstance(each, Repeat):
            yield from statements(each.body, weight * (each.count if isinstance(each.count, int) else 2))
        else:
            yield each, weight


def drawn(parameter, count, ranges, rng, top):
    """Bytes that no range describes lie below `top`."""
    size = parameter.bytes_for(count)
    if not parameter.is_buffer:
        return count if parameter.kind == "count" else rng.randrange(-2, 4000)
    if parameter.takes and top == 256:
        values = [rng.randint(*ranges[parameter.takes]) for _ in range(size // parameter.item_bytes)]
        return np.array(values, f"<i{parameter.item_bytes}").tobytes()
    if parameter.kind == "reals":
        return np.array([rng.uniform(-9, 9) for _ in range(size // 8)]).tobytes()
    return bytes(rng.randrange(top) for _ in range(size))


def evaluated(k, ranges, rng):
    """Indices, and values whose range no contract gives, are made smaller until they fit."""
    count = k.contract.counts[:3][-1]
    inputs = (each for each in k.contract.parameters if each.access != "out" and not each.takes)
    is_undescribed = k.contract.timing_exceptions or k.contract.name.startswith("end_")  # of a product that is small
    is_undescribed = is_undescribed or any(each.kind in ("residues", "coeffs", "reals") for each in inputs)
    for top in (256, 2, 1):
        given = {each.name: drawn(each, count, ranges, rng, top) for each in k.contract.parameters}
        if "rans" in k.contract.timing_exceptions:  # its states end in a position and a count
            states = k.contract.parameters[0].name
            position = len(given["symbols"]) if "encode" in k.contract.name else 0
            given[states] = given[states][:-8] + position.to_bytes(8, "little")
        changed = {name: bytearray(x) if isinstance(x, bytes) else x for name, x in given.items()}
        with suppress((IndexError, ValueError, OverflowError) if is_undescribed else ()):
            return given, changed, evaluate(k, changed)
    raise AssertionError(f"{k.contract.name} reaches outside its buffers")


def test_each_target_computes_what_the_evaluator_does(monkeypatch, tmp_path):
    programs, compile, rng, seen, wrong = {}, Target.compile, random.Random(0), set(), []

    def recording(target, prefix, k, tables):
        programs[target.name, k.contract.name] = k
        return compile(target, prefix, k, tables)

    for name, keys in SPECS:
        programs.clear()
        with monkeypatch.context() as patch:
            patch.setattr(Target, "compile", recording)
            patch.setenv("KERNWRIGHT_CACHE", str(tmp_path / "cache"))
            subject = Subject(kernwright.generate(kernwright.load_spec(name, keys), tmp_path).path, tmp_path)
        for target in TARGETS:
            with subject.caller(subject.image(TARGETS[target].cpu or "x86_64", ["-O0"])) as caller:
                for k in (k for (owner, _), k in programs.items() if owner == target):
                    weighed, contract = list(statements(k.body)), k.contract
                    ops, forms = {x.op for x, _ in weighed}, {(x.op, x.type, target) for x, _ in weighed}
                    if forms <= seen or sum(weight for _, weight in weighed) > MOST_STATEMENTS:
                        continue
                    seen |= forms
                    given, changed, result = evaluated(k, subject.manifest.targets[target].ranges, rng)
                    outcome = caller.call(subject.symbol(contract.name, target), contract, given)
                    # A compaction may write anything beyond what it keeps.
                    kept = result * contract.parameters[0].item_bytes if "compact" in ops else None
                    for buffer_name, data in outcome.outputs.items():
                        if contract.parameter(buffer_name).kind == "reals":  # C need not fuse a product and a sum
                            is_right = np.allclose(np.frombuffer(data), np.frombuffer(changed[buffer_name]), rtol=1e-9)
                        elif "compact_down" in ops and buffer_name == "stream":  # it is filled from its end
                            start = int.from_bytes(changed["state"][-8:-4], "little")
                            is_right = start < len(data) and data[start:] == changed["stream"][start:]
                        else:
                            is_right = data[:kept] == changed[buffer_name][:kept]
                        if not is_right:
                            wrong.append((name, target, contract.name, buffer_name))
                    if result is not None and outcome.returned != result:
                        wrong.append((name, target, contract.name, "result"))
    assert wrong == []
    only_within_others = {"add_pairs", "xor_shifted"}  # `add_pairs_anywhere` and `exchange` expand into them
    assert (LANEWISE.keys() | EXPANSIONS.keys()) - {op for op, _, _ in seen} == only_within_others | {"orn"}


def program(*parameters):
    shape = targets_for(kernwright.load_spec("keccak"))["m4"].shape()
    return Kernel(shape, internal("f", "", *parameters))


def test_a_stated_range_is_checked():
    k = program(buffer("a", 4, "inout"))
    k.store((k.load(k.pointers["a"], 0, WORD) + 1).within(Interval(0, 9)), k.pointers["a"], 0)
    evaluate(k, {"a": (data := bytearray([8, 0, 0, 0]))})
    assert data[0] == 9
    with pytest.raises(ValueError, match="is stated"):
        evaluate(k, {"a": data})


def test_orn_which_none_of_those_circuits_has():
    k = program(buffer("a", 8, "inout"))
    a = k.pointers["a"]
    k.store(k.lanewise("orn", k.load(a, 0, WORD), k.load(a, 4, WORD)), a, 0)
    evaluate(k, {"a": (data := bytearray([0b1100, 0, 0, 0, 0b1010, 0, 0, 255]))})
    assert list(data[:4]) == [0b11111101, 255, 255, 0]
    text = targets_for(kernwright.load_spec("keccak"))["m4"].compile("p", k, TablePool("p")).text
    assert [line.strip() for line in text[:3]] == ["ldr r1, [r0]", "ldr r2, [r0, #4]", "orn r1, r1, r2"]


def test_a_secret_is_no_index():
    k = program(buffer("a", 4), buffer("table", 64, secret=False))
    k.look_up(k.pointers["table"], k.load(k.pointers["table"], 0, WORD))
    with pytest.raises(AssertionError, match="a secret is an index"):
        k.look_up(k.pointers["table"], k.load(k.pointers["a"], 0, WORD) & 15)


@pytest.mark.parametrize(
    ("after", "words"),
    [("program", "s16x8! = lift"), ("lowered", "umin %"), ("scheduled", "umin %"), ("allocated", "umin v")],
)
def test_dump(after, words, tmp_path):
    done = kernwright_cli("generate", "ring-hawk", "--set", "n=32", "--target", "neon", "--dump", after, cwd=tmp_path)
    assert words in done.stdout.partition("ring_hawk_add_neon:")[2] and not list(tmp_path.iterdir())
