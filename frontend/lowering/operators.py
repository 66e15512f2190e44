"""C's binary operators on any scalars: numbers, complex numbers and pointers."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from mdhcc.frontend.lowered import Advance
from mdhcc.frontend.lowering.overflow import wrapping
from mdhcc.frontend.semantics import complex_numbers, half_arithmetic, types, values
from mdhcc.frontend.semantics.types import Half, Pointer, UnsupportedError
from mdhcc.frontend.semantics.values import Value, cast, convert, fold, from_truth
from mdhcc.polyhedral.model.expressions import COMPARISONS, Op, UnaryOp
from mdhcc.polyhedral.model.scalars import INT64, POINTER, Kind

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context

_OVERFLOWING = (Op.ADD, Op.SUBTRACT, Op.MULTIPLY)


def apply(cx: Context, op: Op, left: Value, right: Value) -> Value:
    if isinstance(left.type, Pointer) or isinstance(right.type, Pointer):
        return _on_pointers(cx, op, left, right)
    is_complex = complex_numbers.is_complex(left) or complex_numbers.is_complex(right)
    if (isinstance(left.type, Half) or isinstance(right.type, Half)) and not is_complex:
        return half_arithmetic.operate(op, left, right)
    if complex_numbers.is_complex(left) != complex_numbers.is_complex(right) and op not in COMPARISONS:
        if complex_numbers.scales(op, left, right):
            left, right = (replace(side, expr=cx.out.shared(side.expr)) for side in (left, right))
        return complex_numbers.mixed(op, left, right)
    if op in _OVERFLOWING and cx.target.signed_overflow_wraps:
        ctype = values.common_type(left.type, right.type)
        if ctype.scalar.kind is Kind.SIGNED:
            return Value(ctype, wrapping(op, ctype.scalar, left.expr, right.expr))
    return values.operate(op, left, right)


def negate(cx: Context, operand: Value) -> Value:
    if cx.target.signed_overflow_wraps and types.is_integer(operand.type):
        return apply(cx, Op.SUBTRACT, values.number(types.INT, 0), operand)
    return values.unary(UnaryOp.NEGATE, operand)


def advanced(cx: Context, pointer: Value, count: Value) -> Value:
    if not isinstance(pointer.type, Pointer) or not types.is_integer(count.type):
        raise UnsupportedError("this needs a pointer and an integer")
    stride = cx.sizes.of(pointer.type.target)
    return Value(pointer.type, Advance(POINTER, pointer.expr, count.expr, stride, pointer.extent))


def _on_pointers(cx: Context, op: Op, left: Value, right: Value) -> Value:
    if op in COMPARISONS:
        return from_truth(fold(op, cast(POINTER, left.expr), cast(POINTER, right.expr)))
    if op is Op.ADD:
        return advanced(cx, left, right) if isinstance(left.type, Pointer) else advanced(cx, right, left)
    if op is not Op.SUBTRACT or not isinstance(left.type, Pointer):
        raise types.unusable(Pointer(types.VOID))
    if not isinstance(right.type, Pointer):
        return advanced(cx, left, values.unary(UnaryOp.NEGATE, convert(right, types.LONG)))
    distance = fold(Op.SUBTRACT, cast(INT64, left.expr), cast(INT64, right.expr))
    return Value(types.LONG, fold(Op.DIVIDE, distance, cx.sizes.of(left.type.target)))
