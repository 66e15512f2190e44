"""Times one contender on one workload, in a process of its own so that thread pools never meet."""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks import native
from benchmarks.workload import Call, aligned, error, load_suite, working_copy

BUDGET_S = 0.25
MIN_SAMPLES = 3


class Trial:
    def __init__(self, suite: str, name: str, seed: str, reference: str) -> None:
        self.workload, self.reference = load_suite(suite).workload(name), reference
        self.initial = self.workload.arguments(np.random.default_rng(int(seed)))
        self.arguments = working_copy(self.initial)

    @property
    def outputs(self) -> list[np.ndarray]:
        return [self.arguments[i] for i in self.workload.outputs]

    def timed(self, call: Call) -> float:
        for i in (*self.workload.outputs, *self.workload.scratch):
            np.copyto(self.arguments[i], self.initial[i])
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    def record(self, library: str) -> None:
        """Save the outputs that the contenders must match."""
        oracle = self.workload.oracle
        self.timed(partial(oracle, *self.arguments) if oracle else native.kernel(library, self.arguments))
        np.savez(self.reference, *self.outputs)

    def store_by_columns(self) -> None:
        """The same values in the other layout. Restoring and comparing go by index, and so do not change."""
        self.arguments = [aligned(a.T).T if isinstance(a, np.ndarray) else a for a in self.arguments]
        self.initial = [np.asfortranarray(a) if isinstance(a, np.ndarray) else a for a in self.initial]

    def worst_error(self) -> float:
        return max(map(error, self.outputs, np.load(self.reference).values()))

    def measure(self, contender: str) -> None:
        """Print the time and the error of a peer, given by name, or of a shared library."""
        if contender in self.workload.column_major:
            self.store_by_columns()
        peer, repeats = self.workload.peers.get(contender), self.workload.repeats
        call = peer(self.arguments) if peer else native.kernel(contender, self.arguments)
        first = self.timed(call)
        settled = first > 2 * BUDGET_S and not peer  # Slow compiled code has nothing to warm up.
        seconds = first if settled else median(self.sampler(call)) / repeats
        if repeats > 1:  # The outputs hold the sum of many calls.
            self.timed(call)
        print(json.dumps({"seconds": seconds, "error": self.worst_error()}))

    def sampler(self, call: Call) -> Callable[[], float]:
        """Gives the seconds of as many calls as the workload repeats."""
        if self.workload.restores:
            resets = [(self.arguments[i], aligned(self.initial[i])) for i in self.workload.outputs]
            return native.stopwatch(call, self.workload.repeats, resets)
        return partial(self.timed, native.repeated(call, self.workload.repeats))


def median(sample: Callable[[], float]) -> float:
    times, deadline = [], time.perf_counter() + BUDGET_S
    while len(times) < MIN_SAMPLES or time.perf_counter() < deadline:
        times.append(sample())
    return statistics.median(times)


if __name__ == "__main__":
    action, contender, *setting = sys.argv[1:]
    {"record": Trial.record, "measure": Trial.measure}[action](Trial(*setting), contender)
