"""Takes the sizes that are divided, as in `i < n / 2`, not to be negative.

C rounds towards zero, so any other quotient is a choice between two floors, and is no longer one value wherever
the loops around happen to settle the sign.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.integers import lift
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import Assumption
from mdhcc.frontend.lowered import Advance, Loop, Memory
from mdhcc.polyhedral.analysis.effects import size
from mdhcc.polyhedral.model.dataflow import statements
from mdhcc.polyhedral.model.expressions import Binary, Const, Expr, Op, Var
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign, Block

MAX_NODES = 60
"""In the definition of a size."""


def with_sizes(source: Block, scope: Scope) -> Scope:
    """The scope at the start of a region, knowing what the guard now tests of the sizes."""
    given = frozenset(scope.invariants.parameters)
    definitions = _definitions(source, given)
    lengths = [part for step in find(source, Advance) for part in (step.stride, step.extent) if part]
    bounds = _bounds_from_zero(source)
    domain = scope.domain
    for expressions, is_declared in (lengths, True), (bounds, False):
        for dividend in _dividends(substitute(each, definitions) for each in dict.fromkeys(expressions)):
            if not _is_given(dividend, given):
                continue
            found = lift(dividend, replace(scope.at(domain=domain), guessing=True))
            value, is_plain = found.value, found.exact and not found.assumptions and found.value.variables <= given
            # A bound of `(n - m) / 2` may well be meant to leave its loop empty.
            is_size = is_declared or all(coefficient > 0 for monomial, coefficient in value.terms if monomial)
            if is_plain and is_size and value.value is None and not domain.proves(value):
                assumption = Assumption(value, "size", f"{value} is not negative")
                if scope.invariants.assume([assumption], Domain(scope.is_invariant)):
                    domain = domain.knowing(value)
    return scope.at(domain=domain)


def _bounds_from_zero(source: Block) -> list[Expr]:
    """The conditions of the loops that start at a number. One from `low / 2` to `high / 2` may well lie below zero."""
    starts = (statement for statement in statements(source) if isinstance(statement, Assign))
    counters = {start.target for start in starts if isinstance(start.value, Const) and start.value.value.real >= 0}
    return [
        loop.condition for loop in statements(source) if isinstance(loop, Loop) and loop.condition.variables & counters
    ]


def _definitions(source: Block, given: frozenset[Var]) -> dict[Var, Expr]:
    """The variables that only name a small function of the inputs. A wrong guess costs no more than a test."""
    assignments = [statement for statement in statements(source) if isinstance(statement, Assign)]
    counts = Counter(assignment.target for assignment in assignments)
    found: dict[Var, Expr] = {}
    for assignment in assignments:
        if isinstance(target := assignment.target, Var) and target.type.is_integer and counts[target] == 1:
            value = substitute(assignment.value, found)
            if size(value) <= MAX_NODES and _is_given(value, given):
                found[target] = value
    return found


def _is_given(value: Expr, given: frozenset[Var]) -> bool:
    return value.variables <= given and not find(value, Memory)


def _dividends(expressions: Iterable[Expr]) -> Iterator[Expr]:
    """Inner ones first."""
    nodes = (node for expression in expressions for node in reversed(find(expression, Binary)))
    divisions = (node for node in nodes if node.op in (Op.DIVIDE, Op.REMAINDER) and node.type.kind is Kind.SIGNED)
    yield from dict.fromkeys(division.left for division in divisions)
