"""A program, for given layouts of its arguments, as a Scop. Its caller has checked them, so its guard tests nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby

import numpy as np

from mdhcc.frontend.notation.evaluation import evaluate
from mdhcc.frontend.notation.extents import extents
from mdhcc.frontend.notation.layouts import Compression, Layout
from mdhcc.frontend.notation.numbers import Value, converted, held_as, leaves, number
from mdhcc.frontend.notation.programs import Access, Program, Stage, dimension
from mdhcc.frontend.notation.reductions import accumulator
from mdhcc.frontend.notation.storage import Dense, Port, Sparse
from mdhcc.frontend.notation.ufuncs import arithmetic
from mdhcc.polyhedral.model.dataflow import rewrite_statements
from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.expressions import Cast, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX, INT64
from mdhcc.polyhedral.model.scop import Capture, Scop, StatedRegion
from mdhcc.polyhedral.model.signatures import DType
from mdhcc.polyhedral.model.statements import Assign, Block, For, Local

Placing = tuple[int, ...] | Compression | None
"""Of a result: the order of its axes, or its sparse format. None is C's order."""


@dataclass(frozen=True)
class Stated:
    region: StatedRegion
    ports: Mapping[str, Port]
    """By their names in C, in the order of the parameters. Those of a sparse result are pointers to be set."""
    dtypes: Mapping[str, DType]
    """Of all that the stages write."""


def stated(program: Program, layouts: Sequence[Layout], placings: Sequence[Placing], file: str) -> Stated:
    """There is a layout for each input, and a placing for each output. Raises `TypeError` and `ValueError`."""
    builder = _Builder(program, dict(zip(program.inputs, layouts, strict=True)), placings, file)
    body = tuple(statement for position in range(len(program.stages)) for statement in builder.stage(position))
    arrays, passed = builder.arrays, [*program.inputs, *program.outputs]
    for name in (name for name in reversed(program.written) if name not in passed):
        local = arrays[name]
        assert isinstance(local, Dense)
        body = (Local(local.array, local.base, local.bytes, body),)
    ports = [Port(variable, array, "length", axis) for variable, (array, axis) in builder.extents.sizes.items()]
    named = _by_name([*ports, *(port for name in passed for port in arrays[name].ports)])
    is_set = {
        name: port.array in program.outputs and isinstance(arrays[port.array], Sparse) for name, port in named.items()
    }
    hulls = [each.hull(builder.names) for name in passed if isinstance(each := arrays[name], Dense)]
    scop = Scop(
        Location(file, 1),
        tuple(Capture(port.variable, name) for name, port in named.items() if not is_set[name]),
        tuple(statement for naming, _ in hulls for statement in naming),
        body,
        tuple(Capture(port.variable, f"*{name}") for name, port in named.items() if is_set[name]),
        hulls=tuple(hull for _, hull in hulls),
        tensors=tuple(each.tensor for each in arrays.values() if isinstance(each, Sparse)),
        has_original=False,
    )
    lines = [*map(str, program.stages), *(f"{name}: {builder.layouts[name]}" for name in passed)]
    dtypes = {name: arrays[name].dtype for name in program.written}
    return Stated(StatedRegion(scop, "\n".join(lines)), named, dtypes)


def _by_name(ports: Sequence[Port]) -> dict[str, Port]:
    named: dict[str, Port] = {}
    for port in ports:
        name = port.c_name if not port.c_name[0].isdigit() else f"array{port.c_name}"
        named[f"{name}_{len(named)}" if name in named else name] = port
    return named


class _Builder:
    def __init__(self, program: Program, layouts: dict[str, Layout], placings: Sequence[Placing], file: str) -> None:
        self._program, self._file, self.names = program, file, Names("y")
        self._placings, self._spellings = dict(zip(program.outputs, placings, strict=True)), Counter[str]()
        self.layouts, self.extents = layouts, extents(program, {name: each.shape for name, each in layouts.items()})
        self.arrays: dict[str, Dense | Sparse] = {}
        for name in program.inputs:
            self._declare(name, layouts[name])

    def stage(self, position: int) -> Block:
        stage, origin = self._program.stages[position], Location(self._file, position + 1)
        loops = [self._loop(*each) for each in zip(stage.loops, self.extents.loops[position], strict=True)]
        counters = {dimension(number): index(loop.counter) for number, loop in enumerate(loops)}
        reads, writes = (
            [replace(access, subscripts=substitute(access.subscripts, counters)) for access in accesses]
            for accesses in (stage.reads, stage.writes)
        )
        is_sparse = any(isinstance(each, Sparse) for each in self.arrays.values())
        block = self._product(loops, reads, writes[0]) if is_sparse else self._homomorphism(stage, loops, reads, writes)
        return rewrite_statements(block, lambda statement: replace(statement, origin=origin))

    def _homomorphism(self, stage: Stage, loops: list[For], reads: list[Access], writes: list[Access]) -> Block:
        """Reductions work on each point by itself, so all concatenations may go outside them."""
        arguments = [self._dense(access.array).load(access.subscripts) for access in reads]
        arguments += [
            Value(np.dtype(np.int64), (Cast(INT64, index(each.counter)),)) for each in loops
        ] * stage.is_indexed
        body, values = evaluate(stage.function, arguments, self.names)
        reduced = [(combine, loop) for combine, loop in zip(stage.combines, loops, strict=True) if combine]
        is_stored = False
        for combine, group in groupby(reversed(reduced), key=lambda pair: pair[0]):
            state = accumulator(combine.operator, values, self.names)
            body, values = body + state.update, state.state
            if combine.is_scan:
                body, is_stored = body + self._storing(stage, writes, values), True
            body = state.start + _nested([loop for _, loop in group][::-1], body)
        body += () if is_stored else self._storing(stage, writes, values)
        free = [loop for combine, loop in zip(stage.combines, loops, strict=True) if not combine]
        holes = (name for name in stage.written if not _is_covered(stage, name))
        return tuple(statement for name in holes for statement in self._clearing(name)) + _nested(free, body)

    def _storing(self, stage: Stage, writes: Sequence[Access], values: Sequence[Value]) -> Block:
        block: Block = ()
        for access, value in zip(writes, values, strict=True):
            if access.array not in self.arrays:
                dtypes = [each.dtype for other, each in zip(writes, values, strict=True) if other.array == access.array]
                self._declare_result(access.array, np.dtype(stage.stored or _common(dtypes)))
            array = self._dense(access.array)
            block += array.store(access.subscripts, converted(value, array.dtype))
        return block

    def _product(self, loops: list[For], reads: list[Access], write: Access) -> Block:
        """Where there are sparse arrays, each stage is a sum of products, and all arrays have one dtype."""
        self._declare_result(write.array, self.arrays[reads[0].array].dtype)
        result = self.arrays[write.array]
        factors: list[Expr] = [self.arrays[access.array].whole(access.subscripts) for access in reads]
        target, product = result.whole(write.subscripts), reduce(partial(arithmetic, Op.MULTIPLY), factors)
        adding = _nested(loops, (Assign(target, arithmetic(Op.ADD, target, product)),))
        if isinstance(result, Sparse):
            return adding
        around, subscripts = self._over(result)
        return _nested(around, (Assign(result.whole(subscripts), number(target.type, 0)),)) + adding

    def _clearing(self, name: str) -> Block:
        array = self._dense(name)
        loops, subscripts = self._over(array)
        zero = Value(array.dtype, tuple(number(held_as(leaf), 0) for _, leaf in leaves(array.dtype)))
        return _nested(loops, array.store(subscripts, zero))

    def _over(self, array: Dense) -> tuple[list[For], list[Poly]]:
        loops = [self._loop("fill", length) for length in array.shape]
        return loops, [index(loop.counter) for loop in loops]

    def _loop(self, name: str, length: Poly) -> For:
        """As in C, a second `i` is `i2`."""
        spelling = name
        while self._spellings[spelling]:
            self._spellings[name] += 1
            spelling = f"{name}{self._spellings[name]}"
        self._spellings[spelling] = 1
        return For(Var(INDEX, self.names.name(spelling), spelling), index(0), length, ())

    def _declare_result(self, name: str, dtype: DType) -> None:
        shape, placing = tuple(length.value for length in self.extents.shapes[name]), self._placings.get(name)
        if isinstance(placing, Compression):
            self._declare(name, Layout(dtype, shape, compression=placing))
        else:
            self._declare(name, Layout(dtype, shape, order=placing or tuple(range(len(shape)))))

    def _declare(self, name: str, layout: Layout) -> None:
        shape, is_written = self.extents.shapes[name], name in self._program.written
        self.layouts[name] = layout
        if layout.compression:
            self.arrays[name] = Sparse(name, layout, shape, Location(self._file, 1), is_written, self.names)
        else:
            self.arrays[name] = Dense(name, layout, shape, is_written and name not in self._placings, self.names)

    def _dense(self, name: str) -> Dense:
        array = self.arrays[name]
        assert isinstance(array, Dense)
        return array


def _nested(loops: Sequence[For], body: Block) -> Block:
    for loop in reversed(loops):
        body = (replace(loop, body=body),) if body and loop.stop.value != 0 else ()
    return body


def _common(dtypes: Sequence[DType]) -> DType:
    if dtypes[0].subdtype:
        raise TypeError("a scalar function cannot return a field that is an array; return its elements")
    return dtypes[0] if len(set(dtypes)) == 1 else np.result_type(*dtypes)


def _is_covered(stage: Stage, array: str) -> bool:
    """Whether it is plain that each element is written."""
    return any(
        all(isinstance(each.atom, Var) for each in access.subscripts)
        and {each.atom for each in access.subscripts} == set(map(dimension, stage.kept))
        and len(access.subscripts) == len(stage.kept)
        and all(other == access for other in stage.writes if other.array == array)
        for access in stage.writes
        if access.array == array
    )
