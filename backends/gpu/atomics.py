"""The bodies of the functions that join a value B to the element at the address A, atomically."""

from __future__ import annotations

from mdhcc.backends.c.spelling import scalar_type
from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.scalars import FLOAT32, Kind, Scalar

NAMES = {Op.ADD: "add", Op.BIT_AND: "and", Op.BIT_OR: "or", Op.BIT_XOR: "xor", Op.MIN: "min", Op.MAX: "max"}


def in_opencl(op: Op, held: Scalar) -> str:
    family = "atomic" if held.size == 4 else "atom"
    if held.kind is Kind.FLOAT:
        return _sum_by_swaps(held, "uint" if held.size == 4 else "ulong", "__global ", f"{family}_cmpxchg")
    return f"{family}_{NAMES[op]}((__global {scalar_type(held)} *)A, B);"


def in_cuda(op: Op, held: Scalar) -> str:
    """The instruction for `float` flushes denormals, which changes no sum with an operand of 2^-100 or more."""
    sign = "" if held.kind is Kind.SIGNED and op in (Op.MIN, Op.MAX) else "unsigned "
    word = scalar_type(held) if held.kind is Kind.FLOAT else sign + ("int" if held.size == 4 else "long long")
    instruction = f"atomic{NAMES[op].capitalize()}(({word} *)A, ({word})B);"
    if held != FLOAT32:
        return instruction
    return f"if (fabsf(B) >= 7.9e-31f) {instruction} else {{ {_sum_by_swaps(held, 'unsigned', '', 'atomicCAS')} }}"


def _sum_by_swaps(held: Scalar, word: str, space: str, swap: str) -> str:
    """The first guess is zero, since a plain load would race with the other updates."""
    return (
        f"union {{ {word} bits; {scalar_type(held)} value; }} guess, sum; {word} found = 0; "
        f"do {{ guess.bits = found; sum.value = guess.value + B; "
        f"found = {swap}(({space}{word} *)A, found, sum.bits); }} while (found != guess.bits);"
    )
