"""Kernels in CUDA, with PTX for asynchronous copies and tensor cores."""

from __future__ import annotations

from collections.abc import Sequence

import cgen

from mdhcc.backends.c.spelling import Loose, call, cast, infix, scalar_type
from mdhcc.backends.c.statements import Code
from mdhcc.backends.gpu import atomics, ir
from mdhcc.backends.gpu.printing import KernelExpressions, KernelPrinter, Program, Spellings, pointer_name
from mdhcc.polyhedral.gpu.products import Format
from mdhcc.polyhedral.gpu.tiles import CHUNK, SWIZZLED_ROW
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import FLOAT32, INDEX
from mdhcc.polyhedral.model.statements import Statement

_SPELLINGS = Spellings(
    group="blockIdx.x",
    item="threadIdx.x",
    barrier="__syncthreads()",
    full_barrier="__syncthreads()",
    helper="static __device__ __forceinline__",
    global_space="",
    local_space="",
    chunk="mdh_chunk",
    float_suffix="f",
    intrinsics={
        "as_float": "__uint_as_float",
        "as_bits": "__float_as_uint",
        "magnitude": "llabs",
        "count_ones": "__popcll",
        "count_leading_zeros": "__clzll",
    },
    bodies={
        "half_to_float": 'float value; asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(A)); return value;',
        "float_to_half": 'unsigned short bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(A)); return bits;',
        "double_to_half": 'unsigned short bits; asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(A)); return bits;',
    },
    atomic=atomics.in_cuda,
)

_PREAMBLE = "struct alignas(16) mdh_chunk { unsigned words[4]; };"

_DEPTHS = {Format.HALF: 16, Format.BFLOAT: 16, Format.TF32: 8, Format.SIGNED_BYTE: 32, Format.UNSIGNED_BYTE: 32}
"""The elements in 32 bytes."""


class _Expressions(KernelExpressions):
    def spell(self, expr: Expr) -> str:
        match expr:
            case ir.Aligned():
                start = infix(pointer_name(expr.array), "+", self(expr.offset - expr.lead))
                aligned = cast("char *", call("__builtin_assume_aligned", start, expr.width))
                return self.in_memory(self.stored_type(expr.type), expr.array, infix(aligned, "+", self(expr.lead)))
            case ir.FromLane():
                return cast(
                    scalar_type(expr.type), call("__shfl_down_sync", "~0u", f"+{self(expr.value)}", expr.distance)
                )
            case ir.Swizzled():
                return self.helper("swizzled", INDEX, (expr.offset,), "(unsigned)A ^ ((unsigned)A >> 3 & 0x70)")
            case ir.SwizzledMatrix():
                return self._descriptor(expr)
        return super().spell(expr)

    def shared_address(self, element: Element) -> str:
        start = cast("unsigned", call("__cvta_generic_to_shared", pointer_name(element.array)))
        return infix(start, "+", cast("unsigned", self(element.offset)))

    def _descriptor(self, matrix: ir.SwizzledMatrix) -> str:
        """In chunks: the address, the distance of panels, and that of eight rows. Bit 62 is the swizzle."""
        panels = matrix.panel_bytes // CHUNK if matrix.transposed else 1
        fixed = 1 << 62 | 8 * SWIZZLED_ROW // CHUNK << 32 | panels << 16
        return Loose(f"{fixed:#x}UL | (({self.shared_address(matrix.start)}) >> 4 & 0x3fff)")


class CudaPrinter(KernelPrinter):
    preamble = _PREAMBLE
    text: _Expressions

    def __init__(self, program: Program, kernel: ir.Kernel) -> None:
        super().__init__(_Expressions(_SPELLINGS, program, kernel), kernel)

    def frame(self, name: str) -> tuple[str, list[str], list[str]]:
        kernel = self.kernel
        bounds = call("__launch_bounds__", *filter(None, [kernel.items, kernel.occupancy]))
        heading = f'extern "C" __global__ void {bounds} {name}'
        arrays = [f"char *{self.restriction(array, '__restrict__')}{pointer_name(array)}" for array in kernel.arrays]
        shared = f"extern __shared__ __align__(1024) char {pointer_name(ir.LOCAL_MEMORY)}[]"
        return heading, arrays, [shared] if kernel.local_bytes else []

    def statement(self, statement: Statement) -> Code:
        match statement:
            case ir.Copy(asynchronous=True, width=width):
                addresses = [
                    ("r", self.text.shared_address(statement.target)),
                    ("l", self.text.address(statement.source)),
                ]
                return [
                    _ptx(
                        f"cp.async.{'cg' if width == CHUNK else 'ca'}.shared.global [%0], [%1], {width};", [], addresses
                    )
                ]
            case ir.CommitCopies():
                return [_ptx("cp.async.commit_group;", ordered=True)]
            case ir.AwaitCopies():
                fence = [_ptx("fence.proxy.async.shared::cta;", ordered=True)] * statement.for_tensor_cores
                return [_ptx(f"cp.async.wait_group {statement.pending};", ordered=True), *fence]
            case ir.LoadFragments():
                return self._fragments(statement)
            case ir.WarpProduct(totals=totals, formats=formats):
                total, sums = _total_type(totals), _registers(0, 4)
                name = f"mma.sync.aligned.m16n8k{_DEPTHS[formats[0]]}.row.col.{total}.{'.'.join(formats)}.{total}"
                text = f"{name} {sums}, {_registers(4, 4)}, {_registers(8, 2)}, {sums};"
                return [_ptx(text, self._operands("+", totals), self._operands("", statement.left + statement.right))]
            case ir.GroupProducts():
                return self._group_products(statement)
            case ir.AwaitProducts():
                holds = (_ptx("", self._operands("+", [total]), ordered=True) for total in statement.totals)
                return [_ptx(f"wgmma.wait_group.sync.aligned {statement.pending};", ordered=True), *holds]
        return super().statement(statement)

    def _operands(self, mode: str, variables: Sequence[Var]) -> list[tuple[str, str]]:
        return [(mode + ("f" if variable.type == FLOAT32 else "r"), self.text(variable)) for variable in variables]

    def _fragments(self, load: ir.LoadFragments) -> Code:
        text = f"ldmatrix.sync.aligned.m8n8.x4{'.trans' * load.transposed}.shared.b16 {_registers(0, 4)}, [%4];"
        code: Code = [_ptx(text, self._operands("=", load.words), [("r", self.text.shared_address(load.row))])]
        for word in map(self.text, load.words) if load.format is Format.TF32 else ():
            code.append(_ptx("cvt.rna.tf32.f32 %0, %1;", [("=r", word)], [("f", call("__uint_as_float", word))]))
        return code

    def _group_products(self, products: ir.GroupProducts) -> Code:
        count, formats, total = len(products.totals), products.formats, _total_type(products.totals)
        name = f"wgmma.mma_async.sync.aligned.m64n{2 * count}k{_DEPTHS[formats[0]]}.{total}.{'.'.join(formats)}"
        code: Code = [_ptx("wgmma.fence.sync.aligned;", ordered=True)]
        for pair in products.pairs:
            modes = [1, 1, 1, *(int(matrix.transposed) for matrix in pair)] if total == "f32" else [1]
            text = f"{name} {_registers(0, count)}, %{count}, %{count + 1}, {', '.join(map(str, modes))};"
            code.append(_ptx(text, self._operands("+", products.totals), [("l", self.text(matrix)) for matrix in pair]))
        return [*code, _ptx("wgmma.commit_group.sync.aligned;", ordered=True)]


def _total_type(totals: Sequence[Var]) -> str:
    return "f32" if totals[0].type == FLOAT32 else "s32"


def _registers(first: int, count: int) -> str:
    return "{" + ", ".join(f"%{number}" for number in range(first, first + count)) + "}"


def _ptx(
    text: str, outputs: Sequence[tuple[str, str]] = (), inputs: Sequence[tuple[str, str]] = (), ordered: bool = False
) -> cgen.Statement:
    """Operands come with their constraints. No access to memory moves across an instruction that is `ordered`."""
    sections = [", ".join(f'"{constraint}"({operand})' for constraint, operand in each) for each in (outputs, inputs)]
    clobbers = ['"memory"'] if ordered else []
    return cgen.Statement(f'asm volatile("{text}" : {" : ".join(sections + clobbers)})')
