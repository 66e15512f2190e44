"""Regions in MLIR are accepted by `mlir-opt`, and compute what their loops do."""

import re

import pytest

from tests.toolchain import MDHCC, ROOT, Builds, need, run
from tests.turns import THOROUGH

CONFORMANCE = ROOT / "tests/conformance"
IN_CI = {
    "nest/gemm_global_arrays": "linalg.generic",
    "region/scalar_carried": "iter_args",
    "nest/struct_members": "func.func",
    "region/lu_factorisation": "affine.parallel",
    "region/csr_spmv": "scf.for",
    "region/calls_with_loops_and_memset": "affine.for",
}
"""Each with something that its MLIR must hold."""
CASES = {
    f"{path.parent.name}/{path.stem}": path
    for group in ("nest", "region", "fusion")
    for path in sorted((CONFORMANCE / group).glob("*.c"))
    if "expect: optimised" in (text := path.read_text("latin-1")) and not re.search(r"/\* (flags|env):|sparse\(", text)
}


def traced(source, folder):
    builds = Builds(source, need("gcc"), folder)
    builds.with_host().succeeded()
    build = builds.through_mlir().succeeded()
    [outcome] = builds.compare(["1"])
    return build, [line for line in outcome.trace if line.fields.get("variant") == "mlir"]


@pytest.mark.parametrize("name", [pytest.param(name, marks=THOROUGH * (name not in IN_CI)) for name in CASES])
def test_case(name, tmp_path):
    build, runs = traced(CASES[name], tmp_path)
    assert runs or (name not in IN_CI and "mdhcc has no MLIR for" in build.stderr)
    assert IN_CI.get(name, "") in (tmp_path / "regions.mlir").read_text()


def test_loops_that_end_early_and_what_has_no_form(tmp_path):
    source = tmp_path / "odd name.c"
    source.write_text("""#include <math.h>
        #include <stdio.h>
        int steps[99]; double y[99]; long double z[99]; int odd[99], last[99]; float f[99];
        int main(void) {
        #pragma mdh
            for (int i = 1; i < 99; i++) {
                int kept = 5, sum = 0;
                for (int j = 0; j < i; j++) sum += odd[j];
                if (i % 2) { kept = 7; odd[i] = 1; }
                for (unsigned n = i; n != 1; n = n % 2 ? 3 * n + 1 : n / 2)
                    if (++steps[i] == 50) break;
                y[i] = log1p(1e-20 * i) + fmin(1e-30 / i, INFINITY);
                last[i] = kept + sum * sum;
            }
        #pragma mdh
            for (int i = 0; i < 99; i++) z[i] = y[i] / 3;
            f[3] = INFINITY;
        #pragma mdh
            for (int i = 0; i < 99; i++) odd[i] = __builtin_isinf(f[i]);
            printf("%d %d %La %d %d", steps[27], steps[7], z[98], last[9], odd[3]);
        }""")
    build, runs = traced(source, tmp_path)
    assert [line.line for line in runs] == [5]
    assert [(each.line, each.text.partition(";")[0]) for each in build.messages] == [
        (15, "mdhcc has no MLIR for long double"),
        (18, "mdhcc has no MLIR for 'isinf'"),
    ]
    text = (tmp_path / "regions.mlir").read_text()
    assert "scf.while" in text
    assert "memref.alloc()" in text, "for the sum; in a loop, an alloca would overflow the stack"


def test_an_exact_sum_keeps_its_order(tmp_path):
    def emitted(*flags):
        return run([MDHCC, "--mdh-emit=mlir", *flags, ROOT / "samples/gemm.c"], tmp_path).succeeded().stdout

    assert '["parallel", "parallel", "reduction"]' in emitted()
    assert '"reduction"' not in emitted("--mdh-exact")
