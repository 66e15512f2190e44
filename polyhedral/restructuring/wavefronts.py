"""`wavefront(i)`: threads for a nest with no independent loop. They share the tiles along an antidiagonal."""

from __future__ import annotations

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.machine import CACHE_BYTES, THREADS
from mdhcc.polyhedral.model.expressions import Op, select
from mdhcc.polyhedral.model.indices import compare, index, maximum, minimum
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, SharedLoop
from mdhcc.polyhedral.restructuring.bands import span
from mdhcc.polyhedral.restructuring.clipping import within
from mdhcc.polyhedral.restructuring.effort import GRAIN, effort
from mdhcc.polyhedral.restructuring.instances import budgeted
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in
from mdhcc.polyhedral.restructuring.staggering import scalar_rows
from mdhcc.polyhedral.restructuring.sweeps import Axis, Sweeps
from mdhcc.polyhedral.restructuring.tiles import Tiles, covering, in_waves

_STEPS = 8
"""Of a loop around the two that the waves cross, in one tile."""
_COLUMNS_PER_THREAD = 2
_ROWS_PER_COLUMN = 8
"""Tiles down for each tile across, so that most waves are full."""
_MOST_TILES = 1024
_GRAINS = 8
"""What a tile should hold."""


def has_no_independent_loop(loop: For, site: Site, setting: Setting) -> bool:
    """Among its first two levels."""
    inner = [statement for statement in loop.body if isinstance(statement, For)]
    deepest = max(inner, key=lambda each: len(find(each, For)), default=None)
    is_inner = any(each.combine is not Combine.SERIAL or isinstance(each, SharedLoop) for each in site.loops)
    return not is_inner and deepest is not None and loop.combine is deepest.combine is Combine.SERIAL


def wavefront(loop: For, site: Site, setting: Setting) -> Restructured:
    with budgeted():
        sweeps = Sweeps(loop, site, deepest=_serial_depth(loop))
    axes = sweeps.axes
    if not axes or axes[0].loop is not sweeps.grid[0]:
        raise InapplicableError("its dependences reach arbitrarily far back in the loop inside")
    in_time = len(axes) > 1 and axes[1].loop is sweeps.grid[1]
    if not in_time:
        first, stop = span(sweeps.time)
        axes = [Axis(loop, sweeps.time, 0, maximum(stop - first, 1)), *axes]
    block = _in_waves(sweeps, axes[0], axes[1], in_time, setting)
    planes = " and ".join(str(axis.plane[sweeps.main]) for axis in axes[:2])
    why = f"threads share waves of tiles between the hyperplanes {planes}"
    return Restructured(block, why, counters_in(block))


def _serial_depth(loop: For) -> int:
    inner = (each for each in loop.body if isinstance(each, For) and each.combine is Combine.SERIAL)
    return 1 + max(map(_serial_depth, inner), default=0)


def _in_waves(sweeps: Sweeps, down: Axis, across: Axis, in_time: bool, setting: Setting) -> Block:
    steps = (setting.option("steps", _STEPS, _MOST_TILES) or _STEPS) if in_time else 1
    shares = setting.option("shares", _COLUMNS_PER_THREAD, _MOST_TILES) or _COLUMNS_PER_THREAD
    time = Tiles.of(sweeps.time, span(sweeps.time), index(steps), None, setting) if in_time else None
    during = sweeps.during(time.slab.start, time.slab.stop) if time else []
    work, threads, columns, rows = map(setting.counter, ("work", "team", "columns", "rows"))
    whole = effort((sweeps.loop,), setting.machine) // (maximum(time.count, 1) if time else 1)
    # A team of n needs a few n columns, and many times as many rows.
    grains = index(work) // (GRAIN * _GRAINS)
    team = maximum(minimum(THREADS, grains // index(THREADS) // shares // 2, down.extent), 1)
    if any(each.combine is not Combine.SERIAL for each in find(sweeps.main.body, For)):
        # Where one point has work for all threads, the nests in it share that more evenly.
        points = down.extent * across.extent * steps
        team = index(select(compare(Op.GREATER, work, points * THREADS * GRAIN * _GRAINS), index(1), team))
    is_alone = compare(Op.EQUAL, threads, 1)
    fitting = covering(across.extent * sweeps.point_bytes * 64, CACHE_BYTES) if time else index(1)
    choosing = (
        Assign(work, whole),
        Assign(threads, team),
        Assign(
            columns,
            maximum(
                index(select(is_alone, index(1), index(threads) * shares)),
                covering(fitting, threads) * threads,
            ),
        ),
        Assign(rows, maximum(minimum(grains // columns, index(columns) * _ROWS_PER_COLUMN), 1)),
    )
    spans = [span(axis.plane, during) for axis in (down, across)]
    group = scalar_rows(sweeps.main.body, setting.machine)
    height = covering(covering(spans[0][1] - spans[0][0], rows), group) * group
    height = index(
        select(compare(Op.GREATER_EQUAL, down.extent, index(rows) * group), height, covering(down.extent, rows))
    )
    tiles = (
        Tiles.sized(down.plane, spans[0], height, setting),
        Tiles.sized(across.plane, spans[1], covering(spans[1][1] - spans[1][0], columns), setting),
    )
    body = within([each.slab for each in (time, *tiles) if each], sweeps.instances.parts, setting)
    block = tiles[0].sizing + tiles[1].sizing + in_waves(tiles, None, body, index(threads), setting)
    return (*time.sizing, *choosing, *time.in_order(block, setting)) if time else choosing + block
