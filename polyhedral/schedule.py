"""How one nest runs. Commands build this record, it prints as commands, and the back end lowers it."""

from __future__ import annotations

from dataclasses import dataclass

from mdhcc.polyhedral.machine import THREADS
from mdhcc.polyhedral.model.expressions import TRUE, Expr
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.nests import Nest, loop_name


@dataclass(frozen=True)
class Level:
    """One loop of the scheduled nest: the points of a dimension, or its tiles."""

    loop: str
    tile: int | None = None
    """Iterations in a tile. Tiles count from the start of the tile around them, or else of the loop's range."""


@dataclass(frozen=True)
class Skew:
    """Replaces the counter of `inner` by `inner + factor * outer`."""

    outer: str
    inner: str
    factor: int


@dataclass(frozen=True)
class Pack:
    """What the body reads of an array is copied to scratch, in the order of its use."""

    array: str
    within: Level | None
    """The copy is made at the top of this loop's body. None makes it before the nest's first loop."""
    layout: tuple[str, ...] = ()
    """The copy's outermost axes. The others follow in the order of their loops, and then the slots of the strips."""


@dataclass(frozen=True)
class Fetch:
    """The body prefetches what it will touch of an array some iterations of a loop later."""

    array: str
    loop: str
    distance: int


@dataclass(frozen=True)
class Schedule:
    levels: tuple[Level, ...]
    """Outermost first. A dimension's tiles come before its points, the larger first.

    The points of a nest's inner loops come after all points of its outer loops; their tiles may stand anywhere.
    """
    skews: tuple[Skew, ...] = ()
    parallel: tuple[str, ...] = ()
    """Dimensions that are cut into a grid of consecutive blocks for the threads, just outside their first level."""
    vector: str | None = None
    """The dimension whose consecutive points run in lanes: in lock-step, a statement of the body at a time."""
    unrolled: tuple[tuple[str, int], ...] = ()
    """Dimensions of which that many points, or vectors, run in lock-step too: unroll and jam."""
    packs: tuple[Pack, ...] = ()
    prefetches: tuple[Fetch, ...] = ()
    isolated: tuple[str, ...] = ()
    """Dimensions whose smallest tiles have code of their own where they are full."""

    @staticmethod
    def plain(nest: Nest) -> Schedule:
        """The loops as they stand."""
        return Schedule(tuple(Level(loop_name(loop)) for loop in nest.loops))


@dataclass(frozen=True)
class Version:
    condition: Expr
    """On sizes. A nest runs by its first version whose condition holds; the last one's is true."""
    schedule: Schedule
    why: str
    threads: Poly = index(THREADS)  # noqa: RUF009 (immutable)
    """How many of them the work is worth."""
    inside: tuple[Plan, ...] = ()
    """For the nests within this one's prologue, body and epilogue."""
    when: Expr = TRUE
    """The condition as a clause says it: each counter stands for the length of its loop."""
    grain: int = 0
    """Likewise for the threads: the iterations that each must get. With none, all threads run."""


@dataclass(frozen=True)
class Plan:
    nest: Nest
    versions: tuple[Version, ...]
