"""Generates the shipped specs and seeded random ones, and compares two such runs.

    python tools/corpus.py generate BEFORE    # on the old commit
    python tools/corpus.py generate AFTER     # on the new one
    python tools/corpus.py compare BEFORE AFTER

CONTRIBUTING.md says what each class of change must go through.
"""

import argparse
import json
import random
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

import kernwright

Keys = dict[str, Any]
_PRIMES = (257, 769, 3329, 3457, 7681, 12289, 18433, 40961, 64513, 8380417, 33550337, 1073479681)
_FIGURES = ("instructions", "stack_bytes")


def _ring(draw: random.Random) -> Keys:
    q = draw.choice([*_PRIMES, *_PRIMES, 2048, 4591, 8192, 1 << 20])
    n, modulus = draw.choice(
        [(n, "x^n+1") for n in (16, 32, 64, 128, 256, 512, 96, 320)]
        + [(128, "x^n-1"), (61, "x^n-1"), (192, "x^n-x^(n/2)+1"), (83, "x^n-x-1")]
    )
    widths = draw.sample(range(1, (q - 1).bit_length()), 2)
    return {"kind": "ring", "q": q, "n": n, "modulus": modulus, "compress": widths, "rank": draw.randint(1, 9)}


def _cipher(draw: random.Random) -> Keys:
    block = draw.choice([64, 128])
    permutation = draw.choice([("bits", block), ("nibbles", block // 4), ("bytes", block // 8)])
    linear: list[Keys] = [{"xor": [0], "with": [1], "word": block // 2, "rotate": draw.choice([0, 4, 8, 3])}]
    linear.append({permutation[0]: draw.sample(range(permutation[1]), permutation[1])})
    keys = {"sbox": draw.choice(["c56b90ad3ef84712", "749cbad8fe160325"]), "r": draw.choice([2, 4, 8])}
    return {"kind": "cipher", "block": block, "rounds": draw.randint(2, 12), "linear": linear, **keys}


def _sampler(draw: random.Random) -> Keys:
    n, bits = draw.choice([5, 33, 100, 256, 509]), draw.randint(3, 30)
    methods: list[Keys] = [
        {"method": "uniform", "bits": bits},
        {"method": "rejection", "bits": bits, "bound": draw.randint(1 << bits - 1, 1 << bits)},
        {"method": "rejection", "bits": 8, "bound": 250, "modulo": draw.choice([5, 25]), "subtract_from": 2},
        {"method": "cbd", "eta": draw.randint(1, 16)},
        {"method": draw.choice(["ternary", "ternary-correlated"])},
        {"method": draw.choice(["fixed-weight", "ball"]), "weight": 2 * draw.randint(1, (n - 1) // 4)},
        {"method": "cdt", "convention": draw.choice(["frodo", "falcon"]), "bits": 2 * bits + 8, "sigma": 2.5},
    ]
    return {"kind": "sampler", "n": n, **draw.choice(methods), **draw.choice([{}, {"coeff_bits": 32}])}


def _kem(draw: random.Random) -> Keys:
    q = draw.choice(_PRIMES[2:10])
    width = partial(draw.randint, 3, (q - 1).bit_length() - 1)
    scheme = draw.choice([{"scheme": "ml-kem"}, {"scheme": "aigis-enc", "d_t": width()}])
    if scheme["scheme"] == "aigis-enc":
        scheme["hash"] = draw.choice(["shake", "shake", "sm3"])
    noise = {key: draw.randint(1, 5) for key in ("rank", "eta_s", "eta_e")}
    sizes = {"q": q, "n": draw.choice([256, 256, 512]), "d_u": width(), "d_v": width()}
    return {"kind": "kem", "max_failure": "1", **scheme, **noise, **sizes}


def _lizarmong(draw: random.Random) -> Keys:
    keys = {"variant": draw.choice(["reference", "kwon20"]), "constant_time": draw.random() < 0.5}
    return {"kind": "kem", "scheme": "lizarmong", "n": 512, "max_failure": "1", "weight": draw.randint(8, 200), **keys}


def _matmul(draw: random.Random) -> Keys:
    sizes = {key: draw.randint(2, 150) for key in "mkn"}
    return {"kind": "matmul", "bits": draw.choice([9, 16, 17, 32]), "strassen": draw.randint(0, 1), **sizes}


def _rans(draw: random.Random) -> Keys:
    slots = 1 << draw.choice([6, 12, 14, 16])
    cuts = [0, *sorted(draw.sample(range(slots), 20)), slots]
    frequencies = [cuts[at + 1] - cuts[at] for at in range(len(cuts) - 1)]
    return {"kind": "rans", "frequencies": frequencies, "streams": draw.choice([1, 8, 16, 32])}


def _hufu(draw: random.Random) -> Keys:
    keys = {"bits": draw.choice([16, 17]), "xof": draw.choice(["shake256", "aes256"])}
    return {"kind": "signature", "scheme": "hufu", "m": 16 * draw.randint(4, 8), "n": 16 * draw.randint(2, 4), **keys}


def _keccak(draw: random.Random) -> Keys:
    return {"kind": "keccak", "neon": {"sha3": True}}


def drawn_specs() -> Iterator[Keys]:
    counts = {_ring: 50, _cipher: 16, _sampler: 70, _kem: 20, _lizarmong: 6, _matmul: 18, _rans: 14, _hufu: 5}
    for make, count in (counts | {_keccak: 1}).items():
        for seed in range(count):
            draw, name = random.Random(seed), f"drawn-{make.__name__[1:]}-{seed}"
            yield {"name": name, **make(draw), "m4": {"fpu": draw.random() < 0.3, "reserve_r9": draw.random() < 0.3}}


def _generate(spec: str, out: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        kernwright.generate(spec, out, force=True)


def generate(out: Path, pattern: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        specs = {name: name for name in kernwright.list_specs()}
        for keys in drawn_specs():
            specs[keys["name"]] = str(path := Path(scratch, f"{keys['name']}.toml"))
            path.write_text(tomlkit.dumps(keys))
        list(pool.map(partial(_generate, out=out), [spec for name, spec in specs.items() if pattern in name]))


def compare(before: Path, after: Path) -> None:
    """Prints the class of change of each bundle that changed, and each figure that grew."""
    classes: Counter[str] = Counter()
    for folder in sorted(after.iterdir()):
        old, new = (json.loads((root / folder.name / "manifest.json").read_text()) for root in (before, after))
        changed = [name for name, digest in new["code"].items() if digest != old["code"].get(name)]
        kind = "changed code" if changed else "byte-identical" if old == new else "comments only"
        classes[kind] += 1
        if kind != "byte-identical":
            print(f"{folder.name}: {kind}", *changed)
        for target, record in new["targets"].items():
            for function, figures in record["functions"].items():
                earlier = old["targets"][target]["functions"].get(function, figures)
                for key in (key for key in _FIGURES if (figures[key] or 0) > (earlier[key] or 0)):
                    print(f"  {function} on {target}: {key} grew from {earlier[key]} to {figures[key]}")
    print(dict(classes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["generate", "compare"])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--only", default="", help="generate only the specs whose name holds this text")
    options = parser.parse_args()
    if options.action == "generate":
        generate(options.folders[0], options.only)
    else:
        compare(*options.folders)
