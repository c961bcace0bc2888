import pytest

import kernwright
from support import findings, manifest_of, replace_in


def test_every_target_agrees_with_hashlib_at_every_length(generated):
    report = kernwright.check(generated("keccak"), level="full")
    assert [str(failure) for failure in report.failures] == []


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
