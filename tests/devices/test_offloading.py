"""What moves between host and device, and what happens where a region cannot go there."""

import json
import re
from pathlib import Path

import pytest

from tests import targets
from tests.toolchain import MDHCC, Builds, need, run

HERE = Path(__file__).parent
MAIN = """
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
enum {{ N = 600 }};
static float A[N][N], B[N][N];
int order[N];
float *flat = B[0];
float *rows[N], *absent;
double complex z[N];
long double wide[N];
int main(int count, char **words) {{
  int n = 99 + count, *links = order + count;
  for (int i = 0; i < N; i++) {{
    order[i] = 200 + i * 7 % 100, rows[i] = A[i];
    for (int j = 0; j < N; j++) A[i][j] = i - j, B[i][j] = i % 5;
  }}
#pragma mdh {clauses}
  for (int i = 0; i < n; i++) {{ {body} }}
  double sum = 0;
  for (int i = 0; i < N * N; i++) sum += A[i / N][i % N] * (i % 11) + B[i / N][i % N];
  printf("%.0f %g %Lg %d\\n", sum, creal(z[5]), wide[5], order[5]);
}}
"""


def built(body, target, folder, clauses=""):
    source = folder / "main.c"
    source.write_text(MAIN.format(body=body, clauses=clauses))
    builds = Builds(source, need("gcc"), folder, target.flags)
    builds.with_host().succeeded()
    return builds.with_mdhcc().succeeded(), builds.compare(threads=["2"])[0].trace


def moved(line):
    return int(re.search(r"\bbytes=(\d+)", line.details)[1])


BLOCK = 100 * 100 * 4


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for (int j = 0; j < n; j++) A[i][j] = B[i + 5][j + 7];", 2 * BLOCK),
        ("for (int j = 0; j < n; j++) A[i][j] += 1;", 2 * BLOCK),
        ("for (int j = 0; j < n; j++) { A[i][j] = 0; for (int k = 0; k < n; k++) A[i][j] += B[k][j]; }", 2 * BLOCK),
        ("A[0][i] = flat[order[i]];", 3 * 400),
        ("A[0][i] = count > 1 ? absent[i] : 1;", 400),
    ],
    ids=["blocks", "in-place", "overwritten-first", "indirect", "null-and-unused"],
)
def test_only_the_footprints_move(body, expected, request, tmp_path):
    _, [line] = built(body, targets.select("sm_80", request), tmp_path)
    assert (line.path, moved(line)) == ("cuda", expected)


@pytest.mark.parametrize(
    ("first", "arrays"), [("work[i][j] = B[i][j];", 2), ("work[i][j] += B[i][j];", 3)], ids=["filled", "updated"]
)
def test_a_temp_array_goes_up_only_if_it_is_read_first_and_never_comes_down(first, arrays, request, tmp_path):
    (tmp_path / "main.c").write_text(f"""#include <stdio.h>
#define EACH for (int i = 0; i < 100; i++) for (int j = 0; j < 100; j++)
int A[100][100], B[100][100], work[100][100];
int main(void) {{
  EACH B[i][j] = i - j, work[i][j] = i;
#pragma mdh temp(work)
  {{
    EACH {first}
    EACH {{ A[i][j] = 0; for (int k = 0; k < 100; k++) A[i][j] += work[i][k] * work[k][j]; }}
  }}
  printf("%d %d\\n", A[3][7], A[99][99]);
}}
""")
    builds = Builds(tmp_path / "main.c", need("gcc"), tmp_path, targets.select("sm_80", request).flags)
    [outcome] = builds.build_and_compare(threads=["2"])
    assert [(line.path, moved(line)) for line in outcome.trace] == [("cuda", arrays * BLOCK)]


def test_a_band_takes_work_items_for_its_width_alone(request, tmp_path):
    body = "for (int j = i < 2 ? 0 : i - 2; j < n && j <= i + 2; j++) A[i][j] += 1;"
    _, [line] = built(body, targets.select("sm_80", request), tmp_path)
    assert int(re.search(r"\bitems=(\d+)", line.details)[1]) < 1000


def test_each_pass_over_a_row_is_a_kernel_with_lanes_along_the_row(request, tmp_path):
    body = "float s = 0; for (int j = 0; j < n; j++) s += B[i][j]; for (int j = 0; j < n; j++) A[i][j] += s;"
    _, [line] = built(body, targets.select("sm_80", request), tmp_path)
    assert "kernels=2" in line.details
    assert int(re.search(r"\bitems=(\d+)", line.details)[1]) >= 100 * 32


def test_a_region_of_a_unit_with_no_device_gets_current_arrays(request, tmp_path):
    (tmp_path / "other.c").write_text(
        "void twice(int n, int *x) {\n#pragma mdh\nfor (int i = 0; i < n; i++) x[i] *= 2; }"
    )
    (tmp_path / "main.c").write_text("""void twice(int, int *);
int main(void) {
  static int x[999];
#pragma mdh data(x)
  {
#pragma mdh
    for (int i = 0; i < 999; i++) x[i] = 10;
    twice(999, x);
  }
  return x[5] != 20;
}""")
    run([MDHCC, "-c", "other.c"], tmp_path).succeeded()
    run([MDHCC, *targets.select("sm_80", request).flags, "main.c", "other.o"], tmp_path).succeeded()
    assert {line.path for line in run(["./a.out"], tmp_path, MDH_TRACE="1").succeeded().trace} == {"cuda", "openmp"}


def test_a_null_array_under_a_condition_on_data_sends_the_region_to_the_cpu(request, tmp_path):
    _, [line] = built("if (order[i] < 0) absent[i] = 1;", targets.select("sm_80", request), tmp_path)
    assert line.path == "openmp"
    assert "reason=footprint" in line.details


@pytest.mark.parametrize(
    ("body", "clauses", "words"),
    [
        ('A[0][i] = strtol("1", 0, 10);', "(++)", "'strtol' exists only on the host"),
        ("order[i] = __builtin_signbit(A[i][5]);", "", "'signbit' differs"),
        ("z[i] += i;", "", "complex"),
        ("wide[i] += i;", "", "long double"),
        ("for (int j = 0; j < n; j++) rows[i][j] += 1;", "", "'rows' is reached through pointers"),
        ("A[0][i] = expf(i % 3);", "exact", "rounds 'expf'"),
        ("links[i + 1] = links[links[i]] % 7;", "target(opencl)", "their own stores to 'links'"),
        ("order[i + 1] = order[i] / 3 + i;", "", "one work-item would do most of the work"),
    ],
    ids=[
        "unseen-function",
        "sign-bit",
        "complex",
        "long-double",
        "row-pointers",
        "exact-libm",
        "own-indices",
        "serial",
    ],
)
def test_an_obstacle_is_a_warning_and_the_cpu_runs_the_region(body, clauses, words, request, tmp_path):
    build, [line] = built(body, targets.select("cpu", request), tmp_path, clauses)
    assert words in build.messages[0].text
    assert build.messages[0].text.endswith("the region runs on the CPU")
    assert line.path == "openmp"


@pytest.mark.parametrize("device", ["cpu", "sm_80"])
def test_a_data_block_moves_each_array_once_each_way(device, request, tmp_path):
    target = targets.select(device, request)
    builds = Builds(HERE.parent / "conformance/region/data_block.c", need("gcc"), tmp_path, target.flags)
    [outcome] = builds.build_and_compare(threads=["2"])
    array = 4 * 1000003
    assert [(line.path, moved(line)) for line in outcome.trace] == [
        (target.path, size) for size in (2 * array, 0, 0, 0, 0, 0, 2 * array)
    ]


def test_the_cpu_sees_current_arrays_inside_a_data_block(request, tmp_path):
    builds = Builds(HERE / "programs/residents.c", need("gcc"), tmp_path, targets.select("sm_80", request).flags)
    [outcome] = builds.build_and_compare(threads=["2"])
    assert {line.path for line in outcome.trace} == {"cuda", "openmp", "original"}


def test_a_large_launch_is_cut_into_slices_that_each_have_their_inputs(request, tmp_path):
    target = targets.select("sm_80", request)
    check = Builds(HERE / "programs/slices.c", need("gcc"), tmp_path, target.flags)
    [outcome] = check.build_and_compare(threads=["2"])
    assert {line.path for line in outcome.trace} == {"cuda"}


def test_indirect_subscripts_lead_nowhere_that_the_loops_would_not_go(request, tmp_path):
    builds = Builds(HERE / "programs/indirect.c", need("gcc"), tmp_path, targets.select("sm_80", request).flags)
    [outcome] = builds.build_and_compare(threads=["2"])
    assert [line.path for line in outcome.trace] == ["cuda", "openmp", "openmp"]
    assert "reason=overlap" in outcome.trace[2].details


def test_the_report_shows_each_kernel(tmp_path):
    options = ["--mdh-target=cuda", "--mdh-device=sm_80", "--mdh-report=json", targets.PLAIN]
    outcome = run([MDHCC, *options, "-fsyntax-only", HERE / "programs/products.c"], tmp_path).succeeded()
    [nest] = json.loads(outcome.stdout)["regions"][0]["machines"]["cuda sm_80"]
    assert nest["md_hom"] == "md_hom(f, (++, ++, +))"
    assert "local(A, B, k:" in nest["versions"][0]["schedule"]
    assert nest["versions"][-1]["when"] == "otherwise"


def reports_of(name, folder):
    """One for each region."""
    options = ["--mdh-target=opencl", "--mdh-device=gpu", "--mdh-report", targets.PLAIN, "-fsyntax-only"]
    return run([MDHCC, *options, HERE / f"programs/{name}.c"], folder).succeeded().stdout.split(": region\n")[1:]


def test_the_report_names_what_makes_each_loop_parallel(tmp_path):
    regions = reports_of("recurrences", tmp_path)
    steps = [set(re.findall(r"on the device, (\w+)", region)) - {"interchange"} for region in regions]
    waves = {"wavefront"}
    assert steps == [waves, {"distribute", "wavefront"}, waves, waves, waves, {"split"}, {"distribute"}]
    assert [re.findall(r"on the device, (\w+)", region) for region in reports_of("scans", tmp_path)] == [["scan"]] * 3


def test_a_pipeline_keeps_its_intermediates_in_local_memory(tmp_path):
    buffers = [
        re.findall(r"'(\w+)' is a buffer of .* in local memory", each) for each in reports_of("pipelines", tmp_path)
    ]
    assert buffers == [["across"], ["flat"], ["mid"], ["flux"]]


@pytest.mark.parametrize(
    ("name", "products"), [("triangles", [1, 1, 1]), ("triangular_sums", [1, 1, 2]), ("scratch", [2, 1])]
)
@pytest.mark.thorough
def test_triangular_products_pass_through_local_memory(name, products, tmp_path):
    kernels = (region.split("    loops ") for region in reports_of(name, tmp_path))
    assert [sum("local(" in kernel for kernel in each) for each in kernels] == products


def test_nests_that_differ_only_in_names_share_their_kernels(request, tmp_path):
    source = tmp_path / "main.c"
    source.write_text("""#include <stdio.h>
int A[600], B[600], x[600], y[600], z[600];
void apply(int m, int n, int p) {
#pragma mdh
  {
    for (int i = 0; i < n; i++)
      for (int k = 0; k < p; k++) y[i] += A[i + n] * (k - x[k]);
#ifndef SINGLE
    for (int row = 0; row < m; row++)
      for (int a = 0; a < n; a++) z[row] += B[row + m] * (a - y[a]);
#endif
  }
}
int main(void) {
  for (int i = 0; i < 600; i++) A[i] = i % 5, B[i] = i % 3, x[i] = i % 7;
  apply(9, 40, 23);
  for (int i = 0; i < 10; i++) printf("%d\\n", z[i]);
}
""")
    flags = targets.select("sm_80", request).flags
    one, both = (
        run([MDHCC, *flags, *own, "--mdh-emit=kernels", source], tmp_path).succeeded().stdout.count("__global__")
        for own in (["-DSINGLE"], [])
    )
    assert one == both > 0
    [outcome] = Builds(source, need("gcc"), tmp_path, flags).build_and_compare(threads=["2"])
    assert [line.path for line in outcome.trace] == ["cuda"]


def test_the_host_waits_only_for_what_steers_it(request, tmp_path):
    """Each variable that it receives would add to the bytes."""
    (tmp_path / "main.c").write_text("""#include <stdio.h>
enum { N = 64 };
unsigned A[N][N], sweeps;
void solve(int n) {
#pragma mdh
  for (int k = 1; k < n; k++) {
    unsigned norm = 1;
    for (int i = 0; i < n; i++) norm += A[k - 1][i] * A[k][i];
    for (int i = 0; i < n; i++) A[k][i] = (A[k][i] + i) * norm;
  }
  unsigned change, done = 0;
#pragma mdh
  do {
    change = 0;
    for (int i = 1; i < n; i++)
      for (int j = 1; j < n; j++) A[i][j] = (A[i][j] + A[i - 1][j] % 9 + A[i][j - 1] % 9) >> 12, change |= A[i][j];
    done++;
  } while (change);
  sweeps = done;
}
int main(void) { solve(N); printf("%u %u\\n", sweeps, A[N - 1][0]); }
""")
    builds = Builds(tmp_path / "main.c", need("gcc"), tmp_path, targets.select("sm_80", request).flags)
    [outcome] = builds.build_and_compare(threads=["2"])
    steps, converges = outcome.trace
    assert "kernels=126" in steps.details
    assert moved(steps) == (64 + 63) * 64 * 4
    assert moved(converges) <= 2 * 64 * 64 * 4 + 8 * int(outcome.stdout.split()[0])
