"""The audit objects to faults that are put into a region's loops or schedules, and the region is then left alone."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.audit.audit import AuditError, audit
from mdhcc.polyhedral.model.dataflow import rewrite_statements
from mdhcc.polyhedral.model.expressions import TRUE
from mdhcc.polyhedral.model.indices import index, substitute
from mdhcc.polyhedral.model.statements import Combine, For
from mdhcc.polyhedral.nests import nest_at
from mdhcc.polyhedral.schedule import Level, Plan, Schedule, Skew, Version
from tests.analysis.regions import modelled
from tests.toolchain import MDHCC, run

SQUARE = "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) "
DIAGONAL = SQUARE + "A[i][j] = A[i - 1][j + 1] * 2;"
I, J = Level("i"), Level("j")  # noqa: E741


def audit_of(code, change=lambda loop: loop, schedule=None, directive=""):
    original = modelled(code, directive)
    final = analyse(original)
    final = replace(final, body=rewrite_statements(final.body, lambda s: change(s) if isinstance(s, For) else s))
    plans = [Plan(nest_at(final.body[0]), (Version(TRUE, schedule, ""),))] if schedule else []
    return audit(original, final, plans, {}, is_restructured=False)


@pytest.mark.parametrize(
    ("code", "combine"),
    [
        (DIAGONAL, Combine.CONCATENATE),
        (DIAGONAL, Combine.REDUCE),
        ("for (int i = 0; i < 90; i++) x[i] = x[89 - i];", Combine.CONCATENATE),
        ("for (int i = 0; i < n; i++) if (y[i] > 0) x[i] = x[i + 2];", Combine.CONCATENATE),
        ("for (int i = 0; i < n; i++) { x[i] = s; s = y[i]; }", Combine.CONCATENATE),
        ("for (int i = 0; i < n; i++) s += x[i];", Combine.CONCATENATE),
        ("for (int i = 0; i < n; i++) y[i] = s += x[i];", Combine.REDUCE),
    ],
)
def test_false_claims(code, combine):
    assert audit_of(code) is None
    with pytest.raises(AuditError, match="loop 'i' is taken to be"):
        audit_of(code, lambda loop: replace(loop, combine=combine))


@pytest.mark.parametrize(
    ("code", "directive", "wrong", "right"),
    [
        (DIAGONAL, "", Schedule((J, I)), Schedule((J, I), (Skew("i", "j", 1),))),
        (DIAGONAL, "", Schedule((Level("i", 8), Level("j", 8), I, J)), Schedule((I, Level("j", 8), J))),
        (DIAGONAL, "", Schedule((I, J), parallel=("i",)), Schedule((I, J), parallel=("j",))),
        (DIAGONAL, "", Schedule((I, J), unrolled=(("i", 2),)), Schedule((I, J), vector="j")),
        (SQUARE + "A[i][j] = A[i][j - 1] * 2 + 1;", "", Schedule((I, J), vector="j"), Schedule((J, I), vector="i")),
        (SQUARE + "x[i] += A[i][j];", "exact", Schedule((I, J), parallel=("j",)), Schedule((J, I), parallel=("i",))),
    ],
)
def test_schedules(code, directive, wrong, right):
    assert audit_of(code, schedule=right, directive=directive) is None
    with pytest.raises(AuditError, match="a schedule breaks the order"):
        audit_of(code, schedule=wrong, directive=directive)


@pytest.mark.parametrize(
    "change",
    [
        lambda loop: replace(loop, stop=loop.stop - 1),
        lambda loop: replace(
            loop, body=substitute(loop.body, {loop.counter: loop.start + loop.stop - 1 - loop.counter})
        ),
        lambda loop: replace(loop, start=index(2)),
    ],
)
def test_loops_that_compute_something_else(change):
    with pytest.raises(AuditError, match="no longer computed from the same values"):
        audit_of(DIAGONAL, change)


def test_a_trusted_slot_is_not_second_guessed_and_the_report_says_so(tmp_path):
    loop = "for (int i = 0; i < 99; i++) x[i * i % p] = i;"
    (tmp_path / "a.c").write_text(f"void f(int *x, int p) {{\n#pragma mdh ()\n{loop}\n#pragma mdh\n{loop}\n}}")
    report = run([MDHCC, "--mdh-report", "-fsyntax-only", "-march=native", "a.c"], tmp_path).succeeded().stdout
    trusting, plain = report.split("a.c:4: region")
    assert "not audited: a slot is trusted" in trusting and "not audited" not in plain


def test_a_faulty_analysis_costs_only_its_region(tmp_path):
    (tmp_path / "a.c").write_text("""#include <stdio.h>
        int a[9999], b[9999];
        int main(void) {
        #pragma mdh
            for (int i = 1; i < 9999; i++) a[i] = a[i - 1] * 3 % 101 + 1;
        #pragma mdh
            for (int i = 0; i < 9999; i++) b[i] = a[i] + i;
            printf("%d", b[9998]);
        }""")
    blind = "import mdhcc.cli, mdhcc.polyhedral.analysis.dependences as d; d.Dependences.carried = lambda _: iter(())"
    command = [sys.executable, "-c", f"{blind}; exit(mdhcc.cli.main())", "-march=native"]
    build = run([*command, "a.c"], tmp_path, MDHCC_CACHE_SIZE="0", TMPDIR=str(tmp_path))
    warning, note = build.messages
    assert (build.status, warning.line, warning.severity) == (0, 4, "warning")
    assert re.fullmatch(r"internal error: AuditError: loop 'i' .*; the loops are compiled as written", warning.text)

    outcome = run(["./a.out"], tmp_path, MDH_TRACE="1").succeeded()
    run([MDHCC, "--mdh-off", "a.c"], tmp_path).succeeded()
    assert outcome.stdout == run(["./a.out"], tmp_path).stdout
    assert [(line.line, line.path) for line in outcome.trace] == [(6, "openmp")]

    reproducer = Path(re.search(r"please report it with '(.*)'", note.text)[1])
    assert "AuditError" in reproducer.read_text().partition("*/")[0]
    again = run([*command, "-nostdinc", "--mdh-strict", "-c", reproducer], tmp_path, TMPDIR=str(tmp_path))
    assert (again.status, again.messages[0].line) == (1, 4)
    assert again.messages[0].text.startswith("internal error: AuditError")


def test_a_fault_in_the_front_end_costs_only_its_region(tmp_path):
    loop = "#pragma mdh\nfor (int i = 0; i < 99; i++)"
    (tmp_path / "a.c").write_text(f"void f(int *a) {{\n{loop} a[i] = 1;\n{loop} switch (i) {{ case 1: a[i] = 2; }}\n}}")
    broken = "import mdhcc.cli, mdhcc.frontend.lowering.switches as s; s.c_ast = None; exit(mdhcc.cli.main())"
    command = [sys.executable, "-c", broken, "--mdh-report", "-fsyntax-only", "-march=native", "a.c"]
    build = run(command, tmp_path, MDHCC_CACHE_SIZE="0", TMPDIR=str(tmp_path))
    assert (build.status, build.messages[0].line) == (0, 4)
    assert build.messages[0].text.startswith("internal error: AttributeError")
    assert "a.c:2: region" in build.stdout
