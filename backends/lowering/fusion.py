"""Fused multiply-adds."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.backends.ir import Broadcast, MaskedStore, MultiplyAdd, Vector
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Unary, UnaryOp
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign, Statement


def fuse_multiply_adds(statement: Statement) -> Statement:
    if not isinstance(statement, Assign | MaskedStore):
        return statement
    value = fused(statement.value)
    if isinstance(value, MultiplyAdd) and value.addend == statement.target and not isinstance(value.type, Vector):
        return statement  # a lone running sum waits for each step, and an addition's wait is the shorter
    return statement if value is statement.value else replace(statement, value=value)


def fused(value: Expr) -> Expr:
    if isinstance(value, Element) or value.type.kind is not Kind.FLOAT or value.type.size > 8:
        return value
    if isinstance(value, Broadcast) and isinstance(sign := value.value, Unary) and sign.op is UnaryOp.NEGATE:
        return _negated(fused(replace(value, value=sign.operand)))  # a multiply-add takes either sign for nothing
    value = value.map_children(fused)
    if isinstance(value, Binary) and value.op in (Op.ADD, Op.SUBTRACT):
        subtracts = value.op is Op.SUBTRACT
        match value.left, value.right:
            case addend, Binary(op=Op.MULTIPLY, left=left, right=right):
                return MultiplyAdd(value.type, _negated(left) if subtracts else left, right, addend)
            case Binary(op=Op.MULTIPLY, left=left, right=right), addend:
                return MultiplyAdd(value.type, left, right, _negated(addend) if subtracts else addend)
    return value


def _negated(value: Expr) -> Expr:
    return Unary(value.type, UnaryOp.NEGATE, value)
