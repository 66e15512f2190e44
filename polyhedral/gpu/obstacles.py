"""What keeps a region off a device."""

from __future__ import annotations

from collections.abc import Iterator

from mdhcc.polyhedral.model.dataflow import assigned, operands, statements, targets
from mdhcc.polyhedral.model.diagnostics import NOWHERE, UnmodelledError
from mdhcc.polyhedral.model.expressions import Call, Expr, Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import Node, find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Invoke, Local, Reduce, Statement

_EXACT = (
    "ceil copysign fabs fdim floor fma fmax fmin fmod ldexp llrint llround logb lrint lround nearbyint nextafter "
    "remainder rint round roundeven scalbn sqrt trunc"
)
_APPROXIMATE = (
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf exp exp10 exp2 expm1 hypot log log10 log1p log2 pow sin "
    "sinh tan tanh"
)
EXACT_FUNCTIONS = frozenset(name + suffix for name in _EXACT.split() for suffix in ("", "f"))
APPROXIMATE_FUNCTIONS = frozenset(name + suffix for name in _APPROXIMATE.split() for suffix in ("", "f"))
_HOST_ONLY = frozenset(n + s for n in ("erfc", "ilogb", "j0", "j1", "tgamma", "y0", "y1") for s in ("", "f"))
"""Devices lack these, or compute them less closely than mdhcc promises."""


def check(scop: Scop) -> None:
    """Raises `UnmodelledError` at the first obstacle."""
    changing = assigned(scop.body) - {local.base for local in find(scop.body, Local)}
    for statement in statements(scop.body):
        for obstacle in _obstacles(statement, changing, scop.clauses.exact):
            raise UnmodelledError(scop.location if statement.origin == NOWHERE else statement.origin, obstacle)


def _obstacles(statement: Statement, changing: set[Var], exact: bool) -> Iterator[str]:
    if isinstance(statement, Invoke):
        yield f"the function '{statement.function}' exists only on the host"
    own: tuple[Node, ...] = (*operands(statement), *(() if isinstance(statement, Local) else targets(statement)))
    for value in find(own + (statement.operator.update.body if isinstance(statement, Reduce) else ()), Expr):
        if value.type.kind is Kind.COMPLEX or value.type.size > 8:
            yield f"devices have no {'complex numbers' if value.type.kind is Kind.COMPLEX else 'long double'}"
        elif isinstance(value, Call) and value.function in _HOST_ONLY:
            yield f"the function '{value.function}' exists only on the host"
        elif isinstance(value, Call) and exact and value.function in APPROXIMATE_FUNCTIONS:
            yield f"a device rounds '{value.function}' in its own way, and the region is exact"
        elif isinstance(value, Element):
            yield from _of_access(value, changing)


def _of_access(element: Element, changing: set[Var]) -> Iterator[str]:
    if not isinstance(element.base, Var) or element.base in changing:
        yield f"'{element.array}' is reached through pointers that may lead anywhere in the host's memory"
    if any(coefficient % element.type.size for _, coefficient in element.offset.terms):
        yield f"the elements of '{element.array}' may be misaligned"
