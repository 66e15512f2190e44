"""A region's run-time sizes by name: to fix them, and to test for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from mdhcc.polyhedral.model.dataflow import assigned, mentioned
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import For

NEARBY = 2
"""Sizes within this factor of each other take the same tuned schedule."""


def parameters(scop: Scop) -> list[Var]:
    """The indices that the body reads and never changes."""
    steady = mentioned(scop.body) - assigned(scop.body)
    return sorted((variable for variable in steady if variable.type == INDEX), key=lambda variable: variable.name)


def loop_sizes(scop: Scop) -> dict[str, Var]:
    """The parameters in the bounds of loops, by the user's names."""
    bounds = mentioned(tuple(bound for loop in find(scop.body, For) for bound in (loop.start, loop.stop)))
    return {str(variable): variable for variable in parameters(scop) if variable in bounds}


def fixed_sizes(scop: Scop) -> dict[Var, Poly]:
    """What the `sizes` clause gives. Raises `SourceError` if it names what the region does not use."""
    given = dict(scop.clauses.sizes)
    used = mentioned(scop.guard + scop.body) - assigned(scop.body)
    known = sorted({str(variable) for variable in used if variable.type.is_integer or variable.type == INDEX})
    for name in (name for name in given if name not in known):
        hint = f"its sizes are {', '.join(known) or 'all constant'}"
        raise SourceError(replace(scop.location, token="sizes"), f"the region has no size '{name}'", hint)
    return {variable: index(given[str(variable)]) for variable in parameters(scop) if str(variable) in given}


def specialised(scop: Scop, values: Mapping[Var, Poly]) -> Scop:
    """It is right only where the parameters `have` these values."""
    return replace(scop, body=substitute(scop.body, values))


def have(values: Mapping[Var, Poly]) -> Expr:
    return all_of(*(compare(Op.EQUAL, variable, value) for variable, value in values.items()))


def near(values: Mapping[Var, Poly]) -> Expr:
    tests = []
    for variable, value in values.items():
        least, most = sorted((-(-value.constant // NEARBY), value.constant * NEARBY))
        tests += [compare(Op.GREATER_EQUAL, variable, least), compare(Op.LESS_EQUAL, variable, most)]
    return all_of(*tests)
