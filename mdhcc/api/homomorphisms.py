"""`md_hom` and `view`, and the computations that they compose into with `@`."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mdhcc.api import kernels
from mdhcc.api.array_kernels import ArrayKernel
from mdhcc.api.calls import Call
from mdhcc.api.operands import Array, operand
from mdhcc.api.plans import Formulation, Question, Result
from mdhcc.api.settings import Settings
from mdhcc.frontend.notation.coordinates import Coordinate
from mdhcc.frontend.notation.extents import extents
from mdhcc.frontend.notation.formulas import trace
from mdhcc.frontend.notation.programs import (
    CONCATENATE,
    OPERATORS,
    Access,
    Program,
    Reduction,
    Stage,
    dimension,
    is_unnamed,
    unnamed,
)
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.signatures import DType

IndexFunction = Callable[..., Any]
Operator = str | Callable[..., Any]
MOST_DIMENSIONS = 32
_NUMBERS = (int, float, complex)


@dataclass(frozen=True)
class Scan:
    operator: Operator


def scan(operator: Operator) -> Scan:
    """A combine operator that keeps each running value, as a prefix sum does."""
    return Scan(operator)


def view(**arrays: IndexFunction | Sequence[IndexFunction]) -> View:
    """Names some arrays, each with the index functions that give the elements which one point reads or writes.

    An index function takes a point's coordinates, and returns subscripts made with `+`, `-`, `*` and `//`.
    """
    functions = {name: tuple(each) if isinstance(each, list | tuple) else (each,) for name, each in arrays.items()}
    for name, listed in functions.items():
        if not name.isidentifier() or name == "out" or is_unnamed(name):
            raise ValueError(f"{name!r} cannot be the name of an array")
        if not listed or not all(map(callable, listed)):
            raise TypeError(f"{name!r} needs an index function, or a list of them")
    return View(functions)


def md_hom(
    function: Callable[..., Any],
    combine: Sequence[Operator | Scan],
    *,
    indexed: bool = False,
    sizes: Mapping[str, int] | None = None,
) -> Homomorphism:
    """Applies a scalar function at each point, and joins the values along each dimension with its operator.

    An operator is `"++"` (concatenation), one of `"+" "*" "min" "max" "&" "|" "^"`, any associative function, or a
    `scan` of one. With `indexed`, the function gets the point's coordinates after its elements. `sizes` gives the
    lengths of dimensions by name, where no array shows them.

    >>> import numpy as np
    >>> matvec = md_hom(lambda a, x: a * x, ["++", "+"]) @ view(A=lambda i, k: (i, k), x=lambda i, k: k)
    >>> matvec(np.eye(2), np.array([3.0, 4.0]))
    array([3., 4.])
    """
    if isinstance(combine, str) or len(combine) > MOST_DIMENSIONS:
        raise TypeError(f"'combine' must be a list with one operator for each of up to {MOST_DIMENSIONS} dimensions")
    for each in (each.operator if isinstance(each, Scan) else each for each in combine if each != CONCATENATE):
        if not callable(each) and each not in OPERATORS:
            raise ValueError(f"{each!r} is no combine operator; use a function, or one of ++ {' '.join(OPERATORS)}")
    if any(isinstance(each, Scan) for each in [each for each in combine if each != CONCATENATE][1:]):
        raise ValueError("only concatenations may come before a scan")
    lengths = tuple((name, operator.index(size)) for name, size in (sizes or {}).items())
    if any(not 0 <= size < 1 << 62 for _, size in lengths):
        raise ValueError("'sizes' must hold lengths, from zero up")
    return Homomorphism(function, tuple(combine), indexed, lengths)


@dataclass(frozen=True)
class View:
    """After a homomorphism it says what is read, and before one where the results go."""

    functions: Mapping[str, tuple[IndexFunction, ...]]

    def __matmul__(self, other: Homomorphism) -> Homomorphism:
        if not isinstance(other, Homomorphism) or other.output:
            raise TypeError("a view of results goes directly before an md_hom: view(...) @ md_hom(...) @ view(...)")
        return replace(other, output=self)

    def accesses(self, dimensions: Sequence[int], rank: int) -> tuple[Access, ...]:
        """A function takes these dimensions, or else all of them."""
        return tuple(
            Access(name, _subscripts(name, each, range(rank) if len(_parameters(each)) == rank else dimensions))
            for name, functions in self.functions.items()
            for each in functions
        )


@dataclass(frozen=True)
class Homomorphism:
    """It becomes a `Computation` with a view of its inputs."""

    function: Callable[..., Any]
    combine: tuple[Operator | Scan, ...]
    is_indexed: bool
    sizes: tuple[tuple[str, int], ...]
    output: View | None = None

    def __matmul__(self, inputs: View) -> Computation:
        if not isinstance(inputs, View):
            raise TypeError("an md_hom needs a view of its inputs: md_hom(...) @ view(...)")
        rank = len(self.combine)
        reads, loops = inputs.accesses(range(rank), rank), self._loops(inputs)
        function = trace(self.function, len(reads) + rank * self.is_indexed)
        combines = tuple(_reduction(each, len(function.results)) for each in self.combine)
        stage = Stage(loops, combines, function, reads, (), self.sizes, self.is_indexed)
        whole = tuple(index(dimension(number)) for number in stage.kept)
        writes = tuple(Access(unnamed(number), whole) for number in range(len(function.results)))
        if self.output:
            writes = self.output.accesses(stage.kept, rank)
            _check_output(writes, stage, len(function.results))
        return Computation(Program.of(replace(stage, writes=writes)))

    def _loops(self, inputs: View) -> tuple[str, ...]:
        """They are named as in the first index function that names them all, or else as in `sizes`."""
        rank, given = len(self.combine), [name for name, _ in self.sizes]
        listed = [*(_parameters(each) for functions in inputs.functions.values() for each in functions), given]
        loops = next((names for names in listed if len(names) == rank), [f"i{number}" for number in range(rank)])
        if unknown := [name for name in given if name not in loops]:
            raise ValueError(f"'sizes' names {unknown[0]!r}, but the dimensions are {', '.join(loops)}")
        return tuple(loops)


class Computation(ArrayKernel):
    """Call it with its input arrays, by position or by name. `second @ first` is a pipeline, whose stages are fused."""

    _file = "<md_hom>"

    def __init__(self, program: Program) -> None:
        super().__init__(Settings.of("openmp", ()))
        self._program = program

    @property
    def inputs(self) -> list[str]:
        return [*self._program.inputs]

    @property
    def outputs(self) -> list[str]:
        return [name.rstrip("'") for name in self._program.outputs]

    def __repr__(self) -> str:
        return f"<mdhcc.Computation ({', '.join(self.inputs)}) -> ({', '.join(self.outputs)})>"

    def __matmul__(self, first: Computation) -> Computation:
        """What `first` writes feeds the inputs of that name. Its unnamed results feed the first other inputs."""
        if not isinstance(first, Computation):
            raise TypeError("put each stage of a pipeline in parentheses: (md_hom(...) @ view(...)) @ (...)")
        if self._schedule or first._schedule or self._settings != first._settings:
            raise ValueError("give a schedule, a target or flags to the whole pipeline, and not to its stages")
        return self._with(self._program.after(first._program))

    def keeping(self, *names: str) -> Computation:
        """The same pipeline, which also returns these arrays from between its stages, in the order of the stages."""
        return self._with(self._program.keeping(names))

    def _with(self, program: Program) -> Computation:
        other = self._copy()
        other._program = program
        return other

    def _call(self, arguments: Sequence[Any], named: dict[str, Any], outputs: Sequence[Any]) -> Call:
        """A Python number takes the arrays' type, as in NumPy."""
        names = self._program.inputs
        given = dict(zip(names, kernels.bound("md_hom", names, arguments, named), strict=True))
        arrays = {name: operand(name, value) for name, value in given.items() if type(value) not in _NUMBERS}
        dtypes = [each.dtype for each in arrays.values() if each.dtype.kind in "biufc"]
        return Call(names, [arrays[n] if n in arrays else _number(n, given[n], dtypes) for n in names], outputs)

    def _formulated(self, question: Question, is_exact: bool, any_size: bool) -> Formulation:
        program, layouts = self._program, question.layouts
        solved = extents(program, {name: each.shape for name, each in zip(program.inputs, layouts, strict=True)})
        shapes = [tuple(length.constant for length in solved.shapes[name]) for name in program.outputs]
        given = dict(enumerate(question.outputs))
        placings = tuple(
            given[n].order if n in given and given[n].shape == shape else None for n, shape in enumerate(shapes)
        )
        results = tuple(map(Result, shapes, placings))
        has_empty_loop = any(length.value == 0 for lengths in solved.loops for length in lengths)
        return Formulation(program, program.inputs, layouts, placings, results, has_empty_loop)


def _number(name: str, value: complex, others: Sequence[DType]) -> Array:
    dtype = np.result_type(*others, value)
    try:
        return np.asarray(value, dtype)
    except OverflowError:
        raise ValueError(f"{name!r} is {value}, which does not fit the arrays' {dtype}") from None


def _parameters(function: IndexFunction) -> list[str]:
    """Those with defaults only carry constants, as in `lambda i, d=d: i + d`."""
    found = inspect.signature(function).parameters.values()
    positional = (each for each in found if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD))
    return [each.name for each in positional if each.default is each.empty]


def _subscripts(array: str, function: IndexFunction, dimensions: Sequence[int]) -> tuple[Poly, ...]:
    try:
        found = function(*(Coordinate(index(dimension(number))) for number in dimensions))
        return tuple(Coordinate.of(each).value for each in (found if isinstance(found, tuple | list) else (found,)))
    except TypeError as error:
        raise TypeError(f"an index function of {array!r}, given {len(dimensions)} coordinates: {error}") from None


def _reduction(combine: Operator | Scan, fields: int) -> Reduction | None:
    if combine == CONCATENATE:
        return None
    join = combine.operator if isinstance(combine, Scan) else combine
    if isinstance(join, str):
        return Reduction(join, isinstance(combine, Scan))
    formula = trace(join if fields == 1 else lambda *values: join(values[:fields], values[fields:]), 2 * fields)
    if len(formula.results) != fields:
        raise TypeError(f"an operator returns {len(formula.results)} values, but the scalar function {fields}")
    return Reduction(formula, isinstance(combine, Scan))


def _check_output(writes: Sequence[Access], stage: Stage, results: int) -> None:
    if len(writes) != results:
        raise ValueError(f"the scalar function returns {results} values, but the view of its results has {len(writes)}")
    for access in writes:
        if not all(each.variables <= set(map(dimension, stage.kept)) for each in access.subscripts):
            raise ValueError(f"{stage.spelt(access)} depends on a dimension that is reduced")
        if any(len(other.subscripts) != len(access.subscripts) for other in writes if other.array == access.array):
            raise ValueError(f"the index functions of {access.array!r} differ in their numbers of subscripts")
