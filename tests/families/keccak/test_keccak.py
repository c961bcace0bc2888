import ctypes
import hashlib
import random

import pytest

import kernwright
from kernwright.harness import host
from kernwright.harness.subject import Subject
from support import findings, replace_in


def test_every_target_passes(generated):
    assert [str(failure) for failure in kernwright.check(generated("keccak")).failures] == []


@pytest.mark.parametrize("target", ["c", "avx2", "avx512"])
def test_hashes_agree_with_hashlib_at_every_length(target, generated, tmp_path):
    if not host.runs_natively(target):
        pytest.skip(f"this CPU has no {target}")
    library = ctypes.CDLL(str(Subject(generated("keccak"), tmp_path).host_library()))
    out, size = ctypes.create_string_buffer(3 * 168), ctypes.c_size_t
    for length in range(len(out) + 1):
        message = random.Random(length).randbytes(length)
        for bits in (128, 256):
            library[f"keccak_shake{bits}_{target}"](out, size(len(out) - length), message, size(length))
            assert out.raw.startswith(hashlib.new(f"shake_{bits}", message).digest(len(out) - length))
        for bits in (256, 512):
            library[f"keccak_sha3_{bits}_{target}"](out, message, size(length))
            assert out.raw.startswith(hashlib.new(f"sha3_{bits}", message).digest())


@pytest.mark.parametrize(
    ("key", "used"), [("neon.sha3", {"rax1", "xar"}), ("neon.fast_sha3", {"eor3", "rax1", "xar", "bcax"})]
)
def test_the_sha3_extension_is_used_only_where_asked_for(key, used, generated):
    def mnemonics(bundle):
        return {"eor3", "rax1", "xar", "bcax"}.intersection((bundle / "keccak_neon.S").read_text().split())

    extended = generated("keccak", targets="neon", **{key: True})
    assert (mnemonics(generated("keccak")), mnemonics(extended)) == (set(), used)
    assert findings(extended, "neon") == []


def explained(target, **keys):
    return kernwright.explain(kernwright.load_spec("keccak", keys), targets=target)["targets"][target]["functions"]


def test_m4_cycles():
    """The hand-written record is 9,396 in the same model."""
    functions = explained("m4")
    assert functions["permute_split"]["cycles"]["Cortex-M4"] <= 9396
    assert functions["permute"]["cycles"]["Cortex-M4"] <= 10600


def test_neon_keeps_its_states_in_registers_and_sha3_slows_no_core():
    plain, extended = explained("neon"), explained("neon", **{"neon.sha3": True})
    assert plain["permute"]["instructions"] <= 2770 and plain["permute_wide"]["instructions"] <= 9400
    for core, cycles in plain["permute_wide"]["cycles"].items():
        assert extended["permute_wide"]["cycles"][core] <= cycles < 4 * plain["permute"]["cycles"][core]


@pytest.mark.parametrize(
    ("target", "file", "pattern", "replacement"),
    [
        ("m4", "_m4.S", r"ror #(\d)$", r"ror #1\1"),
        ("neon", "_neon.S", r"^ +sri .*", ""),
        ("c", ".c", r"0x80\)", "0x40)"),
    ],
)
def test_damage_is_found(target, file, pattern, replacement, generated, copy_of):
    bundle = copy_of(generated("keccak"))
    replace_in(bundle / f"keccak{file}", pattern, replacement)
    assert findings(bundle, target)
