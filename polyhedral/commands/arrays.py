"""Ties the arrays that commands name to those of the nest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.polyhedral.commands.arguments import refusal
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.nests import Nest, is_box
from mdhcc.polyhedral.operands import packable
from mdhcc.polyhedral.schedule import Schedule

_NO_BOX = ", or the loops, whose bounds vary, may skip part of what the copy would read"


def with_array_names(schedule: Schedule, nest: Nest, commands: Sequence[CommandText], scop: Scop) -> Schedule:
    """A command's arguments have lost their spaces, which an array's name may hold."""
    if not schedule.packs:
        return schedule
    names = [str(operand.source.array) for operand in packable(nest, scop.twins)]
    arrays = {"".join(name.split()): name for name in names}
    for command in commands:
        for array, *_ in command.arguments if command.name == "pack" else ():
            if schedule.skews:
                raise refusal(command, "the nest is skewed", "leave out the pack or the skew")
            if array not in arrays:
                reason = f"'{array}' is not an array that every iteration of the nest reads and none writes"
                reason += "" if all(is_box(loop, assigned(nest.loops[:1])) for loop in nest.loops) else _NO_BOX
                raise refusal(command, reason, f"the nest can pack {', '.join(arrays) or 'nothing'}")
    return replace(schedule, packs=tuple(replace(pack, array=arrays[pack.array]) for pack in schedule.packs))
