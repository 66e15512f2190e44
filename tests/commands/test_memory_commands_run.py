"""Random legal schedules with prefetches, isolated tiles and layouts compute what the host compiler's build does."""

import os
import random

import pytest

from tests.commands.kernels import COLUMNS, DEPTH, INTERIOR, ROWS, compare, extended

PROGRAMS, KERNELS = int(os.environ.get("RANDOM_SCHEDULES", "2")), 3
NESTS = [
    f"{ROWS} {COLUMNS} {DEPTH} C[i][j] += A[i][k] * B[k][j];",
    f"{ROWS} {COLUMNS} {{ int e = Q[i][j]; {DEPTH} e += (int)A[i][k] * (int)B[k][j]; C[i][j] = e & 63; }}",
    f"{ROWS} for (int j = 0; j < (i < n ? i : n); j++) {DEPTH} C[i][j] += A[i][k] * B[k][j];",
    f"{ROWS} {COLUMNS} for (int k = 0; k < (j < p ? j : p); k++) C[i][j] += A[i][k] * B[k][j];",
    f"{ROWS} {COLUMNS} {{ int e = 0; {DEPTH} e += (int)A[i][k] ^ (int)B[k][j]; if (e > u) u = e, v = n * i + j; }}",
    f"{INTERIOR} {{ int e = P[i - 1][j]; {DEPTH} e += (int)A[i][k] * (int)B[k][j]; P[i][j] = e & 63; }}",
    f"{INTERIOR} P[i][j] = (Q[i - 1][j] + Q[i][j - 1] + 4 * Q[i][j] + Q[i][j + 1] + Q[i + 1][j]) / 8;",
    f"{INTERIOR} P[i][j] = P[i - 1][j + 1] + Q[i][j];",
    f"{ROWS} {COLUMNS} P[i][j] = Q[i ? i - 1 : 0][j] + Q[i][j < n - 1 ? j + 1 : j];",
    f"{ROWS} {COLUMNS} if (Q[i][j] > 40) P[i][j] = Q[row_of[i]][j] + r[j];",
    f"{ROWS} {{ int e = row_of[i]; {COLUMNS} C[i][j] += Q[e][j]; }}",
    f"{ROWS} {COLUMNS} u += (int)Q[i][j] * (int)P[i][j];",
    f"{ROWS} {COLUMNS} r[j] += Q[i][j];",
    f"{ROWS} for (int j = i; j < n; j++) P[i][j] += Q[i][j];",
]


def _commands(pick, loops):
    one, other, third = pick(loops), pick(loops), pick(loops)
    array, size = pick("ABQ"), pick([1, 3, 8, 16, 64])
    return pick(
        [
            f"tile({one}:{size}); isolate({one})",
            f"split({one}:{size}); isolate({one})",
            f"tile(i:{pick([4, 5])}, j:{pick([7, 32])}); isolate({pick(['i', 'j', 'i, j'])})",
            f"split({one}:{size})",
            f"prefetch({pick('ABCPQr')}:{one}:{pick([1, 8, 65536])})",
            f"prefetch({array}:{one}:2, {array}:{other}:16)",
            f"cache({array}); layout({array}, {one}, {other})",
            f"tile({third}:{size}); pack({array}:{third}:{size}); layout({array}, {one})",
            f"interchange({one}, {other})",
            "skew(i, j:1)",
            f"parallel({one})",
            f"vectorize({one})",
            "vectorize(j)",
            f"jam({one}:{pick([2, 3])})",
        ]
    )


def _kernel(pick):
    code, element = pick(NESTS), pick(["unsigned", "float", "unsigned char"])
    loops = "ijk" if "int k" in code else "ij"
    commands = [pick([f"order({', '.join(loops)})", "parallel(i)"]), *(_commands(pick, loops) for _ in range(10))]
    return code, extended(code, element, "serial(i)", commands), element


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_a_legal_schedule_keeps_the_result(seed, tmp_path):
    pick = random.Random(seed).choice
    compare([_kernel(pick) for _ in range(KERNELS)], tmp_path, seed)


def test_what_is_carried_between_tiles_outlasts_the_team_inside_them(tmp_path):
    body = f"{{ int e = P[i - 1][j]; {DEPTH} e += A[i][k] * B[k][j]; P[i][j] = e; }}"
    code = f"{{ if (n > 60) for (int i = 1; i < m; i++) for (int j = 0; j < 60; j++) {body} }}"
    compare([(code, "schedule(order(i, k:8, j, k); parallel(j))", "unsigned")], tmp_path, 0)
