"""Integers and pointers that advance by the same step in every iteration."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace

from mdhcc.frontend.extraction.algebra import ZERO
from mdhcc.frontend.extraction.integers import within
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import Address, Assumption, Integer, Value
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import Poly


@dataclass(frozen=True)
class Induction:
    variable: Var
    first: Integer | Address
    steps: tuple[tuple[Poly, Poly], ...]
    """For a pointer, each stride and its count. An integer has one."""

    def after(self, iterations: Poly) -> Integer | Address:
        value = self.first
        for stride, count in self.steps:
            if isinstance(value, Address):
                value = value.advanced(count * iterations, stride)
            else:
                value = replace(value, value=value.value + count * iterations)
        return value

    def during(self, iterations: Poly, scope: Scope, tested: Set[Assumption]) -> Integer | Address:
        """Likewise, and exact if the loop's bounds or what the guard tests keep it in its type."""
        value = self.after(iterations)
        if isinstance(value, Integer) and not value.exact:
            return replace(value, exact=set(within(value.value, self.variable.type, scope)) <= tested)
        return value

    def is_borne_out(self, end: Value | None, iterations: Poly, scope: Scope) -> bool:
        """Whether the value at the end of an iteration is the one with which the next is taken to start."""
        expected = self.after(iterations + 1)
        if isinstance(expected, Address):
            return isinstance(end, Address) and (end.base, end.offset) == (expected.base, expected.offset)
        agrees = isinstance(end, Integer) and end.value == expected.value and (end.exact or not expected.exact)
        return agrees and isinstance(end, Integer) and scope.assume(end)


def induction(variable: Var, first: Value, top: Value, end: Value | None, outer: Outside) -> Induction | None:
    """From its values before a loop, and at the top and the end of an iteration."""
    match first, top, end:
        case Integer(), Integer(), Integer():
            steps = ((ZERO, end.value - top.value),)
            found = Induction(variable, Integer(first.value, first.exact and end.exact), steps)
        case Address(), Address(), Address(head=0, field=0) if end.base == top.base:
            found = Induction(variable, first, end.steps)
        case _:
            return None
    return found if all(outer.defines(part) for step in found.steps for part in step) else None


class Outside:
    """What exists before a loop or a branch, as opposed to the counters and snapshots made in it."""

    def __init__(self, scope: Scope) -> None:
        self._fixed, self._before = scope.ledger.fixed, set(scope.ledger.fixed)

    def defines(self, value: Expr, *also: Var) -> bool:
        return (value.variables & self._fixed).difference(also) <= self._before
