"""Keccak's kernels for every target, and the sponge functions around them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kernwright.asm.tables import TablePool
from kernwright.contracts import Contract, Parameter, buffer, count
from kernwright.kernels.design import Design, Macro, TargetCode, scratch_rows
from kernwright.kernels.keccak.permutation import emit_permutation
from kernwright.spec.models import KeccakSpec
from kernwright.targets.c.target import CALL_BYTES, GLUE_BYTES
from kernwright.targets.target import Kernel, Target

STATE_BYTES = 200
WAYS = (1, 4, 8)
_HEADER_BYTES = 64  # of a state type, ahead of its lanes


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
    macros += [
        Macro(f"{name.upper()}_BYTES", h.digest_bytes, "of a digest") for name, h in HASHES.items() if h.digest_bytes
    ]
    code = {target.name: _build(spec, target, contracts) for target in targets}
    calls = {contract.name: parts_of(contract.name) for contract in contracts}
    return Design(
        spec, "Keccak-f[1600], SHAKE and SHA-3", contracts, macros, code, glue={"hashes": HASHES, "calls": calls}
    )


def parts_of(function: str) -> tuple[str, int, str]:
    """The hash or `permute`, the number of instances, and the step; which is empty for a whole hash."""
    name = next(name for name in (*HASHES, "permute") if function.startswith(name))
    ways = next((ways for ways in WAYS if function.startswith(f"{name}_x{ways}")), 1)
    return name, ways, function.removeprefix(name).removeprefix(f"_x{ways}").removeprefix("_")


def _contracts() -> Iterator[Contract]:
    def glue(name: str, summary: str, *parameters: Parameter) -> Contract:
        return Contract(name=name, summary=summary, parameters=parameters, templated=True)

    yield Contract(
        name="permute",
        summary="Keccak-f[1600] on 25 lanes.",
        parameters=(buffer("state", STATE_BYTES, "inout", "rows"),),
    )
    for ways in WAYS:
        suffix, each = (f"_x{ways}", f", for {ways} instances of equal lengths") if ways > 1 else ("", "")

        def data(name: str, size: int = 0, ways: int = ways) -> Parameter:
            length: dict[str, Any] = {} if size else {"repeated": True, "length": f"{name}len"}
            return buffer(name, size or 1, name, pointers=ways * (ways > 1), **length)

        if ways > 1:
            states = buffer("states", STATE_BYTES, "inout", "rows", pointers=ways)
            yield glue(f"permute{suffix}", f"Keccak-f[1600] on {ways} states.", states)
        message, stream = (data("in"), count("inlen")), (data("out"), count("outlen"))
        for name, (_, _, digest_bytes) in HASHES.items():
            title, stem = name.upper().replace("_", "-") + each, name + suffix
            yield glue(stem, f"{title}.", *([data("out", digest_bytes)] if digest_bytes else stream), *message)
            if ways == 1 or not digest_bytes:
                size = _HEADER_BYTES + STATE_BYTES * WAYS[-1] if ways > 1 else 8 + STATE_BYTES
                fresh, state = (
                    buffer("state", size, way, "state", type_name=f"{stem}_state") for way in ("out", "inout")
                )
                limit = f" The digest is the first {digest_bytes} bytes." * bool(digest_bytes)
                yield glue(f"{stem}_init", f"Begins {title}.", fresh)
                yield glue(f"{stem}_absorb", "Takes more input, any number of times.", state, *message)
                yield glue(f"{stem}_finalize", "Ends the input.", state)
                yield glue(
                    f"{stem}_squeeze", f"Gives more output, any number of times after finalize.{limit}", state, *stream
                )


def states_per_call(target: Target) -> int:
    return max(scratch_rows(target.rows).shape.width // 64, 1)


def permutation_kernels(
    prefix: str, target: Target, single: Contract, tables: TablePool, wide_too: bool = True, saves_stack: bool = False
) -> dict[str, Kernel]:
    width, makers, kernels = states_per_call(target), {single: target.words}, {}
    if wide_too and width > 1:
        summary = f"Keccak-f[1600] on {width} states, interleaved lane by lane."
        parameters = (buffer("state", STATE_BYTES * width, "inout", "rows"),)
        makers[Contract(name="permute_wide", summary=summary, parameters=parameters, public=False)] = target.rows
    for contract, make in makers.items():
        rows = make(contract, tables)
        in_registers = rows.shape.registers > 25 or target.name == "c"
        emit_permutation(rows, scratch_rows(make), in_registers, saves_stack and target.name == "m4")
        kernels[contract.name] = target.finish(prefix, contract, rows.code.function)
    return kernels


def _build(spec: KeccakSpec, target: Target, contracts: Sequence[Contract]) -> TargetCode:
    width, tables = states_per_call(target), TablePool(f"{spec.prefix}_{target.name}")
    kernels = permutation_kernels(spec.prefix, target, contracts[0], tables)

    # A whole hash keeps its state on the stack, which is then wiped with the rest of its frame.
    def wiped(function: str) -> int:
        _, ways, step = parts_of(function)
        state = 0 if step else 2 * _HEADER_BYTES + STATE_BYTES * (WAYS[-1] if ways > 1 else 1)
        return GLUE_BYTES + 2 * -(-state // 256) * 256

    below = max(kernel.stack_bytes for kernel in kernels.values()) + 2 * CALL_BYTES
    wipes = {contract.name: wiped(contract.name) for contract in contracts if contract.templated}
    words = scratch_rows(target.words)
    choices = {"states_per_call": width, "word_bits": words.shape.width, "lazy_rotations": words.rotates_operands}
    stacks = {name: size + below for name, size in wipes.items()}
    return TargetCode(target, kernels, tables.tables(), choices, {}, glue_stack_bytes=stacks, glue={"wipes": wipes})


def explanation(choices: Mapping[str, Any]) -> list[str]:
    form = "even and odd bits in two 32-bit words" if choices["word_bits"] == 32 else "64-bit words"
    lazy = ", with rotations left to the instructions that read them" * choices["lazy_rotations"]
    return [
        f"One state: lanes are {form}{lazy}.",
        f"The _x4 and _x8 forms permute {choices['states_per_call']} at a time.",
    ]
