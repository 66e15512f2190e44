"""Gives variables to the parts of an expression that it repeats, and to those that nest too deeply.

Host compilers are slow to find the repeats among a gather's branches, and clang stops at 256 levels of parentheses.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache

from mdhcc.backends.ir import Joined, Masked, MaskedStore, Vector
from mdhcc.polyhedral.model.expressions import Binary, Call, Const, Expr, Op, Select, Var, division_may_trap
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, TRUTH
from mdhcc.polyhedral.model.statements import Assign, Block, Statement

_DEEPEST = 20
"""Operations. With its casts and macros, each may take several levels."""


def with_temporaries(statement: Statement, names: Names) -> Block:
    if not isinstance(statement, Assign | MaskedStore):
        return (statement,)
    cutter = _Cutter(names)
    cutter.count(statement.value, certain=True)
    value, _ = cutter.cut(statement.value)
    return (*cutter.parts, replace(statement, value=value)) if cutter.parts else (statement,)


@dataclass(frozen=True)
class _Cutter:
    names: Names
    parts: list[Assign] = field(default_factory=list)
    _uses: Counter[Expr] = field(default_factory=Counter)
    _certain: set[Expr] = field(default_factory=set)
    """What the statement evaluates whatever its conditions."""
    _done: dict[Expr, tuple[Expr, int]] = field(default_factory=dict)

    def count(self, expr: Expr, certain: bool) -> None:
        self._uses[expr] += 1
        if self._uses[expr] == 1 or (certain and expr not in self._certain):
            if certain:
                self._certain.add(expr)
            for operand in _operands(expr):
                self.count(operand, certain and (operand is expr.children[0] or not _is_lazy(expr)))

    def cut(self, expr: Expr) -> tuple[Expr, int]:
        """What is left of the expression, and its depth."""
        if expr not in self._done:
            operands = {operand: self.cut(operand) for operand in _operands(expr)}
            rest, depth = expr, 1 + max((depth for _, depth in operands.values()), default=0)
            if changed := {operand: left for operand, (left, _) in operands.items() if left != operand}:
                rest = expr.map_children(lambda child: changed.get(child, child))
            repeated = self._uses[expr] > 1 and isinstance(expr.type, Vector)
            if (repeated or depth >= _DEEPEST) and (expr in self._certain or _is_harmless(expr)):
                self.parts.append(Assign(self.names.variable("part", expr.type), rest))
                rest, depth = self.parts[-1].target, 1
            self._done[expr] = rest, depth
        return self._done[expr]


def _operands(expr: Expr) -> list[Expr]:
    """Those that a variable could stand for."""
    children = (expr.mask,) if isinstance(expr, Masked) else () if isinstance(expr, Joined) else expr.children
    return [c for c in children if isinstance(c, Expr) and not isinstance(c, Var | Const) and c.type != INDEX]


def _is_lazy(expr: Expr) -> bool:
    """Whether only the first operand is sure to be evaluated."""
    if isinstance(expr, Select):
        return expr.condition.type == TRUTH
    return isinstance(expr, Binary) and expr.type == TRUTH and expr.op in (Op.AND, Op.OR)


@lru_cache(maxsize=1 << 12)
def _is_harmless(expr: Expr) -> bool:
    """Whether it may be evaluated where the program would not have done so."""
    if isinstance(expr, Element | Call) or division_may_trap(expr):
        return False
    return all(_is_harmless(child) for child in expr.children if isinstance(child, Expr))
