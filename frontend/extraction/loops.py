"""C's loops as `For` where they can be counted, and as `Repeat` where they cannot."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdhcc.frontend.extraction.algebra import ONE, ZERO, extreme
from mdhcc.frontend.extraction.counting import Header
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.evaluation import reference
from mdhcc.frontend.extraction.inductions import Induction
from mdhcc.frontend.extraction.jumps import first_break
from mdhcc.frontend.extraction.last_values import last_value
from mdhcc.frontend.extraction.rehearsal import Walk, rehearse
from mdhcc.frontend.extraction.scope import Outside, Scope
from mdhcc.frontend.extraction.values import Assumption, Integer, accesses_in
from mdhcc.frontend.lowered import Claim, Loop, Memory
from mdhcc.polyhedral.model.dataflow import assigned, mentioned, statements
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.directives import Slot
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, all_of, negation, operands_of
from mdhcc.polyhedral.model.indices import Poly, index, maximum, substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, Break, For, If, Repeat, guarded


@dataclass(frozen=True)
class _Trips:
    counts: list[Poly]
    """One for each comparison in the condition."""
    prelude: Block
    """Reads the data on which the count depends."""
    tested: list[Assumption]
    rest: list[Expr]
    """The parts of the condition that the count leaves out."""

    @property
    def count(self) -> Poly:
        return extreme(self.counts, -1)


class LoopModel:
    """A rehearsal of the body guesses the steps of its variables. The real walk then checks the guesses."""

    def __init__(self, loop: Loop, scope: Scope, walk: Walk) -> None:
        self._loop, self._scope, self._walk = loop, scope, walk
        self._outside = Outside(scope)
        self._changing = sorted(assigned((loop,)), key=lambda variable: variable.name)
        self._break = first_break(loop.test + loop.body + loop.step)
        self._done = scope.ledger.names.variable("done", INDEX)

    def statements(self) -> Block:
        guesses = rehearse(self._loop, self._changing, self._done, self._scope, self._walk)
        while True:
            rewind = self._scope.ledger.checkpoint()
            trips = self._trips(guesses.steady)
            if trips is None:
                rewind()
                return self._uncounted()
            iterations = self._scope.domain.inside(self._done, ZERO, trips.count)
            inductions = guesses.steady + [i for each in guesses.uneven if (i := each.growing(self._done, iterations))]
            if self._scope.guessing:
                return trips.prelude + self._leave(inductions, trips, {})
            result, wrong = self._counted(self._header(guesses.steady, trips), inductions, trips)
            if not wrong:
                return result
            guesses = guesses.without(wrong)
            rewind()

    def _trips(self, inductions: list[Induction]) -> _Trips | None:
        loop, scope = self._loop, replace(self._scope.at(nest=(*self._scope.position.nest, self._loop)), hopeful=True)
        if not all(isinstance(statement, Assign | If) for statement in statements(loop.test)):
            return None
        scope.forget_all(self._changing)
        scope.known.update({each.variable: each.after(index(self._done)) for each in inductions})
        scope.ledger.fixed.add(self._done)
        self._walk(loop.test, scope)

        def load_steps(entered: Domain) -> None:
            if not self._break and not loop.test and len(parts) == 1 and not find(loop.step, Loop):
                self._walk(loop.step, scope.at(domain=entered))

        counts: list[Poly] = []
        tested: list[Assumption] = []
        parts = operands_of(Op.AND, loop.condition)
        for part in parts:
            found = Header(scope, self._done, self._is_outer, load_steps).count(part)
            if found is None or (counts and not scope.is_stable(found.iterations)):
                break
            scope.rely_on(found.iterations, during=loop)
            counts.append(found.iterations)
            tested += found.tested
            scope = scope.at(domain=scope.domain.sometimes())
        rest = parts[len(counts) :]
        if not counts or (loop.test and (rest or self._break)) or (rest and loop.claim):
            return None
        counts[0], prelude = self._scope.stabilised(counts[0], "bound")
        return _Trips(counts, prelude, tested, rest)

    def _is_outer(self, value: Expr) -> bool:
        if any(
            load.source in self._scope.ledger.unsteady or self._done in load.address.pointer.variables
            for load in accesses_in(value)
        ):
            return False
        return self._outside.defines(value, self._done) and value.variables.isdisjoint(self._changing)

    def _counted(self, header: For, inductions: list[Induction], trips: _Trips) -> tuple[Block, set[Var]]:
        """The loop, or else the variables that were guessed wrong."""
        loop, outer, done = self._loop, self._scope, index(header.counter) - header.start
        scope = self._inside(outer.domain.inside(header.counter, header.start, header.stop), header, trips)
        body = scope.forget_all(self._changing)
        tested = {replace(a, margin=substitute(a.margin, {self._done: done})) for a in trips.tested}
        for each in inductions:
            entry, facts = each.enter(done, trips.count, scope, tested)
            body, scope = body + entry, scope.at(domain=scope.domain.knowing(*facts))
        top = dict(scope.known)
        body += self._walk(loop.test + self._exit_unless(all_of(*trips.rest)) + loop.body + loop.step, scope)
        ends = {variable: (top[variable], scope.known.get(variable)) for variable in self._changing if variable in top}
        if wrong := {each.variable for each in inductions if not each.is_borne_out(*ends[each.variable], done, scope)}:
            return (), wrong
        if loop.claim:
            outer.ledger.slots.append(_slot(loop.claim, header.counter, scope))
        lasts = {
            variable: last
            for variable, values in ends.items()
            if variable in outer.ledger.outputs and variable in outer.known
            if (last := last_value(outer.known[variable], *values, header, self._outside))
        }
        return (*trips.prelude, replace(header, body=body), *self._leave(inductions, trips, lasts)), set()

    def _header(self, inductions: list[Induction], trips: _Trips) -> For:
        """A counter that goes up by one keeps its values. Any other counts the iterations from zero."""
        compared = mentioned((self._loop.condition, *self._loop.test))
        stepped = assigned(self._loop.step)
        lead = min(inductions, key=lambda each: (each.variable not in compared, each.variable not in stepped))
        start = ZERO
        if isinstance(lead.first, Integer) and lead.steps[0].count == ONE:
            stop = trips.count + lead.first.value
            start = lead.first.value if lead.first.exact or self._scope.is_static(stop) else ZERO
        stop = extreme([start + count for count in trips.counts], -1)
        counter = self._scope.ledger.counter(str(lead.variable))
        own = lead.after(index(counter) - start)
        as_written = own.value if isinstance(own, Integer) and own.value != index(counter) else None
        return For(counter, start, stop, (), origin=self._loop.origin, as_written=as_written)

    def _inside(self, domain: Domain, header: For | None = None, trips: _Trips | None = None) -> Scope:
        position = self._scope.position
        regular = trips is not None and not trips.rest and not self._break
        return self._scope.at(
            domain=domain if regular else domain.sometimes(),
            loops=(*position.loops, header) if header else position.loops,
            nest=(*position.nest, self._loop),
            restricted=position.restricted or not regular,
        )

    def _exit_unless(self, condition: Expr) -> Block:
        return guarded(negation(condition), (Break(origin=self._loop.origin),))

    def _leave(self, inductions: list[Induction], trips: _Trips, lasts: dict[Var, Integer]) -> Block:
        """Give the variables their last values. The test runs once more than the body."""
        after = self._scope.forget_all(self._changing)
        if self._break or trips.rest:
            return after
        values = lasts | {each.variable: each.after(maximum(trips.count, 0)) for each in inductions}
        after += tuple(statement for item in values.items() for statement in self._scope.learn(*item))
        return after + self._walk(self._loop.test, self._scope)

    def _uncounted(self) -> Block:
        loop = self._loop
        if self._scope.guessing:
            return self._scope.forget_all(self._changing)
        if loop.claim or not (self._scope.position.nest or find(loop.body, Loop)):
            raise UnmodelledError(
                loop.origin,
                "this loop's iterations cannot be counted before it starts",
                "compare a counter that changes by a fixed step with a bound that the loop leaves alone",
            )
        scope = self._inside(self._scope.domain)
        body = scope.forget_all(self._changing)
        body += self._walk(loop.test + self._exit_unless(loop.condition) + loop.body + loop.step, scope)
        return Repeat(body, origin=loop.origin), *self._scope.forget_all(self._changing)


def _slot(claim: Claim, counter: Var, scope: Scope) -> Slot:
    rehearsal = replace(scope, guessing=True)

    def place(target: Expr) -> Expr:
        return reference(target, rehearsal, writes=True) if isinstance(target, Memory) else target

    reductions = (replace(each, targets=tuple(map(place, each.targets))) for each in claim.reductions)  # type: ignore[arg-type]
    return Slot(counter, tuple(reductions), claim.location)
