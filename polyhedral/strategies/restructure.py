"""A region's loops are rewritten: by the commands that its clause lists, and then by those that pay elsewhere."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace
from difflib import get_close_matches

from mdhcc.polyhedral.analysis.accumulators import hoist_factors
from mdhcc.polyhedral.analysis.sites import Site, rewrite_loops
from mdhcc.polyhedral.commands.arguments import USAGE, refusal
from mdhcc.polyhedral.commands.script import VERSION_COMMANDS, named_loops
from mdhcc.polyhedral.commands.sections import ON, common, on_processors
from mdhcc.polyhedral.fusion import placements
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.restructuring.carrying import carry_stores
from mdhcc.polyhedral.restructuring.commands import COMMANDS, FUSE, PAD, Step, commanded, loops_of, restructures
from mdhcc.polyhedral.restructuring.padding import pad
from mdhcc.polyhedral.restructuring.setting import Setting
from mdhcc.polyhedral.strategies.regions import Strategy

ONLY = "only"
"""With it, no loop is rewritten by default."""
_KNOWN = tuple(dict.fromkeys([*USAGE, *VERSION_COMMANDS, *COMMANDS, FUSE, PAD, *placements.Place, ONLY, ON]))
_PADDED = "a sum that skips what lies past an edge reads zeros there instead"


def restructure(scop: Scop, machine: Machine) -> tuple[Scop, list[Step]]:
    """The clause that is left holds the commands for nests and for devices. Raises `SourceError`."""
    listed, rest = _sorted(scop.clauses.schedule)
    for_nests = on_processors(rest)
    is_open = not any(c.name == ONLY or (c.name == "serial" and not c.arguments) for c in (*listed, *for_nests))
    named = named_loops(for_nests)

    scop, padding = _padded(scop, [command for command in listed if command.name == PAD], named if is_open else None)
    setting = Setting(scop, machine)
    strategy = Strategy(setting, named, padding)
    for command in (command for command in listed if restructures(command) and command.name != PAD):
        scop = commanded(command, scop, setting, strategy.adopt)
    if is_open:
        scop = replace(scop, body=strategy.block(scop.body, Site.of(scop)))
    placements.check(setting.wishes, strategy.places)

    scop = rewrite_loops(scop, strategy.shared)
    body = carry_stores(scop.body, scop.twins, setting.names, spares=strategy.is_named)
    scop = replace(scop, body=body, clauses=replace(scop.clauses, schedule=rest))
    return hoist_factors(scop, setting.names), strategy.steps


def _sorted(commands: Sequence[CommandText]) -> tuple[list[CommandText], tuple[CommandText, ...]]:
    """Those for the whole region, and the others."""
    everywhere, listed = common(commands), []
    for command in on_processors(commands):
        if command.name not in _KNOWN:
            close = get_close_matches(command.name, _KNOWN, n=1)
            hint = f"did you mean '{close[0]}'?" if close else f"the commands are {', '.join(_KNOWN)}"
            raise SourceError(command.location, f"unknown scheduling command '{command.name}'", hint)
        if command.name == ONLY and command.arguments:
            raise refusal(command, "it takes no arguments")
        if restructures(command) or command.name in (ONLY, *placements.Place):
            if not any(command is each for each in everywhere):
                raise refusal(command, "it holds for all processors", "move it before the first 'on'")
            listed.append(command)
    return listed, tuple(command for command in commands if not any(command is each for each in listed))


def _padded(scop: Scop, commands: Sequence[CommandText], spared: Set[str] | None) -> tuple[Scop, list[Step]]:
    """By default, an outermost nest is padded if it can be, and has no loop that is `spared`. None spares all."""
    wanted = {loops_of(command, scop, ["i"])[0].counter: command for command in commands}
    names, steps, body = Names("p"), [], Block()
    for statement in scop.body:
        loops = find(statement, For) if isinstance(statement, For) else []
        is_free = spared is not None and spared.isdisjoint(map(loop_name, loops))
        block = pad(loops[0], scop, names) if loops and (is_free or loops[0].counter in wanted) else None
        body += block or (statement,)
        if block:
            steps.append(Step(PAD, loops[0], _PADDED))
    for counter, command in wanted.items():
        if len(command.arguments) > 1 or all(step.loop.counter != counter for step in steps):
            raise refusal(command, "it takes the outermost loop of a sum of products that skips terms past an edge")
    return replace(scop, body=body), steps
