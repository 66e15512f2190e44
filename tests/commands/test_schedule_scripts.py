"""What the commands of a `schedule(...)` clause build, and what they refuse."""

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.commands.script import scheduled_nests
from mdhcc.polyhedral.commands.spelling import spell
from mdhcc.polyhedral.model.diagnostics import SourceError
from tests.analysis.regions import modelled

I, J, K = (f"for (int {c} = 1; {c} < {size}; {c}++)" for c, size in zip("ijk", "mnp", strict=True))  # noqa: E741
PRODUCT = f"{I} {J} {K} C[i][j] += A[i][k] * B[k][j];"
DOTS = f"{I} {J} {{ float r = 0; {K} r += A[i][k] * B[j][k]; C[i][j] = r; }}"
WAVE = f"{I} {J} A[i][j] = A[i - 1][j + 1] + 1;"
SWEEP = f"{I} {J} A[i][j] = A[i - 1][j] + A[i][j - 1];"
TOTAL = f"{I} {J} s += A[i][j];"
SEARCH = f"{I} {J} if (A[i][j] > s) s = A[i][j], u = i, v = j;"
TWO = f"{{ {I} x[i] = 0; {J} y[j] = x[j]; }}"


def _schedules(code, commands, clause=""):
    scop = analyse(modelled(code, f"{clause} schedule({commands})"))
    return [each.versions[0].schedule for each in scheduled_nests(scop, scop.clauses.schedule).values()]


@pytest.mark.parametrize(
    ("code", "commands", "spelt"),
    [
        (PRODUCT, "serial()", "order(i, j, k)"),
        (PRODUCT, "parallel(i, j); serial(i)", "order(i, j, k); parallel(j)"),
        (PRODUCT, "tile(j:32, i:64); tile(k:8)", "order(i:64, j:32, i, j, k:8, k)"),
        (PRODUCT, "tile(i:64, k:64); tile(i:8); interchange(i:64, k:64)", "order(k:64, i:64, i:8, i, j, k)"),
        (
            PRODUCT,
            "interchange(j, k); vectorize(j); unroll(i:4, j:2)",
            "order(i, k, j); vectorize(j); unroll(i:4, j:2)",
        ),
        (PRODUCT, "order(k:9, j, i, k); pack(B:k:9, A:i)", "order(k:9, j, i, k); pack(B:k:9, A:i)"),
        (PRODUCT, "pack(B); parallel(k)", "order(i, j, k); parallel(k); pack(B)"),
        (PRODUCT, "order(k, j)", "order(k, j)"),
        (DOTS, "interchange(j, k)", "order(i, k:1, j, k)"),
        (DOTS, "tile(i:8, k:8); vectorize(k)", "order(i:8, k:8, i, j, k); vectorize(k)"),
        (WAVE, "parallel(j); tile(j:4)", "order(j:4, j); parallel(j)"),
        (WAVE, "tile(i:4); vectorize(j)", "order(i:4, i, j); vectorize(j)"),
        (WAVE, "tile(i:4, j:4); skew(i, j:1)", "order(i:4, j:4, i, j); skew(i, j:1)"),
        (WAVE, "skew(i, j:1); interchange(i, j)", "order(j, i); skew(i, j:1)"),
        (SWEEP, "skew(i, j:1); interchange(i, j); parallel(i)", "order(j, i); skew(i, j:1); parallel(i)"),
        (SWEEP, "unroll(j:4)", "order(j); unroll(j:4)"),
        (TOTAL, "interchange(i, j); parallel(i)", "order(j, i); parallel(i)"),
        (SEARCH, "tile(i:4); parallel(i); vectorize(j)", "order(i:4, i, j); parallel(i); vectorize(j)"),
        (TWO, "parallel(i); vectorize(j)", "order(i); parallel(i); order(j); vectorize(j)"),
    ],
)
def test_a_schedule_is_spelt_so_that_it_can_be_pasted_back(code, commands, spelt):
    found = _schedules(code, commands)
    assert "; ".join(map(spell, found)) == spelt
    assert _schedules(code, spelt) == found


@pytest.mark.parametrize(
    ("code", "commands", "message"),
    [
        (WAVE, "interchange(i, j)", "(i=1, j=2) writes A[1][2], which iteration (i=2, j=1) then reads"),
        (WAVE, "tile(i:4, j:4); vectorize(j)", "'tile(i:4, j:4)'"),
        (WAVE, "skew(i, j:-1); interchange(i, j)", "opposite order"),
        (WAVE, "parallel(i)", "different threads"),
        (WAVE, "unroll(i:2)", "lock-step"),
        (SWEEP, "vectorize(j)", "at the same time"),
        (SWEEP, "skew(i, j:1); tile(i:4, j:4); parallel(j)", "different threads"),
        (SEARCH, "interchange(i, j)", "opposite order"),
        (SEARCH, "parallel(j)", "different threads"),
        (SEARCH, "vectorize(i)", "lock-step"),
        (f"{I} {{ s = s * x[i] + 1; y[i] = s; }}", "parallel(i)", "'s'"),
        (f"{I} y[a[i]] = i;", "parallel(i)", "may be the same element"),
        (f"{I} {{ y[i] = y[i - 1]; {K} y[i] += A[i][k]; }}", "tile(i:4, k:4)", "opposite order"),
        (f"{I} for (int j = 0; j < i * i; j++) A[i][j] = 0;", "interchange(i, j)", "not affine"),
        (f"{I} {J} {{ if (A[i][j]) break; y[i]++; }}", "unroll(j:2)", "may be left early"),
        (TWO, "tile(i:4, j:4)", "not in one nest"),
        (PRODUCT, "order(k, i)", "not in one nest"),
        (PRODUCT, "tile(depth:4)", "there is no loop 'depth'"),
        (PRODUCT, "fuse(i, j)", "unknown scheduling command 'fuse'"),
        (PRODUCT, "tile()", "needs arguments"),
        (PRODUCT, "tile(i)", "needs one number"),
        (PRODUCT, "tile(i:0)", "'0' is not a decimal number from 1"),
        (PRODUCT, "tile(i:n)", "'n' is not a decimal number"),
        (PRODUCT, "tile(i:4); tile(i:8)", "would be i:4, i:8, i"),
        (PRODUCT, "tile(i:4); order(i, j, k)", "leaves out 'i:4'"),
        (PRODUCT, "order(i, j, j, k)", "would be j, j"),
        (PRODUCT, "interchange(i)", "takes 2 arguments"),
        (PRODUCT, "interchange(i:4, j)", "no level 'i:4'"),
        (PRODUCT, "parallel(i:2)", "takes no number"),
        (PRODUCT, "vectorize(i); vectorize(j)", "already run along 'i'"),
        (PRODUCT, "unroll(i:64, j:64)", "more than 256 copies"),
        (PRODUCT, "unroll(i:2); unroll(i:2)", "unrolled twice"),
        (PRODUCT, "skew(j, i:1)", "'i' is not inside 'j'"),
        (PRODUCT, "skew(i, j:1); pack(B)", "the nest is skewed"),
        (PRODUCT, "pack(C)", "'C' is not an array that every iteration of the nest reads and none writes"),
    ],
)
def test_refusals(code, commands, message):
    with pytest.raises(SourceError) as error:
        _schedules(code, commands)
    assert message in error.value.message


@pytest.mark.parametrize(("commands", "message"), [("interchange(i, j)", "opposite order"), ("parallel(i)", "'exact'")])
def test_exact_keeps_a_sum_in_order(commands, message):
    assert _schedules(PRODUCT, "order(k:4, j, i, k); parallel(i)", "exact")
    with pytest.raises(SourceError, match=message):
        _schedules(TOTAL, commands, "exact")


def test_a_trusted_slot_counts():
    assert _schedules(f"{I} y[a[i]] = i;", "parallel(i)", "()")
