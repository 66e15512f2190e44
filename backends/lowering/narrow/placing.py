"""Where a loop on narrow lanes loads its values. gcc leaves loads where they are, since any store may alias them."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from mdhcc.backends.ir import Hold, Insert, MaskedStore, Vector
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.narrow.inserts import lane_by_lane
from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.model.dataflow import breaks_out, live_before, mentioned, statements, targets
from mdhcc.polyhedral.model.expressions import Op, Var
from mdhcc.polyhedral.model.indices import compare
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import INT32
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Statement, guarded


def place_loads(statement: Statement, context: Context) -> Statement | Block:
    match statement:
        case If() if _is_narrow(statement.then + statement.otherwise, context):
            return replace(
                statement, then=_placed(statement.then, context), otherwise=_placed(statement.otherwise, context)
            )
        case For() if _is_narrow(statement.body, context):
            return _with_invariants_first(replace(statement, body=_placed(statement.body, context)), context)
    return statement


def _is_narrow(block: Block, context: Context) -> bool:
    types = (place.type for statement in block for place in targets(statement))
    return any(isinstance(each, Vector) and each.lanes * INT32.size > context.machine.vector_bytes for each in types)


def _placed(block: Block, context: Context) -> Block:
    return tuple(step for statement in _as_late_as_possible(block) for step in lane_by_lane(statement, context))


def _is_load(statement: Statement) -> bool:
    return isinstance(statement, Assign) and isinstance(statement.target, Var) and isinstance(statement.value, Element)


def _as_late_as_possible(block: Block) -> Block:
    """A vector that is loaded long before its use takes a register meanwhile."""
    result, waiting = list[Statement](), list[Statement]()
    for statement in block:
        computes = isinstance(statement, Hold) or (isinstance(statement, Assign) and isinstance(statement.target, Var))
        used, changed = mentioned(statement), set(targets(statement))
        due = [s for s in waiting if not computes or used & set(targets(s)) or changed & mentioned(s)]
        result += due
        waiting = [load for load in waiting if load not in due]
        (waiting if _is_load(statement) and isinstance(targets(statement)[0].type, Vector) else result).append(
            statement
        )
    return (*result, *waiting)


def _with_invariants_first(loop: For, context: Context) -> Block:
    """Once weights are loaded before the loop, the host compiler also spreads them over the lanes there."""
    inside = list(statements(loop.body))
    if breaks_out(loop.body) or not all(isinstance(s, Assign | MaskedStore | If | For | Hold | Insert) for s in inside):
        return (loop,)
    effects = Effects.of((loop,), context.twins)
    effects.arrays.update(s.target.element.array for s in inside if isinstance(s, MaskedStore))
    assignments, carried = Counter(place for s in inside for place in targets(s)), live_before(loop.body)
    first = tuple(
        load
        for load in loop.body
        if isinstance(load, Assign) and _is_load(load) and not effects.reach(load.value)
        if assignments[load.target] == 1 and load.target not in carried
    )
    rest = replace(loop, body=tuple(statement for statement in loop.body if statement not in first))
    return guarded(compare(Op.LESS, loop.start, loop.stop), (*first, rest)) if first else (loop,)
