"""Gives the work along each compressed row to neighbouring work-items, so that their loads coalesce.

Left whole, each row would go to one work-item, and its neighbours would wait for the longest.
"""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import is_pure
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.model.dataflow import assigned, rewrite_statements
from mdhcc.polyhedral.model.indices import index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Combine, For, Reduce, Statement
from mdhcc.polyhedral.nests import is_box, nest_at
from mdhcc.polyhedral.ragged import Rows, rows_of


def deal_rows(scop: Scop, device: Device) -> Scop:
    """A clause's mappings name the loops that this leaves."""
    names = Names("a")

    def rule(loop: Statement) -> Statement:
        rows = rows_of(loop) if isinstance(loop, For) and loop.combine is not Combine.SERIAL else None
        if rows is None or rows.entries.combine is Combine.SERIAL:
            return loop
        return _across_dense(rows) or _across_entries(rows, device.warp, scop.clauses.exact, names) or loop

    return replace(scop, body=rewrite_statements(scop.body, rule)) if device.warp > 1 else scop


def _across_dense(rows: Rows) -> For | None:
    """As in a product with a dense matrix: each work-item takes one column through the whole row."""
    loop, entries = rows.loop, rows.entries
    *before, last = loop.body
    changing, body = assigned((loop,)), entries.body
    dense = []
    for inner in nest_at(entries).outer[1:]:
        if inner.combine is not Combine.CONCATENATE or not is_box(inner, changing) or not _owns(inner, entries):
            break
        dense.append(inner)
        body = inner.body
    if not dense or last != entries or not is_pure(tuple(before)):
        return None
    block: Block = (*before, replace(entries, body=body))
    for inner in reversed(dense):
        block = (replace(inner, body=block),)
    return replace(loop, body=block)


def _owns(inner: For, entries: For) -> bool:
    """Whether each of its iterations updates elements of its own, whichever entry it is at."""
    updated = [target for update in find(entries, Reduce) for target in update.targets]
    is_alone = len(set(updated)) == len({getattr(each, "array", each) for each in updated})
    return is_alone and all(isinstance(each, Element) and index(inner.counter) in each.subscripts for each in updated)


def _across_entries(rows: Rows, lanes: int, exact: bool, names: Names) -> For | None:
    """Each lane takes every `lanes`-th entry. None unless the lanes then belong to the rows' nest."""
    loop, entries = rows.loop, rows.entries
    is_sum = entries.combine is Combine.REDUCE
    if is_sum and (find(entries.body, For) or not all(each.operator.reorders(exact) for each in find(entries, Reduce))):
        return None
    lane, turn = names.variable(f"{entries.counter}_lane", INDEX), names.variable(str(entries.counter), INDEX)
    body = substitute(entries.body, {entries.counter: entries.start + lane + index(turn) * lanes})
    turns = (entries.extent - lane + lanes - 1) // lanes
    own = For(turn, index(0), turns, body, entries.combine, origin=entries.origin)
    at = loop.body.index(entries)
    before, after = loop.body[:at], loop.body[at + 1 :]
    across = For(lane, index(0), index(lanes), (own,), entries.combine, origin=entries.origin)
    if not after and is_pure(before) and assigned(before).isdisjoint(assigned((entries,))):
        return replace(loop, body=(replace(across, body=(*before, own)),))
    dealt = replace(loop, body=(*before, across, *after))
    return dealt if across in nest_at(dealt).loops else None
