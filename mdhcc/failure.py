"""Trouble that has no place in a source file."""

from __future__ import annotations

import os

BUG_ADVICE = "this is a bug in mdhcc; MDHCC_DEBUG=1 shows the details"
_LONGEST_SUMMARY = 200


class Failure(Exception):
    """Ends the run with a message and an exit status."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status

    @staticmethod
    def of(error: Exception) -> Failure:
        if isinstance(error, Failure):
            return error
        if isinstance(error, OSError) and error.strerror:
            return Failure(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
        return Failure(f"{summary(error)} ({BUG_ADVICE})")


def summary(error: Exception) -> str:
    first_line = str(error).partition("\n")[0]
    if len(first_line) > _LONGEST_SUMMARY:
        first_line = first_line[:_LONGEST_SUMMARY] + "..."
    return f"{type(error).__name__}: {first_line}".removesuffix(": ")


def debugging() -> bool:
    return os.environ.get("MDHCC_DEBUG", "0") not in ("", "0")
