"""The choice of a device, and nvcc's part in a build. A stub stands for the pipeline."""

import json
import os
import re
import shutil
import sys

import pytest

from tests.toolchain import MDHCC, need, run

KERNEL = """\
static __device__ __noinline__ float twice(float x) { return 2 * x; }
extern "C" __global__ void mdh_region0(float *a) { a[threadIdx.x] = twice(a[0]); }
"""

STUB = """\
import json, os, sys, types
from mdhcc.cli import main
from mdhcc.translation import Translation

def translate(request):
    report = json.dumps([request.target, *(device.name for device in request.devices)])
    if "KERNEL" not in os.environ:
        return Translation("", ("",), (), report)
    prelude = "const char *image(void);\\nconst char *image(void) { return mdh_cuda_image; }\\n"
    return Translation(prelude, ("if (!image()) ; else",), (), "", (("cuda", os.environ["KERNEL"]),))

sys.modules["mdhcc.units"] = types.SimpleNamespace(translate=translate)
sys.exit(main())
"""

DRIVER = """\
#include <stdio.h>
int cuInit(int flags) { return STATUS; }
int cuDeviceGetCount(int *count) { *count = 3; return STATUS; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Card %d", device); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = (size_t)8 << 30; return 0; }
int cuDeviceGetAttribute(int *value, int which, int device)
{
    static const int capabilities[] = {90, 86, 61};
    *value = which == 75 ? capabilities[device] / 10 : which == 76 ? capabilities[device] % 10 : 1024;
    return 0;
}
"""

NVCC = """\
#!/bin/sh
echo "$@" >>nvcc.log
while [ "$1" != -o ]; do shift; done
if grep -q wrong "$3"; then echo 'kernels.cu(1): error: wrong' >&2; exit 2; fi
printf 'image\\0001??/"\\377' >"$2"
"""
IMAGE = b'image\x001??/"\xff'


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    """The stub's translations must not reach other tests."""
    monkeypatch.setenv("MDHCC_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def nvcc(folder, monkeypatch):
    folder.write("nvcc", NVCC)
    (folder.path / "nvcc").chmod(0o755)
    monkeypatch.setenv("MDHCC_NVCC", str(folder.path / "nvcc"))


def stubbed(folder, *arguments, **environment):
    return run([sys.executable, "-c", STUB, *arguments], folder.path, MDHCC_CC=folder.host, **environment)


def cuda(folder, *arguments, kernel=KERNEL, **environment):
    return stubbed(folder, "--mdh-target=cuda", "--mdh-device=sm_80", "a.c", *arguments, KERNEL=kernel, **environment)


def requested(folder, *options, **environment):
    return json.loads(stubbed(folder, "-fsyntax-only", "a.c", *options, **environment).succeeded().stdout)


def with_driver(folder, status=0):
    folder.write("driver.c", DRIVER)
    folder.cc("-shared", "-fPIC", f"-DSTATUS={status}", "driver.c", "-o", "libcuda.so.1").succeeded()
    return {"LD_LIBRARY_PATH": str(folder.path)}


def test_the_option_and_the_clauses_name_the_languages(folder):
    environment = with_driver(folder)
    assert requested(folder, "--mdh-device=sm_86") == ["openmp"]
    assert requested(folder, "--mdh-target=cuda", "--mdh-device=sm_75") == ["cuda", "sm_75"]
    folder.edit("mdh ()", "mdh () target( WHERE )")
    options = ["-DWHERE=cuda", "--mdh-target=opencl", "--mdh-device=cpu"]
    assert requested(folder, *options, **environment) == ["opencl", "cpu", "sm_90"]


@pytest.mark.parametrize(("devices", "name"), [("1,0", "sm_86"), ("2", "sm_80"), ("7", "sm_80")])
def test_the_native_device_is_the_first_that_would_run(devices, name, folder):
    assert requested(folder, "--mdh-target=cuda", MDH_DEVICES=devices, **with_driver(folder)) == ["cuda", name]


def test_with_no_driver_code_is_built_for_the_defaults(folder):
    environment = with_driver(folder, status=35) | {"OCL_ICD_VENDORS": str(folder.path), "MDHCC_NVCC": "absent"}
    folder.edit("mdh ()", "mdh () target(cuda)")
    assert requested(folder, "--mdh-target=opencl", **environment) == ["opencl", "gpu", "sm_80"]
    listing = folder.mdhcc("--mdh-devices", **environment).succeeded().stdout
    assert re.fullmatch(r"OpenCL: no driver.*=gpu\nCUDA: .*error 35.*=sm_80\nnvcc: not found.*\n", listing)


def test_the_listing(folder, nvcc):
    listing = folder.mdhcc("--mdh-devices", **with_driver(folder)).succeeded().stdout
    assert re.search(r"  1: Card 1\n +--mdh-device +sm_86\n.*\n +memory +8192 MiB\n", listing)
    assert re.search(r"  2: Card 2\n +--mdh-device +none", listing)
    assert listing.endswith(f"nvcc: {folder.path}/nvcc\n")


@pytest.mark.parametrize("name", ["sm_70", "sm_", "hopper"])
def test_an_unknown_device_is_one_line(name, folder):
    outcome = stubbed(folder, "--mdh-target=cuda", f"--mdh-device={name}", "-c", "a.c")
    assert outcome.status == 1
    assert re.fullmatch(rf"mdhcc: error: '--mdh-device={name}' is not supported; .*\n", outcome.stderr)


def test_no_driver_is_asked_without_need(folder):
    imports = stubbed(folder, "-c", "a.c", PYTHONPROFILEIMPORTTIME="1").succeeded().stderr
    folder.edit("#pragma mdh ()", "")
    imports += folder.mdhcc("--mdh-target=opencl", "-c", "a.c", PYTHONPROFILEIMPORTTIME="1").succeeded().stderr
    assert not re.search(r"pyopencl|mdhcc\.wrapper\.(drivers|nvcc)", imports)


def test_the_image_is_in_the_object_and_in_emitted_code(folder, host, nvcc):
    folder.host = host
    folder.edit("for (int i = 0;", "for (i = 0;")
    folder.edit("#pragma mdh", "int i;\n#pragma mdh")
    folder.edit("__LINE__); }", "__LINE__); return 0; }")
    folder.write("nvcc", NVCC + 'head -c 70000 /dev/zero >>"$2"\n')
    strict = ["-std=c89", "-pedantic", "-Wall", "-Werror", "-c"]
    assert cuda(folder, "--mdh-strict", *strict).succeeded().stderr == ""
    cuda(folder, "--mdh-emit", "-o", "b.c").succeeded()
    folder.cc(*strict, "b.c").succeeded()
    assert all(IMAGE + bytes(70000) in (folder.path / name).read_bytes() for name in ("a.o", "b.o"))


def test_the_image_is_cached_until_nvcc_or_the_device_changes(folder, nvcc):
    identity = folder.mdhcc("--mdh-identity").stdout
    for flags in (["-c"], ["-c", "-g"], ["-c", "--mdh-device=sm_90"]):
        cuda(folder, *flags).succeeded()
    architectures = re.findall(r"-gencode=(\S+)", folder.read("nvcc.log"))
    assert architectures == ["arch=compute_80,code=[sm_80,compute_80]", "arch=compute_90a,code=sm_90a"]
    folder.write("nvcc", NVCC.replace("image", "another"))
    cuda(folder, "-c").succeeded()
    assert b"another" in (folder.path / "a.o").read_bytes()
    assert folder.mdhcc("--mdh-identity").stdout != identity


def test_no_nvcc_is_an_error_only_where_it_is_needed(folder):
    outcome = cuda(folder, "-c", MDHCC_NVCC="absent")
    assert outcome.status == 1
    assert re.fullmatch(r"mdhcc: error: .*CUDA Toolkit.*\n", outcome.stderr)
    assert not (folder.path / "a.o").exists()
    cuda(folder, "-fsyntax-only", MDHCC_NVCC="absent").succeeded()
    assert cuda(folder, "--mdh-emit=kernels", MDHCC_NVCC="absent").succeeded().stdout == KERNEL


def test_kernels_that_nvcc_rejects_are_a_bug_of_mdhcc(folder, nvcc):
    [warning, *_] = cuda(folder, kernel="wrong").messages
    assert re.fullmatch("internal error: .*error: wrong; the loops are compiled as written", warning.text)
    assert folder.traced().stdout == folder.output


def test_an_nvcc_that_cannot_work_is_quoted(folder):
    need("nvcc")
    outcome = cuda(folder, "-c", "--mdh-device=sm_99")
    assert outcome.status == 1
    assert re.fullmatch(r"mdhcc: error: .*sm_99:\n.*compute_99.*\n", outcome.stderr)
    assert not (folder.path / "a.o").exists()


@pytest.mark.parametrize("form", ["kernels", "ptx"])
def test_there_may_be_no_device_code_to_emit(form, folder):
    outcome = stubbed(folder, f"--mdh-emit={form}", "a.c", "-o", "out")
    assert outcome.status == 1
    assert re.fullmatch(r"mdhcc: error: 'a.c' has no .*--mdh-target=.*\n", outcome.stderr)
    assert not (folder.path / "out").exists()


def test_ptx_is_the_same_anywhere_and_where_mdhcc_stands_for_gcc(folder):
    need("nvcc")
    arguments = ["--mdh-emit=ptx", "--mdh-device=sm_90"]
    first = cuda(folder, *arguments, MDHCC_CACHE_SIZE="0").succeeded().stdout
    assert ".target sm_90a" in first
    elsewhere = folder.path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "gcc").symlink_to(MDHCC)
    shutil.copy(folder.path / "a.c", elsewhere)
    folder.path = elsewhere
    path = f"{elsewhere}{os.pathsep}{os.environ['PATH']}"
    assert cuda(folder, *arguments, MDHCC_CACHE_SIZE="0", PATH=path).succeeded().stdout == first
