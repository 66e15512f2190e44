"""Turns the tiny arrays that an iteration keeps to itself into variables, by unrolling the loops that index them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mdhcc.polyhedral.analysis.accesses import owner
from mdhcc.polyhedral.model.dataflow import breaks_out, rewrite_statements, statements
from mdhcc.polyhedral.model.expressions import Const, Var
from mdhcc.polyhedral.model.indices import index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Local, Repeat, Statement, guarded

MAX_ELEMENTS = 4
"""A longer array may be meant for lanes."""
MAX_COPIES = 16
"""Of one statement."""


def split_small_arrays(scop: Scop, names: Names) -> Scop:
    """What a slot names stays, and so does any loop that a schedule may name."""
    inside = {local.array for loop in scop.body for local in _locals_in_loops(loop)}
    inside -= {owner(target) for slot in scop.slots for claim in slot.reductions for target in claim.targets}
    if not inside:
        return scop
    words = {part for command in scop.clauses.schedule for argument in command.arguments for part in argument}
    slotted = {slot.counter for slot in scop.slots}
    slotted |= {loop.counter for loop in find(scop.body, For) if str(loop.counter) in words}

    def rule(statement: Statement) -> Statement | Block:
        if isinstance(statement, Local) and statement.array in inside:
            return _in_variables(statement, slotted, names) or statement
        return statement

    return replace(scop, body=rewrite_statements(scop.body, rule))


def _locals_in_loops(statement: Statement) -> list[Local]:
    loops = (loop for loop in statements((statement,)) if isinstance(loop, For))
    return [local for loop in loops for local in statements(loop.body) if isinstance(local, Local)]


def _in_variables(local: Local, slotted: set[Var], names: Names) -> Block | None:
    own = _elements(local.body, local)
    if len({element.type for element in own}) != 1 or find(local.body, Var).count(local.base) != len(own):
        return None
    scalar = own[0].type
    if not 0 < (local.size.value or 0) <= MAX_ELEMENTS * scalar.size:
        return None
    counters = {variable for element in own for variable in element.offset.variables}
    loops = [loop for loop in find(local.body, For) if loop.counter in counters]
    if any(_copies(loop, slotted) > MAX_COPIES for loop in loops):
        return None
    unrolled = {inner.counter for loop in loops for inner in find(loop, For)}
    body = rewrite_statements(local.body, lambda statement: _unrolled(statement, unrolled))
    elements = _elements(body, local)
    if any(e.base != local.base or e.offset.value is None or e.offset.value % scalar.size for e in elements):
        return None
    offsets = dict.fromkeys(element.offset for element in elements)
    variables = {at: names.variable(f"{local.array}[{at.constant // scalar.size}]", scalar) for at in offsets}

    def rule(node: Any) -> Any:
        return variables[node.offset] if isinstance(node, Element) and node.array == local.array else node

    # With no first value, one that is set under a condition would seem to outlive an iteration.
    return *(Assign(variable, Const(scalar, 0)) for variable in variables.values()), *rewrite(body, rule)


def _elements(block: Block, local: Local) -> list[Element]:
    return [element for element in find(block, Element) if element.array == local.array]


def _copies(loop: For, slotted: set[Var]) -> int:
    """How many of its innermost statements unrolling makes. Too many, if it cannot be done."""
    count, is_fixed = loop.extent.value, loop.start.value is not None
    if count is None or not is_fixed or loop.counter in slotted or breaks_out(loop.body):
        return MAX_COPIES + 1
    if any(isinstance(statement, Local | Repeat) for statement in statements(loop.body)):
        return MAX_COPIES + 1
    return max(count, 1) * max((_copies(inner, slotted) for inner in find(loop.body, For)), default=1)


def _unrolled(statement: Statement, counters: set[Var]) -> Statement | Block:
    if not isinstance(statement, For) or statement.counter not in counters:
        return statement
    values = range(statement.start.constant, statement.stop.constant)
    copies = tuple(copy for value in values for copy in substitute(statement.body, {statement.counter: index(value)}))
    return rewrite_statements(copies, _decided)


def _decided(statement: Statement) -> Statement | Block:
    if isinstance(statement, If) and isinstance(statement.condition, Const):
        return guarded(statement.condition, statement.then, statement.otherwise)
    return statement
