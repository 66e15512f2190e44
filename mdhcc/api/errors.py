"""What a build has to say."""

from __future__ import annotations


class CompileError(Exception):
    """A kernel cannot be built. The message is what the `mdhcc` command would print, with file, line and column."""


class CompileWarning(UserWarning):
    """A build has a warning, such as that a region is compiled as written."""
