"""The last steps, on the loops of a whole region."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.backends.ir import Hold, Parallel, Vector
from mdhcc.backends.lowering.addresses import hoist_addresses
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.fusion import fuse_multiply_adds
from mdhcc.backends.lowering.gathers import join_gathers
from mdhcc.backends.lowering.lane_scans import scan_in_lanes
from mdhcc.backends.lowering.narrow.placing import place_loads
from mdhcc.backends.lowering.ordering import share_loads
from mdhcc.backends.lowering.parts import in_parts
from mdhcc.backends.lowering.prefetches import with_prefetches
from mdhcc.backends.lowering.row_streams import prefetch_streams
from mdhcc.polyhedral.lockstep import Whole
from mdhcc.polyhedral.model.dataflow import assigned, live_before, rewrite_statements, statements
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.statements import Block, For, If, Reduce, SharedLoop, Statement


def finish(block: Block, context: Context) -> Block:
    block = rewrite_statements(block, lambda statement: scan_in_lanes(statement, context))
    block = rewrite_statements(block, lambda statement: _plain(statement, context))
    if context.machine.fused_multiply_add and not context.exact:
        block = rewrite_statements(block, fuse_multiply_adds)
    block = rewrite_statements(in_parts(block, context), lambda statement: _in_order(statement, context))
    block = rewrite_statements(block, lambda statement: place_loads(statement, context))
    return hoist_addresses(prefetch_streams(with_prefetches(block, context), context.streams), context)


def _plain(statement: Statement, context: Context) -> Statement | Block:
    match statement:
        case Reduce():
            return expand(statement, context.names)
        case SharedLoop():
            return Parallel(statement.counter, statement.stop, statement.threads, statement.body, statement.dynamic)
        case Whole():
            return statement.body
    return statement


def _in_order(statement: Statement, context: Context) -> Statement | Block:
    match statement:
        case For():
            return (
                replace(statement, body=share_loads(join_gathers(statement.body), context)),
                *_holds(statement, context),
            )
        case If():
            return If(
                statement.condition, share_loads(statement.then, context), share_loads(statement.otherwise, context)
            )
    return statement


def _holds(loop: For, context: Context) -> Block:
    """Without these, gcc may keep some of a register tile on the stack, for the sake of the code after the loop."""
    if any(isinstance(statement, For) for statement in statements(loop.body)):
        return ()
    carried = [v for v in assigned(loop.body) & live_before(loop.body) if isinstance(v.type, Vector)]
    crowded = len(carried) > context.machine.registers // 2
    return tuple(map(Hold, sorted(carried, key=lambda variable: variable.name))) if crowded else ()
