"""The hosts, targets and checkers with which a generated program is built and run."""

import platform
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.properties.test_random_nests import SANITIZERS
from tests.targets import ALWAYS, MPIRUN, ONE_DEVICE, PLAIN, POCL, TWO_DEVICES
from tests.toolchain import Builds

_NATIVE = "-march=native"
_ON_POCL = {"OCL_ICD_VENDORS": str(POCL)}
OCLGRIND_LOG = "oclgrind.log"


@dataclass(frozen=True)
class Setup:
    share: int
    """Of the seeds."""
    flags: tuple[str, ...]
    host: str = "gcc"
    threads: tuple[str, ...] = ("1", "3")
    launcher: tuple[str, ...] = ()
    environment: dict = field(default_factory=dict)
    build: Callable = Builds.with_mdhcc

    @property
    def emulates_cuda(self):
        return "--mdh-target=cuda" in self.flags


def _on(language, device, *more):
    return (_NATIVE, f"--mdh-target={language}", f"--mdh-device={device}", PLAIN, *more)


SETUPS = {
    "gcc": Setup(36, (_NATIVE,)),
    "dialect": Setup(6, (_NATIVE, "-funsigned-char", "-fwrapv", "-Os", "-fPIC", "-fno-builtin"), threads=("2",)),
    "clang": Setup(15, (_NATIVE,), "clang"),
    "baseline": Setup(12, ("-march=x86-64" if platform.machine() == "x86_64" else "-march=armv8-a",), threads=("2",)),
    "sanitized": Setup(10, (_NATIVE, *SANITIZERS), threads=("3",)),
    "verified": Setup(6, (_NATIVE,), threads=("2",), environment={"MDH_VERIFY": "1"}),
    "opencl-cpu": Setup(2, _on("opencl", "cpu", ONE_DEVICE), threads=("2",), environment=_ON_POCL),
    "opencl-gpu": Setup(2, _on("opencl", "gpu", ONE_DEVICE), threads=("2",), environment=_ON_POCL),
    "oclgrind": Setup(
        4,
        _on("opencl", "gpu", ONE_DEVICE, "-DINTERPRETED"),
        threads=("1",),
        launcher=(
            "oclgrind",
            "--check-api",
            "--data-races",
            "--build-options",
            "-cl-opt-disable",
            "--log",
            OCLGRIND_LOG,
        ),
    ),
    "cuda": Setup(3, _on("cuda", "sm_90", ONE_DEVICE), threads=("2",)),
    "streamed": Setup(
        1,
        _on("opencl", "cpu"),
        threads=("1",),
        environment={**_ON_POCL, **TWO_DEVICES, **ALWAYS, "MDH_DEVICE_MEMORY": "1M"},
    ),
    "mlir": Setup(2, (), threads=("1",), build=Builds.through_mlir),
    "mpi": Setup(2, (_NATIVE, "--mdh-target=mpi"), threads=("1",), launcher=(*MPIRUN, "-n", "3"), environment=ALWAYS),
}
