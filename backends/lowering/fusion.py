"""Fused multiply-adds."""

from __future__ import annotations

from mdhcc.backends.ir import MultiplyAdd, Vector
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Unary, UnaryOp
from mdhcc.polyhedral.model.nodes import rewrite
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign, Block


def fuse_multiply_adds(block: Block) -> Block:
    return rewrite(block, _fused)


def _fused(node: object) -> object:
    match node:
        case Binary(op=Op.ADD | Op.SUBTRACT) if node.type.kind is Kind.FLOAT and node.type.size <= 8:
            signed = (lambda value: value) if node.op is Op.ADD else _negated
            match node.left, node.right:
                case addend, Binary(op=Op.MULTIPLY, left=left, right=right):
                    return MultiplyAdd(node.type, signed(left), right, addend)
                case Binary(op=Op.MULTIPLY, left=left, right=right), addend:
                    return MultiplyAdd(node.type, left, right, signed(addend))
        case Assign(value=MultiplyAdd() as value) if value.addend == node.target and not isinstance(value.type, Vector):
            # A lone running sum waits for each step, and an addition's wait is the shorter.
            product = Binary(value.type, Op.MULTIPLY, value.left, value.right)
            return Assign(node.target, Binary(value.type, Op.ADD, value.addend, product))
    return node


def _negated(value: Expr) -> Expr:
    return Unary(value.type, UnaryOp.NEGATE, value)
