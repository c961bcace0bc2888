"""Adds the permutations to a target's source file."""

from kernwright.contracts import Contract, buffer, internal
from kernwright.lang.kernel import Kernel
from kernwright.lang.shape import ONE_WORD
from kernwright.library.keccak.hashes import STATE_BYTES
from kernwright.library.keccak.permutation import emit_permutation
from kernwright.library.translation_unit import TranslationUnit
from kernwright.targets.target import Target

PERMUTE = internal("permute", "Keccak-f[1600] on 25 lanes.", buffer("state", STATE_BYTES, "inout", "rows"))


def states_per_call(target: Target) -> int:
    return target.shape().row.lanes


def add_permutations(unit: TranslationUnit, wide_too: bool = True, public: Contract | None = None) -> None:
    """Within a scheme, where it is not `public`, a small target's permutation saves stack."""

    def build(k: Kernel) -> str:
        return emit_permutation(k, saves_stack=not public and k.shape.is_small)

    unit.add(public or PERMUTE, build, ONE_WORD, reorders=True)
    if wide_too and (ways := states_per_call(unit.target)) > 1:
        summary = f"Keccak-f[1600] on {ways} states, interleaved lane by lane."
        parameters = (buffer("state", STATE_BYTES * ways, "inout", "rows"),)
        unit.add(
            Contract(name="permute_wide", summary=summary, parameters=parameters, public=False), build, reorders=True
        )
