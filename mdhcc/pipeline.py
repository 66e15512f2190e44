"""The way of a unit's regions, from preprocessed C to generated C."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.backends import data_blocks, residents
from mdhcc.backends.gpu.offload import Offload, sources
from mdhcc.backends.gpu.printing import Program
from mdhcc.backends.lowering.region import lower
from mdhcc.backends.openmp import emit, region_name
from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.unit import IgnoredDataError, Region, directive_count, regions
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.commands.script import scheduled_nests
from mdhcc.polyhedral.gpu.placement import Offloaded, place
from mdhcc.polyhedral.gpu.survey import survey
from mdhcc.polyhedral.machine import Machine, machines
from mdhcc.polyhedral.model.diagnostics import Diagnostic, LocatedError, Severity, UnmodelledError
from mdhcc.polyhedral.model.directives import DataBlock
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.schedule import Plan
from mdhcc.polyhedral.strategies.padding import pad_with_zeros
from mdhcc.polyhedral.strategies.planning import plan
from mdhcc.report import Entry, Optimised, Refused, render
from mdhcc.runtime.headers import prelude
from mdhcc.translation import Request, Translation

_CODE_BUDGETS = {1: (1000,), 2: (700, 500), 3: (650, 500, 150)}
"""For each machine of a build. The host compiler's time goes where most programs will run."""


def translate(request: Request) -> Translation:
    unit = _Unit(request, regions(request.text, request.macros, request.flags))
    while unit.pending:
        unit.take(unit.pending.pop(0))
    report = render(unit.entries, request.report) if request.report else ""
    offloads = [entry.offload for entry in unit.entries if isinstance(entry, Optimised) and entry.offload]
    text = prelude(unit.definitions)
    return Translation(text, tuple(unit.replacements), tuple(unit.diagnostics), report, sources(offloads))


class _Unit:
    def __init__(self, request: Request, found: list[Region]) -> None:
        self.pending = found
        self.replacements = [""] * directive_count(request.text)
        self.definitions: list[str] = []
        self.diagnostics: list[Diagnostic] = []
        self.entries: list[Entry] = []
        self._request, self._machines = request, machines(request.macros, request.flags)
        self._residents = bool(request.devices) or any(isinstance(region.outcome, DataBlock) for region in found)
        if self._residents:
            self.definitions.append(residents.DEFINITIONS)

    def take(self, region: Region) -> None:
        if isinstance(region.outcome, DataBlock):
            self.replacements[region.directive] = data_blocks.opening(region.outcome)
            return
        try:
            if isinstance(region.outcome, LocatedError):
                raise region.outcome
            self._prefix(region, self._compile(region.outcome))
        except LocatedError as error:
            self.diagnostics.append(_diagnostic(error, self._request.strict))
            self.entries.append(Refused(region.location, error.message))
            self.pending[:0] = region.inner if isinstance(error, UnmodelledError) else ()
            if self._residents and region.takes_prefix:
                self._prefix(region, "0")

    def _compile(self, lowered: LoweredRegion) -> str:
        """Gives the call that runs it."""
        scop, number = extract(lowered), len(self.entries)
        scop = analyse(replace(scop, clauses=replace(scop.clauses, exact=scop.clauses.exact or self._request.exact)))
        offload = self._offload(scop, number)
        if offload and self._request.plain_fallback:
            scheduled_nests(scop)  # a bad clause is an error all the same
            plans: dict[Machine, list[Plan]] = {self._machines[-1]: []}
        else:
            scop, budgets = pad_with_zeros(scop), zip(self._machines, _CODE_BUDGETS[len(self._machines)], strict=True)
            plans = {machine: plan(scop, machine, budget) for machine, budget in budgets}
        bodies = {machine: lower(scop, found, machine) for machine, found in plans.items()}
        kernel = emit(scop, bodies, number, offload, self._residents)
        self.definitions.append(kernel.definitions)
        self.entries.append(Optimised(scop, plans, offload))
        return kernel.call

    def _offload(self, scop: Scop, number: int) -> Offload | None:
        target = scop.clauses.target or self._request.target
        for device in (device for device in self._request.devices if device.language == target):
            try:
                placed = place(scop, device)
                if find(placed, Offloaded):
                    return Offload(scop, device, placed, survey(scop), Program(region_name(number)))
            except UnmodelledError as error:
                warning = error.diagnostic(Severity.WARNING)
                self.diagnostics.append(replace(warning, message=f"{error.message}; the region runs on the CPU"))
        return None

    def _prefix(self, region: Region, call: str) -> None:
        """The user's loops stay where they are, as the other branch."""
        call = residents.before_host_loops(call, region.is_enclosed) if self._residents else call
        self.replacements[region.directive] = f"if ({call}) ; else"
        if region.closing is not None:
            self.replacements[region.directive] += " {"
            self.replacements[region.closing] = "}"


def _diagnostic(error: LocatedError, strict: bool) -> Diagnostic:
    if not isinstance(error, UnmodelledError) or strict:
        return error.diagnostic(Severity.ERROR)
    result = "the directive is ignored" if isinstance(error, IgnoredDataError) else "the loops are compiled as written"
    return replace(error.diagnostic(Severity.WARNING), message=f"{error.message}; {result}")
