"""The prefetches that a default schedule gets: where a processor's own prefetchers fall behind."""

from __future__ import annotations

import math
from dataclasses import replace

from mdhcc.polyhedral.commands.fetches import advances, prefetchable
from mdhcc.polyhedral.machine import CACHE_LINE
from mdhcc.polyhedral.schedule import Fetch, Schedule
from mdhcc.polyhedral.strategies.profile import Profile

_BLOCKS_AHEAD, _ROWS_AHEAD = 2048, 4 * CACHE_LINE
"""In bytes."""
_MANY_ROWS = 8


def with_prefetches(profile: Profile, schedule: Schedule) -> Schedule:
    """Only what is worth threads is likely to come from memory."""
    if not schedule.parallel or schedule.packs or schedule.vector not in profile.free:
        return schedule
    found = _of_blocks(profile, schedule) or _of_rows(profile, schedule) or _of_tiles(profile, schedule)
    return replace(schedule, prefetches=found)


def _of_tiles(profile: Profile, schedule: Schedule) -> tuple[Fetch, ...]:
    """A long sum into a small result. Each tile is read several times, and meanwhile nothing asks for the next."""
    first, reuses = schedule.levels[0], len(schedule.unrolled) > 1
    if not (first.tile and reuses and schedule.parallel == (first.loop,) and first.loop in profile.folded):
        return ()
    moving = (array for array in prefetchable(profile.nest) if advances(profile.nest, array, first.loop))
    return tuple(Fetch(array, first.loop, first.tile) for array in moving)


def _of_blocks(profile: Profile, schedule: Schedule) -> tuple[Fetch, ...]:
    """A batch of small matrices, each of which is walked out of order."""
    first = schedule.levels[0].loop
    if len(profile.loops) < 3 or not all(profile.known_extent(name) for name in profile.loops if name != first):
        return ()
    moving = {array: advances(profile.nest, array, first) for array in prefetchable(profile.nest)}
    strides = {array: abs(next(iter(found.values())).value or 0) for array, found in moving.items() if found}
    if not all(2 * CACHE_LINE <= stride <= _BLOCKS_AHEAD for stride in strides.values()):
        return ()
    return tuple(Fetch(array, first, math.ceil(_BLOCKS_AHEAD / stride)) for array, stride in strides.items())


def _of_rows(profile: Profile, schedule: Schedule) -> tuple[Fetch, ...]:
    """A filter that reads many rows of one image at once."""
    vector, copies = schedule.vector or "", dict(schedule.unrolled)
    sliding = [name for _, name in profile.windows]
    if vector not in sliding or sorted(sliding) != sorted(profile.free) or len(profile.folded) != len(sliding):
        return ()
    if math.prod(copies.get(name, 1) for name in sliding if name != vector) < _MANY_ROWS:
        return ()
    reads = (each for each in profile.accesses if not each.stores and each.is_contiguous(profile.loops[vector]))
    sizes = {str(each.element.array): each.element.type.size for each in reads}
    safe = (array for array in sizes if advances(profile.nest, array, vector))
    return tuple(Fetch(array, vector, _ROWS_AHEAD // sizes[array]) for array in safe)
