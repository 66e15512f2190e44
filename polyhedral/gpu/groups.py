"""A group of stages as one kernel. A work-group takes a tile of the last stage, the *anchor*, and first computes what
that needs of the others into local memory. So neighbouring tiles may compute a point twice.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, reduce
from operator import or_

from mdhcc.polyhedral.fusion.coverage import IsKnown
from mdhcc.polyhedral.fusion.flow import Value, constant_dimensions, plane_of
from mdhcc.polyhedral.fusion.stages import Stage, Use
from mdhcc.polyhedral.gpu.mapping import pieces
from mdhcc.polyhedral.gpu.windows import UNBOUNDED, Reach, Window, joined, reach
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.restructuring.setting import InapplicableError

Box = Mapping[Var, Window]
"""For each counter of a stage's band."""
Plane = tuple[int | None, ...]
ALIGNMENT = 16
_BANKS = 32


@dataclass(frozen=True, eq=False)
class Passed:
    """A value that may lie in local memory. Each field or channel that only constants pick has a plane of its own."""

    value: Value
    is_known: IsKnown

    @cached_property
    def _constant(self) -> list[int]:
        return constant_dimensions(self.value.uses)

    @cached_property
    def dimensions(self) -> list[int]:
        return [d for d in range(len(self.value.uses[0].element.subscripts)) if d not in self._constant]

    def plane(self, element: Element) -> Plane:
        return plane_of(element, self._constant)

    @cached_property
    def planes(self) -> dict[Plane, int]:
        """With the size of their elements."""
        return {self.plane(use.element): use.element.type.size for use in self.value.uses}

    def _reaches(self, use: Use, stage: Stage) -> tuple[Reach, ...]:
        return tuple(reach(use, dimension, stage.band, self.is_known) for dimension in self.dimensions)

    @cached_property
    def _touched(self) -> dict[Stage, list[list[Reach]]]:
        stages = self.value.writers + self.value.readers
        found = {stage: [self._reaches(use, stage) for use in stage.uses_of(self.value.array)] for stage in stages}
        return {stage: [*map(joined, zip(*own, strict=True))] for stage, own in found.items()}

    @cached_property
    def stores(self) -> dict[Stage, list[tuple[Reach, ...]]]:
        return {
            stage: [self._reaches(use, stage) for use in stage.uses_of(self.value.array) if use.access.writes]
            for stage in self.value.writers
        }

    def needed(self, boxes: Mapping[Stage, Box]) -> list[Window]:
        """By those of its stages that have a box. It is empty if none has."""
        own = [(boxes[stage], reaches) for stage, reaches in self._touched.items() if stage in boxes]
        images = ([reduce(or_, (each.image(box) for each in side)) for side in reaches] for box, reaches in own)
        return [reduce(or_, side) for side in zip(*images, strict=True)]


@dataclass(frozen=True)
class Buffer:
    passed: Passed
    windows: Sequence[Window]

    @property
    def extents(self) -> list[int]:
        """Rows are padded where a column would lie in one bank."""
        *outer, row = (window.count for window in self.windows)
        return [*outer, row + (bool(outer) and row % _BANKS == 0)]

    def plane_bytes(self, size: int) -> int:
        return math.ceil(math.prod(self.extents) * size / ALIGNMENT) * ALIGNMENT


@dataclass(frozen=True)
class Group:
    tiles: tuple[For, ...]
    """A loop over the tiles for each of the anchor's band, the one along its rows last."""
    boxes: Mapping[Stage, Box]
    """What a tile runs of each stage, as far as the stage's loops reach. The anchor comes first."""
    buffers: tuple[Buffer, ...] = ()

    @staticmethod
    def of(anchor: Stage, sizes: Sequence[int], numbers: Sequence[Var]) -> Group:
        """The sizes of a tile, and the counters of the tiles, are those for `row_major(anchor)`."""
        tiles, box = [], {}
        for loop, size, number in zip(row_major(anchor), sizes, numbers, strict=True):
            tiles.append(replace(loop, counter=number, start=index(0), stop=pieces(loop.extent, size), body=()))
            pace = size * (tiles[-1].stop != index(1))
            box[loop.counter] = Window(loop.start + index(number) * pace, size, Fraction(pace))
        return Group(tuple(tiles), {anchor: box})

    @property
    def anchor(self) -> Stage:
        return next(iter(self.boxes))

    @property
    def local_bytes(self) -> int:
        return sum(buffer.plane_bytes(size) for buffer in self.buffers for size in buffer.passed.planes.values())

    def with_results(self, results: Sequence[Passed]) -> Group:
        """They have the same writers, and all their readers are members. Raises `InapplicableError`."""
        boxes = dict(self.boxes)
        for writer in reversed(results[0].value.writers):
            needs = [
                (store, needed) for each in results if (needed := each.needed(boxes)) for store in each.stores[writer]
            ]
            boxes[writer] = {loop.counter: _iterations(loop, needs) for loop in row_major(writer)}
        return Group(self.tiles, boxes, (*self.buffers, *(Buffer(each, each.needed(boxes)) for each in results)))


def _iterations(loop: For, needs: Sequence[tuple[Sequence[Reach], Sequence[Window]]]) -> Window:
    """Those in which some store may hit the window that is needed of its array."""

    def sources(store: Sequence[Reach], needed: Sequence[Window]) -> Iterator[Window]:
        return (side.source(window) for side, window in zip(store, needed, strict=True) if side.follows(loop.counter))

    found = [next(sources(*need), None) for need in needs]
    if found and all(found):
        return reduce(or_, filter(None, found))
    if loop.extent.value is None:
        raise InapplicableError(UNBOUNDED)
    return Window(loop.start, max(loop.extent.value, 1))


def row_major(stage: Stage) -> list[For]:
    """Its band in the order of the subscripts that it stores to, so that neighbouring work-items store side by side."""
    subscripts = next(use.element.subscripts for use in stage.uses if use.access.writes)

    def place(loop: For) -> int:
        return max((d for d, subscript in enumerate(subscripts) if loop.counter in subscript.variables), default=-1)

    return sorted(stage.band, key=place)
