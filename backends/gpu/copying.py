"""A tile in local memory: where its elements lie, and how a work-group fills it together."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mdhcc.backends.gpu.ir import ITEM, LOCAL_MEMORY, Copy, IsAligned, Swizzled, Unrolled, digit, element_at
from mdhcc.polyhedral.gpu.tiles import CHUNK, SWIZZLED_ROW, Tile
from mdhcc.polyhedral.model.expressions import TRUE, Const, Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, TRUTH
from mdhcc.polyhedral.model.statements import Assign, Block, If, Statement, guarded

_SECTOR = 32
"""The bytes that memory delivers at once."""


@dataclass(frozen=True)
class Staged:
    tile: Tile
    start: Poly
    """In local memory."""

    def at(self, positions: Sequence[Poly]) -> Element:
        """By its position on each axis."""
        tile = self.tile
        if not tile.swizzled:
            offset = sum((position * pitch for position, pitch in zip(positions, tile.pitches, strict=False)), index(0))
            return element_at(LOCAL_MEMORY, tile.source.type, self.start + offset)
        column, row = positions[0] * tile.source.type.size, positions[1]
        within = Swizzled(INDEX, row * SWIZZLED_ROW + digit(column, 1, SWIZZLED_ROW))
        panel = digit(column, SWIZZLED_ROW, tile.pitches[1] // SWIZZLED_ROW)
        return element_at(LOCAL_MEMORY, tile.source.type, self.start + panel * self.panel_bytes + within)

    def positions(self, iterations: Mapping[Var, Poly]) -> list[Poly]:
        """The iterations count from the tile's first."""
        return [sum((iterations[loop.counter] * step for loop, step in a.steps), index(0)) for a in self.tile.axes]

    @property
    def panel_bytes(self) -> int:
        return self.tile.axes[1].extent * SWIZZLED_ROW


@dataclass(frozen=True)
class Filling:
    """Elements past an edge become zero."""

    target: Staged
    origin: Mapping[Var, Poly]
    """The counters at the tile's first element."""
    counts: Mapping[Var, Poly]
    """How many of each loop's iterations in the tile exist."""
    items: int
    asynchronous: bool
    names: Names

    @property
    def _tile(self) -> Tile:
        return self.target.tile

    @property
    def _chunk(self) -> int:
        """Elements that go in one access, if their address allows."""
        count = CHUNK // self._tile.source.type.size
        return count if self._tile.is_straight and self._tile.axes[0].extent % count == 0 else 1

    def is_aligned(self, moves: Sequence[Poly]) -> Expr:
        """That chunks can go whole, also after the origin has moved by any of these many bytes."""
        if self._chunk == 1:
            return TRUE
        strides = (*(axis.stride for axis in self._tile.axes[1:]), *moves)
        return IsAligned(TRUTH, substitute(self._tile.source, self.origin), strides, CHUNK)

    def whole(self) -> Block:
        """For a tile that is aligned, and has no edge."""
        total = math.prod(count for _, count, _ in self._digits)
        if any(count.bit_count() > 1 for _, count, _ in self._digits[:-1]):
            turn = self.names.variable("turn", INDEX)
            number = index(ITEM) + index(turn) * self.items
            copy = guarded(compare(Op.LESS, number, total), (self._copy(self._positions(number), self._chunk),))
            return (Unrolled(turn, index(0), index(math.ceil(total / self.items)), copy),)
        block: Block = ()
        for first in range(0, total, self.items):  # Powers of two: no digit of the sum has a carry.
            positions = [*map(Poly.__add__, self._positions(index(ITEM)), self._positions(index(first)))]
            exists = TRUE if first + self.items <= total else compare(Op.LESS, ITEM, total - first)
            block += guarded(exists, (self._copy(positions, self._chunk),))
        return block

    def ragged(self, aligned: Expr) -> Block:
        number, step = self.names.variable("chunk", INDEX), self.names.variable("step", INDEX)
        first, *others = self._positions(index(number))
        single = [first + step if self._chunk > 1 else first, *others]
        zero = Assign(self.target.at(single), Const(self._tile.source.type, 0))
        block: Block = guarded(self._exists(single), (self._copy(single, 1),), (zero,))
        if self._chunk > 1:
            complete = all_of(aligned, self._exists([first + self._chunk - 1, *others]))
            singly = Unrolled(step, index(0), index(self._chunk), block)
            block = (If(complete, (self._copy([first, *others], self._chunk),), (singly,)),)
        total = math.prod(count for _, count, _ in self._digits)
        return (Unrolled(number, index(ITEM), index(total), block, step=self.items, times=1),)

    @property
    def _digits(self) -> list[tuple[int, int, int]]:
        """Of a chunk's number, the fastest first: the axis, the base, and the positions that one step spans."""
        axes, size = self._tile.axes, self._tile.source.type.size
        digits = [(number, axis.extent, 1) for number, axis in enumerate(axes)]
        dense = [number for number, axis in enumerate(axes) if axis.stride.value == size]
        if not dense or dense[0] == 0:
            return [(0, axes[0].extent // self._chunk, self._chunk), *digits[1:]]
        # To turn a tile, neighbouring items read one sector, and the next ones write to other banks.
        _, extent, _ = digits.pop(dense[0])
        near = math.gcd(extent, _SECTOR // size)
        rows = math.gcd(axes[0].extent, max(self.items // extent, _SECTOR // near))
        turned = [
            (dense[0], near, 1),
            (0, rows, 1),
            (dense[0], extent // near, near),
            (0, axes[0].extent // rows, rows),
        ]
        return [each for each in turned + digits[1:] if each[1] > 1]

    def _positions(self, number: Poly) -> list[Poly]:
        positions, weight = [index(0)] * len(self._tile.axes), 1
        for place, (axis, count, span) in enumerate(self._digits, 1):
            is_top = place == len(self._digits) and number.value is None
            positions[axis] += digit(number, weight, None if is_top else count) * span
            weight *= count
        return positions

    def _exists(self, positions: Sequence[Poly]) -> Expr:
        lasts = self.target.positions({counter: count - 1 for counter, count in self.counts.items()})
        pairs = zip(positions, lasts, self._tile.axes, strict=True)
        return all_of(*(compare(Op.LESS_EQUAL, at, last) for at, last, axis in pairs if last.value != axis.extent - 1))

    def _copy(self, positions: Sequence[Poly], count: int) -> Statement:
        first = substitute(self._tile.source, self.origin)
        moves = (position * axis.stride for position, axis in zip(positions, self._tile.axes, strict=True))
        source, width = replace(first, offset=sum(moves, first.offset), subscripts=()), count * first.type.size
        return Copy(self.target.at(positions), source, width, self.asynchronous and width >= 4)
