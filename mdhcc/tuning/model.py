"""Predicts a candidate's time: the analytic estimate, corrected by boosted trees where XGBoost is installed."""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdhcc.polyhedral.search.features import Estimate

_MOST_LESSONS = 3000
_FEWEST = 6
_OWN_WEIGHT = 4
"""Of a measurement of this region, against one of another."""
_TREES = 120
_BOOSTING = {
    "objective": "reg:pseudohubererror",
    "huber_slope": 0.5,
    "base_score": 0,
    "max_depth": 5,
    "eta": 0.08,
    "min_child_weight": 2,
    "colsample_bynode": 0.5,
    "max_bin": 64,
    "nthread": 1,  # idle threads would spin while candidates are timed
    "verbosity": 0,
}


@dataclass(frozen=True)
class Lesson:
    features: Mapping[str, float]
    surprise: float
    """The logarithm of the time over the estimate, less what is usual for its region."""


def can_learn() -> bool:
    return find_spec("xgboost") is not None


class CostModel:
    def __init__(self, earlier: Sequence[Lesson] = (), learns: bool = True) -> None:
        self._earlier, self._learns = earlier, learns and can_learn()
        self._seen: list[Lesson] = []
        self._trees: Any = None
        self._names: list[str] = []
        self._is_stale = True

    def add(self, estimate: Estimate, seconds: float) -> None:
        self._seen.append(Lesson(estimate.features, math.log(seconds / estimate.time)))
        self._is_stale = True

    @property
    def lessons(self) -> list[Lesson]:
        """Of this region, in a form that carries over to others."""
        return [Lesson(each.features, each.surprise - self._usual) for each in self._seen]

    def predict(self, estimates: Sequence[Estimate]) -> NDArray[np.float64]:
        """In seconds, once something has been measured."""
        logs = np.log([each.time for each in estimates]) + self._usual
        if self._learns and estimates and len(self._earlier) + len(self._seen) >= _FEWEST:
            self._fit()
            logs += self._trees.inplace_predict(self._table(estimates))
        times: NDArray[np.float64] = np.exp(logs)
        return times

    @property
    def _usual(self) -> float:
        return statistics.median(each.surprise for each in self._seen) if self._seen else 0

    def _fit(self) -> None:
        import xgboost

        if self._is_stale:
            lessons = [*self._earlier, *self.lessons]
            self._names = sorted({name for each in lessons for name in each.features}) or [""]
            weights = [1] * len(self._earlier) + [_OWN_WEIGHT] * len(self._seen)
            data = xgboost.DMatrix(self._table(lessons), [each.surprise for each in lessons], weight=weights, nthread=1)
            self._trees, self._is_stale = xgboost.train(_BOOSTING, data, _TREES), False

    def _table(self, rows: Sequence[Lesson | Estimate]) -> NDArray[np.float32]:
        return np.array([[row.features.get(name, math.nan) for name in self._names] for row in rows], np.float32)


class Notebook:
    """The lessons of earlier searches on one machine. It is a cache: what is damaged is forgotten."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> list[Lesson]:
        return list(self._lessons()) if self._path.exists() else []

    def add(self, lessons: Sequence[Lesson]) -> None:
        """The caller holds the tuner's lock."""
        lines = (json.dumps(asdict(each)) + "\n" for each in [*self.read(), *lessons][-_MOST_LESSONS:])
        self._path.write_text("".join(lines))

    def _lessons(self) -> Iterator[Lesson]:
        for line in self._path.read_bytes().splitlines():
            try:
                entry = json.loads(line)
                lesson = Lesson({name: float(x) for name, x in entry["features"].items()}, float(entry["surprise"]))
            except (ValueError, KeyError, TypeError, AttributeError):
                continue
            if all(abs(number) < 1e6 for number in (lesson.surprise, *lesson.features.values())):
                yield lesson
