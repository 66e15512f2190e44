"""Sweeps over a ring or a torus, cut in halves. Laid against each other, those have only near neighbours.

0   1   2   3         The first half's hyperplane rises with the counter, and the second's falls,
7   6   5   4         so that both ends of a row are in one tile.
"""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.interiors import usual_offset, whole_range, with_whole_ranges
from mdhcc.polyhedral.model.dataflow import rewrite_statements
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For, Statement
from mdhcc.polyhedral.restructuring.setting import Setting

_MOST_SWEEPS = 8
"""After the cuts. Each is compiled for itself, and takes about a second."""


def in_halves(loop: For, setting: Setting) -> For | None:
    """The time loop, with two loops for each that runs along a ring. None if there are none, or too many."""
    rings = {each.extent for each in find(loop.body, For) if _has_edges(each)}

    def halves(each: Statement) -> Block:
        if not isinstance(each, For) or not _is_grid(each) or each.extent not in rings:
            return (each,)
        middle = (each.start + each.stop) // 2
        return replace(each, stop=middle), *setting.copy((replace(each, start=middle),))

    body = rewrite_statements(with_whole_ranges(loop.body), halves)
    sweeps = sum(_is_grid(each) and not any(map(_is_grid, find(each.body, For))) for each in find(body, For))
    return replace(loop, body=body) if rings and sweeps <= _MOST_SWEEPS else None


def _is_grid(loop: For) -> bool:
    return loop.combine is Combine.CONCATENATE


def _has_edges(loop: For) -> bool:
    return _is_grid(loop) and any(
        usual_offset(element, [whole_range(loop)], find(loop.body, For)) != element.offset
        for element in elements(loop.body)
    )
