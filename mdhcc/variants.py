"""A region's code for the CPU: variants for the sizes that a clause or a tuning record names, and one for any."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mdhcc.backends.lowering.region import lower
from mdhcc.frontend.syntax.directives import parse_schedule
from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.commands.arguments import spelt
from mdhcc.polyhedral.commands.sections import on_processors
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.diagnostics import LocatedError
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Expr, Var, all_of, negation
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block
from mdhcc.polyhedral.restructuring.commands import Step
from mdhcc.polyhedral.schedule import Plan
from mdhcc.polyhedral.sizing import fixed_sizes, have, loop_sizes, near, specialised
from mdhcc.polyhedral.strategies.planning import plan
from mdhcc.polyhedral.strategies.restructure import restructure
from mdhcc.records import Record

Budgets = Mapping[Machine, float | None]
"""The machines to build for, best first, each with the size that the versions of a nest may have."""

MOST_RECORDS = 4
"""For one region and target. Each adds to the code."""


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


def as_written(scop: Scop, budgets: Budgets) -> Variant:
    """A bad clause is an error all the same."""
    machine = next(iter(budgets))
    if on_processors(scop.clauses.schedule):
        plan(restructure(scop, machine)[0], machine, None)
    return Variant(scop, scop, (), {machine: ()}, {machine: lower(scop, (), machine)})


def planned(scop: Scop, final: Scop, steps: Sequence[Step], budgets: Budgets) -> Variant:
    plans = {machine: plan(final, machine, budget) for machine, budget in budgets.items()}
    return Variant(scop, final, steps, plans, {machine: lower(final, each, machine) for machine, each in plans.items()})


def with_schedule(scop: Scop, text: str) -> Scop:
    return replace(scop, clauses=replace(scop.clauses, schedule=parse_schedule(text)))


def region_key(text: str, scop: Scop) -> str:
    """Stored records depend on this recipe. It takes only what the user wrote, so that it outlasts the model."""
    types = sorted({f"{element.type.kind}{8 * element.type.size}" for element in elements(scop.body)})
    clauses = scop.clauses
    parts = [text, *types, "exact" * clauses.exact, *sorted(clauses.temp), *map(spelt, clauses.schedule)]
    parts += (f"{each.name} {level.kind} {level.axis.dimension}" for each in scop.tensors for level in each.levels)
    return hashlib.sha256("\n".join(parts).encode("utf-8", "surrogateescape")).hexdigest()[:20]


def in_force(scop: Scop, records: Sequence[Record], target: str) -> dict[Expr, Record]:
    """Those of a region's records that a build follows, by the test for their sizes. Later ones come first."""
    sizes, latest = loop_sizes(scop), dict[Expr, Record]()
    for record in (record for record in reversed(records) if record.target == target):
        latest.setdefault(have(_values(record, sizes)), record)
    return dict(list(latest.items())[:MOST_RECORDS])


def fitting(scop: Scop, records: Sequence[Record], stale: dict[str, str]) -> Iterator[Record]:
    """One with a size that the region lacks would serve every value of the size that it means."""
    known = loop_sizes(scop)
    for record in records:
        if unknown := [name for name in record.sizes if name not in known and record.schedule]:
            stale[record.schedule] = f"the region has no size '{unknown[0]}'"
        else:
            yield record


def serving(scop: Scop, records: Sequence[Record], target: str) -> Iterator[tuple[Expr, Record]]:
    """The records with a schedule for the target, each with the sizes at which it runs. Later ones come first."""
    sizes, kept = loop_sizes(scop), in_force(scop, records, target)
    for record in (record for record in kept.values() if record.schedule):
        own = near(_values(record, sizes))
        rivals = (test for test, other in kept.items() if other is not record and test != TRUE)
        yield all_of(own, *map(negation, rivals)), record


def special_variants(
    scop: Scop, budgets: Budgets, records: Sequence[Record], stale: dict[str, str]
) -> Iterator[Variant]:
    """In the order in which they are tried. `stale` gets the reason for each schedule that applies nowhere."""
    fixed, used = fixed_sizes(scop), set[str]()
    for values in [fixed, {}] if fixed else [{}]:
        base = specialised(scop, values)
        untuned = dict(list(budgets.items())[:2]) if values else {}  # a baseline for old processors does without
        for machine, budget in budgets.items():
            for test, record in serving(scop, records, machine.name):
                if (test := substitute(test, values)) == FALSE or (values and machine not in untuned):
                    continue
                try:
                    variant = scheduled(with_schedule(base, record.schedule), {machine: budget})
                except LocatedError as error:
                    stale[record.schedule] = error.message
                    continue
                used.add(record.schedule)
                yield replace(variant, condition=all_of(have(values), test), record=record, fixed=values)
                if test == TRUE:
                    untuned.pop(machine, None)
        if untuned:
            yield from _for_fixed_sizes(base, untuned, values)
    for schedule in used:
        stale.pop(schedule, None)


def _for_fixed_sizes(scop: Scop, budgets: Budgets, values: Mapping[Var, Poly]) -> Iterator[Variant]:
    """A clause is checked on the general code. With fixed sizes, its loops may be gone."""
    try:
        yield replace(scheduled(scop, budgets), condition=have(values), fixed=values)
    except LocatedError:
        return


def _values(record: Record, sizes: Mapping[str, Var]) -> dict[Var, Poly]:
    return {variable: index(record.sizes[name]) for name, variable in sizes.items() if name in record.sizes}
