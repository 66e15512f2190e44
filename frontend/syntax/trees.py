"""The nodes that mdhcc adds to pycparser's, and ways to look through a tree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias, cast

from pycparser import c_ast

from mdhcc.frontend.syntax.tokens import Token
from mdhcc.polyhedral.model.diagnostics import NOWHERE, Location

Node: TypeAlias = c_ast.Node
LOOPS = (c_ast.For, c_ast.While, c_ast.DoWhile)
STEPS = ("++", "--", "p++", "p--")
_EXPRESSIONS = (
    *(c_ast.ID, c_ast.Constant, c_ast.ArrayRef, c_ast.StructRef, c_ast.UnaryOp, c_ast.BinaryOp, c_ast.TernaryOp),
    *(c_ast.Assignment, c_ast.Cast, c_ast.FuncCall, c_ast.ExprList, c_ast.CompoundLiteral, c_ast.GenericSelection),
)


@dataclass(eq=False)
class Annotated(Node):  # type: ignore[misc]
    """Consecutive pragmas, and the statement after them if there is one. A loop with no pragma is in one too."""

    pragmas: list[Token]
    statement: Node | None
    end: int
    closing: Token | None = None
    """The `endscop` of a `scop`."""

    @property
    def coord(self) -> Token:
        return self.pragmas[0] if self.pragmas else cast(Node, self.statement).coord

    def __iter__(self) -> Iterator[Node]:
        return iter([self.statement] if self.statement else [])


class Range(c_ast.Compound):  # type: ignore[misc]
    """What stands between `scop` and `endscop`. It opens no scope."""


class StatementExpression(c_ast.Compound):  # type: ignore[misc]
    """GNU C's `({ ... })`."""


@dataclass(eq=False)
class Foreign(Node):  # type: ignore[misc]
    """A construct that is only skipped. It may do anything to the variables that it names, and may jump."""

    what: str
    names: list[Node]
    coord: Token

    def __iter__(self) -> Iterator[Node]:
        return iter(self.names)


def operands(node: Node) -> list[Node]:
    """The children, less the identifiers that name a struct's member."""
    match node:
        case c_ast.StructRef():
            return [node.name]
        case c_ast.NamedInitializer():
            return [*(name for name in node.name if not isinstance(name, c_ast.ID)), node.expr]
    return [child for child in node if not isinstance(child, str)]  # the parser puts words in `attributes`


def descendants(root: Node | None) -> Iterator[Node]:
    """Every node, parents first, in source order."""
    pending = [root] if root else []
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(operands(node)))


def names_in(root: Node | None) -> list[Node]:
    return [node for node in descendants(root) if isinstance(node, c_ast.ID)]


def written(node: Node) -> Node | None:
    """The lvalue that the node itself assigns or steps."""
    if isinstance(node, c_ast.Assignment):
        return node.lvalue
    return node.expr if isinstance(node, c_ast.UnaryOp) and node.op in STEPS else None


def leaves_loop(body: Node, jumps: tuple[type, ...] = (c_ast.Break, c_ast.Continue)) -> bool:
    """Whether a loop's body holds a `break` or a `continue` of that loop."""
    if isinstance(body, c_ast.Switch):
        jumps = tuple(jump for jump in jumps if jump is not c_ast.Break)
    parts = [] if isinstance(body, LOOPS) else operands(body)
    return isinstance(body, jumps) or any(leaves_loop(part, jumps) for part in parts)


def is_loop(node: Node | None) -> bool:
    """A macro's `do ... while (0)` is none."""
    once = isinstance(node, c_ast.DoWhile) and isinstance(node.cond, c_ast.Constant) and node.cond.value == "0"
    return isinstance(node, LOOPS) and not once


def is_expression(node: Node) -> bool:
    return isinstance(node, (*_EXPRESSIONS, StatementExpression))


def is_string(node: Node) -> bool:
    return isinstance(node, c_ast.Constant) and node.type.endswith("string")


def is_same_text(first: Node, second: Node) -> bool:
    """Whether two trees are spelt alike, spaces and parentheses aside."""

    def spelling(node: Node) -> list[object]:
        words = [getattr(node, name) for name in getattr(node, "attr_names", ())]
        return [type(node), words, len(operands(node)), isinstance(node, c_ast.StructRef) and node.field.name]

    pairs = zip(descendants(first), descendants(second), strict=False)
    return all(spelling(one) == spelling(other) for one, other in pairs)


def location(node: Node) -> Location:
    token: Token | None = node.coord
    return token.location if token else NOWHERE
