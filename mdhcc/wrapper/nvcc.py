"""NVIDIA's compiler: where it is, and how it is run."""

from __future__ import annotations

import os
import re
import shutil
import sys

from mdhcc import process
from mdhcc.failure import Failure, debugging
from mdhcc.wrapper.cache import host_stamp
from mdhcc.wrapper.host import Host, quiet_environment

_FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
_NVCC_VARIABLES = (*_FLAG_VARIABLES, "NVCC_CCBIN")
_ARITHMETIC_FLAG = re.compile(r"(?<!\S)--?(use_fast_math|(ftz|fmad|prec-div|prec-sqrt)(=|\s+)(true|false))(?!\S)")
"""Those that are set for the user's own kernels must not change the results of these."""
_HOST_VARIABLES = ("MDHCC_CC", "MDHCC_FLAGS")
"""nvcc preprocesses with `gcc`. If that is a link to mdhcc, these would make it another compiler."""


def locate() -> str | None:
    if named := os.environ.get("MDHCC_NVCC"):
        return shutil.which(named)
    homes = filter(None, [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"])
    return shutil.which("nvcc", path=os.pathsep.join([*os.get_exec_path(), *(f"{home}/bin" for home in homes)]))


def stamp() -> object:
    """Changes with the nvcc in use, and with its settings."""
    path = locate()
    return path and (host_stamp(Host(path, [path])), [os.environ.get(name) for name in _NVCC_VARIABLES])


def complaint(arguments: list[str]) -> str | None:
    """Run nvcc. If it fails, return what it says."""
    path = locate()
    if path is None:
        raise Failure(_absence())
    if debugging():
        process.write(sys.stderr, f"mdhcc: running {' '.join([path, *arguments])}\n")
    environment = {name: value for name, value in quiet_environment(path).items() if name not in _HOST_VARIABLES}
    for name in environment.keys() & _FLAG_VARIABLES:
        environment[name] = _ARITHMETIC_FLAG.sub("", environment[name])
    outcome = process.run(path, [path, *arguments], environment, b"", (1, 2))
    if not outcome.status:
        return None
    return os.fsdecode(outcome.stderr + outcome.stdout).strip() or f"it exits with status {outcome.status}"


def _absence() -> str:
    if named := os.environ.get("MDHCC_NVCC"):
        return f"MDHCC_NVCC names '{named}', which was not found; it must be the nvcc of NVIDIA's CUDA Toolkit"
    return "the CUDA target needs nvcc; install NVIDIA's CUDA Toolkit, and put its nvcc on the PATH or in MDHCC_NVCC"
