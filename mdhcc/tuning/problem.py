"""What there is to tune in a region: on which target, and on which inputs."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from mdhcc.backends.capturing import Capturing
from mdhcc.backends.gpu.offload import Offload
from mdhcc.backends.lowering.region import lower
from mdhcc.budgets import code_budgets
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.pipeline import analysed, modelled
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.diagnostics import LocatedError, UnmodelledError
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.scop import StatedRegion
from mdhcc.polyhedral.sizing import fixed_sizes, specialised
from mdhcc.polyhedral.snapshot import snapshot
from mdhcc.records import Record
from mdhcc.region_records import MOST_RECORDS, in_force, region_key
from mdhcc.targets.devices import offload
from mdhcc.targets.dispatch import device_for
from mdhcc.translation import Request
from mdhcc.tuning.bench import Bench, Runner
from mdhcc.tuning.children import cores
from mdhcc.tuning.contest import Contest
from mdhcc.tuning.inputs import Inputs, captured, number_in
from mdhcc.tuning.libraries import UntunableError
from mdhcc.tuning.processors import processor_features
from mdhcc.tuning.search import Search
from mdhcc.tuning.subjects import OnDevice, OnProcessor, Subject


def thread_count() -> int:
    """That of the candidates' teams."""
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(given) if given.isascii() and given.isdecimal() and len(given) < 10 and int(given) else cores()


class Problem:
    """One region under one command line."""

    def __init__(self, region: LoweredRegion | StatedRegion, request: Request, runner: Runner) -> None:
        """Raises `UntunableError`."""
        self.scop, self._runner = analysed(modelled(region, request)), runner
        self.key = region_key(region.text, self.scop)
        try:
            self._snapshot = snapshot(self.scop)
        except UnmodelledError as error:
            raise UntunableError(error.message) from None
        self._offload: Offload | None = None
        if device := device_for(self.scop, request):
            with contextlib.suppress(UnmodelledError):
                self._offload = offload(self.scop, device)
        self._budgets = code_budgets(self.scop, request, is_fallback=self._offload is not None)

    @cached_property
    def _machine(self) -> Machine:
        """The one whose code the program would run here."""
        if found := [machine for machine in self._budgets if processor_features().issuperset(machine.features)]:
            return found[0]
        raise UntunableError("this processor cannot run its code")

    @property
    def target(self) -> str:
        return self._offload.device.title if self._offload else self._machine.name

    def inputs(self, captures: Path | None) -> list[Inputs]:
        """They are made up if no capture suits."""
        real = self.captured(captures) if captures else []
        return real or [self._runner.made_up(self.scop, self._snapshot, self._machine)]

    def captured(self, folder: Path) -> list[Inputs]:
        """Those that agree with the `sizes` clause."""
        paths = folder.glob(f"{Capturing(self._snapshot, self.key).stem}-*.capture")
        real, fixed = captured(self._snapshot, [*paths]), fixed_sizes(self.scop).items()
        suitable = [each for each in real if all(number_in(each.slots[v]) == size.value for v, size in fixed)]
        return suitable[:MOST_RECORDS]

    def follows(self, record: Record, records: Sequence[Record], inputs: Inputs) -> bool:
        """Whether a build would: later ones of the region's `records` may displace it, or it may no longer apply."""
        if record not in in_force(self.scop, records, self.target).values():
            return False
        try:
            if record.schedule:
                self._subject(inputs).point(record.schedule)
        except LocatedError:
            return False
        return True

    def contest(
        self, inputs: Inputs, search: Callable[[Subject[Any]], Search[Any]], clock: Callable[[], float], limit: float
    ) -> Contest[Any]:
        """It has begun: the loops as written have run, in at most `limit` seconds, and so has the start."""
        bench, subject = Bench(self._runner, self.scop, inputs), self._subject(inputs)
        contest, machine = Contest(subject, bench, search(subject), clock), self._machine
        plain = partial(self._runner.compiler.for_processor, self.scop, bench.frame, machine)
        contest.begin(lambda path: plain(lower(self.scop, (), machine), path), limit)
        return contest

    def _subject(self, inputs: Inputs) -> Subject[Any]:
        values = {each: index(number_in(slot)) for each, slot in inputs.slots.items() if each.type == INDEX}
        if self._offload:
            return OnDevice(self.scop, self._offload, self._machine, values, thread_count())
        budget = self._budgets[self._machine]
        with contextlib.suppress(LocatedError):  # the clause may name a loop that fixed sizes do away with
            return OnProcessor(
                specialised(self.scop, fixed_sizes(self.scop)), self._machine, budget, values, thread_count()
            )
        return OnProcessor(self.scop, self._machine, budget, values, thread_count())
