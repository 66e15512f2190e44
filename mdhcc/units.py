"""Translates a unit: each region goes through the pipeline, and gets a call before its loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count

from mdhcc.backends import data_blocks, residents
from mdhcc.backends.gpu.printing import Program
from mdhcc.backends.gpu.programs import sources
from mdhcc.backends.mlir.region import Exported, module
from mdhcc.backends.spreading.region import SERVING
from mdhcc.failure import summary
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.unit import BareLoop, IgnoredDataError, Region, Unit, directive_count
from mdhcc.pipeline import Compiled, compile_region, compile_to_mlir, compile_unmarked
from mdhcc.polyhedral.model.diagnostics import (
    Diagnostic,
    InternalError,
    LocatedError,
    Severity,
    SourceError,
    UnmodelledError,
)
from mdhcc.polyhedral.model.directives import DataBlock
from mdhcc.report import Entry, Refused, render
from mdhcc.runtime.headers import prelude
from mdhcc.translation import Insertion, Request, Translation, internal_error

_MOST_TRIED, _MOST_TAKEN = 48, 8
"""Of a unit's unmarked nests. To try one takes tens of milliseconds, and to compile one takes seconds."""


def translate(
    request: Request, notice: Callable[[LoweredRegion], None] = lambda _: None, extra: Sequence[str] = ()
) -> Translation:
    """`notice` is told of each marked region that gets a kernel. The prelude gets the `extra` definitions too."""
    unit = Unit(request.text, request.macros, request.flags)
    regions = unit.regions()
    result = _Translator(request, regions, notice)
    for region in regions:
        result.take(region)
    if request.auto:
        result.take_unmarked(unit.unmarked_nests())
    return Translation(
        prelude([*result.definitions, *extra]),
        tuple(result.replacements),
        tuple(result.diagnostics),
        render(result.entries, request.report) if request.report else "",
        (("mlir", module(result.exports)),) if request.mlir else sources(result.programs),
        tuple(result.insertions),
        tuple(result.keys),
        request.has_ranks,
    )


class _Translator:
    def __init__(self, request: Request, regions: list[Region], notice: Callable[[LoweredRegion], None]) -> None:
        self.replacements = [""] * directive_count(request.text)
        self.insertions: list[Insertion] = []
        self.definitions: list[str] = []
        self.diagnostics: list[Diagnostic] = []
        self.entries: list[Entry] = []
        self.programs: list[Program] = []
        self.keys: list[str] = []
        self.exports: list[Exported] = []
        self._request, self._numbers, self._notice = request, count(), notice
        has_blocks = any(isinstance(region.outcome, DataBlock) for region in regions)
        self._residents = bool(request.devices) or request.has_ranks or has_blocks
        self.definitions += [SERVING] * request.has_ranks
        if self._residents:
            self.definitions.append(residents.DEFINITIONS)

    def take(self, region: Region) -> None:
        if isinstance(region.outcome, DataBlock):
            self.replacements[region.directive] = data_blocks.opening(region.outcome)
            return
        try:
            if isinstance(region.outcome, LocatedError):
                raise region.outcome.cause if isinstance(region.outcome, InternalError) else region.outcome
            compiled = self._compiled(region.outcome)
        except LocatedError as error:
            self._refuse(region, error)
        except Exception as error:
            self._leave(region, _reason(error))
            self.diagnostics.append(internal_error(error, region.location, self._request.strict or region.is_sparse))
        else:
            self._keep(compiled)
            self._replace(region, compiled.kernel.call, compiled.kernel.repetition)

    def take_unmarked(self, nests: Iterable[BareLoop]) -> None:
        """Outer nests come before inner ones. Whatever goes wrong with one, only the report says so."""
        taken: list[BareLoop] = []
        first = len(self.entries)
        for nest in nests:
            if _is_within(nest, taken):
                continue
            if len(taken) == _MOST_TAKEN or len(self.entries) - first == _MOST_TRIED:
                self.entries.append(Refused(nest.location, "the unit's budget is spent; no more are tried", True))
                break
            try:
                compiled = compile_unmarked(nest.lower(), next(self._numbers), self._request, self._residents)
            except Exception as error:
                self.entries.append(Refused(nest.location, _reason(error), is_unmarked=True))
            else:
                taken.append(nest)
                self._insert(nest, compiled, compiled.kernel.call)
        self.entries[first:] = sorted(
            self.entries[first:], key=lambda entry: (entry.location.file, entry.location.line)
        )

    def _compiled(self, region: LoweredRegion) -> Compiled:
        compiled = (compile_to_mlir if self._request.mlir else compile_region)(
            region, next(self._numbers), self._request, self._residents
        )
        self._notice(region)
        return compiled

    def _leave(self, region: Region, reason: str) -> None:
        self.entries.append(Refused(region.location, reason))
        if self._residents and region.takes_prefix:
            self._replace(region, "0")

    def _refuse(self, region: Region, error: LocatedError) -> None:
        self._leave(region, error.message)
        if isinstance(error, UnmodelledError) and region.is_sparse:
            message = f"{error.message}; with a 'sparse' clause, the loops cannot run as written"
            self.diagnostics.append(replace(error.diagnostic(Severity.ERROR), message=message))
        elif not isinstance(error, UnmodelledError) or self._request.strict:
            self.diagnostics.append(error.diagnostic(Severity.ERROR))
        else:
            position = len(self.diagnostics)
            self.diagnostics.insert(position, _warning(error, self._salvage(region.loops)))
        for inner in region.inner if isinstance(error, UnmodelledError) else ():
            self.take(inner)

    def _salvage(self, loops: Iterable[BareLoop]) -> list[BareLoop]:
        """Makes regions of the outermost of a refused region's loops that can be modelled."""
        taken: list[BareLoop] = []
        for loop in (loop for loop in loops if not _is_within(loop, taken)):
            try:
                compiled = self._compiled(loop.lower())
            except SourceError as error:
                self.diagnostics.append(error.diagnostic(Severity.ERROR))
                break
            except LocatedError as error:
                self.entries.append(Refused(loop.location, error.message))
            except Exception as error:
                self.entries.append(Refused(loop.location, _reason(error)))
                self.diagnostics.append(internal_error(error, loop.location, is_fatal=False))
            else:
                taken.append(loop)
                self._insert(loop, compiled, self._before_host_loops(compiled.kernel.call, is_enclosed=True))
        return taken

    def _keep(self, compiled: Compiled) -> None:
        self.definitions.append(compiled.kernel.definitions)
        self.entries.append(compiled.entry)
        self.programs += compiled.kernel.programs
        self.diagnostics += compiled.warnings
        self.keys.append(compiled.key)
        self.exports += [compiled.mlir] if compiled.mlir else []

    def _replace(self, region: Region, call: str, repetition: str = "") -> None:
        self.replacements[region.directive] = _prefix(self._before_host_loops(call, region.is_enclosed), repetition)
        if region.closing is not None:
            self.replacements[region.directive] += " {"
            self.replacements[region.closing] = "}"

    def _insert(self, loop: BareLoop, compiled: Compiled, call: str) -> None:
        self._keep(compiled)
        text = self._request.text
        row, column = text.count("\n", 0, loop.start), loop.start - text.rfind("\n", 0, loop.start) - 1
        self.insertions.append(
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
