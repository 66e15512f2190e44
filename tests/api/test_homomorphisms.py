"""`md_hom` and `view`, against NumPy running the same functions."""

import operator
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mdhcc import md_hom, scan, view
from mdhcc.api import generality, plans

RNG = np.random.default_rng(0)
ROWS = view(x=lambda i, j: (i, j))
PAIRS = view(a=lambda i: i, b=lambda i: i)
ON_ALL = "add multiply minimum maximum less greater_equal not_equal logical_and logical_xor"
ON_INTEGERS = "subtract floor_divide remainder left_shift right_shift bitwise_and bitwise_xor fmin"
ON_FLOATS = "subtract divide fmin fmax copysign hypot arctan2"


def same(x):
    return x


def values(name):
    if (dtype := np.dtype(name)).kind not in "iu":
        return np.array([0, 1, -1, 0.3, -2.5, 100, np.inf, np.nan]).astype(dtype)
    return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, -1, 0, 1, 2, 7, -7, 8, 31, 64]).astype(dtype)


@pytest.mark.parametrize("types", ["? ?", "i1 i1", "u2 u2", "i8 i8", "u4 i2", "f2 f2", "f4 i4", "g f8"])
def test_ufuncs_have_numpys_types_and_values(types):
    a, b = (each.ravel() for each in np.meshgrid(*map(values, types.split()), copy=True))
    kind = np.result_type(a, b).kind
    names = f"{ON_ALL} {ON_FLOATS if kind == 'f' else ON_INTEGERS if kind != 'b' else ''}".split()

    def everything(a, b):
        unary = (abs(a), np.where(a, b, 1), np.logical_not(b), *([-a, a * 3, a / 2.0] if kind != "b" else [~a]))
        return *unary, *(getattr(np, name)(a, b) for name in names)

    with np.errstate(all="ignore"):
        expected = everything(a, b)
    for found, wanted in zip((md_hom(everything, ["++"]) @ PAIRS)(a, b), expected, strict=True):
        assert found.dtype == wanted.dtype
        if wanted.dtype.kind == "f":
            assert_allclose(found, wanted, 4 * np.finfo(wanted.dtype).eps)
        else:
            assert_array_equal(found, wanted)


@pytest.mark.parametrize(
    ("operator", "ufunc", "dtype"),
    [("+", np.add, "i1"), ("*", np.multiply, "c16"), ("max", np.maximum, "f4"), ("&", np.bitwise_and, "u8")],
)
def test_operators_reduce_and_scan(operator, ufunc, dtype):
    x = RNG.uniform(1, 120, (37, 45)).astype(dtype)
    x = x + 1j if dtype == "c16" else x
    assert_allclose((md_hom(same, [operator, "++"]) @ ROWS)(x), ufunc.reduce(x, 0, x.dtype))
    assert_allclose((md_hom(same, ["++", scan(operator)]) @ ROWS)(x), ufunc.accumulate(x, 1, x.dtype))


def test_the_last_dimension_is_reduced_first():
    x = RNG.integers(-99, 99, (300, 40))
    assert (md_hom(same, ["max", "+"]) @ ROWS)(x) == x.sum(1).max()


def test_an_operator_on_structs_need_not_commute():
    def then(f, g):
        return {"scale": f["scale"] * g["scale"], "shift": f["shift"] * g["scale"] + g["shift"]}

    maps = np.zeros(100_000, [("scale", "u8"), ("shift", "u8")])
    maps["scale"], maps["shift"] = RNG.integers(0, 50, (2, len(maps))) * 2 + 1
    expected = 0
    for scale, shift in maps.tolist():
        expected = (expected * scale + shift) % (1 << 64)
    assert (md_hom(same, [then]) @ view(maps=lambda i: i))(maps)["shift"] == expected


def test_views_slide_stride_and_place():
    x, w = RNG.random(41), RNG.random(4)
    convolution = md_hom(np.multiply, ["++", "+"]) @ view(x=lambda i, k: 2 * i + k, w=lambda i, k: k)
    assert_allclose(convolution(x[::-1], w), np.correlate(x[::-1], w)[::2])
    spread = (
        view(y=[lambda i: 3 * i, lambda i: 3 * i + 1]) @ md_hom(lambda x: (x, -x), ["++"]) @ view(x=lambda i: i // 2)
    )
    assert spread(np.array([1, 2])).tolist() == [1, -1, 0, 1, -1, 0, 2, -2, 0, 2, -2]


def test_a_pipeline_is_fused_and_keeps_what_it_is_asked_to():
    across = view(wide=lambda i, j: (i, j)) @ md_hom(np.add, ["++"] * 2)
    across = across @ view(x=[lambda i, j: (i, j), lambda i, j: (i, j + 1)])
    down = md_hom(np.add, ["++"] * 2) @ view(wide=[lambda i, j: (i, j), lambda i, j: (i + 1, j)])
    x = RNG.random((700, 900), np.float32)
    wide = x[:, :-1] + x[:, 1:]
    assert_array_equal((down @ across)(x), wide[:-1] + wide[1:])
    assert "fuse(" in (down @ across).report(x)
    assert_array_equal((down @ across).keeping("wide")(x)[0], wide)


def test_out_may_overlap_an_input_or_have_gaps():
    reverse = md_hom(np.subtract, ["++"]) @ PAIRS
    for _ in range(2):
        x, wide = np.arange(100.0), np.zeros(200)
        assert reverse(x[::-1], 0 * x, out=x) is x
        reverse(x, x[::-1], out=wide[::2])
        assert (x[0], wide[0], wide[1]) == (99, 99, 0)


def test_a_python_number_takes_the_arrays_type():
    scaled = md_hom(np.multiply, ["++"]) @ view(x=lambda i: i, by=lambda i: ())
    assert_array_equal(scaled(np.ones(3, np.float32), by=0.1), np.full(3, 0.1, np.float32), strict=True)


def test_an_operator_widens_the_values():
    length = md_hom(same, [np.hypot]) @ view(x=lambda i: i)
    assert_allclose(length(np.array([1, 1, 1], np.int32)), np.sqrt(3), strict=True)


def test_integers_have_powers_and_compare_with_any_constant():
    def function(x):
        return x**3, x**0, x < 256, x == -1, np.greater(1 << 70, x)

    x = np.array([0, 7, 255], np.uint8)
    for found, wanted in zip((md_hom(function, ["++"]) @ view(x=lambda i: i))(x), function(x), strict=True):
        assert_array_equal(found, wanted, strict=True)


def test_a_long_pipeline_never_counts_on_loops_as_written(tmp_path):
    window = view(x=[lambda i, j: (i, j), lambda i, j: (i + 1, j + 1)])
    step = view(x=lambda i, j: (i, j)) @ md_hom(np.hypot, ["++"] * 2) @ window
    source, _ = reduce(operator.matmul, [step] * 17).export(tmp_path / "steps.c", np.empty((3000, 2000)))
    assert 'return mdh_refused("<md_hom>' not in source.read_text()


def test_an_empty_stage_gives_the_same_once_lengths_are_parameters(monkeypatch):
    monkeypatch.setattr(generality, "MOST_EXACT", 1)
    shifted = view(y=lambda i: i + 1) @ md_hom(np.add, ["++"]) @ view(x=[lambda i: i, lambda i: i + 1])
    count = (md_hom(lambda y: y + 1, ["+"]) @ view(y=lambda i: i)) @ shifted
    assert [count(np.zeros(length)) for length in (5, 4, 1)] == [5, 4, 0]


def test_building_ends_when_shapes_keep_changing():
    sums = md_hom(np.add, ["++", "+"]) @ view(x=[lambda i, j: (i, j), lambda i, j: (i + 1, j)])
    before = plans.library.cache_info().misses
    for rows in range(2, 30):
        x = RNG.random((rows, 5))
        assert_allclose(sums(x), (x[1:] + x[:-1]).sum(1))
    assert plans.library.cache_info().misses - before == 5


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: (md_hom(np.add, ["++"]) @ PAIRS)(np.ones(2), np.ones(3)), ValueError, "'b' has 3 elements"),
        (lambda: (md_hom(same, ["++"] * 2) @ ROWS)(np.ones(2)), ValueError, "'x' has 1 dimensions"),
        (lambda: (md_hom(same, ["++"] * 2) @ ROWS)(np.array([["a"]])), TypeError, "'x' cannot be used"),
        (lambda: (md_hom(same, ["++", "min"]) @ ROWS)(np.ones((2, 0))), ValueError, "'x' leaves 'j' empty"),
        (lambda: (md_hom(same, ["+", "+"]) @ ROWS)(np.ones((2, 2)), out=np.ones(2)), ValueError, "'out' has the"),
        (lambda: (md_hom(same, ["+", "+"]) @ ROWS)(np.ones((2, 2)), out=np.ones((), "f")), TypeError, "'out' must"),
        (lambda: (md_hom(same, ["++"]) @ view(x=lambda i: i - 1))(np.ones(3)), ValueError, "runs from -1"),
        (lambda: (md_hom(same, ["++", "+"]) @ view(x=lambda i, k: i + k))(np.ones(3)), ValueError, "length of 'i'"),
        (lambda: (md_hom(np.sqrt, ["++"] * 2) @ ROWS)(np.ones((1, 1), complex)), TypeError, "numpy.sqrt on complex"),
        (lambda: md_hom(lambda x: x if x > 0 else 0, ["++"] * 2) @ ROWS, TypeError, "numpy.where"),
        (lambda: md_hom(same, ["++"]) @ view(x=lambda i: i * i), TypeError, "index function of 'x'"),
        (lambda: (md_hom(np.add, []) @ view(x=lambda: (), y=lambda: ()))(np.int8(1), 300), ValueError, "'y' is 300"),
        (lambda: md_hom(same, ["-"]), ValueError, "'-' is no combine operator"),
        (lambda: view(y=lambda i, j: j) @ md_hom(same, ["++", "+"]) @ ROWS, ValueError, "is reduced"),
    ],
)
def test_bad_input_is_named(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
