"""A workload's shared library: how it is built, called and traced."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.builds import ContenderError, Workshop, output_of
from benchmarks.gpu.workloads import Array, Workload
from benchmarks.workload import KERNELS

RESIDENT = """
#line 1 "resident"
void resident({parameters}, int calls, const long *bytes)
{{
#pragma mdh data({sections})
    {{
        for (int call = 0; call < calls; ++call)
            kernel({arguments});
    }}
}}
"""
REGION_TRACE = re.compile(r"^mdh: (?!resident:).+?:\d+: (\w+)(.*)$", re.MULTILINE)
"""Not the data block's own lines."""
STDERR = 2

Trace = dict[str, str]
"""The details of one run of a region."""


def source_text(workload: Workload) -> str:
    """The workload's kernel, and a function that calls it again and again while its arrays stay on the device."""
    parameters, sections, arguments = [], [], []
    for i, argument in enumerate(workload.arguments):
        is_array = isinstance(argument, Array)
        parameters.append(f"char *a{i}" if is_array else f"int a{i}")
        arguments.append(f"(void *)a{i}" if is_array else f"a{i}")
        if is_array and argument.resident:
            sections.append(f"a{i}[0:bytes[{i}]]")
    defines = "".join(f"#define {name} {value}\n" for name, value in workload.defines.items())
    resident = RESIDENT.format(
        parameters=", ".join(parameters), sections=", ".join(sections), arguments=", ".join(arguments)
    )
    return defines + (KERNELS / workload.source).read_text() + resident


def build(workshop: Workshop, workload: Workload, target: str, path: Path) -> Path:
    source = path.with_suffix(".c")
    source.write_text(source_text(workload))
    path.unlink(missing_ok=True)
    command = [*workshop.mdhcc, f"--mdh-target={target}", "-shared", "-fPIC", str(source), "-lm", "-o", str(path)]
    output_of(command, workshop.cold_environment())
    return path


class Library:
    """A private copy of a library, bound to its arguments. A copy decides at its first call whether it traces."""

    def __init__(self, path: Path, workload: Workload, arrays: Sequence[np.ndarray], traces: bool) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self.code = ctypes.CDLL(shutil.copy(path, folder))
        rest = iter(arrays)
        self.values = [next(rest) if isinstance(argument, Array) else argument for argument in workload.arguments]
        self.arguments = [v if isinstance(v, int) else ctypes.c_void_p(v.ctypes.data) for v in self.values]
        self.bytes = (ctypes.c_long * len(self.values))(*(0 if isinstance(v, int) else v.nbytes for v in self.values))
        os.environ["MDH_TRACE"] = str(int(traces))

    def call(self) -> None:
        self.code.kernel(*self.arguments)

    def call_resident(self, calls: int) -> None:
        self.code.resident(*self.arguments, calls, self.bytes)

    def traced(self, target: str, calls: int) -> list[Trace]:
        """Call the kernel on resident data, and check that each call ran on the device."""
        text = stderr_of(lambda: self.call_resident(calls))
        regions = REGION_TRACE.findall(text)
        for path, details in regions:
            if path != target:
                raise ContenderError(f"the device did not run: {path}{details}")
        traces = [dict(re.findall(r'(\w+)=("[^"]*"|\S+)', details)) for _, details in regions]
        traces = [trace for trace in traces if "kernel_time" in trace and trace.get("kernels") != "0"]
        if len(traces) != calls:
            raise ContenderError(f"{calls} calls gave {len(traces)} traces of kernels: {text[-300:]}")
        return traces


def traced_seconds(trace: Trace) -> float:
    return float(trace["kernel_time"].removesuffix("us")) * 1e-6


def stderr_of(action: Callable[[], None]) -> str:
    saved = os.dup(STDERR)
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        os.dup2(file.fileno(), STDERR)
        try:
            action()
        finally:
            os.dup2(saved, STDERR)
            os.close(saved)
        file.seek(0)
        return file.read()
