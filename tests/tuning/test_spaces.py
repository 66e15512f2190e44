"""The schedules that the tuner may try, and the model that ranks them."""

import math
import os
import random

import numpy as np
import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import AVX2
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.search.features import Estimate
from mdhcc.polyhedral.sizing import loop_sizes
from mdhcc.tuning.model import CostModel, Lesson, Notebook
from mdhcc.tuning.search import Search
from mdhcc.tuning.subjects import OnProcessor
from tests.analysis.regions import modelled
from tests.toolchain import Builds, need

DRAWS = int(os.environ.get("RANDOM_SCHEDULES", "3"))
TABLES = "unsigned P[70][70], Q[70][70], R[70][70], S[70][70];"
I, J, K = (f"for (int {c} = 1; {c} < {size}; {c}++)" for c, size in zip("ijk", "mnp", strict=True))  # noqa: E741
REGIONS = {
    "product": ("", f"{I} {J} {K} P[i][j] += Q[i][k] * R[k][j];"),
    "rows": ("", f"{I} {{ unsigned e = 0; {J} e += Q[i][j]; {K} P[i][k] = e ^ R[k][i]; }}"),
    "steps": (
        "",
        f"{K} {{ {I} {J} Q[i][j] = P[i - 1][j] + 3 * P[i][j + 1]; {I} {J} P[i][j] = Q[i + 1][j] ^ Q[i][j - 1]; }}",
    ),
    "pipeline": (
        "temp(R, S)",
        f"{{ for (int i = 0; i <= m; i++) for (int j = 0; j <= n; j++) R[i][j] = Q[i][j] * Q[i][j + 1] + Q[i + 1][j];"
        f" for (int i = 0; i <= m; i++) {J} S[i][j] = R[i][j - 1] * R[i][j + 1]; "
        f"{I} {J} P[i][j] = S[i - 1][j] ^ S[i + 1][j]; }}",
    ),
}
MAIN = """
int main(void) {
  static const int sizes[][3] = {{0, 5, 5}, {2, 2, 2}, {23, 41, 7}, {67, 66, 65}};
  for (unsigned k = 0; k < sizeof all / sizeof *all; k++)
    for (int z = 0; z < 4; z++) {
      unsigned hash = 1;
      for (int i = 0; i < 70 * 70; i++)
        hash = hash * 69069 + 1, P[i / 70][i % 70] = hash >> 26, Q[i / 70][i % 70] = hash >> 12, R[i / 70][i % 70] = i;
      all[k](sizes[z][0], sizes[z][1], sizes[z][2]);
      for (int i = 0; i < 70 * 70; i++) hash = hash * 31 + P[i / 70][i % 70];
      printf("%u %d %u\\n", k, z, hash);
    }
}
"""


def _subject(name, clause=""):
    clauses, code = REGIONS[name]
    scop = analyse(modelled(code, f"{clauses} {clause}", TABLES))
    return OnProcessor(scop, AVX2, 300, dict.fromkeys(loop_sizes(scop).values(), index(66)), 2)


def _searched(subject, cost, rounds):
    """The texts of the candidates, where `cost` stands in for their time."""
    search, start = Search(subject.space, CostModel(learns=False)), subject.point(None)
    search.note(start, cost(subject.space.text(start)))
    for number in range(rounds):
        for point in search.propose(2, number / rounds, lambda: True):
            search.note(point, cost(subject.space.text(point)))
    return [subject.space.text(point) for _, point in search.measured]


@pytest.mark.parametrize("name", REGIONS)
def test_random_points_keep_the_result(name, tmp_path):
    subject, rng = _subject(name), random.Random(name)
    subject.point(None)
    points = (point for point in iter(lambda: subject.space.drawn(rng), None) if subject.space.is_legal(point))
    clauses, code = REGIONS[name]
    functions = [
        f"static void f{n}(int m, int n, int p) {{\n"
        f"#pragma mdh {clauses} schedule({subject.space.text(point)})\n{code}\n}}"
        for n, point in zip(range(DRAWS), points, strict=False)
    ]
    table = f"static void (*const all[])(int, int, int) = {{{', '.join(f'f{n}' for n in range(DRAWS))}}};"
    source = tmp_path / "points.c"
    source.write_text("\n".join(["#include <stdio.h>", TABLES, *functions, table, MAIN]))
    Builds(source, need("gcc"), tmp_path, ("--mdh-strict", "-march=native")).build_and_compare()


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("steps", ["diamond(k)", "diamond(k, "]), ("pipeline", ["fuse(i, i3)", "rows:", "compute_root("])],
)
def test_from_the_loops_as_written_the_search_reaches_other_structures(name, wanted):
    texts = _searched(_subject(name, "schedule(serial())"), lambda text: 1 if wanted[0][:4] in text else 5, 12)
    assert len(set(texts)) == len(texts) and wanted[0][:4] not in texts[0]
    assert all(any(word in text for text in texts) for word in wanted)


def test_evolution_climbs_towards_what_is_measured_to_be_fast():
    def cost(text):
        return 0.5 ** sum(word in text for word in ("prefetch", "pack", "isolate"))

    texts = _searched(_subject("product"), cost, 40)
    assert min(map(cost, texts)) == 0.125 < cost(texts[0])


def _samples(rng, scale):
    """The analytic model knows nothing of the flaw."""
    for _ in range(60):
        time, flaw = rng.uniform(1, 2), rng.random()
        yield Estimate(time, {"flaw": flaw, "noise": rng.random()}), scale * time * (5 if flaw > 0.5 else 1)


def test_the_model_learns_and_carries_over(tmp_path):
    rng, first, notebook = random.Random(0), CostModel(), Notebook(tmp_path / "lessons")
    for each in _samples(rng, 1e-3):
        first.add(*each)
    estimates, times = zip(*_samples(rng, 1e-3), strict=True)
    assert np.median(abs(first.predict(estimates) / times - 1)) < 0.1

    notebook.add(first.lessons)
    with (tmp_path / "lessons").open("a") as file:
        file.write('{"features": {"flaw": NaN}, "surprise": 1}\n[3]\n{"cut": ')
    assert notebook.read() == first.lessons
    for model, agrees in ((CostModel(notebook.read()), True), (CostModel(notebook.read(), learns=False), False)):
        assert (np.corrcoef(model.predict(estimates), times)[0, 1] > 0.9) == agrees


def test_with_no_lessons_the_estimate_stands():
    assert math.isclose(CostModel([Lesson({}, 9)]).predict([Estimate(7, {})])[0], 7)
