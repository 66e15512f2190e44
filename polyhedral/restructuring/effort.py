"""A rough count of the cycles that a block takes, from which generated code decides how many threads to start."""

from __future__ import annotations

from collections.abc import Sequence, Set

from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.dataflow import assigned, inner_statements, operands, targets
from mdhcc.polyhedral.model.expressions import Binary, Call, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Block, Combine, For, Invoke, Repeat, Statement

TICKS = 32
"""In a cycle. Effort is counted in ticks, so that it stays an integer."""
GRAIN = 7000 * TICKS
"""What a thread must get."""
_OPERATION, _SLOW_OPERATION, _UNSEEN_CALL = TICKS // 4, 4 * TICKS, 50 * TICKS
_UNKNOWN_TRIPS = 8


def effort(block: Block, machine: Machine) -> Poly:
    """In terms of what is known before the block. It is not negative."""
    return _effort(block, [], assigned(block), machine.vector_bytes, lanes=1)


def _effort(block: Block, ranges: Sequence[Range], changing: Set[Var], vector_bytes: int, lanes: int) -> Poly:
    total = index(0)
    for statement in block:
        inner = inner_statements(statement)
        if isinstance(statement, For):
            inside = [*ranges, Range.of(statement)]
            body = _effort(inner, inside, changing, vector_bytes, _lanes(statement, vector_bytes))
            total += _trips(statement, ranges, changing) * body
        else:
            body = _effort(inner, ranges, changing, vector_bytes, lanes)
            total += max(_own(statement) // lanes, 1) + body * (_UNKNOWN_TRIPS if isinstance(statement, Repeat) else 1)
    return total


def _trips(loop: For, ranges: Sequence[Range], changing: Set[Var]) -> Poly:
    most = greatest(loop.extent, ranges)
    if most is None or most.variables & changing or find(most, Element):
        return index(loop.typical or _UNKNOWN_TRIPS)
    return index(loop.typical) if loop.typical else maximum(most, 0)


def _lanes(loop: For, vector_bytes: int) -> int:
    """Wider vectors than half of the best are rarely fed in time."""
    elements = [element for element in find(loop.body, Element) if loop.counter in element.variables]
    regular = all(element.offset.slope(loop.counter) is not None for element in elements)
    if loop.combine is Combine.SERIAL or not regular:
        return 1
    return max(vector_bytes // 2 // max((element.type.size for element in elements), default=4), 1)


def _own(statement: Statement) -> int:
    stored = sum(isinstance(target, Element) for target in targets(statement))
    computed = sum(map(_cost, walk(tuple(operands(statement)))))
    return computed + 2 * _OPERATION * stored + _UNSEEN_CALL * isinstance(statement, Invoke)


def _cost(node: object) -> int:
    if not isinstance(node, Expr) or node.type == INDEX or not node.children:
        return 0
    slow = isinstance(node, Call) or (isinstance(node, Binary) and node.op in (Op.DIVIDE, Op.REMAINDER))
    return _SLOW_OPERATION if slow else _OPERATION
