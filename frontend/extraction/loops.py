"""C's loops as `For` where they can be counted, and as `Repeat` where they cannot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc.frontend.extraction.algebra import ONE, ZERO, extreme, holds
from mdhcc.frontend.extraction.counting import Header
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.evaluation import reference, under
from mdhcc.frontend.extraction.flat_loops import extents
from mdhcc.frontend.extraction.inductions import Induction
from mdhcc.frontend.extraction.jumps import first_break
from mdhcc.frontend.extraction.last_values import last_value
from mdhcc.frontend.extraction.parities import selecting_moduli
from mdhcc.frontend.extraction.rehearsal import Walk, rehearse
from mdhcc.frontend.extraction.rotations import Case, Rotation, at_phase, find_rotation, learn_cases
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
        self._break = first_break(loop.iteration)
        self._done = scope.ledger.names.variable("done", INDEX)
        self.endings: list[Case] = []
        """Where the loop leaves the buffers that it rotates."""

    def statements(self) -> Block:
        guesses = rehearse(self._loop, self._changing, self._done, self._scope, self._walk)
        while True:
            rewind = self._scope.ledger.checkpoint()
            trips = self._trips(guesses.steady)
            if trips is None:
                rewind()
                return self._uncounted(guesses.steady)
            iterations = self._scope.domain.inside(self._done, ZERO, trips.count)
            inductions = guesses.steady + [i for each in guesses.uneven if (i := each.growing(self._done, iterations))]
            if self._scope.guessing:
                return trips.prelude + self._leave(inductions, trips, {})
            if result := self._unrolled(guesses.steady, inductions, trips):
                return result
            result, wrong = self._counted(self._header(guesses.steady, trips), inductions, trips)
            if not wrong:
                return result
            guesses = guesses.without(wrong)
            rewind()

    def _trips(self, inductions: list[Induction]) -> _Trips | None:
        loop, scope = self._loop, replace(self._scope.at(nest=(*self._scope.position.nest, self._loop)), hopeful=True)
        if not all(isinstance(statement, Assign | If) for statement in statements(loop.test)):
            return None
        if loop.tests_last and self._break:
            return None
        scope.forget_all(self._changing)
        for each in inductions:
            has_moved = loop.tests_last and each.variable in assigned(loop.body)
            if not (has_moved and each.variable in assigned(loop.test)):
                scope.known[each.variable] = each.after(index(self._done) + int(has_moved))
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
        if not counts or (loop.test and (rest or self._break)) or (rest and (loop.claim or loop.tests_last)):
            return None
        if loop.tests_last:
            counts = [self._scope.domain.simplified(maximum(count + 1, 1)) for count in counts]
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
        loop, outer, headers = self._loop, self._scope, self._by_rows(header, trips)
        done, domain = ZERO, outer.domain
        for each in headers:
            done = done * each.extent + each.counter - each.start
            domain = domain.inside(each.counter, each.start, each.stop)
        scope = self._inside(domain, headers, trips)
        body, scope = self._enter(inductions, trips, done, scope)
        top = dict(scope.known)
        body += self._walk(self._iteration(all_of(*trips.rest)), scope)
        ends = {variable: (top[variable], scope.known.get(variable)) for variable in self._changing if variable in top}
        if wrong := {each.variable for each in inductions if not each.is_borne_out(*ends[each.variable], done, scope)}:
            return (), wrong
        if loop.claim:
            outer.ledger.slots.extend(_slot(loop.claim, each.counter, scope) for each in headers)
        lasts = {
            variable: last
            for variable, values in ends.items()
            if variable in outer.ledger.outputs and variable in outer.known and len(headers) == 1
            if (last := last_value(outer.known[variable], *values, header, self._outside))
        }
        for each in reversed(headers):
            body = (replace(each, body=body),)
        return (*trips.prelude, *body, *self._leave(inductions, trips, lasts)), set()

    def _by_rows(self, header: For, trips: _Trips) -> list[For]:
        """The loop, or the nest that stands for it. The innermost keeps its name."""
        scope = self._scope
        *outer, last = extents(header.extent, scope.ledger.row_lengths.get(self._loop, ()))
        if not outer or self._break or trips.rest:
            return [header]
        signs = [Assumption(each, "stride", f"{each} is not negative") for each in (*outer[1:], last)]
        if not scope.invariants.assume(signs, scope.domain.knowing(header.extent - 1)):
            return [header]
        counters = [*(scope.ledger.counter(f"{header.counter}_row") for _ in outer), header.counter]
        return [For(v, ZERO, each, (), origin=header.origin) for v, each in zip(counters, (*outer, last), strict=True)]

    def _enter(self, inductions: list[Induction], trips: _Trips, done: Poly, scope: Scope) -> tuple[Block, Scope]:
        """Set the variables at the top of an iteration."""
        body = scope.forget_all(self._changing)
        tested = {replace(a, margin=substitute(a.margin, {self._done: done})) for a in trips.tested}
        for each in inductions:
            entry, facts = each.enter(done, trips.count, scope, tested)
            body, scope = body + entry, scope.at(domain=scope.domain.knowing(*facts))
        return body, scope

    def _unrolled(self, steady: list[Induction], inductions: list[Induction], trips: _Trips) -> Block | None:
        """For a loop that rotates its buffers: one over whole periods, with a copy of the body for each phase."""
        outer, rewind, seen = self._scope, self._scope.ledger.checkpoint(), len(self._scope.ledger.breaks)
        rotation = find_rotation(self._loop, steady, outer, self._walk, counted=True)
        if rotation.period == 1:
            return None
        period, first, lead = rotation.period, rotation.first, self._lead(steady)
        counter = outer.ledger.counter(str(lead.variable))
        start, stop = first // period, (first + trips.count + period - 1) // period
        own = lead.after(index(counter) * period - first)
        as_written = own.value if isinstance(own, Integer) else None
        header = For(counter, start, stop, (), origin=self._loop.origin, as_written=as_written)
        whole = self._inside(outer.domain.knowing(first).inside(counter, start, stop), [header], trips)
        body: Block = ()
        for phase in range(period):
            done = index(counter) * period + phase - first
            runs = all_of(*(holds(fact) for fact in (done, trips.count - done - 1) if not whole.domain.proves(fact)))
            entry, scope = self._enter(inductions, trips, done, under(runs, whole))
            top = dict(scope.known)
            copy = self._in_phase(rotation, phase, all_of(*trips.rest), scope)
            if copy is None or not all(
                each.is_borne_out(top[each.variable], scope.known.get(each.variable), done, scope)
                for each in inductions
            ):
                rewind()
                return None
            body += guarded(runs, entry + copy)
        if self._break or trips.rest:
            self._note_endings(rotation, seen)
        elif rotation.states[0]:
            self.endings = rotation.cases_after(trips.count)
        return *trips.prelude, replace(header, body=body), *self._leave(inductions, trips, {})

    def _in_phase(self, rotation: Rotation, phase: int, condition: Expr, scope: Scope) -> Block | None:
        """None if the iteration does not lead to the next phase."""
        body = tuple(statement for item in rotation.states[phase].items() for statement in scope.learn(*item))
        body += self._walk(self._iteration(condition), replace(scope, copies=scope.copies * rotation.period))
        return body if rotation.is_borne_out(phase, scope) else None

    def _note_endings(self, rotation: Rotation, seen: int) -> None:
        """For a loop that may end early. So many of the ledger's breaks came before it."""
        breaks = [known for loop, known in self._scope.ledger.breaks[seen:] if loop is self._loop]
        self.endings = rotation.cases_at(breaks) if rotation.states[0] else []

    def _lead(self, inductions: list[Induction]) -> Induction:
        """The variable that the user would call the counter."""
        compared = mentioned((self._loop.condition, *self._loop.test))
        stepped = assigned(self._loop.step)
        return min(inductions, key=lambda each: (each.variable not in compared, each.variable not in stepped))

    def _header(self, inductions: list[Induction], trips: _Trips) -> For:
        """A counter that goes up by one keeps its values. Any other counts the iterations from zero."""
        lead, start = self._lead(inductions), ZERO
        if isinstance(lead.first, Integer) and lead.steps[0].count == ONE:
            stop = trips.count + lead.first.value
            start = lead.first.value if lead.first.exact or self._scope.is_static(stop) else ZERO
        stop = extreme([start + count for count in trips.counts], -1)
        counter = self._scope.ledger.counter(str(lead.variable))
        own = lead.after(index(counter) - start)
        as_written = own.value if isinstance(own, Integer) and own.value != index(counter) else None
        return For(counter, start, stop, (), origin=self._loop.origin, as_written=as_written)

    def _inside(self, domain: Domain, headers: Sequence[For] = (), trips: _Trips | None = None) -> Scope:
        position = self._scope.position
        regular = trips is not None and not trips.rest and not self._break
        return self._scope.at(
            domain=domain if regular else domain.sometimes(),
            loops=(*position.loops, *headers),
            nest=(*position.nest, self._loop),
            restricted=position.restricted or not regular,
        )

    def _iteration(self, condition: Expr) -> Block:
        """With a test of that much of the condition."""
        loop = self._loop
        test = loop.test + guarded(negation(condition), (Break(origin=loop.origin),))
        return loop.body + loop.step + test if loop.tests_last else test + loop.body + loop.step

    def _leave(self, inductions: list[Induction], trips: _Trips, lasts: dict[Var, Integer]) -> Block:
        """Give the variables their last values. A test that comes first runs once more than the body."""
        after = self._scope.forget_all(self._changing)
        if self._break or trips.rest:
            return after
        values = lasts | {each.variable: each.after(maximum(trips.count, 0)) for each in inductions}
        after += tuple(statement for item in values.items() for statement in self._scope.learn(*item))
        after += learn_cases(self.endings, self._scope)
        return after if self._loop.tests_last else after + self._walk(self._loop.test, self._scope)

    def _uncounted(self, inductions: list[Induction]) -> Block:
        loop = self._loop
        if self._scope.guessing:
            return self._scope.forget_all(self._changing)
        if loop.claim or not (self._scope.position.nest or find(loop.body, Loop)):
            raise UnmodelledError(
                loop.origin,
                "this loop's iterations cannot be counted before it starts",
                "compare a counter that changes by a fixed step with a bound that the loop leaves alone",
            )
        body = self._repeated(inductions)
        if body is None:
            scope = self._inside(self._scope.domain)
            body = scope.forget_all(self._changing) + self._walk(self._iteration(loop.condition), scope)
        return Repeat(body, origin=loop.origin), *self._scope.forget_all(self._changing)

    def _repeated(self, inductions: list[Induction]) -> Block | None:
        """The body once for each phase, if the loop rotates its buffers."""
        rewind, seen = self._scope.ledger.checkpoint(), len(self._scope.ledger.breaks)
        rotation = find_rotation(self._loop, inductions, self._scope, self._walk, counted=False)
        if rotation.period == 1:
            return None
        body: Block = ()
        for phase in range(rotation.period):
            scope = self._inside(self._scope.domain)
            body += scope.forget_all(self._changing)
            choosing = (each for each in inductions if selecting_moduli(self._loop, each.variable))
            tops = {each: top for each in choosing if (top := at_phase(each, phase, rotation.period, scope))}
            scope.known.update({each.variable: top for each, top in tops.items()})
            copy = self._in_phase(rotation, phase, self._loop.condition, scope)
            if copy is None or not all(
                each.is_borne_out(top, scope.known.get(each.variable), ZERO, scope) for each, top in tops.items()
            ):
                rewind()
                return None
            body += copy
        self._note_endings(rotation, seen)
        return body


def _slot(claim: Claim, counter: Var, scope: Scope) -> Slot:
    rehearsal = replace(scope, guessing=True)

    def place(target: Expr) -> Expr:
        return reference(target, rehearsal, writes=True) if isinstance(target, Memory) else target

    reductions = (replace(each, targets=tuple(map(place, each.targets))) for each in claim.reductions)  # type: ignore[arg-type]
    return Slot(counter, tuple(reductions), claim.location)
