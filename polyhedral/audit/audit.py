"""Holds a region's final loops and schedules against what a rehearsal of them shows.

Whatever it finds is certain, and so is a bug in mdhcc. It does not find everything.
"""

from __future__ import annotations

import random
from collections.abc import Iterable, Mapping
from dataclasses import replace

from mdhcc.polyhedral.audit.inputs import Inputs, Key
from mdhcc.polyhedral.audit.ledger import Dependence
from mdhcc.polyhedral.audit.orders import breaks
from mdhcc.polyhedral.audit.rehearsal import ANYTHING, NOTHING, Rehearsal
from mdhcc.polyhedral.audit.values import Data, mixed
from mdhcc.polyhedral.model.dataflow import inner_statements
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Combine, For, Require, SharedLoop
from mdhcc.polyhedral.schedule import Plan
from mdhcc.polyhedral.sizing import have

_STEPS = 1200
"""Statements that a rehearsal should take."""
_MOST_ITERATIONS, _LARGE, _ATTEMPTS = 7, 1200, 60


class AuditError(Exception):
    pass


def audit(
    original: Scop, final: Scop, plans: Iterable[Plan], fixed: Mapping[Var, Poly], is_restructured: bool
) -> str | None:
    """The `original` is not analysed yet. Raises `AuditError`. Returns why it could not run the loops, if so."""
    if final.tensors:
        return "its loops are only notation"
    if final.is_trusting:
        return "a slot is trusted"
    final, most = replace(final, guard=(*final.guard, Require(have(fixed), ""))), _iterations_for(original.body)
    given = {str(variable): value.constant for variable, value in fixed.items()}
    numbers: dict[Key, int] = {
        each.variable: given[str(each.variable)] for each in final.inputs if str(each.variable) in given
    }
    inputs = _accepted(final, Inputs(most, dict(numbers)))
    small = inputs and _rehearsed(
        final, inputs, ANYTHING, most if fixed or _has_long_loops(original, most) else 4 * most
    )
    runs = [small]
    if is_restructured and (
        large := _accepted(final, Inputs(_LARGE, dict(numbers)))
    ):  # for tiles, and parts for a team
        runs.append(_rehearsed(final, large, ANYTHING, min(_iterations_for(final.body), 3)))
    dependences = [each for run in runs if run for each in run.ledger.dependences]
    _check_claims(dependences)
    _check_schedules(dependences, plans, final.clauses.exact)
    first = inputs and small and small.is_whole and _rehearsed(original, inputs, NOTHING, 4 * most)
    if first and small and first.is_whole:
        _check_sources(original, first, small)
    return None if any(runs) else "the guard passes none of the sizes that were tried"


def _has_long_loops(scop: Scop, most: int) -> bool:
    return any((loop.extent.value or 0) > most for loop in find(scop.body, For))


def _iterations_for(block: Block) -> int:
    return next((most for most in range(_MOST_ITERATIONS, 2, -1) if _steps(block, most) <= _STEPS), 2)


def _steps(block: Block, iterations: int) -> int:
    def trips(loop: object) -> int:
        return min(loop.extent.value or iterations, iterations) if isinstance(loop, For) else 1

    return sum(1 + trips(each) * _steps(inner_statements(each), iterations) for each in block)


def _accepted(scop: Scop, best: Inputs) -> Inputs | None:
    """Inputs that pass the guard. It changes one number at a time, and keeps a change that does no harm."""
    draw, size, trial, passed = random.Random(0), best.size, best, -1
    for _ in range(_ATTEMPTS):
        if (count := Rehearsal(scop, trial, NOTHING, _MOST_ITERATIONS).guard()) is None:
            return trial
        if count >= passed:
            best, passed = trial, count
        if not best.numbers:
            break
        key = draw.choice(list(best.numbers))
        number = draw.choice([0, 1, size, 2 * size, 4 * size, 4 * size**2, 16 * size**3])
        trial = Inputs(size, best.numbers | {key: number})
    return None


def _rehearsed(scop: Scop, inputs: Inputs, unknown: Data, most: int) -> Rehearsal | None:
    rehearsal = Rehearsal(scop, inputs, unknown, most)
    if rehearsal.guard() is not None:
        return None
    rehearsal.body()
    return rehearsal


def _check_claims(dependences: Iterable[Dependence]) -> None:
    for each in dependences:
        if each.loop.combine is Combine.CONCATENATE or isinstance(each.loop, SharedLoop):
            raise AuditError(f"loop '{each.counter}' is taken to be independent, but {each}")
        if each.loop.combine is Combine.REDUCE and not each.reduction:
            raise AuditError(f"loop '{each.counter}' is taken to be a reduction, but {each}")


def _check_schedules(dependences: list[Dependence], plans: Iterable[Plan], exact: bool) -> None:
    for plan in plans:
        counters = {loop.counter for loop in plan.nest.loops}
        own = [each for each in dependences if each.counter in counters]
        for version in plan.versions:
            for each in (each for each in own if breaks(version.schedule, plan.nest, each, exact)):
                raise AuditError(f"a schedule breaks the order of loop '{each.counter}', in which {each}")
            _check_schedules(dependences, version.inside, exact)


def _check_sources(original: Scop, first: Rehearsal, last: Rehearsal) -> None:
    """Each result must come from all the inputs that it came from before, however the work has been rearranged."""
    results = [
        (element, value, last.content(element, address))
        for address, (element, value) in first.memory.items()
        if element.array.storage is not Storage.LOCAL and str(element.array) not in original.clauses.temp
    ]
    outputs = [capture.variable for capture in original.outputs]
    for place, before, after in [*results, *((each, first.peek(each), last.peek(each)) for each in outputs)]:
        is_number = isinstance(before, int) and isinstance(after, int) and not first.points_into_a_local(before)
        if before != after if is_number else mixed([before]).sources & ~mixed([after]).sources:
            raise AuditError(f"'{place}' is no longer computed from the same values")
