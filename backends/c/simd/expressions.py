"""Expressions on vectors as C text."""

from __future__ import annotations

from collections.abc import Callable

from mdhcc.backends.c.expressions import PREFERS_LEFT, ExpressionPrinter
from mdhcc.backends.c.macros import Macros
from mdhcc.backends.c.simd.avx512 import Avx512Unit
from mdhcc.backends.c.simd.neon import NeonUnit
from mdhcc.backends.c.simd.portable import PortableUnit, as_kind, regrouped, viewed
from mdhcc.backends.c.simd.x86 import Avx2Unit, Sse2Unit
from mdhcc.backends.c.spelling import call, literal, prefix
from mdhcc.backends.ir import (
    AnyLane,
    Broadcast,
    Joined,
    Lane,
    Lanes,
    Masked,
    MultiplyAdd,
    Reinterpret,
    Shuffle,
    Vector,
    vector_of,
)
from mdhcc.polyhedral.machine import Instructions, Machine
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
    binary,
)
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import Kind, Scalar

_UNITS = {
    Instructions.GENERIC: PortableUnit,
    Instructions.NEON: NeonUnit,
    Instructions.SSE2: Sse2Unit,
    Instructions.AVX2: Avx2Unit,
    Instructions.AVX512: Avx512Unit,
}
_BITWISE = {Op.AND: Op.BIT_AND, Op.OR: Op.BIT_OR, Op.NOT_EQUAL: Op.BIT_XOR}


def stem(function: Call) -> str:
    """The name of a function of libm without the `f` of its version for `float`."""
    on_floats = function.arguments[0].type.kind is Kind.FLOAT and function.arguments[0].type.size == 4
    return function.function.removesuffix("f") if on_floats else function.function


class VectorPrinter(ExpressionPrinter):
    def __init__(self, macros: Macros, machine: Machine, define: Callable[[Call], str]) -> None:
        """`define` provides the C function for a call that no instruction computes, and returns its name."""
        super().__init__(macros, machine.fused_multiply_add)
        self.unit = _UNITS[machine.instructions](machine, macros)
        self._define = define

    def type_name(self, value_type: Scalar) -> str:
        return self.unit.type_name(value_type) if isinstance(value_type, Vector) else super().type_name(value_type)

    def spell(self, expr: Expr) -> str:
        match expr:
            case Lane():
                return self.unit.lane(vector_of(expr.vector), self(expr.vector), self(expr.position))
            case AnyLane():
                return self.unit.any_lane(vector_of(expr.mask), self(expr.mask))
            case Expr(type=Vector() as vector):
                text = self._mask(expr, vector) if vector.kind is Kind.TRUTH else self._numbers(expr, vector)
                return text or super().spell(expr)
        return super().spell(expr)

    def _numbers(self, expr: Expr, vector: Vector) -> str | None:
        """None where vectors are written as scalars are."""
        unit = self.unit
        match expr:
            case Const():
                return unit.broadcast(vector, literal(expr.value, vector.element))
            case Broadcast():
                return unit.broadcast(vector, self(expr.value))
            case Lanes():
                return unit.of_lanes(vector, [self(value) for value in expr.values])
            case Shuffle() if expr.first.type != vector:
                return regrouped(vector_of(expr.first), vector, self(expr.first), self(expr.second), expr.positions)
            case Shuffle():
                return unit.shuffle(vector, self(expr.first), self(expr.second), expr.positions)
            case Joined():
                return unit.joined(vector, [self.address(part) for part in expr.parts])
            case Element():
                return unit.load(vector, self.address(expr))
            case Masked():
                return unit.masked_load(vector, self.address(expr.element), self(expr.mask))
            case Binary() if expr.op in PREFERS_LEFT:
                return unit.extreme(expr.op, vector, self(expr.left), self(expr.right))
            case Binary():
                return unit.arithmetic(expr.op, vector, self(expr.left), self(expr.right))
            case Unary(op=UnaryOp.NEGATE) if vector.is_integer:
                return self(binary(Op.SUBTRACT, Const(vector, 0), expr.operand))
            case Unary():
                return prefix(expr.op, self(expr.operand))
            case Select(condition=Expr(type=Vector())):
                if extreme := _as_extreme(expr):
                    return self(extreme)
                return unit.select(vector, self(expr.condition), self(expr.then), self(expr.otherwise))
            case Cast(operand=Expr(type=Vector(kind=Kind.TRUTH))):
                return self(Select(vector, Cast(vector.mask, expr.operand), Const(vector, 1), Const(vector, 0)))
            case Cast():
                return unit.convert(vector_of(expr.operand), vector, self(expr.operand))
            case Reinterpret(operand=Expr(type=Vector(kind=Kind.TRUTH))):
                return unit.mask_as_integers(vector, self(expr.operand))
            case Reinterpret():
                return viewed(vector, self(expr.operand))
            case MultiplyAdd() if self.fuses and vector.kind is Kind.FLOAT:
                return self._multiply_add(expr, vector)
            case Call():
                arguments = [self(argument) for argument in expr.arguments]
                return unit.instruction(stem(expr), vector, arguments) or call(self._define(expr), *arguments)
        return None

    def _multiply_add(self, expr: MultiplyAdd, vector: Vector) -> str | None:
        """gcc does not fold a negation into several instructions that share it."""
        others = [self(expr.right), self(expr.addend)]
        match expr.left:
            case Unary(op=UnaryOp.NEGATE, operand=factor):
                if negated := self.unit.instruction("fnma", vector, [self(factor), *others]):
                    return negated
        return self.unit.instruction("fma", vector, [self(expr.left), *others])

    def _mask(self, expr: Expr, mask: Vector) -> str | None:
        unit, integers = self.unit, as_kind(Kind.SIGNED, mask)
        match expr:
            case Binary(left=Expr(type=Vector(kind=Kind.TRUTH)), op=Op.EQUAL):
                return unit.invert(mask, unit.connect(Op.BIT_XOR, mask, self(expr.left), self(expr.right)))
            case Binary(left=Expr(type=Vector(kind=Kind.TRUTH))):
                return unit.connect(_BITWISE.get(expr.op, expr.op), mask, self(expr.left), self(expr.right))
            case Binary() if expr.op in COMPARISONS:
                return unit.compare(expr.op, vector_of(expr.left), self(expr.left), self(expr.right))
            case Unary():
                return unit.invert(mask, self(expr.operand))
            case Cast():
                return unit.resize_mask(vector_of(expr.operand), mask, self(expr.operand))
            case Reinterpret():
                return unit.integers_as_mask(vector_of(expr.operand), self(expr.operand))
            case Shuffle():
                return unit.shuffle(mask, self(expr.first), self(expr.second), expr.positions)
            case Select(condition=Expr(type=Vector()) as condition):
                unless = Unary(mask, UnaryOp.NOT, condition)
                return self(binary(Op.OR, binary(Op.AND, condition, expr.then), binary(Op.AND, unless, expr.otherwise)))
            case Const() | Broadcast() | Lanes():
                numbers = expr.map_children(lambda truth: Cast(integers.element, truth))
                return unit.compare(
                    Op.NOT_EQUAL, integers, self._numbers(numbers, integers) or "", self(Const(integers, 0))
                )
        return None


def _as_extreme(choice: Select) -> Expr | None:
    """`a < b ? a : b` and its like are one instruction."""
    match choice.condition:
        case Binary(op=op, left=left, right=right) if {left, right} == {choice.then, choice.otherwise}:
            ties_matter = choice.type.kind is Kind.FLOAT
            if op in (Op.LESS, Op.GREATER) or (op in (Op.LESS_EQUAL, Op.GREATER_EQUAL) and not ties_matter):
                least = (op in (Op.LESS, Op.LESS_EQUAL)) == (left == choice.then)
                return binary(Op.MIN if least else Op.MAX, choice.then, choice.otherwise)
    return None
