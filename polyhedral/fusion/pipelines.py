"""`fuse(y, y5)` for a pipeline: its stages are simplified and grouped, so that few arrays exist whole."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.fusion.blocks import declaring, has_many_stages, opened
from mdhcc.polyhedral.fusion.flow import Flow, values
from mdhcc.polyhedral.fusion.frames import with_frames_in_rows
from mdhcc.polyhedral.fusion.grouping import grouped
from mdhcc.polyhedral.fusion.groups import Group
from mdhcc.polyhedral.fusion.placements import Outcome, Place
from mdhcc.polyhedral.fusion.simplifying import simplified, whole_arrays
from mdhcc.polyhedral.fusion.stages import Stage
from mdhcc.polyhedral.fusion.tiling import tiled
from mdhcc.polyhedral.model.expressions import TRUE, Op, Var, all_of
from mdhcc.polyhedral.model.indices import compare, index
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Require, Statement, Workspace, guarded
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in

_UNCUT = "the loops that read it cannot be cut into strips"


class UnfusedError(InapplicableError):
    """All of its arrays stay whole."""

    def __init__(self, message: str, places: Mapping[str, Outcome]) -> None:
        super().__init__(message)
        self.places = places


def fuse_pipeline(block: Block, end: Site, setting: Setting) -> Restructured:
    """The block's own statements run as written wherever what the pipeline assumes does not hold."""
    flat, declared = opened(block)
    stages, flow, notes = simplified(block, end, setting)
    stages = with_frames_in_rows(stages, flow, setting)
    steps = grouped(stages, flow, setting)
    groups = [step for step in steps if isinstance(step, Group)]
    buffered = (buffer.value for group in groups for buffer in group.buffers)
    whole = whole_arrays(stages, buffered, flow, _UNCUT)
    places = _places(flat, stages, groups, flow)
    if not notes and not groups:
        raise UnfusedError("; ".join(whole) or "its nests pass no array to each other", places)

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
    return Restructured(body, why, counters_in(loops), tuple(details), places)


def _places(written: Block, stages: Sequence[Stage], groups: Sequence[Group], flow: Flow) -> dict[str, Outcome]:
    passed = (value.array for value in values(Stage(each, frozenset()) for each in written) if value.readers)
    kept = {value.array for value in values(stages) if value.writers}
    strips = {
        buffer.value.array: Outcome(Place.STRIP, tuple(loop_name(member.rows) for member in group.members))
        for group in groups
        for buffer in group.buffers
    }
    return {
        str(array): strips.get(array)
        or (Outcome(Place.ROOT, why=flow.why_whole.get(array, _UNCUT)) if array in kept else Outcome(Place.INLINE))
        for array in passed
    }


def _fallback(block: Block, pending: Var, setting: Setting) -> Statement:
    """A long region leaves this rare case to the user's own loops, since a copy would take seconds to compile."""
    if setting.scop.has_original and has_many_stages(block) and block == setting.scop.body:
        return Require(compare(Op.EQUAL, pending, 0), "fusion")
    return If(compare(Op.NOT_EQUAL, pending, 0), setting.as_written(block))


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
