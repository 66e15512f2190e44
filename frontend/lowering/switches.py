"""`switch` as a chain of conditions. A case that falls through gets its own copy of what follows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowering.declarations import execute_items
from mdhcc.frontend.semantics.nesting import CASE_LABELS, outer_cases
from mdhcc.frontend.semantics.types import UnsupportedError
from mdhcc.frontend.semantics.values import Value, convert, operate, promoted, truth
from mdhcc.frontend.syntax.trees import Node
from mdhcc.polyhedral.model.expressions import Expr, Op, all_of, any_of
from mdhcc.polyhedral.model.statements import Statement

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


def switch(cx: Context, node: Node) -> None:
    tested = cx.value(node.cond)
    ctype = promoted(tested.type)
    tested = Value(ctype, cx.out.shared(convert(tested, ctype).expr))
    items = list(_flattened([node.stmt]))
    if not items or not isinstance(items[0], CASE_LABELS):
        raise UnsupportedError("mdhcc does not model a 'switch' that does not begin with a label")
    if any(any(outer_cases(item)) for item in items if not isinstance(item, CASE_LABELS)):
        raise UnsupportedError("mdhcc does not model a 'case' label that is not directly in its 'switch'")
    cases: list[tuple[Expr, list[Statement]]] = []
    chain: list[Statement] = []
    for labels, rest in _sections(items):
        if any(isinstance(label, c_ast.Default) for label in labels):
            chain = _until_jump(cx, rest)
        else:
            cases.append((any_of(*(_matches(cx, tested, label.expr) for label in labels)), _until_jump(cx, rest)))
    for condition, statements in reversed(cases):
        otherwise = chain
        with cx.out.aside() as chain:
            cx.out.branch(condition, statements, otherwise)
    cx.out.extend(chain)


def _flattened(nodes: list[Node]) -> Iterator[Node]:
    """Labels and statements in a row. Names are bound already, so braces mean nothing more."""
    for node in nodes:
        if isinstance(node, c_ast.Compound):
            yield from _flattened(node.block_items or [])
        else:
            yield node
            yield from _flattened(node.stmts or []) if isinstance(node, CASE_LABELS) else ()


def _sections(items: list[Node]) -> Iterator[tuple[list[Node], list[Node]]]:
    """Each run of labels, with all the statements after it."""
    labels: list[Node] = []
    for position, item in enumerate([*items, c_ast.Break()]):
        if isinstance(item, CASE_LABELS):
            labels.append(item)
        elif labels:
            yield labels, [later for later in items[position:] if not isinstance(later, CASE_LABELS)]
            labels = []


def _until_jump(cx: Context, items: list[Node]) -> list[Statement]:
    jumps = (at for at, item in enumerate(items) if isinstance(item, c_ast.Break | c_ast.Continue | c_ast.Return))
    taken = items[: next(jumps, len(items)) + 1]
    with cx.out.aside() as statements, cx.within(replace(cx.around, break_leaves="a 'switch'")):
        execute_items(cx, [item for item in taken if not isinstance(item, c_ast.Break)])
    for item in taken:
        if isinstance(item, c_ast.Decl) and (symbol := cx.bindings.local.get(item)) and symbol.is_automatic:
            cx.variables.forget(symbol)
    return statements


def _matches(cx: Context, tested: Value, label: Node) -> Expr:
    def compared(op: Op, bound: Node) -> Expr:
        return truth(operate(op, tested, convert(cx.value(bound), tested.type)))

    if isinstance(label, c_ast.BinaryOp) and label.op == "...":
        return all_of(compared(Op.GREATER_EQUAL, label.left), compared(Op.LESS_EQUAL, label.right))
    return compared(Op.EQUAL, label)
