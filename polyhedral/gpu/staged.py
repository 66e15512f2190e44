"""Default mappings for nests that reuse their operands as a matrix product does: through local memory."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.device import MatrixUnit
from mdhcc.polyhedral.gpu.legality import why_not_on_tensor_cores
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping, Staging, Version, groups
from mdhcc.polyhedral.gpu.operands import stageable, staging_of
from mdhcc.polyhedral.gpu.shapes import Shape, Shares, fill, occupies, spread, usual_split
from mdhcc.polyhedral.gpu.tiles import SWIZZLED_ROW
from mdhcc.polyhedral.model.expressions import Op, all_of
from mdhcc.polyhedral.model.indices import compare
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import volume


@dataclass(frozen=True)
class Tiling:
    columns: Shares
    rows: Shares
    depth: int
    """In bytes of the widest operand."""
    stages: int
    occupancy: int = 1
    unit: MatrixUnit = MatrixUnit.NONE


def _side(run: int, lanes: int, copies: int, warps: int) -> Shares:
    return ("run", run), ("lanes", lanes), ("copies", copies), ("warps", warps)


LARGE = Tiling(_side(4, 8, 4, 1), _side(4, 4, 2, 4), 64, 3, 2)
LEAN = Tiling(_side(4, 8, 2, 2), _side(4, 4, 2, 4), 32, 2)
"""For work-items with fewer registers."""
WIDE = Tiling(_side(2, 8, 4, 2), _side(2, 4, 4, 2), 64, 3, 1)
"""For partial results of two words."""
MEDIUM = Tiling(_side(4, 8, 1, 2), _side(4, 4, 2, 2), 64, 3, 2)
SMALL = Tiling(_side(2, 8, 1, 2), _side(2, 4, 2, 2), 128, 2, 1)
TENSOR_GROUP = Tiling(_side(2, 4, 32, 1), _side(1, 8, 2, 8), SWIZZLED_ROW, 4, 1, MatrixUnit.WARP_GROUP)
TENSOR_LARGE = Tiling(_side(2, 4, 8, 2), _side(1, 8, 8, 2), 64, 4, 2, MatrixUnit.WARP)
TENSOR_MEDIUM = Tiling(_side(2, 4, 4, 2), _side(1, 8, 4, 2), 128, 3, 2, MatrixUnit.WARP)

_PRODUCT_SIZE = 80
"""Of a body that is little more than a product."""
_MANY_REGISTERS = 255
_LEAST_WORK = 1 << 21
"""Iterations. With fewer, the time to fill the stages shows."""
_IMAGE_ROW, _ANY_ROW = 32, 1024
"""The longest tile along a loop of unknown extent, before the side's next loop gets a share."""


@dataclass(frozen=True)
class Product:
    """Two operands, each of which is the same along some free loops in which the other varies."""

    left: Element
    right: Element
    rows: list[For]
    columns: list[For]


def product_of(shape: Shape) -> Product | None:
    order, found = shape.by_contiguity, stageable(shape)
    pairs = (
        Product(left, right, _own(left, right, order), _own(right, left, order)) for left in found for right in found
    )
    products = [p for p in pairs if p.rows and p.columns and order.index(p.columns[0]) < order.index(p.rows[0])]
    return min(products, key=lambda each: order.index(each.columns[0]), default=None)


def _own(element: Element, other: Element, loops: Sequence[For]) -> list[For]:
    return [loop for loop in loops if loop.counter in element.variables - other.variables]


def staged_versions(shape: Shape) -> Iterator[Version]:
    """Large tiles where they fill the device; else smaller ones, whose work-groups may share the reduction."""
    enclosing = shape.enclosing if shape.device.local_bytes else None
    if not enclosing or not (product := product_of(enclosing)):
        return
    shape, has_fringes, mappings = enclosing, enclosing is not shape, list[Mapping]()
    for tilings in [] if has_fringes else _on_tensor_cores(shape), _on_ordinary_cores(shape, has_fringes):
        mappings = mappings or [found for tiling in tilings if (found := _mapping(shape, product, tiling))]
    work = compare(Op.GREATER_EQUAL, volume(shape.nest.loops), _LEAST_WORK)
    for mapping in mappings:
        assert mapping.staging
        tile = " by ".join(str(cut.tile) for cut in mapping.cuts if cut.tile > 1)
        why = f"a work-group reuses its operands from local memory for a tile of {tile}"
        if mapping is not mappings[-1]:
            yield Version(all_of(work, fill(mapping.cuts, 0.75), occupies(groups(mapping.cuts), 0.9)), mapping, why)
        else:
            loop = mapping.staging.loop
            may_split = not has_fringes and (loop is shape.nest.reduced[0] or shape.nest.commutes)
            split = usual_split(loop, mapping.cuts, mapping.staging, shape.device) if may_split else None
            yield Version(all_of(work, fill(mapping.cuts, 0.25)), replace(mapping, split=split), why)


def _on_tensor_cores(shape: Shape) -> list[Tiling]:
    if why_not_on_tensor_cores(shape, MatrixUnit.WARP):
        return []
    return [TENSOR_LARGE if why_not_on_tensor_cores(shape, MatrixUnit.WARP_GROUP) else TENSOR_GROUP, TENSOR_MEDIUM]


def _on_ordinary_cores(shape: Shape, has_fringes: bool) -> list[Tiling]:
    """Fringes are as wide as a tile, and bypass local memory."""
    if shape.weight > 4 * _PRODUCT_SIZE or shape.words > 4:
        return []
    if shape.weight > _PRODUCT_SIZE or shape.words > 2:
        return [SMALL]
    if shape.window[1:] or has_fringes:
        return [MEDIUM if shape.words == 1 else SMALL]
    if shape.device.registers < _MANY_REGISTERS:
        return [LEAN, MEDIUM] if shape.words == 1 else [SMALL]
    return [LARGE, MEDIUM] if shape.words == 1 else [WIDE, SMALL]


def _mapping(shape: Shape, product: Product, tiling: Tiling) -> Mapping | None:
    """None if the tiling does not fit the nest. Steps get shorter until local memory holds two."""
    cuts, device = _cuts(shape, product, tiling), shape.device
    staging = _staging(shape, product, cuts, tiling) if cuts else None
    if staging is None:
        return None
    stages = min(tiling.stages if device.asynchronous_copies else 2, device.local_bytes // staging.stage_bytes)
    if stages >= (tiling.stages if tiling.unit is MatrixUnit.WARP_GROUP else 2):
        return Mapping(cuts, staging=replace(staging, stages=stages), occupancy=tiling.occupancy)
    may_shorten = tiling.unit is MatrixUnit.NONE and staging.depth > 1 and tiling.depth > 1
    return _mapping(shape, product, replace(tiling, depth=tiling.depth // 2)) if may_shorten else None


def _cuts(shape: Shape, product: Product, tiling: Tiling) -> tuple[Cut, ...]:
    """Empty if a side is too short. On tensor cores, a side is one loop."""
    cuts: list[Cut] = []
    for loops, shares in (product.columns, tiling.columns), (product.rows, tiling.rows):
        chosen = loops if tiling.unit is MatrixUnit.NONE else loops[:1]
        side = spread([Cut((loop,)) for loop in chosen], shares, _IMAGE_ROW if loops[0] in shape.sliding else _ANY_ROW)
        if side is None:
            return ()
        cuts += side
    return (*cuts, *(Cut((loop,)) for loop in shape.by_contiguity if all(loop not in cut.loops for cut in cuts)))


def _staging(shape: Shape, product: Product, cuts: Sequence[Cut], tiling: Tiling) -> Staging | None:
    """A step holds a filter's whole window, and some iterations of the loop around that."""
    reduced, on_cores = shape.nest.reduced, tiling.unit is not MatrixUnit.NONE
    window = {} if on_cores else {loop: loop.extent.constant for loop in reduced[1:] if loop in shape.window}
    stepped, sources = reduced[-1 - len(window)], [product.left, product.right]
    if any(stepped.counter not in source.variables for source in sources):
        return None
    depth = max(tiling.depth // max(source.type.size for source in sources), 1)
    if not on_cores:
        sources += [element for element in stageable(shape) if element not in sources]
        wanted = math.ceil(2 * depth / math.prod(window.values())) if window else depth
        depth = 1 << (min(wanted, max(stepped.extent.value or wanted, 2)) - 1).bit_length()
    staging = staging_of(shape, cuts, Staging(stepped, depth, tiling.stages, (), tiling.unit), sources)
    return staging if all(len(tile.axes) == 2 if on_cores else tile.axes for tile in staging.tiles) else None
