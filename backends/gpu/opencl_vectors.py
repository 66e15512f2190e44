"""The loop IR's vectors in OpenCL C. A mask is a vector of signed integers."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.backends.c.expressions import WRAPPING
from mdhcc.backends.c.spelling import call, cast, infix, prefix
from mdhcc.backends.gpu.printing import KernelExpressions
from mdhcc.backends.ir import AnyLane, Broadcast, Lane, Lanes, Masked, MultiplyAdd, Shuffle, Vector
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Expr, Op, Select, Unary, UnaryOp, Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import Kind, Scalar

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_ON_MASKS = {Op.AND: "&", Op.OR: "|"}


def _lane_type(vector: Scalar) -> str:
    if vector.kind is Kind.FLOAT:
        return "float" if vector.size == 4 else "double"
    return ("u" if vector.kind is Kind.UNSIGNED else "") + _INTEGERS[vector.size]


class VectorExpressions(KernelExpressions):
    def type_name(self, value_type: Scalar) -> str:
        if not isinstance(value_type, Vector):
            return super().type_name(value_type)
        return f"{_lane_type(value_type)}{value_type.lanes}"

    def pointer(self, vector: Element) -> str:
        return self.in_memory(_lane_type(vector.type), vector.array, self.address(vector)).removeprefix("*")

    def spell(self, expr: Expr) -> str:
        match expr:
            case Lane(vector=Expr(type=Vector() as vector) as source, position=position):
                if position.value is not None:
                    return f"({self(source)}).s{position.value:x}"
                picks = cast(self.type_name(replace(vector, kind=Kind.UNSIGNED)), f"({self(position)})")
                return f"{call('shuffle', self(source), picks)}.s0"
            case AnyLane():
                return call("any", self(expr.mask))
            case Expr(type=Vector() as vector) if not isinstance(expr, Var):
                self.note(vector.element)
                return self._vector(expr, vector)
        return super().spell(expr)

    def _vector(self, expr: Expr, vector: Vector) -> str:
        name = self.type_name(vector)
        match expr:
            case Const():
                return f"({name})({self(Const(vector.element, expr.value))})"
            case Broadcast():
                return f"({name})({self(expr.value)})"
            case Element():
                return call(f"vload{vector.lanes}", 0, self.pointer(expr))
            case Binary(op=op, left=left, right=right):
                if op in WRAPPING and vector.kind is Kind.SIGNED:
                    unsigned = f"as_{self.type_name(replace(vector, kind=Kind.UNSIGNED))}"
                    return call(f"as_{name}", infix(call(unsigned, self(left)), op, call(unsigned, self(right))))
                if op in (Op.MIN, Op.MAX):
                    return call(op, self(left), self(right))
                return infix(self(left), _ON_MASKS.get(op, op), self(right))
            case Unary():
                return prefix("~" if expr.op is UnaryOp.NOT else expr.op, self(expr.operand))
            case Select():
                return call("select", self(expr.otherwise), self(expr.then), self(expr.condition))
            case Cast():
                return call(f"convert_{name}", self(expr.operand))
            case MultiplyAdd():
                return call("fma", self(expr.left), self(expr.right), self(expr.addend))
        return f"({name})({', '.join(self._lane(expr, vector, lane) for lane in range(vector.lanes))})"

    def _lane(self, expr: Expr, vector: Vector, number: int) -> str:
        def lane(source: Expr, position: int = number) -> Lane:
            assert isinstance(source.type, Vector)
            return Lane(source.type.element, source, index(position))

        match expr:
            case Lanes():
                return self(expr.values[number])
            case Shuffle():
                later, position = divmod(expr.positions[number], vector.lanes)
                return self(lane(expr.second if later else expr.first, position))
            case Masked(element=element):
                one = replace(element, type=vector.element, offset=element.offset + number * vector.size)
                return self(Select(one.type, lane(expr.mask), one, Const(one.type, 0)))
        assert isinstance(expr, Call)
        return self(Call(vector.element, expr.function, tuple(map(lane, expr.arguments))))
