"""Keeps many arrays apart by a table of their spans, so that the guard needs no code for each pair."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.frontend.extraction.algebra import ZERO
from mdhcc.frontend.extraction.arrays import Group
from mdhcc.polyhedral.model.expressions import Cast, Const, Expr, Op, all_of, any_of, binary, select
from mdhcc.polyhedral.model.indices import convert, index, maximum
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, UINT64
from mdhcc.polyhedral.model.statements import Assign, Block, For, Require
from mdhcc.polyhedral.model.tables import Table

_NONE = Const(UINT64, 0)


def all_apart(lone: Sequence[Group], others: Sequence[Group], names: Names) -> Block:
    """Tests each of the lone arrays against all the rest. Addresses are unsigned, since they may be anything."""
    if not lone:
        return ()
    arrays, one, other = [*lone, *others], names.variable("one", INDEX), names.variable("other", INDEX)
    starts, lengths = (
        Table.over(hint, UINT64, [(index(one), index(len(arrays)))], names) for hint in ("start", "length")
    )
    entries = tuple(
        Assign(table.at({one: index(number)}), value)
        for number, array in enumerate(arrays)
        for table, value in zip((starts, lengths), _span(array), strict=True)
    )
    mine, theirs = ((starts.at({one: index(at)}), lengths.at({one: index(at)})) for at in (one, other))
    apart = all_of(_starts_outside(mine, theirs), _starts_outside(theirs, mine))
    unused = (binary(Op.EQUAL, length, _NONE) for _, length in (mine, theirs))
    claim = f"no other array overlaps any of {', '.join(repr(array.name) for array in lone)}"
    inner = For(other, index(one) + 1, index(len(arrays)), (Require(any_of(apart, *unused), "overlap", claim),))
    return starts.around(lengths.around((*entries, For(one, ZERO, index(len(lone)), (inner,)))))


def _span(array: Group) -> tuple[Expr, Expr]:
    """Its first address and its length, which is zero if the loops do not touch it."""
    assert array.footprint is not None
    first, stop = array.footprint
    start = binary(Op.ADD, Cast(UINT64, array.base), convert(first, UINT64))
    return start, select(array.context.reach, convert(maximum(stop - first, 0), UINT64), _NONE)


def _starts_outside(span: tuple[Expr, Expr], other: tuple[Expr, Expr]) -> Expr:
    return binary(Op.GREATER_EQUAL, binary(Op.SUBTRACT, span[0], other[0]), other[1])
