"""Default mappings for a GPU's kernels that read their operands straight from global memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping, Version, groups
from mdhcc.polyhedral.gpu.shapes import (
    GROUP_ITEMS,
    HEAVY,
    Shape,
    fill,
    is_contiguous,
    occupies,
    spread,
    usual_split,
)
from mdhcc.polyhedral.gpu.staged import product_of
from mdhcc.polyhedral.model.dataflow import loads, stores
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Op, all_of, negation
from mdhcc.polyhedral.model.indices import compare, index, substitute
from mdhcc.polyhedral.model.statements import For

_IN_FLIGHT = 4
"""Independent loads that each work-item needs for memory to run at full speed."""
_SLIDING_RUN = 8
_LANES, _ROW = 32, 128


def flat(nest: GridNest, lanes: int = 1, warps: int = 1) -> tuple[Cut, ...]:
    """All the free loops as one, which wastes no work-item whatever their extents."""
    return (Cut(nest.free, lanes=lanes, warps=warps),) if nest.free else ()


def pointwise_versions(shape: Shape) -> Iterator[Version]:
    """Lanes along the contiguous loop. A work-item's points share loads, or else have theirs in flight together."""
    first, *others = shape.by_contiguity
    accesses = loads(shape.work) + stores(shape.work)
    may_copy = shape.may_copy and shape.weight < HEAVY and shape.device.warp > 1
    sharing = [loop for loop in shape.sliding if loop is not first]
    sharing += [
        loop for loop in others if any(is_contiguous(e, loop) and first.counter in e.variables for e in accesses)
    ]
    sharing = [loop for loop in sharing if may_copy and (loop.extent.value or _SLIDING_RUN) >= _SLIDING_RUN][:1]
    word = max(4 // max((element.type.size for element in accesses), default=4), 1) if may_copy else 1
    copies = _IN_FLIGHT if may_copy and not sharing else 1
    shares = (
        ("run", word),
        ("lanes", _LANES),
        ("warps", _ROW // _LANES),
        ("copies", copies),
        ("warps", GROUP_ITEMS // _ROW),
    )
    cuts = [Cut((loop,), run=_SLIDING_RUN if loop in sharing else 1) for loop in shape.by_contiguity]
    if found := spread(cuts, shares, _ROW * word):
        found[0] = replace(found[0], lead=_lead(shape, found[0]))
        why = "lanes run along the contiguous loop" + ", and a work-item's points share their loads" * bool(sharing)
        yield Version(all_of(fill(found, 0.5), occupies(groups(found), 1)), Mapping(tuple(found)), why)


def _lead(shape: Shape, cut: Cut) -> int:
    """As where a stencil skips its border, supposing that rows start on a line."""
    loop = cut.loops[0]
    for store in stores(shape.nest.finish) if cut.points == 1 and cut.lanes == _LANES else ():
        if store.offset.slope(loop.counter) == index(store.type.size):
            return substitute(store.offset, {loop.counter: loop.start}).constant // store.type.size % _LANES
    return 0


def sharing_versions(shape: Shape) -> Iterator[Version]:
    """Work-items share a reduction where it is contiguous, or where the points are too few for the device."""
    nest, warp = shape.nest, shape.device.warp
    choices = [loop for loop in nest.reduced if loop not in shape.window and nest.commutes] or [nest.reduced[0]]
    contiguous = [loop for loop in choices if any(is_contiguous(element, loop) for element in shape.streams)]
    along, split = (contiguous or choices)[-1], choices[0] if nest.is_box(choices[0]) else None
    extent, warps = along.extent if nest.is_box(along) else index(GROUP_ITEMS), GROUP_ITEMS // warp

    def version(condition: Expr, cuts: tuple[Cut, ...], split: For | None) -> Version:
        items = next(cut.items for cut in cuts if along in cut.loops)
        mapping = Mapping(cuts, usual_split(split, cuts, None, shape.device) if split else None, shape.unroll)
        return Version(condition, mapping, f"{items} work-items share each point's reduction")

    by_groups = (Cut((along,), lanes=warp, warps=warps), *flat(nest))
    is_long, is_worth = (compare(Op.GREATER_EQUAL, extent, least) for least in (8 * GROUP_ITEMS, warp // 2))
    if not nest.free:
        yield version(TRUE, by_groups, split)
    elif contiguous:
        yield version(is_long, by_groups, split)
        yield version(
            is_worth, (Cut((along,), lanes=warp), *flat(nest, warps=warps)), None if split is along else split
        )
    else:
        if not product_of(shape):
            yield version(all_of(compare(Op.LESS, shape.points, warp // 4), is_long), by_groups, split)
        few = negation(occupies(shape.points, 4 * GROUP_ITEMS))
        yield version(all_of(few, is_worth), (*flat(nest, lanes=warp), Cut((along,), warps=warps)), split)
