"""Keeps the best value beside its index, where a search loads it again and again. That makes the search a reduction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.accesses import accesses
from mdhcc.polyhedral.analysis.effects import Effects, size
from mdhcc.polyhedral.analysis.sites import Site, located_loops, replaced
from mdhcc.polyhedral.analysis.temporaries import MAX_FORWARDED_SIZE
from mdhcc.polyhedral.model.dataflow import breaks_out, rewrite_statements
from mdhcc.polyhedral.model.expressions import (
    ORDERINGS,
    TRUE,
    Binary,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Unary,
    Var,
    all_of,
    negation,
    select,
)
from mdhcc.polyhedral.model.indices import Poly, compare, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX, Kind
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Require, Statement


@dataclass(frozen=True)
class _Choice:
    """A branch on an ordering, which every iteration of some loops meets."""

    loops: tuple[For, ...]
    written: Statement
    branch: If
    comparison: Binary
    known: dict[Var, Expr]
    """The values that variables have just before it."""


def keep_best_values(scop: Scop, names: Names) -> Scop:
    """`for (i) if (a[i] > a[p]) p = i;` becomes `t = a[p]; for (i) if (a[i] > t) t = a[i], p = i;`."""
    for loop, site in located_loops(scop.body, Site.of(scop)):
        for choice in _choices((loop,), site):
            left, right = choice.comparison.left, choice.comparison.right
            for best, candidate in ((left, right), (right, left)):
                if (requirements := _succession(best, candidate, choice, site)) is not None:
                    body = _keeping(best, candidate, choice, scop.body, names)
                    return keep_best_values(replace(scop, guard=scop.guard + requirements, body=body), names)
    return scop


def _choices(loops: tuple[For, ...], site: Site) -> Iterator[_Choice]:
    """The statements of the innermost of these loops, and of the boxes inside it."""
    if breaks_out(loops[-1].body):
        return
    known: dict[Var, Expr] = {}
    for statement in loops[-1].body:
        if isinstance(statement, For):
            if not Effects.of(loops[:1], site.twins).reach((statement.start, statement.stop)):
                yield from _choices((*loops, statement), site)
        elif branch := _as_branch(statement):
            comparison = branch.condition.operand if isinstance(branch.condition, Unary) else branch.condition
            if isinstance(comparison, Binary) and comparison.op in ORDERINGS:
                yield _Choice(loops, statement, branch, comparison, known)
        known = _known_after(statement, known, site)


def _known_after(statement: Statement, known: dict[Var, Expr], site: Site) -> dict[Var, Expr]:
    effects = Effects.of((statement,), site.twins)
    values = {variable: value for variable, value in known.items() if variable not in effects.variables}
    if isinstance(statement, Assign) and isinstance(statement.target, Var):
        values[statement.target] = substitute(statement.value, known)
    return {v: value for v, value in values.items() if size(value) <= MAX_FORWARDED_SIZE and not effects.reach(value)}


def _as_branch(statement: Statement) -> If | None:
    match statement:
        case If(otherwise=()):
            return statement
        case Assign(target=Var() as target, value=Select(condition=condition, then=then, otherwise=otherwise)):
            if otherwise == target:
                return If(condition, (replace(statement, value=then),), origin=statement.origin)
            if then == target:
                return If(negation(condition), (replace(statement, value=otherwise),), origin=statement.origin)
    return None


def _succession(best: Expr, candidate: Expr, choice: _Choice, site: Site) -> Block | None:
    """What the guard must test, so that only the branch changes `best`, to what `candidate` has been. None if not."""
    best, candidate = substitute((best, candidate), choice.known)
    if not find(best, Element) or not (best.type.kind is Kind.FLOAT or best.type.is_integer):
        return None
    moves = {
        statement.target: substitute(statement.value, choice.known)
        for statement in choice.branch.then
        if isinstance(statement, Assign) and isinstance(statement.target, Var) and statement.target in best.variables
    }
    effects, taken = Effects.of(choice.loops[:1], site.twins), Effects.of(choice.branch.then, site.twins)
    if not moves or replace(effects, variables=effects.variables - moves.keys()).reach(best):
        return None
    if sum(access.writes and access.place in moves for access in accesses(choice.loops[0])) != len(moves):
        return None
    if taken.reach((candidate, *(s.value for s in choice.branch.then if isinstance(s, Assign)))):
        return None
    indices: dict[Expr, Expr] = {}
    requirements: Block = ()
    for variable, value in moves.items():
        if held := _held_index(value, (*site.loops, *choice.loops), site):
            indices[Cast(INDEX, variable)], fits = held
            requirements += (Require(fits, "wrap", f"'{variable}' can hold every index"),) * (fits != TRUE)
    return requirements if substitute(substitute(best, indices), moves) == candidate else None


def _held_index(value: Expr, loops: Sequence[For], site: Site) -> tuple[Poly, Expr] | None:
    """The index of which the value is a conversion, and a condition on the parameters that it loses nothing."""
    types = []
    while isinstance(value, Cast) and value.type.is_integer:
        types += [value.type] * (value.type.size < 8)
        value = value.operand
    if not isinstance(value, Poly):
        return None
    first, last = (bound(value, [*map(Range.of, loops)]) for bound in (least, greatest))
    if first is None or last is None or not all(map(replace(site, path=()).is_static, (first, last))):
        return None
    tests = ((compare(Op.GREATER_EQUAL, first, t.limits[0]), compare(Op.LESS_EQUAL, last, t.limits[1])) for t in types)
    return value, all_of(*(test for pair in tests for test in pair))


def _keeping(best: Expr, candidate: Expr, choice: _Choice, body: Block, names: Names) -> Block:
    start, loop, branch = substitute(best, choice.known), choice.loops[0], choice.branch
    kept = replace(names.variable("best", best.type), spelling=str(start))
    condition = substitute(branch.condition, {best: kept})
    new = replace(branch, condition=condition, then=(Assign(kept, candidate, origin=branch.origin), *branch.then))
    runs = all_of(*(compare(Op.LESS, each.start, each.stop) for each in choice.loops))
    block = (Assign(kept, select(runs, start, Const(best.type, 0))), replaced(loop, choice.written, new))
    return rewrite_statements(body, lambda statement: block if statement == loop else statement)
