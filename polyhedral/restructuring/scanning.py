"""`scan(i)`: lanes and threads for a loop that reads the running values of its reductions.

The team advances in steps, over chunks that fit its caches, so that memory is read once. In a step, the last thread
leads: it runs a chunk whose starting state is known. Meanwhile each of the others runs the chunk that it has gathered
in the step before, and then gathers one of the chunks that follow the leader's.

    chunks:       L0  a0  b0    L1    a1  b1    L2
    gathered in:      0   0           1   1
    run in:       0   1   1     1     2   2     2

The leader gathers nothing, and its chunks are longer by as much, so that two threads gain even on a costly operator.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.scans import NoScanError, Scan, State, find_scan, gathers
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.lockstep import scan_lanes
from mdhcc.polyhedral.machine import CACHE_BYTES, THREADS
from mdhcc.polyhedral.model.dataflow import assigned, live_before, rewrite_statements
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Expr, Op, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import (
    Assign,
    Block,
    Combine,
    For,
    If,
    Reduce,
    ScanLoop,
    SharedLoop,
    Statement,
    guarded,
)
from mdhcc.polyhedral.nests import is_users, loop_name
from mdhcc.polyhedral.restructuring.apartness import are_apart, doubtful_pairs, presumed_apart
from mdhcc.polyhedral.restructuring.effort import GRAIN, effort, volume
from mdhcc.polyhedral.restructuring.partial_results import MOST_PARTS, Shelf, Slots, check_cuttable, threaded_around
from mdhcc.polyhedral.restructuring.peeling import peeled
from mdhcc.polyhedral.restructuring.reach import Reach
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in

_SHORTEST = 32
"""Iterations, for lanes or for a thread."""
_GRAINS = 6
"""A thread needs so many, since the team starts at least twice."""
_CHUNK = 8
"""In the units in which the loop is cut."""
_TYPICAL_CHUNK = 2048


def is_worth_scanning(loop: For, site: Site, setting: Setting) -> bool:
    return loop.combine is Combine.SERIAL and is_users(loop) and (loop.extent.value or _SHORTEST) >= _SHORTEST


def scan(loop: For, site: Site, setting: Setting) -> Restructured:
    """The loops inside stay open, for lanes of their own."""
    first, rest = peeled(loop, site)
    found, apart = _found(rest, site, setting)
    for state, operator in {**found.running, **found.totals}.items():
        check_cuttable(operator, str(state[0]), setting)
    alone = _in_lanes(found.loop, found.running, setting)
    outer = threaded_around(site)
    block = (alone,) if outer else _Team(found, alone, site, setting).block()
    ways = ["lanes"] * isinstance(alone, ScanLoop) + ["threads"] * (block != (alone,))
    if not ways:
        raise InapplicableError(f"it has no vector form, and {outer or 'it is too short for threads'}")
    inner = frozenset().union(*(counters_in(each.body) for each in find(block, For) if is_users(each)))
    block = _started(found.entry, rest, block)
    if apart != TRUE:
        block = guarded(apart, block, setting.copy((rest,)))
    names = " and ".join(f"'{state[0]}'" for state in found.running)
    why = f"{' and '.join(ways)} share the scan of {names}, each starting from the partial results before it"
    return Restructured(_started(setting.copy(first), loop, block), why, inner)


def _found(loop: For, site: Site, setting: Setting) -> tuple[Scan, Expr]:
    """The scan, and what it presumes of arrays that might overlap."""
    try:
        return find_scan(loop, site, setting.scop, setting.names), TRUE
    except NoScanError as error:
        if not (pairs := doubtful_pairs(loop, site.twins)):
            raise InapplicableError(str(error)) from None
    presumed, site = presumed_apart(loop), replace(site, twins=frozenset())
    try:
        found = find_scan(presumed, site, setting.scop, setting.names)
    except NoScanError as error:
        raise InapplicableError(str(error)) from None
    # The loop as written loads what the entry does. The scan's own has its counts as reductions, which have bounds.
    dependences = Dependences(presumed if found.entry else found.loop, site)
    return found, are_apart(pairs, dependences, partial(Reach(dependences, setting).known_of_all, widest_type=1))


def _started(entry: Block, loop: For, block: Block) -> Block:
    return guarded(compare(Op.LESS, loop.start, loop.stop), entry + block) if entry else block


def _in_lanes(loop: For, running: Iterable[State], setting: Setting) -> For:
    marked = ScanLoop(loop.counter, loop.start, loop.stop, loop.body, running=tuple(running), origin=loop.origin)
    return marked if scan_lanes(marked, setting.machine.vector_bytes) > 1 else loop


class _Team:
    def __init__(self, found: Scan, alone: For, site: Site, setting: Setting) -> None:
        self._loop, self._site, self._setting = alone, site, setting
        self._running = [Slots(state, operator, setting) for state, operator in found.running.items()]
        self._totals = [Slots(state, operator, setting) for state, operator in found.totals.items()]
        self._starts = Shelf(tuple(variable for state in found.running for variable in state), setting)
        self._part, self._step = (setting.counter(f"{loop_name(alone)}.{role}") for role in ("part", "step"))
        self._parts, self._steps, self._unit = map(setting.counter, ("parts", "steps", "unit"))
        self._gathering = self._gathering_loop(
            {state: slots.fields for state, slots in zip(found.running, self._running, strict=True)}
        )
        self._lead = self._leaders_share()
        if not isinstance(self._gathering, ScanLoop) and not find(alone.body, For):
            self._gathering = replace(self._gathering, typical=_TYPICAL_CHUNK)
        self._period = index(self._parts) * _CHUNK + self._lead

    def block(self) -> Block:
        loop, parts, steps = self._loop, self._parts, self._steps
        grains = effort((loop,), self._setting.machine)
        pays = all_of(
            compare(Op.GREATER_EQUAL, grains, 2 * _GRAINS * GRAIN),
            compare(Op.GREATER_EQUAL, loop.extent, 2 * _SHORTEST),
        )
        if pays == FALSE:
            return (loop,)
        stepping: Block = (For(self._step, index(0), index(steps) + 1, self._one_step()),)
        for shelf in (self._starts, *self._running, *self._totals):
            stepping = shelf.around(stepping)
        in_cache = volume((loop,)) * 2 // (index(parts) * CACHE_BYTES) + 1
        shared = (
            Assign(parts, minimum(grains // (_GRAINS * GRAIN), loop.extent // _SHORTEST, THREADS, MOST_PARTS)),
            Assign(steps, minimum(in_cache, loop.extent // (index(parts) * _SHORTEST))),
            Assign(self._unit, (loop.extent - 1) // (self._period * steps) + 1),
            *stepping,
        )
        return (If(all_of(pays, compare(Op.GREATER, THREADS, 1)), shared, (loop,)),)

    def _one_step(self) -> Block:
        name, parts, part = loop_name(self._loop), index(self._parts), index(self._part)
        earlier, later = (self._setting.counter(f"{name}.{role}") for role in ("start", "slot"))
        merges = tuple(statement for slots in self._running for statement in slots.merge(earlier))
        starts = (*self._starts.store(earlier), If(compare(Op.GREATER, self._step, 0), merges))
        work = (*self._starts.load(part), *self._run(), *self._starts.store(part), *self._gather())
        totals = tuple(statement for slots in self._totals for statement in slots.merge(later))
        return (
            For(earlier, index(0), parts, starts),
            SharedLoop(self._part, index(0), parts, work, threads=parts),
            *self._starts.load(parts - 1),
            *([For(later, index(0), parts, totals)] if totals else []),
        )

    def _run(self) -> Block:
        """The chunk that the part has gathered in the step before, or the leader's."""
        redirected = {slots.targets: slots for slots in self._totals}

        def rule(statement: Statement) -> Statement:
            if isinstance(statement, Reduce) and statement.targets in redirected:
                return redirected[statement.targets].gather(statement)
            return statement

        (loop,) = rewrite_statements(self._setting.copy((self._loop,)), rule)
        assert isinstance(loop, For)
        first = self._chunk(index(self._step) - 1)
        block = self._between(first, first + _CHUNK, first + _CHUNK + self._lead, loop)
        return self._gathering_into(self._totals, block)

    def _gather(self) -> Block:
        first = self._chunk(index(self._step))
        return self._gathering_into(self._running, self._between(first, first + _CHUNK, first, self._gathering))

    def _gathering_into(self, homes: list[Slots], block: Block) -> Block:
        begins = tuple(statement for slots in homes for statement in slots.begin())
        return begins + block + tuple(statement for slots in homes for statement in slots.store(self._part))

    def _chunk(self, step: Poly) -> Poly:
        """In units, where the part's chunk starts among those after the leader's of this step."""
        return self._period * step + self._lead + index(self._part) * _CHUNK

    def _between(self, first: Poly, after: Poly, after_leaders: Poly, loop: For) -> Block:
        start, stop = map(self._setting.counter, ("from", "to"))
        whole, leads = self._loop, compare(Op.EQUAL, self._part, index(self._parts) - 1)
        low, high, highest = (
            whole.start + minimum(maximum(units, 0) * self._unit, whole.extent)
            for units in (first, after, after_leaders)
        )
        return (
            Assign(start, low),
            If(leads, (Assign(stop, highest),), (Assign(stop, high),)),
            replace(loop, start=index(start), stop=index(stop)),
        )

    def _gathering_loop(self, partials: dict[State, State]) -> For:
        """A reduction like any other, unless its operands must keep their order and lanes can see to that."""
        setting, whole = self._setting, self._loop
        loop = For(whole.counter, whole.start, whole.stop, gathers(whole.body, partials), origin=whole.origin)
        loop = substitute(
            loop, {each.counter: setting.counter(f"{loop_name(each)}.gather") for each in find(loop, For)}
        )
        ordered = not all(each.operator.commutative or each.operator.name in ("min", "max") for each in self._running)
        if ordered and isinstance(in_lanes := _in_lanes(loop, partials.values(), setting), ScanLoop):
            return in_lanes
        end = replace(self._site, live=frozenset(assigned(loop.body) & live_before(loop.body)))
        return find(setting.reclassified((loop,), end, changed=counters_in((loop,))), For)[0]

    def _leaders_share(self) -> int:
        """In units, what the leader can run while another thread gathers a chunk. Memory makes it a quarter or more."""
        costs = (effort((loop,), self._setting.machine) for loop in (self._gathering, self._loop))
        gathering, running = (max(coefficient for _, coefficient in cost.terms or (((), 1),)) for cost in costs)
        return min(max(round(_CHUNK * gathering / running), _CHUNK // 4), 2 * _CHUNK)
