"""The operations on narrow lanes, for machines that have no instruction for them. Each is told its result's type."""

from __future__ import annotations

from collections.abc import Callable

from mdhcc.backends.c.libm.formulas import Value
from mdhcc.backends.ir import Narrow, Reinterpret, Vector
from mdhcc.backends.lowering.shuffles import lower_halves
from mdhcc.polyhedral.model.scalars import Kind


def _viewed(x: Value, kind: Kind, size: int) -> Value:
    return x.sheet.let(Reinterpret(Vector(kind, size, x.type.lanes * x.type.size // size), x.variable))


def _even_and_odd(x: Value) -> tuple[Value, Value]:
    """In lanes twice as wide."""
    pairs, bits = _viewed(x, x.type.kind, 2 * x.type.size), 8 * x.type.size
    return pairs << bits >> bits, pairs >> bits


def _average(_: Vector, x: Value, y: Value) -> Value:
    return (x | y) - ((x ^ y) >> 1)


def _add_saturated(result: Vector, x: Value, y: Value) -> Value:
    least, greatest = result.limits
    if result.kind is Kind.UNSIGNED:
        return x + y.at_most(greatest - x)
    return x + y.at_most(greatest - x.at_least(0)).at_least(least - x.at_most(0))


def _subtract_saturated(result: Vector, x: Value, y: Value) -> Value:
    least, greatest = result.limits
    if result.kind is Kind.UNSIGNED:
        return x.at_least(y) - y
    return x - y.at_least(x.at_least(-1) - greatest).at_most(x.at_most(-1) - least)


def _multiply_high(result: Vector, x: Value, y: Value) -> Value:
    even, odd = (_viewed(a * b, Kind.UNSIGNED, 4) for a, b in zip(_even_and_odd(x), _even_and_odd(y), strict=True))
    return _viewed(even >> 16 | odd & 0xFFFF0000, result.kind, result.size)


def _product_totals(_: Vector, x: Value, y: Value) -> Value:
    (a, b), (c, d) = _even_and_odd(x), _even_and_odd(y)
    return a * c + b * d


def _byte_distances(result: Vector, x: Value, y: Value) -> Value:
    x = x.at_least(y) - x.at_most(y)
    while x.type.size < result.size:
        even, odd = _even_and_odd(x)
        x = even + odd
    return _viewed(x, result.kind, result.size)


def _shorten(result: Vector, x: Value, y: Value) -> Value:
    return x.sheet.let(lower_halves(x.variable, y.variable, result))


def _saturate(result: Vector, x: Value, y: Value) -> Value:
    least, greatest = result.limits
    return _shorten(result, *(side.at_least(least).at_most(greatest) for side in (x, y)))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    Narrow.AVERAGE: _average,
    Narrow.ADD_SATURATED: _add_saturated,
    Narrow.SUBTRACT_SATURATED: _subtract_saturated,
    Narrow.MULTIPLY_HIGH: _multiply_high,
    Narrow.PRODUCT_TOTALS: _product_totals,
    Narrow.BYTE_DISTANCES: _byte_distances,
    Narrow.SHORTEN: _shorten,
    Narrow.SATURATE: _saturate,
}
