"""Whether a candidate's results are those of the loops as written, as far as regrouping allows.

How much it allows is measured: the loops run a second time and round upwards, which shows how far rounding errors
can carry in this computation and on these inputs. `runtime/include/judging.h` has the same rule for `MDH_VERIFY`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mdhcc.polyhedral.model.scalars import Kind, Scalar
from mdhcc.tuning.inputs import Bytes

_MARGIN = 4
"""Times the difference that rounding upwards makes."""
_ULPS = 64
"""For what does not heed the rounding mode, such as libm."""
_BANDS, _BAND_BITS, _BANDS_ABOVE = 256, 8, 2
"""Results fall into bands by their exponents as doubles, so that a huge one excuses nothing in the rest."""
_RARE = 1e-5
"""The share of results that a rounding error may tip over a threshold, even if it tips none upwards."""


@dataclass(frozen=True)
class Expected:
    """One array or variable."""

    name: str
    types: Sequence[Scalar]
    nearest: Bytes
    upward: Bytes | None
    """None where nothing may differ."""

    def difference(self, found: Bytes) -> str | None:
        if np.array_equal(found, self.nearest):
            return None
        wrong = self._unexplained(found)
        if len(wrong) <= self._allowed:
            return None
        size = min(scalar.size for scalar in self.types)
        return f"{len(wrong)} of {len(found) // size} elements of '{self.name}' differ, the first at offset {wrong[0]}"

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(_view(self.nearest, dtype)).mean() > 0.5 for dtype in self._tolerances)

    def _unexplained(self, found: Bytes) -> NDArray[np.intp]:
        """The elements that are neither equal, nor floats that are close."""
        differs = found != self.nearest
        for dtype, tolerance in self._tolerances.items():
            ours, theirs = _view(found, dtype), _view(self.nearest, dtype)
            with np.errstate(all="ignore"):
                close = (abs(ours - theirs) <= tolerance) | (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
                if self.upward is not None:  # where an overflow begins depends on the grouping
                    close |= ~np.isfinite(theirs) & ~np.isfinite(ours)
            differs[: close.size * dtype.itemsize] &= ~np.repeat(close, dtype.itemsize)
        return np.unique(np.flatnonzero(differs) // min(scalar.size for scalar in self.types))

    @cached_property
    def _tolerances(self) -> dict[np.dtype[np.floating], NDArray[np.floating] | float]:
        found: dict[np.dtype[np.floating], NDArray[np.floating] | float] = {}
        for scalar in (each for each in self.types if each.kind in (Kind.FLOAT, Kind.COMPLEX)):
            dtype: np.dtype[np.floating] = np.dtype(f"f{scalar.size // (1 + (scalar.kind is Kind.COMPLEX))}")
            if len(nearest := _view(self.nearest, dtype)):
                found[dtype] = 0 if self.upward is None else _tolerance(nearest, _view(self.upward, dtype))
        return found

    @cached_property
    def _allowed(self) -> int:
        if self.upward is None:
            return 0
        return _MARGIN * len(self._unexplained(self.upward)) + int(_RARE * len(self.nearest) / self.types[0].size)


def _view(data: Bytes, dtype: np.dtype[np.floating]) -> NDArray[np.floating]:
    return data[: len(data) - len(data) % dtype.itemsize].view(dtype)


def _tolerance(nearest: NDArray[np.floating], upward: NDArray[np.floating]) -> NDArray[np.floating]:
    """For each element: the most that any earns, but for those which dwarf both it and the median."""
    with np.errstate(all="ignore"):
        earned = _MARGIN * abs(upward - nearest) + _ULPS * np.finfo(nearest.dtype).eps * abs(nearest)
        bands = (abs(nearest).astype(np.float64).view(np.int64) >> 52) // _BAND_BITS
    finite, most = np.isfinite(earned), np.zeros(_BANDS + _BANDS_ABOVE, nearest.dtype)
    np.maximum.at(most, bands[finite], earned[finite])
    counts = np.bincount(bands[finite & (nearest != 0)], minlength=1).cumsum()
    median = np.searchsorted(counts, counts[-1] / 2)
    return np.asarray(np.maximum.accumulate(most)[np.maximum(bands, median) + _BANDS_ABOVE])
