"""Arrays of row pointers. The guard reads the tables, and tests the rows against each other."""

from __future__ import annotations

import math
from dataclasses import dataclass

from mdhcc.frontend.extraction.algebra import ONE, ZERO, extreme, holds
from mdhcc.frontend.extraction.arrays import Group, Rows
from mdhcc.frontend.extraction.domains import Domain, hull
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import Access, Address, Reference
from mdhcc.polyhedral.model.expressions import Cast, Const, Expr, Op, Var, any_of, binary, negation, select
from mdhcc.polyhedral.model.indices import Poly, compare, convert, index, maximum
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, INT32, INT64, POINTER, UINT64
from mdhcc.polyhedral.model.statements import Assign, Block, Break, For, If, Require, guarded

FREE_PAIRS, WORK_PER_PAIR = 16, 16
"""Rows in no order are compared in all pairs, if that costs little beside the loops' own iterations."""


def find_rows(array: Group, scope: Scope) -> Rows | None:
    """None unless the loops are sure to read the first entry and the last."""
    if not all(scope.is_row(access.address.base) for access in array.accesses) or array.footprint is None:
        return None
    loads = [base.access for access in array.accesses if isinstance(base := access.address.base, Reference)]
    strides = {stride for load in loads for stride, _ in load.address.steps}
    if len(strides) != 1 or strides.pop().value is None or not all(load.address.steps for load in loads):
        return None
    entries = [(row_number(access), access.domain) for access in array.accesses]
    ends = hull(entries, array.context)
    if ends is None:
        return None
    first, last = (_end(entries, end, sign, array.context) for end, sign in zip(ends, (-1, 1), strict=True))
    return None if first is None or last is None else Rows(loads[0], first, last)


def _end(entries: list[tuple[Poly, Domain]], bound: Poly, sign: int, context: Domain) -> Poly | None:
    """The last entry that the loops read, for a sign of 1, or the first. It may depend on which of them run."""
    if any(_is_reached(domain.knowing((entry - bound) * sign), context) for entry, domain in entries):
        return bound
    sure, others = [], []
    for entry, domain in dict.fromkeys(entries):
        own = domain.greatest(entry) if sign > 0 else domain.least(entry)
        assert own is not None
        at_end = domain.knowing((entry - own) * sign)
        if _is_reached(at_end, context):
            sure.append(own)
        else:
            others.append((own, at_end if _is_reached(at_end, domain) else None))
    ends = sure[:]
    for own, reached in others:
        if not any(context.proves((end - own) * sign) for end in sure):
            if not sure or reached is None:
                return None
            ends.append(index(select(reached.reach, own, sure[0])))
    return extreme(ends, sign)


def row_number(access: Access) -> Poly:
    assert isinstance(access.address.base, Reference)
    return access.address.base.access.address.steps[0][1]


def _is_reached(domain: Domain, context: Domain) -> bool:
    return domain.is_certain and context.implies_reach(domain)


@dataclass(frozen=True)
class Span:
    """The bytes from `pointer + start` to just before `pointer + stop`."""

    pointer: Expr
    start: Poly
    stop: Poly

    def precedes(self, other: Span) -> Expr:
        return compare(Op.GREATER_EQUAL, distance(self.pointer, other.pointer), self.stop - other.start)

    def avoids(self, other: Span) -> Expr:
        gap = distance(self.pointer, other.pointer)
        return any_of(self.precedes(other), compare(Op.LESS_EQUAL, gap, self.start - other.stop))


def distance(start: Expr, end: Expr) -> Poly:
    """In bytes. It is taken in unsigned arithmetic, since the pointers may be anything."""
    if start == end:
        return ZERO
    return index(convert(binary(Op.SUBTRACT, Cast(UINT64, end), Cast(UINT64, start)), INT64))


def span(array: Group, row: Expr = ZERO) -> Span:
    """An array with no table is a single row."""
    assert array.footprint is not None
    if array.rows is None:
        return Span(array.base, *array.footprint)
    table = array.rows.table
    place = table.address
    entry = Address(place.base, place.name, place.head, ((place.steps[0][0], index(row)),), place.field)
    return Span(Reference(POINTER, Access(table.source, entry, table.position, writes=False)), *array.footprint)


def rows_apart(first: Group, second: Group, names: Names, claim: str) -> Block:
    """Tests each row of the first array against those of the second, which may be the first again.

    If the rows of both lie in ascending order, one sweep does it: each row has to end before the next one of the
    other array that it has not yet passed.
    """
    unordered, cursor = names.variable("unordered", INT32), names.variable("cursor", INT64)
    row, other = names.variable("row", INDEX), names.variable("other", INDEX)
    (start, stop), (other_start, other_stop) = _row_range(first), _row_range(second)
    in_order, mine, theirs = binary(Op.EQUAL, unordered, Const(INT32, 0)), span(first, row), span(second, other)
    affordable = holds(
        _work(first) + _work(second) + ((stop - start) * (other_start - other_stop) + FREE_PAIRS) * WORK_PER_PAIR
    )
    sweep = If(
        in_order,
        (Assign(cursor, convert(index(other), INT64)), *guarded(negation(theirs.precedes(mine)), (Break(),))),
    )
    inner = For(
        other,
        index(row) + 1 if first is second else index(cursor),
        other_stop,
        (Require(mine.avoids(theirs), "overlap", claim), sweep),
    )
    return (
        Assign(unordered, Const(INT32, 0)),
        Assign(cursor, convert(other_start, INT64)),
        *(s for array in dict.fromkeys([first, second]) for s in _find_disorder(array, unordered, names)),
        Require(any_of(in_order, affordable), "overlap", claim),
        For(row, start, stop, (inner,)),
    )


def _row_range(array: Group) -> tuple[Poly, Poly]:
    return (array.rows.first, array.rows.last + 1) if array.rows else (ZERO, ONE)


def _find_disorder(array: Group, unordered: Var, names: Names) -> Block:
    (start, stop), row = _row_range(array), names.variable("row", INDEX)
    descends = compare(Op.LESS, distance(span(array, row).pointer, span(array, index(row) + 1).pointer), 0)
    body = guarded(descends, (Assign(unordered, Const(INT32, 1)),))
    return (For(row, start, stop - 1, body),) if body else ()


def _work(array: Group) -> Poly:
    """About how often the array's deepest access runs."""
    access = max(array.accesses, key=lambda each: len(each.position.loops))
    extents = (access.domain.greatest(loop.extent) for loop in access.position.loops)
    return math.prod((maximum(extent or 1, 1) for extent in extents), start=ONE)
