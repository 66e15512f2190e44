"""The numbers of a mapping, apart from its structure, and the values that are worth trying for each."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from mdhcc.polyhedral.device import Language, MatrixUnit
from mdhcc.polyhedral.gpu.legality import INSTRUCTION_DEPTH, WIDEST_VECTOR
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping, Staging, Vectors
from mdhcc.polyhedral.gpu.operands import staging_of
from mdhcc.polyhedral.gpu.shapes import Shape
from mdhcc.polyhedral.gpu.structures import Trips
from mdhcc.polyhedral.gpu.tiles import SWIZZLED_ROW

FACTORS = "lanes", "warps", "run", "copies"

_POWERS = tuple(1 << exponent for exponent in range(9))
_RUNS = 1, 2, 3, 4, 6, 8, 12, 16
_ACTIVE_CUTS = 3
"""Of the free ones. Further ones stay one point wide."""
_NARROWEST_VECTOR = 16
"""In bytes."""


class Size(NamedTuple):
    """A run in vectors counts those, and a layout is the place of its loop in the nest."""

    name: str
    place: int = 0
    """Of its cut or its tile."""


Sizes = dict[Size, int]
Ranges = dict[Size, tuple[int, ...]]


@dataclass(frozen=True)
class Sizer:
    shape: Shape
    trips: Trips

    def extent(self, cut: Cut) -> int:
        return math.prod(map(self.trips, cut.loops))

    def sizes(self, mapping: Mapping) -> Sizes:
        sizes = {Size(name, n): getattr(cut, name) for n, cut in enumerate(mapping.cuts) for name in FACTORS}
        sizes |= {Size("unroll"): mapping.unroll, Size("occupancy"): mapping.occupancy}
        if split := mapping.split:
            sizes |= {Size("groups"): split.groups, Size("least"): split.least}
        if vector := mapping.vector:
            sizes[Size("run", _vector_place(mapping, vector))] //= vector.lanes
            sizes[Size("vector")] = vector.lanes
        if staging := mapping.staging:
            counters = [loop.counter for loop in self.shape.nest.loops]
            sizes |= {Size("depth"): staging.depth, Size("stages"): staging.stages}
            for place, tile in enumerate(staging.tiles):
                sizes[Size("layout", place)] = counters.index((tile.contiguous if tile.axes else staging.loop).counter)
        return sizes

    def resized(self, mapping: Mapping, changes: Sizes) -> Mapping:
        sizes, split, vector = self.sizes(mapping) | changes, mapping.split, mapping.vector
        if split:
            split = replace(split, groups=sizes[Size("groups")], least=sizes[Size("least")])
        if vector:
            lanes = sizes[Size("vector")]
            sizes[Size("run", _vector_place(mapping, vector))] *= lanes
            vector = replace(vector, lanes=lanes, bytes=vector.bytes // vector.lanes * lanes)
        sized = (
            Cut(cut.loops, lead=cut.lead, **{name: sizes[Size(name, place)] for name in FACTORS})
            for place, cut in enumerate(mapping.cuts)
        )
        cuts = tuple(replace(cut, lead=cut.lead % cut.tile if cut.points == 1 else 0) for cut in sized)
        staging = self._restaged(mapping.staging, cuts, sizes) if mapping.staging else None
        return Mapping(cuts, split, sizes[Size("unroll")], staging, vector, sizes[Size("occupancy")])

    def _restaged(self, staging: Staging, cuts: tuple[Cut, ...], sizes: Sizes) -> Staging:
        shape = self.shape.enclosing
        assert shape is not None
        steps = replace(staging, depth=sizes[Size("depth")], stages=sizes[Size("stages")])
        tiles = staging_of(shape, cuts, steps, [tile.source for tile in staging.tiles]).tiles
        layouts = (shape.nest.loops[sizes[Size("layout", place)]] for place in range(len(tiles)))
        return replace(steps, tiles=tuple(tile.along(loop) for tile, loop in zip(tiles, layouts, strict=True)))

    def ranges(self, mapping: Mapping) -> Ranges:
        """Each in increasing order. A size that is left out stays as it is."""
        nest, ranges = self.shape.nest, Ranges()
        active = [cut for cut in mapping.free_cuts(nest) if self.extent(cut) > 1][:_ACTIVE_CUTS]
        for place, cut in enumerate(mapping.cuts):
            if cut in active or cut.tile > 1 or cut.loops[0] in nest.reduced:
                for name, values in self._of_cut(cut, place, mapping).items():
                    ranges[Size(name, place)] = _within(values, 2 * self.extent(cut) - 1)
        if mapping.split:
            least = _within((1, 4, 16, 64, 256, 1024, 4096), self.trips(mapping.split.loop) // 2)
            ranges |= {Size("groups"): _POWERS[:6], Size("least"): least}
        if vector := mapping.vector:
            size = vector.bytes // vector.lanes
            widths = tuple(n for n in _POWERS[1:5] if _NARROWEST_VECTOR <= n * size <= WIDEST_VECTOR)
            ranges[Size("vector")] = _within(widths, self.trips(vector.loop))
        if mapping.staging:
            ranges |= self._of_staging(mapping.staging)
        elif self.shape.window != nest.reduced:
            ranges[Size("unroll")] = _POWERS[:4]
        return ranges

    def _of_cut(self, cut: Cut, place: int, mapping: Mapping) -> dict[str, tuple[int, ...]]:
        shape, unit = self.shape, mapping.staging.unit if mapping.staging else MatrixUnit.NONE
        if unit is not MatrixUnit.NONE:
            by_groups: list[dict[str, tuple[int, ...]]] = [{"copies": (8, 16, 24, 32)}, {"warps": (4, 8, 16)}]
            by_warps: dict[str, tuple[int, ...]] = {"copies": (2, 4, 8), "warps": (1, 2, 4)}
            return {} if place > 1 else by_warps if unit is MatrixUnit.WARP else by_groups[place]
        is_free = cut.loops[0] in shape.nest.free
        may_run = mapping.staging or (shape.may_copy and len(cut.loops) == 1 and (is_free or shape.nest.commutes))
        if shape.device.warp == 1:  # work-items gain nothing by sharing a reduction there
            lanes = {"lanes": _POWERS} if is_free and not mapping.vector and not mapping.shared_cuts(shape.nest) else {}
            return lanes | ({"run": _RUNS if is_free else _POWERS[:6]} if may_run else {})
        ranges = {"lanes": _POWERS[:6], "warps": _POWERS[:5]} | ({"run": _POWERS[:4]} if may_run else {})
        return ranges | ({"copies": _POWERS[:3]} if may_run and is_free and place < 2 else {})

    def _of_staging(self, staging: Staging) -> Ranges:
        nest, device, size = self.shape.nest, self.shape.device, staging.tiles[0].source.type.size
        stepped = next(loop for loop in nest.reduced if loop.counter == staging.loop.counter)
        depths, stages = _POWERS[1:7], tuple(range(2, 5 if device.asynchronous_copies else 3))
        if staging.unit is MatrixUnit.WARP:
            depths = tuple(count * INSTRUCTION_DEPTH // size for count in _POWERS[:4])
        elif staging.unit is MatrixUnit.WARP_GROUP:
            depths, stages = (SWIZZLED_ROW // size,), (3, 4, 5, 6)
        ranges = {Size("depth"): _within(depths, 2 * self.trips(stepped) - 1), Size("stages"): stages}
        if device.language is Language.CUDA:
            ranges[Size("occupancy")] = 1, 2, 3, 4
        for place, tile in enumerate(staging.tiles if staging.unit is MatrixUnit.NONE or size == 2 else ()):
            mentioned = (n for n, loop in enumerate(nest.loops) if loop.counter in tile.source.variables)
            ranges[Size("layout", place)] = tuple(mentioned)
        return ranges


def _vector_place(mapping: Mapping, vector: Vectors) -> int:
    return next(place for place, cut in enumerate(mapping.cuts) if vector.loop in cut.loops)


def _within(values: tuple[int, ...], most: int) -> tuple[int, ...]:
    """Never empty."""
    return tuple(value for value in values if value <= most) or values[:1]
