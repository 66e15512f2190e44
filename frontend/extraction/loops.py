"""C's loops as `For` where they can be counted, and as `Repeat` where they cannot."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from mdhcc.frontend.extraction.algebra import ONE, ZERO
from mdhcc.frontend.extraction.counting import Header
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.evaluation import reference
from mdhcc.frontend.extraction.inductions import Induction, Outside, induction
from mdhcc.frontend.extraction.jumps import first_break
from mdhcc.frontend.extraction.last_values import last_value
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.extraction.values import Assumption, Integer, accesses_in
from mdhcc.frontend.lowered import Claim, Loop, Memory
from mdhcc.polyhedral.model.dataflow import assigned, mentioned, statements
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.directives import Slot
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, all_of, negation, operands_of
from mdhcc.polyhedral.model.indices import Poly, alternatives, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, Break, For, If, Repeat, guarded

Walk = Callable[[Block, Scope], Block]


@dataclass(frozen=True)
class _Trips:
    count: Poly
    prelude: Block
    """Reads the data on which the count depends."""
    tested: list[Assumption]
    rest: list[Expr]
    """The parts of the condition that the count leaves out."""


class LoopModel:
    """A rehearsal of the body guesses the steps of its variables. The real walk then checks the guesses."""

    def __init__(self, loop: Loop, scope: Scope, walk: Walk) -> None:
        self._loop, self._scope, self._walk = loop, scope, walk
        self._outside = Outside(scope)
        self._changing = sorted(assigned((loop,)), key=lambda variable: variable.name)
        self._break = first_break(loop.test + loop.body + loop.step)
        self._done = scope.ledger.names.variable("done", INDEX)

    def statements(self) -> Block:
        inductions = self._guess()
        while True:
            rewind = self._scope.ledger.checkpoint()
            trips = self._trips(inductions)
            if trips is None:
                rewind()
                return self._uncounted()
            if self._scope.guessing:
                return trips.prelude + self._leave(inductions, trips)
            result, sound = self._counted(inductions, trips)
            if len(sound) == len(inductions):
                return result
            inductions = sound
            rewind()

    def _top(self, scope: Scope) -> Block:
        """Forget all that an iteration may change."""
        return tuple(s for variable in self._changing if variable in scope.known for s in scope.forget(variable))

    def _guess(self) -> list[Induction]:
        loop, known = self._loop, self._scope.known
        rehearsal = replace(self._scope.at(nest=(*self._scope.position.nest, loop)), guessing=True, hopeful=True)
        self._top(rehearsal)
        top = dict(rehearsal.known)
        self._walk(loop.test + loop.body + loop.step, rehearsal)
        claims = [around.claim for around in rehearsal.position.nest if around.claim]
        reduced = {target for claim in claims for reduction in claim.reductions for target in reduction.targets}
        candidates = (variable for variable in self._changing if variable in top and variable not in reduced)
        found = (induction(v, known[v], top[v], rehearsal.known.get(v), self._outside) for v in candidates)
        return [each for each in found if each and self._starts_safely(known[each.variable])]

    def _starts_safely(self, first: object) -> bool:
        return not isinstance(first, Integer) or self._scope.assume(first)

    def _trips(self, inductions: list[Induction]) -> _Trips | None:
        loop, scope = self._loop, replace(self._scope.at(nest=(*self._scope.position.nest, self._loop)), hopeful=True)
        if not all(isinstance(statement, Assign | If) for statement in statements(loop.test)):
            return None
        self._top(scope)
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
        return _Trips(minimum(*counts), prelude, tested, rest)

    def _is_outer(self, value: Expr) -> bool:
        if any(
            load.source in self._scope.ledger.unsteady or self._done in load.address.pointer.variables
            for load in accesses_in(value)
        ):
            return False
        return self._outside.defines(value, self._done) and value.variables.isdisjoint(self._changing)

    def _counted(self, inductions: list[Induction], trips: _Trips) -> tuple[Block, list[Induction]]:
        """The loop, and the inductions that hold. Unless all do, the scope is left as it was."""
        loop, outer = self._loop, self._scope
        header = self._header(inductions, trips.count)
        done = index(header.counter) - header.start
        scope = self._inside(outer.domain.inside(header.counter, header.start, header.stop), header, trips)
        body = self._top(scope)
        top = dict(scope.known)
        tested = {replace(a, margin=substitute(a.margin, {self._done: done})) for a in trips.tested}
        for each in inductions:
            body += scope.learn(each.variable, each.during(done, scope, tested))
        body += self._walk(loop.test + self._exit_unless(all_of(*trips.rest)) + loop.body + loop.step, scope)
        sound = [each for each in inductions if each.is_borne_out(scope.known.get(each.variable), done, scope)]
        if len(sound) < len(inductions):
            return (), sound
        if loop.claim:
            outer.ledger.slots.append(_slot(loop.claim, header.counter, scope))
        others = outer.ledger.outputs.intersection(outer.known) - {each.variable for each in inductions}
        lasts = {
            variable: last_value(outer.known[variable], top[variable], scope.known.get(variable), header, self._outside)
            for variable in self._changing
            if variable in others and variable in top and not self._break and not trips.rest
        }
        after = self._leave(inductions, trips, {variable: last for variable, last in lasts.items() if last})
        return (*trips.prelude, replace(header, body=body), *after), sound

    def _header(self, inductions: list[Induction], count: Poly) -> For:
        """A counter that goes up by one keeps its values. Any other counts the iterations from zero."""
        compared = mentioned((self._loop.condition, *self._loop.test))
        stepped = assigned(self._loop.step)
        lead = min(inductions, key=lambda each: (each.variable not in compared, each.variable not in stepped))
        start = ZERO
        if isinstance(lead.first, Integer) and lead.steps[0][1] == ONE:
            stop = count + lead.first.value
            start = lead.first.value if lead.first.exact or self._scope.is_static(stop) else ZERO
        stop = minimum(*(start + each for each in alternatives(Op.MIN, count)))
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

    def _leave(self, inductions: list[Induction], trips: _Trips, lasts: dict[Var, Integer] | None = None) -> Block:
        """Give the variables their last values. The test runs once more than the body."""
        if self._break or trips.rest:
            return self._top(self._scope)
        after = self._top(self._scope)
        for each in inductions:
            after += self._scope.learn(each.variable, each.after(maximum(trips.count, 0)))
        for variable, value in (lasts or {}).items():
            after += self._scope.learn(variable, value)
        return after + self._walk(self._loop.test, self._scope)

    def _uncounted(self) -> Block:
        loop = self._loop
        if self._scope.guessing:
            return self._top(self._scope)
        if loop.claim or not (self._scope.position.nest or find(loop.body, Loop)):
            raise UnmodelledError(
                loop.origin,
                "this loop's iterations cannot be counted before it starts",
                "compare a counter that changes by a fixed step with a bound that the loop leaves alone",
            )
        scope = self._inside(self._scope.domain)
        body = self._top(scope)
        body += self._walk(loop.test + self._exit_unless(loop.condition) + loop.body + loop.step, scope)
        return Repeat(body, origin=loop.origin), *self._top(self._scope)


def _slot(claim: Claim, counter: Var, scope: Scope) -> Slot:
    rehearsal = replace(scope, guessing=True)

    def place(target: Expr) -> Expr:
        return reference(target, rehearsal, writes=True) if isinstance(target, Memory) else target

    reductions = (replace(each, targets=tuple(map(place, each.targets))) for each in claim.reductions)  # type: ignore[arg-type]
    return Slot(counter, tuple(reductions), claim.location)
