"""Whatever the cost model may pick is right, and can be pasted from the report."""

import random
from dataclasses import replace

import pytest

from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.commands.spelling import spell
from mdhcc.polyhedral.machine import AVX512
from mdhcc.polyhedral.nests import nest_at
from mdhcc.polyhedral.strategies.candidates import candidates, threaded
from mdhcc.polyhedral.strategies.profile import Profile
from mdhcc.polyhedral.strategies.sizes import Sizes
from tests.analysis.regions import host_macros
from tests.properties.test_random_nests import HERE as DRIVER
from tests.properties.test_random_nests import WIDEST
from tests.toolchain import HOSTS, Builds, need

KERNEL = """void kernel{number}(int m, int n, int p, const float *A, const float *B, float *C) {{
#pragma mdh {clause}
for (int i = 0; i < m; ++i) {nest}
}}
"""
MAIN = """static void run(const int *sizes) {{
    int m = sizes[0], n = sizes[1], p = sizes[2];
    ARRAY(float, A, m * p, 3, WHOLE);
    ARRAY(float, B, n * p, 3, WHOLE);
    ARRAY(float, C, m * n, 3, WHOLE);
    {calls}
}}
static const int runs[][3] = {{
    {{1, 1, 1}}, {{2, 3, 5}}, {{5, 17, 16}}, {{13, 33, 9}}, {{25, 70, 300}}, {{9, 530, 1030}}}};
MAIN(runs)
"""
COLUMNS = "for (int j = 0; j < n; ++j) "
NESTS = {
    "product": COLUMNS + "for (int k = 0; k < p; ++k) C[i * n + j] += A[k * m + i] * B[k * n + j];",
    "scaled": COLUMNS
    + """{ float s = 1; for (int k = 0; k < p; ++k) s += A[i * p + k] * B[j * p + k];
        C[i * n + j] = 2 * s - C[i * n + j]; }""",
    "nearest": """{ float best = 1e9f; int at = -1; for (int j = 0; j < n; ++j) { float d = 0;
        for (int k = 0; k < p; ++k) d += (A[i * p + k] - B[j * p + k]) * (A[i * p + k] - B[j * p + k]);
        if (d < best) best = d, at = j; } C[i] = at; }""",
}
DRAWN = 8


def schedules_of(nest):
    source = KERNEL.format(number=0, clause="", nest=nest)
    (region,) = regions('# 1 "case.c"\n' + source, host_macros())
    scop = analyse(extract(region.outcome))
    found = nest_at(scop.body[-1])
    profile = Profile(found, Sizes(found.outer[0]), AVX512, scop.twins, exact=False)
    every = [replace(each, parallel=names) for each in candidates(profile) for names in threaded(profile)]
    return [spell(schedule) for schedule in random.Random(0).sample(every, DRAWN)]


@pytest.mark.parametrize("name", NESTS)
def test_candidates_agree_with_the_host_compiler(name, tmp_path):
    clauses = [f"schedule({text})" for text in schedules_of(NESTS[name])]
    kernels = (KERNEL.format(number=number, clause=clause, nest=NESTS[name]) for number, clause in enumerate(clauses))
    calls = " ".join(f"kernel{number}(m, n, p, A, B, C); DIGEST(C);" for number in range(DRAWN))
    source = tmp_path / "candidates.c"
    source.write_text('#include "driver.h"\n' + "".join(kernels) + MAIN.format(calls=calls))
    builds = Builds(source, need(*HOSTS["gcc"]), tmp_path, (*WIDEST, "--mdh-strict", f"-I{DRIVER}"))
    assert {line.path for outcome in builds.build_and_compare() for line in outcome.trace} == {"openmp"}
