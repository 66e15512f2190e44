"""Turns the calls of a slot's own function into reductions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mdhcc.frontend.extraction.jumps import remove_jumps
from mdhcc.frontend.extraction.pruning import prune
from mdhcc.frontend.lowered import Advance, Combination, Loop, Member, Memory
from mdhcc.polyhedral.analysis import operators
from mdhcc.polyhedral.model.expressions import negation
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import rewrite, walk
from mdhcc.polyhedral.model.statements import Assign, Block, Break, Invoke, Local, Reduce, Repeat, guarded


def reduce_combinations(block: Block, names: Names) -> Block:
    return rewrite(block, lambda node: _reduction(node, names) if isinstance(node, Combination) else node)


def _reduction(call: Combination, names: Names) -> Block:
    """A function that needs more than its two parameters is no operator, and stays a plain call."""
    fold, origin = call.fold, call.origin
    targets: Any = call.targets
    body = remove_jumps(fold.body, names)
    if not any(isinstance(node, Memory | Advance | Member | Invoke | Local) for node in walk(body)):
        update, reads = prune(rewrite(body, _as_repeat), set(fold.state))
        if reads <= {*fold.state, *fold.operands}:
            operator = operators.function(call.function, replace(fold, body=update))
            return (Reduce(targets, call.operands, operator, origin=origin),)
    arguments = zip(fold.state + fold.operands, call.targets + call.operands, strict=True)
    return (
        *(Assign(parameter, argument, origin=origin) for parameter, argument in arguments),
        *body,
        *(Assign(target, result, origin=origin) for target, result in zip(targets, fold.state, strict=True)),
    )


def _as_repeat(node: Any) -> Any:
    if not isinstance(node, Loop):
        return node
    return Repeat(node.test + guarded(negation(node.condition), (Break(),)) + node.body + node.step)
