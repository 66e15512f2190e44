"""Which loops are found to be independent, reductions or serial."""

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Reduce
from tests.analysis.interpreter import outcome
from tests.analysis.regions import analysed, combines, modelled

LOOP = "for (int i = 0; i < n; i++) "


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y[i] += alpha * x[i];", "++"),
        ("{ float r = x[i]; r *= r; y[i] = r; }", "++"),
        ("y[2 * i] = y[2 * i + 1];", "++"),
        ("y[i] = y[i + n];", "++"),
        ("{ y[3 * i] = y[3 * i + 1]; y[3 * i + 1] = y[3 * i + 5]; }", "++"),
        ("{ y[3 * i] = y[3 * i + 1]; y[3 * i + 1] = y[3 * i + 6]; }", "serial"),
        ("s += x[i];", "+"),
        ("s = x[i] + s - y[i];", "+"),
        ("s -= x[i] * y[i];", "+"),
        ("s += x[i] * 2.0;", "+"),
        ("s = s + x[i] + y[i] * 2.0;", "+"),
        ("s = s - x[i] * 2.0 + y[i];", "+"),
        ("if (a[i]) s *= x[i]; else s *= 0.5;", "*"),
        ("{ y[0] += x[i]; y[0] -= z[i] * 0.5; }", "+"),
        ("s = (float)(s + x[i] * 0.1) + y[i] * 0.3;", "serial"),
        ("d += x[i];", "+"),
        ("s = fmaf(x[i], y[i], s);", "+"),
        ("{ float r = s + x[i]; s = r; }", "+"),
        ("if (x[i] > 0) s += x[i]; else t += y[i];", "+"),
        ("s = a[i] ? s + x[i] : s;", "+"),
        ("if (x[i] > 0) u++;", "+"),
        ("w += a[i];", "+"),
        ("u *= a[i];", "*"),
        ("{ u &= a[i]; v ^= a[i]; w |= a[i]; }", "&,^,|"),
        ("{ int r = a[i]; u = u && r; v = r > 1 || v; }", "&&,||"),
        ("q |= a[i] > 2;", "||"),
        ("c[a[i]]++;", "+"),
        ("{ y[a[i]] += x[i]; y[i] -= x[i]; }", "+"),
        ("y[0] += x[i];", "+"),
        ("u = a[i] < u ? a[i] : u;", "min"),
        ("if (a[i] >= u) u = a[i];", "max"),
        ("{ unsigned char r = a[i]; if (r > w) w = r; }", "max"),
        ("{ t = x[i]; y[i] = t * t; }", "last"),
        ("if (x[i] > 0) u = i;", "last"),
        ("y[i + 1] = y[i];", "serial"),
        ("y[i] = y[i + 1];", "serial"),
        ("y[a[i]] = x[i];", "serial"),
        ("{ s += x[i]; y[i] = s; }", "serial"),
        ("s = x[i] - s;", "serial"),
        ("s = 2 * s + x[i];", "serial"),
        ("u += x[i] * 0.5f;", "serial"),
        ("{ s += x[i]; s *= y[i]; }", "serial"),
        ("y[0] += y[i];", "serial"),
        ("{ u += v; v += a[i]; }", "serial"),
        ("if (a[i] > w) w = a[i];", "serial"),
        ("if (a[i]) c[u++] = i;", "serial"),
        ("b[i] = c[a[i]]++;", "serial"),
        ("{ float r = x[i] - t, e = s + r; t = (e - s) - r; s = e; }", "serial"),
    ],
)
def test_one_loop(body, expected):
    assert combines(analysed(LOOP + body)) == f"i:{expected}"


def test_a_division_that_the_state_may_skip_is_not_evaluated_without_a_slot():
    assert combines(analyse(modelled(LOOP + "u = u && 6 / b[i];"))) == "i:serial"


@pytest.mark.parametrize("operator", ["&&", "||"])
def test_a_short_circuit_around_a_call(operator):
    definition = "static int small(int e) { if (e > 2) return 0; return e; }"
    assert combines(analysed(f"{LOOP} u = u {operator} small(a[i]);", "", definition)) == f"i:{operator}"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("s = x[i] < s ? x[i] : s;", "min"),
        ("s = s < x[i] ? s : x[i];", "min"),
        ("s = s > x[i] ? s : x[i];", "max"),
        ("if (!(x[i] <= s)) s = x[i];", "max"),
        ("s = fmaxf(s, fabsf(x[i]));", "max"),
        ("s = fmaxf(fmaxf(s, fabsf(x[i])), fabsf(y[i]));", "max"),
        ("s = fmaxf(fminf(s, x[i]), y[i]);", "serial"),
        ("d = fmaxf(d, x[i]);", "serial"),
        ("s = fmax(fabsf(x[i]), s);", "max"),
        ("if (x[i] > d) d = x[i];", "max"),
        ("if (x[i] > s) s = x[i], u = i;", "max"),
        ("if (x[i] >= s) { u = i; t = y[i]; s = x[i]; }", "max"),
        ("{ u = x[i] < s ? i : u; s = x[i] < s ? x[i] : s; }", "min"),
        ("{ if (x[i] <= s) continue; s = x[i]; u = i; }", "max"),
        ("if (a[i] && x[i] > s) s = x[i], u = i;", "max"),
        ("if (x[i] > y[a[i]]) y[a[i]] = x[i], c[a[i]] = i;", "max"),
        ("if (x[i] < pairs[0].key) pairs[0] = (Pair){x[i], i};", "min"),
        ("{ if (x[i] < s) s = x[i]; if (x[i] > t) t = x[i]; }", "min,max"),
        ("if (x[i] < s) s = x[i]; else if (x[i] > t) t = x[i];", "serial"),
        ("if (x[i] > s) s = x[i], u++;", "serial"),
        ("if (x[i] > s) s = y[i];", "serial"),
        ("if (x[i] > s) s = x[i], c[i] = 1;", "serial"),
        ("if (x[i] > s) s = x[i], c[a[i]] = 1;", "serial"),
        ("{ int r = 0; if (x[i] > s) s = x[i], r = 1; c[i] = r; }", "serial"),
        ("{ int r = 0; if (x[i] > y[0]) y[0] = x[i], r = 1; c[i] = r; }", "serial"),
        ("{ if (x[i] > s) s = x[i], u = i; if (y[i] > s) s = y[i]; }", "serial"),
        ("if (x[i] > x[u]) u = i;", "max"),
        ("u = x[u] <= x[i] ? u : i;", "min"),
        ("if (fabsf(A[i][p]) >= fabsf(A[u][p])) u = i, t = y[i];", "max"),
        ("{ float r = x[i]; y[i] = r; if (r < x[w]) w = i; }", "min"),
        ("if (x[a[i]] > x[u]) u = a[i];", "max"),
        ("if (x[i] > y[u]) u = i;", "serial"),
        ("if (x[i + 1] > x[u]) u = i;", "serial"),
        ("{ if (x[i] > x[u]) u = i; x[i] = 0; }", "serial"),
        ("{ if (x[i] > x[u]) u = i; if (a[i]) u = 0; }", "serial"),
    ],
)
def test_extremes_keep_the_serial_answer_for_nan_and_ties(body, expected):
    assert combines(analysed(LOOP + body, awkward=True)) == f"i:{expected}"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for (int j = 0; j < m; j++) { y[i] += A[i][j]; z[j] += A[i][j]; }", "i:+ j:+"),
        ("for (int j = 0; j < m; j++) y[j] += A[i][j];", "i:+ j:++"),
        ("for (int j = 0; j < m; j++) y[i + j] += x[i] * z[j];", "i:+ j:++"),
        ("for (int j = 0; j < m; j++) if (A[i][j] > A[u][v]) u = i, v = j;", "i:max j:max"),
        ("{ int r = 0; for (int j = 1; j < m; j++) if (A[i][j] > A[i][r]) r = j; c[i] = r; }", "i:++ j:max"),
        ("for (int j = 0; j < m; j++) A[i + 1][j] = A[i][j + 1];", "i:serial j:++"),
        ("for (int j = 0; j < i; j++) A[i][j] = A[j][i];", "i:++ j:++"),
        ("for (int j = 0; j < i; j++) x[i] -= A[i][j] * x[j];", "i:serial j:+"),
        ("for (int j = 0; j < m; j++) if (A[i][j] < y[j]) y[j] = A[i][j], c[j] = i;", "i:min j:++"),
        ("{ s = 0; for (int j = 0; j < m; j++) s += A[i][j]; y[i] = s; }", "i:+,last j:+"),
        ("{ float r = y[0]; for (int j = 0; j < m; j++) r += A[i][j]; y[0] = r; }", "i:+ j:+"),
        ("{ float r[2] = {x[i], 0}; for (int j = 0; j < m; j++) r[j % 2] += A[i][j]; y[i] = r[1]; }", "i:++"),
        ("for (int j = 0; j < m; j++) { if (A[i][j] < 0) break; y[i] += A[i][j]; }", "i:++ j:serial"),
    ],
)
def test_two_loops(body, expected):
    assert combines(analysed(LOOP + body)).startswith(expected)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("r.key > l.key ? r : l", "max"),
        ("l.key <= r.key ? l : r", "min"),
        ("(Pair){l.key + r.key, l.at ^ r.at}", "+,^"),
        ("r.key > l.key || (r.key == l.key && r.at < l.at) ? r : l", "join"),
    ],
)
def test_a_function_that_is_a_known_operator_becomes_it(result, expected):
    definition = f"static Pair join(Pair l, Pair r) {{ return {result}; }}"
    scop = analysed(LOOP + "top = join(top, (Pair){x[i], a[i]});", "(join:top)", definition)
    assert combines(scop) == f"i:{expected}"


def test_a_search_by_index_runs_as_written_where_the_index_would_wrap():
    scop = analyse(modelled(LOOP + "if (x[i] > x[w]) w = i;"))
    assert [outcome(scop, {"n": n}) is None for n in (256, 257)] == [False, True]


@pytest.mark.parametrize(("directive", "in_any_order"), [("", True), ("exact", False)])
def test_doubles_are_summed_before_they_are_added_to_a_float(directive, in_any_order):
    (update,) = find(analysed(LOOP + "s += x[i] * 0.5;", directive).body, Reduce)
    assert update.operator.commutative == in_any_order


def test_only_rounding_makes_an_operator_inexact():
    scop = analysed(LOOP + "{ s += x[i]; u += a[i]; if (x[i] > t) t = x[i]; }", "exact")
    assert [update.operator.exact for update in find(scop.body, Reduce)] == [False, True, True]


def test_an_update_that_no_loop_shares_stays_an_assignment():
    scop = analysed(LOOP + "{ y[i] *= alpha; for (int j = 0; j < m; j++) y[i] += A[i][j]; }")
    assert [update.operator.name for update in find(scop.body, Reduce)] == ["+"]
