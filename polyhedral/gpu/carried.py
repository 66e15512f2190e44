"""Distributes a loop whose statements are tied by variables, by keeping those in memory."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from mdhcc.polyhedral.analysis.privates import renamed_where_private
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.gpu.tables import allocated, table
from mdhcc.polyhedral.model.dataflow import assigned, live_before
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.scalars import INDEX, POINTER, TRUTH
from mdhcc.polyhedral.model.statements import Assign, Combine, For
from mdhcc.polyhedral.restructuring.distribution import distribute
from mdhcc.polyhedral.restructuring.scalars import in_memory
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting


def distribute_carried(loop: For, site: Site, setting: Setting) -> Restructured:
    inherited = assigned(loop.body) & live_before(loop.body)
    carried = sorted((v for v in inherited if v.type not in (INDEX, POINTER, TRUTH)), key=lambda v: v.name)
    if any(outer.combine is Combine.REDUCE and live_before(outer.body) & {*carried} for outer in site.loops):
        raise InapplicableError("a loop around it reduces into a variable that it would copy")
    cells = {variable: table(variable, (), setting.names) for variable in carried}
    body = renamed_where_private(loop.body, site.inside(loop), cells.keys(), setting.names)
    pieces = distribute(substitute(replace(loop, body=body), cells), site, setting)
    before = tuple(Assign(cell, variable) for variable, cell in cells.items())
    after = tuple(Assign(variable, cell) for variable, cell in cells.items() if variable in site.live)
    return replace(pieces, block=allocated(cells.values(), (), before + pieces.block + after))


def distribute_untied(loop: For, site: Site, setting: Setting) -> Restructured:
    """For the variables that are private to its iterations, such as a sum beside another."""
    untied, tables = in_memory(loop, site, setting)
    if untied == loop:
        raise InapplicableError("no private variable ties its statements")
    pieces = distribute(untied, site, setting)
    return replace(pieces, block=reduce(lambda block, each: each.around(block), tables, pieces.block))
