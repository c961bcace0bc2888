"""Runs functions of C. Each is first turned into closures over a frame of local variables."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from pycparser import c_ast

from kernwright.machine.terms import Term
from kernwright.proofs.c.memory import Memory, Pointer
from kernwright.proofs.c.source import Source
from kernwright.proofs.c.types import INT, Array, Function, Integer, PointerTo, Struct, Type, common_type
from kernwright.proofs.report import ClaimError, UndecidedError

_Frame = dict[object, Any]
_Closure = Callable[[_Frame], Any]  # a statement's gives None, or how it jumps
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    **{
        "+": operator.add,
        "-": operator.sub,
        "*": operator.mul,
        "&": operator.and_,
        "|": operator.or_,
        "^": operator.xor,
    },
    **{"<<": operator.lshift, ">>": operator.rshift, "/": lambda a, b: abs(a) // abs(b) * (1 if a * b >= 0 else -1)},
}
_MOST_LAPS = 1 << 20


class World(ABC):
    """What lies outside the C: other functions, and all that is done with terms."""

    memory: Memory

    def __init__(self) -> None:
        self.calls: list[object] = []  # the places of those in progress

    @abstractmethod
    def function(self, name: str) -> Callable[..., Any] | None:
        """What stands for that function, if anything does."""

    def operate(self, op: str, a: Any, b: Any, kind: Integer) -> Any:
        """At least one operand is a term. A comparison must give a number."""
        raise UndecidedError(f"its C applies {op} to data")


class _Expression(NamedTuple):
    type: Type
    value: _Closure


class _Place(NamedTuple):
    type: Type
    address: _Closure | None
    key: object = None  # in the frame, of a variable with no address


class Interpreter:
    world: World

    def __init__(self, source: Source) -> None:
        self.source, self._bodies, self._globals = source, dict[str, Callable[..., Any]](), dict[str, Pointer]()

    def call(self, name: str, *arguments: Any) -> Any:
        if outside := self.world.function(name):
            return outside(*arguments)
        if name not in self._bodies:
            if (definition := (home := self.source.home_of(name)).definition(name)) is None:
                raise ClaimError(f"its C calls {name}, which is not known", None)
            self._bodies[name] = _Compiler(self, home).function(definition)
        return self._bodies[name](*arguments)

    def table(self, name: str) -> Pointer:
        if name not in self._globals:
            declaration = self.source.declared[name]
            if not isinstance(kind := self.source.type_of(declaration), Array) or "const" not in declaration.quals:
                raise UndecidedError(f"its C has the variable {name}")
            pointer = self._globals[name] = Pointer.to_new(name, kind.size)
            self.world.memory.store_items(
                pointer, kind.item.size, list(map(self.source.constant, declaration.init.exprs))
            )
            pointer.object.is_writable = False
        return self._globals[name]

    def converted(self, x: Any, source: Type, kind: Type) -> Any:
        if not isinstance(kind, Integer) or isinstance(x, Pointer):
            return x
        if isinstance(x, int):
            return kind.wrapped(x)
        t, widens_sign = (
            self.world.memory.t,
            isinstance(source, Integer) and source.is_signed and kind.size > source.size,
        )
        return self.settled((t.sext if widens_sign else t.zext)(x, 8 * kind.size), kind)

    def settled(self, x: Any, kind: Type) -> Any:
        x = x.value if isinstance(x, Term) and x.is_constant else x
        return kind.wrapped(x) if isinstance(x, int) and isinstance(kind, Integer) else x


class _Compiler:
    def __init__(self, interpreter: Interpreter, source: Source) -> None:
        self._run, self._source, self._scope = interpreter, source, dict[str, _Place]()
        self._addressed: set[str] = set()
        self._result: Type = INT

    def function(self, node: Any) -> Callable[..., Any]:
        waiting = [node.body]
        while waiting:
            waiting += (each := waiting.pop())
            if isinstance(each, c_ast.UnaryOp) and each.op == "&" and isinstance(each.expr, c_ast.ID):
                self._addressed.add(each.expr.name)
        self._result = self._source.type_of(node.decl.type.type)
        parameters = [self._declare(each) for each in node.decl.type.args.params if each.name]
        body = self._statement(node.body)

        def run(*arguments: Any) -> Any:
            frame: _Frame = {}
            for initialise, argument in zip(parameters, arguments, strict=True):
                initialise(frame, argument)
            return (body(frame) or (None,))[0]

        return run

    def _declare(self, node: Any) -> Callable[[_Frame, Any], None]:
        kind, key = self._source.type_of(node), object()
        if not isinstance(kind, Array | Struct) and node.name not in self._addressed:
            self._scope[node.name] = _Place(kind, None, key)
            return lambda frame, x: frame.__setitem__(key, x)
        self._scope[node.name] = _Place(kind, operator.itemgetter(key))

        def initialise(frame: _Frame, x: Any) -> None:
            frame[key] = Pointer.to_new(node.name, kind.size)
            if x is not None:
                self._run.world.memory.store(frame[key], kind.size, x)

        return initialise

    def _statement(self, node: Any) -> _Closure:
        match node:
            case None | c_ast.EmptyStatement():
                return lambda _: None
            case c_ast.Compound():
                outer, parts = dict(self._scope), [self._statement(each) for each in node.block_items or ()]
                self._scope = outer
                return partial(_in_turn, parts)
            case c_ast.Decl():
                value = (
                    self._as(self._expression(node.init), self._source.type_of(node)) if node.init else lambda _: None
                )
                initialise = self._declare(node)
                return lambda frame: initialise(frame, value(frame))
            case c_ast.If():
                holds, then, otherwise = (
                    self._test(node.cond),
                    self._statement(node.iftrue),
                    self._statement(node.iffalse),
                )
                return lambda frame: then(frame) if holds(frame) else otherwise(frame)
            case c_ast.For() | c_ast.While() | c_ast.DoWhile():
                start, step = (self._statement(getattr(node, part, None)) for part in ("init", "next"))
                holds = self._test(node.cond) if node.cond else lambda _: True
                return partial(_loop, start, holds, self._statement(node.stmt), step, isinstance(node, c_ast.DoWhile))
            case c_ast.Break() | c_ast.Continue():
                return lambda _: type(node)
            case c_ast.Return():
                value = self._as(self._expression(node.expr), self._result) if node.expr else lambda _: None
                return lambda frame: (value(frame),)
        return partial(_for_effect, self._expression(node).value)

    def _test(self, node: Any) -> _Closure:
        return self._compared_with_zero("!=", node).value

    def _compared_with_zero(self, op: str, node: Any) -> _Expression:
        x = self._expression(node)
        if isinstance(x.type, PointerTo):
            pointer = x.value
            x = _Expression(INT, lambda frame: 1 if isinstance(held := pointer(frame), Pointer) else _known(held))
        return self._binary(op, x, _Expression(INT, lambda _: 0))

    def _as(self, x: _Expression, kind: Type) -> _Closure:
        if x.type == kind or not isinstance(kind, Integer):
            return x.value
        value, converted = x.value, self._run.converted
        return lambda frame: converted(value(frame), x.type, kind)

    def _place(self, node: Any) -> _Place:
        match node:
            case c_ast.ID() if node.name in self._scope:
                return self._scope[node.name]
            case c_ast.ID() if node.name in self._source.declared:
                return _Place(
                    self._source.type_of(self._source.declared[node.name]), lambda _: self._run.table(node.name)
                )
            case c_ast.StructRef():
                outer = self._pointed_at(self._expression(node.name)) if node.type == "->" else self._place(node.name)
                address = outer.address
                assert isinstance(outer.type, Struct) and address
                offset, kind = outer.type.members[name := node.field.name]
                return _Place(kind, lambda frame: address(frame).member(name, offset, kind.size))
            case c_ast.ArrayRef():
                return self._pointed_at(
                    self._binary("+", self._expression(node.name), self._expression(node.subscript))
                )
            case c_ast.UnaryOp(op="*"):
                return self._pointed_at(self._expression(node.expr))
        raise UndecidedError(f"its C has a {type(node).__name__} that is not understood")

    def _pointed_at(self, x: _Expression) -> _Place:
        assert isinstance(x.type, PointerTo)
        return _Place(x.type.target, x.value)

    def _read(self, place: _Place) -> _Expression:
        kind, address, run = place.type, place.address, self._run
        if address is None:
            return _Expression(kind, operator.itemgetter(place.key))
        if isinstance(kind, Array):
            return _Expression(PointerTo(self._source.word_bytes, kind.item), address)
        return _Expression(kind, lambda frame: run.settled(run.world.memory.load(address(frame), kind.size), kind))

    def _assignment(self, node: Any, op: str, operand: _Expression, gives_old: bool = False) -> _Expression:
        """The place is worked out once, and kept in the frame."""
        (kind, address, key), site = self._place(node), object()
        old = self._read(_Place(kind, address and operator.itemgetter(site), key))
        new = self._as(self._binary(op, old, operand) if op else operand, kind)

        def assign(frame: _Frame) -> Any:
            frame[site] = address and address(frame)
            before, after = gives_old and old.value(frame), new(frame)
            if address:
                self._run.world.memory.store(frame[site], kind.size, after)
            else:
                frame[key] = after
            return before if gives_old else after

        return _Expression(kind, assign)

    def _expression(self, node: Any) -> _Expression:
        word = self._source.word_bytes
        match node:
            case c_ast.Constant():
                return _literal(node.value, word)
            case c_ast.Cast():
                return _Expression(
                    kind := self._source.type_of(node.to_type), self._as(self._expression(node.expr), kind)
                )
            case c_ast.Assignment():
                return self._assignment(node.lvalue, node.op[:-1], self._expression(node.rvalue))
            case c_ast.BinaryOp(op="&&" | "||"):
                left, right, stops = self._test(node.left), self._test(node.right), node.op == "||"
                return _Expression(INT, lambda frame: int(stops) if left(frame) == stops else right(frame))
            case c_ast.BinaryOp():
                return self._binary(node.op, self._expression(node.left), self._expression(node.right))
            case c_ast.TernaryOp():
                holds, a, b = self._test(node.cond), self._expression(node.iftrue), self._expression(node.iffalse)
                kind = (
                    common_type(a.type, b.type)
                    if isinstance(a.type, Integer) and isinstance(b.type, Integer)
                    else a.type
                )
                then, otherwise = self._as(a, kind), self._as(b, kind)
                return _Expression(kind, lambda frame: then(frame) if holds(frame) else otherwise(frame))
            case c_ast.ExprList():
                parts = list(map(self._expression, node.exprs))
                return _Expression(parts[-1].type, lambda frame: [part.value(frame) for part in parts][-1])
            case c_ast.FuncCall(name=c_ast.TernaryOp() as choice):
                holds = self._test(choice.cond)
                a, b = (self._call(c_ast.FuncCall(callee, node.args)) for callee in (choice.iftrue, choice.iffalse))
                return _Expression(a.type, lambda frame: (a if holds(frame) else b).value(frame))
            case c_ast.FuncCall():
                return self._call(node)
            case c_ast.UnaryOp(op="sizeof"):
                size = (
                    self._source.type_of(node.expr)
                    if isinstance(node.expr, c_ast.Typename)
                    else self._place(node.expr).type
                )
                return _Expression(Integer(word, False), lambda _: size.size)
            case c_ast.UnaryOp(op="&"):
                place = self._place(node.expr)
                assert place.address
                return _Expression(PointerTo(word, place.type), place.address)
            case c_ast.UnaryOp(op="++" | "--" | "p++" | "p--"):
                return self._assignment(node.expr, node.op[-1], _literal("1", word), gives_old=node.op[0] == "p")
            case c_ast.UnaryOp(op="!"):
                return self._compared_with_zero("==", node.expr)
            case c_ast.UnaryOp(op="-" | "~"):
                op, number = {"-": ("-", 0), "~": ("^", -1)}[node.op]
                return self._binary(op, _Expression(INT, lambda _: number), self._expression(node.expr))
        return self._read(self._place(node))

    def _binary(self, op: str, a: _Expression, b: _Expression) -> _Expression:
        run, compares = self._run, op in _COMPARISONS
        if isinstance(a.type, PointerTo) and op in ("+", "-") and isinstance(b.type, Integer):
            step = a.type.target.size * (1 if op == "+" else -1)
            return _Expression(a.type, lambda frame: a.value(frame).moved(step * _known(b.value(frame))))
        if not isinstance(a.type, Integer) or not isinstance(b.type, Integer) or not (compares or op in _ARITHMETIC):
            raise UndecidedError(f"its C has a {op} that is not understood")
        kind = common_type(a.type) if op in ("<<", ">>") else common_type(a.type, b.type)
        left, right = self._as(a, kind), b.value if op in ("<<", ">>") else self._as(b, kind)
        function, wrapped = _COMPARISONS.get(op) or _ARITHMETIC[op], int if compares else kind.wrapped

        def value(frame: _Frame) -> Any:
            x, y = left(frame), right(frame)
            if type(x) is int and type(y) is int:
                return wrapped(function(x, y))
            if x is None or y is None:
                raise ClaimError("its C reads a variable that was never set", None)
            run.world.calls.append(value)
            result = run.world.operate(op, x, y, kind)
            run.world.calls.pop()
            return run.settled(result, kind)

        return _Expression(INT if compares else kind, value)

    def _call(self, node: Any) -> _Expression:
        name, run, arguments = (
            node.name.name,
            self._run,
            list(map(self._expression, node.args.exprs if node.args else ())),
        )
        if name in self._scope:
            pointer, values = self._read(self._scope[name]), [each.value for each in arguments]
            assert isinstance(pointer.type, PointerTo) and isinstance(pointer.type.target, Function)
            return _Expression(
                pointer.type.target.result, lambda frame: pointer.value(frame)(*(x(frame) for x in values))
            )
        definition = self._source.definition(name)
        declared = (definition.decl if definition else self._source.declared[name]).type
        values = [
            self._as(x, self._source.type_of(each)) for x, each in zip(arguments, declared.args.params, strict=False)
        ]
        kind = self._source.type_of(declared.type)

        def call(frame: _Frame) -> Any:
            given = [value(frame) for value in values]
            run.world.calls.append(call)
            result = run.call(name, *given)
            run.world.calls.pop()
            return run.settled(result, kind)

        return _Expression(kind, call)


def _literal(text: str, word_bytes: int) -> _Expression:
    digits = text.rstrip("uUlL")
    suffix, number = text[len(digits) :].lower(), int(digits, 0)
    signs = [False] if "u" in suffix else [True, False] if digits.startswith("0x") else [True]
    kinds = (Integer(size, sign) for size in (4, word_bytes, 8)[suffix.count("l") :] for sign in signs)
    return _Expression(next(kind for kind in kinds if kind.wrapped(number) == number), lambda _: number)


def _known(x: Any) -> int:
    if not isinstance(x, int):
        raise ClaimError("an address depends on the data", None)
    return x


def _for_effect(expression: _Closure, frame: _Frame) -> None:
    expression(frame)


def _in_turn(parts: Sequence[_Closure], frame: _Frame) -> Any:
    for part in parts:
        if jump := part(frame):
            return jump
    return None


def _loop(start: _Closure, holds: _Closure, body: _Closure, step: _Closure, tests_last: bool, frame: _Frame) -> Any:
    start(frame)
    for lap in range(_MOST_LAPS):
        if (not (tests_last and lap == 0) and not holds(frame)) or (jump := body(frame)) is c_ast.Break:
            return None
        if isinstance(jump, tuple):
            return jump
        step(frame)
    raise ClaimError("a loop of its C does not end", None)
