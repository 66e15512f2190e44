"""The report's schedule, pasted into the directive, gives the same code."""

import json
import re
from pathlib import Path

import pytest

from tests.toolchain import MDHCC, run

ROOT = Path(__file__).parents[2]
SAMPLES = [path for path in sorted(ROOT.glob("samples/**/*.c")) if "#pragma mdh" in path.read_text()]
KERNELS = [path for path in sorted(ROOT.glob("benchmarks/kernels/*/*.c")) if path.parent.name not in ("gpu", "scale")]
IN_CI = {"loops/lu.c", "loops/atax.c", "loops/lstm.c", "loops/seidel2d.c", "spellings/conv_padding_test.c"}
DIRECTIVE = r"(?m)^ *#pragma mdh(?! data)(?:\\\n|.)*"
DEFINES = {
    "dense": ["M=10", "N=500", "K=64", "FIELDS=6", *(f"N{index}=12" for index in "ABCDEFG")],
    "shapes": ["TRANSPOSE_A=0", "TRANSPOSE_B=1"],
}


def _case(path):
    name = f"{path.parent.name}/{path.name}"
    return pytest.param(path, id=name, marks=[] if path in SAMPLES or name in IN_CI else [pytest.mark.thorough])


def _translated(source, folder, flags):
    (folder / "case.c").write_text(source)
    done = run([MDHCC, "--mdh-strict", "--mdh-emit", "--mdh-report=json", *flags, "case.c", "-o", "out.c"], folder)
    assert (done.status, done.stderr) == (0, "")
    code = (folder / "out.c").read_text().partition("#pragma GCC diagnostic pop")[0]
    # A region's key for tuning records, which names its captures, covers its clauses.
    return [region["schedule"] for region in json.loads(done.stdout)["regions"]], re.sub(r'"[0-9a-f]{20}-', '"', code)


def _round_trip(path, folder, *flags):
    defines = ["OMP(...)=", "REAL=float", *DEFINES.get(path.parent.name, ())]
    flags += (f"-I{path.parent}", *(f"-D{each}" for each in defines))
    schedules, code = _translated(path.read_text(), folder, flags)
    waiting = iter(schedules)
    pasted = re.sub(DIRECTIVE, lambda line: f"{line[0]} schedule({next(waiting)})", path.read_text())
    assert "mdh_region0" in code
    again, same = _translated(pasted, folder, flags)
    assert (again, same.splitlines()) == (schedules, code.splitlines())


@pytest.mark.parametrize("path", [*map(_case, SAMPLES + KERNELS)])
def test_for_this_machine(path, tmp_path):
    _round_trip(path, tmp_path, "-march=native")


def test_for_several_machines(tmp_path):
    _round_trip(ROOT / "samples/jacobi.c", tmp_path)
