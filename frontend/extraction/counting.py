"""How often a loop runs, from its condition and the steps of its variables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mdhcc.frontend.extraction.algebra import ONE, ZERO, as_wrapping_data, modulo
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.evaluation import address, resolve
from mdhcc.frontend.extraction.integers import MAX_INDEX, lift, within
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import Assumption, Integer
from mdhcc.polyhedral.model.expressions import (
    COMPARISONS,
    Binary,
    Cast,
    Const,
    Expr,
    Op,
    Unary,
    Var,
    binary,
    negation,
    select,
)
from mdhcc.polyhedral.model.indices import Poly, convert, index, maximum, substitute
from mdhcc.polyhedral.model.scalars import INT64, POINTER, UINT64, Kind, Scalar


@dataclass(frozen=True)
class Count:
    iterations: Poly
    """Less than one if there are none."""
    tested: list[Assumption] = field(default_factory=list)
    """What the guard makes sure of in every iteration."""


@dataclass(frozen=True)
class Header:
    """A loop's condition, with its induction variables in terms of the iterations so far."""

    scope: Scope
    done: Var
    is_outer: Callable[[Expr], bool]
    """Whether a value is the same throughout the loop, but for `done`."""
    load_steps: Callable[[Domain], None]
    """Moves what the loop's step reads into the guard, for a domain in which the loop is entered."""

    def count(self, test: Expr) -> Count | None:
        """The iterations for which one comparison holds."""
        test = negation(test.operand) if isinstance(test, Unary) else test
        if not isinstance(test, Binary) or test.op not in COMPARISONS - {Op.EQUAL}:
            return None
        if not test.left.type.is_integer and test.left.type != POINTER:
            return None
        left, right = self._side(test.left), self._side(test.right)
        closing = (left.value - right.value).slope(self.done)
        if closing is None or closing == ZERO:
            return None
        if not all(self.is_outer(side.value) for side in (left, right)):
            return None
        for method in self._by_indices, self._by_data:
            rewind = self.scope.ledger.checkpoint()
            found = method(test, left, right, closing)
            if found:
                return found
            rewind()
        return None

    def _side(self, value: Expr) -> Integer:
        resolved = resolve(value, self.scope)
        if value.type != POINTER:
            return lift(resolved, self.scope)
        place = address(resolved, self.scope)
        return Integer(index(Cast(INT64, place.base)) + place.offset)

    def _first(self, value: Poly) -> Poly:
        return substitute(value, {self.done: ZERO})

    def _by_indices(self, test: Binary, left: Integer, right: Integer, closing: Poly) -> Count | None:
        """`closing` is how much the left side gains on the right one in an iteration."""
        gap, inexact = self._first(right.value - left.value), [side for side in (left, right) if not side.exact]
        assumptions = [*left.assumptions, *right.assumptions]
        if test.op is Op.NOT_EQUAL:
            if closing.value is None:
                return None
            if inexact:  # Only the low bits count, so a bound of `-1u` lies just below zero.
                gap += Scalar(Kind.SIGNED, test.left.type.size).wrap(gap.constant) - gap.constant
            distance, step = gap * (1 if closing.value > 0 else -1), index(abs(closing.value))
            margins = [distance, -modulo(distance, step)]
            assumptions += [Assumption(margin, "wrap", "the counter meets its bound") for margin in margins]
            if inexact:
                assumptions += within(distance, Scalar(Kind.UNSIGNED, test.left.type.size), self.scope)
            return self._assuming(assumptions, distance // step)
        sign = 1 if test.op in (Op.LESS, Op.LESS_EQUAL) else -1
        margin, step = gap * sign - int(test.op in (Op.LESS, Op.GREATER)), closing * sign
        assumptions += [a for side in inexact for a in within(side.value, test.left.type, self.scope)]
        return self._assuming(assumptions, margin // maximum(step, 1) + 1) if self._advances(step, margin) else None

    def _advances(self, step: Poly, margin: Poly) -> bool:
        if step.value is not None or self.scope.guessing:
            return step.value is None or step.value > 0
        entered = self.scope.domain.knowing(margin)
        if not self.scope.invariants.are_settled(step, entered):
            self.load_steps(entered)
        positive = Assumption(step - 1, "stride", f"the step {step} is positive")
        return self.scope.invariants.are_settled(step, entered) and self.scope.invariants.assume([positive], entered)

    def _assuming(self, assumptions: list[Assumption], iterations: Poly) -> Count | None:
        """Each is linear in the iterations, so it is enough that it holds at the first test and at the last."""
        if self.scope.guessing:
            return Count(iterations)
        if any(assumption.margin.slope(self.done) is None for assumption in assumptions):
            return None
        for done, domain in (ZERO, self.scope.domain), (iterations, self.scope.domain.knowing(iterations - 1)):
            moving = (a for a in assumptions if done == ZERO or self.done in a.margin.variables)
            ends = [replace(a, margin=substitute(a.margin, {self.done: done})) for a in moving]
            if not self.scope.invariants.assume(ends, domain):
                return None
        return Count(iterations, assumptions)

    def _by_data(self, test: Binary, left: Integer, right: Integer, closing: Poly) -> Count | None:
        """Steps of one cannot jump over the bound, so C's own arithmetic counts them, whatever the data."""
        scalar = test.left.type
        if scalar == POINTER or all(self.done in side.value.variables for side in (left, right)):
            return None
        if (test.op, closing) not in ((Op.LESS, ONE), (Op.GREATER, -ONE), (Op.NOT_EQUAL, ONE), (Op.NOT_EQUAL, -ONE)):
            return None
        first, last = self._first(left.value), self._first(right.value)
        entered = binary(test.op, as_wrapping_data(first, scalar), as_wrapping_data(last, scalar))
        distance = convert(as_wrapping_data((last - first) * closing, Scalar(Kind.UNSIGNED, scalar.size)), UINT64)
        most = Const(UINT64, MAX_INDEX)
        count = select(entered, select(binary(Op.LESS, distance, most), distance, most), Const(UINT64, 0))
        return self._assuming([*left.assumptions, *right.assumptions], index(convert(count, INT64)))
