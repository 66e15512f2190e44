"""Which candidates to measure next: a beam over the structural choices, and then evolution of the sizes."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle, islice
from typing import Generic, Protocol, TypeVar

from mdhcc.polyhedral.search.features import Estimate
from mdhcc.tuning.model import CostModel

P = TypeVar("P")

_BEAM_WIDTH, _POPULATION = 2, 5
_BEAM_SHARE = 0.4
"""Of the time."""
_WITHIN_REACH = 1.3
"""A candidate that takes so many times as long as the best is no longer worth building on."""
_CROSSING, _STRAYING = 0.15, 0.1
"""How often evolution crosses two parents, and how often it takes a structural step after all."""
_DOUBT = 0.06
"""Noise on the predictions, so that the search does not ask only for what the model knows already."""
_ATTEMPTS = 12
"""For each candidate, before the space counts as exhausted."""


class Space(Protocol[P]):
    def text(self, point: P, /) -> str:
        """The commands."""

    def is_legal(self, point: P, /) -> bool: ...

    def estimate(self, point: P, /) -> Estimate: ...

    def alternatives(self, point: P, rng: random.Random, /) -> list[list[P]]:
        """Those that differ in one structural choice, in a group for each choice."""

    def mutants(self, point: P, rng: random.Random, /) -> list[P]: ...

    def crossed(self, first: P, second: P, rng: random.Random, /) -> P: ...

    def drawn(self, rng: random.Random, /) -> P: ...


class Search(Generic[P]):
    def __init__(self, space: Space[P], model: CostModel, seed: int = 0) -> None:
        self.space, self.model, self.rng = space, model, random.Random(seed)
        self.measured: list[tuple[float, P]] = []
        self._proposed: set[str] = set()

    def note(self, point: P, seconds: float) -> None:
        self._proposed.add(self.space.text(point))
        self.measured.append((seconds, point))
        self.model.add(self.space.estimate(point), seconds)

    def propose(self, count: int, progress: float, may_go_on: Callable[[], bool]) -> list[P]:
        """New and legal ones, unless there are no more. `progress` is the share of the time that has passed."""
        found: list[P] = []
        for group in islice(self._groups(count, progress), _ATTEMPTS * count):
            # The model knows least about other structures, so the beam tries them whatever it says.
            found += (p for p in islice(self.likeliest(group), 1) if progress < _BEAM_SHARE or self._is_worth_a_try(p))
            if len(found) == count or not may_go_on():
                break
        return found

    def _groups(self, count: int, progress: float) -> Iterator[Sequence[P]]:
        """The model picks one candidate from each."""
        rng, space = self.rng, self.space
        if progress < _BEAM_SHARE:
            beam = [space.alternatives(point, rng) for point in self._best(_BEAM_WIDTH)]
            groups = [group for own in beam for group in own if group]
            yield from islice(cycle(groups[:1] + rng.sample(groups[1:], len(groups[1:]))), 2 * count)
        parents = self._best(_POPULATION)
        while True:
            first, second = rng.choices(parents, [0.5**rank for rank in range(len(parents))], k=2)
            if (chance := rng.random()) < _CROSSING:
                yield [space.crossed(first, second, rng)]
            elif chance < _CROSSING + _STRAYING:
                yield rng.choice(space.alternatives(first, rng) or [[]])
            else:
                yield space.mutants(first, rng)

    def _is_worth_a_try(self, point: P) -> bool:
        """The slower that it is thought to be, the less often it gets the chance to prove the model wrong."""
        leader = self._best(1)[0]
        own, best = self.model.predict([self.space.estimate(point), self.space.estimate(leader)])
        return bool(self.rng.random() < (_WITHIN_REACH * best / own) ** 4)

    def _best(self, count: int) -> list[P]:
        ranked = sorted(self.measured, key=lambda each: each[0])[:count]
        return [point for seconds, point in ranked if seconds < _WITHIN_REACH * ranked[0][0]]

    def likeliest(self, group: Iterable[P]) -> Iterator[P]:
        """Those that are new and legal, the fastest first by the model."""
        new = {text: point for point in group if (text := self.space.text(point)) not in self._proposed}
        times = self.model.predict([*map(self.space.estimate, new.values())])
        doubted = {text: time * self.rng.lognormvariate(0, _DOUBT) for text, time in zip(new, times, strict=True)}
        for text in sorted(new, key=doubted.__getitem__):
            self._proposed.add(text)
            if self.space.is_legal(new[text]):
                yield new[text]
