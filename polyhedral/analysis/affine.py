"""Indices and conditions in isl's terms, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import islpy as isl

from mdhcc.polyhedral.model.expressions import Binary, Const, Expr, Op, Select, Var, all_of, any_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, polynomial

MAX_OPERATIONS = 100_000
"""For one question to isl. An ordinary dependence test takes a few thousand."""

_RELATIONS: dict[Op, Callable[[isl.PwAff, isl.PwAff], isl.Set]] = {
    Op.LESS: isl.PwAff.lt_set,
    Op.LESS_EQUAL: isl.PwAff.le_set,
    Op.GREATER: isl.PwAff.gt_set,
    Op.GREATER_EQUAL: isl.PwAff.ge_set,
    Op.EQUAL: isl.PwAff.eq_set,
    Op.NOT_EQUAL: isl.PwAff.ne_set,
}


@contextmanager
def limited(operations: int = MAX_OPERATIONS) -> Iterator[None]:
    """Abandon the `with` block if isl works too long in it. The code after it gives the conservative answer.

    A block around this one starts its count afresh, since isl does not tell how far that had got.
    """
    context = isl.DEFAULT_CONTEXT
    outer = context.get_max_operations()
    context.reset_operations()
    context.set_max_operations(operations)
    try:
        yield
    except isl.Error:
        if not _is_exhausted():
            raise
    finally:
        context.set_max_operations(outer)
        context.reset_operations()


def _is_exhausted() -> bool:
    """An error's text does not tell, since isl may go on to report a syntax error or a failed assertion."""
    try:
        isl.Val.zero(isl.DEFAULT_CONTEXT)
    except isl.Error:
        return True
    return False


def number(value: int) -> isl.Val:
    return isl.Val(str(value))  # Unlike an int, text may pass 63 bits.


def universe(dimensions: int) -> isl.Set:
    return isl.Set.universe(isl.Space.set_alloc(isl.DEFAULT_CONTEXT, 0, dimensions))


def constraint_value(constraint: isl.Constraint, terms: Sequence[Poly], counters: Sequence[Var]) -> Poly:
    """What the constraint compares with zero, given what its parameters and its dimensions stand for."""
    total = index(constraint.get_constant_val().to_python())
    for kind, meanings in ((isl.dim_type.param, terms), (isl.dim_type.set, counters)):
        for position, meaning in enumerate(meanings):
            total += index(meaning) * constraint.get_coefficient_val(kind, position).to_python()
    return total


class Parameters:
    """The terms that isl takes as symbols: any that keeps its value throughout the loop, such as `n` or `n*m`."""

    def __init__(self, is_invariant: Callable[[Expr], bool]) -> None:
        self.is_invariant = is_invariant
        self._names: dict[Poly, str] = {}

    def name(self, term: Poly) -> str:
        return self._names.setdefault(term, f"p{len(self._names)}")

    def terms(self, values: isl.Set | isl.BasicSet) -> list[Poly]:
        """What each parameter of the set stands for."""
        terms = {name: term for term, name in self._names.items()}
        count = values.dim(isl.dim_type.param)
        return [terms[str(values.get_dim_name(isl.dim_type.param, k))] for k in range(count)]

    def condition(self, values: isl.Set) -> Expr:
        """A condition that holds for at least these values of the parameters."""
        pieces = values.remove_divs().coalesce().get_basic_sets()
        return any_of(*(all_of(*(self._holds(c, piece) for c in piece.get_constraints())) for piece in pieces))

    def _holds(self, constraint: isl.Constraint, piece: isl.BasicSet) -> Expr:
        total = constraint_value(constraint, self.terms(piece), ())
        positive = polynomial(term for term in total.terms if term[1] > 0)
        return compare(Op.EQUAL if constraint.is_equality() else Op.GREATER_EQUAL, positive, positive - total)


@dataclass(frozen=True)
class Approximation:
    """A set that holds all the points in question."""

    points: isl.Set
    exact: bool
    """It holds no others."""

    def __and__(self, other: Approximation) -> Approximation:
        return Approximation(self.points.intersect(other.points), self.exact and other.exact)

    def __or__(self, other: Approximation) -> Approximation:
        return Approximation(self.points.union(other.points), self.exact and other.exact)


class Iterations:
    """The space that some counters span."""

    def __init__(self, counters: Sequence[Var], parameters: Parameters, *, opaque: bool = False) -> None:
        """With `opaque`, an invariant minimum or quotient is a symbol, so that linear constraints stay convex."""
        self._counters, self._parameters, self._opaque = list(counters), parameters, opaque
        self.all = universe(len(counters))

    def value(self, value: Expr) -> isl.PwAff | None:
        """None for an index that isl cannot express."""
        total = isl.PwAff.val_on_domain(self.all, number(index(value).constant))
        for monomial, coefficient in index(value).terms:
            if monomial:
                simple = len(monomial) == 1 and (monomial[0] in self._counters or not self._opaque)
                term = self._atom(monomial[0]) if simple else None
                term = self._symbol(polynomial([(monomial, 1)])) if term is None else term
                if term is None:
                    return None
                total = total.add(term.scale_val(number(coefficient)))
        return total

    def where(self, condition: Expr) -> Approximation:
        match condition:
            case Const(value=value):
                return Approximation(self.all if value else self.all.complement(), exact=True)
            case Binary(op=Op.AND, left=left, right=right):
                return self.where(left) & self.where(right)
            case Binary(op=Op.OR, left=left, right=right):
                return self.where(left) | self.where(right)
            case Binary(op=op, left=Poly() as left, right=Poly() as right) if op in _RELATIONS:
                first, second = self.value(left), self.value(right)
                if first is not None and second is not None:
                    return Approximation(_RELATIONS[op](first, second), exact=True)
        return Approximation(self.all, exact=False)

    def _symbol(self, term: Poly) -> isl.PwAff | None:
        if not self._parameters.is_invariant(term):
            return None
        return isl.PwAff.param_on_domain_id(self.all, isl.Id(self._parameters.name(term)))

    def _atom(self, atom: Expr) -> isl.PwAff | None:
        match atom:
            case Var() if atom in self._counters:
                space = isl.LocalSpace.from_space(self.all.get_space())
                return isl.PwAff.var_on_domain(space, isl.dim_type.set, self._counters.index(atom))
            case Binary(op=Op.FLOOR_DIVIDE, left=left, right=Poly(value=int(divisor))) if divisor > 0:
                dividend = self.value(left)
                return None if dividend is None else dividend.scale_down_val(number(divisor)).floor()
            case Binary(op=Op.MIN | Op.MAX, left=left, right=right) | Select(then=left, otherwise=right):
                first, second = self.value(left), self.value(right)
                return None if first is None or second is None else self._either(atom, first, second)
        return None

    def _either(self, atom: Binary | Select, first: isl.PwAff, second: isl.PwAff) -> isl.PwAff | None:
        if isinstance(atom, Binary):
            return first.min(second) if atom.op is Op.MIN else first.max(second)
        taken = self.where(atom.condition)
        return taken.points.indicator_function().cond(first, second) if taken.exact else None
