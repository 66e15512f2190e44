"""`scatter(i)`: threads for a loop that reduces into many elements, as a histogram does.

    for (i) y[f(i)] += e;

becomes

    shared for (part) { own = part ? a cleared copy of y : y; for (i in the part) own[f(i)] += e; }
    shared for (share) for (part from 1) for (k in the share) if (copy[part][k] is filled) y[k] += copy[part][k];

With no memory, there is one part. `scatter_homes` has the copies, and `scatter_choice` the number of parts.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from mdhcc.polyhedral.accumulations import accumulations, cuttable_nest, splits
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import assigned, rewrite_statements, stores
from mdhcc.polyhedral.model.expressions import Const, Expr, Op, all_of, binary, negation
from mdhcc.polyhedral.model.indices import Poly, compare, index, substitute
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
from mdhcc.polyhedral.restructuring.partial_results import threaded_around
from mdhcc.polyhedral.restructuring.scatter_choice import BANKS, Choice
from mdhcc.polyhedral.restructuring.scatter_homes import Homes
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting

_ROUNDS = 16
"""Where iterations differ in cost, each part takes this many blocks of them, in turn with the others."""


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
        self._written, self._setting = written, setting
        self._presumes = written.combine is Combine.SERIAL
        """It is a reduction only if its arrays turn out not to overlap."""
        self._loop = analysed_apart(written, site, setting) if self._presumes else written
        if self._loop.combine is not Combine.REDUCE:
            raise InapplicableError("it is not a reduction")
        self._part, self._parts = setting.counter(f"{written.counter}.part"), setting.counter("parts")
        self._homes = Homes(Dependences(self._loop, site), setting, self._presumes)
        sharers, banked = map(setting.counter, ("sharers", "banked"))
        self._choice = Choice(self._loop, site, self._homes, setting, self._parts, sharers, banked)

    def result(self) -> Restructured:
        parts, homes, memory = self._parts, self._homes, self._homes.memory
        several = compare(Op.GREATER, parts, 1)
        block = self._sharing()
        if self._choice.may_bank:
            is_banked = all_of(several, compare(Op.NOT_EQUAL, self._choice.banked, 0))
            block = (If(is_banked, self._setting.as_written(self._banking()), block),)
        block += self._merging()
        for slots in homes.slots:
            block = slots.around(block)
        if self._presumes:
            block = (If(several, block, self._setting.copy((self._written,))),)
        if homes.copies:
            block = (If(binary(Op.EQUAL, memory, Const(POINTER, 0)), (Assign(parts, index(1)),)), *block)
            array = Array(memory.name, Storage.LOCAL)
            block = (Reservation(array, memory, homes.pitch * (index(parts) - 1), block, wanted=several),)
        if homes.atomics:
            sharers = index(self._choice.sharers)
            team = SharedLoop(self._part, index(0), sharers, self._blocks(homes.atomics, sharers), threads=sharers)
            block = (If(compare(Op.GREATER, sharers, 1), self._setting.as_written((team,)), block),)
        names = " and ".join(dict.fromkeys(f"'{target}'" for target in homes.targets))
        why = f"each thread reduces into its own {names}, and these merge in order"
        why += "; or atomically, where that takes less than the copies" * bool(homes.atomics)
        return Restructured(self._choice.making(self._apart()) + block, why)

    def _apart(self) -> Expr:
        pairs = doubtful_pairs(self._written, frozenset()) if self._presumes else []
        return are_apart(pairs, self._homes.dependences, self._homes.inspected)

    def _banking(self) -> Block:
        loop, setting, threads = self._loop, self._setting, index(self._parts) // BANKS
        start, stop, turn = map(setting.counter, ("from", "to", f"{loop.counter}.turn"))
        gathering = rewrite_statements(loop.body, lambda each: self._homes.gathering.get(each, each))
        body, turns = Block(), Block()
        for bank in range(BANKS):
            part = index(self._part) * BANKS + bank
            pointing = self._homes.pointing(part, compare(Op.EQUAL, part, 0))
            clear = setting.copy(self._homes.clearing())
            own = {each: setting.names.variable("bank", POINTER) for each in sorted(assigned(pointing), key=repr)}
            body += (*pointing, *guarded(compare(Op.NOT_EQUAL, part, 0), clear), *map(Assign, own.values(), own))
            turns += substitute(gathering, {**own, loop.counter: index(start) + index(turn) * BANKS + bank})
        ends = (loop.start + loop.extent * (index(self._part) + each) // threads for each in (0, 1))
        count = (index(stop) - start) // BANKS
        rest = replace(loop, start=count * BANKS + start, stop=index(stop), body=gathering)
        body += (*map(Assign, (start, stop), ends), For(turn, index(0), count, turns), rest)
        return (SharedLoop(self._part, index(0), threads, body, threads=threads),)

    def _sharing(self) -> Block:
        part, parts, homes = index(self._part), index(self._parts), self._homes
        is_first, clear = compare(Op.EQUAL, part, 0), homes.clearing()
        body = homes.pointing(part, is_first) + guarded(negation(is_first), clear)
        body += tuple(statement for slots in homes.slots for statement in slots.begin())
        loops = self._blocks(homes.gathering, parts)
        if not homes.like_targets:
            fixed = {old: new for old, new in homes.gathering.items() if not stores((new,))}
            loops = (If(is_first, self._blocks(fixed, parts), self._setting.copy(loops)),)
        body += loops + tuple(statement for slots in homes.slots for statement in slots.store(part))
        return (SharedLoop(self._part, index(0), parts, body, threads=parts),)

    def _blocks(self, updates: Mapping[Statement, Statement], parts: Poly) -> Block:
        """The iterations of one part. A single part has no time for divisions."""
        loop, counter = self._loop, self._setting.counter
        start, stop, turn, rounds = map(counter, ("from", "to", f"{loop.counter}.round", "rounds"))
        body = rewrite_statements(loop.body, lambda statement: updates.get(statement, statement))
        body = rewrite_statements(body, partial(loading_once, names=self._setting.names))
        several = compare(Op.GREATER, parts, 1)
        rows = rows_of(loop)
        in_turns = not rows and _is_uneven(loop) and self._homes.commute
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
        name, parts, homes, counter = self._loop.counter, self._parts, self._homes, self._setting.counter
        block: Block = ()
        if homes.copies:
            share, part = counter(f"{name}.share"), counter(f"{name}.copy")
            merges = tuple(statement for copies in homes.copies for statement in copies.merge(share, parts))
            each = For(part, index(1), index(parts), homes.pointing(index(part)) + merges)
            team = SharedLoop(share, index(0), index(parts), (each,), threads=self._choice.mergers)
            block += (If(compare(Op.GREATER, parts, 1), (team,)),)
        if homes.slots:
            part = counter(f"{name}.slot")
            block += (For(part, index(0), index(parts), tuple(s for slots in homes.slots for s in slots.merge(part))),)
        return block


def _is_uneven(loop: For) -> bool:
    changing = assigned((loop,))
    return any(not inner.typical and inner.extent.variables & changing for inner in find(loop.body, For))
