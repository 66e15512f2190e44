"""A loop's body with narrower lanes."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.narrow.inlining import Inliner
from mdhcc.backends.lowering.narrow.sharing import count_uses, shared, with_values
from mdhcc.backends.lowering.narrow.sums import spread
from mdhcc.backends.lowering.narrow.widths import Widths
from mdhcc.backends.lowering.vectorise import as_selections, varying_in_lanes
from mdhcc.polyhedral.machine import Instructions
from mdhcc.polyhedral.model.dataflow import assigned, live_before, rewrite_statements, statements
from mdhcc.polyhedral.model.expressions import Binary, Op, Var
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scalars import INT32
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Reduce, Statement


def narrowed(block: Block, counter: Var, lanes: int, partial: Set[Var], is_whole: bool, context: Context) -> Block:
    """For `vectorise`. Each lane has its own `partial` results, and in a whole vector they all take part."""
    least = context.machine.vector_bytes // lanes
    is_plain = all(isinstance(statement, Assign | Reduce | If | For) for statement in statements(block))
    if least >= INT32.size or context.machine.instructions is Instructions.GENERIC or not is_plain:
        return block
    incoming = live_before(block)
    block = as_selections(rewrite_statements(block, lambda statement: _expanded(statement, incoming, context)))
    inliner = Inliner(context, assigned(block), varying_in_lanes(block, counter, partial))
    block, _ = prune(inliner.block(block), incoming)
    widths = Widths(inliner.ranges, varying_in_lanes(block, counter, partial), least, count_uses(block))

    def inside(inner: Block) -> Block:
        return tuple(with_values(statement, widths.narrowed, inside) for statement in inner)

    def outermost(statement: Statement) -> Statement:
        if is_whole and isinstance(statement, Reduce) and _adds_integers(statement, partial):
            return replace(statement, operands=(spread(statement.operands[0], widths),))
        return with_values(statement, widths.narrowed, inside)

    return shared(tuple(map(outermost, block)), inliner.is_settled, context.names)


def _expanded(statement: Statement, incoming: Set[Var], context: Context) -> Statement | Block:
    """A reduction into an iteration's own variables is a computation like any other."""
    if isinstance(statement, Reduce) and all(isinstance(t, Var) and t not in incoming for t in statement.targets):
        return expand(statement, context.names)
    return statement


def _adds_integers(reduce: Reduce, partial: Set[Var]) -> bool:
    match reduce.operator.update.applied(reduce.targets, reduce.operands):
        case (Assign(target=target, value=Binary(op=Op.ADD) as total),) if target in partial:
            return target.type.is_integer and {total.left, total.right} == {target, *reduce.operands}
    return False
