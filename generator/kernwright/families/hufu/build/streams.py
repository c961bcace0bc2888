"""ChaCha20 for the seeded byte generator, and AES-256 in counter mode for the matrix."""

from kernwright.lang.kernel import Kernel
from kernwright.lang.types import Vec

GROUP_BYTES = 512  # that either kernel gives
AES_STATE_BYTES = 256  # fifteen round keys, and the counter's block

_BLOCKS, _AES_ROUNDS = 8, 14
_ROOMY = 20  # registers for a state and its temporaries
_COLUMNS = [(0, 4, 8, 12), (1, 5, 9, 13), (2, 6, 10, 14), (3, 7, 11, 15)]
_DIAGONALS = [(0, 5, 10, 15), (1, 6, 11, 12), (2, 7, 8, 13), (3, 4, 9, 14)]


def emit_chacha(k: Kernel) -> str:
    t, out, inputs, offsets = k.shape.words, k.pointers["out"], k.pointers["in"], range(0, GROUP_BYTES, 4 * _BLOCKS)
    parked = range(8, 12) if k.shape.sum_registers < _ROOMY else range(0)
    held = [word for word in range(16) if word not in parked]
    with k.repeat(_BLOCKS // t.lanes, {out: t.bytes, inputs: t.bytes}):
        for word in parked:
            k.store(k.load(inputs, offsets[word], t), out, offsets[word])
        state = [k.load(inputs, offsets[word], t).named(f"word {word}") for word in held]
        with k.repeat(10, carrying=state):
            x = dict(zip(held, state, strict=True))
            for a, b, c, d in _COLUMNS + _DIAGONALS:
                k.stage = f"quarter round {a}, {b}, {c}, {d}"
                x[c] = k.load(out, offsets[c], t) if parked else x[c]
                for total, addend, turned, left in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
                    x[total] += x[addend]
                    x[turned] = k.rotate_left(x[turned] ^ x[total], left)
                if parked:
                    k.store(x[c], out, offsets[c])
            state[:], k.stage = [x[word] for word in held], ""
        k.section("The input is added")
        for word, offset in enumerate(offsets):
            mixed = k.load(out, offset, t) if word in parked else state[held.index(word)]
            k.store(mixed + k.load(inputs, offset, t), out, offset)
    method = f"ten double rounds on {t.lanes} block(s) at a time."
    return f"{method} Words 8 to 11 wait in `out`." if parked else method


def emit_aes(k: Kernel) -> str:
    out, state, t = k.pointers["out"], k.pointers["state"], Vec(32, 4)
    counter = [k.load(state, t.bytes * (_AES_ROUNDS + 1), t).named("counter")]
    with k.repeat(GROUP_BYTES // (t.bytes * _BLOCKS), {out: t.bytes * _BLOCKS}, counter):
        key, blocks = k.load(state, 0, t), []
        for _ in range(_BLOCKS):
            blocks.append(counter[0] ^ key)
            counter[0] += k.constant(t, [1, 0, 0, 0])
        for number in range(1, _AES_ROUNDS + 1):
            key, name = k.load(state, t.bytes * number, t), "aes_round" if number < _AES_ROUNDS else "aes_last_round"
            blocks = [k.lanewise(name, x, key) for x in blocks]
        for index, x in enumerate(blocks):
            k.store(x, out, t.bytes * index)
    return f"{_BLOCKS} blocks at a time. The state is the round keys, then the counter, which the caller moves on."
