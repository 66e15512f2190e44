"""The loops of a block as they stand, but over only some instances of some units. That order is always legal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from mdhcc.polyhedral.model.dataflow import live_before
from mdhcc.polyhedral.model.expressions import Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, guarded
from mdhcc.polyhedral.restructuring.bands import Hyperplane
from mdhcc.polyhedral.restructuring.setting import Setting
from mdhcc.polyhedral.restructuring.units import Fork, Part, Unit, units_of

Margins = Mapping[Unit, Sequence[Poly]]
"""An instance stays if all of its unit's are at least zero."""


@dataclass(frozen=True)
class Slab:
    """What lies between two parallel hyperplanes."""

    plane: Hyperplane
    start: Poly
    stop: Poly
    typical: int | None = None
    """The width to plan for."""


def within(slabs: Sequence[Slab], parts: tuple[Part, ...], setting: Setting) -> Block:
    """The instances in a box."""
    margins: dict[Unit, list[Poly]] = {unit: [] for unit in units_of(parts)}
    typical: dict[Var, int | None] = {}
    for (unit, own), slab in product(margins.items(), slabs):
        own += slab.plane[unit] - slab.start, slab.stop - 1 - slab.plane[unit]
        for counter in [counter for counter in unit.counters if counter in slab.plane[unit].variables][-1:]:
            typical.setdefault(counter, slab.typical)
    return _Clipper(setting, typical).outermost(parts, margins)


def only(units: Sequence[Unit], parts: tuple[Part, ...], setting: Setting) -> Block:
    return _Clipper(setting, {}).outermost(parts, dict.fromkeys(units, ()))


def narrowed(heads: Sequence[For], margins: Sequence[Poly], body: Block, setting: Setting) -> Block:
    """A perfect nest of these loops around the body, over the points at which no margin is negative."""
    loops: tuple[For, ...] = ()
    for head in reversed(heads):
        loops = (replace(head, body=loops[:1] or body), *loops)
    part: Part = (unit := Unit(body, loops, (), ()))
    for loop in reversed(loops):
        part = Fork(loop, (part,))
    return _Clipper(setting, {loop.counter: loop.typical for loop in loops}).outermost((part,), {unit: margins})


@dataclass(frozen=True)
class _Clipper:
    setting: Setting
    typical: Mapping[Var, int | None]
    _names: dict[Var | None, dict[Poly, Var]] = field(default_factory=dict)
    """The bounds that are computed at the top of each serial loop, or before all loops."""

    def outermost(self, parts: tuple[Part, ...], margins: Margins) -> Block:
        block = self._block(parts, margins, ())
        return self._definitions(None) + block

    def _block(self, parts: tuple[Part, ...], margins: Margins, around: tuple[For, ...]) -> Block:
        block: Block = ()
        for part in reversed(parts):
            if isinstance(part, Assign):
                block = (part, *block) if part.target in live_before(block) else block
            elif own := {unit: margins[unit] for unit in units_of((part,)) if unit in margins}:
                block = self._part(part, own, around) + block
        return block

    def _part(self, part: Fork | Unit, margins: Margins, around: tuple[For, ...]) -> Block:
        known = {loop.counter for loop in around}
        tests = _shared({u: [m for m in own if m.variables & {*u.counters} <= known] for u, own in margins.items()})
        margins = _without(margins, tests)
        if isinstance(part, Unit):
            block = part.body
        elif isinstance(part.step, For):
            block = (self._loop(part.step, part.parts, margins, around),)
        else:
            block = guarded(part.step, self._block(part.parts, margins, around))
        return guarded(all_of(*(compare(Op.GREATER_EQUAL, margin, 0) for margin in tests)), block)

    def _loop(self, loop: For, parts: tuple[Part, ...], margins: Margins, around: tuple[For, ...]) -> For:
        """It covers what any of its units needs, and a unit that needs less tests for itself."""
        counter, known = loop.counter, {each.counter for each in (*around, loop)}
        own = {
            unit: [m for m in each if counter in m.variables and m.variables & {*unit.counters} <= known]
            for unit, each in margins.items()
        }
        ranges = [_range(loop, each) for each in own.values()]
        start, stop = ranges[0]
        if len(set(ranges)) > 1:
            start, stop = minimum(*(each[0] for each in ranges)), maximum(*(each[1] for each in ranges))
        body = self._block(parts, _without(margins, _shared(own)), (*around, loop))
        loop = replace(loop, body=self._definitions(counter) + body)
        if (start, stop) == (loop.start, loop.stop):
            return loop
        start, stop = (self._named(bound, around) for bound in (start, stop))
        return replace(loop, start=start, stop=stop, typical=self.typical.get(counter))

    def _named(self, bound: Poly, around: tuple[For, ...]) -> Poly:
        """A name keeps what the planner derives from it small. None may stand between the loops of a nest."""
        home = next((loop for loop in reversed(around) if loop.counter in bound.variables), None)
        if home and (home.combine is not Combine.SERIAL or len(find(home, For)) == 2):
            return bound
        names = self._names.setdefault(home.counter if home else None, {})
        if bound not in names:
            names[bound] = self.setting.counter("bound")
        return index(names[bound])

    def _definitions(self, home: Var | None) -> Block:
        return tuple(Assign(variable, value) for value, variable in self._names.pop(home, {}).items())


def _range(loop: For, margins: Sequence[Poly]) -> tuple[Poly, Poly]:
    starts, stops = [loop.start], [loop.stop]
    for margin in margins:
        weight = dict(margin.terms)[loop.counter,]
        rest = margin - weight * index(loop.counter)
        if weight > 0:
            starts.append((weight - 1 - rest) // weight)
        else:
            stops.append(rest // -weight + 1)
    return (maximum(*starts), minimum(*stops)) if margins else (loop.start, loop.stop)


def _shared(margins: Margins) -> list[Poly]:
    first, *others = margins.values()
    return [margin for margin in first if all(margin in other for other in others)]


def _without(margins: Margins, settled: Sequence[Poly]) -> Margins:
    return {unit: [margin for margin in own if margin not in settled] for unit, own in margins.items()}
