"""False slots are errors, undecidable ones are trusted, and those that depend on sizes are tested at run time."""

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.model.diagnostics import SourceError
from tests.analysis.interpreter import outcome
from tests.analysis.regions import FIRST_LINE, analysed, combines, modelled

LOOP = "for (int i = 0; i < n; i++) "


@pytest.mark.parametrize(
    ("slots", "body", "message"),
    [
        ("(++)", "y[i + 1] = y[i];", "iteration i=0 writes y[1], which iteration i=1 then reads (when n=2)"),
        ("()", "y[i] = y[i + 50];", "iteration i=0 reads y[50], which iteration i=50 then writes"),
        ("()", "y[0] = x[i];", "iteration i=0 writes y[0], which iteration i=1 then writes"),
        ("()", "s += x[i];", "iteration i=0 updates 's', which iteration i=1 then updates"),
        ("()", "{ y[i] = t; t = x[i]; }", "iteration i=0 writes 't', which iteration i=1 then reads"),
        ("()", "{ if (i < 1) t = x[i]; y[i] = t; }", "iteration i=0 writes 't', which iteration i=1 then reads"),
        ("( , )", "for (int j = 0; j < m; j++) A[i + 1][j] = A[i][j + 1];", "(i=0, j=1) writes A[1][1]"),
        ("( , )", "for (int j = 0; j < m; j++) y[i] += A[i][j];", "loop 'j' are independent in 'y'"),
        ("(+:s)", "{ s += x[i]; t += y[i]; }", "independent in 't'"),
        ("(+:s)", "{ s += x[i]; y[i] = s; }", "only reduce into 's'"),
        ("(+:y[0])", "y[0] += y[i];", "only reduce into 'y[0]'"),
    ],
)
def test_a_false_slot_shows_two_iterations(slots, body, message):
    with pytest.raises(SourceError) as error:
        analyse(modelled(LOOP + body, slots))
    assert message in error.value.message
    assert error.value.location.line == FIRST_LINE - 1


@pytest.mark.parametrize(
    ("slots", "statement", "message"),
    [
        ("(+:u)", "u *= a[i];", "applies '*'"),
        ("(+:s)", "s = 2 * s + x[i];", "applies '*'"),
        ("(+:s)", "s = x[i];", "overwrites"),
        ("(min:s)", "if (x[i] > s) s = x[i];", "applies 'max'"),
        ("(^:c[a[i]])", "c[a[i]] += i;", "applies '+'"),
    ],
)
def test_a_false_operator_shows_the_statement(slots, statement, message):
    with pytest.raises(SourceError) as error:
        analyse(modelled(f"{LOOP}\n{statement}", slots))
    assert message in error.value.message
    assert error.value.location.line == FIRST_LINE + 1


@pytest.mark.parametrize(
    ("slots", "body", "expected"),
    [
        ("()", "y[a[i]] = x[i];", "i:++"),
        ("()", "y[a[i]] += x[i];", "i:++"),
        ("()", "if (a[i]) y[i + 1] = y[i];", "i:++"),
        ("()", "c[i] = unseen(i);", "i:++"),
        ("()", "for (int j = a[i]; j < a[i + 1]; j++) y[j] = x[i];", "i:++ j:++"),
        ("()", "for (int j = 0; j < m; j++) A[i][j] = unseen(j);", "i:++ j:serial"),
        ("(+:u)", "u += unseen(i);", "i:+"),
        ("(&&:u)", "u = u && 6 / a[i];", "i:&&"),
    ],
)
def test_an_undecidable_slot_is_trusted(slots, body, expected):
    assert combines(analyse(modelled(LOOP + body, slots))) == expected


@pytest.mark.parametrize(
    ("slots", "body", "expected"),
    [
        ("(+:c[a[i]])", "c[a[i]] += i;", "i:+"),
        ("()", "if (a[i]) y[0] += x[i];", "i:+"),
        ("()", "if (a[i]) c[u++] = i;", "i:serial"),
        ("()", "{ t = x[i]; y[i] = t; }", "i:last"),
        ("(max:s)", "if (x[i] > s) s = x[i], u = i;", "i:max"),
        ("(||:u)", "if (a[i]) u = 1;", "i:last"),
        ("(+:s)", "{ s += x[i]; s += y[i] * 2.0; }", "i:+"),
        ("(+:u)", "u += x[i] * 0.5f;", "i:serial"),
        ("(scan(+):s)", "{ s += x[i]; y[i] = s; }", "i:serial"),
        ("( , +:y[i])", "{ float r = 0; for (int j = 0; j < m; j++) r += A[i][j]; y[i] = r; }", "i:++ j:+"),
        ("() temp(z)", "{ z[0] = x[i]; y[i] = z[0]; }", "i:serial"),
    ],
)
def test_a_slot_that_is_not_false_gives_the_serial_answer(slots, body, expected):
    assert combines(analysed(LOOP + body, slots)) == expected


def test_a_variable_that_each_iteration_seems_to_set_is_private():
    body = "{ float r = -9; for (int j = 0; j <= m; j++) if (A[i][j] > r) r = A[i][j], p = j; c[i] = p; }"
    assert combines(analysed(LOOP + body, "( , max:r)")) == "i:++ j:max"
    assert combines(analysed(LOOP + body)) == "i:serial j:max"


def test_a_slot_that_holds_for_some_sizes_is_guarded():
    scop = analysed(LOOP + "y[i] = y[i + m] + 1;", "()")
    assert combines(scop) == "i:++"
    assert [m for m in range(7) if outcome(scop, {"m": m, "n": 4}) is None] == [1, 2, 3]
