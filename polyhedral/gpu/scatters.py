"""Frees the loops of a scatter, such as a histogram, by making its updates atomic."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdhcc.polyhedral.accumulations import Accumulation, accumulations
from mdhcc.polyhedral.model.dataflow import rewrite_statements
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Combine, For, Reduce, Statement
from mdhcc.polyhedral.nests import nest_at

_OPERATORS = {
    **dict.fromkeys((Kind.SIGNED, Kind.UNSIGNED), (Op.ADD, Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR, Op.MIN, Op.MAX)),
    Kind.FLOAT: (Op.ADD,),
}
_SIZES = 4, 8


@dataclass(frozen=True, eq=False)
class Atomic(Assign):
    """Joins the value to the target, which other work-items may be updating likewise."""

    target: Element
    op: Op


def with_atomics(first: Statement, scop: Scop) -> Statement | None:
    """None unless the nest that starts here scatters, and only by operators that a device has."""
    if not isinstance(first, For) or first.combine is Combine.SERIAL:
        return None
    nest = nest_at(first, lambda loop: loop.combine is not Combine.SERIAL)
    scatters = [each for each in accumulations(nest, scop.twins) if each.scattered]
    operators = {each.targets: each.operator for each in scatters}
    updates = [update for update in find(first, Reduce) if update.targets in operators]
    if not scatters or any(update.operator != operators[update.targets] for update in updates):
        return None

    def rule(statement: Statement) -> Statement:
        match statement:
            case Reduce(targets=(Element() as target,), operands=(value,)) if statement in updates:
                return Atomic(target, value, Op(statement.operator.name), origin=statement.origin)
            case For(combine=Combine.REDUCE) if not find(statement, Reduce):
                return replace(statement, combine=Combine.CONCATENATE)
        return statement

    return rewrite_statements((first,), rule)[0] if all(_has_atomic(each, scop) for each in scatters) else None


def _has_atomic(scatter: Accumulation, scop: Scop) -> bool:
    match scatter.targets:
        case (Element(type=held),) if held.size in _SIZES and scatter.operator.reorders(scop.clauses.exact):
            return scatter.operator.name in _OPERATORS.get(held.kind, ())
    return False
