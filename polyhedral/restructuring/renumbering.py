"""`shift(i:2)`, `reverse(i)` and `affine(i: i + j, j: j)`: the same iterations under other numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_

from mdhcc.polyhedral.analysis.affine import Approximation, Iterations, Parameters, limited
from mdhcc.polyhedral.analysis.combines import examine, plain_obstacle
from mdhcc.polyhedral.analysis.dependences import Dependences, conditions_on
from mdhcc.polyhedral.analysis.effects import Effects, may_trap
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.commands.bounds import Permuted, renumbered
from mdhcc.polyhedral.commands.legality import reversed_dependence
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Var
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.statements import Block, Combine, For, guarded
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in
from mdhcc.polyhedral.restructuring.unimodular import inverted


def shift(loop: For, offset: int) -> Restructured:
    """No iteration changes its place, so this is always legal."""
    body = substitute(loop.body, {loop.counter: index(loop.counter) - offset})
    block = (replace(loop, start=loop.start + offset, stop=loop.stop + offset, body=body, as_written=None, whole=None),)
    return Restructured(block, f"it counts from {loop.start + offset}", counters_in(block))


def reverse(loop: For, site: Site, setting: Setting) -> Restructured:
    """The counter keeps its range where subscripts stay linear that way, and is negated otherwise."""
    _check_order([loop], [-index(loop.counter)], site, setting)
    ends, changing = loop.start + loop.stop - 1, assigned((loop,))
    if not all(isinstance(atom, Var) and atom not in changing for atom in ends.children):
        ends = index(0)
    body = substitute(loop.body, {loop.counter: ends - loop.counter})
    start, stop = ends + 1 - loop.stop, ends + 1 - loop.start
    block = (For(loop.counter, start, stop, body, loop.combine, typical=loop.typical, origin=loop.origin),)
    return Restructured(block, "no dependence needs its order", counters_in(block))


def affine(outermost: For, site: Site, setting: Setting, values: Mapping[Var, Poly]) -> Restructured:
    """`values` has the new loops, outermost first, in terms of the old ones, which have the same counters."""
    loops, originals = _band(outermost, values, site), inverted(values)
    _check_order(loops, list(values.values()), site, setting)
    try:
        found = renumbered(loops, list(values), originals)
    except UnmodelledError as error:
        raise InapplicableError(error.message) from None
    independent = all(loop.combine is Combine.CONCATENATE for loop in loops)  # perhaps only by the word of their slots
    combine = Combine.CONCATENATE if independent else Combine.SERIAL
    origins = {loop.counter: loop.origin for loop in loops}
    block: Block = substitute(loops[-1].body, originals)
    for span in reversed(found.ranges):
        block = (For(span.variable, span.first, span.last + 1, block, combine, origin=origins[span.variable]),)
    block = setting.reclassified(guarded(_needed_condition(loops, found), block), site)
    return Restructured(block, "the new order keeps every dependence", counters_in(loops[-1].body))


def _band(outermost: For, counters: Mapping[Var, Poly], site: Site) -> list[For]:
    loops = [outermost]
    while len(loops) < len(counters):
        match loops[-1].body:
            case (For() as inner,) if inner.counter in counters:
                loops.append(inner)
            case _:
                raise InapplicableError(
                    f"they are not perfectly nested: '{loop_name(loops[-1])}' does not hold just the next"
                )
    effects = Effects.of((outermost,), site.twins)
    effects.variables.difference_update(counters)
    for loop in loops:
        bounds = loop.start, loop.stop
        if effects.reach(bounds) or (loop is not outermost and any(map(may_trap, walk(bounds)))):
            raise InapplicableError(f"the bounds of loop '{loop_name(loop)}' depend on data")
    return loops


def _check_order(loops: Sequence[For], times: Sequence[Poly], site: Site, setting: Setting) -> None:
    for depth, loop in enumerate(loops):
        if loop.combine is not Combine.CONCATENATE:
            dependences = _with_reductions(loop, site, setting)
            band = [*loops[:depth], dependences.loop, *loops[depth + 1 :]]
            if found := reversed_dependence(dependences, band, times, setting.exact):
                raise InapplicableError(f"{found}, and the new loops would run them in the opposite order")
        site = site.inside(loop)


def _with_reductions(loop: For, site: Site, setting: Setting) -> Dependences:
    """A loop that is serial for another reason has kept its updates as plain assignments."""
    if loop.combine is Combine.REDUCE:
        return Dependences(loop, site)
    if obstacle := plain_obstacle(loop, site, None):
        raise InapplicableError(f"loop '{loop_name(loop)}' has to keep its order, as {obstacle}")
    return examine(loop, site, None, setting.names).dependences


def _needed_condition(loops: Sequence[For], found: Permuted) -> Expr:
    """Mostly the new ranges are empty by themselves. With no test around them, they nest with the loops outside."""
    counters = [span.variable for span in found.ranges]
    space = Iterations(counters, Parameters(lambda term: term.variables.isdisjoint(counters)))

    def where(conditions: Sequence[Expr]) -> Approximation:
        return reduce(and_, map(space.where, conditions))

    with limited():
        new = where(conditions_on(tuple(For(span.variable, span.first, span.last + 1, ()) for span in found.ranges)))
        old = where(substitute(tuple(conditions_on(tuple(loops))), found.originals))
        if old.exact and new.points.is_subset(old.points):
            return TRUE
    return found.condition
