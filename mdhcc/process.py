"""Child processes, signals and streams. Children inherit open descriptors, so make's jobserver reaches them."""

from __future__ import annotations

import os
import signal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn, TextIO

_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


class Interrupted(BaseException):
    """A signal asks mdhcc to end. Unwinding removes the temporary files first."""

    def __init__(self, number: int) -> None:
        self.signal = number


class Outcome:
    def __init__(self, status: int, stdout: bytes, stderr: bytes) -> None:
        self.status, self.stdout, self.stderr = status, stdout, stderr


def take_signals() -> None:
    def interrupt(number: int, _frame: object) -> None:
        for other in _ENDING_SIGNALS:
            signal.signal(other, signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
        raise Interrupted(number)

    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)


def die_of(number: int) -> NoReturn:
    """End by the signal itself, which is how make and the shell tell an interrupt from a failure."""
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    sys.exit(128 + number)


def run(
    path: str, argv: list[str], environment: dict[str, str], stdin: bytes | None, capture: tuple[int, ...]
) -> Outcome:
    """Run a program to its end, collecting what it writes to the descriptors in `capture`."""
    files = {descriptor: memory_file(b"") for descriptor in capture}
    if stdin is not None:
        files[0] = memory_file(stdin)
    redirections = [(os.POSIX_SPAWN_DUP2, file, descriptor) for descriptor, file in files.items()]
    try:
        status = _wait(os.posix_spawn(path, argv, environment, file_actions=redirections, setsigdef=_IGNORED_BY_PYTHON))
    finally:
        written = {descriptor: _drain(file) for descriptor, file in files.items()}
    return Outcome(status, written.get(1, b""), written.get(2, b""))


def become(path: str, argv: list[str], environment: dict[str, str], stdin: bytes | None) -> NoReturn:
    if stdin is not None:
        os.dup2(memory_file(stdin), 0)
    for number in _IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    os.execve(path, argv, environment)


def memory_file(content: bytes) -> int:
    """A descriptor of a nameless file, which needs no disk and no cleaning up."""
    descriptor = os.memfd_create("mdhcc")
    with open(descriptor, "wb", closefd=False) as file:
        file.write(content)
        file.seek(0)
    return descriptor


def write(stream: TextIO, text: str) -> None:
    """Write text that may quote paths or source lines, with the bytes that they had."""
    if hasattr(stream, "buffer"):
        stream.buffer.write(os.fsencode(text))
    else:  # a notebook's
        stream.write(text)
    stream.flush()


def _wait(child: int) -> int:
    try:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except (Interrupted, KeyboardInterrupt) as interruption:
        try:
            os.kill(child, getattr(interruption, "signal", signal.SIGINT))
            os.waitpid(child, 0)
        except ProcessLookupError:
            pass  # it ended in the same instant
        raise
    if status < 0:
        raise Interrupted(-status)
    return status


def _drain(descriptor: int) -> bytes:
    with open(descriptor, "rb") as file:
        file.seek(0)
        return file.read()
