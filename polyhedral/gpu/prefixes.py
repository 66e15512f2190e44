"""A scan as kernels: the totals of short parts, the scan of those, and then each part from the state that it starts in.

The totals are scanned in the same way, in a tree of a fixed height.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.scans import NoScanError, Scan, State, find_scan, gathers
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.gpu.costs import trips
from mdhcc.polyhedral.gpu.grid_nests import Partial
from mdhcc.polyhedral.gpu.mapping import pieces
from mdhcc.polyhedral.gpu.tables import allocated, table
from mdhcc.polyhedral.model.expressions import Expr, Op, Var
from mdhcc.polyhedral.model.indices import compare, convert, index, minimum, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Reduce, guarded
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting

_PART = 16
"""Iterations of a simple loop for each work-item: a warp's accesses then stay within a few cache lines."""
_FANS = 64, 64
"""How many totals each total of the next level joins. One work-item scans the last level."""


def scan(loop: For, site: Site, setting: Setting) -> Restructured:
    try:
        found = find_scan(loop, site, setting.scop, setting.names)
    except NoScanError as error:
        raise InapplicableError(str(error)) from None
    start, stop = setting.counter("from"), setting.counter("to")
    whole = replace(found.loop, start=index(start), stop=index(stop), typical=trips(loop))
    block = found.entry + _Tree(replace(found, loop=whole), setting).block(site)
    block = (Assign(start, loop.start), Assign(stop, loop.stop), *guarded(compare(Op.LESS, start, stop), block))
    return Restructured(block, "its parts start from a scan of their totals")


@dataclass(frozen=True)
class _Level:
    parts: For
    within: For
    """The loop of the level below, over one part."""
    tables: Mapping[Var, Element]
    """Each part's partial results; later, those of all that precedes it."""

    def over_parts(self, body: Block) -> For:
        return replace(self.parts, body=body)

    @property
    def load(self) -> Block:
        return _copied([*self.tables], [*self.tables.values()])

    @property
    def store(self) -> Block:
        return _copied([*self.tables.values()], [*self.tables])


class _Tree:
    def __init__(self, found: Scan, setting: Setting) -> None:
        self._found, self._setting = found, setting
        self._partials = {
            state: Partial(self._fresh("partial", operator.start), operator)
            for state, operator in found.running.items()
        }
        self._start = tuple(s for p in self._partials.values() for s in _copied(p.registers, p.operator.start))
        is_simple = all(trips(inner) < _PART for inner in find(found.loop.body, For))
        self._levels = [self._level(found.loop, _PART if is_simple else 1)]
        for fan in _FANS:
            self._levels.append(self._level(self._levels[-1].parts, fan))

    def block(self, site: Site) -> Block:
        first, last = self._levels[0], self._levels[-1]
        pairs = [*zip(self._levels, self._levels[1:], strict=False)]
        registers = {state: partial.registers for state, partial in self._partials.items()}
        up = [self._totals(first, gathers(self._found.loop.body, registers))]
        up += [self._totals(upper, self._joins(lower.tables)) for lower, upper in pairs]
        top = replace(last.parts, body=self._exchange(last), combine=Combine.SERIAL)
        down = [
            upper.over_parts((*upper.load, replace(upper.within, body=self._exchange(lower))))
            for lower, upper in reversed(pairs)
        ]
        grand = {state: self._fresh("total", fields) for state, fields in registers.items()}
        kept = tuple(s for state in grand for s in _copied(grand[state], registers[state]))
        ends = (self._merge(state, state, grand[state]) for state in grand if not site.live.isdisjoint(state))
        block = (*up, *self._start, top, *kept, *down, self._run(first), *ends)
        for level in self._levels:
            block = allocated(level.tables.values(), [level.parts], block)
        return block

    def _level(self, below: For, length: int) -> _Level:
        part = self._setting.counter(f"{loop_name(self._found.loop)}.part")
        parts = For(part, index(0), pieces(below.extent, length), (), Combine.CONCATENATE, origin=below.origin)
        start = below.start + index(part) * length
        within = For(below.counter, start, minimum(start + length, below.stop), (), origin=below.origin)
        fields = (field for partial in self._partials.values() for field in partial.registers)
        tables = {field: table(field, [parts], self._setting.names) for field in fields}
        return _Level(replace(parts, typical=max(trips(below) // length, 1)), within, tables)

    def _totals(self, level: _Level, gather: Block) -> For:
        return level.over_parts((*self._start, replace(level.within, body=gather), *level.store))

    def _joins(self, others: Mapping[Var, Expr]) -> Block:
        return tuple(p.joined([convert(others[r], r.type) for r in p.registers]) for p in self._partials.values())

    def _exchange(self, level: _Level) -> Block:
        """A part's total gives way to that of the parts before it."""
        own = dict(zip(level.tables, self._fresh("own", [*level.tables]), strict=True))
        return _copied([*own.values()], [*level.tables.values()]) + level.store + self._joins(own)

    def _run(self, level: _Level) -> For:
        body, copies = level.load, dict[Var, Var]()
        for state, partial in self._partials.items():
            own = self._fresh("running", state)
            body += (*_copied(own, state), self._merge(state, own, partial.registers))
            copies.update(zip(state, own, strict=True))
        loop = level.over_parts((*body, replace(level.within, body=substitute(self._found.loop.body, copies))))
        return replace(loop, combine=Combine.REDUCE) if self._found.totals else loop

    def _merge(self, state: State, into: State, fields: State) -> Reduce:
        operator = self._found.running[state]
        operands = tuple(convert(field, field.type) for field in fields)
        return Reduce(into, operands, replace(operator, update=operator.merge))

    def _fresh(self, hint: str, like: Sequence[Expr]) -> State:
        return tuple(self._setting.names.variable(hint, each.type) for each in like)


def _copied(targets: Sequence[Var | Element], values: Sequence[Expr]) -> Block:
    return tuple(Assign(target, convert(value, value.type)) for target, value in zip(targets, values, strict=True))
