"""Makes one table of the arrays that independent iterations each have, so that their passes can be kernels."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.gpu.grid_nests import nested
from mdhcc.polyhedral.gpu.rows import independent_band
from mdhcc.polyhedral.gpu.shapes import position
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.indices import index, maximum
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.statements import Block, For, Local
from mdhcc.polyhedral.nests import volume


def expanded(loop: For) -> Block | None:
    """None unless the body of its independent loops declares an array, whose size they do not change."""
    band, changing = independent_band(loop), assigned((loop,))
    body = band[-1].body if band else ()
    local = next((each for each in body if isinstance(each, Local) and changing.isdisjoint(each.size.variables)), None)
    if not local or find((local.size, *(bound for each in band for bound in (each.start, each.stop))), Element):
        return None
    size, row = maximum(local.size, 0), tuple(index(each.counter) for each in band)

    def moved(node: object) -> object:
        if not (isinstance(node, Element) and node.array == local.array):
            return node
        subscripts = row + node.subscripts if node.subscripts else ()
        return replace(node, offset=node.offset + position(band) * size, subscripts=subscripts)

    body = tuple(part for each in body for part in (rewrite(local.body, moved) if each is local else (each,)))
    return (replace(local, size=volume(band) * size, body=nested(band, body)),)
