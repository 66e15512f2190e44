"""The conversions of `runtime/include/halves.h`, on vectors. None computes with a subnormal `float`."""

from __future__ import annotations

from collections.abc import Callable

from mdhcc.backends.c.libm.formulas import Value

_INFINITY = 0x7F800000
_REBIAS = (127 - 15) << 23
_LEAST_NORMAL = (127 - 14) << 23


def _bfloat_to_float(x: Value) -> Value:
    return (x.resized(4) << 16).floats


def _float_to_bfloat(x: Value) -> Value:
    upper = x.bits >> 16
    return _rounded(x.bits, 16).unless(x.differs(x), upper | 0x40).resized(2)


def _half_to_float(x: Value) -> Value:
    wide = x.resized(4)
    size = (wide & 0x7FFF) << 13
    normal = (size + _REBIAS).floats
    subnormal = (size + _LEAST_NORMAL).floats - 2.0**-14
    special = (size | _INFINITY).floats + 0  # which makes a NaN quiet
    result = normal.unless(normal < 2.0**-14, subnormal).unless(normal > 65504, special)
    return result.flipped((wide & 0x8000) << 16)


def _float_to_half(x: Value) -> Value:
    size = abs(x)
    normal = _rounded(size.at_most(65536).bits - _REBIAS, 13)
    subnormal = (size + 0.5).bits & 0x7FF  # the last place of 0.5 is that of a subnormal half
    result = normal.unless(size < 2.0**-14, subnormal).unless(x.differs(x), size.bits >> 13 & 0x3FF | 0x7E00)
    return (result | x.sign >> 16).resized(2)


def _rounded(bits: Value, dropped: int) -> Value:
    return (bits + ((1 << (dropped - 1)) - 1) + (bits >> dropped & 1)) >> dropped


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "bfloat_to_float": _bfloat_to_float,
    "float_to_bfloat": _float_to_bfloat,
    "half_to_float": _half_to_float,
    "float_to_half": _float_to_half,
}
