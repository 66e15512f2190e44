"""Expressions that evaluate only some of their operands."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from mdhcc.frontend.lowering.accesses import store
from mdhcc.frontend.lowering.operands import NOTHING, Split, parts_of
from mdhcc.frontend.semantics import half_arithmetic, types
from mdhcc.frontend.semantics.compatibility import are_compatible
from mdhcc.frontend.semantics.declarators import adjusted
from mdhcc.frontend.semantics.types import CType, Opaque, Pointer, Record, UnsupportedError, Void
from mdhcc.frontend.semantics.values import Value, common_type, convert, from_truth, truth
from mdhcc.frontend.syntax.trees import Node
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Const, Expr, Op, binary, select
from mdhcc.polyhedral.model.statements import Statement

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


def logical(cx: Context, node: Node) -> Value:
    op = Op(node.op)
    decisive = FALSE if op is Op.AND else TRUE
    left = cx.condition(node.left)
    if isinstance(left, Const):
        return from_truth(left if left == decisive else cx.condition(node.right))
    with cx.out.aside() as effects:
        right = cx.condition(node.right)
    if not effects:
        return from_truth(binary(op, left, right))
    result = cx.out.names.variable("condition", types.INT.scalar)
    with cx.out.aside() as undecided:
        cx.out.extend(effects)
        cx.out.assign(result, from_truth(right).expr)
    with cx.out.aside() as decided:
        cx.out.assign(result, from_truth(decisive).expr)
    cx.out.branch(left, *((undecided, decided) if op is Op.AND else (decided, undecided)))
    return Value(types.INT, result)


def conditional(cx: Context, node: Node) -> Value | Split:
    tested = cx.value(node.cond)
    if node.iftrue is None:
        tested = replace(tested, expr=cx.out.shared(tested.expr))
    condition = truth(tested)
    with cx.out.aside() as then_effects:
        then = cx.rvalue(node.iftrue) if node.iftrue else tested
    with cx.out.aside() as other_effects:
        otherwise = cx.rvalue(node.iffalse)
    half = half_arithmetic.common_half(then.type, otherwise.type)
    if isinstance(then, Value) and isinstance(otherwise, Value):
        then, otherwise = half_arithmetic.as_float(then, half), half_arithmetic.as_float(otherwise, half)
    chosen = _chosen(cx, condition, then, then_effects, otherwise, other_effects)
    return Value(half, parts_of(chosen)[0]) if half else chosen


def _chosen(
    cx: Context,
    condition: Expr,
    then: Value | Split,
    then_effects: list[Statement],
    otherwise: Value | Split,
    other_effects: list[Statement],
) -> Value | Split:
    ctype = _common(then, otherwise)
    if isinstance(then, Value) and isinstance(otherwise, Value) and not then_effects and not other_effects:
        return Value(ctype, select(condition, convert(then, ctype).expr, convert(otherwise, ctype).expr))
    result = NOTHING if isinstance(ctype, Void) else cx.out.fresh(ctype, "choice")
    for effects, value in ((then_effects, then), (other_effects, otherwise)) if result.parts else ():
        with cx.out.aside() as assignments:
            store(cx, result, value)
        effects += assignments
    cx.out.branch(condition, then_effects, other_effects)
    return result


def _common(then: Value | Split, otherwise: Value | Split) -> CType:
    sides = (then, otherwise)
    if any(isinstance(side.type, Void) for side in sides):
        return types.VOID
    if isinstance(then.type, Record):
        return then.type
    pointers = [side.type for side in sides if isinstance(side.type, Pointer) and not _is_null(side)]
    pointers = pointers or [side.type for side in sides if isinstance(side.type, Pointer)]
    if not pointers:
        return common_type(then.type, otherwise.type)
    target = next((pointer.target for pointer in pointers if isinstance(pointer.target, Void)), pointers[0].target)
    return Pointer(target.qualified(pointers[0].target.qualifiers | pointers[-1].target.qualifiers))


def _is_null(side: Value | Split) -> bool:
    return isinstance(side, Value) and side.integer == 0 and side.type == Pointer(types.VOID)


def generic_choice(cx: Context, node: Node) -> Node:
    """The expression that a `_Generic` selects."""
    ctype = adjusted(cx.judge.type_of(node.expr)).plain
    if isinstance(ctype, Opaque):
        raise types.unusable(ctype)
    listed = {entry: cx.types.of(entry.type) for entry in node.associations if entry.type}
    matches = [entry for entry, other in listed.items() if are_compatible(other, ctype)]
    if len(matches) > 1 or (matches and getattr(node.expr, "value", None) == "nullptr"):  # it passes for a `void *`
        raise UnsupportedError("mdhcc cannot tell which association of this '_Generic' is chosen")
    for entry in matches or [entry for entry in node.associations if entry.type is None]:
        return entry.expr
    raise UnsupportedError("mdhcc finds no association of this '_Generic' that matches")
