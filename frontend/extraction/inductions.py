"""Integers and pointers whose step is the same in every iteration, or grows evenly, as in a packed triangle."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import dataclass, replace

from mdhcc.frontend.extraction.algebra import ONE, ZERO, total
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.integers import within
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import Address, Assumption, Integer, Value
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, convert, index
from mdhcc.polyhedral.model.scalars import INT64
from mdhcc.polyhedral.model.statements import Block


@dataclass(frozen=True)
class Step:
    """After `n` iterations, the next one moves by `count + growth * n` strides."""

    stride: Poly
    count: Poly
    growth: Poly = ZERO

    def next(self, done: Poly) -> Poly:
        return self.count + self.growth * done

    def travelled(self, done: Poly) -> Poly:
        return self.count * done + self.growth * ((done * done - done) // 2)


@dataclass(frozen=True)
class Induction:
    variable: Var
    first: Integer | Address
    steps: tuple[Step, ...]
    """A pointer has one for each stride."""

    def after(self, done: Poly) -> Integer | Address:
        return self._moved(step.travelled(done) for step in self.steps)

    def _moved(self, distances: Iterable[Poly]) -> Integer | Address:
        value = self.first
        for step, distance in zip(self.steps, distances, strict=True):
            if isinstance(value, Address):
                value = value.advanced(distance, step.stride)
            else:
                value = replace(value, value=value.value + distance)
        return value

    def enter(self, done: Poly, count: Poly, scope: Scope, tested: Set[Assumption]) -> tuple[Block, list[Poly]]:
        """Set the variable at the top of an iteration. Also gives facts that bound what is quadratic in its value."""
        distances, facts = [step.travelled(done) for step in self.steps], []
        statements: Block = ()
        for number, step in enumerate(self.steps):
            if step.growth != ZERO:
                copy, statement = scope.snapshot(convert(distances[number], INT64), str(self.variable))
                distances[number], statements = index(copy), (*statements, statement)
                if scope.domain.proves(step.next(done)):
                    facts += [index(copy), step.travelled(count) - copy - step.next(done)]
        value = self._moved(distances)
        if isinstance(value, Integer) and not value.exact:
            value = replace(value, exact=set(within(value.value, self.variable.type, scope)) <= tested)
        return statements + scope.learn(self.variable, value), facts

    def is_borne_out(self, top: Value, end: Value | None, done: Poly, scope: Scope) -> bool:
        """Whether an iteration does move the variable by its step."""
        match top, end:
            case Address(), Address() if top.base == end.base:
                moved = end.offset - top.offset
            case Integer(), Integer() if isinstance(self.first, Integer) and end.exact >= self.first.exact:
                moved = end.value - top.value
            case _:
                return False
        error = moved - total(step.stride * step.next(done) for step in self.steps)
        return scope.domain.simplified(error) == ZERO and (isinstance(end, Address) or scope.assume(end))

    def growing(self, done: Var, domain: Domain) -> Induction | None:
        """This one, whose counts mention the iterations so far, with their growth made explicit."""
        steps = []
        for step in self.steps:
            count = domain.simplified(step.count)
            growth = count.slope(done)
            if growth is None or done in step.stride.variables:
                return None
            steps.append(Step(step.stride, count - growth * done, growth))
        return replace(self, steps=tuple(steps))


def induction(variable: Var, first: Value, top: Value, end: Value | None) -> Induction | None:
    """From its values before a loop, and at the top and the end of an iteration. The steps may depend on anything."""
    match first, top, end:
        case Integer(), Integer(), Integer():
            steps = (Step(ONE, end.value - top.value),)
            return Induction(variable, Integer(first.value, first.exact and end.exact), steps)
        case Address(), Address(), Address(head=0, field=0) if end.base == top.base:
            return Induction(variable, first, tuple(Step(*step) for step in end.steps))
    return None
