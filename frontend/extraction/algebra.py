"""What extraction needs of polynomials, beyond the model's arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mdhcc.polyhedral.model.expressions import Binary, Cast, Const, Expr, Op, Var, binary
from mdhcc.polyhedral.model.indices import Monomial, Poly, compare, convert, index, maximum, minimum, polynomial
from mdhcc.polyhedral.model.nodes import T, rewrite_once
from mdhcc.polyhedral.model.scalars import INDEX, UINT32, UINT64, Scalar

ZERO, ONE = index(0), index(1)


@dataclass(frozen=True, eq=False)
class Modulo(Expr):
    """The remainder of a floor division. As an atom it has plain bounds, which the model's spelling of it hides."""

    dividend: Poly
    divisor: Poly

    def __str__(self) -> str:
        return f"({self.dividend}) mod ({self.divisor})"


def modulo(dividend: Poly, divisor: Poly) -> Poly:
    plain = dividend % divisor
    return plain if plain.value is not None else index(Modulo(INDEX, dividend, divisor))


def without_modulo(tree: T) -> T:
    def rule(node: Any) -> Any:
        return node.dividend % node.divisor if isinstance(node, Modulo) else node

    return rewrite_once(tree, rule)


def atoms(value: Poly) -> list[Expr]:
    return list(dict.fromkeys(atom for monomial, _ in value.terms for atom in monomial))


def leaves(value: Expr) -> Iterator[Expr]:
    """The variables and the data from which an index, or a condition on indices, is computed."""
    if isinstance(value, Var | Cast):
        yield value
        return
    for child in value.children:
        assert isinstance(child, Expr)
        yield from leaves(child)


def total(values: Iterable[Poly]) -> Poly:
    return polynomial(term for value in values for term in value.terms)


def replaced(value: Poly, atom: Expr, replacement: Expr) -> Poly:
    return value.map_children(lambda found: replacement if found == atom else found)


def factored(value: Poly, chosen: Callable[[Expr], bool]) -> dict[Monomial, Poly]:
    """Each product of chosen atoms, with the polynomial in the other atoms that multiplies it."""
    groups: dict[Monomial, list[tuple[Monomial, int]]] = {}
    for monomial, coefficient in value.terms:
        others = tuple(atom for atom in monomial if not chosen(atom))
        groups.setdefault(tuple(filter(chosen, monomial)), []).append((others, coefficient))
    return {product: polynomial(terms) for product, terms in groups.items()}


def powers_of(atom: Expr, value: Poly) -> dict[Monomial, Poly]:
    return factored(value, lambda each: each == atom)


def varying_part(value: Poly, is_invariant: Callable[[Expr], bool]) -> Poly:
    return polynomial(term for term in value.terms if not all(map(is_invariant, term[0])))


def cofactor(monomial: Monomial, factor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for atom in factor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def divide(dividend: Poly, divisor: Poly) -> tuple[Poly, Poly]:
    """Long division. No term of the remainder is a multiple of the divisor's leading term."""
    quotient = ZERO
    while divisor.terms:
        lead, scale = divisor.terms[0]
        multiples = ((cofactor(monomial, lead), c // scale) for monomial, c in dividend.terms if c % scale == 0)
        step = polynomial((monomial, c) for monomial, c in multiples if monomial is not None)
        if not step.terms:
            break
        quotient, dividend = quotient + step, dividend - step * divisor
    return quotient, dividend


def exact_quotient(dividend: Poly, divisor: Poly) -> Poly | None:
    quotient, remainder = divide(dividend, divisor)
    return None if remainder.terms or not divisor.terms else quotient


def degree(value: Poly) -> int:
    return len(value.terms[0][0]) if value.terms else 0


def content(value: Poly) -> int:
    """The greatest number that divides every coefficient, with the sign of the leading one."""
    return math.gcd(*(c for _, c in value.terms)) * (-1 if value.terms and value.terms[0][1] < 0 else 1)


def extreme(values: Sequence[Poly], sign: int) -> Poly:
    """The greatest for a sign of 1, the least for -1. A single value keeps its form."""
    return values[0] if len(values) == 1 else (maximum if sign > 0 else minimum)(*values)


def is_extreme(atom: Expr) -> bool:
    return isinstance(atom, Binary) and atom.op in (Op.MIN, Op.MAX)


def holds(fact: Poly) -> Expr:
    """The condition `fact >= 0`, with no minus sign."""
    positive = polynomial(term for term in fact.terms if term[1] > 0)
    return compare(Op.GREATER_EQUAL, positive, positive - fact)


def as_data(value: Poly, target: Scalar) -> Expr:
    """An index, which fits 64 bits, in one of C's types."""
    return convert(value.atom.operand if isinstance(value.atom, Cast) else value, target)


def as_wrapping_data(value: Poly, target: Scalar) -> Expr:
    """Likewise for a value of any magnitude: unsigned arithmetic keeps its low bits."""
    ring = UINT64 if target.size > UINT32.size else UINT32
    result: Expr | None = None
    for monomial, coefficient in value.terms:
        factors = [as_data(index(atom), ring) for atom in monomial]
        term = factors.pop() if factors and coefficient == 1 else Const(ring, ring.wrap(coefficient))
        for factor in factors:
            term = binary(Op.MULTIPLY, term, factor)
        result = term if result is None else binary(Op.ADD, result, term)
    return convert(result or ZERO, target)
