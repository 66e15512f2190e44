"""Straight runs of vector assignments: each value is loaded once, and used up before others fill the registers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import groupby

from mdhcc.backends.ir import Broadcast, Hold, Joined, Lanes, Masked, Vector
from mdhcc.backends.lowering.context import Context
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Statement

_Load = Element | Masked | Broadcast | Lanes | Joined


def share_loads(block: Block, context: Context) -> Block:
    result: list[Statement] = []
    for is_run, group in groupby(block, _sets_vector):
        run = list(group)
        result += _ordered([s for s in run if isinstance(s, Assign)], context) if is_run and len(run) > 1 else run
    return tuple(result)


def _sets_vector(statement: Statement) -> bool:
    return (
        isinstance(statement, Assign) and isinstance(statement.target, Var) and isinstance(statement.value.type, Vector)
    )


def _loads(value: Expr, changing: Set[Expr]) -> Iterator[Expr]:
    if isinstance(value, _Load):
        if changing.isdisjoint(value.variables) and (isinstance(value, Element) or find(value, Element)):
            yield value
    elif isinstance(value.type, Vector):
        for child in value.children:
            if isinstance(child, Expr):
                yield from _loads(child, changing)


def _ordered(run: Sequence[Assign], context: Context) -> Iterator[Statement]:
    changing: set[Expr] = {statement.target for statement in run}
    needs = [list(dict.fromkeys(_loads(statement.value, changing))) for statement in run]
    uses = Counter(load for loads in needs for load in loads)
    needs = [[load for load in loads if uses[load] > 1] for loads in needs]
    if not any(needs):
        yield from run
        return
    waits = _predecessors(run)
    held: dict[Expr, Var] = {}

    def pressure(number: int) -> tuple[bool, int, int, int]:
        """What reads a temporary goes first, then what takes the fewest registers, then what frees one soonest."""
        loads = needs[number]
        growth = sum((load not in held) - (uses[load] == 1) for load in loads)
        soonest = min((uses[load] for load in loads if load in held), default=len(run))
        return (
            bool(loads) or not follows[number],
            growth if loads else len(run) * (not follows[number]),
            soonest,
            number,
        )

    follows = [bool(before) for before in waits]
    pending = set(range(len(run)))
    while pending:
        number = min((n for n in pending if waits[n].isdisjoint(pending)), key=pressure)
        pending.remove(number)
        for load in needs[number]:
            uses[load] -= 1
            if load not in held:
                held[load] = context.names.variable("loaded", load.type)
                yield from (Assign(held[load], load), Hold(held[load]))
        yield Assign(run[number].target, _replaced(run[number].value, held))


def _predecessors(run: Sequence[Assign]) -> list[set[int]]:
    """For each statement, the earlier ones that it must stay behind."""
    writer: dict[Expr, int] = {}
    readers: dict[Expr, set[int]] = {}
    result = []
    for number, statement in enumerate(run):
        touched = {statement.target, *statement.value.variables}
        result.append({writer[each] for each in touched if each in writer} | readers.pop(statement.target, set()))
        for variable in statement.value.variables:
            readers.setdefault(variable, set()).add(number)
        writer[statement.target] = number
    return result


def _replaced(value: Expr, held: dict[Expr, Var]) -> Expr:
    if value in held:
        return held[value]
    if isinstance(value, _Load) or not isinstance(value.type, Vector):
        return value
    return value.map_children(lambda child: _replaced(child, held))
