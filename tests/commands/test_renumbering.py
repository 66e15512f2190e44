"""The loops that `affine`, `reverse`, `shift` and the plain form of `fuse` give, and what they refuse."""

import pytest

from mdhcc.polyhedral.model.dataflow import stores
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import For, If
from tests.analysis.regions import combines
from tests.commands.kernels import COLUMNS, INTERIOR, ROWS, planned

SWEEP = f"{INTERIOR} P[i][j] = P[i - 1][j] + P[i][j - 1];"
WAVE = f"{INTERIOR} P[i][j] = P[i - 1][j + 1] + 1;"
COPY = f"{ROWS} {COLUMNS} P[i][j] = Q[i][j];"
TOTAL = f"{ROWS} {COLUMNS} r[0] += Q[i][j];"
SEARCH = f"{ROWS} {COLUMNS} if (Q[i][j] > u) u = Q[i][j], v = i + j;"
LEFT = f"{ROWS} {COLUMNS} {{ if (P[i][j]) break; P[i][j] = 1; }}"
IMPERFECT = f"{ROWS} {{ r[i] = 0; {COLUMNS} P[i][j] = P[i][j] * r[i]; }}"
RELAXATION = f"{{ {INTERIOR} P[i][j] = C[i + 1][j] + C[i - 1][j]; {INTERIOR} C[i][j] = P[i][j]; }}"


def _loops(code, commands, clause=""):
    scop, _ = planned(code, f"{clause} schedule(only(); {commands})", "float")
    return scop, [f"{loop.counter}: {loop.start} to {loop.stop}" for loop in find(scop.body, For)]


@pytest.mark.parametrize(
    ("code", "commands", "loops", "store"),
    [
        (COPY, "shift(i:-2)", ["i: -2 to m - 2", "j: 0 to n"], "P[i + 2][j]"),
        (COPY, "reverse(j)", ["i: 0 to m", "j: 0 to n"], "P[i][n - j - 1]"),
        (COPY, "affine(j: j + 1, i: -i)", ["j: 1 to n + 1", "i: 1 - m to 1"], "P[-i][j - 1]"),
        (COPY, "affine(j: i, i: j)", ["j: 0 to m", "i: 0 to n"], "P[j][i]"),
        (
            f"{ROWS} for (int j = 0; j <= i; j++) P[i][j] = 0;",
            "affine(j: j, i: i)",
            ["j: 0 to m", "i: j to m"],
            "P[i][j]",
        ),
        (IMPERFECT, "reverse(i); shift(j:1)", ["i: 0 to m", "j: 1 to n + 1"], "P[m - i - 1][j - 1]"),
    ],
)
def test_the_new_loops(code, commands, loops, store):
    scop, found = _loops(code, commands)
    assert found == loops
    assert str(stores(scop.body)[-1]) == store
    assert not find(scop.body, If)


def test_a_wavefronts_inner_loop_is_independent_and_gets_threads():
    scop, plans = planned(SWEEP, "schedule(affine(i: i + j, j: j))")
    assert combines(scop) == "i:serial j:++"
    assert any(version.schedule.parallel == ("j",) for plan in plans for version in plan.versions)


@pytest.mark.parametrize(
    ("code", "commands", "clause"),
    [
        (TOTAL, "affine(j: -j, i: i + j)", ""),
        (TOTAL, "affine(i: i, j: i + j)", "exact"),
        (SEARCH, "affine(i: i + 1, j: j - 2*i)", ""),
        (WAVE, "reverse(j); affine(j: j, i: i)", ""),
        (f"{INTERIOR} {{ P[i][j] = P[i - 1][j] + P[i][j - 1]; u += i; }}", "affine(i: i + j, j: -j)", ""),
        (f"{ROWS} P[row_of[i]][0] = i;", "reverse(i)", "()"),
        (LEFT, "shift(j:1)", ""),
    ],
)
def test_what_does_not_constrain_the_order(code, commands, clause):
    assert _loops(code, commands, clause)


def test_fused_loops_have_no_test_in_the_steady_part():
    scop, loops = _loops(RELAXATION, "shift(i2:1); fuse(i, i2); fuse(j, j2)")
    (steady,) = (loop for loop in find(scop.body, For) if str(loop.counter) == "j")
    assert {"i: 2 to m - 1", "j: 1 to n - 1"} <= set(loops)
    assert [str(store) for store in stores(steady.body)] == ["P[i][j]", "C[i - 1][j]"]
    assert not find(scop.body, If)


def _two(first, second):
    return f"{{ {ROWS} {first} {ROWS} {second} }}"


@pytest.mark.parametrize(
    ("code", "commands", "message"),
    [
        (WAVE, "affine(j: j, i: i)", "(i=1, j=2) writes P[1][2], which iteration (i=2, j=1) then reads"),
        (SWEEP, "affine(i: i - j, j: j)", "opposite order"),
        (SWEEP, "reverse(j)", "(i=1, j=1) writes P[1][1], which iteration (i=1, j=2) then reads"),
        (SEARCH, "affine(j: j, i: i)", "opposite order"),
        (SEARCH, "reverse(i)", "opposite order"),
        (f"{ROWS} u = r[i];", "reverse(i)", "'u'"),
        (f"{ROWS} {COLUMNS} {{ u = 3 * u + 1; P[i][j] = u; }}", "affine(j: j, i: i)", "'u'"),
        (LEFT, "reverse(j)", "may be left early"),
        (LEFT, "affine(j: j, i: i)", "may be left early"),
        (COPY, "affine(i: i + j, j: i - j)", "no integer inverse: only one in 2"),
        (COPY, "affine(i: i + j, j: 2*i + 2*j)", "no integer inverse: several iterations"),
        (COPY, "affine(i: i*j, j: j)", "is not affine"),
        (COPY, "affine(i: i + 99999*j, j: j)", "at most 1024"),
        (COPY, "affine(i: i + 99999999999, j: j)", "and an offset"),
        (COPY, "affine(i: i + n, j: j)", "there is no loop 'n'"),
        (COPY, "affine(i: i / 2, j: j)", "expected a sum"),
        (COPY, "affine(i: i, i: i)", "names a loop twice"),
        (COPY, "affine(i, j)", "a loop and its new value"),
        (COPY, "affine()", "a loop and its new value"),
        (IMPERFECT, "affine(j: j, i: i)", "not perfectly nested"),
        (f"{ROWS} for (int j = 0; j < i * i; j++) P[i][j] = 0;", "affine(j: j, i: i)", "not affine in the counters"),
        (COPY, "shift(i)", "needs one number"),
        (COPY, "shift(i:1, j:1)", "takes 1 argument"),
        (COPY, "shift(i:99999999999)", "is not a decimal number from"),
        (COPY, "shift(depth:1)", "there is no loop 'depth'"),
        (COPY, "reverse(i, j)", "the name of one loop"),
        (RELAXATION, "fuse(i, i2)", "(i=2, j=1) reads C[1][1], which iteration (i2=1, j2=1) then writes"),
        (RELAXATION, "fuse(i, i2)", "put 'shift(i2:1)' before it"),
        (_two("r[i] = i;", "P[i][0] = r[m - 1 - i];"), "fuse(i, i2)", "no 'shift' by a constant"),
        (_two("u += r[i];", "r[i] = u;"), "fuse(i, i2)", "'i' has to be done with 'u' before 'i2' starts"),
        (f"{ROWS} {{ {COLUMNS} r[j] = 1; {COLUMNS} {{ if (r[j]) break; u++; }} }}", "fuse(j, j2)", "may be left early"),
        (_two("r[i] = 1; r[0] = 2;", "r[i] += 1;"), "fuse(i, i2)", "cannot move ahead"),
    ],
)
def test_refusals(code, commands, message):
    with pytest.raises(SourceError) as error:
        _loops(code, commands)
    assert message in error.value.message


@pytest.mark.parametrize(
    ("code", "commands"),
    [
        (TOTAL, "affine(j: j, i: i)"),
        (TOTAL, "reverse(j)"),
        (_two("r[0] += Q[i][0];", "r[0] += Q[i][1];"), "fuse(i, i2)"),
    ],
)
def test_exact_keeps_a_sum_in_order(code, commands):
    assert _loops(code, commands)
    with pytest.raises(SourceError, match="opposite order"):
        _loops(code, commands, "exact")
