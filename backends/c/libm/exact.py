"""The functions whose results are exact, for machines that have no instruction for them."""

from __future__ import annotations

from collections.abc import Callable

from mdhcc.backends.c.libm.formulas import Value


def _integer_abs(x: Value) -> Value:
    return (-x).at_least(x)


def _copysign(x: Value, y: Value) -> Value:
    return abs(x).flipped(y.sign)


def _fmin(x: Value, y: Value) -> Value:
    return y.at_most(x).unless(y.differs(y), x)


def _fmax(x: Value, y: Value) -> Value:
    return y.at_least(x).unless(y.differs(y), x)


def _rint(x: Value) -> Value:
    """From `whole` on, floats have no fraction: so adding it rounds."""
    size, whole = abs(x), 2.0**x.fraction_bits
    return x.unless(size < whole, (size + whole - whole).flipped(x.sign))


def _floor(x: Value) -> Value:
    nearest = _rint(x)
    return nearest.unless(nearest > x, nearest - 1)


def _ceil(x: Value) -> Value:
    return -_floor(-x)


def _trunc(x: Value) -> Value:
    return _floor(abs(x)).flipped(x.sign)


def _round(x: Value) -> Value:
    just_below_half = 0.5 - 2.0 ** -(x.fraction_bits + 2)
    return (abs(x) + just_below_half).through("floor").flipped(x.sign)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "abs": _integer_abs,
    "labs": _integer_abs,
    "llabs": _integer_abs,
    "fabs": abs,
    "copysign": _copysign,
    "fmin": _fmin,
    "fmax": _fmax,
    "rint": _rint,
    "nearbyint": _rint,
    "floor": _floor,
    "ceil": _ceil,
    "trunc": _trunc,
    "round": _round,
}
