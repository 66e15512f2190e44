"""Guesses how a loop's variables advance, by walking its body once from unknown values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mdhcc.frontend.extraction.inductions import Induction, Step, induction
from mdhcc.frontend.extraction.scope import Outside, Scope
from mdhcc.frontend.extraction.values import Integer
from mdhcc.frontend.lowered import Loop
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import index, substitute
from mdhcc.polyhedral.model.statements import Block

Walk = Callable[[Block, Scope], Block]


@dataclass(frozen=True)
class Guesses:
    steady: list[Induction]
    uneven: list[Induction]
    """Their steps depend on the iterations so far."""

    def without(self, wrong: set[Var]) -> Guesses:
        return Guesses(*([i for i in kind if i.variable not in wrong] for kind in (self.steady, self.uneven)))


def rehearse(loop: Loop, changing: Sequence[Var], done: Var, scope: Scope, walk: Walk) -> Guesses:
    """`done` stands for the iterations so far. What a slot reduces is data, however it advances."""
    outside = Outside(scope)
    rehearsal = replace(scope.at(nest=(*scope.position.nest, loop)), guessing=True, hopeful=True)
    rehearsal.forget_all(changing)
    top = dict(rehearsal.known)
    walk(loop.iteration, rehearsal)
    claims = [around.claim for around in rehearsal.position.nest if around.claim]
    reduced = {target for claim in claims for reduction in claim.reductions for target in reduction.targets}
    candidates = (variable for variable in changing if variable in top and variable not in reduced)
    found = [i for v in candidates if (i := induction(v, scope.known[v], top[v], rehearsal.known.get(v)))]

    def is_usable(each: Induction) -> bool:
        first = scope.known[each.variable]
        parts = (part for step in each.steps for part in (step.stride, step.count))
        return all(outside.defines(part, done) for part in parts) and (
            not isinstance(first, Integer) or scope.assume(first)
        )

    steady = [*filter(is_usable, found)]
    values: dict[Expr | None, Expr] = {
        unknown.value.atom: value.value
        for each in steady
        if isinstance(unknown := top[each.variable], Integer) and isinstance(value := each.after(index(done)), Integer)
    }
    others = (
        replace(each, steps=tuple(Step(step.stride, substitute(step.count, values)) for step in each.steps))
        for each in found
        if each not in steady
    )
    return Guesses(steady, [*filter(is_usable, others)])
