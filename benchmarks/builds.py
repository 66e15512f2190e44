"""The compilers, and how each turns a workload's source into a shared library."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.workload import Compiler, Workload

ROOT = Path(__file__).resolve().parent.parent
TIMEOUT_S = 300

FAST = ("-O3", "-march=native", "-ffast-math")
NO_OMP = "-DOMP(...)="
WITH_OMP = ("-DOMP(...)=_Pragma(#__VA_ARGS__)", "-fopenmp")
POLLY = ("-mllvm", "-polly", "-mllvm", "-polly-parallel", "-mllvm", "-polly-vectorizer=stripmine", "-fopenmp=libgomp")
CLANG = shutil.which("clang-19") or "clang"

REFERENCE = ("gcc", "-O2", "-march=native", "-ffp-contract=off", NO_OMP)
NATIVE = ("gcc", "-O3", "-march=native", NO_OMP)
COMPILER_PEERS = {
    "gcc": ("gcc", *FAST, NO_OMP),
    "gcc-openmp": ("gcc", *FAST, *WITH_OMP),
    "clang-openmp": (CLANG, *FAST, *WITH_OMP),
    "polly": (CLANG, *FAST, *POLLY, NO_OMP),
}


class ContenderError(Exception):
    """A contender did not build, did not run, or gave wrong results."""


def output_of(command: Sequence[str], environment: Mapping[str, str], complaints: bool = False) -> str:
    """With `complaints`, its warnings are shown."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, env=environment, cwd=ROOT)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ContenderError(str(error)) from error
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit {done.returncode}"]
        raise ContenderError(next((line for line in lines if "error:" in line), lines[-1])[:300])
    if complaints and "warning:" in done.stderr:
        print(done.stderr, end="")
    return done.stdout


def build_command(compiler: Compiler, workload: Workload) -> tuple[str, ...]:
    defines = [f"-D{name}={value}" for name, value in workload.defines.items()]
    return (*compiler, *defines, "-shared", "-fPIC", str(workload.source), "-lm")


@dataclass
class Workshop:
    """Builds each library once, in a folder that lasts for one run."""

    folder: Path
    mdhcc: Compiler
    host: Compiler
    """The compiler that mdhcc wraps, with the same flags."""
    built: dict[tuple[str, ...], str] = field(default_factory=dict)
    build_seconds: dict[tuple[str, ...], float] = field(default_factory=dict)

    def cold_environment(self) -> dict[str, str]:
        """With an empty cache, so that what is measured is what mdhcc makes now."""
        return os.environ | {"MDHCC_CACHE_DIR": tempfile.mkdtemp(prefix="cache-", dir=self.folder)}

    def library(self, name: str, compiler: Compiler, workload: Workload) -> str:
        command = build_command(compiler, workload)
        if command not in self.built:
            path = str(self.folder / f"{workload.name}.{name}.so")
            start = time.perf_counter()
            output_of([*command, "-o", path], self.cold_environment())
            self.built[command], self.build_seconds[command] = path, time.perf_counter() - start
        return self.built[command]
