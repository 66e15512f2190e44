"""Kernels over arrays of run-time sizes, each under a clause: what mdhcc makes of one, and whether it is right."""

import re
from contextlib import suppress

from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import AVX512
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.strategies.planning import plan
from mdhcc.polyhedral.strategies.restructure import restructure
from mdhcc.translation import Request
from mdhcc.units import translate
from tests.analysis.regions import host_macros
from tests.properties.test_random_nests import HERE as DRIVER
from tests.properties.test_random_nests import SANITIZERS, TARGETS
from tests.toolchain import Builds, need

ROWS, COLUMNS, DEPTH = (f"for (int {c} = 0; {c} < {size}; {c}++)" for c, size in zip("ijk", "mnp", strict=True))
INTERIOR = "for (int i = 1; i < m - 1; i++) for (int j = 1; j < n - 1; j++)"
_KERNEL = """long kernel{number}(int m, int n, int p, {type} A[m][p], {type} B[p][n], {type} C[m][n], {type} P[m][n],
    {type} Q[m][n], {type} *r, const int *row_of) {{
    int u = 0, v = 0;
#pragma mdh {clause}
{code}
    return u + 1000L * v;
}}
"""
_CALL = """{{
    ARRAY({type}, A, m * p, 3, WHOLE); ARRAY({type}, B, p * n, 3, WHOLE); ARRAY({type}, C, m * n, 3, WHOLE);
    ARRAY({type}, P, m * n, 9, WHOLE); ARRAY({type}, Q, m * n, 99, WHOLE); ARRAY({type}, r, m + n, 3, WHOLE);
    ARRAY(int, row_of, m, m - 1, NATURAL);
    printf("\\n{number}: %ld",
        kernel{number}(m, n, p, (void *)A, (void *)B, (void *)C, (void *)P, (void *)Q, r, row_of));
    DIGEST(C); DIGEST(P); DIGEST(r);
    release_all();
}}
"""
_MAIN = """static void run(const int *sizes) {{
    int m = sizes[0], n = sizes[1], p = sizes[2];
    {calls}
}}
static const int runs[][3] = {{
    {{0, 5, 5}}, {{9, 0, 2}}, {{4, 3, 0}}, {{1, 1, 1}}, {{2, 3, 5}}, {{8, 16, 4}}, {{16, 64, 16}}, {{17, 65, 15}},
    {{45, 19, 21}}, {{37, 263, 35}}}};
MAIN(runs)
"""
_AVX512 = {f"__{feature.upper()}__": "1" for feature in ("sse2", *AVX512.features)} | {"__x86_64__": "1"}


def _unit(code, clause, element):
    return '# 1 "case.c"\n' + _KERNEL.format(number=0, clause=clause, code=code, type=element)


def planned(code, clause, element="unsigned"):
    """The restructured region, and its plans. Raises `SourceError`."""
    (region,) = regions(_unit(code, clause, element), host_macros())
    assert not isinstance(region.outcome, Exception), region.outcome
    scop = restructure(analyse(extract(region.outcome)), AVX512)[0]
    return scop, plan(scop, AVX512, None)


def extended(code, element, first, others):
    """A clause with the first command, and each of the others that is legal after those before it."""
    for commands in others:
        with suppress(SourceError):
            planned(code, f"schedule({first}; {commands})", element)
            first += f"; {commands}"
    return f"schedule({first})"


def generated(code, clause, element="float"):
    """The C of the region's functions for AVX-512, without the runtime and the loops for `MDH_VERIFY`."""
    request = Request(_unit(code, clause, element), host_macros() | _AVX512, ("-march=x86-64-v4",), strict=True)
    translation = translate(request)
    assert not translation.diagnostics
    code = translation.prelude[re.search(r"^.*\bmdh_region0", translation.prelude, re.MULTILINE).start() :]
    return re.sub(r"(?ms)^MDH_RARE void \w+_watch\(.*?^}", "", code)


def compare(kernels, folder, turn):
    """Each kernel is its code, its clause and its arrays' type. The turn picks the vectors, and the sanitizers."""
    definitions = [
        _KERNEL.format(number=number, clause=clause, code=code, type=element)
        for number, (code, clause, element) in enumerate(kernels)
    ]
    calls = "".join(_CALL.format(number=number, type=element) for number, (*_, element) in enumerate(kernels))
    source = folder / "kernels.c"
    source.write_text("".join(['#include "driver.h"\n', *definitions, _MAIN.format(calls=calls)]))
    widths = list(TARGETS.values())
    flags = (*widths[turn % len(widths)], *(SANITIZERS if turn % 2 else ()), "--mdh-strict", f"-I{DRIVER}")
    for outcome in Builds(source, need("gcc"), folder, flags).build_and_compare():
        optimised = {line.line for line in outcome.trace if line.path == "openmp"}
        assert len(optimised) == len(kernels)
