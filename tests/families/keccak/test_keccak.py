import ctypes
import hashlib
import random

import pytest

import kernwright
from kernwright.harness import host
from kernwright.harness.subject import Subject
from support import findings, manifest_of, replace_in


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


def test_the_sha3_extension_is_used_only_where_asked_for(generated):
    plain, extended = generated("keccak"), generated("keccak", targets="neon", **{"neon.sha3": True})
    for mnemonic in ("eor3", "rax1", "xar", "bcax"):
        assert f" {mnemonic} " in (extended / "keccak_neon.S").read_text()
        assert f" {mnemonic} " not in (plain / "keccak_neon.S").read_text()
    assert findings(extended, "neon") == []


def test_m4_instruction_count(generated):
    assert manifest_of(generated("keccak"))["targets"]["m4"]["functions"]["permute"]["instructions"] <= 9600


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
