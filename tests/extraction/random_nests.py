"""Random loop nests that are heavy on what extraction must get right: types, steps, pointers and conditions."""

import random

from tests.extraction.kernels import A, B, C, Kernel

_TYPES = ["int"] * 5 + ["unsigned", "unsigned", "long", "unsigned long", "unsigned long", "short", "unsigned char"]
_SIZES = [0, 1, 2, 3, 3, 4, 4, 5, 5, 6, 7, 9]
_EXTREMES = [-1, -3, 255, 2**31 - 1, -(2**31), 2**32 - 1, 2**62, -(2**63)]


class Nest:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self._fresh = 0
        integers = ", ".join(f"{self.pick(_TYPES)} {name}" for name in ("m", "n", "s", "t", "u"))
        self.parameters = f"{integers}, unsigned *a, unsigned *b, const int *c"
        self.body = self.loop([], 0, outermost=True)
        self.after = [name for name in "tuab" if self.random.random() < 0.3]

    def kernel(self):
        return Kernel(self.parameters, self.body, after=self.after)

    def arguments(self):
        sizes = [self.pick(_EXTREMES if self.random.random() < 0.06 else _SIZES) for _ in range(5)]
        near = A + 4 * self.random.randint(-40, 40)
        return [*sizes, A, self.pick([B, B, B, A, near]), self.pick([C] * 6 + [near])]

    def pick(self, choices):
        return self.random.choice(choices)

    def name(self):
        self._fresh += 1
        return f"v{self._fresh}"

    def size(self):
        return self.pick(["m", "n", "s", "m", "n", "3", "n - 1", "m + 2", "n / 2", "c[1]", "(m < n ? m : n)"])

    def index(self, known, depth=0):
        if depth > 1 or self.random.random() < 0.3:
            return self.pick([*known * 4, "t", "u", "1", "n", f"c[{self.pick(known)}]"])
        x, y, size = self.index(known, depth + 1), self.index(known, depth + 1), self.size()
        forms = [f"{x} * ({size}) + {y}"] * 5 + [f"{x} + {y}", f"{x} - {y}", f"{size} - 1 - {x}", f"{x} * 20 + {y}"]
        forms += [f"{x} / 2", f"{x} % 3", f"{x} >> 1", f"{x} & 3", f"{x} << 1", f"({self.pick(_TYPES)}){x}"]
        forms += [f"{x} {self.pick('/%')} (s + 1)", f"{self.condition(known, depth + 1)} ? {x} : {y}", f"2 * {x}"]
        return f"({self.pick(forms)})"

    def condition(self, known, depth=0):
        x, y = self.index(known, depth + 1), self.pick([self.index(known, 2), self.size()])
        forms = [f"{x} {self.pick(['<', '<=', '>', '>=', '==', '!='])} {y}"] * 3 + [f"(unsigned)({x} - 1) < {y}"]
        test = self.pick([*forms, f"c[{x}] > 3", "s", "m > 3"])
        if not depth and self.random.random() < 0.3:
            return f"{test} {self.pick(['&&', '||'])} {self.condition(known, 1)}"
        return f"({test})"

    def loop(self, known, depth, outermost=False):
        i, kind = self.name(), self.pick(_TYPES)
        start = self.pick(["0", "0", "0", "1", *known])
        stop = self.pick([self.size(), self.size(), *(f"{self.index(known, 1)}" for _ in known[:1])])
        step = self.pick(["2", "3", "s"])
        header = self.pick(
            [f"{kind} {i} = {start}; {i} < {stop}; {i}++"] * 6
            + [
                f"{kind} {i} = {start}; {i} <= {stop}; {i} += {step}",
                f"{kind} {i} = {start}; {i} != {stop}; ++{i}",
                f"{kind} {i} = {stop}; {i} > {start}; {i} -= {self.pick(['1', step])}",
                f"{kind} {i} = {stop}; {i}-- > 0;",
                f"{kind} {i} = {start}; {i} < {stop} && {i} < {self.size()}; {i}++, t += {step}",
            ]
        )
        if not outermost and self.random.random() < 0.15:
            i, header = "u", f"u = {start}; u < {stop}; u++"
        return f"for ({header}) {{\n{self.block([*known, i], depth + 1)}}}"

    def block(self, known, depth):
        known = list(known)
        return "".join(self.statement(known, depth) + "\n" for _ in range(self.random.randint(1, 3)))

    def statement(self, known, depth):
        roll, x, y = self.random.random(), self.index(known), self.index(known)
        if roll < 0.35 and depth < 3:
            return self.loop(known, depth)
        if roll < 0.45 and depth < 4:
            return f"if ({self.condition(known)}) {{\n{self.block(known, depth + 1)}}}"
        if roll < 0.5:
            return f"if ({self.condition(known)}) continue;"
        if roll < 0.6:
            known.append(self.name())
            return f"{self.pick(_TYPES)} {known[-1]} = {x};"
        if roll < 0.7:
            return self.pick(["t++;", f"t += {self.size()};", f"t = {x};", "*a++ += 1;", f"b += {self.size()};"])
        return self.pick([f"a[{x}] += b[{y}];", f"a[{x}] = b[{x}] * 3 + {y};", f"b[{x}] ^= a[{y}] + c[{x}];"])
