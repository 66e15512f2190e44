"""Seeded random expressions over every pair of formats give what the host compiler's dense loops give."""

import random

import pytest

from tests.sparse.expressions import SHAPES, Writer, lengths_for, program
from tests.sparse.storage import FORMATS
from tests.toolchain import HOSTS, Builds, need, run
from tests.turns import THOROUGH

SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
RANKS = {tuple(sorted(map(len, shape[:2]))) for shape in SHAPES}


def pairs(distance):
    """Each format beside the one that comes so far after it. All distances make all pairs."""
    names = [*FORMATS]
    found = zip(names, names[distance:] + names[:distance], strict=True)
    return [pair for pair in found if tuple(sorted(FORMATS[name].rank for name in pair)) in RANKS]


@pytest.mark.parametrize("distance", [pytest.param(n, marks=THOROUGH * (n != 1)) for n in range(len(FORMATS))])
def test_expressions_agree_with_dense_loops(distance, tmp_path, request):
    rng = random.Random(f"{request.config.option.nest_seed} {distance}")
    cases = [Writer(f"{first}_{second}", first, second, rng).case() for first, second in pairs(distance)]
    source, family = tmp_path / "sparse.c", "clang" if distance % 3 == 2 else "gcc"
    source.write_text(program(cases))
    builds = Builds(source, need(*HOSTS[family]), tmp_path, ("-w", "-march=native", *SANITIZERS * (distance % 2)))
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    dense = [line.strip() for line in run(["./reference"], tmp_path).succeeded().stdout.splitlines()]
    lengths = [length for case, line in zip(cases, dense, strict=True) for length in lengths_for(case, line)]
    outcome = run([builds.program, *lengths], tmp_path, MDH_TRACE="1", MDH_CHECK="1").succeeded()
    assert [line.path for line in outcome.trace] == ["openmp"] * len(cases)
    for case, reference, line in zip(cases, dense, outcome.stdout.splitlines(), strict=True):
        assert line.strip() == case.expected(reference), case.text
