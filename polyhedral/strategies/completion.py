"""The options for a nest whose commands leave something open: the default's candidates, bent to what they say."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from mdhcc.polyhedral.accumulations import cuttable_nest
from mdhcc.polyhedral.commands.script import Directions
from mdhcc.polyhedral.schedule import Level, Pack, Schedule
from mdhcc.polyhedral.strategies.candidates import candidates, threaded
from mdhcc.polyhedral.strategies.cycles import Shape
from mdhcc.polyhedral.strategies.profile import Profile

_ON_LEVELS = {"tile", "split", "interchange", "skew"}
_MOST_COPIES = 64


def completions(profile: Profile, given: Directions) -> Iterator[Schedule]:
    """With no threads. The first is just what the commands say; the others may be illegal."""
    own = replace(given.schedule, parallel=())
    yield own
    if not _is_regular(profile, own):
        last = own.levels[-1].loop
        if not own.vector and any(access.is_contiguous(profile.loops[last]) for access in profile.accesses):
            yield replace(own, vector=last)
        return
    found = list(candidates(profile))
    for candidate in [each for each in found if own.vector in (None, each.vector)] or [own]:
        merged = replace(
            own,
            levels=own.levels if given.said & _ON_LEVELS else candidate.levels,
            vector=candidate.vector,
            unrolled=own.unrolled or candidate.unrolled,
        )
        yield merged
        if not own.packs and math.prod(copies for _, copies in merged.unrolled) <= _MOST_COPIES:
            yield from (replace(merged, packs=packs) for packs in _packs(profile, merged, candidate))


def thread_choices(profile: Profile, given: Directions, may_add: bool) -> list[tuple[str, ...]]:
    if given.said & {"parallel", "serial"} or not may_add:
        return [given.schedule.parallel]
    first = given.schedule.levels[0].loop
    return [(), *(threaded(profile) if _is_regular(profile, given.schedule) else [(first,)])]


def _is_regular(profile: Profile, schedule: Schedule) -> bool:
    """Whether the default strategies know its kind."""
    whole = cuttable_nest(profile.nest.loops[0], profile.twins)
    return whole is not None and set(profile.nest.loops) <= set(whole.loops) and not schedule.skews


def _packs(profile: Profile, schedule: Schedule, candidate: Schedule) -> Iterator[tuple[Pack, ...]]:
    """The candidate's, at a level of the user's. None may round the user's tiles."""
    if schedule.levels == candidate.levels:
        yield candidate.packs
        return
    steps, tiles = Shape(profile, schedule).steps, [level for level in schedule.levels if level.tile]
    places: list[Level | None] = [*tiles] or [None]
    if all((level.tile or 0) % steps[level.loop] == 0 for level in tiles):
        yield from (tuple(replace(pack, within=place) for pack in candidate.packs) for place in places)
