"""Gives variables to the parts that expressions share, so that they are trees again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from mdhcc.polyhedral.lockstep import Shortcut, fits_in_lanes
from mdhcc.polyhedral.model.dataflow import statements
from mdhcc.polyhedral.model.expressions import Const, Expr, Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Reduce, Statement


def values_of(statement: Statement) -> tuple[Expr, ...]:
    """What the statement itself computes in lanes."""
    match statement:
        case Assign():
            return (statement.value,)
        case Reduce():
            return statement.operands
        case If() if not isinstance(statement, Shortcut):
            return (statement.condition,)
    return ()


def with_values(statement: Statement, change: Callable[[Expr], Expr], inside: Callable[[Block], Block]) -> Statement:
    match statement:
        case Assign():
            return replace(statement, value=change(statement.value))
        case Reduce():
            return replace(statement, operands=tuple(map(change, statement.operands)))
        case If():
            condition = statement.condition if isinstance(statement, Shortcut) else change(statement.condition)
            return replace(
                statement, condition=condition, then=inside(statement.then), otherwise=inside(statement.otherwise)
            )
        case For():
            return replace(statement, body=inside(statement.body))
    return statement


def _is_leaf(value: Expr) -> bool:
    return isinstance(value, Var | Const | Element) or not fits_in_lanes(value.type)


def count_uses(block: Block) -> Counter[Expr]:
    uses: Counter[Expr] = Counter()
    pending = [value for statement in statements(block) for value in values_of(statement)]
    while pending:
        uses[value := pending.pop()] += 1
        if uses[value] == 1 and not _is_leaf(value):
            pending += (child for child in value.children if isinstance(child, Expr))
    return uses


def shared(block: Block, is_settled: Callable[[Expr], bool], names: Names) -> Block:
    return _Sharing(count_uses(block), is_settled, names).block(block, {})


@dataclass(frozen=True)
class _Sharing:
    uses: Counter[Expr]
    is_settled: Callable[[Expr], bool]
    names: Names

    def block(self, block: Block, outer: dict[Expr, Expr]) -> Block:
        known, written = dict(outer), list[Statement]()

        def visit(value: Expr) -> Expr:
            if _is_leaf(value) or value in known:
                return known.get(value, value)
            result = value.map_children(visit)
            if self.uses[value] < 2 or not self.is_settled(value):
                return result
            known[value] = variable = self.names.variable("shared", value.type)
            written.append(Assign(variable, result))
            return variable

        for statement in block:
            changed = with_values(statement, visit, lambda inner: self.block(inner, known))
            written.append(changed)
        return tuple(written)
