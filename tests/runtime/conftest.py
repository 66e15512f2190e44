"""The scenarios of the device runtime, built once for each driver."""

from pathlib import Path

import pytest

from tests.runtime import devices
from tests.toolchain import need, run


@pytest.fixture(scope="session")
def on_opencl(tmp_path_factory):
    vendors = Path("/etc/OpenCL/vendors/pocl.icd")
    if not vendors.exists():
        pytest.skip("missing tool: PoCL")
    folder = tmp_path_factory.mktemp("opencl")
    devices.build(folder, devices.opencl(), [need("gcc")])
    devices.build_plugin(folder)
    return devices.Scenarios(folder, "opencl", {"OCL_ICD_VENDORS": str(vendors), "POCL_MAX_PTHREAD_COUNT": "2"})


@pytest.fixture(scope="session")
def on_cuda(emulated_cuda, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    (folder / "kernels.cu").write_text(f'extern "C" {{\n{devices.KERNELS}}}\n')
    run([emulated_cuda["MDHCC_NVCC"], "-fatbin", "-arch=sm_90", "-o", "image", "kernels.cu"], folder).succeeded()
    devices.build(folder, devices.cuda((folder / "image").read_bytes()), [need("gcc")])
    devices.build_plugin(folder)
    return devices.Scenarios(folder, "cuda", emulated_cuda)


@pytest.fixture(params=["on_opencl", "on_cuda"])
def on_device(request):
    return request.getfixturevalue(request.param)
