r"""`diamond(t)`: tiles in time for sweeps whose points are independent, with a start that all threads make at once.

t ^   \ 1 /     \ 1 /       Time is cut into blocks. In each, two families of hyperplanes lean towards each
  | 0  \ /   0   \ /  0     other along the first axis. Each thread takes a trapezoid (0), and then a wedge (1).
  +--------------------> y  It walks them in skewed tiles that fit its cache.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.commands.arguments import MAX_TILE
from mdhcc.polyhedral.machine import CACHE_BYTES, THREADS
from mdhcc.polyhedral.model.expressions import Op, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum, minimum, polynomial
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, SharedLoop
from mdhcc.polyhedral.restructuring.bands import Hyperplane, shifted, span
from mdhcc.polyhedral.restructuring.clipping import within
from mdhcc.polyhedral.restructuring.effort import GRAIN, effort
from mdhcc.polyhedral.restructuring.instances import budgeted
from mdhcc.polyhedral.restructuring.rings import in_halves
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting
from mdhcc.polyhedral.restructuring.sweeps import Axis, Sweeps
from mdhcc.polyhedral.restructuring.tiles import Tiles, covering, in_waves

_LEAN = (256, 64, 12)
"""How far a tile leans over its height, on grids of one, two and more dimensions."""
_STEP_BYTES = 24 * 1024
"""What one step of a tile in one or two dimensions touches, so that the next finds it in the first cache."""
_ROW_BYTES = (4 * 1024, 12 * 1024)
"""What the longest row of a tile touches, in two and in more dimensions."""
_LAYERS = 4
"""The fewest along the first axis."""
_TENTHS_FILLED = 6
"""Of the second cache."""
_STEEPEST_MIRROR = 3
_WINDOW = 9
_MOST_STEPS = 4096
_SIDES = {1: ("columns",), 2: ("rows", "columns"), 3: ("planes", "rows", "columns")}


def is_stencil(loop: For, site: Site, setting: Setting) -> bool:
    """Whether the loop steps through sweeps over one grid, none of them bound by long reductions."""
    inner = find(loop.body, For)
    sums = [each for each in inner if each.combine is Combine.REDUCE]
    sweeps = [each for each in inner if each.combine is Combine.CONCATENATE]
    steady = all(loop.counter not in each.extent.variables for each in inner)
    short = all((each.extent.value or math.inf) <= _WINDOW for each in sums)
    is_inner = any(each.combine is not Combine.SERIAL or isinstance(each, SharedLoop) for each in site.loops)
    return loop.combine is Combine.SERIAL and len(sweeps) > 2 * is_inner and steady and short


def diamond(loop: For, site: Site, setting: Setting) -> Restructured:
    with budgeted():
        sweeps = Sweeps(loop, site)
        if len(sweeps.axes) < len(sweeps.grid) and (halved := in_halves(loop, setting)):
            sweeps = Sweeps(halved, site)
        axes = sweeps.by_stride()
        if not axes or len(axes) < len(sweeps.grid):
            raise InapplicableError("its dependences reach arbitrarily far across the grid")
        if any(axis.loop.combine is not Combine.CONCATENATE for axis in axes):
            raise InapplicableError("the points of a sweep depend on each other")
        mirror = _mirror(axes[0], sweeps)
    planes = ", ".join(str(axis.plane[sweeps.main]) for axis in axes)
    why = f"tiles between the hyperplanes {loop.counter}, {planes} keep the grid in cache for several steps"
    return Restructured(_tiled(sweeps, axes, mirror, setting), why)


def _mirror(axis: Axis, sweeps: Sweeps) -> Hyperplane:
    """A hyperplane that leans the other way."""
    temporal = {loop.counter for loop in find(sweeps.loop, For) if loop.combine is Combine.SERIAL}
    timing = {
        unit: polynomial(term for term in value.terms if temporal.intersection(term[0]))
        for unit, value in axis.plane.items()
    }
    for factor in range(_STEEPEST_MIRROR + 1):
        candidate = {
            unit: (2 + factor) * timing[unit] + factor * sweeps.time[unit] - value + value.constant
            for unit, value in axis.plane.items()
        }
        if found := shifted(candidate, sweeps.instances):
            return found
    raise InapplicableError("its dependences reach arbitrarily far across the grid")


def _tiled(sweeps: Sweeps, axes: Sequence[Axis], mirror: Hyperplane, setting: Setting) -> Block:
    first, rank = axes[0], min(len(axes), len(_LEAN))
    slope = max(axis.slope for axis in axes)
    height = max(_LEAN[rank - 1] // max(slope, 1), 2)
    height = setting.option("steps", height, _MOST_STEPS) or height
    time = Tiles.of(sweeps.time, span(sweeps.time), index(height), height, setting)
    during = sweeps.during(time.slab.start, time.slab.stop)

    threads = setting.counter("team")
    work = effort((sweeps.loop,), setting.machine) // maximum(time.count, 1)
    choosing = Assign(threads, maximum(minimum(work // (2 * GRAIN), THREADS, first.extent), 1))
    reaches = [(plane, span(plane, during)) for plane in (first.plane, mirror)]
    whole = maximum(*(stop - start for _, (start, stop) in reaches))  # one thread needs no wedges
    width = index(select(compare(Op.EQUAL, threads, 1), whole, covering(first.extent, threads)))
    rising, falling = (Tiles.sized(plane, reach, width, setting) for plane, reach in reaches)
    nearest, beyond = span({unit: first.plane[unit] + mirror[unit] for unit in mirror}, during)
    origin = rising.first + falling.first
    waves = (nearest - origin + 1 - rising.size) // rising.size, (beyond - 1 - origin) // rising.size + 1

    sizes = _cache_tiles(axes, slope * height, sweeps.point_bytes)
    for number, name in enumerate(_SIDES.get(len(axes), ())):
        if size := setting.option(name, 2 * sizes[number][1], MAX_TILE):
            sizes[number] = index(size), min(size, sizes[number][1])
    part = (
        maximum(rising.slab.start, nearest - falling.slab.stop + 1),
        minimum(rising.slab.stop, beyond - falling.slab.start),
    )
    spans = [part, *(span(axis.plane, during) for axis in axes[1:])]
    tiles = [Tiles.of(a.plane, each, *size, setting) for a, each, size in zip(axes, spans, sizes, strict=True)]
    body = within([time.slab, *(each.slab for each in tiles), falling.slab], sweeps.instances.parts, setting)
    for each in tiles:
        body = each.in_order(body, setting)
    body = in_waves((falling, rising), waves, tiles[0].sizing + body, index(threads), setting)
    sizing = tuple(statement for each in (rising, falling, *tiles[1:]) for statement in each.sizing)
    return (*time.sizing, choosing, *time.in_order(sizing + body, setting))


def _cache_tiles(axes: Sequence[Axis], lean: int, point_bytes: int) -> list[tuple[Poly, int]]:
    """The most that a tile may have along each axis, and what it typically has. It slides along the first."""
    if len(axes) == 1:
        return [(index(_STEP_BYTES // point_bytes), _STEP_BYTES // point_bytes // 2)]
    longest = max(_ROW_BYTES[len(axes) > 2] // point_bytes, 64)
    row = minimum(axes[-1].extent, longest)
    if len(axes) == 2:
        columns = _widened_if_whole(row, axes[-1], lean)
        return [(maximum(index(_STEP_BYTES) // (row * point_bytes), _LAYERS), 6), (columns, min(longest, 256))]
    rows = index(CACHE_BYTES) * _TENTHS_FILLED // 10 // (row * point_bytes)
    sizes = [(row + lean, 256)]
    for axis in reversed(axes[1:-1]):
        size = minimum(maximum(rows // (_LAYERS + lean), lean), axis.extent)
        sizes.insert(0, (_widened_if_whole(size, axis, lean), 16))
        rows //= size
    return [(maximum(rows - lean, _LAYERS), _LAYERS), *sizes]


def _widened_if_whole(size: Poly, axis: Axis, lean: int) -> Poly:
    """A tile that spans its axis must go on spanning it as it leans."""
    return size + index(select(compare(Op.EQUAL, size, axis.extent), index(lean), index(0)))
