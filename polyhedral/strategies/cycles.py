"""How long one core computes under a schedule, were all data in its first cache."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mdhcc.polyhedral.lockstep import MOST_LANES_SPELT_OUT
from mdhcc.polyhedral.machine import CACHE_LINE
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Expr, Op, Select, Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign, If
from mdhcc.polyhedral.operands import Operand
from mdhcc.polyhedral.schedule import Pack, Schedule
from mdhcc.polyhedral.strategies.profile import Access, Arithmetic, Chain, Profile, Site
from mdhcc.polyhedral.strategies.sizes import Samples

_LATENCY = 4
_LOOP_ENTRY, _TILE_ENTRY, _SCRATCH = 3, 20, 120
_OUT_AND_IN = 6
"""Taking a lane out of a vector, and putting a result in."""
_MASKED_UPDATE = 10
"""A load waits for an overlapping masked store to finish."""
_ROWS_AT_EASE = 8
"""Rows at a run-time stride. More of them run out of address registers, and of the ways of a cache."""
_CHANGES, _MISPREDICTION = 4, 20
"""How many vectors of a search hold a new best, and what finding one costs."""


class Shape:
    """A schedule, in numbers."""

    def __init__(self, profile: Profile, schedule: Schedule) -> None:
        self.profile, self.schedule = profile, schedule
        self.copies = dict.fromkeys(profile.loops, 1) | dict(schedule.unrolled)
        self.lanes = profile.lanes[schedule.vector] if schedule.vector else 1
        self.steps = {name: n * (self.lanes if name == schedule.vector else 1) for name, n in self.copies.items()}
        self.packed = {pack.array: pack for pack in schedule.packs}

    def tiles(self, names: Iterable[str], depth: int | None = None) -> Samples:
        """How many there are of these dimensions, at the levels before `depth`."""
        counts = np.ones(self.profile.sizes.count)
        for level in self.schedule.levels[:depth]:
            if level.tile and level.loop in names:
                counts = counts * np.ceil(self.profile.extents[level.loop] / level.tile)
        return counts

    def depth(self, pack: Pack) -> int:
        return self.schedule.levels.index(pack.within) + 1 if pack.within else 0

    def is_packed(self, access: Access) -> bool:
        return str(access.element.array) in self.packed


def cycles(shape: Shape) -> Samples:
    profile = shape.profile
    strips = {
        name: _strips(profile, name, shape.copies[name], name == shape.schedule.vector, _shares_gathers(shape, name))
        for name in profile.loops
    }
    outer = [str(loop.counter) for loop in profile.nest.outer]

    def runs(names: Iterable[str]) -> Samples:
        return math.prod((strips[name] for name in names), start=np.ones(profile.sizes.count))

    total = _LOOP_ENTRY * runs(name for name in profile.loops if name != _innermost_loop(shape))
    unit = _unit_strides(shape)
    best_case = _issue(shape, unit_strides=True) if unit is not None else {}
    for site, usual in _issue(shape, unit_strides=False).items():
        each = usual if unit is None else usual + unit * (best_case[site] - usual)
        total = total + each * runs(profile.loops if site.in_body else outer) * profile.sizes.points(site.loops)
    vector = shape.schedule.vector
    if vector and profile.is_narrow(vector):  # a row that fills no vector runs in scalars
        short = profile.extents[vector] < shape.lanes
        total = np.where(short, 1.1 * cycles(Shape(profile, Schedule.plain(profile.nest))), total)
    elif vector in profile.free and any(a.stores and a.site.in_body and not a.accumulation for a in profile.accesses):
        total = total + _MASKED_UPDATE / 2 * (profile.extents[vector] < shape.lanes) * runs(profile.loops)
    for chain in profile.chains:
        if chain.accumulation:
            folded = [name for name in profile.loops if profile.folds(name, chain.accumulation)]
            entries = runs(name for name in (profile.loops if chain.site.in_body else outer) if name not in folded)
            total = total + _entry(shape, chain) * entries * shape.tiles(folded)
    for operand in profile.operands:
        if pack := shape.packed.get(str(operand.source.array)):
            total = total + _fill(shape, operand, pack) + _SCRATCH
    return total


@lru_cache(maxsize=256)
def _strips(profile: Profile, name: str, copies: int, in_lanes: bool, shares_gathers: bool) -> Samples:
    """A short last strip counts for what it costs."""
    whole, rest = np.divmod(np.ceil(profile.extents[name] / (profile.lanes[name] if in_lanes else 1)), copies)
    single = 0.7 if shares_gathers else min(1.6 / copies, 1)
    if profile.known_extent(name):
        return whole + np.minimum(rest * single, 1)
    if name not in profile.free or not profile.chains:
        return whole + rest * single
    return whole + np.where(rest == 1, single if in_lanes else 1, rest > 0)


def _shares_gathers(shape: Shape, name: str) -> bool:
    loads = (a for a in shape.profile.accesses if a.site.in_body and not a.stores and name not in a.dimensions)
    return shape.copies[name] > 1 and any(
        shape.schedule.vector in access.dimensions and not _is_contiguous(shape, access) for access in loads
    )


def _innermost_loop(shape: Shape) -> str:
    looping = (
        lv.loop for lv in reversed(shape.schedule.levels) if shape.profile.known_extent(lv.loop) != shape.steps[lv.loop]
    )
    return next(looping, "")


def _issue(shape: Shape, unit_strides: bool) -> dict[Site, float]:
    """For one run of each site in the unrolled body, by whichever unit is the busiest."""
    profile, vector = shape.profile, shape.schedule.vector
    units: dict[Site, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    packed = {node for o in profile.operands if str(o.source.array) in shape.packed for node in walk(o.value)}
    for each in (each for each in profile.arithmetic if each.value not in packed):
        whole = each.in_lanes or vector not in each.dimensions
        cost = each.cost if whole else (each.cost + _OUT_AND_IN) * shape.lanes
        if profile.is_narrow(vector) and vector in each.dimensions:
            cost = _in_narrow_lanes(shape, each, cost)
        units[each.site]["alu"] += cost * _copies(shape, each.dimensions)
    share = profile.load_share(tuple(each for each in shape.schedule.unrolled if each[0] != vector))
    for access in profile.accesses:
        if not (access.accumulation and _is_promoted(shape, access)):
            count = _distinct(shape, access) * (1 if access.stores else share)
            gathers = vector in access.dimensions and not (
                _is_contiguous(shape, access) or (unit_strides and _stride(shape, access))
            )
            split = _lines(shape, access)
            pieces, each_piece = _pieces(shape, access) if gathers else (0, 0)
            units[access.site]["store" if access.stores else "load"] += count * (pieces or split)
            units[access.site]["alu"] += count * pieces * each_piece
            units[access.site]["rows"] += 0 if shape.is_packed(access) else _rows(shape, access)
    for chain in profile.chains:
        if chain.accumulation or chain.site.loops:
            units[chain.site]["wait"] = max(units[chain.site]["wait"], _wait(shape, chain))
    costs = {}
    for site, used in units.items():
        crowding = max(used["rows"] - _ROWS_AT_EASE, 0) if profile.sizes.vary and profile.chains else 0
        loads = used["load"] + crowding / 2
        busiest = max(used["alu"] / 2, loads / 2, used["store"], used["wait"])
        costs[site] = busiest + 0.03 * used["alu"] + 0.11 * (loads + used["store"]) + 0.12 * crowding + 0.4
    return costs


def _lines(shape: Shape, access: Access) -> float:
    """How many cache lines a vector touches. Half of all rows are aligned; a window is not, wherever it slides."""
    vector, profile = shape.schedule.vector, shape.profile
    if vector not in access.dimensions or shape.is_packed(access):
        return 1
    slides = any(name == vector and window in access.dimensions for window, name in profile.windows)
    return 1 + profile.machine.vector_bytes / CACHE_LINE / (1 if slides else 2)


def _in_narrow_lanes(shape: Shape, operation: Arithmetic, usual: float) -> float:
    """Most integers stay 16 bits wide, most conversions vanish, and even a division by a variable has lanes."""
    value = operation.value
    size = value.type.size if value and value.type.kind is Kind.FLOAT else 2
    registers = max(shape.lanes * size / shape.profile.machine.vector_bytes, 1)
    if isinstance(value, Binary) and value.op in (Op.DIVIDE, Op.REMAINDER):
        return registers * (3 if isinstance(value.right, Const) else 2 * operation.cost)
    return (
        usual * (registers if operation.in_lanes else 1) / (2 if isinstance(value, Cast) or _is_absolute(value) else 1)
    )


def _is_absolute(value: Expr | None) -> bool:
    return isinstance(value, Call) and value.function == "abs"


def _pieces(shape: Shape, access: Access) -> tuple[int, int]:
    """Into how many an access that is not contiguous falls, and the operations for each. A loop needs the most."""
    if access.conditional:
        return shape.lanes, 10
    vector = shape.schedule.vector or ""
    if shape.profile.interleaves(access, vector, shape.copies):
        return 1, 3 if access.channels(shape.profile.loops[vector]) else 5
    if not access.stores and (vectors := access.channels(shape.profile.loops[vector])):
        return vectors, 2
    if shape.profile.is_narrow(vector) and shape.profile.looks_up(access, vector):
        return shape.lanes, 1
    return shape.lanes, 4 if access.stores else 8 if shape.lanes > MOST_LANES_SPELT_OUT else 3


def _stride(shape: Shape, access: Access) -> Var | None:
    vector = shape.schedule.vector
    return shape.profile.stride(access, vector) if vector and not shape.is_packed(access) else None


def _unit_strides(shape: Shape) -> Samples | None:
    """How likely it is that all run-time strides along the lanes are one. None if there are none."""
    strides = {stride for access in shape.profile.accesses if (stride := _stride(shape, access))}
    chances = [shape.profile.sizes.chance_of_one(stride) for stride in strides]
    return np.minimum.reduce(chances) if chances else None


def _copies(shape: Shape, dimensions: Iterable[str]) -> int:
    return math.prod(shape.copies[name] for name in dimensions)


def _distinct(shape: Shape, access: Access) -> int:
    """Copies along dimensions that move it alike share most of their loads."""
    spans: Counter[object] = Counter()
    for name in access.dimensions:
        slope = access.slope(shape.profile.loops[name])
        apart = slope is None or name == shape.schedule.vector or shape.is_packed(access)
        spans[name if apart else slope] += shape.copies[name] - 1
    return math.prod(span + 1 for span in spans.values())


def _rows(shape: Shape, access: Access) -> int:
    """Copies that are a constant apart share an address, unless the edge clamps each by itself."""
    profile = shape.profile

    def apart(name: str) -> bool:
        slope = access.slope(profile.loops[name])
        clamped = name in profile.free and not profile.known_extent(name) and not profile.windows
        return clamped or slope is None or slope.value is None

    return _distinct(shape, replace(access, dimensions=frozenset(filter(apart, access.dimensions))))


def _is_contiguous(shape: Shape, access: Access) -> bool:
    vector = shape.schedule.vector
    return vector is None or shape.is_packed(access) or access.is_contiguous(shape.profile.loops[vector])


def _is_promoted(shape: Shape, access: Access) -> bool:
    assert access.accumulation
    return shape.profile.folds(shape.schedule.levels[-1].loop, access.accumulation) or not access.site.in_body


def _wait(shape: Shape, chain: Chain) -> float:
    accumulation, profile, vector = chain.accumulation, shape.profile, shape.schedule.vector
    latency = 1 if all(target.type.is_integer for target in chain.reduce.targets) else _LATENCY
    if accumulation is None:
        return latency
    if chain.site.in_body and not profile.folds(shape.schedule.levels[-1].loop, accumulation):
        return 0
    steps = _copies(shape, (name for name in profile.loops if profile.folds(name, accumulation)))
    if profile.reorders(accumulation):
        return latency * (steps if any(shape.steps[name] > 1 for name in chain.dimensions) else 1)
    if vector is None or not profile.folds(vector, accumulation):
        return latency * steps
    match chain.reduce.operator.update.body:
        case (If(otherwise=()),) | (Assign(value=Select()),):
            return 2 * steps  # most vectors change nothing
    return latency * steps * shape.lanes


def _entry(shape: Shape, chain: Chain) -> Samples:
    """Of starting and finishing a register tile."""
    assert chain.accumulation
    vector, each = shape.schedule.vector, np.full(shape.profile.sizes.count, 2.5)
    if vector and shape.profile.folds(vector, chain.accumulation):
        in_order = _CHANGES * (3 * shape.lanes + _MISPREDICTION)
        each += 1.5 * math.log2(shape.lanes) if shape.profile.reorders(chain.accumulation) else in_order
    elif any(a.accumulation == chain.accumulation and not _is_contiguous(shape, a) for a in shape.profile.accesses):
        each += 4 * shape.lanes
    elif vector:
        each += _MASKED_UPDATE * (shape.profile.extents[vector] < shape.lanes)
    copies = _copies(shape, chain.dimensions)
    total: Samples = each * copies * len(chain.reduce.targets)
    has_edges = not all(map(shape.profile.known_extent, shape.profile.loops))
    return total + _TILE_ENTRY * (copies * shape.lanes > 1 and has_edges)


def _fill_count(shape: Shape, operand: Operand, pack: Pack) -> Samples:
    """How many elements are packed in all."""
    profile, depth = shape.profile, shape.depth(pack)
    used = [name for name, loop in profile.loops.items() if loop.counter in operand.value.variables]
    fixed = [level.loop for level in shape.schedule.levels[:depth] if level.tile is None]
    count = profile.sizes.points(loop for loop in operand.loops if loop.counter in operand.value.variables)
    for name in used + [name for name in fixed if name not in used]:
        count = count * np.ceil(profile.extents[name] / shape.steps[name]) * (shape.steps[name] if name in used else 1)
    return count * shape.tiles([name for name in profile.loops if name not in used + fixed], depth)


def transposes(profile: Profile, schedule: Schedule, operand: Operand) -> bool:
    """Whether its pack is filled by transposing vectors."""
    vector = profile.loops.get(schedule.vector or "")
    if vector is None or vector.counter not in operand.source.variables:
        return False
    return any(operand.transposes(vector.counter, loop.counter) for loop in (*profile.loops.values(), *operand.loops))


def _fill(shape: Shape, operand: Operand, pack: Pack) -> Samples:
    vector = shape.profile.loops.get(shape.schedule.vector or "")
    if vector and operand.source.offset.slope(vector.counter) == index(operand.source.type.size):
        return _fill_count(shape, operand, pack) * (2 / shape.lanes)
    if not transposes(shape.profile, shape.schedule, operand):
        return _fill_count(shape, operand, pack)
    loops = (*shape.profile.loops.values(), *operand.loops)
    columns = next(loop for loop in loops if vector and operand.transposes(vector.counter, loop.counter))
    each: Samples = np.where(shape.profile.sizes.of(columns) < shape.lanes, 3, 0.45)
    return _fill_count(shape, operand, pack) * each
