"""Which iterations of a loop touch the same place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from itertools import starmap, takewhile
from operator import and_

import islpy as isl

from mdhcc.polyhedral.analysis.accesses import Access, accesses, owner
from mdhcc.polyhedral.analysis.affine import Approximation, Iterations, Parameters, limited
from mdhcc.polyhedral.analysis.effects import Effects, paired_subscripts
from mdhcc.polyhedral.analysis.sites import Path, Site, loops_on
from mdhcc.polyhedral.model.dataflow import assigned, live_before
from mdhcc.polyhedral.model.expressions import Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, alternatives, compare
from mdhcc.polyhedral.model.memory import Element, may_overlap
from mdhcc.polyhedral.model.statements import Combine, For, Place

IN, OUT = isl.dim_type.in_, isl.dim_type.out
MAX_TESTS = 1000
"""Pairs of accesses that isl is asked about in one loop. Any further pair is taken to conflict."""


@dataclass(frozen=True)
class Conflict:
    """Two accesses, not both reads, that may touch one place."""

    first: Access
    second: Access
    pairs: isl.Map | None = None
    """Maps each instance of the first to the later ones of the second. None where any may conflict with any.

    An instance is the counters of all the loops around it, those outside the analysed loop included.
    """
    exact: bool = False
    """Every one of those pairs does conflict."""

    @property
    def is_reduction(self) -> bool:
        """Whether both update the place in one way."""
        first, second = self.first.reduction, self.second.reduction
        if first is None or second is None or first.operator != second.operator:
            return False
        if len(first.targets) > 1:
            same = first.targets == second.targets and self.first.place == self.second.place
            return same and _move_together(first.targets, self.first.loops[0])
        return not self.joins_arrays

    @property
    def joins_arrays(self) -> bool:
        return owner(self.first.place) != owner(self.second.place)


def _move_together(targets: tuple[Place, ...], loop: For) -> bool:
    """Whether iterations that meet in one of the targets meet in all."""
    changing = assigned((loop,))
    subscripts = (target.subscripts if isinstance(target, Element) else () for target in targets)
    return len({frozenset(s - s.constant for s in own if s.variables & changing) for own in subscripts}) == 1


def bounds(loop: For) -> list[Expr]:
    counter = loop.counter
    lower = [compare(Op.GREATER_EQUAL, counter, start) for start in alternatives(Op.MAX, loop.start)]
    return lower + [compare(Op.LESS, counter, stop) for stop in alternatives(Op.MIN, loop.stop)]


class Dependences:
    """Those within one run of a loop."""

    def __init__(self, loop: For, site: Site) -> None:
        self.loop, self.site = loop, site
        self.effects = Effects.of((loop,), site.twins)
        self.parameters = Parameters(cache(lambda term: not self.effects.reach(term)))
        self.depth = len(site.loops)
        """Where the loop's counter stands in an instance."""
        self._conflicts: dict[tuple[Access, Access, bool], Conflict | None] = {}
        self._shape = cache(self._find_shape)
        self._domains: dict[Path, Approximation] = {}

    @cached_property
    def accesses(self) -> list[Access]:
        return accesses(self.loop)

    @cached_property
    def inherited(self) -> set[Var]:
        """The variables that an iteration may read as an earlier one has left them."""
        return assigned(self.loop.body) & live_before(self.loop.body)

    def carried(self) -> Iterator[Conflict]:
        """The conflicts between different iterations."""
        yield from self._in_variables()
        for store in self.stores:
            yield from self._involving(store)

    @cached_property
    def in_memory(self) -> list[Access]:
        """The accesses to the arrays that the loop may write."""
        return [a for a in self.accesses if isinstance(a.place, Element) and self.effects.write(a.place.array)]

    @cached_property
    def stores(self) -> list[Access]:
        return [access for access in self.in_memory if access.writes]

    def _involving(self, store: Access) -> Iterator[Conflict]:
        """The conflicts between different iterations in which the store comes first, or else follows a load."""
        for other in self.in_memory:
            pairs = [(store, other)] if other.writes else [(store, other), (other, store)]
            yield from filter(None, starmap(self.conflict, pairs))

    def conflict(self, first: Access, second: Access, *, later: bool = True) -> Conflict | None:
        """In memory, with the second in a later iteration, or else in the same one."""
        if self._are_apart(first.place, second.place, later):
            return None
        key = first, second, later
        if key not in self._conflicts:
            self._conflicts[key] = Conflict(first, second)
            if len(self._conflicts) <= MAX_TESTS:
                with limited():
                    pairs, exact = self._meetings(first, second)
                    pairs = self.ordered(pairs, later=later)
                    self._conflicts[key] = None if pairs.is_empty() else Conflict(first, second, pairs, exact)
        return self._conflicts[key]

    def flow(self, variable: Var) -> Conflict | None:
        """A write of the variable, and a read that is certain to see what an earlier iteration has written."""
        own = [access for access in self.accesses if access.place == variable]
        writes = [access for access in own if access.writes]
        for read in (access for access in own if access.reads):
            with limited():
                exposed = self.domain(read.path).points
                for write in (write for write in writes if write.may_precede(read)):
                    exposed = exposed.subtract(self._whole_iterations(write, exposed.dim(isl.dim_type.set)))
                for write in writes:
                    pairs, exact = self._meetings(write, read)
                    pairs = self.ordered(pairs.intersect_range(exposed))
                    if exact and not pairs.is_empty():
                        return Conflict(write, read, pairs, exact)
        return None

    def ordered(self, pairs: isl.Map, *, later: bool = True) -> isl.Map:
        """The pairs that agree in the loops outside, and come later, or agree, in this one."""
        for position in range(self.depth if later else self.depth + 1):
            pairs = pairs.equate(IN, position, OUT, position)
        return pairs.order_lt(IN, self.depth, OUT, self.depth) if later else pairs

    def loops_around(self, path: Path) -> list[For]:
        return loops_on(self.site.path + path)

    def iterations(self, path: Path) -> Iterations:
        return Iterations([loop.counter for loop in self.loops_around(path)], self.parameters)

    def domain(self, path: Path) -> Approximation:
        """The instances of what stands at the end of a path."""
        if path not in self._domains:
            space = self.iterations(path)
            # Whatever is unknown outside the loop only decides whether the loop runs at all.
            context = (space.where(c).points for c in conditions_on(self.site.path) if self.site.is_static(c))
            start = Approximation(reduce(isl.Set.intersect, context, space.all), exact=True)
            self._domains[path] = reduce(and_, map(space.where, conditions_on(path)), start)
        return self._domains[path]

    @cached_property
    def _uncertain(self) -> set[Var]:
        """The variables that the code outside the loop constrains in ways that isl does not see."""
        space = self.iterations(())
        hidden = (c for c in conditions_on(self.site.path) if not (self.site.is_static(c) and space.where(c).exact))
        return set().union(*(condition.variables for condition in hidden))

    def _in_variables(self) -> Iterator[Conflict]:
        shared = self.inherited | (assigned(self.loop.body) & self.site.live)
        for access in self.accesses:  # What travels with a shared target is shared.
            if access.reduction and any(self._is_carried(target, shared) for target in access.reduction.targets):
                shared = shared.union(target for target in access.reduction.targets if isinstance(target, Var))
        for variable in sorted(shared, key=lambda variable: variable.name):
            own = [access for access in self.accesses if access.place == variable]
            write = next(access for access in own if access.writes)
            yield from (Conflict(write, other) for other in own)

    def _is_carried(self, target: Place, shared: set[Var]) -> bool:
        if isinstance(target, Var):
            return target in shared
        return any(self.conflict(store, store) for store in self.stores if store.place == target)

    def _whole_iterations(self, access: Access, dimensions: int) -> isl.Set:
        """All the instances, of that many counters, in the iterations in which the access may happen."""
        points, kept = self.domain(access.path).points, self.depth + 1
        iterations = points.project_out(isl.dim_type.set, kept, points.dim(isl.dim_type.set) - kept)
        return iterations.add_dims(isl.dim_type.set, dimensions - kept)

    def _are_apart(self, first: Place, second: Place, later: bool) -> bool:
        """The test that needs no isl, and that settles most pairs."""
        if isinstance(first, Var) or isinstance(second, Var):
            return first != second
        if not may_overlap(first.array, second.array, self.site.twins):
            return True
        return any(self._differ(a, b, later) for a, b in paired_subscripts(first, second, self.site.twins))

    def _differ(self, first: Poly, second: Poly, later: bool) -> bool:
        (varying, step), gap = self._shape(first), first.constant - second.constant
        if step is None or varying != self._shape(second)[0]:
            return False
        return gap == 0 or gap % step != 0 if later and step else gap != 0

    def _find_shape(self, subscript: Poly) -> tuple[Poly, int | None]:
        """Its part that is not constant, and its step in an iteration, if only the loop's counter changes it."""
        slope, varying = subscript.slope(self.loop.counter), subscript - subscript.constant
        if slope is None or not self.parameters.is_invariant(varying - slope * self.loop.counter):
            return varying, None
        return varying, slope.value

    def _meetings(self, first: Access, second: Access) -> tuple[isl.Map, bool]:
        """The pairs of instances, in any order, that touch one place."""
        source, sink = self.domain(first.path), self.domain(second.path)
        pairs = isl.Map.from_domain_and_range(source.points, sink.points)
        exact = source.exact and sink.exact and first.regular and second.regular
        if isinstance(first.place, Element) and isinstance(second.place, Element):
            subscripts = paired_subscripts(first.place, second.place, self.site.twins)
            exact &= first.place.array == second.place.array and len(subscripts) == len(first.place.subscripts)
            for one, other in subscripts:
                exact &= not (one - other).variables & self._uncertain
                left, right = self.iterations(first.path).value(one), self.iterations(second.path).value(other)
                if left is None or right is None:
                    exact = False
                else:
                    pairs = pairs.intersect(isl.Map.from_pw_aff(left).apply_range(isl.Map.from_pw_aff(right).reverse()))
        return pairs, exact


def in_order(
    pairs: isl.Map, first: Sequence[For], second: Sequence[For], stands_first: bool, outer: int = 0
) -> Iterator[isl.Map]:
    """Those in which the instance in the `first` loops runs first. A loop that is known to be independent orders none.

    The instances have `outer` more dimensions in front, in which they agree.
    """
    shared = takewhile(lambda both: both[0].counter == both[1].counter, zip(first, second, strict=False))
    for depth, (loop, _) in enumerate(shared, outer):
        if loop.combine is not Combine.CONCATENATE:
            yield pairs.order_lt(IN, depth, OUT, depth)
        pairs = pairs.equate(IN, depth, OUT, depth)
    if stands_first:
        yield pairs


def conditions_on(path: Path) -> list[Expr]:
    return [condition for step in path for condition in (bounds(step) if isinstance(step, For) else [step])]
