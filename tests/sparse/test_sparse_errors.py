"""Clauses that do not fit their loops, and storage that does not fit its clause."""

import signal

import pytest

from tests.toolchain import MDHCC, need, run

HEAD = """void log_it(void);
void f(int n, double A[n][n], double B[n][n], double **P, double *x, double *y, int *pos, int *crd, double *val,
       float *floats, int *pos2, int *crd2, double *val2, int count)
{
    int fixed[9]; const int limit = 1;
"""
CSR, NEW = "A: csr(pos, crd, val)", "A: csr(pos, crd, val), B: new csr(pos2, crd2, val2)"
SPMV = "y[i] += A[i][j] * x[j];"


@pytest.mark.parametrize(
    ("clause", "statement", "words"),
    [
        ("A: crs(pos, crd, val)", SPMV, "did you mean 'csr'"),
        ("A: csr(pos, val)", SPMV, "csr(pos, crd, val)"),
        ("A csr(pos, crd, val)", SPMV, "expected a shape or ':'"),
        ("A: csr(pos, , val)", SPMV, "an expression is missing"),
        ("Z: csr(pos, crd, val)", SPMV, "'Z' is not declared"),
        ("A: csr(pos, columns, val)", SPMV, "'columns' is not declared"),
        (f"{CSR}, {CSR}", SPMV, "names 'A' twice"),
        ("A: vector(count, crd, val)", SPMV, "'A' has 2 dimensions, but its format has 1"),
        ("A[n]: csr(pos, crd, val)", SPMV, "this shape has 1 dimensions"),
        ("A: csr(pos, val, val)", SPMV, "'val' does not hold indices"),
        ("A: csr(count, crd, val)", SPMV, "'count' is not an array"),
        ("A: csr(pos, crd, floats)", SPMV, "not of the type that 'A' is declared with"),
        ("A: ell(pos, crd, val)", SPMV, "'pos' is not an integer"),
        ("A: bcsr(n, 2, pos, crd, val)", SPMV, "positive constant"),
        ("A: levels(dense(0), dense(0), val)", SPMV, "do not cover dimension 0"),
        ("A: levels(dense(0), singleton(1, crd), val)", SPMV, "no format has its levels in this order"),
        ("A: levels(dense(0 / 2), dense(0 % 3), dense(1), val)", SPMV, "differ in the size of their blocks"),
        ("A: levels(dense(i), dense(1), val)", SPMV, "expected a dimension's number"),
        ("A: levels(packed(0), dense(1), val)", SPMV, "unknown level 'packed'"),
        ("P: dia(count, crd, val)", "y[i] += P[i][j];", "its storage depends on it"),
        ("P: csr(pos, crd, val)", "y[i] += P[crd2[i]][j];", "give the shape in the clause"),
        (CSR, "y[i] += *A[i];", "has 1 subscripts here"),
        (CSR, "y[i] += *&A[i][j];", "has no address"),
        (CSR, "y[i] += x[(int)A[i][j]];", "as a subscript"),
        (CSR, "y[i] += A[i][j] + x[j];", "are not neutral"),
        (CSR, "y[i] *= A[i][j];", "are not neutral"),
        (CSR, "if (A[i][j] > y[i]) y[i] = A[i][j];", "are not neutral"),
        ("A: coo(count, pos, crd, val)", "y[i] += __builtin_exp(A[i][j]);", "are not neutral"),
        (NEW, "B[i][j] = A[i][j] + 1;", "are not neutral"),
        (CSR, "A[i][j] += 1;", "an entry that 'A' does not have"),
        (CSR, "double s = 0; for (int k = 0; k < n; ++k) A[k][k] = s += A[k][k];", "an entry that 'A' does not have"),
        ("A: csr(pos, crd, val), B: csr(pos2, crd2, val2)", "B[i][j] = A[i][j];", "write 'B: new ...'"),
        ("A: csr(pos, crd, val), B: csr(pos, crd, val)", "B[i][j] = 2 * A[i][j];", "in the same array"),
        ("A: coo(count, pos, crd, val)", "A[i][j] *= y[j], y[j] += 1;", "updated in place"),
        (NEW, "B[i][j] = A[i][j], y[i] += B[j][i];", "can only assign to it or add to it"),
        (NEW, "B[i][j] *= A[i][j];", "can only assign to it or add to it"),
        (NEW, "B[i][j] = (float)B[i][j] + A[i][j];", "can only assign to it or add to it"),
        (NEW, "B[i][0] = A[i][j];", "may assign one of its entries twice"),
        (NEW, "B[i][j] += A[i][j], B[j][i] = A[i][j];", "another statement has assigned"),
        ("A: new csr(fixed, crd, val)", "A[i][j] = x[j];", "'fixed' is an array"),
        ("A: new ell(limit, crd, val)", "A[i][j] = x[j];", "cannot set 'limit'"),
        ("A: new csr(pos, pos, val)", "A[i][j] = x[j];", "would be set twice"),
        (CSR, SPMV + " log_it();", "cannot run as written"),
    ],
)
def test_a_clause_that_does_not_fit_is_an_error(clause, statement, words, tmp_path):
    loops = f"for (int i = 0; i < n; ++i)\nfor (int j = 0; j < n; ++j)\n{{ {statement} }}\n}}\n"
    (tmp_path / "bad.c").write_text(f"{HEAD}#pragma mdh sparse({clause})\n{loops}")
    outcome = run([MDHCC, "-w", "-c", "bad.c"], tmp_path)
    assert outcome.status == 1 and words in outcome.stderr, str(outcome)
    assert (outcome.messages[0].severity, outcome.messages[0].line in (6, 9)) == ("error", True)
    assert not (tmp_path / "bad.o").exists()


CHECKED = r"""#include <stdio.h>
#include <stdlib.h>
static int pos[4] = {0, 2, 2, 3}, crd[4] = {0, 3, 1}, keys[4] = {-1, 1, -1, 3};
static double val[4] = {1, 2, 3}, weights[4] = {0, 10, 0, 100}, y[3];
static void product(double (*A)[4], double *h)
{
#pragma mdh sparse(A: csr(pos, crd, val), h: hashmap(4, keys, weights))
    for (int i = 0; i < 3; ++i)
        for (int j = 0; j < 4; ++j)
            y[i] += A[i][j] * h[j];
}
static void square(double (*A)[4])
{
#pragma mdh sparse(A: csr(pos, crd, val))
    for (int i = 0; i < 3; ++i)
        for (int j = 0; j < 4; ++j)
            A[i][j] *= A[i][j];
}
int main(int count, char **words)
{
    if (count > 1)
        (*words[1] == 'p' ? pos : *words[1] == 'c' ? crd : keys)[atoi(words[2])] = atoi(words[3]);
    product(0, 0), square(0), product(0, 0);
    return printf("%g %g %g\n", y[0], y[1], y[2]) < 0;
}
"""


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    (folder / "checked.c").write_text(CHECKED)
    run([MDHCC, f"--mdh-cc={need('gcc')}", "checked.c", "-o", "checked"], folder).succeeded()
    return folder / "checked"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("crd 2 4", "'A': crd[2] is 4, but has to be below 4"),
        ("crd 1 -1", "'A': crd[1] is -1, which is negative"),
        ("pos 2 1", "'A': pos[2] is 1, which is less than the position before it, 2"),
        ("pos 0 -1", "'A': pos[0] is -1, which is less than 0"),
        ("pos 3 5", "'A': crd has 4 elements, but has to hold 5"),
        ("keys 2 0", "'h': keys[2] is 0, but a search for that ends at keys[0]"),
    ],
)
def test_check_names_the_first_bad_entry(checked, change, words, tmp_path):
    outcome = run([checked, *change.split()], tmp_path, MDH_CHECK="1")
    assert (outcome.status, outcome.stderr) == (-signal.SIGABRT, f"mdh: checked.c:7: {words}\n")


def test_an_update_in_place_takes_any_order_but_no_repeats(checked, tmp_path):
    assert run([checked], tmp_path, MDH_CHECK="1").succeeded().stdout == "600 0 120\n"
    assert run([checked, "crd", "0", "1"], tmp_path).succeeded().stdout == "620 0 120\n"
    repeated = run([checked, "crd", "0", "3"], tmp_path)
    assert repeated.status == -signal.SIGABRT and "no entry repeated" in repeated.stderr
