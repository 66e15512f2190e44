"""Whether a schedule keeps every dependence of its nest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import islpy as isl

from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.affine import Iterations, limited
from mdhcc.polyhedral.analysis.dependences import Conflict, Dependences
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.analysis.witnesses import explain
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import Op, Var
from mdhcc.polyhedral.model.indices import Poly, compare, index, substitute
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Combine, For
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.schedule import Level, Schedule

_TOO_INTRICATE = "the dependences are too intricate to check"


class Fault(StrEnum):
    """What a schedule would do to two iterations that depend on each other."""

    ORDER = "would run them in the opposite order"
    THREADS = "would run them on different threads"
    JAM = "would swap them by running the loops inside in lock-step"
    LOCKSTEP = "would run them at the same time"
    ROUNDING = "would regroup a floating-point reduction, which 'exact' forbids"


@dataclass(frozen=True)
class Violation:
    fault: Fault
    loop: str
    dependence: str
    """In the user's terms."""


def violation(nest: Nest, schedule: Schedule, site: Site, exact: bool) -> Violation | None:
    """The first dependence that the schedule may break. The nest stands at the site."""
    for loop in nest.loops:
        if loop.combine is not Combine.CONCATENATE:
            dependences = Dependences(loop, site)
            for conflict in _binding(dependences, exact):
                if found := _checked(conflict, dependences, nest, schedule, exact):
                    return found
        site = site.inside(loop)
    return None


def reversed_dependence(
    dependences: Dependences, loops: Sequence[For], times: Sequence[Poly], exact: bool
) -> str | None:
    """One that is broken if perfectly nested loops run in the order of these linear forms of their counters.

    The dependences are those of the outermost, and only those that it carries are looked at.
    """
    nest = Nest(tuple(loops), (), (), loops[-1].body, ())
    for conflict in _binding(dependences, exact):
        update = conflict.first.reduction if conflict and conflict.is_reduction else None
        if update and update.operator.reorders(exact):
            continue
        with limited():
            broken = _Pairs.of(conflict, dependences, nest, Schedule.plain(nest)).reversed_by(times, loops)
            if broken.is_empty():
                continue
            return _explained(conflict, broken, dependences)
        return _TOO_INTRICATE
    return None


def _binding(dependences: Dependences, exact: bool) -> Iterator[Conflict | None]:
    """The conflicts that constrain the order. None stands for all pairs of iterations."""
    serial = dependences.loop.combine is Combine.SERIAL
    if serial and dependences.effects.calls:
        yield None
    for conflict in dependences.carried():
        update = conflict.first.reduction
        if serial or (update and conflict.is_reduction and not update.operator.reorders(exact)):
            yield conflict


def _checked(
    conflict: Conflict | None, dependences: Dependences, nest: Nest, schedule: Schedule, exact: bool
) -> Violation | None:
    with limited():
        pairs = _Pairs.of(conflict, dependences, nest, schedule)
        update = conflict.first.reduction if conflict and dependences.loop.combine is Combine.REDUCE else None
        for fault, name, broken in _risks(pairs, nest, schedule, conflict if update else None, exact):
            if not broken.is_empty():
                return Violation(fault, name, _explained(conflict, broken, dependences))
        return None
    return Violation(Fault.ORDER, loop_name(dependences.loop), _TOO_INTRICATE)


@dataclass(frozen=True)
class _Pairs:
    """Pairs of dependent instances, as points that hold the counters of the first and then those of the second."""

    points: isl.Set
    space: Iterations
    distances: Mapping[str, Poly | None]
    """How far the second is ahead in each skewed dimension. None where that may be anything."""

    @staticmethod
    def of(conflict: Conflict | None, dependences: Dependences, nest: Nest, schedule: Schedule) -> _Pairs:
        whole = nest.loops[nest.loops.index(dependences.loop) :]
        paths = (conflict.first.path, conflict.second.path) if conflict else (whole, whole)
        pairs = conflict.pairs if conflict else None
        if pairs is None:
            pairs = dependences.ordered(isl.Map.from_domain_and_range(*(dependences.domain(p).points for p in paths)))
        first, second = (
            {step.counter: Var(INDEX, f"{side}{k}") for k, step in enumerate(dependences.loops_around(path))}
            for side, path in zip("ab", paths, strict=True)
        )
        together = conflict is not None and _share_a_tile(conflict.first, conflict.second, nest)
        distances: dict[str, Poly | None] = {}
        for name, counter in ((loop_name(loop), loop.counter) for loop in nest.loops):
            known = counter in first and counter in second
            distances[name] = index(second[counter]) - first[counter] if known else index(0) if together else None
        for skew in schedule.skews:
            inner, outer = distances[skew.inner], distances[skew.outer]
            distances[skew.inner] = None if inner is None or outer is None else inner + skew.factor * outer
        space = Iterations([*first.values(), *second.values()], dependences.parameters)
        return _Pairs(pairs.wrap().flatten(), space, distances)

    def where(self, name: str, relation: Op) -> isl.Set:
        """Those whose distance in a dimension may be in this relation to zero."""
        distance = self.distances[name]
        if distance is None:
            return self.points
        return self.points.intersect(self.space.where(compare(relation, distance, 0)).points)

    def reversed_by(self, times: Sequence[Poly], loops: Sequence[For]) -> isl.Set:
        """Those whose second comes first in the lexicographic order of linear forms of the loops' counters."""
        steps = {loop.counter: self.distances[loop_name(loop)] for loop in loops}
        known = {counter: step for counter, step in steps.items() if step is not None}
        if len(known) < len(steps):
            return self.points
        tied, broken = self.points, self.points.subtract(self.points)
        for time in times:
            distance = substitute(time - time.constant, known)
            broken = broken.union(tied.intersect(self.space.where(compare(Op.LESS, distance, 0)).points))
            tied = tied.intersect(self.space.where(compare(Op.EQUAL, distance, 0)).points)
        return broken


def _share_a_tile(first: Access, second: Access, nest: Nest) -> bool:
    """Whether both are in the prologue, or both in the epilogue, and so run with the same tile of the inner loops."""
    if not nest.inner or any(loop in access.loops for access in (first, second) for loop in nest.inner):
        return False
    changing = assigned(nest.loops[:1])
    if any(changing & (loop.start.variables | loop.stop.variables) for loop in nest.inner):
        return False
    depth = first.loops.index(nest.outer[-1])
    return len({access.position[depth] < len(nest.prologue) for access in (first, second)}) == 1


def _risks(
    pairs: _Pairs, nest: Nest, schedule: Schedule, reduction: Conflict | None, exact: bool
) -> Iterator[tuple[Fault, str, isl.Set]]:
    """Walk the levels, keeping the pairs that no level has put in order yet. None may stay in a set that is yielded.

    A reduction that keeps its order may still be cut into consecutive blocks, and take operands from lanes in turn.
    """
    levels, lockstep = schedule.levels, _lockstep(nest, schedule)
    starts = [number for number, level in enumerate(levels) if level.loop in schedule.parallel]
    update = reduction.first.reduction if reduction else None
    for number, level in enumerate(levels):
        for name in schedule.parallel if starts and number == (0 if nest.permutes else starts[0]) else ():
            yield Fault.THREADS, name, pairs.where(name, Op.LESS if update else Op.NOT_EQUAL)
            if update and exact and not update.operator.exact:
                yield Fault.ROUNDING, name, pairs.where(name, Op.GREATER)
        behind = pairs.where(level.loop, Op.LESS)
        for name in (name for name in lockstep if Level(name) in levels[:number]):
            yield Fault.JAM, name, behind.intersect(pairs.where(name, Op.GREATER))
        yield Fault.ORDER, level.loop, behind
        if level.tile == 1 or (level.tile is None and level.loop not in lockstep):
            pairs = replace(pairs, points=pairs.where(level.loop, Op.EQUAL))
    if not (reduction and _comes_once(reduction, nest)):
        yield from ((Fault.LOCKSTEP, name, pairs.where(name, Op.NOT_EQUAL)) for name in lockstep)


def _lockstep(nest: Nest, schedule: Schedule) -> list[str]:
    names = [name for name, copies in schedule.unrolled if copies > 1 and name != schedule.vector]
    if schedule.vector is None and names == [schedule.levels[-1].loop] and not nest.permutes:
        return []  # With nothing inside to jam, the copies follow one another.
    return names if schedule.vector is None else [*names, schedule.vector]


def _comes_once(reduction: Conflict, nest: Nest) -> bool:
    """Whether one statement, in no further loop, brings the operands."""
    return reduction.first == reduction.second and all(loop in nest.loops for loop in reduction.first.loops)


def _explained(conflict: Conflict | None, broken: isl.Set, dependences: Dependences) -> str:
    if conflict is None:
        return f"the iterations of '{loop_name(dependences.loop)}' call a function whose effects are unknown"
    if conflict.pairs is not None:
        pairs = isl.Map.from_range(broken).move_dims(
            isl.dim_type.in_, 0, isl.dim_type.out, 0, conflict.pairs.dim(isl.dim_type.in_)
        )
        conflict = replace(conflict, pairs=pairs)
    return explain(conflict, dependences)
