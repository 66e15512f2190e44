"""The last steps, on the loops of a whole region."""

from __future__ import annotations

from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.folds import expand
from mdhcc.backends.lowering.fusion import fuse_multiply_adds
from mdhcc.polyhedral.lockstep import Shortcut, Whole
from mdhcc.polyhedral.model.nodes import rewrite
from mdhcc.polyhedral.model.statements import Block, If, Reduce


def finish(block: Block, context: Context) -> Block:
    block = rewrite(block, lambda node: _plain(node, context))
    if context.machine.fused_multiply_add and not context.exact:
        block = fuse_multiply_adds(block)
    return block


def _plain(node: object, context: Context) -> object:
    match node:
        case Reduce():
            return expand(node, context)
        case Whole():
            return node.body
        case Shortcut():
            return If(node.condition, node.then, node.otherwise)
    return node
