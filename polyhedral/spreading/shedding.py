"""A nest sheds the statements that keep it in order, such as an exact total of its results, so that it can be cut."""

from __future__ import annotations

from collections.abc import Set
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from mdhcc.polyhedral.analysis.sites import Site, located_loops
from mdhcc.polyhedral.gpu.carried import distribute_carried
from mdhcc.polyhedral.machine import GENERIC
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Combine, For, Statement
from mdhcc.polyhedral.restructuring.scalars import in_memory
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting, counters_in


def shed(scop: Scop, uncut: Set[Var]) -> Scop:
    """Of the loops with these counters. The same object, if none gains."""
    setting = Setting(scop, GENERIC, tag="od")

    def is_mixed(loop: For) -> bool:
        return loop.counter in uncut and bool(find(loop.body, For)) and not all(isinstance(s, For) for s in loop.body)

    def of_block(block: Block, end: Site) -> Block:
        return tuple(each for statement, site in end.along(block) for each in of_statement(statement, site))

    def of_statement(statement: Statement, site: Site) -> Block:
        """Outermost first. A loop around one that has changed may no longer be the reduction that it was."""
        if not any(map(is_mixed, find(statement, For))):
            return (statement,)
        if not isinstance(statement, For):
            return (site.rebuilt(statement, of_block),)
        is_tied = statement.combine is not Combine.CONCATENATE
        if freed := is_tied and (_freed(statement, site, setting) or _freed_with_tables(statement, site, setting)):
            return freed
        loop = site.rebuilt(statement, of_block)
        return (loop,) if loop == statement else setting.reclassified((loop,), site, {statement.counter})

    body = of_block(scop.body, Site.of(scop))
    return scop if body == scop.body else replace(scop, body=body)


def _freed(loop: For, site: Site, setting: Setting) -> Block:
    """Empty unless one of the nests that come of it is independent."""
    with suppress(InapplicableError):
        block = distribute_carried(loop, site, setting).block
        block = setting.reclassified(block, site, counters_in(block))
        outermost = (each for each, at in located_loops(block, site) if at.loops == site.loops)
        if any(each.combine is Combine.CONCATENATE and find(each.body, For) for each in outermost):
            return block
    return ()


def _freed_with_tables(loop: For, site: Site, setting: Setting) -> Block:
    """For the results that reach the serial statement in a variable."""
    untied, tables = in_memory(loop, site, setting)
    block = () if untied == loop else _freed(untied, site, setting)
    return block and reduce(lambda inner, table: table.around(inner), tables, block)
