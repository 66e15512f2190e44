"""An iteration's tiny arrays become variables."""

import pytest

from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Local
from tests.analysis.regions import analysed, combines


@pytest.mark.parametrize(
    ("body", "loops"),
    [
        ("float r[2]; for (int k = 0; k < 2; k++) r[k] = A[i][k] * k; x[i] = r[0] - r[1];", "i:++"),
        ("float r[3]; for (int k = 0; k < 3; k++) r[k] = k ? r[k - 1] + A[i][k] : 1; x[i] = r[2];", "i:++"),
        (
            "float r[2] = {0}; for (int j = 0; j < m; j++) for (int k = 0; k < 2; k++) r[k] += A[j][i + k];"
            "x[i] = r[0] * r[1];",
            "i:++ j:+",
        ),
        (
            "float r[2], e[2]; for (int k = 0; k < 2; k++) r[k] = y[k], e[k] = z[k];"
            "for (int j = 0; j < 2; j++) for (int k = 0; k < 2; k++) x[i] += r[j] * e[k];",
            "i:++",
        ),
    ],
)
def test_a_tiny_array_becomes_variables(body, loops):
    scop = analysed(f"for (int i = 0; i < n; i++) {{ {body} }}")
    assert (combines(scop), find(scop.body, Local)) == (loops, [])


@pytest.mark.parametrize(
    "body",
    [
        "float r[2] = {y[i], z[i]}; x[i] = r[a[i] & 1];",
        "float r[2] = {1, 2}; for (int k = 0; k < 2; k++) { if (y[k] > 0) break; r[k] = z[i]; } x[i] = r[1];",
        "float r[8]; for (int k = 0; k < 8; k++) r[k] = A[i][k]; x[i] = r[0] - r[7];",
    ],
)
def test_other_local_arrays_stay(body):
    assert find(analysed(f"for (int i = 0; i < n; i++) {{ {body} }}").body, Local)


def test_an_array_that_a_slot_reduces_into_stays():
    inner = "for (int j = 0; j < m; j++) for (int k = 0; k < 2; k++) r[k] += A[j][i + k];"
    code = f"for (int i = 0; i < n; i++) {{ float r[2] = {{0}}; {inner} x[i] = r[0] * r[1]; }}"
    assert combines(analysed(code, "(, +:r[k])")) == "i:++ memset:++ j:+ k:++"
