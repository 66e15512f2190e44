"""Conversions of `_Float16` and `__bf16`.

A value of these types is its 16 bits, or a `float` that has not been rounded to them yet.
"""

from __future__ import annotations

import math
import struct
from fractions import Fraction

from mdhcc.frontend.semantics import formats
from mdhcc.frontend.semantics.types import Excess, Half, UnsupportedError
from mdhcc.polyhedral.model.expressions import Call, Cast, Const, Expr, Op, Select, Unary, UnaryOp, binary, select
from mdhcc.polyhedral.model.scalars import FLOAT32, FLOAT64, UINT16

_SIGN = Const(UINT16, 0x8000)


def bits(half: Half, value: Expr) -> Expr:
    """As an assignment or a cast leaves the value."""
    return value if value.type == UINT16 else narrowed(half, value)


def widened(half: Half, value: Expr) -> Expr:
    """The `float` that a conversion, a comparison or a test sees."""
    if value.type == FLOAT32:
        if half.excess is Excess.KEPT or is_exact(half, value):
            return value
        if half.excess is Excess.UNKNOWN:
            raise unknown_rounding(half)
    stored = bits(half, value)
    if isinstance(stored, Const) and not math.isnan(number := _decoded(half, int(stored.value.real))):
        return Const(FLOAT32, number)
    return Call(FLOAT32, f"{half.tag}_to_float", (stored,))


def narrowed(half: Half, number: Expr) -> Expr:
    """The bits of the value that is nearest to a number of another type."""
    if isinstance(number, Const) and (nearest := _nearest(half, number)) is not None:
        return _encoded(half, nearest)
    if isinstance(number, Cast) and (number.operand.type, number.type) == (FLOAT32, FLOAT64):
        number = number.operand
    # An integer that `float` would round overflows a `_Float16` either way.
    if number.type.is_integer and (half.format == formats.HALF or number.type.size <= 2):
        number = Cast(FLOAT32, number)
    if number.type == FLOAT32:
        return _exact_bits(half, number) or Call(UINT16, f"float_to_{half.tag}", (number,))
    if number.type == FLOAT64 and half.format == formats.HALF:
        return Call(UINT16, "double_to_half", (number,))
    raise UnsupportedError(f"mdhcc does not model this conversion to '{half.name}'", "convert to 'float' first")


def is_exact(half: Half, number: Expr) -> bool:
    """Whether the form of a number shows that rounding leaves it as it is."""
    return _exact_bits(half, number) is not None


def unknown_rounding(half: Half) -> UnsupportedError:
    message = f"mdhcc cannot tell where the host compiler rounds this '{half.name}' arithmetic"
    return UnsupportedError(message, "convert the operands to 'float'")


def _exact_bits(half: Half, number: Expr) -> Expr | None:
    match number:
        case Const() if _nearest(half, number) == number.value:
            return _encoded(half, number.value.real)
        case Call(arguments=(stored,)) if number.function == f"{half.tag}_to_float":
            return stored
        case Unary(op=UnaryOp.NEGATE) if stored_operand := _exact_bits(half, number.operand):
            return binary(Op.BIT_XOR, stored_operand, _SIGN)
        case Select():
            then, otherwise = _exact_bits(half, number.then), _exact_bits(half, number.otherwise)
            return select(number.condition, then, otherwise) if then and otherwise else None
    return None


def _nearest(half: Half, number: Const) -> float | None:
    """None for a NaN, and for an integer that some compilers round twice, by way of `float`."""
    value = number.value.real
    if math.isnan(value) or (number.type.is_integer and formats.SINGLE.nearest(Fraction(value)) != value):
        return None
    return half.format.nearest(Fraction(value)) if value and math.isfinite(value) else float(value)


def _encoded(half: Half, number: float) -> Const:
    return Const(UINT16, int.from_bytes(struct.pack(">e" if half.format == formats.HALF else ">f", number)[:2]))


def _decoded(half: Half, pattern: int) -> float:
    (number,) = struct.unpack_from(">e" if half.format == formats.HALF else ">f", pattern.to_bytes(2) + bytes(2))
    return float(number)
