"""A contract in words, for comments and the bundle's README."""

import re

from kernwright.bundle.module import Module
from kernwright.contracts import Contract, Parameter
from kernwright.targets.target import CALL_BYTES

_EXCEPTIONS = {
    "public-data": "public data",
    "rejection-pattern": "which candidates are rejected",
    "key-generation-refill": "whether key generation needs more random bytes",
    "not-constant-time": "SECRET DATA: this function is not constant-time",
    "rejection-loop": "how often a rejection loop repeats",
    "floating-point": "floating-point operands",
    "rans": "the symbols that rANS codes",
}
_ACCESS = {"in": "input", "out": "output", "inout": "input and output"}
_IN_BYTES = ("bytes", "rows", "unsigned", "reals")
_OPAQUE = {
    "key": "an expanded key",
    "residues": "values modulo the auxiliary primes",
    "length": "receives the output's length",
    "rng": "the random source",
    "context": "passed to it as it is",
    "state": "opaque; only how much it has taken and given is public",
    "streams": "`count` of them; their addresses and lengths are public",
}


def stack_bytes(module: Module, target: str, contract: Contract) -> int:
    kernels = module.code[target].kernels
    if contract.templated:
        return module.code[target].glue_stack_bytes[contract.name]
    if contract.calls:
        return CALL_BYTES + max(kernels[call.function].stack_bytes for call in contract.calls)
    return kernels[contract.name].stack_bytes


def _varies(parameter: Parameter) -> bool:
    """A cipher's key is as large as the targets of a build need."""
    return parameter.kind == "key" and not parameter.type_name


def largest_object(module: Module) -> int:
    """Bytes of the largest buffer, table or stack frame of the C code."""
    if "c" not in module.code:
        return 0
    code = module.code["c"]
    contracts = [contract for contract in module.contracts if not contract.condition]
    buffers = [p.size for contract in contracts for p in contract.parameters if p.is_buffer and not _varies(p)]
    keys = [x.choices.get("key_bytes", 0) for x in module.code.values() if x is code or x.target.shape().is_small]
    stacks = [stack_bytes(module, "c", contract) for contract in contracts]
    return max([*buffers, *keys, *stacks, *(table.size for table in code.tables)])


def _values(module: Module, name: str, order: str, target: str | None) -> str:
    if target:
        text = f"in {module.code[target].ranges[name]}"
    else:
        text = re.sub(r"\b[A-Z][A-Z_]{3,}\b", rf"{module.spec.prefix.upper()}_\g<0>", module.range_meanings[name])
    return text + (", in the target's order" if order == "target" else "")


def _size(contract: Contract, parameter: Parameter) -> str:
    in_bytes = parameter.kind in _IN_BYTES
    number, unit = (parameter.size, "bytes") if in_bytes else (parameter.size // parameter.item_bytes, "coefficients")
    size = f"{number} {unit}"
    if parameter.repeated:
        count = contract.count_of(parameter)
        size = f"`{count}` {unit}" if number == 1 else f"`{count}` times {size}"
    return f"{parameter.pointers} buffers, each of {size}" if parameter.pointers else size


def _parameter(module: Module, contract: Contract, parameter: Parameter, target: str | None) -> str:
    if parameter.kind == "count":
        return f"0 to {parameter.size}; public" if parameter.size else "any number, 0 included; public"
    if parameter.meaning:
        return parameter.meaning
    if parameter.kind in _OPAQUE and not (parameter.takes or parameter.gives):
        return _OPAQUE[parameter.kind]
    if not parameter.is_buffer:
        return "any value" + ("; public" if not parameter.secret else "")
    if parameter.kind == "work":
        return f"{parameter.size} bytes of work area" + "; no secret stays in it" * parameter.secret
    if parameter.kind == "transformed" and not (target and (parameter.takes or parameter.gives)):
        return f"{'k values' if parameter.repeated else 'one value'}, opaque; {_ACCESS[parameter.access]}"
    parts = [_size(contract, parameter)]
    if parameter.kind in (*_IN_BYTES, "samples"):
        parts.append(_ACCESS[parameter.access])
    if parameter.takes:
        parts.append(f"input {_values(module, parameter.takes, parameter.takes_order, target)}")
    if parameter.gives:
        parts.append(f"output {_values(module, parameter.gives, parameter.gives_order, target)}")
    return "; ".join(parts)


def contract_lines(module: Module, contract: Contract, target: str | None = None) -> list[str]:
    """With a `target`, its own bounds as numbers; without, what holds on all of them."""
    lines = [contract.summary, *(f"  {p.name}: {_parameter(module, contract, p, target)}" for p in contract.parameters)]
    if contract.may_alias:
        lines.append(f"{contract.may_alias[0][0]} may be {' or '.join(other for _, other in contract.may_alias)}.")
    if contract.timing_exceptions:
        lines.append(f"Its timing depends on {' and '.join(_EXCEPTIONS[name] for name in contract.timing_exceptions)}.")
    if contract.clears_registers:
        lines.append("It leaves no secret in a register.")
    names = [name for name in ([target] if target else module.code) if module.code[name].target.has(contract)]
    stacks = ", ".join(f"{stack_bytes(module, name, contract)} ({name})" for name in names)
    return [*lines, f"Stack bytes: {stacks}."]
