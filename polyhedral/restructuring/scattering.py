"""`scatter(i)`: threads for a loop that reduces into many elements, as a histogram does.

    for (i) y[f(i)] += e;

becomes

    shared for (part) { own = part ? a cleared copy of y : y; for (i in the part) own[f(i)] += e; }
    shared for (share) for (part from 1) for (k in the share) if (copy[part][k] is filled) y[k] += copy[part][k];

With little work, or no memory, there is one part.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.polyhedral.accumulations import accumulations, cuttable_nest, splits
from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.machine import THREADS
from mdhcc.polyhedral.model.dataflow import assigned, rewrite_statements, statements, stores
from mdhcc.polyhedral.model.expressions import TRUE, Const, Expr, Op, all_of, any_of, binary, negation
from mdhcc.polyhedral.model.indices import Poly, compare, index, minimum
from mdhcc.polyhedral.model.memory import Array, Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import (
    Assign,
    Block,
    Combine,
    For,
    If,
    Reservation,
    SharedLoop,
    Statement,
    guarded,
)
from mdhcc.polyhedral.nests import is_users
from mdhcc.polyhedral.restructuring.apartness import are_apart, doubtful_pairs, presumed_apart
from mdhcc.polyhedral.restructuring.effort import GRAIN, TICKS, effort
from mdhcc.polyhedral.restructuring.partial_results import MOST_PARTS, Copies, Slots, check_cuttable, threaded_around
from mdhcc.polyhedral.restructuring.reach import Reach, Span
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting
from mdhcc.polyhedral.restructuring.shared_targets import SharedTarget, is_fixed, laid_out, shared_targets

_COPYING = TICKS // 4
"""The effort to clear and merge a byte of a copy."""
_ROUNDS = 16
"""Where iterations differ in cost, each part takes this many blocks of them, in turn with the others."""
_PLENTY = 8
"""Iterations for each thread, with which the parts are about even."""


def is_worth_scattering(loop: For, site: Site, setting: Setting) -> bool:
    """Whether the loop's nest would have no threads otherwise."""
    if loop.combine is Combine.SERIAL:
        return is_users(loop) and any(element.array.storage is Storage.UNKNOWN for element in stores(loop.body))
    if loop.combine is not Combine.REDUCE:
        return False
    if not (nest := cuttable_nest(loop, site.twins)):
        return True
    found = accumulations(nest, site.twins)
    folded = {counter for each in found for counter in each.folded}
    return all(each.counter in folded for each in nest.loops) and not splits(nest, loop, found, site.twins)


def scatter(loop: For, site: Site, setting: Setting) -> Restructured:
    """The loops inside keep their counters and their `combine`."""
    if reason := threaded_around(site):
        raise InapplicableError(reason)
    return _Scatter(loop, site, setting).result()


class _Scatter:
    def __init__(self, written: For, site: Site, setting: Setting) -> None:
        self._written, self._site, self._setting = written, site, setting
        self._presumes = written.combine is Combine.SERIAL
        """It is a reduction only if its arrays turn out not to overlap."""
        self._loop = written
        if self._presumes:
            self._loop = find(setting.reclassified((presumed_apart(written),), site), For)[0]
        if self._loop.combine is not Combine.REDUCE:
            raise InapplicableError("it is not a reduction")
        self._dependences = Dependences(self._loop, site)
        self._reach = Reach(self._dependences, setting)
        self._part, self._parts = setting.counter(f"{written.counter}.part"), setting.counter("parts")
        self._memory = setting.names.variable("copies", POINTER)
        self._slots: list[Slots] = []
        self._copies: list[Copies] = []
        self._measures: Block = ()
        self._gathering: dict[Statement, Statement] = {}
        self._targets = shared_targets(self._dependences)
        for target in self._targets:
            self._provide_for(target)

    def result(self) -> Restructured:
        parts, memory = self._parts, self._memory
        several = compare(Op.GREATER, parts, 1)
        block = self._sharing() + self._merging()
        for slots in self._slots:
            block = slots.around(block)
        if self._presumes:
            block = (If(several, block, self._setting.copy((self._written,))),)
        if self._copies:
            block = (If(binary(Op.EQUAL, memory, Const(POINTER, 0)), (Assign(parts, index(1)),)), *block)
            array = Array(memory.name, Storage.LOCAL)
            block = (Reservation(array, memory, self._pitch * (index(parts) - 1), block, wanted=several),)
        names = " and ".join(dict.fromkeys(f"'{target}'" for target in self._targets))
        return Restructured(
            self._choosing() + block, f"each thread reduces into its own {names}, and these merge in order"
        )

    def _provide_for(self, target: SharedTarget) -> None:
        check_cuttable(target.operator, str(target), self._setting)
        home: Slots | Copies
        if is_fixed(target, self._dependences):
            self._slots.append(home := Slots(target.updates[0].targets, target.operator, self._setting))
        else:
            columns, positions = laid_out(target, self._dependences)
            self._copies.append(home := Copies(columns, positions, target.operator, self._setting))
            pairs = [
                (positions[update], access) for update, access in zip(target.updates, target.accesses, strict=True)
            ]
            span = self._known(pairs) or self._hull(columns[0].element.array, columns[0].shift, columns[0].unit)
            self._measures += home.measure(span or self._inspected(pairs))
        self._gathering |= {update: home.gather(update) for update in target.updates}

    def _known(self, values: Sequence[tuple[Poly, Access]]) -> Span | None:
        """A bound as loose as a 16-bit type's would often seem to take in another array."""
        return self._reach.known_of_all(values, 1 if self._presumes else 2)

    def _hull(self, array: Array, shift: Poly, unit: int) -> Span | None:
        for hull in self._setting.scop.hulls:
            if hull.array == array and hull.fits == TRUE:
                return Span((hull.first - shift) // unit, (hull.stop - 1 - shift) // unit)
        return None

    def _inspected(self, values: Sequence[tuple[Poly, Access]]) -> Span:
        return Span.around([self._known([pair]) or self._reach.inspected(*pair) for pair in values])

    @property
    def _pitch(self) -> Poly:
        return sum((copies.size for copies in self._copies), index(0))

    def _choosing(self) -> Block:
        """Sets the number of parts. Small sizes pay for one comparison."""
        loop, parts, machine = self._loop, self._parts, self._setting.machine
        estimate, one = self._setting.counter("work"), (Assign(parts, index(1)),)
        work = index(estimate)
        pairs = doubtful_pairs(self._written, frozenset()) if self._presumes else []
        apart = are_apart(pairs, self._dependences, self._inspected)
        inspection = self._reach.inspection()
        limited = minimum(parts, work // (GRAIN + self._pitch * _COPYING))
        pays = compare(Op.GREATER, work * parts * 4, (work + effort(inspection, machine)) * 5)
        cramped = any_of(compare(Op.LESS, parts, THREADS), compare(Op.LESS, loop.extent, index(THREADS) * _PLENTY))
        better_inside = all_of(cramped, compare(Op.GREATER, work, loop.extent * THREADS * GRAIN * _PLENTY))
        has_nests = any(cuttable_nest(statement, self._site.twins) for statement in statements(loop.body))
        futile = any_of(compare(Op.LESS, parts, 1), negation(apart), *[better_inside] * has_nests)
        measured = (*inspection, *self._measures, Assign(parts, limited), If(futile, one))
        wanted = minimum(work // GRAIN, THREADS, loop.extent, MOST_PARTS)
        return (
            *one,
            Assign(estimate, effort((loop,), machine)),
            If(compare(Op.GREATER_EQUAL, work, 2 * GRAIN), (Assign(parts, wanted), If(pays, measured, one))),
        )

    def _sharing(self) -> Block:
        part, parts = index(self._part), index(self._parts)
        is_first, clear = compare(Op.EQUAL, part, 0), tuple(s for copies in self._copies for s in copies.clear())
        body = self._pointing(part, is_first) + guarded(negation(is_first), clear)
        body += tuple(statement for slots in self._slots for statement in slots.begin())
        loops = self._blocks(self._gathering)
        if not all(copies.like_targets for copies in self._copies):
            fixed = {old: new for old, new in self._gathering.items() if not stores((new,))}
            loops = (If(is_first, self._blocks(fixed), self._setting.copy(loops)),)
        body += loops + tuple(statement for slots in self._slots for statement in slots.store(part))
        return (SharedLoop(self._part, index(0), parts, body, threads=parts),)

    def _pointing(self, part: Poly, is_first: Expr | None = None) -> Block:
        block: Block = ()
        start = self._pitch * (part - 1)
        for copies in self._copies:
            block += copies.point(self._memory, start, is_first)
            start += copies.size
        return block

    def _blocks(self, updates: dict[Statement, Statement]) -> Block:
        """The iterations of one part. A single part has no time for divisions."""
        loop, parts, counter = self._loop, index(self._parts), self._setting.counter
        start, stop, turn, rounds = map(counter, ("from", "to", f"{loop.counter}.round", "rounds"))
        body = rewrite_statements(loop.body, lambda statement: updates.get(statement, statement))
        several = compare(Op.GREATER, parts, 1)
        in_turns = _is_uneven(loop) and all(target.operator.commutative for target in self._targets)
        number, count = (parts * turn + self._part, parts * _ROUNDS) if in_turns else (index(self._part), parts)
        cut = tuple(
            Assign(end, loop.start + loop.extent * (number + n) // count) for n, end in enumerate((start, stop))
        )
        block: Block = (
            If(several, cut, (Assign(start, loop.start), Assign(stop, loop.stop))),
            replace(loop, start=index(start), stop=index(stop), body=body),
        )
        if not in_turns:
            return block
        counted = If(several, (Assign(rounds, index(_ROUNDS)),), (Assign(rounds, index(1)),))
        return counted, For(turn, index(0), index(rounds), block)

    def _merging(self) -> Block:
        name, parts, counter = self._loop.counter, self._parts, self._setting.counter
        block: Block = ()
        if self._copies:
            share, part = counter(f"{name}.share"), counter(f"{name}.copy")
            merges = tuple(statement for copies in self._copies for statement in copies.merge(share, parts))
            each = For(part, index(1), index(parts), self._pointing(index(part)) + merges)
            threads = minimum(parts, self._pitch * parts * _COPYING // GRAIN)
            block += (
                If(
                    compare(Op.GREATER, parts, 1),
                    (SharedLoop(share, index(0), index(parts), (each,), threads=threads),),
                ),
            )
        if self._slots:
            part = counter(f"{name}.slot")
            block += (For(part, index(0), index(parts), tuple(s for slots in self._slots for s in slots.merge(part))),)
        return block


def _is_uneven(loop: For) -> bool:
    changing = assigned((loop,))
    return any(not inner.typical and inner.extent.variables & changing for inner in find(loop.body, For))
