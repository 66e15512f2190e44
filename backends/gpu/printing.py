"""Kernels as text. This is what OpenCL C and CUDA print alike."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import cgen

from mdhcc.backends.c.expressions import ExpressionPrinter
from mdhcc.backends.c.macros import Macros
from mdhcc.backends.c.spelling import Loose, call, cast, infix, scalar_type, tag, tight
from mdhcc.backends.c.statements import Code, StatementPrinter
from mdhcc.backends.gpu import atomics
from mdhcc.backends.gpu.functions import FORMULAS, LEAST_NORMAL, library_name
from mdhcc.backends.gpu.ir import GROUP, ITEM, LOCAL_MEMORY, Barrier, Copy, Digit, IsAligned, Kernel, Unrolled
from mdhcc.backends.ir import MultiplyAdd
from mdhcc.polyhedral.device import Language
from mdhcc.polyhedral.gpu.scatters import Atomic
from mdhcc.polyhedral.model.expressions import Call, Const, Expr, Op
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.scalars import FLOAT32, Scalar
from mdhcc.polyhedral.model.statements import Local, Statement


@dataclass(frozen=True)
class Spellings:
    group: str
    item: str
    barrier: str
    full_barrier: str
    helper: str
    """What stands before a small function."""
    global_space: str
    local_space: str
    chunk: str
    """A type of 16 bytes."""
    float_suffix: str
    """Of libm's functions."""
    intrinsics: dict[str, str]
    """What the formulas of `functions` name."""
    bodies: dict[str, str]
    """Of the functions that have no common formula."""
    atomic: Callable[[Op, Scalar], str]


@dataclass
class Program:
    """Collects the text of a region's kernels."""

    prefix: str
    language: Language
    support: dict[str, str] = field(default_factory=dict)
    """Types and small functions by name, each after those that it uses. Regions agree on them."""
    kernels: dict[str, Kernel] = field(default_factory=dict)
    definitions: Code = field(default_factory=list)
    types: set[Scalar] = field(default_factory=set)


def pointer_name(array: Array) -> str:
    return f"m_{array.name}"


class KernelExpressions(ExpressionPrinter):
    def __init__(self, spellings: Spellings, program: Program, kernel: Kernel) -> None:
        super().__init__(Macros(), fuses=True)
        self.spellings, self._program = spellings, program
        self._spaces = dict.fromkeys(kernel.arrays, spellings.global_space) | {LOCAL_MEMORY: spellings.local_space}
        self.bind(GROUP, cast("long", Loose(f"first_group + (unsigned){spellings.group}")))
        self.bind(ITEM, cast("long", spellings.item))

    def address(self, element: Element) -> str:
        start = pointer_name(element.array)
        return start if element.offset.value == 0 else infix(start, "+", self(element.offset))

    def in_memory(self, type_name: str, array: Array, address: str) -> str:
        return f"*({self._spaces.get(array, '')}{type_name} *){tight(address)}"

    def stored_type(self, value_type: Scalar) -> str:
        """An array may be written as one type and read as another."""
        name = f"mdh_{tag(value_type)}_at"
        self._program.support[name] = f"typedef {scalar_type(value_type)} __attribute__((__may_alias__)) {name};"
        return name

    def helper(self, name: str, result: Scalar, operands: Sequence[Expr], form: str) -> str:
        return self._call_of(name, result, operands, f"return {form};")

    def _call_of(self, name: str, result: Scalar, operands: Sequence[Expr], body: str) -> str:
        arguments, letters = [*map(self, operands)], zip(operands, "ABC", strict=False)
        parameters = ", ".join(f"{scalar_type(operand.type)} {letter}" for operand, letter in letters)
        heading = f"{self.spellings.helper} {scalar_type(result)} mdh_{name}({parameters})"
        self._program.support[name] = f"{heading} {{ {body} }}"
        return call(f"mdh_{name}", *arguments)

    def atomic(self, update: Atomic) -> str:
        held, spellings = update.target.type, self.spellings
        name = f"mdh_atomic_{atomics.NAMES[update.op]}_{tag(held)}"
        heading = f"{spellings.helper} void {name}({spellings.global_space}char *A, {scalar_type(held)} B)"
        self._program.support[name] = f"{heading} {{ {spellings.atomic(update.op, held)} }}"
        self.note(held)
        return call(name, self.address(update.target), self(update.value))

    def note(self, value_type: Scalar) -> None:
        self._program.types.add(value_type)

    def spell(self, expr: Expr) -> str:
        self.note(expr.type)
        match expr:
            case Element():
                return self.in_memory(self.stored_type(expr.type), expr.array, self.address(expr))
            case Const(value=float(value)) if not math.isfinite(value):
                bits = (0x7FC00000 if math.isnan(value) else 0x7F800000) | (math.copysign(1, value) < 0) << 31
                return cast(scalar_type(expr.type), call(self.spellings.intrinsics["as_float"], f"{bits:#x}u"))
            case Digit():
                return self._digit(expr)
            case IsAligned():
                numbers = (
                    cast("unsigned long", text) for text in (self.address(expr.element), *map(self, expr.strides))
                )
                return Loose(f"({' | '.join(numbers)}) % {expr.width} == 0")
            case MultiplyAdd():
                return self(
                    Call(expr.type, "fmaf" if expr.type == FLOAT32 else "fma", (expr.left, expr.right, expr.addend))
                )
            case Call():
                return self._function(expr)
        return super().spell(expr)

    def _digit(self, digit: Digit) -> str:
        unsigned = "unsigned long" if digit.wide else "unsigned"
        text = cast(unsigned, self(digit.number))
        for operator, operand in ("/", digit.weight), ("%", digit.base):
            if operand is not None and operand.value != 1:
                text += f" {operator} {cast(unsigned, self(operand)) if operand.value is None else operand.value}"
        return cast("long", Loose(text))

    def _function(self, function: Call) -> str:
        name, first, spellings = function.function, function.arguments[0].type, self.spellings
        suffix = spellings.float_suffix if first == FLOAT32 else ""
        if name in spellings.bodies:
            return self._call_of(name, function.type, function.arguments, spellings.bodies[name])
        if name in FORMULAS:
            facts = {"type": scalar_type(first), "bits": 8 * first.size, "least_normal": LEAST_NORMAL.get(first.size)}
            formula = FORMULAS[name].format(**spellings.intrinsics, **facts, suffix=suffix)
            return self.helper(f"{name}_{tag(first)}", function.type, function.arguments, formula)
        return cast(
            scalar_type(function.type), call(library_name(name, first) + suffix, *map(self, function.arguments))
        )


class KernelPrinter(StatementPrinter[KernelExpressions], ABC):
    preamble: ClassVar[str]
    """Goes before all kernels of a unit."""

    def __init__(self, text: KernelExpressions, kernel: Kernel) -> None:
        super().__init__(text)
        self.kernel = kernel

    @abstractmethod
    def frame(self, name: str) -> tuple[str, list[str], list[str]]:
        """What stands before the parameters, those for the arrays, and the first statements."""

    def definition(self, name: str) -> cgen.Generable:
        kernel = self.kernel
        body = self.block(kernel.body)
        heading, arrays, opening = self.frame(name)
        parameters = ["unsigned first_group", *arrays, *(self.declarator(value).inline() for value in kernel.values)]
        locals_ = (cgen.Initializer(self.declarator(v), "0") for v in self.text.variables if v not in kernel.values)
        whole = cgen.Block([*map(cgen.Statement, opening), *locals_, *body])
        return cgen.Collection([cgen.Line(f"{heading}({', '.join(parameters)})"), whole, cgen.Line()])

    def restriction(self, array: Array, word: str) -> str:
        return "" if array in self.kernel.aliased else f"{word} "

    def statement(self, statement: Statement) -> Code:
        text = self.text
        match statement:
            case Unrolled():
                return [cgen.Pragma(f"unroll {statement.times or ''}".strip()), *super().statement(statement)]
            case Atomic():
                return [cgen.Statement(text.atomic(statement))]
            case Barrier():
                return [cgen.Statement(text.spellings.full_barrier if statement.is_full else text.spellings.barrier)]
            case Copy(target=target, source=source) if statement.width == source.type.size:
                return [cgen.Assign(text(target), text(source))]
            case Copy(target=target, source=source):
                sides = (text.in_memory(text.spellings.chunk, e.array, text.address(e)) for e in (target, source))
                return [cgen.Assign(*sides)]
            case Local():
                name = (
                    f"{pointer_name(statement.array)}[{max(statement.size.constant, 1)}] __attribute__((aligned(16)))"
                )
                return [cgen.Block([cgen.Value("char", name), *self.block(statement.body)])]
        return super().statement(statement)
