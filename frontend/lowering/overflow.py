"""Signed arithmetic under `-fwrapv`. The model takes it not to overflow, so it is done without a sign."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.frontend.lowered import Loop
from mdhcc.frontend.lowering.emitter import assigned_in
from mdhcc.frontend.semantics.values import cast, fold
from mdhcc.polyhedral.model.expressions import Binary, Const, Expr, Op, Var, binary, operands_of
from mdhcc.polyhedral.model.scalars import Kind, Scalar
from mdhcc.polyhedral.model.statements import Assign, Statement

_TOWARDS = {Op.LESS: Op.ADD, Op.LESS_EQUAL: Op.ADD, Op.GREATER: Op.SUBTRACT, Op.GREATER_EQUAL: Op.SUBTRACT}


def wrapping(op: Op, scalar: Scalar, left: Expr, right: Expr) -> Expr:
    unsigned = Scalar(Kind.UNSIGNED, scalar.size)
    return cast(scalar, fold(op, cast(unsigned, left), cast(unsigned, right)))


def with_plain_steps(loop: Loop) -> Loop:
    """A step of one cannot wrap where the condition has just left room for it, as in `i < n; i++`."""
    plain: dict[tuple[Expr, Expr], Expr] = {}
    for test in () if loop.tests_last else operands_of(Op.AND, loop.condition):
        if isinstance(test, Binary) and isinstance(counter := test.left, Var) and _leaves_room(test):
            op, one = _TOWARDS[test.op], Const(counter.type, 1)
            plain[counter, wrapping(op, counter.type, counter, one)] = binary(op, counter, one)

    def step(position: int, statement: Statement) -> Statement:
        if not isinstance(statement, Assign) or statement.target in assigned_in(loop.body + loop.step[:position]):
            return statement
        return replace(statement, value=plain.get((statement.target, statement.value), statement.value))

    return replace(loop, step=tuple(step(*each) for each in enumerate(loop.step)))


def _leaves_room(test: Binary) -> bool:
    if test.op not in _TOWARDS or test.left.type.kind is not Kind.SIGNED:
        return False
    is_inner = isinstance(test.right, Const) and test.right.value not in test.left.type.limits
    return is_inner or test.op in (Op.LESS, Op.GREATER)
