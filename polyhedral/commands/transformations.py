"""What each command does to a nest's schedule."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from mdhcc.polyhedral.commands.arguments import (
    MAX_TILE,
    bare_name,
    counted,
    level,
    level_text,
    malformed,
    refusal,
    usual_name,
    with_number,
)
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.schedule import Fetch, Level, Pack, Schedule, Skew

MAX_COPIES = 256
"""Of the body, by all of a nest's `unroll` commands together."""
MAX_SKEW = 1024
MAX_LEVELS = 32
MAX_DISTANCE = 1 << 16


def applied(command: CommandText, schedule: Schedule, nest: Nest) -> Schedule:
    schedule = _COMMANDS[usual_name(command)](command, schedule, nest)
    if len(schedule.levels) > MAX_LEVELS + len(nest.loops):
        raise refusal(command, f"a nest may have at most {MAX_LEVELS} levels of tiles")
    for loop in map(loop_name, nest.loops):
        own = [each for each in schedule.levels if each.loop == loop]
        if own != sorted(set(own), key=lambda each: -(each.tile or 0)):
            order = ", ".join(map(level_text, own))
            raise refusal(
                command, f"the levels of '{loop}' would be {order}", "larger tiles come first, and points last"
            )
    return schedule


def with_inner_points_last(schedule: Schedule, nest: Nest) -> Schedule:
    """Between a prologue and an epilogue a loop moves outwards as tiles of one iteration."""
    inner = {Level(loop_name(loop)) for loop in nest.inner}
    depth = 1 + max(schedule.levels.index(Level(loop_name(loop))) for loop in nest.outer)
    outside, inside = schedule.levels[:depth], schedule.levels[depth:]
    moved = {each: Level(each.loop, 1) for each in outside if each in inner}
    levels = (*dict.fromkeys(moved.get(each, each) for each in outside), *moved, *inside)
    packs = (replace(pack, within=moved[pack.within]) if pack.within in moved else pack for pack in schedule.packs)
    return replace(schedule, levels=levels, packs=tuple(packs))


def _tile(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    sizes = [with_number(command, argument, 1, MAX_TILE) for argument in command.arguments]
    tiles = sorted((Level(*size) for size in sizes), key=lambda tile: schedule.levels.index(Level(tile.loop)))
    depth = schedule.levels.index(Level(tiles[0].loop))
    return replace(schedule, levels=(*schedule.levels[:depth], *tiles, *schedule.levels[depth:]))


def _split(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    levels = list(schedule.levels)
    for argument in command.arguments:
        name, size = with_number(command, argument, 1, MAX_TILE)
        levels.insert(levels.index(Level(name)), Level(name, size))
    return replace(schedule, levels=tuple(levels))


def _interchange(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    first, second = (_existing(command, level(command, argument), schedule) for argument in counted(command, 2))
    swapped = {first: second, second: first}
    return replace(schedule, levels=tuple(swapped.get(each, each) for each in schedule.levels))


def _order(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    levels = tuple(level(command, argument) for argument in command.arguments)
    for each in schedule.levels:
        if each not in levels:
            raise malformed(command, f"it leaves out '{level_text(each)}'")
    return replace(schedule, levels=levels)


def _skew(command: CommandText, schedule: Schedule, nest: Nest) -> Schedule:
    first, second = counted(command, 2)
    outer, (inner, factor) = bare_name(command, first), with_number(command, second, -MAX_SKEW, MAX_SKEW)
    band = [loop_name(loop) for loop in nest.outer]
    if inner not in band or outer not in band[: band.index(inner)]:
        raise refusal(command, f"'{inner}' is not inside '{outer}' with only loops between them")
    return replace(schedule, skews=(*schedule.skews, Skew(outer, inner, factor)))


def _parallel(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    return replace(schedule, parallel=tuple(dict.fromkeys([*schedule.parallel, *_names(command)])))


def _serial(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    names = _names(command) or schedule.parallel
    return replace(schedule, parallel=tuple(name for name in schedule.parallel if name not in names))


def _vectorize(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    name = bare_name(command, *counted(command, 1))
    if schedule.vector not in (None, name):
        raise refusal(command, f"the nest's lanes already run along '{schedule.vector}'", f"try 'unroll({name}:4)'")
    return replace(schedule, vector=name)


def _unroll(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    unrolled = (*schedule.unrolled, *(with_number(command, each, 1, MAX_COPIES) for each in command.arguments))
    _check_distinct(command, [name for name, _ in unrolled], "unrolled")
    if math.prod(copies for _, copies in unrolled) > MAX_COPIES:
        raise refusal(command, f"it would make more than {MAX_COPIES} copies of the body")
    return replace(schedule, unrolled=unrolled)


def _pack(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    packs = list(schedule.packs)
    for array, *within in command.arguments:
        packs.append(Pack(array, _existing(command, level(command, tuple(within)), schedule) if within else None))
    _check_distinct(command, [pack.array for pack in packs], "packed")
    return replace(schedule, packs=tuple(packs))


def _layout(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    array, *axes = _names(command)
    if not axes:
        raise malformed(command, "it needs an array and its loops")
    _check_distinct(command, axes, "an axis")
    if all(pack.array != array for pack in schedule.packs):
        raise refusal(command, f"'{array}' is not packed", f"put 'pack({array})' before it")
    packs = (replace(pack, layout=tuple(axes)) if pack.array == array else pack for pack in schedule.packs)
    return replace(schedule, packs=tuple(packs))


def _prefetch(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    fetches = list(schedule.prefetches)
    for array, *ahead in command.arguments:
        if not ahead:
            raise malformed(command, f"'{array}' needs a loop and a distance")
        fetches.append(Fetch(array, *with_number(command, tuple(ahead), 1, MAX_DISTANCE)))
    _check_distinct(command, [f"{fetch.array}:{fetch.loop}" for fetch in fetches], "prefetched")
    return replace(schedule, prefetches=tuple(fetches))


def _isolate(command: CommandText, schedule: Schedule, _: Nest) -> Schedule:
    for name in _names(command):
        if not any(each.loop == name and each.tile for each in schedule.levels):
            raise refusal(command, f"loop '{name}' has no tiles", f"put 'tile({name}:32)' before it")
    return replace(schedule, isolated=tuple(dict.fromkeys([*schedule.isolated, *_names(command)])))


def _names(command: CommandText) -> list[str]:
    return [bare_name(command, argument) for argument in command.arguments]


def _existing(command: CommandText, wanted: Level, schedule: Schedule) -> Level:
    if wanted not in schedule.levels:
        levels = ", ".join(map(level_text, schedule.levels))
        raise refusal(command, f"there is no level '{level_text(wanted)}'", f"the levels so far are {levels}")
    return wanted


def _check_distinct(command: CommandText, names: Sequence[str], deed: str) -> None:
    for name in names:
        if names.count(name) > 1:
            raise refusal(command, f"'{name}' would be {deed} twice")


_COMMANDS: dict[str, Callable[[CommandText, Schedule, Nest], Schedule]] = {
    "tile": _tile,
    "split": _split,
    "interchange": _interchange,
    "order": _order,
    "skew": _skew,
    "parallel": _parallel,
    "vectorize": _vectorize,
    "unroll": _unroll,
    "pack": _pack,
    "layout": _layout,
    "prefetch": _prefetch,
    "isolate": _isolate,
    "serial": _serial,
}
