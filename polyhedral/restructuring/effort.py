"""A rough count of the cycles that a block takes, from which generated code decides how many threads to start."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set

from mdhcc.polyhedral.lockstep import scan_lanes
from mdhcc.polyhedral.machine import THREADS, Machine
from mdhcc.polyhedral.model.dataflow import assigned, inner_statements, operands, targets
from mdhcc.polyhedral.model.expressions import Binary, Call, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum, minimum
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import AtomicUpdate, Block, Combine, For, Invoke, Repeat, ScanLoop, Statement

TICKS = 32
"""In a cycle. Effort is counted in ticks, so that it stays an integer."""
GRAIN = 7000 * TICKS
"""What a thread must get."""
_OPERATION, _SLOW_OPERATION, _UNSEEN_CALL = TICKS // 4, 4 * TICKS, 50 * TICKS
_ATOMIC = 30 * TICKS
_UNKNOWN_TRIPS = 8


def effort(block: Block, machine: Machine) -> Poly:
    """In terms of what is known before the block. It is not negative."""

    def cost(statement: Statement, loop: For | None) -> int:
        return max(_own(statement) // (_lanes(loop, machine.vector_bytes) if loop else 1), 1)

    return _total(block, [], assigned(block), cost)


def team_for(block: Block, machine: Machine) -> Poly:
    """As many threads as the block has work for."""
    return maximum(minimum(effort(block, machine) // GRAIN, THREADS), 1)


def volume(block: Block) -> Poly:
    """Likewise, the bytes of memory that its loops run over."""

    def cost(statement: Statement, loop: For | None) -> int:
        touched = set(find((*operands(statement), *targets(statement)), Element))
        return sum(element.type.size for element in touched if loop and loop.counter in element.variables)

    return _total(block, [], assigned(block), cost)


def runs(block: Block, is_counted: Callable[[Statement], bool]) -> Poly:
    """Likewise, how often some of its statements run."""
    return _total(block, [], assigned(block), lambda statement, _: is_counted(statement))


def _total(block: Block, loops: list[For], changing: Set[Var], cost: Callable[[Statement, For | None], int]) -> Poly:
    total = index(0)
    for statement in block:
        if isinstance(statement, For):
            body = _total(statement.body, [*loops, statement], changing, cost)
            total += _trips(statement, [*map(Range.of, loops)], changing) * body
        else:
            body = _total(inner_statements(statement), loops, changing, cost)
            total += body * (_UNKNOWN_TRIPS if isinstance(statement, Repeat) else 1)
            total += cost(statement, loops[-1] if loops else None)
    return total


def _trips(loop: For, ranges: Sequence[Range], changing: Set[Var]) -> Poly:
    most = greatest(loop.extent, ranges)
    if most is None or most.variables & changing or find(most, Element):
        return index(loop.typical or _UNKNOWN_TRIPS)
    return index(loop.typical) if loop.typical else maximum(most, 0)


def _lanes(loop: For, vector_bytes: int) -> int:
    """How many iterations run for the price of one. Memory rarely feeds more than half a vector."""
    if isinstance(loop, ScanLoop):
        return max(scan_lanes(loop, vector_bytes) // 4, 1)
    elements = [element for element in find(loop.body, Element) if loop.counter in element.variables]
    regular = all(element.offset.slope(loop.counter) is not None for element in elements)
    if loop.combine is Combine.SERIAL or not regular:
        return 1
    return max(vector_bytes // 2 // max((element.type.size for element in elements), default=4), 1)


def _own(statement: Statement) -> int:
    stored = sum(isinstance(target, Element) for target in targets(statement))
    computed = sum(map(_cost, walk(tuple(operands(statement)))))
    computed += _ATOMIC * isinstance(statement, AtomicUpdate)
    return computed + 2 * _OPERATION * stored + _UNSEEN_CALL * isinstance(statement, Invoke)


def _cost(node: object) -> int:
    if not isinstance(node, Expr) or node.type == INDEX or not node.children:
        return 0
    slow = isinstance(node, Call) or (isinstance(node, Binary) and node.op in (Op.DIVIDE, Op.REMAINDER))
    return _SLOW_OPERATION if slow else _OPERATION
