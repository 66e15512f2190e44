"""Typed expressions without side effects. Every conversion is explicit, so no later stage can change C's arithmetic."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from enum import StrEnum

from mdhcc.polyhedral.model.nodes import Interned, Node, NodeClass, cached_property
from mdhcc.polyhedral.model.scalars import TRUTH, Kind, Scalar


@dataclass(frozen=True, eq=False)
class Expr(Node):
    type: Scalar

    @cached_property
    def variables(self) -> frozenset[Var]:
        """The variables that the value depends on."""
        return frozenset().union(*(child.variables for child in self.children if isinstance(child, Expr)))

    def __reduce__(self) -> tuple[NodeClass, tuple[object, ...]]:
        """Without what it has cached: another process has other hashes."""
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    def may_hold(self, node_class: NodeClass) -> bool:
        return node_class is Node or issubclass(node_class, Expr)


@dataclass(frozen=True, eq=False)
class Const(Expr):
    value: int | float | complex

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return self.type, repr(self.value)  # 0.0 and -0.0 differ, and NaN equals itself

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True, eq=False)
class Var(Interned, Expr):
    name: str
    """ASCII letters, digits and `_`, unique in its region. Generated code and isl put a prefix before it."""
    spelling: str = field(default="", compare=False)
    """What the user calls it, where that differs. One name has one spelling."""

    def __new__(cls, type: Scalar, name: str, spelling: str = "") -> Var:
        return cls._with_key((name, spelling, type))

    @cached_property
    def variables(self) -> frozenset[Var]:
        return frozenset([self])

    def __str__(self) -> str:
        return self.spelling or self.name


class Op(StrEnum):
    """C's operators. Both operands have one type, that of the result unless the operator compares."""

    ADD = "+"
    """Also adds an index, in bytes, to a pointer."""
    SUBTRACT = "-"
    MULTIPLY = "*"
    DIVIDE = "/"
    REMAINDER = "%"
    SHIFT_LEFT = "<<"
    SHIFT_RIGHT = ">>"
    BIT_AND = "&"
    BIT_OR = "|"
    BIT_XOR = "^"
    LESS = "<"
    LESS_EQUAL = "<="
    GREATER = ">"
    GREATER_EQUAL = ">="
    EQUAL = "=="
    NOT_EQUAL = "!="
    AND = "&&"
    """On truths. As in C, the right operand is evaluated only if it decides."""
    OR = "||"
    FLOOR_DIVIDE = "//"
    """On indices, by a positive divisor. A `Poly` leaves only this, `MIN` and `MAX` to `Binary`."""
    MIN = "min"
    MAX = "max"


MIRRORED = {Op.LESS: Op.GREATER, Op.LESS_EQUAL: Op.GREATER_EQUAL, Op.GREATER: Op.LESS, Op.GREATER_EQUAL: Op.LESS_EQUAL}
"""Each ordering, with its operands swapped."""
ORDERINGS = frozenset(MIRRORED)
COMPARISONS = ORDERINGS | {Op.EQUAL, Op.NOT_EQUAL}


@dataclass(frozen=True, eq=False)
class Binary(Expr):
    op: Op
    left: Expr
    right: Expr

    def __str__(self) -> str:
        if self.op in (Op.MIN, Op.MAX):
            return f"{self.op}({self.left}, {self.right})"
        if self.op in (Op.AND, Op.OR):
            parts = operands_of(self.op, self)
            return f" {self.op} ".join(
                str(p) if getattr(p, "op", None) in COMPARISONS else operand_text(p) for p in parts
            )
        return f"{operand_text(self.left)} {self.op} {operand_text(self.right)}"


class UnaryOp(StrEnum):
    NEGATE = "-"
    COMPLEMENT = "~"
    NOT = "!"
    """On truths."""


@dataclass(frozen=True, eq=False)
class Unary(Expr):
    op: UnaryOp
    operand: Expr

    def __str__(self) -> str:
        return f"{self.op}{operand_text(self.operand)}"


@dataclass(frozen=True, eq=False)
class Select(Expr):
    """`?:`, which evaluates only the side that it takes."""

    condition: Expr
    then: Expr
    otherwise: Expr

    def __str__(self) -> str:
        return f"{operand_text(self.condition)} ? {self.then} : {self.otherwise}"


@dataclass(frozen=True, eq=False)
class Cast(Expr):
    """C's conversion. A truth becomes 0 or 1; nothing is cast to a truth: it is compared with zero."""

    operand: Expr

    def __str__(self) -> str:
        silent = Kind.INDEX in (self.type.kind, self.operand.type.kind)
        return operand_text(self.operand) if silent else f"{self.type}({self.operand})"


@dataclass(frozen=True, eq=False)
class Call(Expr):
    """A function that has no effect but its value: libm's, or a compiler's built-in, by its name in C."""

    function: str
    """Such as `expf`, `abs` or `popcount`: `__builtin_` before it must name it."""
    arguments: tuple[Expr, ...]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(map(str, self.arguments))})"


TRUE, FALSE = Const(TRUTH, 1), Const(TRUTH, 0)


def operand_text(expr: Expr) -> str:
    text = str(expr)
    closed = isinstance(expr, Call) or (isinstance(expr, Binary) and expr.op in (Op.MIN, Op.MAX))
    return text if closed or " " not in text or getattr(expr, "subscripts", None) else f"({text})"


def division_may_trap(node: object) -> bool:
    """Whether this very node divides integers by what may be 0 or -1."""
    if not isinstance(node, Binary) or node.op not in (Op.DIVIDE, Op.REMAINDER, Op.FLOOR_DIVIDE):
        return False
    return node.type.kind not in (Kind.FLOAT, Kind.COMPLEX) and getattr(node.right, "value", None) in (None, 0, -1)


def binary(op: Op, left: Expr, right: Expr) -> Binary:
    return Binary(TRUTH if op in COMPARISONS else left.type, op, left, right)


def select(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if condition == TRUE or then == otherwise:
        return then
    return otherwise if condition == FALSE else Select(then.type, condition, then, otherwise)


def all_of(*conditions: Expr) -> Expr:
    return _connect(Op.AND, TRUE, FALSE, conditions)


def any_of(*conditions: Expr) -> Expr:
    return _connect(Op.OR, FALSE, TRUE, conditions)


def _connect(op: Op, neutral: Const, decisive: Const, conditions: tuple[Expr, ...]) -> Expr:
    result: Expr = neutral
    for condition in dict.fromkeys(part for whole in conditions for part in operands_of(op, whole)):
        if condition == decisive:
            return decisive
        if condition != neutral:
            result = condition if result == neutral else binary(op, result, condition)
    return result


def operands_of(op: Op, expr: Expr) -> list[Expr]:
    """The operands of a chain of one operator, from left to right."""
    if isinstance(expr, Binary) and expr.op is op:
        return operands_of(op, expr.left) + operands_of(op, expr.right)
    return [expr]


_OPPOSITES = {Op.LESS: Op.GREATER_EQUAL, Op.GREATER: Op.LESS_EQUAL, Op.EQUAL: Op.NOT_EQUAL}
_OPPOSITES |= {opposite: op for op, opposite in _OPPOSITES.items()}


def negation(condition: Expr) -> Expr:
    match condition:
        case Const(value=value):
            return FALSE if value else TRUE
        case Unary(op=UnaryOp.NOT, operand=operand):
            return operand
        case Binary(op=Op.AND):
            return any_of(*map(negation, operands_of(Op.AND, condition)))
        case Binary(op=Op.OR):
            return all_of(*map(negation, operands_of(Op.OR, condition)))
        case Binary(op=op, left=left, right=right) if left.type.kind is not Kind.FLOAT:  # NaN is unordered
            return binary(_OPPOSITES[op], left, right)
    return Unary(TRUTH, UnaryOp.NOT, condition)
