"""The mappings that a nest gets by default, and the sizes at which each serves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu.grid_nests import GridNest, nested
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping, Vectors, Version, parts_for
from mdhcc.polyhedral.gpu.shapes import Shape, fill, groups, is_contiguous, occupies, spread
from mdhcc.polyhedral.gpu.staged import product_of, staged_versions
from mdhcc.polyhedral.lockstep import fits_in_lanes, lane_count
from mdhcc.polyhedral.model.dataflow import loads, stores
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Op, all_of, negation
from mdhcc.polyhedral.model.indices import compare, index
from mdhcc.polyhedral.model.scalars import TRUTH
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import For

GROUP = 256
"""Work-items, where nothing speaks for another number."""
_GROUPS_PER_UNIT = 8
IN_FLIGHT = 4
"""Independent loads that each work-item needs for memory to run at full speed."""
SLIDING_RUN = 8
UNROLL = 8
PROCESSOR_ROWS, PROCESSOR_VECTORS = 6, 2
_MOST_LANES = 16
_HEAVY = 1500
"""The size of code that gains nothing from copies."""
_SHORTEST_SHARE = 16
"""Iterations of a split reduction for each work-item."""


def versions(nest: GridNest, device: Device, scop: Scop) -> tuple[Version, ...]:
    kept: list[Version] = []
    for version in _candidates(Shape(nest, device, scop)):
        if version.condition != FALSE and not (kept and kept[-1].condition == TRUE):
            kept.append(version)
    return tuple(kept)


def joining(nest: GridNest, device: Device) -> Mapping:
    """For the nest that joins the partial results of work-groups."""
    if device.warp == 1:
        return _flat(nest, GROUP)
    lanes = device.warp if nest.free else 1
    along = Cut(nest.reduced, lanes=device.warp // lanes, warps=GROUP // device.warp)
    return Mapping((*_flat(nest, lanes).cuts, along), unroll=IN_FLIGHT)


def _candidates(shape: Shape) -> Iterator[Version]:
    nest = shape.nest
    if not nest.loops:
        yield Version(TRUE, Mapping(), "it has no parallel loop")
        return
    if nest.reduced and shape.device.warp == 1:
        yield from _on_processor(shape)
    elif nest.free and shape.window == nest.reduced:
        yield from _pointwise(shape)
    else:
        yield from staged_versions(shape)
        yield from _shared_reductions(shape)
    yield Version(
        TRUE,
        replace(_flat(nest, GROUP // 2), unroll=UNROLL if shape.gains_from_unrolling else 1),
        "each work-item takes one point",
    )


def _flat(nest: GridNest, lanes: int) -> Mapping:
    return Mapping((Cut(nest.free, lanes=lanes),) if nest.free else ())


def _pointwise(shape: Shape) -> Iterator[Version]:
    """Lanes along the contiguous loop. A work-item's points share loads, or else have theirs in flight together."""
    first, *others = (Cut((loop,)) for loop in shape.by_contiguity)
    accesses = loads(shape.work) + stores(shape.work)
    may_copy = shape.may_copy and shape.weight < _HEAVY and shape.device.warp > 1
    across = [loop for loop in shape.sliding if loop not in first.loops]
    across += [cut.loops[0] for cut in others if any(is_contiguous(element, cut.loops[0]) for element in accesses)]
    across = [loop for loop in across if may_copy and (loop.extent.value or SLIDING_RUN) >= SLIDING_RUN]
    narrow = max(4 // max((element.type.size for element in accesses), default=4), 1) if may_copy else 1
    shares = [
        ("run", narrow),
        ("lanes", 32),
        ("warps", GROUP // 64),
        ("copies", 1 if across or not may_copy else IN_FLIGHT),
    ]
    others = [replace(cut, run=SLIDING_RUN) if cut.loops == (*across[:1],) else cut for cut in others]
    if cuts := spread([first, *others], [*shares, ("warps", 2)], 128 * narrow):
        why = "lanes run along the contiguous loop" + ", and a work-item's points share their loads" * bool(across)
        yield Version(all_of(fill(cuts, 0.5), occupies(groups(cuts), 1)), Mapping(tuple(cuts)), why)


def _shared_reductions(shape: Shape) -> Iterator[Version]:
    """Work-items share a reduction where it is contiguous, or where the points are too few for the device."""
    nest, warp = shape.nest, shape.device.warp
    choices = [loop for loop in nest.reduced if loop not in shape.window] if nest.commutes else nest.reduced[:1]
    choices = choices or nest.reduced[:1]
    contiguous = [loop for loop in choices if any(is_contiguous(element, loop) for element in shape.streams)]
    along, split = (contiguous or choices)[-1], choices[0] if nest.is_box(choices[0]) else None
    extent = along.extent if nest.is_box(along) else index(GROUP)
    unroll = UNROLL if shape.gains_from_unrolling else 1

    def shared(points: int, cut: Cut, split: For | None) -> Version:
        flat = _flat(nest, points).cuts
        cuts = (cut, *flat) if cut.lanes > 1 else (*flat, cut)
        cuts = tuple(replace(c, lanes=1, warps=c.lanes) if cut.lanes > 1 and c is not cut else c for c in cuts)
        most = split.extent // (cut.tile * _SHORTEST_SHARE if split is along else 1) if split else index(1)
        parts = parts_for(groups(flat), _GROUPS_PER_UNIT, most)
        why = f"{cut.items} work-items share each point's reduction"
        return Version(TRUE, Mapping(cuts, split, unroll), why, parts)

    few = negation(occupies(shape.points, GROUP * 4))
    if contiguous or not nest.free:
        whole = shared(1, Cut((along,), lanes=warp, warps=GROUP // warp), split)
        yield replace(whole, condition=compare(Op.GREATER_EQUAL, extent, 8 * GROUP) if nest.free else TRUE)
        by_warps = shared(GROUP // warp, Cut((along,), lanes=warp), split if split is not along else None)
        yield replace(by_warps, condition=compare(Op.GREATER_EQUAL, extent, warp // 2))
    else:
        lone = all_of(compare(Op.LESS, shape.points, warp // 4), compare(Op.GREATER_EQUAL, extent, 8 * GROUP))
        if not product_of(shape):
            yield replace(shared(1, Cut((along,), lanes=warp, warps=GROUP // warp), split), condition=lone)
        across = shared(warp, Cut((along,), warps=GROUP // warp), split)
        yield replace(across, condition=all_of(few, compare(Op.GREATER_EQUAL, extent, warp // 2)))


def _on_processor(shape: Shape) -> Iterator[Version]:
    """A work-group is one work-item, and a thread's task. Its points fill the vector registers."""
    nest = shape.nest
    order, along = [Cut((loop,)) for loop in shape.by_contiguity], nest.reduced[-1]
    split = nest.reduced[0] if nest.is_box(nest.reduced[0]) and nest.reduced != shape.window else None

    def version(cuts: list[Cut], why: str, vector: Vectors | None = None) -> Version:
        free = [cut for cut in cuts if along not in cut.loops]
        most = split.extent // (GROUP * _SHORTEST_SHARE) if split else index(1)
        parts = parts_for(groups(free), 2, most)
        return Version(fill(free, 0), Mapping(tuple(cuts), split, vector=vector), why, parts)

    product = product_of(shape)
    if shape.may_copy and nest.commutes and not product and any(is_contiguous(each, along) for each in shape.streams):
        yield version([Cut((along,), run=UNROLL), *order], "several partial results overlap their waits")
    elif order and (vector := _vectors(shape, product.columns[0] if product else shape.by_contiguity[0])):
        rows = product.rows[:1] if product else [loop for loop in shape.sliding if loop is not vector.loop][:1]
        runs = {
            **dict.fromkeys(rows, PROCESSOR_ROWS // shape.fields or 1),
            vector.loop: PROCESSOR_VECTORS * vector.lanes,
        }
        cuts = [replace(cut, run=runs.get(cut.loops[0], 1)) for cut in order]
        cuts.sort(key=lambda cut: not product or cut.loops[0] not in rows)  # the next task reuses the same columns
        yield version(cuts, "a work-item's points lie in vector registers, and share their loads", vector)
    if not nest.free:
        yield version([], "work-groups share the reduction")


def _vectors(shape: Shape, loop: For) -> Vectors | None:
    nest = shape.nest
    work, most = nest.setup + nested(nest.reduced, nest.body), shape.device.vector_bytes
    lanes = lane_count(work, loop.counter, most)
    fits = all(fits_in_lanes(f.type) and f.type != TRUTH for partial in nest.partials for f in partial.registers)
    if lanes == 1 or not (fits and shape.may_copy and shape.weight < _HEAVY):
        return None
    return Vectors(loop, min(lanes, _MOST_LANES), most // lanes * min(lanes, _MOST_LANES))
