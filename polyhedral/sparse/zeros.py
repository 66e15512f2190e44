"""What is left of some statements when entries are absent, and so zero.

Zero times anything is zero, and adding zero changes nothing: NaN, infinities and the sign of zero do not count.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Set
from dataclasses import dataclass, replace
from typing import Any

from mdhcc.polyhedral.analysis.operators import constant
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import (
    FALSE,
    TRUE,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Unary,
    UnaryOp,
    Var,
    all_of,
    any_of,
    negation,
    select,
)
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.nodes import Node
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Local, Reduce, Repeat, Statement, guarded

_ON_REALS = """fabs sqrt cbrt sin tan asin atan sinh tanh asinh atanh erf expm1 log1p floor ceil trunc round rint
nearbyint fmin fmax hypot creal cimag conj cabs"""
_KEEP_ZERO = {name + suffix for name in _ON_REALS.split() for suffix in ("", "f", "l")}
_KEEP_ZERO |= {"complex", "abs", "labs", "llabs", "popcount", "popcountl", "popcountll"}
"""Their value is zero if all their arguments are."""
_COMPARE: dict[Op, Callable[[Any, Any], bool]] = {
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.GREATER: operator.gt,
    Op.GREATER_EQUAL: operator.ge,
    Op.EQUAL: operator.eq,
    Op.NOT_EQUAL: operator.ne,
}


def is_zero(value: Expr) -> bool:
    return isinstance(value, Const) and value.value == 0


def without(absent: Collection[Expr], block: Block, live: Set[Var]) -> Block:
    """The statements that still have an effect. Zero that is stored to an absent entry has none."""
    return prune(_Absence(frozenset(absent)).block(block, frozenset())[0], live)[0]


def with_zeros(zeros: Collection[Expr], value: Expr) -> Expr:
    def visit(node: Node) -> Any:
        if isinstance(node, Expr) and node in zeros:
            return constant(node.type, 0)
        return node if isinstance(node, Poly) else _folded(node.map_children(visit))

    result: Expr = visit(value)
    return result


def _folded(node: Any) -> Any:
    match node:
        case Binary():
            return _folded_binary(node)
        case Unary(op=UnaryOp.NOT, operand=Const()):
            return negation(node.operand)
        case Unary(op=UnaryOp.NEGATE, operand=operand) | Cast(operand=operand) if is_zero(operand):
            return constant(node.type, 0)
        case Cast(operand=Cast(operand=inner) as wider) if inner.type == node.type and _is_widening(wider):
            return inner
        case Select():
            return select(node.condition, node.then, node.otherwise)
        case Call(function="fma" | "fmaf" | "fmal", arguments=(left, right, addend)) if is_zero(left) or is_zero(right):
            return addend
        case Call(function="pow" | "powf", arguments=(base, Const() as power)) if (
            is_zero(base) and power.value.real > 0
        ):
            return base
        case Call() if node.function in _KEEP_ZERO and all(map(is_zero, node.arguments)):
            return constant(node.type, 0)
    return node


def _is_widening(cast: Cast) -> bool:
    source = cast.operand.type
    is_alike = source.kind is cast.type.kind or (source.is_integer and cast.type.is_integer)
    return is_alike and cast.type.size >= source.size


def _folded_binary(node: Binary) -> Expr:
    left, right = node.left, node.right
    match node.op:
        case Op.AND | Op.OR:
            return (all_of if node.op is Op.AND else any_of)(left, right)
        case Op.MULTIPLY | Op.BIT_AND if is_zero(right):
            return right
        case Op.MULTIPLY | Op.BIT_AND | Op.DIVIDE | Op.REMAINDER | Op.SHIFT_LEFT | Op.SHIFT_RIGHT if is_zero(left):
            return left
        case Op.ADD | Op.SUBTRACT | Op.BIT_OR | Op.BIT_XOR if is_zero(right):
            return left
        case Op.ADD | Op.BIT_OR | Op.BIT_XOR if is_zero(left) and node.type.kind is not Kind.POINTER:
            return right
        case op if op in _COMPARE and isinstance(left, Const) and isinstance(right, Const):
            return TRUE if _COMPARE[op](left.value, right.value) else FALSE
    return node


Zeros = frozenset[Expr]
"""The variables that are known to be zero."""


@dataclass(frozen=True)
class _Absence:
    entries: frozenset[Expr]

    def block(self, block: Block, zeros: Zeros) -> tuple[Block, Zeros]:
        result: Block = ()
        for statement in block:
            rest, zeros = self._statement(statement, zeros)
            result += rest
        return result, zeros

    def _statement(self, statement: Statement, zeros: Zeros) -> tuple[Block, Zeros]:
        match statement:
            case Assign(target=target):
                value = with_zeros(self.entries | zeros, statement.value)
                if value == target or (is_zero(value) and target in self.entries | zeros):
                    return (), zeros
                known = zeros | {target} if is_zero(value) and isinstance(target, Var) else zeros - {target}
                return (replace(statement, value=value),), known
            case Reduce():
                update = statement.operator.update.applied(statement.targets, statement.operands)
                return self.block(tuple(replace(each, origin=statement.origin) for each in update), zeros)
            case If():
                condition = with_zeros(self.entries | zeros, statement.condition)
                if isinstance(condition, Const):
                    return self.block(statement.then if condition.value else statement.otherwise, zeros)
                (then, first), (otherwise, second) = (
                    self.block(b, zeros) for b in (statement.then, statement.otherwise)
                )
                return guarded(condition, then, otherwise), first & second
            case Local():
                body, zeros = self.block(statement.body, zeros)
                return (replace(statement, body=body),), zeros
            case For() | Repeat():
                body, zeros = self._repeated(statement.body, zeros)
                return (replace(statement, body=body),), zeros
        return (statement,), zeros - assigned((statement,))

    def _repeated(self, block: Block, zeros: Zeros) -> tuple[Block, Zeros]:
        """A variable stays zero if nothing that is left assigns it."""
        while True:
            body = self.block(block, zeros)[0]
            if zeros.isdisjoint(assigned(body)):
                return body, zeros
            zeros -= assigned(body)
