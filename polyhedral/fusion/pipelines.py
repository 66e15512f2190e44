"""`fuse(y, y5)` for a pipeline: its stages are pruned, inlined, merged and grouped, so that few arrays exist whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.fusion.flow import Flow, values
from mdhcc.polyhedral.fusion.frames import with_frames_in_rows
from mdhcc.polyhedral.fusion.grouping import grouped
from mdhcc.polyhedral.fusion.groups import Group
from mdhcc.polyhedral.fusion.inlining import inlined
from mdhcc.polyhedral.fusion.merging import merged
from mdhcc.polyhedral.fusion.pruning import without_dead_iterations, without_dead_stores
from mdhcc.polyhedral.fusion.stages import Stage
from mdhcc.polyhedral.fusion.tiling import tiled
from mdhcc.polyhedral.model.dataflow import breaks_out, inner_statements, operands, targets
from mdhcc.polyhedral.model.expressions import TRUE, Op, Var, all_of
from mdhcc.polyhedral.model.indices import compare, index
from mdhcc.polyhedral.model.memory import Array, Element, may_overlap
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Local, Require, Statement, Workspace, guarded
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in

_MANY_STAGES = 16


def fuse_pipeline(block: Block, end: Site, setting: Setting) -> Restructured:
    """The block's own statements run as written wherever what the pipeline assumes does not hold."""
    flat, declared = opened(block)
    stages, flow, notes = simplified(block, end, setting)
    stages = with_frames_in_rows(stages, flow, setting)
    steps = grouped(stages, flow, setting)
    groups = [step for step in steps if isinstance(step, Group)]
    whole = _whole(stages, groups, flow)
    if not notes and not groups:
        raise InapplicableError("; ".join(whole) or "its nests pass no array to each other")

    pieces = {group.strip: tiled(group, stages, flow, setting) for group in groups}
    loops = tuple(
        s for step in steps for s in (pieces[step.strip].loops if isinstance(step, Group) else (step.statement,))
    )
    body, pending = declaring(loops, declared), setting.counter("pending")
    if groups or flow.condition != TRUE:
        sizing = tuple(statement for piece in pieces.values() for statement in piece.sizing)
        fused = (Workspace((*body, Assign(pending, index(0))), ()),)
        attempt = sizing + guarded(all_of(*(piece.holds for piece in pieces.values())), fused)
        body = (Assign(pending, index(1)), *guarded(flow.condition, attempt), _fallback(block, pending, setting))
    details = [*dict.fromkeys(notes), *(line for group in groups for line in _described(group, stages)), *whole]
    why = f"its {sum(isinstance(statement, For) for statement in flat)} stages run in {_passes(steps)}"
    return Restructured(body, why, counters_in(loops), tuple(details))


def is_long(block: Block) -> bool:
    return sum(isinstance(statement, For) for statement in opened(block)[0]) > _MANY_STAGES


def _fallback(block: Block, pending: Var, setting: Setting) -> Statement:
    """A long region leaves this rare case to the user's own loops, since a copy would take seconds to compile."""
    if is_long(block) and block == setting.scop.body:
        return Require(compare(Op.EQUAL, pending, 0), "fusion")
    return If(compare(Op.NOT_EQUAL, pending, 0), setting.as_written(block))


def simplified(block: Block, end: Site, setting: Setting, *, packs: bool = True) -> tuple[list[Stage], Flow, list[str]]:
    """The steps that suit any target, with notes for the report. Unless it `packs`, no product takes in a stage."""
    flat, _ = opened(block)
    if Effects.of(flat, end.twins).calls or breaks_out(flat):
        raise InapplicableError("a stage calls an unknown function, or leaves a loop around")
    written = [Stage(statement, frozenset()) for statement in flat]
    written = [Stage(s.statement, site.live & s.sets) for s, (_, site) in zip(written, end.along(flat), strict=True)]
    flow, notes = Flow(written, _dead_after(block, setting), end), list[str]()
    stages = inlined(without_dead_stores(written, flow, notes), flow, setting, notes, packs)
    return merged(without_dead_iterations(stages, flow, notes), flow, notes), flow, notes


def passes_images(loops: Sequence[For]) -> bool:
    """Whether a user would expect these to be fused."""
    found = values(Stage(loop, frozenset()) for loop in loops)
    return any(value.readers and len(value.uses[0].element.subscripts) > 1 for value in found)


def opened(block: Block) -> tuple[Block, list[Local]]:
    """Its statements, also those in the scope of an array that it declares, and those declarations."""
    flat: Block = ()
    declared: list[Local] = []
    for statement in block:
        if type(statement) is Local and not statement.optional:
            inner, own = opened(statement.body)
            flat, declared = flat + inner, [*declared, statement, *own]
        else:
            flat += (statement,)
    return flat, declared


def stretch(block: Block) -> tuple[int, int]:
    """Where its statements that hold loops start and stop."""
    holders = [n for n, statement in enumerate(block) if any(isinstance(s, For) for s in opened((statement,))[0])]
    return holders[0], holders[-1] + 1


def declaring(block: Block, declared: Sequence[Local]) -> Block:
    used = {element.array for element in find(block, Element)} if declared else set()
    for local in reversed(declared):
        block = (replace(local, body=block),) if local.array in used else block
    return block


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


def _whole(stages: Sequence[Stage], groups: Sequence[Group], flow: Flow) -> list[str]:
    buffered = {(buffer.value.array, buffer.value.writers[0]) for group in groups for buffer in group.buffers}
    passed = (v.array for v in values(stages) if v.readers and (v.array, v.writers[0]) not in buffered)
    default = "the loops that read it cannot be cut into strips"
    return [f"'{array}' is a whole array: {flow.why_whole.get(array, default)}" for array in dict.fromkeys(passed)]


def _passes(steps: Sequence[Stage | Group]) -> str:
    count = sum(isinstance(step, Group) or isinstance(step.statement, For) for step in steps)
    return "one pass" if count == 1 else f"{count} passes"


def _described(group: Group, order: Sequence[Stage]) -> Iterator[str]:
    anchor = group.anchors[0]
    names = ", ".join(dict.fromkeys(str(stage) for stage in order if any(stage is m.stage for m in group.members)))
    batch = "".join(f", for each {loop_name(loop)}" for loop in anchor.batch)
    yield f"one group computes {names} in strips of {loop_name(anchor.rows)}{batch}"
    for producer in reversed(group.producers):
        for buffer in producer.buffers:
            if producer.slides:
                yield f"'{buffer.value.array}' is a sliding window, since strips share {producer.overlap} of its rows"
            else:
                yield f"'{buffer.value.array}' is a buffer for one strip"
