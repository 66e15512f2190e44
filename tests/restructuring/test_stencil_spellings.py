"""A stencil is tiled in time however its buffers and its edges are spelt."""

from pathlib import Path

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import AVX2
from mdhcc.polyhedral.strategies.planning import plan
from mdhcc.polyhedral.strategies.restructure import restructure
from tests.extraction.kernels import scop_of
from tests.toolchain import Builds

MACROS = """
#include <string.h>
#define TIME for (int t = 0; t < steps; t++)
#define POINTS(from) for (int i = from; i < n - from; i++) for (int j = from; j < n - from; j++)
#define STEP(in, out) POINTS(1) (out)[i * n + j] = (in)[(i - 1) * n + j] + (in)[i * n + j + 1];
#define SWAP(x, y) { float *old = x; x = y; y = old; }
"""
SPELLINGS = {
    "swapped": "TIME { STEP(a, b) SWAP(a, b) }",
    "countdown": "while (steps--) { STEP(a, b) SWAP(a, b) }",
    "remainder": "TIME POINTS(1) g[(t + 1) % 2][i][j] = g[t % 2][i - 1][j] + g[t % 2][i][j + 1];",
    "low bit": "TIME POINTS(1) g[!(t & 1)][i][j] = g[t & 1][i - 1][j] + g[t & 1][i][j + 1];",
    "table": "TIME STEP(table[t & 1], table[(t + 1) & 1])",
    "toggle": "TIME { STEP(table[now], table[1 - now]) now ^= 1; }",
    "copied back": "TIME { STEP(a, b) memcpy(a, b, sizeof *a * n * n); }",
    "clamped": "TIME { POINTS(0) b[i*n + j] = a[(i ? i - 1 : 0)*n + j] + a[i*n + (j < n-1 ? j+1 : j)]; SWAP(a, b) }",
    "ring": "TIME { for (int i = 0; i < n; i++) b[i] = a[(i + 1) % n] + a[(i + n - 1) % n]; SWAP(a, b) }",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_spelling_gets_tiles_in_time_and_lanes(name):
    header = "int steps, int n, float *restrict a, float *restrict b, float g[2][n][n], float **table, int now"
    scop = analyse(scop_of(f"{MACROS}\nvoid kernel({header}) {{\n#pragma mdh\n{SPELLINGS[name]}\n}}"))
    tiled, steps = restructure(scop, AVX2)
    assert list(map(str, steps)) == ["diamond(steps)" if name == "countdown" else "diamond(t)"]
    assert all(each.versions[0].schedule.vector for each in plan(tiled, AVX2, 500))


def test_the_tiles_compute_what_the_loops_do(tmp_path):
    builds = Builds(Path(__file__).with_name("stencil_spellings.c"), "gcc", tmp_path, ("-march=native",))
    (outcome,) = builds.build_and_compare(threads=("3",))
    assert {line.path for line in outcome.trace} == {"openmp"}
