"""The length of each loop, and the shape of each result, from the shapes of the inputs.

A loop starts at zero, and runs for as long as its subscripts stay within their arrays. Where it is a subscript by
itself, it runs over that whole axis.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mdhcc.frontend.notation.programs import Access, Program, Stage, dimension
from mdhcc.polyhedral.model.expressions import Binary, Op, Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.scalars import INDEX


@dataclass(frozen=True)
class Extents:
    loops: Sequence[Sequence[Poly]]
    """Of each stage."""
    shapes: Mapping[str, Sequence[Poly]]
    sizes: Mapping[Var, tuple[str, int]]
    """The lengths that are known only at run time, each with an input and an axis that has it."""


def extents(program: Program, shapes: Mapping[str, Sequence[int | None]]) -> Extents:
    """Raises `ValueError` for what the known lengths show to be wrong."""
    solver = _Solver(shapes)
    loops = [solver.stage(stage) for stage in program.stages]
    return Extents(loops, {name: solver.shape(name) for name in [*shapes, *program.written]}, solver.sizes)


class _Solver:
    def __init__(self, shapes: Mapping[str, Sequence[int | None]]) -> None:
        self._shapes = {name: [None if n is None else index(n) for n in shape] for name, shape in shapes.items()}
        self.sizes: dict[Var, tuple[str, int]] = {}

    def shape(self, array: str) -> list[Poly]:
        return [self._length(array, axis) for axis in range(len(self._shapes[array]))]

    def stage(self, stage: Stage) -> list[Poly]:
        for access in stage.reads:
            if (rank := len(self._shapes[access.array])) != len(access.subscripts):
                raise ValueError(f"{access.array!r} has {rank} dimensions, but is used as {stage.spelt(access)}")
        known = {dimension(stage.loops.index(name)): index(size) for name, size in stage.sizes}
        known |= self._whole_axes(stage, frozenset(known))
        while found := self._next_bounds(stage, known):
            known |= found
        for number, name in enumerate(stage.loops):
            if dimension(number) not in known:
                raise ValueError(f"no array shows the length of {name!r}; give md_hom sizes={{{name!r}: ...}}")
            self._check_filled(stage, number, known[dimension(number)])
        ranges = [Range(counter, index(0), length - 1) for counter, length in known.items()]
        is_empty = {counter for counter, length in known.items() if length.value == 0}
        for access in () if is_empty else stage.reads:
            self._check_within(stage, access, ranges)
        for array in stage.written:
            self._shapes[array] = [*_reach(stage, array, ranges, is_empty)]
        return [known[dimension(number)] for number in range(len(stage.loops))]

    def _length(self, array: str, axis: int) -> Poly:
        if (length := self._shapes[array][axis]) is None:
            variable = Var(INDEX, f"n{len(self.sizes)}_y0", f"n{len(self.sizes)}")
            self.sizes[variable] = array, axis
            length = self._shapes[array][axis] = index(variable)
        return length

    def _whole_axes(self, stage: Stage, given: frozenset[Var]) -> dict[Var, Poly]:
        """An axis that other subscripts slide along, as a stencil's do, is not one."""
        known, sources = dict[Var, Poly](), dict[Var, tuple[str, int]]()
        uses = [each for each in _axes(stage) if isinstance(each[2].atom, Var) and each[2].atom not in given]
        uses = [(a, axis, each) for a, axis, each in uses if all(s == each for *p, s in _axes(stage) if p == [a, axis])]
        for array, axis, subscript in sorted(uses, key=lambda use: self._shapes[use[0]][use[1]] is None):
            (counter,) = subscript.variables
            name = next(name for number, name in enumerate(stage.loops) if dimension(number) == counter)
            if counter in known and self._shapes[array][axis] is None:
                self._shapes[array][axis] = known[counter]
            length = self._length(array, axis)
            first, (other, other_axis) = known.setdefault(counter, length), sources.setdefault(counter, (array, axis))
            if (length - first).value:
                raise ValueError(
                    f"{array!r} has {length} elements along axis {axis}, which {name!r} runs over; "
                    f"but {other!r} has {first} along axis {other_axis}"
                )
        return known

    def _next_bounds(self, stage: Stage, known: Mapping[Var, Poly]) -> dict[Var, Poly]:
        """From the subscripts that have only one loop of unknown length."""
        ranges, found = [Range(each, index(0), length - 1) for each, length in known.items()], dict[Var, Poly]()
        for array, axis, subscript in _axes(stage):
            if len(unknown := subscript.variables - known.keys()) == 1 and (far := greatest(subscript, ranges)):
                (counter,) = unknown
                if count := _count_below(far, counter, self._length(array, axis)):
                    if count.value is not None and count.value < 0:
                        raise ValueError(f"{array!r} is too short along axis {axis} for even one iteration")
                    found[counter] = minimum(count, found.get(counter, count))
        return found

    def _check_filled(self, stage: Stage, number: int, length: Poly) -> None:
        combine = stage.combines[number]
        if combine and not combine.is_scan and combine.operator not in ("+", "*", "&", "|", "^") and length.value == 0:
            array = next((a for a, _, each in _axes(stage) if dimension(number) in each.variables), "sizes")
            raise ValueError(f"{array!r} leaves {stage.loops[number]!r} empty, and its operator has no identity")

    def _check_within(self, stage: Stage, access: Access, ranges: Sequence[Range]) -> None:
        for axis, (subscript, length) in enumerate(zip(access.subscripts, self.shape(access.array), strict=True)):
            low, high = _bounds(stage, access, subscript, ranges)
            if (low.value or 0) < 0 or ((high + 1 - length).value or 0) > 0:
                raise ValueError(
                    f"{access.array!r} has {length} elements along axis {axis}, "
                    f"but {stage.spelt(access)} runs from {low} to {high} there"
                )


def _axes(stage: Stage) -> Iterator[tuple[str, int, Poly]]:
    return ((access.array, axis, each) for access in stage.reads for axis, each in enumerate(access.subscripts))


def _count_below(subscript: Poly, counter: Var, limit: Poly) -> Poly | None:
    """How many values of the counter keep a growing subscript below the limit."""
    slope = subscript.slope(counter)
    if slope is not None:
        start = substitute(subscript, {counter: index(0)})
        return (limit - 1 - start) // slope + 1 if (slope.value or 0) > 0 else None
    match (subscript - subscript.constant).atom:
        case Binary(op=Op.FLOOR_DIVIDE, left=Poly() as dividend, right=divisor):
            return _count_below(dividend, counter, (limit - subscript.constant) * divisor)
    return None


def _bounds(stage: Stage, access: Access, subscript: Poly, ranges: Sequence[Range]) -> tuple[Poly, Poly]:
    low, high = least(subscript, ranges), greatest(subscript, ranges)
    if low is None or high is None:
        raise ValueError(f"the subscripts of {stage.spelt(access)} are too intricate")
    return low, high


def _reach(stage: Stage, array: str, ranges: Sequence[Range], empty: set[Var]) -> Iterator[Poly]:
    accesses = [access for access in stage.writes if access.array == array]
    for subscripts in zip(*(access.subscripts for access in accesses), strict=True):
        if any(subscript.variables & empty for subscript in subscripts):
            yield index(0)
            continue
        lows, highs = zip(*(_bounds(stage, accesses[0], each, ranges) for each in subscripts), strict=True)
        if (minimum(*lows).value or 0) < 0:
            raise ValueError(f"a subscript of {stage.spelt(accesses[0])} is negative")
        yield maximum(*highs) + 1
