"""What moves between the host and a device, with and without a data block."""

import re

from tests.runtime.devices import ARRAY, outline
from tests.toolchain import need, run


def test_only_what_is_read_goes_up_and_only_what_is_written_comes_down(on_device):
    outcome = on_device.run("twice").succeeded()
    times = r"kernel_time=[\d.]+us copy_time=[\d.]+us"
    details = rf' time=[\d.]+us device=0 name=".+" kernels=1 items=1008 bytes={2 * ARRAY} {times}'
    assert [line.path for line in outcome.trace if re.fullmatch(details, line.details)] == [on_device.driver] * 2
    assert on_device.run("twice", MDH_TRACE="0").succeeded().stderr == ""


def test_scratch_stays_on_the_device_but_for_what_is_asked_for(on_device):
    assert on_device.outline("scratch") == [2 * ARRAY + 4]


def test_rows_move_alone_where_they_are_long_enough(on_device):
    rows, hull, fine_hull = 10 * 100 * 4, (9 * 10000 + 100) * 4, 99999 * 4
    assert on_device.outline("footprints") == [2 * rows, 3 * hull, 3 * fine_hull, 2 * rows, 2 * ARRAY, 0]


def test_strides_may_be_anything(on_device):
    assert {line.path for line in on_device.run("random_boxes").succeeded().trace} == {on_device.driver}


def test_nothing_is_stored_in_the_gaps(on_device):
    on_device.run("read_only_gaps").succeeded()


def test_a_launch_is_cut_into_slices_without_moving_more(on_device):
    megabytes = 16 << 20
    assert on_device.outline("large") == [2 * megabytes, 2 * megabytes, 2 * (megabytes - 96)]


def test_opencl_fills_no_buffer_that_a_kernel_is_using(on_opencl):
    calls = [call for call in on_opencl.shimmed("large").succeeded().stdout.split() if "Enqueue" in call]
    assert calls[:3] == ["clEnqueueWriteBuffer", "clEnqueueNDRangeKernel", "clEnqueueReadBuffer"]


def test_memory_is_pooled(on_opencl):
    assert on_opencl.shimmed("twice").succeeded().stdout.count("clCreateBuffer") == 2


def test_oclgrind_finds_nothing(on_opencl, tmp_path):
    command = [need("oclgrind"), "--check-api", "--data-races", "--log", tmp_path / "log"]
    assert on_opencl.outline("part", before=command) == [ARRAY, 0, 0, ARRAY + 20]
    assert (tmp_path / "log").read_text() == ""


def test_a_block_moves_each_array_once_and_none_up_that_is_overwritten(on_device):
    outcome = on_device.run("block").succeeded()
    assert outline(outcome) == [ARRAY, 0, 0, 2 * ARRAY]
    assert (outcome.trace[-1].file, outcome.trace[-1].path) == ("block.c", on_device.driver)


def test_a_block_brings_back_only_what_was_written(on_device):
    assert on_device.outline("part") == [ARRAY, 0, 0, ARRAY + 20]


def test_sections_that_overlap_earlier_ones_are_skipped(on_device):
    assert on_device.outline("nested_blocks") == [ARRAY, 2 * ARRAY, ARRAY, ARRAY]


def test_a_guard_leaves_the_devices_copy_and_an_eviction_does_not(on_device):
    assert on_device.outline("host_code") == [ARRAY, 0, ARRAY, 3 * ARRAY]


def test_an_array_across_the_edge_of_a_section_evicts_it(on_device):
    assert on_device.outline("across") == [ARRAY // 2, 2 * ARRAY, ARRAY // 2, ARRAY]


def test_a_library_shares_the_block_and_can_be_unloaded_within_it(on_device):
    symbols = run([need("nm"), "-D", "--defined-only", "--just-symbols", "plugin.so"], on_device.folder).succeeded()
    assert symbols.stdout.split() == ["add_one"]
    assert on_device.outline("plugin", PLUGIN="./plugin.so") == [ARRAY, 0, ARRAY, 0, 0, 0, 2 * ARRAY]


def test_the_last_library_to_use_a_device_gives_it_up(on_opencl):
    calls = on_opencl.shimmed("plugin", PLUGIN="./plugin.so").succeeded().stdout.split()
    assert [call for call in calls if "Context" in call] == ["clCreateContext", "clReleaseContext", "clCreateContext"]
    assert calls.index("clReleaseMemObject") < calls.index("clReleaseContext")


def test_the_other_driver_evicts_a_section(on_opencl, on_cuda):
    moved = on_opencl.outline("plugin", PLUGIN=str(on_cuda.folder / "plugin.so"), **on_cuda.environment)
    assert moved == [ARRAY, 0, ARRAY, ARRAY, 0, ARRAY, 4 * ARRAY]
