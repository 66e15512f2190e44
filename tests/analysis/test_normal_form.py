"""However a nest is spelt, it comes out in one shape."""

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.analysis.describe import md_hom, view, why_serial
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Combine, For
from mdhcc.polyhedral.nests import loop_name, nest_at
from tests.analysis.regions import analysed, modelled

I, J, K = (f"for (int {c} = 0; {c} < {size}; {c}++)" for c, size in zip("ijk", "mnp", strict=True))  # noqa: E741
PRODUCT = "C[i][j] += A[i][k] * B[k][j];"


def _nests(scop):
    return [nest_at(loop) for loop in scop.body if isinstance(loop, For)]


def _shape(scop):
    """Each nest's loops, with a bar before the inner ones."""
    groups = (filter(None, (" ".join(map(loop_name, band)) for band in (n.outer, n.inner))) for n in _nests(scop))
    return "; ".join(" | ".join(bands) for bands in groups)


@pytest.mark.parametrize(
    "code",
    [
        f"{I} {J} {K} {PRODUCT}",
        f"{I} {J} {K} {{ float l = A[i][k], r = B[k][j], e = l * r; C[i][j] = C[i][j] + e; }}",
        f"{I} {J} {{ float r = C[i][j]; {K} r += A[i][k] * B[k][j]; C[i][j] = r; }}",
    ],
)
def test_spellings_of_a_matrix_product(code):
    (nest,) = _nests(analysed(code))
    assert (md_hom(nest), view(nest.loops[:1])) == ("md_hom(*, (++, ++, +))", "view(A[i][k], B[k][j]) -> C[i][j]")
    assert not nest.inner


@pytest.mark.parametrize(
    ("code", "shape"),
    [
        (f"{I} {K} {{ float r = alpha * A[i][k]; {J} C[i][j] += r * B[k][j]; }}", "i k j"),
        (f"{I} {{ {J} C[i][j] = 0; {K} {J} {PRODUCT} }}", "i2 j; i k j2"),
        (f"{I} {{ {J} C[i][j] *= s; {K} {{ float r = A[i][k]; {J} C[i][j] += r * B[k][j]; }} }}", "i2 j; i k j2"),
        (f"{I} {J} {{ C[i][j] = 0; {K} {PRODUCT} }}", "i j | k"),
        (f"{I} {{ float r = 0; {J} {{ float e = 0; {K} e += A[i][k] * B[k][j]; r += e; }} y[i] = r; }}", "i | j k"),
        (f"{I} {{ float r = 0; {J} {{ if (j < i) continue; {K} r += B[k][j]; }} y[i] = r; }}", "i | j k"),
        (f"{I} {J} if (j <= i && i - 2 < j) {{ C[i][j] = 0; {K} {PRODUCT} }}", "i j | k"),
        (f"{I} {J} {{ float r = 0; {K} if (k <= i) {{ r += B[k][j]; }} C[i][j] = r; }}", "i j | k"),
        # The load must stay before the stores, and the rows gain nothing from being apart.
        (f"{I} {{ float r = A[i][0]; {J} A[i][j] -= r; }}", "i"),
        (f"{I} {{ {J} C[i][j] = A[i][j]; {J} y[i] += C[i][j]; }}", "i"),
        (f"{I} {{ float r = y[i]; y[i] = 0; {K} {J} C[i][j] += r * B[k][j]; }}", "i | k"),
    ],
)
def test_shapes(code, shape):
    assert _shape(analysed(code)) == shape


def test_exact_keeps_partial_sums_apart():
    code = f"{I} {{ float r = 0; {J} {{ float e = 0; {K} e += B[k][j]; r += e; }} y[i] = r; }}"
    assert _shape(analysed(code, "exact")) == "i | j"


def test_a_partial_sum_stays_apart_from_a_total_that_may_be_minus_zero():
    assert _shape(analysed(f"{J} {{ float e = 0; {K} e += B[k][j]; s += e; }}", awkward=True)) == "j | k"


@pytest.mark.parametrize(("clause", "function"), [("", "*"), ("exact", "f")])
def test_an_invariant_factor_leaves_the_sum_unless_exact(clause, function):
    (nest,) = _nests(analysed(f"{I} {J} {K} C[i][j] += 2 * A[i][k] * B[k][j];", clause))
    assert md_hom(nest) == f"md_hom({function}, (++, ++, +))"


def test_a_long_chain_of_temporaries_stays_small():
    steps = "r = r * r + x[i]; s = s * s + r; t = t * 2 + r;" * 60
    scop = analyse(modelled(f"{I} {{ float r = y[i]; {steps} }}"))
    assert [loop.combine for loop in find(scop.body, For)] == [Combine.SERIAL]


def test_a_loop_with_too_many_accesses_is_left_serial():
    stores = "".join(f"W[i][{column}] = 0;" for column in range(320))
    scop = analyse(modelled(f"{I} {{ {stores} }}", "", "int W[9][320];"))
    (loop,) = find(scop.body, For)
    assert loop.combine is Combine.SERIAL
    assert "too many to compare" in why_serial(loop, scop)


@pytest.mark.parametrize(
    ("code", "directive", "reason"),
    [
        (f"{I} y[i + 1] = y[i];", "", "iteration i=0 writes y[1], which iteration i=1 then reads"),
        (f"{I} {{ t += x[i]; s = s * x[i] + 1; }}", "", "iteration i=0 writes 's', which iteration i=1 then reads"),
        (f"{I} y[a[i]] = i;", "", "may be the same element"),
        (f"{I} {{ s += x[i]; y[i] = s; }}", "(scan(+):s)", "it is a scan"),
        (f"{I} {J} {{ if (A[i][j]) break; y[i]++; }}", "", "it may be left early"),
    ],
)
def test_why_a_loop_is_serial(code, directive, reason):
    scop = analysed(code, directive)
    (loop,) = (loop for loop in find(scop.body, For) if loop.combine is Combine.SERIAL)
    assert reason in why_serial(loop, scop)
