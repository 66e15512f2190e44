"""Scalar expressions as C text."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.backends.c.macros import Macros
from mdhcc.backends.c.spelling import (
    Loose,
    call,
    cast,
    conditional,
    in_memory,
    infix,
    literal,
    prefix,
    scalar_type,
    tag,
    tight,
)
from mdhcc.backends.ir import GridArithmetic, MultiplyAdd, OnHost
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
    binary,
    operands_of,
)
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import FLOAT32, FLOAT64, INDEX, POINTER, UINT64, Kind, Scalar

WRAPPING = frozenset([Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.SHIFT_LEFT])
"""These are done without a sign: regrouped sums and idle lanes may overflow where the user's loops do not."""

PREFERS_LEFT = {Op.MIN: Op.LESS, Op.MAX: Op.GREATER}
_HALF_CONVERSIONS = ("half_to_float", "bfloat_to_float", "float_to_half", "float_to_bfloat", "double_to_half")


def variable_name(variable: Var) -> str:
    return f"v_{variable.name}"


class ExpressionPrinter:
    """Prints the expressions of one function, and notes the variables that it has to declare."""

    def __init__(self, macros: Macros, fuses: bool) -> None:
        self.macros = macros
        self.fuses = fuses
        self.variables: dict[Var, None] = {}
        self._printed: dict[Expr, str] = {}

    def __call__(self, expr: Expr) -> str:
        if expr not in self._printed:
            self._printed[expr] = self.spell(expr)
        return self._printed[expr]

    def bind(self, variable: Var, text: str) -> None:
        """Print this text for the variable, which then needs no declaration."""
        self._printed[variable] = text

    def type_name(self, value_type: Scalar) -> str:
        return scalar_type(value_type)

    def address(self, element: Element) -> str:
        base = self(element.base)
        return base if element.offset.value == 0 else infix(base, "+", self(element.offset))

    def spell(self, expr: Expr) -> str:
        match expr:
            case Var():
                self.variables[expr] = None
                return variable_name(expr)
            case Const():
                return literal(expr.value, expr.type)
            case Poly():
                return self._polynomial(expr)
            case Element():
                return in_memory(tag(expr.type), self.address(expr))
            case Binary():
                return self._binary(expr)
            case Unary(op=UnaryOp.NEGATE) if expr.type.is_integer:
                return self._binary(binary(Op.SUBTRACT, Const(expr.type, 0), expr.operand))
            case Unary():
                return _narrowed(prefix(expr.op, self(expr.operand)), expr.type)
            case Select():
                return conditional(self(expr.condition), self(expr.then), self(expr.otherwise))
            case Cast():
                through = POINTER in (expr.type, expr.operand.type) and expr.type.size != expr.operand.type.size
                return cast(scalar_type(expr.type), cast("long", self(expr.operand)) if through else self(expr.operand))
            case Call():
                return self._call(expr)
            case OnHost():
                return call("mdh_on_host", self(expr.address))
            case GridArithmetic():
                return call(f"mdh_{expr.function}", f"(const long[]){{{', '.join(map(self, expr.arguments))}}}")
            case MultiplyAdd() if self.fuses and expr.type in (FLOAT32, FLOAT64):
                function = "__builtin_fmaf" if expr.type == FLOAT32 else "__builtin_fma"
                return call(function, self(expr.left), self(expr.right), self(expr.addend))
            case MultiplyAdd():
                return self(binary(Op.ADD, binary(Op.MULTIPLY, expr.left, expr.right), expr.addend))
        raise AssertionError(f"no C for {type(expr).__name__} of type {expr.type}")

    def _polynomial(self, value: Poly) -> str:
        if value.value is not None:
            return literal(value.value, INDEX)
        if value.atom is not None:
            return self(value.atom)
        text = ""
        for monomial, coefficient in value.terms:
            magnitude = abs(coefficient) if coefficient > -(2**63) else coefficient
            factors = [tight(self(atom)) for atom in monomial]
            if magnitude != 1 or not factors:
                factors.append(tight(literal(magnitude, INDEX)))
            text += (" + " if magnitude == coefficient else " - ") + " * ".join(factors)
        return Loose(text[3:] if text.startswith(" +") else f"-{text[3:]}")

    def _binary(self, expr: Binary) -> str:
        op, value_type = expr.op, expr.left.type
        if op in (Op.AND, Op.OR):
            return Loose(f" {op} ".join(tight(self(operand)) for operand in operands_of(op, expr)))
        left, right = self(expr.left), self(expr.right)
        if op in PREFERS_LEFT:
            return self.helper(f"{op}_{tag(value_type)}", value_type, (expr.left, expr.right), _extreme(op))
        if op is Op.FLOOR_DIVIDE:
            divisor = index(expr.right).value
            if divisor and divisor.bit_count() == 1:
                return infix(left, ">>", str(divisor.bit_length() - 1))
            return self.helper("floor_divide", INDEX, (expr.left, expr.right), "A / B - (A % B < 0)")
        if op in COMPARISONS and value_type == POINTER:
            left, right = (cast(scalar_type(UINT64), side) for side in (left, right))
        elif op in WRAPPING and value_type.is_integer:
            unsigned = Scalar(Kind.UNSIGNED, max(value_type.size, 4))
            if value_type != unsigned:
                left, right = (cast(scalar_type(unsigned), side) for side in (left, right))
                return cast(scalar_type(value_type), infix(left, op, right))
        return _narrowed(infix(left, op, right), expr.type)

    def helper(self, name: str, result: Scalar, operands: Sequence[Expr], form: str) -> str:
        """A use of a formula that calls its operands A, B and C, and evaluates each once."""
        return self.macros.apply(name, [*map(self, operands)], form)

    def _call(self, expr: Call) -> str:
        arguments = [self(argument) for argument in expr.arguments]
        if expr.function in _HALF_CONVERSIONS:
            return call(f"mdh_{expr.function}", *arguments)
        if expr.function == "complex":  # gcc takes a load's type, which may alias, for another
            arguments = [cast(scalar_type(expr.arguments[0].type), argument) for argument in arguments]
        stem = expr.function.removesuffix("f")
        if stem in ("fmin", "fmax"):
            extreme = f"({_extreme(Op(stem[1:]))})"
            plain = call(f"__builtin_{expr.function}", "A", "B")
            return self.macros.apply(expr.function, arguments, f"MDH_FMIN_IS_CALL ? (B != B ? A : {extreme}) : {plain}")
        return cast(scalar_type(expr.type), call(f"__builtin_{expr.function}", *arguments))


def _extreme(op: Op) -> str:
    return f"A {PREFERS_LEFT[op]} B ? A : B"


def _narrowed(text: str, value_type: Scalar) -> str:
    """Undoes C's promotion to `int`."""
    return cast(scalar_type(value_type), text) if value_type.size < 4 else text
