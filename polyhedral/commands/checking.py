"""Applies a nest's commands, and blames one of them if the result is illegal."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.commands.arguments import loops_named, refusal
from mdhcc.polyhedral.commands.arrays import with_array_names
from mdhcc.polyhedral.commands.bounds import permuted
from mdhcc.polyhedral.commands.legality import Fault, Violation, violation
from mdhcc.polyhedral.commands.transformations import applied, with_inner_points_last
from mdhcc.polyhedral.model.diagnostics import SourceError, UnmodelledError
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.schedule import Schedule

_REORDERING = ("tile", "interchange", "order", "skew", "split")
_CULPRITS = {
    Fault.ORDER: _REORDERING,
    Fault.THREADS: ("parallel",),
    Fault.ROUNDING: ("parallel",),
    Fault.JAM: ("vectorize", "unroll", "jam"),
    Fault.LOCKSTEP: ("vectorize", "unroll", "jam"),
}


def checked_schedule(commands: Sequence[CommandText], nest: Nest, site: Site, scop: Scop) -> Schedule:
    """Raises `SourceError`."""
    schedule = Schedule.plain(nest)
    for command in commands:
        schedule = applied(command, schedule, nest)
    schedule = with_array_names(with_inner_points_last(schedule, nest), nest, commands, scop)
    if schedule != Schedule.plain(nest):
        _check_bounds(nest, schedule, commands)
        if found := violation(nest, schedule, site, scop.clauses.exact):
            raise _illegal(found, commands)
    return schedule


def _check_bounds(nest: Nest, schedule: Schedule, commands: Sequence[CommandText]) -> None:
    for loops, skews in ((nest.outer, schedule.skews), (nest.inner, ()))[: 1 + bool(nest.inner)]:
        names = set(map(loop_name, loops))
        try:
            permuted(loops, [level.loop for level in schedule.levels if level.loop in names and not level.tile], skews)
        except UnmodelledError as error:
            raise refusal([c for c in commands if c.name in _REORDERING][-1], error.message) from None


def _illegal(found: Violation, commands: Sequence[CommandText]) -> SourceError:
    suspects = [command for command in commands if command.name in _CULPRITS[found.fault]] or commands
    culprit = ([command for command in suspects if found.loop in loops_named(command)] or suspects)[-1]
    hint = f"skewing '{found.loop}' by a loop around it may make this legal" if found.fault is Fault.ORDER else ""
    return refusal(culprit, f"{found.dependence}, and the schedule {found.fault}", hint)
