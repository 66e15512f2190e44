"""Gathers of adjacent elements, like `table[k]` and `table[k + 1]`: each lane loads all at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from mdhcc.backends.ir import BLOCK_BYTES, Joined, Lanes, MaskedStore, Vector, vector_of
from mdhcc.backends.lowering.shuffles import NARROWEST_PIECE, every_nth
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import map_nodes
from mdhcc.polyhedral.model.statements import Assign, Block, Statement


def join_gathers(block: Block) -> Block:
    return tuple(statement for run in _runs(block) for statement in _joined(run))


def _runs(block: Block) -> Iterator[Block]:
    """Within each, equal elements lie at the same address. Its statements all run, or none."""
    run: list[Statement] = []
    used: set[Var] = set()
    for statement in block:
        if isinstance(statement, Assign | MaskedStore):
            run.append(statement)
            used.update(*(gather.variables for gather in _gathers(statement.value, set())))
            if isinstance(statement.target, Var) and statement.target not in used:
                continue
            yield tuple(run)
        else:
            yield from (tuple(run), (statement,))
        run, used = [], set()
    yield tuple(run)


def _joined(run: Block) -> Block:
    rows: dict[object, dict[int, Lanes]] = defaultdict(dict)
    seen: set[Expr] = set()
    for gather in (each for s in run if isinstance(s, Assign | MaskedStore) for each in _gathers(s.value, seen)):
        start = _elements(gather)[0].offset.constant
        rows[gather.type, *((e.base, e.offset - start) for e in _elements(gather))][start] = gather
    sorted_out = {
        gather: value
        for row in rows.values()
        for group in _groups(row)
        for gather, value in zip(group, _together(group), strict=True)
    }

    def visit(node: Any) -> Any:
        if isinstance(node, Expr) and not isinstance(node.type, Vector):
            return node
        return sorted_out.get(node) or node.map_children(visit)

    return map_nodes(run, visit) if sorted_out else run


def _gathers(value: Expr, seen: set[Expr]) -> Iterator[Lanes]:
    """Operations on vectors evaluate all their operands."""
    if not isinstance(value.type, Vector) or value in seen:
        return
    seen.add(value)
    if isinstance(value, Lanes):
        fills_blocks = value.type.size >= NARROWEST_PIECE and value.type.size * value.type.lanes >= BLOCK_BYTES
        if fills_blocks and len(_elements(value)) == value.type.lanes:
            yield value
        return
    for child in value.children:
        if isinstance(child, Expr):
            yield from _gathers(child, seen)


def _elements(gather: Lanes) -> list[Element]:
    return [value for value in gather.values if isinstance(value, Element)]


def _groups(row: dict[int, Lanes]) -> Iterator[list[Lanes]]:
    """Fours and pairs that are adjacent, and fit a block."""
    left = dict(sorted(row.items()))
    for count in (4, 2):
        for start, first in list(left.items()):
            places = range(start, start + count * first.type.size, first.type.size)
            if count * first.type.size <= BLOCK_BYTES and all(place in left for place in places):
                yield [left.pop(place) for place in places]


def _together(group: Sequence[Lanes]) -> list[Expr]:
    vector, count = vector_of(group[0]), len(group)
    width = BLOCK_BYTES // vector.size
    pieces = [replace(element, type=replace(vector, lanes=count)) for element in _elements(group[0])]
    rows = [
        Joined(vector, tuple(piece for lane, piece in enumerate(pieces) if lane % width * count // width == number))
        for number in range(count)
    ]
    return [every_nth(rows, channel, width) for channel in range(count)]
