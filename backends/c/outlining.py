"""Finds the variables that flow into and out of the statements that become functions."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import dataclass, field, replace

from mdhcc.backends.c.scratch import WORKER
from mdhcc.backends.ir import Parallel, Routine
from mdhcc.polyhedral.machine import THREADS
from mdhcc.polyhedral.model.dataflow import assigned, inner_statements, live_before, mentioned, operands
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Local, Repeat, Statement

RUN = Var(POINTER, "run")
"""The trace's record of this run of the region."""

FIRST, LAST = Var(INDEX, "first"), Var(INDEX, "last")
TASK_PARAMETERS = (FIRST, LAST, WORKER)
"""What the runtime tells each thread of a team."""


@dataclass(frozen=True)
class Function:
    inputs: tuple[Var, ...]
    outputs: tuple[Var, ...]
    body: Block


@dataclass(frozen=True, eq=False)
class Outlined(Statement):
    function: Function = field(compare=False)


@dataclass(frozen=True, eq=False)
class Team(Statement):
    """A `Parallel`, whose function runs the parts from `FIRST` to just below `LAST`."""

    function: Function = field(compare=False)
    parts: Poly
    threads: Poly
    dynamic: bool


def outline(body: Block, wanted: Set[Var]) -> Function:
    """The block as a function that yields the `wanted` variables, with its `Routine`s and `Parallel`s outlined too."""
    outputs = assigned(body) & wanted if wanted else set()
    outlined, inputs = _block(body, outputs, frozenset())
    return Function(_in_order(inputs), _in_order(outputs), outlined)


def _in_order(variables: Iterable[Var]) -> tuple[Var, ...]:
    return tuple(sorted(variables, key=lambda variable: variable.name))


def _block(block: Block, after: Set[Var], at_break: Set[Var]) -> tuple[Block, Set[Var]]:
    """The new block, and the variables that are live before it."""
    result, live = [], after
    for statement in reversed(block):
        statement, live = _statement(statement, live, at_break)
        result.append(statement)
    return tuple(reversed(result)), live


def _statement(statement: Statement, after: Set[Var], at_break: Set[Var]) -> tuple[Statement, Set[Var]]:
    match statement:
        case Routine():
            function = outline(statement.body, after)
            return Outlined(function), {*after}.difference(function.outputs).union(function.inputs)
        case Parallel():
            task = outline((For(statement.part, index(FIRST), index(LAST), statement.body),), frozenset())
            # A task asks for the number of threads itself, since that is one inside a team.
            task = replace(task, inputs=tuple(v for v in task.inputs if v not in (*TASK_PARAMETERS, THREADS)))
            team = Team(task, statement.parts, statement.threads, statement.dynamic)
            return team, {*after, *task.inputs, *statement.parts.variables, *statement.threads.variables, RUN}
        case If():
            then, first = _block(statement.then, after, at_break)
            otherwise, second = _block(statement.otherwise, after, at_break)
            return replace(statement, then=then, otherwise=otherwise), first | second | statement.condition.variables
        case For():
            body, live = _block(statement.body, after | _carried(statement.body), after)
            bounds = statement.start.variables | statement.stop.variables
            return replace(statement, body=body), after | bounds | (live - {statement.counter})
        case Repeat():
            body, live = _block(statement.body, after | _carried(statement.body), after)
            return replace(statement, body=body), live
        case Local():
            body, live = _block(statement.body, after, at_break)
            return replace(statement, body=body), (live - {statement.base}) | mentioned(tuple(operands(statement)))
    return statement, live_before((statement,), after, at_break)


def _carried(body: Block) -> set[Var]:
    """What a `Routine` in a loop's body may have to hand on to the next iteration."""
    return live_before(body) & assigned(body) if _holds_routine(body) else set()


def _holds_routine(block: Block) -> bool:
    return any(
        isinstance(s, Routine) or _holds_routine(inner_statements(s)) for s in block if not isinstance(s, Assign)
    )
