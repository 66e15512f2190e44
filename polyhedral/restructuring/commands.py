"""The restructuring commands, by their names in a `schedule(...)` clause."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from mdhcc.polyhedral.analysis.sites import Site, rewrite_loops
from mdhcc.polyhedral.commands.arguments import counted, malformed, refusal, spelt, with_number
from mdhcc.polyhedral.commands.formulas import polynomial_in
from mdhcc.polyhedral.fusion.blocks import opened
from mdhcc.polyhedral.fusion.pipelines import fuse_pipeline
from mdhcc.polyhedral.fusion.placements import Outcome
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
from mdhcc.polyhedral.restructuring.loop_fusion import fuse_loops
from mdhcc.polyhedral.restructuring.phases import phase
from mdhcc.polyhedral.restructuring.privatising import privatise
from mdhcc.polyhedral.restructuring.renumbering import affine, reverse, shift
from mdhcc.polyhedral.restructuring.scanning import scan
from mdhcc.polyhedral.restructuring.scattering import scatter
from mdhcc.polyhedral.restructuring.separating import separate
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Knob, Restructured, Setting
from mdhcc.polyhedral.restructuring.splitting import split
from mdhcc.polyhedral.restructuring.staggering import stagger
from mdhcc.polyhedral.restructuring.tabulating import tabulate
from mdhcc.polyhedral.restructuring.unimodular import MAX_OFFSET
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
    "reverse": reverse,
    "scan": scan,
    "scatter": scatter,
    "separate": separate,
    "split": split,
    "stagger": stagger,
    "tabulate": tabulate,
    "unwind": unwind,
    "wavefront": wavefront,
}
FUSE, AFFINE, SHIFT = "fuse", "affine", "shift"
"""They take more than the name of one loop."""
PAD = "pad"
"""It comes before all others, since it needs the region's loops as they are written."""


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
    spelling: str = ""
    """As the clause has it, if it comes from there."""
    knobs: Mapping[str, Knob] = field(default_factory=dict)
    places: Mapping[str, Outcome] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.spelling or f"{self.command}({', '.join(map(loop_name, (self.loop, *self.others[-1:])))})"


Adopt = Callable[[Step, Restructured], None]
"""Is told of each command that has been applied."""


def restructures(command: CommandText) -> bool:
    """With a number, `split` only adds tiles to a nest."""
    if command.name == "split":
        return all(len(argument) == 1 for argument in command.arguments)
    return command.name in (*COMMANDS, FUSE, AFFINE, SHIFT, PAD)


def commanded(command: CommandText, scop: Scop, setting: Setting, adopt: Adopt) -> Scop:
    """The region after one of its clause's commands. Raises `SourceError`."""
    try:
        apply = {FUSE: _fused, AFFINE: _mapped, SHIFT: _shifted}.get(command.name, _applied)
        return apply(command, scop, setting, adopt)
    except InapplicableError as error:
        raise refusal(command, str(error)) from None


def loops_of(command: CommandText, scop: Scop, example: Sequence[str]) -> list[For]:
    """Its first arguments, which are as many as the example's."""
    if [len(argument) for argument in command.arguments] != [1] * len(example) + [2] * len(_sized(command)):
        wanted = "the name of one loop" if len(example) == 1 else "the names of the first loop and the last"
        raise refusal(command, f"it takes {wanted}", f"write it like '{command.name}({', '.join(example)})'")
    return _named(command, scop, [name for (name,) in command.arguments[: len(example)]])


def _named(command: CommandText, scop: Scop, names: Sequence[str]) -> list[For]:
    loops = {loop_name(loop): loop for loop in find(scop.body, For) if is_users(loop)}
    for name in names:
        if name not in loops:
            raise refusal(command, f"there is no loop '{name}'", f"the loops are {', '.join(loops) or 'none'}")
    return [loops[name] for name in names]


def _sized(command: CommandText) -> list[tuple[str, ...]]:
    return [argument for argument in command.arguments if len(argument) > 1]


def _attempt(command: CommandText, setting: Setting, work: Callable[[], Restructured]) -> Restructured:
    """With the sizes that the command's last arguments give."""
    options = {}
    for name, *values in _sized(command):
        digits = re.fullmatch(r"\(*([1-9][0-9]{0,17})[uUlL]*\)*", values[0])
        if not digits or name in options:
            raise refusal(command, f"'{name}' needs one positive decimal number")
        options[name] = int(digits[1])
    with setting.attempt(options):
        result = work()
    for name in (name for name in options if name not in setting.knobs):
        raise refusal(command, f"it has no size '{name}' here", f"its sizes are {', '.join(setting.knobs) or 'none'}")
    return result


def _applied(command: CommandText, scop: Scop, setting: Setting, adopt: Adopt) -> Scop:
    (named,) = loops_of(command, scop, ["i"])

    def change(loop: For, site: Site) -> Restructured:
        return _attempt(command, setting, partial(COMMANDS[command.name], loop, site, setting))

    return _replaced(command, scop, named, change, adopt)


def _shifted(command: CommandText, scop: Scop, setting: Setting, adopt: Adopt) -> Scop:
    name, offset = with_number(command, counted(command, 1)[0], -MAX_OFFSET, MAX_OFFSET)
    (named,) = _named(command, scop, [name])
    with setting.attempt():
        return _replaced(command, scop, named, lambda loop, _: shift(loop, offset), adopt)


def _mapped(command: CommandText, scop: Scop, setting: Setting, adopt: Adopt) -> Scop:
    if {len(argument) for argument in command.arguments} != {2}:
        raise malformed(command, "each argument is a loop and its new value")
    loops = _named(command, scop, [name for name, _ in command.arguments])
    counters = {loop_name(loop): loop.counter for loop in loops}
    if len(counters) < len(loops):
        raise refusal(command, "it names a loop twice")
    values = {counters[name]: polynomial_in(command, text, counters) for name, text in command.arguments}
    outermost = next(loop for loop in find(scop.body, For) if loop.counter in values)
    with setting.attempt():
        return _replaced(command, scop, outermost, lambda loop, site: affine(loop, site, setting, values), adopt)


def _replaced(
    command: CommandText, scop: Scop, named: For, change: Callable[[For, Site], Restructured], adopt: Adopt
) -> Scop:
    def rule(loop: For, site: Site) -> Block:
        if loop.counter != named.counter:
            return (loop,)
        result = change(loop, site)
        adopt(Step(command.name, loop, result.why, spelling=spelt(command)), result)
        return result.block

    return rewrite_loops(scop, rule)


def _fused(command: CommandText, scop: Scop, setting: Setting, adopt: Adopt) -> Scop:
    first, last = loops_of(command, scop, ["i", "i2"])

    def within(block: Block, end: Site) -> Block:
        holders = [[n for n, each in enumerate(block) if loop in opened((each,))[0]] for loop in (first, last)]
        if not all(holders):
            return tuple(site.rebuilt(each, within) for each, site in end.along(block))
        start, stop = holders[0][0], holders[1][0] + 1
        flat = opened(block)[0]
        if flat.index(first) >= flat.index(last):
            return block
        result = _fuse(command, first, last, block[start:stop], end.before(block[stop:]), setting)
        others = tuple(each for each in flat[flat.index(first) + 1 : flat.index(last) + 1] if isinstance(each, For))
        adopt(Step(FUSE, first, result.why, others=others, spelling=spelt(command)), result)
        return block[:start] + result.block + block[stop:]

    body = within(scop.body, Site.of(scop))
    if body == scop.body:
        raise InapplicableError("the second loop does not follow the first in one block")
    return replace(scop, body=body)


def _fuse(command: CommandText, first: For, last: For, run: Block, end: Site, setting: Setting) -> Restructured:
    """The first form that applies."""
    reasons: list[str] = []
    for form in (fuse_pipeline, fuse_streams, partial(fuse_loops, first, last)):
        try:
            return _attempt(command, setting, partial(form, run, end, setting))
        except InapplicableError as error:
            reasons.insert(0, str(error))
    raise InapplicableError("; ".join(reasons))
