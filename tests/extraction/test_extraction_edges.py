"""Subscripts that clamp or wrap are affine in pieces, and plain in the interior."""

from pathlib import Path

import pytest

from mdhcc.polyhedral.interiors import interior
from mdhcc.polyhedral.model.dataflow import loads
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.intervals import Range
from tests.extraction.kernels import A, B, Kernel
from tests.toolchain import Builds

HELPERS = """
static int clamp(int v, int n) { if (v < 0) return 0; if (v >= n) return n - 1; return v; }
static int wrap(int v, int n) { int r = v % n; return r < 0 ? r + n : r; }
"""


@pytest.mark.parametrize(
    ("counter", "subscript", "refused"),
    [
        ("int", "i > 0 ? i - 1 : 0", ()),
        ("int", "i == n - 1 ? 0 : i + 1", ()),
        ("int", "clamp(i - 2, n)", ()),
        ("int", "(i + 1) % n", ()),
        ("unsigned long", "(i - 1 + n) % n", ()),
        ("int", "(i + 3) % n", (1, 2)),
        ("int", "(i - 1) % n + 1", (1,)),
        ("int", "((i - 2) % n + n) % n", (1, 2)),
        ("int", "wrap(i - 1, n)", (1,)),
        ("int", "(i + n + k) % n", ()),
        ("unsigned", "(i - 1) & (n - 1)", (3, 7)),
    ],
)
def test_a_subscript_is_contiguous_in_the_interior(counter, subscript, refused):
    body = f"for ({counter} i = 0; i < n; i++) for (int k = 0; k < r; k++) a[i] += b[{subscript}];"
    kernel = Kernel("int n, int r, int *a, int *b", body, before=HELPERS)
    outer = kernel.scop.body[0]
    _, inside = interior(outer.body, [Range.of(outer)])
    (load,) = (element for element in loads(inside) if str(element.array) == "b")
    assert load.offset.slope(outer.counter) == index(4)
    assert tuple(n for n in (0, 1, 2, 3, 7, 8) if kernel.run(n, 2, A, B)) == refused


def test_the_generated_code_stays_inside_its_arrays(tmp_path):
    builds = Builds(Path(__file__).with_name("edges.c"), "gcc", tmp_path, ("-march=native",))
    assert {line.path for line in builds.build_and_compare(threads=("2",))[0].trace} == {"openmp"}
