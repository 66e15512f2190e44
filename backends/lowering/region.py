"""A region's body for one machine: each planned nest in all its versions."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.backends.ir import Routine
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.finish import finish
from mdhcc.backends.lowering.nest import lower_nest
from mdhcc.backends.lowering.row_streams import streamed_arrays
from mdhcc.polyhedral.machine import CACHE_BYTES, Machine
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Op, all_of
from mdhcc.polyhedral.model.indices import compare, index, substitute
from mdhcc.polyhedral.model.nodes import find, map_nodes
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Local, Statement, Workspace, guarded
from mdhcc.polyhedral.nests import Nest, is_box, nest_at
from mdhcc.polyhedral.operands import packable
from mdhcc.polyhedral.schedule import Plan, Schedule, Version


def lower(scop: Scop, plans: Sequence[Plan], machine: Machine) -> Block:
    context = Context(machine, scop.twins, scop.clauses.exact, streams=streamed_arrays(scop.body))
    body = substitute(_apply(scop.body, plans, context), {CACHE_BYTES: index(machine.l2_bytes)})
    return finish(body, context)


def _apply(block: Block, plans: Sequence[Plan], context: Context) -> Block:
    by_counter = {plan.nest.outer[0].counter: plan for plan in plans}

    def visit(node: object) -> object:
        if isinstance(node, For) and node.counter in by_counter:
            plan = by_counter[node.counter]
            counters = {loop.counter for loop in plan.nest.loops}
            # The schedule around may have rewritten its statements.
            return _versions(nest_at(node, lambda loop: loop.counter in counters), plan.versions, context)
        return node.map_children(visit) if isinstance(node, Statement) else node

    return map_nodes(block, visit) if plans else block


def _versions(nest: Nest, versions: Sequence[Version], context: Context) -> Block:
    """The loops as they stand serve the smallest sizes, and run when there is no memory for scratch."""
    if len(versions) == 1 and versions[0].schedule == Schedule.plain(nest):
        return _apply(nest.loops[:1], versions[0].inside, context)
    pending = context.counter("pending")
    chain: Block = ()
    certain = True
    for version in reversed(versions):
        block: Block = ()
        if version.schedule == Schedule.plain(nest) and not version.inside:
            certain = False
        else:
            block = _apply(lower_nest(nest, version.schedule, version.threads, context), version.inside, context)
            is_alone = len(versions) == 1 and all(loop.extent.value for loop in nest.loops)
            if version.schedule.unrolled and not version.schedule.parallel and len(nest.loops) > 1 and not is_alone:
                block = (Routine(block),)  # as a team's task is, so that the other versions' values take no registers
            block += (Assign(pending, index(0)),)
            if not all(local.is_small for local in find(block, Local)):
                block, certain = _reserving(block), False
        chain = block if version.condition == TRUE else (If(version.condition, block, chain),)
    filled = _filled(nest, context)
    if certain and filled == _not_empty(nest.outer, nest):
        return guarded(filled, chain)
    plain = If(compare(Op.NOT_EQUAL, pending, 0), nest.loops[:1])
    return (Assign(pending, index(1)), *guarded(filled, chain), plain)


def _reserving(block: Block) -> Block:
    """The sizes of scratch memory are set by the statements before the first loop."""
    split = next(number for number, statement in enumerate(block) if find(statement, Local))
    return (*block[:split], Workspace(block[split:], ()))


def _filled(nest: Nest, context: Context) -> Expr:
    """That no rectangular loop is empty, so that what the nest's body accesses exists."""
    return _not_empty([*nest.loops, *(loop for each in packable(nest, context.twins) for loop in each.loops)], nest)


def _not_empty(loops: Sequence[For], nest: Nest) -> Expr:
    changing = assigned(nest.loops[:1])
    boxes = (loop for loop in loops if is_box(loop, changing))
    return all_of(*(compare(Op.LESS, loop.start, loop.stop) for loop in boxes))
