"""Races the guided search against random draws from the same space, and tests the cost model on those draws."""

from __future__ import annotations

import random
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.builds import ContenderError, Workshop, output_of
from benchmarks.tuning.gains import capture
from benchmarks.workload import Workload, load_suite
from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.search.features import Estimate
from mdhcc.translation import Request
from mdhcc.tuning.bench import Runner
from mdhcc.tuning.contest import Contest
from mdhcc.tuning.libraries import Compiler
from mdhcc.tuning.model import CostModel, can_learn
from mdhcc.tuning.problem import Problem
from mdhcc.tuning.search import Search

WORKLOADS = {
    "sgemm-nt-flat": "dense",
    "conv-3x3": "dense",
    "jacobi-3d": "dense",
    "sgemv-t": "dense",
    "min-plus": "dense",
    "contraction": "dense",
    "gaussian-4096": "dense",
    "harris": "pipelines",
}
LEAST_CORRELATION, FOLDS = 0.85, 5

Samples = list[tuple[Estimate, float]]


class RandomSearch(Search):
    def propose(self, count: int, progress: float, may_go_on: Callable[[], bool]) -> list:
        drawn = (self.space.drawn(self.rng) for _ in range(20 * count))
        return list(islice((each for point in drawn for each in self.likeliest([point])), count))


@dataclass
class Laboratory:
    """Runs the tuner's parts in this process, on a workload's captured inputs."""

    workshop: Workshop
    workload: Workload
    folder: Path = field(init=False)

    def __post_init__(self) -> None:
        workload, host = self.workload, self.workshop.host
        self.folder = Path(tempfile.mkdtemp(dir=self.workshop.folder))
        capture(self.workshop.library("untuned", self.workshop.mdhcc, workload), workload, self.folder)
        command = [*host, *(f"-D{name}={value}" for name, value in workload.defines.items()), "-E", workload.source]
        environment = self.workshop.cold_environment()
        definitions = (line.split(" ", 2) for line in output_of([*command, "-dM"], environment).splitlines())
        flags = tuple(flag for flag in host[1:] if flag.startswith("-m"))
        request = Request(output_of(command, environment), {words[1]: words[-1] for words in definitions}, flags)
        (region,) = regions(request.text, request.macros, flags)
        runner = Runner(Compiler([host[0], *flags], environment), self.folder)
        self._problem = Problem(region.outcome, request, runner)
        (self._inputs,) = self._problem.inputs(self.folder)

    def contest(self, search: type[Search], seconds: float) -> tuple[Contest, Samples]:
        """The clock starts once the default has been checked and timed."""
        begun = time.monotonic()
        searches = []

        def made(subject):
            searches.append(search(subject.space, CostModel(learns=search is Search), seed=random.randrange(1 << 30)))
            return searches[0]

        contest = self._problem.contest(self._inputs, made, lambda: time.monotonic() - begun, 120)
        begun = time.monotonic()
        contest.search([], seconds, lambda _: None)
        for schedule, fault in contest.faults.items():
            raise ContenderError(f"{self.workload.name} fails under schedule({schedule}): {fault}")
        space, timed = searches[0].space, {entry.schedule for entry in contest.entries}
        return contest, [(space.estimate(p), each) for each, p in searches[0].measured if space.text(p) in timed]


def correlation(predicted: Sequence[float], measured: Sequence[float]) -> float:
    """Spearman's."""
    return float(np.corrcoef(*(np.argsort(np.argsort(each)) for each in (predicted, measured)))[0, 1])


def taught(samples: Samples, earlier: Sequence = (), learns: bool = True) -> CostModel:
    model = CostModel(earlier, learns)
    for estimate, seconds in samples:
        model.add(estimate, seconds)
    return model


def held_out(samples: Samples, earlier: Sequence, learns: bool) -> np.ndarray:
    """Each schedule is predicted by a model that has seen the other folds."""
    predicted = np.zeros(len(samples))
    for fold in range(FOLDS):
        model = taught([each for n, each in enumerate(samples) if n % FOLDS != fold], earlier, learns)
        predicted[fold::FOLDS] = model.predict([estimate for estimate, _ in samples[fold::FOLDS]])
    return predicted


def model_table(found: dict[str, Samples]) -> list[list[float]]:
    rows = []
    print(f"{'':16}schedules  spread  analytic  other regions  learned  mean error")
    for name, samples in found.items():
        earlier = [lesson for other in found if other != name for lesson in taught(found[other]).lessons]
        measured = np.array([seconds for _, seconds in samples])
        analytic, learned = (held_out(samples, earlier, learns) for learns in (False, True))
        carried = CostModel(earlier).predict([estimate for estimate, _ in samples])
        rows.append([*(correlation(each, measured) for each in (analytic, carried, learned))])
        rows[-1].append(float(np.mean(abs(learned - measured) / measured)))
        print(f"{name:16}{len(samples):9}{measured.max() / measured.min():7.0f}x", _cells(rows[-1]))
    print(f"{'mean':33}", _cells(np.mean(rows, axis=0)))
    return rows


def _cells(row: Sequence[float]) -> str:
    return f"{row[0]:9.2f}{row[1]:15.2f}{row[2]:9.2f}{row[3]:12.0%}"


def run_model(workshop: Workshop, names: Sequence[str], seconds: int) -> bool:
    assert can_learn(), "XGBoost is not installed"
    found = {name: _laboratory(workshop, name).contest(RandomSearch, seconds)[1] for name in names}
    met = np.mean(model_table(found), axis=0)[2] >= LEAST_CORRELATION
    print(f"target {'met' if met else 'MISSED'}: a mean rank correlation of {LEAST_CORRELATION}")
    return bool(met)


def run_searches(workshop: Workshop, names: Sequence[str], seconds: int) -> bool:
    """Both start from the default. Each one's best candidate counts, even if that is slower than the default."""
    ratios = []
    for name in names:
        laboratory = _laboratory(workshop, name)
        contests = [laboratory.contest(search, seconds)[0] for search in (Search, RandomSearch)]
        winners = [min(contest.entries[1:], key=lambda entry: entry.seconds) for contest in contests]
        rounds = contests[0].race([contests[0].start, *winners], 3).rounds
        guided, drawn = np.median(rounds[:, :1] / rounds[:, 1:], axis=0)
        ratios.append(guided / drawn)
        counts = " and ".join(str(len(contest.curve)) for contest in contests)
        print(f"{name:16} guided {guided:.2f}x the default, random {drawn:.2f}x ({counts} candidates)", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"target {'met' if mean > 1 else 'MISSED'}: the guided search's best is {mean:.2f} times as fast")
    return mean > 1


def _laboratory(workshop: Workshop, name: str) -> Laboratory:
    return Laboratory(workshop, load_suite(WORKLOADS[name]).workload(name))
