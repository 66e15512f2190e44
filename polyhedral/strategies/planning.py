"""A plan for each nest of a region: what the clause says, and for the rest what the cost model prefers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdhcc.polyhedral.accumulations import cuttable_nest
from mdhcc.polyhedral.commands.legality import violation
from mdhcc.polyhedral.commands.script import Directions, Scheduled, scheduled_nests
from mdhcc.polyhedral.commands.sections import on_machine
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.dataflow import inner_statements, operands
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Var, all_of
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, SharedLoop, Statement
from mdhcc.polyhedral.nests import Nest, nest_at
from mdhcc.polyhedral.ragged import rows_of
from mdhcc.polyhedral.schedule import Plan, Schedule, Version
from mdhcc.polyhedral.strategies.candidates import candidates, threaded
from mdhcc.polyhedral.strategies.completion import completions, thread_choices
from mdhcc.polyhedral.strategies.prefetching import with_prefetches
from mdhcc.polyhedral.strategies.pricing import BUDGET_INSIDE, Option, on_threads, priced
from mdhcc.polyhedral.strategies.profile import Profile
from mdhcc.polyhedral.strategies.reasons import why
from mdhcc.polyhedral.strategies.sizes import Samples, Sizes
from mdhcc.polyhedral.strategies.versions import best_together, by_size, grain_of, version

_AS_TOLD = "the schedule says so"


def plan(scop: Scop, machine: Machine, budget: float | None) -> list[Plan]:
    """The budget is for the size of a nest's versions together, in operations. With none, each nest has one version.

    The Scop is restructured, so that its clause holds only commands for nests. Raises `SourceError`.
    """
    given = scheduled_nests(scop, on_machine(scop.clauses.schedule, machine))
    return list(_Planner(scop, machine, budget, given).outermost(scop.body))


@dataclass(frozen=True)
class _Planner:
    scop: Scop
    machine: Machine
    budget: float | None
    given: Mapping[Var, Scheduled]
    budget_inside: float = BUDGET_INSIDE

    def outermost(self, block: Block, threads: bool = True) -> Iterator[Plan]:
        for statement in block:
            if nest := self._nest_at(statement):
                yield self._plan(nest, Sizes(nest.outer[0]), threads)[0]
            else:
                is_lean = isinstance(statement, SharedLoop) and statement.is_lean
                yield from self.outermost(inner_statements(statement), threads and not is_lean)

    def _nest_at(self, statement: Statement) -> Nest | None:
        """One that the clause does not name ends where a named one starts."""
        if isinstance(statement, For) and statement.counter in self.given:
            return self.given[statement.counter].nest
        whole = cuttable_nest(statement, self.scop.twins)
        if whole and any(loop.counter in self.given for loop in whole.loops):
            return nest_at(whole.loops[0], lambda loop: loop in whole.loops and loop.counter not in self.given)
        return whole

    def _given_within(self, nest: Nest) -> list[Directions]:
        loops = find(_contents(nest), For)
        return [each for loop in loops if loop.counter in self.given for each in self.given[loop.counter].versions]

    def _plan(self, nest: Nest, sizes: Sizes, threads: bool) -> tuple[Plan, Samples]:
        """Also tells how long it takes."""
        profile = Profile(nest, sizes, self.machine, self.scop.twins, self.scop.clauses.exact)
        if given := self.given.get(nest.outer[0].counter):
            return Plan(nest, self._directed(profile, given, threads)), priced(profile, [Schedule.plain(nest)])[0].time
        chosen = self._best(profile, threads)
        return Plan(nest, self._versions(profile, chosen)), np.minimum.reduce([option.time for option in chosen])

    def _best(self, profile: Profile, threads: bool) -> list[Option]:
        """The loops as they stand come first, unless the clause names some of those inside."""
        plain, inner = Schedule.plain(profile.nest), self._given_within(profile.nest)
        options = [] if inner else priced(profile, [plain, *candidates(profile)])
        options += self._with_inside(profile, plain)
        if threads and not any(each.schedule.parallel or each.is_as_written for each in inner):
            teams = [on_threads(profile, option, names) for names in threaded(profile) for option in options]
            # A few rows may hold any amount of work, which only the team's own test counts.
            options = options[: 1 if teams and rows_of(profile.nest.loops[0]) else None] + teams
        return best_together(profile, options, self._budget(threads))

    def _budget(self, threads: bool) -> float | None:
        return self.budget if threads or self.budget is None else self.budget_inside

    def _versions(self, profile: Profile, options: Sequence[Option]) -> tuple[Version, ...]:
        versions = []
        for test, option in by_size(profile, options):
            schedule, grain = with_prefetches(profile, option.schedule), grain_of(profile, option)
            reason = why(profile, schedule)
            versions.append(version(profile.nest, profile.sizes, test, schedule, grain, option.inside, reason))
        return tuple(versions)

    def _directed(self, profile: Profile, given: Scheduled, threads: bool) -> tuple[Version, ...]:
        """The sizes that no `when` takes get the default."""
        versions = [found for each in given.versions for found in self._following(profile, given, each, threads)]
        if given.versions[-1].when != TRUE:
            rest = Directions(TRUE, Schedule.plain(given.nest), set())
            versions += self._following(profile, given, rest, threads)
        last = next(number for number, each in enumerate(versions) if each.condition == TRUE)
        return tuple(each for each in versions[: last + 1] if each.condition != FALSE)

    def _following(self, profile: Profile, given: Scheduled, told: Directions, threads: bool) -> Iterator[Version]:
        nest, sizes = profile.nest, profile.sizes
        if told.is_complete:
            yield version(nest, sizes, told.when, told.schedule, told.grain, self._inside(profile, told), _AS_TOLD)
            return
        for test, option in by_size(profile, self._completed(profile, given, told, threads)):
            grain = told.grain or (0 if told.schedule.parallel else grain_of(profile, option))
            reason = _AS_TOLD if option.schedule == told.schedule and told.said else why(profile, option.schedule)
            yield version(nest, sizes, all_of(told.when, test), option.schedule, grain, option.inside, reason)

    def _inside(self, profile: Profile, told: Directions) -> tuple[Plan, ...]:
        """Where iterations run in lock-step, the loops inside get only what the clause says."""
        if told.is_bare:
            return ()
        if told.schedule.vector or told.schedule.unrolled or told.is_as_written:
            return tuple(self._named_within(_contents(profile.nest), profile.sizes))
        return tuple(plan for option in self._with_inside(profile, told.schedule) for plan in option.inside)

    def _named_within(self, block: Block, sizes: Sizes) -> Iterator[Plan]:
        for statement in block:
            if isinstance(statement, For) and statement.counter in self.given:
                yield self._plan(self.given[statement.counter].nest, sizes, threads=False)[0]
            else:
                yield from self._named_within(inner_statements(statement), sizes)

    def _completed(self, profile: Profile, given: Scheduled, told: Directions, threads: bool) -> list[Option]:
        """Only those that are chosen are checked, since that takes far longer than to price them."""
        alone, inner = replace(told.schedule, parallel=()), self._given_within(profile.nest)
        options = priced(profile, [alone] if inner else completions(profile, told))
        if inside := self._inside(profile, told):
            work = self._with_inside(profile, alone)[0].work
            options = [Option(alone, work, work, inside), *(options[1:] if not inner else ())]
        choices = thread_choices(profile, told, threads and not any(each.schedule.parallel for each in inner))
        options = [on_threads(profile, option, names) if names else option for names in choices for option in options]
        while True:
            chosen = best_together(profile, options, self._budget(threads))
            new = {option.schedule for option in chosen} - {told.schedule}
            illegal = {each for each in new if violation(given.nest, each, given.site, profile.exact)}
            if not illegal:
                return chosen
            options = [option for option in options if option.schedule not in illegal]

    def _with_inside(self, profile: Profile, schedule: Schedule) -> list[Option]:
        """The option in which the nests inside have plans of their own, if there are any."""
        nest, sizes, inside = profile.nest, profile.sizes, list[Plan]()
        planner = self
        if self.budget and any(map(rows_of, nest.loops)):  # all the time goes to the nest along a row
            planner = replace(self, budget_inside=max(self.budget / 2, BUDGET_INSIDE))
        work = planner._within(nest.body, sizes, inside) * sizes.points(nest.loops)
        work += self._within(nest.prologue + nest.epilogue, sizes, inside) * sizes.points(nest.outer)
        return [Option(schedule, work, work, tuple(inside))] if inside else []

    def _within(self, block: Block, sizes: Sizes, plans: list[Plan]) -> Samples:
        """Adds plans for the block's nests, and tells how long it then takes."""
        total = np.zeros(sizes.count)
        for statement in block:
            if nest := self._nest_at(statement):
                found, time = self._plan(nest, sizes, threads=False)
                plans.append(found)
            else:
                time = self._within(inner_statements(statement), sizes, plans)
                time = time * (sizes.of(statement) if isinstance(statement, For) else 1)
                time += sum(bool(node.children) for node in walk(tuple(operands(statement)))) / 4 + 0.5
            total += time
        return total


def _contents(nest: Nest) -> Block:
    return nest.prologue + nest.body + nest.epilogue
