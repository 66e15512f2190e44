"""The memory of a group's buffers: for one thread, and for the rows of one strip."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from mdhcc.polyhedral.fusion.flow import Flow, constant_dimensions, plane_of
from mdhcc.polyhedral.fusion.footprints import Interval, footprint
from mdhcc.polyhedral.fusion.groups import Buffer
from mdhcc.polyhedral.fusion.stages import Stage, Use
from mdhcc.polyhedral.machine import CACHE_LINE
from mdhcc.polyhedral.model.expressions import Cast, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import Assign, Block, Break, If, Local, Repeat
from mdhcc.polyhedral.model.tables import RingSlot
from mdhcc.polyhedral.restructuring.setting import Setting
from mdhcc.polyhedral.restructuring.tiles import covering


class Memory:
    """Each field or channel that is only ever picked by a constant has a plane of its own."""

    def __init__(self, buffer: Buffer, slides: bool, flow: Flow, setting: Setting) -> None:
        self.buffer, self._slides = buffer, slides
        self.capacity, self._mask, self._pitch = map(setting.counter, ("rows", "mask", "pitch"))
        array, uses = buffer.value.array, buffer.value.uses
        stores = [use for use in uses if use.access.writes]
        self._constant = constant_dimensions(uses)
        skipped = (*buffer.batch, *self._constant)
        self._dimensions = [d for d in range(len(uses[0].element.subscripts)) if d not in skipped]
        across = [dimension for dimension in self._dimensions if dimension != buffer.dimension]
        hulls = {dimension: footprint(uses, dimension, flow.is_known) for dimension in across}
        self._boxes = {dimension: hull or _filled(stores, dimension, flow) for dimension, hull in hulls.items()}
        # It then has room for the reads that a condition skips.
        readable = all(hulls.values()) and not find(tuple(use.element.subscripts for use in uses), Cast)
        self._planes: dict[tuple[int | None, ...], tuple[Array, int]] = {}
        for element in (use.element for use in uses):
            if (plane := plane_of(element, self._constant)) not in self._planes:
                own = Array(setting.names.name(array.name), Storage.LOCAL, readable, str(array))
                self._planes[plane] = own, element.type.size
        self._is_pitched = not buffer.is_along_lanes

    @property
    def row_bytes(self) -> Poly:
        return self._points(self._boxes) * sum(size for _, size in self._planes.values())

    def _points(self, dimensions: Iterable[int]) -> Poly:
        return math.prod((self._extent(d) for d in dimensions), start=index(1))

    def _extent(self, dimension: int) -> Poly:
        return index(self.capacity) if dimension == self.buffer.dimension else maximum(self._boxes[dimension].extent, 0)

    def sizing(self) -> Block:
        """Once `capacity` is the most rows that a strip needs. Rows start on cache lines, and in different sets."""
        line = CACHE_LINE // min(size for _, size in self._planes.values())
        inner = [d for d in self._dimensions if d > self.buffer.dimension]
        lines = covering(self._points(inner), line)
        block: Block = (Assign(self._pitch, (lines // 2 * 2 + 1) * line),) if self._is_pitched else ()
        if not self._slides:
            return block
        is_enough = compare(Op.GREATER_EQUAL, index(self._mask) + 1, self.capacity)
        doubling = If(is_enough, (Break(),)), Assign(self._mask, index(self._mask) * 2 + 1)
        return *block, Assign(self._mask, index(0)), Repeat(doubling), Assign(self.capacity, index(self._mask) + 1)

    def _strides(self) -> tuple[dict[int, Poly], Poly]:
        """In elements: those of the dimensions, and the size of the whole."""
        strides, size = {}, index(1)
        for dimension in reversed(self._dimensions):
            is_row = dimension == self.buffer.dimension
            strides[dimension] = size = index(self._pitch) if is_row and self._is_pitched else size
            size *= self._extent(dimension)
        return strides, size

    def redirection(self, stage: Stage) -> dict[Expr, Expr]:
        value = self.buffer.value
        uses = stage.uses_of(value.array) if stage in value.stages else ()
        return {use.element: self._element(use.element) for use in uses}

    def _element(self, element: Element) -> Element:
        array, size = self._planes[plane_of(element, self._constant)]
        offset = index(0)
        for dimension, stride in self._strides()[0].items():
            offset += self._place(dimension, element.subscripts[dimension]) * stride * size
        subscripts = tuple(element.subscripts[dimension] for dimension in self._dimensions)
        return replace(element, array=array, base=Var(POINTER, array.name), offset=offset, subscripts=subscripts)

    def _place(self, dimension: int, subscript: Poly) -> Poly:
        if dimension != self.buffer.dimension:
            return subscript - self._boxes[dimension].first
        return RingSlot.of(subscript, self._mask) if self._slides else subscript - self.buffer.span.start

    def around(self, block: Block) -> Block:
        for array, size in self._planes.values():
            block = (Local(array, Var(POINTER, array.name), self._strides()[1] * size, block),)
        return block


def _filled(stores: Sequence[Use], dimension: int, flow: Flow) -> Interval:
    box = footprint(stores, dimension, flow.is_known)
    assert box
    return box
