"""A KEM's test vectors: this project's JSON, NIST's ACVP JSON, and NIST's `.rsp` files."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kernwright.harness.vectors import VectorFile
from kernwright.reference.kem import Kem
from kernwright.reference.nist_drbg import Drbg

_SPELLINGS = {
    "pk": ("pk", "ek"),
    "sk": ("sk", "dk"),
    "ct": ("ct", "c"),
    "ss": ("ss", "k"),
    "encaps_coins": ("encaps_coins", "m", "msg"),
    "bad_ct": ("bad_ct", "ct_n"),
    "bad_ss": ("bad_ss", "ss_n"),
    **{name: (name,) for name in ("keygen_coins", "d", "z", "seed")},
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
    is_valid: bool = True


def vectors_of(file: VectorFile, number: int, kem: Kem) -> list[Vector]:
    case, label = file.cases[number], f"{file.path.name}, case {file.cases[number].get('tcid', number)}"
    found = {
        name: file.hex_field(number, key) for name, keys in _SPELLINGS.items() for key in keys if key in case
    }  # fmt: skip
    sizes = {"pk": kem.public_key_bytes, "sk": kem.secret_key_bytes, "keygen_coins": 64, "seed": 48}
    sizes |= dict.fromkeys(("ct", "bad_ct"), kem.ciphertext_bytes)
    if check := _KEY_CHECKS.get(str(case.get("function")).lower()):
        function, key = check  # a key of the wrong length cannot be passed at all
        fits = len(found.get(key, b"")) == sizes[key]
        return [Vector(function, label, {key: found[key]}, {}, case.get("testpassed") is True)] if fits else []
    if "d" in found and "z" in found:
        found["keygen_coins"] = found["d"] + found["z"]
        found.pop("seed", None)
    for name in (name for name, value in found.items() if len(value) != sizes.get(name, 32)):
        cause = f"`{name}` has {len(found[name])} bytes, and this KEM's has {sizes.get(name, 32)}"
        raise file.error(number, cause, "Is the file for another parameter set?")
    if "seed" in found:
        found = _drawn(found["seed"], found.get("sk", b"")) | found
    if not (vectors := list(_vectors(label, found))):
        raise file.error(number, "it has nothing to check", _SHAPE)
    return vectors


def _drawn(seed: bytes, sk: bytes) -> dict[str, bytes]:
    """Key generation draws 64 bytes at once, or in some NIST submissions twice 32. The key ends in z, which tells."""
    for sizes in ((32, 32), (64,)):
        source = Drbg(seed)
        coins = b"".join(map(source.draw, sizes))
        if sk.endswith(coins[32:]):
            break
    return {"keygen_coins": coins, "encaps_coins": source.draw(32)}


def _vectors(label: str, found: dict[str, bytes]) -> Iterator[Vector]:
    forms: list[tuple[str, dict[str, str], dict[str, Any]]] = [
        ("keypair", {"coins": "keygen_coins"}, {"pk": "pk", "sk": "sk"}),
        ("encaps", {"pk": "pk", "coins": "encaps_coins"}, {"ct": "ct", "ss": "ss"}),
        ("decaps", {"sk": "sk", "ct": "ct"}, {"ss": "ss"}),
        ("decaps", {"sk": "sk", "ct": "bad_ct"}, {"ss": "bad_ss"}),
    ]
    for function, *sides in forms:
        if all(field in found for side in sides for field in side.values()):
            inputs, outputs = ({name: found[field] for name, field in side.items()} for side in sides)
            yield Vector(function, label, inputs, outputs)
