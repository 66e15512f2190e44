"""Draws sizes whose product is bounded. pyATF enumerates only the combinations that keep the bound."""

from __future__ import annotations

import inspect
import math
import random
import signal
from collections.abc import Callable
from functools import lru_cache
from typing import Any

Choices = tuple[tuple[int, ...], ...]
"""The values of each factor, in increasing order."""


def draw_factors(choices: Choices, least: int, most: int, rng: random.Random) -> list[int]:
    """Each combination is as likely as any other. A bound that none can keep gives way."""
    if not choices:
        return []
    most = max(most, math.prod(values[0] for values in choices))
    space = _space(choices, least, most)
    space = space if space.constrained_size else _space(choices, 1, most)
    configuration = space.get_configuration(rng.randrange(space.constrained_size))
    return [configuration[_name(place)] for place in range(len(choices))]


def _name(place: int) -> str:
    return f"factor{place}"


@lru_cache(maxsize=256)
def _space(choices: Choices, least: int, most: int) -> Any:
    handler = signal.getsignal(signal.SIGINT)
    import pyatf.search_space  # only the tuner pays for it

    if signal.getsignal(signal.SIGINT) is not handler:  # pyATF installs its own as it loads
        signal.signal(signal.SIGINT, handler)
    parameters = (
        pyatf.TP(_name(count - 1), pyatf.Set(*values), _bounded(count, least if count == len(choices) else 1, most))
        for count, values in enumerate(choices, 1)
    )
    return pyatf.search_space.SearchSpace(*parameters, enable_1d_access=True, verbosity=0)


def _bounded(count: int, least: int, most: int) -> Callable[..., bool]:
    """On the first so many factors. pyATF finds those by the names in the signature."""

    def holds(**factors: int) -> bool:
        return least <= math.prod(factors.values()) <= most

    names = [inspect.Parameter(_name(place), inspect.Parameter.KEYWORD_ONLY) for place in range(count)]
    holds.__signature__ = inspect.Signature(names)  # type: ignore[attr-defined]
    return holds
