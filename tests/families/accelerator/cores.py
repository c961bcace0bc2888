"""Specs for the accelerator's tests."""

import random

import kernwright
from kernwright.spec.load import shipped_specs

SAMPLERS = [name for name, path in shipped_specs().items() if path.parent.name == "sampler" and "ball" not in name]

# Every unit that listed modes can need, with jobs that are short.
SMALL_MODES = [
    {"method": "rejection", "n": 40, "bits": 12, "bound": 3329},
    {"method": "rejection", "n": 21, "bits": 4, "bound": 15, "modulo": 5, "subtract_from": 2},
    {"method": "cbd", "n": 20, "eta": 3},
    {"method": "ternary-correlated", "n": 37},
    {"method": "fixed-weight", "n": 19, "weight": 8},
    {"method": "cdt", "n": 9, "convention": "frodo", "bits": 16, "table": [9142, 23462, 30338]},
]


def core(modes, lanes=8, **keys):
    return kernwright.load_spec("sampler-mlkem-core", {"name": "core", "modes": modes, "lanes": lanes, **keys})


def drawn_mode(draw, lanes):
    bits = draw.randint(1, 31)
    kept = draw.randint(1, bits)
    n = draw.choice([2, 3, lanes, lanes + 1, 2 * lanes + 1, draw.randint(2, 5 * lanes)])
    table_bits = draw.randint(8, min(16 * lanes, draw.choice([16, 40, 256])))
    table = sorted(draw.getrandbits(table_bits - 1) for _ in range(draw.choice([1, 5, 40])))
    values = draw.choice([{}, {"values": [draw.randint(-40000, 40000) for _ in range(len(table) + 1)]}])
    bound = draw.randint(1, 1 << kept)
    after = draw.choice([{}, {"subtract_from": draw.randint(0, 1 << 14)}])
    methods = [
        {"method": "uniform", "bits": bits, **after},
        {"method": "rejection", "bits": bits + draw.randint(0, 1), "keep_bits": kept, "bound": bound, **after},
        {"method": "rejection", "bits": kept, "bound": bound, "modulo": draw.randint(1, bound), **after},
        {"method": "cbd", "eta": draw.randint(1, 16), "offset": draw.choice([0, -7, 1 << 20])},
        {"method": "ternary"},
        {"method": "ternary-correlated"},
        {"method": "fixed-weight", "weight": 2 * draw.randint(0, (n - 1) // 2)},
        {"method": "cdt", "convention": "frodo", "bits": table_bits, "table": table, **values},
        {"method": "cdt", "convention": "falcon", "bits": table_bits, "table": table[::-1], **values},
    ]
    return {"n": n, **draw.choice(methods), **draw.choice([{}, {}, {"coeff_bits": 32}])}


def drawn_core(seed):
    """Mostly narrow, since a wide core takes long to read and has little that is new."""
    draw = random.Random(seed)
    lanes = (8, 16, 8, 32, 8, 16, 8, 64, 8, 16, 8, 128)[seed % 12]
    modes = [drawn_mode(draw, lanes) for _ in range(draw.choice([1, 1, 2, 3] if lanes > 32 else [1, 2, 3, 5]))]
    return core(modes, lanes, programmable=seed % 20 == 13)
