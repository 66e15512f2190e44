"""What passes between the stages of a pipeline, and what it takes for granted in order to rearrange them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile
from operator import attrgetter

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.fusion.coverage import Coverage, coverage
from mdhcc.polyhedral.fusion.stages import Stage, Use
from mdhcc.polyhedral.fusion.typical import Typical
from mdhcc.polyhedral.model.expressions import FALSE, Cast, Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, substitute
from mdhcc.polyhedral.model.memory import Array, Element, may_overlap
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INT64
from mdhcc.polyhedral.model.statements import For

Pairs = set[frozenset[Array]]


@dataclass(eq=False)
class Value:
    """What an array holds from the stage that begins it to the last one that reads it."""

    array: Array
    stages: list[Stage]

    @cached_property
    def writers(self) -> list[Stage]:
        return [stage for stage in self.stages if self.array in stage.writes]

    @cached_property
    def readers(self) -> list[Stage]:
        return [stage for stage in self.stages if self.array not in stage.writes]

    def readers_after(self, writer: Stage) -> list[Stage]:
        """Up to the next writer."""
        later = self.stages[self.stages.index(writer) + 1 :]
        return [*takewhile(lambda stage: self.array not in stage.writes, later)]

    @property
    def is_updated_after_a_read(self) -> bool:
        return any(map(self.readers_after, self.writers[:-1]))

    @property
    def uses(self) -> list[Use]:
        return [use for stage in self.stages for use in stage.uses_of(self.array)]


def values(stages: Iterable[Stage]) -> list[Value]:
    """An array that is filled again, once it has been read, has several. `Flow` checks that each stands alone."""
    found: list[Value] = []
    current: dict[Array, Value] = {}
    read: set[Value] = set()
    for stage in stages:
        for array in stage.arrays:
            value = current.get(array)
            if value and (value not in read or array in stage.continues):
                value.stages.append(stage)
                read.update([value] * (array not in stage.writes))
            elif array in stage.writes:
                found.append(Value(array, [stage]))
                current[array] = found[-1]
    return found


Touched = Mapping[Stage, Sequence[Value]]


def values_by_stage(stages: Iterable[Stage]) -> Touched:
    """Those that each stage reads or writes, in the order of `values`."""
    touched: defaultdict[Stage, list[Value]] = defaultdict(list)
    for value in values(stages):
        for stage in value.stages:
            touched[stage].append(value)
    return touched


def results_of(stage: Stage, touched: Touched) -> list[Value]:
    return [value for value in touched[stage] if value.array in stage.writes]


class Flow:
    def __init__(self, stages: Sequence[Stage], dead: Set[Array], end: Site) -> None:
        """Nothing after the stages needs the `dead` arrays."""
        self.typical, self._stages, self._twins = Typical.of(stages), stages, end.twins
        self._changing: set[Var] = set().union(*(stage.sets for stage in stages))
        self._assumptions: list[Expr] = []
        self._apart: Pairs = set()
        self.is_known = cache(self._is_known)
        self.why_whole: dict[Array, str] = {}
        self.intermediates: dict[Array, Coverage] = {}
        """The arrays whose memory the pipeline can do without."""
        arrays, found = dict.fromkeys(array for stage in stages for array in stage.arrays), values(stages)
        for array in dict.fromkeys(value.array for value in found):
            if array not in dead:
                self.why_whole[array] = "it may be needed afterwards, since it is not temp"
            elif other := next((a for a in arrays if a != array and may_overlap(array, a, end.twins)), None):
                self.why_whole[array] = f"it may overlap '{other}'"
            elif (covered := self._coverage([value for value in found if value.array == array])).condition == FALSE:
                self.why_whole[array] = "some of it may be read before it is written"
            elif end.is_repeated and not covered.condition.variables <= end.parameters:
                self.why_whole[array] = "some of it may be left from an earlier round of the loop around"
            else:
                self.intermediates[array] = covered

    def _is_known(self, value: Expr) -> bool:
        """Whether it is the same throughout the pipeline."""
        return self._changing.isdisjoint(value.variables) and not find(value, Element)

    def has_known_bounds(self, loop: For) -> bool:
        return self.is_known(loop.start) and self.is_known(loop.stop)

    def _coverage(self, own: Sequence[Value]) -> Coverage:
        array, found = own[0].array, []
        uses = [use for value in own for use in value.uses]
        before = self._stages[: self._stages.index(own[0].writers[0])]
        if any(array in stage.reads for stage in before) or not _are_alike(uses):
            return Coverage(FALSE, is_total=False)
        for value in own:
            earlier: list[Use] = []
            for stage in value.stages:
                stores = [use for use in stage.uses_of(array) if use.access.writes]
                for read in (use for use in stage.uses_of(array) if use.access.reads):
                    found.append(coverage(read, earlier, stores, self.is_known, self.typical))
                    if found[-1].condition == FALSE:
                        return found[-1]
                earlier += stores
        return Coverage(all_of(*(each.condition for each in found)), all(each.is_total for each in found))

    @property
    def condition(self) -> Expr:
        """The guard lets twins through only if they are apart or the very same."""
        by_name = attrgetter("name")
        pairs = sorted((sorted(pair, key=by_name) for pair in self._apart), key=lambda pair: [*map(by_name, pair)])
        return all_of(*self._assumptions, *(compare(Op.NOT_EQUAL, *map(self._origin, pair)) for pair in pairs))

    def do_without(self, array: Array) -> None:
        self._assumptions.append(self.intermediates[array].condition)

    def keep_apart(self, twins: Pairs) -> None:
        self._apart |= twins

    def adopted(self, stage: Stage) -> Stage:
        """A new one, with variables of its own, in which twins may no longer be used element by element."""
        self._changing |= stage.sets
        for pair in (pair for pair in self._twins if pair <= {*stage.arrays} and not pair.isdisjoint(stage.writes)):
            uses = [use for use in stage.uses if use.element.array in pair]
            places = {(use.element.subscripts, *(loop.counter for loop in use.loops)) for use in uses}
            if len(places) > 1 or uses[0].drivers() is None:
                self._apart.add(pair)
        return stage

    def _origin(self, twin: Array) -> Poly:
        use = next(use for stage in self._stages for use in stage.uses_of(twin))
        offset = substitute(use.element.offset, {loop.counter: index(0) for loop in use.loops})
        return index(Cast(INT64, use.element.base)) + offset

    def conflicts(self, first: Stage, second: Stage, twins: Pairs, ignored: Set[Array] = frozenset()) -> list[Array]:
        """The arrays of the first that tie it to the second. What ties them only if it is one array goes to `twins`."""
        found = []
        for mine in (array for array in first.arrays if array not in ignored):
            for theirs in second.arrays if mine in first.writes else second.writes:
                if mine != theirs and frozenset([mine, theirs]) in self._twins:
                    twins.add(frozenset([mine, theirs]))
                elif may_overlap(mine, theirs, self._twins):
                    found += [mine, theirs]
        return list(dict.fromkeys(found))

    def may_pass(self, stage: Stage, later: Iterable[Stage], twins: Pairs, ignored: Set[Array] = frozenset()) -> bool:
        return not any(share_variables(stage, other) or self.conflicts(stage, other, twins, ignored) for other in later)


def share_variables(first: Stage, second: Stage) -> bool:
    """Whether a stage that gives none has to stay before another for their sake."""
    return bool(first.takes & second.sets or first.sets & second.gives)


def plane_of(element: Element, constant: Sequence[int]) -> tuple[int | None, ...]:
    return tuple(element.subscripts[dimension].value for dimension in constant)


def constant_dimensions(uses: Sequence[Use]) -> list[int]:
    """Those that pick a field or a channel. What lies at each such place is as good as an array of its own."""
    dimensions = range(len(uses[0].element.subscripts))
    return [d for d in dimensions if all(use.element.subscripts[d].value is not None for use in uses)]


def _are_alike(uses: Sequence[Use]) -> bool:
    """Whether equal subscripts mean equal elements."""
    if len({len(use.element.subscripts) for use in uses}) > 1:
        return False
    constant = constant_dimensions(uses)
    typed = {(plane_of(use.element, constant), use.element.type) for use in uses}
    return len(typed) == len({plane for plane, _ in typed})
