"""Turns the calls of a slot's own function into reductions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

from mdhcc.frontend.extraction.jumps import remove_jumps
from mdhcc.frontend.lowered import Combination, Loop
from mdhcc.polyhedral.analysis import operators
from mdhcc.polyhedral.model.expressions import negation
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import rewrite
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.statements import Block, Break, Place, Reduce, Repeat, guarded


def reduce_combinations(block: Block, names: Names) -> Block:
    def rule(node: Any) -> Any:
        if not isinstance(node, Combination):
            return node
        body, _ = prune(rewrite(remove_jumps(node.fold.body, names), _as_repeat), set(node.fold.state))
        operator = operators.function(node.function, replace(node.fold, body=body))
        return Reduce(cast(tuple[Place, ...], node.targets), node.operands, operator, origin=node.origin)

    return rewrite(block, rule)


def _as_repeat(node: Any) -> Any:
    if not isinstance(node, Loop):
        return node
    return Repeat(node.test + guarded(negation(node.condition), (Break(),)) + node.body + node.step)
