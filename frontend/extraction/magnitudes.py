"""Keeps the guard's own arithmetic, and the body's bounds and conditions, within 64 bits."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from functools import reduce

from mdhcc.frontend.extraction.algebra import ONE, cofactor, total
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import (
    TRUE,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Var,
    binary,
    division_may_trap,
)
from mdhcc.polyhedral.model.indices import Monomial, Poly, convert, index, polynomial
from mdhcc.polyhedral.model.limits import data_limits
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import Tree, distinct_nodes, walk
from mdhcc.polyhedral.model.scalars import FLOAT64, INT64
from mdhcc.polyhedral.model.statements import Block, For, Require, Statement

LIMIT = 1 << 62


def without_overflow(guard: Block, body: Block, parameters: Set[Var]) -> Block:
    """The guard, with a test ahead of each stretch in which no parameter changes."""
    result: Block = ()
    stretch: list[Statement] = []
    for statement in guard:
        stretch.append(statement)
        if not assigned((statement,)).isdisjoint(parameters):
            result += (*_test(tuple(stretch), parameters), *stretch)
            stretch.clear()
    return (*result, *_test((*stretch, *_compared(body)), parameters), *stretch)


def _compared(body: Block) -> Iterator[Poly]:
    """Later stages take the differences of what the body compares."""
    for node in distinct_nodes(body):
        match node:
            case For(start=first, stop=second) | Binary(left=Poly() as first, right=Poly() as second):
                yield from (first, second, second - first)


def _test(tree: Tree, parameters: Set[Var]) -> Block:
    condition = fits(tree, parameters)
    return () if condition == TRUE else (Require(condition, "wrap", "no index overflows 64 bits"),)


def fits(tree: Tree, parameters: Set[Var]) -> Expr:
    """A few products in floating point, which bound every sum of terms."""
    sums = (n for n in distinct_nodes(tree) if isinstance(n, Poly) and n.atom is None and n.value is None)
    bounds = (_majorant(value, parameters) for value in sums)
    worst = _covering(bound for bound in bounds if _by_types(bound) >= LIMIT)
    weights: Counter[Monomial] = Counter()
    for monomial, coefficient in worst.terms:  # The highest degrees come first.
        weights[next((wide for wide in weights if cofactor(wide, monomial) is not None), monomial)] += coefficient
    if not weights:
        return TRUE
    products = (_chain(Op.MULTIPLY, [_real(weight), *map(_size, atoms)]) for atoms, weight in weights.items())
    return binary(Op.LESS, _chain(Op.ADD, products), _real(LIMIT))


def _majorant(value: Expr, parameters: Set[Var]) -> Poly:
    """Bounds a magnitude, if each atom in it stands for its own. Counters, addresses and data count for nothing."""
    match value:
        case Poly(terms=terms):
            return total(math.prod((_majorant(a, parameters) for a in m), start=index(abs(c))) for m, c in terms)
        case Binary(op=Op.FLOOR_DIVIDE, left=dividend):
            return _majorant(dividend, parameters)
        case Binary(left=first, right=second) | Select(then=first, otherwise=second):
            return _covering(_majorant(side, parameters) for side in (first, second))
    conditional = any(isinstance(node, Element) or division_may_trap(node) for node in walk(value))
    return index(value) if isinstance(value, Cast) and value.variables <= parameters and not conditional else ONE


def _covering(bounds: Iterable[Poly]) -> Poly:
    greatest: dict[Monomial, int] = {}
    for monomial, coefficient in (term for bound in bounds for term in bound.terms):
        greatest[monomial] = max(greatest.get(monomial, 0), coefficient)
    return polynomial(greatest.items())


def _by_types(bound: Poly) -> int:
    def largest(atom: Expr) -> int:
        assert isinstance(atom, Cast)
        return max(map(abs, data_limits(atom.operand)))

    return sum(coefficient * math.prod(map(largest, monomial)) for monomial, coefficient in bound.terms)


def _size(atom: Expr) -> Expr:
    """At least one, so that a product also bounds the products of fewer atoms."""
    value = Cast(FLOAT64, convert(index(atom), INT64))
    return binary(Op.ADD, Call(FLOAT64, "fabs", (value,)), _real(1))


def _real(number: int) -> Const:
    return Const(FLOAT64, float(min(number, LIMIT)))


def _chain(op: Op, operands: Iterable[Expr]) -> Expr:
    return reduce(lambda left, right: binary(op, left, right), operands)
