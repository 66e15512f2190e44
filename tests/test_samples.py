"""What `make demo` runs, and the sample projects."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.targets import ALWAYS, mpirun
from tests.toolchain import MDHCC, ROOT, Builds, need, run
from tests.turns import THOROUGH

DEMO = [sys.executable, ROOT / "samples/demo.py"]
SAMPLES = sorted(source.stem for source in ROOT.glob("samples/*.c"))


@pytest.mark.parametrize("sample", SAMPLES)
def test_sample_agrees_with_cc_on_the_threaded_path(sample, tmp_path):
    outcome = run([*DEMO, sample], tmp_path, OMP_NUM_THREADS="2").succeeded()
    assert re.search(rf"^{sample} .*x +same +openmp threads=2$", outcome.stdout, re.MULTILINE), str(outcome)
    heading, row = outcome.stdout.splitlines()[-2:]
    assert row.index("same") == heading.index("results")


def test_demo_fails_if_no_generated_code_runs(tmp_path):
    outcome = run([*DEMO, "jacobi"], tmp_path, MDHCC_FLAGS="--mdh-off")
    assert outcome.status == 1
    assert re.search(r"^jacobi .* same *$", outcome.stdout, re.MULTILINE), str(outcome)


@pytest.mark.parametrize(
    ("system", "commands"),
    [("make", ["make CC=mdhcc"]), ("cmake", ["cmake -B .", "cmake --build ."])],
)
def test_sample_project_builds_with_mdhcc_on_the_path(system, commands, tmp_path):
    need(system)
    run([MDHCC, "--mdh-cmake-dir"], tmp_path).succeeded()  # which completes an editable install
    folder = shutil.copytree(ROOT / "samples/projects", tmp_path / "projects") / system
    for command in commands:
        run(command.split(), folder, PATH=f"{Path(MDHCC).parent}{os.pathsep}{os.environ['PATH']}").succeeded()
    outcome = run(["./demo"], folder, MDH_TRACE="1").succeeded()
    assert [line.path for line in outcome.trace] == ["openmp"]
    assert int(outcome.stdout) == sum(((300 + r) * 800 + 400 + s) % 7 for r in (-1, 0, 1) for s in (-1, 0, 1))


@pytest.mark.parametrize(
    "sample", ["conjugate_gradients", *(pytest.param(each, marks=THOROUGH) for each in ("heat", "gemm"))]
)
def test_sample_on_two_ranks(sample, tmp_path):
    builds = Builds(ROOT / f"samples/{sample}.c", need("gcc"), tmp_path, ("--mdh-target=mpi", "-march=native"))
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    [outcome] = builds.compare(["1"], mpirun(2), **ALWAYS)
    assert {line.fields["ranks"] for line in outcome.trace if "steps" in line.fields} == {"2"}
