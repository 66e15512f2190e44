"""A long region gets less code, so that it builds in seconds, and still agrees with the host compiler."""

import re
from pathlib import Path

import pytest

from tests.toolchain import HOSTS, Builds, need

LAPLACIAN = Path(__file__).parents[2] / "benchmarks/kernels/pipelines/local_laplacian.c"
STAGES = 18
CHAIN = f"""
#include <stdio.h>
enum {{ H = 40, W = 37 }};
int {", ".join(f"t{k}[H][W]" for k in range(STAGES + 1))};
#define EACH(rows) for (int y = 0; y < (rows); y++) for (int x = 0; x < W - 1; x++)
static void chain(int made, int read) {{
#pragma mdh temp({", ".join(f"t{k}" for k in range(1, STAGES))})
    {{
        {" ".join(f"EACH(made) t{k}[y][x] = t{k - 1}[y][x] ^ {k};" for k in range(1, STAGES - 1))}
        EACH(made) t{STAGES - 1}[y][x] = t{STAGES - 2}[y][x] * t0[y][x + 1] / 3;
        EACH(read - 1) t{STAGES}[y][x] = t{STAGES - 1}[y][x] - t{STAGES - 1}[y + 1][x];
    }}
}}
int main(void) {{
    for (int made = H; made > 0; made -= 30) {{
        unsigned hash = 0;
        EACH(H) t0[y][x] = y * x + made, t{STAGES - 1}[y][x] = y;
        chain(made, H);
        EACH(H) hash = hash * 31 + t{STAGES}[y][x];
        printf("%u\\n", hash);
    }}
}}
"""


def test_a_long_pipeline_leaves_its_rare_case_to_the_users_loops(tmp_path):
    source = tmp_path / "chain.c"
    source.write_text(CHAIN)
    builds = Builds(source, need(*HOSTS["gcc"]), tmp_path, ("--mdh-strict", "-march=native"))
    (outcome,) = builds.build_and_compare(threads=("2",))
    assert [line.path for line in outcome.trace] == ["openmp", "original"]
    assert "reason=fusion" in outcome.trace[1].details


@pytest.mark.thorough
def test_the_local_laplacian_filter(tmp_path):
    source = tmp_path / "filter.c"
    source.write_text(f"""
#define OMP(x)
#include "{LAPLACIAN}"
#include <stdio.h>
#include <stdlib.h>
static void *room(int floats) {{ return malloc(floats * sizeof(float)); }}
#undef IMAGE
#undef STACK
#define IMAGE(f, sy, sx) room(PART(h, sy) * PART(w, sx))
#define STACK(f, sy, sx) room(TONES * PART(h, sy) * PART(w, sx))
int main(void) {{
    for (int h = 1, w = 3; h < 700; h = 5 * h + 1, w = 4 * w - 1) {{
        float *in = room(3 * h * w), *out = room(3 * h * w);
        double sum = 0;
        for (int i = 0; i < 3 * h * w; i++) in[i] = i * 7919u % 1009 / 1009.f;
        kernel(h, w, 0.2f, 0.9f, (void *)in, (void *)out, room(2 * LAST + 1),
               {", ".join(f"ARRAYS({1 << k}, {2 << k})" for k in range(9))}, LEVEL(512));
        for (int i = 0; i < 3 * h * w; i++) sum += out[i] * (i % 97);
        printf("%a\\n", sum);
    }}
}}
""")
    builds = Builds(source, need(*HOSTS["gcc"]), tmp_path, ("--mdh-strict", "--mdh-exact", "--mdh-report"))
    builds.with_host().succeeded()
    assert len(re.findall(r"^  on \w+:", builds.with_mdhcc().succeeded().stdout, re.MULTILINE)) == 1
    _, threaded = builds.compare()
    assert threaded.trace[-1].threads > 1
