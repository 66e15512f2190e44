"""Default mappings for the reductions on an OpenCL device that is a processor."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mdhcc.polyhedral.gpu.grid_nests import nested
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping, Vectors, Version
from mdhcc.polyhedral.gpu.shapes import HEAVY, Shape, fill, is_contiguous, usual_split
from mdhcc.polyhedral.gpu.staged import product_of
from mdhcc.polyhedral.lockstep import fits_in_lanes, lane_count
from mdhcc.polyhedral.model.dataflow import loads
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import TRUTH
from mdhcc.polyhedral.model.statements import For

_ROWS, _VECTORS = 6, 2
"""A register tile that fits in 16 vector registers."""
_CHAINS = 8
MOST_LANES = 16
"""Of an OpenCL vector."""


def processor_versions(shape: Shape) -> Iterator[Version]:
    """A work-group is one work-item, and a thread's task. Its points fill the vector registers."""
    nest = shape.nest
    order, along = [Cut((loop,)) for loop in shape.by_contiguity], nest.reduced[-1]
    may_split = nest.is_box(nest.reduced[0]) and nest.reduced != shape.window
    split = usual_split(nest.reduced[0], order, None, shape.device) if may_split else None

    def version(cuts: list[Cut], why: str, vector: Vectors | None = None) -> Version:
        free = [cut for cut in cuts if along not in cut.loops]
        return Version(fill(free, 0), Mapping(tuple(cuts), split, vector=vector), why)

    product = product_of(shape)
    columns = product.columns if product else shape.by_contiguity
    if shape.may_copy and nest.commutes and not product and any(is_contiguous(each, along) for each in shape.streams):
        yield version([Cut((along,), run=_CHAINS), *order], "several partial results overlap their waits")
    elif order and shape.weight < HEAVY and (vector := vectors_along(shape, columns[0])):
        rows = product.rows[:1] if product else [loop for loop in shape.sliding if loop is not vector.loop][:1]
        runs = {
            **dict.fromkeys(rows, _ROWS // len(nest.registers) or 1),
            vector.loop: _VECTORS * vector.lanes,
        }
        if shape.window and not all(_loads_whole(each, vector.loop, shape) for each in loads(nest.body)):
            runs = {vector.loop: vector.lanes}  # each lane's loads are spelt out, which takes long to compile
        cuts = [replace(cut, run=runs.get(cut.loops[0], 1)) for cut in order]
        cuts.sort(key=lambda cut: not product or cut.loops[0] not in rows)  # the next task reuses the same columns
        yield version(cuts, "a work-item's points lie in vector registers, and share their loads", vector)
    if not nest.free:
        yield version([], "work-groups share the reduction")


def vectors_along(shape: Shape, loop: For, lanes: int = 0) -> Vectors | None:
    """By default, as wide as the device's. None if the loop's iterations cannot lie in lanes."""
    nest = shape.nest
    work, width = nest.setup + nested(nest.reduced, nest.body), shape.device.vector_bytes
    usual = lane_count(work, loop.counter, width)
    fits = all(fits_in_lanes(f.type) and f.type != TRUTH for f in nest.registers)
    if usual == 1 or not (fits and shape.may_copy):
        return None
    lanes = lanes or min(usual, MOST_LANES)
    return Vectors(loop, lanes, width // usual * lanes)


def _loads_whole(element: Element, loop: For, shape: Shape) -> bool:
    return element in shape.sure_loads and element.offset.slope(loop.counter) in (index(0), index(element.type.size))
