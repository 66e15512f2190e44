"""Translates a unit: each region goes through the pipeline, and each directive gets its replacement."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.backends import data_blocks, residents
from mdhcc.backends.gpu.printing import Program
from mdhcc.backends.gpu.programs import sources
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.unit import IgnoredDataError, Region, directive_count, regions
from mdhcc.pipeline import compile_region
from mdhcc.polyhedral.model.diagnostics import Diagnostic, LocatedError, Severity, UnmodelledError
from mdhcc.polyhedral.model.directives import DataBlock
from mdhcc.report import Entry, Refused, render
from mdhcc.runtime.headers import prelude
from mdhcc.translation import Request, Translation


def translate(request: Request) -> Translation:
    unit = _Unit(request, regions(request.text, request.macros, request.flags))
    while unit.pending:
        unit.take(unit.pending.pop(0))
    report = render(unit.entries, request.report) if request.report else ""
    text = prelude(unit.definitions)
    return Translation(text, tuple(unit.replacements), tuple(unit.diagnostics), report, sources(unit.programs))


class _Unit:
    def __init__(self, request: Request, found: list[Region]) -> None:
        self.pending = found
        self.replacements = [""] * directive_count(request.text)
        self.definitions: list[str] = []
        self.diagnostics: list[Diagnostic] = []
        self.entries: list[Entry] = []
        self.programs: list[Program] = []
        self._request = request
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
        compiled = compile_region(lowered, len(self.entries), self._request, self._residents)
        self.definitions.append(compiled.kernel.definitions)
        self.entries.append(compiled.entry)
        self.programs += filter(None, [compiled.kernel.program])
        if obstacle := compiled.obstacle:
            warning = obstacle.diagnostic(Severity.WARNING)
            self.diagnostics.append(replace(warning, message=f"{obstacle.message}; the region runs on the CPU"))
        return compiled.kernel.call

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
