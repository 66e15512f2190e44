"""Clamps as saturating operations, which need no wider lanes for what lies beyond the limits."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from mdhcc.backends.ir import Narrow
from mdhcc.polyhedral.model.expressions import Binary, Call, Const, Expr, Op, binary
from mdhcc.polyhedral.model.scalars import INT16, INT32, Kind, Scalar

if TYPE_CHECKING:
    from mdhcc.backends.lowering.narrow.widths import Widths

_SATURATING = {Op.ADD: Narrow.ADD_SATURATED, Op.SUBTRACT: Narrow.SUBTRACT_SATURATED}


def saturated(clamp: Expr, widths: Widths) -> Expr | None:
    ranges, inner = widths.ranges, _unclamped(clamp, widths)
    bounds, size = ranges(clamp), widths.holding(clamp).size
    if size > INT16.size or widths.holding(inner).size <= size:
        return None
    types = [scalar for kind in (Kind.SIGNED, Kind.UNSIGNED) if bounds.fit(scalar := Scalar(kind, size))]
    found = next(filter(None, (_in_one_step(inner, scalar, widths) for scalar in types)), None)
    if not (found := found or _packed(inner, types[0], widths)):
        return None
    least, greatest = found.type.limits
    if bounds.low > max(least, ranges(inner).low):
        found = binary(Op.MAX, found, Const(found.type, bounds.low))
    if bounds.high < min(greatest, ranges(inner).high):
        found = binary(Op.MIN, found, Const(found.type, bounds.high))
    return found


def _unclamped(value: Expr, widths: Widths) -> Expr:
    match value := widths.ranges.stripped(value):
        case (
            Binary(op=Op.MIN | Op.MAX, left=inner, right=Const())
            | Binary(op=Op.MIN | Op.MAX, left=Const(), right=inner)
        ):
            return _unclamped(inner, widths)
    return value


def _in_one_step(value: Expr, target: Scalar, widths: Widths) -> Expr | None:
    if not isinstance(value, Binary) or value.op not in _SATURATING or not widths.ranges.is_exact(value):
        return None
    if not all(widths.ranges(side).fit(target) for side in (value.left, value.right)):
        return None
    return Call(target, _SATURATING[value.op], (widths.to(value.left, target), widths.to(value.right, target)))


def _packed(value: Expr, target: Scalar, widths: Widths) -> Expr | None:
    source = next((scalar for scalar in (INT16, INT32) if widths.ranges(value).fit(scalar)), None)
    if source is None:
        return None
    result = widths.to(value, source)
    while result.type.size > target.size:
        half = replace(result.type, size=result.type.size // 2)
        result = Call(target if half.size == target.size else half, Narrow.SATURATE, (result,))
    return result
