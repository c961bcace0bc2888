"""The fixed-weight sampler on a fixed schedule."""

from kernwright.families.lizarmong.build.definition import LizarMong
from kernwright.lang.kernel import Kernel
from kernwright.lang.program import Value

WORD_BYTES = 8  # of each of the state's last two words; also how far a step may read


def state_bytes(n: int) -> int:
    return n // 4 + 2 * WORD_BYTES


def _any_of(*terms: Value) -> Value:
    half = len(terms) // 2
    return _any_of(*terms[:half]) | _any_of(*terms[half:]) if half else terms[0]


def _power_of_two(x: Value) -> Value:
    """Returns 2 to the power of x modulo the lane's width. A small CPU may take longer to shift further."""
    k, bits = x.kernel, x.type.bits
    if x.type.lanes > 1:
        return k.lanewise("shl_by", 1, x & bits - 1)
    power = k.constant(x.type, 1)
    for bit in range(bits.bit_length() - 1):
        power ^= (power ^ power << (1 << bit)) & k.sign(x << bits - 1 - bit)
    return power


class FixedSchedule:
    def __init__(self, k: Kernel, scheme: LizarMong) -> None:
        self._k, self._t, self._scheme = k, k.shape.integers(32), scheme
        self._state, self._data = k.pointers["state"], k.pointers["in"]
        self._offsets = range(0, scheme.spec.n // 4, self._t.bytes)  # of the two maps

    def emit(self) -> str:
        """Vectors keep the maps in registers; single words leave them in memory."""
        k, t, word, counts = self._k, self._t, self._t.bits // 8, self._offsets.stop
        held = [k.load(self._state, at, t) for at in self._offsets if t.lanes > 1]
        carried = [0 - k.load(self._state, counts, t, word), *(k.constant(t, value) for value in (-1, 0, 0)), *held]
        with k.repeat("steps", {self._data: self._scheme.stride}, carried):
            carried[:] = self._step(*carried)
        shortfall, here, following, placed, *held = carried
        for at, value in zip(self._offsets, held, strict=False):
            k.store(value, self._state, at)
        k.store(placed - shortfall, self._state, counts, word)
        k.store(
            here if self._scheme.is_kwon else _any_of(here, following, placed), self._state, counts + WORD_BYTES, word
        )
        return (
            "it visits every place at which a draw could begin; whether one does is a secret mask. The state is two "
            f"maps of {self._scheme.spec.n} bits, of the positions that are taken and of those that are +1; a word "
            "with how many are missing; and one that is set if the cursor ran off the end. Each step meets every word "
            "of both maps."
        )

    def _step(self, shortfall: Value, here: Value, following: Value, placed: Value, *held: Value) -> list[Value]:
        """A draw begins `here`, at the `following` place, or two on if the last step `placed` a position.

        Draws are two places apart at least, so counting a placement one step late lets two steps overlap.
        """
        k, t, is_kwon = self._k, self._t, self._scheme.is_kwon
        x, counted = k.load(self._data, 0, t, t.bits // 8), shortfall - placed
        draws = here & k.sign(counted if is_kwon else shortfall)
        is_new = self._place(x, draws, maps := list(held) or [k.load(self._state, at, t) for at in self._offsets])
        for at, value in zip(self._offsets, [] if held else maps, strict=False):
            k.store(value, self._state, at)
        kept = maps if held else []
        if is_kwon:
            return [counted, draws, following, is_new, *kept]
        return [counted, following, placed ^ (draws ^ is_new), is_new, *kept]

    def _place(self, x: Value, draws: Value, maps: list[Value]) -> Value:
        """Updates `maps`, and tells whether the position was free. A draw's first two bytes are big-endian."""
        k, t, is_kwon = self._k, self._t, self._scheme.is_kwon
        within, skipped = t.bits.bit_length() - 1, 2 if is_kwon else 0

        def as_drawn(word: int) -> int:
            return int.from_bytes((word << within + skipped).to_bytes(2, "big"), "little")

        bit, which = _power_of_two(x >> 8 + skipped), x & as_drawn((self._scheme.spec.n >> within) - 1)
        is_plus = k.sign(x << t.bits - 1 - (9 if is_kwon else 17))
        half, free = len(maps) // 2, []
        for row in range(half):
            words = k.constant(t, [as_drawn(row * t.lanes + lane) for lane in range(t.lanes)])
            free.append(k.and_not(k.lanewise("equal", which, words), maps[row]) & bit)
            maps[row] ^= free[-1] & draws
            maps[half + row] ^= free[-1] & (draws & is_plus)
        spread = _any_of(*free)
        for lane_bit in range(t.lanes.bit_length() - 1):
            spread |= k.swap_lanes(spread, lane_bit)
        # It has one bit at most. `draws` comes in last, so that the slow search need not wait for it.
        return k.sign(0 - spread) & draws
