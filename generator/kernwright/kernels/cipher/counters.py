"""Counter blocks, made in sliced form."""

from collections.abc import Sequence

from kernwright.asm.graph import Node
from kernwright.circuits.gates import Gate
from kernwright.kernels.cipher.layout import Layout
from kernwright.targets.rows import Rows

MASK_BYTES = 8


def emit_counters(rows: Rows, layout: Layout, low_bits: int, most: int) -> str:
    state, seeds = rows.pointer("rows"), rows.pointer("seeds")
    size, within = rows.row_bytes, layout.blocks.bit_length() - 1
    unit_bytes = layout.rows * size
    bits = [rows.load(seeds, 2 * unit_bytes + MASK_BYTES * bit, min(MASK_BYTES, size)) for bit in range(low_bits + 1)]
    carry = None
    rows.code.heading("The first counter plus each block's number")
    for bit in range(within):
        number = rows.constant(sum((block >> bit & 1) << at for at, block in enumerate(layout.block_numbers)))
        half, overflow = rows.xor(bits[bit], number), rows.both(bits[bit], number)
        if carry:
            half, overflow = rows.xor(half, carry), rows.xor(overflow, rows.both(half, carry))
        bits[bit], carry = half, overflow
    regs = rows.flush(bits[:within] + (_plus(rows, bits[within:], carry) if carry else bits[within:]))
    with rows.repeat_up_to(rows.scalar("units"), most, carrying=regs[within:]) as loop:
        rows.code.heading("One unit's rows, and the low bits of the next")
        bits = [rows.given(reg, owned=False) for reg in regs[:within]] + [rows.given(reg) for reg in loop.values]
        for row, columns in enumerate(layout.state_bits):
            first, second = (rows.load(seeds, start + row * size) for start in (0, unit_bytes))
            low = [(at, layout.block - 1 - bit) for at, bit in columns.items() if bit >= layout.block - low_bits]
            terms = [rows.masked(bits[weight], layout.column(at)) for at, weight in low]
            rows.store(rows.xor(rows.both(rows.xor(first, second), bits[-1]), first, *terms), state, row * size)
        inverted = rows.gate(Gate("not", (0,)), [bits[within]])
        loop.values = rows.flush([inverted, *_plus(rows, bits[within + 1 :], bits[within])])
        loop.advance(state, unit_bytes)
    return (
        f"a bitsliced adder makes the low {low_bits} bits, and its carry picks one of two values for the others. "
        "`seeds` has those two, sliced; a mask for each low bit of the first counter; and a mask for its value."
    )


def _plus(rows: Rows, bits: Sequence[Node], carry: Node) -> list[Node]:
    result = []
    for bit in bits:
        result.append(rows.xor(bit, carry))
        carry = rows.both(bit, carry)
    return result
