"""Draws a tiling as a row of boxes. Each is cut into parts, and the coloured part is the next box, enlarged."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from xml.etree.ElementTree import Element

from mdhcc.page.markup import picture, points, tag
from mdhcc.page.tiling import ONE, Box, Extent, Kind, Tiling

LEGEND = (
    "In a drawing, the filled part of each box is the next box, enlarged. "
    "Dashed cuts are only a sketch: their number depends on the run-time sizes, or is too large to draw."
)

_TITLES = {
    Kind.SPACE: "All iterations",
    Kind.THREAD: "A thread's block",
    Kind.CACHE: "Cache tile",
    Kind.REGISTER: "Register tile",
    Kind.VECTOR: "Vector",
}
_SKETCHED_PARTS = {Kind.THREAD: 2, Kind.CACHE: 3, Kind.REGISTER: 4, Kind.VECTOR: 4}
"""Where the true number is unknown, or too large to draw. Single iterations are sketched as `_LAYERS`."""
_LAYERS, _MOST_PARTS = 8, 64

_MARGIN, _WIDTH, _HEIGHT, _ROW = 18, 100, 80, 12
_DEPTH = 36, -30
_SHORT_LABEL = 2
"""Up to this length, a label is easier to read upright than along its edge."""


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
    """Oblique, with the lower left corner at the origin. It takes fractions: across, down, and into the page."""

    height: float
    is_solid: bool

    @staticmethod
    def of(box: Box, axes: Sequence[str]) -> _Projection:
        extents = [box.extents[loop] for loop in axes] + [ONE, ONE]
        down, into = extents[1:3]
        return _Projection(min(_HEIGHT, _ROW * down.count) if down.count else _HEIGHT, is_solid=into != ONE)

    def __call__(self, across: float, down: float, into: float) -> tuple[float, float]:
        return across * _WIDTH + into * _DEPTH[0], (down - 1) * self.height + into * _DEPTH[1]

    @property
    def view(self) -> tuple[float, float, float, float]:
        """With room for the labels."""
        top = self(0, 0, self.is_solid)[1] - 1
        return -_MARGIN, top, _MARGIN + _WIDTH + _DEPTH[0] + _MARGIN / 2, _MARGIN - top

    def faces(self, across: float = 1, down: float = 1, into: float = 1) -> Iterator[Element]:
        """What shows of a part of that size, in the box's first corner."""
        yield self._face("front", (0, 0, 0), (across, 0, 0), (across, down, 0), (0, down, 0))
        if self.is_solid:
            yield self._face("top", (0, 0, 0), (across, 0, 0), (across, 0, into), (0, 0, into))
        if self.is_solid and across == 1:
            yield self._face("side", (1, 0, 0), (1, 0, into), (1, down, into), (1, down, 0))

    def seam(self, axis: int, at: float) -> str:
        """Where a cut through that axis meets the faces that show."""
        back = int(self.is_solid)
        corners: list[list[tuple[float, float, float]]] = [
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
    project = _Projection.of(box, tiling.axes)
    shapes = [tag("g.whole", project.faces())]
    if part:
        cuts = [_cut(box.extents[loop], part.extents[loop], part.kind) for loop in tiling.axes]
        shapes.append(tag(f"g.part.{part.kind}", project.faces(*(1 / cut.parts for cut in cuts))))
    else:
        cuts = [_cut(box.extents[tiling.axes[0]], ONE, box.kind)] if box.kind is Kind.VECTOR else []
    title, sizes = _TITLES[box.kind], _sizes(box, tiling)
    svg = picture(project.view, title, shapes, _seams(cuts, project), _labels(box, tiling.axes, project))
    return tag(f"figure.{box.kind}", svg, tag("figcaption", tag("b", title), tag("span.note", sizes)))


def _cut(whole: Extent, part: Extent, kind: Kind) -> _Cut:
    if whole == part:
        return _Cut()
    parts = whole.over(part)
    if parts and parts <= _MOST_PARTS:
        return _Cut(max(parts, 1))
    return _Cut(_LAYERS if part == ONE else _SKETCHED_PARTS[kind], is_sketched=True)


def _seams(cuts: Sequence[_Cut], project: _Projection) -> Iterator[Element]:
    for axis, cut in enumerate(cuts):
        seams = (tag("polyline", points=project.seam(axis, at)) for at in cut.places)
        yield tag("g.seams.sketched" if cut.is_sketched else "g.seams", seams)


def _labels(box: Box, axes: Sequence[str], project: _Projection) -> Iterator[Element]:
    slope = math.degrees(math.atan2(_DEPTH[1], _DEPTH[0]))
    edges = [(project(0.5, 1, 0), 0, 9, 0), (project(0, 0.5, 0), -9, 0, -90), (project(1, 1, 0.5), 6, 8, slope)]
    for loop, ((x, y), right, down, angle) in zip(axes, edges, strict=False):
        if (extent := box.extents[loop]) != ONE:
            text = loop if extent.count is None else f"{loop}: {extent.label}"
            turn = round(angle) if len(text) > _SHORT_LABEL else 0
            yield tag("text", text, y=4, transform=f"translate({points([(x + right, y + down)])}) rotate({turn})")


def _sizes(box: Box, tiling: Tiling) -> str:
    """Also of the loops that are not drawn."""
    if box.kind is Kind.SPACE:
        return ", ".join(tiling.loops)
    if box.kind is Kind.THREAD:
        return f"a share of {', '.join(tiling.parallel)}"
    if box.kind is Kind.VECTOR:
        return f"{tiling.lanes or ''} lanes along {tiling.vector}".lstrip()
    loops = [*tiling.unrolled, tiling.vector] if box.kind is Kind.REGISTER else tiling.loops
    sizes = (f"{loop}: {extent.label}" for loop, extent in box.extents.items() if extent.count and loop in loops)
    return ", ".join(size.replace(" ", "\N{NO-BREAK SPACE}") for size in sizes)
