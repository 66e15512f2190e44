"""One loaded kernel, ready for calls whose arguments have one layout."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mdhcc.api import sparse_arrays
from mdhcc.api.notation_recipes import NotationRecipe
from mdhcc.api.operands import Array, address_of
from mdhcc.api.recipes import Library
from mdhcc.api.settings import Settings
from mdhcc.frontend.notation.layouts import Compression, Layout, strides_in
from mdhcc.frontend.notation.programs import Program
from mdhcc.frontend.notation.regions import Placing
from mdhcc.frontend.notation.storage import Port
from mdhcc.polyhedral.model.signatures import DType
from mdhcc.runtime.loader import FAULT, ffi

NO_RESULT = ffi.new(f"char[{FAULT.size}]")
"""Nothing is written to it."""


@dataclass(frozen=True)
class Question:
    """What a kernel is asked to formulate."""

    names: tuple[str, ...]
    layouts: tuple[Layout, ...]
    outputs: tuple[Layout, ...]
    settings: Settings
    entries: tuple[int, ...]
    """About how many each sparse operand stores."""


@dataclass(frozen=True)
class Result:
    """As the caller gets it."""

    shape: tuple[int, ...]
    placing: Placing


@dataclass(frozen=True)
class Formulation:
    """What a kernel makes of some arguments. It may see their memory in other shapes than theirs."""

    program: Program
    arguments: Sequence[str]
    """The program's inputs, in the caller's order."""
    layouts: tuple[Layout, ...]
    """Of the program's inputs, with all lengths and strides."""
    placings: tuple[Placing, ...]
    results: tuple[Result, ...]
    has_empty_loop: bool
    """The lengths that a kernel derives from its parameters hold only where each loop runs."""
    is_tiny: bool = False
    """Plain loops for any lengths and strides serve."""


@cache
def library(recipe: NotationRecipe) -> Library:
    return recipe.load()


class Plan:
    def __init__(self, recipe: NotationRecipe, formulation: Formulation, question: Question) -> None:
        """Raises `TypeError` and `ValueError`."""
        stated, program = recipe.stated, recipe.program
        self.recipe, self._results, self.question = recipe, formulation.results, question
        self._dtypes: list[DType] = [stated.dtypes[name] for name in program.outputs]
        self._check_outputs(question.outputs)
        self._has_sparse_result = isinstance(self._results[0].placing, Compression)
        self.is_sparse = self._has_sparse_result or any(each.compression for each in question.layouts)
        layouts = dict(zip(program.inputs, formulation.layouts, strict=True))
        self._numbers = {name: number for number, name in enumerate([*formulation.arguments, *program.outputs])}
        self._ports = [*stated.ports.values()]
        self._words = [1, *(_size(port, layouts) for port in self._ports)]
        self._pointers = [(at, self._numbers[port.array]) for at, port in enumerate(self._ports, 1) if port.dtype]
        self._pack = struct.Struct(f"={len(self._words)}q").pack
        self._outputs = [(shape, dtype, None, 0, strides) for shape, dtype, strides in self.described()]
        self.functions: Any = None

    def _check_outputs(self, outputs: Sequence[Layout]) -> None:
        if outputs and len(outputs) != len(self._results):
            raise ValueError(f"'out' must hold {len(self._results)} arrays, not {len(outputs)}")
        for given, result, dtype in zip(outputs, self._results, self._dtypes, strict=False):
            if given.shape != result.shape:
                raise ValueError(f"'out' has the shape {given.shape}, but the result has {result.shape}")
            if given.dtype != dtype:
                raise TypeError(f"'out' must be an array of {dtype}, not of {given.dtype}")

    def described(self) -> Iterator[tuple[tuple[int, ...], DType, tuple[int, ...]]]:
        """Each result's shape, dtype and strides, as a dense array."""
        for result, dtype in zip(self._results, self._dtypes, strict=True):
            order = result.placing if isinstance(result.placing, tuple) else range(len(result.shape))
            yield result.shape, dtype, strides_in(order, dtype, result.shape)

    def load(self) -> None:
        self.functions = self.functions or library(self.recipe).functions

    def allocated(self) -> list[Array]:
        return [np.ndarray(*each) for each in self._outputs]

    def packed(self, arrays: Sequence[Array]) -> bytes:
        """The inputs, and then the outputs."""
        words = self._words.copy()
        for position, number in self._pointers:
            words[position] = address_of(arrays[number])
        return self._pack(*words)

    def run(self, arrays: Sequence[Array]) -> None:
        self.functions.mdh_call(0, self.packed(arrays), NO_RESULT)

    def results_of(self, operands: Sequence[Any], outputs: Sequence[Array] = ()) -> Sequence[Any]:
        """In the outputs, or else in new arrays."""
        if self._has_sparse_result:
            return [self._run_sparse(operands, None)]
        results = outputs or self.allocated()
        if self.is_sparse:
            self._run_sparse(operands, results[0])
        else:
            self.run([*operands, *results])
        return results

    def _run_sparse(self, operands: Sequence[Any], output: Array | None) -> Any:
        """With no output, the one result is sparse."""
        words, cells = self._words.copy(), {role: np.zeros(1, np.int64) for role in sparse_arrays.ROLES}
        held: list[Any] = [*operands, output]
        for position, port in enumerate(self._ports, 1):
            value = held[self._numbers[port.array]]
            if port.role == "count":
                words[position] = value.nnz
            elif port.dtype:
                part = cells[port.role] if value is None else sparse_arrays.part(value, port.role, port.axis)
                words[position] = address_of(part)
        self.functions.mdh_call(0, self._pack(*words), NO_RESULT)
        if output is not None:
            return output
        addresses = {role: int(cell[0]) for role, cell in cells.items()}
        return sparse_arrays.adopted(self._results[0].shape, self._dtypes[0], addresses)


def _size(port: Port, layouts: Mapping[str, Layout]) -> int:
    if port.role not in ("length", "stride"):
        return 0
    layout = layouts[port.array]
    return layout.lengths[port.axis] if port.role == "length" else layout.steps[port.axis] // layout.dtype.itemsize
