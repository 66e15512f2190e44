"""Ties the arrays that commands name to those of the nest."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from mdhcc.polyhedral.commands.arguments import refusal, usual_name
from mdhcc.polyhedral.commands.fetches import advances, prefetchable
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.nests import Nest, is_box
from mdhcc.polyhedral.operands import Operand, packable
from mdhcc.polyhedral.schedule import Schedule

_NO_BOX = ", or the loops, whose bounds vary, may skip part of what the copy would read"


def with_array_names(schedule: Schedule, nest: Nest, commands: Sequence[CommandText], scop: Scop) -> Schedule:
    """A command's arguments have lost their spaces, which an array's name may hold."""
    if schedule.packs:
        schedule = _with_packed_names(schedule, nest, commands, packable(nest, scop.twins))
    return _with_fetched_names(schedule, nest, commands) if schedule.prefetches else schedule


def _as_arguments(names: Iterable[str]) -> Mapping[str, str]:
    return {"".join(name.split()): name for name in names}


def _with_packed_names(
    schedule: Schedule, nest: Nest, commands: Sequence[CommandText], operands: Sequence[Operand]
) -> Schedule:
    arrays = _as_arguments(str(operand.source.array) for operand in operands)
    for command in commands:
        for array, *_ in command.arguments if usual_name(command) == "pack" else ():
            if schedule.skews:
                raise refusal(command, "the nest is skewed", "leave out the pack or the skew")
            if array not in arrays:
                reason = f"'{array}' is not an array that every iteration of the nest reads and none writes"
                reason += "" if all(is_box(loop, assigned(nest.loops[:1])) for loop in nest.loops) else _NO_BOX
                raise refusal(command, reason, f"the nest can pack {', '.join(arrays) or 'nothing'}")
        if command.name == "layout":
            name = arrays[command.arguments[0][0]]
            _check_axes(command, schedule, nest, [each for each in operands if str(each.source.array) == name])
    return replace(schedule, packs=tuple(replace(pack, array=arrays[pack.array]) for pack in schedule.packs))


def _check_axes(layout: CommandText, schedule: Schedule, nest: Nest, operands: Sequence[Operand]) -> None:
    array, *named = (name for name, *_ in layout.arguments)
    within = next(pack.within for pack in schedule.packs if pack.array == array)
    inside = schedule.levels[schedule.levels.index(within) + 1 if within else 0 :]
    used = {variable for operand in operands for variable in operand.value.variables}
    axes = [level.loop for level in inside if level.tile is None and nest.loop(level.loop).counter in used]
    for name in named:
        if name not in axes:
            hint = f"its axes are the loops inside the pack that subscript it: {', '.join(axes) or 'none'}"
            raise refusal(layout, f"the copy of '{array}' has no axis '{name}'", hint)


def _with_fetched_names(schedule: Schedule, nest: Nest, commands: Sequence[CommandText]) -> Schedule:
    arrays = _as_arguments(prefetchable(nest))
    for command in (command for command in commands if command.name == "prefetch"):
        for array, loop, _ in command.arguments:
            if array not in arrays:
                reason = f"'{array}' is not an array whose addresses in the nest follow from its counters, with no load"
                raise refusal(command, reason, f"the nest can prefetch {', '.join(arrays) or 'nothing'}")
            if not advances(nest, arrays[array], loop, schedule.skews):
                raise refusal(command, f"no access to '{array}' moves by a fixed stride along '{loop}'")
    fetches = (replace(fetch, array=arrays[fetch.array]) for fetch in schedule.prefetches)
    return replace(schedule, prefetches=tuple(fetches))
