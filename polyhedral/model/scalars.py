"""The types of values. Structs are split into their fields before they reach the model."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    TRUTH = "truth"
    """What a comparison yields. It is never stored in memory: C's `_Bool` is an unsigned byte."""
    INDEX = "index"
    """A mathematical integer, which the region's guard keeps within 64 bits: a counter, a size, an offset."""
    SIGNED = "int"
    UNSIGNED = "uint"
    FLOAT = "float"
    COMPLEX = "complex"
    POINTER = "pointer"
    """An untyped address."""


@dataclass(frozen=True)
class Scalar:
    kind: Kind
    size: int
    """In bytes. A `FLOAT` of 16 is `long double`."""

    @property
    def is_integer(self) -> bool:
        return self.kind in (Kind.SIGNED, Kind.UNSIGNED)

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        count = 1 << 8 * self.size
        return (0, count - 1) if self.kind is Kind.UNSIGNED else (-count // 2, count // 2 - 1)

    def wrap(self, value: int) -> int:
        """Convert to this integer type, as two's complement does."""
        least, greatest = self.limits
        return (value - least) % (greatest - least + 1) + least

    def __str__(self) -> str:
        return self.kind if self in (TRUTH, INDEX, POINTER) else f"{self.kind}{8 * self.size}"


TRUTH = Scalar(Kind.TRUTH, 4)
INDEX = Scalar(Kind.INDEX, 8)
POINTER = Scalar(Kind.POINTER, 8)
INT8, INT16, INT32, INT64 = (Scalar(Kind.SIGNED, size) for size in (1, 2, 4, 8))
UINT8, UINT16, UINT32, UINT64 = (Scalar(Kind.UNSIGNED, size) for size in (1, 2, 4, 8))
FLOAT32, FLOAT64 = Scalar(Kind.FLOAT, 4), Scalar(Kind.FLOAT, 8)
