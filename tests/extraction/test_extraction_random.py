"""Random nests: whenever the guard passes, the model keeps its promises and agrees with the host compiler."""

import contextlib
from collections import Counter

from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from tests.extraction.interpreter import WildError
from tests.extraction.random_nests import Nest

NESTS, RUNS = 30, 8


def test_random_nests_agree_with_the_host_compiler():
    outcomes = Counter()
    for seed in range(NESTS):
        nest = Nest(seed)
        with contextlib.suppress(UnmodelledError):
            kernel = nest.kernel()
            for _ in range(RUNS):
                with contextlib.suppress(WildError):
                    outcomes[kernel.run(*nest.arguments())] += 1
    assert outcomes[None] > NESTS * RUNS // 2
    assert {"overlap", "stride", "wrap"} <= outcomes.keys()
