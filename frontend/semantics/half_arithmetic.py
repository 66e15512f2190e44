"""Operators on `_Float16` and `__bf16`. They compute in `float`, and round where the host compiler does.

`float` has over twice their precision, so one operation and a rounding give what a 16-bit instruction gives.
"""

from __future__ import annotations

from mdhcc.frontend.semantics import halves, values
from mdhcc.frontend.semantics.types import FLOAT, CType, Excess, Half, UnsupportedError, is_integer
from mdhcc.frontend.semantics.values import Value, convert
from mdhcc.polyhedral.model.expressions import COMPARISONS, Const, Op, UnaryOp
from mdhcc.polyhedral.model.scalars import FLOAT32


def common_half(left: CType, right: CType) -> Half | None:
    """The type of an operation on the two, if it is one of these."""
    found = {side.plain for side in (left, right) if isinstance(side, Half)}
    if len(found) > 1:
        raise UnsupportedError("mdhcc does not model '_Float16' mixed with '__bf16'", "convert both to 'float'")
    return found.pop() if found and all(isinstance(side, Half) or is_integer(side) for side in (left, right)) else None


def as_float(operand: Value, common: Half | None) -> Value:
    """An operand of a comparison or of `?:`, or one beside a wider type. Only gcc leaves it unrounded."""
    if isinstance(operand.type, Half):
        return convert(operand, FLOAT)
    if common is None:
        return operand
    if common.excess is Excess.UNKNOWN and not halves.is_exact(common, operand.expr):
        raise halves.unknown_rounding(common)
    return convert(convert(operand, common) if common.rounds_integers else operand, FLOAT)


def after_comma(operand: Value) -> Value:
    return Value(operand.type, convert(operand, FLOAT).expr)


def negated(operand: Value) -> Value:
    """It commutes with rounding."""
    number = Value(FLOAT, operand.expr) if operand.expr.type == FLOAT32 else convert(operand, FLOAT)
    return Value(operand.type, values.unary(UnaryOp.NEGATE, number).expr)


def operate(op: Op, left: Value, right: Value) -> Value:
    """A binary operator, where at least one operand has such a type."""
    half = common_half(left.type, right.type)
    if half is None or op in COMPARISONS:
        return values.operate(op, as_float(left, half), as_float(right, half))
    sides = [_chained(side, half) for side in (left, right)]
    is_folded = half.excess is Excess.CHAINED and all(isinstance(side.expr, Const) for side in sides)
    if is_folded and not all(halves.is_exact(half, side.expr) for side in sides):
        raise halves.unknown_rounding(half)  # clang rounds each step where it folds constants, and only there
    return Value(half, values.operate(op, *sides).expr)


def _chained(operand: Value, half: Half) -> Value:
    is_unrounded = half.excess is Excess.CHAINED and operand.expr.type == FLOAT32
    return Value(FLOAT, operand.expr) if is_unrounded else as_float(operand, half)
