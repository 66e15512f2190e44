"""Cuts deep expressions into several statements, since clang stops at 256 levels of parentheses."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from mdhcc.backends.ir import MaskedStore
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Select
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, TRUTH
from mdhcc.polyhedral.model.statements import Assign, Block, Statement

_DEEPEST = 20
"""Operations. With its casts and macros, each may take several levels."""


def shallow(statement: Statement, names: Names) -> Block:
    if not isinstance(statement, Assign | MaskedStore):
        return (statement,)
    cutter = _Cutter(names)
    value, _ = cutter.cut(statement.value)
    return (*cutter.parts, replace(statement, value=value)) if cutter.parts else (statement,)


@dataclass(frozen=True)
class _Cutter:
    names: Names
    parts: list[Assign] = field(default_factory=list)

    def cut(self, expr: Expr) -> tuple[Expr, int]:
        """What is left of the expression, and its depth."""
        operands = {operand: self.cut(operand) for operand in _always_evaluated(expr)}
        if any(rest is not operand for operand, (rest, _) in operands.items()):
            expr = expr.map_children(lambda child: operands[child][0] if child in operands else child)
        depth = 1 + max((depth for _, depth in operands.values()), default=0)
        if depth < _DEEPEST:
            return expr, depth
        self.parts.append(Assign(self.names.variable("part", expr.type), expr))
        return self.parts[-1].target, 1


def _always_evaluated(expr: Expr) -> list[Expr]:
    if expr.type == INDEX:
        return []
    if isinstance(expr, Select) and expr.condition.type == TRUTH:
        return [expr.condition]
    if isinstance(expr, Binary) and expr.type == TRUTH and expr.op in (Op.AND, Op.OR):
        return [expr.left]
    return [child for child in dict.fromkeys(expr.children) if isinstance(child, Expr)]
