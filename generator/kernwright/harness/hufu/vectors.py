"""HuFu's vector files: a key's seed and digest, and messages that were signed with it."""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kernwright.errors import InputError
from kernwright.harness.vectors import VectorFile, read_vectors
from kernwright.reference import hufu

_SETS = {"nist1": hufu.NIST1, "nist3": hufu.NIST3, "nist5": hufu.NIST5}
_SHAPE = "A key has `key_seed` and `pk_sha256`, and may have `set`, `xof`, and `signatures` with `msg` and `sm`."


class KeyVector(NamedTuple):
    label: str
    seed: bytes
    pk_sha256: bytes
    signed: list[tuple[bytes, bytes]]  # a message, and its signed form


def key_vectors(
    scheme: hufu.Parameters, paths: Sequence[Path], public_key: Callable[[bytes], bytes]
) -> list[KeyVector]:
    found = []
    for file in read_vectors(paths):
        for number in (number for number in range(len(file.cases)) if _applies(scheme, file, number)):
            seed, digest = (file.hex_field(number, key, _SHAPE) for key in ("key_seed", "pk_sha256"))
            if len(seed) != 32:
                raise file.error(number, f"`key_seed` has {len(seed)} bytes, not 32", _SHAPE)
            if digest != hashlib.sha256(public_key(seed)).digest() and _has_short_counter(scheme, seed, digest):
                warnings.warn(f"{file.path}: case {number} passed over: its AES counter wraps at 2^16", stacklevel=2)
            else:
                found.append(
                    KeyVector(f"{file.path.name} case {number}", seed, digest, [*_signed(scheme, file, number)])
                )
    if not found:
        raise InputError(f"--vectors {paths[0]}: no case there is for this set and xof\n  {_SHAPE}")
    return found


def _applies(scheme: hufu.Parameters, file: VectorFile, number: int) -> bool:
    """A case that names no set or xof is taken to be for this spec."""
    case = file.cases[number]
    is_this_set = "set" not in case or _SETS.get(str(case["set"]).lower()) == scheme.shape
    return "key_seed" in case and is_this_set and str(case.get("xof", scheme.xof)).lower() == scheme.xof


def _has_short_counter(scheme: hufu.Parameters, seed: bytes, digest: bytes) -> bool:
    return hashlib.sha256(hufu.keypair(scheme, seed, hufu.V1_DEFECTS)[0]).digest() == digest


def _signed(scheme: hufu.Parameters, file: VectorFile, number: int) -> Iterator[tuple[bytes, bytes]]:
    cases = file.cases[number].get("signatures", [])
    if not (isinstance(cases, list) and all(isinstance(case, dict) for case in cases)):
        raise file.error(number, "`signatures` is not a list of objects", _SHAPE)
    inner = VectorFile(file.path, file.is_named, {}, cases)
    for index, case in enumerate(cases):
        message = inner.hex_field(index, "msg", _SHAPE)
        if scheme.encoding == "v1.0":
            yield message, inner.hex_field(index, "sm", _SHAPE)
        elif case.get("padded_body"):
            yield message, b"".join(inner.hex_field(index, key, _SHAPE) for key in ("padded_body", "salt", "msg"))
