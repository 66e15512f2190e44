"""What a nest costs under a schedule: in time, alone or on threads, and in code."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from mdhcc.polyhedral.schedule import Plan, Schedule
from mdhcc.polyhedral.strategies.candidates import RegisterTile, operations
from mdhcc.polyhedral.strategies.choice import shortlist
from mdhcc.polyhedral.strategies.cycles import Shape, cycles, transposes
from mdhcc.polyhedral.strategies.profile import Profile
from mdhcc.polyhedral.strategies.sizes import Samples
from mdhcc.polyhedral.strategies.traffic import Traffic

CALL = 60
BUDGET_INSIDE = 100
_TYPICAL_TEAMS = (2, 6)
_GRID, _FORK, _PARTIALS = 25, 6000, 150
_MOST_TILES = 20


@dataclass(frozen=True)
class Option:
    schedule: Schedule
    work: Samples
    """In cycles of one core."""
    time: Samples
    inside: tuple[Plan, ...] = ()


def priced(profile: Profile, schedules: Iterable[Schedule]) -> list[Option]:
    """The first of them, and those whose register tiles compute fastest. None has threads."""
    traffic, options = Traffic(profile), []
    for schedule, computing in _promising(profile, schedules).items():
        work = overlapped(computing, traffic.waiting(Shape(profile, schedule)))
        options.append(Option(schedule, work, work))
    return options


def overlapped(computing: Samples, waiting: Samples) -> Samples:
    work: Samples = np.maximum(computing, waiting) + 0.25 * np.minimum(computing, waiting)
    return work


def _promising(profile: Profile, schedules: Iterable[Schedule]) -> dict[Schedule, Samples]:
    """With their cycles. Only these are worth pricing in full."""
    tiles: dict[object, dict[Schedule, Samples]] = defaultdict(dict)
    for schedule in dict.fromkeys(schedules):
        tiles[schedule.vector, schedule.unrolled][schedule] = cycles(Shape(profile, schedule))
    groups = list(tiles.values())
    if len(groups) > _MOST_TILES:
        best = np.array([np.minimum.reduce([*group.values()]) + CALL for group in groups])
        groups = [groups[row] for row in shortlist(best, profile.sizes.weights, np.ones(len(groups)), _MOST_TILES)]
    return {schedule: computing for group in groups for schedule, computing in group.items()}


def on_threads(
    profile: Profile, option: Option, names: tuple[str, ...], teams: Iterable[int] = _TYPICAL_TEAMS
) -> Option:
    steps = Shape(profile, option.schedule).steps
    units = math.prod(np.ceil(profile.extents[name] / steps[name]) for name in names)
    in_parts = names[0] in profile.reduced
    merging = 3 * profile.sizes.points(profile.loops[name] for name in profile.independent) * in_parts
    shared = [option.work * np.ceil(units / team) / units + _FORK + merging * team for team in teams]
    time = np.minimum.reduce([option.work + merging, *shared]) + _GRID + _PARTIALS * in_parts
    return replace(option, schedule=replace(option.schedule, parallel=names), time=time)


def code_size(profile: Profile, option: Option) -> float:
    schedule = option.schedule
    if schedule == Schedule.plain(profile.nest) and not option.inside:
        return 0
    tile = RegisterTile(schedule.vector, dict(schedule.unrolled))
    packed = [each for each in profile.operands if any(str(each.source.array) == p.array for p in schedule.packs)]
    fills = sum(80 if transposes(profile, schedule, operand) else 25 for operand in packed)
    extras = 40 + 15 * bool(schedule.parallel) + fills + BUDGET_INSIDE * len(option.inside)
    deep = 1 + 0.15 * max(len(profile.loops) - 3, 0)  # the host compiler's loop passes slow down with the depth
    return (operations(profile, tile, schedule.packs) + extras) * deep
