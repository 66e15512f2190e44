"""A loop that runs straight through a grid is walked by the rows that the other loops have."""

import pytest

from tests.extraction.kernels import A, B, Kernel

PARAMETERS = "int n, int m, int l, int *a, int *b"
SWEEP = "for (int i = 1; i < n - 1; i++) for (int j = 0; j < m; j++) b[i * m + j] = a[(i - 1) * m + j] + 1;"
PRODUCT = "for (int p = 0; p < n * m; p++) for (int k = 0; k < 2; k++) l += b[p] * k;"
SIZES = [(4, 3, 2), (1, 5, 1), (5, 1, 3), (0, 3, 2), (3, 0, 2)]


def kernel_of(body, **more):
    return Kernel(PARAMETERS, f"{{ {body} }}", before="#include <string.h>\n", **more)


@pytest.mark.parametrize(
    ("flat", "loops"),
    [
        ("memcpy(a, b, sizeof *a * n * m);", ["memcpy_row: 0 .. n", "memcpy: 0 .. m"]),
        ("for (int k = m; k < (n - 1) * m; k++) a[k] = b[k] + k;", ["k_row: 0 .. n - 2", "k: 0 .. m"]),
        ("for (int *p = b; p < b + n * m; p++) l += *p;", ["p_row: 0 .. n", "p: 0 .. m"]),
        ("for (l = 0; l < n * m; l++) b[l] *= 3;", ["l_row: 0 .. n", "l: 0 .. m"]),
        ("\n#pragma mdh (+:l)\nfor (int k = 0; k < n * m; k++) l += b[k];", ["k_row: 0 .. n", "k: 0 .. m"]),
        (PRODUCT, ["p_row: 0 .. n", "p: 0 .. m", "k: 0 .. 2"]),
        ("for (int k = m + 1; k < n * m - 1; k++) l += b[k - m] * b[k + 1];", ["k: m + 1 .. m*n - 1"]),
    ],
)
def test_a_flat_loop_passes_the_guard(flat, loops):
    kernel = kernel_of(SWEEP + flat, after=("l",))
    assert kernel.loops[2:] == loops
    assert [kernel.run(*sizes, A, B) for sizes in SIZES] == [None] * len(SIZES)


def test_a_grid_of_three_dimensions_has_planes():
    sweep = (
        "for (int h = 0; h < l; h++) for (int i = 0; i < n; i++) for (int j = 1; j < m; j++) a[(h*n + i)*m + j] = j;"
    )
    kernel = kernel_of("memset(a, 0, sizeof *a * l * n * m);" + sweep)
    assert kernel.loops[:3] == ["memset_row: 0 .. l", "memset_row2: 0 .. n", "memset: 0 .. m"]
    assert [kernel.run(*sizes, A, B) for sizes in SIZES] == [None] * len(SIZES)


def test_two_negative_sides_make_no_grid():
    kernel = kernel_of(SWEEP + "for (int k = 0; k < n * m; k++) b[k] = k;")
    assert [kernel.run(n, m, 0, A, B) for n, m in [(-2, -3), (-2, 3), (2, -3)]] == ["stride", None, None]


def test_a_loop_that_may_end_early_stays_flat():
    kernel = kernel_of(f"while (l--) {{ {SWEEP} for (int k = 0; k < n * m; k++) if (!b[k]--) break; }}")
    assert kernel.loops[3:] == ["k: 0 .. m*n"]
