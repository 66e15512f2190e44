"""Draws a tiling as a row of boxes. Each is cut into parts, and the coloured part is the next box, enlarged."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from xml.etree.ElementTree import Element

from mdhcc.page.markup import picture, points, tag
from mdhcc.page.tiling import ALL, ONE, Box, Extent, Kind, Tiling

_TITLES = {
    Kind.SPACE: "All iterations",
    Kind.THREAD: "A thread's block",
    Kind.CACHE: "Cache tile",
    Kind.REGISTER: "Register tile",
    Kind.VECTOR: "Vector",
}
_SKETCHED_PARTS = {Kind.THREAD: 2, Kind.CACHE: 3}
"""Where the true number is unknown, or too large to draw. Other kinds get `_SMALL_PARTS`."""
_SMALL_PARTS, _MOST_PARTS = 5, 64

_PICTURE = 160, 132
_LEFT, _BOTTOM = 18, 114
_WIDTH, _HEIGHT, _ROW = 96, 80, 12
_DEPTH = 34, -28


@dataclass(frozen=True)
class _Cut:
    """Of one edge of a box."""

    parts: float = 1
    is_sketched: bool = False

    @property
    def places(self) -> list[float]:
        return [number / self.parts for number in range(1, math.ceil(self.parts))]


@dataclass(frozen=True)
class _Projection:
    """Oblique. Coordinates run from 0 to 1: across, down, and into the page."""

    height: float
    is_solid: bool

    def __call__(self, across: float, down: float, into: float) -> tuple[float, float]:
        top = _BOTTOM - self.height
        return _LEFT + across * _WIDTH + into * _DEPTH[0], top + down * self.height + into * _DEPTH[1]

    def faces(self, across: float, down: float, into: float) -> Iterator[Element]:
        """What shows of a part of that size, in the box's first corner."""
        yield self._face("front", (0, 0, 0), (across, 0, 0), (across, down, 0), (0, down, 0))
        if self.is_solid:
            yield self._face("top", (0, 0, 0), (across, 0, 0), (across, 0, into), (0, 0, into))
        if self.is_solid and across == 1:
            yield self._face("side", (1, 0, 0), (1, 0, into), (1, down, into), (1, down, 0))

    def seam(self, axis: int, at: float) -> str:
        """Where a cut through that axis meets the faces that show."""
        back = int(self.is_solid)
        corners = [
            [(at, 1, 0), (at, 0, 0), (at, 0, back)],
            [(0, at, 0), (1, at, 0), (1, at, back)],
            [(0, 0, at), (1, 0, at), (1, 1, at)],
        ]
        return points(self(*corner) for corner in corners[axis])

    def _face(self, name: str, *corners: tuple[float, float, float]) -> Element:
        return tag(f"polygon.{name}", points=points(self(*corner) for corner in corners))


def drawing(tiling: Tiling) -> Element:
    panels = (_panel(box, part, tiling) for box, part in zip_longest(tiling.boxes, tiling.boxes[1:]))
    return tag("div.tiles", panels)


def _panel(box: Box, part: Box | None, tiling: Tiling) -> Element:
    extents = [box.extents[loop] for loop in tiling.axes]
    _, down, into = [*extents, ONE, ONE][:3]
    project = _Projection(min(_HEIGHT, _ROW * (down.count or _HEIGHT)), is_solid=into != ONE)
    shapes = [tag("g.whole", project.faces(1, 1, 1))]
    if part:
        cuts = [_cut(box.extents[loop], part.extents[loop], part.kind) for loop in tiling.axes]
        shapes.append(tag(f"g.part.{part.kind}", project.faces(*[*(1 / cut.parts for cut in cuts), 1, 1][:3])))
    else:
        cuts = [_cut(extents[0], ONE, box.kind)] if box.kind is Kind.VECTOR else []
    title, sizes = _TITLES[box.kind], _sizes(box, tiling)
    svg = picture(*_PICTURE, f"{title}: {sizes}", shapes, _seams(cuts, project), _labels(box, tiling.axes, project))
    return tag(f"figure.{box.kind}", svg, tag("figcaption", tag("b", title), tag("span.note", sizes)))


def _cut(whole: Extent, part: Extent, kind: Kind) -> _Cut:
    if whole == part:
        return _Cut()
    parts = whole.over(part)
    if parts and parts <= _MOST_PARTS:
        return _Cut(max(parts, 1))
    return _Cut(_SKETCHED_PARTS.get(kind, _SMALL_PARTS), is_sketched=True)


def _seams(cuts: Sequence[_Cut], project: _Projection) -> Iterator[Element]:
    for axis, cut in enumerate(cuts):
        seams = (tag("polyline", points=project.seam(axis, at)) for at in cut.places)
        yield tag("g.seams.sketched" if cut.is_sketched else "g.seams", seams)


def _labels(box: Box, axes: Sequence[str], project: _Projection) -> Iterator[Element]:
    """Each runs along its edge."""
    slope = math.degrees(math.atan2(_DEPTH[1], _DEPTH[0]))
    edges = [(project(0.5, 1, 0), 0, 13), (project(0, 0.5, 0), -90, -5), (project(1, 1, 0.5), slope, 13)]
    for loop, (middle, angle, offset) in zip(axes, edges, strict=False):
        if (extent := box.extents[loop]) != ONE:
            text = loop if extent.count is None else f"{loop}: {extent.label}"
            yield tag("text", text, y=offset, transform=f"translate({points([middle])}) rotate({angle:.0f})")


def _sizes(box: Box, tiling: Tiling) -> str:
    """Also of the loops that are not drawn."""
    if box.kind is Kind.SPACE:
        return ", ".join(tiling.loops)
    if box.kind is Kind.THREAD:
        return f"a share of {', '.join(tiling.parallel)}"
    if box.kind is Kind.VECTOR:
        return f"{tiling.lanes or 'all'} lanes along {tiling.vector}"
    hidden = ONE if box.kind is Kind.REGISTER else ALL
    sizes = (f"{extent.label} of {loop}" for loop, extent in box.extents.items() if extent.count and extent != hidden)
    return " \N{MULTIPLICATION SIGN} ".join(sizes)
