"""Inequalities between indices, and what is left of them once the counters are projected out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from mdhcc.frontend.extraction.algebra import ZERO, atoms, content, leaves, powers_of
from mdhcc.frontend.extraction.signs import Signs
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, operands_of
from mdhcc.polyhedral.model.indices import Poly, alternatives, index

MAX_FACTS = 64


def facts_of(condition: Expr) -> list[Poly]:
    """Values that are not negative where a condition on indices holds."""
    found = []
    for part in operands_of(Op.AND, condition):
        if isinstance(part, Binary) and isinstance(part.left, Poly):
            gap = index(part.right) - part.left
            forms = {
                Op.LESS: [gap - 1],
                Op.LESS_EQUAL: [gap],
                Op.GREATER: [-gap - 1],
                Op.GREATER_EQUAL: [-gap],
                Op.EQUAL: [gap, -gap],
            }
            found += forms.get(part.op, [])
    return found


@dataclass(frozen=True)
class Projection:
    order: list[Expr]
    """Of elimination: the counters, innermost first, and then the data that the facts mention."""
    ends: dict[Expr, tuple[list[Poly], list[Poly]]]
    """The lower and the upper bounds of each, in terms of those after it."""
    remaining: list[Poly]
    """Facts about the parameters alone."""
    exact: bool
    """If the remaining facts hold, some values of the counters satisfy all the original ones."""


def project(facts: Iterable[Poly], counters: Sequence[Expr], is_invariant: Callable[[Expr], bool]) -> Projection:
    """Fourier and Motzkin's elimination. A fact that is not linear in what is eliminated is dropped."""
    pending = _tightest(facts)
    varying = (leaf for fact in pending for leaf in leaves(fact) if not is_invariant(leaf))
    order = list(dict.fromkeys([*reversed(counters), *varying]))
    ends, exact = {}, len(order) == len(counters)
    for leaf in order:
        lows, highs, others = [], [], []
        for fact in pending:
            parts = powers_of(leaf, fact)
            rest, slope = parts.pop((), ZERO), parts.pop((leaf,), ZERO).value
            if parts or slope is None or leaf in leaves(rest):
                exact = False
            elif slope > 0:
                lows.append(-(rest // slope))
            elif slope < 0:
                highs.append(rest // -slope)
            else:
                others.append(fact)
        ends[leaf] = lows, highs
        pending = _tightest(others + [high - low for low in lows for high in highs])
        exact &= len(pending) <= MAX_FACTS
        del pending[MAX_FACTS:]
    return Projection(order, ends, _independent(pending), exact)


def _tightest(facts: Iterable[Poly]) -> list[Poly]:
    slack: dict[Poly, int] = {}
    for fact in (simple for whole in facts for simple in _simplest(whole)):
        varying = fact - fact.constant
        slack[varying] = min(slack.get(varying, fact.constant), fact.constant)
    return [varying + constant for varying, constant in slack.items() if varying.terms or constant < 0]


def _simplest(whole: Poly) -> Iterator[Poly]:
    """Equivalent facts with no minimum, no common factor, and where possible no quotient."""
    for fact in alternatives(Op.MIN, whole):
        factor = abs(content(fact - fact.constant))
        if factor > 1:
            yield from _simplest(fact // factor)
        elif (multiplied := _multiplied_out(fact)) is not None:
            yield from _simplest(multiplied)
        else:
            yield fact


def _multiplied_out(fact: Poly) -> Poly | None:
    for atom in atoms(fact):
        if isinstance(atom, Binary) and atom.op is Op.FLOOR_DIVIDE:
            rest = fact - atom
            if not rest.terms or (index(atom.right).value and atom not in atoms(rest)):
                return rest * atom.right + atom.left
    return None


def _independent(facts: list[Poly]) -> list[Poly]:
    """Without those that the others, or the types, imply: each costs the guard a test."""
    kept = list(facts)
    for fact in reversed(facts):
        if Signs(other for other in kept if other is not fact).proves(fact, steps=1):
            kept.remove(fact)
    return kept
