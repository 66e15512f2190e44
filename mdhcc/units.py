"""Translates a unit: each region goes through the pipeline, and gets a call before its loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count

from mdhcc.backends import data_blocks, residents
from mdhcc.failure import summary
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.unit import BareLoop, IgnoredDataError, Region, Unit, directive_count
from mdhcc.pipeline import Compiled, compile_region, compile_to_mlir, compile_unmarked
from mdhcc.polyhedral.model.diagnostics import (
    Diagnostic,
    InternalError,
    LocatedError,
    Location,
    Severity,
    SourceError,
    UnmodelledError,
)
from mdhcc.polyhedral.model.directives import DataBlock
from mdhcc.report import Entry, Refused, render
from mdhcc.runtime.headers import SERVING, imported_names, prelude
from mdhcc.targets.dispatch import device_sources, mlir_sources
from mdhcc.translation import Insertion, Request, Translation, internal_error

_MOST_TRIED, _MOST_TAKEN = 48, 8
"""Of a unit's unmarked nests. To try one takes tens of milliseconds, and to compile one takes seconds."""


def translate(
    request: Request, notice: Callable[[LoweredRegion], None] = lambda _: None, extra: Sequence[str] = ()
) -> Translation:
    """`notice` is told of each marked region that gets a kernel. The prelude gets the `extra` definitions too."""
    unit = Unit(request.text, request.macros, request.flags)
    regions = unit.regions()
    result = _Translator(request, regions, notice, unit.bindings.file.hides)
    for region in regions:
        result.take(region)
    if request.auto:
        result.take_unmarked(unit.unmarked_nests())
    return result.translation(extra)


class _Translator:
    def __init__(
        self,
        request: Request,
        regions: list[Region],
        notice: Callable[[LoweredRegion], None],
        hides: Callable[[str], bool],
    ) -> None:
        self._replacements = [""] * directive_count(request.text)
        self._insertions: list[Insertion] = []
        self._diagnostics: list[Diagnostic] = []
        self._entries: list[Entry] = []
        self._kept: list[Compiled] = []
        self._request, self._numbers, self._notice, self._hides = request, count(), notice, hides
        has_blocks = any(isinstance(region.outcome, DataBlock) for region in regions)
        self._residents = bool(request.devices) or request.has_ranks or has_blocks

    def translation(self, extra: Sequence[str]) -> Translation:
        request, kept = self._request, self._kept
        support = [SERVING] * request.has_ranks + [residents.DEFINITIONS] * self._residents
        if request.mlir:
            sources = mlir_sources([each.mlir for each in kept if each.mlir])
        else:
            sources = device_sources([program for each in kept for program in each.kernel.programs])
        return Translation(
            prelude([*support, *(each.kernel.definitions for each in kept), *extra]),
            tuple(self._replacements),
            tuple(self._diagnostics),
            render(self._entries, request.report) if request.report else "",
            sources,
            tuple(self._insertions),
            tuple(each.key for each in kept),
            request.has_ranks,
        )

    def take(self, region: Region) -> None:
        if isinstance(region.outcome, DataBlock):
            self._replacements[region.directive] = data_blocks.opening(region.outcome)
            return
        try:
            if isinstance(region.outcome, LocatedError):
                raise region.outcome.cause if isinstance(region.outcome, InternalError) else region.outcome
            compiled = self._compiled(region.outcome)
        except Exception as error:
            self._leave(region.location, error, is_fatal=self._request.strict or region.is_sparse)
            if self._residents and region.takes_prefix:
                self._replace(region, "0")
            if isinstance(error, LocatedError):
                self._refuse(region, error)
        else:
            self._keep(compiled)
            self._replace(region, compiled.kernel.call, compiled.kernel.repetition)

    def take_unmarked(self, nests: Iterable[BareLoop]) -> None:
        """Outer nests come before inner ones. Whatever goes wrong with one, only the report says so."""
        taken: list[BareLoop] = []
        first = len(self._entries)
        for nest in nests:
            if _is_within(nest, taken):
                continue
            if len(taken) == _MOST_TAKEN or len(self._entries) - first == _MOST_TRIED:
                self._entries.append(Refused(nest.location, "the unit's budget is spent; no more are tried", True))
                break
            try:
                compiled = compile_unmarked(nest.lower(), next(self._numbers), self._request, self._residents)
                self._check_names(compiled)
            except Exception as error:
                self._entries.append(Refused(nest.location, _reason(error), is_unmarked=True))
            else:
                taken.append(nest)
                self._insert(nest, compiled, compiled.kernel.call)
        self._entries[first:] = sorted(
            self._entries[first:], key=lambda entry: (entry.location.file, entry.location.line)
        )

    def _compiled(self, region: LoweredRegion) -> Compiled:
        compiled = (compile_to_mlir if self._request.mlir else compile_region)(
            region, next(self._numbers), self._request, self._residents
        )
        self._check_names(compiled)
        self._notice(region)
        return compiled

    def _check_names(self, compiled: Compiled) -> None:
        for name in filter(self._hides, imported_names(compiled.kernel.definitions)):
            message = f"this file's own '{name}' would take the place of the C library's, which generated code calls"
            raise UnmodelledError(compiled.entry.location, message, "rename it")

    def _leave(self, location: Location, error: Exception, is_fatal: bool) -> None:
        """Loops stay as written. `is_fatal` is for an error of mdhcc's own."""
        self._entries.append(Refused(location, _reason(error)))
        if not isinstance(error, LocatedError):
            self._diagnostics.append(internal_error(error, location, is_fatal))

    def _refuse(self, region: Region, error: LocatedError) -> None:
        if isinstance(error, UnmodelledError) and region.is_sparse:
            message = f"{error.message}; with a 'sparse' clause, the loops cannot run as written"
            self._diagnostics.append(replace(error.diagnostic(Severity.ERROR), message=message))
        elif not isinstance(error, UnmodelledError) or self._request.strict:
            self._diagnostics.append(error.diagnostic(Severity.ERROR))
        else:
            position = len(self._diagnostics)
            self._diagnostics.insert(position, _warning(error, self._salvage(region.loops)))
        for inner in region.inner if isinstance(error, UnmodelledError) else ():
            self.take(inner)

    def _salvage(self, loops: Iterable[BareLoop]) -> list[BareLoop]:
        """Makes regions of the outermost of a refused region's loops that can be modelled."""
        taken: list[BareLoop] = []
        for loop in (loop for loop in loops if not _is_within(loop, taken)):
            try:
                compiled = self._compiled(loop.lower())
            except SourceError as error:
                self._diagnostics.append(error.diagnostic(Severity.ERROR))
                break
            except Exception as error:
                self._leave(loop.location, error, is_fatal=False)
            else:
                taken.append(loop)
                self._insert(loop, compiled, self._before_host_loops(compiled.kernel.call, is_enclosed=True))
        return taken

    def _keep(self, compiled: Compiled) -> None:
        self._kept.append(compiled)
        self._entries.append(compiled.entry)
        self._diagnostics += compiled.warnings

    def _replace(self, region: Region, call: str, repetition: str = "") -> None:
        self._replacements[region.directive] = _prefix(self._before_host_loops(call, region.is_enclosed), repetition)
        if region.closing is not None:
            self._replacements[region.directive] += " {"
            self._replacements[region.closing] = "}"

    def _insert(self, loop: BareLoop, compiled: Compiled, call: str) -> None:
        self._keep(compiled)
        text = self._request.text
        row, column = text.count("\n", 0, loop.start), loop.start - text.rfind("\n", 0, loop.start) - 1
        self._insertions.append(
            Insertion(row, column, _prefix(call, compiled.kernel.repetition), compiled.kernel.definitions)
        )

    def _before_host_loops(self, call: str, is_enclosed: bool) -> str:
        return residents.before_host_loops(call, is_enclosed) if self._residents else call


def _prefix(call: str, repetition: str) -> str:
    """The user's loops stay where they are, as the other branch."""
    return f"if ({call}) ; else {repetition}".rstrip()


def _is_within(loop: BareLoop, others: list[BareLoop]) -> bool:
    return any(other.start <= loop.start <= other.end for other in others)


def _reason(error: Exception) -> str:
    return error.message if isinstance(error, LocatedError) else f"internal error: {summary(error)}"


def _warning(error: UnmodelledError, salvaged: list[BareLoop]) -> Diagnostic:
    result = "the directive is ignored" if isinstance(error, IgnoredDataError) else "the loops are compiled as written"
    if lines := [*dict.fromkeys(str(loop.location.line) for loop in salvaged)]:
        result += f", except for the {'nest on line' if len(lines) == 1 else 'nests on lines'} {', '.join(lines)}"
    return replace(error.diagnostic(Severity.WARNING), message=f"{error.message}; {result}")
