"""Runs kernels on a device's arrays, in a process of its own. Each step announces itself in the trace."""

import ctypes
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mdhcc
from mdhcc.api import cuda_arrays
from mdhcc.api.device_arrays import on_host
from mdhcc.api.dlpack import DLTensor

SOURCE = """
void add(int n, const float *x, float *y)
{
#pragma mdh
    for (int i = 0; i < n; ++i)
        y[i] += x[i];
}
float peek(int n, float *y) { add(n, y, y); return y[1]; }
"""


def opencl_maker():
    import pyopencl.array

    queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
    return lambda values: pyopencl.array.to_device(queue, values)


def to_cuda(values):
    site = cuda_arrays._Site(0)
    array = site.empty(None, values.shape, values.dtype, values.strides)
    address = ctypes.c_uint64(array.__cuda_array_interface__["data"][0])
    with site.current():
        cuda_arrays._call("cuMemcpyHtoD_v2", address, values.ctypes, ctypes.c_size_t(values.nbytes))
    return array


class Slice:
    """Of a CUDA vector of floats, known only through DLPack."""

    def __init__(self, array, start, stop):
        self.array, self.shape = array, (ctypes.c_int64 * 1)(stop - start)
        address = array.__cuda_array_interface__["data"][0]
        self.tensor = DLTensor(address, 2, 0, 1, 2, 32, 1, self.shape, None, 4 * start)

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        return prototype(("PyCapsule_New", ctypes.pythonapi))(ctypes.addressof(self.tensor), b"dltensor", None)


def step(name):
    print(f"step {name}", file=sys.stderr, flush=True)


def main(target):
    send = to_cuda if target == "cuda" else opencl_maker()
    cut = Slice if target == "cuda" else lambda array, start, stop: array[start:stop]
    a = np.arange(35, dtype=np.float32).reshape(5, 7)
    x = np.arange(100, dtype=np.float32)
    unit = mdhcc.compile(SOURCE, target=target, flags=["--mdh-plain-fallback"])

    step("einsum")
    assert_array_equal(mdhcc.einsum("ij,kj", send(a), send(a)).get(), a @ a.T)
    step("slices")
    unit.add(40, cut(y := send(x), 51, 91), cut(y, 3, 43))
    assert_array_equal(on_host(y), np.concatenate([x[:3], x[3:43] + x[51:91], x[43:]]))
    step("mixed")
    unit.add(100, x, y := send(x))
    assert_array_equal(on_host(y), 2 * x)
    step("overlap")
    unit.add(99, cut(y := send(x), 0, 99), cut(y, 1, 100))
    assert_array_equal(on_host(y), x.cumsum())
    step("host")
    with warnings.catch_warnings(record=True) as caught:
        y = send(x)
        assert unit.peek(100, y) == 2
    assert_array_equal(on_host(y), 2 * x)
    assert "uses 'y' outside" in str(caught[0].message)
    step("errors")
    with pytest.raises(ValueError, match="'y' has 100 elements"):
        unit.add(101, np.ones(101, np.float32), y)
    with pytest.raises(TypeError, match=f"takes target='{target}'"):
        mdhcc.compile("void f(float *y) {}").f(y)
    if target == "opencl":
        step("context")
        other = opencl_maker()
        unit.add(100, other(x), y := other(x))
        assert_array_equal(y.get(), 2 * x)
        with pytest.raises(ValueError, match="different devices or contexts"):
            unit.add(100, send(x), y)


main(sys.argv[1])
