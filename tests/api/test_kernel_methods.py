"""Reports, schedules, tuning and exports, for each kind of kernel."""

import json
import multiprocessing
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mdhcc
from mdhcc import md_hom, view
from tests.toolchain import need, run

SOURCE = """#include <stddef.h>
typedef struct { size_t m, n; } Shape;
void rows(Shape s, const double *x, double *y)
{
#pragma mdh
    for (size_t i = 0; i < s.m; ++i)
        for (size_t j = 0; j < s.n; ++j)
            y[i] += x[i * s.n + j];
}
void clear(double y[4])
{
#pragma mdh
    for (int i = 0; i < 4; ++i)
        y[i] = 0;
}"""
X = np.arange(120.0 * 130).reshape(120, 130)
MAIN = """#include <stdio.h>
#include "sums.h"
int main(void) { double x[] = {1, 2, 3, 4, 5, 6}, y[2] = {0}; CALL; printf("%g %g", y[0], y[1]); }"""


def made(kind, flags=()):
    """A kernel that sums rows, its arguments, and a call of it."""
    if kind == "compile":
        y = np.zeros(len(X))
        return mdhcc.compile(SOURCE, flags=flags).rows, (X.shape, X, y), lambda f: f(X.shape, X, z := y.copy()) or z
    rows = md_hom(lambda x: x, ["++", "+"]) @ view(x=lambda i, j: (i, j))
    return (rows if kind == "md_hom" else mdhcc.Contraction("ij->i")).using(flags=flags), (X,), lambda f: f(X)


KINDS = pytest.mark.parametrize("kind", ["compile", "md_hom", "einsum"])


@KINDS
def test_a_schedule_is_followed_reported_and_pickled(kind):
    kernel, _, call = made(kind)
    scheduled = pickle.loads(pickle.dumps(kernel.schedule("tile(i:7); parallel(i)")))
    assert_allclose(call(scheduled), X.sum(1))
    assert "i:7" in scheduled.report()
    assert len(json.loads(scheduled.report(format="json"))["regions"]) == 1
    assert scheduled._repr_html_().startswith('<iframe sandbox srcdoc="&lt;')
    with pytest.raises(mdhcc.CompileError, match="no loop 'z'"):
        call(kernel.schedule("parallel(z)"))


@KINDS
def test_tuning_leaves_a_record_and_the_arguments(kind, tmp_path):
    kernel, arguments, call = made(kind, [f"--mdh-tuning={tmp_path / 'records.json'}"])
    kernel.tune(*arguments, seconds=1)
    assert kind != "compile" or not arguments[2].any()
    assert_allclose(call(kernel), X.sum(1))
    assert "tuned on" in kernel.report()


def tuned_report(records):
    kernel, arguments, _ = made("einsum", [f"--mdh-tuning={records}"])
    kernel.tune(*arguments, seconds=0.1)
    return kernel.report()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_pools_worker_may_tune(tmp_path):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert "tuned on" in pool.apply_async(tuned_report, [tmp_path / "records.json"]).get(120)


def test_the_text_that_records_depend_on_stays():
    product = md_hom(lambda a, b: a * b + 1, ["++", "+"]) @ view(A=lambda i, k: (i, k), x=lambda i, k: 2 * k)
    recipe = product._recipe_for((np.ones((3, 4), "f", "F"), np.ones(14)[::2]), {})
    assert recipe.stated.region.text.splitlines() == [
        "result0[i] = md_hom((x0, x1) {x2 = multiply(x0, x1); x3 = constant(('int', '1')); x4 = add(x2, x3); x4}, "
        "(i: ++, k: +)) o view(A[i, k], x[2*k])",
        "A: float32[3, 4], order [1, 0]",
        "x: float64[7], strides [16]",
        "result0: float64[3], order [0]",
    ]


@pytest.mark.parametrize(
    ("kind", "options", "call"),
    [
        ("compile", {}, "rows((Shape){2, 3}, x, y)"),
        ("md_hom", {"any_size": True}, "sums(2, 3, x, y)"),
        ("einsum", {"name": "two_rows"}, "two_rows(x, y)"),
    ],
)
def test_an_export_builds_with_the_host_alone(kind, options, call, tmp_path):
    examples = {"compile": (), "md_hom": (X,), "einsum": (np.ones((2, 3)),)}[kind]
    made(kind)[0].export(tmp_path / "sums.c", *examples, **options)
    (tmp_path / "main.c").write_text(MAIN.replace("CALL", call))
    run([need("gcc"), "-O2", "-fopenmp", "-Wall", "-Werror", "main.c", "sums.c", "-lm"], tmp_path).succeeded()
    assert run([tmp_path / "a.out"], tmp_path).stdout == "6 15"


def test_an_export_overwrites_no_source_and_takes_no_odd_name(tmp_path):
    (source := tmp_path / "own.c").write_text(SOURCE)
    with pytest.raises(ValueError, match="would overwrite"):
        mdhcc.compile(source).export(source)
    with pytest.raises(ValueError, match="cannot be the name"):
        made("einsum")[0].export(tmp_path / "a b.c", X)
    assert [*tmp_path.iterdir()] == [source]
