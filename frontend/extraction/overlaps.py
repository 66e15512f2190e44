"""Which arrays the guard keeps apart, and how."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations, islice

from mdhcc.frontend.extraction.algebra import total
from mdhcc.frontend.extraction.arrays import Group
from mdhcc.frontend.extraction.invariants import requirement
from mdhcc.frontend.extraction.rows import Span, distance, find_rows, rows_apart, span
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.spans import all_apart
from mdhcc.frontend.extraction.values import Access
from mdhcc.polyhedral.model.expressions import FALSE, Expr, Op, Var, all_of, any_of, negation
from mdhcc.polyhedral.model.indices import Poly, compare, index, substitute
from mdhcc.polyhedral.model.memory import Storage
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.statements import Block, Statement, guarded

MOST_TESTS = 50
"""Of pairs of arrays, each written out."""
MOST_TWINS = 300
"""Of pairs that may be the same array. With more, all must be apart, which a table can test."""


@dataclass
class Overlaps:
    groups: Sequence[Group]
    scope: Scope
    scratch: Collection[str]
    """The arrays of a `temp` clause, which may never come to exist, and so cannot stand for another."""
    twins: list[tuple[Group, Group]] = field(default_factory=list)

    def settle_storage(self) -> None:
        """An array that the guard cannot tell from another is of unknown reach."""
        for array in self.groups:
            if array.storage is Storage.UNKNOWN and (rows := find_rows(array, self.scope)):
                array.storage, array.rows = Storage.SHARED, rows
        for array in {array for pair in self._pairs() for array in pair}:
            if array.footprint is None:
                array.storage, array.rows = Storage.UNKNOWN, None

    def tests(self) -> Block:
        found: list[Statement] = []
        for array in self.groups:
            if array.rows and array.is_written:
                claim = f"the rows of '{array.name}' do not overlap"
                found += guarded(array.context.reach, rows_apart(array, array, self.scope.ledger.names, claim))
        pairs = self._pairs()
        twins = ((pair, same) for pair in pairs if _are_plain(*pair) and (same := self._are_one(*pair)) != FALSE)
        if len(alike := dict(islice(twins, MOST_TWINS + 1))) > MOST_TWINS:
            alike = {}
        self.twins = [*alike]
        lone, others = self._tabled(alike.keys())
        leading, tabled = set(lone), {*lone, *others}
        for pair in pairs:
            if leading.isdisjoint(pair) or not tabled.issuperset(pair):
                found += self._apart(*pair, alike.get(pair, FALSE))
        return (*found, *all_apart(lone, others, self.scope.ledger.names))

    def tests_for(self, loads: Collection[Access]) -> Block:
        """Only those that keep some loads from every store. The loops have to run in their own order."""
        pairs = (pair for pair in self._pairs() if any(a in loads for array in pair for a in array.accesses))
        return tuple(test for pair in pairs for test in self._apart(*pair, FALSE))

    def _tabled(self, twins: Collection[tuple[Group, Group]]) -> tuple[list[Group], list[Group]]:
        """The arrays that have to avoid all others, if they are many, and those others."""
        plain = [array for array in self.groups if _are_plain(array) and array.footprint]
        paired = {array for pair in twins for array in pair}
        lone = [a for a in plain if a.is_written and a not in paired and a.base not in self.scope.invariants.objects]
        if len(lone) * len(plain) <= MOST_TESTS:
            return [], []
        return lone, [array for array in plain if array not in lone]

    def _pairs(self) -> list[tuple[Group, Group]]:
        """Those that matter, and that may overlap."""
        in_memory = (array for array in self.groups if array.storage is not Storage.LOCAL and not array.is_sparse)
        return [
            (first, second)
            for first, second in combinations(in_memory, 2)
            if (first.is_written or second.is_written)
            and (first.base == second.base or not {first.base, second.base} <= self.scope.invariants.objects)
        ]

    def _apart(self, first: Group, second: Group, same: Expr) -> Block:
        claim = f"{_called(first)} and {_called(second)} do not overlap"
        both = first.context.knowing(*second.context.facts)
        reach = all_of(both.reach, *second.context.tests)
        if Storage.UNKNOWN in (first.storage, second.storage):
            apart = self._starts_apart(first, second)
        elif first.rows or second.rows:
            return guarded(reach, rows_apart(first, second, self.scope.ledger.names, claim))
        else:
            apart = span(first).avoids(span(second))
            if same != FALSE:
                apart, claim = any_of(apart, same), f"{claim}, or are the same"
        return requirement(both, any_of(apart, *map(negation, second.context.tests)), "overlap", claim)

    def _are_one(self, first: Group, second: Group) -> Expr:
        if first.name in self.scratch or second.name in self.scratch:
            return FALSE
        same = _are_twins(first, second)
        return _are_twins(second, first) if same == FALSE else same

    def _starts_apart(self, first: Group, second: Group) -> Expr:
        """A slot is trusted where reach is unknown, but not so far as to miss an array that is passed twice."""
        arrays = first, second
        if not self.scope.ledger.slots or not all(self.scope.is_invariant(array.base) for array in arrays):
            return negation(FALSE)
        starts = [index(array.accesses[0].address.head) for array in arrays]
        mine, theirs = (Span(a.base, *(a.footprint or (s, s + 1))) for a, s in zip(arrays, starts, strict=True))
        return mine.avoids(theirs)


def _called(array: Group) -> str:
    """A pointer in memory has the same name as the array that it points to."""
    is_pointer = all(a.source.type == POINTER and a.address.offset.value is not None for a in array.accesses)
    return "the pointer " * is_pointer + f"'{array.name}'"


def _are_plain(*arrays: Group) -> bool:
    return all(array.storage is Storage.SHARED and not array.rows for array in arrays)


def _are_twins(written: Group, other: Group) -> Expr:
    """When two arrays are one, if that adds no dependence between iterations: each uses its own element of both."""
    mine, theirs = written.layout, other.layout
    if not written.is_written or not mine or not theirs or mine.has_field_subscript != theirs.has_field_subscript:
        return FALSE
    shapes = {
        (
            _by_depth(access, tuple(dimension.subscripts[number] for dimension in layout.dimensions)),
            len(access.position.loops),
        )
        for layout in (mine, theirs)
        for number, access in enumerate(layout.accesses)
    }
    if len(shapes) > 1 or not _is_element_wise(*shapes.pop(), written):
        return FALSE
    fields = [
        set(zip(layout.fields, (a.source.type for a in layout.accesses), strict=True)) for layout in (mine, theirs)
    ]
    # The layout's test has to cover the other array's accesses too.
    covered = {frozenset(_by_depth(access, access.domain.facts) + access.domain.tests) for access in written.accesses}
    for access in other.accesses:
        if not any(
            conditions <= {*_by_depth(access, access.domain.facts), *access.domain.tests} for conditions in covered
        ):
            return FALSE
    if not fields[1] <= fields[0] or any(scalar == POINTER for _, scalar in fields[0]):
        return FALSE  # A row pointer is read again at each use.
    starts = [
        array.context.simplified(array.accesses[0].address.offset)
        - total(dimension.stride * dimension.subscripts[0] for dimension in layout.dimensions)
        - layout.fields[0]
        for array, layout in ((written, mine), (other, theirs))
    ]
    if not all(map(written.context.is_invariant, starts)):
        return FALSE
    strides = (compare(Op.EQUAL, a.stride, b.stride) for a, b in zip(mine.dimensions, theirs.dimensions, strict=True))
    return all_of(compare(Op.EQUAL, distance(written.base, other.base), starts[0] - starts[1]), *strides)


def _level(depth: int) -> Var:
    return Var(INDEX, f"level{depth}")


@lru_cache(maxsize=1 << 14)
def _by_depth(access: Access, values: tuple[Poly, ...]) -> tuple[Poly, ...]:
    """With the counters named by their depth, so that loops which follow each other compare."""
    return substitute(values, {loop.counter: _level(depth) for depth, loop in enumerate(access.position.loops)})


def _is_element_wise(subscripts: tuple[Poly, ...], depth: int, array: Group) -> bool:
    """Whether each loop has a subscript to itself, and there is no other varying one."""
    varying = [subscript for subscript in subscripts if not array.context.is_invariant(subscript)]

    def drives(counter: Var, subscript: Poly) -> bool:
        slope = subscript.slope(counter)
        return slope is not None and bool(slope.value) and array.context.is_invariant(subscript - slope * counter)

    return 0 < depth == len(varying) and all(any(drives(_level(d), s) for s in varying) for d in range(depth))
