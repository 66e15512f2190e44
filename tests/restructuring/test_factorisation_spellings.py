"""A factorisation is blocked alike in every loop order. Unsigned arithmetic shows any change of order."""

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import AVX2
from mdhcc.polyhedral.model.dataflow import stores
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Combine, For
from mdhcc.polyhedral.nests import is_users
from mdhcc.polyhedral.strategies.restructure import restructure
from tests.extraction.kernels import scop_of
from tests.toolchain import Builds
from tests.turns import THOROUGH

KERNEL = """
#define UP(i, from, to) for (int i = from; i < to; i++)
#define DOWN(i, from, to) for (int i = to - 1; i >= from; i--)
void kernel(int n, unsigned A[restrict n][n], unsigned B[restrict n][n]) {{
#pragma mdh
{}
}}
"""
MAIN = """
#include <stdio.h>
int main(void) {
    static unsigned a[300 * 300], b[300 * 300], hash = 1;
    for (int n = 1; n < 300; n += n < 36 ? 1 : 37) {
        UP(k, 0, n * n) a[k] = hash = hash * 69069 + 1, b[k] = hash >> 7;
        kernel(n, (void *)a, (void *)b);
        UP(k, 0, n * n) hash = hash * 31 + a[k] + 7 * b[k];
        printf("%d %x\\n", n, hash);
    }
}
"""
FACTORISATIONS = {
    "doolittle": """UP(k, 0, n) {
        UP(j, k, n) UP(p, 0, k) A[k][j] -= A[k][p] * A[p][j];
        UP(i, k + 1, n) { UP(p, 0, k) A[i][k] -= A[i][p] * A[p][k]; A[i][k] ^= A[k][k] >> 1; } }""",
    "ikj": "UP(i, 1, n) UP(k, 0, i) { A[i][k] ^= A[k][k] >> 1; UP(j, k + 1, n) A[i][j] -= A[i][k] * A[k][j]; }",
    "cholesky by rows": """UP(i, 0, n) {
        UP(j, 0, i) { UP(k, 0, j) A[i][j] -= A[i][k] * A[j][k]; A[i][j] ^= A[j][j] >> 1; }
        UP(k, 0, i) A[i][i] -= A[i][k] * A[i][k];
        A[i][i] ^= A[i][i] >> 3; }""",
    "outer products": """UP(k, 0, n) {
        A[k][k] ^= A[k][k] >> 3;
        UP(i, k + 1, n) A[i][k] ^= A[k][k] >> 1;
        UP(i, k + 1, n) UP(j, k + 1, i + 1) A[i][j] -= A[i][k] * A[j][k]; }""",
    "inverse": "UP(i, 0, n) UP(j, 0, i) { UP(k, j, i) B[i][j] += A[i][k] * B[k][j]; B[i][j] ^= A[i][i] >> 1; }",
    "back substitution": """DOWN(i, 0, n) UP(j, 0, n) {
        UP(k, i + 1, n) B[i][j] -= A[i][k] * B[k][j]; B[i][j] ^= A[i][i] >> 1; }""",
}
MIRRORED = """UP(i, 0, n) UP(j, 0, i + 1) {
    unsigned sum = 0; UP(k, 0, n) sum += B[k][i] * B[k][j]; A[i][j] = sum >> 1; A[j][i] = A[i][j]; }"""
BRANCHED = """UP(i, 0, n) UP(j, 0, i + 1) {
    unsigned sum = 0; UP(k, 0, j) sum += B[i][k] * B[j][k];
    if (i == j) B[i][j] = (A[i][i] - sum) >> 1; else B[i][j] = (A[i][j] - sum) ^ B[j][j]; }"""
APART = """UP(i, 0, n) {
    UP(j, i, n) UP(k, 0, i) B[i][j] -= A[i][k] * B[k][j];
    UP(j, i + 1, n) { UP(k, 0, i) A[j][i] -= A[j][k] * B[k][i]; A[j][i] ^= B[i][i] >> 1; } }"""
SPELLINGS = FACTORISATIONS | {"apart": APART, "mirrored": MIRRORED, "branched": BRANCHED}
IN_CI = ("doolittle", "outer products", "back substitution")


def blocked_loops(code):
    blocked, _ = restructure(analyse(scop_of(KERNEL.format(code))), AVX2)
    return [loop for loop in find(blocked.body, For) if is_users(loop)]


def products(loops):
    """A panel's loops have no one size either, but its steps are serial."""
    nests = (find(loop, For) for loop in loops if loop.spread > 1)
    return [nest[0] for nest in nests if len(nest) == 3 and all(each.combine is not Combine.SERIAL for each in nest)]


@pytest.mark.parametrize("name", FACTORISATIONS)
def test_a_spelling_gets_one_product_and_no_serial_loop_on_its_diagonals(name):
    loops = blocked_loops(FACTORISATIONS[name])
    assert len(products(loops)) == 1
    assert Combine.SERIAL not in {loop.combine for loop in loops}


def test_an_exact_sum_of_floats_is_not_reversed():
    source = KERNEL.format(FACTORISATIONS["back substitution"].replace("^= A[i][i] >> 1", "/= A[i][i]"))
    for directive, count in (("mdh", 1), ("mdh exact", 0)):
        scop = analyse(scop_of(source.replace("unsigned", "float").replace("mdh", directive)))
        assert len(products(find(restructure(scop, AVX2)[0].body, For))) == count


def test_a_product_takes_its_mirror_image_along():
    (product,) = products(blocked_loops(MIRRORED))
    assert len(stores(product.body)) == 2


@pytest.mark.parametrize("name", [pytest.param(name, marks=() if name in IN_CI else THOROUGH) for name in SPELLINGS])
def test_the_boxes_compute_what_the_loops_do(name, tmp_path):
    source = tmp_path / "factorisation.c"
    source.write_text(KERNEL.format(SPELLINGS[name]) + MAIN)
    _, threaded = Builds(source, "gcc", tmp_path, ("-march=native", "--mdh-strict")).build_and_compare()
    assert any(line.threads > 1 for line in threaded.trace)
