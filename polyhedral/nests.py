"""A nest: the loops that one schedule arranges."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

from mdhcc.polyhedral.model.dataflow import assigned, breaks_out
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For


@dataclass(frozen=True)
class Nest:
    """`for outer: { prologue; for inner: { body } epilogue }`, where each group of loops is perfectly nested."""

    outer: tuple[For, ...]
    prologue: Block
    inner: tuple[For, ...]
    """Reductions. With none, there is no prologue and no epilogue."""
    body: Block
    epilogue: Block

    @cached_property
    def loops(self) -> tuple[For, ...]:
        return self.outer + self.inner

    @property
    def permutes(self) -> bool:
        """Whether its iterations meet only in reductions."""
        return all(loop.combine is not Combine.SERIAL for loop in self.loops)

    def loop(self, name: str) -> For:
        return next(loop for loop in self.loops if loop_name(loop) == name)

    def inside(self, loop: For) -> Block:
        """What runs within the loop, were it the last of its group."""
        return self.body if loop in self.inner else self.outer[-1].body

    def with_blocks(self, prologue: Block, body: Block, epilogue: Block) -> Nest:
        """The same loops around other statements."""
        inner = _rebuilt(self.inner, body)
        return Nest(_rebuilt(self.outer, prologue + (inner[:1] or body) + epilogue), prologue, inner, body, epilogue)


def _rebuilt(loops: tuple[For, ...], body: Block) -> tuple[For, ...]:
    result: tuple[For, ...] = ()
    for loop in reversed(loops):
        result = (replace(loop, body=result[:1] or body), *result)
    return result


def loop_name(loop: For) -> str:
    return str(loop.counter)


def volume(loops: Sequence[For]) -> Poly:
    """The number of points in their box."""
    return math.prod((maximum(loop.extent, 0) for loop in loops), start=index(1))


def is_box(loop: For, changing: Set[Var]) -> bool:
    """Whether it always runs over the same range, while these variables change."""
    return changing.isdisjoint(loop.start.variables | loop.stop.variables) and not breaks_out(loop.body)


def is_users(loop: For) -> bool:
    """The loops that mdhcc adds are named like `k.scan`."""
    return "." not in loop_name(loop)


def nest_at(first: For, admits: Callable[[For], bool] = lambda _: True) -> Nest:
    """The deepest nest that starts with this loop, and otherwise holds only loops that are admitted."""
    outer = _band(first, admits)
    body = outer[-1].body
    loops = [statement for statement in body if isinstance(statement, For)]

    def reduces(loop: For) -> bool:
        return loop.combine is Combine.REDUCE and admits(loop) and not _bounds_vary(loop, body)

    if len(body) == 1 or len(loops) != 1 or not reduces(loops[0]) or breaks_out(loops[0].body):
        return Nest(outer, (), (), body, ())
    inner, position = _band(loops[0], reduces), body.index(loops[0])
    return Nest(outer, body[:position], inner, inner[-1].body, body[position + 1 :])


def _band(first: For, admits: Callable[[For], bool]) -> tuple[For, ...]:
    match first.body:
        case (For() as loop,) if admits(loop) and not breaks_out(loop.body) and not _bounds_vary(loop, ()):
            return (first, *_band(loop, admits))
    return (first,)


def _bounds_vary(loop: For, around: Block) -> bool:
    """Whether its bounds depend on data, rather than on parameters and counters."""
    bounds = (loop.start, loop.stop)
    data = assigned(around) - {inner.counter for inner in find(around, For)}
    return bool(find(bounds, Element)) or any(bound.variables & data for bound in bounds)
