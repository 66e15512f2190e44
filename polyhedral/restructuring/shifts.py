"""The values that a loop's body computes at several neighbouring positions along a row."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count, takewhile
from typing import Any

from mdhcc.polyhedral.analysis.effects import Effects, size
from mdhcc.polyhedral.lockstep import fits_in_lanes
from mdhcc.polyhedral.model.dataflow import assigned, operands
from mdhcc.polyhedral.model.expressions import Cast, Expr, Var
from mdhcc.polyhedral.model.indices import Poly, index, polynomial, substitute
from mdhcc.polyhedral.model.memory import Element, Twins
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.scalars import INDEX, TRUTH
from mdhcc.polyhedral.model.statements import Assign, Block, For, Statement
from mdhcc.polyhedral.operands import evaluated_children

POSITION = Var(INDEX, "position")
_LARGEST_VALUE = 5000
"""In nodes, once its variables are written out."""


@dataclass(frozen=True)
class Family:
    """One value at consecutive positions. A run of iterations needs it at every position from its first to its last."""

    value: Expr
    """In terms of `POSITION`, which is `stride` times the counter for the first member."""
    stride: int
    members: tuple[Expr, ...]
    """With their variables written out."""


def families(loop: For, twins: Twins) -> Iterator[Family]:
    """Of the values that every iteration computes, from memory that the loop leaves alone."""
    effects = Effects.of(loop.body, twins)

    @cache
    def is_steady(value: Expr) -> bool:
        is_written = effects.write(value.array) if isinstance(value, Element) else value in effects.variables
        return not is_written and all(map(is_steady, value.children))

    found: dict[tuple[Expr, int], dict[int, Expr]] = defaultdict(dict)
    for value in _always_computed(loop.body):
        may_be_kept = fits_in_lanes(value.type) and value.type != TRUTH and not _only_widens(value) and is_steady(value)
        if may_be_kept and (place := _place(value, loop.counter)):
            slope, shift = place
            general = _in_terms_of_position(value, loop.counter, slope, shift)
            if loop.counter not in general.variables:
                found[general, slope][shift] = value
    for (general, slope), members in found.items():
        step = math.gcd(slope, *(shift - min(members) for shift in members))
        for first in sorted(shift for shift in members if shift - step not in members):
            run = tuple(members[shift] for shift in takewhile(members.__contains__, count(first, step)))
            if len(run) > slope // step:
                yield Family(substitute(general, {POSITION: index(POSITION) * step + first}), slope // step, run)


def with_members_replaced(body: Block, others: Mapping[Expr, Expr]) -> Block:
    types = {member.type for member in others}

    def replaced(statement: Statement, known: Mapping[Var, Expr]) -> Statement:
        @cache
        def visit(node: Any) -> Any:
            is_computed = isinstance(node, Expr) and node.type in types and node.children  # and so no target
            if is_computed and (other := others.get(substitute(node, known))):
                return other
            return node.map_children(visit)

        return statement.map_children(visit)

    return tuple(replaced(statement, known) for statement, known in _with_known_values(body))


def _with_known_values(body: Block) -> Iterator[tuple[Statement, Mapping[Var, Expr]]]:
    """Each statement, with what the variables before it hold, in terms of none that the body assigns."""
    known: dict[Var, Expr] = {}
    changing = assigned(body)
    for statement in body:
        is_naming = isinstance(statement, Assign)
        others = {variable: value for variable, value in known.items() if variable not in assigned((statement,))}
        yield statement, known if is_naming else others
        if isinstance(statement, Assign) and isinstance(statement.target, Var):
            value = substitute(statement.value, known)
            if changing.isdisjoint(value.variables) and size(value) <= _LARGEST_VALUE:
                others[statement.target] = value
        known = others


def written_out(body: Block) -> list[Expr]:
    """What the body evaluates, with its variables' values in their place as far as they are known."""
    return [substitute(value, known) for s, known in _with_known_values(body) for value in operands(s)]


def _always_computed(body: Block) -> list[Expr]:
    found: dict[Expr, None] = {}
    pending = written_out(body)
    while pending:
        value = pending.pop()
        if value.children and value not in found:
            found[value] = None
            pending += value.subscripts if isinstance(value, Element) else evaluated_children(value)
    return [value for value in found if not isinstance(value, Element) or len(find(value, Element)) > 1]


def _only_widens(value: Expr) -> bool:
    return isinstance(value, Cast) and value.type.is_integer and value.type.size >= value.operand.type.size


def _place(value: Expr, counter: Var) -> tuple[int, int] | None:
    """The slope and the constant of the first subscript that advances with the counter."""
    for node in walk(value):
        for subscript in node.subscripts if isinstance(node, Element) else ():
            if (slope := subscript.slope(counter)) and (slope.value or 0) > 0:
                return slope.constant, subscript.constant
    return None


@lru_cache(maxsize=1 << 12)
def _in_terms_of_position(value: Expr, counter: Var, slope: int, shift: int) -> Expr:
    """With `POSITION` for `slope * counter + shift`. Where the counter occurs in another way, it stays."""
    if counter not in value.variables:
        return value

    def moved(child: Expr) -> Expr:
        return _in_terms_of_position(child, counter, slope, shift)

    if not isinstance(value, Poly):
        return value.map_children(moved)
    times, rest = divmod(dict(value.terms).get((counter,), 0), slope)
    others = polynomial(term for term in value.terms if term[0] != (counter,))
    return value if rest else others.map_children(moved) + (index(POSITION) - shift) * times
