"""Builds a region that is written by hand against the device runtime, and a program of scenarios that use it."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from mdhcc.runtime.headers import prelude
from tests.backends.bench import STRICT
from tests.toolchain import RUN_SECONDS, need, run

HERE = Path(__file__).resolve().parent
KERNELS = (HERE / "kernels.h").read_text()
ARRAY = 4000
"""The bytes in each of the scenarios' usual arrays."""


def opencl(source=KERNELS):
    return f"#define DRIVER &mdh_opencl\nstatic const char code[] = {json.dumps(source)};"


def cuda(image):
    numbers = ",".join(map(str, image))
    array = f"static const unsigned char image[] __attribute__((aligned(16))) = {{{numbers}}};"
    return f"#define DRIVER &mdh_cuda\n#define code (const char *)image\n{array}"


def write_unit(folder, name, definitions=""):
    (folder / name).write_text(prelude([(HERE / "region.h").read_text(), definitions, (HERE / name).read_text()]))
    return folder / name


def build(folder, definitions, compiler, flags=()):
    """Leaves `region.o`, and the program `scenarios`."""
    units = [write_unit(folder, "region.c", definitions), write_unit(folder, "block.c")]
    run([*compiler, *STRICT, "-fPIC", "-c", *units, *flags], folder).succeeded()
    link = [*compiler, HERE / "scenarios.c", "region.o", "block.o", "-o", "scenarios", "-lm", *flags]
    run(link, folder).succeeded()


def build_plugin(folder):
    run([need("gcc"), "-shared", "-Wl,--gc-sections", "region.o", "-o", "plugin.so"], folder).succeeded()


@dataclass(frozen=True)
class Scenarios:
    folder: Path
    driver: str
    environment: dict[str, str]

    def run(self, name, before=(), **environment):
        settings = {"MDH_TRACE": "1", **self.environment, **environment}
        return run([*before, "./scenarios", name], self.folder, RUN_SECONDS, **settings)

    def outline(self, name, **settings):
        return outline(self.run(name, **settings).succeeded())

    def shimmed(self, name, **environment):
        """Its output lists the calls of OpenCL."""
        shim = self.folder / "shim.so"
        if not shim.exists():
            libraries = ["-Wl,--no-as-needed", "-l:libOpenCL.so.1"]
            run([need("gcc"), "-shared", "-fPIC", HERE / "shim.c", "-o", shim, *libraries], self.folder).succeeded()
        return self.run(name, LD_PRELOAD=os.fspath(shim), **environment)


def outline(outcome):
    """For each line of the trace, the bytes that moved, or the reason that the CPU ran."""
    words = (re.search(r"\b(?:bytes|reason)=(\S+)", line.details)[1] for line in outcome.trace)
    return [int(word) if word.isdigit() else word for word in words]
