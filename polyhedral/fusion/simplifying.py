"""The steps of fusion that suit any target: stages are pruned, inlined and merged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set

from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.fusion.blocks import opened
from mdhcc.polyhedral.fusion.flow import Flow, Value, values
from mdhcc.polyhedral.fusion.inlining import inlined
from mdhcc.polyhedral.fusion.merging import merged
from mdhcc.polyhedral.fusion.placements import Place
from mdhcc.polyhedral.fusion.pruning import without_dead_iterations, without_dead_stores
from mdhcc.polyhedral.fusion.stages import Stage
from mdhcc.polyhedral.model.dataflow import breaks_out, inner_statements, operands, targets
from mdhcc.polyhedral.model.memory import Array, Element, may_overlap
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting


def simplified(block: Block, end: Site, setting: Setting, *, packs: bool = True) -> tuple[list[Stage], Flow, list[str]]:
    """With notes for the report. Unless it `packs`, no product takes in a stage."""
    flat, _ = opened(block)
    if Effects.of(flat, end.twins).calls or breaks_out(flat):
        raise InapplicableError("a stage calls an unknown function, or leaves a loop around")
    written = [Stage(statement, frozenset()) for statement in flat]
    written = [Stage(s.statement, site.live & s.sets) for s, (_, site) in zip(written, end.along(flat), strict=True)]
    roots = {name for name, wish in setting.wishes.items() if wish.place is Place.ROOT}
    dead = _dead_after(block, setting)
    flow, notes = Flow(written, {array for array in dead if str(array) not in roots}, end), list[str]()
    flow.why_whole |= {array: "the schedule says so" for array in dead if str(array) in roots}
    stages = inlined(without_dead_stores(written, flow, notes), flow, setting, notes, packs)
    return merged(without_dead_iterations(stages, flow, notes), flow, notes), flow, notes


def _dead_after(block: Block, setting: Setting) -> Set[Array]:
    """The arrays that are local or `temp`, and that the region uses nowhere else."""
    flat, declared = opened(block)
    remaining = Counter(flat)

    def elsewhere(statements: Block) -> Iterator[Array]:
        for statement in statements:
            if remaining[statement]:
                remaining[statement] -= 1
            else:
                yield from (element.array for element in find((*targets(statement), *operands(statement)), Element))
                yield from elsewhere(inner_statements(statement))

    others = set(elsewhere(setting.scop.body))
    # An array that another command has made may have uses that the region as written does not show.
    traceable = {element.array for element in find(setting.scop.body, Element)} | {local.array for local in declared}
    return {
        array
        for array in traceable.intersection(element.array for element in find(block, Element))
        if setting.is_scratch(array) and not any(may_overlap(array, other, setting.scop.twins) for other in others)
    }


def whole_arrays(stages: Sequence[Stage], buffered: Iterable[Value], flow: Flow, default: str) -> list[str]:
    """For the report: each array that still passes between the stages, and why."""
    gone = {(value.array, value.writers[0]) for value in buffered}
    kept = (value.array for value in values(stages) if value.readers and (value.array, value.writers[0]) not in gone)
    return [f"'{array}' is a whole array: {flow.why_whole.get(array, default)}" for array in dict.fromkeys(kept)]
