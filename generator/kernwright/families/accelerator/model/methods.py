"""What one job computes: a listed sampler, or the run-time parameters of mode 255."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kernwright.families.sampler.model.reading import cdt_rows, drawn_positions, field_bits, reference_sampler
from kernwright.families.sampler.model.samplers import Sampler
from kernwright.families.sampler.spec import SamplerSpec

PROGRAMMED_MODE = 255
METHODS = ("cbd", "ternary", "ternary-correlated", "fixed-weight", "uniform", "rejection", "cdt", "cdt")
_FRODO, _FALCON = 6, 7
_TABLE_ADDRESS = 1024
_ALL_OR_NOTHING = ("ternary-correlated", "fixed-weight")


@dataclass(frozen=True)
class Method:
    spec: SamplerSpec  # with its `coeff_bits`
    sampler: Sampler
    addend: int = 0  # these two are applied to the sampler's outputs
    subtracts: bool = False

    @classmethod
    def of(cls, spec: SamplerSpec, addend: int = 0, subtracts: bool = False) -> "Method":
        return cls(spec, reference_sampler(spec), addend, subtracts)

    @property
    def rejects(self) -> bool:
        return self.sampler.method == "rejection"

    @property
    def value_bytes(self) -> int:
        return (self.spec.coeff_bits or 0) // 8

    def outputs(self, data: bytes) -> tuple[list[int], bool]:
        """Returns the values that this input gives, and whether those are all."""
        sampler, size = self.sampler, self.sampler.input_bytes
        if size is None:
            values = sampler.sample_some(sampler.n, data)
        elif len(data) >= size:
            values = sampler.sample(data[:size])
        elif sampler.method in _ALL_OR_NOTHING:
            values = []
        else:
            whole = min(8 * len(data) // field_bits(self.spec), drawn_positions(self.spec))
            values = sampler.sample(data.ljust(size, b"\0"))[:whole]
        return [self.addend - x if self.subtracts else self.addend + x for x in values], len(values) == sampler.n


class Program(NamedTuple):
    """Words 0 to 7, and the table."""

    method: int
    n: int
    bits: int = 0
    keep_bits: int = 0
    bound: int = 0
    addend: int = 0
    flags: int = 0
    row_count: int = 0
    rows: Sequence[int] = ()

    def writes(self) -> list[tuple[int, int]]:
        """Addresses and words. Of each row, only the words that its width reaches are written."""
        words = range(min(-(-self.bits // 32), 4))
        table = [(_TABLE_ADDRESS + 4 * j + i, row >> 32 * i) for j, row in enumerate(self.rows) for i in words]
        return [(address, word % 2**32) for address, word in (*enumerate(self[:8]), *table)]

    def _keys(self) -> dict[str, object] | None:
        """As a sampler's spec has them, or None if one is out of range."""
        match METHODS[self.method]:
            case "cbd" if 1 <= self.bits <= 8:
                return {"eta": self.bits}
            case "ternary" | "ternary-correlated":
                return {}
            case "fixed-weight" if self.bound in range(0, self.n, 2):
                return {"weight": self.bound}
            case "uniform" if 1 <= self.bits <= 31:
                return {"bits": self.bits}
            case "rejection" if 1 <= self.keep_bits <= min(self.bits, 31) and self.bits <= 32:
                keys = {"bits": self.bits, "keep_bits": self.keep_bits, "bound": self.bound}
                return dict(keys) if 1 <= self.bound <= 2**self.keep_bits else None
            case "cdt" if 8 <= self.bits <= 128 and 1 <= self.row_count <= 128:
                convention = "frodo" if self.method == _FRODO else "falcon"
                return {"bits": self.bits, "convention": convention, "table": tuple(self.rows[: self.row_count])}
        return None

    def as_method(self) -> Method | None:
        """None where the mode is unknown."""
        if not (self.method < len(METHODS) and 1 <= self.n <= 1024) or (keys := self._keys()) is None:
            return None
        name, coeff_bits = METHODS[self.method], 32 if self.flags & 2 else 16
        keys |= {"kind": "sampler", "name": "programmed", "method": name, "n": self.n, "coeff_bits": coeff_bits}
        spec = SamplerSpec.model_construct(None, **keys)
        if name in ("cbd", "uniform", "rejection"):
            return Method.of(spec, self.addend, bool(self.flags & 1))
        return Method.of(spec)


def program_for(spec: SamplerSpec) -> Program | None:
    """Returns the parameters that give this sampler, or None if mode 255 cannot."""
    name = reference_sampler(spec).method
    if name == "ball" or spec.values or (spec.modulo and spec.modulo < (spec.bound or 0)):
        return None
    rows, bits = cdt_rows(spec), spec.eta or spec.bits or 0
    program = Program(
        method=_FALCON if spec.convention == "falcon" else METHODS.index(name),
        n=spec.n,
        bits=bits,
        keep_bits=spec.keep_bits or bits,
        bound=spec.bound or spec.weight or 0,
        addend=spec.subtract_from or spec.offset or 0,
        flags=(spec.subtract_from is not None) + (2 if spec.coeff_bits == 32 else 0),
        row_count=len(rows),
        rows=rows,
    )
    return program if program.as_method() else None
