"""A loop's body with narrower lanes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Set
from dataclasses import replace

from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.narrow.inlining import Inliner
from mdhcc.backends.lowering.narrow.sharing import count_uses, shared, with_values
from mdhcc.backends.lowering.narrow.sums import spread
from mdhcc.backends.lowering.narrow.widths import Widths
from mdhcc.backends.lowering.vectorise import as_selections, varying_in_lanes
from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.channels import distance
from mdhcc.polyhedral.machine import Instructions
from mdhcc.polyhedral.model.dataflow import assigned, live_before, rewrite_statements, statements, targets
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Var
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Element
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
    neighbours = _neighbours(block, counter, context) if is_whole else []
    widths = Widths(inliner.ranges, varying_in_lanes(block, counter, partial), least, count_uses(block), neighbours)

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


def _neighbours(block: Block, counter: Var, context: Context) -> list[tuple[Expr, Expr]]:
    """Of the loads that all lanes make along a row, from memory that the block leaves alone."""
    effects, assignments = Effects.of(block, context.twins), Counter(t for s in statements(block) for t in targets(s))
    loaded: dict[Element, Expr] = {}
    for load in block:
        if isinstance(load, Assign) and isinstance(load.target, Var) and isinstance(element := load.value, Element):
            is_along = counter not in element.base.variables and element.offset.slope(counter) == index(
                element.type.size
            )
            if is_along and assignments[load.target] == 1 and not effects.reach(element):
                loaded[element] = load.target
    pairs = [(first, second) for first in loaded for second in loaded if distance(first, second) == 1]
    return [
        (loaded[first], loaded[second]) for first, second in sorted(pairs, key=lambda pair: pair[0].offset.constant)
    ]


def _adds_integers(reduce: Reduce, partial: Set[Var]) -> bool:
    match reduce.operator.update.applied(reduce.targets, reduce.operands):
        case (Assign(target=target, value=Binary(op=Op.ADD) as total),) if target in partial:
            return target.type.is_integer and {total.left, total.right} == {target, *reduce.operands}
    return False
