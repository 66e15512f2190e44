"""What the strategies and the back end know of a processor."""

from __future__ import annotations

from dataclasses import dataclass

from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.scalars import INDEX

THREADS = Var(INDEX, "threads")
"""How many threads a region may use. It is known at run time, and is 1 inside another team."""


@dataclass(frozen=True)
class Machine:
    name: str
    vector_bytes: int
    registers: int
    """Vector registers."""
    fused_multiply_add: bool
    masked_sizes: frozenset[int]
    """The sizes of the elements for which a masked load is one instruction."""
    l1_bytes: int
    l2_bytes: int
    """Like `l1_bytes`, what one core has."""
    features: tuple[str, ...] = ()
    """What this needs beyond the command line's target, as the `target` attribute spells it. Tested at run time."""
