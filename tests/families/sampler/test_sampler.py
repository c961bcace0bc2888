"""Samplers on every target, against the reference model and the schemes' vectors."""

import random
from fractions import Fraction

import pytest

import kernwright
from kernwright import SpecError, load_spec
from kernwright.families.sampler.build.definition import table_of
from kernwright.families.sampler.check.suite import chi_square
from support import assert_passes, findings, kernwright_cli, replace_in, saved, sweeping, swept, vector_folders

SHIPPED = [name for name, spec in kernwright.list_specs().items() if spec.kind == "sampler"]
METHODS = ["uniform", "rejection", "cbd", "ternary", "ternary-correlated", "fixed-weight", "ball", "cdt"]

# Table 1 of the sampler survey by Bie and others, where no shipped spec has the row: sigma, depth and precision.
# Its uniform width of 64 is the sign word of the ball sampler.
GAUSSIANS = [
    (2.8, 12, 15), (2.3, 10, 16), (1.4, 6, 16), (3.19, 42, 128), (3.19, 52, 192), (3.19, 60, 256), (8.5, 80, 64),
    (8.5, 112, 125), (3.33, 35, 80), (3.33, 37, 90), (3.33, 39, 100), (2, 18, 53), ("2.2360679774997896964", 37, 200),
]  # fmt: skip
SURVEY = [
    *({"method": "uniform", "bits": bits} for bits in (2, 4, 6, 8, 10, 12, 16, 24, 30)),
    *({"method": "rejection", "bits": bits, "bound": 7 << bits - 3} for bits in (8, 18, 20, 23)),
    {"method": "cbd", "eta": 1},
    *(
        {"method": "cdt", "convention": "frodo", "sigma": sigma, "depth": depth, "bits": bits}
        | {"values": list(range(0, 3 * depth + 1, 3))}
        for sigma, depth, bits in GAUSSIANS
    ),
]  # fmt: skip


@pytest.mark.parametrize("name", sweeping(SHIPPED, "ntru-fixed-type-n677", "ntru-fixed-type-n821"))
def test_shipped_samplers(name, generated):
    folders = vector_folders()
    has_seeded_file = name.startswith(("mldsa-rej", "newhope-uniform"))
    assert assert_passes(generated(name), vectors=folders).vector_cases >= (3 + 3 * has_seeded_file) * len(folders)


@pytest.mark.parametrize(
    "keys",
    [keys if at % 3 == 2 else swept(keys) for at, keys in enumerate(SURVEY)],
    ids=lambda keys: "-".join(str(x) for x in keys.values() if type(x) is not list),
)
def test_the_survey(keys, tmp_path):
    assert_passes(saved(tmp_path, kind="sampler", n=64, **keys))


def drawn_keys(rng, method):
    n = rng.choice([rng.randint(2, 40), rng.randint(2, 300), rng.randint(2, 1100)])
    bits = rng.randint(1, 31)
    kept = rng.choice([bits, rng.randint(1, bits)])
    bound = rng.randint(1 << kept - 1, 1 << kept)
    precision = rng.choice([8, 15, 16, 17, rng.randint(8, 256)])
    table = sorted(rng.getrandbits(precision - 1) for _ in range(rng.randint(1, 30)))
    is_frodo = rng.random() < 0.5
    needed, optional = {
        "uniform": ({"bits": bits}, {"subtract_from": rng.randrange(1 << bits)}),
        "rejection": (
            {"bits": bits, "keep_bits": kept, "bound": bound},
            {"modulo": rng.choice([3, 5, rng.randint(1, bound)]), "subtract_from": rng.randrange(bound)},
        ),
        "cbd": ({"eta": rng.choice([rng.randint(1, 4), rng.randint(1, 16)])}, {"offset": rng.randint(-40000, 40000)}),
        "fixed-weight": ({"weight": rng.randrange(n) // 2 * 2}, {}),
        "ball": ({"weight": rng.randint(1, min(n, 100))}, {}),
        "cdt": (
            {"convention": "frodo" if is_frodo else "falcon", "bits": precision}
            | {"table": list(map(str, table[:: 1 if is_frodo else -1]))},
            {"values": [rng.randint(-9, 9) ** rng.choice([1, 1, 7]) for _ in range(len(table) + 1)]},
        ),
    }.get(method, ({}, {}))  # fmt: skip
    chosen = {key: value for key, value in (optional | {"coeff_bits": 32}).items() if rng.random() < 0.4}
    return {"method": method, "n": n, **needed, **chosen}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", [1, *map(swept, (2, 3, 4))])
def test_any_parameters(method, seed, tmp_path):
    assert_passes(saved(tmp_path, kind="sampler", **drawn_keys(random.Random(f"{method} {seed}"), method)))


def test_sigma_gives_the_table_of_falcon():
    table = table_of(load_spec("falcon-base-rcdt"))
    assert (len(table), table[0], table[9], table[-2:]) == (18, 3024686241123004913666, 496969357462633, [198, 1])


def test_explain_gives_exact_figures(tmp_path):
    facts = kernwright.explain("mldsa-rej-bounded-eta2", targets="neon")
    assert facts["distribution"] == [{"from": -2, "to": 2, "probability": 0.2, "exact": "1/5"}]
    assert (facts["acceptance_rate"], facts["targets"]["neon"]["lanes"]) == (15 / 16, 8)
    facts = kernwright.explain("frodo640-cdt", targets="c")
    assert sum(Fraction(run["exact"]) for run in facts["distribution"]) == 1
    assert facts["gaussian"]["sigma"] == pytest.approx(2.8146, abs=1e-3)
    done = kernwright_cli("explain", "falcon-base-rcdt", "--target", "m4", "--report", tmp_path / "plot.html")
    assert "statistical distance 2^-6" in done.stdout and "<svg" in (tmp_path / "plot.html").read_text()


def test_a_coarse_table_is_warned_of():
    with pytest.warns(UserWarning, match="statistical distance"):
        kernwright.explain(load_spec("falcon-base-rcdt", {"sigma": 50, "bits": 8}), targets="c")


def test_the_chi_square_test_sees_a_bias():
    spec, rng = load_spec("mlkem-cbd-eta2"), random.Random(1)
    fair = [rng.getrandbits(4).bit_count() - 2 for _ in range(4096)]
    assert not list(chi_square(spec, fair)) and list(chi_square(spec, [*fair, *[2] * 200]))


@pytest.mark.parametrize(
    ("name", "target", "ending", "pattern", "replacement"),
    [
        ("ntru-fixed-type-n509", "neon", "_neon.S", r"umin", "umax"),
        ("mlkem-sample-ntt", "c", ".c", r"made < count \? made : count", "made"),
        ("frodo640-cdt", "c", "_c.c", r"_sign_mask\(s3\);", r"\g<0> if (s3) *(volatile char *)out = 0;"),
    ],
)  # fmt: skip
def test_damage_is_found(name, target, ending, pattern, replacement, generated, copy_of):
    bundle = copy_of(generated(name, targets="neon"))
    replace_in(bundle / f"{name.replace('-', '_')}{ending}", pattern, replacement)
    assert findings(bundle, target)


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("frodo640-cdt", {"table": [5, 9, 7]}, "not monotone: row 2, 7, follows 9"),
        ("frodo640-cdt", {"table": [5, 32768]}, r"not below 2\^15"),
        ("frodo640-cdt", {"sigma": 2}, "either"),
        ("falcon-base-rcdt", {"sigma": 400, "bits": 8}, "every output would be the same"),
        ("ntru-iid-n509", {"n": 1}, "outside 2 to 16384"),
        ("frodo640-cdt", {"values": [0, 1]}, "only 2 entries"),
        ("ntru-fixed-type-n509", {"weight": 600}, "below n = 509"),
        ("ntru-fixed-type-n509", {"weight": 3}, "odd"),
        ("mldsa-sample-in-ball-tau39", {"weight": 257}, "n = 256"),
        ("mlkem-sample-ntt", {"bound": 4097}, "a candidate has 12 bits"),
        ("mlkem-cbd-eta2", {"eta": 17}, "eta = 16"),
        ("mlkem-cbd-eta2", {"bits": 4}, "means nothing"),
        ("mlkem-cbd-eta2", {"method": "uniform"}, "needs the key `bits`"),
        ("mlkem-cbd-eta2", {"method": "cdb"}, "Did you mean"),
        ("mldsa-rej-ntt", {"coeff_bits": 16}, "do not fit 16"),
    ],
)
def test_refusals(name, overrides, message, tmp_path):
    with pytest.raises(SpecError, match=message):
        kernwright.generate(load_spec(name, overrides), tmp_path)
