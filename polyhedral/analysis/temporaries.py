"""Removes the variables that only name a value, so that it does not matter how an expression was spread over lines."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import Effects, size
from mdhcc.polyhedral.analysis.sites import Site, rewrite_blocks
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, inner_statements, mentioned, operands
from mdhcc.polyhedral.model.expressions import Binary, Const, Expr, Op, Select, Var
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, If, Reduce, Statement

MAX_FORWARDED_SIZE = 120
"""In nodes. A longer value keeps its variable, so that no expression grows without limit."""


def forward_temporaries(scop: Scop) -> Scop:
    """Put copies, and values that are used once, where they are used. Drop the assignments that nothing reads."""
    return rewrite_blocks(scop, forwarded)


def forwarded(block: Block, end: Site) -> Block:
    known: dict[Var, Expr] = {}
    result = []
    for statement, site in end.along(block):
        effects, used = Effects.of((statement,), end.twins), mentioned(statement)
        values = {v: known[v] for v in used & known.keys() if _fits(v, known[v], statement, effects, site)}
        statement = _with_values(statement, values)
        result.append(statement)
        leaves = breaks_out((statement,))
        known = {
            variable: value
            for variable, value in known.items()
            if not effects.reach((variable, value)) and (_is_copy(value) or not (variable in used or leaves))
        }
        match statement:
            case Assign(target=Var() as variable, value=value) if variable not in value.variables:
                if size(value) <= MAX_FORWARDED_SIZE:
                    known[variable] = value
    return _without_dead(tuple(result), end)


def _is_copy(value: Expr) -> bool:
    return isinstance(value, Var | Const)


def _fits(variable: Var, value: Expr, statement: Statement, effects: Effects, site: Site) -> bool:
    if not isinstance(statement, Assign) and effects.reach((variable, value)):
        return False
    if _is_copy(value):
        return True
    if not isinstance(statement, Assign | Reduce | If) or variable in mentioned(inner_statements(statement)):
        return False
    own = tuple(operands(statement))
    outlives = variable in site.live | site.at_break and variable not in assigned((statement,))
    if outlives or find(own, Var).count(variable) != 1:
        return False
    # A load that moved under a condition would need a mask in a vector.
    return not find(value, Element) or any(_always_reads(expr, variable) for expr in own)


def _always_reads(expr: Expr, variable: Var) -> bool:
    match expr:
        case Select(condition=first) | Binary(op=Op.AND | Op.OR, left=first):
            return _always_reads(first, variable)
    parts = (child for child in expr.children if isinstance(child, Expr) and variable in child.variables)
    return expr == variable or any(_always_reads(part, variable) for part in parts)


def _with_values(statement: Statement, values: dict[Var, Expr]) -> Statement:
    if isinstance(statement, Assign) and isinstance(statement.target, Var):
        return replace(statement, value=substitute(statement.value, values))
    return substitute(statement, values)


def _without_dead(block: Block, end: Site) -> Block:
    kept: list[Statement] = []
    for statement in reversed(block):
        match statement:
            case Assign(target=Var() as variable, value=value) if variable not in end.live or value == variable:
                pass
            case If(then=(), otherwise=()):
                pass
            case _:
                kept.append(statement)
                end = end.before((statement,))
    return tuple(reversed(kept))
