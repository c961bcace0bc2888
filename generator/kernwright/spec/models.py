"""The keys of each kind of spec."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

import tomlkit
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, PrivateAttr

from kernwright.errors import SpecError
from kernwright.spec import values as spelled

FORMAT = 1
LARGEST_RANK = 64
MOST_MERGED_LAYERS = 4
MOST_ROUNDS = 128
MOST_SAMPLES, MOST_TABLE_ROWS = 16384, 1024


@dataclass(frozen=True)
class Source:
    """Where each key was given."""

    file: str = "spec"
    lines: Mapping[str, int] = field(default_factory=dict)
    overridden: Mapping[str, str] = field(default_factory=dict)  # the option that gave each
    are_options: bool = False  # of a command, not keys of a file

    def error(self, key: str, cause: str, remedy: str) -> SpecError:
        if self.are_options:
            return SpecError(f"--{key}", None, cause, remedy)
        if key in self.overridden:
            return SpecError(f"{self.file}: {self.overridden[key]} {key}", None, cause, remedy)
        return SpecError(self.file, self.lines.get(key) or self.lines.get(key.partition(".")[0], 1), cause, remedy)


def _integer(low: int, high: int) -> BeforeValidator:
    return BeforeValidator(spelled.integer_within(low, high))


# Its family sets the limits, and knows a better remedy than the nearest of them.
_any_integer = spelled.integer_within(-(1 << spelled.MOST_BITS), 1 << spelled.MOST_BITS)

_Number = Annotated[int, BeforeValidator(_any_integer)]
_NumberSet = Annotated[tuple[int, ...], BeforeValidator(spelled.integer_set(_any_integer))]
_Numbers = Annotated[tuple[int, ...], BeforeValidator(spelled.integer_list(MOST_TABLE_ROWS + 1))]
_Word = Annotated[str, BeforeValidator(spelled.word)]
_Chance = Annotated[str, BeforeValidator(spelled.probability)]
_Flag = Annotated[bool, BeforeValidator(spelled.boolean)]
_Kind = TypeVar("_Kind", bound="Spec")


class Keys(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class M4Options(Keys):
    fpu: _Flag = False
    reserve_r9: _Flag = False


class Spec(Keys):
    """A spec that has the right shape. `load_spec` makes one."""

    format: Annotated[int, _integer(1, FORMAT)] = FORMAT
    kind: str
    name: Annotated[str, BeforeValidator(spelled.bundle_name)]
    license: Annotated[str, BeforeValidator(spelled.licence)] = "MIT-0"
    m4: M4Options = M4Options()
    _source: Source = PrivateAttr(default_factory=Source)

    @property
    def prefix(self) -> str:
        return self.name.replace("-", "_")

    @property
    def family(self) -> str:
        """The name of its generator and of its templates."""
        return self.kind

    @property
    def uses_arm_sha3(self) -> bool:
        return False

    @property
    def file(self) -> str:
        return self._source.file

    @property
    def overridden(self) -> frozenset[str]:
        """The dotted keys that did not come from the file."""
        return frozenset(self._source.overridden)

    def error(self, key: str, cause: str, remedy: str) -> SpecError:
        return self._source.error(key, cause, remedy)

    def derived(self, model: type[_Kind], **keys: Any) -> _Kind:
        """The spec of one of its parts. The keys are taken as they are, and an error points into this spec's file."""
        part = model.model_construct(kind=self.kind, name=self.name, **keys)
        part._source = self._source
        return part

    def as_data(self) -> dict[str, Any]:
        data = self.model_dump(mode="json", exclude_none=True)
        return {key: value for key, value in data.items() if value != {}}

    def as_toml(self) -> str:
        return tomlkit.dumps(self.as_data())


class RingTuning(Keys):
    layers: _Number | None = None
    merge: Annotated[int, _integer(1, MOST_MERGED_LAYERS)] | None = None
    primes: _NumberSet | None = None


class RingM4(RingTuning, M4Options):
    pass


class RingSpec(RingTuning, Spec):
    q: Annotated[_Number, Field(examples=[3329])]
    n: Annotated[_Number, Field(examples=[256])]
    modulus: Annotated[str, BeforeValidator(spelled.polynomial)] = "x^n+1"
    root: _Number | None = None
    compress: _NumberSet = ()
    rank: Annotated[int, _integer(1, LARGEST_RANK)] = 4
    small: Annotated[int, _integer(1, 1 << 30)] | None = None
    c: RingTuning = RingTuning()
    avx2: RingTuning = RingTuning()
    avx512: RingTuning = RingTuning()
    neon: RingTuning = RingTuning()
    m4: RingM4 = RingM4()


class CipherTuning(Keys):
    r: _Number | None = None
    interleave: _Number | None = None
    circuit: Any = None
    inverse_circuit: Any = None


class CipherM4(CipherTuning, M4Options):
    pass


class CipherSpec(CipherTuning, Spec):
    block: Annotated[_Number, Field(examples=[128])]
    rounds: Annotated[int, _integer(1, MOST_ROUNDS), Field(examples=[16])]
    sbox: Annotated[Any, Field(examples=['"749cbad8fe160325"'])]
    key_schedule: _Word | None = None
    key: _Number | None = None
    linear: Annotated[tuple[Any, ...], BeforeValidator(spelled.listed), Field(examples=["[{ bits = [...] }]"])]
    c: CipherTuning = CipherTuning()
    avx2: CipherTuning = CipherTuning()
    avx512: CipherTuning = CipherTuning()
    neon: CipherTuning = CipherTuning()
    m4: CipherM4 = CipherM4()


class NeonOptions(Keys):
    sha3: _Flag = False


class _HashingSpec(Spec):
    neon: NeonOptions = NeonOptions()

    @property
    def uses_arm_sha3(self) -> bool:
        return self.neon.sha3


class KeccakSpec(_HashingSpec):
    pass


class KemSpec(_HashingSpec):
    scheme: Annotated[_Word, Field(examples=['"ml-kem"'])]
    q: Annotated[_Number, Field(examples=[3329])]
    n: _Number = 256
    rank: Annotated[int, _integer(1, LARGEST_RANK), Field(examples=[3])]
    eta_s: Annotated[int, _integer(1, 16), Field(examples=[2])]
    eta_e: Annotated[int, _integer(1, 16), Field(examples=[2])]
    d_t: _Number | None = None
    d_u: Annotated[_Number, Field(examples=[10])]
    d_v: Annotated[_Number, Field(examples=[4])]
    layers: _Number | None = None
    root: _Number | None = None
    hash: _Word = "shake"
    max_failure: _Chance = "2^-64"


class LizarMongSpec(_HashingSpec):
    scheme: _Word
    n: Annotated[_Number, Field(examples=[512])]
    weight: _Number = 128
    p: _Number = 64
    k: _Number = 16
    variant: _Word = "reference"
    constant_time: _Flag = True
    layers: _Number | None = None
    max_failure: _Chance = "2^-20"  # which the two published sets meet

    @property
    def family(self) -> str:
        return "lizarmong"


class SamplerSpec(Spec):
    method: Annotated[_Word, Field(examples=['"cbd"'])]
    n: Annotated[int, _integer(1, MOST_SAMPLES), Field(examples=[256])]
    bits: _Number | None = None
    keep_bits: _Number | None = None
    bound: _Number | None = None
    modulo: _Number | None = None
    subtract_from: _Number | None = None
    eta: _Number | None = None
    offset: _Number | None = None
    weight: _Number | None = None
    convention: _Word | None = None
    table: Annotated[_Numbers, PlainSerializer(lambda rows: list(map(str, rows)))] | None = None  # TOML stops at 2^63
    sigma: Annotated[str, BeforeValidator(spelled.decimal_within(0.2, 400))] | None = None
    depth: Annotated[int, _integer(1, MOST_TABLE_ROWS)] | None = None
    values: _Numbers | None = None
    coeff_bits: _Number | None = None


class MatmulTuning(Keys):
    strassen: Annotated[int, BeforeValidator(spelled.zero_or_one)] | None = None


class MatmulM4(MatmulTuning, M4Options):
    pass


_Dimension = Annotated[int, _integer(1, 16384), Field(examples=[64])]


class MatmulSpec(MatmulTuning, Spec):
    m: _Dimension
    k: _Dimension
    n: _Dimension
    bits: Annotated[int, _integer(1, 32), Field(examples=[16])]
    c: MatmulTuning = MatmulTuning()
    avx2: MatmulTuning = MatmulTuning()
    avx512: MatmulTuning = MatmulTuning()
    neon: MatmulTuning = MatmulTuning()
    m4: MatmulM4 = MatmulM4()


class RansSpec(Spec):
    frequencies: Annotated[_Numbers, Field(examples=["[10, 4, 2]"])]
    streams: _Number = 1


class HufuSpec(_HashingSpec):
    scheme: Annotated[_Word, Field(examples=['"hufu"'])]
    m: Annotated[int, _integer(16, 4096), Field(examples=[736])]
    n: Annotated[int, _integer(16, 4096), Field(examples=[848])]
    bits: Annotated[int, _integer(16, 17)] = 16
    xof: _Word = "shake256"
    encoding: _Word = "v1.0"

    @property
    def family(self) -> str:
        return "hufu"


KINDS: dict[str, type[Spec]] = {
    "ring": RingSpec,
    "cipher": CipherSpec,
    "keccak": KeccakSpec,
    "sampler": SamplerSpec,
    "kem": KemSpec,
    "signature": HufuSpec,
    "matmul": MatmulSpec,
    "rans": RansSpec,
}
SCHEMES: dict[tuple[str, str], type[Spec]] = {("kem", "lizarmong"): LizarMongSpec}  # that have keys of their own
