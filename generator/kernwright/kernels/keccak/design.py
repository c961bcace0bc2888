"""Keccak's kernels for every target, and the sponge functions around them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from kernwright.contracts import Contract, Parameter, buffer, count, internal, templated
from kernwright.kernels.collection import Collection, round_up
from kernwright.kernels.design import Design, Macro, TargetCode, scratch_rows
from kernwright.kernels.keccak.permutation import emit_permutation
from kernwright.spec.models import KeccakSpec
from kernwright.targets.c.target import CALL_BYTES, GLUE_BYTES
from kernwright.targets.rows import Rows
from kernwright.targets.target import Target

STATE_BYTES = 200
WAYS = (1, 4, 8)
_HEADER_BYTES = 64  # of a state type, ahead of its lanes
_PERMUTE = internal("permute", "Keccak-f[1600] on 25 lanes.", buffer("state", STATE_BYTES, "inout", "rows"))


class Hash(NamedTuple):
    rate: int
    padding: int  # the domain's bits, and the first of the padding
    digest_bytes: int  # 0 for an XOF


HASHES = {
    "shake128": Hash(168, 0x1F, 0),
    "shake256": Hash(136, 0x1F, 0),
    "sha3_256": Hash(136, 0x06, 32),
    "sha3_512": Hash(72, 0x06, 64),
}


def design_keccak(spec: KeccakSpec, targets: Sequence[Target]) -> Design:
    contracts = list(_contracts())
    macros = [Macro(f"{name.upper()}_RATE", each.rate, "bytes in a block") for name, each in HASHES.items()]
    digests = {name: each.digest_bytes for name, each in HASHES.items() if each.digest_bytes}
    macros += [Macro(f"{name.upper()}_BYTES", size, "of a digest") for name, size in digests.items()]
    code = {target.name: _build(Collection(spec.prefix, target), contracts) for target in targets}
    glue = {"hashes": HASHES, "calls": {contract.name: parts_of(contract.name) for contract in contracts}}
    return Design(spec, "Keccak-f[1600], SHAKE and SHA-3", contracts, macros, code, glue=glue)


def parts_of(function: str) -> tuple[str, int, str]:
    """The hash or `permute`, the number of instances, and the step; which is empty for a whole hash."""
    name = next(name for name in (*HASHES, "permute") if function.startswith(name))
    ways = next((ways for ways in WAYS if function.startswith(f"{name}_x{ways}")), 1)
    return name, ways, function.removeprefix(name).removeprefix(f"_x{ways}").removeprefix("_")


def _contracts() -> Iterator[Contract]:
    yield Contract(name=_PERMUTE.name, summary=_PERMUTE.summary, parameters=_PERMUTE.parameters)
    for ways in WAYS:
        if ways > 1:
            states = buffer("states", STATE_BYTES, "inout", "rows", pointers=ways)
            yield templated(f"permute_x{ways}", f"Keccak-f[1600] on {ways} states.", states)
        for name in HASHES:
            yield from _hash_contracts(name, ways)


def _hash_contracts(name: str, ways: int) -> Iterator[Contract]:
    stem, title, pointers, state_bytes = name, name.upper().replace("_", "-"), 0, 8 + STATE_BYTES
    if ways > 1:
        stem, title = f"{name}_x{ways}", f"{title}, for {ways} instances of equal lengths"
        pointers, state_bytes = ways, _HEADER_BYTES + STATE_BYTES * WAYS[-1]

    def any_length(way: str) -> tuple[Parameter, Parameter]:
        return buffer(way, 1, way, pointers=pointers, repeated=True, length=f"{way}len"), count(f"{way}len")

    message, stream, digest_bytes = any_length("in"), any_length("out"), HASHES[name].digest_bytes
    output = [buffer("out", digest_bytes, "out", pointers=pointers)] if digest_bytes else stream
    yield templated(stem, f"{title}.", *output, *message)
    if ways == 1 or not digest_bytes:
        fresh, state = (
            buffer("state", state_bytes, way, "state", type_name=f"{stem}_state") for way in ("out", "inout")
        )
        limit = f" The digest is the first {digest_bytes} bytes." * bool(digest_bytes)
        yield templated(f"{stem}_init", f"Begins {title}.", fresh)
        yield templated(f"{stem}_absorb", "Takes more input, any number of times.", state, *message)
        yield templated(f"{stem}_finalize", "Ends the input.", state)
        summary = f"Gives more output, any number of times after finalize.{limit}"
        yield templated(f"{stem}_squeeze", summary, state, *stream)


def states_per_call(target: Target) -> int:
    return max(scratch_rows(target.rows).shape.width // 64, 1)


def add_permutations(collection: Collection, wide_too: bool = True, public: Contract | None = None) -> None:
    """Within a scheme, where it is not `public`, the Cortex-M4's permutation saves stack."""
    target, width = collection.target, states_per_call(collection.target)

    def emit(rows: Rows, scratch: Rows) -> str:
        in_registers = rows.shape.registers > 25 or target.name == "c"
        return emit_permutation(rows, scratch, in_registers, saves_stack=not public and target.name == "m4")

    collection.add_on_rows(public or _PERMUTE, partial(emit, scratch=scratch_rows(target.words)), in_words=True)
    if wide_too and width > 1:
        summary = f"Keccak-f[1600] on {width} states, interleaved lane by lane."
        parameters = (buffer("state", STATE_BYTES * width, "inout", "rows"),)
        wide = Contract(name="permute_wide", summary=summary, parameters=parameters, public=False)
        collection.add_on_rows(wide, partial(emit, scratch=scratch_rows(target.rows)))


def _build(collection: Collection, contracts: Sequence[Contract]) -> TargetCode:
    add_permutations(collection, public=contracts[0])

    # A whole hash keeps its state on the stack, which is then wiped with the rest of its frame.
    def wiped(function: str) -> int:
        _, ways, step = parts_of(function)
        state = 0 if step else 2 * _HEADER_BYTES + STATE_BYTES * (WAYS[-1] if ways > 1 else 1)
        return GLUE_BYTES + 2 * round_up(state, 256)

    below = max(kernel.stack_bytes for kernel in collection.kernels.values()) + 2 * CALL_BYTES
    wipes = {contract.name: wiped(contract.name) for contract in contracts if contract.templated}
    width, words = states_per_call(collection.target), scratch_rows(collection.target.words)
    choices = {"states_per_call": width, "word_bits": words.shape.width, "lazy_rotations": words.rotates_operands}
    stacks = {name: size + below for name, size in wipes.items()}
    return collection.code(choices, stacks, {"wipes": wipes})


def explanation(choices: Mapping[str, Any]) -> list[str]:
    form = "even and odd bits in two 32-bit words" if choices["word_bits"] == 32 else "64-bit words"
    lazy = ", with rotations left to the instructions that read them" * choices["lazy_rotations"]
    return [
        f"One state: lanes are {form}{lazy}.",
        f"The _x4 and _x8 forms permute {choices['states_per_call']} at a time.",
    ]
