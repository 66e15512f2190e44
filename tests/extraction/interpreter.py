"""Runs a Scop on real memory, and checks on the way everything that the model promises to later stages."""

import ctypes
import math
import operator
import struct
from collections import defaultdict

from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Op, Select, Unary, UnaryOp, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Element, may_overlap
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX, INT64, TRUTH, UINT64, Kind
from mdhcc.polyhedral.model.statements import Assign, Break, For, If, Local, Reduce, Repeat, Require

MAX_STEPS = 3000
_OPERATORS = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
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
_FUNCTIONS = {"fabs": abs, "abs": abs, "sqrt": math.sqrt, "fminf": min, "fmaxf": max}


class RefusedError(Exception):
    """The guard has failed, for the reason given."""


class WildError(Exception):
    """The program leaves its memory, overflows, or runs for too long."""


class _BreakError(Exception):
    pass


class Interpreter:
    def __init__(self, scop, arena, inputs):
        self.scop, self.values, self.steps = scop, dict(inputs), 0
        self.blocks = [arena]
        self.touched = defaultdict(set)
        """For each byte, who has used it: an array, the subscripts, and whether it wrote."""

    def check_overlaps(self):
        for users in self.touched.values():
            for array, subscripts, _ in (user for user in users if user[2]):
                for other, other_subscripts, _ in users:
                    assert may_overlap(array, other, self.scop.twins), f"{array} overlaps {other}"
                    is_one = array == other or frozenset([array, other]) in self.scop.twins
                    assert not is_one or subscripts == other_subscripts, f"{array}{subscripts} is {other_subscripts}"

    def block(self, block):
        for statement in block:
            self.statement(statement)

    def statement(self, statement):
        match statement:
            case Assign(target=target, value=value):
                self.store(target, self.value(value))
            case If():
                self.speculate(statement)
                self.block(statement.then if self.value(statement.condition) else statement.otherwise)
            case For():
                start, stop = self.value(statement.start), self.value(statement.stop)
                self.fit(stop - start, INDEX)
                self.loop(statement.body, range(start, stop), statement.counter)
            case Repeat():
                self.loop(statement.body, range(MAX_STEPS + 1), None)
            case Break():
                raise _BreakError
            case Local():
                self.blocks.append(ctypes.create_string_buffer(self.value(statement.size)))
                self.values[statement.base] = ctypes.addressof(self.blocks[-1])
                self.block(statement.body)
            case Reduce(operator=reduction):
                self.block(reduction.update.applied(statement.targets, statement.operands))
            case Require() if not self.value(statement.condition):
                raise RefusedError(statement.reason)

    def loop(self, body, values, counter):
        try:
            for self.values[counter] in values:
                self.steps += 1
                if self.steps > MAX_STEPS:
                    raise WildError("runs for too long")
                self.block(body)
        except _BreakError:
            pass

    def speculate(self, tree):
        for element in find(tree, Element):
            if element.array.readable and element.variables <= self.values.keys():
                assert self.is_valid(self.address(element), element.type.size), f"{element} is not readable"

    def is_valid(self, address, size):
        return any(0 <= address - ctypes.addressof(block) <= len(block) - size for block in self.blocks)

    def address(self, element):
        return UINT64.wrap(self.value(element.base) + self.value(element.offset))

    def cell(self, element, writes):
        address, size = self.address(element), element.type.size
        if not self.is_valid(address, size):
            raise WildError(f"leaves its memory at {element}")
        user = element.array, tuple(map(self.value, element.subscripts)), writes
        for byte in range(address, address + size):
            self.touched[byte].add(user)
        return (ctypes.c_char * size).from_address(address)

    def store(self, target, value):
        if isinstance(target, Var):
            self.values[target] = value
        else:
            struct.pack_into(_format(target.type), self.cell(target, writes=True), 0, value)

    def value(self, expr):
        match expr:
            case Const():
                return expr.value
            case Var():
                return self.values[expr]
            case Element():
                return struct.unpack(_format(expr.type), self.cell(expr, writes=False))[0]
            case Poly():
                return self.fit(sum(c * math.prod(map(self.value, atoms)) for atoms, c in expr.terms), INDEX)
            case Select():
                self.speculate(expr)
                return self.value(expr.then if self.value(expr.condition) else expr.otherwise)
            case Cast():
                return _converted(self.value(expr.operand), expr.type)
            case Call():
                return _FUNCTIONS[expr.function](*map(self.value, expr.arguments))
            case Unary():
                rule = {UnaryOp.NEGATE: operator.neg, UnaryOp.COMPLEMENT: operator.inv, UnaryOp.NOT: operator.not_}
                return self.fit(rule[expr.op](self.value(expr.operand)), expr.type)
            case Binary(op=Op.AND):
                return self.value(expr.left) and self.value(expr.right)
            case Binary(op=Op.OR):
                return self.value(expr.left) or self.value(expr.right)
        assert isinstance(expr, Binary), f"{type(expr).__name__} is no part of the model"
        return self.binary(expr, self.value(expr.left), self.value(expr.right))

    def binary(self, expr, left, right):
        assert expr.left.type == expr.right.type or expr.type.kind is Kind.POINTER
        assert expr.op is not Op.FLOOR_DIVIDE or right > 0
        if expr.op in _OPERATORS:
            result = _OPERATORS[expr.op](left, right)
            return _converted(result, expr.type) if expr.op is Op.SHIFT_LEFT else self.fit(result, expr.type)
        if not right:
            raise WildError("divides by zero")
        if expr.type.kind is Kind.FLOAT:
            return self.fit(left / right, expr.type)
        quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
        return self.fit(quotient if expr.op is Op.DIVIDE else left - quotient * right, expr.type)

    def fit(self, number, scalar):
        if scalar.kind in (Kind.SIGNED, Kind.INDEX) and scalar.wrap(number) != number:
            raise WildError("overflows")
        return _converted(number, scalar)


def _converted(number, scalar):
    if scalar.kind is Kind.FLOAT:
        return struct.unpack(_format(scalar), struct.pack(_format(scalar), number))[0]
    if scalar == TRUTH:
        return int(number)
    return {Kind.POINTER: UINT64, Kind.INDEX: INT64}.get(scalar.kind, scalar).wrap(int(number))


def _format(scalar):
    if scalar.kind is Kind.FLOAT:
        return {4: "f", 8: "d"}[scalar.size]
    code = {1: "b", 2: "h", 4: "i", 8: "q"}[scalar.size]
    return code if scalar.kind is Kind.SIGNED else code.upper()
