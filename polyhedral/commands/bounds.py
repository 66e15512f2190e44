"""The bounds of perfectly nested loops after skewing and permuting them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache

import islpy as isl

from mdhcc.polyhedral.analysis.affine import Iterations, Parameters, constraint_value, limited
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import TRUE, Binary, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, alternatives, compare, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.schedule import Skew


@dataclass(frozen=True)
class Permuted:
    ranges: tuple[Range, ...]
    """Outermost first, each bounded by parameters and the ranges before it. A skewed loop keeps its variable."""
    condition: Expr
    """On parameters. Where it fails there are no iterations, whatever the ranges say."""
    originals: Mapping[Var, Poly]
    """Each counter as the body means it, in terms of the ranges' variables."""


def permuted(loops: Sequence[For], order: Sequence[str], skews: Sequence[Skew] = ()) -> Permuted:
    """Raises `UnmodelledError` if a bound that has to move is not affine in the counters."""
    by_name = {loop_name(loop): loop for loop in loops}
    ordered = [by_name[name] for name in order]
    originals = {loop.counter: index(loop.counter) for loop in loops}
    for skew in skews:
        inner, outer = by_name[skew.inner].counter, by_name[skew.outer].counter
        shift = {inner: index(inner) - skew.factor * index(outer)}
        originals = {counter: substitute(value, shift) for counter, value in originals.items()}
    if not skews and _bounds_stay_inside(ordered):
        return Permuted(tuple(map(Range.of, ordered)), TRUE, originals)
    return renumbered(loops, [loop.counter for loop in ordered], originals)


def renumbered(loops: Sequence[For], counters: Sequence[Var], originals: Mapping[Var, Poly]) -> Permuted:
    """The ranges of new counters, of which the loops' own are the functions `originals`."""
    old = {loop.counter for loop in loops}
    margins = tuple(substitute(margin, originals) for loop in loops for margin in _margins(loop, old))
    with limited():
        return Permuted(*_projected(margins, tuple(counters)), originals)
    raise UnmodelledError(loops[0].origin, f"the bounds of the loops in '{loop_name(loops[0])}' are too intricate")


def _bounds_stay_inside(loops: Sequence[For]) -> bool:
    return not any(
        later.counter in loop.start.variables | loop.stop.variables
        for position, loop in enumerate(loops)
        for later in loops[position:]
    )


def _margins(loop: For, counters: Set[Var]) -> list[Poly]:
    """Indices, linear in the counters, that are all at least 0 exactly in the loop's iterations."""
    lower = [index(loop.counter) - start for start in alternatives(Op.MAX, loop.start)]
    upper = [stop - 1 - loop.counter for stop in alternatives(Op.MIN, loop.stop)]
    margins = [_without_quotient(margin, counters) for margin in lower + upper]
    for margin in margins:
        for monomial, _ in margin.terms:
            if any(atom.variables & counters for atom in monomial) and not (
                len(monomial) == 1 and monomial[0] in counters
            ):
                raise UnmodelledError(
                    loop.origin, f"the bounds of loop '{loop_name(loop)}' are not affine in the counters around it"
                )
    return margins


def _without_quotient(margin: Poly, counters: Set[Var]) -> Poly:
    """`x + e // d >= 0` is `d*x + e >= 0`, and `x - e // d >= 0` is `d*x + d - 1 - e >= 0`."""
    for monomial, sign in margin.terms:
        match monomial:
            case (Binary(op=Op.FLOOR_DIVIDE, left=dividend, right=Poly(value=int(divisor))) as quotient,):
                if abs(sign) == 1 and dividend.variables & counters:
                    scaled = (margin - sign * index(quotient)) * divisor
                    return scaled + dividend if sign > 0 else scaled + divisor - 1 - dividend
    return margin


@lru_cache(maxsize=256)
def _projected(margins: tuple[Poly, ...], counters: tuple[Var, ...]) -> tuple[tuple[Range, ...], Expr]:
    """Eliminate the counters from the innermost outwards. Each takes with it the constraints that mention it."""
    parameters = Parameters(lambda term: term.variables.isdisjoint(counters))
    space = Iterations(counters, parameters, opaque=True)
    points = space.all
    for margin in margins:
        points = points.intersect(space.where(compare(Op.GREATER_EQUAL, margin, 0)).points)
    ranges: list[Range] = []
    for position in reversed(range(len(counters))):
        if points.is_empty():
            return tuple(Range(counter, index(0), index(-1)) for counter in counters), TRUE
        (piece,) = points.remove_redundancies().get_basic_sets()
        ranges.insert(0, _range(piece, counters[: position + 1], parameters))
        points = isl.Set.from_basic_set(piece.remove_dims(isl.dim_type.set, position, 1))
    return tuple(ranges), parameters.condition(points.params())


def _range(points: isl.BasicSet, counters: Sequence[Var], parameters: Parameters) -> Range:
    """That of the last counter."""
    counter, firsts, lasts = counters[-1], [], []
    for constraint in points.get_constraints():
        value = constraint_value(constraint, parameters.terms(points), counters)
        for margin in (value, -value) if constraint.is_equality() else (value,):
            weight = dict(margin.terms).get((counter,), 0)
            rest = margin - weight * index(counter)
            if weight > 0:
                firsts.append((weight - 1 - rest) // weight)
            elif weight < 0:
                lasts.append(rest // -weight)
    return Range(counter, maximum(*firsts), minimum(*lasts))
