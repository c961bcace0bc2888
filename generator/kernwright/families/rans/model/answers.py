"""The known answers of an rANS coder's self-test, from the reference model."""

from itertools import cycle, islice
from typing import Any

from kernwright.bundle.known_answers import digest, drawn_bytes
from kernwright.families.rans.model import rans
from kernwright.families.rans.spec import RansSpec

_COUNT = 1003


def rans_answers(spec: RansSpec) -> dict[str, Any]:
    alphabet = list(islice(cycle(symbol for symbol, size in enumerate(spec.frequencies) if size), 256))
    symbols = [alphabet[byte] for byte in drawn_bytes(_COUNT, 1)]
    encoded = rans.encode(spec.frequencies, symbols, spec.streams)
    digests = {"symbols": digest(symbols), "encoded": digest(encoded)}
    return {"alphabet": alphabet, "count": _COUNT, "length": len(encoded)} | digests
