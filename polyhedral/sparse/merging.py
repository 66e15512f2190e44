"""Loops that step through compressed levels in the order of their coordinates: alone, together, or beside a range."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Cast, Expr, Op, all_of, any_of, negation, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, minimum, substitute
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, INT32
from mdhcc.polyhedral.model.statements import Assign, Block, Break, Combine, For, If, Repeat, guarded
from mdhcc.polyhedral.model.tensors import Level, Tensor
from mdhcc.polyhedral.sparse.levels import Position, at_most, children, coordinate, first_from, named


@dataclass(frozen=True)
class Fibre:
    """The coordinates under one position, along which a loop's counter runs."""

    tensor: Tensor
    level: Level
    parent: Position
    shift: Poly
    """The coordinate less the counter."""

    def counter_at(self, at: Poly) -> Poly:
        return coordinate(self.level, at) - self.shift

    def within(self, loop: For, around: Sequence[For]) -> Expr:
        """That an entry's iteration is one of the loop's."""
        dimension, tests = self.level.axis.dimension or 0, []
        if at_most(loop.start + self.shift, index(0), around) != TRUE:
            tests.append(compare(Op.GREATER_EQUAL, loop.counter, loop.start))
        extent = self.tensor.shape[dimension]
        if dimension in self.tensor.open or at_most(extent, loop.stop + self.shift, around) != TRUE:
            tests.append(compare(Op.LESS, loop.counter, loop.stop))
        return all_of(*tests)


K = TypeVar("K")
Body = Callable[[Mapping[K, Position]], Block]
"""A loop's body, given where each fibre stands."""


def along(loop: For, key: K, fibre: Fibre, body: Body[K], around: Sequence[For], names: Names) -> Block:
    """Only the iterations that the fibre has. It may be in any order."""
    at = names.variable(str(loop.counter), INDEX)
    inner = guarded(fibre.within(loop, around), body({key: Position(index(at))}))
    inner = substitute(inner, {loop.counter: fibre.counter_at(index(at))})
    naming, (first, stop) = named(children(fibre.tensor, fibre.level, fibre.parent), names)
    return (*naming, replace(loop, counter=at, start=first, stop=stop, body=inner, as_written=None))


class Cursors(Generic[K]):
    """One in each of some fibres, which are in order. They start at a loop's start."""

    def __init__(self, loop: For, fibres: Mapping[K, Fibre], around: Sequence[For], names: Names) -> None:
        self._loop, self._fibres, self._names = loop, fibres, names
        self._at = {key: names.variable("at", INDEX) for key in fibres}
        self._stop = {key: names.variable("stop", INDEX) for key in fibres}
        self._next = {key: names.variable(f"next {loop.counter}", INDEX) for key in fibres}
        self._setup: Block = ()
        for key, fibre in fibres.items():
            first, stop = children(fibre.tensor, fibre.level, fibre.parent)
            if at_most(loop.start + fibre.shift, index(0), around) != TRUE:
                search, first = first_from(fibre.level, first, stop, loop.start + fibre.shift, names)
                self._setup += search
            self._setup += (Assign(self._at[key], first), Assign(self._stop[key], stop))

    def beside_range(self, body: Body[K]) -> Block:
        """All the loop's iterations."""
        loop = self._loop
        inner = self._peeking(index(loop.counter) + 1) + body(self._positions(())) + self._advancing()
        return (*self._setup, replace(loop, body=inner, combine=Combine.SERIAL))

    def merged(self, enough: Collection[Collection[K]], body: Body[K]) -> Block:
        """The iterations that all fibres of any of the sets that are `enough` have."""
        loop, end = self._loop, self._names.variable("end", INDEX)

        def suffice(holds: Callable[[K], Expr]) -> Expr:
            return any_of(*(all_of(*map(holds, keys)) for keys in enough))

        certain = [key for key in self._fibres if all(key in keys for keys in enough)]
        is_union = all([key] in map(list, enough) for key in self._fibres)
        step = (
            *(() if is_union else (If(negation(suffice(self._has_more)), (Break(),)),)),
            *self._peeking(index(end)),
            Assign(loop.counter, minimum(*self._next.values())),
            If(compare(Op.GREATER_EQUAL, loop.counter, end), (Break(),)),
            *guarded(TRUE if is_union else suffice(self._is_here), body(self._positions(certain))),
            *self._advancing(),
        )
        return (*self._setup, Assign(end, loop.stop), Repeat(step, origin=loop.origin))

    def merged_pair(self, enough: Collection[Collection[K]], body: Body[K]) -> Block:
        """The same for two fibres and a short body, which then has a copy for each case. No coordinate is past the end.

        A test at each step of whether a fibre is present would make the next step wait for it.
        """
        first, second = self._fibres

        def case(*present: K) -> Block:
            positions = {key: Position(index(at), TRUE if key in present else FALSE) for key, at in self._at.items()}
            work = body(positions) if any({*keys} <= {*present} for keys in enough) else ()
            steps = (Assign(self._at[key], index(self._at[key]) + 1) for key in present)
            return (Assign(self._loop.counter, index(self._next[present[0]])), *work, *steps)

        def stepping(keys: Sequence[K], cases: Block) -> Repeat:
            ending = If(negation(all_of(*map(self._has_more, keys))), (Break(),))
            loads = (Assign(self._next[key], self._fibres[key].counter_at(index(self._at[key]))) for key in keys)
            return Repeat((ending, *loads, *cases), origin=self._loop.origin)

        one = If(compare(Op.LESS, self._next[first], self._next[second]), case(first), case(second))
        both = If(compare(Op.EQUAL, self._next[first], self._next[second]), case(first, second), (one,))
        rests = (stepping([key], case(key)) for key in self._fibres if [key] in map(list, enough))
        return (*self._setup, stepping([first, second], (both,)), *rests)

    def _has_more(self, key: K) -> Expr:
        return compare(Op.LESS, self._at[key], self._stop[key])

    def _is_here(self, key: K) -> Expr:
        return compare(Op.EQUAL, self._next[key], self._loop.counter)

    def _peeking(self, beyond: Poly) -> Block:
        return tuple(
            Assign(self._next[key], index(select(self._has_more(key), fibre.counter_at(index(self._at[key])), beyond)))
            for key, fibre in self._fibres.items()
        )

    def _positions(self, certain: Collection[K]) -> dict[K, Position]:
        return {
            key: Position(index(at), TRUE if key in certain else self._is_here(key)) for key, at in self._at.items()
        }

    def _advancing(self) -> Block:
        """With no branch, which the data would make hard to predict."""
        return tuple(Assign(at, index(at) + Cast(INT32, self._is_here(key))) for key, at in self._at.items())
