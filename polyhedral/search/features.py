"""A scheduled nest in numbers: the analytic model's time, and what a learned one corrects that by."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from mdhcc.polyhedral.schedule import Schedule
from mdhcc.polyhedral.strategies.candidates import RegisterTile, fits_registers, operations
from mdhcc.polyhedral.strategies.cycles import Shape, cycles
from mdhcc.polyhedral.strategies.pricing import CALL, Option, on_threads, overlapped
from mdhcc.polyhedral.strategies.profile import Profile
from mdhcc.polyhedral.strategies.traffic import Traffic

_SPILLING = 1.4


@dataclass(frozen=True)
class Estimate:
    time: float
    """In no particular unit."""
    features: Mapping[str, float]


def summed(parts: Iterable[Estimate]) -> Estimate:
    """The features of each count by its share of the time."""
    parts, features = list(parts), defaultdict[str, float](float)
    described = sum(each.time for each in parts if each.features)
    for each in parts:
        for name, value in each.features.items():
            features[name] += value * each.time / described
    return Estimate(sum(each.time for each in parts) + 1, {**features, "parts": len(parts)})


def register_tile(schedule: Schedule) -> RegisterTile:
    rows = tuple(name for name, _ in schedule.unrolled if name != schedule.vector)
    return RegisterTile(schedule.vector, dict(schedule.unrolled), rows)


def with_threads(profile: Profile, schedule: Schedule, work: float, threads: int) -> float:
    samples = profile.sizes.weights * work
    option = Option(replace(schedule, parallel=()), samples, samples)
    if schedule.parallel and threads > 1:
        option = on_threads(profile, option, schedule.parallel, [threads])
    return float(option.time[0]) + CALL


def estimate(profile: Profile, traffic: Traffic, schedule: Schedule, threads: int) -> Estimate:
    """The profile's sizes are known."""
    shape, tile = Shape(profile, schedule), register_tile(schedule)
    computing, waiting = cycles(shape), traffic.waiting(shape)
    spills = bool(profile.chains) and not fits_registers(profile, tile)
    work = float(overlapped(computing * (_SPILLING if spills else 1), waiting)[0])
    time, points = with_threads(profile, schedule, work, threads), float(profile.sizes.points(profile.nest.loops)[0])
    counts = {
        "points": points,
        "computing": float(computing[0]) / points,
        "waiting": float(waiting[0]) / points + 1e-4,
        "memory bound": float(waiting[0] / computing[0]) + 1e-3,
        "speedup": work / time,
        "work": work,
        "code": operations(profile, tile, schedule.packs) + 1,
        **_register_counts(shape, tile),
        **_loop_counts(shape),
    }
    flags = {"spills": spills, **_access_counts(shape), **_choices(shape)}
    return Estimate(
        time, {name: math.log2(count) for name, count in counts.items()} | {n: float(v) for n, v in flags.items()}
    )


def _extent(shape: Shape, name: str) -> float:
    return float(shape.profile.extents[name][0])


def _span(shape: Shape, name: str) -> float:
    """Of the loop over its points."""
    return min(
        [_extent(shape, name), *(level.tile for level in shape.schedule.levels if level.loop == name and level.tile)]
    )


def _register_counts(shape: Shape, tile: RegisterTile) -> dict[str, float]:
    profile, vector = shape.profile, shape.schedule.vector
    arithmetic = sum(each.cost * tile.count(each.dimensions) for each in profile.arithmetic) + 0.5
    loads = sum(tile.count(each.dimensions) for each in profile.accesses if not each.stores) + 0.5
    held = sum(tile.count(chain.dimensions) for chain in profile.chains) + 0.5
    filled = (_span(shape, name) / (math.ceil(_span(shape, name) / step) * step) for name, step in shape.steps.items())
    return {
        "lanes": shape.lanes,
        "copies": tile.count(tile.copies),
        "vectors": tile.count([vector or ""]),
        "folded copies": tile.count(profile.folded),
        "registers held": held / profile.machine.registers,
        "intensity": arithmetic / loads,
        "filled": math.prod(filled),
    }


def _loop_counts(shape: Shape) -> dict[str, float]:
    profile, levels = shape.profile, shape.schedule.levels
    last = levels[-1].loop
    depth = max((number + 1 for number, level in enumerate(levels) if level.loop in profile.free), default=0)
    chain = math.prod(_span(shape, level.loop) / shape.steps[level.loop] for level in levels[depth:] if not level.tile)
    tiled = [
        math.prod((_span(shape, name) for name in each.dimensions), start=each.element.type.size)
        for each in profile.accesses
    ]
    units = math.prod(math.ceil(_extent(shape, name) / shape.steps[name]) for name in shape.schedule.parallel)
    return {
        "innermost trips": _span(shape, last) / shape.steps[last],
        "chain": chain,
        "largest tile": max(tiled, default=1) / profile.machine.l2_bytes,
        "smallest tile": min(tiled, default=1) / profile.machine.l1_bytes,
        "smallest tile side": min(
            (level.tile / shape.steps[level.loop] for level in levels if level.tile), default=1 << 12
        ),
        "shares": units,
        "repacks": sum(float(shape.tiles(profile.loops, shape.depth(pack))[0]) for pack in shape.schedule.packs) + 0.5,
    }


def _access_counts(shape: Shape) -> dict[str, int]:
    """By how they move along the lanes, and along the innermost loop."""
    profile, vector = shape.profile, shape.schedule.vector
    last = profile.loops[shape.schedule.levels[-1].loop]
    direct = [each for each in profile.accesses if each.site.in_body and not shape.is_packed(each)]
    apart = [a for a in direct if vector in a.dimensions and not a.is_contiguous(profile.loops[vector or ""])]
    moving = [each for each in direct if shape.schedule.levels[-1].loop in each.dimensions]
    return {
        "gathers": sum(not each.stores for each in apart),
        "scatters": sum(each.stores for each in apart),
        "strided loads": sum(not each.stores and not each.is_contiguous(last) for each in moving),
        "strided stores": sum(each.stores and not each.is_contiguous(last) for each in moving),
        "innermost stores": sum(each.stores for each in moving),
        "accesses": len(profile.accesses),
    }


def _choices(shape: Shape) -> dict[str, int]:
    profile, schedule = shape.profile, shape.schedule
    points = [level.loop for level in schedule.levels if not level.tile]
    return {
        "depth": len(points),
        "reductions": len(profile.folded),
        "tile levels": len(schedule.levels) - len(points),
        "loops inside lanes": len(points) - 1 - points.index(schedule.vector) if schedule.vector else -1,
        "lanes fold": schedule.vector in profile.folded,
        "threads": len(schedule.parallel),
        "threads fold": any(name in profile.reduced for name in schedule.parallel),
        "threads cut lanes": schedule.vector in schedule.parallel,
        "loops outside threads": min(map(points.index, schedule.parallel), default=-1),
        "packs": len(schedule.packs),
        "deepest pack": max((len(schedule.levels) - shape.depth(pack) for pack in schedule.packs), default=-1),
        "layouts": sum(bool(pack.layout) for pack in schedule.packs),
        "prefetches": len(schedule.prefetches),
        "prefetches innermost": sum(fetch.loop == points[-1] for fetch in schedule.prefetches),
        "isolated": len(schedule.isolated),
    }
