"""`scatter(i)`: threads for a loop that reduces into many elements, as a histogram does.

    for (i) y[f(i)] += e;

becomes

    shared for (part) { own = part ? a cleared copy of y : y; for (i in the part) own[f(i)] += e; }
    shared for (share) for (part from 1) for (k in the share) if (copy[part][k] is filled) y[k] += copy[part][k];

With little work, or no memory, there is one part. Where copies would take longer to clear and merge than atomic updates
take, all parts update `y` itself. Where they cost next to nothing, each thread takes several parts, an iteration of
each in turn, so that a run of equal subscripts does not wait for its own stores.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from mdhcc.polyhedral.accumulations import accumulations, cuttable_nest, splits
from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.machine import THREADS
from mdhcc.polyhedral.model.dataflow import assigned, rewrite_statements, statements, stores
from mdhcc.polyhedral.model.expressions import TRUE, Const, Expr, Op, all_of, any_of, binary, negation
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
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
from mdhcc.polyhedral.ragged import rows_of, share_start
from mdhcc.polyhedral.restructuring.apartness import analysed_apart, are_apart, doubtful_pairs
from mdhcc.polyhedral.restructuring.carrying import loading_once
from mdhcc.polyhedral.restructuring.effort import GRAIN, TICKS, effort
from mdhcc.polyhedral.restructuring.partial_results import MOST_PARTS, Copies, Slots, check_cuttable, threaded_around
from mdhcc.polyhedral.restructuring.reach import Reach, Span
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting
from mdhcc.polyhedral.restructuring.shared_targets import (
    SharedTarget,
    atomic_updates,
    is_fixed,
    laid_out,
    shared_targets,
)

_COPYING = TICKS // 4
"""The effort to clear and merge a byte of a copy."""
_ROUNDS = 16
"""Where iterations differ in cost, each part takes this many blocks of them, in turn with the others."""
_BANKS, _LARGEST_BANK, _BRIEF = 4, 256 << 10, 3 * TICKS
"""Parts for each thread, if a copy has no more bytes than this and an iteration takes no longer than that."""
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
            self._loop = analysed_apart(written, site, setting)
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
        self._sharers = setting.counter("sharers")
        """How many parts update atomically, if any do."""
        for target in self._targets:
            self._provide_for(target)
        self._banked = setting.counter("banked")
        self._atomics = {} if self._slots else atomic_updates(self._targets)

    def result(self) -> Restructured:
        parts, memory = self._parts, self._memory
        several = compare(Op.GREATER, parts, 1)
        block = self._sharing()
        if self._may_bank:
            is_banked = all_of(several, compare(Op.NOT_EQUAL, self._banked, 0))
            block = (If(is_banked, self._setting.as_written(self._banking()), block),)
        block += self._merging()
        for slots in self._slots:
            block = slots.around(block)
        if self._presumes:
            block = (If(several, block, self._setting.copy((self._written,))),)
        if self._copies:
            block = (If(binary(Op.EQUAL, memory, Const(POINTER, 0)), (Assign(parts, index(1)),)), *block)
            array = Array(memory.name, Storage.LOCAL)
            block = (Reservation(array, memory, self._pitch * (index(parts) - 1), block, wanted=several),)
        if self._atomics:
            sharers = index(self._sharers)
            team = SharedLoop(self._part, index(0), sharers, self._blocks(self._atomics, sharers), threads=sharers)
            block = (If(compare(Op.GREATER, sharers, 1), self._setting.as_written((team,)), block),)
        names = " and ".join(dict.fromkeys(f"'{target}'" for target in self._targets))
        why = f"each thread reduces into its own {names}, and these merge in order"
        why += "; or atomically, where that takes less than the copies" * bool(self._atomics)
        return Restructured(self._choosing() + block, why)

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
        measured = (
            *inspection,
            *self._measures,
            *self._weighing(work, limited, apart),
            Assign(parts, limited),
            If(futile, one, self._adding_banks(work)),
        )
        wanted = minimum(work // GRAIN, THREADS, loop.extent, MOST_PARTS)
        return (
            *one,
            *[Assign(self._sharers, index(0))] * bool(self._atomics),
            *[Assign(self._banked, index(0))] * self._may_bank,
            Assign(estimate, self._work(loop)),
            If(compare(Op.GREATER_EQUAL, work, 2 * GRAIN), (Assign(parts, wanted), If(pays, measured, one))),
        )

    @property
    def _may_bank(self) -> bool:
        is_plain = (
            all(each.like_targets for each in self._copies) and not self._slots and not find(self._loop.body, For)
        )
        is_brief = (effort(self._loop.body, self._setting.machine).value or math.inf) <= _BRIEF
        return is_plain and is_brief and all(target.operator.commutative for target in self._targets)

    def _adding_banks(self, work: Poly) -> Block:
        copies = index(self._parts) * _BANKS
        is_cheap = compare(Op.LESS, self._pitch * copies * _COPYING * _BANKS, work)
        adding = (Assign(self._parts, copies), Assign(self._banked, index(1))) * self._may_bank
        return guarded(all_of(is_cheap, compare(Op.LESS_EQUAL, self._pitch, _LARGEST_BANK)), adding)

    def _banking(self) -> Block:
        loop, setting, threads = self._loop, self._setting, index(self._parts) // _BANKS
        start, stop, turn = map(setting.counter, ("from", "to", f"{loop.counter}.turn"))
        gathering = rewrite_statements(loop.body, lambda each: self._gathering.get(each, each))
        body, turns = Block(), Block()
        for bank in range(_BANKS):
            part = index(self._part) * _BANKS + bank
            pointing = self._pointing(part, compare(Op.EQUAL, part, 0))
            clear = setting.copy(tuple(each for copies in self._copies for each in copies.clear()))
            own = {each: setting.names.variable("bank", POINTER) for each in sorted(assigned(pointing), key=repr)}
            body += (*pointing, *guarded(compare(Op.NOT_EQUAL, part, 0), clear), *map(Assign, own.values(), own))
            turns += substitute(gathering, {**own, loop.counter: index(start) + index(turn) * _BANKS + bank})
        ends = (loop.start + loop.extent * (index(self._part) + each) // threads for each in (0, 1))
        count = (index(stop) - start) // _BANKS
        rest = replace(loop, start=count * _BANKS + start, stop=index(stop), body=gathering)
        body += (*map(Assign, (start, stop), ends), For(turn, index(0), count, turns), rest)
        return (SharedLoop(self._part, index(0), threads, body, threads=threads),)

    def _weighing(self, work: Poly, copying: Poly, apart: Expr) -> Block:
        """All the parts that are wanted, with atomic updates, against as many as copies pay for."""
        (loop,) = find(rewrite_statements((self._loop,), lambda each: self._atomics.get(each, each)), For)[:1]
        is_quicker = compare(Op.LESS, self._work(loop) * maximum(copying, 1), work * self._parts)
        return guarded(all_of(is_quicker, apart), (Assign(self._sharers, index(self._parts)),) * bool(self._atomics))

    def _work(self, loop: For) -> Poly:
        machine = self._setting.machine
        if rows := rows_of(loop):
            return rows.work * effort(rows.entries.body, machine)
        return effort((loop,), machine)

    def _sharing(self) -> Block:
        part, parts = index(self._part), index(self._parts)
        is_first, clear = compare(Op.EQUAL, part, 0), tuple(s for copies in self._copies for s in copies.clear())
        body = self._pointing(part, is_first) + guarded(negation(is_first), clear)
        body += tuple(statement for slots in self._slots for statement in slots.begin())
        loops = self._blocks(self._gathering, parts)
        if not all(copies.like_targets for copies in self._copies):
            fixed = {old: new for old, new in self._gathering.items() if not stores((new,))}
            loops = (If(is_first, self._blocks(fixed, parts), self._setting.copy(loops)),)
        body += loops + tuple(statement for slots in self._slots for statement in slots.store(part))
        return (SharedLoop(self._part, index(0), parts, body, threads=parts),)

    def _pointing(self, part: Poly, is_first: Expr | None = None) -> Block:
        block: Block = ()
        start = self._pitch * (part - 1)
        for copies in self._copies:
            block += copies.point(self._memory, start, is_first)
            start += copies.size
        return block

    def _blocks(self, updates: Mapping[Statement, Statement], parts: Poly) -> Block:
        """The iterations of one part. A single part has no time for divisions."""
        loop, counter = self._loop, self._setting.counter
        start, stop, turn, rounds = map(counter, ("from", "to", f"{loop.counter}.round", "rounds"))
        body = rewrite_statements(loop.body, lambda statement: updates.get(statement, statement))
        body = rewrite_statements(body, partial(loading_once, names=self._setting.names))
        several = compare(Op.GREATER, parts, 1)
        rows = rows_of(loop)
        in_turns = not rows and _is_uneven(loop) and all(target.operator.commutative for target in self._targets)
        number, count = (parts * turn + self._part, parts * _ROUNDS) if in_turns else (index(self._part), parts)
        cut: Block = ()
        for share, end in ((number, start), (number + 1, stop)):
            search, row = share_start(loop, rows, share, count, self._setting.names)
            cut += (*search, Assign(end, row))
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
