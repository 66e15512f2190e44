"""The runtime includes no header. What it declares by hand agrees with the official ones."""

import os
import re
from pathlib import Path

import pytest

from mdhcc.wrapper import drivers
from tests.toolchain import MDHCC, ROOT, need, run

RUNTIME = "\n".join(path.read_text() for path in sorted((ROOT / "runtime/include").glob("*.h")))
CUDA_HEADER = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include/cuda.h")
LIBC = (
    "dlfcn errno fcntl link omp pthread signal stdio stdlib time unistd sys/auxv sys/mman sys/stat sys/sysinfo sys/uio"
)

AGREEMENT = """
#include <stddef.h>
template <class A, class B> constexpr bool alike = sizeof(A) == sizeof(B);
template <class B> constexpr bool alike<double, B> = __is_same(double, B);
template <class B> constexpr bool alike<void, B> = __is_same(void, B);
template <class R, class... A, class S, class... B> constexpr bool agree(R (*)(A...), S (*)(B...))
{ return alike<R, S> && (alike<A, B> && ...); }
template <class R, class... A, class S, class... B> constexpr bool agree(R (*)(A..., ...), S (*)(B..., ...))
{ return alike<R, S> && (alike<A, B> && ...); }
#define ENTRY(result, name, parameters) static_assert(agree(&name, (result(*) parameters)0), #name);
#define FIELD(ours, our, theirs, their) static_assert(offsetof(ours, our) == offsetof(theirs, their) && \\
  sizeof(((ours *)0)->our) == sizeof(((theirs *)0)->their), #their);
"""


def between(start, stop):
    return RUNTIME[(first := RUNTIME.index(start)) : RUNTIME.index(stop, first)]


def structs(*names):
    return "\n".join(between(f"struct mdh_{name} {{", "};") + "};" for name in names)


def constants(pairs, prefix="MDH_"):
    """Each pair is ours without its prefix, `=`, and theirs."""
    for ours, theirs in (pair.split("=") for pair in pairs.split()):
        for value in re.findall(rf"\b{prefix}{ours}(?: =)? (-?\d[^,}}\n]*)", RUNTIME) or ["missing"]:
            yield f'static_assert(({value}) == ({theirs}), "{theirs}");'


def fields(ours, theirs, pairs):
    for our, their in (pair.split("=") for pair in pairs.split()):
        yield f"FIELD(mdh_{ours}, {our}, {theirs}, {their})"


def check(folder, headers, *lines, compiler="g++"):
    includes = (f"#include <{header}>" for header in headers)
    (folder / "check.cpp").write_text("\n".join([*includes, AGREEMENT, *lines, ""]))
    run([need(compiler), "-std=c++17", "-fsyntax-only", "-w", "-DOMPI_SKIP_MPICXX", "check.cpp"], folder).succeeded()


def installed(header):
    return header if Path("/usr/include", header).exists() else pytest.skip(f"missing header: {header}")


def test_opencl(tmp_path):
    pairs = """ALLOCATION_FAILURE=CL_MEM_OBJECT_ALLOCATION_FAILURE OUT_OF_HOST_MEMORY=CL_OUT_OF_HOST_MEMORY
        GPU=CL_DEVICE_TYPE_GPU ANY_TYPE=CL_DEVICE_TYPE_ALL DENORMALS=CL_FP_DENORM PROFILING=CL_QUEUE_PROFILING_ENABLE
        ROUNDED_DIVIDE_SQRT=CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT READ_WRITE=CL_MEM_READ_WRITE DEVICE_TYPE=CL_DEVICE_TYPE
        COMPUTE_UNITS=CL_DEVICE_MAX_COMPUTE_UNITS MEGAHERTZ=CL_DEVICE_MAX_CLOCK_FREQUENCY DEVICE_NAME=CL_DEVICE_NAME
        LARGEST_BUFFER=CL_DEVICE_MAX_MEM_ALLOC_SIZE GLOBAL_MEMORY_SIZE=CL_DEVICE_GLOBAL_MEM_SIZE
        SINGLE_CONFIG=CL_DEVICE_SINGLE_FP_CONFIG DOUBLE_CONFIG=CL_DEVICE_DOUBLE_FP_CONFIG
        DRIVER_VERSION=CL_DRIVER_VERSION BINARY_SIZES=CL_PROGRAM_BINARY_SIZES BINARIES=CL_PROGRAM_BINARIES
        BUILD_LOG=CL_PROGRAM_BUILD_LOG COMMAND_START=CL_PROFILING_COMMAND_START COMMAND_END=CL_PROFILING_COMMAND_END"""
    assert {*re.findall(r"MDH_CL_(\w+) =", RUNTIME)} <= {*re.findall(r"(\w+)=", pairs)}
    entries = between("typedef unsigned long mdh_size", "struct mdh_cl_entries")
    check(tmp_path, [installed("CL/cl.h")], entries, "MDH_OPENCL_ENTRIES(ENTRY)", *constants(pairs, "MDH_CL_"))


def test_cuda(tmp_path):
    pairs = """OUT_OF_MEMORY=CUDA_ERROR_OUT_OF_MEMORY MULTIPROCESSOR_COUNT=CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
        STREAM_NON_BLOCKING=CU_STREAM_NON_BLOCKING HOST_MEMORY=CU_MEMORYTYPE_HOST DEVICE_MEMORY=CU_MEMORYTYPE_DEVICE
        MAX_DYNAMIC_SHARED_SIZE=CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES"""
    side = "x=XInBytes y=Y memory_type=MemoryType host=Host device=Device array=Array pitch=Pitch"
    sides = (re.sub(r"(\w+)=", rf"{ours}.\1={theirs}", side) for ours, theirs in (("from", "src"), ("to", "dst")))
    attributes = {
        "MOST_THREADS": "MAX_THREADS_PER_BLOCK",
        "MULTIPROCESSORS": "MULTIPROCESSOR_COUNT",
        "MAJOR": "COMPUTE_CAPABILITY_MAJOR",
        "MINOR": "COMPUTE_CAPABILITY_MINOR",
        "MOST_SHARED_BYTES": "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN",
    }
    check(
        tmp_path,
        [installed(CUDA_HEADER)],
        between("struct mdh_cu_side {", "struct mdh_cu_entries"),
        "MDH_CUDA_ENTRIES(ENTRY)",
        *constants(pairs, "MDH_CU_"),
        *fields("cu_rows", "CUDA_MEMCPY2D", " ".join([*sides, "width=WidthInBytes height=Height"])),
        "static_assert(sizeof(mdh_cu_rows) == sizeof(CUDA_MEMCPY2D));",
        *(f"static_assert({each} == CU_DEVICE_ATTRIBUTE_{attributes[each.name]});" for each in drivers._CudaAttribute),
    )


def test_cudas_symbols_have_the_versions_that_its_header_picks():
    """The first version of many takes 32-bit addresses, and is still exported."""
    renamed = {*re.findall(r"#define (cu\w+) +\S*_v\d", installed(CUDA_HEADER).read_text())}
    scripts = (ROOT / "mdhcc" / name for name in ("wrapper/drivers.py", "api/cuda_arrays.py"))
    used = {*re.findall(r"\bcu[A-Z]\w+", RUNTIME + "".join(script.read_text() for script in scripts))}
    assert used & renamed <= {"cuEventElapsedTime"}, "whose second version, of the same type, needs a newer driver"


@pytest.mark.thorough
def test_nvccs_variables_do_not_change_the_arithmetic(tmp_path):
    need("nvcc")
    (tmp_path / "f.c").write_text("""void f(int n, float *a) {
#pragma mdh exact
  for (int i = 0; i < n; ++i) a[i] = a[i] / n * a[i] + 1;
}""")
    command = [MDHCC, "--mdh-target=cuda", "--mdh-plain-fallback", "--mdh-one-device", "--mdh-emit=ptx", "f.c"]
    flags = {"NVCC_PREPEND_FLAGS": "-prec-div false", "NVCC_APPEND_FLAGS": "--use_fast_math -fmad=true -DKEPT"}
    ptx = run(command, tmp_path, **flags).succeeded().stdout
    assert {*re.findall(r"(?:div|mul|add|fma)\S*\.f32", ptx)} == {"div.rn.f32", "mul.rn.f32", "add.rn.f32"}


def test_mpi(tmp_path):
    """MPICH's handles are narrower than the pointers that stand for them, so this takes Open MPI's header."""
    if "Open MPI" not in run([need("mpirun"), "--version"], tmp_path).stdout:
        pytest.skip("missing tool: Open MPI")
    check(
        tmp_path,
        ["mpi.h"],
        between("#define MDH_MPI_ENTRIES", "struct mdh_world"),
        "MDH_MPI_ENTRIES(ENTRY)",
        *constants("ONE_THREAD_AT_A_TIME=MPI_THREAD_SERIALIZED"),
        between("enum { MDH_LONGEST_MESSAGE", "\n"),
        "static_assert(sizeof(MPI_Status) <= sizeof(long[MDH_STATUS_WORDS]));",
        compiler="mpicxx",
    )


def test_the_c_library_and_openmp(tmp_path):
    pairs = """BIND_LAZILY=RTLD_LAZY BIND_GLOBALLY=RTLD_GLOBAL KEEP_LOADED=RTLD_NODELETE LOADER_ADDRESS=AT_BASE
        RTLD_LAZY=RTLD_LAZY RTLD_NOLOAD=RTLD_NOLOAD RTLD_NODELETE=RTLD_NODELETE LIBRARY_RECORD=RTLD_DI_LINKMAP
        LIBRARY_FOLDER=RTLD_DI_ORIGIN LOADED_SEGMENT=PT_LOAD NOTE_SEGMENT=PT_NOTE SOFT_PAUSE=omp_pause_soft
        RECURSIVE_MUTEX=PTHREAD_MUTEX_RECURSIVE WALL_CLOCK=CLOCK_REALTIME MONOTONIC_CLOCK=CLOCK_MONOTONIC HERE=AT_FDCWD
        READ_AND_WRITE=PROT_READ|PROT_WRITE PRIVATE_UNRESERVED=MAP_PRIVATE|MAP_ANONYMOUS|MAP_NORESERVE
        HUGE_PAGES=MADV_HUGEPAGE INTERRUPTED=EINTR BAD_ADDRESS=EFAULT TOO_LARGE=EFBIG STDERR=STDERR_FILENO"""
    pairs += "".join(f" {name}={name}" for name in re.findall(r"MDH_(SIG\w+) =", RUNTIME))
    declaration = r'^(?:extern|static) ([\w ]+\**)mdh_\w+(\([^;{]*\)) (?:__asm__|__attribute__\(\(__weakref__)\("(\w+)"'
    found = re.findall(declaration, RUNTIME, re.MULTILINE)
    assert len(found) > 50
    segment = "type=p_type address=p_vaddr size=p_memsz alignment=p_align"
    check(
        tmp_path,
        [f"{name}.h" for name in LIBC.split()],
        structs("time", "span", "signals", "segment", "library"),
        between("typedef int mdh_visitor", "\n"),
        *(f"ENTRY({result}, {name}, {types})" for result, types, name in found if not name.startswith(("GOMP", "MPI"))),
        *constants(pairs),
        *fields("time", "timespec", "seconds=tv_sec nanoseconds=tv_nsec"),
        *fields("span", "iovec", "start=iov_base size=iov_len"),
        *fields("segment", "Elf64_Phdr", segment),
        *fields("library", "dl_phdr_info", "address=dlpi_addr name=dlpi_name segments=dlpi_phdr"),
        *fields("library", "dl_phdr_info", "segment_count=dlpi_phnum"),
        "static_assert(sizeof(mdh_signals) == sizeof(sigset_t));",
        "static_assert(sizeof(mdh_segment) == sizeof(Elf64_Phdr));",
    )
