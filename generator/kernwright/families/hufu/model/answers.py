"""The known answers of a HuFu bundle's self-test, from the reference model."""

from typing import Any

import numpy as np

from kernwright.bundle.known_answers import digest, drawn_bytes, draws
from kernwright.families.hufu.model import hufu
from kernwright.families.hufu.model.reading import reference_hufu, solved_key
from kernwright.families.hufu.spec import HufuSpec


def hufu_answers(spec: HufuSpec) -> dict[str, Any]:
    scheme, message = reference_hufu(spec), drawn_bytes(33, 0)
    pk, sk = hufu.keypair(scheme, drawn_bytes(32, 1))
    first, second = (hufu.sign(scheme, sk, message, drawn_bytes(32, draw)) for draw in (2, 3))
    x = (np.array(draws(scheme.n + 2 * scheme.m, 4)) - (1 << 15)) * int(scheme.sigma) >> 15
    x[scheme.m + scheme.n] = 1
    x0, x1, x2 = np.split(x, [scheme.m, scheme.m + scheme.n])
    parts = hufu.Signed(x1, x2, drawn_bytes(40, 5), message)
    sparse = np.frombuffer(solved_key(scheme, pk[:32], parts, x0), np.uint8)
    digests = {"pk": pk, "first": first, "second": second, "opened": message}
    return {name: digest(value) for name, value in digests.items()} | {
        "message": message,
        "solved": hufu.encode_signed(scheme, *parts),
        "sparse_key": [f"[{at}] = {sparse[at]}" for at in np.flatnonzero(sparse)],
    }
