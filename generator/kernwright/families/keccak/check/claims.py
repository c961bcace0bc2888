"""What Keccak's kernels must compute, in any bundle that holds them."""

import re
from collections.abc import Sequence

import numpy as np

from kernwright.bundle.manifest import source_text
from kernwright.contracts import Contract
from kernwright.families.keccak.check.rounds import ROUNDS, STATE_BITS, Bits, Rounds, state_bits
from kernwright.machine.terms import Terms
from kernwright.proofs.claims import Claims
from kernwright.proofs.code import Code
from kernwright.proofs.report import ClaimError
from kernwright.proofs.streams import TermsWithTables, laps, prove_wipe, written_by
from kernwright.spec.models import Spec

_XOR = 0b0110
Turns = tuple[int, ...]  # how far a split lane's even and odd bits have been rotated right


def split_turns(code: Code) -> list[Turns]:
    """For each lane, as the bundle's C hands them to the kernels."""
    source = source_text(code.folder, f"{code.manifest.prefix}.c")
    table = re.search(rf"turns_in_{code.target.name}\[50\]\s*=\s*\{{([\d,\s]*)\}}", source)
    if not table or len(turns := [int(each) % 32 for each in re.findall(r"\d+", table[1])]) != 50:
        raise ClaimError("its C does not say how lanes are split", None)
    return list(zip(turns[::2], turns[1::2], strict=True))


def undone(turns: Turns) -> Turns:
    return tuple(-turn % 32 for turn in turns)


def _split(turns: Sequence[int]) -> Bits:
    """Which bit of a lane stands in each place of its split form."""
    return np.concatenate([2 * ((np.arange(32) + turn) % 32) + half for half, turn in enumerate(turns)])


class KeccakClaims(Claims):
    """It also proves `wipe`, which every scheme has."""

    def __init__(self, code: Code, _: Spec | None = None) -> None:
        self._code = code

    @staticmethod
    def covers(contract: Contract) -> bool:
        return contract.name.startswith(("permute", "lanes_")) or contract.name == "wipe"

    def prove(self, contract: Contract) -> str:
        if contract.name == "wipe":
            return prove_wipe(self._code, contract)
        return self._permutation(contract) if contract.name.startswith("permute") else self._conversion(contract)

    def _permutation(self, contract: Contract) -> str:
        t, (state,) = Terms(splits=False), contract.parameters
        ways, at = 8 * state.size // STATE_BITS, np.arange(8 * state.size)
        places, numbers = at // 64 // ways * 64 + at % 64, at // 64 % ways
        if contract.name == "permute_split":
            places = np.concatenate([64 * lane + _split(turns) for lane, turns in enumerate(split_turns(self._code))])
        given, rounds = t.variable("state", 0, 8 * state.size), Rounds()
        known = {given: state_bits(places, numbers)}
        for run in self._code.runs(t, contract, {state.name: given}, 1):
            rounds.evaluate([result := run.output(state.name)], known)
            if (is_wrong := known[result] != state_bits(places, numbers, ROUNDS)).any():
                first = int(is_wrong.argmax())
                message = f"lane {places[first] // 64} is not that of Keccak-f[1600]"
                raise ClaimError(message, rounds.first_loss or run.writer(state.name, first // 8))
        return f"for every state, each of the {ROUNDS} rounds is exactly that of FIPS 202"

    def _conversion(self, contract: Contract) -> str:
        t, rounds, joins = TermsWithTables(splits=False), Rounds(), contract.name == "lanes_out"
        source, before, plain = t.variable("in", 0, 64), t.variable("out", 0, 64), state_bits(np.arange(64))
        for turns in set(split_turns(self._code)):
            split, other = state_bits(_split(turns)), state_bits(64 + np.arange(64))
            known = {source: split if joins else plain, before: other}
            wanted = plain if joins else rounds.gates(_XOR, [split, other]) if contract.name == "lanes_in" else split
            given = t.concat([t.constant(turn, 8) for turn in (undone(turns) if joins else turns)])
            for lap in laps(self._code, t, contract, {"out": before, "in": source, "turns": given}):
                rounds.evaluate([result := written_by(t, lap, 8)], known)
                if (known[result] != wanted).any():
                    raise ClaimError("a lane is not converted as the permutation holds it", lap.stores[0].at)
        return "for every count, it converts each lane between its plain form and the permutation's"
