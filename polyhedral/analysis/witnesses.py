"""A conflict in the user's terms: two iterations, and the place where they meet."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import islpy as isl

from mdhcc.polyhedral.analysis.accesses import Access, owner
from mdhcc.polyhedral.analysis.affine import limited
from mdhcc.polyhedral.analysis.dependences import Conflict, Dependences
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.statements import For

SET, PARAMETER = isl.dim_type.set, isl.dim_type.param


def explain(conflict: Conflict, dependences: Dependences) -> str:
    """Such as "iteration i=1 writes a[1], which iteration i=2 then reads"."""
    first, second = conflict.first, conflict.second
    if isinstance(first.place, Var) and conflict.pairs is None:
        conflict = dependences.flow(first.place) or conflict
    if conflict.pairs is not None and conflict.exact:
        with limited():
            return _example(conflict, conflict.pairs, dependences)
    loop = dependences.loop.counter
    if first.place == second.place and isinstance(first.place, Var):
        return f"'{first.place}' may pass from one iteration of '{loop}' to another"
    overlap = f", as '{owner(first.place)}' may overlap '{owner(second.place)}'" if conflict.joins_arrays else ""
    return (
        f"one iteration of '{loop}' {_verb(first)} {first.place} where another {_verb(second)} {second.place}, "
        f"and these may be the same element{overlap}"
    )


def _example(conflict: Conflict, pairs: isl.Map, dependences: Dependences) -> str:
    point = _small_point(pairs)
    terms = dependences.parameters.terms(pairs.params())
    sizes = {term: _coordinate(point, PARAMETER, k) for k, term in enumerate(terms)}
    values = iter([_coordinate(point, SET, k) for k in range(pairs.wrap().dim(SET))])
    source, sink = (
        {loop.counter: next(values) for loop in dependences.loops_around(access.path)}
        for access in (conflict.first, conflict.second)
    )
    known: dict[Any, Expr] = {term.atom: value for term, value in sizes.items() if term.atom is not None}
    place = conflict.first.place
    shown = substitute(place, {**known, **source}) if isinstance(place, Element) else f"'{place}'"
    when = f" (when {_listed(sizes)})" if sizes else ""
    first, second = (
        _iteration(dependences.loops_around(access.path), {**known, **counters})
        for access, counters in ((conflict.first, source), (conflict.second, sink))
    )
    earlier = f"iteration {first} {_verb(conflict.first)} {shown}"
    return f"{earlier}, which iteration {second} then {_verb(conflict.second)}{when}"


def _iteration(loops: list[For], values: Mapping[Any, Expr]) -> str:
    text = _listed({loop.counter: substitute(loop.as_written or index(loop.counter), values) for loop in loops})
    return f"({text})" if len(loops) > 1 else text


def _small_point(pairs: isl.Map) -> isl.Point:
    """The first pair, for sizes that are not negative if any such will do."""
    sizes = positive = pairs.params()
    for position in range(sizes.dim(PARAMETER)):
        narrower = positive.lower_bound_val(PARAMETER, position, isl.Val(0))
        positive = positive if narrower.is_empty() else narrower
    points = pairs.intersect_params(isl.Set.from_point(positive.sample_point())).wrap()
    return (points.lexmin() if points.is_bounded() else points).sample_point()


def _coordinate(point: isl.Point, kind: isl.dim_type, position: int) -> Poly:
    return index(int(str(point.get_coordinate_val(kind, position))))


def _listed(values: Mapping[Var, Poly] | Mapping[Poly, Poly]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def _verb(access: Access) -> str:
    return "updates" if access.reduction else "writes" if access.writes else "reads"
