"""Seeded programs of loops along rows, with strides, quotients and borders, on arrays with no byte to spare."""

import random

STAGES = 6
TYPES = ["uint8_t", "int16_t", "uint32_t", "uint32_t", "uint64_t"]
PRELUDE = """
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
static inline int clamped(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }
static inline int folded(int i, int n) { return clamped(i < 0 ? -i : i, n); }
static inline unsigned heavy(unsigned a, unsigned b) { unsigned t = a * b + 3; return (t * t ^ a) * 5 + t / 7 - b; }
static unsigned state = 1;
#define FRESH(type, name, count) \\
    type *name = malloc(sizeof(type) * (count)); \\
    for (int k = 0; k < (count); k++) name[k] = (state = state * 69069 + 1) >> 9
#define CHECK(stage, In, Out, channels, length) { \\
    int m = length + n % 2; unsigned hash = 0; \\
    FRESH(In, a, 3 * m * channels); FRESH(Out, b, 2 * n * channels); \\
    stage(2, n, m, (void *)a, (void *)b); \\
    for (int k = 0; k < 2 * n * channels; k++) hash = hash * 31 + b[k]; \\
    printf(#stage " %d: %x\\n", n, hash); free(a); free(b); }
"""


def program(seed, count=STAGES):
    rng = random.Random(seed)
    stages, checks = zip(*(_stage(rng, f"stage{number}") for number in range(count)), strict=True)
    sizes = "for (int n = 1; n < 5000; n += n < 40 ? 1 : n / 3)"
    return f"{PRELUDE}{''.join(stages)}int main(void) {{ {sizes} {{ {' '.join(checks)} }} }}\n"


def _stage(rng, name):
    times, divisor = rng.choice([*[(1, 1), (2, 1)] * 3, (3, 1), (1, 2), (1, 2), (1, 3), (3, 2), (1, 8)])
    channels, border = rng.choice([1, 1, 1, 2, 3]), rng.choice(["clamped", "clamped", "folded"])
    centre = f"({times} * x + {rng.randrange(divisor)}) / {divisor}"
    value = rng.choice(["heavy(a[y][{0}][c], a[y + 1][{0}][c])", "heavy(a[y][{0}][c], y)", "a[y][{0}][c]"])
    first = rng.randint(-2, 0)
    shifts = [shift for shift in range(first, first + rng.randint(2, 5)) if shift == first or rng.random() < 0.9]
    body, length = "unsigned sum = 1, part;", "n" if times == divisor else "m"
    for shift in shifts:
        test = rng.choice([""] * 6 + [f"if (x % {rng.randint(2, 4)} == 1)", "if (sum & 4)", "if (x > 1)"])
        body += f"part = {value.format(f'{border}({centre} + {shift}, {length})')}; {test} sum = 3 * sum + part;"
    body += f"b[y][x][c] {rng.choice(['=', '=', '^='])} sum;"
    inner = f"for (int c = 0; c < {channels}; c++) {{ {body} }}" if channels > 1 else body.replace("[c]", "[0]")
    source, target = rng.choice(TYPES), rng.choice(TYPES)
    code = f"""
static void {name}(int h, int n, int m, {source} a[h + 1][m][{channels}], {target} b[h][n][{channels}]) {{
#pragma mdh
    for (int y = 0; y < h; y++)
        for (int x = {rng.randrange(3)}; x < n - {rng.randrange(2)}; x++) {{ {inner} }}
}}
"""
    return code, f"CHECK({name}, {source}, {target}, {channels}, (n * {times} + {divisor - 1}) / {divisor})"
