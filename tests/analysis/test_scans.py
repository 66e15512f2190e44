"""Which serial loops are found to be scans."""

from dataclasses import replace

import pytest

from mdhcc.polyhedral.analysis.scans import NoScanError, find_scan
from mdhcc.polyhedral.analysis.sites import Site, located_loops
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.indices import compare
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.statements import guarded
from tests.analysis.interpreter import outcome
from tests.analysis.regions import analysed

LOOP = "for (int i = 1; i < n; i++) "


def scan_of(body, directive=""):
    """Also checks that the loop which is found computes what the code does."""
    scop = analysed(LOOP + body, directive)
    loop, site = next(located_loops(scop.body, Site.of(scop)))
    found = find_scan(loop, site, scop, Names("s"))
    block = guarded(compare(Op.LESS, loop.start, loop.stop), (*found.entry, found.loop))
    rewritten = replace(scop, body=tuple(new for s in scop.body for new in (block if s == loop else (s,))))
    for n in (0, 2, 9):
        sizes = {"m": 2, "n": n, "p": 3}
        assert outcome(rewritten, sizes) == outcome(scop, sizes) is not None
    return found


@pytest.mark.parametrize(
    ("body", "running", "totals"),
    [
        ("{ s += x[i]; y[i] = s; }", "+", ""),
        ("{ c[i] = u; if (a[i] > 0) u *= a[i]; }", "*", ""),
        ("y[i] = y[i - 1] + x[i];", "+", ""),
        ("a[i] ^= a[i - 1];", "^", ""),
        ("c[i] = a[i] < c[i - 1] ? a[i] : c[i - 1];", "min", ""),
        ("{ if (x[i] > s) s = x[i], u = i; c[i] = u; }", "max", ""),
        ("{ if (a[i]) u = a[i]; c[i] = u; }", "last", ""),
        ("{ u += a[i]; if (u > v) v = u; }", "+", "max"),
        ("if (x[i] > 0) y[u++] = x[i];", "+", ""),
        ("for (int j = 0; j < m; j++) { s += A[i][j]; B[i][j] = s; }", "+", ""),
    ],
)
def test_scans(body, running, totals):
    found = scan_of(body)
    assert [",".join(o.name for o in each.values()) for each in (found.running, found.totals)] == [running, totals]


@pytest.mark.parametrize(
    ("body", "directive", "reason"),
    [
        ("s += x[i];", "", "no iteration reads a running value"),
        ("{ s = 2 * s + x[i]; y[i] = s; }", "", "it changes 's' other than by an associative operator"),
        ("{ s += x[i]; y[i] = s; s *= z[i]; }", "", "it updates 's' in more than one way"),
        ("{ u += a[i]; v += u; c[i] = v; }", "", "depends on the running value of 'u'"),
        ("{ if (u < 9) u += a[i]; c[i] = u; }", "", "'u'"),
        ("{ y[i] = s; s += y[i]; }", "", "'y'"),
        ("{ u += a[i]; a[i + 2] = u; }", "", "a["),
        ("{ u += a[i] > 0; y[u] = x[i]; }", "", "y["),
        ("{ s += x[i]; y[i] = s; }", "exact", "which 'exact' forbids"),
        ("{ s += alpha; y[i] = s; }", "", "'s' only advances"),
    ],
)
def test_loops_that_are_no_scans(body, directive, reason):
    with pytest.raises(NoScanError) as error:
        scan_of(body, directive)
    assert reason in str(error.value)
