"""A schedule as boxes of iterations, each a part of the one before."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import takewhile, zip_longest

from mdhcc.page.markup import Fields, counted


class Kind(StrEnum):
    """Also the names of their colours in the style sheet."""

    SPACE = "space"
    THREAD = "thread"
    CACHE = "cache"
    REGISTER = "register"
    VECTOR = "vector"


@dataclass(frozen=True)
class Extent:
    """A box's length along one loop."""

    label: str
    count: int | None = None
    """None if it depends on the sizes at run time."""
    in_vectors: bool = False
    """The count is of vectors with an unknown number of lanes, not of iterations."""

    @staticmethod
    def of(count: int) -> Extent:
        return Extent(str(count), count)

    def over(self, part: Extent) -> float | None:
        """How many such parts it holds, if that is known."""
        return self.count / part.count if self.count and part.count and self.in_vectors == part.in_vectors else None


ALL, SHARE, ONE = Extent("all"), Extent("share"), Extent.of(1)


@dataclass(frozen=True)
class Box:
    kind: Kind
    extents: Mapping[str, Extent]


@dataclass(frozen=True)
class Tiling:
    levels: Sequence[tuple[str, int | None]]
    parallel: Sequence[str]
    vector: str | None
    unrolled: Mapping[str, int]
    lanes: int | None

    @staticmethod
    def of(version: Fields) -> Tiling:
        """Only mdhcc's own choices have reasons that count the lanes."""
        shape, lanes = version["shape"], re.search(r"(\d+) lanes run over", version["why"])
        levels = [(level["loop"], level["tile"]) for level in shape["levels"]]
        return Tiling(levels, shape["parallel"], shape["vector"], shape["unrolled"], int(lanes[1]) if lanes else None)

    @cached_property
    def loops(self) -> list[str]:
        return [loop for loop, tile in self.levels if tile is None]

    @cached_property
    def axes(self) -> list[str]:
        """The loops to draw across, down and into the page: the lanes, and then those that are cut the most."""

        def interest(loop: str) -> tuple[int, int]:
            tiles, copies = len(self._tiles(loop)), self.unrolled.get(loop, 1)
            return 3 * tiles + (loop in self.parallel) + 2 * (copies > 1), copies

        across = self.vector or self.loops[-1]
        others = sorted((loop for loop in reversed(self.loops) if loop != across), key=interest, reverse=True)
        return [across, *sorted(others[:2], key=lambda loop: (loop not in self.unrolled, self.loops.index(loop)))]

    @cached_property
    def boxes(self) -> list[Box]:
        boxes = [Box(Kind.SPACE, dict.fromkeys(self.loops, ALL))]
        for kind, changes in self._cuts():
            boxes.append(Box(kind, {**boxes[-1].extents, **changes}))
        return boxes

    def order(self) -> Iterator[tuple[Kind, str]]:
        """The loops that result, outermost first."""
        for depth, (loop, tile) in enumerate(self.levels):
            if self.parallel and depth == self._grid_depth():
                yield Kind.THREAD, f"{', '.join(self.parallel)} in threads"
            if tile:
                yield Kind.CACHE, f"{loop} by {tile}"
            elif (step := self._step(loop)) != ONE:
                yield Kind.REGISTER if loop in self.unrolled else Kind.VECTOR, f"{loop} by {step.label}"
            else:
                yield Kind.SPACE, loop

    def _grid_depth(self) -> int:
        """Each thread runs through its own tiles, but a level of iterations further out may order all threads."""
        outside = takewhile(lambda level: level[0] not in self.parallel, self.levels)
        return max((depth for depth, (_, tile) in enumerate(outside, 1) if tile is None), default=0)

    def _cuts(self) -> Iterator[tuple[Kind, Mapping[str, Extent]]]:
        if self.parallel:
            yield Kind.THREAD, dict.fromkeys(self.parallel, SHARE)
        for sizes in zip_longest(*map(self._tiles, self.loops)):
            yield Kind.CACHE, {loop: Extent.of(size) for loop, size in zip(self.loops, sizes, strict=True) if size}
        if self.unrolled:
            yield Kind.REGISTER, {loop: self._step(loop) for loop in self.loops}
        if self.vector:
            yield Kind.VECTOR, {**dict.fromkeys(self.loops, ONE), self.vector: self._vectors(1)}

    def _tiles(self, loop: str) -> list[int]:
        return [tile for name, tile in self.levels if name == loop and tile]

    def _step(self, loop: str) -> Extent:
        copies = self.unrolled.get(loop, 1)
        return self._vectors(copies) if loop == self.vector else Extent.of(copies)

    def _vectors(self, count: int) -> Extent:
        return Extent.of(count * self.lanes) if self.lanes else Extent(counted(count, "vector"), count, in_vectors=True)
