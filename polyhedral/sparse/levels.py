"""What a level can do: give the positions under one of the level above, and find a coordinate among them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.model.bisection import bisect
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Const, Expr, Op, all_of, any_of, binary, negation, select
from mdhcc.polyhedral.model.indices import Poly, compare, convert, index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX, INT64, TRUTH
from mdhcc.polyhedral.model.statements import Assign, Block, Break, For, If, Repeat, guarded
from mdhcc.polyhedral.model.tensors import Kind, Level, Tensor
from mdhcc.polyhedral.sparse.notation import is_at_most


@dataclass(frozen=True)
class Position:
    at: Poly
    present: Expr = TRUE
    """Unless this holds, there is no such position, and `at` means nothing."""


ROOT = Position(index(0))


def children(tensor: Tensor, level: Level, parent: Position) -> tuple[Poly, Poly]:
    """The first position under the parent, and the one after the last."""
    if level.pos:
        ends = index(level.pos[parent.at]), index(level.pos[parent.at + 1])
    else:
        ends = parent.at * tensor.size(level), (parent.at + 1) * tensor.size(level)
    first, stop = (index(select(parent.present, end, index(0))) for end in ends)
    return first, stop


def named(bounds: tuple[Poly, Poly], names: Names) -> tuple[Block, tuple[Poly, Poly]]:
    """As the front end has a loop's bounds: what they load lies in variables."""
    if not find(bounds, Element):
        return (), bounds
    first, stop = (names.variable(hint, INT64) for hint in ("first", "stop"))
    return (Assign(first, convert(bounds[0], INT64)), Assign(stop, convert(bounds[1], INT64))), (
        index(first),
        index(stop),
    )


def coordinate(level: Level, at: Poly) -> Poly:
    return index(_stored(level, at))


def is_occupied(level: Level, at: Poly) -> Expr:
    """Of a hashed level's bucket."""
    key = _stored(level, at)
    return binary(Op.NOT_EQUAL, key, Const(key.type, key.type.wrap(-1)))


def located(
    tensor: Tensor, level: Level, parent: Position, wanted: Poly, loops: Sequence[For], names: Names
) -> tuple[Block, Position]:
    """In a plain format, within the loops. A compressed level has to be in order."""
    assert level.axis.dimension is not None
    if level.kind is Kind.COMPRESSED:
        return _searched(tensor, level, parent, wanted, names)
    extent = tensor.shape[level.axis.dimension]
    within = all_of(parent.present, at_most(index(0), wanted, loops), at_most(wanted + 1, extent, loops))
    if level.kind is Kind.HASHED:
        return _probed(tensor, level, Position(parent.at, within), wanted, names)
    return (), Position(parent.at * tensor.size(level) + wanted, within)


def at_most(value: Poly, bound: Poly, loops: Sequence[For]) -> Expr:
    return TRUE if is_at_most(value, bound, loops) else compare(Op.LESS_EQUAL, value, bound)


def first_from(level: Level, first: Poly, stop: Poly, wanted: Poly, names: Names) -> tuple[Block, Poly]:
    """The first position whose coordinate is no less than wanted, or else `stop`."""
    return bisect(lambda at: coordinate(level, at), first, stop, wanted, names)


def _stored(level: Level, at: Poly) -> Element:
    assert level.crd
    return level.crd[at]


def _searched(tensor: Tensor, level: Level, parent: Position, wanted: Poly, names: Names) -> tuple[Block, Position]:
    (first, stop), found = children(tensor, level, parent), names.variable("found", TRUTH)
    search, at = first_from(level, first, stop, wanted, names)
    matches = all_of(compare(Op.LESS, at, stop), compare(Op.EQUAL, coordinate(level, at), wanted))
    return (*search, Assign(found, matches)), Position(at, found)


def _probed(tensor: Tensor, level: Level, parent: Position, wanted: Poly, names: Names) -> tuple[Block, Position]:
    width, found = tensor.size(level), names.variable("found", TRUTH)
    bucket, left = names.variable("bucket", INDEX), names.variable("left", INDEX)
    at = parent.at * width + bucket
    probe = (
        Assign(found, compare(Op.EQUAL, coordinate(level, at), wanted)),
        Assign(left, index(left) - 1),
        If(any_of(found, negation(is_occupied(level, at)), compare(Op.EQUAL, left, 0)), (Break(),)),
        Assign(bucket, index(select(compare(Op.LESS, index(bucket) + 1, width), index(bucket) + 1, index(0)))),
    )
    may_hold = all_of(parent.present, compare(Op.GREATER, width, 0))
    search = guarded(may_hold, (Assign(bucket, wanted % width), Assign(left, width), Repeat(probe)))
    return (Assign(found, FALSE), Assign(bucket, index(0)), *search), Position(at, found)
