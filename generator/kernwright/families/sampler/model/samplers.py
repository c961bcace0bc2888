"""The lattice samplers, as maps from a stream of random bytes to coefficients."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from inspect import signature
from itertools import islice, pairwise
from typing import Any


class Sampler:
    """A sampler built from the keys of its spec. A key that is missing, unknown or out of range is a ValueError.

        uniform                        bits; optional subtract_from
        rejection                      bits, bound; optional keep_bits, modulo, subtract_from
        cbd                            eta; optional offset
        ternary, ternary-correlated
        fixed-weight, ball             weight
        cdt                            convention, bits, table; optional values

    `input_bytes` is None for rejection and ball, whose needs depend on the stream. `coeff_bits` is accepted and
    ignored: it picks a C type and changes no value.
    """

    def __init__(self, method: str, n: int, **keys: Any) -> None:
        _require(method in _MODELS, f"method must be one of {', '.join(_MODELS)}, not {method!r}")
        _require(n >= 1, f"n must be at least 1, not {n}")
        keys.pop("coeff_bits", None)
        try:
            signature(_MODELS[method]).bind(n, **keys)
        except TypeError as error:
            raise ValueError(f"wrong keys for {method}: {error}") from None
        self.method = method
        self.n = n
        self._model = _MODELS[method](n, **keys)
        self.input_bytes = _bytes_for(self._model.input_bits()) if isinstance(self._model, _FixedInput) else None

    def sample(self, data: bytes) -> list[int]:
        """All n outputs, from exactly `input_bytes` bytes or, for rejection and ball, any stream that suffices."""
        if isinstance(self._model, _FixedInput):
            _require(len(data) == self.input_bytes, f"expected {self.input_bytes} bytes, got {len(data)}")
            return self._model.sample(data)
        outputs = self.sample_some(self.n, data)
        _require(len(outputs) == self.n, f"the stream ran out: {len(data)} bytes gave {len(outputs)} of {self.n}")
        return outputs

    def sample_some(self, count: int, data: bytes) -> list[int]:
        """Rejection gives as many outputs as `data` holds, up to `count`. Ball takes count = n and gives n or none."""
        if isinstance(self._model, _FixedInput):
            raise ValueError(f"sample_some is for rejection and ball, not {self.method}")
        return self._model.sample_some(count, data)


@dataclass
class _FixedInput(ABC):
    n: int

    @abstractmethod
    def input_bits(self) -> int: ...

    @abstractmethod
    def sample(self, data: bytes) -> list[int]: ...


@dataclass
class _Uniform(_FixedInput):
    bits: int
    subtract_from: int | None = None

    def __post_init__(self) -> None:
        _require(self.bits >= 1, f"bits must be at least 1, not {self.bits}")

    def input_bits(self) -> int:
        return self.n * self.bits

    def sample(self, data: bytes) -> list[int]:
        fields = islice(_fields(data, self.bits), self.n)
        return [field if self.subtract_from is None else self.subtract_from - field for field in fields]


@dataclass
class _CentredBinomial(_FixedInput):
    eta: int
    offset: int = 0

    def __post_init__(self) -> None:
        _require(self.eta >= 1, f"eta must be at least 1, not {self.eta}")

    def input_bits(self) -> int:
        return self.n * 2 * self.eta

    def sample(self, data: bytes) -> list[int]:
        weights = [field.bit_count() for field in _fields(data, self.eta)]
        return [weights[2 * i] - weights[2 * i + 1] + self.offset for i in range(self.n)]


class _Ternary(_FixedInput):
    """Here and in the next two models, -1 is stored as 2 and the last output is 0."""

    def input_bits(self) -> int:
        return (self.n - 1) * 8

    def sample(self, data: bytes) -> list[int]:
        return [byte % 3 for byte in data] + [0]


class _CorrelatedTernary(_Ternary):
    def sample(self, data: bytes) -> list[int]:
        signed = [-1 if digit == 2 else digit for digit in super().sample(data)]
        if sum(left * right for left, right in pairwise(signed)) < 0:
            signed[::2] = [-value for value in signed[::2]]
        return [value % 3 for value in signed]


@dataclass
class _FixedWeight(_FixedInput):
    weight: int

    def __post_init__(self) -> None:
        _require(
            self.weight in range(0, self.n, 2), f"weight must be even and from 0 to {self.n - 1}, not {self.weight}"
        )

    def input_bits(self) -> int:
        return (self.n - 1) * 30

    def sample(self, data: bytes) -> list[int]:
        tags = [1] * (self.weight // 2) + [2] * (self.weight // 2) + [0] * (self.n - 1 - self.weight)
        words = [4 * field + tag for field, tag in zip(_fields(data, 30), tags, strict=True)]
        signed_words = [word - 2**32 if word >= 2**31 else word for word in words]  # NTRU sorts int32
        return [word % 4 for word in sorted(signed_words)] + [0]


@dataclass
class _CumulativeTable(_FixedInput):
    """Counts the rows below the value (frodo) or above it (falcon). Frodo's sign applies after `values`."""

    convention: str
    bits: int
    table: Sequence[int]
    values: Sequence[int] | None = None

    def __post_init__(self) -> None:
        _require(self.convention in ("frodo", "falcon"), f"convention must be frodo or falcon, not {self.convention!r}")
        _require(self.bits >= 1, f"bits must be at least 1, not {self.bits}")
        _require(len(self.table) >= 1, "the table is empty")
        frodo = self.convention == "frodo"
        compared_bits = self.bits - 1 if frodo else self.bits
        _require(
            all(0 <= row < 2**compared_bits for row in self.table), f"table rows must fit {compared_bits} unsigned bits"
        )
        _require(
            list(self.table) == sorted(self.table, reverse=not frodo),
            f"the table is not monotone: a {self.convention} table never {'falls' if frodo else 'rises'}",
        )
        # Some rows never count, such as the last of each FrodoKEM table, and those need no value.
        counts = self._count(2**self.bits - 1 if frodo else 0) + 1
        _require(self.values is None or len(self.values) >= counts, f"values needs at least {counts} entries")

    def input_bits(self) -> int:
        return self.n * self.bits

    def sample(self, data: bytes) -> list[int]:
        return [self._output(field) for field in islice(_fields(data, self.bits), self.n)]

    def _count(self, field: int) -> int:
        if self.convention == "frodo":
            return sum(field // 2 > row for row in self.table)
        return sum(field < row for row in self.table)

    def _output(self, field: int) -> int:
        count = self._count(field)
        value = count if self.values is None else self.values[count]
        return -value if self.convention == "frodo" and field % 2 else value


@dataclass
class _Rejection:
    """The bound is tested after `keep_bits`, and before `modulo` and `subtract_from`."""

    n: int
    bits: int
    bound: int
    keep_bits: int | None = None
    modulo: int | None = None
    subtract_from: int | None = None

    def __post_init__(self) -> None:
        _require(self.bits >= 1, f"bits must be at least 1, not {self.bits}")
        self._kept = self.bits if self.keep_bits is None else self.keep_bits
        _require(1 <= self._kept <= self.bits, f"keep_bits must be from 1 to {self.bits}, not {self.keep_bits}")
        _require(1 <= self.bound <= 2**self._kept, f"bound must be from 1 to 2^{self._kept}, not {self.bound}")
        _require(self.modulo is None or self.modulo >= 1, f"modulo must be at least 1, not {self.modulo}")

    def sample_some(self, count: int, data: bytes) -> list[int]:
        _require(count >= 0, f"count must be at least 0, not {count}")
        candidates = [field % 2**self._kept for field in _fields(data, self.bits)]
        outputs = [candidate for candidate in candidates if candidate < self.bound][:count]
        if self.modulo is not None:
            outputs = [value % self.modulo for value in outputs]
        if self.subtract_from is not None:
            outputs = [self.subtract_from - value for value in outputs]
        return outputs


@dataclass
class _Ball:
    """SampleInBall of FIPS 204: eight bytes of signs, then a byte for each candidate position.

    Those sizes stop at weight 64 and n = 256. Beyond them, the signs take as many bytes as they need, and a candidate
    is the low ceil(log2 n) bits of as many bytes as hold them. No standard defines that extension.
    """

    n: int
    weight: int

    def __post_init__(self) -> None:
        _require(0 <= self.weight <= self.n, f"weight must be from 0 to {self.n}, not {self.weight}")

    def sample_some(self, count: int, data: bytes) -> list[int]:
        _require(count == self.n, f"count must be n = {self.n} for ball, not {count}")
        sign_bytes = max(8, _bytes_for(self.weight))
        if len(data) < sign_bytes:
            return []
        signs = _fields(data[:sign_bytes], 1)
        position_bits = max(8, (self.n - 1).bit_length())
        candidates = (field % 2**position_bits for field in _fields(data[sign_bytes:], 8 * _bytes_for(position_bits)))
        outputs = [0] * self.n
        for i in range(self.n - self.weight, self.n):
            j = next((candidate for candidate in candidates if candidate <= i), None)
            if j is None:
                return []
            outputs[i] = outputs[j]
            outputs[j] = -1 if next(signs) else 1
        return outputs


_MODELS: dict[str, Callable[..., _FixedInput | _Rejection | _Ball]] = {
    "uniform": _Uniform,
    "rejection": _Rejection,
    "cbd": _CentredBinomial,
    "ternary": _Ternary,
    "ternary-correlated": _CorrelatedTernary,
    "fixed-weight": _FixedWeight,
    "ball": _Ball,
    "cdt": _CumulativeTable,
}


def _fields(data: bytes, width: int) -> Iterator[int]:
    """Each whole field of `width` bits, packed without padding from the lowest bit of byte 0."""
    for start in range(0, 8 * len(data) - width + 1, width):
        covering_bytes = data[start // 8 : _bytes_for(start + width)]
        yield (int.from_bytes(covering_bytes, "little") >> start % 8) % 2**width


def _bytes_for(bits: int) -> int:
    return (bits + 7) // 8


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)
