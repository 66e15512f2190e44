"""The benchmarks' whole programs, at a small scale, print the host's numbers, and never fall back."""

import pytest

from benchmarks.programs import PROGRAMS
from tests.toolchain import MDHCC, need, run
from tests.turns import THOROUGH

IN_CI = {"mandelbrot": "vectorize(column)", "thermal": "diamond(step)", "lattice-boltzmann": "unwind(x)"}
"""Each with a command that its report must show."""


@pytest.mark.parametrize("name", [pytest.param(name, marks=THOROUGH * (name not in IN_CI)) for name in PROGRAMS])
def test_program(name, tmp_path):
    program = PROGRAMS[name]
    arguments = ["-O2", "-march=native", "-DSCALE=1", *program.arguments]
    run([need("gcc"), "-ffp-contract=off", *arguments, "-o", "reference"], tmp_path).succeeded()
    assert IN_CI.get(name, "") in run([MDHCC, "--mdh-strict", "--mdh-report", *arguments], tmp_path).succeeded().stdout
    outcome = run(["./a.out"], tmp_path, MDH_TRACE="1", OMP_NUM_THREADS="3").succeeded()
    assert program.differences(outcome.stdout, run(["./reference"], tmp_path).succeeded().stdout) == []
    assert {line.path for line in outcome.trace} == {"openmp"}
