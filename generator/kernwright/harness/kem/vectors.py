"""A KEM's test vectors: this project's JSON, NIST's ACVP JSON, and NIST's `.rsp` files."""

from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from kernwright.harness.vectors import VectorFile
from kernwright.kernels.kem.interface import ERRORS

MOST_COIN_BYTES = 16384
_SPELLINGS = {
    "pk": ("pk", "ek"),
    "sk": ("sk", "dk"),
    "ct": ("ct", "c"),
    "ss": ("ss", "k"),
    "encaps_coins": ("encaps_coins", "m", "msg"),
    "bad_ct": ("bad_ct", "ct_n"),
    "bad_ss": ("bad_ss", "ss_n"),
    **{
        name: (name,)
        for name in ("keygen_coins", "d", "z", "seed", "decaps_ss", "payload", "codeword", "received", "corrected")
    },
}
_KEY_CHECKS = {"encapsulationkeycheck": ("check_public_key", "pk"), "decapsulationkeycheck": ("check_secret_key", "sk")}
_SHAPE = (
    "A case has keygen_coins, pk and sk; or pk, encaps_coins, ct and ss; or sk, ct and ss; or NIST's names for them."
)


class Vector(NamedTuple):
    function: str
    label: str
    inputs: dict[str, bytes]  # `coins` are for the random source
    outputs: dict[str, bytes]
    error: int = 0


_Fields = dict[str, bytes]
_SIZES = {"seed": 48, "d": 32, "z": 32, "payload": 32, "codeword": 64, "received": 64, "corrected": 32}
_FORMS = (  # a function, and the field of a case for each input and output
    ("keypair", {"coins": "keygen_coins"}, {"pk": "pk", "sk": "sk"}),
    ("encaps", {"pk": "pk", "coins": "encaps_coins"}, {"ct": "ct", "ss": "ss"}),
    ("decaps", {"sk": "sk", "ct": "ct"}, {"ss": "decaps_ss"}),
    ("decaps", {"sk": "sk", "ct": "bad_ct"}, {"ss": "bad_ss"}),
    ("xe5_encode", {"in": "payload"}, {"out": "codeword"}),
    ("xe5_decode", {"in": "received"}, {"out": "corrected"}),
)


def vectors_of(
    file: VectorFile,
    number: int,
    sizes: Mapping[str, int],
    complete: Callable[[_Fields], _Fields],
    functions: Container[str],
) -> list[Vector]:
    case, label = file.cases[number], f"{file.path.name}, case {file.cases[number].get('tcid', number)}"
    found = {
        name: file.hex_field(number, key, _SHAPE) for name, keys in _SPELLINGS.items() for key in keys if key in case
    }
    if check := _KEY_CHECKS.get(str(case.get("function")).lower()):
        (function, key), error = check, ERRORS["KEY"] * (case.get("testpassed") is not True)
        fits = len(found.get(key, b"")) == sizes[key]  # a key of the wrong length cannot be passed at all
        if not (fits or error):
            raise file.error(number, f"a key that should pass does not have {sizes[key]} bytes", _SHAPE)
        return [Vector(function, label, {key: found[key]}, {}, error)] if fits else []
    if "ss" in found:
        found.setdefault("decaps_ss", found["ss"])  # they differ only where decryption fails
    found = complete(found) if len(found.get("seed", bytes(48))) == _SIZES["seed"] else found
    for name, value in found.items():
        wanted = {**_SIZES, **sizes}.get(name.removeprefix("bad_").removeprefix("decaps_"))
        if len(value) != (wanted or min(len(value), MOST_COIN_BYTES)):
            cause = f"`{name}` has {len(value)} bytes, and this KEM's has {wanted or 'fewer'}"
            raise file.error(number, cause, "Is the file for another parameter set?")
    vectors = [
        Vector(
            function,
            label,
            {x: found[field] for x, field in inputs.items()},
            {x: found[field] for x, field in outputs.items()},
        )
        for function, inputs, outputs in _FORMS
        if function in functions and found.keys() >= {*inputs.values(), *outputs.values()}
    ]
    used = [value for vector in vectors for value in (*vector.inputs.values(), *vector.outputs.values())]
    for name in (name for name in ("ct", "ss", "bad_ct", "bad_ss") if name in found and found[name] not in used):
        raise file.error(number, f"`{name}` cannot be checked, as the case lacks another field", _SHAPE)
    if not vectors:
        raise file.error(number, "it has nothing to check", _SHAPE)
    return vectors
