"""What the runtime weighs when it decides whether a region is worth spreading."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.dataflow import inner_statements, loads, mentioned, rewrite_statements, stores
from mdhcc.polyhedral.model.expressions import select
from mdhcc.polyhedral.model.indices import Poly, index, maximum
from mdhcc.polyhedral.model.memory import Element, Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, If, Statement
from mdhcc.polyhedral.restructuring.effort import effort, runs, volume
from mdhcc.polyhedral.spreading.pieces import Piece, Step
from mdhcc.polyhedral.spreading.steering import Steering
from mdhcc.polyhedral.spreading.surveys import Note, Use

_REGISTER_TILES = 8
"""How much less time than its `effort` a nest takes in which each element serves many iterations."""
_SHORTEST_GAP = 256
"""In bytes. The runtime fills in shorter ones."""


@dataclass(frozen=True)
class Costs:
    shared: Poly
    """The effort of the steps that are cut."""
    home: Poly
    """That of the others."""
    steps: Poly
    bytes: Poly
    """Those that go out once and come back once."""
    recurring: Poly
    """Those that the host's own steps touch, and those of steps whose stores return to it at once."""
    surveyed: Poly
    """The rows of steps whose bounds keep changing, so that each needs a new plan."""


@dataclass(frozen=True, eq=False)
class _Row(Statement):
    """Stands for the body of a loop whose iterations are counted."""


def costs(scop: Scop, steering: Steering, machine: Machine) -> Costs:
    def work(wanted: Callable[[Piece], bool]) -> Block:
        return _as_loops(steering.block, wanted)

    tiled = effort(work(lambda piece: piece.is_cut and _reuses(piece)), machine) // _REGISTER_TILES
    streamed = effort(work(lambda piece: piece.is_cut and not _reuses(piece)), machine)
    at_home = work(lambda piece: not piece.is_cut)
    steps = runs(steering.block, lambda statement: isinstance(statement, Step))
    recurring = volume(at_home) + volume(work(lambda piece: piece.is_cut and _stores_blindly(piece)))
    surveyed = _rows_surveyed(steering.block, work(lambda piece: piece.is_cut))
    return Costs(tiled + streamed, effort(at_home, machine), steps, _footprint(scop), recurring, surveyed)


def _as_loops(block: Block, wanted: Callable[[Piece], bool]) -> Block:
    """Each step is followed by its statement as written, by itself or as the other branch of an `If`."""
    result: list[Statement] = []
    for before, statement in zip((None, *block), block, strict=False):
        if isinstance(before, Step):
            written = statement.otherwise if isinstance(statement, If) and before.piece.has_code else (statement,)
            result += written * wanted(before.piece)
        elif inner_statements(statement):
            result.append(_with_inner(statement, wanted))
    return tuple(result)


def _with_inner(statement: Statement, wanted: Callable[[Piece], bool]) -> Statement:
    if isinstance(statement, If):
        return If(statement.condition, _as_loops(statement.then, wanted), _as_loops(statement.otherwise, wanted))
    return replace(statement, body=_as_loops(inner_statements(statement), wanted))  # type: ignore[call-arg]


def _reuses(piece: Piece) -> bool:
    counters = {loop.counter for loop in find(piece.scop.body, For)}
    return len(counters) > 2 and all(counters - element.variables for element in find(piece.scop.body, Element))


def _stores_blindly(piece: Piece) -> bool:
    """Under a condition, or with gaps."""

    def has_gaps(note: Note) -> bool:
        strides = [abs(stride.value or 0) for _, stride in note.sides]
        return note.size not in strides and any(note.size < stride < _SHORTEST_GAP for stride in strides)

    notes = (note for note in find(piece.survey or (), Note) if Use.WRITTEN in note.use and note.table is None)
    return any(Use.VAGUE in note.use or has_gaps(note) for note in notes)


def _rows_surveyed(steps: Block, work: Block) -> Poly:
    cut = {span.loop.counter for step in find(steps, Step) for span in step.piece.spans if span}
    loops = find(work, For)
    inner = {each.counter for loop in loops if loop.counter in cut for each in find(loop.body, For)}
    serial = {loop.counter for loop in loops} - cut - inner
    rows = {
        loop.counter
        for loop in loops
        if loop.counter in cut - inner and len(nest := find(loop, For)) > 1
        if any(serial & mentioned((each.start, each.stop)) for each in nest)
    }

    def counted(statement: Statement) -> Statement:
        if isinstance(statement, For) and statement.counter in rows:
            return replace(statement, body=(_Row(),))
        return statement

    return runs(rewrite_statements(work, counted), lambda statement: isinstance(statement, _Row))


def _footprint(scop: Scop) -> Poly:
    read, written = ({element.array for element in found(scop.body)} for found in (loads, stores))
    total = index(0)
    for hull in scop.hulls:
        length = index(select(hull.reach, maximum(hull.stop - hull.first, 0), index(0)))
        total += length * ((hull.array in read) + (hull.array in written))
    is_bounded = {hull.array for hull in scop.hulls} >= {
        each for each in read | written if each.storage is not Storage.LOCAL
    }
    return total if is_bounded else volume(scop.body)
