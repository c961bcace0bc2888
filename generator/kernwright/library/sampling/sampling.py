"""What a sampler's kernel computes."""

from dataclasses import dataclass

SORT_KEY_BITS = 30


@dataclass(frozen=True)
class Sampling:
    """The fields are those of docs/kinds/samplers.md, with every default filled in."""

    method: str
    n: int
    coeff_bits: int
    field_bits: int  # of the input, for one output or one candidate
    keep_bits: int = 0  # of those; 0 keeps all
    bound: int = 0
    modulo: int = 0
    subtract_from: int | None = None
    offset: int = 0
    weight: int = 0
    has_sign: bool = False  # a draw of a CDT begins with one, and its table rises
    rows: tuple[int, ...] = ()  # of a CDT, without those that no value passes
    values: tuple[int, ...] = ()

    @property
    def kept_bits(self) -> int:
        """Of a field, that count as its value."""
        return self.keep_bits or (self.field_bits - 1 if self.has_sign else self.field_bits)

    @property
    def lane_bits(self) -> int:
        is_wide = self.method == "fixed-weight" or (self.method in ("cdt", "rejection") and self.kept_bits > 15)
        return 32 if is_wide or self.coeff_bits == 32 else 16
