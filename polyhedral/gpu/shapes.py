"""What the default mappings ask about a nest, and how they share out a work-group."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from mdhcc.polyhedral.analysis.effects import Effects, size
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu.grid_nests import GridNest, nested
from mdhcc.polyhedral.gpu.mapping import UNITS, Cut, Split, Staging
from mdhcc.polyhedral.lockstep import varying_variables
from mdhcc.polyhedral.model.dataflow import assigned, loads, operands, statements, stores, targets
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Expr, Op, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, Local, Repeat
from mdhcc.polyhedral.nests import is_box, volume
from mdhcc.polyhedral.operands import always_evaluated, slides

GROUP_ITEMS = 256
"""Work-items, where nothing speaks for another number."""
HEAVY = 1500
"""The size of code that gains nothing from copies."""
_SHORTEST_SHARE = 16
"""Iterations of a split reduction for each work-item."""
_SHORTEST_PART = 8
"""Of a split reduction, in steps through local memory."""
_UNROLL = 8
_LONGEST_SIDE, _LONGEST_WINDOW = 11, 64
"""Iterations of constant reduction loops that are unrolled whole."""
_LIGHT = 400
_MOST_UNITS = 256
_MOST_WASTE = 1.34

Shares = Sequence[tuple[str, int]]
"""Fields of `Cut`, each with a power of two."""


@dataclass(frozen=True)
class Shape:
    nest: GridNest
    device: Device
    scop: Scop

    @cached_property
    def work(self) -> Block:
        """What runs most often."""
        return self.nest.body or self.nest.finish

    @cached_property
    def by_contiguity(self) -> list[For]:
        """The free loops. Neighbouring lanes do best to differ in the first."""
        nest = self.nest
        accesses = stores(nest.finish) * 2 + loads(nest.finish) + self.streams * 8

        def strides(loop: For) -> tuple[int, int]:
            slopes = [element.offset.slope(loop.counter) for element in stores(nest.finish)]
            steps = [abs(slope.value) for slope in slopes if slope is not None and slope.value]
            return -sum(is_contiguous(element, loop) for element in accesses), min(steps, default=1 << 62)

        return sorted(nest.free, key=lambda loop: (strides(loop), -nest.free.index(loop)))

    @cached_property
    def streams(self) -> list[Element]:
        """The body's accesses that nothing reuses."""
        nest = self.nest
        elements = dict.fromkeys(loads(nest.body) + stores(nest.body))
        long = [loop for loop in nest.loops if _is_long(loop)]
        changing = {loop: varying_variables(nest.setup + nest.body, [loop.counter]) for loop in long}
        return [e for e in elements if all(e.variables & changing[loop] for loop in long)]

    @cached_property
    def sure_loads(self) -> list[Element]:
        """Those that every iteration of the body makes."""
        return _sure_loads(self.nest.body)

    @cached_property
    def window(self) -> tuple[For, ...]:
        return window_of(self.nest)

    @cached_property
    def sliding(self) -> list[For]:
        """The free loops whose neighbouring iterations load the same elements, outermost first."""

        def follows_window(element: Element, loop: For) -> bool:
            slopes = [element.offset.slope(each.counter) for each in self.window]
            return loop.counter in element.variables and element.offset.slope(loop.counter) in slopes

        return [
            loop
            for loop in self.nest.free
            if slides(self.work, {loop.counter}, None) or any(follows_window(e, loop) for e in loads(self.work))
        ]

    @cached_property
    def may_copy(self) -> bool:
        """Whether a work-item may take several points, of which those past an edge repeat the last one's gathering."""
        return self._is_regular and self.nest.inside == TRUE and not self.disturbed

    @cached_property
    def may_overreach(self) -> bool:
        """Whether the points of the box that are not `inside` may gather too: they load only what the others do."""
        nest = self.nest
        if not self._is_regular or nest.inside == TRUE:
            return self._is_regular
        gathering = nest.setup + nest.body
        sure, changing = _sure_loads(gathering), assigned(gathering)
        direct = [e for e in sure if not find(e.offset, Element) and e.variables.isdisjoint(changing)]
        return all(element in direct and nest.fills(element.variables) for element in set(loads(gathering)))

    @cached_property
    def enclosing(self) -> Shape | None:
        """Itself, or else with one range for the outermost reduction that covers those of all points."""
        nest, ranges = self.nest, [*map(Range.of, self.nest.free)]
        loop, *inner = nest.reduced
        if nest.is_box(loop):
            return self
        bounds = [extreme(bound, ranges) for bound in (loop.start, loop.stop) for extreme in (least, greatest)]
        found = [bound for bound in bounds if bound is not None and not find(bound, Element)]
        if len(found) < len(bounds) or nest.inside != TRUE:
            return None
        return replace(self, nest=replace(nest, reduced=(replace(loop, start=found[0], stop=found[-1]), *inner)))

    @cached_property
    def disturbed(self) -> list[Element]:
        """What the gathering loads from arrays that the nest stores to, if only elsewhere."""
        effects = Effects.of(self.nest.as_block, self.scop.twins)
        return [element for element in loads(self.nest.setup + self.nest.body) if effects.write(element.array)]

    @cached_property
    def _is_regular(self) -> bool:
        """Whether all points run the same loops, and store nothing until they finish."""
        nest, changing = self.nest, assigned(self.nest.as_block)
        return not stores(nest.body) and not any(
            isinstance(statement, Local | Repeat) or (isinstance(statement, For) and not is_box(statement, changing))
            for statement in statements(nest.setup + nested(nest.reduced, nest.body) + nest.finish)
        )

    @cached_property
    def weight(self) -> int:
        """The size of the code for one point."""
        return sum(map(size, self.work))

    @property
    def unroll(self) -> int:
        window = math.prod(loop.extent.value or 1 for loop in self.window)
        is_light = self.weight * window < _LIGHT and (jams(self.nest) or not find(self.work, For))
        return _UNROLL if is_light and self.window != self.nest.reduced else 1

    @cached_property
    def words(self) -> int:
        """The registers that one point's partial results take."""
        return sum(math.ceil(each.type.size / 4) for each in self.nest.registers)

    @cached_property
    def points(self) -> Poly:
        return volume(self.nest.free)


def _sure_loads(block: Block) -> list[Element]:
    parts = (part for statement in block for value in operands(statement) for part in always_evaluated(value))
    return [part for part in dict.fromkeys(parts) if isinstance(part, Element)]


def _is_long(loop: For) -> bool:
    return loop.extent.value is None or loop.extent.value > 1


def window_of(nest: GridNest) -> tuple[For, ...]:
    """The innermost reductions, as far as they are short enough to unroll whole."""
    window = tuple(takewhile(lambda loop: 0 < (loop.extent.value or 0) <= _LONGEST_SIDE, reversed(nest.reduced)))
    while math.prod(loop.extent.constant for loop in window) > _LONGEST_WINDOW:
        window = window[:-1]
    return window[::-1]


def jams(nest: GridNest) -> bool:
    """Whether consecutive iterations of a reduction can share the body's own loops, and still update in order."""
    loops, changing = find(nest.body, For), assigned(nested(nest.reduced, nest.body))
    registers = set(nest.registers)
    updates = [statement for statement in statements(nest.body) if registers.intersection(targets(statement))]
    last = len(updates) == 1 and updates[0] is nest.body[-1]
    return bool(loops) and last and all(is_box(loop, changing) for loop in loops) and not stores(nest.body)


def is_contiguous(element: Element, loop: For) -> bool:
    slope = element.offset.slope(loop.counter)
    return slope is not None and 0 < abs(slope.value or 0) <= 2 * element.type.size


def position(loops: Sequence[For]) -> Poly:
    """Numbers the points of their box, the last loop's the fastest."""
    steps = ((index(loop.counter) - loop.start) * volume(loops[number:]) for number, loop in enumerate(loops, 1))
    return sum(steps, index(0))


def spread(cuts: Sequence[Cut], shares: Shares, longest: int) -> list[Cut] | None:
    """Gives each factor of two to the first cut that has room. One of unknown extent has it up to `longest`."""
    result = list(cuts)
    for name in (name for name, count in shares for _ in range(count.bit_length() - 1)):
        roomy = [number for number, cut in enumerate(result) if _has_room(cut, longest, cut is result[-1])]
        open_ended = [number for number, cut in enumerate(result) if cut.extent.value is None]
        if not roomy + open_ended:
            return None
        number = (roomy + open_ended)[0]
        result[number] = replace(result[number], **{name: 2 * getattr(result[number], name)})
    return result


def _has_room(cut: Cut, longest: int, is_last: bool) -> bool:
    tile, extent = 2 * cut.tile, cut.extent.value
    within = is_last or tile <= longest
    return within and (extent is None or math.ceil(extent / tile) * tile <= _MOST_WASTE * extent)


def fill(cuts: Sequence[Cut], share: float) -> Expr:
    """That each extent holds a run, and this share of a tile."""
    least = ((cut, max(cut.run, math.ceil(cut.tile * share))) for cut in cuts if cut.tile > 1)
    return all_of(*(compare(Op.GREATER_EQUAL, cut.extent, count) for cut, count in least))


def usual_split(loop: For, cuts: Sequence[Cut], staging: Staging | None, device: Device) -> Split:
    if device.warp == 1:
        return Split(loop, 2, GROUP_ITEMS * _SHORTEST_SHARE)
    if staging:
        return Split(loop, 3, _SHORTEST_PART * staging.depth)
    return Split(loop, 8, next((cut.items * _SHORTEST_SHARE for cut in cuts if loop in cut.loops), 1))


def occupies(count: Poly, per_unit: float) -> Expr:
    """That there are so many for each compute unit. For constants, it is decided wherever any device would agree."""
    if count.value is not None and not 2 * per_unit <= count.value < _MOST_UNITS * per_unit:
        return TRUE if count.value > 2 * per_unit else FALSE
    return compare(Op.GREATER_EQUAL, count * 4, index(UNITS) * round(4 * per_unit))
