"""Random legal uses of `affine`, `reverse`, `shift` and `fuse` compute what the host compiler's build does."""

import os
import random

import pytest

from tests.commands.kernels import compare, extended

PROGRAMS, KERNELS = int(os.environ.get("RANDOM_SCHEDULES", "1")), 3
MAPS = [
    "i: i + j, j: j",
    "i: 2*i + j, j: i",
    "j: j - 3, i: i + 1",
    "j: -j, i: i",
    "i: i, j: j - 2*i",
    "i: i - j, j: -i",
    "j: 2*i + 3*j, i: i + 2*j + 5",
]


def _nest(pick):
    def near(array):
        return f"{array}[i + {pick([-2, -1, 0, 0, 1])}][j + {pick([-2, -1, 0, 0, 1])}]"

    target, other = pick(["PC", "CP"])
    body = pick(
        [
            f"{target}[i][j] = 3 * {near(other)} + {near('Q')};",
            f"{target}[i][j] = {near(other)} + {near(other)};",
            f"{target}[i][j] = 3 * {near(target)} + {near(other)} + 1;",
            f"{target}[i][j] = 3 * {target}[i - 1][j] + {target}[i][j - 1];",
            f"{{ {target}[i][j] = {near(target)} + 1; u += Q[i][j]; }}",
            f"for (int k = 0; k < p; k++) {target}[i][j] += A[i][k] * B[k][j];",
            f"u += {near(target)} & 7;",
            f"r[{pick(['i', 'j', 'i + j'])}] += {near(target)};",
            "{ int e = Q[i][j]; if (e >= u) u = e, v = 64 * i + j; }",
            f"{{ v = {near(other)} & 255; {target}[i][j] = v; }}",
        ]
    )
    rows = f"for (int i = {pick('223')}; i < m - {pick('114')}; i++)"
    stop = pick(["n - 1", "n - 1", "n - 3", "(i < n - 1 ? i : n - 1)"])
    return f"{rows} for (int j = {pick('224i')}; j < {stop}; j++) {body}"


def _restructuring(pick):
    loop = pick(["i", "j", "i2", "j2"])
    return pick(
        [f"affine({pick(MAPS)})", f"affine({pick(MAPS)})", f"reverse({loop})", f"shift({loop}:{pick([-3, 2])})"]
    )


def _fusion(pick):
    loop = pick("ij")
    return f"shift({loop}2:{pick([-1, 0, 1, 2, 3, 20])}); fuse({loop}, {loop}{pick('2223')})"


def _scheduling(pick):
    loop = pick("ij")
    return pick([f"parallel({loop})", f"vectorize({loop})", f"jam({loop}:2)", f"split({loop}:8); isolate({loop})"])


def _kernel(pick):
    nests = [_nest(pick) for _ in range(pick([1, 2, 2, 3]))]
    code, element = f"{{ {' '.join(nests)} }}", pick(["unsigned", "unsigned char"])
    kinds = [_restructuring] * pick([0, 1]) + [_fusion] * 8 if len(nests) > 1 else [_restructuring] * 4
    commands = [kind(pick) for kind in [*kinds, _restructuring, *[_scheduling] * pick([0, 2])]]
    return code, extended(code, element, "shift(i:0)", commands), element


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_a_legal_command_keeps_the_result(seed, tmp_path):
    pick = random.Random(seed).choice
    compare([_kernel(pick) for _ in range(KERNELS)], tmp_path, seed + 1)
