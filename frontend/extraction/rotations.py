"""Loops that take their buffers in turn: they swap pointers, toggle an index, or go by their counter's parity.

Unrolled by its period, such a loop has plain arrays in each copy of its body.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mdhcc.frontend.extraction.algebra import ONE, ZERO, modulo
from mdhcc.frontend.extraction.inductions import Induction
from mdhcc.frontend.extraction.parities import selecting_moduli
from mdhcc.frontend.extraction.rehearsal import Walk
from mdhcc.frontend.extraction.scope import Outside, Scope, as_expression
from mdhcc.frontend.extraction.values import Address, Assumption, Integer, Value, expression_of
from mdhcc.frontend.lowered import Loop
from mdhcc.polyhedral.model.dataflow import assigned, inner_statements, live_before
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, all_of, binary, select
from mdhcc.polyhedral.model.indices import Poly, compare, index, maximum
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INT32
from mdhcc.polyhedral.model.statements import Assign, Block, Statement

MAX_PERIOD = 6
MAX_COPIES = 8
"""Of one statement, however many loops rotate around it and before it."""

State = Mapping[Var, Value]
Case = tuple[Expr, State]
"""Of several, the first whose condition holds is the one. The last needs no test."""


@dataclass(frozen=True)
class Rotation:
    states: tuple[State, ...] = ({},)
    """For each phase, what the rotating variables hold at the top of an iteration."""
    first: Poly = ZERO
    """The phase of the first iteration, give or take whole periods."""

    @property
    def period(self) -> int:
        return len(self.states)

    def is_borne_out(self, phase: int, scope: Scope) -> bool:
        """Whether an iteration has left the variables as the next phase has them."""
        return _holds(self.states[(phase + 1) % self.period], scope.known)

    def cases_after(self, count: Poly) -> list[Case]:
        phase = modulo(self.first + maximum(count, 0), index(self.period))
        if phase.value is not None:
            return [(all_of(), self.states[phase.value])]
        return [(compare(Op.LESS_EQUAL, phase, number), state) for number, state in enumerate(self.states)]

    def cases_at(self, breaks: Sequence[State]) -> list[Case]:
        """For a loop that ends when data say so, the variables themselves tell the phase."""
        if not all(any(_holds(state, known) for state in self.states) for known in breaks):
            return []
        return [
            (all_of(*(binary(Op.EQUAL, v, as_expression(value, v)) for v, value in state.items())), state)
            for state in self.states
        ]


def learn_cases(cases: Sequence[Case], scope: Scope) -> Block:
    """Give the variables their values. One that has several is data: as an invariant, it would be a further array."""
    result: Block = ()
    for variable, last in cases[-1][1].items() if cases else ():
        if len(cases) == 1:
            result += scope.learn(variable, last)
            continue
        value = as_expression(last, variable)
        for test, state in reversed(cases[:-1]):
            value = select(test, as_expression(state[variable], variable), value)
        result += (Assign(variable, value), *scope.forget(variable))
    return result


def _holds(state: State, known: State) -> bool:
    return all(known.get(variable) == value for variable, value in state.items())


def find_rotation(loop: Loop, inductions: Sequence[Induction], scope: Scope, walk: Walk, counted: bool) -> Rotation:
    """A guess, which the real walk has to bear out. Only a counted loop can begin at a phase that is not known."""
    if loop.claim or not find(loop.body, Loop):
        return Rotation()
    advancing = {each.variable for each in inductions}
    carried = (_set_directly(loop.iteration) & live_before(loop.iteration) & scope.known.keys()) - advancing
    if not loop.tests_last:
        carried -= assigned(loop.test)
    entry = {variable: scope.known[variable] for variable in sorted(carried, key=lambda variable: variable.name)}
    orbits = _orbits(loop, entry, scope, walk)
    moduli = {each: found for each in inductions if (found := selecting_moduli(loop, each.variable))}
    period = math.lcm(*map(len, orbits.values()), *(modulus for found in moduli.values() for modulus in found))
    starts = {each: each.first.value for each in moduli if isinstance(each.first, Integer)}
    unknown = [each for each, start in starts.items() if start.value is None]
    first = ZERO
    if unknown:
        if not counted or orbits or len(starts) > 1 or unknown[0].steps[0].count != ONE:
            return Rotation()
        first = starts[unknown[0]]
    elif counted and period == 1 and (toggle := _toggle(loop, entry, scope, walk)):
        variable, first, orbit = toggle
        orbits, period = {variable: orbit}, len(orbit)
    if period > MAX_PERIOD or period * scope.copies > MAX_COPIES:
        return Rotation()
    margins = [first, period - 1 - first] if orbits else [first]
    if not scope.invariants.assume([Assumption(m, "wrap", f"{first} picks a buffer") for m in margins], scope.domain):
        return Rotation()
    return Rotation(
        tuple({v: orbit[phase % len(orbit)] for v, orbit in orbits.items()} for phase in range(period)), first
    )


def _set_directly(block: Block) -> set[Var]:
    """Outside the inner loops."""
    return assigned(tuple(_outside_loops(block)))


def _outside_loops(block: Block) -> Iterator[Statement]:
    for statement in block:
        if not isinstance(statement, Loop):
            inner = inner_statements(statement)
            yield from _outside_loops(inner) if inner else (statement,)


def _orbits(loop: Loop, entry: State, scope: Scope, walk: Walk) -> dict[Var, list[Value]]:
    """The values that each variable runs through, for those that come back to their first one."""
    outside, orbits = Outside(scope), dict[Var, list[Value]]()

    def is_steady(value: Value | None) -> bool:
        if not isinstance(value, Address | Integer) or (isinstance(value, Integer) and value.assumptions):
            return False
        whole = expression_of(value)
        return outside.defines(whole) and scope.invariants.are_settled(whole, scope.domain)

    trails = {variable: [value] for variable, value in entry.items() if is_steady(value)}
    while trails.keys() - orbits.keys() and len(next(iter(trails.values()))) <= MAX_PERIOD:
        rehearsal = replace(scope.at(nest=(*scope.position.nest, loop)), guessing=True, hopeful=True)
        rehearsal.forget_all(assigned((loop,)))
        rehearsal.known.update({variable: trail[-1] for variable, trail in trails.items()})
        walk(loop.iteration, rehearsal)
        trails = {v: [*trail, rehearsal.known[v]] for v, trail in trails.items() if is_steady(rehearsal.known.get(v))}
        orbits = {v: trail[:period] for v, trail in trails.items() if (period := _period(trail))}
    return {variable: orbit for variable, orbit in orbits.items() if len(orbit) > 1}


def _period(trail: list[Value]) -> int | None:
    return next((shift for shift in range(1, len(trail)) if trail[shift:] == trail[:-shift]), None)


def _toggle(loop: Loop, entry: State, scope: Scope, walk: Walk) -> tuple[Var, Poly, list[Value]] | None:
    """An index that counts round from zero, with its value on entry, which is then the first phase."""
    for variable, value in entry.items():
        if isinstance(value, Integer) and value.exact and not value.assumptions:
            orbit = _orbits(loop, {variable: Integer(ZERO)}, scope, walk).get(variable)
            if orbit and orbit == [Integer(index(phase)) for phase in range(len(orbit))]:
                return variable, value.value, orbit
    return None


def at_phase(counter: Induction, phase: int, period: int, scope: Scope) -> Integer | None:
    """In a loop that is not counted, the value of a counter, in a form that shows its remainder by the period."""
    now, first, scalar = scope.known[counter.variable], counter.after(index(phase)), counter.variable.type
    if not isinstance(first, Integer) or not isinstance(now, Integer) or first.value.value is None:
        return None
    step = counter.steps[0].count.value
    keeps_remainder = first.exact or period.bit_count() == 1
    if step is None or step <= 0 or first.value.value < step * phase or scalar.size < INT32.size or not keeps_remainder:
        return None
    return Integer(maximum(now.value, 0) // period * period + first.value.value % period)
