"""Gives each iteration its own copy of a variable that the program shares between them for no reason."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

from mdhcc.polyhedral.analysis import operators
from mdhcc.polyhedral.analysis.sites import Site, with_loops_rewritten
from mdhcc.polyhedral.model.dataflow import assigned, live_before, statements, targets
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import convert, substitute
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Break, For, If, Local, Reduce, Statement


def keep_last_values(loop: For, site: Site, names: Names) -> For:
    """A variable that no iteration inherits, but that is read after the loop, becomes a reduction by `last`."""
    body = loop.body
    for variable in sorted((assigned(body) & site.live) - live_before(body), key=lambda variable: variable.name):
        if _sets(body, variable) or not find(body, Break):
            copy = names.variable(str(variable), variable.type)
            origin = next(statement.origin for statement in statements(body) if variable in targets(statement))
            report = Reduce((variable,), (convert(copy, copy.type),), operators.last(copy.type), origin=origin)
            body = _reporting(substitute(body, {variable: copy}), copy, report)
    return replace(loop, body=body)


def start_afresh(loop: For, variable: Var, names: Names) -> For:
    """Each iteration starts from the value that the variable had before the loop."""
    copy = names.variable(str(variable), variable.type)
    return replace(loop, body=(Assign(copy, convert(variable, copy.type)), *substitute(loop.body, {variable: copy})))


def renamed_where_private(block: Block, end: Site, variables: Set[Var], names: Names) -> Block:
    """A loop that only borrows one of the variables as a temporary gets another.

    This must precede their move to memory, where iterations that are known to be independent would share them.
    """

    def rename(loop: For, site: Site) -> Block:
        private = sorted((assigned(loop.body) & variables) - site.inside(loop).live, key=lambda variable: variable.name)
        return (replace(loop, body=substitute(loop.body, {v: names.variable(str(v), v.type) for v in private})),)

    return with_loops_rewritten(block, end, rename) if variables else block


def _sets(block: Block, variable: Var) -> bool:
    return variable not in live_before(block, {variable})


def _reporting(block: Block, copy: Var, report: Reduce) -> Block:
    """Add the report at the end of the outermost blocks that are sure to set the copy."""
    if _sets(block, copy):
        return (*block, report)

    def descend(statement: Statement) -> Statement:
        match statement:
            case If(then=then, otherwise=otherwise):
                return replace(
                    statement, then=_reporting(then, copy, report), otherwise=_reporting(otherwise, copy, report)
                )
            case For(body=body) | Local(body=body):
                return replace(statement, body=_reporting(body, copy, report))
        return statement

    return tuple(map(descend, block))
