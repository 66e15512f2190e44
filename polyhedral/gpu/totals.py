"""Hides the reductions into variables whose operands may come in any order, so that they tie no iterations together."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.analysis.updates import UpdateFinder
from mdhcc.polyhedral.model.dataflow import assigned, live_before, rewrite_statements
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For, Reduce, Statement


@dataclass(frozen=True, eq=False)
class _Contribution(Statement):
    operands: tuple[Expr, ...]
    update: Reduce = field(compare=False)


def hide_totals(loop: For, site: Site, exact: bool) -> For:
    """Such as the greatest change in a sweep. The loop stays as it is unless all that it carries are such."""
    carried = assigned(loop.body) & live_before(loop.body)
    finder = UpdateFinder(carried)
    body = finder.converted(loop.body, site.inside(loop))
    updates = [update for update in find(body, Reduce) if carried.intersection(update.targets)]
    kinds = {(update.targets, update.operator) for update in updates}
    commute = all(len(targets) == 1 and operator.reorders(exact) for targets, operator in kinds)
    if not commute or len(kinds) != len(carried) or finder.remains_in(body):
        return loop
    hidden = {update: _Contribution(update.operands, update) for update in updates}
    return replace(loop, body=rewrite_statements(body, lambda statement: hidden.get(statement, statement)))


def restore_totals(block: Block) -> Block:
    """The independent loops around them become reductions."""

    def reducing(statement: Statement) -> Statement:
        if isinstance(statement, For) and statement.combine is Combine.CONCATENATE and find(statement, _Contribution):
            return replace(statement, combine=Combine.REDUCE)
        return statement

    def restored(statement: Statement) -> Statement:
        if isinstance(statement, _Contribution):
            return replace(statement.update, operands=statement.operands)
        return statement

    return rewrite_statements(rewrite_statements(block, reducing), restored)
