"""One search, from the check of the schedule that a region has to the final race against it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from mdhcc.polyhedral.model.diagnostics import LocatedError
from mdhcc.tuning.bench import Bench, Mode, RefusedError, Timing, TooSlowError, TrialError, WrongResultError
from mdhcc.tuning.children import cores, run_apart
from mdhcc.tuning.libraries import UntunableError
from mdhcc.tuning.search import Search
from mdhcc.tuning.subjects import Subject

P = TypeVar("P")

_FIRST_BUILD, _LEAST_BUILD = 300, 6
_GLANCE, _SECOND_LOOK = 0.08, 0.3
"""Seconds of timing for any candidate, and for one that seems the best so far."""
_SLOW = 0.15
"""Seconds for a run, beyond which noise matters less than the time for a second library beside it."""
_IN_CACHE = 0.002
"""Seconds for a run whose results may still be in the caches at the next."""
_SHORTEST = 1e-6
"""Seconds, below which a time tells nothing of the machine's load."""
_PATIENCE = 25
"""A candidate may take so many runs of the best."""
_FINALISTS, _HEATS = 3, 3
_FINAL_SHARE, _LONGEST_FINAL = 0.08, 20
_WORTH_KEEPING = 1.02
_CLEAR_WIN = 2
"""A gain that no noise explains."""
_DISTURBED, _RETRIES = 10, 3
"""A race in which the winner takes so many times its earlier time is run again: its threads have waited for a core."""


class DisturbedError(Exception):
    """Other work on the machine has kept the final race from deciding."""


@dataclass(frozen=True)
class Entry:
    schedule: str | None
    """None for the start."""
    library: Path
    seconds: float
    """On the scale of the start's, however the machine's speed has drifted since."""


class Contest(Generic[P]):
    """Candidates are timed in turns with a pacer, so that only ratios count.

    That is the start until something is clearly faster: each change of pacer would add its error to all that follows.
    """

    def __init__(self, subject: Subject[P], bench: Bench, search: Search[P], clock: Callable[[], float]) -> None:
        """The clock tells the seconds that have been spent."""
        self._subject, self._bench, self._search, self._clock = subject, bench, search, clock
        self.entries: list[Entry] = []
        self._pacer: Entry | None = None
        self._build_limit = float(_FIRST_BUILD)
        self.curve: list[tuple[float, float]] = []
        self.faults: dict[str, str] = {}
        """The schedules that have crashed or given other results, which are mdhcc's bugs."""
        self.discarded = 0

    @property
    def start(self) -> Entry:
        return self.entries[0]

    @property
    def best(self) -> Entry:
        return min(self.entries, key=lambda entry: entry.seconds)

    @property
    def is_checked(self) -> bool:
        return self._bench.is_meaningful

    def begin(self, write_reference: Callable[[Path], None], limit: float) -> None:
        """The loops as written may take `limit` seconds. Raises `UntunableError`."""
        reference, library, before = self._bench.runner.new_path(), self._bench.runner.new_path(), self._clock()
        tasks = [partial(self._build, None, library), partial(write_reference, reference)]
        if problem := next(filter(None, run_apart(tasks, self._build_limit)), None):
            raise UntunableError(f"it does not build by itself: {problem}")
        self._build_limit = _LEAST_BUILD + 2 * (self._clock() - before)
        try:
            self._bench.learn_results(reference, limit)
        except TrialError as error:
            raise UntunableError(f"as written, on these inputs, it {error}") from None
        try:
            seconds = self._time_alone(library, 3 * limit)
        except WrongResultError as error:
            raise UntunableError(f"its own schedule gives other results, which is a bug in mdhcc: {error}") from None
        except TrialError as error:
            raise UntunableError(f"its code {error}") from None
        self.entries.append(Entry(None, library, seconds))
        self._search.note(self._subject.point(None), self.start.seconds)

    def search(self, earlier: Sequence[str], seconds: float, show: Callable[[float], None]) -> None:
        """Until it is time for the final. `earlier` are tried first, and `show` is told the best gain."""
        begun, batch, took = self._clock(), [*self._points(earlier)], 0.0
        end = seconds - self._final_seconds(seconds) - _FINALISTS * self.start.seconds * (self.start.seconds < 1)
        while (now := self._clock()) + took / 2 < end or (not self.curve and now < end):
            count = cores() * (2 if cores() < 4 and now + 2 * took < end else 1)
            batch += self._search.propose(count, (now - begun) / (end - begun), lambda: self._clock() < end)
            if not batch:
                return
            for point, library in self._built(batch):
                if self._clock() < seconds:
                    self._enter(point, library)
                show(self.start.seconds / self.best.seconds)
            batch, took = [], (self._clock() - now) * cores() / len(batch)

    def final(self, seconds: float) -> tuple[str, float]:
        """The schedule to keep, if any, and its gain.

        Of many noisy timings the best is too good, so a race picks the winner, and further ones have to confirm it.
        Raises `DisturbedError`.
        """
        ranked = sorted(self.entries[1:], key=lambda entry: entry.seconds)[:_FINALISTS]
        finalists = [entry for entry in ranked if entry.seconds < self.start.seconds]
        if not finalists:
            return "", 1
        share = self._final_seconds(seconds) / (2 + _HEATS)
        try:
            rounds = self._heat(finalists, 2 * share).rounds if len(finalists) > 1 else np.ones((1, 1))
            winner = finalists[int(np.median(rounds / rounds.mean(axis=1, keepdims=True), axis=0).argmin())]
            gains = (
                [self.start.seconds / winner.seconds]
                if self.start.seconds > max(1, _CLEAR_WIN * winner.seconds)
                else []
            )
            while not gains or (len(gains) < _HEATS and _WORTH_KEEPING < min(gains) < _CLEAR_WIN):
                gains.append(1 / _ratio(self._heat([winner, self.start], share)))
        except TrialError as error:
            self.faults[finalists[0].schedule or ""] = f"in the final race, it or another {error}"
            return "", 1
        gain = min(float(np.median(gains)), self._gain_in_a_loop(winner, share))
        return (winner.schedule or "", gain) if min(*gains, gain) > _WORTH_KEEPING else ("", 1)

    def _gain_in_a_loop(self, winner: Entry, seconds: float) -> float:
        """Restoring a short run's results takes them from the other threads' caches, as a program's loop may not."""
        if self.start.seconds < _IN_CACHE:
            with suppress(TrialError):  # it runs on its own results, which the program may never do
                return 1 / _ratio(self._heat([winner, self.start], seconds, Mode.REPEATED))
        return math.inf

    def _heat(self, entries: Sequence[Entry], seconds: float, mode: Mode = Mode.PLAIN) -> Timing:
        """A race of entries that have been timed before, which shows whether the machine is as it was."""
        for attempt in range(_RETRIES):
            with suppress(TooSlowError):
                timing = self.race(entries, seconds * 2**attempt, mode)
                if np.median(timing.rounds[:, 0]) < _DISTURBED * max(entries[0].seconds, _SHORTEST):
                    return timing
        raise DisturbedError

    def _points(self, schedules: Sequence[str]) -> Iterator[P]:
        for schedule in dict.fromkeys(schedules):
            with suppress(LocatedError):
                yield self._subject.point(schedule)

    def _final_seconds(self, seconds: float) -> float:
        return min(_FINAL_SHARE * seconds, _LONGEST_FINAL)

    def _build(self, schedule: str | None, path: Path) -> None:
        self._subject.build(schedule, self._bench.runner.compiler, self._bench.frame, path)

    def _built(self, points: Sequence[P]) -> list[tuple[P, Path]]:
        paths = [self._bench.runner.new_path() for _ in points]
        tasks = [
            partial(self._build, text, path)
            for text, path in zip(map(self._subject.space.text, points), paths, strict=True)
        ]
        problems = run_apart(tasks, self._build_limit)
        self.discarded += sum(map(bool, problems))
        return [(point, path) for point, path, problem in zip(points, paths, problems, strict=True) if not problem]

    def _enter(self, point: P, library: Path) -> None:
        entry = Entry(self._subject.space.text(point), library, 0)
        try:
            seconds = self._time(entry)
        except TooSlowError:
            self.discarded += 1
            self._search.note(point, _PATIENCE * self.best.seconds)
        except TrialError as error:
            self.discarded += 1
            if not isinstance(error, RefusedError):
                self.faults[entry.schedule or ""] = f"{error}" if isinstance(error, WrongResultError) else f"it {error}"
        else:
            self.entries.append(Entry(entry.schedule, library, seconds))
            self._search.note(point, seconds)
            self.curve.append((round(self._clock(), 1), round(self.start.seconds / seconds, 3)))

    def _time(self, entry: Entry) -> float:
        best = self.best
        if best.seconds > _SLOW:
            return self._time_alone(entry.library, 2 + self._subject.warm_up + 3 * best.seconds + self._bench.loading)
        if self._pacer is None or self._pacer.seconds > _CLEAR_WIN * best.seconds:
            self._pacer = best
        seconds = self._pacer.seconds * _ratio(self.race([entry, self._pacer], _GLANCE))
        if seconds < best.seconds:  # in another process, with other addresses
            seconds = self._pacer.seconds * _ratio(self.race([entry, self._pacer], _SECOND_LOOK))
        return seconds

    def _time_alone(self, library: Path, limit: float) -> float:
        """A slow one runs only once, unless that was to warm up."""
        if not self._subject.warm_up and (first := self._bench.race([library], 0, limit).first) > 2 * _SLOW:
            return first
        return max(float(np.median(self._bench.race([library], _GLANCE, limit).rounds)), 1e-9)

    def race(self, entries: Sequence[Entry], seconds: float, mode: Mode = Mode.PLAIN) -> Timing:
        runs = _PATIENCE * self.best.seconds + 4 * sum(entry.seconds for entry in entries)
        limit = 1 + len(entries) * self._subject.warm_up + seconds + runs + self._bench.loading
        return self._bench.race([entry.library for entry in entries], seconds, limit, mode)


def _ratio(timing: Timing) -> float:
    """Of the first library's time to the second's."""
    return float(np.median((timing.rounds[:, 0] + 1e-9) / (timing.rounds[:, 1] + 1e-9)))
