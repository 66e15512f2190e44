"""Whether a loop is linear in a sparse array. If so, entries may come in any order, and repeated ones add up."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Set

from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.model.dataflow import inner_statements, statements
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Expr, Op, Select, Unary, UnaryOp, Var
from mdhcc.polyhedral.model.indices import convert
from mdhcc.polyhedral.model.memory import Element, Twins
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.scalars import INT32, Kind, Scalar
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Reduce, Statement
from mdhcc.polyhedral.sparse.zeros import is_zero, with_zeros

_OTHER = 2
"""The degree of what is neither free of the entries nor proportional to them."""
_ADDITIVE = {"complex", "conj", "conjf", "creal", "crealf", "cimag", "cimagf"}


def added(statement: Statement) -> Expr | None:
    """What the statement adds to its target, if that is all it does."""
    if isinstance(statement, Reduce):
        update = statement.operator.update.applied(statement.targets, statement.operands)
        return added(update[0]) if len(update) == 1 else None
    if not isinstance(statement, Assign) or list(walk(statement.value)).count(statement.target) != 1:
        return None
    if not _is_term(statement.target, statement.value):
        return None
    return convert(with_zeros([statement.target], statement.value), statement.target.type)


def _is_term(target: Expr, value: Expr) -> bool:
    match value:
        case Binary(op=Op.ADD, left=left, right=right):
            return _is_term(target, left) or _is_term(target, right)
        case Binary(op=Op.SUBTRACT, left=rest) | Call(function="fma" | "fmaf" | "fmal", arguments=(_, _, rest)):
            return _is_term(target, rest)
        case Cast(operand=operand):
            return _holds(value.type, target.type) and _holds(operand.type, target.type) and _is_term(target, operand)
    return value == target


def _holds(scalar: Scalar, other: Scalar) -> bool:
    """Whether a value of the other type comes back from it as it was."""
    if scalar.is_integer or other.is_integer:
        return scalar.is_integer == other.is_integer and scalar.size >= other.size
    parts = [each.size // (2 if each.kind is Kind.COMPLEX else 1) for each in (scalar, other)]
    return parts[0] >= parts[1] and (scalar.kind is Kind.COMPLEX or other.kind is not Kind.COMPLEX)


def _may_wrap(value: Expr) -> bool:
    """Whether it is right only modulo its type's range, so that in a wider type, its parts do not add up to it."""
    if not value.type.is_integer or isinstance(value, Element | Const):
        return False
    if isinstance(value, Cast) and value.operand.type.is_integer:
        (low, high), (least, greatest) = value.type.limits, value.operand.type.limits
        return least < low or greatest > high or _may_wrap(value.operand)
    parts = (child for child in value.children if isinstance(child, Expr))
    return value.type.kind is Kind.UNSIGNED or value.type.size < INT32.size or any(map(_may_wrap, parts))


def is_linear(entries: Collection[Element], body: Block, live: Set[Var], twins: Twins) -> bool:
    """The entries share a position. The variables that are not `live` are private to a run of the body."""
    block, degrees = tuple(_assignments(body)), _Degrees(entries, Effects.of(body, twins), live)
    while degrees.learn(block):
        pass
    return all(map(degrees.allows, block))


def _assignments(body: Block) -> Iterator[Statement]:
    for statement in statements(body):
        is_fold = isinstance(statement, Reduce) and statement.operator.name != "+"
        if isinstance(statement, Reduce) and not is_fold:
            yield from statement.operator.update.applied(statement.targets, statement.operands)
        else:
            yield statement


class _Degrees:
    def __init__(self, entries: Collection[Element], effects: Effects, live: Set[Var]) -> None:
        self._entries, self._effects, self._live = entries, effects, live
        self._variables: dict[Var, int] = dict.fromkeys(effects.variables & live, _OTHER)

    def learn(self, block: Block) -> bool:
        """Says whether the degree of any variable has changed."""
        before = dict(self._variables)
        for statement in block:
            if isinstance(statement, Assign) and isinstance(statement.target, Var) and not is_zero(statement.value):
                self._note(statement.target, self._of(added(statement) or statement.value))
            elif isinstance(statement, Reduce):
                for target in (target for target in statement.targets if isinstance(target, Var)):
                    self._note(target, _OTHER * any(map(self._of, statement.operands)))
        return before != self._variables

    def _note(self, variable: Var, degree: int) -> None:
        if self._variables.setdefault(variable, degree) != degree:
            self._variables[variable] = _OTHER

    def allows(self, statement: Statement) -> bool:
        match statement:
            case Assign(target=Var() as target) if target not in self._live:
                return True
            case Assign(target=target) if target in self._entries:
                return is_zero(statement.value) or self._of(statement.value) == 1
            case Assign(target=target):
                term = added(statement)
                return term is not None and self._of(term) == 1 and self._are_free(target)
            case Reduce():
                return all(isinstance(target, Var) and target not in self._live for target in statement.targets)
            case If() | For():
                return self._are_free(statement)
        return bool(inner_statements(statement))

    def _are_free(self, node: Expr | Statement) -> bool:
        return not any(self._of(child) for child in node.children if isinstance(child, Expr))

    def _of(self, value: Expr) -> int:
        match value:
            case Element() if value in self._entries:
                return 1
            case Element() if self._effects.write(value.array):
                return _OTHER
            case Var():
                return self._variables.get(value, 0)
            case Binary(op=Op.MULTIPLY, left=left, right=right):
                return min(self._of(left) + self._of(right), _OTHER)
            case Binary(op=Op.DIVIDE) if value.type.kind in (Kind.FLOAT, Kind.COMPLEX) and not self._of(value.right):
                return self._of(value.left)
            case Binary(op=Op.ADD | Op.SUBTRACT, left=left, right=right):
                return self._common(left, right)
            case Select() if not self._of(value.condition):
                return self._common(value.then, value.otherwise)
            case Call(function="fma" | "fmaf" | "fmal", arguments=(left, right, addend)):
                return self._common(Binary(value.type, Op.MULTIPLY, left, right), addend)
            case Unary(op=UnaryOp.NEGATE, operand=operand):
                return self._of(operand)
            case Call() if value.function in _ADDITIVE:
                return self._common(*value.arguments)
            case Cast(operand=operand) if value.type.is_integer and operand.type.is_integer:
                if value.type.size <= operand.type.size or not _may_wrap(operand):
                    return self._of(operand)
            case Cast(operand=operand) if value.type.kind in (Kind.FLOAT, Kind.COMPLEX) and not _may_wrap(operand):
                return self._of(operand)
        return 0 if self._are_free(value) else _OTHER

    def _common(self, *terms: Expr) -> int:
        degrees = {self._of(term) for term in terms if not is_zero(term)}
        return max(degrees, default=0) if len(degrees) < 2 else _OTHER
