"""A circuit as data, a listing, C or a picture."""

from typing import Any

from kernwright.circuits.circuit import Circuit
from kernwright.circuits.gates import Gate

_C = {
    "not": "~{0}", "and": "{0} & {1}", "or": "{0} | {1}", "xor": "{0} ^ {1}", "andn": "{0} & ~{1}", "orn": "{0} | ~{1}",
    "sel": "({0} & {1}) | (~{0} & {2})", "xor3": "{0} ^ {1} ^ {2}", "bcax": "{0} ^ ({1} & ~{2})",
}  # fmt: skip
_C_LUT3 = """\
/* Bit 4a + 2b + c of the table, in every position, as vpternlog computes it. */
static inline uint64_t lut3(uint64_t a, uint64_t b, uint64_t c, unsigned table)
{
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++) {
        result |= (0 - (uint64_t)(table >> row & 1)) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    }
    return result;
}
"""


def _names(circuit: Circuit) -> list[str]:
    return [f"x{bit}" for bit in range(circuit.inputs)] + [f"t{index}" for index in range(len(circuit.gates))]


def _outputs(circuit: Circuit) -> list[str]:
    names = _names(circuit)
    return ["~" * (circuit.output_xor >> bit & 1) + names[wire] for bit, wire in enumerate(circuit.outputs)]


def _call(gate: Gate, names: list[str]) -> str:
    return f"{gate.op}({', '.join([*(names[x] for x in gate.inputs), *[f'0x{gate.table:02x}'] * (gate.op == 'lut3')])})"


def _in_c(gate: Gate, names: list[str]) -> str:
    return _call(gate, names) if gate.op == "lut3" else _C[gate.op].format(*(names[x] for x in gate.inputs))


def as_data(circuit: Circuit) -> dict[str, Any]:
    names, gates = _names(circuit), list[dict[str, Any]]()
    for name, gate in zip(names[circuit.inputs :], circuit.gates, strict=True):
        gates.append({"out": name, "op": gate.op, "in": [names[x] for x in gate.inputs]})
        if gate.op == "lut3":
            gates[-1]["table"] = gate.table
    return {
        "input_xor": circuit.input_xor,
        "output_xor": circuit.output_xor,
        "gates": gates,
        "outputs": [names[wire] for wire in circuit.outputs],
    }


def as_lines(circuit: Circuit) -> list[str]:
    names = _names(circuit)
    return [
        *(f"x{bit} = ~x{bit}" for bit in range(circuit.inputs) if circuit.input_xor >> bit & 1),
        *(f"t{index} = {_call(gate, names)}" for index, gate in enumerate(circuit.gates)),
        *(f"y{bit} = {output}" for bit, output in enumerate(_outputs(circuit))),
    ]


def as_c(circuit: Circuit, comment: str) -> str:
    names = _names(circuit)
    used = {*circuit.outputs, *(wire for gate in circuit.gates for wire in gate.inputs)}
    values = [f"{'~' if circuit.input_xor >> bit & 1 else ''}x[{bit}]" for bit in range(circuit.inputs)]
    values += [_in_c(gate, names) for gate in circuit.gates]
    return "\n".join([
        "#include <stdint.h>", "",
        *[_C_LUT3] * any(gate.op == "lut3" for gate in circuit.gates),
        f"/* {comment}",
        " * Each bit position is one S-box. x[0] and y[0] hold the least significant bits; y may be x. */",
        f"static inline void sbox(uint64_t y[{len(circuit.outputs)}], const uint64_t x[{circuit.inputs}])", "{",
        *(f"    const uint64_t {names[wire]} = {values[wire]};" for wire in sorted(used)),
        *(f"    y[{bit}] = {output};" for bit, output in enumerate(_outputs(circuit))),
        "}", "",
    ])  # fmt: skip


def as_dot(circuit: Circuit, comment: str) -> str:
    """Where a gate's operands are not alike, the edges say which is which."""
    names, lines = _names(circuit), [f'label="{comment}"', "node [fontname=monospace]"]

    def ports(letter: str, count: int, mask: int, rank: str) -> str:
        nodes = (
            f'{letter}{bit} [shape=box, label="{"~" if mask >> bit & 1 else ""}{letter}{bit}"]' for bit in range(count)
        )
        return f"{{ rank={rank}; {'; '.join(nodes)} }}"

    lines.append(ports("x", circuit.inputs, circuit.input_xor, "source"))
    lines.append(ports("y", len(circuit.outputs), circuit.output_xor, "sink"))
    for name, gate in zip(names[circuit.inputs :], circuit.gates, strict=True):
        lines.append(f'{name} [label="{name}: {gate.op}{f" 0x{gate.table:02x}" if gate.op == "lut3" else ""}"]')
        is_ordered = gate.op in ("andn", "orn", "sel", "bcax", "lut3")
        for at, x in zip("abc", gate.inputs, strict=False):
            lines.append(f"{names[x]} -> {name}{f' [label={at}]' if is_ordered else ''}")
    lines += [f"{names[wire]} -> y{bit}" for bit, wire in enumerate(circuit.outputs)]
    return "\n".join(["digraph sbox {", *(f"    {line};" for line in lines), "}", ""])
