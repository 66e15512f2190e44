"""What the compiler says about spreading."""

import pytest

from tests.toolchain import MDHCC, run

RECURRENCE = """void f(int n, double A[n][n]) {{
#pragma mdh {clauses}
    for (int i = 1; i < n; ++i)
        for (int j = 1; j < n; ++j)
            A[i][j] = A[i - 1][j] * A[i][j - 1];
}}
"""


def compiled(folder, clauses, *flags):
    (folder / "f.c").write_text(RECURRENCE.format(clauses=clauses))
    return run([MDHCC, "-fsyntax-only", "-march=native", "f.c", *flags], folder)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("k", "there is no loop 'k'"),
        ("i, i", "names 'i' twice"),
        ("i:0", "one number of shares"),
        ("i:2:2", "one number of shares"),
        ("i", "loop 'i' cannot be cut"),
    ],
)
def test_a_bad_command_is_an_error_on_any_target(arguments, words, tmp_path):
    outcome = compiled(tmp_path, f"schedule(spread({arguments}))")
    assert outcome.status == 1
    assert [words in each.text for each in outcome.messages if (each.line, each.severity) == (2, "error")] == [True]


@pytest.mark.parametrize(
    ("clauses", "words"), [("", "line 3: loop 'i' is not spread: "), ("schedule(spread())", "the schedule says so")]
)
def test_the_report_says_why_a_region_stays_on_rank_0(clauses, words, tmp_path):
    assert words in compiled(tmp_path, clauses, "--mdh-target=mpi", "--mdh-report").succeeded().stdout
