"""A region as the tuner sees it, on the CPU or on a device: its space, and how a schedule becomes a library."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol, TypeVar

from mdhcc.backends.gpu.offload import Offload
from mdhcc.polyhedral.commands.sections import common
from mdhcc.polyhedral.machine import THREADS, Machine
from mdhcc.polyhedral.model.expressions import TRUE, Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.search import devices, regions
from mdhcc.targets.devices import offload, script
from mdhcc.tuning.libraries import Compiler, Frame
from mdhcc.tuning.search import Space
from mdhcc.variants import Variant, scheduled, with_schedule

P = TypeVar("P")


class Subject(Protocol[P]):
    """A schedule of None stands for the one that the region has: its clause's, or the default."""

    @property
    def space(self) -> Space[P]: ...

    @property
    def warm_up(self) -> float:
        """The seconds that a first run may take beyond the others."""

    def point(self, schedule: str | None, /) -> P:
        """Raises `LocatedError`."""

    def build(self, schedule: str | None, compiler: Compiler, frame: Frame, path: Path, /) -> None: ...


class OnProcessor:
    warm_up = 0

    def __init__(
        self, scop: Scop, machine: Machine, budget: float | None, values: Mapping[Var, Poly], threads: int
    ) -> None:
        self._scop, self._machine, self._budget = scop, machine, budget
        self._own = scheduled(scop, {machine: budget})
        self.space = regions.RegionSpace(scop, machine, {**values, THREADS: index(threads)})

    def point(self, schedule: str | None) -> regions.Point:
        variant = self._variant(schedule)
        clause = common(variant.scop.clauses.schedule)
        return self.space.point_of(clause, variant.final, variant.steps, variant.plans[self._machine])

    def build(self, schedule: str | None, compiler: Compiler, frame: Frame, path: Path) -> None:
        variant = self._variant(schedule)
        compiler.for_processor(variant.final, frame, self._machine, variant.bodies[self._machine], path)

    def _variant(self, schedule: str | None) -> Variant:
        if schedule is None:
            return self._own
        return scheduled(with_schedule(self._scop, schedule), {self._machine: self._budget})


class OnDevice:
    warm_up = 15
    """OpenCL's driver compiles the kernels."""

    def __init__(self, scop: Scop, own: Offload, host: Machine, values: Mapping[Var, Poly], threads: int) -> None:
        self._scop, self._own, self._host = scop, own, host
        self.space = devices.DeviceSpace(own.placed.block, own.scop, own.device, values, threads)

    def point(self, schedule: str | None) -> devices.Point:
        return self.space.point_of(self._offload(schedule).placed.block, self._own.scop)

    def build(self, schedule: str | None, compiler: Compiler, frame: Frame, path: Path) -> None:
        compiler.for_device(self._offload(schedule), frame, self._host, path)

    def _offload(self, schedule: str | None) -> Offload:
        if schedule is None:
            return self._own
        found = offload(self._scop, self._own.device, [(TRUE, script(schedule, self._own.device))])
        assert found
        return found
