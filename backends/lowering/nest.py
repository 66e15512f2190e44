"""One nest under one schedule, as loops of the IR."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from mdhcc.backends.ir import Prefetch
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.jam import may_repeat, reads_back
from mdhcc.backends.lowering.levels import LevelWriter
from mdhcc.backends.lowering.partials import Partials
from mdhcc.backends.lowering.parts import in_parts
from mdhcc.backends.lowering.prefetches import marked
from mdhcc.backends.lowering.space import Space
from mdhcc.backends.lowering.strips import Edge, Strip
from mdhcc.backends.lowering.threads import Cut, Grid
from mdhcc.polyhedral.accumulations import accumulations, splits
from mdhcc.polyhedral.lockstep import lane_count
from mdhcc.polyhedral.model.dataflow import assigned, loads, statements
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import gathers
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.statements import Block, Combine, For, Repeat
from mdhcc.polyhedral.narrow_rows import fitted
from mdhcc.polyhedral.nests import Nest
from mdhcc.polyhedral.operands import packable, slides
from mdhcc.polyhedral.ragged import rows_of
from mdhcc.polyhedral.schedule import Level, Schedule
from mdhcc.polyhedral.widths import lanes_along

_REPACKING = 32
"""What packing an operand once more costs, in iterations of a loop that reuses it."""
_WINDOW = 9
"""Iterations of a filter's loop."""


def lower_nest(nest: Nest, schedule: Schedule, threads: Poly, context: Context) -> Block:
    """The nest's rectangular loops are not empty."""
    if schedule.vector and not schedule.skews:
        machine = fitted(context.machine, nest, nest.loop(schedule.vector))
        if machine != context.machine:
            context = replace(context, machine=machine)
            return in_parts(lower_nest(nest, schedule, threads, context), context)
    if schedule.packs:
        schedule = _with_whole_strips(schedule, _strips(nest, schedule, context))
    if schedule.prefetches:
        nest = marked(nest, schedule, _strips(nest, schedule, context), context)
    found = accumulations(nest, context.twins)
    carrying = {counter for each in found for counter in each.folded | each.scattered}
    summed = [name for name in schedule.parallel if nest.loop(name).counter in carrying]
    if threads.value == 1:
        schedule = replace(schedule, parallel=())
    elif summed and not schedule.skews and splits(nest, nest.loop(summed[0]), found, context.twins):
        return _with_partials(nest, replace(schedule, parallel=(summed[0],)), threads, context)
    else:
        schedule = replace(schedule, parallel=tuple(name for name in schedule.parallel if name not in summed))
    strips = _strips(nest, schedule, context)
    grid = _grid(nest, schedule, strips, threads, context) if schedule.parallel else None
    return (grid.setup if grid else ()) + LevelWriter(nest, schedule, strips, grid, context).block()


def _with_whole_strips(schedule: Schedule, strips: Mapping[str, Strip]) -> Schedule:
    """A pack is laid out in strips, so no tile may end inside one."""

    def rounded(level: Level) -> Level:
        step = strips[level.loop].step if level.loop in strips else 1
        return replace(level, tile=math.ceil(level.tile / step) * step) if level.tile else level

    packs = tuple(replace(pack, within=pack.within and rounded(pack.within)) for pack in schedule.packs)
    return replace(schedule, levels=tuple(map(rounded, schedule.levels)), packs=packs)


def _with_partials(nest: Nest, schedule: Schedule, threads: Poly, context: Context) -> Block:
    grid = _grid(nest, schedule, _strips(nest, schedule, context), threads, context)
    found = accumulations(nest, context.twins)
    partials = Partials(nest, nest.loop(schedule.parallel[0]), found, grid.part, grid.parts, context)
    gathering = partials.gathering()
    writer = LevelWriter(gathering, schedule, _strips(gathering, schedule, context), None, context)
    return grid.setup + partials.around(grid.around(writer.block(grid.windows), first=partials.clear()))


def _strips(nest: Nest, schedule: Schedule, context: Context) -> dict[str, Strip]:
    """What the loops may do in lock-step shows in their plain form."""
    copies = dict(schedule.unrolled)
    space = Space.of(nest, schedule)
    names = [name for name in space.ranges if name == schedule.vector or copies.get(name, 1) > 1]
    if not names:
        return {}
    plain = LevelWriter(nest, replace(schedule, packs=(), isolated=()), {}, None, context).block()
    plain = rewrite(plain, lambda node: () if isinstance(node, Prefetch) else node)
    bodies = {loop.counter: loop.body for loop in statements(plain) if isinstance(loop, For)}
    vector = space.counter(schedule.vector) if schedule.vector else None
    sliding = slides(nest.body, {space.counter(name) for name in names}, vector)
    strips = {}
    for name in names:
        counter = space.counter(name)
        lanes = lane_count(bodies[counter], counter, context.machine.vector_bytes) if counter == vector else 1
        if lanes > 1 and not schedule.skews:
            lanes = lanes_along(nest, nest.loop(name), lanes, context.machine)
        step, span = lanes * copies.get(name, 1), space.ranges[name]
        tiles = [level.tile for level in schedule.levels if level.loop == name and level.tile]
        if all(size is not None and size % step == 0 for size in [(span.last + 1 - span.first).value, *tiles]):
            edge = Edge.NONE if space.is_box(name) else Edge.REMAINDER
        elif copies.get(name, 1) > 1 and space.is_box(name) and nest.permutes and _repeats(bodies[counter], counter):
            if counter == vector or not sliding:
                edge = Edge.CLAMP
            else:
                edge = Edge.SHIFT if _shifts(nest, schedule, name, context) else Edge.REMAINDER
        else:
            edge = Edge.REMAINDER
        uncut = not tiles and name not in schedule.parallel
        base, origin = context.counter(name), context.counter(name)
        if step > 1:
            spaced = not sliding and space.is_box(name) and _reads_rows_once(nest, schedule, name)
            strips[name] = Strip(counter, lanes, copies.get(name, 1), edge, uncut, nest.permutes, base, origin, spaced)
    return strips


def _repeats(body: Block, counter: Var) -> bool:
    """Whether doing some iterations twice is harmless, and saves the code of another loop."""
    return bool(find(body, For)) and may_repeat(body, counter)


def _shifts(nest: Nest, schedule: Schedule, name: str, context: Context) -> bool:
    """In a long sum, one row alone waits about as long as a strip takes. Scratch has fixed slots for the rows."""
    is_long = any(loop.combine is Combine.REDUCE and (loop.extent.value or math.inf) > _WINDOW for loop in nest.loops)
    is_packed = any(nest.loop(name).counter in each for each in _packed_along(nest, schedule, context))
    is_carried = any(level.tile for level in schedule.levels[schedule.levels.index(Level(name)) :])
    return is_long and not (schedule.skews or is_packed or is_carried or reads_back(nest.outer[-1].body, context.twins))


def _packed_along(nest: Nest, schedule: Schedule, context: Context) -> list[frozenset[Var]]:
    """The variables of each packed operand."""
    packed = {pack.array for pack in schedule.packs}
    return [each.value.variables for each in packable(nest, context.twins) if str(each.source.array) in packed]


def _reads_rows_once(nest: Nest, schedule: Schedule, name: str) -> bool:
    """As a product with a vector does. Prefetchers lose half their speed where adjacent short rows take turns."""
    if schedule.packs or schedule.prefetches or schedule.skews or not schedule.vector or not nest.permutes:
        return False
    free = [each for each, _ in schedule.unrolled if nest.loop(each).combine is Combine.CONCATENATE]
    is_scattered = any(gathers(each.offset, nest.loop(name).counter) for each in loads(nest.body))
    return free == [name] and nest.loop(schedule.vector).combine is Combine.REDUCE and not is_scattered


def _grid(nest: Nest, schedule: Schedule, strips: dict[str, Strip], threads: Poly, context: Context) -> Grid:
    space = Space.of(nest, schedule)
    shared = _packed_along(nest, schedule, context)
    cuts = []
    for name in (name for name in space.ranges if name in schedule.parallel):
        step = strips[name].step if name in strips else 1
        repacks = any(space.counter(name) not in variables for variables in shared)
        overhead = _REPACKING if repacks else strips[name].lanes - 1 if name in strips else 0
        is_free = step == 1 and not schedule.skews and nest.loop(name) == nest.loops[0]
        cuts.append(Cut(name, space.whole(name), step, overhead, rows_of(nest.loops[0]) if is_free else None))
    whole = nest.loops[:1]
    bounds = [bound for loop in find(whole, For) for bound in (loop.start, loop.stop)]
    inner = {loop.counter for loop in find(nest.body, For)}
    uneven = bool(find(whole, Repeat)) or any(bound.variables & (assigned(whole) - inner) for bound in bounds)
    return Grid(cuts, threads, uneven, context)
