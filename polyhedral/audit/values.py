"""Expressions, evaluated as far as sizes and counters decide them. Of data, only the sources are known."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple, Protocol

from mdhcc.polyhedral.model.expressions import Binary, Cast, Const, Expr, Op, Select, Unary, UnaryOp, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import Kind, Scalar


class Data(NamedTuple):
    sources: int
    """A bit for each of the region's inputs that it is computed from."""


Value = int | Data
Evaluation = Callable[[], Value]

_ARITHMETIC: dict[Op | UnaryOp, Callable[..., int]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    Op.REMAINDER: lambda a, b: abs(a) % abs(b) * (1 if a >= 0 else -1),
    Op.FLOOR_DIVIDE: operator.floordiv,
    Op.SHIFT_LEFT: lambda a, b: a << b % 128,
    Op.SHIFT_RIGHT: lambda a, b: a >> b % 128,
    Op.BIT_AND: operator.and_,
    Op.BIT_OR: operator.or_,
    Op.BIT_XOR: operator.xor,
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.GREATER: operator.gt,
    Op.GREATER_EQUAL: operator.ge,
    Op.EQUAL: operator.eq,
    Op.NOT_EQUAL: operator.ne,
    Op.MIN: min,
    Op.MAX: max,
}
_UNARY: dict[UnaryOp, Callable[..., int]] = {
    UnaryOp.NEGATE: operator.neg,
    UnaryOp.COMPLEMENT: operator.inv,
    UnaryOp.NOT: operator.not_,
}


class State(Protocol):
    unknown: Data

    def reader(self, variable: Var) -> Evaluation: ...
    def load(self, element: Element, address: Value) -> Value: ...


def is_counted(scalar: Scalar) -> bool:
    return scalar.kind not in (Kind.FLOAT, Kind.COMPLEX)


def mixed(values: list[Value]) -> Data:
    sources = 0
    for value in values:
        if isinstance(value, Data):
            sources |= value.sources
    return Data(sources)


class Evaluator:
    """Makes a closure of each expression, since it is evaluated many times."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._made: dict[Expr, Evaluation] = {}
        self._addresses: dict[Element, Evaluation] = {}

    def __call__(self, expr: Expr) -> Evaluation:
        if (found := self._made.get(expr)) is None:
            found = self._made[expr] = self._make(expr)
        return found

    def address(self, element: Element) -> Evaluation:
        if (found := self._addresses.get(element)) is None:
            found = self._addresses[element] = self._applying(
                operator.add, element.offset.type, element.base, element.offset
            )
        return found

    def _make(self, expr: Expr) -> Evaluation:
        match expr:
            case Const(value=value):
                constant = value if isinstance(value, int) and is_counted(expr.type) else Data(0)
                return lambda: constant
            case Var():
                return self._state.reader(expr)
            case Element():
                address, load = self.address(expr), self._state.load
                return lambda: load(expr, address())
            case Poly():
                return self._polynomial(expr)
            case Select():
                return self._choice(self(expr.condition), self(expr.then), self(expr.otherwise))
            case Binary(op=Op.AND):
                return self._choice(self(expr.left), self(expr.right), lambda: 0)
            case Binary(op=Op.OR):
                return self._choice(self(expr.left), lambda: 1, self(expr.right))
            case Binary():
                return self._applying(_ARITHMETIC[expr.op], expr.type, expr.left, expr.right)
            case Unary():
                return self._applying(_UNARY[expr.op], expr.type, expr.operand)
            case Cast():
                return self._applying(int, expr.type, expr.operand)
        parts = [self(child) for child in expr.children if isinstance(child, Expr)]
        return lambda: mixed([part() for part in parts])

    def _applying(self, function: Callable[..., int], result: Scalar, *operands: Expr) -> Evaluation:
        parts, counts, wraps = [*map(self, operands)], is_counted(result), result.is_integer

        def evaluate() -> Value:
            values = [part() for part in parts]
            if not counts or isinstance(values[0], Data) or isinstance(values[-1], Data):
                return mixed(values)
            return result.wrap(function(*values)) if wraps else function(*values)

        return evaluate

    def _polynomial(self, value: Poly) -> Evaluation:
        terms, unknown = [(factor, [*map(self, atoms)]) for atoms, factor in value.terms], self._state.unknown

        def evaluate() -> Value:
            total = 0
            for product, atoms in terms:
                for atom in atoms:
                    if isinstance(factor := atom(), Data):
                        return unknown
                    product *= factor
                total += product
            return total

        return evaluate

    def _choice(self, condition: Evaluation, then: Evaluation, otherwise: Evaluation) -> Evaluation:
        def evaluate() -> Value:
            if not isinstance(test := condition(), Data):
                return then() if test else otherwise()
            then(), otherwise()
            return self._state.unknown

        return evaluate
