"""Whole programs around a random region, with slots and commands that are drawn without regard to their truth."""

import random

from tests.fuzz.statements import LONGEST, Region

_TEXT = """#include "driver.h"
static inline int clamp(int v, int n) {{ return v >= n ? (n ? n - 1 : 0) : v < 0 ? 0 : v; }}
static inline int bounded(double v) {{ return v > -100 && v < 100 ? (int)v : 0; }}
static inline uint32_t mix(uint32_t a, uint32_t b) {{ a ^= b; return a * 2654435761u + (a >> 7); }}

static void kernel(int n, int m, int p, int side, int pitch, const int *key{parameters})
{{
{before}
#pragma mdh {clauses}
{region}
{after}
}}

static void run(const int *sizes)
{{
    int n = sizes[0], m = sizes[1], p = sizes[2], side = 4 + fmax(n, fmax(m, p)), pitch = side + gap();
    ARRAY(int, key, side, side - 1, NATURAL);
{running}
}}

static const int runs[][3] = {{
    {small},
#ifndef INTERPRETED
    {large}
#endif
}};
MAIN(runs)
"""
_SIDES = {1: (3000, LONGEST), 2: (150, 640), 3: (40, 96)}
"""For each depth, a size for tiles, and one for threads."""
_OF_ONE_LOOP = (
    *["parallel({i})", "vectorize({i})", "unroll({i}:{few})", "tile({i}:{many})", "distribute({i})"] * 2,
    *("reverse({i})", "shift({i}:{few})", "split({i}:{many})", "split({i})", "block({i})", "diamond({i})"),
    *("wavefront({i})", "stagger({i})", "privatise({i})", "batch({i})", "scan({i})", "scatter({i})", "collapse({i})"),
)
_OF_TWO_LOOPS = (
    *["interchange({i}, {j})", "tile({i}:{many}, {j}:{few})", "fuse({i}, {j})"] * 2,
    *("skew({i}, {j}:1)", "skew({i}, {j}:-{few})", "affine({i}: {i} + {j}, {j}: {j})", "parallel({i}, {j})"),
)


def program(seed):
    """Returns its text, and whether it needs `--mdh-exact`."""
    draw = random.Random(seed)
    has_floats, clause = draw.random() < 0.25, draw.choice(["", "", "", "slots", "schedule", "schedule"])
    region = Region(draw, has_floats, is_affine=clause == "slots" or draw.random() < 0.15)
    arrays, written = region.arrays, [array for array in region.arrays if not array.is_input]
    running = [array.set_up for array in arrays]
    pairs = [(a, b) for a in written for b in written if a.name < b.name and a.type == b.type]
    if pairs and (clause != "slots" or all(array.layout != "rows" for array in arrays)) and draw.random() < 0.5:
        running.append("SOMETIMES_OVERLAP({.name}, {.name});".format(*draw.choice(pairs)))
    running.append(f"kernel(n, m, p, side, pitch, key{''.join(f', {array.argument}' for array in arrays)});")
    shown = (total for total in region.totals if draw.random() < 0.9)
    text = _TEXT.format(
        parameters="".join(f", {array.parameter}" for array in arrays),
        before=_indented(f"{total.type} {total.text} = {draw.choice([0, 1, 50])};" for total in region.totals),
        clauses={"slots": _slots, "schedule": _schedule}[clause](draw, region) if clause else "",
        region=_indented(region.lines),
        after=_indented(
            f'printf(" %lx", {f"bits_of({each.text})" if each.is_float else f"(long){each.text}"});' for each in shown
        ),
        running=_indented([*running, *(f"DIGEST({array.name});" for array in written)]),
        small=_runs(draw, 0, 1, 2, 3, 9, 18),
        large=_runs(draw, 35, *_SIDES[region.depth], _SIDES[region.depth][1]),
    )
    return text, has_floats


def _slots(draw, region):
    if region.lines[0] == "{":
        return ""
    reducing = "; ".join(f"{draw.choice(['+', '+', '^', 'max'])}:{total.text}" for total in region.totals)
    return f"({', '.join(draw.choice([reducing, reducing, '']) for _ in range(draw.randint(1, region.depth)))})"


def _schedule(draw, region):
    names = [name for name, _ in region.loops]

    def command():
        at = draw.randrange(len(names))
        form = draw.choice(_OF_ONE_LOOP + _OF_TWO_LOOPS * 2 * (at + 1 < len(names)))
        siblings = [name for name, depth in region.loops[at + 1 :] if depth == region.loops[at][1]]
        second = siblings[0] if siblings and form.startswith("fuse") else names[(at + 1) % len(names)]
        return form.format(i=names[at], j=second, few=draw.choice([2, 3, 4]), many=draw.choice([5, 8, 16, 33]))

    return f"schedule({'; '.join(command() for _ in range(draw.randint(2, 5)))})"


def _runs(draw, *limits):
    def size(most):
        return draw.choice([most, most, draw.randint(most // 2, most), draw.randint(most // 2, most), min(most, 5)])

    return ", ".join(f"{{{size(most)}, {size(most)}, {size(most)}}}" for most in limits)


def _indented(lines):
    depth, result = 1, []
    for line in lines:
        depth -= line.startswith("}")
        result.append("    " * depth + line)
        depth += line.endswith("{")
    return "\n".join(result)
