"""A circuit as data, a listing, C or a picture. The first two can be read back."""

import json
import re
from collections.abc import Mapping
from typing import Any

from kernwright.circuits.circuit import Circuit
from kernwright.circuits.gates import OPERATIONS, Gate
from kernwright.spec.values import BadValueError, show, suggestion

MOST_GATES = 4096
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
_EXAMPLE = "Paste what `kernwright sbox` prints: lines such as t0 = and(x0, x1) and y0 = t0."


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


def c_statements(circuit: Circuit) -> dict[str, Any]:
    """Each gate's name and expression, and each output's. The circuit has no input complement and no lut3."""
    names = _names(circuit)
    expressions = [_in_c(gate, names) for gate in circuit.gates]
    return {"gates": list(zip(names[circuit.inputs :], expressions, strict=True)), "outputs": _outputs(circuit)}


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


def parse_circuit(value: object, inputs: int) -> Circuit:
    """From a listing, from JSON, or from the data in it. What it computes is for the caller to check."""
    try:
        if isinstance(value, str) and value.lstrip().startswith("{"):
            value = json.loads(value)
        return _from_lines(_lines_of(value, inputs) if isinstance(value, Mapping) else value, inputs)
    except BadValueError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError):
        raise BadValueError("is not a circuit", _EXAMPLE) from None


def _lines_of(data: Mapping[str, Any], inputs: int) -> list[str]:
    lines = [f"x{bit} = ~x{bit}" for bit in range(inputs) if data.get("input_xor", 0) >> bit & 1]
    for gate in data["gates"]:
        operands = [*gate["in"], str(gate["table"])] if "table" in gate else gate["in"]
        lines.append(f"{gate['out']} = {gate['op']}({', '.join(operands)})")
    for bit, x in enumerate(data["outputs"]):
        lines.append(f"y{bit} = {'~' if data.get('output_xor', 0) >> bit & 1 else ''}{x}")
    return lines


def _from_lines(text: Any, inputs: int) -> Circuit:
    wires = {f"x{bit}": bit for bit in range(inputs)}
    gates: list[Gate] = []
    outputs: dict[int, int] = {}
    masks = {"x": 0, "y": 0}
    arities = {op: arity for op, (arity, _) in OPERATIONS.items()} | {"lut3": 4}
    lines = re.split("[;\n]", re.sub("#.*", "", text if isinstance(text, str) else "\n".join(text)).lower())
    for line in filter(None, map(str.strip, lines)):
        bare = re.sub(r"\s", "", line)
        copy, call = re.fullmatch(r"([xy])(\d)=(~?)(\w+)", bare), re.fullmatch(r"(\w+)=(\w+)\(([\w,]*)\)", bare)
        words = [copy[4]] if copy else call[3].split(",") if call else []
        if call and call[2] not in arities:
            raise BadValueError(f"has the unknown gate {show(call[2])}", suggestion(call[2], arities))
        if unknown := [word for word in words[:3] if word not in wires]:
            raise BadValueError(f"uses {show(unknown[0])} before it is set, in {show(line)}", "Reorder its lines.")
        if copy and (copy[1] == "y" or (not gates and not outputs and copy[4] == f"x{copy[2]}")):
            masks[copy[1]] ^= bool(copy[3]) << int(copy[2])
            outputs |= {int(copy[2]): wires[copy[4]]} if copy[1] == "y" else {}
        elif (
            call
            and len(words) == arities[call[2]]
            and len(gates) < MOST_GATES
            and re.fullmatch(r"0x[0-9a-f]{1,2}|1?\d?\d|2[0-4]\d|25[0-5]|", "".join(words[3:]))
        ):
            table = int(words[3], 16 if "x" in words[3] else 10) if words[3:] else 0
            gates.append(Gate(call[2], tuple(wires[word] for word in words[:3]), table))
            wires[call[1]] = inputs + len(gates) - 1
            outputs |= {int(call[1][1]): wires[call[1]]} if re.fullmatch(r"y\d", call[1]) else {}
        else:
            raise BadValueError(f"cannot be read at {show(line)}", _EXAMPLE)
    if missing := [bit for bit in range(max(outputs, default=0) + 1) if bit not in outputs]:
        raise BadValueError(f"does not set y{missing[0]}", _EXAMPLE)
    return Circuit(inputs, tuple(gates), tuple(outputs[bit] for bit in sorted(outputs)), masks["x"], masks["y"])
