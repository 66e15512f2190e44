"""Loops over rows whose entries lie from `pos[i]` to `pos[i + 1]`, so that `pos` tells their work."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.model.bisection import bisect
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, stores
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, select
from mdhcc.polyhedral.model.indices import IndexLike, Poly, compare, index, maximum, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, For
from mdhcc.polyhedral.operands import always_evaluated

_ROW = 8
"""What a row costs besides its entries, in entries."""


@dataclass(frozen=True)
class Shares:
    loop: For
    first: Poly
    """Where a row's entries begin, in terms of the counter."""

    def first_of(self, row: IndexLike) -> Poly:
        return substitute(self.first, {self.loop.counter: index(row)})

    @property
    def work(self) -> Poly:
        """In entries. It may be evaluated anywhere before the loop."""
        loop = self.loop
        total = maximum(self._before(loop.stop) - self._before(loop.start), 0)
        return index(select(compare(Op.LESS, loop.start, loop.stop), total, index(0)))

    def start(self, number: Poly, shares: Poly, names: Names) -> tuple[Block, Poly]:
        """The first row of one of some shares of equal work. Whatever `pos` holds, the shares make up the loop."""
        loop, wanted = self.loop, names.variable("wanted", INDEX)
        first = index(select(compare(Op.LESS, number, shares), loop.start, loop.stop))
        stop = index(select(compare(Op.GREATER, number, 0), loop.stop, loop.start))
        search, row = bisect(
            lambda row: self._before(row) - self._before(loop.start), first, stop, index(wanted), names
        )
        return (Assign(wanted, self.work // shares), Assign(wanted, number * wanted), *search), row

    def _before(self, row: Poly) -> Poly:
        return self.first_of(row) + row * _ROW


@dataclass(frozen=True)
class Rows(Shares):
    entries: For
    """The loop in the body that runs along a row."""
    is_contiguous: bool
    """Its counter runs from the row's `first` to the next row's."""


def rows_of(loop: For) -> Rows | None:
    """If every iteration reaches a loop whose bounds load an element, and the one that the next iteration loads."""
    known: dict[Var, Expr] = {}
    for statement in loop.body:
        if isinstance(statement, For):
            bounds = substitute((statement.start, statement.stop), known)
            if shares := _shares(loop, bounds):
                return Rows(
                    loop, shares.first, statement, bounds == (shares.first, shares.first_of(index(loop.counter) + 1))
                )
        changed = assigned((statement,))
        known = {v: value for v, value in known.items() if v not in changed and changed.isdisjoint(value.variables)}
        if isinstance(statement, Assign) and isinstance(statement.target, Var):
            known[statement.target] = substitute(statement.value, known)
    return None


def shares_of(loop: For) -> Shares | None:
    """Likewise for whatever the assignments in its body load."""
    return _shares(loop, [statement.value for statement in loop.body if isinstance(statement, Assign)])


def _shares(loop: For, values: Sequence[Expr]) -> Shares | None:
    certain = [each for value in values for each in always_evaluated(value) if isinstance(each, Element)]
    for first in (each for each in certain if each.type.is_integer and loop.counter in each.variables):
        is_steady = first.variables.isdisjoint(assigned(loop.body)) and len(find(first, Element)) == 1
        is_kept = all(each.array != first.array for each in stores(loop.body)) and not breaks_out(loop.body)
        if is_steady and is_kept and substitute(first, {loop.counter: index(loop.counter) + 1}) in certain:
            return Shares(loop, index(first))
    return None


def share_start(loop: For, shares: Shares | None, number: Poly, count: Poly, names: Names) -> tuple[Block, Poly]:
    """Of shares with equal work, or else with as many iterations."""
    return shares.start(number, count, names) if shares else ((), loop.start + loop.extent * number // count)
