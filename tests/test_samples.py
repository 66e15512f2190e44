"""What `make demo` runs."""

import re
import sys

import pytest

from tests.toolchain import ROOT, run

DEMO = [sys.executable, ROOT / "samples/demo.py"]
SAMPLES = sorted(source.stem for source in ROOT.glob("samples/*.c"))


@pytest.mark.parametrize("sample", SAMPLES)
def test_sample_agrees_with_cc_on_the_threaded_path(sample, tmp_path):
    outcome = run([*DEMO, sample], tmp_path, OMP_NUM_THREADS="2").succeeded()
    assert re.search(rf"^{sample} .*x +same +openmp threads=2$", outcome.stdout, re.MULTILINE), str(outcome)


def test_demo_fails_if_no_generated_code_runs(tmp_path):
    outcome = run([*DEMO, "jacobi"], tmp_path, MDHCC_FLAGS="--mdh-off")
    assert outcome.status == 1
    assert re.search(r"^jacobi .* same *$", outcome.stdout, re.MULTILINE), str(outcome)
