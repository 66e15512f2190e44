"""Work in child processes, each with a time limit, so that nothing that a candidate does can stop the search."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from mdhcc.failure import summary

Task = Callable[[], None]


def cores() -> int:
    return len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class _Child:
    number: int
    process: BaseProcess
    deadline: float


def run_apart(tasks: Sequence[Task], seconds: float) -> list[str | None]:
    """What has gone wrong with each, if anything. The children are forks, so a task may use all that is at hand."""
    problems: list[str | None] = ["it takes too long"] * len(tasks)
    waiting, running = list(enumerate(tasks)), dict[Connection, _Child]()
    try:
        while waiting or running:
            while waiting and len(running) < cores():
                (number, task), (answer, line) = waiting.pop(0), multiprocessing.Pipe(duplex=False)
                running[answer] = _Child(number, _started(task, line), time.monotonic() + seconds)
                line.close()
            ready = wait(running, max(min(child.deadline for child in running.values()) - time.monotonic(), 0))
            for answer, child in list(running.items()):
                if answer in ready:
                    problems[child.number] = _received(answer)
                if answer in ready or child.deadline <= time.monotonic():
                    _end(running.pop(answer), answer)
    finally:
        for answer, child in running.items():
            _end(child, answer)
    return problems


def _started(task: Task, line: Connection) -> BaseProcess:
    """A pool's worker is a daemon, which may have no children lest they outlive it. These end by themselves."""
    parent = multiprocessing.current_process()
    was_daemon, parent.daemon = parent.daemon, False
    try:
        process = multiprocessing.get_context("fork").Process(target=_work, args=(task, line))
        process.start()
    finally:
        parent.daemon = was_daemon
    return process


def _work(task: Task, line: Connection) -> None:
    os.setpgid(0, 0)  # so that the compilers which it starts end with it
    try:
        task()
    except Exception as error:
        line.send(summary(error))
    else:
        line.send(None)


def _received(answer: Connection) -> str | None:
    try:
        problem: str | None = answer.recv()
    except EOFError:
        return "its process has died"
    return problem


def _end(child: _Child, answer: Connection) -> None:
    assert child.process.pid
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.process.pid, signal.SIGKILL)
    child.process.kill()
    child.process.join()
    answer.close()
