"""Quotients without a division, and without lanes as wide as the dividend's."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import TYPE_CHECKING

from mdhcc.backends.ir import Narrow
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Expr, Op, Select, binary
from mdhcc.polyhedral.model.indices import convert
from mdhcc.polyhedral.model.scalars import FLOAT32, INT16, INT32, UINT16, Kind

if TYPE_CHECKING:
    from mdhcc.backends.lowering.narrow.widths import Widths

EXACT_IN_FLOATS = 1 << 21
"""Below this, two roundings in any direction cannot carry a quotient up to the next whole number."""
_FLOAT_BITS = 24


def divided(value: Binary, widths: Widths) -> Expr | None:
    """A quotient or a remainder, in any type that holds it."""
    if value.op is Op.DIVIDE:
        return _quotient(value.left, value.right, widths)
    quotient, target = _quotient(value.left, value.right, widths), widths.holding(value.left)
    if quotient is None:
        return None
    product = binary(Op.MULTIPLY, convert(quotient, target), widths.to(value.right, target))
    return binary(Op.SUBTRACT, widths.to(value.left, target), product)


def _quotient(dividend: Expr, divisor: Expr, widths: Widths) -> Expr | None:
    bounds = widths.ranges(dividend)
    number = int(divisor.value.real) if isinstance(divisor, Const) else 0
    if number > 1 and widths.least <= UINT16.size:
        if bounds.fit(UINT16) and (found := reciprocal(number, bounds.high)):
            high = Call(UINT16, Narrow.MULTIPLY_HIGH, (widths.to(dividend, UINT16), Const(UINT16, found[0])))
            return binary(Op.SHIFT_RIGHT, high, Const(UINT16, found[1])) if found[1] else high
        for scalar in (UINT16, INT16):
            if bounds.fit(scalar) and widths.ranges(divisor).fit(scalar):
                return binary(Op.DIVIDE, widths.to(dividend, scalar), Const(scalar, number))
    if bounds.magnitude >= EXACT_IN_FLOATS or not widths.ranges(divisor).fit(INT32):
        return None
    real = Cast(FLOAT32, widths.to(dividend, INT32))
    if number > 0:
        return Cast(INT32, binary(Op.MULTIPLY, real, Const(FLOAT32, rounded_up(Fraction(1, number)))))
    whole = widths.to(divisor, INT32)
    # Lanes that a condition skips may hold a zero, and must raise no exception.
    whole = Select(INT32, binary(Op.EQUAL, whole, Const(INT32, 0)), Const(INT32, 1), whole)
    return Cast(INT32, binary(Op.DIVIDE, real, Cast(FLOAT32, whole)))


def reciprocal(divisor: int, greatest: int) -> tuple[int, int] | None:
    """A factor of 16 bits and a shift, so that `n * factor >> 16 >> shift` divides any `n` up to the greatest."""
    for shift in range(16):
        scale = 1 << 16 + shift
        factor = -(-scale // divisor)
        if factor <= UINT16.limits[1] and (factor * divisor - scale) * greatest < scale:
            return factor, shift
    return None


def rounded_up(value: Fraction) -> float:
    unit = Fraction(2) ** (math.frexp(value)[1] - _FLOAT_BITS)
    return float(math.ceil(value / unit) * unit)


def shifted_without_widening(value: Expr, count: int, widths: Widths) -> Expr | None:
    """Half of a sum of two, or the upper half of a product, in lanes as wide as the operands'."""
    value = widths.ranges.stripped(value)
    if not isinstance(value, Binary) or not widths.ranges.is_exact(value):
        return None
    if value.op is Op.ADD and count == 1:
        return _mean(value, widths)
    if value.op is Op.MULTIPLY and 16 <= count < 32 and widths.holding(value).size > INT16.size:
        for scalar in (UINT16, INT16):
            if all(widths.ranges(side).fit(scalar) for side in (value.left, value.right)):
                high = Call(
                    scalar, Narrow.MULTIPLY_HIGH, (widths.to(value.left, scalar), widths.to(value.right, scalar))
                )
                return binary(Op.SHIFT_RIGHT, high, Const(scalar, count - 16))
    return None


def _mean(total: Binary, widths: Widths) -> Expr | None:
    terms, one = [total.left, total.right], Const(total.type, 1)
    inner = next((t for t in terms if isinstance(t, Binary) and t.op is Op.ADD and widths.ranges.is_exact(t)), None)
    three = [inner.left, inner.right, terms[terms[0] is inner]] if inner else []
    if rounds_up := one in three:
        three.remove(one)
        terms = three
    common = widths.holding(*terms)
    if common.size >= widths.holding(total).size:
        return None
    left, right = (widths.to(term, common) for term in terms)
    if rounds_up and common.kind is Kind.UNSIGNED and common.size <= UINT16.size:
        return Call(common, Narrow.AVERAGE, (left, right))
    half_of_differing = binary(Op.SHIFT_RIGHT, binary(Op.BIT_XOR, left, right), Const(common, 1))
    if rounds_up:
        return binary(Op.SUBTRACT, binary(Op.BIT_OR, left, right), half_of_differing)
    return binary(Op.ADD, binary(Op.BIT_AND, left, right), half_of_differing)
