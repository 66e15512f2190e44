"""Code that lists the bytes which a piece touches, far faster than the piece runs.

Each access becomes a strided box. A loop that no box describes stays around it, and so lists one for each iteration.
Subscripts that depend on data get the range that an inspection of the index arrays finds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from enum import IntFlag
from functools import partial

from mdhcc.polyhedral.analysis.accesses import Access, accesses_in
from mdhcc.polyhedral.inspection import Ends, inspection, needs_no_inspection
from mdhcc.polyhedral.model.dataflow import assigned, loads, mentioned
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Select
from mdhcc.polyhedral.model.indices import Poly, compare, index, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, Statement, guarded


class Use(IntFlag):
    """As in `runtime/include/shares.h`."""

    READ = 1
    WRITTEN = 2
    VAGUE = 4
    """Not all of the box need be touched, or even exist."""
    INDEX = 8
    """The survey itself reads the array."""
    TEMP = 16


@dataclass(frozen=True, eq=False)
class Note(Statement):
    array: Array
    use: Use
    table: int | None
    """Which of a cut's tables it updates, if any."""
    start: Poly
    """In bytes from the array's base."""
    size: int
    sides: tuple[tuple[Poly, Poly], ...] = ()
    """Each count with its stride."""

    @property
    def vague(self) -> Note:
        return replace(self, use=self.use | Use.VAGUE)


def survey(piece: Scop, arrays: Set[Array], table_of: Callable[[Access], int | None], names: Names) -> Block:
    """Of these arrays. Raises `UnmodelledError` if what the piece touches depends on its own stores."""
    accesses = [each for each in accesses_in(piece.body) if getattr(each.place, "array", None) in arrays]
    changing, block, unknown = assigned(piece.body), Block(), list[Note]()
    for access in (each for each in accesses if each.writes or not _is_supplied(each, accesses, changing)):
        assert isinstance(access.place, Element)
        is_read = access.reads and not _is_supplied(access, accesses, changing)
        use = Use.READ * is_read | Use.WRITTEN * access.writes | Use.VAGUE * (not access.regular)
        note = Note(access.place.array, Use(use), table_of(access), access.place.offset, access.place.type.size)
        if (found := _Boxing(access, changing).around(note)) is None:
            unknown.append(replace(note.vague, start=index(0), size=1))
        else:
            block += found
    return tuple(dict.fromkeys(block)) + (_inspected(piece, [*dict.fromkeys(unknown)], names) if unknown else ())


def index_arrays(block: Block) -> set[Array]:
    return {element.array for element in loads(block)}


def _is_supplied(access: Access, accesses: Sequence[Access], changing: Set[Expr]) -> bool:
    """Whether each iteration has stored to the element just before."""
    counters = {loop.counter for loop in access.loops}
    return (
        access.place.variables & changing <= counters
        and not find(access.place.children, Element)
        and any(
            store.writes
            and store.regular
            and not store.reads
            and store.place == access.place
            and store.position < access.position
            and store.path == access.path[: len(store.path)]
            for store in accesses
        )
    )


class _Boxing:
    def __init__(self, access: Access, changing: Set[Expr]) -> None:
        self._path, self._writes = access.path, access.writes
        self._counters = {loop.counter for loop in access.loops}
        self._is_static = partial(needs_no_inspection, set(changing) - self._counters)

    def around(self, note: Note) -> Block | None:
        """From the innermost loop outwards. None if data decide where the access goes."""
        if not self._is_static(note.start):
            return None
        tests: list[Expr] = []
        kept: list[For] = []
        for depth, step in reversed(list(enumerate(self._path))):
            if not isinstance(step, For):
                is_kept = self._is_static(step) and self._counters.isdisjoint(step.variables)
                note, tests = (note, [step, *tests]) if is_kept else (note.vague, tests)
                continue
            is_used = step.counter in mentioned((note, *((each.start, each.stop) for each in kept)))
            if not self._is_static(step.start, step.stop):
                if is_used:
                    return None
                note = note.vague
            elif (wider := self._over(note, step, depth, kept)) is not None:
                note = wider
            else:
                kept.insert(0, step)
        block: Block = (note,)
        for loop in reversed(kept):
            block = (For(loop.counter, loop.start, loop.stop, block),)
        for test in reversed(tests):
            block = guarded(test, block)
        return block

    def _over(self, note: Note, loop: For, depth: int, kept: Sequence[For]) -> Note | None:
        """One box for all of a loop's iterations. A read may take a larger one."""
        inner = tuple(bound for each in kept for bound in (each.start, each.stop))
        if loop.counter in mentioned((note.sides, inner)):
            return None
        slope = note.start.slope(loop.counter)
        first, last = loop.start, loop.stop - 1
        if not self._writes and self._counters & (first.variables | last.variables):
            ranges = [Range.of(each) for each in self._path[:depth] if isinstance(each, For)]
            low, high = least(first, ranges), greatest(last, ranges)
            if low is not None and high is not None and self._is_static(low, high) and not _slides(loop):
                first, last, note = low, high, note.vague
        count = last - first + 1
        if slope is not None:
            return replace(
                note, start=substitute(note.start, {loop.counter: first}), sides=(*note.sides, (count, slope))
            )
        if self._writes or not _is_monotonic(note.start, loop):
            return None
        low, high = (bound(note.start, [Range(loop.counter, first, last)]) for bound in (least, greatest))
        if low is None or high is None:
            return None
        return replace(note.vague, start=low, sides=(*note.sides, (count, index(0)), (high - low + 1, index(1))))


def _slides(loop: For) -> bool:
    """As a window does, whose length is fixed."""
    return loop.extent.value is not None


def _is_monotonic(offset: Poly, loop: For) -> bool:
    """Then its bounds are tight, unlike those of a remainder."""
    terms = [monomial for monomial, _ in offset.terms if loop.counter in mentioned(monomial)]
    parts = (part for part in walk(tuple(terms)) if isinstance(part, Expr) and loop.counter in part.variables)
    return len(terms) == 1 and not any(
        isinstance(part, Select) or (isinstance(part, Poly) and _uses(part, loop) > 1) or _is_product(part)
        for part in parts
    )


def _uses(value: Poly, loop: For) -> int:
    return sum(loop.counter in mentioned(monomial) for monomial, _ in value.terms)


def _is_product(value: Expr) -> bool:
    return isinstance(value, Binary) and value.op not in (Op.MIN, Op.MAX, Op.FLOOR_DIVIDE)


def _inspected(piece: Scop, notes: Sequence[Note], names: Names) -> Block:
    arrays = dict.fromkeys(note.array for note in notes)
    ends = {array: Ends.fresh(names) for array in arrays}
    block: Block = tuple(statement for each in ends.values() for statement in each.covering_nothing())
    try:
        block += inspection(piece, ends, names)
    except UnmodelledError:
        hulls = {hull.array: hull for hull in piece.hulls if hull.array in ends}
        if hulls.keys() != ends.keys():
            raise
        block += tuple(
            s for a, hull in hulls.items() for s in guarded(hull.reach, ends[a].covering(hull.first, hull.stop))
        )
    return block + tuple(each for note in notes for each in _between(note, ends[note.array]))


def _between(note: Note, ends: Ends) -> Iterator[Statement]:
    whole = replace(note, start=index(ends.first), sides=((index(ends.stop) - ends.first, index(1)),))
    yield from guarded(compare(Op.LESS, ends.first, ends.stop), (whole,))
