"""Which iterations of a loop touch the same place."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_

import islpy as isl

from mdhcc.polyhedral.analysis.accesses import Access, accesses
from mdhcc.polyhedral.analysis.affine import Approximation, Iterations, Parameters, limited, universe
from mdhcc.polyhedral.analysis.effects import Effects, may_alias, paired_subscripts
from mdhcc.polyhedral.analysis.sites import Path, Site, loops_on
from mdhcc.polyhedral.model.dataflow import assigned, live_before
from mdhcc.polyhedral.model.expressions import Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, alternatives, compare, index
from mdhcc.polyhedral.model.memory import Element, may_overlap
from mdhcc.polyhedral.model.statements import For, Place

IN, OUT = isl.dim_type.in_, isl.dim_type.out
MAX_TESTS = 2000
"""Pairs of accesses that isl is asked about in one loop. Any further pair is taken to conflict."""


@dataclass(frozen=True)
class Conflict:
    """Two accesses, not both reads, that may touch one place."""

    first: Access
    second: Access
    pairs: isl.Map | None
    """Maps each instance of the first to the later ones of the second. None if they took too long to find.

    An instance is the counters of all the loops around it, those outside the analysed loop included.
    """
    exact: bool
    """Every one of those pairs does conflict."""

    @property
    def is_reduction(self) -> bool:
        """Whether both update the place in one way."""
        first, second = self.first.reduction, self.second.reduction
        if first is None or second is None or first.operator != second.operator:
            return False
        if len(first.targets) > 1:
            return first.targets == second.targets and self.first.place == self.second.place
        return not self.joins_arrays

    @property
    def joins_arrays(self) -> bool:
        first, second = self.first.place, self.second.place
        return isinstance(first, Element) and isinstance(second, Element) and first.array != second.array


def carried_variables(loop: For, site: Site) -> list[Var]:
    """The variables that an iteration may leave to a later one, or to the code after the loop."""
    return sorted(assigned(loop.body) & (live_before(loop.body) | site.live), key=lambda variable: variable.name)


def bounds(loop: For) -> list[Expr]:
    counter = loop.counter
    lower = [compare(Op.GREATER_EQUAL, counter, start) for start in alternatives(Op.MAX, loop.start)]
    return lower + [compare(Op.LESS, counter, stop) for stop in alternatives(Op.MIN, loop.stop)]


class Dependences:
    """Those within one run of a loop. Depth 0 is that loop, depth 1 a loop directly inside it, and so on."""

    def __init__(self, loop: For, site: Site) -> None:
        self.loop, self.site = loop, site
        self.effects = Effects.of((loop,), site.twins)
        self.parameters = Parameters(lambda term: not self.effects.reach(term))
        self.outside = len(site.loops)
        self._tests = 0
        self._domains: dict[Path, Approximation] = {}

    @cached_property
    def accesses(self) -> list[Access]:
        return accesses(self.loop)

    def carried(self, depth: int = 0) -> Iterator[Conflict]:
        """The conflicts in memory between different iterations of the loop at that depth."""
        written = [a for a in self.accesses if isinstance(a.place, Element) and self.effects.write(a.place.array)]
        stores = [access for access in written if access.writes]
        for first in written:
            for second in written if first.writes else stores:
                if conflict := self.conflict(first, second, depth):
                    yield conflict

    def conflict(self, first: Access, second: Access, depth: int = 0, *, later: bool = True) -> Conflict | None:
        """With the second in a later iteration of the loop at that depth, or else in the same one."""
        shared = [loop.counter for loop in first.loops[: depth + 1]]
        if len(shared) <= depth or shared != [loop.counter for loop in second.loops[: depth + 1]]:
            return None
        if self._are_apart(first.place, second.place, shared[-1] if later else None):
            return None
        self._tests += 1
        if self._tests <= MAX_TESTS:
            with limited():
                pairs, exact = self._meetings(first, second)
                pairs = self.ordered(pairs, depth, later=later)
                return None if pairs.is_empty() else Conflict(first, second, pairs, exact)
        return Conflict(first, second, None, exact=False)

    def ordered(self, pairs: isl.Map, depth: int, *, later: bool = True) -> isl.Map:
        """The pairs that agree in the loops outside that depth, and come later, or agree, at it."""
        level = self.outside + depth
        for position in range(level if later else level + 1):
            pairs = pairs.equate(IN, position, OUT, position)
        return pairs.order_lt(IN, level, OUT, level) if later else pairs

    def iterations(self, path: Path) -> Iterations:
        return Iterations([loop.counter for loop in loops_on(self.site.path + path)], self.parameters)

    def domain(self, path: Path) -> Approximation:
        """The instances of what stands at the end of a path."""
        if path not in self._domains:
            space = self.iterations(path)
            # Whatever is unknown outside the loop only decides whether the loop runs at all.
            context = (space.where(c).points for c in _conditions(self.site.path) if self.site.is_static(c))
            start = Approximation(reduce(isl.Set.intersect, context, space.all), exact=True)
            self._domains[path] = reduce(and_, map(space.where, _conditions(path)), start)
        return self._domains[path]

    def _are_apart(self, first: Place, second: Place, counter: Var | None) -> bool:
        """The test that needs no isl, and that settles most pairs. With a counter, it differs between the two."""
        if isinstance(first, Var) or isinstance(second, Var):
            return first != second
        if not may_overlap(first.array, second.array, self.site.twins):
            return True
        return any(self._differ(a, b, counter) for a, b in paired_subscripts(first, second, self.site.twins))

    def _differ(self, first: Poly, second: Poly, counter: Var | None) -> bool:
        if first != second or counter is None:
            return bool((first - second).value) and self.parameters.is_invariant(first)
        slope = first.slope(counter)
        return slope is not None and bool(slope.value) and self.parameters.is_invariant(first - slope * counter)

    def _meetings(self, first: Access, second: Access) -> tuple[isl.Map, bool]:
        """The pairs of instances, in any order, that touch one place."""
        source, sink = self.domain(first.path), self.domain(second.path)
        pairs = isl.Map.from_domain_and_range(source.points, sink.points)
        exact = source.exact and sink.exact and first.regular and second.regular
        if isinstance(first.place, Element) and isinstance(second.place, Element):
            subscripts = paired_subscripts(first.place, second.place, self.site.twins)
            exact &= first.place.array == second.place.array and len(subscripts) == len(first.place.subscripts)
            for one, other in subscripts:
                left, right = self.iterations(first.path).value(one), self.iterations(second.path).value(other)
                if left is None or right is None:
                    exact = False
                else:
                    pairs = pairs.intersect(isl.Map.from_pw_aff(left).apply_range(isl.Map.from_pw_aff(right).reverse()))
        return pairs, exact


def _conditions(path: Path) -> list[Expr]:
    return [condition for step in path for condition in (bounds(step) if isinstance(step, For) else [step])]
