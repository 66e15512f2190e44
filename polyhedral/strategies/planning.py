"""A plan for each nest of a region: the user's schedule, or the versions that the cost model prefers."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from mdhcc.polyhedral.accumulations import cuttable_nest, surrounded
from mdhcc.polyhedral.commands.script import scheduled_nests
from mdhcc.polyhedral.machine import THREADS, Machine
from mdhcc.polyhedral.model.dataflow import inner_statements, operands
from mdhcc.polyhedral.model.expressions import TRUE, Op, Var, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, minimum
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, SharedLoop
from mdhcc.polyhedral.nests import Nest
from mdhcc.polyhedral.schedule import Plan, Schedule, Version
from mdhcc.polyhedral.strategies.candidates import RegisterTile, candidates, operations, threaded
from mdhcc.polyhedral.strategies.choice import conditions, shortlist
from mdhcc.polyhedral.strategies.cycles import Shape, cycles, transposes
from mdhcc.polyhedral.strategies.profile import Profile
from mdhcc.polyhedral.strategies.reasons import why
from mdhcc.polyhedral.strategies.sizes import Samples, Sizes
from mdhcc.polyhedral.strategies.traffic import Traffic

_TYPICAL_TEAMS = (2, 6)
_GRAIN = 7000
"""The cycles of work that a thread must get."""
_CALL, _GRID, _FORK, _PARTIALS = 60, 25, 6000, 150
_BUDGET_INSIDE = 100
_MOST_TILES = 20


def plan(scop: Scop, machine: Machine, budget: float | None) -> list[Plan]:
    """The budget is for the size of a nest's versions together, in operations. With none, each nest has one version."""
    return list(_Planner(scop, machine, budget, scheduled_nests(scop)).outermost(scop.body))


@dataclass(frozen=True)
class _Option:
    schedule: Schedule
    work: Samples
    """In cycles of one core."""
    time: Samples
    inside: tuple[Plan, ...] = ()


@dataclass(frozen=True)
class _Planner:
    scop: Scop
    machine: Machine
    budget: float | None
    given: Mapping[Var, tuple[Nest, Schedule]]

    def outermost(self, block: Block, threads: bool = True) -> Iterator[Plan]:
        for statement in block:
            if isinstance(statement, For) and statement.counter in self.given:
                nest, schedule = self.given[statement.counter]
                inside = tuple(self._given_within(nest.prologue + nest.body + nest.epilogue))
                yield Plan(nest, (Version(TRUE, schedule, "the schedule clause says so", inside=inside),))
            elif not any(self._given_within((statement,))) and (found := cuttable_nest(statement, self.scop.twins)):
                yield self._plan(found, Sizes(found.outer[0]), threads)[0]
            else:
                is_lean = isinstance(statement, SharedLoop) and statement.is_lean
                yield from self.outermost(inner_statements(statement), threads and not is_lean)

    def _given_within(self, block: Block) -> Iterator[Plan]:
        for statement in block:
            if isinstance(statement, For) and statement.counter in self.given:
                yield from self.outermost((statement,))
            else:
                yield from self._given_within(inner_statements(statement))

    def _plan(self, nest: Nest, sizes: Sizes, threads: bool) -> tuple[Plan, Samples]:
        profile = Profile(nest, sizes, self.machine, self.scop.twins, self.scop.clauses.exact)
        options = list(self._options(profile))
        if threads:
            options += [_on_threads(profile, option, names) for names in threaded(profile) for option in options]
        times = np.array([option.time + _CALL for option in options])
        code = np.array([_code_size(profile, option) for option in options])
        if self.budget is None:
            rows = shortlist(times, sizes.weights, code, 0)[-1:]
        else:
            rows = shortlist(times, sizes.weights, code, self.budget if threads else _BUDGET_INSIDE)
        points = _points(profile)
        versions = []
        for number, condition in conditions(times[rows], sizes.weights, _features(profile, points)).items():
            option = options[rows[number]]
            count = _threads(option, sizes.product(points), sizes.points(points))
            versions.append(Version(condition, option.schedule, why(profile, option.schedule), count, option.inside))
        return Plan(nest, tuple(versions)), times[rows].min(axis=0) - _CALL

    def _options(self, profile: Profile) -> Iterator[_Option]:
        """The loops as they stand come first."""
        nest, traffic = profile.nest, Traffic(profile)
        for schedule, computing in _promising(profile).items():
            memory = traffic.waiting(Shape(profile, schedule))
            work = np.maximum(computing, memory) + 0.25 * np.minimum(computing, memory)
            yield _Option(schedule, work, work)
        inside: list[Plan] = []
        work = self._within(nest.body, profile.sizes, inside) * profile.sizes.points(nest.loops)
        work += self._within(nest.prologue + nest.epilogue, profile.sizes, inside) * profile.sizes.points(nest.outer)
        if inside:
            yield _Option(Schedule.plain(nest), work, work, tuple(inside))

    def _within(self, block: Block, sizes: Sizes, plans: list[Plan]) -> Samples:
        """Adds plans for the block's nests, and tells how long it then takes."""
        total = np.zeros(sizes.count)
        for statement in block:
            if nest := cuttable_nest(statement, self.scop.twins):
                found, time = self._plan(nest, sizes, threads=False)
                plans.append(found)
            else:
                time = self._within(inner_statements(statement), sizes, plans)
                time = time * (sizes.of(statement) if isinstance(statement, For) else 1)
                time += sum(bool(node.children) for node in walk(tuple(operands(statement)))) / 4 + 0.5
            total += time
        return total


def _promising(profile: Profile) -> dict[Schedule, Samples]:
    """The candidates, with their cycles, whose register tiles compute fastest. Only these are worth pricing in full."""
    tiles: dict[object, dict[Schedule, Samples]] = defaultdict(dict)
    for schedule in dict.fromkeys([Schedule.plain(profile.nest), *candidates(profile)]):
        tiles[schedule.vector, schedule.unrolled][schedule] = cycles(Shape(profile, schedule))
    groups = list(tiles.values())
    if len(groups) > _MOST_TILES:
        best = np.array([np.minimum.reduce([*group.values()]) + _CALL for group in groups])
        groups = [groups[row] for row in shortlist(best, profile.sizes.weights, np.ones(len(groups)), _MOST_TILES)]
    return {schedule: computing for group in groups for schedule, computing in group.items()}


def _on_threads(profile: Profile, option: _Option, names: tuple[str, ...]) -> _Option:
    steps = Shape(profile, option.schedule).steps
    units = math.prod(np.ceil(profile.extents[name] / steps[name]) for name in names)
    in_parts = names[0] in profile.folded
    merging = 3 * profile.sizes.points(profile.loops[name] for name in profile.free) * in_parts
    shared = [option.work * np.ceil(units / team) / units + _FORK + merging * team for team in _TYPICAL_TEAMS]
    time = np.minimum.reduce([option.work + merging, *shared]) + _GRID + _PARTIALS * in_parts
    return replace(option, schedule=replace(option.schedule, parallel=names), time=time)


def _code_size(profile: Profile, option: _Option) -> float:
    schedule = option.schedule
    if schedule == Schedule.plain(profile.nest) and not option.inside:
        return 0
    tile = RegisterTile(schedule.vector, dict(schedule.unrolled))
    packed = [each for each in profile.operands if any(str(each.source.array) == p.array for p in schedule.packs)]
    fills = sum(80 if transposes(profile, schedule, operand) else 25 for operand in packed)
    extras = 40 + 15 * bool(schedule.parallel) + fills + _BUDGET_INSIDE * len(option.inside)
    deep = 1 + 0.15 * max(len(profile.loops) - 3, 0)  # the host compiler's loop passes slow down with the depth
    return (operations(profile, tile, schedule.packs) + extras) * deep


def _points(profile: Profile) -> list[For]:
    """The loops around the statement that runs most often."""
    whole = profile.nest.loops[:1]
    chains = (
        [loop for loop in (*around, statement) if isinstance(loop, For)] for statement, around in surrounded(whole)
    )
    return max(chains, key=lambda loops: float(np.log(profile.sizes.points(loops)).mean()))


def _features(profile: Profile, points: list[For]) -> dict[Poly, Samples]:
    sizes = profile.sizes
    groups = [*([loop] for loop in find(profile.nest.loops[:1], For)), points, [profile.loops[n] for n in profile.free]]
    return {sizes.product(loops): sizes.points(loops) for loops in groups if sizes.product(loops).value is None}


def _threads(option: _Option, points: Poly, samples: Samples) -> Poly:
    if not option.schedule.parallel:
        return index(1)
    nearest = np.argsort(abs(np.log(option.work / (2 * _GRAIN))))[:100]
    grain = max(int(_GRAIN * np.quantile(samples[nearest] / option.work[nearest], 0.6)), 1)
    return index(select(compare(Op.LESS, points, 2 * grain), index(1), minimum(points // grain, THREADS)))
