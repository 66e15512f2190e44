"""The operands that can pass through local memory, and their tiles under a mapping."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import is_plain
from mdhcc.polyhedral.device import MatrixUnit
from mdhcc.polyhedral.gpu.mapping import Cut, Staging
from mdhcc.polyhedral.gpu.shapes import Shape
from mdhcc.polyhedral.gpu.tiles import CHUNK, Tile, tile_of
from mdhcc.polyhedral.model.dataflow import assigned, loads
from mdhcc.polyhedral.model.expressions import division_may_trap
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.statements import Reduce


def operand_names(shape: Shape) -> dict[Element, str]:
    """For the body's loads. After the first of an array `A` come `A.2`, `A.3` and so on."""
    names, seen = {}, Counter[str]()
    for element in dict.fromkeys(loads(shape.nest.body)):
        array = re.sub(r"[\s,;:()]", "", str(element.array))
        seen[array] += 1
        names[element] = array if seen[array] == 1 else f"{array}.{seen[array]}"
    return names


def stageable(shape: Shape) -> list[Element]:
    """The loads that every iteration makes, that move with a reduction, and that are affine in all loops."""
    nest = shape.nest
    straight = all(isinstance(statement, Reduce) or is_plain((statement,)) for statement in nest.body)
    indirect = any(find(e.offset, Element) or e.variables & assigned(nest.body) for e in loads(nest.body))
    if not (straight and shape.may_overreach) or indirect or any(map(division_may_trap, walk(nest.body))):
        return []  # points past an edge compute with zeros, which must not divide or subscript anything

    changing, counters = assigned(nest.as_block), {loop.counter for loop in nest.loops}

    def is_affine(element: Element) -> bool:
        slopes = [element.offset.slope(counter) for counter in counters]
        static = element.variables & changing <= counters and not find(element.offset, Element)
        return static and all(slope is not None and counters.isdisjoint(slope.variables) for slope in slopes)

    moving = (e for e in shape.sure_loads if any(loop.counter in e.variables for loop in nest.reduced))
    found = [element for element in moving if is_affine(element)]
    is_safe = all(element in found and element not in loads(nest.setup) for element in shape.disturbed)
    return found if is_safe else []  # a point past an edge must not load what another is storing


def staging_of(shape: Shape, cuts: Sequence[Cut], steps: Staging, sources: Sequence[Element]) -> Staging:
    """Gives these steps their tiles. A step holds the reductions inside its loop whole."""
    reduced, names = shape.nest.reduced, operand_names(shape)
    window = {loop: loop.extent.constant for loop in reduced[reduced.index(steps.loop) + 1 :]}
    spans = {cut.loops[0]: cut.tile for cut in cuts} | {steps.loop: steps.depth} | window
    tiles = (tile_of(names[source], source, spans, {steps.loop, *window}) for source in sources)
    return replace(steps, tiles=tuple(_laid_out(tile, cuts, steps) for tile in tiles))


def _laid_out(tile: Tile, cuts: Sequence[Cut], steps: Staging) -> Tile:
    """Tensor cores can transpose only 16-bit elements."""
    if steps.unit is MatrixUnit.NONE:
        runs = [cut.loops[0] for cut in cuts if cut.run > 1 and cut.loops[0].counter in tile.source.variables]
        return tile.along(runs[0]) if runs and tile.source.type.size * cuts[0].run >= CHUNK // 2 else tile
    tile = tile if tile.source.type.size == 2 else tile.along(steps.loop)
    return replace(tile, swizzled=steps.unit is MatrixUnit.WARP_GROUP)
