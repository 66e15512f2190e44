"""Along which loops a nest can be cut into shares that run apart, and what becomes of its reductions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from mdhcc.polyhedral.accumulations import accumulations, cuttable_nest
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Combine, For, Invoke, Local, Operator, Reduce
from mdhcc.polyhedral.nests import is_box, loop_name
from mdhcc.polyhedral.restructuring.partial_results import check_cuttable
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting
from mdhcc.polyhedral.restructuring.shared_targets import SharedTarget, is_fixed, shared_targets

MOST_FREE, MOST_TABLES = 2, 4
"""As in `runtime/include/shares.h`."""
_SHORT = 16
"""A loop with fewer iterations is cut only for want of another."""


@dataclass(frozen=True)
class Cut:
    free: tuple[For, ...] = ()
    """Concatenations."""
    folded: For | None = None
    """A reduction. Each share gathers partial results, which the host merges in order."""
    slots: tuple[SharedTarget, ...] = ()
    """The targets that are the same in all iterations. Their partial results are variables."""
    tables: Mapping[Operator, tuple[Reduce, ...]] = field(default_factory=dict)
    """The other updates. A share's copy of their arrays starts as the identity."""
    aliases: Mapping[Element, Array] = field(default_factory=dict)

    @property
    def loops(self) -> tuple[For, ...]:
        return (*self.free, *filter(None, [self.folded]))


def cut_of(loop: For, site: Site, setting: Setting, named: Mapping[str, int]) -> Cut:
    """Only the loops that are `named`, if any of these is. Raises `InapplicableError`."""
    if loop.combine is Combine.SERIAL or breaks_out(loop.body):
        raise InapplicableError("its iterations must keep their order")
    _check_contents(loop)
    band = list(_band(loop, site))
    is_named = any(loop_name(each) in named for each, _ in band)
    free = [each for each, _ in band if _is_free(each, loop, site) and (not is_named or loop_name(each) in named)]
    long = [each for each in free if is_named or (each.extent.value or _SHORT) >= _SHORT]
    free = (long or free)[:MOST_FREE]
    first_fold = next(((each, at) for each, at in band if each.combine is Combine.REDUCE), None)
    if first_fold is None or (is_named and loop_name(first_fold[0]) not in named):
        return Cut(tuple(free))
    if free and not is_named and (first_fold[0].extent.value or _SHORT) < _SHORT:
        return Cut(tuple(free))
    try:
        return _folding(*first_fold, free, first_fold[0] is loop, setting)
    except InapplicableError:
        if not free or is_named:
            raise
        return Cut(tuple(free))


def _check_contents(loop: For) -> None:
    for call in find(loop.body, Invoke):
        raise InapplicableError(f"the function '{call.function}' may use what only this process has")
    changing = assigned((loop,))
    for element in find(loop.body, Element):
        if find(element.base, Element) or (element.base.variables & changing and not _is_private(element, loop)):
            raise InapplicableError(f"'{element.array}' is reached through pointers that the loops load or change")


def _is_private(element: Element, loop: For) -> bool:
    return any(local.array == element.array for local in find(loop.body, Local))


def _band(loop: For, site: Site) -> Iterator[tuple[For, Site]]:
    """The outer loops of its nest whose bounds the host can work out."""
    nest, changing = cuttable_nest(loop, site.twins), assigned((loop,))
    for each in nest.outer if nest else (loop,):
        if each is loop or (is_box(each, changing) and not find((each.start, each.stop), Element)):
            yield each, site
        elif each.combine is Combine.REDUCE:
            return
        site = site.inside(each)


def _is_free(loop: For, outermost: For, site: Site) -> bool:
    """Whether its iterations stay apart, even in different iterations of a reduction around it."""
    nest = cuttable_nest(outermost, site.twins)
    if loop.combine is not Combine.CONCATENATE or nest is None:
        return loop.combine is Combine.CONCATENATE
    around = nest.outer[: nest.outer.index(loop)]
    if all(each.combine is Combine.CONCATENATE for each in around):
        return True
    folded = [each for each in accumulations(nest, site.twins) if any(o.counter in each.folded for o in around)]
    return all(loop.counter in target.variables for each in folded for target in each.targets)


def _folding(loop: For, site: Site, free: list[For], is_outermost: bool, setting: Setting) -> Cut:
    dependences = Dependences(loop, site)
    slots, tables = list[SharedTarget](), dict[Operator, tuple[Reduce, ...]]()
    for target in shared_targets(dependences):
        check_cuttable(target.operator, str(target), setting)
        if is_outermost and not free and is_fixed(target, dependences):
            slots.append(target)
        else:
            _check_table(target)
            tables[target.operator] = (*tables.get(target.operator, ()), *target.updates)
    if len(tables) > MOST_TABLES:
        raise InapplicableError(f"it reduces into arrays with more than {MOST_TABLES} operators")
    return Cut(tuple(free), loop, tuple(slots), tables)


def _check_table(target: SharedTarget) -> None:
    operator = target.operator
    if operator.gather != operator.update or len(operator.start) != 1:
        raise InapplicableError(f"a partial result for '{target}' has more fields than an element of it")
    for place in (update.targets[0] for update in target.updates):
        if not isinstance(place, Element) or any(factor % place.type.size for _, factor in place.offset.terms):
            raise InapplicableError(f"the elements of '{target}' are not evenly spaced")
