"""Made-up inputs of a region: small sizes, and arrays that lie far apart."""

from __future__ import annotations

from dataclasses import dataclass, field

from mdhcc.polyhedral.audit.values import Data, Value
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.scalars import POINTER, Scalar

ARRAY_BITS = 44
"""Each array has the addresses that agree in the bits above these."""
Key = Var | int
"""A variable, or an address."""


@dataclass
class Inputs:
    """Each is made up when it is first asked for, and is then the same for every run."""

    size: int
    numbers: dict[Key, int] = field(default_factory=dict)
    """Those that the guard is given, or loads."""
    _arrays: dict[object, int] = field(default_factory=dict)
    _sources: dict[Key, Data] = field(default_factory=dict)

    def array(self, owner: object) -> int:
        return self._arrays.setdefault(owner, (2 * len(self._arrays) + 3) << ARRAY_BITS - 1)

    def value(self, key: Key, scalar: Scalar, *, is_size: bool) -> Value:
        if scalar == POINTER:
            return self.array(key)
        if key in self.numbers or is_size:
            return self.numbers.setdefault(key, min(self.size, scalar.limits[1]))
        if key not in self._sources:
            self._sources[key] = Data(1 << len(self._sources))
        return self._sources[key]
