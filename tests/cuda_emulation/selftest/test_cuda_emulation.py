"""The emulation computes what the hardware would, and catches the faults that it is there for."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tests.toolchain import run

HERE = Path(__file__).parent
INVALID_VALUE, OUT_OF_MEMORY, NO_BINARY_FOR_GPU, LAUNCH_OUT_OF_RESOURCES, LAUNCH_FAILED = 1, 2, 209, 701, 719


@dataclass(frozen=True)
class Emulation:
    folder: Path
    variables: dict[str, str]

    def launch(self, kernel, data, blocks=1, threads=1, shared=0, **settings):
        (self.folder / "data").write_bytes(data)
        command = ["./launch", "image", kernel, blocks, threads, shared, "data"]
        return run(command, self.folder, **self.variables, **settings)

    def result(self, kernel, data, dtype, **shape):
        assert self.launch(kernel, data, **shape).succeeded().stdout == "0\n"
        return np.fromfile(self.folder / "data", dtype)


@pytest.fixture(scope="module")
def emulation(emulated_cuda, tmp_path_factory):
    folder, libraries = tmp_path_factory.mktemp("launches"), emulated_cuda["LD_LIBRARY_PATH"].split(os.pathsep)
    run([emulated_cuda["MDHCC_NVCC"], "-fatbin", "-o", "image", HERE / "kernels.cu"], folder).succeeded()
    run(["gcc", HERE / "launch.c", Path(libraries[0], "libcuda.so.1"), "-o", "launch"], folder).succeeded()
    return Emulation(folder, emulated_cuda)


@pytest.mark.parametrize("kernel, is_right", [("sum_with_barrier", True), ("sum_without_barrier", False)])
def test_a_sum_needs_its_barrier(emulation, kernel, is_right):
    data = np.arange(130, dtype=np.int32)
    sums = emulation.result(kernel, data, np.int32, blocks=2, threads=64, shared=8)[128:]
    assert np.array_equal(sums, [data[:64].sum(), data[64:128].sum()]) == is_right


def test_only_the_copies_waited_for_have_landed(emulation):
    data, expected = np.arange(1, 9, dtype=np.int32), [1, 2, 3, 0, 5, 6, 7, 0]
    assert list(emulation.result("copy_with_wait", data, np.int32, shared=32)) == expected
    assert list(emulation.result("copy_without_wait", data, np.int32, shared=32) == expected) == 4 * [True] + 4 * [
        False
    ]


@pytest.mark.parametrize(
    "kernel, report",
    [
        ("read_far", "access out of bounds"),
        ("write_after", "wrote out of bounds"),
        ("write_before", "wrote out of bounds"),
        ("write_after_shared", "beside shared memory"),
        ("copy_with_wait", "16 bytes at offset 16 of shared memory"),
        ("misaligned", "misaligned access"),
        ("divergent_barrier", "not all threads reach the barrier"),
        ("divergent_shuffle", "not all threads reach the warp instruction"),
    ],
)
def test_a_fault_aborts(emulation, kernel, report):
    outcome = emulation.launch(kernel, bytes(40), threads=64, shared=16)
    assert outcome.status and kernel in outcome.stderr and report in outcome.stderr, outcome


@pytest.mark.parametrize(
    "change, error",
    [
        ({"threads": 257}, INVALID_VALUE),
        ({"shared": 48 * 1024 + 1}, INVALID_VALUE),
        ({"CUDA_EMULATION_MEMORY": "500"}, OUT_OF_MEMORY),
        ({"CUDA_EMULATION_CAPABILITY": "8.6"}, NO_BINARY_FOR_GPU),
        ({"CUDA_EMULATION_REFUSED_LAUNCH": "1"}, LAUNCH_OUT_OF_RESOURCES),
        ({"CUDA_EMULATION_FAILING_LAUNCH": "1"}, LAUNCH_FAILED),
    ],
)
def test_the_driver_gives_an_error(emulation, change, error):
    outcome = emulation.launch("sum_with_barrier", bytes(520), **{"threads": 64, "shared": 8} | change)
    assert int(outcome.succeeded().stdout) == error


def test_conversions_round_as_specified(emulation):
    values = np.float32([1 + 2**-11, -1 - 3 * 2**-11, 3 * 2**-24, np.inf])
    halves, tf32 = emulation.result("convert", np.tile(values, 2), np.float32, threads=4).reshape(2, 4)
    assert list(halves) == list(values.astype(np.float16))
    assert list(tf32) == [1 + 2**-10, 1 + 2**-9, 3 * 2**-24, np.inf]


def encode(matrix, kind):
    if kind == "bfloat16":
        return (matrix.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).tobytes()
    return matrix.astype(kind).tobytes()


@pytest.mark.parametrize(
    "kernel, m, n, k, kinds, orders",
    [
        ("mma_f16_transposed", 16, 16, 16, "float16 float16 float32", "CC"),
        ("mma_tf32", 16, 16, 8, "float32 float32 float32", "CF"),
        ("mma_s8_u8", 16, 16, 32, "int8 uint8 int32", "CF"),
        ("wgmma_bf16_transposed", 64, 8, 64, "bfloat16 bfloat16 float32", "FF"),
        ("wgmma_s8_u8", 64, 8, 128, "int8 uint8 int32", "CF"),
    ],
)
def test_tensor_cores_multiply(emulation, kernel, m, n, k, kinds, orders):
    random = np.random.default_rng(0)
    a, b, c = random.integers(-128, 128, (m, k)), random.integers(0, 256, (k, n)), random.integers(-9, 9, (m, n))
    data = b"".join(map(encode, [a.ravel(orders[0]), b.ravel(orders[1]), c], kinds.split()))
    result = emulation.result(kernel, data, kinds.split()[2], threads=2 * m, shared=9216)
    assert np.array_equal(result[-m * n :].reshape(m, n), a @ b + c)


def test_the_operands_of_wgmma_must_last_until_the_wait(emulation):
    outcome = emulation.launch("wgmma_overwritten", bytes(11264), threads=128, shared=9216)
    assert "an operand of wgmma is written" in outcome.stderr


def test_an_unknown_instruction_is_an_error(emulation, tmp_path):
    (tmp_path / "trap.cu").write_text('extern "C" __global__ void stop() { asm volatile("trap;"); }')
    outcome = run([emulation.variables["MDHCC_NVCC"], "-fatbin", "-o", "image", "trap.cu"], tmp_path)
    assert outcome.status and "does not know the instruction 'trap'" in outcome.stderr
