"""A region's code for the CPU: variants for the sizes that a clause or a tuning record names, and one for any."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mdhcc.backends.lowering.region import lower
from mdhcc.budgets import Budgets
from mdhcc.frontend.syntax.directives import parse_schedule
from mdhcc.polyhedral.commands.sections import on_processors
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.diagnostics import LocatedError
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Expr, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, substitute
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block
from mdhcc.polyhedral.restructuring.commands import Step
from mdhcc.polyhedral.schedule import Plan
from mdhcc.polyhedral.sizing import fixed_sizes, have, specialised
from mdhcc.polyhedral.strategies.planning import plan
from mdhcc.polyhedral.strategies.restructure import restructure
from mdhcc.records import Record
from mdhcc.region_records import RegionRecords


@dataclass(frozen=True)
class Variant:
    scop: Scop
    """With the clause that it follows."""
    final: Scop
    steps: Sequence[Step]
    plans: Mapping[Machine, Sequence[Plan]]
    bodies: Mapping[Machine, Block]
    condition: Expr = TRUE
    record: Record | None = None
    fixed: Mapping[Var, Poly] = field(default_factory=dict)
    """The sizes that its loops have built in."""

    @property
    def kind(self) -> str:
        return "tuned" if self.record else "specialised"


def scheduled(scop: Scop, budgets: Budgets) -> Variant:
    """Raises `LocatedError`."""
    return planned(scop, *restructure(scop, next(iter(budgets))), budgets)


def as_written(scop: Scop, machine: Machine) -> Variant:
    return replace(unlowered(scop, machine), bodies={machine: lower(scop, (), machine)})


def unlowered(scop: Scop, machine: Machine) -> Variant:
    """It follows no schedule, and has no code. A bad clause is an error all the same."""
    if on_processors(scop.clauses.schedule):
        plan(restructure(scop, machine)[0], machine, None)
    return Variant(scop, scop, (), {machine: ()}, {})


def planned(scop: Scop, final: Scop, steps: Sequence[Step], budgets: Budgets) -> Variant:
    plans = {machine: plan(final, machine, budget) for machine, budget in budgets.items()}
    return Variant(scop, final, steps, plans, {machine: lower(final, each, machine) for machine, each in plans.items()})


def with_schedule(scop: Scop, text: str) -> Scop:
    return replace(scop, clauses=replace(scop.clauses, schedule=parse_schedule(text)))


def special_variants(scop: Scop, budgets: Budgets, records: RegionRecords) -> Iterator[Variant]:
    """In the order in which they are tried. A record is stale if its schedule applies to none of them."""
    fixed, used = fixed_sizes(scop), set[str]()
    for values in [fixed, {}] if fixed else [{}]:
        base = specialised(scop, values)
        untuned = dict(list(budgets.items())[:2]) if values else {}  # a baseline for old processors does without
        for machine, budget in budgets.items():
            for test, record in records.serving(machine.name):
                if (test := substitute(test, values)) == FALSE or (values and machine not in untuned):
                    continue
                try:
                    variant = scheduled(with_schedule(base, record.schedule), {machine: budget})
                except LocatedError as error:
                    records.stale[record.schedule] = error.message
                    continue
                used.add(record.schedule)
                yield replace(variant, condition=all_of(have(values), test), record=record, fixed=values)
                if test == TRUE:
                    untuned.pop(machine, None)
        if untuned:
            yield from _for_fixed_sizes(base, untuned, values)
    for schedule in used:
        records.stale.pop(schedule, None)


def _for_fixed_sizes(scop: Scop, budgets: Budgets, values: Mapping[Var, Poly]) -> Iterator[Variant]:
    """A clause is checked on the general code. With fixed sizes, its loops may be gone."""
    try:
        yield replace(scheduled(scop, budgets), condition=have(values), fixed=values)
    except LocatedError:
        return
