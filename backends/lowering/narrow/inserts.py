"""A vector of entries from a table, in the form that takes the fewest instructions.

Several indices leave their register in one word, and each entry is loaded straight into its lane. Given the whole
vector at once, gcc takes out all indices first, and runs out of registers.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mdhcc.backends.ir import Insert, Lane, Lanes, Reinterpret, Shuffle, Vector, vector_of
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.shuffles import block_lanes
from mdhcc.polyhedral.machine import Instructions
from mdhcc.polyhedral.model.expressions import Cast, Const, Expr, Op, binary
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import rewrite
from mdhcc.polyhedral.model.scalars import UINT32
from mdhcc.polyhedral.model.statements import Assign, Block, Statement


def lane_by_lane(statement: Statement, context: Context) -> Block:
    if not isinstance(statement, Assign) or not isinstance(gather := statement.value, Lanes):
        return (statement,)
    instructions, vector = context.machine.instructions, vector_of(gather)
    if instructions is Instructions.GENERIC or not all(isinstance(value, Element) for value in gather.values):
        return (statement,)
    entries = rewrite(gather.values, _from_a_word)
    if vector.size >= UINT32.size or (vector.size == 1 and instructions is Instructions.SSE2):
        return (replace(statement, value=Lanes(vector, entries)),)
    steps, piece = list[Statement](), replace(vector, lanes=block_lanes(vector))
    pieces: list[Expr] = []
    for start in range(0, vector.lanes, piece.lanes):
        pieces.append(variable := context.names.variable("entries", piece))
        steps += (
            Assign(variable, Const(piece, 0)),
            *(Insert(variable, n, entries[start + n]) for n in range(piece.lanes)),
        )
    while len(pieces) > 1:
        piece = replace(piece, lanes=2 * piece.lanes)
        pieces = [
            Shuffle(piece, a, b, tuple(range(piece.lanes))) for a, b in zip(pieces[::2], pieces[1::2], strict=True)
        ]
    return (*steps, replace(statement, value=pieces[0]))


def _from_a_word(node: Any) -> Any:
    if not isinstance(node, Lane) or not node.type.is_integer or node.position.value is None:
        return node
    per_word = UINT32.size // node.type.size
    if per_word < 2 or vector_of(node.vector).lanes < per_word:
        return node
    words = Reinterpret(Vector(UINT32.kind, UINT32.size, vector_of(node.vector).lanes // per_word), node.vector)
    word, place = divmod(node.position.value, per_word)
    shift = Const(UINT32, 8 * node.type.size * place)
    return Cast(node.type, binary(Op.SHIFT_RIGHT, Lane(UINT32, words, index(word)), shift))
