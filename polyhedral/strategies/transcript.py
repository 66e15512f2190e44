"""A region's steps and plans as the text of a `schedule(...)` clause, which gives the same code again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from mdhcc.polyhedral.accumulations import cuttable_nest
from mdhcc.polyhedral.commands.arguments import spelt
from mdhcc.polyhedral.commands.formulas import condition_text
from mdhcc.polyhedral.commands.script import BARE, GRAIN, WHEN
from mdhcc.polyhedral.commands.sections import ON, for_devices
from mdhcc.polyhedral.commands.spelling import spell
from mdhcc.polyhedral.fusion.placements import Place
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.expressions import TRUE
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import Nest, is_users
from mdhcc.polyhedral.restructuring.commands import Step
from mdhcc.polyhedral.schedule import Plan, Version
from mdhcc.polyhedral.strategies.restructure import ONLY


def transcript(scop: Scop, steps: Sequence[Step], plans: Mapping[Machine, Sequence[Plan]]) -> str:
    """The Scop has the clause as it was given. mdhcc's own loops have no names, and get their defaults again."""
    clause = scop.clauses.schedule
    parts = [f"{ONLY}()", *(spelt(command) for command in clause if command.name in tuple(Place))]
    parts += (str(step) for step in steps if step.applied)
    for machine, found in plans.items():
        texts = [text for each in found for text in _plan_texts(each)]
        parts += [f"{ON}({machine.name})"] * bool(texts and len(plans) > 1) + texts
    return "; ".join([*parts, *map(spelt, for_devices(clause))])


def version_text(nest: Nest, version: Version) -> str:
    """Without its condition, and without the nests inside."""
    parts = [spell(version.schedule)]
    parts += [f"{GRAIN}({version.grain})"] * bool(version.grain)
    loops = find(nest.prologue + nest.body + nest.epilogue, For)
    if not version.inside and any(cuttable_nest(loop, frozenset()) for loop in loops):
        parts.append(f"{BARE}()")
    return "; ".join(parts)


def _plan_texts(plan: Plan) -> Iterator[str]:
    if not is_users(plan.nest.loops[0]):
        return
    for version in plan.versions:
        if len(plan.versions) > 1:
            yield f"{WHEN}({'' if version.when == TRUE else condition_text(version.when)})"
        yield version_text(plan.nest, version)
    inside = {each.nest.loops[0].counter: each for version in plan.versions for each in version.inside}
    for each in inside.values():
        yield from _plan_texts(each)
