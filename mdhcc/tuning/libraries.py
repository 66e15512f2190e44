"""A candidate as a shared library, whose function `mdh_trial` runs the region's body on values from slots."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

from mdhcc.backends.c.spelling import scalar_type
from mdhcc.backends.gpu.offload import Offload
from mdhcc.backends.gpu.programs import sources
from mdhcc.backends.openmp import Body, emit
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.expressions import FALSE, Var
from mdhcc.polyhedral.model.scop import Capture, Scop
from mdhcc.polyhedral.model.statements import Block, Require
from mdhcc.polyhedral.snapshot import SLOT
from mdhcc.runtime.headers import prelude
from mdhcc.runtime.linking import RUNTIME_FLAGS
from mdhcc.translation import Translation


class UntunableError(Exception):
    """The message says why a region cannot be measured."""


@dataclass(frozen=True)
class Frame:
    """The slots at the start of a trial's memory: first for what goes in, and then for what comes out."""

    inputs: Sequence[Var]
    outputs: Sequence[Var]

    def around(self, scop: Scop) -> Scop:
        """With these for its captures, and with no guard."""
        slots = [
            Capture(variable, f"*({scalar_type(variable.type)} *)(memory + {SLOT * number})")
            for number, variable in enumerate([*self.inputs, *self.outputs])
        ]
        count = len(self.inputs)
        return replace(scop, inputs=tuple(slots[:count]), guard=(), outputs=tuple(slots[count:]), facts=())


@dataclass(frozen=True)
class Compiler:
    """The host's, with the flags that choose its target."""

    argv: Sequence[str]
    environment: Mapping[str, str]
    with_device_code: Callable[[Translation, Path], Translation] = lambda translation, _: translation
    """It may use the folder."""

    def runner(self, path: Path) -> None:
        self._compile((files("mdhcc.runtime") / "trial.c").read_text("ascii"), path, "-std=gnu11", "-ldl")

    def for_processor(self, scop: Scop, frame: Frame, machine: Machine, body: Block, path: Path) -> None:
        self._library(frame.around(scop), Body(machine, body), None, path)

    def for_guard(self, scop: Scop, frame: Frame, machine: Machine, guard: Block, path: Path) -> None:
        self._library(replace(frame.around(scop), guard=guard), Body(machine, ()), None, path)

    def for_device(self, offload: Offload, frame: Frame, machine: Machine, path: Path) -> None:
        """It refuses to run on the CPU."""
        offload = replace(offload, scop=frame.around(offload.scop))
        self._library(offload.scop, Body(machine, (Require(FALSE, "device"),)), offload, path)

    def _library(self, scop: Scop, body: Body, offload: Offload | None, path: Path) -> None:
        kernel = emit(scop, [body], 0, [offload] if offload else [], residents=offload is not None)
        unit = Translation(prelude([kernel.definitions]), (), (), kernels=sources(kernel.programs))
        unit = self.with_device_code(unit, path.parent)
        source = f"{unit.prelude}\nint mdh_trial(char *memory) {{ return {kernel.call}; }}\n"
        self._compile(source, path, "-DMDH_LIBGOMP", "-fPIC", "-shared", *RUNTIME_FLAGS)

    def _compile(self, source: str, path: Path, *flags: str) -> None:
        command = [*self.argv, "-O2", "-w", "-x", "c", "-", "-o", str(path), *flags, "-lm"]
        environment = {**self.environment, "TMPDIR": str(path.parent)}  # a compiler that is killed leaves files
        done = subprocess.run(command, input=os.fsencode(source), capture_output=True, env=environment, check=False)
        if done.returncode:
            lines = os.fsdecode(done.stderr).splitlines()
            raise UntunableError(next((line for line in lines if "error" in line), "the host compiler fails"))
