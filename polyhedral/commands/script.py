"""From the text of a `schedule(...)` clause to what it says of each nest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial

from mdhcc.polyhedral.analysis.sites import Site, located_loops
from mdhcc.polyhedral.commands.arguments import loops_named, refusal
from mdhcc.polyhedral.commands.checking import checked_schedule
from mdhcc.polyhedral.commands.formulas import condition_in
from mdhcc.polyhedral.input_limits import MAX_VERSIONS
from mdhcc.polyhedral.model.dataflow import breaks_out
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Var
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Combine, For
from mdhcc.polyhedral.nests import Nest, is_users, loop_name, nest_at
from mdhcc.polyhedral.schedule import Schedule

WHEN, GRAIN, BARE = VERSION_COMMANDS = ("when", "grain", "bare")
"""They concern a version, and not its `Schedule`."""
_NOT_WITHIN_LANES = ("parallel", "vectorize", "pack", "prefetch")
_LARGEST_GRAIN = 1 << 40


@dataclass(frozen=True)
class Directions:
    """What the clause says of one version of a nest."""

    when: Expr
    """Each counter stands for the length of its loop."""
    schedule: Schedule
    said: Set[str]
    """The names of the commands."""
    grain: int = 0

    @property
    def is_complete(self) -> bool:
        return "order" in self.said or self.is_as_written

    @property
    def is_as_written(self) -> bool:
        return self.said - {WHEN} == {"serial"}

    @property
    def is_bare(self) -> bool:
        """Whether the loops inside run as written."""
        return BARE in self.said


@dataclass(frozen=True)
class Scheduled:
    nest: Nest
    site: Site
    versions: Sequence[Directions]


def scheduled_nests(scop: Scop, commands: Sequence[CommandText]) -> dict[Var, Scheduled]:
    """The nests that the commands name, by their first counters. Raises `SourceError` for a bad or illegal one."""
    if not commands:
        return {}
    sites = dict(_nests(scop, commands))
    grouped = _by_nest(commands, list(sites))
    found = [
        Scheduled(nest, sites[nest], [_directions(each, nest, sites[nest], scop) for each in _by_version(own)])
        for nest, own in grouped.items()
    ]
    return {each.nest.outer[0].counter: _within_lanes(each, grouped[each.nest], found) for each in found}


def _within_lanes(inner: Scheduled, commands: Sequence[CommandText], others: Sequence[Scheduled]) -> Scheduled:
    """The statements in a vectorised loop are vectors already, so their loops can be rearranged, and no more."""
    around = (each for each in others if each.nest.loops[0] in inner.site.loops)
    lanes = [
        told.schedule.vector for each in around for told in each.versions if told.schedule.vector and not told.is_bare
    ]
    if not lanes:
        return inner
    for command in (each for each in commands if each.name in _NOT_WITHIN_LANES):
        raise refusal(command, f"it lies inside '{lanes[0]}', whose iterations run in lanes")
    versions = [*inner.versions, Directions(TRUE, Schedule.plain(inner.nest), set())]
    return replace(inner, versions=[replace(told, said={*told.said, "order", BARE}) for told in versions])


def named_loops(commands: Sequence[CommandText]) -> set[str]:
    return {name for command in commands for name in _named(command)}


def _named(command: CommandText) -> list[str]:
    return [] if command.name in VERSION_COMMANDS else loops_named(command)


def _nests(scop: Scop, commands: Sequence[CommandText]) -> Iterator[tuple[Nest, Site]]:
    """Each loop is in one nest. An `order` says which loops that holds.

    Any other is as deep as it can be, but neither starts nor ends with a serial loop that no command names.
    """
    orders = [loops_named(command) for command in commands if command.name == "order"]
    groups = {name: number for number, names in enumerate(orders) for name in names}
    named, taken = named_loops(commands), set[Var]()
    for loop, site in located_loops(scop.body, Site.of(scop)):
        if loop.counter not in taken:
            nest = nest_at(loop, partial(_joins, groups, named, loop))
            taken.update(each.counter for each in nest.loops)
            yield nest, site


def _joins(groups: Mapping[str, int], named: Set[str], first: For, later: For) -> bool:
    if groups.get(loop_name(first)) != groups.get(loop_name(later)):
        return False
    starts = first.combine is not Combine.SERIAL or loop_name(first) in named
    return starts and (later.combine is not Combine.SERIAL or not named.isdisjoint(map(loop_name, find(later, For))))


def _by_nest(commands: Sequence[CommandText], nests: Sequence[Nest]) -> dict[Nest, list[CommandText]]:
    """`serial()` is for every nest, and `when` for that of the next command.

    Another command that names no loop is for the nest of the one before it.
    """
    homes = {loop_name(loop): nest for nest in nests for loop in nest.loops}
    grouped: dict[Nest, list[CommandText]] = {}
    current, waiting = list(nests[:1]), list[CommandText]()
    for command in commands:
        waiting.append(command)
        if command.name == WHEN:
            continue
        names = _named(command)
        for name in names:
            _check_loop(command, name, names[0], homes)
        current = [homes[names[0]]] if names else current
        for nest in nests if command.name == "serial" and not names else current:
            grouped.setdefault(nest, []).extend(waiting)
        waiting = []
    if waiting:
        raise refusal(waiting[-1], "no command follows it")
    return grouped


def _check_loop(command: CommandText, name: str, first: str, homes: Mapping[str, Nest]) -> None:
    if name not in homes:
        known = ", ".join(each for each, nest in homes.items() if is_users(nest.loop(each)))
        raise refusal(command, f"there is no loop '{name}'", f"the loops are {known or 'none'}")
    if homes[name] is not homes[first]:
        shapes = " and ".join(f"({', '.join(map(loop_name, homes[each].loops))})" for each in (first, name))
        raise refusal(command, f"'{first}' and '{name}' are not in one nest", f"their nests are {shapes}")
    if command.name != "serial" and breaks_out(homes[name].loop(name).body):
        raise refusal(command, f"loop '{name}' may be left early")


def _by_version(commands: Sequence[CommandText]) -> list[list[CommandText]]:
    versions = [[commands[0]]]
    for command in commands[1:]:
        if command.name != WHEN:
            versions[-1].append(command)
        elif versions[-1][0].name != WHEN or not versions[-1][0].arguments:
            raise refusal(command, "the nest's version before it has no condition", "that one has to come last")
        elif len(versions) == MAX_VERSIONS:
            raise refusal(command, f"a nest may have at most {MAX_VERSIONS} versions")
        else:
            versions.append([command])
    return versions


def _directions(commands: Sequence[CommandText], nest: Nest, site: Site, scop: Scop) -> Directions:
    own = {command.name: command for command in commands if command.name in VERSION_COMMANDS}
    schedule = checked_schedule([command for command in commands if command.name not in own], nest, site, scop)
    if BARE in own and own[BARE].arguments:
        raise refusal(own[BARE], "it takes no arguments")
    when = _condition(own[WHEN], nest) if WHEN in own else TRUE
    return Directions(when, schedule, {each.name for each in commands}, _grain(own[GRAIN]) if GRAIN in own else 0)


def _condition(command: CommandText, nest: Nest) -> Expr:
    counters = {loop_name(loop): loop.counter for loop in find(nest.loops[0], For)}
    return condition_in(command, _text(command), counters) if command.arguments else TRUE


def _grain(command: CommandText) -> int:
    text = _text(command).strip("()")
    if not (text.isascii() and text.isdecimal() and len(text) < 19 and 0 < int(text) <= _LARGEST_GRAIN):
        raise refusal(command, f"it takes a number from 1 to {_LARGEST_GRAIN}", "write it like 'grain(10000)'")
    return int(text)


def _text(command: CommandText) -> str:
    return ",".join(map(":".join, command.arguments))
