"""Permuted and skewed loops run over exactly the original iterations."""

import itertools
import random

import pytest

from mdhcc.polyhedral.commands.bounds import permuted
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import TRUE, Var
from mdhcc.polyhedral.model.indices import index, maximum, minimum
from mdhcc.polyhedral.model.intervals import Range
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.schedule import Skew
from tests.analysis.interpreter import Interpreter

i, j, k, m, n = (Var(INDEX, name) for name in "ijkmn")


def _points(ranges, values):
    if not ranges:
        yield values
        return
    first, last = map(Interpreter(values).value, (ranges[0].first, ranges[0].last))
    for value in range(first, last + 1):
        yield from _points(ranges[1:], {**values, ranges[0].variable: value})


def _bound(generator, counters, offset, extreme):
    def affine():
        value = sum((generator.choice([-1, 0, 0, 1, 1, 2]) * index(counter) for counter in counters), offset)
        return value // generator.choice([1, 1, 1, 2, 3])

    return extreme(affine(), affine()) if generator.random() < 0.3 else affine()


@pytest.mark.parametrize("seed", range(60))
def test_the_iterations_stay_the_same(seed):
    generator, counters = random.Random(seed), [i, j, k]
    stops = [index(n), index(m) + 1, index(n) * m, minimum(n, m), index(4)]
    loops = [
        For(
            counter,
            _bound(generator, counters[:depth], index(generator.randint(-2, 1)), maximum),
            _bound(generator, counters[:depth], generator.choice(stops), minimum),
            (),
        )
        for depth, counter in enumerate(counters)
    ]
    pairs = generator.sample(list(itertools.combinations("ijk", 2)), generator.randrange(3))
    result = permuted(loops, generator.sample("ijk", 3), [Skew(*pair, generator.randint(-2, 2)) for pair in pairs])
    for sizes in ({m: a, n: b} for a, b in ((0, 3), (3, 0), (-2, -1), (1, 1), (2, 4))):
        expected = [[point[c] for c in counters] for point in _points([*map(Range.of, loops)], sizes)]
        points = _points(result.ranges, sizes) if Interpreter(sizes).value(result.condition) else ()
        assert sorted([Interpreter(p).value(result.originals[c]) for c in counters] for p in points) == expected


def test_a_triangle_turns_over():
    result = permuted([For(i, index(0), index(n), ()), For(j, index(0), index(i) + 1, ())], ["j", "i"])
    assert result.ranges == (Range(j, index(0), index(n) - 1), Range(i, index(j), index(n) - 1))


def test_a_bound_that_is_not_affine_can_stay_but_not_move():
    loops = [For(i, index(0), index(n), ()), For(j, index(0), index(i) * i, ()), For(k, index(0), index(m), ())]
    assert permuted(loops, ["k", "i", "j"]).condition == TRUE
    with pytest.raises(UnmodelledError, match="loop 'j' are not affine"):
        permuted(loops, ["j", "i", "k"])
