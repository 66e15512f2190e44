"""How long one core waits for its caches and its memory under a schedule.

A cache keeps what the loops within some level touch, and so loads once what the loop of that level touches. Data
comes slower in short runs, and such runs, a stride apart, crowd into few of a cache's sets.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.strategies.cycles import Shape
from mdhcc.polyhedral.strategies.profile import Access, Profile
from mdhcc.polyhedral.strategies.sizes import Samples

_LINE, _PAGE = 64, 4096
_CROWDED_RUN = 1024
"""What a run at an unknown stride is expected to shut off."""
_STREAMS = 24
"""As many as the prefetchers follow."""
_SHARED_CACHE = 16 << 20
_BYTES_PER_CYCLE = (48, 28, 16)
_RUN_OVERHEAD = (16, 192, 384)
"""In bytes. Like the speeds, for loads into each cache, nearest first."""
_SCATTERED_RUN_OVERHEAD = 320
"""For loads into the first cache of short runs that are pages apart: no prefetcher follows, and addresses miss too."""

Counts = Mapping[str, Samples]
Limits = Mapping[str, int]
"""The most iterations of each dimension that a level outside has cut."""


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
    volume: Samples
    occupied: Samples
    spread: Samples
    """How far apart the runs lie, from 0 to 1."""


def _streams_of(profile: Profile) -> list[Stream]:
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
    rows = len({(offset - offset.constant, round(offset.constant / (8 * _LINE))) for offset in offsets})
    strides = (slope.value if isinstance(slope, Poly) else None for slope in dict.fromkeys([*chain, *by_slope]))
    spacings = tuple(math.gcd(stride, _PAGE) if stride else _CROWDED_RUN for stride in strides)
    return Stream(access, axes, len(chain), abs(chain[0].constant) if chain else size, spacings, rows)


class Traffic:
    """For one nest. Its candidate schedules have most of their footprints in common."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._streams = profile, _streams_of(profile)
        self._footprints: dict[Hashable, _Footprint] = {}

    def waiting(self, shape: Shape) -> Samples:
        machine = self._profile.machine
        limits, entries = self._levels(shape)
        streams = range(len(self._streams))
        footprints = [[self._footprint(shape, n, *level) for level in enumerate(limits)] for n in streams]
        total = np.zeros(self._profile.sizes.count)
        occupied = sum((np.array([each.occupied for each in sizes]) for sizes in footprints), np.zeros_like(entries))
        capacities = (machine.l1_bytes, machine.l2_bytes * 0.8, _SHARED_CACHE)
        # Footprints shrink inwards, so this counts down to the first level whose body fits.
        kept = [(occupied[1:] > capacity).sum(axis=0) for capacity in capacities]
        columns = np.arange(len(total))
        for number, (stream, sizes) in enumerate(zip(self._streams, footprints, strict=True)):
            runs = np.tile(_run(sizes), (len(limits), 1))
            if pack := shape.packed.get(str(stream.access.element.array)):
                filled = shape.depth(pack)
                written = sizes[filled].length * entries[filled]
                total += 2 * written / _BYTES_PER_CYCLE[0] * (occupied[filled] > capacities[0])
                sizes[filled] = self._in_source(shape, number, limits[filled])
                runs[: filled + 1] = sizes[filled].length
            volumes = np.array([size.volume for size in sizes]) * entries
            spread = np.array([size.spread for size in sizes])
            for cache, depth in enumerate(kept):
                overhead = _RUN_OVERHEAD[cache] + (0 if cache else _SCATTERED_RUN_OVERHEAD * spread[depth, columns])
                slowness = (1 + overhead / runs[depth, columns]) / _BYTES_PER_CYCLE[cache]
                total += (
                    volumes[depth, columns] * slowness * (1 + stream.access.stores) * (occupied[0] > capacities[cache])
                )
        return total

    def _levels(self, shape: Shape) -> tuple[list[Limits], Samples]:
        """For each level and then the body: how far the dimensions range within it, and how often it is entered."""
        limits: list[Limits] = [{}]
        entries = [np.ones(self._profile.sizes.count)]
        for level in shape.schedule.levels:
            limits.append({**limits[-1], level.loop: level.tile or shape.steps[level.loop]})
            entries.append(entries[-1] * self._count(level.loop, limits[-2]) / self._count(level.loop, limits[-1]))
        return limits, np.array(entries)

    def _count(self, name: str, limits: Limits) -> Samples:
        extent = self._profile.extents[name]
        return np.minimum(extent, limits[name]) if name in limits else extent

    def _footprint(self, shape: Shape, number: int, depth: int, limits: Limits) -> _Footprint:
        """A pack is one run."""
        access, sizes = self._streams[number].access, self._profile.sizes
        pack = shape.packed.get(str(access.element.array))
        if not pack or depth < shape.depth(pack):
            return self._in_source(shape, number, limits)
        counts = (self._count(name, limits) for name in access.dimensions)
        size = math.prod(counts, start=sizes.points(access.site.loops)) * access.element.type.size
        return _Footprint(size, np.ones(sizes.count), size, size, np.zeros(sizes.count))

    def _in_source(self, shape: Shape, number: int, limits: Limits) -> _Footprint:
        stream = self._streams[number]
        names = [name for axis in stream.axes for name in axis if name in self._profile.loops]
        key = (number, *map(limits.get, names), *(shape.steps[name] for name in names if stream.rows > 1))
        if key not in self._footprints:
            self._footprints[key] = _source_footprint(shape, stream, {n: self._count(n, limits) for n in names})
        return self._footprints[key]


def _run(sizes: Sequence[_Footprint]) -> Samples:
    """How far the prefetchers get: they follow only a few runs at once."""
    run, followed = sizes[-1].length, np.full(len(sizes[-1].length), True)
    for length, count, *_ in reversed(sizes):
        followed &= count <= _STREAMS
        run = np.where(followed, length, run)
    return run


def _source_footprint(shape: Shape, stream: Stream, counts: Counts) -> _Footprint:
    sizes = shape.profile.sizes
    within = {loop_name(loop): sizes.of(loop) for loop in stream.access.site.loops}
    length, count = np.full(sizes.count, float(stream.unit)), np.ones(sizes.count)
    joins, spacing = np.full(sizes.count, True), np.full(sizes.count, _PAGE)
    for number, names in enumerate(stream.axes):
        span = sum(counts.get(name, within.get(name, 1)) - 1 for name in names) + 1
        if number or not stream.joined:
            spacing = np.where(span > 1, np.minimum(spacing, _spacing(shape.profile, stream, number)), spacing)
        if number < stream.joined:
            if number == 0 and stream.joined > 1 and names[0] in counts:  # a row within a line or two is loaded whole
                extent = shape.profile.extents[names[0]]
                span = np.where((extent - span) * stream.unit < _LINE, np.maximum(extent, span), span)
            length, count = length * np.where(joins, span, 1), count * np.where(joins, 1, span)
            if names[0] in counts:
                joins = joins & (np.maximum(span * (number == 0), counts[names[0]]) >= shape.profile.extents[names[0]])
        else:
            count = count * span
    if stream.rows > 1:
        whole = math.prod(counts[names[0]] > shape.steps[names[0]] for names in stream.axes if names[0] in counts)
        count = count * np.where(whole, 1, (stream.rows + 1) // 2)
    length = np.maximum(length, _LINE)
    spacing = np.where(count > 1, spacing, 0)
    spread = np.minimum(spacing / _CROWDED_RUN, 1) * (count > _STREAMS)
    return _Footprint(length, count, length * count, np.maximum(length, spacing) * count, spread)


def _spacing(profile: Profile, stream: Stream, axis: int) -> Samples | int:
    """Rows that follow each other are no further apart than they are long."""
    row = profile.extents.get(stream.axes[0][0]) if axis == 1 < stream.joined else None
    return stream.spacings[axis] if row is None else np.minimum(stream.spacings[axis], row * stream.unit / 2)
