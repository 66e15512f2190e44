"""From a nest's priced options to its versions, with their tests on the sizes and their teams."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.machine import THREADS
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, all_of, any_of, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, minimum, substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import Nest
from mdhcc.polyhedral.ragged import rows_of
from mdhcc.polyhedral.schedule import Plan, Schedule, Version
from mdhcc.polyhedral.strategies.choice import conditions, shortlist
from mdhcc.polyhedral.strategies.pricing import CALL, Option, code_size
from mdhcc.polyhedral.strategies.profile import Profile
from mdhcc.polyhedral.strategies.sizes import Samples, Sizes

_GRAIN = 7000
"""The cycles of work that a thread must get."""


def best_together(profile: Profile, options: Sequence[Option], budget: float | None) -> list[Option]:
    """The budget is for the size of their code, in operations. With none there is one; else the first is among them."""
    times = np.array([option.time + CALL for option in options])
    code = np.array([code_size(profile, option) for option in options])
    rows = shortlist(times, profile.sizes.weights, code, budget or 0)
    return [options[row] for row in (rows[-1:] if budget is None else rows)]


def by_size(profile: Profile, options: Sequence[Option]) -> list[tuple[Expr, Option]]:
    """Those that ever run, in order, each with its test on the lengths of the loops."""
    times = np.array([option.time + CALL for option in options])
    tests = conditions(times, profile.sizes.weights, _features(profile))
    return [(test, options[row]) for row, test in tests.items()]


def grain_of(profile: Profile, option: Option) -> int:
    if not option.schedule.parallel:
        return 0
    points = profile.sizes.points(_busiest(profile.nest, profile.sizes))
    nearest = np.argsort(abs(np.log(option.work / (2 * _GRAIN))))[:100]
    return max(int(_GRAIN * np.quantile(points[nearest] / option.work[nearest], 0.6)), 1)


def version(
    nest: Nest, sizes: Sizes, when: Expr, schedule: Schedule, grain: int, inside: tuple[Plan, ...], why: str
) -> Version:
    threads = index(THREADS if schedule.parallel else 1)
    if schedule.parallel and grain:
        points = _points(nest, sizes)
        threads = index(select(compare(Op.LESS, points, 2 * grain), index(1), minimum(points // grain, THREADS)))
    return Version(_on_sizes(when, sizes), schedule, why, threads, inside, when, grain)


def _points(nest: Nest, sizes: Sizes) -> Poly:
    """Rows tell how many entries they have."""
    loops, rows = _busiest(nest, sizes), rows_of(nest.loops[0])
    if rows and rows.entries in loops:
        return rows.work * sizes.product(loop for loop in loops if loop not in (rows.loop, rows.entries))
    return sizes.product(loops)


def _on_sizes(test: Expr, sizes: Sizes) -> Expr:
    match test:
        case Binary(op=Op.AND | Op.OR):
            return (all_of if test.op is Op.AND else any_of)(_on_sizes(test.left, sizes), _on_sizes(test.right, sizes))
        case Binary():
            left, right = (substitute(index(side), sizes.extents) for side in (test.left, test.right))
            return compare(test.op, left - left.constant, right - left.constant)
    return test


def _busiest(nest: Nest, sizes: Sizes) -> list[For]:
    """The loops around the statement that runs most often."""
    chains = (
        [loop for loop in (*around, statement) if isinstance(loop, For)]
        for statement, around in surrounded(nest.loops[:1])
    )
    return max(chains, key=lambda loops: float(np.log(sizes.points(loops)).mean()))


def _features(profile: Profile) -> dict[Poly, Samples]:
    """Products of the lengths of loops, each of which differs from the others in some sizes."""
    sizes, singles = profile.sizes, ([loop] for loop in find(profile.nest.loops[:1], For))
    distinct: dict[Poly, list[For]] = {}
    for loops in (*singles, _busiest(profile.nest, sizes), [profile.loops[name] for name in profile.free]):
        if sizes.product(loops).value is None:
            distinct.setdefault(sizes.product(loops), loops)
    return {
        math.prod((index(loop.counter) for loop in loops), start=index(1)): sizes.points(loops)
        for loops in distinct.values()
    }
