"""Seeded pipelines of every kind of stage, with near misses that must not be fused.

They compute in unsigned integers, so any element that is stale, missing or computed twice in place shows.
"""

import random
from dataclasses import dataclass, replace

_NAMES = "ABCDEFGHIJKL"
_HEAD = """#include "driver.h"
static inline int clamp(int v, int n) { v = v >= n ? n - 1 : v; return v < 0 ? 0 : v; }
static inline int mirror(int v, int n) { return clamp(v < 0 ? -v : v >= n ? 2 * n - 2 - v : v, n); }
"""
_FUNCTION = """
static void region{number}(int planes, int h, int w)
{{
    int side = (h < w ? w : h) + 4, pitch = side + gap(), depth = {depth};
    uint32_t s = 1, top = 0;
    ARRAY(uint32_t, taps, 9, 1000, WHOLE);
{arrays}
#pragma mdh {clause}
    {{
{code}
    }}
    printf(" %u %u", s, top);
    {digests}
}}
"""
_MAIN = """
static void run(const int *sizes) {{ {calls} }}
static const int runs[][3] = {{
    {{1, 0, 0}}, {{0, 9, 9}}, {{2, 1, 1}}, {{1, 2, 5}}, {{3, 7, 3}}, {{1, 17, 33}}, {{2, 64, 64}}, {{1, 131, 77}},
#ifndef INTERPRETED
    {{1, 9, 701}}, {{2, 402, 411}}, {{1, 701, 640}}
#endif
}};
MAIN(runs)
"""


@dataclass(frozen=True)
class _Image:
    name: str
    rows: str
    columns: str


class _Pipeline:
    def __init__(self, draw, kinds):
        self.kinds = kinds
        self.draw, self.has_planes = draw, draw.random() < 0.3
        self.images = [_Image("A", "h", "w")]
        self.stages = []
        self.taken = 1

    def at(self, image, y="y", x="x"):
        return f"{image.name}[{'p' if self.has_planes else 0}][{y}][{x}]"

    def nest(self, image, body, columns=True, start=0):
        inner = f"for (int x = {start}; x < {image.columns}; ++x) " * columns
        planes = "for (int p = 0; p < planes; ++p) " * self.has_planes
        self.stages.append(f"{planes}for (int y = {start}; y < {image.rows}; ++y) {inner}{{ {body} }}")

    def fresh(self, rows, columns):
        """Now and then it is an array that has been used before."""
        old = [image.name for image in self.images[1:-1]]
        if old and (self.draw.random() < 0.15 or self.taken == len(_NAMES)):
            name = self.draw.choice(old)
        else:
            name, self.taken = _NAMES[self.taken], self.taken + 1
        self.images.append(_Image(name, rows, columns))
        return self.images[-1]

    def add_stage(self):
        source = self.images[-1] if self.draw.random() < 0.8 else self.draw.choice(self.images)
        self.draw.choice(self.kinds)(self, source)

    def stencil(self, source):
        tall, wide = self.draw.choice([0, 1, 2, 2, 4]), self.draw.choice([0, 1, 2])
        near_miss = self.draw.random() < 0.1
        result = self.fresh(f"{source.rows} - {tall * (not near_miss)}", f"{source.columns} - {wide}")
        places = [(0, wide), (tall, 0), (self.draw.randint(0, tall), self.draw.randint(0, wide))]
        terms = [f"{2 * n + 3} * {self.at(source, f'y + {y}', f'x + {x}')}" for n, (y, x) in enumerate(places)]
        self.nest(result, f"uint32_t v = {' + '.join(terms)}; {self.at(result)} = (v ^ v >> 7) + y;")

    def pointwise(self, source):
        other = self.draw.choice(self.images)
        near = self.at(other, f"clamp(y, {other.rows})", f"clamp(x, {other.columns})")
        second = self.at(other) if (other.rows, other.columns) == (source.rows, source.columns) else near
        result = self.fresh(source.rows, source.columns)
        self.nest(result, f"{self.at(result)} = {self.at(source)} * 3 + {self.draw.choice(['x', second])};")

    def bordered(self, source):
        result, rows = self.fresh(source.rows, source.columns), source.rows
        above, below = self.draw.choice([
            (f"clamp(y - 2, {rows})", f"clamp(y + 1, {rows})"),
            (f"mirror(y - 1, {rows})", f"mirror(y + 2, {rows})"),
            (f"(y + {rows} - 1) % ({rows})", "y"),
            (f"{rows} - 1 - y", f"clamp({rows} - y, {rows})"),
            (f"clamp(y + (int)({self.at(source)} % 5) - 2, {rows})", "y"),
        ])  # fmt: skip
        left = f"clamp(x - 1, {source.columns})"
        self.nest(result, f"{self.at(result)} = {self.at(source, above, left)} + 5 * {self.at(source, below)};")

    def conditional(self, source):
        result = self.fresh(source.rows, source.columns)
        above = f"(y > 0 ? {self.at(source, 'y - 1')} : 1)"
        right = f"if (x + 1 < {source.columns}) v += 3 * {self.at(source, x='x + 1')};"
        self.nest(result, f"uint32_t v = {above}; {right} {self.at(result)} = v;")

    def halving(self, source):
        result = self.fresh(f"({source.rows}) / 2", f"({source.columns}) / 2")
        low = self.draw.choice(["2 * y + 1", f"clamp(2 * y + 2, {source.rows})"])
        corners = f"{self.at(source, '2 * y', '2 * x + 1')} + 3 * {self.at(source, low, '2 * x')}"
        self.nest(result, f"{self.at(result)} = {corners};")

    def doubling(self, source):
        if "/ 2" not in source.rows[-4:]:
            return self.stencil(source)
        result = self.fresh(f"({source.rows}) * 2", f"({source.columns}) * 2")
        if self.draw.random() < 0.4:
            corners = [self.at(result, f"2 * y + {n // 2}", f"2 * x + {n % 2}") for n in range(4)]
            return self.nest(source, " ".join(f"{c} = {self.at(source)} + {n};" for n, c in enumerate(corners)))
        below = self.at(source, f"clamp((y + 1) / 2, {source.rows})", "x / 2")
        return self.nest(result, f"{self.at(result)} = {self.at(source, 'y / 2', 'x / 2')} * 3 + {below} + y % 2;")

    def transposing(self, source):
        result = self.fresh(f"{source.columns} - 1", source.rows)
        self.nest(result, f"{self.at(result)} = {self.at(source, 'x', 'y')} + 3 * {self.at(source, 'x', 'y + 1')};")

    def filtering(self, source):
        result = self.fresh(f"{source.rows} - 2", f"{source.columns} - 2")
        window = "for (int i = 0; i < 3; ++i) for (int j = 0; j < 3; ++j)"
        term, target = f"taps[3 * i + j] * {self.at(source, 'y + i', 'x + j')}", self.at(result)
        if self.draw.random() < 0.3:
            self.nest(result, f"{target} = x;")
            self.nest(result, f"{window} {target} += {term};")
        else:
            self.nest(result, f"uint32_t sum = 0; {window} sum += {term}; {target} = sum;")

    def product(self, source):
        result = self.fresh(source.rows, source.columns)
        terms = f"for (int k = 0; k < {source.columns}; ++k) sum += {self.at(source, x='k')} * A[0][k][x];"
        self.nest(result, f"uint32_t sum = 0; {terms} {self.at(result)} = sum;")

    def updating(self, source):
        update = self.draw.choice(["{0} = {0} * 3 + 1;", "if ({0} & 1) {0} >>= 1;"])
        self.nest(source, update.format(self.at(source)), start=self.draw.choice([0, 0, 1]))

    def normalising(self, source):
        """The update follows a reader, and a stencil may follow it."""
        total = self.fresh(source.rows, "1")
        along = f"for (int x = 0; x < {source.columns}; ++x)"
        self.nest(total, f"uint32_t t = 1; {along} t += {self.at(source)}; {self.at(total, x=0)} = t;", columns=False)
        self.nest(source, f"{self.at(source)} *= {self.at(total, self.draw.choice(['y', 'y', 'y / 2']), 0)};")
        self.images.append(source)

    def forking(self, source):
        first, second = (self.fresh(f"{source.rows} - 1", source.columns) for _ in range(2))
        below = self.at(source, "y + 1")
        self.nest(first, f"{self.at(first)} = {self.at(source)} * {below}; {self.at(second)} = {below} + x;")
        result = self.fresh(f"{source.rows} - 2", source.columns)
        self.nest(result, f"{self.at(result)} = {self.at(first, 'y + 1')} ^ {self.at(first)} ^ {self.at(second)};")

    def by_rows(self, source):
        result = self.fresh(source.rows, source.columns)
        along = f"for (int x = 0; x < {source.columns}; ++x)"
        bin_ = self.at(result, x=f"clamp({self.at(source)} % 9, {source.columns})")
        body = self.draw.choice([
            f"uint32_t t = 1; {along} t += {self.at(source)}; {along} {self.at(result)} = {self.at(source)} * t;",
            f"{along} {self.at(result)} = {self.at(source)} + (x ? 3 * {self.at(result, x='x - 1')} : 0);",
            f"{along} {self.at(result)} = 0; {along} {bin_} += x;",
        ])  # fmt: skip
        self.nest(result, body, columns=False)

    def framing(self, source):
        result = self.fresh(source.rows, source.columns)
        inside = replace(result, rows=f"{source.rows} - 1", columns=f"{source.columns} - 1")
        frame = self.draw.choice(["whole", "edges", "edges", "sides"])
        if frame == "whole":
            self.nest(result, f"{self.at(result)} = 7;")
        else:
            ends = (self.at(result, x=f"clamp({x}, {result.columns})") for x in ("0", f"{result.columns} - 1"))
            self.nest(result, " ".join(f"{end} = y;" for end in ends), columns=False)
        if frame == "edges":
            ends = (self.at(result, f"clamp({y}, {result.rows})") for y in ("0", f"{result.rows} - 1"))
            planes = "for (int p = 0; p < planes; ++p) " * self.has_planes
            body = " ".join(f"{end} = x + {n};" for n, end in enumerate(ends))
            self.stages.append(f"{planes}for (int x = 0; x < {result.columns}; ++x) {{ {body} }}")
        self.nest(inside, f"{self.at(result)} = {self.at(source, 'y - 1')} * {self.at(source, 'y + 1')};", start=1)

    def summing(self, source):
        inside, term = replace(source, rows=f"{source.rows} - 1"), f"({self.at(source)} ^ {self.at(source, 'y + 1')})"
        best = f"if ({term} % 99 > top) top = {term} % 99, s = y * 1000 + x;"
        self.nest(inside, self.draw.choice([f"s += {term};", f"s += {term};", best]))
        if self.draw.random() < 0.5:
            result = self.fresh(source.rows, source.columns)
            self.nest(result, f"{self.at(result)} = {self.at(source)} - s;")


_STAGES = [
    *[_Pipeline.stencil, _Pipeline.pointwise] * 3,
    *[_Pipeline.bordered, _Pipeline.halving, _Pipeline.doubling, _Pipeline.filtering] * 2,
    *(_Pipeline.conditional, _Pipeline.transposing, _Pipeline.product, _Pipeline.updating, _Pipeline.forking),
    *(
        _Pipeline.normalising,
        _Pipeline.framing,
        _Pipeline.by_rows,
        _Pipeline.framing,
        _Pipeline.summing,
        _Pipeline.summing,
    ),
]


def _function(draw, number, kinds):
    pipeline = _Pipeline(draw, kinds)
    for _ in range(draw.randint(2, 5)):
        if pipeline.taken < len(_NAMES) - 2:
            pipeline.add_stage()
    names, last = _NAMES[: pipeline.taken], pipeline.images[-1].name
    temp = [name for name in names[1:] if name != last and draw.random() < 0.85]
    arrays = [f"    ARRAY(uint32_t, {name.lower() * 2}, depth * side * pitch, 1000, WHOLE);" for name in names]
    if last != "A" and draw.random() < 0.3:
        arrays.append(f"    SOMETIMES_OVERLAP(aa, {last.lower() * 2});")
    arrays += [f"    uint32_t (*{name})[side][pitch] = (void *){name.lower() * 2};" for name in names]
    return _FUNCTION.format(
        number=number,
        depth="planes ? planes : 1" if pipeline.has_planes else 1,
        arrays="\n".join(arrays),
        clause=f"temp({', '.join(temp)})" if temp else "",
        code="\n".join(pipeline.stages),
        digests=" ".join(f"DIGEST({name.lower() * 2});" for name in names if name not in temp),
    )


def program(seed, regions=2, *, light=False):
    """A `light` one has no loops along whole rows, whose kernels take long to build."""
    heavy = (_Pipeline.product, _Pipeline.by_rows, _Pipeline.summing) if light else ()
    draw, kinds = random.Random(seed), [kind for kind in _STAGES if kind not in heavy]
    functions = [_function(draw, number, kinds) for number in range(regions)]
    calls = " ".join(f"region{number}(sizes[0], sizes[1], sizes[2]);" for number in range(regions))
    return _HEAD + "".join(functions) + _MAIN.format(calls=calls)
