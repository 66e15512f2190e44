"""The loops of a schedule, a level at a time, with what stands between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from functools import partial

from mdhcc.backends.lowering.carry import Carry
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.lane_sums import LaneSums
from mdhcc.backends.lowering.packs import pack
from mdhcc.backends.lowering.registers import promotions
from mdhcc.backends.lowering.row_ends import does_without_masks, in_whole_vectors
from mdhcc.backends.lowering.shortcuts import peeled, with_interior, with_unit_strides
from mdhcc.backends.lowering.space import Space, Window
from mdhcc.backends.lowering.strips import Edge, Strip, bare_strips, strip_loop, sums_gathers
from mdhcc.backends.lowering.threads import Grid
from mdhcc.polyhedral.accumulations import accumulations
from mdhcc.polyhedral.interiors import Core, core, whole_range
from mdhcc.polyhedral.lockstep import Whole, fits_in_lanes
from mdhcc.polyhedral.model.dataflow import assigned, loads
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For, guarded
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.operands import Operand, packable
from mdhcc.polyhedral.schedule import Level, Schedule


@dataclass(frozen=True)
class _Place:
    """What the levels so far have settled."""

    space: Space
    body: Block
    isolating: tuple[str, ...]
    """The dimensions whose full tiles are yet to be told from the others."""
    first_tile: Expr = TRUE
    last_tile: Expr = TRUE
    """Of the inner loops."""


class LevelWriter:
    def __init__(
        self, nest: Nest, schedule: Schedule, strips: Mapping[str, Strip], grid: Grid | None, context: Context
    ):
        self._schedule, self._strips, self._grid, self._context = schedule, strips, grid, context
        self._levels = levels = schedule.levels
        self._space = Space.of(nest, schedule)
        self._inner = set(map(loop_name, nest.inner))
        self._outer_depth = 1 + max(n for n, level in enumerate(levels) if level.loop not in self._inner)
        self._inner_depth = min((n for n, level in enumerate(levels) if level.loop in self._inner), default=len(levels))
        self._grid_depth = (
            0
            if nest.permutes or not grid
            else min(n for n, level in enumerate(levels) if level.loop in schedule.parallel)
        )
        self._found = [] if schedule.skews else accumulations(nest, context.twins)
        self._promotions = list(promotions(nest, self._found, schedule, self._space, self._grid_depth, context))
        folding = {counter for each in self._found for counter in each.folded}
        free = [n for n, level in enumerate(levels) if self._space.counter(level.loop) not in folding]
        self._interior_depth = max([*free, self._outer_depth - 1 if nest.inner else -1]) + 1 or len(levels)
        self._packs = self._packed_operands(nest)
        blocks = substitute((nest.prologue, nest.body, nest.epilogue), self._space.originals)
        for promotion in self._promotions:
            blocks = promotion.redirect(blocks)
        self._nest = nest.with_blocks(*blocks)
        self._changing = assigned(nest.loops[:1])
        self._carry = Carry(self._nest, context)
        self._whole = {loop.counter: whole_range(loop) for loop in nest.loops if loop.whole}
        self._peeling_depth = self._lanes_to_peel()
        self._sums_depth, self._lasting_sums = self._sums_across_rows()

    def block(self, windows: Mapping[str, Window] | None = None) -> Block:
        place = _Place(replace(self._space, windows=windows or {}), self._nest.body, self._schedule.isolated)
        return guarded(self._space.conditions[0], self._carry.allocated(self._inside(0, place)))

    def _packed_operands(self, nest: Nest) -> Mapping[int, list[Operand]]:
        """By the number of the first level after the pack."""
        packs = defaultdict(list)
        if self._schedule.packs:
            depths = {p.array: self._levels.index(p.within) + 1 if p.within else 0 for p in self._schedule.packs}
            for operand in packable(nest, self._context.twins):
                if str(operand.source.array) in depths:
                    packs[depths[str(operand.source.array)]].append(operand)
        return packs

    def _lanes_to_peel(self) -> int | None:
        """Their level, if its strips index no pack and no table, and hold no loops but a window that clamps."""
        name = self._schedule.vector or ""
        if name not in self._strips or self._packs or self._inner_depth < self._outer_depth:
            return None
        depth, body = self._levels.index(Level(name)), self._nest.body
        if depth + 1 == len(self._levels) and not find(body, For):
            return depth
        clamps = any(element.offset.slope(self._strips[name].counter) is None for element in loads(body))
        return depth if clamps and depth + 1 == self._interior_depth else None

    def _sums_across_rows(self) -> tuple[int | None, LaneSums | None]:
        """Where the lanes' sums start, if they can last through loops around that add to the same targets."""
        strip = self._strips.get(self._schedule.vector or "")
        if not strip or sums_gathers(self._nest.body, strip.counter) or not (sums := self._lane_sums(strip)):
            return None, None
        depth = own = self._levels.index(Level(self._schedule.vector or ""))
        summed = [each for each in self._found if strip.counter in each.folded]
        limits = (promotion.depth for promotion in self._promotions if promotion.accumulation in summed)
        outermost = max(self._grid_depth, self._outer_depth if self._nest.inner else 0, *limits)
        folded = frozenset.intersection(*(each.folded for each in summed))
        while depth > outermost and self._space.counter(self._levels[depth - 1].loop) in folded:
            depth -= 1
        return (depth, sums) if depth < own else (None, None)

    def _inside(self, depth: int, place: _Place) -> Block:
        """All from the level of that number on."""
        if depth != self._grid_depth:
            return self._with_packs(depth, place)
        if self._grid:
            place = replace(place, space=replace(place.space, windows={**place.space.windows, **self._grid.windows}))
        block = self._with_packs(depth, place)
        if depth <= self._inner_depth:  # or else what is carried has to outlast the team
            block = self._carry.allocated(block)
        return self._grid.around(block) if self._grid else block

    def _with_packs(self, depth: int, place: _Place) -> Block:
        layouts = {each.array: each.layout for each in self._schedule.packs}
        packed = {
            each.value: pack(each, layouts[str(each.source.array)], place.space, self._strips, self._context)
            for each in self._packs.get(depth, ())
        }
        place = replace(place, body=substitute(place.body, {value: each.element for value, each in packed.items()}))
        block = self._between(depth, place)
        for each in packed.values():
            block = each.around(block)
        return block

    def _between(self, depth: int, place: _Place) -> Block:
        if depth == self._inner_depth < self._outer_depth:
            self._carry.lay_out(
                [name for name in place.space.ranges if name not in self._inner], place.space, self._strips
            )
        block = self._level(depth, place) if depth < len(self._levels) else place.body
        if self._lasting_sums and depth == self._sums_depth:
            block = self._lasting_sums.around(block)
        for promotion in self._promotions:
            if promotion.depth == depth:
                block = promotion.around(block)
                name = self._levels[-1 if promotion.accumulation.in_body else self._outer_depth - 1].loop
                if not place.space.is_box(name):
                    block = guarded(compare(Op.LESS, *place.space.points(name)), block)
        if depth == self._outer_depth:
            block = guarded(self._space.conditions[1], block)
            block = self._carry.enter(place.first_tile) + block + self._carry.leave(place.last_tile)
        if depth == self._interior_depth and depth - 1 != self._peeling_depth:
            block = self._with_shortcuts(block, place.space.fixed, place)
        return block

    def _with_shortcuts(self, block: Block, edged: Set[str], place: _Place) -> Block:
        """For the interior of the `edged` dimensions, and for unit strides."""
        around = [self._range(name) for name in place.space.ranges if name in edged]
        if self._strips or not _holds_rows(block):
            block = with_interior(block, around)
        if (lanes := self._strips.get(self._schedule.vector or "")) and self._schedule.vector in place.space.fixed:
            block = with_unit_strides(block, lanes.counter, self._changing)
        return block

    def _range(self, name: str) -> Range:
        """In the whole grid."""
        return self._whole.get(self._space.counter(name), self._space.ranges[name])

    def _level(self, depth: int, place: _Place) -> Block:
        name, tile = self._levels[depth].loop, self._levels[depth].tile
        if tile:
            return self._tiles(depth, name, tile, place)
        sizes = {level.loop: level.tile for level in self._levels[:depth] if level.tile}
        pending = {level.loop for level in self._levels[depth:] if level.tile}
        if tiled := {each: sizes[each] for each in place.isolating if each in sizes and each not in pending}:
            return self._isolated(depth, tiled, place)
        return self._points(depth, name, place)

    def _isolated(self, depth: int, tiles: Mapping[str, int], place: _Place) -> Block:
        """Within a partial tile nothing more is isolated, so the code grows by one copy for each test."""
        space, conditions = place.space, []
        for name in (name for name in place.space.ranges if name in tiles):
            conditions.append(space.fills(name, tiles[name]))
            space = space.filled(name, tiles[name])
        full = replace(place, space=space, isolating=tuple(name for name in place.isolating if name not in tiles))
        return guarded(all_of(*conditions), self._level(depth, full), self._level(depth, replace(place, isolating=())))

    def _points(self, depth: int, name: str, place: _Place) -> Block:
        start, stop = place.space.points(name)
        place = replace(place, space=place.space.inside(name))
        body = self._inside(depth + 1, place)
        if name not in self._strips:
            return (For(place.space.counter(name), start, stop, body),)
        strip = self._strips[name]
        if name in place.space.full:
            strip = replace(strip, edge=strip.edge if (stop - start).constant % strip.step else Edge.NONE, uncut=True)
        if depth != self._peeling_depth:
            return self._in_strips(depth, strip, start, stop, body)
        middle = core(body, self._range(name), self._changing)
        inside = middle.body if middle else body
        if depth + 1 == self._interior_depth:
            needs_interior = middle is None or find(body, For)  # a window's rows share loads only there
            inside = self._with_shortcuts(inside, place.space.fixed if needs_interior else set(), place)
        row = For(strip.counter, start, stop, body)
        if self._is_pointwise(strip) and does_without_masks(replace(row, body=inside), strip.lanes, self._context):
            lanes = partial(self._in_strips, depth, replace(strip, edge=Edge.OVERLAP), body=inside)
            return in_whole_vectors(row, middle or Core(start, stop, body), strip.lanes, lanes, self._context)
        if middle is None:
            return self._in_strips(depth, strip, start, stop, inside)
        lanes = partial(self._in_strips, depth, replace(strip, edge=Edge.REMAINDER), body=inside)
        return peeled(row, middle, lanes, self._context)

    def _is_pointwise(self, strip: Strip) -> bool:
        """Whether its lanes are independent, and may not fill the last vector."""
        return strip.lanes > 1 and strip.edge is not Edge.NONE and strip.independent and not self._found

    def _in_strips(self, depth: int, strip: Strip, start: Poly, stop: Poly, body: Block) -> Block:
        if not self._nest.permutes and depth + 1 == len(self._levels) and strip.lanes == 1:
            body = (Whole(body),)
        if strip.lanes > 1 and depth >= self._interior_depth:
            body = with_unit_strides(body, strip.counter, self._changing)
        if self._lasting_sums and self._levels[depth].loop == self._schedule.vector:
            return bare_strips(strip, start, stop, body, self._context, self._lasting_sums)
        return strip_loop(strip, start, stop, body, self._context, self._lane_sums(strip))

    def _tiles(self, depth: int, name: str, tile: int, place: _Place) -> Block:
        window, counter = place.space.window(name), self._context.counter(f"{name} tile")
        start, stop = index(counter), window.stop
        naming, end = self._context.named(f"{name} stop", minimum(start + tile, stop))
        place = replace(place, space=place.space.narrowed(name, Window(start, end, minimum(window.capacity, tile))))
        if name in self._inner and depth < self._outer_depth:
            stop = maximum(stop, window.start + 1)  # the prologue and the epilogue run around no iterations too
            first = all_of(place.first_tile, compare(Op.EQUAL, start, window.start))
            place = replace(
                place, first_tile=first, last_tile=all_of(place.last_tile, compare(Op.GREATER_EQUAL, end, window.stop))
            )
        return (For(counter, window.start, stop, naming + self._inside(depth + 1, place), step=tile),)

    def _lane_sums(self, strip: Strip) -> LaneSums | None:
        registers = {promotion.accumulation: promotion.registers for promotion in self._promotions}
        operators, copies = {}, strip.copies
        for each in self._found:
            targets = registers.get(each, each.targets)
            in_registers = all(isinstance(target, Var) and fits_in_lanes(target.type) for target in targets)
            if strip.counter in each.folded and each.operator.reorders(self._context.exact) and in_registers:
                operators[targets] = each.operator
                if any(other.counter not in each.folded for other in self._strips.values()):
                    copies = 1  # the other dimension has chains enough
        return (
            LaneSums(operators, strip.lanes, copies, self._context) if operators and strip.lanes * copies > 1 else None
        )


def _holds_rows(block: Block) -> bool:
    """Whether it has independent loops of its own, before which a clamp is settled once."""
    return any(loop.combine is Combine.CONCATENATE and loop.extent.value is None for loop in find(block, For))
