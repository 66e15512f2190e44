"""Stages that down-sample, up-sample or interpolate get the commands that suit them, and compute the same."""

from pathlib import Path

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import AVX2
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.strategies.restructure import restructure
from tests.extraction.kernels import scop_of
from tests.restructuring.random_rows import program
from tests.toolchain import HOSTS, Builds, need
from tests.turns import THOROUGH

PRELUDE = """
#define ROW for (int x = 0; x < n; x++)
#define RGB ROW for (int c = 0; c < 3; c++)
#define HEAVY(j) (a[j] * a[j] / (b[j] + 1) + b[j] * b[j] * b[j])
void kernel(int n, float *restrict a, float *restrict b, float *restrict out, float p[n + 1][3], float q[n][3]) {
"""
SMOOTHED = "ROW out[x] = HEAVY(x) + HEAVY(x + 1) + HEAVY(x + 2);"
DOUBLED = "ROW out[x] = a[x / 2];"
COLOURED = "RGB q[x][c] = p[x][c] + p[x + 1][c];"


def commands(code, directive=""):
    scop = analyse(scop_of(f"{PRELUDE}\n#pragma mdh {directive}\n{code}\n}}"))
    return [str(step) for step in restructure(scop, AVX2)[1]]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (SMOOTHED, ["tabulate(x)"]),
        ("ROW out[x] = a[x] * b[x] + a[x + 1] * b[x + 1];", []),
        (DOUBLED, ["phase(x)"]),
        ("ROW out[x] = a[x >> 3] * (x & 7);", ["phase(x)"]),
        ("ROW out[x] = HEAVY(x / 2) + HEAVY(x / 2 + 1) + HEAVY(x / 2 + 2);", ["phase(x)", "tabulate(x)"]),
        (COLOURED, ["collapse(x)"]),
        ("ROW out[x] = a[(int)(x * 1.5f)];", ["separate(x)"]),
        ("ROW out[x] = a[(int)b[x]];", []),
    ],
)
def test_default_commands_which_can_be_pasted(code, expected):
    assert commands(code) == expected
    assert not expected or commands(code, f"schedule({'; '.join(expected)})") == expected


@pytest.mark.parametrize(
    ("code", "command", "reason"),
    [
        ("ROW out[x] = HEAVY(3 * x) + HEAVY(3 * x + 1) + HEAVY(3 * x + 3);", "tabulate(x)", "share nothing"),
        ("ROW out[x] = HEAVY(x) + (a[x] > 0 ? HEAVY(x + 1) + HEAVY(x + 2) : 0);", "tabulate(x)", "share nothing"),
        (SMOOTHED.replace("out[x]", "a[x]"), "tabulate(x)", "not independent"),
        (SMOOTHED, "phase(x)", "nothing in it divides its counter"),
        (DOUBLED.replace("2", "100"), "phase(x)", "more than 64 iterations"),
        (COLOURED, "phase(x)", "more than assignments"),
        (DOUBLED, "collapse(x)", "constant bounds"),
        (COLOURED.replace("p[x][c]", "p[x][2 - c]"), "collapse(x)", "does not run along contiguous memory"),
        (COLOURED.replace("p[x][c]", "c"), "collapse(x)", "other than in subscripts"),
    ],
)
def test_illegal_commands(code, command, reason):
    with pytest.raises(SourceError, match=reason):
        commands(code, f"schedule({command})")


@pytest.mark.parametrize(
    ("host", "flags"),
    [
        ("gcc", "-march=native"),
        pytest.param("gcc", "-march=native -fsanitize=address,undefined", marks=THOROUGH),
        pytest.param("clang", "-mno-avx", marks=THOROUGH),
    ],
)
def test_the_stages_compute_what_their_loops_do(host, flags, tmp_path):
    source = Path(__file__).with_name("resampling.c")
    builds = Builds(source, need(*HOSTS[host]), tmp_path, (*flags.split(), "--mdh-strict"))
    _, threaded = builds.build_and_compare()
    assert {line.path for line in threaded.trace} == {"openmp"}
    assert any(line.threads > 1 for line in threaded.trace)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(6))
def test_random_rows(seed, tmp_path):
    source = tmp_path / "rows.c"
    source.write_text(program(seed))
    flags = ("-march=native", "--mdh-strict", *["-fsanitize=address"] * (seed % 2))
    (outcome,) = Builds(source, "gcc", tmp_path, flags).build_and_compare(threads=("2",))
    assert any(line.path == "openmp" for line in outcome.trace)
