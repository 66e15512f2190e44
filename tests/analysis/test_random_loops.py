"""Random loops compute the same after analysis, with every loop that may be reversed running backwards."""

import os
import random

import pytest

from tests.analysis.regions import analysed

CASES = int(os.environ.get("RANDOM_LOOPS", "80"))


class Writer:
    """Writes C with integer arithmetic, which regroups exactly."""

    def __init__(self, seed):
        self.pick, self.counters, self.locals = random.Random(seed).choice, [], []

    def subscript(self):
        counter, other = self.pick(self.counters), self.pick(self.counters)
        return self.pick([counter] * 4 + ["0", f"{counter} + 1", f"{counter} + {other}", f"a[{counter}] & 3"])

    def place(self):
        return self.pick(
            ["u", "v", "w", *self.locals, *self.locals, f"b[{self.subscript()}]", f"c[{self.subscript()}]"]
        )

    def value(self):
        load = f"a[{self.subscript()}]"
        return self.pick([load, load, load, f"{load} * a[{self.subscript()}]", self.pick(self.counters), self.place()])

    def statement(self):
        place, value = self.place(), self.value()
        return self.pick(
            [
                lambda: f"{place} {self.pick('+++-*^|')}= {value};",
                lambda: f"{place} += {value};",
                lambda: f"{place} = {value};",
                lambda: f"{place} = {place} {self.pick(['<', '>='])} {value} ? {place} : {value};",
                lambda: f"if ({value} > {place}) {{ {place} = {value}; {self.place()} = {self.value()}; }}",
                lambda: f"if ({value} > 0) {self.block()}",
                self.loop,
                self.loop,
                lambda: self.through_a_local(place, value),
                lambda: self.through_a_local(place, self.pick([place, "0"])),
            ]
        )()

    def through_a_local(self, place, value):
        name = f"r{len(self.locals)}"
        self.locals.append(name)
        inside = self.pick([self.statement, self.loop])()
        self.locals.pop()
        return f"{{ int {name} = {value}; {inside} {self.pick([f'{place} = {name};', f'{place} += {name};', ''])} }}"

    def block(self):
        return "{ " + " ".join(self.statement() for _ in range(self.pick([1, 1, 1, 2]))) + " }"

    def loop(self):
        if len(self.counters) == 3:
            return f"{self.place()} += {self.value()};"
        counter, stop = "ijk"[len(self.counters)], self.pick(["m", "n", "p", *self.counters])
        self.counters.append(counter)
        body = self.block()
        self.counters.pop()
        return f"for (int {counter} = 0; {counter} < {stop}; {counter}++) {body}"


@pytest.mark.parametrize("seed", range(CASES))
def test_analysis_keeps_the_meaning(seed):
    analysed(Writer(seed).loop())
