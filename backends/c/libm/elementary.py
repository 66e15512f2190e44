"""exp, log, sin, cos, tanh and pow within 4 ulp, with or without fused multiply-adds.

Each reduces its argument to a short interval, on which a truncated Taylor series is exact enough.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Context
from fractions import Fraction

from mdhcc.backends.c.libm.formulas import Number, Value
from mdhcc.backends.ir import AnyLane
from mdhcc.polyhedral.model.expressions import Call, Select
from mdhcc.polyhedral.model.scalars import TRUTH
from mdhcc.polyhedral.model.statements import Assign, If

LANE_BY_LANE = "lanes_of_"
"""Before a function's name, asks for libm's own results."""

_LN2 = Fraction(Context(prec=60).ln(2))
_PI = Fraction(0x3243F6A8885A308D313198A2E03707344A4093822299F31D0082EFA98, 16**56)

Pair = tuple[Value, Value]
"""A number in twice the precision: the sum of a float and a much smaller one."""


def _by_precision(x: Value, single: int, double: int) -> int:
    return single if x.type.size == 4 else double


def _pieces(constant: Fraction, *widths: int) -> list[Fraction]:
    """Terms with so many significant bits each, whose sum approaches the constant."""
    pieces = []
    for width in widths:
        unit = Fraction(2) ** (math.frexp(constant)[1] - width)
        pieces.append(round(constant / unit) * unit)
        constant -= pieces[-1]
    return pieces


def _ln2_pieces(x: Value) -> list[Fraction]:
    """The first has an exact product with any exponent."""
    return _pieces(_LN2, _by_precision(x, 15, 41), x.fraction_bits + 1)


def _rounder(x: Value) -> int:
    """Adding this rounds a float to an integer, and leaves that in the low bits."""
    return 3 << (x.fraction_bits - 1)


def _invalid(x: Value) -> Value:
    """The NaN that this processor makes."""
    return (x - x) * math.inf


def _split_exponential(x: Value, offset: int, correction: Value | None = None) -> Pair:
    """Writes `exp(x)` as `2**n * (1 + f)`. Returns integers whose low bits are `n + offset`, and `f`."""
    shifted = x.times_plus(1 / _LN2, _rounder(x) + offset)
    n = shifted - (_rounder(x) + offset)
    high, low = _ln2_pieces(x)
    r = n.times_plus(-low, n.times_plus(-high, x))
    if correction is not None:
        r += correction
    series = r.polynomial([Fraction(1, math.factorial(k)) for k in range(2, _by_precision(x, 8, 14))])
    return shifted.bits, (r * r).times_plus(series, r)


def _exp_limit(x: Value) -> int:
    """Beyond this, either way, the result is infinite or zero."""
    return _by_precision(x, 105, 750)


def _exp(x: Value, correction: Value | None = None) -> Value:
    x = x.at_most(_exp_limit(x)).at_least(-_exp_limit(x))
    exponents, f = _split_exponential(x, 2 * x.bias, correction)
    # In two factors, `2**n` reaches the subnormal numbers and infinity.
    half = exponents >> 1
    first, second = ((exponent << x.fraction_bits).floats for exponent in (half, exponents - half))
    return f.times_plus(first, first) * second


def _tanh(x: Value) -> Value:
    exponent, f = _split_exponential(abs(x).at_most(20) * 2, x.bias)
    scale = (exponent << x.fraction_bits).floats
    grown = f.times_plus(scale, scale - 1)
    return (grown / (grown + 2)).flipped(x.sign)


def _split_logarithm(x: Value) -> Pair:
    """Writes a positive `x` as `2**e * m`, with `m` between the square roots of 1/2 and 2. Returns `e` and `m`."""
    width = x.fraction_bits
    subnormal = x < 2.0 ** (1 - x.bias)
    below_one = round((2 - math.sqrt(2)) * 2**width)
    moved = x.unless(subnormal, x * 2**width).bits + below_one
    m = ((moved & (2**width - 1)) + ((x.bias << width) - below_one)).floats
    e = ((moved >> width) | ((x.bias + width) << width)).floats - (2**width + x.bias)
    return e.unless(subnormal, e - width), m


def _atanh_series(first: int, last: int) -> list[Number]:
    """Coefficients of `log(m) = 2 * atanh(s)`, where `s = (m - 1) / (m + 1)`, for these powers of `s`."""
    return [Fraction(2, power) for power in range(first, last + 1, 2)]


def _at_ends(logarithm: Value, x: Value) -> Value:
    return x.unless(x < math.inf, logarithm).unless(x.equals(0), -math.inf)


def _log(x: Value) -> Value:
    e, m = _split_logarithm(x)
    f = m - 1
    s = f / (m + 1)
    z = s * s
    # As 2s is f - sf, the rounding error of s touches only the lesser term.
    of_m = s.times_plus(z.times_plus(z.polynomial(_atanh_series(3, _by_precision(x, 9, 21))), -f), f)
    high, low = _ln2_pieces(x)
    return _at_ends(e.times_plus(high, e.times_plus(low, of_m)), x).unless(x < 0, _invalid(x))


def _sum(larger: Value | Number, smaller: Value) -> Pair:
    total = larger + smaller
    return total, larger - total + smaller


def _product(x: Value, y: Value) -> Pair:
    product = x * y
    if x.sheet.fuses:
        return product, x.times_plus(y, -product)
    upper_half = 2 * x.sign_bit - 2 ** (x.fraction_bits // 2 + 1)
    x_high, y_high = ((factor.bits & upper_half).floats for factor in (x, y))
    x_low, y_low = x - x_high, y - y_high
    return product, x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low


def _precise_log(x: Value) -> Pair:
    """With as many further bits as an exponent has, since `pow` loses those."""
    e, m = _split_logarithm(x)
    f, divisor = m - 1, m + 1
    inverse = 1 / divisor
    s = f * inverse
    back, back_low = _product(s, divisor)
    s_low = (f - back - back_low - s * (m - (divisor - 1))) * inverse

    z, z_low = _product(s, s)
    cube, cube_low = _product(z, s)
    two_thirds, two_thirds_low = _pieces(Fraction(2, 3), x.fraction_bits + 1, x.fraction_bits + 1)
    series, series_low = _sum(two_thirds, z * z.polynomial(_atanh_series(5, _by_precision(x, 13, 25))))
    tail, tail_low = _product(cube, series)
    tail_low += cube * (series_low + two_thirds_low) + z_low.times_plus(s, cube_low) * series

    high, low = _ln2_pieces(x)
    head, head_low = _sum(e * high, s + s)
    total, total_low = _sum(head, tail)
    return _sum(total, e.times_plus(low, s_low.times_plus(z.polynomial([2, 2, 2]), head_low + total_low + tail_low)))


def _pow(x: Value, y: Value) -> Value:
    size = abs(x)
    logarithm, logarithm_low = _precise_log(size)
    power, power_low = _product(y, _at_ends(logarithm, size))
    correction = y.times_plus(logarithm_low, power_low).unless(~(abs(power) < _exp_limit(x)), 0)
    result = _exp(power, correction).unless(y.equals(0) | x.equals(1) | (size.equals(1) & y.equals(y)), 1)
    whole, half = y.through("rint").equals(y), y * 0.5
    result = result.unless(whole & half.through("rint").differs(half), result.flipped(x.sign))
    return result.unless((x < 0) & (x > -math.inf) & ~whole, _invalid(x))


def _wave(x: Value, function: str) -> Value:
    """`sin(x)` is `±sin(x - n*pi)` for a whole `n`, and `cos(x)` is that for a whole `n` less a half."""
    precision, size = x.fraction_bits + 1, abs(x)
    reach = _by_precision(x, 17, 30) if x.sheet.fuses else _by_precision(x, 12, 20)
    if function == "sin":
        shifted = size.times_plus(1 / _PI, _rounder(x))
        n = shifted - _rounder(x)
    else:
        shifted = size.times_plus(1 / _PI, 0.5) + _rounder(x)
        n = shifted - _rounder(x) - 0.5
    # Unless they are fused, the products have to be exact.
    widths = [precision] * 2 if x.sheet.fuses else [precision - reach] * _by_precision(x, 4, 3)
    r = size
    for piece in _pieces(_PI, *widths, precision):
        r = n.times_plus(-piece, r)
    z = r * r
    series = [Fraction((-1) ** k, math.factorial(2 * k + 1)) for k in range(1, _by_precision(x, 7, 11))]
    sign = shifted.bits << (8 * x.type.size - 1)
    result = (r * z).times_plus(z.polynomial(series), r).flipped(sign ^ x.sign if function == "sin" else sign)
    return _from_libm_where(size > 2**reach, function, x, result)


def _from_libm_where(condition: Value, function: str, x: Value, result: Value) -> Value:
    slow = Call(x.type, LANE_BY_LANE + function + "f" * (x.type.size == 4), (x.variable,))
    mended = Assign(result.variable, Select(x.type, condition.variable, slow, result.variable))
    x.sheet.statements.append(If(AnyLane(TRUTH, condition.variable), (mended,)))
    return result


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "exp": _exp,
    "log": _log,
    "sin": lambda x: _wave(x, "sin"),
    "cos": lambda x: _wave(x, "cos"),
    "tanh": _tanh,
    "pow": _pow,
}
