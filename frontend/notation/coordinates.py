"""What an index function computes with. Unlike a bare polynomial, it refuses all that is not an index."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any, NoReturn

from mdhcc.polyhedral.model.indices import Poly, index

_LARGEST = 1 << 40


@dataclass(frozen=True, eq=False)
class Coordinate:
    value: Poly
    __array_ufunc__ = None

    @staticmethod
    def of(value: Any) -> Coordinate:
        """Raises `TypeError`."""
        return value if isinstance(value, Coordinate) else Coordinate(index(_constant(value)))

    def __add__(self, other: Any) -> Coordinate:
        return Coordinate(self.value + Coordinate.of(other).value)

    def __mul__(self, factor: Any) -> Coordinate:
        return Coordinate(self.value * _constant(factor))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Coordinate:
        return self * -1

    def __sub__(self, other: Any) -> Coordinate:
        return self + -Coordinate.of(other)

    def __rsub__(self, other: Any) -> Coordinate:
        return -self + Coordinate.of(other)

    def __floordiv__(self, divisor: Any) -> Coordinate:
        if _constant(divisor) <= 0:
            raise TypeError("a divisor must be positive")
        return Coordinate(self.value // _constant(divisor))

    def _unknown(self, *_: object) -> NoReturn:
        raise TypeError("a coordinate has no value yet, so nothing can be chosen by it")

    __bool__ = __eq__ = __ne__ = __index__ = _unknown


def _constant(value: Any) -> int:
    if isinstance(value, Coordinate):
        raise TypeError("a coordinate can be multiplied and divided only by constants")
    if abs(number := operator.index(value)) > _LARGEST:
        raise TypeError(f"{number} is too large for a subscript")
    return number
