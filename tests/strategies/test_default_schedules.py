"""What the cost model picks for typical nests and sizes."""

from functools import cache

import numpy as np
import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.commands.spelling import spell
from mdhcc.polyhedral.machine import AVX2, AVX512, NEON, THREADS
from mdhcc.polyhedral.model.expressions import TRUE, Var
from mdhcc.polyhedral.model.indices import index, substitute
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.strategies.choice import conditions, shortlist
from mdhcc.polyhedral.strategies.planning import plan
from tests.analysis.regions import analysed, modelled

ARRAYS = "float P[4096][4096], Q[4096][4096], R[4096][4096], f[4096], g[4096];"
LOOPS = "for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) "
PRODUCT = LOOPS + "for (int k = 0; k < p; k++) R[i][j] += P[i][k] * Q[k][j];"
MACHINES = pytest.mark.parametrize("machine", [AVX2, AVX512, NEON], ids=lambda machine: machine.name)


@cache
def planned(code, machine, directive="", budget=1000):
    (found,) = plan(analysed(code, directive, ARRAYS), machine, budget)
    return found


def at(value, sizes):
    return substitute(value, {v: index(8 if v == THREADS else sizes[str(v)]) for v in value.variables})


def chosen(found, **sizes):
    return next(version for version in found.versions if at(version.condition, sizes) == TRUE)


@MACHINES
def test_a_large_product_is_tiled_packed_and_fills_the_registers(machine):
    version = chosen(planned(PRODUCT, machine), m=2000, n=2000, p=2000)
    copies = np.prod([count for _, count in version.schedule.unrolled])
    assert version.schedule.vector == "j"
    assert "Q" in [pack.array for pack in version.schedule.packs]
    assert machine.registers / 2 <= copies < machine.registers
    assert at(version.threads, {"m": 2000, "n": 2000, "p": 2000}) == index(8)


@MACHINES
def test_a_tiny_product_gets_no_threads_and_no_scratch(machine):
    version = chosen(planned(PRODUCT, machine), m=3, n=4, p=3)
    assert not version.schedule.packs
    assert at(version.threads, {"m": 3, "n": 4, "p": 3}) == index(1)


@pytest.mark.parametrize("body", ["f[i] += P[i][j] * g[j];", "f[j] += P[i][j] * g[i];"])
def test_lanes_follow_the_rows_of_a_matrix(body):
    assert chosen(planned(LOOPS + body, AVX2), m=4000, n=4000).schedule.vector == "j"


def test_threads_share_a_lone_sum():
    found = planned("for (int i = 0; i < n; i++) s += f[i] * g[i];", AVX2)
    assert chosen(found, n=10**7).schedule.parallel == ("i",)


def test_an_exact_sum_keeps_its_order():
    found = planned(LOOPS + "s += P[i][j];", AVX2, "exact")
    for version in found.versions:
        assert not version.schedule.parallel
        assert [level.loop for level in version.schedule.levels if not level.tile] == ["i", "j"]


def test_known_sizes_need_one_version():
    code = PRODUCT.replace("< m", "< 10").replace("< n", "< 50").replace("< p", "< 6")
    (found,) = plan(analyse(modelled(code, "", ARRAYS)), AVX2, 1000)  # `planned` would interpret all 3,000 points
    assert [version.condition for version in found.versions] == [TRUE]


def test_a_smaller_budget_buys_fewer_versions():
    assert 1 <= len(planned(PRODUCT, AVX2, budget=150).versions) < len(planned(PRODUCT, AVX2).versions)


def test_plans_are_the_same_in_every_run():
    first, second = (planned.__wrapped__(PRODUCT, AVX2) for _ in range(2))
    assert [spell(v.schedule) for v in first.versions] == [spell(v.schedule) for v in second.versions]


def test_the_shortlist_drops_a_compromise_once_both_specialists_are_in():
    costs = np.array([[9.0, 9.0], [2.0, 2.0], [1.0, 8.0], [8.0, 1.0]])
    assert sorted(shortlist(costs, np.ones(costs.shape[1]), np.array([0, 10, 10, 10]), budget=20)) == [0, 2, 3]
    assert shortlist(costs, np.ones(costs.shape[1]), np.array([0, 10, 10, 10]), budget=10) == [0, 1]


def test_conditions_send_each_size_to_its_best_row():
    size, values = Var(INDEX, "n"), np.arange(1.0, 101)
    best = np.searchsorted([8, 32], values)
    found = conditions(np.where(np.arange(3)[:, None] == best, 1.0, 3.0), np.ones(len(values)), {index(size): values})
    for value, row in zip(values, best, strict=True):
        assert next(r for r, condition in found.items() if at(condition, {"n": int(value)}) == TRUE) == row


@MACHINES
@pytest.mark.parametrize("sizes", [(896, 1, 320), (4096, 1, 4096), (320, 2, 896)])
def test_a_matrix_that_is_hardly_reused_is_not_packed(machine, sizes):
    found = planned(LOOPS + "for (int k = 0; k < p; k++) R[j][i] += P[i][k] * Q[j][k];", machine)
    assert "P" not in [pack.array for pack in chosen(found, **dict(zip("mnp", sizes, strict=True))).schedule.packs]
