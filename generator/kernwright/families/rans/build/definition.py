"""An rANS spec, checked."""

from kernwright.families.rans.spec import RansSpec
from kernwright.library.rans.table import ALPHABET, Rans

_STREAMS = (1, 8, 16, 32)
_MOST_SLOTS = 1 << 16


def define_rans(spec: RansSpec) -> tuple[RansSpec, Rans]:
    frequencies, total = spec.frequencies, sum(spec.frequencies)
    if spec.streams not in _STREAMS:
        nearest = min(_STREAMS, key=lambda streams: abs(streams - spec.streams))
        raise spec.error("streams", f"streams = {spec.streams} is not 1, 8, 16 or 32", f"The nearest is {nearest}.")
    if len(frequencies) > ALPHABET:
        cause = f"there are {len(frequencies)} frequencies, and a symbol is one byte"
        raise spec.error("frequencies", cause, f"Give at most {ALPHABET}.")
    for symbol in (symbol for symbol, size in enumerate(frequencies) if not 0 <= size <= _MOST_SLOTS):
        cause = f"the frequency of symbol {symbol} is outside 0 to {_MOST_SLOTS}"
        raise spec.error("frequencies", cause, "Use 0 for a symbol that never occurs.")
    if total.bit_count() != 1 or total > _MOST_SLOTS:
        wanted, largest = min(1 << max(total - 1, 0).bit_length(), _MOST_SLOTS), max(frequencies)
        change = f"Raising the largest to {largest + wanted - total} makes it {wanted}."
        remedy = change if total < wanted else f"Scale them down to a sum of {wanted}."
        raise spec.error("frequencies", f"the frequencies sum to {total}, which is no power of two up to 2^16", remedy)
    return spec, Rans(frequencies, spec.streams)
