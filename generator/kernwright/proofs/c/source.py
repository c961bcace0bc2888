"""A bundle's C as one target's compiler sees it."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast

from kernwright.harness.toolchain import BuildError, zig_cc
from kernwright.proofs.c.types import VOID, Array, Function, Integer, PointerTo, Struct, Type, alignment_of
from kernwright.proofs.report import ClaimError, UndecidedError
from kernwright.targets.cpus import Cpu

_STRING = r'"(?:\\.|[^"\\])*"'
_EXTENSION = re.compile(rf"\b(?:__asm__(?:\s*volatile)?|__attribute__)\s*(?=\()|{_STRING}")
_BRACKET = re.compile(rf"{_STRING}|[(){{}};]")
_ALIGNED = re.compile(r"\(\(aligned\((\d+)\)\)\)")
_SIZES = {"char": 1, "short": 2, "int": 4}


def _without_extensions(text: str) -> str:
    """Inline assembly only hides a value from the optimiser, or clears registers."""
    kept, start = list[str](), 0
    while found := _EXTENSION.search(text, start):
        end, depth = found.end(), 0
        for bracket in _BRACKET.finditer(text, end) if found[0][0] != '"' else ():
            depth, end = depth + (bracket[0] == "(") - (bracket[0] == ")"), bracket.end()
            if not depth:
                break
        aligned = _ALIGNED.fullmatch(text, found.end(), end)
        kept += text[start : found.start()], f"_Alignas({aligned[1]})" if aligned else ""
        start = end
    return "".join([*kept, text[start:]])


def _top_level(text: str) -> Iterator[tuple[str, str]]:
    """Yields each declaration, with its name if it defines a function."""
    start, depth, name = 0, 0, ""
    for bracket in _BRACKET.finditer(text):
        if bracket[0] == "{" and not depth and (head := text[start : bracket.start()]).rstrip().endswith(")"):
            name = head.partition("(")[0].split()[-1].lstrip("*")
        depth += (bracket[0] == "{") - (bracket[0] == "}")
        if not depth and bracket[0] == ("}" if name else ";"):
            yield text[start : bracket.end()], name
            start, name = bracket.end(), ""


class Source:
    """Functions are parsed when they are first asked for, since most belong to other targets."""

    def __init__(self, path: Path, cpu: Cpu) -> None:
        self._path, self._cpu, self._neighbours = path, cpu, dict[Path, "Source"]()
        self.word_bytes = 4 if cpu.architecture == "thumb" else 8
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch) / "source.i"
            try:
                zig_cc([*cpu.flags, "-ffreestanding", "-O2", "-E", "-P", path.absolute(), "-o", output], Path(scratch))
            except BuildError as error:
                raise ClaimError(f"its C does not compile: {error}", None) from None
            declarations = list(_top_level(_without_extensions(output.read_text(errors="replace"))))
        self._texts = {name: text for text, name in declarations if name}
        nodes = self._parsed("".join(text for text, name in declarations if not name))
        self.declared = {node.name: node for node in nodes if isinstance(node, c_ast.Decl)}
        self._typedefs = {node.name: node.type for node in nodes if isinstance(node, c_ast.Typedef)}
        self._definitions: dict[str, Any] = {}
        self._named: dict[str, Type] = {}

    def _parsed(self, text: str) -> list[Any]:
        try:
            return list(CParser().parse(text).ext)
        except Exception as error:  # the parser's own class of errors has moved between its releases
            raise UndecidedError(f"its C could not be parsed: {error}") from None

    def definition(self, name: str) -> Any:
        """None if the function is only declared."""
        if name in self._texts and name not in self._definitions:
            words = set(re.findall(r"\w+", self._texts[name])) & self._typedefs.keys()
            self._definitions[name] = self._parsed(
                "".join(f"typedef int {word};" for word in words) + self._texts[name]
            )[-1]
        return self._definitions.get(name)

    def home_of(self, name: str) -> "Source":
        """In a library, a helper that members share is defined in the C of the one whose prefix it has."""
        if name in self._texts:
            return self
        owners = [path for path in self._path.parent.glob("*.c") if name.startswith(f"{path.stem}_")]
        if (path := max(owners, key=lambda each: len(each.stem), default=self._path)) == self._path:
            return self
        return self._neighbours.get(path) or self._neighbours.setdefault(path, Source(path, self._cpu))

    def type_of(self, node: Any) -> Type:
        match node:
            case c_ast.PtrDecl():
                return PointerTo(self.word_bytes, self.type_of(node.type))
            case c_ast.FuncDecl():
                return Function(1, self.type_of(node.type))
            case c_ast.ArrayDecl():
                return Array((item := self.type_of(node.type)).size * self.constant(node.dim), item)
            case c_ast.Struct() | c_ast.Union():
                return self._record(node)
            case c_ast.IdentifierType(names=[name]) if name in self._typedefs:
                return self._named.get(name) or self._named.setdefault(name, self.type_of(self._typedefs[name]))
            case c_ast.IdentifierType(names=["void"]):
                return VOID
            case c_ast.IdentifierType(names=names):
                longs = [min(_SIZES.get(name, 4) for name in names), self.word_bytes, 8]
                return Integer(longs[names.count("long")], "unsigned" not in names)
        return self.type_of(node.type)

    def _record(self, node: Any) -> Struct:
        members, size, alignment = {}, 0, 1
        for member in node.decls:
            kind = self.type_of(member)
            own = max(alignment_of(kind), *(self.constant(each.alignment) for each in member.align or ()), 1)
            start = size + -size % own if isinstance(node, c_ast.Struct) else 0
            members[member.name], size, alignment = (start, kind), max(size, start + kind.size), max(alignment, own)
        return Struct(size + -size % alignment, members, alignment)

    def constant(self, node: Any) -> int:
        """Of an array's length."""
        match node:
            case c_ast.Constant():
                return int(node.value.rstrip("uUlL"), 0)
            case c_ast.UnaryOp(op="sizeof"):
                return self.type_of(node.expr).size
            case c_ast.BinaryOp(op="+" | "-" | "*" | "/"):
                a, b = self.constant(node.left), self.constant(node.right)
                return {"+": a + b, "-": a - b, "*": a * b, "/": a // (b or 1)}[node.op]
        raise UndecidedError("an array's length is not understood")
