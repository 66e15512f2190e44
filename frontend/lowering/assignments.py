"""Assignments, increments and decrements."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from mdhcc.frontend.lowering import operators
from mdhcc.frontend.lowering.accesses import converted, load, store
from mdhcc.frontend.lowering.operands import NOTHING, Object, Operand, Split, Stored, map_expressions
from mdhcc.frontend.semantics import halves, types
from mdhcc.frontend.semantics.values import Value, number
from mdhcc.frontend.syntax.trees import Node
from mdhcc.polyhedral.model.expressions import Op

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


def assign(cx: Context, node: Node, is_used: bool) -> Operand:
    steps: list[Callable[[], Operand]] = [partial(cx.rvalue, node.rvalue), partial(cx.lvalue, node.lvalue)]
    value, target = cx.out.in_order(steps)
    assert not isinstance(value, Stored) and not isinstance(target, Value)
    cx.assigned[node.lvalue] = target
    if node.op != "=":
        if isinstance(value.type, types.Half) and types.is_integer(target.type):
            raise halves.unknown_rounding(value.type)  # clang rounds less than for `i = i + h`
        value = operators.apply(cx, Op(node.op[:-1]), _scalar(cx, target), _scalar(cx, value))
    return _stored(cx, target, value, is_used)


def step(cx: Context, node: Node, is_used: bool) -> Operand:
    """`++` or `--`, before or after its operand."""
    target = cx.assigned[node.expr] = cx.lvalue(node.expr)
    old, op, one = _scalar(cx, target), Op(node.op[-1]), number(types.INT, 1)
    yields_old = is_used and node.op.startswith("p")
    before = replace(old, expr=cx.out.copied(old.expr)) if yields_old else None
    after = _stored(cx, target, operators.apply(cx, op, old, one), is_used and not yields_old)
    return before or after


def _scalar(cx: Context, operand: Operand) -> Value:
    value = load(cx, operand)
    if not isinstance(value, Value):
        raise types.unusable(value.type)
    return value


def _stored(cx: Context, target: Object, value: Value | Split, is_used: bool) -> Operand:
    """The result is no second load, whose address the store might have changed."""
    if is_used and isinstance(target, Stored):
        result = map_expressions(converted(value, target.type), cx.out.shared)
        store(cx, target, load(cx, result))
        return result
    store(cx, target, value)
    return load(cx, target) if is_used else NOTHING
