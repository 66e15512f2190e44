"""Where candidates are run: each in a process of its own, with a time limit, and with its results checked."""

from __future__ import annotations

import math
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.snapshot import Snapshot
from mdhcc.tuning.comparison import Expected
from mdhcc.tuning.image import write_inputs, write_slots
from mdhcc.tuning.inputs import Bytes, Inputs, Rehearsal, made_up, slots_in
from mdhcc.tuning.libraries import Compiler, Frame, UntunableError

_REFUSED = 3
_BYTES_PER_SECOND = 50e6
_QUICK = 10
"""Seconds, for what only computes a few values."""


class Mode(StrEnum):
    """As in `runtime/trial.c`."""

    PLAIN = "plain"
    UPWARD = "upward"
    REPEATED = "repeated"


class TrialError(Exception):
    """A candidate has crashed, or failed in one of the following ways."""


class RefusedError(TrialError):
    """As a device may, if it lacks the resources."""


class TooSlowError(TrialError):
    pass


class WrongResultError(TrialError):
    pass


@dataclass(frozen=True)
class Timing:
    first: float
    """Of the first library's first run, in seconds."""
    rounds: NDArray[np.float64]
    """A row for each round, with a column for each library."""


class Runner:
    """The program that runs libraries, in a folder for all that goes with them."""

    def __init__(self, compiler: Compiler, folder: Path) -> None:
        self.compiler, self._folder = compiler, folder
        self._program = self.new_path()
        compiler.runner(self._program)

    def new_path(self) -> Path:
        """In a folder of its own."""
        return Path(tempfile.mkdtemp(dir=self._folder), "file")

    def run(
        self, image: Path, libraries: Sequence[Path], seconds: float, limit: float, mode: Mode = Mode.PLAIN
    ) -> tuple[Timing, Bytes]:
        """Also gives the first library's results. Raises `TrialError`."""
        results = image.with_name(f"results-{mode}")
        command: list[Path | str] = [
            self._program,
            image,
            results,
            mode,
            str(seconds),
            str(math.ceil(limit) + 1),
            *libraries,
        ]
        environment = {name: value for name, value in os.environ.items() if name not in ("MDH_TRACE", "MDH_CAPTURE")}
        try:
            done = subprocess.run(command, capture_output=True, timeout=limit, env=environment, check=False)
        except subprocess.TimeoutExpired:
            raise TooSlowError(f"takes more than {limit:.3g} s") from None
        except OSError as error:
            raise TrialError(f"cannot start here: {error.strerror}") from None
        if done.returncode < 0:
            raise TrialError(f"ends with {signal.Signals(-done.returncode).name}")
        if done.returncode == _REFUSED:
            raise RefusedError("does not run on this machine's device")
        if done.returncode:
            raise TrialError(f"fails: {os.fsdecode(done.stderr).strip()}")
        first, *rounds = map(float, done.stdout.split())
        return Timing(first, np.reshape(rounds, (-1, len(libraries)))), np.fromfile(results, np.uint8)

    def made_up(self, scop: Scop, snapshot: Snapshot, machine: Machine) -> Inputs:
        """For the sizes of the region's clause. Raises `UntunableError`."""
        rehearsal = Rehearsal.of(scop, snapshot, dict(scop.clauses.sizes))
        image, library = self.new_path(), self.new_path()
        frame = Frame([*rehearsal.given], snapshot.slots)
        write_slots(image, frame, rehearsal.given)
        self.compiler.for_guard(scop, frame, machine, rehearsal.block, library)
        try:
            return made_up(snapshot, slots_in(frame.outputs, self.run(image, [library], 0, _QUICK)[1].tobytes()))
        except TrialError:
            raise UntunableError("at these sizes its loops would run as written") from None


class Bench:
    """For one region on one set of inputs."""

    def __init__(self, runner: Runner, scop: Scop, inputs: Inputs) -> None:
        self.runner, self._image = runner, runner.new_path()
        self.frame = Frame(inputs.snapshot.values, [capture.variable for capture in scop.outputs])
        self._results = write_inputs(self._image, self.frame, inputs)
        is_real = any(each.type.kind in (Kind.FLOAT, Kind.COMPLEX) for each in find(scop.body, Expr))
        self._regroups = is_real and not scop.clauses.exact
        self._expected: list[Expected] = []
        self.loading = self._image.stat().st_size / _BYTES_PER_SECOND
        """The most seconds that a process spends on anything but its libraries."""

    def learn_results(self, as_written: Path, limit: float) -> None:
        """From the loops as written. Raises `TrialError`."""
        roundings = [Mode.PLAIN, Mode.UPWARD][: 1 + self._regroups]
        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(lambda each: self.runner.run(self._image, [as_written], 0, limit, each), roundings))
        nearest, upward = (self._parts(results) for _, results in (runs[0], runs[-1]))
        self._expected = [
            Expected(each.name, each.types, nearest[number], upward[number] if self._regroups else None)
            for number, each in enumerate(self._results)
        ]

    @property
    def is_meaningful(self) -> bool:
        """Whether the results are mostly finite, so that a comparison tells something."""
        return all(each.is_finite for each in self._expected)

    def race(self, libraries: Sequence[Path], seconds: float, limit: float, mode: Mode = Mode.PLAIN) -> Timing:
        """The first one's results are checked. Raises `TrialError`."""
        timing, results = self.runner.run(self._image, libraries, seconds, limit, mode)
        for expected, found in zip(self._expected, self._parts(results), strict=True):
            if difference := expected.difference(found):
                raise WrongResultError(difference)
        return timing

    def _parts(self, results: Bytes) -> list[Bytes]:
        return np.split(results, [*accumulate(each.span[1] for each in self._results)])[:-1]
