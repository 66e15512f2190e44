"""C's conversions and operators on scalar values. Constants are folded."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mdhcc.frontend.semantics import formats, halves, types
from mdhcc.frontend.semantics.types import BOOL, INT, Arithmetic, CType, Half, UnsupportedError, scalar_of
from mdhcc.polyhedral.model.expressions import (
    COMPARISONS,
    FALSE,
    TRUE,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Unary,
    UnaryOp,
    binary,
)
from mdhcc.polyhedral.model.scalars import POINTER, TRUTH, Kind, Scalar

_FOLDS: dict[Op, Callable[[Any, Any], Any]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.BIT_AND: operator.and_,
    Op.BIT_OR: operator.or_,
    Op.BIT_XOR: operator.xor,
    Op.SHIFT_LEFT: operator.lshift,
    Op.SHIFT_RIGHT: operator.rshift,
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.GREATER: operator.gt,
    Op.GREATER_EQUAL: operator.ge,
    Op.EQUAL: operator.eq,
    Op.NOT_EQUAL: operator.ne,
}
_SHIFTS = (Op.SHIFT_LEFT, Op.SHIFT_RIGHT)
_FLOAT_RANKS = {"_Float32x": -1, "long double": 1, "_Float32": 2, "_Float64": 2}
"""Among types of one size."""
_ON_FLOATS = COMPARISONS | {Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE}


@dataclass(frozen=True)
class Value:
    """A number or a pointer."""

    type: CType
    expr: Expr
    extent: Expr | None = None
    """The length of the array that has decayed into this pointer."""

    @property
    def integer(self) -> int | None:
        """The integer constant that this is, if it is one."""
        found = self.expr.value if isinstance(self.expr, Const) and not isinstance(self.type, Half) else None
        return found if isinstance(found, int) else None


def rounded(exact: Fraction, size: int) -> float:
    """The nearest `float` or `double`."""
    return (formats.SINGLE if size == 4 else formats.DOUBLE).nearest(exact)


def constant(scalar: Scalar, number: int | float | complex) -> Const | None:
    """A number converted to a type. None where C gives no value, or Python cannot hold it."""
    if scalar.kind is Kind.COMPLEX:
        real, imag = (constant(Scalar(Kind.FLOAT, scalar.size // 2), part) for part in (number.real, number.imag))
        return Const(scalar, complex(real.value.real, imag.value.real)) if real and imag else None
    if isinstance(number, complex):
        number = number.real
    if scalar.kind is Kind.FLOAT:
        if not number or not math.isfinite(number):
            return Const(scalar, float(number))
        nearest = rounded(Fraction(number), min(scalar.size, 8))
        return Const(scalar, nearest) if scalar.size <= 8 or nearest == number else None
    least, greatest = scalar.limits
    if isinstance(number, float) and not least - 1 < number < greatest + 1:
        return None
    return Const(scalar, scalar.wrap(int(number)))


def number(ctype: CType, value: int) -> Value:
    return Value(ctype.plain, cast(scalar_of(ctype), Const(types.LONG.scalar, value)))


def cast(scalar: Scalar, expr: Expr) -> Expr:
    if isinstance(expr, Cast) and _can_skip(expr, scalar):
        expr = expr.operand
    if expr.type == scalar:
        return expr
    return (constant(scalar, expr.value) if isinstance(expr, Const) else None) or Cast(scalar, expr)


def _can_skip(inner: Cast, outer: Scalar) -> bool:
    """Whether a conversion to `outer` gives the same without the one before it."""
    source = inner.operand.type
    if source == TRUTH or not (source.is_integer and inner.type.is_integer and outer.is_integer):
        return source == TRUTH and outer != POINTER
    (least, greatest), (floor, ceiling) = source.limits, inner.type.limits
    return (floor <= least and greatest <= ceiling) or outer.size <= inner.type.size


def convert(value: Value, ctype: CType) -> Value:
    if isinstance(value.type, Half):
        if ctype.plain == value.type.plain:
            return Value(ctype.plain, halves.bits(value.type, value.expr))
        value = Value(types.FLOAT, halves.widened(value.type, value.expr))
    if isinstance(ctype, Half):
        return Value(ctype.plain, halves.narrowed(ctype, value.expr))
    if ctype.plain == BOOL and value.type != BOOL:
        return Value(BOOL, cast(BOOL.scalar, truth(value)))
    return Value(ctype.plain, cast(scalar_of(ctype), value.expr))


def truth(value: Value) -> Expr:
    if isinstance(value.type, Half):
        value = convert(value, types.FLOAT)
    if isinstance(value.expr, Cast) and value.expr.operand.type == TRUTH:
        return value.expr.operand
    return fold(Op.NOT_EQUAL, value.expr, number(value.type, 0).expr)


def from_truth(condition: Expr) -> Value:
    return Value(INT, cast(INT.scalar, condition))


def negated(condition: Expr) -> Expr:
    if isinstance(condition, Const):
        return FALSE if condition.value else TRUE
    return condition.operand if isinstance(condition, Unary) else Unary(TRUTH, UnaryOp.NOT, condition)


def arithmetic_type(ctype: CType) -> Arithmetic:
    if not isinstance(ctype, Arithmetic):
        raise types.unusable(ctype)
    return ctype.plain


def promoted(ctype: CType) -> Arithmetic:
    found = arithmetic_type(ctype)
    return INT if found.scalar.is_integer and found.scalar.size < INT.scalar.size else found


def common_type(left: CType, right: CType) -> Arithmetic:
    """The usual arithmetic conversions."""
    pair = promoted(left), promoted(right)
    if floats := [types.real_of(side) for side in pair if not side.scalar.is_integer]:
        widest = max(floats, key=lambda real: (real.scalar.size, _FLOAT_RANKS.get(real.name, 0)))
        return types.complex_of(widest) if any(side.scalar.kind is Kind.COMPLEX for side in pair) else widest
    highest = max(pair, key=lambda side: side.name.count("long"))
    if highest.scalar.kind is Kind.SIGNED and Scalar(Kind.UNSIGNED, highest.scalar.size) in (t.scalar for t in pair):
        return Arithmetic(f"unsigned {highest.name}", Scalar(Kind.UNSIGNED, highest.scalar.size))
    return highest


def operate(op: Op, left: Value, right: Value) -> Value:
    """A binary operator on numbers."""
    ctype = promoted(left.type) if op in _SHIFTS else common_type(left.type, right.type)
    if op not in _ON_FLOATS and not (types.is_integer(left.type) and types.is_integer(right.type)):
        raise UnsupportedError(f"'{op}' needs integers")
    result = fold(op, convert(left, ctype).expr, convert(right, ctype).expr)
    return from_truth(result) if op in COMPARISONS else Value(ctype, result)


def fold(op: Op, left: Expr, right: Expr) -> Expr:
    if isinstance(left, Const) and isinstance(right, Const):
        if op in COMPARISONS and (left.type.kind is not Kind.COMPLEX or op in (Op.EQUAL, Op.NOT_EQUAL)):
            return TRUE if _FOLDS[op](left.value, right.value) else FALSE
        result = _folded(op, left.type, left.value, right.value)
        if result is not None and (folded := constant(left.type, result)):
            return folded
    return binary(op, left, right)


def _folded(op: Op, scalar: Scalar, left: Any, right: Any) -> int | float | None:
    """One `double` operation and a rounding to `float` give what the `float` operation gives."""
    if scalar.kind is Kind.FLOAT and scalar.size <= 8:
        result: float = (left / right if right else math.nan) if op is Op.DIVIDE else _FOLDS[op](left, right)
        return None if math.isnan(result) else result
    if not scalar.is_integer or (op in _SHIFTS and not 0 <= right < 8 * scalar.size):
        return None
    if op in (Op.DIVIDE, Op.REMAINDER):
        quotient = int(Fraction(left, right or 1))
        return None if not right else quotient if op is Op.DIVIDE else int(left - quotient * right)
    return int(_FOLDS[op](left, right))


def unary(op: UnaryOp, value: Value) -> Value:
    """`-` or `~`."""
    ctype = promoted(value.type)
    operand = convert(value, ctype).expr
    if op is UnaryOp.COMPLEMENT and not ctype.scalar.is_integer:
        return Value(ctype, complex_call("conj", operand.type, operand))
    if isinstance(operand, Const):
        folded = constant(operand.type, -operand.value - (1 if op is UnaryOp.COMPLEMENT else 0))
        return Value(ctype, folded or Unary(operand.type, op, operand))
    return Value(ctype, Unary(operand.type, op, operand))


def complex_call(stem: str, result: Scalar, argument: Expr) -> Call:
    return Call(result, stem + {8: "f", 16: "", 32: "l"}[argument.type.size], (argument,))
