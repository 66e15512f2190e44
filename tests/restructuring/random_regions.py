"""Seeded regions of the kinds that get restructured, and near misses that must not be.

They compute in unsigned integers, so sums may be regrouped, and any other change of order shows.
"""

import random

_FUNCTION = """
static void region{number}(int steps, int h, int w)
{{
    int n = h < w ? h : w, side = (h < w ? w : h) + 5, deep = {deep}, pitch = side + gap();
    ARRAY(uint32_t, a, deep * side * pitch, 1000, WHOLE);
    ARRAY(uint32_t, b, deep * side * pitch, 1000, WHOLE);
    ARRAY(uint32_t, c, deep * side * pitch, 1000, WHOLE);
    ARRAY(uint32_t, x, side, 1000, WHOLE);
    ARRAY(uint32_t, y, side, 1000, WHOLE);
    ARRAY(uint32_t, z, side, 1000, WHOLE);
    uint32_t (*A){shape} = (void *)a, (*B){shape} = (void *)b, (*C){shape} = (void *)c, s = 1;
#pragma mdh
    {{
{code}
    }}
    (void)A, (void)B, (void)C, (void)n, (void)steps;
    printf(" %u", s);
    DIGEST(a); DIGEST(b); DIGEST(c); DIGEST(x); DIGEST(y); DIGEST(z);
}}
"""
_MAIN = """
static void run(const int *sizes) {{ {calls} }}
static const int runs[][3] = {{
    {{0, 9, 9}}, {{3, 0, 0}}, {{1, 1, 1}}, {{2, 3, 2}}, {{5, 17, 33}}, {{70, 37, 19}}, {sizes}}};
MAIN(runs)
"""


def _loop(name, start, stop, body, backwards=False):
    head = (
        f"{name} = {stop} - 1; {name} >= {start}; --{name}"
        if backwards
        else f"{name} = {start}; {name} < {stop}; ++{name}"
    )
    return f"for (int {head}) {{ {body} }}"


def _stencil(draw):
    axes = draw.choice([[("j", "w")], *[[("i", "h"), ("j", "w")]] * 3, [("k", "5"), ("i", "h"), ("j", "w")]])
    names = draw.choice(["AB", "AB", "ABC", "A"])

    def element(array, reach):
        subscripts = [f"[{name} + {2 + draw.randint(-reach, reach)}]" for name, _ in axes]
        return array + "[0]" * (len(axes) == 1) + "".join(subscripts)

    sweeps = []
    for target in names:
        sources = names.replace(target, "") or target
        terms = [
            f"{draw.choice([1, 3, 5])} * {element(draw.choice(sources), draw.choice([1, 1, 2]))}" for _ in range(3)
        ]
        extra = draw.choice(["t", "x[j]", element(target, 0), "7"])
        body = f"{element(target, 0)} = {' + '.join(terms)} + {extra};"
        for name, stop in reversed(axes):
            body = _loop(name, draw.randint(0, 1), f"{stop} - {draw.randint(0, 1)}", body)
        sweeps.append(body)
    if len(axes) == 2 and draw.random() < 0.4:
        border = draw.choice(["A[1][j + 2] = t;", "A[1][j + 2] = A[2][j + 2];", "A[h + 2][j] += A[2][j];"])
        sweeps.insert(draw.randint(0, len(sweeps)), _loop("j", 0, "w", border))
    return _loop("t", draw.randint(0, 1), "steps", "\n".join(sweeps))


def _triangle(draw):
    def step():
        return draw.choice(["", "", " + 1"])

    update = draw.choice(["A[i][k] * A[k][j]"] * 3 + ["A[i][k] * A[j][k]", "B[i][k] * A[k][j]", "B[i][k] * C[j][k]"])
    summed = f"uint32_t sum = {draw.choice(['0', 'A[i][j]'])}; {{}} A[i][j] = 3 * sum + A[j][j];"
    forms = (
        _loop("k", 0, "n", "A[k][k] += 1;" * draw.randint(0, 1) + _loop(
            "i", f"k + {draw.choice([1, 1, 1, 0])}", "h",
            "A[i][k] = A[i][k] * 3 + A[k][k];"
            + _loop("j", "k + 1", draw.choice(["w", "i + 1"]), f"A[i][j] -= {update};"),
        )),
        _loop("i", 0, "n", _loop(
            "j", 0, f"i{step()}", _loop("k", 0, f"j{step()}", f"A[i][j] -= {update};") + "A[i][j] ^= A[j][j] >> 1;"
        ) + draw.choice(["", _loop("j", "i", "n", _loop("k", 0, "i", f"A[i][j] -= {update};"))])),
        _loop("i", 0, "n", _loop("j", 0, f"i{step()}", summed.format(_loop("k", 0, "j", f"sum -= {update};")))),
        _loop("i", 0, "h", _loop(
            "j", 0, "w", _loop("k", *draw.choice([(0, "i"), ("i + 1", "h")]), "A[i][j] += B[i][k] * A[k][j];")
            + draw.choice(["", "A[i][j] *= 3;"]),
        ), backwards=draw.random() < 0.5),
        _loop("i", 0, "h", _loop(
            "j", *draw.choice([(0, f"i{step()}"), (f"i{step()}", "h")]),
            "A[i][j] *= 3;" + _loop("k", 0, "w", "A[i][j] += B[i][k] * C[j][k];")
            + draw.choice(["", "A[j][i] = A[i][j];"]),
        )),
        _loop("k", 0, "w", "uint32_t norm = 1;" + _loop("i", 0, "h", "norm += A[i][k] * A[i][k];") + _loop(
            "j", "k + 1", "w", "uint32_t dot = norm;"
            + _loop("i", (top := draw.choice(["0", "k"])), "h", "dot += A[i][k] * A[i][j];")
            + _loop("i", top, "h", "A[i][j] -= dot * A[i][k];"),
        )),
        _loop("k", 0, "n", _loop("i", 0, "n", _loop(
            "j", 0, "n", "if (A[i][k] + A[k][j] < A[i][j]) A[i][j] = A[i][k] + A[k][j];"
        ))),
    )  # fmt: skip
    return draw.choice(forms)


def _recurrence(draw):
    near = [(0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 2), (1, 0), (0, 1)]
    terms = [f"{draw.choice([1, 3])} * A[i + {2 + i}][j + {2 + j}]" for i, j in [(0, -1), *draw.sample(near, 3)]]
    first, after = draw.choice([("", ""), ("", ""), ("uint32_t run = x[i];", "y[i] = run;"), ("A[i + 2][1] = i;", "")])
    extra = "run = run * 3 + A[i + 2][j + 2];" if after else ""
    stop = draw.choice(["w", "w", "i"])
    row = _loop("j", 0, stop, f"A[i + 2][j + 2] = ({' + '.join(terms)}) ^ z[j]; {extra}", draw.random() < 0.15)
    nest = _loop("i", 0, "h", first + row + after)
    return _loop("t", 0, "steps", nest) if draw.random() < 0.5 else nest


def _scratch(draw):
    declared = draw.choice(["", "", "uint32_t z[side];"])
    start = "0" if declared else draw.choice(["0", "0", "0", "1", "i % 2"])
    fill = draw.choice([
        "z[j] = 0;" + _loop("k", 0, "w", "z[j] += A[i][k] * B[k][j];"),
        "uint32_t sum = scale;" + _loop("k", 0, "w", "sum += A[i][k] * B[j][k];") + "z[j] = sum;",
        "z[j] = A[i][j] + scale + (j ? 3 * z[j - 1] : 0);",
    ])  # fmt: skip
    use = draw.choice([
        _loop("j", 0, "w", "A[i][j] = z[j] ^ scale;"),
        _loop("j", 0, "w", "A[i][j] = z[w - 1 - j];") + "s += scale;",
        _loop("j", 0, "w", "C[i][j] = 0;" + _loop("k", 0, "w", "C[i][j] += z[k] * B[k][j];")),
    ])  # fmt: skip
    return _loop("i", 0, "h", f"{declared} uint32_t scale = x[i] * 3;" + _loop("j", start, "w", fill) + use)


def _streams(draw):
    def nest():
        row = draw.choice(["i", "i", "i", "i + 1"])
        vector, other = draw.sample("xyz", 2)
        body = draw.choice([
            f"{vector}[i] += A[{row}][j] * {other}[j];",
            f"{vector}[j] += A[{row}][j] * {other}[i];",
            f"A[{row}][j] += {vector}[i] * {other}[j];",
            f"B[i][j] = B[i][j] * 3 + A[{row}][j];",
            f"s += A[{row}][j];",
        ])  # fmt: skip
        loops = [("i", draw.randint(0, 1), "h"), ("j", 0, "w")][:: draw.choice([1, 1, -1])]
        between = draw.choice(["", "", _loop("j", 0, "w", f"{vector}[j] = j;")])
        return between + _loop(*loops[0], _loop(*loops[1], body))

    return "\n".join(nest() for _ in range(draw.randint(2, 3)))


FAMILIES = {
    "stencils": (_stencil, "{41, 301, 411}, {300, 5, 1201}, {35, 1100, 21}"),
    "triangles": (_triangle, "{1, 301, 277}, {1, 130, 391}, {1, 256, 256}"),
    "recurrences": (_recurrence, "{19, 301, 411}, {1, 1500, 1301}, {9, 13, 2001}"),
    "scratch": (_scratch, "{1, 411, 131}, {1, 25, 301}, {1, 1001, 7}"),
    "streams": (_streams, "{1, 1601, 1307}, {1, 1280, 1536}"),
}
"""Each with sizes at which its threads and tiles come into play."""


def program(family, seed, regions=2):
    draw, (region, sizes) = random.Random(seed), FAMILIES[family]
    functions = []
    for number in range(regions):
        code = region(draw)
        deep, shape = (9, "[side][pitch]") if "[k + " in code else (1, "[pitch]")
        functions.append(_FUNCTION.format(number=number, code=code, deep=deep, shape=shape))
    calls = " ".join(f"region{number}(sizes[0], sizes[1], sizes[2]);" for number in range(regions))
    return '#include "driver.h"\n' + "".join(functions) + _MAIN.format(calls=calls, sizes=sizes)
