"""The restructuring commands, by their names in a `schedule(...)` clause."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.sites import Site, rewrite_loops
from mdhcc.polyhedral.commands.arguments import refusal
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.restructuring.blocking import block
from mdhcc.polyhedral.restructuring.diamonds import diamond
from mdhcc.polyhedral.restructuring.distribution import distribute
from mdhcc.polyhedral.restructuring.scanning import scan
from mdhcc.polyhedral.restructuring.scattering import scatter
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting
from mdhcc.polyhedral.restructuring.splitting import split
from mdhcc.polyhedral.restructuring.staggering import stagger
from mdhcc.polyhedral.restructuring.wavefronts import wavefront

Restructuring = Callable[[For, Site, Setting], Restructured]
"""Raises `InapplicableError`."""

COMMANDS: dict[str, Restructuring] = {
    "block": block,
    "diamond": diamond,
    "distribute": distribute,
    "scan": scan,
    "scatter": scatter,
    "split": split,
    "stagger": stagger,
    "wavefront": wavefront,
}


@dataclass(frozen=True)
class Step:
    """A command that a region's schedule has, or that it has to do without."""

    command: str
    loop: For
    why: str
    applied: bool = True

    def __str__(self) -> str:
        return f"{self.command}({loop_name(self.loop)})"


def as_commanded(setting: Setting) -> tuple[Scop, list[Step]]:
    """The region after its clause's restructuring commands, with the others left. Raises `SourceError`."""
    scop, steps = setting.scop, []
    for command in scop.clauses.schedule:
        if command.name in COMMANDS:
            scop, step = _applied(command, scop, setting)
            steps.append(step)
    others = tuple(command for command in scop.clauses.schedule if command.name not in COMMANDS)
    return replace(scop, clauses=replace(scop.clauses, schedule=others)), steps


def _applied(command: CommandText, scop: Scop, setting: Setting) -> tuple[Scop, Step]:
    names = [loop_name(loop) for loop in find(scop.body, For)]
    if len(command.arguments) != 1 or len(command.arguments[0]) != 1:
        raise refusal(command, "it takes the name of one loop", f"write it like '{command.name}(i)'")
    ((name,),) = command.arguments
    if name not in names:
        raise refusal(command, f"there is no loop '{name}'", f"the loops are {', '.join(names) or 'none'}")
    steps = []

    def rule(loop: For, site: Site) -> Block:
        if loop_name(loop) != name:
            return (loop,)
        try:
            result = COMMANDS[command.name](loop, site, setting)
        except InapplicableError as error:
            raise refusal(command, str(error)) from None
        steps.append(Step(command.name, loop, result.why))
        return result.block

    return rewrite_loops(scop, rule), steps[0]
