"""Finds how the iterations of each loop combine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from mdhcc.polyhedral.analysis.accesses import owner
from mdhcc.polyhedral.analysis.accumulators import fold_copies
from mdhcc.polyhedral.analysis.dependences import Conflict, Dependences
from mdhcc.polyhedral.analysis.privates import keep_last_values, start_afresh
from mdhcc.polyhedral.analysis.sites import Site, located_loops, replaced, rewrite_loops
from mdhcc.polyhedral.analysis.slots import SlotCheck
from mdhcc.polyhedral.analysis.updates import UpdateFinder, in_one_precision
from mdhcc.polyhedral.model.dataflow import breaks_out
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Combine, For, Place

MAX_PAIRS = 100_000
"""Of accesses in one loop. Comparing them takes about a second."""


@dataclass(frozen=True)
class Finding:
    dependences: Dependences
    """Those of the loop with its updates as reductions."""
    combine: Combine
    obstacle: Conflict | None = None


def find_combines(scop: Scop, names: Names) -> Scop:
    """Set each loop's `combine`, innermost first. The guard gains what the slots need of the sizes."""
    checks = slot_checks(scop)
    scop = _privatise_on_trust(scop, checks, names)

    scop = rewrite_loops(scop, lambda loop, site: (classified(loop, site, checks.get(loop.counter), names),))
    assumptions = dict.fromkeys(assumption for check in checks.values() for assumption in check.assumptions)
    is_trusting = any(check.has_trusted for check in checks.values())
    return replace(scop, guard=(*scop.guard, *assumptions), is_trusting=is_trusting)


def classified(loop: For, site: Site, check: SlotCheck | None, names: Names) -> For:
    loop = replace(loop, body=fold_copies(loop.body, site.inside(loop)), combine=Combine.SERIAL)
    if plain_obstacle(loop, site, check):
        return loop
    finding = examine(loop, site, check, names)
    return loop if finding.obstacle else replace(finding.dependences.loop, combine=finding.combine)


def slot_checks(scop: Scop) -> dict[Var, SlotCheck]:
    return {slot.counter: SlotCheck(slot, set(scop.clauses.temp)) for slot in scop.slots}


def plain_obstacle(loop: For, site: Site, check: SlotCheck | None) -> str | None:
    """What makes the loop serial before any two of its accesses are compared."""
    if breaks_out(loop.body):
        return "it may be left early"
    dependences = Dependences(loop, site)
    if len(dependences.stores) * len(dependences.in_memory) > MAX_PAIRS:
        return f"its stores form more than {MAX_PAIRS} pairs with other accesses, which is too many to compare"
    if check is None and dependences.effects.calls:
        return "it calls a function whose effects are unknown"
    if check is not None and any(claim.scan for claim in check.slot.reductions):
        return "it is a scan"
    return None


def examine(loop: For, site: Site, check: SlotCheck | None, names: Names) -> Finding:
    dependences = Dependences(loop, site)
    converted = keep_last_values(_with_reductions(dependences, check), site, names)
    if converted != loop:
        dependences = Dependences(converted, site)
    conflicts: Iterable[Conflict] = _distrusted(dependences.carried(), dependences, check)
    if check is not None:
        conflicts = check.unsettled(conflicts, dependences)
    reductions = []
    for conflict in conflicts:
        if not conflict.is_reduction:
            return Finding(dependences, Combine.SERIAL, conflict)
        reductions.append(conflict)
    for conflict in _distrusted(_intrusions(reductions, dependences), dependences, check):
        return Finding(dependences, Combine.SERIAL, conflict)
    return Finding(dependences, Combine.REDUCE if reductions else Combine.CONCATENATE)


def _with_reductions(dependences: Dependences, check: SlotCheck | None) -> For:
    """Only an update that iterations share becomes a `Reduce`. One that the slot has no name for may travel with it."""
    loop, end = dependences.loop, dependences.site.inside(dependences.loop)
    finder = _finder(dependences, check, trusting=True)
    body = finder.converted(loop.body, end)
    if check and finder.remains_in(body):
        wary = _finder(dependences, check, trusting=False)
        whole = wary.converted(loop.body, end)
        body = body if wary.remains_in(whole) else whole
    return replace(loop, body=in_one_precision(body))


def _finder(dependences: Dependences, check: SlotCheck | None, *, trusting: bool) -> UpdateFinder:
    places: set[Place] = set(dependences.inherited)
    for first, second in product(dependences.stores, repeat=2):
        conflict = None if {first.place, second.place} <= places else dependences.conflict(first, second)
        if conflict and not (check and (trusting or conflict.joins_arrays) and check.trusts(conflict, dependences)):
            places |= {first.place, second.place}
    return UpdateFinder(places, {place for place in places if check is not None and owner(place) in check.claims})


def _distrusted(conflicts: Iterable[Conflict], dependences: Dependences, check: SlotCheck | None) -> Iterator[Conflict]:
    return (conflict for conflict in conflicts if check is None or not check.trusts(conflict, dependences))


def _intrusions(reductions: list[Conflict], dependences: Dependences) -> Iterator[Conflict]:
    """What else touches the elements that the loop reduces into, within one iteration."""
    updates = dict.fromkeys(a for c in reductions for a in (c.first, c.second) if isinstance(a.place, Element))
    for update in updates:
        pairs = (other for other in dependences.in_memory if not Conflict(update, other).is_reduction)
        yield from filter(None, map(partial(dependences.conflict, update, later=False), pairs))


def _privatise_on_trust(scop: Scop, checks: dict[Var, SlotCheck], names: Names) -> Scop:
    """Outermost first, since an outer loop that inherits a variable keeps it alive for the inner ones."""
    for loop, site in located_loops(scop.body, Site.of(scop)):
        if check := checks.get(loop.counter):
            dependences = Dependences(loop, site)
            for variable in sorted(dependences.inherited, key=lambda variable: variable.name):
                if check.trusts_variable(variable, dependences):
                    body = replaced(scop.body, loop, start_afresh(loop, variable, names))
                    return _privatise_on_trust(replace(scop, body=body), checks, names)
    return scop
