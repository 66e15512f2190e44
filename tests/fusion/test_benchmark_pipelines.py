"""The benchmarks' pipelines give the host compiler's results, from the smallest image to several strips and threads."""

import numpy as np
import pytest

from benchmarks.builds import NO_OMP
from benchmarks.suites.pipelines import WORKLOADS
from benchmarks.workload import error
from tests.polybench.test_polybench import DRIVER, call
from tests.toolchain import HOSTS, Builds, need
from tests.turns import THOROUGH

SIZES = [(1, 1), (2, 67), (131, 3), (37, 29), (301, 523)]
SIZES_OF = {
    "bilateral-grid": [(8, 8), (8, 72), (136, 16), (304, 520)],
    "pyramid-blend": [(16, 16), (16, 80), (144, 32), (304, 528)],
    "quant-conv-relu": [(5, 5), (6, 67), (131, 7), (301, 523)],
    "conv-bn-relu-pool": [(2, 2, 1, 1, 1), (3, 9, 2, 5, 19), (13, 2, 3, 16, 8), (37, 29, 3, 17, 35)],
}
IN_CI = {"bilateral-grid", "camera", "conv-bn-relu-pool", "quant-conv-relu"}
"""The others have kin among the samples and the random pipelines."""


def runs():
    for workload in WORKLOADS:
        marks = () if workload.name in IN_CI else THOROUGH
        yield pytest.param(workload, "gcc", ("-march=native",), marks=marks, id=f"{workload.name}-gcc")
        yield pytest.param(workload, "clang", (), marks=THOROUGH, id=f"{workload.name}-clang-portable")


def arguments_at(workload, sizes):
    arguments = workload.arguments(np.random.default_rng(0), *sizes)
    return [np.intc(value) if isinstance(value, int) else value for value in arguments]


@pytest.mark.parametrize(("workload", "family", "flags"), list(runs()))
def test_pipeline(workload, family, flags, tmp_path):
    cases = [arguments_at(workload, sizes) for sizes in SIZES_OF.get(workload.name, SIZES)]
    passed = ", ".join("*(int *)" * (not value.ndim) + f"argument[{n}]" for n, value in enumerate(cases[0], start=1))
    defines = NO_OMP, f'-DKERNEL="{workload.source}"', f"-DARGUMENTS={passed}"
    builds = Builds(DRIVER, need(*HOSTS[family]), tmp_path, (*flags, "--mdh-strict", *defines))
    builds.with_host().succeeded()
    assert builds.with_mdhcc().succeeded().stderr == ""
    [output] = workload.outputs
    for arguments in cases:
        expected, _ = call(tmp_path / "reference", arguments, "1")
        for threads in ("1", "3"):
            results, [line] = call(builds.program, arguments, threads)
            assert line.path == "openmp"
            assert error(results[output], expected[output]) <= workload.tolerance, (arguments[output].shape, threads)
    assert line.threads > 1
