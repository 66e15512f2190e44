"""Seeded random loops on 8- and 16-bit data, in the idioms of image code and just beside them."""

import random
from dataclasses import dataclass

MAGNITUDES = {"uint8_t": 255, "int8_t": 128, "uint16_t": 65535, "int16_t": 32768, "int32_t": 2**31}
NARROW = list(MAGNITUDES)[:4]
LIMITS = [0, 1, 2, 3, 100, 127, 128, 254, 255, 256, 1023, 32767, 32768, 65535, -1, -127, -128, -129, -32768]
DIVISORS = [2, 3, 5, 7, 9, 16, 25, 100, 255, 257, 1000, 40000, -3]
RANGES = [(0, 255), (-128, 127), (0, 65535), (-32768, 32767), (0, 1023), (16, 235), (-5, 300), (0, 256)]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]

_PRELUDE = """#include "driver.h"

static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a >= b ? a : b; }
static inline int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }
static inline int pinned(int v, int low, int high) { if (high <= v) v = high; if (v <= low) return low; return v; }
static inline uint8_t to_byte(int v) { return v > 255 ? 255 : v < 0 ? 0 : (uint8_t)v; }

/* Most values lie at the ends of their type, or next to zero. */
#define EXTREMES(type, name, count)                                                                       \\
    ARRAY(type, name, count, 0, NATURAL)                                                                  \\
    for (size_t at = 0; at < name##_count; ++at)                                                          \\
        name[at] = draw(3) ? (draw(2) << (8 * sizeof(type) - 1)) + draw(3) - 1 : draw(1 << 16);
"""


@dataclass(frozen=True)
class Term:
    text: str
    magnitude: int

    def __str__(self):
        return self.text


class Kernel:
    """`a` and `b` are rows, `c` has channels, `k` holds weights, `t` is a table, and `s` is any `int`."""

    def __init__(self, name, choices):
        self.name, self.random = name, choices
        common = choices.choice(NARROW)
        self.types = {array: choices.choice([common] * 8 + NARROW) for array in "abck"}
        self.types |= {array: choices.choice([common] * 6 + list(MAGNITUDES)) for array in "topq"}
        self.channels = choices.choice([2, 3, 3, 4, 6, 8])
        self.total = choices.choice(["uint32_t", "int64_t"])
        self.variables = []
        self.statements = [self.definition(number) for number in range(choices.randint(1, 3))]
        self.statements += [choices.choice([self.store, self.store, self.sum])() for _ in range(2)]

    def leaf(self):
        pick = self.random.choice
        array, subscript = pick(
            [("a", f"i + {pick(range(3))}")] * 4
            + [("b", "i"), ("b", "n - 1 - i")][: 1 + (self.random.random() < 0.1)] * 3
            + [("c", f"{self.channels} * i + {pick(range(self.channels))}"), ("k", pick(range(4)))]
        )
        return pick([Term(f"{array}[{subscript}]", MAGNITUDES[self.types[array]])] * 4 + self.variables)

    def constant(self, among):
        number = self.random.choice(among)
        return Term(f"({number})", abs(number))

    def term(self, depth):
        """No `int` overflows."""
        if depth <= 0:
            return self.leaf()
        found = self.random.choice(self.forms(*(self.term(depth - self.random.choice([1, 1, 2, 9])) for _ in range(3))))
        return Term(f"({found[0]})", found[1]) if found[1] < 2**31 else self.term(depth - 1)

    def forms(self, x, y, z):
        pick, both = self.random.choice, max(x.magnitude, y.magnitude)
        limit, other, divisor = self.constant(LIMITS), self.constant(LIMITS), self.constant(DIVISORS)
        (low, high), narrow, shift = pick(RANGES), pick(NARROW), pick([1, 1, 2, 4, 7, 8, 9, 15, 16, 17])
        total, product, order = x.magnitude + y.magnitude, x.magnitude * y.magnitude, pick(COMPARISONS[:4])
        weighted, sum_or_gap = x.magnitude * limit.magnitude + y.magnitude * z.magnitude, f"{x} {pick('+-')} {y}"
        entry = pick([f"clamp({x}, 0, 1023)", f"(uint8_t){x}", f"2 * ({x} & 255) + 1"])
        taps = MAGNITUDES[self.types["a"]] * (2 * MAGNITUDES[self.types["k"]] + limit.magnitude)
        step = f"{limit} + {pick([-1, 0, 0, 1])}"
        return [
            (sum_or_gap, total),
            (f"{x} {pick('+-')} {limit}", x.magnitude + limit.magnitude),
            (f"{x} * {y}", product),
            (f"{x} * {y} >> {shift}", product),
            (f"{x} * {limit} {pick('+-')} {y} * {z} + {other}", weighted + other.magnitude),
            (f"({x} + {y}{pick(['', ' + 1', ' + 2'])}) {pick(['>> 1', '/ 2'])}", total + 2),
            (f"({x} + {y} + {z}) {pick('//%')} {divisor}", total + z.magnitude),
            (f"{x} {pick('/%')} {divisor}", x.magnitude),
            (f"{y} ? {x} {pick('/%')} {y} : {limit}", max(x.magnitude, limit.magnitude)),
            (f"{x} {pick('&|^')} {pick([y, limit])}", 2 * max(both, limit.magnitude)),
            (f"{x} >> {pick([shift, f'({y} & 15)'])}", x.magnitude),
            (f"(int)((unsigned){x} << {shift})", x.magnitude << shift),
            (f"(int)((unsigned){x} * {limit} - {y} >> {max(shift, 2)})", 2**30),
            (f"(int)((long){x} * {y} * {z} >> 40)", 2**30 if product * z.magnitude < 2**63 else 2**31),
            (f"(int)(labs((long){x} * {y} * 70000 - {z}) >> 50)", 2**13 if product < 2**46 else 2**31),
            (f"a[i] * k[0] {pick('+-')} a[i + 1] * {limit} + a[i + 2] * k[1]", taps),
            (f"({x} * (uint8_t){y} + (255 - (uint8_t){y}) * {z}) / 255", 510 * max(x.magnitude, z.magnitude)),
            (f"{pick('-~!')}{x}", x.magnitude + 1),
            (f"({narrow}){x}", MAGNITUDES[narrow]),
            (f"abs({x}{pick(['', f' - {y}'])})", total),
            (f"{x} {order} {y} ? {pick([f'{x} - {y}', 0])} : {pick([f'{y} - {x}', 0])}", total),
            (f"{x} {order} 0 ? {pick(['-', ''])}{x} : {pick(['-', ''])}{x}", x.magnitude),
            (f"{pick(['min', 'max'])}({x}, {pick([y, limit])})", max(both, limit.magnitude)),
            (f"{x} {order} {limit} ? {step} : {pick(['', f'({narrow})'])}{x}", x.magnitude + 2**16 + 1),
            (f"{pick(['clamp', 'pinned'])}({sum_or_gap}, {low}, {high})", max(-low, high) if total < 2**31 else total),
            (f"to_byte({x})", 255),
            (f"{self.condition(x, y)} ? {y} : {z}", max(y.magnitude, z.magnitude)),
            (f"(int)({x} * {pick(['0.25f', '0.375'])})", x.magnitude + 128),
            (f"t[{entry}]", MAGNITUDES[self.types["t"]]),
            (f"{x} + {pick(['i', '(i + n) % 3', '(i & 7)'])}", x.magnitude + 999),
        ]

    def condition(self, x, y):
        pick = self.random.choice
        op = pick(COMPARISONS)
        simple = [f"{x} {op} {y}", f"{x} {op} {self.constant(LIMITS)}", f"{x} {op} s", f"s {op} {x}"]
        return pick(
            [*simple, f"({pick(simple)} {pick(['&&', '||'])} {y} > 9)", f"(i + n) % {pick('234')} {op} 1", "n % 2"]
        )

    def definition(self, number):
        name, first, second = f"v{number}", self.term(2), self.term(1)
        declared = self.random.choice(["int", "int", "int", *NARROW])
        change = self.random.choice(
            [
                "",
                f"if ({self.condition(Term(name, 0), second)}) {name} = {second};",
                f"if ({name} > {second}) {name} = {second};",
                f"for (int j = 0; j < 3; ++j) {name} = {name} / 2 + a[i + j] / 2;",
            ]
        )
        self.variables.append(Term(name, MAGNITUDES.get(declared, max(first.magnitude, second.magnitude, 2**16))))
        return f"{declared} {name} = {first}; {change}"

    def store(self):
        channels = " ".join(f"q[{self.channels} * i + {n}] = {self.term(1)};" for n in range(self.channels))
        condition = self.condition(self.leaf(), self.leaf())
        return self.random.choice(
            [
                *(f"{array}[i] = {self.term(3)};" for array in "opop"),
                f"o[i] = {self.term(2)}; p[i] ^= o[i];",
                f"if ({condition}) p[i] = {self.term(2)};",
                f"if ({condition}) o[i] = {self.term(1)}; else o[i] = {self.term(1)};",
                channels,
            ]
        )

    def sum(self):
        x, y = self.leaf(), self.leaf()
        terms = [self.term(2), x, "abs(a[i] - b[i])", f"(int)({x} * (unsigned){y})", "a[i] * (int16_t)b[i]"]
        return f"{self.random.choice(['', '', f'if ({self.condition(x, y)}) '])}total += {self.random.choice(terms)};"

    def text(self):
        parameters = ", ".join(f"{'const ' * (array in 'abckt')}{kind} *{array}" for array, kind in self.types.items())
        counts = {"a": "n + 2", "c": f"{self.channels} * n", "q": f"{self.channels} * n", "k": 4, "t": 1024}
        arrays = "\n".join(
            f"    EXTREMES({kind}, {array}, {counts.get(array, 'n')})" for array, kind in self.types.items()
        )
        body = "\n".join(f"        {statement}" for statement in self.statements)
        slot = "+:total" if "total" in body else ""
        return f"""
static long {self.name}(int n, int s, {parameters})
{{
    {self.total} total = 0;
#pragma mdh ({slot}) schedule(vectorize(i))
    for (int i = 0; i < n; ++i) {{
{body}
    }}
    return total;
}}

static void run_{self.name}(int n, int s)
{{
{arrays}
    printf("\\n{self.name} %ld", {self.name}(n, s, {", ".join(self.types)}));
    DIGEST(o); DIGEST(p); DIGEST(q);
    release_all();
}}
"""


def program(seed, count):
    kernels = [Kernel(f"kernel{number}", random.Random(f"{seed} {number}")) for number in range(count)]
    calls = " ".join(f"run_{kernel.name}(sizes[0], sizes[1]);" for kernel in kernels)
    return f"""{_PRELUDE}{"".join(kernel.text() for kernel in kernels)}
static void run(const int *sizes) {{ {calls} }}

static const int runs[][2] = {{{{1, 0}}, {{64, 255}}, {{65, -129}}, {{333, 65536}}, {{998, 127}}, {{999, -1}}}};
MAIN(runs)
"""
