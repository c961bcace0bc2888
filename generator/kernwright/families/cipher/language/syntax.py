"""From a program's text to its tree. Indentation makes blocks, and a line goes on while a bracket is open."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from kernwright.spec.values import BadValueError, show

MOST_DEPTH = 40  # of brackets and blocks
_MOST_DIGITS = 600

# What papers print, and word processors substitute.
_SYMBOLS = str.maketrans({
    "\u2295": "^", "\u2016": "||", "\u2225": "||", "\u22d8": "<<<", "\u22d9": ">>>", "\u226a": "<<", "\u226b": ">>",
    "\u2190": "=", "\u2227": "&", "\u2228": "|", "\u00ac": "~", "\u229e": "+", "\u229f": "-", "\u2212": "-",
    "\u2013": "-", "\u00d7": "*", "\u00b7": "*", "\u2026": "..", "\u2264": "<=", "\u2265": ">=", "\u2260": "!=",
})  # fmt: skip
_TOKEN = re.compile(
    r"""[ \t]+ | \#[^\n]* | (?P<hex>hex\[[^\]]*\]) | (?P<text>"[^"]*") | (?P<number>[0-9]\w*) | (?P<name>[^\W\d]\w*)
    | (?P<sign>\n | \.\.\.? | \*\* | (?:<<<|>>>|<<|>>|[-+*/%&^|<>=!])= | <<< | >>> | << | >> | \|\|
    | [-+*/%&^|~<>=()\[\],:;.])""",
    re.VERBOSE,
)
_KEYWORDS = frozenset({"for", "in", "if", "elif", "else", "return", "step", "and", "or", "not"})
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# From the loosest to the tightest.
_LEVELS = [("or",), ("and",), _COMPARISONS, ("..",), ("||",), ("|",), ("^",), ("&",), ("<<<", ">>>", "<<", ">>")]
_LEVELS += [("+", "-"), ("*", "/", "%")]
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs}
_UPDATES = {f"{sign}=": sign for signs in _LEVELS[_PRECEDENCE["|"] :] for sign in signs}
_UNIT_BITS = {"bit": 1, "nibble": 4, "byte": 8}


class Place(NamedTuple):
    key: str  # of the spec, which holds the text
    line: int


class ProgramError(BadValueError):
    def __init__(self, place: Place, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.place = place


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    args: tuple[Any, ...]
    place: Place


Block = tuple[Node, ...]


class _Token(NamedTuple):
    kind: str  # a sign or a keyword is its own kind
    text: str
    line: int
    column: int


def _tokens(text: str, key: str) -> list[_Token]:
    text = text.translate(_SYMBOLS).expandtabs(4) + "\n"
    tokens, opened = list[_Token](), list[_Token]()
    at, line = 0, 1
    while at < len(text):
        if not (match := _TOKEN.match(text, at)):
            remedy = (
                "Close the quotes." if text[at] == '"' else "docs/reference/cipher-language.md lists the operators."
            )
            raise ProgramError(Place(key, line), f"{show(text[at])} means nothing here", remedy)
        word = ".." if match[0] == "..." else match[0]
        kind = word if match.lastgroup == "sign" or word in _KEYWORDS else match.lastgroup
        if kind and not (kind == "\n" and (opened or not tokens or tokens[-1].kind == "\n")):
            tokens.append(_Token(kind, word, line, at - text.rfind("\n", 0, at) - 1))
        if kind in ("(", "["):
            opened.append(tokens[-1])
        elif kind in (")", "]"):
            del opened[-1:]
        at, line = match.end(), line + word.count("\n")
    if opened:
        raise ProgramError(Place(key, opened[0].line), f"this `{opened[0].text}` is never closed", "Close it.")
    return [*tokens, _Token("end", "", line - 1, -1)]


def parse(text: str, key: str) -> Block:
    parser = _Parser(_tokens(text, key), key)
    block = parser.block(-1) if parser.next.kind != "end" else ()
    if parser.next.kind != "end":
        raise parser.error("this line is indented less than the first", "Line them up.")
    return block


class _Parser:
    def __init__(self, tokens: list[_Token], key: str) -> None:
        self._tokens, self._key, self._at, self._depth = tokens, key, 0, 0

    @property
    def next(self) -> _Token:
        return self._tokens[self._at]

    def error(self, cause: str, remedy: str) -> ProgramError:
        return ProgramError(Place(self._key, self.next.line), cause, remedy)

    def _node(self, op: str, *args: Any) -> Node:
        return Node(op, args, Place(self._key, self._tokens[self._at - 1].line))

    def _take(self, *kinds: str) -> str:
        if self.next.kind not in kinds:
            return ""
        self._at += 1
        return self._tokens[self._at - 1].text

    def _unexpected(self, wanted: str) -> ProgramError:
        found = "the line ends" if self.next.kind in ("\n", "end") else f"{show(self.next.text)} stands"
        is_product = self._tokens[self._at - 1].kind == "number" and self.next.kind in ("name", "(")
        remedy = (
            "Write a product with `*`."
            if is_product
            else "docs/reference/cipher-language.md has the forms of statements."
        )
        return self.error(f"{found} where {wanted} belongs", remedy)

    def _need(self, kind: str) -> str:
        if not (text := self._take(kind)):
            raise self._unexpected({"name": "a name", "\n": "the end of the line"}.get(kind, f"`{kind}`"))
        return text

    def _nested(self, read: Callable[[], Any]) -> Any:
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise self.error(f"this is nested more than {MOST_DEPTH} deep", "Give a part of it a name.")
        result = read()
        self._depth -= 1
        return result

    def block(self, outer_column: int) -> Block:
        column, statements = self.next.column, list[Node]()
        if column <= outer_column:
            raise self.error("the lines after a colon are not indented", "Indent those that belong to it.")
        while self.next.column == column:
            statements += self._line(column)
        if self.next.column > outer_column and self.next.column > column:
            raise self.error("this line is indented more than the one before", "Line them up.")
        return tuple(statements)

    def _body(self, column: int) -> Block:
        self._need(":")
        read = (lambda: self.block(column)) if self._take("\n") else (lambda: self._line(column))
        return tuple(self._nested(read))

    def _line(self, column: int) -> list[Node]:
        place = Place(self._key, self.next.line)
        if self._take("for"):
            return [Node("for", (*self._loop_head(), self._body(column)), place)]
        if self._take("if"):
            return [self._conditional(column, place)]
        statements: list[Node] = []
        while not statements or (self._take(";") and self.next.kind != "\n"):
            if self._take("return"):
                statements.append(Node("return", (self._tuple(),), place))
                continue
            target = self._tuple()
            if target.op == "call" and self.next.kind == ":":
                return [*statements, self._function(target, self._body(column))]
            statements.append(self._assignment(target, place))
        self._need("\n")
        return statements

    def _loop_head(self) -> tuple[str, Node]:
        name = self._need("name")
        self._need("=" if self.next.kind == "=" else "in")
        return name, self._binary(0)

    def _conditional(self, column: int, place: Place) -> Node:
        condition, body, otherwise = self._expression(), self._body(column), Block()
        if self.next.column == column and self._take("elif"):
            otherwise = (self._nested(lambda: self._conditional(column, Place(self._key, self.next.line))),)
        elif self.next.column == column and self._take("else"):
            otherwise = self._body(column)
        return Node("if", (condition, body, otherwise), place)

    def _assignment(self, target: Node, place: Place) -> Node:
        if sign := self._take(*_UPDATES):
            return Node("assign", (target, self._node(_UPDATES[sign], target, self._tuple())), place)
        self._need("=")
        if target.op == "call":
            return self._function(target, (Node("return", (self._tuple(),), place),))
        return Node("assign", (target, self._tuple()), place)

    def _function(self, head: Node, body: Block) -> Node:
        if any(each.op != "name" for each in head.args):
            raise ProgramError(head.place, "a call cannot be assigned to", "Define a function as in F(x, y) = x ^ y.")
        name, *parameters = (each.args[0] for each in head.args)
        return Node("define", (name, parameters, body), head.place)

    def _tuple(self) -> Node:
        items = [self._expression()]
        while self._take(","):
            items.append(self._expression())
        return items[0] if len(items) == 1 else self._node("list", *items)

    def _expression(self) -> Node:
        value: Node = self._nested(lambda: self._binary(0))
        if not self._take("if"):
            return value
        condition = self._binary(0)
        self._need("else")
        return self._node("choice", condition, value, self._nested(self._expression))

    def _binary(self, loosest: int) -> Node:
        left = self._unary()
        while (level := _PRECEDENCE.get(self.next.kind, -1)) >= loosest:
            sign = self._take(self.next.kind)
            operands = [left, self._binary(level + 1)]
            while sign in ("^", "||") and self._take(sign):  # a sum is built as a whole
                operands.append(self._binary(level + 1))
            if sign == ".." and self._take("step"):
                operands.append(self._binary(level + 1))
            if sign in _COMPARISONS and self.next.kind in _COMPARISONS:
                raise self.error("comparisons do not chain", "Join them with `and`.")
            left = self._node(sign, *operands)
        return left

    def _unary(self) -> Node:
        if self._take("not"):
            return self._node("not", self._nested(lambda: self._binary(_PRECEDENCE["=="])))
        if sign := self._take("~", "-"):
            return self._node("complement" if sign == "~" else "negative", self._nested(self._unary))
        value = self._atom()
        while sign := self._take("(", "[", "."):
            if sign == "(":
                value = self._node("call", value, *self._items(")"))
            else:
                value = self._node("index", value, self._index()) if sign == "[" else self._selection(value)
        return self._node("**", value, self._nested(self._unary)) if self._take("**") else value

    def _index(self) -> Node:
        if self.next.kind == "number" and self._tokens[self._at + 1].kind == "number":
            return self._list()
        index = self._tuple()
        if self.next.kind == ":":
            raise self.error("a range has no colon", "Write a..b, which includes b.")
        self._need("]")
        return index

    def _selection(self, word: Node) -> Node:
        unit = self._need("name")
        if unit == "cell":
            self._need("(")
            size = self._expression()
            self._need(")")
        elif unit in _UNIT_BITS:
            size = self._node("number", _UNIT_BITS[unit])
        else:
            raise self.error(f"a word has no {show(unit)}", "Select with .bit[i], .nibble[i], .byte[i] or .cell(n)[i].")
        self._need("[")
        return self._node("select", word, size, self._index(), unit == "bit")

    def _items(self, closer: str) -> list[Node]:
        items = []
        while not self._take(closer):
            items.append(self._expression())
            if self.next.kind != closer:
                self._need(",")
        return items

    def _list(self) -> Node:
        """Plain numbers need no commas."""
        end = next(at for at in range(self._at, len(self._tokens)) if self._tokens[at].kind not in ("number", ","))
        if self._tokens[end].kind == "]":
            numbers = [self._number(token, 0) for token in self._tokens[self._at : end] if token.kind == "number"]
            self._at = end + 1
            return self._node("list", *numbers)
        first = self._expression()
        if self._take("for"):
            head = self._loop_head()
            self._need("]")
            return self._node("each", *head, first)
        if self.next.kind != "]":
            self._need(",")
        return self._node("list", first, *self._items("]"))

    def _number(self, token: _Token, base: int) -> Node:
        place = Place(self._key, token.line)
        try:
            return Node("number", (int(token.text if len(token.text) <= _MOST_DIGITS else "", base),), place)
        except ValueError:
            remedy = "Write 10, 0x0a or 0b1010, a product as 2*i, and a table in hex as hex[0a 1f]."
            raise ProgramError(place, f"{show(token.text)} is not a number", remedy) from None

    def _atom(self) -> Node:
        token = self.next
        if self._take("number"):
            return self._number(token, 0)
        if self._take("name", "text"):
            return self._node(token.kind, token.text.strip('"'))
        if self._take("hex"):
            words = re.sub(r"#.*|,", " ", token.text[len("hex[") : -1]).split()
            return self._node("list", *(self._number(token._replace(text=word), 16) for word in words))
        if self._take("["):
            return self._list()
        if self._take("("):
            inner = self._tuple()
            self._need(")")
            return inner
        raise self._unexpected("a value")
