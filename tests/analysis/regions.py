"""Puts a few lines of C into a function, and models them."""

import subprocess
from functools import cache

from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.analysis.accumulators import hoist_factors
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Combine, For, Reduce
from tests.analysis.interpreter import AWKWARD, SMALL, outcome
from tests.toolchain import HOSTS, need

_UNIT = """# 1 "case.c"
float fminf(float, float), fmaxf(float, float), fabsf(float), fmaf(float, float, float); double fmax(double, double);
int unseen(int);
typedef struct {{ float key; int at; }} Pair;
float A[99][99], B[99][99], C[99][99], x[99], y[99], z[99]; int a[99], b[99], c[99]; Pair pairs[99];
{definitions}
void keep(float, float, double, int, int, int, int, Pair);
void f(int m, int n, int p, float alpha,
       float s, float t, double d, int u, int v, unsigned char w, _Bool q, Pair top) {{
#pragma mdh {directive}
{code}
keep(s, t, d, u, v, w, q, top);
}}
"""
FIRST_LINE = 10
"""Of the code."""
_SIZES = ((0, 0, 0), (1, 1, 1), (2, 3, 0), (3, 0, 2), (3, 4, 5), (6, 2, 3))


@cache
def host_macros():
    command = [need(*HOSTS["gcc"], *HOSTS["clang"]), "-dM", "-E", "-xc", "-"]
    lines = subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout.splitlines()
    return dict(line.removeprefix("#define ").partition(" ")[::2] for line in lines)


def modelled(code, directive="", definitions=""):
    (region,) = regions(_UNIT.format(code=code, directive=directive, definitions=definitions), host_macros(), ())
    if isinstance(region.outcome, Exception):
        raise region.outcome
    return extract(region.outcome)


def analysed(code, directive="", definitions="", awkward=False):
    """Also checks that the result computes what the code does, with `awkward` for NaN and infinities too."""
    before = modelled(code, directive, definitions)
    after = hoist_factors(analyse(before), Names("h"))
    compared = 0
    for seed, sizes in enumerate(_SIZES * 2):
        arguments = dict(zip("mnp", sizes, strict=True)), seed, AWKWARD if awkward else SMALL
        if (found := outcome(after, *arguments)) is not None:
            assert found == outcome(before, *arguments), arguments
            compared += 1
    assert compared
    return after


def combines(scop):
    """Such as `i:++ j:+`, for all loops in source order."""

    def word(loop):
        if loop.combine is Combine.REDUCE:
            return ",".join(dict.fromkeys(update.operator.name for update in find(loop, Reduce)))
        return "++" if loop.combine is Combine.CONCATENATE else "serial"

    return " ".join(f"{loop.counter}:{word(loop)}" for loop in find(scop.body, For))
