"""Refuses a lowered region that is past one of the stated limits, before the steps whose time grows faster."""

from __future__ import annotations

from collections.abc import Callable

from mdhcc.frontend.lowered import Loop, LoweredRegion, Memory
from mdhcc.polyhedral import input_limits as limits
from mdhcc.polyhedral.model.dataflow import statements
from mdhcc.polyhedral.model.diagnostics import NOWHERE, LimitError, Location
from mdhcc.polyhedral.model.nodes import Node
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import If, Local, Statement


def check_size(region: LoweredRegion) -> None:
    """Raises `LimitError`."""
    found = list(statements(region.body))
    arrays = sum(each.variable.type == POINTER for each in region.inputs) + sum(isinstance(s, Local) for s in found)
    for count, limit, what in (
        (sum(map(_is_innermost_loop, found)), limits.MAX_INNERMOST_LOOPS, "innermost loops"),
        (len(found), limits.MAX_STATEMENTS, "statements"),
        (arrays, limits.MAX_ARRAYS, "arrays"),
    ):
        if count > limit:
            message = f"the region has over {limit} {what}, with its functions inlined"
            raise LimitError(region.location, message, "mark smaller parts of it, or declare its tables outside")
    if where := _too_deep(region, lambda node: isinstance(node, If), limits.MAX_BRANCH_DEPTH):
        message = f"the branches nest over {limits.MAX_BRANCH_DEPTH} deep, with one for each 'else if' or 'case'"
        raise LimitError(where, message, "look the values up in a table")
    if where := _too_deep(region, _is_number_in_memory, limits.MAX_INDIRECTION):
        message = f"the subscripts nest over {limits.MAX_INDIRECTION} deep"
        raise LimitError(where, message, "keep an inner element in a variable")
    if where := _too_deep(region, lambda node: isinstance(node, Memory), limits.MAX_LOADS_IN_ADDRESS):
        message = f"the pointers and subscripts nest over {limits.MAX_LOADS_IN_ADDRESS} deep"
        raise LimitError(where, message, "keep an inner pointer in a variable")


def _is_innermost_loop(statement: Statement) -> bool:
    return isinstance(statement, Loop) and not any(isinstance(each, Loop) for each in statements(statement.body))


def _is_number_in_memory(node: Node) -> bool:
    return isinstance(node, Memory) and node.type != POINTER


def _too_deep(region: LoweredRegion, counts: Callable[[Node], bool], limit: int) -> Location | None:
    """The first statement in which more than `limit` of the nodes that count lie one in another."""
    pending: list[tuple[Node, int, Location]] = [(statement, 0, region.location) for statement in region.body[::-1]]
    while pending:
        node, depth, where = pending.pop()
        if isinstance(node, Statement) and node.origin != NOWHERE:
            where = node.origin
        if (depth := depth + counts(node)) > limit:
            return where
        pending += ((child, depth, where) for child in reversed(node.children))
    return None
