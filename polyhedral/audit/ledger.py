"""The dependences that a run of the loops comes upon, by the addresses that they touch."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.statements import For, Operator, Place

_MOST_READS = 6
"""Of one address, that are remembered until it is written."""


class Iteration(NamedTuple):
    run: object
    """Tells the runs of a loop apart."""
    loop: For
    value: int


class Touch(NamedTuple):
    trail: tuple[Iteration, ...]
    """Outermost first."""
    update: Operator | None = None


@dataclass(frozen=True)
class Dependence:
    """Between two iterations of one run of a loop."""

    counter: Var
    distances: tuple[tuple[Var, int], ...]
    """In that loop, and in those inside it that hold both accesses."""
    reduction: Operator | None
    loop: For = field(compare=False)
    place: Place = field(compare=False)

    def __hash__(self) -> int:
        return hash(self.distances)

    def __str__(self) -> str:
        return f"'{self.place}' ties iterations that are {', '.join(f'{d} in {v}' for v, d in self.distances)} apart"


class Ledger:
    """A variable is private to whichever iteration assigns it, so only the flow of its values counts."""

    def __init__(self) -> None:
        self.dependences: dict[Dependence, None] = {}
        self._writes: dict[int | Var, Touch] = {}
        self._reads: dict[int | Var, list[Touch]] = {}

    def read(self, key: int | Var, place: Place, touch: Touch) -> None:
        if write := self._writes.get(key):
            self._meet(write, touch, place)
        if isinstance(key, int):
            reads = self._reads.setdefault(key, [])
            reads[_MOST_READS - 1 :] = [touch]

    def write(self, key: int | Var, place: Place, touch: Touch) -> None:
        if (write := self._writes.get(key)) and (isinstance(key, int) or touch.update):
            self._meet(write, touch, place)
        for read in self._reads.pop(key, ()):
            self._meet(read, touch, place)
        self._writes[key] = touch

    def _meet(self, first: Touch, second: Touch, place: Place) -> None:
        if first.trail is second.trail:
            return
        for depth, (earlier, later) in enumerate(zip(first.trail, second.trail, strict=False)):
            if earlier.run is not later.run:
                return
            if earlier.value != later.value:
                pairs = zip(first.trail[depth:], second.trail[depth:], strict=False)
                distances = tuple((a.loop.counter, b.value - a.value) for a, b in pairs if a.loop is b.loop)
                reduction = first.update if first.update is second.update or first.update == second.update else None
                self.dependences[Dependence(later.loop.counter, distances, reduction, later.loop, place)] = None
                return
