"""Arithmetic between a complex and a real operand. C does not convert the real one, which zeros and infinities show."""

from __future__ import annotations

from mdhcc.frontend.semantics.types import Arithmetic, complex_of, real_of
from mdhcc.frontend.semantics.values import Value, arithmetic_type, common_type, complex_call, convert, fold, number
from mdhcc.polyhedral.model.expressions import Call, Const, Expr, Op
from mdhcc.polyhedral.model.scalars import Kind


def is_complex(value: Value) -> bool:
    return value.expr.type.kind is Kind.COMPLEX


def part(value: Value, imaginary: bool) -> Value:
    real = real_of(arithmetic_type(value.type))
    match value.expr:
        case _ if not is_complex(value):
            return number(real, 0) if imaginary else value
        case Const(value=complex() as whole):
            return Value(real, Const(real.scalar, whole.imag if imaginary else whole.real))
    return Value(real, complex_call("cimag" if imaginary else "creal", real.scalar, value.expr))


def composed(real: Arithmetic, real_part: Expr, imaginary_part: Expr) -> Value:
    ctype = complex_of(real)
    if isinstance(real_part, Const) and isinstance(imaginary_part, Const):
        return Value(ctype, Const(ctype.scalar, complex(real_part.value.real, imaginary_part.value.real)))
    return Value(ctype, Call(ctype.scalar, "complex", (real_part, imaginary_part)))


def scales(op: Op, left: Value, right: Value) -> bool:
    """Whether `mixed` will mention each operand twice."""
    return op is Op.MULTIPLY or (op is Op.DIVIDE and is_complex(left) and not is_complex(right))


def mixed(op: Op, left: Value, right: Value) -> Value:
    """`+`, `-`, `*` or `/`, where just one operand is complex."""
    ctype = common_type(left.type, right.type)
    real = real_of(ctype)
    sides = [convert(side, ctype if is_complex(side) else real) for side in (left, right)]
    if scales(op, left, right):
        real_parts, imaginary_parts = (
            [(part(side, imaginary) if is_complex(side) else side).expr for side in sides]
            for imaginary in (False, True)
        )
        return composed(real, fold(op, *real_parts), fold(op, *imaginary_parts))
    neutral = -0.0 if op is Op.ADD or (op is Op.SUBTRACT and is_complex(right)) else 0.0
    widened = [side if is_complex(side) else composed(real, side.expr, Const(real.scalar, neutral)) for side in sides]
    return Value(ctype, fold(op, widened[0].expr, widened[1].expr))
