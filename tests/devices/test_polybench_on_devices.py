"""The 30 PolyBench kernels run on a device, and leave in every array what the host compiler's build leaves there."""

import pytest

from benchmarks.suites.polybench import COMPUTATIONS
from tests import targets
from tests.polybench.test_polybench import arguments_at, builds_of, compare, small_sizes
from tests.toolchain import need


@pytest.mark.thorough
@pytest.mark.parametrize("device", ["cpu", "sm_90"])
@pytest.mark.parametrize("computation", COMPUTATIONS, ids=lambda computation: computation.name)
def test_kernel_on_a_device(computation, device, request, tmp_path):
    target = targets.select(device, request)
    builds = builds_of(computation, need("gcc"), target.flags, tmp_path)
    builds.with_host().succeeded()
    assert builds.with_mdhcc().succeeded().stderr == ""
    for sizes in small_sizes(computation):
        trace = compare(builds, arguments_at(computation, sizes), computation.tolerance, teams=["2"])
    assert {line.path for line in trace} == {target.path}
