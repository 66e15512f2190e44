"""Kernels in OpenCL C 1.2."""

from __future__ import annotations

import cgen

from mdhcc.backends.c.spelling import call
from mdhcc.backends.c.statements import Code
from mdhcc.backends.gpu import atomics
from mdhcc.backends.gpu.ir import LOCAL_MEMORY, Kernel
from mdhcc.backends.gpu.opencl_vectors import VectorExpressions
from mdhcc.backends.gpu.printing import KernelPrinter, Program, Spellings, pointer_name
from mdhcc.backends.ir import Vector
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.statements import Assign, Statement

_TO_HALF = "ushort bits; vstore_half_rte(A, 0, (half *)&bits); return bits;"
_SPELLINGS = Spellings(
    group="get_group_id(0)",
    item="get_local_id(0)",
    barrier="barrier(CLK_LOCAL_MEM_FENCE)",
    full_barrier="barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    helper="static inline",
    global_space="__global ",
    local_space="__local ",
    chunk="uint4",
    float_suffix="",
    intrinsics={
        "as_float": "as_float",
        "as_bits": "as_uint",
        "magnitude": "abs",
        "count_ones": "popcount",
        "count_leading_zeros": "clz",
    },
    bodies={
        "half_to_float": "return vload_half(0, (const half *)&A);",
        "float_to_half": _TO_HALF,
        "double_to_half": _TO_HALF,
    },
    atomic=atomics.in_opencl,
)

_PREAMBLE = """\
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif"""


class OpenclPrinter(KernelPrinter):
    preamble = _PREAMBLE
    text: VectorExpressions

    def __init__(self, program: Program, kernel: Kernel) -> None:
        super().__init__(VectorExpressions(_SPELLINGS, program, kernel), kernel)

    def statement(self, statement: Statement) -> Code:
        match statement:
            case Assign(target=Element(type=Vector(lanes=lanes)) as target):
                return [
                    cgen.Statement(call(f"vstore{lanes}", self.text(statement.value), 0, self.text.pointer(target)))
                ]
        return super().statement(statement)

    def frame(self, name: str) -> tuple[str, list[str], list[str]]:
        """An array comes as a buffer, and the distance of its base from the buffer's start."""
        kernel = self.kernel
        heading = f"__kernel __attribute__((reqd_work_group_size({kernel.items}, 1, 1))) void {name}"
        parameters, opening = [], []
        for array in kernel.arrays:
            pointer = pointer_name(array)
            parameters += [f"__global char *{self.restriction(array, 'restrict')}{pointer}", f"long {pointer}_shift"]
            opening.append(f"{pointer} += {pointer}_shift")
        if kernel.local_bytes:
            opening.append(
                f"__local char {pointer_name(LOCAL_MEMORY)}[{kernel.local_bytes}] __attribute__((aligned(16)))"
            )
        return heading, parameters, opening
