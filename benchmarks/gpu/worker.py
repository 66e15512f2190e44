"""The one process that uses the device. PyTorch is slow to load, so it is replaced only when a contender breaks it."""

from __future__ import annotations

import multiprocessing
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from benchmarks.builds import ContenderError


class Worker:
    def __init__(self) -> None:
        self.pool = self.new_pool()

    @staticmethod
    def new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def start(self, function: str, *arguments: object) -> Future:
        """Begin a call of a function of `trial`."""
        return self.pool.submit(dispatch, function, *arguments)

    def call(self, function: str, *arguments: object) -> object:
        try:
            return self.start(function, *arguments).result()
        except BrokenProcessPool as error:
            self.replace()
            raise ContenderError("it crashed, or ran out of time") from error
        except ContenderError:
            if self.start("probe").exception():
                self.replace()
            raise

    def replace(self) -> None:
        self.pool.shutdown()
        self.pool = self.new_pool()


def dispatch(function: str, *arguments: object) -> object:
    try:
        from benchmarks.gpu import trial

        return getattr(trial, function)(*arguments)
    except ContenderError:
        raise
    except Exception as error:  # one of PyTorch's would load it in the parent too
        raise ContenderError(f"{type(error).__name__}: {error}".splitlines()[0]) from error
