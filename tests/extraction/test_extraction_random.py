"""Random nests: whenever the guard passes, the model keeps its promises and agrees with the host compiler."""

import contextlib
from collections import Counter

import pytest

from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from tests.extraction.interpreter import WildError
from tests.extraction.random_nests import Nest
from tests.turns import THOROUGH

RUNS = 8


@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 40), marks=THOROUGH)], ids=["first", "more"])
def test_random_nests_agree_with_the_host_compiler(seeds):
    outcomes = Counter()
    for seed in seeds:
        nest = Nest(seed)
        with contextlib.suppress(UnmodelledError):
            kernel = nest.kernel()
            for _ in range(RUNS):
                with contextlib.suppress(WildError):
                    outcomes[kernel.run(*nest.arguments())] += 1
    assert outcomes[None] > len(seeds) * RUNS // 2
    assert {"overlap", "stride", "wrap"} <= outcomes.keys()
