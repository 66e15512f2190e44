"""Places in the user's source, and what mdhcc has to say about them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Location:
    file: str
    """Spelt as `__FILE__` would be."""
    line: int
    column: int = 1
    """Counted in the preprocessed line, whose spacing differs from the source's."""
    token: str = ""
    """What stands there, so that the caret can find it in the source line."""


NOWHERE = Location("", 0)
"""The origin of what mdhcc itself has made."""


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    location: Location
    message: str
    hint: str = ""
    """What to try."""
    traceback: str = ""
    """Of an internal error."""


class LocatedError(Exception):
    def __init__(self, location: Location, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.location, self.message, self.hint = location, message, hint

    def diagnostic(self, severity: Severity) -> Diagnostic:
        return Diagnostic(severity, self.location, self.message, self.hint)


class SourceError(LocatedError):
    """A directive is malformed or false: the compilation fails."""


class UnmodelledError(LocatedError):
    """A region holds something that the model cannot express: it is compiled as written."""


class LimitError(UnmodelledError):
    """A region is past one of the `input_limits`. Its nests are not tried singly, which would take as long."""


class InternalError(UnmodelledError):
    """Reading one region has failed by a bug of mdhcc's own. The others need not suffer."""

    def __init__(self, location: Location, cause: Exception) -> None:
        super().__init__(location, "internal error")
        self.cause = cause
