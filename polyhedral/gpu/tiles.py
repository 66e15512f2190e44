"""The box of an array that a work-group reads in one step, and how it lies in local memory."""

from __future__ import annotations

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace

from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.statements import For

CHUNK = 16
"""In bytes: the widest access, and the width of the banks that it meets."""
SWIZZLED_ROW = 128


@dataclass(frozen=True)
class Axis:
    """Loops whose steps overlap in memory, like those of an image and of a filter, share one."""

    stride: Poly
    """In the source, in bytes."""
    steps: tuple[tuple[For, int], ...]
    """How far each loop moves along it."""
    extent: int

    @property
    def loops(self) -> list[For]:
        return [loop for loop, _ in self.steps]


@dataclass(frozen=True)
class Tile:
    name: str
    """Of the operand, as commands spell it."""
    source: Element
    axes: tuple[Axis, ...]
    """As they lie in local memory, the contiguous one first."""
    swizzled: bool = False
    """It has two axes, and the layout that `wgmma` reads: panels of 128-byte rows, whose chunks are permuted."""

    @property
    def contiguous(self) -> For:
        return self.axes[0].loops[0]

    @property
    def is_straight(self) -> bool:
        """Whether its rows are contiguous in the source too."""
        return self.axes[0].stride.value == self.source.type.size

    @property
    def pitches(self) -> list[int]:
        """Of each axis, in bytes. A row is an odd number of chunks long, so that eight rows meet in no bank."""
        size = self.source.type.size
        chunks = math.ceil(self.axes[0].extent * size / CHUNK)
        pitches = [size, (chunks if self.swizzled else chunks | 1) * CHUNK]
        for axis in self.axes[1:]:
            pitches.append(pitches[-1] * axis.extent)
        return pitches

    @property
    def bytes(self) -> int:
        return self.pitches[-1]

    def along(self, loop: For) -> Tile:
        """With this loop's axis contiguous."""
        return replace(self, axes=tuple(sorted(self.axes, key=lambda axis: loop not in axis.loops)))


def tile_of(name: str, source: Element, spans: Mapping[For, int], reduced: Set[For]) -> Tile:
    """`spans` are the iterations of each loop in one step. The source is affine in them all."""
    slopes = {loop: source.offset.slope(loop.counter) or index(0) for loop, span in spans.items() if span > 1}
    axes: list[Axis] = []
    for loop in sorted((loop for loop in slopes if slopes[loop].terms), key=lambda loop: _magnitude(slopes[loop])):
        for number, axis in enumerate(axes):
            step = slopes[loop].terms[0][1] // axis.stride.terms[0][1]
            continues = step == axis.extent and reduced >= {loop, *axis.loops}
            if slopes[loop] == axis.stride * step and (0 < step < axis.extent or continues):
                axes[number] = Axis(axis.stride, (*axis.steps, (loop, step)), axis.extent + step * (spans[loop] - 1))
                break
        else:
            axes.append(Axis(slopes[loop], ((loop, 1),), spans[loop]))
    return Tile(name, source, tuple(axes))


def _magnitude(slope: Poly) -> tuple[int, int]:
    monomial, coefficient = slope.terms[0]
    return len(monomial), abs(coefficient)
