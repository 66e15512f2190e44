"""One step of a product on tensor cores. The cuts give each lane just the elements that the hardware gives it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mdhcc.backends.gpu.coordinates import Side
from mdhcc.backends.gpu.copying import Staged
from mdhcc.backends.gpu.ir import (
    ITEM,
    LOCAL_MEMORY,
    GroupProducts,
    LoadFragments,
    SwizzledMatrix,
    WarpProduct,
    digit,
    element_at,
)
from mdhcc.polyhedral.gpu.legality import INSTRUCTION_DEPTH
from mdhcc.polyhedral.gpu.mapping import Staging
from mdhcc.polyhedral.gpu.products import Format
from mdhcc.polyhedral.gpu.tiles import CHUNK, SWIZZLED_ROW
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import UINT32, UINT64
from mdhcc.polyhedral.model.statements import Block, Statement

_ROWS = 8
"""Of the matrices that fragments consist of."""


@dataclass(frozen=True)
class TensorStep:
    staging: Staging
    columns: Side
    rows: Side
    left: Staged
    right: Staged
    formats: tuple[Format, ...]
    total: Callable[[int, int, int], Var]
    """By the row's copy, the column's copy and the step of its run."""
    names: Names

    def by_warps(self) -> Block:
        block: list[Statement] = []
        for depth in self._depths:
            lefts = [self._fragments(self.left, self.rows, copy, depth) for copy in range(0, self.rows.cut.copies, 2)]
            rights = [self._fragments(self.right, self.columns, c, depth) for c in range(0, self.columns.cut.copies, 2)]
            block += lefts + rights
            for row, left in enumerate(lefts):
                for column in range(self.columns.cut.copies):
                    right = rights[column // 2].words[column % 2 * 2 :][:2]
                    block.append(WarpProduct(self._block(2 * row, [column]), left.words, right, self.formats))
        return tuple(block)

    def by_groups(self) -> Block:
        first_row = digit(ITEM, 128, None) * 64
        pairs = (
            (self._matrix(self.left, first_row, at), self._matrix(self.right, index(0), at)) for at in self._depths
        )
        return (GroupProducts(self._block(0, range(self.columns.cut.copies)), tuple(pairs), self.formats),)

    @property
    def _depths(self) -> range:
        return range(0, self.staging.depth, INSTRUCTION_DEPTH // self.left.tile.source.type.size)

    def _block(self, row: int, columns: Sequence[int]) -> tuple[Var, ...]:
        return tuple(self.total(row + half, column, step) for column in columns for half in (0, 1) for step in (0, 1))

    def _is_transposed(self, factor: Staged) -> bool:
        return self.staging.loop not in factor.tile.axes[0].loops

    def _fragments(self, factor: Staged, side: Side, copy: int, depth: int) -> LoadFragments:
        """Two matrices across by two deep. The left factor's go across first, and the right one's deep."""
        row, low, high = digit(ITEM, 1, _ROWS), digit(ITEM, _ROWS, 2), digit(ITEM, 2 * _ROWS, 2)
        across, deep = (low, high) if factor is self.left else (high, low)
        across = (side.warp * side.cut.copies + copy + across) * _ROWS
        deep = deep * (CHUNK // factor.tile.source.type.size) + depth
        transposed = self._is_transposed(factor)
        start = factor.at([across, deep + row] if transposed else [deep, across + row])
        words = tuple(self.names.variable("fragment", UINT32) for _ in range(4))
        return LoadFragments(words, start, transposed, self.formats[factor is self.right])

    def _matrix(self, factor: Staged, across: Poly, depth: int) -> SwizzledMatrix:
        value_type, transposed = factor.tile.source.type, self._is_transposed(factor)
        if transposed:
            offset = across * (factor.panel_bytes * value_type.size // SWIZZLED_ROW) + depth * SWIZZLED_ROW
        else:
            offset = across * SWIZZLED_ROW + depth * value_type.size
        start = element_at(LOCAL_MEMORY, value_type, factor.start + offset)
        return SwizzledMatrix(UINT64, start, factor.panel_bytes, transposed)
