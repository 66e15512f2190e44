"""The shapes of sparse arrays: as declared, or else as far as the loops reach."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from mdhcc.frontend.extraction.evaluation import as_index, resolve
from mdhcc.frontend.extraction.scope import Scope
from mdhcc.frontend.lowered import LoweredTensor
from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.indices import Poly, index, maximum
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, For
from mdhcc.polyhedral.model.tensors import Kind, Tensor

Shape = Mapping[int, Poly]
"""The lengths of some dimensions."""


def declared_shape(lowered: LoweredTensor, scope: Scope) -> Shape:
    """The scope is that of the region's start."""
    shape = {number: as_index(resolve(each, scope), scope) for number, each in enumerate(lowered.extents) if each}
    if not all(map(scope.is_invariant, shape.values())):
        message = f"the region may change the shape of '{lowered.tensor.name}'"
        raise SourceError(lowered.tensor.location, message, "keep its lengths in local variables")
    return shape


def shaped(lowered: LoweredTensor, declared: Shape, body: Block) -> Tensor:
    tensor, dimensions = lowered.tensor, range(len(lowered.extents))
    unknown = frozenset(dimensions).difference(declared)
    for level in () if tensor.is_new else tensor.levels[1:]:
        is_stride = level.kind in (Kind.DENSE, Kind.RANGE) and level.size is None and not level.axis.is_within
        if is_stride and level.axis.dimension in unknown:
            raise _unknown(tensor, level.axis.dimension, "its storage depends on it")
    shape = tuple(declared[each] if each in declared else _reach(tensor, each, body) for each in dimensions)
    return replace(tensor, shape=shape, open=unknown)


def _reach(tensor: Tensor, dimension: int, body: Block) -> Poly:
    """A subscript such as `i + 1` tends to stand under a condition that keeps it within a shorter length."""
    ends, changing = [], assigned(body)
    for statement, around in surrounded(body):
        ranges = [Range.of(loop) for loop in around if isinstance(loop, For)]
        own = tuple(child for child in statement.children if isinstance(child, Expr))
        for element in (each for each in find(own, Element) if each.base == tensor.notation):
            subscript = element.subscripts[dimension]
            last = greatest(subscript, ranges)
            is_plain = subscript.variables.isdisjoint(changing) or subscript in (index(r.variable) for r in ranges)
            if last is None or not is_plain or last.variables & changing or find(last, Element):
                raise _unknown(tensor, dimension, f"the subscript '{subscript}' does not show it")
            ends.append(last + 1)
    return maximum(*ends) if ends else index(0)


def _unknown(tensor: Tensor, dimension: int | None, reason: str) -> SourceError:
    example = tensor.name + "".join(f"[{name}]" for name in "mnpqrstu"[: len({*_dimensions(tensor)})])
    message = f"dimension {dimension} of '{tensor.name}' has no declared length, and {reason}"
    return SourceError(tensor.location, message, f"give the shape in the clause, as in '{example}: ...'")


def _dimensions(tensor: Tensor) -> list[int]:
    return [level.axis.dimension for level in tensor.levels if level.axis.dimension is not None]
