"""What the runtime weighs when it decides whether a region is worth spreading."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.dataflow import inner_statements, loads, stores
from mdhcc.polyhedral.model.expressions import select
from mdhcc.polyhedral.model.indices import Poly, index, maximum
from mdhcc.polyhedral.model.memory import Element, Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, If, Statement
from mdhcc.polyhedral.restructuring.effort import effort, runs, volume
from mdhcc.polyhedral.spreading.pieces import Piece, Step
from mdhcc.polyhedral.spreading.steering import Steering

_REGISTER_TILES = 8
"""How much less time than its `effort` a nest takes in which each element serves many iterations."""


@dataclass(frozen=True)
class Costs:
    shared: Poly
    """The effort of the steps that are cut."""
    home: Poly
    """That of the others."""
    steps: Poly
    bytes: Poly
    """Those that go out once and come back once, and those that the host's own steps touch."""


def costs(scop: Scop, steering: Steering, machine: Machine) -> Costs:
    def work(wanted: Callable[[Piece], bool]) -> Block:
        return _as_loops(steering.block, wanted)

    tiled = effort(work(lambda piece: piece.is_cut and _reuses(piece)), machine) // _REGISTER_TILES
    streamed = effort(work(lambda piece: piece.is_cut and not _reuses(piece)), machine)
    at_home = work(lambda piece: not piece.is_cut)
    steps = runs(steering.block, lambda statement: isinstance(statement, Step))
    return Costs(tiled + streamed, effort(at_home, machine), steps, _footprint(scop) + volume(at_home))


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
