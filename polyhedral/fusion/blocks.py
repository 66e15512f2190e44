"""Which statements of a block are a pipeline's, among the arrays that the block declares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.polyhedral.fusion.flow import values
from mdhcc.polyhedral.fusion.stages import Stage
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, For, Local

_MANY_STAGES = 16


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


def declaring(block: Block, declared: Sequence[Local]) -> Block:
    used = {element.array for element in find(block, Element)} if declared else set()
    for local in reversed(declared):
        block = (replace(local, body=block),) if local.array in used else block
    return block


def stretch(block: Block) -> tuple[int, int]:
    """Where its statements that hold loops start and stop."""
    holders = [n for n, statement in enumerate(block) if any(isinstance(s, For) for s in opened((statement,))[0])]
    return holders[0], holders[-1] + 1


def has_many_stages(block: Block) -> bool:
    return sum(isinstance(statement, For) for statement in opened(block)[0]) > _MANY_STAGES


def passes_images(loops: Sequence[For]) -> bool:
    """Whether a user would expect these to be fused."""
    found = values(Stage(loop, frozenset()) for loop in loops)
    return any(value.readers and len(value.uses[0].element.subscripts) > 1 for value in found)
