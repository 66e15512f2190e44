"""Keeps `errno` as the loops would leave it. Generated code, and its threads, do not set it.

A square root sets it only for a negative argument, and only to one value. So a flag, which the loops reduce into,
tells the outcome in whatever order they run.
"""

from __future__ import annotations

from dataclasses import replace
from errno import EDOM
from typing import cast

from mdhcc.frontend.lowered import Loop, LoweredRegion, Memory
from mdhcc.frontend.semantics.library import pure_function
from mdhcc.frontend.semantics.target import Target
from mdhcc.polyhedral.model.dataflow import operands, rewrite_statements
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import (
    FALSE,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Var,
    all_of,
    any_of,
    binary,
    negation,
)
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Array, Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INT32, POINTER
from mdhcc.polyhedral.model.scop import Capture
from mdhcc.polyhedral.model.statements import Assign, Block, If, Local, Place, Statement

_ROOTS = ("sqrt", "sqrtf", "sqrtl")
_FLAG, _BASE = Array("domain_error", Storage.LOCAL), Var(POINTER, "domain_error_at", "domain_error")
_FAILED = cast(Place, Memory(INT32, _BASE))
"""In memory, since a variable would tie together the statements that a factorisation has to reorder."""
_ERRNO = Capture(Var(INT32, "error_number", "errno"), "*mdh_errno()")


def keeping_errno(region: LoweredRegion, target: Target) -> LoweredRegion:
    """Raises `UnmodelledError` where that cannot be done."""
    in_conditions = find(tuple(loop.condition for loop in find(region.body, Loop)), Call)
    for call in find(region.body, Call):
        function = pure_function(call.function, target)
        if function and function.sets_errno and (call.function not in _ROOTS or call in in_conditions):
            message = f"'{call.function}' may set 'errno', unless it is built with -fno-math-errno"
            raise UnmodelledError(region.location, message)
    body = rewrite_statements(region.body, _noting_failure)
    if body == region.body:
        return region
    zero = Const(INT32, 0)
    reporting = If(binary(Op.NOT_EQUAL, _FAILED, zero), (Assign(_ERRNO.variable, Const(INT32, EDOM)),))
    body = (Local(_FLAG, _BASE, index(INT32.size), (Assign(_FAILED, zero), *body, reporting)),)
    return replace(region, inputs=(*region.inputs, _ERRNO), body=body, outputs=(*region.outputs, _ERRNO))


def _noting_failure(statement: Statement) -> Block:
    fails = any_of(*map(_fails, operands(statement)))
    if fails == FALSE:
        return (statement,)
    return Assign(_FAILED, binary(Op.BIT_OR, _FAILED, Cast(INT32, fails)), origin=statement.origin), statement


def _fails(value: Expr) -> Expr:
    """Whether its evaluation takes the root of a negative number. This evaluates no more than the value does."""
    match value:
        case Select(condition=condition, then=then, otherwise=otherwise):
            sides = all_of(condition, _fails(then)), all_of(negation(condition), _fails(otherwise))
            return any_of(_fails(condition), *sides)
        case Binary(op=Op.AND | Op.OR, left=left, right=right):
            return any_of(_fails(left), all_of(left if value.op is Op.AND else negation(left), _fails(right)))
    inner = [_fails(child) for child in value.children if isinstance(child, Expr)]
    if isinstance(value, Call) and value.function in _ROOTS and _may_be_negative(argument := value.arguments[0]):
        inner.append(binary(Op.LESS, argument, Const(argument.type, 0.0)))
    return any_of(*inner)


def _may_be_negative(value: Expr) -> bool:
    """A sum of squares is not, so the loops of a distance need no flag."""
    match value:
        case Const(value=float() as number):
            return number < 0
        case Call(function=function):
            return function not in (*_ROOTS, "fabs", "fabsf", "fabsl")
        case Cast(operand=operand):
            return operand.type.kind is not value.type.kind or _may_be_negative(operand)
        case Binary(op=Op.MULTIPLY, left=left, right=right) if left == right:
            return False
        case Binary(op=Op.ADD | Op.MULTIPLY, left=left, right=right):
            return _may_be_negative(left) or _may_be_negative(right)
    return True
