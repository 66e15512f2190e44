"""A choice between two indices, as a minimum or a maximum where it is one."""

from __future__ import annotations

from mdhcc.frontend.extraction.invariants import may_trap
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import Assumption, Integer
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, select
from mdhcc.polyhedral.model.indices import Poly, alternatives, index, maximum, minimum

Condition = tuple[Expr, tuple[Assumption, ...]]
_ORDERS = {Op.LESS: (1, 1), Op.LESS_EQUAL: (1, 0), Op.GREATER: (-1, 1), Op.GREATER_EQUAL: (-1, 0)}
"""A comparison holds where `right - left`, times the first number, is at least the second."""


def either(test: Condition, then: Integer, otherwise: Integer, scope: Scope) -> Integer:
    """The first value where the test holds, and else the second."""
    found = _as_extreme(test[0], then.value, otherwise.value, scope)
    value, needed = found or (index(select(test[0], then.value, otherwise.value)), ())
    return Integer(value, then.exact and otherwise.exact, test[1] + then.assumptions + otherwise.assumptions + needed)


def _as_extreme(test: Expr, then: Poly, otherwise: Poly, scope: Scope) -> tuple[Poly, tuple[Assumption, ...]] | None:
    """`v < 0 ? 0 : min(v, n - 1)` is `max(0, min(v, n - 1))`, provided that the limits are in order."""
    if not isinstance(test, Binary) or test.op not in _ORDERS:
        return None
    direction, least = _ORDERS[test.op]
    margin = (index(test.right) - test.left) * direction - least
    for pick, sign in (minimum, -1), (maximum, 1):
        if ((then - otherwise) * sign - margin).value in (0, 1):
            return pick(then, otherwise), ()
    for pick, sign, opposite in (minimum, -1, Op.MAX), (maximum, 1, Op.MIN):
        for limit, rest, taken in (then, otherwise, margin), (otherwise, then, -margin - 1):
            parts = alternatives(opposite, rest)
            others = [part for part in parts if ((limit - part) * sign - taken).value not in (0, 1)]
            if len(others) < len(parts) and not any(map(may_trap, others)):
                needed = _in_order([(other - limit) * sign for other in others], margin, scope)
                if needed is not None:
                    return pick(then, otherwise), needed
    return None


def _in_order(gaps: list[Poly], margin: Poly, scope: Scope) -> tuple[Assumption, ...] | None:
    """A subscript is not clamped to an empty range, so the guard may ask that of fixed limits. A size may be."""
    doubtful = [gap for gap in gaps if not scope.domain.proves(gap)]
    if doubtful and scope.is_invariant(margin):
        return None
    if any(not scope.is_invariant(gap) or scope.domain.proves(-gap - 1) for gap in doubtful):
        return None
    return tuple(Assumption(gap, "size", f"{gap} is not negative") for gap in doubtful)
