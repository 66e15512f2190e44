"""How long one core waits for its caches and its memory under a schedule.

A cache keeps what the loops within some level touch, and so loads once what the loop of that level touches. Data
comes slower in short runs, and such runs, a stride apart, crowd into few of a cache's sets.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.strategies.cycles import Shape
from mdhcc.polyhedral.strategies.profile import Access, Profile
from mdhcc.polyhedral.strategies.sizes import Samples

_LINE, _PAGE = 64, 4096
_CROWDED_RUN = 512
"""What a run at an unknown stride is expected to shut off."""
_STREAMS = 24
"""As many as the prefetchers follow."""
_SHARED_CACHE = 16 << 20
_BYTES_PER_CYCLE = (48, 28, 16)
_RUN_OVERHEAD = (16, 192, 384)
"""In bytes. Like the speeds, for loads into each cache, nearest first."""

Counts = Mapping[str, Samples]


@dataclass(frozen=True)
class Stream:
    """The accesses to an array that move alike."""

    access: Access
    axes: tuple[tuple[str, ...], ...]
    """The dimensions that move it, grouped by slope, with the contiguous ones first."""
    joined: int
    """That many axes lie in one run, provided that all but the last of them are whole."""
    unit: int
    """Bytes for a step along the first axis."""
    spacings: tuple[int, ...]
    """For each axis, how much of a cache each of its runs shuts off, since equal strides meet in the same sets."""
    rows: int
    """How many of its accesses are more than a few elements apart."""


class _Footprint(NamedTuple):
    length: Samples
    """Of a run, in bytes."""
    runs: Samples
    occupied: Samples


def streams_of(profile: Profile) -> list[Stream]:
    groups: dict[object, list[Access]] = {}
    for access in profile.accesses:
        slopes = tuple(access.slope(loop) for loop in profile.nest.loops + access.site.loops)
        groups.setdefault((access.element.array, slopes), []).append(access)
    return [_stream(profile, accesses) for accesses in groups.values()]


def _stream(profile: Profile, accesses: Sequence[Access]) -> Stream:
    access, size = accesses[0], accesses[0].element.type.size
    loops = {loop_name(loop): loop for loop in profile.nest.loops + access.site.loops}
    by_slope: dict[Poly | str, list[str]] = {}
    for name, loop in loops.items():
        slope = access.slope(loop)
        if slope is None or slope.terms:
            by_slope.setdefault(name if slope is None else slope, []).append(name)
    near = [slope for slope in by_slope if isinstance(slope, Poly) and abs(slope.value or _LINE) < _LINE]
    chain = sorted(near, key=lambda slope: abs(slope.constant))[:1]
    while chain:
        row = chain[-1] * loops[by_slope[chain[-1]][0]].extent
        gaps = {slope: (slope - row).value for slope in by_slope if isinstance(slope, Poly) and slope not in chain}
        following = [slope for slope, gap in gaps.items() if gap is not None and 0 <= gap < _LINE]
        if not following:
            break
        chain.append(following[0])
    axes = tuple(tuple(by_slope[slope]) for slope in dict.fromkeys([*chain, *by_slope]))
    offsets = (each.element.offset - access.element.offset for each in accesses)
    rows = len({(offset - offset.constant, round(offset.constant / _CROWDED_RUN)) for offset in offsets})
    strides = (slope.value if isinstance(slope, Poly) else None for slope in dict.fromkeys([*chain, *by_slope]))
    spacings = tuple(math.gcd(stride, _PAGE) if stride else _CROWDED_RUN for stride in strides)
    return Stream(access, axes, len(chain), abs(chain[0].constant) if chain else size, spacings, rows)


def waiting(shape: Shape, streams: Sequence[Stream]) -> Samples:
    machine = shape.profile.machine
    levels = [*_levels(shape)]
    footprints = [[_footprint(shape, s, depth, counts) for s in streams] for depth, (counts, _) in enumerate(levels)]
    total = np.zeros(shape.profile.sizes.count)
    occupied = [sum((each.occupied for each in level), total) for level in footprints]
    capacities = (machine.l1_bytes, machine.l2_bytes * 0.8, _SHARED_CACHE)
    for number, stream in enumerate(streams):
        sizes = [level[number] for level in footprints]
        runs = [_run(sizes)] * len(levels)
        if pack := shape.packed.get(str(stream.access.element.array)):
            filled = shape.depth(pack)
            source = _source_footprint(shape, stream, levels[filled][0])
            runs[: filled + 1] = [source.length] * (filled + 1)
            written = sizes[filled].length * levels[filled][1]
            total = total + 2 * written / _BYTES_PER_CYCLE[0] * (occupied[filled] > capacities[0])
            sizes[filled] = source
        volumes = [size.length * size.runs * entries for size, (_, entries) in zip(sizes, levels, strict=True)]
        for capacity, speed, overhead in zip(capacities, _BYTES_PER_CYCLE, _RUN_OVERHEAD, strict=True):
            moved, run = volumes[-1], runs[-1]
            for depth in reversed(range(len(levels) - 1)):
                kept = occupied[depth + 1] <= capacity
                moved, run = np.where(kept, volumes[depth], moved), np.where(kept, runs[depth], run)
            cost = moved * (1 + overhead / run) * (1 + stream.access.stores) / speed
            total = total + np.where(occupied[0] <= capacity, 0, cost)
    return total


def _run(sizes: Sequence[_Footprint]) -> Samples:
    """How far the prefetchers get: they follow only a few runs at once."""
    run, followed = sizes[-1].length, np.full(len(sizes[-1].length), True)
    for length, count, _ in reversed(sizes):
        followed &= count <= _STREAMS
        run = np.where(followed, length, run)
    return run


def _levels(shape: Shape) -> Iterator[tuple[Counts, Samples]]:
    """For each level and then the body: how far the dimensions range within it, and how often it is entered."""
    counts, entries = dict(shape.profile.extents), np.ones(shape.profile.sizes.count)
    for level in shape.schedule.levels:
        yield dict(counts), entries
        within = np.minimum(counts[level.loop], level.tile or shape.steps[level.loop])
        entries = entries * counts[level.loop] / within
        counts[level.loop] = within
    yield counts, entries


def _footprint(shape: Shape, stream: Stream, depth: int, counts: Counts) -> _Footprint:
    """A pack is one run."""
    pack, sizes = shape.packed.get(str(stream.access.element.array)), shape.profile.sizes
    if not pack or depth < shape.depth(pack):
        return _source_footprint(shape, stream, counts)
    points = math.prod(
        (counts[name] for name in stream.access.dimensions), start=sizes.points(stream.access.site.loops)
    )
    size = points * stream.access.element.type.size
    return _Footprint(size, np.ones(sizes.count), size)


def _source_footprint(shape: Shape, stream: Stream, counts: Counts) -> _Footprint:
    sizes = shape.profile.sizes
    within = {loop_name(loop): sizes.of(loop) for loop in stream.access.site.loops}
    length, count = np.full(sizes.count, float(stream.unit)), np.ones(sizes.count)
    joins, spacing = np.full(sizes.count, True), np.full(sizes.count, _PAGE)
    for number, names in enumerate(stream.axes):
        span = sum(counts.get(name, within.get(name, 1)) - 1 for name in names) + 1
        if number or not stream.joined:
            spacing = np.where(span > 1, np.minimum(spacing, stream.spacings[number]), spacing)
        if number < stream.joined:
            length, count = length * np.where(joins, span, 1), count * np.where(joins, 1, span)
            if names[0] in counts:
                joins = joins & (counts[names[0]] >= shape.profile.extents[names[0]])
        else:
            count = count * span
    if stream.rows > 1:
        whole = math.prod(counts[names[0]] > shape.steps[names[0]] for names in stream.axes if names[0] in counts)
        count = count * np.where(whole, 1, (stream.rows + 1) // 2)
    length = np.maximum(length, _LINE)
    return _Footprint(length, count, np.maximum(length, np.where(count > 1, spacing, 0)) * count)
