"""Where a device cannot run a region, the CPU does, the result is right, and the trace says why."""

import signal

import pytest

from tests.runtime import devices
from tests.runtime.devices import ARRAY, outline
from tests.toolchain import need

BOTH_WAYS = 2 * ARRAY


def test_no_platform(on_opencl, tmp_path):
    assert on_opencl.outline("block", OCL_ICD_VENDORS=str(tmp_path)) == ["no-device"] * 3


def test_no_cuda_device(on_cuda):
    assert on_cuda.outline("twice", CUDA_VISIBLE_DEVICES="") == ["no-device"] * 2


def test_no_driver(on_device, tmp_path):
    for name in ("libOpenCL.so.1", "libcuda.so.1"):
        (tmp_path / name).write_text("not a library")
    assert on_device.outline("twice", LD_LIBRARY_PATH=str(tmp_path)) == ["no-driver"] * 2


@pytest.mark.parametrize("numbers", ["", "2", "0,2", "-1", "0,", "0 1", "x", "9" * 30])
def test_bad_device_numbers(on_opencl, numbers):
    assert on_opencl.outline("scratch", MDH_DEVICES=numbers, POCL_DEVICES="pthread pthread") == ["no-device"]


def test_the_first_device_listed_runs(on_opencl):
    outcome = on_opencl.run("scratch", MDH_DEVICES="1,0", POCL_DEVICES="pthread pthread").succeeded()
    assert " device=1 " in outcome.trace[0].details


@pytest.mark.parametrize(("hidden", "reason"), [("0x1032", "no-double"), ("0x101b", "precision")])
def test_a_device_that_lacks_the_arithmetic(on_opencl, hidden, reason):
    assert outline(on_opencl.shimmed("twice", HIDE=hidden).succeeded()) == [reason] * 2


def test_too_little_memory(on_device):
    assert on_device.outline("too_large", POCL_MEMORY_LIMIT="1") == ["memory", BOTH_WAYS, BOTH_WAYS]


def test_a_doubtful_hull_that_is_not_all_mapped(on_device):
    assert on_device.outline("unmapped") == ["footprint"]


def test_overlapping_arrays_that_cannot_both_be_aligned(on_device):
    assert on_device.outline("misaligned") == [80, "alignment"]


def test_a_small_stack(on_device):
    assert on_device.outline("small_stack") == ["stack"] * 10 + [BOTH_WAYS] * 2


def test_a_child_of_fork_gets_current_arrays_and_the_cpu(on_device):
    assert on_device.outline("forks") == [ARRAY, "fork", 0, BOTH_WAYS]


def test_a_region_that_runs_after_the_drivers_exit_handlers(on_device):
    assert on_device.outline("at_exit") == [BOTH_WAYS, "no-driver"]


def test_a_failed_build_prints_its_log_once(on_opencl, tmp_path):
    devices.build(tmp_path, devices.opencl("__kernel void walk() { misspelt; }"), [need("gcc")])
    outcome = devices.Scenarios(tmp_path, "opencl", on_opencl.environment).run("twice").succeeded()
    assert (outline(outcome), outcome.stderr.count("undeclared identifier 'misspelt'")) == (["build"] * 2, 1)


@pytest.mark.parametrize(
    ("scenario", "call", "expected"),
    [
        ("twice", "clCreateContext 1", ["no-device"] * 2),
        ("twice", "clCreateBuffer 2", [BOTH_WAYS] * 2),  # it tries again
        ("twice", "clEnqueueWriteBuffer 1", ["memory", BOTH_WAYS]),
        ("twice", "clWaitForEvents 2", [BOTH_WAYS, "launch"]),
        ("scratch", "clEnqueueReadBuffer 1", ["launch"]),
        ("scratch", "clEnqueueNDRangeKernel 2", ["launch"]),
        ("block", "clWaitForEvents 1", ["launch", BOTH_WAYS, 0, BOTH_WAYS]),
        ("block", "clWaitForEvents 2", [ARRAY, "launch", ARRAY, BOTH_WAYS]),
        ("block", "clEnqueueNDRangeKernel 3", [ARRAY, 0, "launch", BOTH_WAYS]),
    ],
)
def test_a_failed_call_leaves_the_arrays_whole(on_opencl, scenario, call, expected):
    assert outline(on_opencl.shimmed(scenario, FAIL=call).succeeded()) == expected


@pytest.mark.parametrize("how", ["REFUSED", "FAILING"])
def test_a_failed_cuda_launch_leaves_the_arrays_whole(on_cuda, how):
    assert on_cuda.outline("twice", **{f"CUDA_EMULATION_{how}_LAUNCH": "2"}) == [BOTH_WAYS, "launch"]


@pytest.mark.parametrize(
    ("scenario", "call"),
    [("twice", "clEnqueueReadBuffer 1"), ("block", "clEnqueueReadBuffer 1"), ("block", "clWaitForEvents 3")],
)
def test_it_aborts_where_no_right_result_is_possible(on_opencl, scenario, call):
    outcome = on_opencl.shimmed(scenario, FAIL=call, MDH_TRACE="0")
    assert (outcome.status, outcome.stderr.count("\n")) == (-signal.SIGABRT, 1)
    assert "no right result is possible" in outcome.stderr
