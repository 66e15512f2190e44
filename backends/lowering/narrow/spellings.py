"""One form for each of the things that C spells in many ways: minima, maxima, clamps and absolute values."""

from __future__ import annotations

from mdhcc.backends.lowering.narrow.bounds import ABSOLUTE_VALUES, Ranges
from mdhcc.polyhedral.model.expressions import (
    ORDERINGS,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Unary,
    UnaryOp,
    binary,
)
from mdhcc.polyhedral.model.indices import convert
from mdhcc.polyhedral.model.scalars import Kind


def canonical(value: Expr, ranges: Ranges) -> Expr:
    """Its operands are canonical already."""
    match value:
        case Call(function="fminf" | "fmaxf" | "fmin" | "fmax", arguments=(other, Const(value=limit) as constant)):
            return binary(Op(value.function[1:4]), other, constant) if limit == limit else value
        case _ if not value.type.is_integer:
            return value
        case _ if ranges(value).low == ranges(value).high:
            return Const(value.type, ranges(value).low)
        case Binary(op=Op.ADD, left=Const(value=0), right=kept) | Binary(op=Op.ADD, left=kept, right=Const(value=0)):
            return kept
        case Call(function="llabs"):
            return Call(value.type, "labs", value.arguments)
        case Binary(op=Op.DIVIDE | Op.REMAINDER, right=Const(value=int(divisor))) if divisor > 0:
            if divisor.bit_count() == 1 and ranges(value.left).low >= 0:
                op, number = (
                    (Op.SHIFT_RIGHT, divisor.bit_length() - 1) if value.op is Op.DIVIDE else (Op.BIT_AND, divisor - 1)
                )
                return binary(op, value.left, Const(value.type, number))
        case Select(condition=Binary(op=op, left=left, right=right)) if op in ORDERINGS and left.type.is_integer:
            then, otherwise = value.then, value.otherwise
            if op in (Op.GREATER, Op.LESS_EQUAL):
                left, right = right, left
            if op in (Op.LESS_EQUAL, Op.GREATER_EQUAL):
                then, otherwise = otherwise, then
            return _Choice(left, right, ranges).simplified(then, otherwise) or value
    return value


def extreme(op: Op, left: Expr, right: Expr) -> Expr:
    """A constant comes last."""
    return binary(op, right, left) if isinstance(left, Const) else binary(op, left, right)


class _Choice:
    """Between two values, by whether `left < right`."""

    def __init__(self, left: Expr, right: Expr, ranges: Ranges) -> None:
        self._left, self._right, self._ranges = left, right, ranges

    def simplified(self, then: Expr, otherwise: Expr) -> Expr | None:
        left, right = self._left, self._right
        if self._same(then, left) and self._same(otherwise, right):
            return convert(extreme(Op.MIN, left, right), then.type)
        if self._same(then, right) and self._same(otherwise, left):
            return convert(extreme(Op.MAX, left, right), then.type)
        if self._is_difference(then, right, left) and self._is_difference(otherwise, left, right):
            signed = self._ranges.stripped(otherwise)
            if (
                signed.type.kind is Kind.SIGNED
                and signed.type.size in ABSOLUTE_VALUES
                and self._ranges.is_exact(signed)
            ):
                return convert(Call(signed.type, ABSOLUTE_VALUES[signed.type.size], (signed,)), then.type)
        if isinstance(then, Const) and isinstance(right, Const):
            return self._clamped(Op.MAX, left, int(right.value.real), then, otherwise)
        if isinstance(otherwise, Const) and isinstance(right, Const):
            return self._clamped(Op.MIN, left, int(right.value.real), otherwise, then)
        if isinstance(then, Const) and isinstance(left, Const):
            return self._clamped(Op.MIN, right, int(left.value.real) + 1, then, otherwise)
        if isinstance(otherwise, Const) and isinstance(left, Const):
            return self._clamped(Op.MAX, right, int(left.value.real) + 1, otherwise, then)
        if isinstance(then, Const) and then.value == 0 and self._is_difference(otherwise, left, right):
            return self._at_least_zero(otherwise)
        if isinstance(otherwise, Const) and otherwise.value == 0 and self._is_difference(then, right, left):
            return self._at_least_zero(then)
        return None

    def _same(self, first: Expr, second: Expr) -> bool:
        if isinstance(first, Const) and isinstance(second, Const):
            return first.value == second.value
        return self._ranges.stripped(first) == self._ranges.stripped(second)

    def _is_difference(self, value: Expr, minuend: Expr, subtrahend: Expr) -> bool:
        match self._ranges.stripped(value):
            case Binary(op=Op.SUBTRACT) as found if self._same(found.left, minuend):
                return self._same(found.right, subtrahend) and self._ranges.is_exact(found)
            case Unary(op=UnaryOp.NEGATE) as found if isinstance(minuend, Const) and minuend.value == 0:
                return self._same(found.operand, subtrahend) and self._ranges.is_exact(found)
        return isinstance(subtrahend, Const) and subtrahend.value == 0 and self._same(value, minuend)

    def _at_least_zero(self, value: Expr) -> Expr:
        return binary(Op.MAX, value, Const(value.type, 0))

    def _clamped(self, op: Op, tested: Expr, step: int, limit: Const, rest: Expr) -> Expr | None:
        """The choice is `limit` on one side of a `step`, the first value of the upper side, and `rest` on the other."""
        number = int(limit.value.real)
        if number not in (step - 1, step):
            return None
        if self._same(rest, tested) and rest.type.wrap(number) == number:
            return binary(op, rest, Const(rest.type, number))
        match rest:
            case Cast(operand=inner) if inner.type.is_integer and rest.type.wrap(number) == number:
                found = self._clamped(op, tested, step, limit, inner)
                return found and Cast(rest.type, found)
            case Binary(op=Op.MIN | Op.MAX, right=Const(value=int(other))) if rest.op is not op:
                if (other >= number if op is Op.MAX else other <= number) and self._same(rest.left, tested):
                    return binary(op, rest, Const(rest.type, number)) if rest.type.wrap(number) == number else None
        return None
