"""Kernels in OpenCL C 1.2."""

from __future__ import annotations

from dataclasses import replace

import cgen

from mdhcc.backends.c.expressions import WRAPPING
from mdhcc.backends.c.spelling import call, cast, infix, prefix, scalar_type
from mdhcc.backends.c.statements import Code
from mdhcc.backends.gpu.functions import bfloat_forms
from mdhcc.backends.gpu.ir import LOCAL_MEMORY, Kernel
from mdhcc.backends.gpu.printing import KernelExpressions, KernelPrinter, Program, Spellings, pointer_name
from mdhcc.backends.ir import AnyLane, Broadcast, Lane, Lanes, Masked, MultiplyAdd, Shuffle, Vector
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Expr, Op, Select, Unary, UnaryOp, Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import Kind, Scalar
from mdhcc.polyhedral.model.statements import Assign, Statement

_TO_HALF = "ushort bits; vstore_half_rte(A, 0, (half *)&bits); bits"
_SPELLINGS = Spellings(
    group="get_group_id(0)",
    item="get_local_id(0)",
    barrier="barrier(CLK_LOCAL_MEM_FENCE)",
    helper="static inline",
    global_space="__global ",
    local_space="__local ",
    chunk="uint4",
    float_suffix="",
    forms={
        "as_float": "as_float",
        "magnitude": "abs",
        "count_ones": "popcount",
        "count_leading_zeros": "clz",
        "half_to_float": "vload_half(0, (const half *)&A)",
        "float_to_half": _TO_HALF,
        "double_to_half": _TO_HALF,
        **bfloat_forms("as_float", "as_uint"),
    },
)

PREAMBLE = """\
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif"""


_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_ON_MASKS = {Op.AND: "&", Op.OR: "|"}


class _Expressions(KernelExpressions):
    """Adds OpenCL's vectors. A mask is a vector of signed integers."""

    def type_name(self, value_type: Scalar) -> str:
        if not isinstance(value_type, Vector):
            return super().type_name(value_type)
        if value_type.kind is Kind.FLOAT:
            return f"{scalar_type(value_type.element)}{value_type.lanes}"
        return f"{'u' * (value_type.kind is Kind.UNSIGNED)}{_INTEGERS[value_type.size]}{value_type.lanes}"

    def pointer(self, vector: Element) -> str:
        assert isinstance(vector.type, Vector)
        return self.in_memory(scalar_type(vector.type.element), vector.array, self.address(vector)).removeprefix("*")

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


class OpenclPrinter(KernelPrinter):
    text: _Expressions

    def __init__(self, program: Program, kernel: Kernel) -> None:
        super().__init__(_Expressions(_SPELLINGS, program, kernel), kernel)

    def statement(self, statement: Statement) -> Code:
        match statement:
            case Assign(target=Element(type=Vector(lanes=lanes)) as target):
                return [
                    cgen.Statement(call(f"vstore{lanes}", self.text(statement.value), 0, self.text.pointer(target)))
                ]
        return super().statement(statement)

    def frame(self, name: str) -> tuple[str, list[str], list[str]]:
        """An array comes as a buffer, and the distance of its base from the buffer's start."""
        kernel = self.kernel
        heading = f"__kernel __attribute__((reqd_work_group_size({kernel.items}, 1, 1))) void {name}"
        parameters, opening = [], []
        for array in kernel.arrays:
            pointer = pointer_name(array)
            parameters += [f"__global char *{self.restriction(array, 'restrict')}{pointer}", f"long {pointer}_shift"]
            opening.append(f"{pointer} += {pointer}_shift")
        if kernel.local_bytes:
            opening.append(
                f"__local char {pointer_name(LOCAL_MEMORY)}[{kernel.local_bytes}] __attribute__((aligned(16)))"
            )
        return heading, parameters, opening
