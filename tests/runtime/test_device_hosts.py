"""The device runtime in the programs and builds that it has to survive, and its cache of binaries."""

import pytest

from tests.runtime import devices
from tests.runtime.devices import ARRAY
from tests.toolchain import need, run


def test_errno_and_the_floating_point_environment_are_kept(on_device):
    assert on_device.outline("environment") == [2 * ARRAY] * 2


def test_threads_may_run_regions_and_blocks_at_once(on_device):
    assert {line.path for line in on_device.run("threads").succeeded().trace} == {on_device.driver}


@pytest.mark.parametrize("flags", [["-O2", "-flto"], ["-fsanitize=address,undefined", "--coverage"]], ids=str)
def test_other_builds(on_opencl, host, flags, tmp_path):
    devices.build(tmp_path, devices.opencl(), [host], flags)
    settings = {"ASAN_OPTIONS": "detect_leaks=0", "UBSAN_OPTIONS": "halt_on_error=1"}  # PoCL leaks
    scenarios = devices.Scenarios(tmp_path, "opencl", on_opencl.environment | settings)
    assert scenarios.outline("plugin", PLUGIN=str(on_opencl.folder / "plugin.so"))[-1] == 2 * ARRAY
    scenarios.run("footprints").succeeded()


def test_a_static_program_for_aarch64_uses_the_cpu(tmp_path):
    devices.build(tmp_path, devices.opencl(), [need("aarch64-linux-gnu-gcc")], ["-static"])
    scenarios = devices.Scenarios(tmp_path, "opencl", {})
    assert scenarios.outline("environment", before=[need("qemu-aarch64")]) == ["no-driver"] * 2


def test_a_block_needs_no_driver(on_opencl):
    assert "dlopen" not in run([need("nm"), "block.o"], on_opencl.folder).succeeded().stdout


def test_binaries_are_cached_and_checked(on_opencl, tmp_path):
    def builds(**settings):
        outcome = on_opencl.shimmed("scratch", MDHCC_CACHE_DIR=str(tmp_path / "new"), **settings).succeeded()
        assert outcome.trace[0].path == "opencl"
        return outcome.stdout.count("clCreateProgramWithSource")

    assert (builds(MDHCC_CACHE_SIZE="0"), list(tmp_path.iterdir())) == (1, [])
    assert (builds(), builds(), builds(FAIL="clBuildProgram 1")) == (1, 0, 1)
    (entry,) = (tmp_path / "new/kernels").iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[:100] + bytes([whole[100] ^ 1]) + whole[101:])
    assert (builds(), builds()) == (1, 0)
