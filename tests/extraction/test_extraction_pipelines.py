"""What image pipelines need of the model: plain quotients and clamps, and bounds on subscripts that are data."""

from itertools import pairwise, product

import pytest

from mdhcc.polyhedral.model.dataflow import loads
from mdhcc.polyhedral.model.intervals import Range
from mdhcc.polyhedral.model.limits import subscript_bounds
from mdhcc.polyhedral.model.memory import Storage
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import For, Require
from tests.extraction.kernels import A, B, C, Kernel

ONE_LOOP = "for (int i = 0; i < n; i++)"
CLAMPS = """
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
float fminf(float, float), fmaxf(float, float);
static int inside(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }
static int early(int i, int n) { if (i <= 0) return 0; if (i < n) return i; return n - 1; }
"""


def test_a_temp_array_has_no_twin():
    kernel = Kernel("int n, int *a, const int *b", f"{ONE_LOOP} a[i] = 2 * b[i];", slots="temp(a)")
    assert (kernel.run(4, A, A), kernel.run(4, A, B)) == ("overlap", None)


def test_a_halved_size_is_one_stride():
    kernel = Kernel(
        "int h, int w, int *rest, int half[h / 2][w / 2]",
        "{ int rows = h / 2; for (int y = 0; y < rows; y++) for (int x = 0; x < w / 2; x++) half[y][x] = x;"
        "for (int y = 0; y < rows / 2; y++) rest[y] = half[2 * y][0]; }",
    )
    assert kernel.elements == {"half[y][x]", "half[2*y2][0]", "rest[y2]"}
    assert kernel.loops == ["y: 0 .. (h // 2)", "x: 0 .. (w // 2)", "y2: 0 .. (h // 4)"]
    assert [kernel.run(h, w, A, B) for h, w in [(9, 7), (0, 0), (-3, 4)]] == [None, None, "size"]


@pytest.mark.parametrize(
    "loop",
    ["for (int i = 0; i < (n - m) / 2; i++)", "for (int i = m / 2; i < n; i++)", "for (int i = -n / 2; i < 3; i++)"],
)
def test_other_dividends_may_be_negative(loop):
    kernel = Kernel("int m, int n, int *a", f"{loop} a[i + m / 4] = i;")
    assert {kernel.run(m, n, A) for m, n in product((-7, 1, 9), (0, 5))} == {None}


@pytest.mark.parametrize("clamp", ["inside(i - 2, m)", "early(i - 2, m)", "MAX(0, MIN(i - 2, m - 1))"])
def test_a_clamp_is_a_minimum_and_a_maximum(clamp):
    kernel = Kernel("int m, int n, int *a, const int *b", f"{ONE_LOOP} a[i] = b[{clamp}];", before=CLAMPS)
    assert kernel.elements == {"a[i]", "b[max(0, min(i - 2, m - 1))]"}
    assert {kernel.run(m, 7, A, B) for m in (1, 2, 9)} == {None}
    assert kernel.run(-1, 7, A, B) == (None if "MAX" in clamp else "size")


def test_a_stage_that_adds_a_border_reaches_no_further_than_its_image():
    kernel = Kernel(
        "int h, int w, int out[][w + 4], const int in[][w]",
        "for (int y = 0; y < h + 4; y++) for (int x = 0; x < w + 4; x++)"
        "out[y][x] = in[inside(y - 2, h)][inside(x - 2, w)];",
        before=CLAMPS,
    )
    assert [kernel.run(2, 3, A + 4 * gap, A) for gap in (-42, -41, 5, 6)] == [None, "overlap", "overlap", None]


def test_a_clamp_reads_its_upper_limit_only_where_the_program_does():
    body = f"{ONE_LOOP} a[i] = b[i - m < 0 ? 0 : MIN(i - m, last[i])];"
    kernel = Kernel("int m, int n, int *a, const int *b, const unsigned char *last", body, before=CLAMPS)
    assert (kernel.run(9, 7, A, B, 0), kernel.run(2, 7, A, B, C)) == (None, None)


def test_a_clamp_of_values_may_have_its_limits_crossed():
    kernel = Kernel("int m, int n, int *a", f"{ONE_LOOP} a[i] = inside(i - 2, m) + inside(n, m);", before=CLAMPS)
    assert {kernel.run(m, 7, A) for m in (-2, 0, 3)} == {None}


@pytest.mark.parametrize(
    ("table", "body", "bounds"),
    [
        ("t[][8]", "int z = d[i]; a[i] = t[i][z];", ["0 .. n - 1", "0 .. 7"]),
        ("*t", "a[i] = t[inside(i + d[i], m)];", ["0 .. max(0, m - 1)"]),
        ("*t", "int y = inside(i + d[i], m); a[i] = t[y] + y;", ["0 .. max(0, m - 1)"]),
        ("*t", "a[i] = t[MIN(MAX(d[i], 2), 5)];", ["2 .. 5"]),
        ("*t", "int v = MIN(MAX(i - d[i], 2), 5); a[i] = t[v + 1];", ["3 .. 6"]),
        ("*t", "int v = (unsigned char)d[i]; int u = v + (d[i + 1] & 1); a[i] = t[u];", ["0 .. 256"]),
        ("*t", "a[i] = t[i + (signed char)d[i]];", ["-128 .. n + 126"]),
        ("*t", "int v = fminf(fmaxf(d[i] * 1.5f, -2.5f), 7.5f); a[i] = t[v + 2];", ["0 .. 9"]),
        ("*t", "a[i] = t[(int)fminf(d[i] * 1.5f, 7)];", [None]),
        ("*t", "a[i] = t[d[i]];", [None]),
    ],
)
def test_subscripts_that_are_data_have_bounds(table, body, bounds):
    kernel = Kernel(f"int m, int n, int *a, const int *d, const int {table}", f"{ONE_LOOP} {{ {body} }}", before=CLAMPS)
    (element,) = (each for each in loads(kernel.scop.body) if str(each.array) == "t")
    ranges = [Range.of(loop) for loop in find(kernel.scop.body, For)]
    found = [subscript_bounds(element, dimension, ranges) for dimension in range(len(element.subscripts))]
    assert [ends and f"{ends[0]} .. {ends[1]}" for ends in found] == bounds
    assert element.array.storage is (Storage.SHARED if bounds[0] else Storage.UNKNOWN)
    assert kernel.run(6, 5, A, B, C) is None


def test_a_table_keeps_many_arrays_apart_to_the_element():
    names = [f"t{number}" for number in range(9)]
    stages = "".join(f"{ONE_LOOP} {mine}[i] = {theirs}[i + 1];" for theirs, mine in pairwise(["a", *names]))
    parameters = ", ".join(f"int *{name}" for name in ["a", *names, "spare"])
    kernel = Kernel(f"int m, int n, {parameters}", f"{{ {stages} for (int i = 0; i < m; i++) spare[i] = i; }}")
    assert len(find(kernel.scop.guard, Require)) < len(names)
    places = [A + 24 * number for number in range(10)]
    assert kernel.run(5, 5, *places, B) is None
    assert kernel.run(0, 5, *places, A + 8) is None
    for moved in range(1, 9):
        assert kernel.run(5, 5, *places[:moved], places[moved] + 4, *places[moved + 1 :], B) == "overlap"
    passing = [gap for gap in range(-8, 70) if kernel.run(5, 5, *places, A + 4 * gap) is None]
    assert passing == [*range(-8, -3), *range(59, 70)]
