"""The model's expressions in the dialects `arith` and `math`. No operation may be regrouped or fused."""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

from mdhcc.backends.mlir.writer import UnsupportedError, Writer, type_name
from mdhcc.polyhedral.model.expressions import (
    COMPARISONS,
    FALSE,
    TRUE,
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
    division_may_trap,
)
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.scalars import INDEX, INT64, TRUTH, Kind, Scalar

_ON_FLOATS = {Op.ADD: "addf", Op.SUBTRACT: "subf", Op.MULTIPLY: "mulf", Op.DIVIDE: "divf"}
_ON_INTEGERS = {
    Op.ADD: "addi",
    Op.SUBTRACT: "subi",
    Op.MULTIPLY: "muli",
    Op.DIVIDE: "div{}i",
    Op.REMAINDER: "rem{}i",
    Op.FLOOR_DIVIDE: "floordivsi",
    Op.SHIFT_LEFT: "shli",
    Op.SHIFT_RIGHT: "shr{}i",
    Op.BIT_AND: "andi",
    Op.BIT_OR: "ori",
    Op.BIT_XOR: "xori",
    Op.MIN: "min{}i",
    Op.MAX: "max{}i",
}
"""A gap is for the sign."""
_RELATIONS = {Op.LESS: "lt", Op.LESS_EQUAL: "le", Op.GREATER: "gt", Op.GREATER_EQUAL: "ge"}
_ALIKE = "acos asin atan atan2 cbrt ceil copysign cos cosh erf exp exp2 floor fma log log10 log2 round"
"""Not `expm1` and `log1p`, which MLIR lowers to formulas that lose their precision."""
_OF_LIBM = {
    **{name: f"math.{name}" for name in f"{_ALIKE} roundeven sin sinh sqrt tan tanh trunc".split()},
    "fabs": "math.absf",
    "pow": "math.powf",
    "fmod": "arith.remf",
    "fmin": "arith.minnumf",
    "fmax": "arith.maxnumf",
}
_OF_INTEGERS = {"abs": "math.absi", "popcount": "math.ctpop", "clz": "math.ctlz", "ctz": "math.cttz"}
_MACROS = ("isfinite", "isinf", "isnormal", "signbit")
"""A C library may have functions with these names, but then for doubles alone."""


class Expressions:
    def __init__(self, writer: Writer, values: Mapping[Expr, str], load: Callable[[Element], str]) -> None:
        """`values` has the current one of each variable, and of any element that is held in a value."""
        self._writer, self._values, self._load = writer, values, load

    def __call__(self, expr: Expr) -> str:
        if expr in self._values:
            return self._values[expr]
        match expr:
            case Const():
                return self._constant(expr)
            case Element():
                return self._load(expr)
            case Poly():
                return self._polynomial(expr)
            case Select():
                return self._choice(expr.condition, expr.then, expr.otherwise)
            case Binary(op=Op.AND):
                return self._choice(expr.left, expr.right, FALSE)
            case Binary(op=Op.OR):
                return self._choice(expr.left, TRUE, expr.right)
            case Binary():
                return self._binary(expr)
            case Unary():
                return self._unary(expr)
            case Cast():
                return self._converted(self(expr.operand), expr.operand.type, expr.type)
            case Call():
                return self._call(expr)
        return self._constant(Const(expr.type, 0))  # a variable that has no value yet

    def _operation(self, name: str, operands: Sequence[str], scalar: Scalar) -> str:
        return self._writer.pure(f"{name} {', '.join(operands)} : {type_name(scalar)}")

    def _constant(self, number: Const) -> str:
        scalar, value = number.type, number.value
        if scalar == TRUTH:
            return self._writer.pure(f"arith.constant {'true' if value else 'false'}", "truth")
        if type_name(scalar).startswith("f"):
            text = repr(float(value.real))
            if not text.replace(".", "").lstrip("-").isdigit():
                text = "0x" + struct.pack(">f" if scalar.size == 4 else ">d", value).hex().upper()
        else:
            text = str(Scalar(Kind.SIGNED, scalar.size).wrap(int(value.real)))
        return self._writer.pure(f"arith.constant {text} : {type_name(scalar)}", "c")

    def _polynomial(self, value: Poly) -> str:
        def joined(name: str, first: str, second: str) -> str:
            return self._operation(name, (first, second), INDEX)

        terms = ([*atoms, *[Const(INDEX, factor)] * (factor != 1 or not atoms)] for atoms, factor in value.terms)
        products = [reduce(partial(joined, "arith.muli"), map(self, term)) for term in terms]
        return reduce(partial(joined, "arith.addi"), products or [self(Const(INDEX, 0))])

    def _choice(self, condition: Expr, then: Expr, otherwise: Expr) -> str:
        writer, test = self._writer, self(condition)
        parts = (part for part in walk((then, otherwise)) if part not in self._values)
        if not any(isinstance(part, Element) or division_may_trap(part) for part in parts):
            return self._operation("arith.select", (test, self(then), self(otherwise)), then.type)
        result, spelt = writer.name("chosen"), type_name(then.type)
        with writer.region(f"scf.if {test} -> ({spelt})", [result]):
            writer.say(f"scf.yield {self(then)} : {spelt}")
        with writer.region("else"):
            writer.say(f"scf.yield {self(otherwise)} : {spelt}")
        return result

    def _binary(self, expr: Binary) -> str:
        scalar, op = expr.left.type, expr.op
        sign, is_float = "u" if scalar.kind in (Kind.UNSIGNED, Kind.TRUTH) else "s", scalar.kind is Kind.FLOAT
        if is_float and op in (Op.MIN, Op.MAX):
            return self._choice(
                binary(Op.LESS if op is Op.MIN else Op.GREATER, expr.left, expr.right), expr.left, expr.right
            )
        operands = self(expr.left), self._converted(self(expr.right), expr.right.type, scalar)
        if op not in COMPARISONS:
            return self._operation(
                f"arith.{_ON_FLOATS[op] if is_float else _ON_INTEGERS[op].format(sign)}", operands, scalar
            )
        if op in _RELATIONS:
            relation = ("o" if is_float else sign) + _RELATIONS[op]
        else:
            relation = "o" * is_float + "eq" if op is Op.EQUAL else "u" * is_float + "ne"
        return self._operation(f"arith.cmp{'f' if is_float else 'i'} {relation},", operands, scalar)

    def _unary(self, expr: Unary) -> str:
        if expr.type.kind is Kind.FLOAT:
            return self._operation("arith.negf", [self(expr.operand)], expr.type)
        if expr.op is UnaryOp.NEGATE:
            return self(binary(Op.SUBTRACT, Const(expr.type, 0), expr.operand))
        return self(binary(Op.BIT_XOR, expr.operand, Const(expr.type, -1)))

    def _converted(self, value: str, source: Scalar, target: Scalar) -> str:
        old, new = type_name(source), type_name(target)
        if old == new:
            return value
        if INDEX in (source, target) and "i64" not in (old, new):
            return self._converted(self._converted(value, source, INT64), INT64, target)
        is_natural, grows = source.kind in (Kind.UNSIGNED, Kind.TRUTH), source == TRUTH or source.size < target.size
        match source.kind is Kind.FLOAT, target.kind is Kind.FLOAT:
            case True, True:
                name = "extf" if grows else "truncf"
            case True, False:
                name = "fptoui" if target.kind is Kind.UNSIGNED else "fptosi"
            case False, True:
                name = "uitofp" if is_natural else "sitofp"
            case _ if INDEX in (source, target):
                name = "index_cast"
            case _:
                name = ("extui" if is_natural else "extsi") if grows else "trunci"
        return self._writer.pure(f"arith.{name} {value} : {old} to {new}")

    def _call(self, call: Call) -> str:
        """What `math` lacks is a call to the C library."""
        name, arguments, first = call.function, [*map(self, call.arguments)], call.arguments[0].type
        if operation := _OF_LIBM.get(name) or _OF_LIBM.get(name.removesuffix("f")) or _OF_INTEGERS.get(name.strip("l")):
            return self._converted(self._operation(operation, arguments, first), first, call.type)
        if "_" in name or name.startswith(_MACROS) or first.kind is not Kind.FLOAT:
            raise UnsupportedError("16-bit floats" if "_to_" in name else f"'{name}'")
        signature = f"({', '.join(type_name(each.type) for each in call.arguments)}) -> {type_name(call.type)}"
        self._writer.declarations[f"func.func private @{name}{signature}"] = None
        return self._writer.pure(f"func.call @{name}({', '.join(arguments)}) : {signature}")
