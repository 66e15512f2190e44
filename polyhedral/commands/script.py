"""From the text of a `schedule(...)` clause to the schedules of nests, and back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from mdhcc.polyhedral.analysis.sites import Site, located_loops
from mdhcc.polyhedral.commands.arguments import loops_named, refusal
from mdhcc.polyhedral.commands.arrays import with_array_names
from mdhcc.polyhedral.commands.bounds import permuted
from mdhcc.polyhedral.commands.legality import Fault, Violation, violation
from mdhcc.polyhedral.commands.transformations import applied, with_inner_points_last
from mdhcc.polyhedral.model.dataflow import breaks_out
from mdhcc.polyhedral.model.diagnostics import SourceError, UnmodelledError
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import Nest, is_users, loop_name, nest_at
from mdhcc.polyhedral.schedule import Schedule

_REORDERING = ("tile", "interchange", "order", "skew")
_CULPRITS = {
    Fault.ORDER: _REORDERING,
    Fault.THREADS: ("parallel",),
    Fault.ROUNDING: ("parallel",),
    Fault.JAM: ("vectorize", "unroll"),
    Fault.LOCKSTEP: ("vectorize", "unroll"),
}


def scheduled_nests(scop: Scop) -> dict[Var, tuple[Nest, Schedule]]:
    """The nests that the clause names, by their first counters. Raises `SourceError` for a bad or illegal command."""
    if not scop.clauses.schedule:
        return {}
    sites = dict(_nests(scop))
    result = {}
    for nest, commands in _by_nest(scop.clauses.schedule, list(sites)).items():
        schedule = Schedule.plain(nest)
        for command in commands:
            schedule = applied(command, schedule, nest)
        schedule = with_array_names(with_inner_points_last(schedule, nest), nest, commands, scop)
        if schedule != Schedule.plain(nest):
            _check_bounds(nest, schedule, commands)
            if found := violation(nest, schedule, sites[nest], scop.clauses.exact):
                raise _illegal(found, commands)
        result[nest.outer[0].counter] = nest, schedule
    return result


def _nests(scop: Scop) -> Iterator[tuple[Nest, Site]]:
    """Each loop is in one nest. That is as deep as it can be, unless an `order` command says what it holds."""
    orders = [set(loops_named(command)) for command in scop.clauses.schedule if command.name == "order"]
    groups = {name: number for number, names in enumerate(orders) for name in names}
    taken: set[Var] = set()
    for loop, site in located_loops(scop.body, Site.of(scop)):
        if loop.counter not in taken:
            nest = nest_at(loop, partial(_are_grouped, groups, loop))
            taken.update(each.counter for each in nest.loops)
            yield nest, site


def _are_grouped(groups: Mapping[str, int], first: For, second: For) -> bool:
    return groups.get(loop_name(first)) == groups.get(loop_name(second))


def _by_nest(commands: Sequence[CommandText], nests: Sequence[Nest]) -> dict[Nest, list[CommandText]]:
    """`serial()` is for every nest. Another command that names no loop is for the nest of the one before it."""
    homes = {loop_name(loop): nest for nest in nests for loop in nest.loops}
    grouped: dict[Nest, list[CommandText]] = {}
    current = list(nests[:1])
    for command in commands:
        names = loops_named(command)
        for name in names:
            if name not in homes:
                known = ", ".join(loop_name(loop) for nest in nests for loop in nest.loops if is_users(loop))
                raise refusal(command, f"there is no loop '{name}'", f"the loops are {known or 'none'}")
            if homes[name] is not homes[names[0]]:
                shapes = " and ".join(f"({', '.join(map(loop_name, homes[n].loops))})" for n in (names[0], name))
                raise refusal(command, f"'{names[0]}' and '{name}' are not in one nest", f"their nests are {shapes}")
            if command.name != "serial" and breaks_out(homes[name].loop(name).body):
                raise refusal(command, f"loop '{name}' may be left early")
        current = [homes[names[0]]] if names else current
        for nest in current if command.arguments else nests:
            grouped.setdefault(nest, []).append(command)
    return grouped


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
