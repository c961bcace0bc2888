"""A contract's C prototype."""

from kernwright.contracts import Contract, Parameter


def _declarator(prefix: str, parameter: Parameter) -> str:
    if not parameter.is_buffer:
        return f"{'size_t' if parameter.kind == 'count' else 'int32_t'} {parameter.name}"
    pointee = {"coeffs": f"{prefix}_coeff", "transformed": f"{prefix}_transformed", "bytes": "uint8_t", "work": "void"}
    return f"{'const ' * (parameter.access == 'in')}{pointee[parameter.kind]} *{parameter.name}"


def declaration(prefix: str, contract: Contract, symbol: str) -> str:
    return f"{contract.returns} {symbol}({', '.join(_declarator(prefix, p) for p in contract.parameters)})"
