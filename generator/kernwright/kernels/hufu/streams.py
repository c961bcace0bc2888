"""ChaCha20 for the seeded byte generator, and AES-256 in counter mode for the matrix."""

from kernwright.asm.ir import Reg
from kernwright.targets.numbers import Numbers

GROUP_BYTES = 512  # that either kernel gives
AES_STATE_BYTES = 256  # fifteen round keys, and the counter's block

_BLOCKS, _AES_ROUNDS = 8, 14
_ROOMY = 20  # registers for a state and its temporaries
_COLUMNS = [(0, 4, 8, 12), (1, 5, 9, 13), (2, 6, 10, 14), (3, 7, 11, 15)]
_DIAGONALS = [(0, 5, 10, 15), (1, 6, 11, 12), (2, 7, 8, 13), (3, 4, 9, 14)]


def emit_chacha(numbers: Numbers) -> str:
    rows, offsets = numbers.rows, range(0, GROUP_BYTES, 4 * _BLOCKS)
    out, inputs = rows.pointer("out"), rows.pointer("in")
    parked = range(8, 12) if numbers.registers < _ROOMY else range(0)
    held = [word for word in range(16) if word not in parked]
    with rows.repeat(_BLOCKS // numbers.lanes, rewind=False) as blocks:
        for word in parked:
            numbers.store(numbers.load(inputs, offsets[word]), out, offsets[word])
        with rows.repeat(10, carrying=[numbers.load(inputs, offsets[word]) for word in held]) as rounds:
            x = dict(zip(held, rounds.values, strict=True))
            for a, b, c, d in _COLUMNS + _DIAGONALS:
                numbers.code.stage = f"quarter round {a}, {b}, {c}, {d}"
                x[c] = numbers.load(out, offsets[c]) if parked else x[c]
                for total, addend, turned, left in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
                    x[total] = numbers.add(x[total], x[addend])
                    x[turned] = numbers.rotated_left(numbers.xor(x[turned], x[total]), left)
                if parked:
                    numbers.store(x[c], out, offsets[c])
            rounds.values, numbers.code.stage = [x[word] for word in held], ""
        numbers.code.heading("The input is added")
        for word, offset in enumerate(offsets):
            mixed = numbers.load(out, offset) if word in parked else rounds.values[held.index(word)]
            numbers.store(numbers.add(mixed, numbers.load(inputs, offset)), out, offset)
        blocks.advance(out, numbers.vector_bytes)
        blocks.advance(inputs, numbers.vector_bytes)
    return f"ten double rounds on {numbers.lanes} block(s) at a time." + " Words 8 to 11 wait in `out`." * bool(parked)


def has_aes(numbers: Numbers) -> bool:
    return "aes_round" in numbers.code.instruction_set.ops


def emit_aes(numbers: Numbers) -> str:
    """Only the low 128 bits of a vector count."""
    rows, code = numbers.rows, numbers.code
    out, state = rows.pointer("out"), rows.pointer("state")

    def block(number: int) -> Reg:
        return rows.load_repeated(state, 16 * number, 16)

    with rows.repeat(GROUP_BYTES // (16 * _BLOCKS), rewind=False, carrying=[block(_AES_ROUNDS + 1)]) as loop:
        key, blocks = block(0), []
        for _ in range(_BLOCKS):
            blocks.append(numbers.xor(loop.values[0], key))
            loop.values[0] = numbers.add(loop.values[0], numbers.constant([1, *[0] * (numbers.lanes - 1)]))
        for number in range(1, _AES_ROUNDS + 1):
            key, name = block(number), "aes_round" if number < _AES_ROUNDS else "aes_last_round"
            blocks = [code.value(name, x, key) for x in blocks]
        for index, x in enumerate(blocks):
            code.emit("store_low128", rows.address(out, 16 * index), x)
        loop.advance(out, 16 * _BLOCKS)
    return f"{_BLOCKS} blocks at a time. The state is the round keys, then the counter, which the caller moves on."
