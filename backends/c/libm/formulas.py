"""Python's operators on vectors, so that a function's statements can be written as formulas."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from mdhcc.backends.ir import MultiplyAdd, Reinterpret, Vector, vector_of
from mdhcc.polyhedral.model.expressions import (
    COMPARISONS,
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
)
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign, Statement

Number = int | float | Fraction


@dataclass
class Sheet:
    """The statements so far. Each operation gets a variable of its own."""

    fuses: bool
    statements: list[Statement] = field(default_factory=list)

    def let(self, expr: Expr) -> Value:
        variable = Var(expr.type, f"t{len(self.statements)}")
        self.statements.append(Assign(variable, expr))
        return Value(self, variable)


def _operator(op: Op, reflected: bool = False) -> Callable[[Value, Value | Number], Value]:
    def apply(value: Value, other: Value | Number) -> Value:
        left, right = value.variable, value.like(other)
        result = value.type.mask if op in COMPARISONS else value.type
        return value.sheet.let(Binary(result, op, right, left) if reflected else Binary(result, op, left, right))

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    sheet: Sheet
    variable: Var

    __add__, __radd__ = _operator(Op.ADD), _operator(Op.ADD, reflected=True)
    __sub__, __rsub__ = _operator(Op.SUBTRACT), _operator(Op.SUBTRACT, reflected=True)
    __mul__, __rmul__ = _operator(Op.MULTIPLY), _operator(Op.MULTIPLY, reflected=True)
    __truediv__, __rtruediv__ = _operator(Op.DIVIDE), _operator(Op.DIVIDE, reflected=True)
    __and__, __or__, __xor__ = _operator(Op.BIT_AND), _operator(Op.BIT_OR), _operator(Op.BIT_XOR)
    __lshift__, __rshift__ = _operator(Op.SHIFT_LEFT), _operator(Op.SHIFT_RIGHT)
    __lt__, __gt__ = _operator(Op.LESS), _operator(Op.GREATER)
    equals, differs = _operator(Op.EQUAL), _operator(Op.NOT_EQUAL)
    at_most, at_least = _operator(Op.MIN, reflected=True), _operator(Op.MAX, reflected=True)
    """These keep a NaN on their left."""

    def __neg__(self) -> Value:
        return self.sheet.let(Unary(self.type, UnaryOp.NEGATE, self.variable))

    def __invert__(self) -> Value:
        """Of a mask."""
        return self.sheet.let(Unary(self.type, UnaryOp.NOT, self.variable))

    def __abs__(self) -> Value:
        return (self.bits & (self.sign_bit - 1)).floats

    @property
    def type(self) -> Vector:
        return vector_of(self.variable)

    @property
    def fraction_bits(self) -> int:
        return 23 if self.type.size == 4 else 52

    @property
    def bias(self) -> int:
        return 127 if self.type.size == 4 else 1023

    @property
    def sign_bit(self) -> int:
        return 1 << (8 * self.type.size - 1)

    @property
    def bits(self) -> Value:
        return self.sheet.let(Reinterpret(replace(self.type, kind=Kind.UNSIGNED), self.variable))

    @property
    def floats(self) -> Value:
        return self.sheet.let(Reinterpret(replace(self.type, kind=Kind.FLOAT), self.variable))

    @property
    def sign(self) -> Value:
        return self.bits & self.sign_bit

    def resized(self, size: int) -> Value:
        return self.sheet.let(Cast(replace(self.type, size=size), self.variable))

    def flipped(self, sign: Value) -> Value:
        return (self.bits ^ sign).floats

    def like(self, other: Value | Number) -> Expr:
        if isinstance(other, Value):
            return other.variable
        return Const(self.type, float(other) if self.type.kind is Kind.FLOAT else int(other))

    def times_plus(self, factor: Value | Number, addend: Value | Number) -> Value:
        return self.sheet.let(MultiplyAdd(self.type, self.variable, self.like(factor), self.like(addend)))

    def unless(self, condition: Value, other: Value | Number) -> Value:
        return self.sheet.let(Select(self.type, condition.variable, self.like(other), self.variable))

    def through(self, function: str) -> Value:
        """Another function of libm, named as for `double`."""
        return self.sheet.let(Call(self.type, function + "f" * (self.type.size == 4), (self.variable,)))

    def polynomial(self, coefficients: Sequence[Number]) -> Value:
        """The constant term comes first."""
        result = self.times_plus(coefficients[-1], coefficients[-2])
        for coefficient in reversed(coefficients[:-2]):
            result = result.times_plus(self, coefficient)
        return result
