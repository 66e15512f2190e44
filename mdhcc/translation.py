"""What passes between the wrapper and the pipeline. It is light, since the wrapper imports it at every start."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from mdhcc.failure import BUG_ADVICE, summary
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.model.diagnostics import Diagnostic, Location, Severity
from mdhcc.records import Record


@dataclass(frozen=True)
class Request:
    text: str
    """The preprocessed unit with its line markers. Each directive is a `#pragma` line whose macros are expanded."""
    macros: Mapping[str, str]
    """The host compiler's predefined macros, under the user's flags."""
    flags: tuple[str, ...] = ()
    """The user's `-m`, `-f` and `-std` flags."""
    exact: bool = False
    strict: bool = False
    report: str | None = None
    """The report's format, if one is wanted."""
    target: str = "openmp"
    """For the regions that have no `target` clause."""
    devices: tuple[Device, ...] = ()
    """One for each language that the target or a clause names."""
    plain_fallback: bool = False
    """A region that runs on a device gets only plain loops for the CPU."""
    auto: bool = False
    """Unmarked nests become regions too, where that pays."""
    records: tuple[Record, ...] = ()
    has_ranks: bool = False
    """Regions are spread over MPI's ranks, each of which runs them on the `target`."""
    one_device: bool = False
    """Regions are not spread over devices."""
    mlir: bool = False
    """Regions become functions in MLIR, which the C calls."""
    schedules: tuple[tuple[tuple[str, int], str], ...] = ()
    """Each takes the place of the clause of the region at that file and line."""


@dataclass(frozen=True)
class Insertion:
    """C that goes before a loop with no directive of its own."""

    row: int
    column: int
    """Like `row`, counted from zero in the request's text."""
    text: str
    definitions: str
    """The part of the prelude that nothing else needs."""


@dataclass(frozen=True)
class Translation:
    prelude: str
    """The runtime and the kernels. They use nothing of the unit, and go before all of it."""
    replacements: tuple[str, ...]
    """One line of C, or nothing, for each `#pragma mdh`, `scop` or `endscop` in the text, in order."""
    diagnostics: tuple[Diagnostic, ...]
    report: str = ""
    kernels: tuple[tuple[str, str], ...] = ()
    """Each language's source. The prelude holds OpenCL's; for CUDA's, the wrapper defines `mdh_cuda_image`."""
    insertions: tuple[Insertion, ...] = ()
    keys: tuple[str, ...] = ()
    """What tuning records know its regions by."""
    has_ranks: bool = False
    """The prelude makes all ranks but one serve, even if no region uses them."""

    @property
    def changes_code(self) -> bool:
        return any(self.replacements) or bool(self.insertions) or self.has_ranks

    def keeping(self, insertions: Collection[Insertion]) -> Translation:
        """The loops of its other insertions are left as written."""
        prelude = self.prelude
        for dropped in set(self.insertions).difference(insertions):
            prelude = prelude.replace(dropped.definitions, "")
        return replace(self, prelude=prelude, insertions=tuple(insertions))


def internal_error(error: Exception, location: Location, is_fatal: bool) -> Diagnostic:
    """It `is_fatal` where the loops may not be compiled as written."""
    from traceback import format_exception

    severity, result = (Severity.ERROR, "") if is_fatal else (Severity.WARNING, "; the loops are compiled as written")
    message = f"internal error: {summary(error)}{result}"
    return Diagnostic(severity, location, message, BUG_ADVICE, "".join(format_exception(error)))
