"""A KEM's vectors, under this project's names, ACVP's, or those of NIST's `.rsp` files."""

from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from kernwright.harness.vectors.case import Case, LeftOutError, bare
from kernwright.harness.vectors.choosing import Reader
from kernwright.spec.models import Spec

MOST_COIN_BYTES = 16384
ERRORS = {"RANDOM": 1, "KEY": 2}
DRBG_SEED_BYTES, KEY_SEED_BYTES = 48, 64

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
_COMMON_NAMES = ("encaps_coins", "seed", "d", "z")  # files of other kinds have `msg` and `seed` too
_KEY_CHECKS = {"encapsulationkeycheck": ("check_public_key", "pk"), "decapsulationkeycheck": ("check_secret_key", "sk")}
_XE5_SIZES = {"payload": 32, "codeword": 64, "received": 64, "corrected": 32}
_FORMS = (  # a function, and the field of a case for each input and output
    ("keypair", {"coins": "keygen_coins"}, {"pk": "pk", "sk": "sk"}),
    ("encaps", {"pk": "pk", "coins": "encaps_coins"}, {"ct": "ct", "ss": "ss"}),
    ("decaps", {"sk": "sk", "ct": "ct"}, {"ss": "decaps_ss"}),
    ("decaps", {"sk": "sk", "ct": "bad_ct"}, {"ss": "bad_ss"}),
    ("xe5_encode", {"in": "payload"}, {"out": "codeword"}),
    ("xe5_decode", {"in": "received"}, {"out": "corrected"}),
)

Fields = dict[str, bytes]


class Vector(NamedTuple):
    function: str
    label: str
    inputs: Fields  # `coins` are for the random source
    outputs: Fields
    error: int = 0


class KemReader(Reader[Vector]):
    shape = "A case has keygen_coins, pk and sk; pk, encaps_coins, ct and ss; or sk, ct and ss. NIST's names work too."

    def __init__(
        self,
        spec: Spec,
        sizes: Mapping[str, Container[int]],
        complete: Callable[[Fields], Fields],
        functions: Container[str],
    ) -> None:
        """`complete` adds what follows from a case's seeds, and keys in the form that the functions take."""
        super().__init__(spec)
        self._complete, self._functions = complete, functions
        self._sizes = {"d": [32], "z": [32], "seed": [DRBG_SEED_BYTES], **sizes}
        self._sizes |= {name: [size] for name, size in _XE5_SIZES.items() if "xe5_encode" in functions}

    def other_subject(self, case: Case) -> str:
        algorithm = case.fields.get("algorithm")
        return f"for {algorithm}" if "tgid" in case.fields and algorithm and "kem" not in bare(algorithm) else ""

    def misfit(self, case: Case) -> str:
        names = [name for name, spellings in _SPELLINGS.items() if case.spelling(*spellings)]
        if not any(name in self._sizes and name not in _COMMON_NAMES for name in names):
            return "it lacks the fields of this KEM's cases"
        if (check := _KEY_CHECKS.get(bare(case.fields.get("function")))) and not self._should_pass(case):
            names = [name for name in names if name != check[1]]  # its length may be what is wrong with it
        for name in names:
            size, right = case.size(*_SPELLINGS[name]), self._sizes.get(name.split("_")[-1], self._sizes.get(name))
            if size is not None and right is not None and size not in right:
                return (
                    f"`{case.spelling(*_SPELLINGS[name])}` has {size} bytes, which is not its size in {self.spec.name}"
                )
        return ""

    def _should_pass(self, case: Case) -> bool:
        if (verdict := bare(case.take("testpassed"))) not in ("true", "false"):
            raise case.error("a key check needs `testPassed`", "Use internalProjection.json.")
        return verdict == "true"

    def vectors(self, case: Case) -> list[Vector]:
        if check := _KEY_CHECKS.get(bare(case.take("function"))):
            return [self._key_check(case, *check)]
        case.leave("tells how `received` was made", "flipped_bits")
        given = {name: data for name, names in _SPELLINGS.items() if (data := case.take_bytes(*names)) is not None}
        if len(given.get("seed", b"")) == DRBG_SEED_BYTES and given.keys() & {"keygen_coins", "d"}:
            case.leave("gives way to the coins that the case lists", "seed")
            del given["seed"]
        try:
            found = self._complete({"decaps_ss": given["ss"]} | given if "ss" in given else given)
        except ValueError as error:
            raise case.error(str(error), "One of its fields is damaged.") from None
        forms = [
            (function, inputs, outputs)
            for function, inputs, outputs in _FORMS
            if function in self._functions and found.keys() >= {*inputs.values(), *outputs.values()}
        ]
        used = {name for _, inputs, outputs in forms for name in (*inputs.values(), *outputs.values())}
        used |= {"d", "z", "seed"} if "keygen_coins" in used else set()
        used |= {"ss"} if "decaps_ss" in used and found["decaps_ss"] == found.get("ss") else set()
        if {"pk", "sk"} <= found.keys() and "keygen_coins" not in found:
            if found["pk"] not in found["sk"]:
                raise case.error("its secret key does not hold its public key", "One of the two is damaged.")
            used |= {"pk"} if "sk" in used else set()
        for name in (name for name in given if name not in used):
            cause = f"`{case.spelling(*_SPELLINGS[name])}` cannot be checked, as the case lacks another field"
            raise case.error(cause, self.shape)
        if not any(
            given.keys() & {*outputs.values(), *(["ss"] if function == "decaps" else [])}
            for function, _, outputs in forms
        ):
            raise case.error("it has nothing to check", self.shape)

        def values(fields: Mapping[str, str]) -> Fields:
            return {parameter: found[name] for parameter, name in fields.items()}

        return [Vector(function, case.label, values(inputs), values(outputs)) for function, inputs, outputs in forms]

    def _key_check(self, case: Case, function: str, key: str) -> Vector:
        data = case.need_bytes(self.shape, *_SPELLINGS[key])
        case.leave("is not the key that the case tests", *_SPELLINGS["sk" if key == "pk" else "pk"], "d", "z", "seed")
        if function not in self._functions or len(data) not in self._sizes[key] or len(data) == KEY_SEED_BYTES:
            raise LeftOutError("a key of the wrong length cannot be passed to a C function")
        return Vector(function, case.label, {key: data}, {}, 0 if self._should_pass(case) else ERRORS["KEY"])
