"""Random schedules that pass the check compute what the host compiler's build does."""

import os
import random

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.commands.script import scheduled_nests
from mdhcc.polyhedral.model.diagnostics import SourceError
from tests.analysis.regions import modelled
from tests.toolchain import Builds, need

PROGRAMS, REGIONS = int(os.environ.get("RANDOM_SCHEDULES", "2")), 8
TABLES = "unsigned P[64][64], Q[64][64], R[64][64], r[128];"
MAIN = """
int main(void) {
  static const int sizes[][3] = {{0, 5, 5}, {9, 2, 0}, {4, 4, 3}, {23, 41, 7}, {45, 19, 21}};
  for (unsigned k = 0; k < sizeof all / sizeof *all; k++)
    for (int z = 0; z < 5; z++) {
      unsigned hash = 1;
      for (int i = 0; i < 64 * 64; i++) {
        hash = hash * 69069 + 1;
        P[i / 64][i % 64] = hash >> 26, Q[i / 64][i % 64] = hash >> 12 & 15, R[i / 64][i % 64] = r[i % 128] = i % 7;
      }
      hash = all[k](sizes[z][0], sizes[z][1], sizes[z][2]);
      for (int i = 0; i < 64 * 64; i++) hash = hash * 31 + P[i / 64][i % 64] + 5 * R[i / 64][i % 64] + 7 * r[i % 128];
      printf("%u %d %u\\n", k, z, hash);
    }
}
"""


def _nest(pick):
    def near():
        return f"P[i + {pick([-2, -1, 0, 0, 1])}][j + {pick([-2, -1, 0, 0, 1])}]"

    inner = f"for (int k = 0; k < {pick(['p', 'p', 'j'])}; k++)"
    body = pick(
        [
            f"P[i][j] = 3 * {near()} + {near()} + 1;",
            f"P[i][j] = 3 * {near()} + Q[i][j];",
            f"{{ R[i][j] = {near()} + 1; P[i][j] = 3 * R[i][j - {pick([0, 1])}]; }}",
            f"{inner} P[i][j] = 3 * {near()} + Q[k][j];",
            f"{inner} P[i][j] += Q[i][k] * R[k][j];",
            f"{{ unsigned e = {near()}; {inner} e += Q[i][k] * R[k][j]; P[i][j] = e; }}",
            f"{{ int e = 0; {inner} e += Q[i][k] ^ R[k][j]; if (e > u) u = e, v = 64 * i + j; }}",
            f"{inner} if (Q[k][j] + R[i][k] > P[i][j]) P[i][j] = Q[k][j] + R[i][k], R[i + 0][63] = k;",
            "if (Q[i][j] >= r[j]) r[j] = Q[i][j], R[0][j] = i;",
            "{ int e = Q[i][j]; if (e >= u) u = e, v = 64 * i + j; }",
            "r[i + j] += Q[i][j];",
            "{ r[Q[i][j]] += j; u += R[i][j]; }",
            "r[j] = 3 * r[j - 1] + Q[i][j];",
        ]
    )
    return f"for (int i = 2; i < m; i++) for (int j = {pick('22i')}; j < {pick('nnni')}; j++) {body}"


def _commands(pick, loops):
    def command():
        one, other = pick(loops), pick(loops)
        return pick(
            [
                f"tile({one}:{pick([1, 3, 16])})",
                "tile(i:4, j:5)",
                f"interchange({one}, {other})",
                "interchange(i, j)",
                f"skew(i, j:{pick([-1, 1, 2])})",
                f"parallel({one})",
                f"vectorize({one})",
                f"unroll({one}:{pick([2, 3])})",
            ]
        )

    return "; ".join(command() for _ in range(pick([1, 2, 3, 4])))


def _legal_region(pick):
    while True:
        nest = _nest(pick)
        directive = f"schedule({_commands(pick, 'ijk' if 'int k' in nest else 'ij')})"
        try:
            scop = analyse(modelled(nest, directive, TABLES))
            scheduled_nests(scop, scop.clauses.schedule)
        except SourceError:
            continue
        return f"#pragma mdh {directive}\n{nest}"


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_a_legal_schedule_keeps_the_result(seed, tmp_path):
    pick, names = random.Random(seed).choice, [f"f{number}" for number in range(REGIONS)]
    functions = (
        f"static int {name}(int m, int n, int p) {{ int u = 0, v = 0;\n{_legal_region(pick)}\nreturn u + 3 * v; }}"
        for name in names
    )
    table = f"static int (*const all[])(int, int, int) = {{{', '.join(names)}}};"
    source = tmp_path / "schedules.c"
    source.write_text("\n".join(["#include <stdio.h>", TABLES, *functions, table, MAIN]))
    for run in Builds(source, need("gcc"), tmp_path, ("--mdh-strict",)).build_and_compare():
        assert {line.path for line in run.trace} == {"openmp"}
