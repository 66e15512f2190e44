"""Random legal schedules with prefetches, isolated tiles and layouts compute what the host compiler's build does."""

import os
import random

import pytest

from tests.commands.kernels import compare, is_legal

PROGRAMS, KERNELS = int(os.environ.get("RANDOM_SCHEDULES", "2")), 5
ROWS, COLUMNS, DEPTH = (f"for (int {c} = 0; {c} < {size}; {c}++)" for c, size in zip("ijk", "mnp", strict=True))
INTERIOR = "for (int i = 1; i < m - 1; i++) for (int j = 1; j < n - 1; j++)"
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
    """Each command that is legal after those before it stays."""
    code, element = pick(NESTS), pick(["unsigned", "float", "unsigned char"])
    loops = "ijk" if "int k" in code else "ij"
    clause = pick([f"order({', '.join(loops)})", "parallel(i)", f"tile({loops[-1]}:64)"])
    clause = clause if is_legal(code, f"schedule({clause})", element) else "tile(i:64)"
    for _ in range(pick([4, 8, 12])):
        longer = f"{clause}; {_commands(pick, loops)}"
        clause = longer if is_legal(code, f"schedule({longer})", element) else clause
    return code, f"schedule({clause})", element


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_a_legal_schedule_keeps_the_result(seed, tmp_path):
    pick = random.Random(seed).choice
    compare([_kernel(pick) for _ in range(KERNELS)], tmp_path, seed)
