"""The host compiler: which one it is, and how it is run."""

from __future__ import annotations

import os
import re
import sys

from mdhcc import process
from mdhcc.failure import Failure, debugging
from mdhcc.wrapper import response_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_CALLERS = "MDHCC_CALLED"
"""Lists the hosts that enclosing runs of mdhcc have called. If one leads back here, it is no real compiler."""

_DEPFILE_VARIABLES = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES")
_COMPILER_NAME = r"(.*-)?(\w*cc|clang|c89|c99|(c|g|clang)\+\+|s?ccache)(-[\d.]+|-posix)?"


class Host:
    def __init__(self, path: str, argv: list[str]) -> None:
        self.path, self.argv = path, argv
        self.stdin: bytes | None = None
        """The source read from standard input, which every run gets afresh."""

    @staticmethod
    def find(words: list[str], program: str) -> Host:
        """The compiler that `words` name, or else the one whose name mdhcc was called by, or else `cc`."""
        alias = os.path.basename(program)
        name, *rest = words or [alias if _is_compiler_name(alias) and alias != "mdhcc" else "cc"]
        found = _executables(name)
        for path in found:
            if not _is_mdhcc(path, program):
                # gcc prints its argv[0], but also searches the PATH for it to find its own parts.
                return Host(path, [name if path == found[0] else path, *rest])
        problem = "leads back to mdhcc" if found else "was not found"
        raise Failure(f"the host compiler '{name}' {problem}; name gcc or clang in --mdh-cc or MDHCC_CC", 127)

    def take_over(self, arguments: list[str]) -> NoReturn:
        """Replace this process by the compiler."""
        try:
            process.become(self.path, self._argv(arguments), _environment(self.path), self.stdin)
        except OSError as error:
            raise self._unusable(error) from error

    def run(self, arguments: list[str], capture: tuple[int, ...] = ()) -> process.Outcome:
        """Run the compiler for the user, who sees all that is not in `capture`."""
        return self._run(arguments, _environment(self.path), self.stdin, capture)

    def ask(self, arguments: list[str], stdin: bytes | None = None) -> process.Outcome:
        """Run the compiler for mdhcc's own purposes, leaving no trace."""
        return self._run(arguments, quiet_environment(self.path), self.stdin if stdin is None else stdin, (1, 2))

    def _run(
        self, arguments: list[str], environment: dict[str, str], stdin: bytes | None, capture: tuple[int, ...]
    ) -> process.Outcome:
        if debugging():
            process.write(sys.stderr, f"mdhcc: running {' '.join([*self.argv, *arguments])}\n")
        try:
            return process.run(self.path, self._argv(arguments), environment, stdin, capture)
        except OSError as error:
            raise self._unusable(error) from error

    def _argv(self, arguments: list[str]) -> list[str]:
        return [*self.argv, *response_files.shorten(arguments)]

    def _unusable(self, error: OSError) -> Failure:
        return Failure(f"cannot run the host compiler '{self.path}': {error.strerror}", 126)


def quiet_environment(compiler: str) -> dict[str, str]:
    """For a run that must write no depfile."""
    return {name: value for name, value in _environment(compiler).items() if name not in _DEPFILE_VARIABLES}


def _environment(compiler: str) -> dict[str, str]:
    environment = {**os.environ, _CALLERS: os.pathsep.join([*_callers(), os.path.abspath(compiler)])}
    if sys.flags.utf8_mode and environment.get("LC_CTYPE") == "C.UTF-8" and "PYTHONUTF8" not in environment:
        environment["LC_CTYPE"] = "C"  # Python replaced the C locale at start-up, which changes gcc's quotes
    return environment


def is_nested() -> bool:
    """Whether this run is the host compiler of another run of mdhcc, which does all the work."""
    return bool(_callers())


def split_launcher(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Split `[--mdh-...] gcc ARGS` into the compiler's words and the rest."""
    compiler: list[str] = []
    own = []
    for position, word in enumerate(arguments):
        if word.startswith("--mdh-"):
            own.append(word)
        elif not _names_compiler(word):
            return compiler, own + arguments[position:]
        elif os.path.basename(word) != "mdhcc":  # a build may have it as both launcher and compiler
            compiler.append(word)
    return compiler, own


def _names_compiler(word: str) -> bool:
    name = os.path.basename(word)
    if word.startswith(("-", "@")):
        return False
    is_input = "." in name and not name.endswith(".sh")
    return _is_compiler_name(name) or (not is_input and bool(_executables(word)))


def _is_compiler_name(name: str) -> bool:
    return not name.endswith((".c", ".o", ".cc")) and re.fullmatch(_COMPILER_NAME, name) is not None


def _executables(name: str) -> list[str]:
    paths = [name] if os.sep in name else [os.path.join(folder or ".", name) for folder in os.get_exec_path()]
    return [path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)]


def _is_mdhcc(path: str, program: str) -> bool:
    return os.path.abspath(path) in _callers() or os.path.realpath(path) == os.path.realpath(program)


def _callers() -> list[str]:
    return [path for path in os.environ.get(_CALLERS, "").split(os.pathsep) if path]
