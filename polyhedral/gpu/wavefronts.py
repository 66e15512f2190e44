"""Wavefronts: a serial loop over hyperplanes, in each of which all instances of a statement are independent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from mdhcc.polyhedral.analysis.sites import Site, with_loops_rewritten
from mdhcc.polyhedral.commands.bounds import renumbered
from mdhcc.polyhedral.gpu.totals import hide_totals, restore_totals
from mdhcc.polyhedral.lockstep import Whole
from mdhcc.polyhedral.model.dataflow import assigned, live_before, rewrite_statements
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For, guarded
from mdhcc.polyhedral.restructuring.bands import Hyperplane, permutable_band, span
from mdhcc.polyhedral.restructuring.instances import Instances, budgeted
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting
from mdhcc.polyhedral.restructuring.units import Unit, tied_runs


def wavefront(loop: For, site: Site, setting: Setting) -> Restructured:
    """Reductions stay whole inside their points."""
    opened = [each for each in find(loop, For) if _opens(each)]
    if len(opened) < 2 or all(each.combine is not Combine.SERIAL for each in opened):
        raise InapplicableError("it is no nest with a serial loop")
    grouped = with_loops_rewritten((hide_totals(loop, site, setting.exact),), site, _in_groups)
    with budgeted():
        instances = Instances(grouped, site, _opens)
        plane, order = _fronts(instances)
    front = setting.counter(f"{loop.counter}.front")
    body = tuple(statement for unit in order for statement in _slice(unit, plane[unit], front, setting))
    deepest = max(order, key=lambda unit: len(unit.loops))
    why = f"the host steps through the wavefronts {plane[deepest]}"
    fronts = For(front, *span(plane), restore_totals(body), origin=loop.origin)
    return Restructured(guarded(compare(Op.LESS, loop.start, loop.stop), (fronts,)), why)


def _opens(loop: For) -> bool:
    return loop.combine is not Combine.REDUCE or any(each.combine is Combine.SERIAL for each in find(loop.body, For))


def _in_groups(loop: For, site: Site) -> Block:
    """What follows a reduction forms one unit with it, and so one kernel."""
    body: Block = ()
    for run in tied_runs(loop.body, site.inside(loop)):
        loops = find(run, For)
        if any(map(_opens, loops)):
            body += run
        elif not loops and body and isinstance(body[-1], Whole):
            body = (*body[:-1], Whole(body[-1].body + run))
        else:
            body += (Whole(run),)
    return (replace(loop, body=body),)


def _fronts(instances: Instances) -> tuple[Hyperplane, list[Unit]]:
    """The sum of as few of a band's planes as will do, and the order of the units within a front."""
    band = permutable_band(instances)
    for planes in (planes for count in range(len(band)) for planes in combinations(band, count + 1)):
        plane = {unit: sum((each[unit] for each in planes), index(0)) for unit in instances.units}
        if order := _order_within(plane, instances):
            return plane, order
    raise InapplicableError("no hyperplane separates its dependences")


def _order_within(plane: Hyperplane, instances: Instances) -> list[Unit] | None:
    sorter = TopologicalSorter[Unit](dict.fromkeys(instances.units, ()))
    for (first, second), pairs in instances.dependences.items():
        source, sink = (instances.mapping(unit, [plane[unit]]) for unit in (first, second))
        if not pairs.intersect(source.apply_range(sink.reverse())).is_empty():
            sorter.add(second, first)
    try:
        return list(sorter.static_order())
    except CycleError:
        return None


def _own_body(unit: Unit) -> Block:
    """Each unit computes for itself the values that are named around it."""
    body = rewrite_statements(unit.body, lambda each: each.body if isinstance(each, Whole) else each)
    for naming in reversed(unit.named):
        body = (naming, *body) if assigned((naming,)) & live_before(body) else body
    return body


def _slice(unit: Unit, place: Poly, front: Var, setting: Setting) -> Block:
    """The unit's instances in one front."""
    solved, exists = _solved(place, unit.counters, front)
    kept = [loop for loop in unit.loops if loop.counter not in solved]
    try:
        bounds = renumbered(unit.loops, [loop.counter for loop in kept], solved)
    except UnmodelledError as error:
        raise InapplicableError(error.message) from None
    conditions = (step for step in unit.path if not isinstance(step, For))
    block = substitute(guarded(all_of(*conditions), _own_body(unit)), solved)
    for loop, each in reversed([*zip(kept, bounds.ranges, strict=True)]):
        block = (For(each.variable, each.first, each.last + 1, block, Combine.CONCATENATE, origin=loop.origin),)
    return setting.copy(guarded(all_of(exists, bounds.condition), block))


def _solved(place: Poly, counters: Sequence[Var], front: Var) -> tuple[Mapping[Var, Poly], Expr]:
    """The counter that the front and the others determine, and the condition that it is whole."""
    weights = {counter: weight for counter in counters if (weight := dict(place.terms).get((counter,)))}
    if not weights:
        return {}, compare(Op.EQUAL, front, place)
    counter = min(reversed(weights), key=lambda each: abs(weights[each]))
    weight = weights[counter]
    multiple = (index(front) - place + weight * index(counter)) * (1 if weight > 0 else -1)
    if abs(weight) == 1:
        return {counter: multiple}, TRUE
    if len(weights) > 1:
        raise InapplicableError("its wavefronts have gaps")
    return {counter: multiple // abs(weight)}, compare(Op.EQUAL, multiple % abs(weight), 0)
