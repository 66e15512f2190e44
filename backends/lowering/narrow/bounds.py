"""The least and the greatest value that an integer expression can have."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations, product

from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Expr, Op, Select, Unary, UnaryOp, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.scalars import TRUTH, Kind, Scalar

ABSOLUTE_VALUES = {4: "abs", 8: "labs"}
SIZES = (1, 2, 4, 8)


@dataclass(frozen=True)
class Bounds:
    low: int
    high: int

    @staticmethod
    def of(scalar: Scalar) -> Bounds:
        return Bounds(*scalar.limits)

    def __or__(self, other: Bounds) -> Bounds:
        return Bounds(min(self.low, other.low), max(self.high, other.high))

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    def fit(self, scalar: Scalar) -> bool:
        return self | Bounds.of(scalar) == Bounds.of(scalar)

    def narrowest(self, least_size: int = 1) -> Scalar:
        """A type that holds them. Signed lanes are the quicker to compare, and unsigned ones to widen."""
        types = (Scalar(kind, size) for size in (*SIZES, 16) for kind in (Kind.UNSIGNED, Kind.SIGNED))
        return next(scalar for scalar in types if scalar.size >= least_size and self.fit(scalar))


def _quotient(dividend: int, divisor: int) -> int:
    return abs(dividend) // divisor * (-1 if dividend < 0 else 1)


_MONOTONE: dict[Op, Callable[[int, int], int]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.MIN: min,
    Op.MAX: max,
    Op.SHIFT_LEFT: operator.lshift,
    Op.SHIFT_RIGHT: operator.rshift,
    Op.DIVIDE: _quotient,
}
"""In each operand, while the other stands still. So the extremes lie in the corners."""


class Ranges:
    """Takes signed arithmetic to wrap, as generated code has it."""

    def __init__(self) -> None:
        self._known: dict[Expr, Bounds] = {}

    def assume(self, variable: Var, bounds: Bounds) -> None:
        self._known[variable] = bounds

    def __call__(self, value: Expr) -> Bounds:
        if value not in self._known:
            found = self._unwrapped(value)
            self._known[value] = found if found and found.fit(value.type) else Bounds.of(value.type)
        return self._known[value]

    def is_exact(self, value: Expr) -> bool:
        """Whether this very operation never wraps."""
        return self._unwrapped(value) == self(value)

    def stripped(self, value: Expr) -> Expr:
        """Without the conversions that keep its value."""
        while isinstance(value, Cast) and value.type.is_integer and value.operand.type.is_integer:
            if not self.is_exact(value):
                break
            value = value.operand
        return value

    def _unwrapped(self, value: Expr) -> Bounds | None:
        match value:
            case Const(value=int(number)):
                return Bounds(number, number)
            case Cast(operand=Poly() as operand):
                return _of_remainder(operand)
            case Cast(operand=operand) if operand.type.is_integer or operand.type == TRUTH:
                return Bounds(0, 1) if operand.type == TRUTH else self(operand)
            case Select():
                return self(value.then) | self(value.otherwise)
            case Unary(op=op, operand=operand):
                offset = int(op is UnaryOp.COMPLEMENT)
                return Bounds(-self(operand).high - offset, -self(operand).low - offset)
            case Call(function=function, arguments=(operand,)) if function in ABSOLUTE_VALUES.values():
                return Bounds(max(self(operand).low, -self(operand).high, 0), self(operand).magnitude)
            case Binary(op=Op.ADD) if blended := self._of_blend(value.left, value.right):
                return blended
            case Binary():
                return _of_operation(value.op, self(value.left), self(value.right), 8 * value.type.size)
        return None

    def _of_blend(self, first: Expr, second: Expr) -> Bounds | None:
        """`a * t + b * (whole - t)` lies between `a * whole` and `b * whole`."""
        pairs = [(x, y) for terms in permutations((first, second)) for x, y in product(*map(self._factors, terms))]
        for (a, weight), (b, rest) in pairs:
            match self.stripped(rest):
                case Binary(op=Op.SUBTRACT, left=Const(value=int(whole)), right=other) as gap if self.is_exact(gap):
                    if self.stripped(other) == self.stripped(weight) and min(self(weight).low, self(rest).low) >= 0:
                        either = self(a) | self(b)
                        return Bounds(either.low * whole, either.high * whole)
        return None

    def _factors(self, value: Expr) -> list[tuple[Expr, ...]]:
        is_product = isinstance(value, Binary) and value.op is Op.MULTIPLY and self.is_exact(value)
        return [*permutations((value.left, value.right))] if isinstance(value, Binary) and is_product else []


def _of_remainder(value: Poly) -> Bounds | None:
    for atom in value.children:
        if isinstance(atom, Binary) and atom.op is Op.FLOOR_DIVIDE and isinstance(atom.left, Poly):
            divisor = getattr(atom.right, "value", None)
            if divisor and value == atom.left % divisor:
                return Bounds(0, divisor - 1)
    return None


def _of_operation(op: Op, left: Bounds, right: Bounds, bits: int) -> Bounds | None:
    if op in (Op.SHIFT_LEFT, Op.SHIFT_RIGHT) and not 0 <= right.low <= right.high < bits:
        return left | Bounds(0, 0) if op is Op.SHIFT_RIGHT else None
    if op is Op.DIVIDE and right.low <= 0:
        return left | Bounds(0, 0) if right.low == 0 else Bounds(-left.magnitude, left.magnitude)
    if op in _MONOTONE:
        corners = [_MONOTONE[op](a, b) for a in (left.low, left.high) for b in (right.low, right.high)]
        return Bounds(min(corners), max(corners))
    if op is Op.REMAINDER:
        most = max(right.magnitude - 1, 0)
        return Bounds(max(min(left.low, 0), -most), min(max(left.high, 0), most))
    if op is Op.BIT_AND and (naturals := [side.high for side in (left, right) if side.low >= 0]):
        return Bounds(0, min(naturals))
    both = left | right
    limit = 1 << max(both.high, ~both.low).bit_length()
    return Bounds(0 if both.low >= 0 else -limit, limit - 1)
