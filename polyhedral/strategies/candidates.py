"""The schedules worth pricing for a nest: register tiles, each in a few arrangements of the loops around it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from mdhcc.polyhedral.accumulations import splits
from mdhcc.polyhedral.channels import MOST_CHANNELS
from mdhcc.polyhedral.lockstep import diverges, varying_variables, waits_for_all
from mdhcc.polyhedral.model.dataflow import assigned, statements
from mdhcc.polyhedral.model.memory import Element, gathers
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import For, Local, Repeat
from mdhcc.polyhedral.nests import is_box, loop_name
from mdhcc.polyhedral.operands import Operand
from mdhcc.polyhedral.schedule import Level, Pack, Schedule
from mdhcc.polyhedral.strategies.profile import Access, Profile
from mdhcc.polyhedral.strategies.sizes import UNKNOWN_TRIPS

_SHAPES = ((6, 4), (4, 4), (2, 4), (8, 3), (4, 3), (8, 2), (6, 2), (4, 2), (12, 1), (8, 1), (4, 1))
"""Rows and vectors of a register tile."""
_TALL_SHAPES = ((14, 2), (12, 2))
"""For rows that lie a constant apart."""
_TWO_ROWS = ((2, 1),)
_ROW_SHAPES = (8, 4, 2, 1)
_PAIR_SHAPES = ((6, 4), (4, 4), (4, 3), (3, 3), (2, 2))
"""Rows and columns, where the lanes run along a reduction, or along no more than one vector."""
_MOST_OPERATIONS, _SHORT_BODY = 320, 24
"""In the unrolled body."""
_MOST_SLIDING = 8
"""Vectors of a filter's results in one tile."""
_GATHER, _SCATTER = 14, 3
_SHORT_LOOP, _SHORT_ROW = 9, 32
_PANEL_DEPTH, _SLIVER_DEPTH, _STREAMS, _PLANE_ROWS = 512, 128, 8, 64
"""Iterations in tiles that stay in the second cache, in the first, within the prefetchers' reach, and of a stencil."""


@dataclass(frozen=True)
class RegisterTile:
    vector: str | None
    copies: Mapping[str, int]
    rows: tuple[str, ...] = ()

    def count(self, dimensions: Iterable[str]) -> int:
        """How many copies there are of what varies along these."""
        return math.prod(self.copies.get(name, 1) for name in dimensions)


def candidates(profile: Profile) -> Iterator[Schedule]:
    """None has threads yet."""
    for shape in _register_tiles(profile):
        for tile, reductions in _reduction_orders(profile, shape):
            unrolled = tuple((name, tile.copies[name]) for name in profile.loops if tile.copies.get(name, 1) > 1)
            if unrolled and not fits_registers(profile, tile):
                continue
            for levels, packs in _arrangements(profile, tile, reductions):
                compact = not unrolled or operations(profile, tile, packs) <= _MOST_OPERATIONS
                if compact and not any(_is_idle(profile, level, packs) for level in levels):
                    yield Schedule(levels, vector=tile.vector, unrolled=unrolled, packs=packs)


def _is_idle(profile: Profile, level: Level, packs: Sequence[Pack]) -> bool:
    """Whether it is a single tile that holds no pack."""
    single = level.tile and (profile.known_extent(level.loop) or math.inf) <= level.tile
    return bool(single) and not packs


def threaded(profile: Profile) -> Iterator[tuple[str, ...]]:
    """The sets of dimensions that threads may share."""
    chosen: list[str] = []
    for name in profile.independent:
        if not profile.chains and _is_short_row(profile, name) and not all(map(profile.known_extent, chosen)):
            break
        if len(chosen) < 3 and math.prod(profile.known_extent(other) or 1 for other in chosen) < 256:
            chosen.append(name)
    if chosen:
        yield tuple(chosen)
    for name in profile.reduced[:1]:
        regroups = all(each.operator.exact or not profile.exact for each in profile.accumulations)
        if regroups and splits(profile.nest, profile.loops[name], profile.accumulations, profile.twins):
            yield (name,)


def _is_short_row(profile: Profile, name: str) -> bool:
    """Uncut, its vectors are known and need no loop."""
    return name == profile.free[-1] and (profile.known_extent(name) or math.inf) <= _SHORT_ROW


def _register_tiles(profile: Profile) -> Iterator[RegisterTile]:
    together = [name for name in profile.loops if _runs_in_lockstep(profile, name)]
    contiguous = [n for n in together if any(_is_near(a, profile.loops[n]) for a in profile.accesses)]
    if not contiguous and profile.nest.inner:  # as along structs: outer lanes gather only once for all inner iterations
        contiguous = [name for name in together if name == loop_name(profile.nest.outer[-1])]
    contiguous += [name for name in profile.folded[-1:] if name in together and name not in contiguous]
    vectors = [name for name in contiguous or together[-1:] if profile.lanes[name] > 1]
    vectors += [name for name in _across_filters(profile, together) if name not in vectors]
    choices: Sequence[str | None] = vectors if vectors else [None]
    for vector in choices:
        rows = _row_dimensions(profile, [name for name in together if name != vector])
        if profile.is_narrow(vector) and not profile.chains:  # a value takes several registers already
            planes = {row: count for row in rows if 0 < (count := profile.known_extent(row) or 0) <= MOST_CHANNELS}
            yield RegisterTile(vector, {})
            yield from (RegisterTile(vector, {row: count}, (row,)) for row, count in planes.items())
            continue
        for width in _ROW_SHAPES if vector and not _sums_gathers(profile, vector) else (1,):
            yield _balanced(profile, vector, width, {})
        for row in rows:
            if _is_loaded(profile, profile.loops[row]) and row in profile.free:  # each row has an edge of its own
                yield from (_balanced(profile, vector, width, {row: 2}) for width in ((2, 1) if vector else (1,)))
                continue
            for height, width in _SHAPES + _TALL_SHAPES * _is_dense(profile, row) + _TWO_ROWS * (not profile.chains):
                if width == 1 or (vector in profile.free) or (vector and (height, width) == (4, 2)):
                    tiles = (_balanced(profile, vector, width, {row: count}) for count in (height, height - 1))
                    yield from [tile for tile in tiles if fits_registers(profile, tile)][:1]
        if vector not in profile.free or (profile.known_extent(vector) or math.inf) <= profile.lanes[vector]:
            for pair in combinations([row for row in rows if row in profile.free], 2):
                for shape in _PAIR_SHAPES:
                    yield _balanced(profile, vector, 1, dict(zip(pair, shape, strict=True)))


def _sums_gathers(profile: Profile, name: str) -> bool:
    """The loads then take far longer than the sum, and more copies only leave a longer edge."""
    return name in profile.folded and any(
        gathers(each.offset, profile.loops[name].counter) for each in profile.accesses
    )


def _is_near(access: Access, loop: For) -> bool:
    return access.is_contiguous(loop) or access.channels(loop) > 0


def _is_dense(profile: Profile, row: str) -> bool:
    """Whether the copies along it load at constant distances, even at the edge."""
    slopes = (access.slope(profile.loops[row]) for access in profile.accesses if access.site.in_body)
    return bool(profile.windows or profile.known_extent(row)) and all(s and s.value is not None for s in slopes)


def _across_filters(profile: Profile, names: Sequence[str]) -> list[str]:
    """Where windows slide, the innermost dimension that only picks the weights. Packed, those fill whole vectors."""
    loads = [access for access in profile.accesses if access.site.in_body and not access.stores]
    sliding = [a for a in loads if any({*pair} <= a.dimensions for pair in profile.windows)]
    apart = (name for name in names if name in profile.free and not any(name in a.dimensions for a in sliding))
    return [name for name in apart if sliding and profile.lanes[name] > 1][-1:]


def _runs_in_lockstep(profile: Profile, name: str) -> bool:
    """Whether its iterations can share all loops within, and keep the order that its reductions need."""
    loop = profile.loops[name]
    for each in profile.accumulations:
        folding = [other for other in profile.loops if profile.folds(other, each)]
        if name in folding and not profile.reorders(each) and (name != folding[-1] or not each.once):
            return False
    varying = varying_variables(loop.body, [loop.counter])
    inner = (s for s in statements(loop.body) if isinstance(s, For | Repeat | Local) and not waits_for_all(s, varying))
    band = profile.nest.inner if loop in profile.nest.inner else profile.nest.outer
    return not any(diverges(statement, varying) for statement in inner) and all(
        loop.counter not in other.start.variables | other.stop.variables for other in band
    )


def _row_dimensions(profile: Profile, names: Sequence[str]) -> list[str]:
    """Those along which copies share a load or hide a wait. Of those alike, the innermost stands for all.

    In a spelt-out stencil the outermost does: copies across planes leave each plane one long run to read.
    """
    found = {}
    for name in names if profile.chains or profile.load_share(((names[-1], 2),) if names else ()) == 1 else names[::-1]:
        in_body = [access for access in profile.accesses if access.site.in_body and not access.stores]
        pattern = tuple(name in access.dimensions for access in in_body)
        hides = any(name in chain.dimensions and (chain.accumulation or chain.site.loops) for chain in profile.chains)
        if hides or (name in profile.free and (not all(pattern) or profile.load_share(((name, 2),)) < 1)):
            found[pattern, name in profile.free] = name
    return [name for name in names if name in found.values()]


def _balanced(profile: Profile, vector: str | None, width: int, rows: Mapping[str, int]) -> RegisterTile:
    """With no more copies than cut a known extent into as few strips."""
    copies = {**rows, **({vector: width} if vector else {})}
    for name, count in copies.items():
        if extent := profile.known_extent(name):
            units = max(math.ceil(extent / (profile.lanes[name] if name == vector else 1)), 1)
            copies[name] = math.ceil(units / math.ceil(units / count))
    return RegisterTile(vector, copies, tuple(rows))


def _reduction_orders(profile: Profile, tile: RegisterTile) -> Iterator[tuple[RegisterTile, list[str]]]:
    """The last may be unrolled whole: a short one, or a filter's rows, which then share loads with the tile's."""
    order = profile.folded
    if not order:
        yield tile, order
        return
    movable = all(map(profile.reorders, profile.accumulations))
    inner = set(map(loop_name, profile.nest.inner))
    lasts = [order[-1]]
    if movable and tile.vector in order:
        lasts = [tile.vector]
    elif movable:
        lasts += [name for name in order[:-1] if any((name, row) in profile.windows for row in tile.rows)]
    for last in lasts:
        moved = sorted(order, key=lambda name: (name in inner, name == last))
        looping, most = last, _SHORT_LOOP
        if len(moved) > 1 and profile.is_narrow(last) and profile.known_extent(last) == profile.lanes[last]:
            looping, most = moved[-2], _SHORT_ROW  # each row of a block takes an instruction or two
        extent = profile.known_extent(looping) or 0
        if looping not in tile.copies and 1 < extent <= most and _runs_in_lockstep(profile, looping):
            yield replace(tile, copies={**tile.copies, looping: extent}), moved
        else:
            yield tile, moved


def fits_registers(profile: Profile, tile: RegisterTile) -> bool:
    chains = [chain for chain in profile.chains if chain.site.in_body and (chain.accumulation or chain.site.loops)]
    if not chains:  # In a lone loop, copies save only its own overhead.
        return tile.count(tile.copies) <= 4 and (len(profile.loops) > 1 or operations(profile, tile, ()) <= _SHORT_BODY)
    deepest = max(len(chain.site.loops) for chain in chains)
    held = sum(len(c.reduce.targets) * tile.count(c.dimensions) for c in chains if len(c.site.loops) == deepest)
    held *= 2 if profile.is_narrow(tile.vector) else 1
    sides = sorted(count for name, count in tile.copies.items() if name in (tile.vector, *tile.rows))[-2:]
    temporaries = min(sum(a.cost for a in profile.arithmetic if a.site.in_body and len(a.site.loops) == deepest), 3)
    sliding = {name for _, name in profile.windows}
    if tile.vector in sliding and sliding.intersection(tile.rows) and held > _MOST_SLIDING:
        return False  # a stencil's rows also hold the weights, and the loads that they share
    taps = tile.count(window for window, name in profile.windows if name in tile.rows and tile.vector not in sliding)
    if taps > 1 and held + taps * tile.count([tile.vector or ""]) >= profile.machine.registers * 9 // 8:
        return False  # rows that share their loads hold every tap's weights, bar a few that stay in memory
    # With none to spare, gcc spills.
    return held + (sides[0] if len(sides) > 1 else 0) + temporaries < profile.machine.registers


def operations(profile: Profile, tile: RegisterTile, packs: Sequence[Pack]) -> float:
    """In the unrolled body. A gather is spelt out lane by lane, and the copies of a scatter share a loop."""
    total = sum(each.cost * tile.count(each.dimensions) for each in profile.arithmetic)
    for access in profile.accesses:
        lanes = 1
        if tile.vector in access.dimensions and not any(pack.array == str(access.element.array) for pack in packs):
            apart = _SCATTER * (3 if access.accumulation else 1) if access.stores else _GATHER
            lanes = 1 if access.is_contiguous(profile.loops[tile.vector]) else apart
            if profile.interleaves(access, tile.vector, tile.copies):
                lanes = 2
        total += tile.count(access.dimensions) * lanes
    return total


Arrangement = tuple[tuple[Level, ...], tuple[Pack, ...]]


def _arrangements(profile: Profile, tile: RegisterTile, reductions: Sequence[str]) -> Iterator[Arrangement]:
    vector = tile.vector if tile.vector in profile.free else None
    rows = [name for name in tile.rows if name in profile.free]
    others = [name for name in profile.free if name != vector and name not in rows]
    lanes = [vector] if vector else []
    rectangular = all(_is_steady(profile, loop) for loop in profile.loops.values())
    orders = [[name for name in profile.free if name != vector] + lanes, others + rows + lanes, others + lanes + rows]
    if not rectangular or not _bands_kept(profile, orders[0] + list(reductions)):
        yield Schedule.plain(profile.nest).levels, ()
        return
    shares_rows = not profile.chains and any(profile.load_share(((name, 2),)) < 1 for name in rows)
    for order in dict.fromkeys(map(tuple, orders[: 2 if shares_rows else None])):
        yield _levels(*order, *reductions), ()
    if len(profile.free) > 2 and not reductions:
        yield (Level(orders[0][-2], _PLANE_ROWS), *_levels(*orders[0])), ()
    if reductions and reductions[0] != tile.vector and vector:
        yield (*_levels(*others), Level(reductions[0], _STREAMS), *_levels(*rows, vector, *reductions)), ()
        if rows and not others:
            yield (Level(reductions[0], _SLIVER_DEPTH), *_levels(vector, *rows, *reductions)), ()
    if tile.vector and not profile.is_narrow(tile.vector):  # a pack would hold the operands widened
        yield from _packed(profile, tile, orders[0], others, reductions)


def _is_steady(profile: Profile, loop: For) -> bool:
    """Whether it has one range throughout the nest: that of a parameter, or of data that were loaded before."""
    return profile.sizes.extents[loop.counter] == loop.extent or _is_loaded(profile, loop)


def _is_loaded(profile: Profile, loop: For) -> bool:
    is_unknown = profile.sizes.extents[loop.counter].value == UNKNOWN_TRIPS != loop.extent.value and not loop.typical
    return is_unknown and not find((loop.start, loop.stop), Element) and is_box(loop, assigned(profile.nest.loops[:1]))


def _bands_kept(profile: Profile, order: Sequence[str]) -> bool:
    return set(order[: len(profile.nest.outer)]) == set(map(loop_name, profile.nest.outer))


def _packed(
    profile: Profile, tile: RegisterTile, order: Sequence[str], others: Sequence[str], reductions: Sequence[str]
) -> Iterator[Arrangement]:
    """The operands that vary along the lanes are packed, wherever some other loop then reuses them."""
    vector = tile.vector
    assert vector
    panels = [operand for operand in profile.operands if _uses(profile, operand, vector) and _reusers(profile, operand)]
    if not panels:
        return
    if all(profile.known_extent(name) for name in profile.loops if any(_uses(profile, p, name) for p in panels)):
        yield _levels(*order, *reductions), _packs(panels, None)
        if slivers := [each for each in profile.operands if not _uses(profile, each, vector)]:
            last = max((name for name in order if _uses(profile, slivers[0], name)), key=order.index, default=None)
            yield (
                _levels(*order, *reductions),
                _packs(panels, None) + _packs(slivers[:1], Level(last) if last else None),
            )
    if vector not in profile.free:
        if reductions[0] == vector:
            depth = Level(vector, _PANEL_DEPTH * 2)
            yield (depth, *_levels(*order, *reductions)), ()
            for panel in panels:
                yield (depth, *_levels(*order, *reductions)), _packs([panel], depth)
        return
    if strip := [panel for panel in panels if _reusers(profile, panel) <= set(reductions)]:
        yield _levels(*order, *reductions), _packs(strip, Level(order[-1]))
    yield from _shared_panels(profile, tile, panels, others, reductions)


def _shared_panels(
    profile: Profile, tile: RegisterTile, panels: Sequence[Operand], others: Sequence[str], reductions: Sequence[str]
) -> Iterator[Arrangement]:
    """The reduction is tiled, so that the panels which other free loops reuse stay in a cache."""
    vector = tile.vector
    assert vector
    rows = [name for name in tile.rows if name in profile.free]
    batch = [name for name in others if all(_uses(profile, panel, name) for panel in panels)]
    reusing = [name for name in others if name not in batch] + rows
    shared = [panel for panel in panels if not _reusers(profile, panel).isdisjoint(reusing)]
    if not shared or not reductions:
        return
    rest = math.prod(profile.known_extent(name) or 3 for name in reductions[1:])
    sliver = Level(reductions[0], _SLIVER_DEPTH * (2 if rest == 1 else 1))
    yield (*_levels(*batch), sliver, *_levels(vector, *reusing, *reductions)), _packs(shared, Level(vector))
    step = profile.lanes[vector] * tile.copies[vector]

    def panel_of(points: int) -> tuple[tuple[Level, ...], tuple[Pack, ...]]:
        """As wide as fills half of the second cache."""
        iterations = 1 << max(points // rest - 1, 0).bit_length()
        column = iterations * rest * sum(panel.value.type.size for panel in shared)
        depth = Level(reductions[0], iterations)
        width = Level(vector, max(profile.machine.l2_bytes // 2 // column // step, 1) * step)
        return (*_levels(*batch), width, depth, *_levels(*reusing, vector, *reductions)), _packs(shared, depth)

    # Between tiles, a nest's own variables wait in a table, which deeper tiles visit less.
    yield panel_of(_PANEL_DEPTH * (2 if profile.nest.inner and profile.machine.l2_bytes >= 1 << 20 else 1))
    names = {str(panel.source.array) for panel in shared}
    others_by_row = [o for o in profile.operands if rows and _uses(profile, o, rows[-1])]
    if slivers := [operand for operand in others_by_row if str(operand.source.array) not in names]:
        levels, packs = panel_of(_PANEL_DEPTH // 2)
        yield levels, packs + _packs(slivers, Level(rows[-1]))


def _levels(*names: str) -> tuple[Level, ...]:
    return tuple(map(Level, names))


def _packs(operands: Sequence[Operand], within: Level | None) -> tuple[Pack, ...]:
    return tuple(dict.fromkeys(Pack(str(operand.source.array), within) for operand in operands))


def _uses(profile: Profile, operand: Operand, name: str) -> bool:
    return profile.loops[name].counter in operand.value.variables


def _reusers(profile: Profile, operand: Operand) -> set[str]:
    return {name for name in profile.loops if not _uses(profile, operand, name)}
