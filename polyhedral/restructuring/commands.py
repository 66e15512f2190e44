"""The restructuring commands, by their names in a `schedule(...)` clause."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.sites import Site, rewrite_loops
from mdhcc.polyhedral.commands.arguments import refusal
from mdhcc.polyhedral.fusion.blocks import opened
from mdhcc.polyhedral.fusion.pipelines import fuse_pipeline
from mdhcc.polyhedral.fusion.stream_runs import fuse_streams
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For
from mdhcc.polyhedral.nests import is_users, loop_name
from mdhcc.polyhedral.restructuring.batching import batch
from mdhcc.polyhedral.restructuring.blocking import block
from mdhcc.polyhedral.restructuring.collapsing import collapse
from mdhcc.polyhedral.restructuring.diamonds import diamond
from mdhcc.polyhedral.restructuring.distribution import distribute
from mdhcc.polyhedral.restructuring.phases import phase
from mdhcc.polyhedral.restructuring.privatising import privatise
from mdhcc.polyhedral.restructuring.scanning import scan
from mdhcc.polyhedral.restructuring.scattering import scatter
from mdhcc.polyhedral.restructuring.separating import separate
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting
from mdhcc.polyhedral.restructuring.splitting import split
from mdhcc.polyhedral.restructuring.staggering import stagger
from mdhcc.polyhedral.restructuring.tabulating import tabulate
from mdhcc.polyhedral.restructuring.unwinding import unwind
from mdhcc.polyhedral.restructuring.wavefronts import wavefront

Restructuring = Callable[[For, Site, Setting], Restructured]
"""Raises `InapplicableError`."""

COMMANDS: dict[str, Restructuring] = {
    "batch": batch,
    "block": block,
    "collapse": collapse,
    "diamond": diamond,
    "distribute": distribute,
    "phase": phase,
    "privatise": privatise,
    "scan": scan,
    "scatter": scatter,
    "separate": separate,
    "split": split,
    "stagger": stagger,
    "tabulate": tabulate,
    "unwind": unwind,
    "wavefront": wavefront,
}
FUSE = "fuse"
"""The one command that takes several loops."""


@dataclass(frozen=True)
class Step:
    """A command that a region's schedule has, or that it has to do without."""

    command: str
    loop: For
    why: str
    applied: bool = True
    others: tuple[For, ...] = ()
    """The loops that it fuses with the first."""
    details: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.command}({', '.join(map(loop_name, (self.loop, *self.others[-1:])))})"


def as_commanded(setting: Setting) -> tuple[Scop, list[Step]]:
    """The region after its clause's restructuring commands, with the others left. Raises `SourceError`."""
    scop, steps, others = setting.scop, [], []
    for command in scop.clauses.schedule:
        if command.name not in (*COMMANDS, FUSE):
            others.append(command)
            continue
        try:
            scop, step = (_fused if command.name == FUSE else _applied)(command, scop, setting)
        except InapplicableError as error:
            raise refusal(command, str(error)) from None
        steps.append(step)
    return replace(scop, clauses=replace(scop.clauses, schedule=tuple(others))), steps


def _loops(command: CommandText, scop: Scop, example: Sequence[str]) -> list[For]:
    loops = {loop_name(loop): loop for loop in find(scop.body, For) if is_users(loop)}
    if len(command.arguments) != len(example) or any(len(argument) != 1 for argument in command.arguments):
        wanted = "the name of one loop" if len(example) == 1 else "the names of the first loop and the last"
        raise refusal(command, f"it takes {wanted}", f"write it like '{command.name}({', '.join(example)})'")
    for (name,) in command.arguments:
        if name not in loops:
            raise refusal(command, f"there is no loop '{name}'", f"the loops are {', '.join(loops) or 'none'}")
    return [loops[name] for (name,) in command.arguments]


def _applied(command: CommandText, scop: Scop, setting: Setting) -> tuple[Scop, Step]:
    (named,), steps = _loops(command, scop, ["i"]), []

    def rule(loop: For, site: Site) -> Block:
        if loop.counter != named.counter:
            return (loop,)
        result = COMMANDS[command.name](loop, site, setting)
        steps.append(Step(command.name, loop, result.why))
        return result.block

    return rewrite_loops(scop, rule), steps[0]


def _fused(command: CommandText, scop: Scop, setting: Setting) -> tuple[Scop, Step]:
    (first, last), steps = _loops(command, scop, ["i", "i2"]), []

    def within(block: Block, end: Site) -> Block:
        holders = [[n for n, each in enumerate(block) if loop in opened((each,))[0]] for loop in (first, last)]
        if not all(holders):
            return tuple(site.rebuilt(each, within) for each, site in end.along(block))
        start, stop = holders[0][0], holders[1][0] + 1
        flat = opened(block)[0]
        if flat.index(first) >= flat.index(last):
            return block
        result = _fuse(block[start:stop], end.before(block[stop:]), setting)
        steps.append(Step(FUSE, first, result.why, others=(last,), details=result.details))
        return block[:start] + result.block + block[stop:]

    fused = replace(scop, body=within(scop.body, Site.of(scop)))
    if not steps:
        raise InapplicableError("the second loop does not follow the first in one block")
    return fused, steps[0]


def _fuse(run: Block, end: Site, setting: Setting) -> Restructured:
    try:
        return fuse_pipeline(run, end, setting)
    except InapplicableError as refusal:
        try:
            return fuse_streams(run, end, setting)
        except InapplicableError as other:
            raise InapplicableError(f"{other}; {refusal}") from None
