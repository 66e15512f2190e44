"""Binary floating-point formats."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Format:
    precision: int
    """In bits."""
    least: int
    """The exponent of the least number."""
    overflow: int
    """The exponent that overflows."""

    def nearest(self, exact: Fraction) -> float:
        """Ties go to even. To go through a `double` would round twice."""
        magnitude = abs(exact)
        exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
        exponent += magnitude >= Fraction(2) ** exponent
        unit = Fraction(2) ** max(exponent - self.precision, self.least)
        nearest = round(magnitude / unit) * unit
        return (math.inf if nearest >= 2**self.overflow else float(nearest)) * (-1 if exact < 0 else 1)


HALF, BFLOAT = Format(11, -24, 16), Format(8, -133, 128)
SINGLE, DOUBLE = Format(24, -149, 128), Format(53, -1074, 1024)
