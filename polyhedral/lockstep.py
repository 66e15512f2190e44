"""Running several iterations of a loop together, a statement at a time: what differs between them, and what cannot."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass

from mdhcc.polyhedral.model.dataflow import breaks_out, inner_statements, operands, statements, targets
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.memory import Element, Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind, Scalar
from mdhcc.polyhedral.model.statements import Assign, Block, Break, For, If, Local, Reduce, Repeat, ScanLoop, Statement

MOST_LANES_SPELT_OUT = 16
"""More of them, or any under a mask, are visited by a loop, which keeps the code small."""


@dataclass(frozen=True, eq=False)
class Shortcut(If):
    """An `If` whose other branch is always right. Iterations in lock-step take the first only if all of them may."""


@dataclass(frozen=True, eq=False)
class Whole(Statement):
    """One iteration runs all of this before the next starts on it."""

    body: Block


def diverges(statement: Statement, varying: Set[Var]) -> bool:
    """Whether iterations in lock-step cannot share the statement: each has to run it for itself."""
    match statement:
        case Shortcut() | Local(array=_) if _is_shared(statement):
            return False
        case For() | Repeat() if isinstance(statement, ScanLoop) or _leaves_alone(statement.body):
            return True
        case Repeat():
            return False
        case Assign(target=Element(array=array)) if array.storage is not Storage.PADDED:
            return True
        case Assign() | If() | For():
            own = [*operands(statement), *(targets(statement) if isinstance(statement, Assign) else ())]
            return any(expr.variables & varying for expr in own)
    return True


def _leaves_alone(body: Block) -> bool:
    """Whether one iteration may leave the loop around the body while others go on."""
    return breaks_out(tuple(s for s in body if not (isinstance(s, Shortcut) and s.then == (Break(),))))


def waits_for_all(loop: Statement, varying: Set[Var]) -> bool:
    """Whether lanes can share a loop that each leaves in its own time: it goes on, under a mask, until all have."""
    is_counted_alike = type(loop) is For and varying.isdisjoint(loop.start.variables | loop.stop.variables)
    return (is_counted_alike or isinstance(loop, Repeat)) and breaks_out(inner_statements(loop))


def _is_shared(statement: Shortcut | Local) -> bool:
    return isinstance(statement, Shortcut) or statement.array.storage is Storage.PADDED


def varying_variables(block: Block, seeds: Iterable[Var]) -> set[Var]:
    """The variables that may differ between iterations, if `seeds` do."""
    varying = set(seeds)

    def visit(statement: Statement, apart: bool) -> None:
        apart = apart or diverges(statement, varying)
        if apart and not isinstance(statement, For):
            varying.update(target for target in targets(statement) if isinstance(target, Var))
        for inner in inner_statements(statement):
            visit(inner, apart)

    known = -1
    while known < len(varying):
        known = len(varying)
        for statement in block:
            visit(statement, False)
    return varying


def fits_in_lanes(value_type: Scalar) -> bool:
    return value_type.kind in (Kind.SIGNED, Kind.UNSIGNED, Kind.FLOAT, Kind.TRUTH) and value_type.size <= 8


def lane_count(block: Block, counter: Var, vector_bytes: int, ignored: Set[Statement] = frozenset()) -> int:
    """How many iterations one vector holds: 1 where the block has loops or values that lanes cannot follow.

    The `ignored` statements may take several vectors.
    """
    needs = list(_needs(block, counter))
    if any(types is None for _, types in needs):
        return 1
    used = (t for statement, types in needs if statement not in ignored for t in types or ())
    sizes = [t.size for t in used if fits_in_lanes(t) and t.kind is not Kind.TRUTH]
    return max(vector_bytes // max(sizes, default=4), 1)


def scan_lanes(loop: ScanLoop, vector_bytes: int) -> int:
    """One, unless its memory is contiguous and the lanes are enough to pay for the steps that join them."""
    inside = list(statements(loop.body))
    operators = [s.operator for s in inside if isinstance(s, Reduce) and s.targets in loop.running]
    varying = varying_variables(loop.body, [loop.counter])
    for element in (element for element in find(loop.body, Element) if element.variables & varying):
        slope = element.offset.slope(loop.counter) if element.variables & varying == {loop.counter} else None
        if slope is None or abs(slope.value or 0) != element.type.size or loop.counter in element.base.variables:
            return 1
    fields = [start.type for operator in operators for start in operator.start]
    if not all(isinstance(s, Assign | Reduce | If) for s in inside) or not all(map(fits_in_lanes, fields)):
        return 1
    lanes = min(lane_count(loop.body, loop.counter, vector_bytes), vector_bytes // max(field.size for field in fields))
    return lanes if lanes >= (4 if len(fields) == len(operators) else 8) else 1


def lane_obstacle(block: Block, counter: Var) -> Statement | None:
    return next((statement for statement, types in _needs(block, counter) if types is None), None)


def _needs(block: Block, counter: Var) -> Iterator[tuple[Statement, set[Scalar] | None]]:
    """Each statement that differs between iterations, with the types of its lanes. None if it cannot have any."""
    varying = varying_variables(block, [counter])
    for statement in statements(block):
        if not diverges(statement, varying) or waits_for_all(statement, varying) or isinstance(statement, Break):
            continue
        update = list(statements(statement.operator.update.body)) if isinstance(statement, Reduce) else []
        own = [e for e in statement.children if isinstance(e, Expr) and e.variables & varying]
        types = {t for value in (*targets(statement), *own) for t in _types_in_lanes(value, varying)}
        types.update(t for inner in update for e in operands(inner) for t in _types_in_lanes(e, e.variables))
        straight = all(isinstance(each, Assign | Reduce | If) for each in (statement, *update))
        yield statement, types if straight and not any(t.kind is Kind.COMPLEX or t.size > 8 for t in types) else None


def _types_in_lanes(value: Expr, varying: Set[Var]) -> set[Scalar]:
    """Addresses, and what all lanes share, are computed in scalars."""
    if isinstance(value, Element) or not value.variables & varying or not fits_in_lanes(value.type):
        return {value.type}
    parts = (_types_in_lanes(child, varying) for child in value.children if isinstance(child, Expr))
    return {value.type}.union(*parts)
