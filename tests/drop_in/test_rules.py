"""Every drop-in rule holds for every kind of bundle, and its test fails on a bundle that breaks it."""

import re

import pytest

from drop_in.damage import DAMAGE
from drop_in.project import Project
from drop_in.rules import RULES
from support import ROOT, replace_in, swept

# Base products of degree 4 make the assembly spill, so that there are frames to unwind and to wipe.
RING = ("ring-hawk", {"name": "ring", "n": 128, "layers": 5, "compress": 3, "m4.reserve_r9": True})
# With 32 rows, every target spills.
CIPHER = ("ublock-128-128", {"name": "cipher", "rounds": 3, "r": 4, "m4.reserve_r9": True})
SUBJECTS = {"ring": RING, "cipher": CIPHER, "keccak": ("keccak", {"m4.reserve_r9": True})}
SUBJECTS["sampler"] = ("ntru-fixed-type-n509", {"name": "sampler", "n": 100, "weight": 30, "m4.reserve_r9": True})
SUBJECTS["kem"] = ("aigis-enc-2", {"name": "kem", "rank": 2, "m4.reserve_r9": True})
SUBJECTS["signature"] = ("ml-dsa-44", {"name": "signature", "k": 2, "l": 2, "m4.reserve_r9": True})
# These differ from the subjects above only in what the C compiler is given.
VARIANTS = {
    "wide": ("ring-sntrup761", {"name": "wide", "q": 70000, "n": 21, "modulus": "x^n-x-1", "compress": 7}),
    "ml-kem": ("ml-kem-512", {"rank": 1}),
    "sm3": ("aigis-enc-2", {"rank": 1, "hash": "sm3"}),
    "lizarmong": ("lizarmong-comfort", {"weight": 21}),
    "matmul": ("matmul-hufu", {"m": 9, "k": 37, "n": 21, "bits": 17, "strassen": 1}),
}
# These have data that is public or that may repeat a loop, so their own tests look for leaks.
NOT_ALL_SECRET = {
    "hufu": ("hufu-1", {"m": 16, "n": 32}),
    "hufu with aes": ("hufu-3", {"m": 32, "n": 16, "xof": "aes256", "encoding": "padded"}),
    "rans": ("rans-hufu", {"streams": 16}),
}
# Most rules concern the printer and the shared templates, which the ring covers. These bear on a family's own code.
USUAL_RULES = {
    "cipher": (2, 7, 22, 23, 29, 30, 32),
    "keccak": (23, 29, 30),
    "sampler": (2, 22, 23, 29, 30),
    "kem": (1, 2, 5, 12, 16, 22, 23, 26, 27, 29, 30, 31, 32, 33),
    "signature": (2, 22, 23, 29, 30, 32),
    "wide": (29, 30, 31),
    "ml-kem": (30,),
    "lizarmong": (2, 29, 30, 32),
    "matmul": (2, 29, 30),
    "hufu with aes": (2, 29, 30, 32),
    "rans": (2, 29, 30),
}
EVERY_SUBJECT = SUBJECTS | VARIANTS | NOT_ALL_SECRET
# These rules concern what the C compiler makes of the bundle, whatever it computes.
OF_COMPILED_CODE = (2, 4, 5, 21, 26, 27, 28, 29, 30, 31, 33)


@pytest.fixture
def project_with(generated, copy_of, shared_folder):
    return lambda spec, overrides: Project(copy_of(generated(spec, **overrides)), shared_folder / "objects")


def cases(subjects, numbers):
    return [
        (rule, name) if name == "ring" or number in USUAL_RULES.get(name, ()) else swept(rule, name)
        for name in subjects
        for number, rule in enumerate(RULES, 1)
        if number in numbers
    ]


@pytest.mark.parametrize(
    ("rule", "subject"),
    cases(SUBJECTS, range(1, len(RULES) + 1))
    + cases(VARIANTS, (*OF_COMPILED_CODE, 22, 23, 32))
    + cases(NOT_ALL_SECRET, (*OF_COMPILED_CODE, 1, 18, 32)),
)
def test_holds(rule, subject, project_with):
    RULES[rule](project_with(*EVERY_SUBJECT[subject]))


@pytest.mark.parametrize("damage", DAMAGE, ids=lambda damage: f"{damage[0]}-{damage[1]}")
def test_notices_damage(damage, project_with):
    number, name, *edit = damage
    project = project_with(*EVERY_SUBJECT.get(re.split(r"[_.]", name)[0], RING))
    replace_in(project.bundle / name, *edit)
    with pytest.raises(AssertionError):
        list(RULES.values())[number - 1](project)


def test_every_rule_has_its_damage():
    assert {damage[0] for damage in DAMAGE} == set(range(1, len(RULES) + 1))


def test_the_manual_lists_every_rule():
    assert re.findall(r"`(rule_\w+)`", (ROOT / "docs" / "reference" / "drop-in.md").read_text()) == list(RULES)
