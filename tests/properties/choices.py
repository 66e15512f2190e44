"""Random choices, made by Hypothesis so that it can shrink them. The simplest option always comes first."""

from hypothesis import strategies


class Choices:
    def __init__(self, draw):
        self._draw = draw

    def pick(self, *options):
        return self._draw(strategies.sampled_from(options))

    def one_in(self, count):
        return self.pick(*range(count)) == count - 1

    def shuffled(self, items):
        return self._draw(strategies.permutations(items))

    def some(self, items):
        """About two thirds of the items, in their order."""
        return [item for item in items if not self.one_in(3)]

    def seed(self):
        return self._draw(strategies.integers(0, 2**32))
