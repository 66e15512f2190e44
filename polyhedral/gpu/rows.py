"""Cuts a loop that makes several passes over each row, as a softmax does, into a nest for each pass.

Left whole, it would give each work-item a row, and no access would coalesce. What a pass leaves in variables for the
later ones waits in tables.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import takewhile

from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.gpu.grid_nests import nested
from mdhcc.polyhedral.gpu.shapes import is_contiguous
from mdhcc.polyhedral.gpu.tables import allocated, table
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, live_before
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import convert, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Statement
from mdhcc.polyhedral.nests import is_box, nest_at

_SHORTEST_ROW = 32


def by_passes(first: Statement, names: Names) -> Block | None:
    """None unless a pass walks along the rows."""
    band = independent_band(first)
    walks = band and any(_walks_rows(statement, band) for statement in band[-1].body)
    return in_passes(first, names) if walks else None


def in_passes(first: Statement, names: Names) -> Block | None:
    """None unless there are several."""
    band = independent_band(first)
    pieces = _pieces(band[-1].body) if band else []
    if len(pieces) < 2:
        return None
    crossing = set().union(*map(live_before, pieces)) & assigned(band[-1].body)
    tables = {v: table(v, band, names) for v in sorted(crossing, key=lambda variable: variable.name)}
    block: Block = ()
    for number, piece in enumerate(pieces):
        block += nested(band, _through_tables(piece, live_before(sum(pieces[number + 1 :], ())), tables))
    return allocated(tables.values(), band, block)


def independent_band(first: Statement) -> list[For]:
    changing, loops = assigned((first,)), nest_at(first).outer if isinstance(first, For) else ()
    return [*takewhile(lambda loop: loop.combine is Combine.CONCATENATE and is_box(loop, changing), loops)]


def _is_pass(statement: Statement) -> bool:
    if not isinstance(statement, For) or statement.combine is Combine.SERIAL or breaks_out(statement.body):
        return False
    return (statement.extent.value or _SHORTEST_ROW) >= _SHORTEST_ROW


def _walks_rows(statement: Statement, band: Sequence[For]) -> bool:
    if not (isinstance(statement, For) and _is_pass(statement)):
        return False
    along = [element for element in elements(statement.body) if is_contiguous(element, statement)]
    return any(band[-1].counter in element.variables and not is_contiguous(element, band[-1]) for element in along)


def _pieces(body: Block) -> list[Block]:
    """An independent pass stands alone. A reduction keeps the statements around it, unless they hold another."""
    pieces: list[Block] = []
    for statement in body:
        passes = [
            each for each in (*(pieces[-1] if pieces else ()), statement) if isinstance(each, For) and _is_pass(each)
        ]
        if pieces and [each.combine for each in passes] in ([], [Combine.REDUCE]):
            pieces[-1] += (statement,)
        else:
            pieces.append((statement,))
    return pieces


def _through_tables(piece: Block, later: set[Var], tables: Mapping[Var, Element]) -> Block:
    own = assigned(piece)
    stores = tuple(Assign(entry, convert(v, v.type)) for v, entry in tables.items() if v in own & later)
    needed = live_before(piece + stores)
    loads = tuple(Assign(v, convert(entry, v.type)) for v, entry in tables.items() if v in own & needed)
    return loads + substitute(piece, {v: entry for v, entry in tables.items() if v not in own}) + stores
