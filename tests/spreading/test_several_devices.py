"""One process with two devices, or with one that is too small."""

from pathlib import Path

import pytest

from tests import targets
from tests.toolchain import ROOT, Builds, need
from tests.turns import THOROUGH

SCENES = Path(__file__).parent / "programs/scenes.c"


@pytest.mark.parametrize("device", ["cpu", pytest.param("sm_90", marks=THOROUGH)])
def test_scenes(device, request, tmp_path):
    target = targets.select(device, request)
    builds = Builds(SCENES, need("gcc"), tmp_path, (*target.flags_for_several, "--mdh-strict"))
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()

    def first_line(scene, **environment):
        [outcome] = builds.compare(["2"], arguments=[scene], **environment)
        assert outcome.trace[0].path == target.path
        return outcome.trace[0].fields

    two = targets.TWO_DEVICES if device == "cpu" else {"MDH_DEVICES": "0,0"}
    for scene in ("gemm", "stencil", "sparse", "ties"):
        assert first_line(scene, **two, **targets.ALWAYS)["devices"] == "2"
        assert int(first_line(scene, MDH_DEVICE_MEMORY="200K")["slices"]) > 1
    assert "devices" not in first_line("ties", **two), "so little work is for one device"


@pytest.mark.parametrize(
    "case",
    [
        "region/periodic_boundaries.c",  # both planes of time in one array, and rows that wrap round
        pytest.param("region/exact_clause.c", marks=THOROUGH),  # a serial total, and room for only one slice
    ],
)
def test_awkward_footprints_are_streamed(case, request, tmp_path):
    flags = targets.select("cpu", request).flags_for_several
    builds = Builds(ROOT / "tests/conformance" / case, need("gcc"), tmp_path, flags)
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    [outcome] = builds.compare(["1"], MDH_DEVICE_MEMORY="64K")
    assert outcome.trace[-1].path == "opencl"
    assert int(outcome.trace[-1].fields["slices"]) > 2


@pytest.mark.thorough
def test_slices_are_cut_along_the_loop_that_parts_the_rows(request, tmp_path):
    flags = (*targets.select("cpu", request).flags_for_several, "-ffp-contract=off")
    builds = Builds(SCENES.with_name("shedding.c"), need("gcc"), tmp_path, flags)
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    [outcome] = builds.compare(["1"], MDH_DEVICE_MEMORY="64K")
    assert 2 < int(outcome.trace[-1].fields["slices"]) < 40


@pytest.mark.thorough
def test_a_slice_is_no_larger_than_a_buffer_may_be(request, tmp_path):
    """With 1 GiB, PoCL allows 256 MiB."""
    (tmp_path / "main.c").write_text("""#include <stdio.h>
static int a[140 << 20];
int main(void) {
#pragma mdh
  for (int i = 0; i < 140 << 20; i++) a[i] = i;
  printf("%d", a[100 << 20]);
}""")
    builds = Builds(tmp_path / "main.c", need("gcc"), tmp_path, targets.select("cpu", request).flags_for_several)
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    [outcome] = builds.compare(["1"], POCL_MEMORY_LIMIT="1")
    assert [(line.path, line.fields["slices"]) for line in outcome.trace] == [("opencl", "4")]


@pytest.mark.thorough
def test_slices_of_one_kernel_run_at_once(request, tmp_path):
    """On a busy machine, PoCL aborts in one run of ten if the seats' programs have the same text."""
    flags = targets.select("cpu", request).flags_for_several
    builds = Builds(ROOT / "tests/conformance/nest/gemm_global_arrays.c", need("gcc"), tmp_path, flags)
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    for outcome in builds.compare(["1"] * 50, MDH_DEVICE_MEMORY="64K", **targets.TWO_DEVICES, **targets.ALWAYS):
        assert int(outcome.trace[0].fields["slices"]) > 2
