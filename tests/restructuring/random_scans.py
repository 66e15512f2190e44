"""Seeded programs of scans, in many types, operators, spellings and nests. No regrouping can change their values."""

import random

_UNSIGNED = ("uint8_t", "uint16_t", "uint32_t", "uint64_t")
_ORDERED = ("int8_t", "int16_t", "int32_t", "int64_t", "uint32_t", "float", "double")
_OPERATORS = (
    (("int32_t", "int64_t", "float", "double", *_UNSIGNED), "{s} + {e}"),
    (("int32_t", "float", "double", *_UNSIGNED), "{s} - {e}"),
    (("float",), "{s} + 2.0 * {e}"),
    (_UNSIGNED, "{s} * ({e} | 1u)"),
    (_UNSIGNED, "{s} ^ {e}"),
    (_ORDERED, "{e} > {s} ? {e} : {s}"),
    (_ORDERED, "{s} < {e} ? {s} : {e}"),
    (("float", "double"), "fmax({s}, {e})"),
    (_ORDERED, "{e} > 6 ? {e} : {s}"),
)
_BODIES = (
    "s = {update}; y[{at}] = s;",
    "y[{at}] = s; s = {update};",
    "y[{at}] = s = {update}; total += (long)s & 3;",
    "if (k[{at}] > 0) s = {update}; y[{at}] = s;",
    "s = {update}; if (k[{at}] > 0) y[{at}] = s;",
    "s = {update}; if (s > top) top = s, where = {at};",
    "s = {update}; count += k[{at}]; y[{at}] = s; k[{at}] = count;",
    "s = {update}; if (k[{at}] > top) top = k[{at}], where = {at}; y[{at}] = s; k[{at}] = where;",
    "s = {update}; if (k[{at}] > 2) y[count++] = s;",
)
_NESTS = (
    ("for (int i = 0; i < h * w; ++i) {{ {body} }}", "i"),
    ("for (long i = h * w - 1; i >= 0; --i) {{ {body} }}", "i"),
    ("for (int i = 1; i < h * w; i += 2) {{ {body} }}", "i"),
    ("for (int i = 0; i < h; ++i) for (int j = 0; j < w; ++j) {{ {body} }}", "i * w + j"),
    ("for (int i = 0; i < h; ++i) {{ {type} s = 1; for (int j = 0; j < w; ++j) {{ {body} }} }}", "i * w + j"),
    ("for (int j = 0; j < w; ++j) {{ {type} s = 1; for (int i = 0; i < h; ++i) {{ {body} }} }}", "i * w + j"),
    ("for (int i = 0; i < h; ++i) {{ {type} s = 1; for (int j = 0; j < w - i; ++j) {{ {body} }} }}", "i * w + j"),
)
_IN_MEMORY = (
    ("for (int i = 1; i < h * w; ++i) y[i] = {update};", "y[i - 1]", "x[i]"),
    ("for (int i = h * w - 1; i > 0; --i) y[i - 1] = {update};", "y[i]", "y[i - 1]"),
    ("for (int i = 0; i < h * w; ++i) y[i] = i == 0 ? x[i] : ({update});", "y[i - 1]", "x[i]"),
    ("for (int i = 0; i < h; ++i) for (int j = 1; j < w; ++j) y[i * w + j] = {update};", "y[i * w + j - 1]", "x[j]"),
)
_FUNCTION = """
static void scan{number}(int h, int w, int shift)
{{
    ARRAY({type}, x, h * w + 1, 9, WHOLE);
    ARRAY({type}, y, h * w, 9, WHOLE);
    ARRAY(int, k, h * w, 9, WHOLE);
    {type} s = 1;
    double top = 0;
    long total = 0;
    int count = 0, where = -1;
    if (shift >= 0)
        y = x + shift;
#pragma mdh
    {nest}
    printf(" %.17g %.17g %ld %d %d", s + 0.0, top + 0.0, total, count, where);
    DIGEST(y);
    DIGEST(k);
}}
"""
_MAIN = """
static void run(const int *sizes) {{ {calls} }}
static const int runs[][3] = {{
    {{0, 0, -1}}, {{1, 1, -1}}, {{3, 17, -1}}, {{37, 131, -1}}, {{613, 811, -1}}, {{2, 250007, -1}},
    {{2, 9, 0}}, {{2, 9, 1}}}};
MAIN(runs)
"""


def program(seed, regions=4):
    draw = random.Random(seed)
    functions = [_function(draw, number) for number in range(regions)]
    calls = " ".join(f"scan{number}(sizes[0], sizes[1], sizes[2]);" for number in range(regions))
    return '#include "driver.h"\n' + "".join(functions) + _MAIN.format(calls=calls)


def _function(draw, number):
    types, update = draw.choice(_OPERATORS)
    value_type = draw.choice(types)
    if draw.random() < 0.25:
        nest, state, operand = draw.choice(_IN_MEMORY)
        nest = nest.format(update=update.format(s=state, e=operand))
    else:
        nest, at = draw.choice(_NESTS)
        body = draw.choice(_BODIES).format(update=update.format(s="s", e=f"x[{at}]"), at=at)
        nest = nest.format(body=body, type=value_type)
    return _FUNCTION.format(number=number, type=value_type, nest=nest)
