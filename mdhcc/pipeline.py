"""The way of a unit's regions, from preprocessed C to generated C."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.backends import data_blocks
from mdhcc.backends.lowering.region import lower
from mdhcc.backends.openmp import Kernel, emit
from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.unit import IgnoredDataError, Region, directive_count, regions
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import Machine, machines
from mdhcc.polyhedral.model.diagnostics import Diagnostic, LocatedError, Severity, UnmodelledError
from mdhcc.polyhedral.model.directives import DataBlock
from mdhcc.polyhedral.strategies.padding import pad_with_zeros
from mdhcc.polyhedral.strategies.planning import plan
from mdhcc.report import Entry, Optimised, Refused, render
from mdhcc.runtime.headers import prelude
from mdhcc.translation import Request, Translation

_CODE_BUDGETS = {1: (1000,), 2: (700, 500), 3: (650, 500, 150)}
"""For each machine of a build. The host compiler's time goes where most programs will run."""


def translate(request: Request) -> Translation:
    targets = machines(request.macros, request.flags)
    replacements = [""] * directive_count(request.text)
    definitions: list[str] = []
    diagnostics: list[Diagnostic] = []
    entries: list[Entry] = []
    pending = regions(request.text, request.macros, request.flags)
    while pending:
        region = pending.pop(0)
        if isinstance(region.outcome, DataBlock):
            replacements[region.directive] = data_blocks.opening(region.outcome)
            definitions.append(data_blocks.DEFINITIONS)
            continue
        try:
            kernel, entry = _compile(region, len(definitions), targets, request.exact)
        except LocatedError as error:
            diagnostics.append(_diagnostic(error, request.strict))
            entries.append(Refused(region.location, error.message))
            pending[:0] = region.inner if isinstance(error, UnmodelledError) else ()
            continue
        definitions.append(kernel.definitions)
        entries.append(entry)
        replacements[region.directive] = f"if ({kernel.call}) ; else"
        if region.closing is not None:
            replacements[region.directive] += " {"
            replacements[region.closing] = "}"
    report = render(entries, request.report) if request.report else ""
    return Translation(prelude(definitions) if definitions else "", tuple(replacements), tuple(diagnostics), report)


def _compile(region: Region, number: int, targets: Sequence[Machine], exact: bool) -> tuple[Kernel, Optimised]:
    if isinstance(region.outcome, LocatedError):
        raise region.outcome
    assert not isinstance(region.outcome, DataBlock)
    scop = extract(region.outcome)
    scop = analyse(replace(scop, clauses=replace(scop.clauses, exact=scop.clauses.exact or exact)))
    scop = pad_with_zeros(scop)
    budgets = zip(targets, _CODE_BUDGETS[len(targets)], strict=True)
    plans = {machine: plan(scop, machine, budget) for machine, budget in budgets}
    bodies = {machine: lower(scop, plans[machine], machine) for machine in targets}
    return emit(scop, bodies, number), Optimised(scop, plans)


def _diagnostic(error: LocatedError, strict: bool) -> Diagnostic:
    if not isinstance(error, UnmodelledError) or strict:
        return error.diagnostic(Severity.ERROR)
    result = "the directive is ignored" if isinstance(error, IgnoredDataError) else "the loops are compiled as written"
    return replace(error.diagnostic(Severity.WARNING), message=f"{error.message}; {result}")
