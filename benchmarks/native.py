"""Calls of C functions, compiled with their arguments built in, so that Python adds nothing to them."""

from __future__ import annotations

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.workload import Argument, Call

C_TYPES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class Each:
    """A pointer argument that differs from one call of a batch to the next."""

    addresses: np.ndarray


Value = Argument | Each | ctypes.c_void_p


def address(function: Call) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def c_argument(value: Value) -> tuple[str, str]:
    """The C type and the C expression of an argument."""
    if isinstance(value, Each):
        return "void *", f"((void **){value.addresses.ctypes.data}ul)[i]"
    if isinstance(value, ctypes.c_void_p):
        return "void *", f"(void *){value.value}ul"
    if isinstance(value, np.ndarray):
        return "void *", f"(void *){value.ctypes.data}ul"
    if isinstance(value, np.floating):
        return C_TYPES[value.dtype.name], float(value).hex()
    return "int", str(value)


def compiled(body: str, keep_alive: object, *flags: str) -> Call:
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder) / "call.so")
        command = ["gcc", "-O2", "-shared", "-fPIC", *flags, "-xc", "-", "-o", library]
        subprocess.run(command, input=f"void call(void) {{ {body} }}", text=True, check=True)
        call = ctypes.CDLL(library).call
    vars(call)["keep_alive"] = keep_alive
    return call


def bind(function: int, *values: Value, result: np.ndarray | None = None) -> Call:
    """A call of the function at this address; with `Each` among the values, a parallel loop of calls."""
    types, texts = zip(*map(c_argument, values), strict=True)
    returns = "void" if result is None else C_TYPES[result.dtype.name]
    body = f"(({returns} (*)({', '.join(types)})){function}ul)({', '.join(texts)});"
    if result is not None:
        body = f"*({returns} *){result.ctypes.data}ul = {body}"
    counts = [value.addresses.size for value in values if isinstance(value, Each)]
    if not counts:
        return compiled(body, (values, result))
    loop = f'_Pragma("omp parallel for") for (int i = 0; i < {counts[0]}; ++i) {body}'
    return compiled(loop, (values, result), "-fopenmp")


def kernel(library: str, arguments: Sequence[Argument]) -> Call:
    return bind(address(ctypes.CDLL(library).kernel), *arguments)


def repeated(call: Call, times: int) -> Call:
    """A C loop around a call that `bind` made."""
    if times == 1:
        return call
    return compiled(f"for (int i = 0; i < {times}; ++i) ((void (*)(void)){address(call)}ul)();", call)


def stopwatch(call: Call, times: int, resets: Sequence[tuple[np.ndarray, np.ndarray]]) -> Callable[[], float]:
    """Sums the seconds of many calls. Before each, off the clock, every pair's second array fills its first."""
    seconds = np.zeros(1)
    copies = "".join(
        f"__builtin_memcpy((void *){array.ctypes.data}ul, (void *){initial.ctypes.data}ul, {array.nbytes});"
        for array, initial in resets
    )
    body = f"""double sum = 0;
        for (int i = 0; i < {times}; ++i) {{
            struct timespec start, end;
            {copies}
            clock_gettime(CLOCK_MONOTONIC, &start);
            ((void (*)(void)){address(call)}ul)();
            clock_gettime(CLOCK_MONOTONIC, &end);
            sum += (end.tv_sec - start.tv_sec) + 1e-9 * (end.tv_nsec - start.tv_nsec);
        }}
        *(double *){seconds.ctypes.data}ul = sum;"""
    loop = compiled(body, (call, resets), "-include", "time.h")

    def sample() -> float:
        loop()
        return float(seconds[0])

    return sample
