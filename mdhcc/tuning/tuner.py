"""Tunes a region for each set of sizes that is known, and records what it finds."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mdhcc
from mdhcc.failure import BUG_ADVICE, Failure, debugging, summary
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.polyhedral.model.diagnostics import Diagnostic, Location, Severity
from mdhcc.polyhedral.model.scop import StatedRegion
from mdhcc.process import Interrupted
from mdhcc.records import Record, RecordFile, locked
from mdhcc.translation import Request
from mdhcc.tuning.bench import Runner
from mdhcc.tuning.contest import Contest, DisturbedError
from mdhcc.tuning.inputs import Inputs
from mdhcc.tuning.libraries import UntunableError
from mdhcc.tuning.model import CostModel, Notebook
from mdhcc.tuning.problem import Problem, thread_count
from mdhcc.tuning.processors import processor
from mdhcc.tuning.progress import Progress
from mdhcc.tuning.search import Search

_LEAST_PATIENCE = 60
"""Seconds for the loops as written."""
_LAST_RACE = 10
"""The budget whose final race an interrupted search gets."""


@dataclass
class Tuner:
    request: Request
    runner: Runner
    records: RecordFile
    home: Path
    """A folder for what the model has learned. Its lock lets one search run at a time, as others would spoil it."""
    seconds: float
    """For each region."""
    captures: Path | None
    tell: Callable[[Diagnostic], None]

    def tune(self, region: LoweredRegion | StatedRegion) -> None:
        try:
            problem = Problem(region, self.request, self.runner)
            if self.captures and not problem.captured(self.captures):
                which = "this region at its sizes" if problem.scop.clauses.sizes else "this region"
                self.tell(Diagnostic(Severity.NOTE, region.location, f"'{self.captures}' holds no capture of {which}"))
            inputs = problem.inputs(self.captures)
            self.home.mkdir(parents=True, exist_ok=True)
            (lock := self.home / "lock").touch()  # not the folder's own, which records in it would need
            for each in inputs:
                with locked(lock):
                    self._tune_on(problem, each, self.seconds / len(inputs))
        except UntunableError as error:
            self.tell(Diagnostic(Severity.WARNING, region.location, f"the region is not tuned: {error}"))
        except (Failure, OSError):
            raise
        except Exception as error:  # it must not cost the build its kernels
            if debugging():
                raise
            message = f"the region is not tuned: internal error: {summary(error)}"
            self.tell(Diagnostic(Severity.WARNING, region.location, message, BUG_ADVICE))

    def _tune_on(self, problem: Problem, inputs: Inputs, seconds: float) -> None:
        """A search that has had this much time already is not repeated, as long as builds follow its record."""
        where = problem.scop.location
        record = Record(problem.key, problem.target, inputs.sizes, "", processor(), thread_count())
        record = replace(record, place=f"{where.file}:{where.line}", budget_seconds=seconds)
        known = [each for each in self.records.read() if (each.region, each.target) == (record.region, record.target)]
        old = next((each for each in known if each.key == record.key and problem.follows(each, known, inputs)), None)
        known.sort(key=lambda each: each.key == record.key)
        if old and old.budget_seconds >= seconds:
            return
        notebook = Notebook(self.home / f"lessons-{_digest(record)}.jsonl")
        model, patience = CostModel(notebook.read()), max(seconds, _LEAST_PATIENCE)
        with Progress(record) as progress:
            contest = problem.contest(inputs, lambda each: Search(each.space, model), progress.clock, patience)
            try:
                contest.search([each.schedule for each in known[-2:] if each.schedule], seconds, progress.show)
                found = _completed(record, contest, seconds)
            except Interrupted:
                with suppress(DisturbedError):
                    found = _completed(replace(record, budget_seconds=0), contest, _LAST_RACE)
                    if found.gain > (old.gain if old else 1):
                        self._keep(found, contest, progress, where)
                raise
            except DisturbedError:
                raise UntunableError("the machine is too busy to confirm the winner; tune when it is idle") from None
            finally:
                notebook.add(model.lessons)
            if old and old.schedule and not found.curve:
                raise UntunableError("there was no time for any candidate, so it keeps its record")
            self._keep(found, contest, progress, where)

    def _keep(self, record: Record, contest: Contest[Any], progress: Progress, where: Location) -> None:
        self.records.add(record)
        progress.finish(record, contest.discarded)
        for schedule, fault in contest.faults.items():
            hint = f"this is a bug in mdhcc; please report it with the region and schedule({schedule})"
            self.tell(Diagnostic(Severity.WARNING, where, f"a candidate is discarded: {fault}", hint))
        if not contest.is_checked:
            message = "on these inputs most results are infinite or NaN, so the candidates' results prove little"
            self.tell(Diagnostic(Severity.NOTE, where, message, "tune on real inputs, with MDH_CAPTURE"))


def _completed(record: Record, contest: Contest[Any], seconds: float) -> Record:
    schedule, gain = contest.final(seconds)
    start, best = (float(f"{contest.start.seconds / each:.4g}") for each in (1, gain))
    return replace(record, schedule=schedule, start_seconds=start, best_seconds=best, curve=tuple(contest.curve))


def _digest(record: Record) -> str:
    """Lessons hold for one machine, and correct one analytic model."""
    return hashlib.sha256(ascii((mdhcc.__version__, record.target, record.processor)).encode()).hexdigest()[:12]
