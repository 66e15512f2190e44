"""The benchmarks' 30 PolyBench kernels leave in every array what the host compiler's build leaves there."""

import math
import tempfile
from pathlib import Path

import numpy as np
import pytest

from benchmarks.suites.polybench import COMPUTATIONS
from tests.toolchain import HOSTS, RUN_SECONDS, Builds, need, run
from tests.turns import THOROUGH

DRIVER = Path(__file__).with_name("driver.c")
C_TYPES = {"int32": "int", "float32": "float", "float64": "double"}
ODD = (37, 29, 19, 23, 31)
LONG = {"durbin": (2501,), "gramschmidt": (651, 501), "jacobi-1d": (67, 100_003), "trisolv": (1201,)}
"""For these, sizes between the benchmark's two would be too little work to share."""
MAY_BE_SERIAL = {"atax", "doitgen", "durbin", "floyd-warshall", "trisolv"}
"""At these sizes. Every other kernel must use its threads."""

LIKE_ANOTHER = {"3mm", "covariance", "gemm", "gesummv", "lu", "mvt", "syr2k"}
"""CI has their loops in 2mm, correlation, bicg, ludcmp, gemver and syrk."""

KERNELS = [pytest.param(each, id=each.name, marks=THOROUGH * (each.name in LIKE_ANOTHER)) for each in COMPUTATIONS]
SETUPS = [
    pytest.param("gcc", ("-march=native",), id="gcc"),
    pytest.param("clang", (), id="clang-portable", marks=THOROUGH),
    pytest.param("gcc", ("-march=native", "--mdh-exact"), id="gcc-exact", marks=THOROUGH),
]


def small_sizes(computation):
    rank = len(computation.small)
    return [*((side,) * rank for side in (1, 2, 3)), ODD[:rank]]


def big_sizes(computation):
    """Odd, and enough for threads and several tiles."""
    between = [math.isqrt(small * large) | 1 for small, large in zip(computation.small, computation.large, strict=True)]
    return LONG.get(computation.name, between)


def arguments_at(computation, sizes):
    arguments = computation.workload("test", sizes).arguments(np.random.default_rng(0))
    return [np.intc(value) if isinstance(value, int) else value for value in arguments]


def builds_of(computation, host, flags, folder):
    workload = computation.workload("test", ())
    call = ", ".join(
        f"argument[{number}]" if value.ndim else f"*({C_TYPES[value.dtype.name]} *)argument[{number}]"
        for number, value in enumerate(arguments_at(computation, small_sizes(computation)[0]), start=1)
    )
    return Builds(
        DRIVER, host, folder, (*flags, "--mdh-strict", f'-DKERNEL="{workload.source}"', f"-DARGUMENTS={call}")
    )


def call(program, arguments, threads):
    """What the arguments hold after a call, and its trace."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(arguments))]
        for value, file in zip(arguments, files, strict=True):
            value.tofile(file)
        outcome = run([program, *files], folder, RUN_SECONDS, OMP_NUM_THREADS=threads, MDH_TRACE="1").succeeded()
        results = [np.fromfile(file, value.dtype) for value, file in zip(arguments, files, strict=True)]
    return results, outcome.trace


def compare(builds, arguments, tolerance, teams):
    """Returns the trace of the last team."""
    expected, _ = call(builds.folder / "reference", arguments, "1")
    for threads in teams:
        results, trace = call(builds.program, arguments, threads)
        for number, (result, wanted) in enumerate(zip(results, expected, strict=True)):
            slack = tolerance * np.abs(np.nan_to_num(wanted)).max() if wanted.dtype.kind == "f" else 0
            where = f"argument {number}, of shape {arguments[number].shape}, on {threads} thread(s)"
            np.testing.assert_allclose(result, wanted, rtol=0, atol=slack, err_msg=where)
    return trace


@pytest.mark.parametrize(("family", "flags"), SETUPS)
@pytest.mark.parametrize("computation", KERNELS)
def test_kernel(computation, family, flags, tmp_path):
    builds, exact = builds_of(computation, need(*HOSTS[family]), flags, tmp_path), "--mdh-exact" in flags
    builds.with_host().succeeded()
    assert builds.with_mdhcc().succeeded().stderr == ""
    tolerance = 0 if exact else computation.tolerance
    for sizes in small_sizes(computation):
        compare(builds, arguments_at(computation, sizes), tolerance, teams=["3"])
    trace = compare(builds, arguments_at(computation, big_sizes(computation)), tolerance, teams=["1", "3"])
    assert {line.path for line in trace} == {"openmp"}
    assert exact or computation.name in MAY_BE_SERIAL or max(line.threads for line in trace) > 1
