"""Small changes to a nest's schedule. What comes out is well formed, but may be illegal."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import replace

from mdhcc.polyhedral.commands.fetches import advances, prefetchable
from mdhcc.polyhedral.commands.transformations import with_inner_points_last
from mdhcc.polyhedral.machine import CACHE_LINE
from mdhcc.polyhedral.schedule import Fetch, Level, Pack, Schedule
from mdhcc.polyhedral.strategies.candidates import threaded
from mdhcc.polyhedral.strategies.cycles import Shape
from mdhcc.polyhedral.strategies.profile import Profile

Move = Callable[[Schedule, Profile, random.Random], Schedule]

_FACTORS = (0.25, 0.5, 0.5, 0.67, 0.75, 1.33, 1.5, 2, 2, 4)
_COPIES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16)
_MOST_TILE_LEVELS = 4


def _resize_tile(schedule: Schedule, profile: Profile, rng: random.Random) -> Schedule:
    tiles = [level for level in schedule.levels if level.tile]
    if not tiles:
        return _add_tile(schedule, profile, rng)
    old = rng.choice(tiles)
    new = _tile(old.loop, (old.tile or 1) * rng.choice(_FACTORS), schedule, profile, rng)
    packs = tuple(replace(pack, within=new) if pack.within == old else pack for pack in schedule.packs)
    return replace(schedule, levels=tuple(new if each == old else each for each in schedule.levels), packs=packs)


def _add_tile(schedule: Schedule, profile: Profile, rng: random.Random) -> Schedule:
    steps = Shape(profile, schedule).steps
    long = [name for name in profile.loops if _extent(profile, name) >= 4 * steps[name]]
    if not long or len(schedule.levels) - len(profile.loops) >= _MOST_TILE_LEVELS:
        return schedule
    name = rng.choice(long)
    size = 2 ** rng.uniform(math.log2(2 * steps[name]), math.log2(_extent(profile, name) / 2))
    levels = list(schedule.levels)
    levels.insert(rng.randint(0, max(levels.index(Level(name)) - 1, 0)), _tile(name, size, schedule, profile, rng))
    return replace(schedule, levels=tuple(levels))


def _tile(name: str, size: float, schedule: Schedule, profile: Profile, rng: random.Random) -> Level:
    """Of whole register tiles. It is often one that cuts the loop evenly."""
    step, extent = Shape(profile, schedule).steps[name], _extent(profile, name)
    if rng.random() < 0.5:
        size = extent / max(round(extent / size), 1)
    return Level(name, max(math.ceil(min(size, extent) / step), 1) * step)


def _drop_tile(schedule: Schedule, _: Profile, rng: random.Random) -> Schedule:
    dropped = rng.choice([level for level in schedule.levels if level.tile] or [None])
    return replace(schedule, levels=tuple(level for level in schedule.levels if level != dropped))


def _reorder(schedule: Schedule, _: Profile, rng: random.Random) -> Schedule:
    levels = list(schedule.levels)
    moved = levels.pop(old := rng.randrange(len(levels)))
    levels.insert(max(old + rng.choice((-2, -1, -1, 1, 1, 2)), 0), moved)
    return replace(schedule, levels=tuple(levels))


def _unroll(schedule: Schedule, profile: Profile, rng: random.Random) -> Schedule:
    copies = dict(schedule.unrolled)
    for name in rng.sample([*profile.loops, *copies], min(rng.choice((1, 1, 2)), len(profile.loops))):
        now = min(range(len(_COPIES)), key=lambda place: abs(_COPIES[place] - copies.get(name, 1)))
        count = _COPIES[min(max(now + rng.choice((-3, -2, -1, -1, 1, 1, 2, 3)), 0), len(_COPIES) - 1)]
        copies[name] = min(
            count, math.ceil(_extent(profile, name) / (profile.lanes[name] if name == schedule.vector else 1))
        )
    return replace(schedule, unrolled=tuple((name, copies[name]) for name in profile.loops if copies.get(name, 1) > 1))


def _repack(schedule: Schedule, profile: Profile, rng: random.Random) -> Schedule:
    """An array gains a pack, loses it, or has it elsewhere or in another layout."""
    if not profile.operands:
        return schedule
    operand = rng.choice(profile.operands)
    array = str(operand.source.array)
    old = next((pack for pack in schedule.packs if pack.array == array), None)
    new: Pack | None = Pack(array, rng.choice([None, *schedule.levels[:-1]]))
    if old and rng.random() < 0.6:
        inside = schedule.levels[Shape(profile, schedule).depth(old) :]
        axes = [
            each.loop
            for each in inside
            if not each.tile and profile.loops[each.loop].counter in operand.value.variables
        ]
        new = replace(old, layout=(rng.choice(axes[1:]),)) if axes[1:] and rng.random() < 0.3 else None
    return replace(schedule, packs=tuple(filter(None, [*(pack for pack in schedule.packs if pack is not old), new])))


def _rethread(schedule: Schedule, profile: Profile, rng: random.Random) -> Schedule:
    some = tuple(name for name in profile.independent if rng.random() < 0.5)[:3]
    return replace(
        schedule, parallel=rng.choice([(), some, *threaded(profile), *((name,) for name in profile.independent)])
    )


def _prefetch(schedule: Schedule, profile: Profile, rng: random.Random) -> Schedule:
    """Some lines ahead along a row, or some rows ahead. All arrays that move along the loop often do it together."""
    if schedule.prefetches and rng.random() < 0.3:
        return replace(schedule, prefetches=())
    name, steps = rng.choice([level.loop for level in schedule.levels[-3:]]), Shape(profile, schedule).steps
    packed = {pack.array for pack in schedule.packs}
    moving = {each: found for each in prefetchable(profile.nest) if (found := advances(profile.nest, each, name))}
    arrays = [array for array in moving if array not in packed]
    fetches, lines, rows = [], rng.choice((4, 8, 16, 32)), rng.choice((1, 2, 4, 8)) * steps[name]
    for array in arrays if not arrays or rng.random() < 0.5 else [rng.choice(arrays)]:
        stride = abs(next(iter(moving[array].values())).value or CACHE_LINE)
        fetches.append(Fetch(array, name, lines * CACHE_LINE // stride if stride < CACHE_LINE else rows))
    kept = (each for each in schedule.prefetches if all(each.array != new.array for new in fetches))
    return replace(schedule, prefetches=(*kept, *fetches))


def _isolate(schedule: Schedule, *_: object) -> Schedule:
    tiled = dict.fromkeys(level.loop for level in schedule.levels if level.tile)
    return replace(schedule, isolated=() if schedule.isolated else tuple(tiled))


MOVES: dict[Move, float] = {
    _resize_tile: 4,
    _unroll: 4,
    _add_tile: 2,
    _reorder: 2,
    _repack: 2,
    _prefetch: 2,
    _rethread: 2,
    _drop_tile: 1,
    _isolate: 0.5,
}
"""Each with how often it is tried."""


def mended(schedule: Schedule, profile: Profile) -> Schedule:
    """Each loop's levels shrink inwards, and whatever names a level names one that exists."""
    own = {name: {level for level in schedule.levels if level.loop == name} for name in profile.loops}
    waiting = {name: sorted(levels, key=lambda level: -(level.tile or 0)) for name, levels in own.items()}
    levels = tuple(waiting[level.loop].pop(0) for level in dict.fromkeys(schedule.levels))
    schedule = replace(
        schedule,
        levels=levels,
        packs=tuple(pack for pack in schedule.packs if pack.within in (None, *levels)),
        isolated=tuple(name for name in schedule.isolated if len(own[name]) > 1),
    )
    return with_inner_points_last(schedule, profile.nest)


def crossed(first: Schedule, second: Schedule) -> Schedule:
    """The first's register tile, in the second's loops."""
    return replace(second, vector=first.vector, unrolled=first.unrolled)


def _extent(profile: Profile, name: str) -> int:
    return int(profile.extents[name][0])
