"""What every step of lowering one region for one machine needs."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, field

from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.memory import Array, Twins
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block


@dataclass(frozen=True)
class Lead:
    """How far ahead of an access to prefetch, in iterations of a loop."""

    counter: Var
    distance: int
    step: int
    """The iterations that the loop runs together."""


@dataclass(frozen=True)
class Context:
    machine: Machine
    twins: Twins
    exact: bool
    names: Names = field(default_factory=lambda: Names("l"))
    streams: Set[Array] = frozenset()
    """Of compressed rows."""
    leads: dict[Var, Lead] = field(default_factory=dict)
    """By the variables that mark the accesses to prefetch, as `prefetches` explains."""

    def counter(self, hint: str) -> Var:
        return self.names.variable(hint, INDEX)

    def named(self, hint: str, value: Poly) -> tuple[Block, Poly]:
        """An index as a variable, so that the polynomials made of it stay small."""
        if value.value is not None or isinstance(value.atom, Var):
            return (), value
        variable = self.counter(hint)
        return (Assign(variable, value),), index(variable)
