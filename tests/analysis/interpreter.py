"""Runs the model on seeded memory, and takes every liberty that a loop's `combine` grants."""

import math
import operator
import random

import numpy as np

from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Op, Select, Unary, UnaryOp, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign, Break, Combine, For, If, Local, Reduce, Repeat, Require


def _quotient(a, b):
    return np.float64(a) / b if isinstance(a, float) else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_BINARY = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: _quotient,
    Op.REMAINDER: lambda a, b: a - _quotient(a, b) * b,
    Op.SHIFT_LEFT: operator.lshift,
    Op.SHIFT_RIGHT: operator.rshift,
    Op.BIT_AND: operator.and_,
    Op.BIT_OR: operator.or_,
    Op.BIT_XOR: operator.xor,
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.GREATER: operator.gt,
    Op.GREATER_EQUAL: operator.ge,
    Op.EQUAL: operator.eq,
    Op.NOT_EQUAL: operator.ne,
    Op.FLOOR_DIVIDE: operator.floordiv,
    Op.MIN: min,
    Op.MAX: max,
}
_UNARY = {UnaryOp.NEGATE: operator.neg, UnaryOp.COMPLEMENT: operator.invert, UnaryOp.NOT: operator.not_}
_CALLS = {"fmin": np.fmin, "fmax": np.fmax, "fabs": abs, "abs": abs, "fma": lambda a, b, c: a * b + c}
_CALLS["copysign"] = math.copysign

SMALL = (-3, -2, -1, 0, 0, 1, 2, 3)
AWKWARD = (math.nan, -0.0, 0.0, 1, 1, 2, -1, math.inf, -math.inf)


class _LeftError(Exception):
    pass


def typed(value, value_type):
    if value_type.kind is Kind.FLOAT:
        with np.errstate(over="ignore"):
            return float(np.float32(value)) if value_type.size == 4 else float(value)
    return value_type.wrap(int(value)) if value_type.is_integer else int(value)


class Interpreter:
    def __init__(self, variables=(), seed=0, floats=SMALL):
        self.variables, self.memory, self.failed = dict(variables), {}, []
        self._seed, self._floats = seed, floats

    def value(self, expr):
        return typed(self._raw(expr), expr.type)

    def _raw(self, expr):
        match expr:
            case Const():
                return expr.value
            case Var():
                return self.variables[expr]
            case Poly():
                return sum(factor * math.prod(map(self.value, atoms)) for atoms, factor in expr.terms)
            case Element():
                address = self._address(expr)
                return self.memory[address] if address in self.memory else self.initial(address, expr.type)
            case Binary(op=Op.AND):
                return self.value(expr.left) and self.value(expr.right)
            case Binary(op=Op.OR):
                return self.value(expr.left) or self.value(expr.right)
            case Binary():
                return _BINARY[expr.op](self.value(expr.left), self.value(expr.right))
            case Unary():
                return _UNARY[expr.op](self.value(expr.operand))
            case Select():
                return self.value(expr.then if self.value(expr.condition) else expr.otherwise)
            case Cast():
                return self.value(expr.operand)
            case Call():
                return _CALLS[expr.function.removesuffix("f")](*map(self.value, expr.arguments))
        raise NotImplementedError(expr)

    def initial(self, key, value_type):
        pool = self._floats if value_type.kind is Kind.FLOAT else SMALL
        return typed(random.Random(f"{self._seed} {key}").choice(pool), value_type)

    def _address(self, element):
        return self.value(element.base) + self.value(element.offset)

    def store(self, place, value):
        if isinstance(place, Var):
            self.variables[place] = value
        elif repr(value) == repr(self.initial(address := self._address(place), place.type)):
            self.memory.pop(address, None)
        else:
            self.memory[address] = value

    def run(self, block):
        for statement in block:
            match statement:
                case Assign():
                    assert statement.target.type == statement.value.type, statement
                    self.store(statement.target, self.value(statement.value))
                case If():
                    self.run(statement.then if self.value(statement.condition) else statement.otherwise)
                case Reduce():
                    state, operands = ([*map(self.value, part)] for part in (statement.targets, statement.operands))
                    for target, value in zip(
                        statement.targets, fold(statement.operator.update, state, operands), strict=True
                    ):
                        self.store(target, value)
                case For() | Repeat():
                    self._loop(statement)
                case Break():
                    raise _LeftError
                case Local():
                    base = self.variables[statement.base] = -(1 << 40) * (len(find(statement, Local)) + 1)
                    self.run(statement.body)
                    self.memory = {at: value for at, value in self.memory.items() if not 0 <= at - base < 1 << 40}
                case Require():
                    self.failed += [] if self.value(statement.condition) else [statement.reason]
                case _:
                    raise NotImplementedError(statement)

    def _loop(self, loop):
        try:
            while isinstance(loop, Repeat):
                self.run(loop.body)
            values = range(self.value(loop.start), self.value(loop.stop))
            for value in reversed(values) if _is_reversible(loop) else values:
                self.variables[loop.counter] = value
                self.run(loop.body)
        except _LeftError:
            pass


def _is_reversible(loop):
    ordered = any(not update.operator.commutative for update in find(loop, Reduce))
    return loop.combine is Combine.CONCATENATE or (loop.combine is Combine.REDUCE and not ordered)


def fold(step, state, operands):
    """The state after one step."""
    interpreter = Interpreter(zip(step.state + step.operands, [*state, *operands], strict=True))
    interpreter.run(step.body)
    return [interpreter.variables[variable] for variable in step.state]


def outcome(scop, sizes, seed=0, floats=SMALL):
    """What the region leaves behind, as text so that NaN and the zeros compare. None if its guard fails."""
    interpreter = Interpreter(seed=seed, floats=floats)
    for number, capture in enumerate(scop.inputs, 1):
        variable = capture.variable
        default = number << 32 if variable.type.kind is Kind.POINTER else interpreter.initial(number, variable.type)
        interpreter.variables[variable] = sizes.get(str(variable), default)
    interpreter.run(scop.guard)
    if interpreter.failed:
        return None
    interpreter.run(scop.body)
    outputs = {capture.text: interpreter.variables[capture.variable] for capture in scop.outputs}
    return {place: repr(value) for place, value in (interpreter.memory | outputs).items()}
