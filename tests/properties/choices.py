"""Random choices. The simplest option always comes first, so that Hypothesis can shrink them."""

from hypothesis import strategies


class Choices:
    def __init__(self, below):
        """`below(n)` draws a number from 0 up to n."""
        self._below = below

    @staticmethod
    def of_hypothesis(draw):
        return Choices(lambda count: draw(strategies.sampled_from(range(count))))

    def pick(self, *options):
        return options[self._below(len(options))]

    def one_in(self, count):
        return self._below(count) == count - 1

    def shuffled(self, items):
        rest = list(items)
        return [rest.pop(self._below(len(rest))) for _ in items]

    def some(self, items):
        """About two thirds of the items, in their order."""
        return [item for item in items if not self.one_in(3)]

    def seed(self):
        return self._below(1 << 16)
