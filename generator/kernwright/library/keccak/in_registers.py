"""Keccak-f[1600] where the registers hold a whole state: of one kind, or of two kinds side by side."""

from collections.abc import Sequence
from contextlib import nullcontext

from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Constants, Pointer, Value
from kernwright.lang.shape import Shape
from kernwright.library.keccak.in_place import homing_round, lane_name, staying_round
from kernwright.library.keccak.lanes import LaneOps, Word
from kernwright.library.keccak.rounds import ROUNDS, owed_rotations, round_constants, whole_round

STATES_BESIDE_VECTORS = 2  # general registers take a round in half the instructions, so they get through two states
_RECORDS_A_LAP = 2  # beside vectors, since the counter and the pointer to the constants live in memory
_LAZY = "Rho is left to the instructions that read a lane, so a lane in a general register still owes a rotation."


class _State:
    """The 25 lanes, which stand `stride` bytes apart in memory."""

    def __init__(self, k: Kernel, shape: Shape, pointer: Pointer, stride: int) -> None:
        self._k, self._ops, self._pointer, self._stride = k, LaneOps(k, shape), pointer, stride
        self._owed = owed_rotations(shape)
        self.rounds = (staying_round, homing_round) if shape.rotates_operands else (whole_round,)  # of an iteration

    def load(self, start: int = 0) -> list[Value]:
        k, row, lanes = self._k, self._ops.row, []
        for (x, y, _), owed in self._owed.items():
            lane = k.load(self._pointer, start + (x + 5 * y) * self._stride, row)
            lanes.append(k.rotate_left(lane, -owed).named(lane_name(x, y)))
        return lanes

    def store(self, lanes: Sequence[Value], start: int = 0) -> None:
        """Where lanes owe rotations, a plane's come ahead of its stores, so that no store waits for one."""
        k, owed = self._k, [*self._owed.values()]
        for plane in (range(5 * y, 5 * y + 5) for y in range(5)):
            with k.together() if any(owed) else nullcontext():
                for number, lane in [(number, k.rotate_left(lanes[number], owed[number])) for number in plane]:
                    k.store(lane, self._pointer, start + number * self._stride)

    def after_an_iteration(self, lanes: Sequence[Value], constants: Pointer, offset: int, size: int = 8) -> list[Value]:
        ops, owed = self._ops, self._owed
        for turn, do_round in enumerate(self.rounds):
            if turn:
                self._k.section()
            after = do_round(ops, {at: Word(lane, owed[at]) for at, lane in zip(owed, lanes, strict=True)})
            ops.begin("iota")
            constant = self._k.load(constants, offset + size * turn, ops.row, size)
            after[0, 0, 0] = ops.xor(after[0, 0, 0], Word(constant))
            ops.begin("")
            lanes = [after[at].value for at in owed]
        return list(lanes)


def emit_in_registers(k: Kernel) -> str:
    constants = k.table(Constants("round_constants", [*round_constants()]), 8)
    state = _State(k, k.shape, k.pointers["state"], k.shape.row.bytes)
    # Finishing each plane early is faster than the scheduler's model believes. A round in place has its order.
    k.lookahead = 0 if k.shape.rotates_operands else 12
    k.fills_stalls = k.shape.rotates_operands
    lanes = state.load()
    with k.repeat(ROUNDS // len(state.rounds), {constants: 8 * len(state.rounds)}, lanes):
        lanes[:] = state.after_an_iteration(lanes, constants, 0)
    state.store(lanes)
    method = f"{ROUNDS} rounds, with the 25 lanes kept in registers. Pi only renames them."
    return f"{method} {_LAZY}" if k.shape.rotates_operands else method


def emit_side_by_side(k: Kernel, words: Shape) -> str:
    """The first states of a row are in vectors. The others pass through the general registers one after the other."""
    row, turns = k.shape.row, STATES_BESIDE_VECTORS
    stride, every = row.bytes + 8 * turns, [*round_constants()]
    records = [[every[at]] * row.lanes + (every * turns)[turns * at : turns * (at + 1)] for at in range(ROUNDS)]
    note = "Each record has one round's constant for the vectors, and two rounds' for the general registers."
    constants = k.table(Constants("round_constants", [word for record in records for word in record], note=note), 8)
    pointer = k.pointers["state"]
    in_vectors, in_words = _State(k, k.shape, pointer, stride), _State(k, words, pointer, stride)
    k.has_two_streams = k.fills_stalls = True
    k.lookahead = 1  # any further, and the vectors need copies to get back to their registers
    vectors = in_vectors.load()
    with k.repeat(turns, {pointer: 8}, vectors, rewinds=True):
        both = [*vectors, *in_words.load(row.bytes)]
        with k.repeat(ROUNDS // turns // _RECORDS_A_LAP, {constants: stride * _RECORDS_A_LAP}, both):
            for record in range(0, stride * _RECORDS_A_LAP, stride):
                both[:25] = in_vectors.after_an_iteration(both[:25], constants, record, row.bytes)
                k.section()
            for record in range(0, stride * _RECORDS_A_LAP, stride):
                both[25:] = in_words.after_an_iteration(both[25:], constants, record + row.bytes)
                k.section()
        in_words.store(both[25:], row.bytes)
        vectors[:] = both[:25]
    in_vectors.store(vectors)
    return (
        f"{row.lanes} states take their {ROUNDS} rounds in the vector registers. Meanwhile {turns} more go through the "
        f"general registers, one after the other. {_LAZY}"
    )
