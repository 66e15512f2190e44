"""Arrays get their dimensions, and the guard lets through exactly the memory that the model describes."""

import pytest

from mdhcc.polyhedral.model.dataflow import stores
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Call
from mdhcc.polyhedral.model.memory import Storage
from mdhcc.polyhedral.model.nodes import find
from tests.extraction.kernels import A, B, C, D, Kernel

ONE_LOOP = "for (int i = 0; i < n; i++)"
TWO_LOOPS = "for (int i = 0; i < m; i++) for (int j = 0; j < n; j++)"


def test_overlap_is_tested_to_the_element():
    kernel = Kernel("int n, int *a, const int *b", f"{ONE_LOOP} a[i] = b[i] + b[i + 1];")
    passing = [gap for gap in range(-8, 8) if kernel.run(5, A, A + 4 * gap) is None]
    assert passing == [-8, -7, -6, 5, 6, 7]


def test_an_empty_loop_touches_nothing():
    kernel = Kernel("int m, int n, int *a, const int *b", f"{TWO_LOOPS} a[i] += b[i + 1] * *b;")
    assert [kernel.run(m, n, 0, 0) for m, n in [(0, 5), (5, 0), (-3, -3)]] == [None] * 3


@pytest.mark.parametrize(
    ("body", "is_twin"),
    [
        (f"{TWO_LOOPS} a[i * n + j] = 2 * b[i * n + j];", True),
        (f"{TWO_LOOPS} a[i * n + j] = 2 * b[i * s + j];", True),
        (
            "for (int i = 0; i < m; i++) { int t = 0; for (int j = 0; j < n; j++) t += b[i * n + j];"
            "for (int j = 0; j < n; j++) a[i * n + j] = b[i * n + j] - t; }",
            True,
        ),
        (f"{TWO_LOOPS} a[i * n + j] = b[j * n + i];", False),
        (f"{TWO_LOOPS} a[i] += b[i];", False),
        (f"{TWO_LOOPS} a[i + j] += b[i + j];", False),
    ],
)
def test_only_element_wise_arrays_may_be_the_same(body, is_twin):
    kernel = Kernel("int m, int n, int s, int *a, const int *b", body)
    assert kernel.run(4, 4, 4, A, A) == (None if is_twin else "overlap")
    assert kernel.run(4, 4, 4, A, A + 4) == "overlap"


def test_twins_need_equal_strides():
    kernel = Kernel("int m, int n, int s, int *a, const int *b", f"{TWO_LOOPS} a[i * n + j] = b[i * s + j];")
    assert kernel.run(4, 4, 5, A, A) == "overlap"


@pytest.mark.parametrize(
    ("subscript", "element"),
    [
        ("i * s + j", "a[i][j]"),
        ("(i + 1) * (n + 2) + j + 1", "a[i + 1][j + 1]"),
        ("i * n + n - 1 - j", "a[i][n - j - 1]"),
        ("(m - 1 - i) * n + j", "a[m - i - 1][j]"),
        ("(i * n + j) * 3 + 2", "a[i][3*j + 2]"),
        ("j * m + i", "a[j][i]"),
        ("i * 100 + j + 1", "a[i][j + 1]"),
        ("2 * i + j", "a[2*i + j]"),
    ],
)
def test_a_flat_subscript_is_split(subscript, element):
    kernel = Kernel("int m, int n, int s, int *a", f"{TWO_LOOPS} a[{subscript}] += i;")
    assert kernel.elements == {element}
    assert kernel.run(3, 4, 6, A) is None


def test_rows_must_fit_their_stride():
    kernel = Kernel("int m, int n, int s, int *a", f"{TWO_LOOPS} a[i * s + j] += i;")
    assert [s for s in range(-6, 7) if kernel.run(3, 4, s, A) == "stride"] == [-3, -2, -1, 0, 1, 2, 3]
    assert kernel.run(1, 4, 0, A) is None


def test_strides_may_come_in_any_order():
    kernel = Kernel("int m, int n, int r, int s, int *a", f"{TWO_LOOPS} a[i * r + j * s] += i;")
    strides = [(4, 1), (1, 3), (-8, 2), (1, 2), (3, 1), (5, 5)]
    assert [kernel.run(3, 4, r, s, A) for r, s in strides] == [None] * 3 + ["stride"] * 3


def test_declared_rows_are_tested_too():
    kernel = Kernel("int m, int n, int (*a)[5]", f"{TWO_LOOPS} a[i][j] += i;")
    assert [kernel.run(m, n, A) for m, n in [(3, 5), (3, 6), (1, 15)]] == [None, "stride", None]


def test_an_offset_beyond_64_bits_fails_the_guard():
    kernel = Kernel("long m, int n, long s, int *a, const int *b", f"{TWO_LOOPS} if (b[j] > 9) a[i * s + j] = 0;")
    assert [kernel.run(5, 3, s, A, B) for s in (2**61, 3)] == ["wrap", None]


def test_the_fields_of_a_struct_are_apart():
    kernel = Kernel(
        "int m, int n, struct body *p",
        f"{TWO_LOOPS} p[i].force += p[j].x[0] - p[i].x[1];",
        before="struct body { int x[2]; int force; };",
    )
    assert len({element.rpartition("[")[2] for element in kernel.elements}) > 1
    assert kernel.run(4, 4, A) is None


def test_bytes_and_words_of_one_array_share_cells():
    kernel = Kernel("int n, int *a", f"{ONE_LOOP} {{ a[i] += 256; ((char *)a)[i] += 1; }}")
    assert kernel.run(9, A) is None


def test_elements_that_overlap_in_part_are_refused():
    with pytest.raises(UnmodelledError, match="elements of 'a' overlap in part"):
        Kernel("int n, char *a", f"{ONE_LOOP} *(int *)(a + i) += 1;")


MATRIX = "struct matrix { int n; int scale; int *data; };"


def test_invariant_loads_move_into_the_guard():
    kernel = Kernel(
        "int m, struct matrix *p",
        "for (int i = 0; i < m; i++) for (int j = 0; j < p->n; j++) p->data[i * p->n + j] *= p->scale;",
        before=MATRIX,
    )
    assert kernel.elements == {"p.data[i][j]"}
    assert kernel.run(3, B, memory=[(B, "iiq", 4, 2, A)]) is None
    assert kernel.run(3, B, memory=[(B, "iiq", 4, 2, B - 8)]) == "overlap"
    assert kernel.run(0, 0) is None


@pytest.mark.parametrize("statement", ["if (b[i] > 9) a[i] = *p;", "if (p) a[i] = *p;", "if (i > 5) a[i] = *p / d;"])
def test_the_guard_reads_only_what_the_loops_would(statement):
    kernel = Kernel("int n, int d, int *a, const int *b, const int *p", f"{ONE_LOOP} {statement}")
    assert kernel.run(6, 0, A, B, 0) is None
    assert kernel.run(9, 2, A, B, C) is None


@pytest.mark.parametrize("statement", ["a[i] += a[3];", "{ int t = a[0]; a[0] = t + i; }", "a[b[i]] += *c;"])
def test_a_load_that_may_change_stays_in_the_loop(statement):
    kernel = Kernel("int n, int *a, const int *b, const int *c", f"{ONE_LOOP} {statement}")
    assert kernel.run(30, A, B, A + 8) is None


def test_invariant_work_moves_into_the_guard():
    body = f"{ONE_LOOP} {{ double root = sqrt(n); a[i] = root * i; }}"
    kernel = Kernel("int n, int *a", body, before="double sqrt(double);")
    assert not find(kernel.scop.body, Call)
    assert [kernel.run(n, A) for n in (-1, 9)] == [None, None]


def test_an_indirect_subscript_has_unknown_reach():
    kernel = Kernel("int n, int *a, const int *b, const int *c", f"{ONE_LOOP} a[i] = b[c[i]];", slots="(++)")
    assert (kernel.array("a").storage, kernel.array("b").storage) == (Storage.SHARED, Storage.UNKNOWN)
    assert [kernel.run(9, A, b, C) for b in (B, A)] == [None, "overlap"]


@pytest.mark.parametrize(
    "statement", ["a[k & 7]++;", "if (k >= 0 && k < 8) a[k]++;", "a[k < 0 ? 0 : k > 7 ? 7 : k]++;"]
)
def test_masks_tests_and_clamps_bound_data(statement):
    kernel = Kernel("int n, int *a, const int *b", f"{ONE_LOOP} {{ int k = b[i]; {statement} }}")
    assert kernel.array("a").storage is Storage.SHARED
    assert [kernel.run(9, A, A + 4 * gap) for gap in (7, 8)] == ["overlap", None]


def rows(table, starts):
    return table, f"{len(starts)}q", *starts


@pytest.mark.parametrize("statement", ["a[i][j] += b[i][j];", "{ int *row = a[i]; row[j] += b[i][j]; }"])
@pytest.mark.parametrize(
    ("written", "read", "outcome"),
    [
        ((0, 4, 8), (12, 16, 20), None),
        ((12, 16, 20), (0, 0, 0), None),
        ((0, 8, 16), (4, 12, 20), None),
        ((16, 0, 8), (20, 12, 4), None),
        ((0, 4, 7), (12, 16, 20), "overlap"),
        ((8, 0, 8), (12, 16, 20), "overlap"),
        ((0, 8, 16), (4, 12, 19), "overlap"),
        ((16, 0, 8), (20, 13, 4), "overlap"),
    ],
)
def test_row_pointers_are_tested_row_by_row(statement, written, read, outcome):
    kernel = Kernel("int m, int n, int **a, int **b", f"{TWO_LOOPS} {statement}")
    assert kernel.elements >= {"a[i][j]", "b[i][j]"}
    memory = [rows(C, [A + 4 * start for start in written]), rows(D, [A + 4 * start for start in read])]
    assert kernel.run(3, 4, C, D, memory=memory) == outcome
    assert kernel.run(3, 0, 0 if "row" not in statement else C, 0, memory=memory) is None


def test_pointers_that_data_swap_may_be_anything():
    body = f"for (int t = 0; t < 3; t++) {{ {ONE_LOOP} a[i] = b[i] + b[i + 1]; int *c = a; if (*c) a = b, b = c; }}"
    kernel = Kernel("int n, int *a, int *b", body, after=["a"])
    assert kernel.array("a").storage is Storage.UNKNOWN
    assert [kernel.run(6, A, b) for b in (B, A + 4)] == [None, None]


def test_a_local_array_is_no_concern_of_the_guard():
    body = f"{ONE_LOOP} {{ int t[i + 1]; for (int j = 0; j <= i; j++) t[j] = b[j]; a[i] = t[i / 2]; }}"
    kernel = Kernel("int n, int *a, const int *b", body)
    assert kernel.array("t").storage is Storage.LOCAL
    assert [kernel.run(n, A, B) for n in (0, 7)] == [None, None]


def test_a_pointer_that_may_lead_to_a_local_array_is_refused():
    with pytest.raises(UnmodelledError, match="array 't'"):
        Kernel("int n, int *a", f"{ONE_LOOP} {{ int t[40]; t[i] = 1; int *p = a[i] ? t : a; p[i] = 2; a[i] = t[i]; }}")


@pytest.mark.parametrize(
    ("statement", "is_readable"),
    [
        ("if (a[i]) a[i] = table[i];", True),
        ("a[i] = table[i] > 2 ? table[i] : 0;", True),
        ("if (a[i]) a[i] = table[i + 50];", False),
        ("if (a[i] && i < 50) a[i] = table[i];", False),
        ("if (a[i]) a[i] = table[a[i]];", False),
    ],
)
def test_readable_means_valid_whatever_the_conditions(statement, is_readable):
    kernel = Kernel("int n, int *a", f"{ONE_LOOP} {statement}", before="int table[50];")
    assert kernel.array("table").readable == is_readable


def test_an_array_used_only_under_a_condition_may_be_null():
    kernel = Kernel("int n, int *a, const int *b", f"{ONE_LOOP} if (a[i] > 9) a[i] = b[i];")
    assert not kernel.array("b").readable
    assert kernel.run(9, A, 0) is None


@pytest.mark.parametrize("extent", ["8", "m"])
def test_a_parameter_is_readable_as_far_as_it_is_declared(extent):
    kernel = Kernel(f"int m, int n, int *a, const int b[{extent}]", f"{ONE_LOOP} if (a[i] > 9) a[i] = b[i];")
    assert kernel.array("b").readable
    outcomes = [kernel.run(8, n, A, b) for n, b in [(8, B), (9, B), (8, 0), (0, 0)]]
    assert outcomes == [None, "extent", "extent", None]


def test_a_parameter_s_extent_bounds_no_footprint():
    kernel = Kernel("int n, int *a, const int b[4], const int *c", f"{ONE_LOOP} a[i] = b[c[i]];")
    assert kernel.array("b").storage is Storage.UNKNOWN


def test_a_padding_test_keeps_a_strided_subscript_whole():
    body = f"{TWO_LOOPS} if (i * s + j - 1 >= 0 && i * s + j - 1 < 9) a[i * s + j - 1] += j;"
    kernel = Kernel("int m, int n, int s, int *a", body)
    assert [kernel.run(4, 3, s, A) for s in (1, 2, 3)] == [None] * 3


@pytest.mark.parametrize(("step", "size"), [("2", "2"), ("2", "3"), ("s", "3"), ("s", "s"), ("s", "k")])
@pytest.mark.parametrize("element", ["a[ROW][j]", "flat[(ROW) * n + j]"])
def test_a_window_over_what_the_region_writes_gives_no_stride(step, size, element):
    whole, window = (element.replace("ROW", row) for row in ("i", f"{step} * i + r"))
    pooling = f"for (int i = 0; i < p; i++) for (int j = 0; j < n; j++) for (int r = 0; r < {size}; r++)"
    body = f"{{ {TWO_LOOPS} {whole} = i; {pooling} b[i * n + j] += {window}; }}"
    kernel = Kernel("int m, int n, int p, int s, int k, int (*a)[n], int *flat, int *b", body)
    assert kernel.run(7, 3, 3, 2, 3, A, B, C) is None


@pytest.mark.parametrize(
    "columns",
    [
        "for (int j = 1 + (i + c) % 2; j < m - 1; j += 2)",
        "for (int j = 2 - ((i ^ c) & 1); j <= m - 2; j += 2)",
        "for (int j = i % 2 == c ? 1 : 2; j < m - 1; j += 2)",
        "for (int j = m - 2 - (i + c) % 2; j > 0; j -= 2)",
        "for (int j = 1 + (i + c) % 3; j < m - 1; j += 3)",
        "for (int j = 1; j < m - 1; j++) if ((i + j) % 2 == c)",
    ],
)
def test_a_coloured_sweep_stays_in_its_rows_whatever_their_length(columns):
    update = "a[i * m + j] += a[(i - 1) * m + j] + a[i * m + j - 1] + a[i * m + j + 1];"
    kernel = Kernel(
        "int n, int m, int *a", f"for (int c = 0; c < 2; c++) for (int i = 1; i < n; i++) {columns} {update}"
    )
    assert len(next(iter(stores(kernel.scop.body))).subscripts) == 2
    assert [kernel.run(4, m, A) for m in range(9)] == [None] * 9
