"""What a device's commands in a `schedule(...)` clause build, and what they refuse."""

from functools import cache

import pytest

from benchmarks.gpu.workloads import workloads
from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.gpu.mapping import spell
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.expressions import TRUE, Op
from mdhcc.polyhedral.model.indices import compare
from tests.analysis.regions import modelled
from tests.devices.regions import DEVICES, analysed_regions, commands, kernels, pasted_back
from tests.toolchain import ROOT

KERNELS = ROOT / "benchmarks" / "kernels"
SOURCES = {
    **{path.stem: (path,) for path in sorted((KERNELS / "polybench").glob("*.c"))},
    **{
        name: (KERNELS / workload.source, *(f"-D{macro}={value}" for macro, value in workload.defines.items()))
        for name, workload in workloads().items()
    },
    **{name: (ROOT / "tests/devices/programs" / f"{name}.c",) for name in ("convolutions", "reductions", "scratch")},
}
QUICK = ["correlation", "doitgen", "gramschmidt", "syr2k", "trmm", "reductions", *workloads()]


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.thorough) for name in SOURCES]
)
def test_every_default_can_be_pasted_back(name):
    for scop in analysed_regions(*SOURCES[name]):
        for device in (DEVICES[each] for each in ("gpu", "cpu", "sm_80", "sm_90")):
            found = kernels(scop, device)
            turns = range(max(len(kernel.versions) for kernel in found))
            defaults = [[kernel.versions[turn % len(kernel.versions)] for turn in turns] for kernel in found]
            scripts = [versions[::-1] for versions in zip(*defaults, strict=True)]
            assert pasted_back(found, scripts, device, scop) == [[v.mapping for v in own] for own in defaults]


I, J, K = (f"for (int {c} = 0; {c} < {size}; {c}++)" for c, size in zip("ijk", "mnp", strict=True))  # noqa: E741
PRODUCT = f"{I} {J} {K} C[i][j] += A[i][k] * B[k][j];"
HALVES = f"{I} {J} {K} C[i][j] += (float)G[i][k] * (float)H[k][j];"
BYTES = f"{I} {J} {K} W[i][j] += U[i][k] * V[k][j];"
GRAM = f"{I} {J} {K} C[i][j] += A[i][k] * A[j][k];"
TRIANGLE = f"{I} for (int j = 0; j <= i; j++) {K} C[i][j] += A[i][k] * B[k][j];"
BAND = f"{I} {J} for (int k = 0; k < i; k++) C[i][j] += A[i][k] * B[k][j];"
NARROW = f"for (int i = 0; i < 3; i++) {K} y[i] += A[i][k];"
COPY = f"{I} {J} A[i][j] = B[i][j];"
DOT = f"{I} s += x[i] * y[i];"
SEARCH = f"{I} {J} if (A[i][j] > s) s = A[i][j], u = i, v = j;"
SWEEP = f"{I} {J} A[i + 1][j] = A[i][j] + A[i][j + 1];"
TWO = f"{{ {I} x[i] = 0; {J} y[j] = x[0]; }}"
TWINS = f"{I} {J} x[i] += A[i][j], d += A[i][j];"
ARRAYS = "_Float16 G[99][99], H[99][99]; signed char U[99][99], V[99][99]; int W[99][99];"
FRAGMENTS = "cut(j, copies:4, lanes:4, run:2); cut(i, warps:4, copies:2, lanes:8)"


@cache
def region(code, clause=""):
    return analyse(modelled(code, clause, ARRAYS))


@pytest.mark.parametrize(
    ("code", "device", "text", "spelt"),
    [
        (PRODUCT, "gpu", "cut(j, lanes:32)", "cut(j, lanes:32); cut(i)"),
        (PRODUCT, "cpu", "cut(i, run:4); vectorize(j)", "cut(i, run:4); cut(j, run:8); vectorize(j:8)"),
        (
            GRAM,
            "gpu",
            "cut(j, lanes:8); cut(i, lanes:4); local(k:(8))",
            "cut(j, lanes:8); cut(i, lanes:4); local(A, A.2, k:8, stages:2); layout(A, k); layout(A.2, k)",
        ),
        (
            HALVES,
            "sm_80",
            f"{FRAGMENTS}; local(H, G, k:16); tensor(warp); layout(H, k)",
            f"{FRAGMENTS}; local(G, H, k:16, stages:2); layout(G, k); layout(H, k); tensor(warp)",
        ),
        (DOT, "gpu", "unroll(2)", "cut(i, warps:8, lanes:32); unroll(2)"),
        (DOT, "gpu", "cut(i, lanes:4); split(i)", "cut(i, lanes:4); split(i, groups:8, least:64)"),
        (DOT, "cpu", "serial()", "serial()"),
        (TWO, "gpu", "cut(j, run:2); occupancy(2); cut(i)", "cut(i) | cut(j, run:2); occupancy(2)"),
        (TWINS, "gpu", "kernel(2); cut(j); kernel(1); cut(i)", "kernel(1); cut(i) | kernel(2); cut(j)"),
    ],
)
def test_defaults_complete_a_mapping(code, device, text, spelt):
    assert " | ".join(spell(kernel.versions[0]) for kernel in kernels(region(code), DEVICES[device], text)) == spelt


def test_tuned_scripts_go_first_and_a_clause_replaces_the_defaults():
    scop, device = region(PRODUCT), DEVICES["gpu"]
    [plain] = kernels(scop, device)
    tuned = [(compare(Op.LESS, plain.nest.free[0].extent, 7), commands("cut(i, lanes:4)"))]
    [kernel] = kernels(scop, device, tuned=tuned)
    assert (kernel.versions[0].condition, kernel.versions[1:]) == (tuned[0][0], plain.versions)
    [kernel] = kernels(scop, device, "cut(j, lanes:8)", tuned)
    assert [(v.condition, v.mapping.items) for v in kernel.versions] == [(tuned[0][0], 4), (TRUE, 8)]


def test_a_default_takes_the_sizes_that_are_shorter_than_a_run():
    [kernel] = kernels(region(PRODUCT), DEVICES["gpu"], "cut(j, run:4)")
    long_enough = compare(Op.GREATER_EQUAL, kernel.nest.free[1].extent, 4)
    assert [version.condition for version in kernel.versions] == [long_enough, TRUE]


@pytest.mark.parametrize(
    ("code", "device", "text", "message"),
    [
        (PRODUCT, "gpu", "tile(i:4)", "the commands for a device are kernel, cut"),
        (PRODUCT, "gpu", "cut()", "it needs arguments"),
        (PRODUCT, "gpu", "cut(j:32)", "its loop is missing"),
        (PRODUCT, "gpu", "cut(q)", "no loop 'q' the kernels' loops are i, j, k"),
        (PRODUCT, "gpu", "cut(j, width:2)", "'width' is none of warps"),
        (PRODUCT, "gpu", "cut(j, run:2, run:2)", "given twice"),
        (PRODUCT, "gpu", "cut(j, run:99999999999999999999999)", "not a decimal number from 1 to 1024"),
        (PRODUCT, "gpu", "cut(j); cut(i*j)", "'j' is cut twice"),
        (PRODUCT, "gpu", "cut(j, lanes:3); cut(i)", "'cut(j, lanes:3)': lanes and warps must be powers of two"),
        (PRODUCT, "gpu", "cut(j, lanes:32); cut(i, warps:16)", "512 work-items, and 256 fit"),
        (PRODUCT, "gpu", "cut(j, run:1024, copies:1024)", "the limit is 256"),
        (PRODUCT, "gpu", "cut(i*j, run:2)", "count as one have no run"),
        (PRODUCT, "gpu", "cut(j*k)", "a reduction cannot count as one"),
        (PRODUCT, "gpu", "cut(j, lanes:4, lead:4)", "less than the tile"),
        (PRODUCT, "gpu", "cut(k, copies:2)", "a reduction has no copies"),
        (PRODUCT, "gpu", "cut(k, lanes:256); cut(j, run:64)", "65536 bytes of local memory"),
        (PRODUCT, "gpu", "cut(k, lanes:2); local(k:4)", "cannot be cut along with 'local'"),
        (PRODUCT, "gpu", "split(i)", "'i' is no reduction"),
        (PRODUCT, "gpu", "split(k); split(k)", "already has 'split(k)'"),
        (PRODUCT, "gpu", "serial()", "only reductions"),
        (PRODUCT, "gpu", "team(64)", "a pipeline's group"),
        (PRODUCT, "gpu", "vectorize(j)", "only an OpenCL device that is a processor"),
        (PRODUCT, "gpu", "unroll(k:4)", "write it like 'unroll(4)'"),
        (PRODUCT, "gpu", "cut(j, lanes:256); occupancy(16)", "at most 2048 work-items"),
        (PRODUCT, "gpu", "layout(A, i)", "needs operands in local memory"),
        (PRODUCT, "gpu", "local(C, k:4)", "'C' is not read in the reduction the operands to choose from are A, B"),
        (PRODUCT, "gpu", "local(A, j:4)", "must go through a reduction"),
        (PRODUCT, "gpu", "cut(i, lanes:4); local(A, k:4); layout(A, j)", "does not extend along 'j'"),
        (PRODUCT, "gpu", "cut(j, lanes:4); local(A, k:1)", "only one element of 'A'"),
        (PRODUCT, "gpu", "cut(j, lanes:256); local(k:256)", "and has 32768"),
        (PRODUCT, "gpu", "local(k:64)", "bytes of local memory"),
        (PRODUCT, "gpu", "cut(j); local(k:4); unroll(2)", "unrolled whole"),
        (PRODUCT, "cpu", "local(k:4)", "no faster"),
        (PRODUCT, "cpu", "cut(j, run:12); vectorize(j:8)", "no multiple of 8 lanes"),
        (PRODUCT, "cpu", "cut(i, lanes:2); vectorize(j)", "no lanes, warps or copies"),
        (PRODUCT, "cpu", "cut(i); vectorize(j:6)", "2, 4, 8 or 16 lanes"),
        (PRODUCT, "cpu", "vectorize(k)", "along a loop around it"),
        (PRODUCT, "sm_80", f"{FRAGMENTS}; local(k:8); tensor(warp)", "needs the 'tf32' clause"),
        (HALVES, "sm_75", f"{FRAGMENTS}; local(k:16); tensor(warp)", "cuda sm_75 lacks"),
        (HALVES, "sm_80", f"{FRAGMENTS}; local(k:8); tensor(warp)", "a multiple of 16 iterations"),
        (HALVES, "sm_80", f"{FRAGMENTS}; local(G, k:16); tensor(warp)", "both factors"),
        (HALVES, "sm_80", "cut(j, lanes:8); cut(i, lanes:4); local(k:16); tensor(warp)", "cut(j, lanes:4, run:2)"),
        (HALVES, "sm_90", f"{FRAGMENTS}; local(k:64); tensor(warp_group)", "8, 16, 24 or 32 copies"),
        (BYTES, "sm_80", f"{FRAGMENTS}; local(k:32); tensor(warp); layout(V, j)", "'V' must lie along 'k'"),
        (TRIANGLE, "gpu", "cut(j, run:2)", "bounds depend on each other"),
        (BAND, "gpu", "split(k)", "whose bounds depend on other loops"),
        (BAND, "gpu", "cut(j, copies:2)", "differ in their loops"),
        (NARROW, "gpu", "cut(i, run:4)", "which has 3 iterations"),
        (COPY, "gpu", "unroll(2)", "has no reduction"),
        (SEARCH, "gpu", "cut(j, lanes:32)", "only its outermost loop, 'i'"),
        (SEARCH, "gpu", "split(j)", "only its outermost loop, 'i'"),
        (SEARCH, "gpu", "cut(i, run:2)", "does not commute"),
        (SWEEP, "gpu", "cut(i, lanes:32)", "loop 'i' must keep its order: iteration (i=0, j=0) writes A[1][0]"),
        (TWO, "gpu", "cut(i*j)", "not in one kernel"),
        (TWO, "gpu", "occupancy(2)", "'kernel(1)' for loops i or 'kernel(2)' for loops j"),
        (TWINS, "gpu", "cut(i)", "several kernels"),
        (TWINS, "gpu", "kernel(9); cut(i)", "from 1 to 2"),
    ],
)
def test_refusal(code, device, text, message):
    with pytest.raises(SourceError) as caught:
        kernels(region(code), DEVICES[device], text)
    assert message in f"{caught.value.message} {caught.value.hint}"
    assert caught.value.location.line


@pytest.mark.parametrize(("code", "text"), [(PRODUCT, "cut(k, lanes:32)"), (PRODUCT, "split(k)"), (DOT, "split(i)")])
def test_an_exact_sum_is_not_shared(code, text):
    with pytest.raises(SourceError, match="the region is exact"):
        kernels(region(code, "exact"), DEVICES["gpu"], text)


def test_a_fused_group_keeps_its_mapping():
    scop, device = analysed_regions(ROOT / "tests/devices/programs/pipelines.c")[1], DEVICES["gpu"]
    [version] = kernels(scop, device)[0].versions
    assert kernels(scop, device, spell(version))[0].versions[0].mapping == version.mapping
    with pytest.raises(SourceError, match="a fused group of stages"):
        kernels(scop, device, "cut(x2.tile, lanes:2)")
