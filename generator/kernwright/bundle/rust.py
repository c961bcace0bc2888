"""A bundle's contracts in Rust: raw declarations, and for a scheme, safe functions around them."""

import re
from dataclasses import dataclass, field

from kernwright.bundle.module import Macro, Module
from kernwright.contracts import Contract, Parameter
from kernwright.targets.c.declarations import pointer_type

_RETURNS = {"void": "", "int": " -> core::ffi::c_int", "size_t": " -> usize", "uint64_t": " -> u64"}
_C_TYPES = {"void": "core::ffi::c_void", "double": "f64", "size_t": "usize"}
_ALIGNMENT = 64  # enough on every CPU


@dataclass
class Wrapper:
    """For `templates/bundle/rust/scheme.rs.j2`."""

    generics: str = ""
    parameters: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)  # on the lengths of slices
    locals: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    result: str = "()"
    result_type: str = "()"


class Crate:
    def __init__(self, module: Module, header: str) -> None:
        self._prefix = module.spec.prefix
        self._parameters = [each for contract in module.contracts if contract.public for each in contract.parameters]
        self.aliases = {
            name: _rust_type(c) for c, name in re.findall(rf"typedef (\w+) {self._prefix}_(coeff);", header)
        }
        self.errors = {m.name[6:].title(): m for m in module.macros if m.name.startswith("ERROR_")}
        self.opaque = {each.opaque_type: _layout(each) for each in self._parameters if each.opaque_type}

    def has(self, kind: str) -> bool:
        return any(parameter.kind == kind for parameter in self._parameters)

    @staticmethod
    def constant_type(macro: Macro) -> str:
        return "i64" if macro.name in ("Q", "SMALL") or macro.name.endswith("BOUND") or macro.value < 0 else "usize"

    @staticmethod
    def owner(type_name: str) -> str:
        return type_name.title().replace("_", "")

    def signature(self, contract: Contract) -> str:
        declared = (f"{_name(each)}: {self._raw_type(each)}" for each in contract.parameters)
        return f"({', '.join(declared)}){_RETURNS[contract.returns]}"

    def _raw_type(self, parameter: Parameter) -> str:
        if not parameter.is_buffer:
            return {"count": "usize", "int32": "i32", "rng": f"{self._prefix}_rng"}[parameter.kind]
        pointee = "void" if parameter.kind == "context" else pointer_type(self._prefix, parameter).split()[-2]
        pointer = f"*{'const' if parameter.access == 'in' else 'mut'} {_rust_type(pointee)}"
        return f"*const {pointer}" if parameter.pointers else pointer

    def wrapper(self, contract: Contract) -> Wrapper:
        safe = Wrapper()
        for parameter in contract.parameters:
            name, mut = _name(parameter), "mut " * (parameter.access != "in")
            if parameter.kind == "rng":
                safe.generics = "<R: FnMut(&mut [u8]) -> bool>"
                safe.parameters.append("mut rng: R")
                safe.arguments += ["draw::<R>", "(&mut rng as *mut R).cast()"]
            elif parameter.kind == "count":
                counted = next(each for each in contract.parameters if each.length == name)
                safe.arguments.append(f"{_name(counted)}.len()")
            elif parameter.kind == "length":
                safe.locals.append(f"let mut {name} = 0;")
                safe.arguments.append(f"&mut {name}")
                safe.result, safe.result_type = name, "usize"
            elif parameter.kind == "work":
                safe.parameters.append("work: &mut [Block]")
                safe.conditions.append(f"work.len() >= {-(-parameter.size // _ALIGNMENT)}")
                safe.arguments.append("work.as_mut_ptr().cast()")
            elif parameter.opaque_type:
                self._pass_opaque(safe, parameter)
            elif parameter.kind == "bytes":
                length = "" if parameter.repeated else f"; {parameter.size}"
                safe.parameters.append(f"{name}: &{mut}[u8{length}]")
                safe.arguments.append(f"{name}.as_{'mut_' * bool(mut)}ptr()")
                if parameter.repeated and mut:  # a signed message, or the message within one
                    given = _name(next(each for each in contract.parameters if each.length))
                    safe.conditions.append(f"{name}.len() >= {given}.len(){' + BYTES' * (name == 'sm')}")
        return safe

    def _pass_opaque(self, safe: Wrapper, parameter: Parameter) -> None:
        """What a function makes is returned, and what it uses up is moved into it."""
        name, type_name = _name(parameter), parameter.opaque_type
        owner = self.owner(type_name)
        if parameter.access == "out":
            safe.locals.append(f"let mut {name} = {owner}(raw::{self._prefix}_{type_name}([0; {parameter.size}]));")
            safe.result, safe.result_type = name, owner
        else:
            borrowed = f"{name}: &{'mut ' * (parameter.access != 'in')}{owner}"
            is_used_up = parameter.access != "in" and parameter.secret
            safe.parameters.append(f"mut {name}: {owner}" if is_used_up else borrowed)
        safe.arguments.append(f"&{'mut ' * (parameter.access != 'in')}{name}.0")


def _name(parameter: Parameter) -> str:
    return "input" if parameter.name == "in" else parameter.name


def _layout(parameter: Parameter) -> tuple[int, int]:
    """Transformed values stand in arrays, so alignment must not pad them."""
    is_unpadded = parameter.kind == "transformed" and parameter.size % _ALIGNMENT > 0
    return parameter.size, 4 if is_unpadded else _ALIGNMENT


def _rust_type(c_type: str) -> str:
    return re.sub(r"^(u?)int(\d+)_t$", lambda found: (found[1] or "i") + found[2], _C_TYPES.get(c_type, c_type))
