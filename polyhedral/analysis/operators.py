"""The combine operators. Each gives the serial answer however it is cut, for NaN, ties and signed zeros too."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

from mdhcc.polyhedral.model.expressions import (
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Var,
    all_of,
    any_of,
    binary,
    negation,
    select,
)
from mdhcc.polyhedral.model.indices import convert
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.scalars import INT32, Kind, Scalar
from mdhcc.polyhedral.model.statements import Assign, Block, Fold, If, Operator

LAST = "last"
"""The name of the operator that keeps its last operand."""
FLOAT_SUFFIXES = {4: "f", 8: "", 16: "l"}
"""Of libm's functions, by the size of a real number."""
_SEEN, _SEEN_OPERAND = Var(INT32, "seen_m0", "seen"), Var(INT32, "partseen_m0", "seen")
_EMPTY, _FILLED, _RESTARTED = (Const(INT32, value) for value in range(3))


def constant(value_type: Scalar, value: float) -> Const:
    match value_type.kind:
        case Kind.FLOAT:
            return Const(value_type, float(value))
        case Kind.COMPLEX:
            return Const(value_type, complex(value, math.copysign(0, value)))
    return Const(value_type, value_type.wrap(int(value)))


def formals(role: str, types: Sequence[Scalar]) -> tuple[Var, ...]:
    return tuple(Var(value_type, f"{role}{k}_m0", role) for k, value_type in enumerate(types))


def arithmetic(op: Op, state_type: Scalar, operand_type: Scalar, count: int = 1) -> Operator:
    """One of `+ * & | ^`. Operands may be wider floats, `count` of them to a rounding, and partial results are too."""

    def fold(own_type: Scalar, count: int) -> Fold:
        (state,), operands = formals("state", [own_type]), formals("operand", [operand_type] * count)
        value = reduce(partial(binary, op), operands, convert(state, operand_type))
        return Fold((state,), operands, (Assign(state, convert(value, own_type)),))

    update = fold(state_type, count)
    if state_type != operand_type:
        wide, gather = arithmetic(op, operand_type, operand_type), fold(operand_type, count)
        return replace(wide, update=update, gather=gather, merge=fold(state_type, 1), commutative=False)
    identity = constant(state_type, {Op.ADD: -0.0, Op.MULTIPLY: 1, Op.BIT_AND: -1}.get(op, 0))
    return _single(op.value, update, (identity,), commutative=True, exact=state_type.is_integer)


def is_mixed(operator: Operator) -> bool:
    """Whether it is arithmetic on operands that are wider than the state."""
    return operator.name in ("+", "*") and operator.update.state[0].type != operator.start[0].type


def fused_sum(function: str, value_type: Scalar) -> Operator:
    """`state = fma(a, b, state)`, whose products stay unrounded."""
    (state,), factors = formals("state", [value_type]), formals("operand", [value_type] * 2)
    update = Fold((state,), factors, (Assign(state, Call(value_type, function, (*factors, state))),))
    return replace(arithmetic(Op.ADD, value_type, value_type), update=update, gather=update, commutative=False)


def library_extreme(function: str, value_type: Scalar) -> Operator:
    """`fmin` or `fmax`, which ignore a NaN on either side and may return either zero."""
    (state,), (operand,) = formals("state", [value_type]), formals("operand", [value_type])
    fold = Fold((state,), (operand,), (Assign(state, Call(value_type, function, (state, operand))),))
    return _single(function[1:4], fold, (constant(value_type, math.nan),), commutative=True, exact=True)


def logical(op: Op, value_type: Scalar) -> Operator:
    """`&&` or `||`. Neither has an identity: any operand turns a state of 6 into 0 or 1."""
    (state,), (operand,) = formals("state", [value_type]), formals("operand", [value_type])
    truths = [binary(Op.NOT_EQUAL, side, constant(value_type, 0)) for side in (state, operand)]
    update = Fold((state,), (operand,), (Assign(state, Cast(value_type, binary(op, *truths))),))
    return _flagged(op.value, update, (constant(value_type, op is Op.AND),), (*update.body, Assign(_SEEN, _FILLED)))


def last(value_type: Scalar) -> Operator:
    state, operands = formals("state", [value_type]), formals("operand", [value_type])
    update = Fold(state, operands, _copies(state, operands))
    return _flagged(LAST, update, _zeros(state), (*update.body, Assign(_SEEN, _FILLED)))


def function(name: str, update: Fold) -> Operator:
    """The user's associative function. A part starts from its first operand."""
    first = (*_copies(update.state, update.operands), Assign(_SEEN, _FILLED))
    gather = (If(binary(Op.EQUAL, _SEEN, _EMPTY), first, update.body),)
    rounds = any(isinstance(node, Expr) and _rounds(node) for node in walk(update.body))
    return replace(_flagged(name, update, _zeros(update.state), gather), exact=not rounds)


def gathering(operator: Operator) -> Operator:
    """The operator whose targets are a partial result of this one."""
    return replace(operator, update=operator.gather, merge=operator.join)


def merging(operator: Operator) -> Operator:
    """The operator whose operands are partial results of this one."""
    return replace(operator, update=operator.merge, gather=operator.join)


def is_filled(operator: Operator, fields: Sequence[Expr]) -> Expr:
    """A condition without which merging a partial result would change nothing."""
    if _SEEN in operator.gather.state:
        return binary(Op.NOT_EQUAL, fields[-1], _EMPTY)
    value, start = fields[0], operator.start[0]
    if value.type.kind is Kind.COMPLEX and operator.name == "+":
        real = Scalar(Kind.FLOAT, value.type.size // 2)
        parts = (Call(real, name + FLOAT_SUFFIXES[real.size], (value,)) for name in ("creal", "cimag"))
        return any_of(*(_differs(part, constant(real, -0.0)) for part in parts))
    return _differs(value, start)


def _differs(value: Expr, start: Const) -> Expr:
    """Unlike `!=`, it tells 0.0 from -0.0, and takes all NaNs as one."""
    if start.value != start.value:
        return binary(Op.EQUAL, value, value)
    unequal = binary(Op.NOT_EQUAL, value, start)
    if value.type.kind is not Kind.FLOAT or start.value:
        return unequal
    sign = Call(value.type, "copysign" + FLOAT_SUFFIXES[value.type.size], (constant(value.type, 1), value))
    return any_of(unequal, binary(Op.GREATER, sign, constant(value.type, 0)))


@dataclass(frozen=True)
class Preference:
    """When an operand takes the state's place: if `operand op state` holds, or else unless it does."""

    op: Op
    holds: bool

    def condition(self, operand: Expr, state: Expr) -> Expr:
        comparison = binary(self.op, operand, state)
        return comparison if self.holds else negation(comparison)

    @property
    def name(self) -> str:
        return "min" if (self.op in (Op.LESS, Op.LESS_EQUAL)) == self.holds else "max"


def extreme(preference: Preference, types: Sequence[Scalar], *, one_zero: bool) -> Operator:
    """A minimum or a maximum of the first field, with which the others travel.

    `one_zero` says that no operand is a negative zero, so that operands that compare equal are the same.
    """
    state, operands = formals("state", types), formals("operand", types)
    key, taken, copies = types[0], preference.condition(operands[0], state[0]), _copies(state, operands)
    alone = (Assign(state[0], select(taken, operands[0], state[0])),)
    update = Fold(state, operands, alone if len(types) == 1 else (If(taken, copies),))
    if not preference.holds:
        return _restarting(preference.name, update, taken)
    least, greatest = key.limits if key.is_integer else (-math.inf, math.inf)
    start = (Const(key, greatest if preference.name == "min" else least), *_zeros(state[1:]))
    if len(types) > 1 and preference.op in (Op.LESS_EQUAL, Op.GREATER_EQUAL):  # An empty part must not win a tie.
        return _flagged(preference.name, update, start, (If(taken, (*copies, Assign(_SEEN, _FILLED))),))
    commutative = len(types) == 1 and (key.is_integer or one_zero)
    return _single(preference.name, update, start, commutative=commutative, exact=True)


def _restarting(name: str, update: Fold, taken: Expr) -> Operator:
    """As in `m = m < x ? m : x`: a NaN is taken, and so is whatever follows it, which wipes out all before."""
    copies, key = _copies(update.state, update.operands), update.operands[0]
    mark = select(binary(Op.NOT_EQUAL, key, key), _RESTARTED, _FILLED)
    marked = (*copies, Assign(_SEEN, select(binary(Op.EQUAL, _SEEN, _RESTARTED), _SEEN, mark)))
    gather = (If(any_of(binary(Op.EQUAL, _SEEN, _EMPTY), taken), marked),)
    wins = any_of(binary(Op.EQUAL, _SEEN_OPERAND, _RESTARTED), all_of(binary(Op.EQUAL, _SEEN_OPERAND, _FILLED), taken))
    operator = _flagged(name, update, _zeros(update.state), gather)
    restart = If(binary(Op.EQUAL, _SEEN_OPERAND, _RESTARTED), (*copies, Assign(_SEEN, _RESTARTED)), operator.join.body)
    return replace(
        operator, merge=replace(operator.merge, body=(If(wins, copies),)), join=replace(operator.join, body=(restart,))
    )


def _single(name: str, fold: Fold, start: tuple[Const, ...], *, commutative: bool, exact: bool) -> Operator:
    """An operator whose partial results are like its operands and its targets."""
    return Operator(name, fold, start, fold, fold, fold, commutative, exact)


def _flagged(name: str, update: Fold, start: tuple[Const, ...], gather: Block) -> Operator:
    """An operator whose partial results say whether they hold anything. `gather` sets that flag."""
    filled = binary(Op.NOT_EQUAL, _SEEN_OPERAND, _EMPTY)
    match update.body:
        case (If(condition=condition, then=then, otherwise=()),):
            merge = If(all_of(filled, condition), then)
        case body:
            merge = If(filled, body)
    return Operator(
        name,
        update,
        (*start, _EMPTY),
        Fold((*update.state, _SEEN), update.operands, gather),
        Fold(update.state, (*update.operands, _SEEN_OPERAND), (merge,)),
        Fold((*update.state, _SEEN), (*update.operands, _SEEN_OPERAND), (If(filled, gather),)),
        commutative=False,
        exact=True,
    )


def _copies(state: Sequence[Var], operands: Sequence[Var]) -> Block:
    return tuple(Assign(field, convert(operand, field.type)) for field, operand in zip(state, operands, strict=True))


def _zeros(state: Sequence[Var]) -> tuple[Const, ...]:
    return tuple(constant(field.type, 0) for field in state)


def _rounds(expr: Expr) -> bool:
    return expr.type.kind in (Kind.FLOAT, Kind.COMPLEX) and isinstance(expr, Binary | Call | Cast)
