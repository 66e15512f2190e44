"""What tests run on: MPI's ranks, PoCL for OpenCL, and for CUDA the emulation, or with `--gpu` the real thing."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.toolchain import need

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
PLAIN = "--mdh-plain-fallback"
"""The CPU's code is tested elsewhere, and takes most of a build's time."""
ONE_DEVICE = "--mdh-one-device"
"""Likewise, that for several devices."""
TWO_DEVICES = {"POCL_DEVICES": "pthread basic", "MDH_DEVICES": "0,1"}
ALWAYS = {"MDH_DISTRIBUTE": "always"}
_LOOPBACK = "--mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader"
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", *_LOOPBACK.split())
"""All traffic stays on this machine."""


@dataclass(frozen=True)
class Target:
    path: str
    """As the trace spells it."""
    flags: tuple[str, ...]

    @property
    def flags_for_several(self):
        return tuple(flag for flag in self.flags if flag != ONE_DEVICE)


def select(device, request):
    """Sets up the environment of this test for a device, named as by `--mdh-device`."""
    monkeypatch, on_gpu = request.getfixturevalue("monkeypatch"), request.config.getoption("--gpu")
    language = "cuda" if device.startswith("sm_") else "opencl"
    if language == "cuda" and not on_gpu:
        for name, value in request.getfixturevalue("emulated_cuda").items():
            monkeypatch.setenv(name, value)
    elif language == "opencl" and not on_gpu:
        monkeypatch.setenv("OCL_ICD_VENDORS", str(POCL) if POCL.exists() else pytest.skip("missing tool: PoCL"))
    return Target(language, (f"--mdh-target={language}", f"--mdh-device={device}", PLAIN, ONE_DEVICE))


def mpirun(ranks):
    need("mpirun")
    return [*MPIRUN, "-n", str(ranks)]
