"""An element that a run of loops reduces into stays in a register throughout them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mdhcc.backends.ir import Prefetch
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.space import Space
from mdhcc.polyhedral.accumulations import Accumulation
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import T, rewrite
from mdhcc.polyhedral.model.statements import Assign, Block, Place, Reduce
from mdhcc.polyhedral.nests import Nest, loop_name
from mdhcc.polyhedral.schedule import Schedule

_SHORT = 16
"""Iterations that take less time than a load from memory."""


@dataclass(frozen=True)
class Promotion:
    accumulation: Accumulation
    registers: tuple[Var, ...]
    depth: int
    """The number of the first level inside."""
    merges_last: bool
    """The registers start from the identity, so that the elements have time to arrive from memory."""

    def redirect(self, tree: T) -> T:
        def rule(node: object) -> object:
            promoted = isinstance(node, Reduce) and node.targets == self.accumulation.targets
            return replace(node, targets=self.registers) if promoted else node  # type: ignore[type-var]

        return rewrite(tree, rule)

    def around(self, loops: Block) -> Block:
        targets, operator = self.accumulation.targets, self.accumulation.operator
        stores = tuple(map(Assign, targets, self.registers))
        if not self.merges_last:
            return (*map(Assign, self.registers, targets), *loops, *stores)
        hints = (Prefetch(target) for target in targets if isinstance(target, Element))
        merge = Reduce(self.registers, targets, operator)
        return (*hints, *map(Assign, self.registers, operator.start), *loops, merge, *stores)


def promotions(
    nest: Nest, found: Sequence[Accumulation], schedule: Schedule, space: Space, outermost: int, context: Context
) -> Iterator[Promotion]:
    """None starts before level `outermost`."""
    levels, inner = schedule.levels, set(map(loop_name, nest.inner))
    after_outer = 1 + max(number for number, level in enumerate(levels) if level.loop not in inner)
    lockstep = {schedule.vector, *dict(schedule.unrolled)}
    for accumulation in found:
        depth = innermost = len(levels) if accumulation.in_body else after_outer
        while depth > outermost and space.counter(levels[depth - 1].loop) in accumulation.folded:
            # Where a loop may be empty, the element need not exist. Only the innermost one is tested.
            if depth < innermost and not all(space.is_box(level.loop) for level in levels[depth - 1 : innermost]):
                break
            depth -= 1
        together = {space.counter(level.loop) for level in levels[:depth] if level.loop in lockstep and not level.tile}
        alone = together.isdisjoint(accumulation.folded | accumulation.scattered)
        if depth < innermost and alone and all(_may_promote(each, accumulation, nest) for each in accumulation.targets):
            registers = tuple(context.names.variable("total", target.type) for target in accumulation.targets)
            passes = math.prod(space.window(lv.loop).capacity.value or math.inf for lv in levels[depth:] if not lv.tile)
            tile = min((lv.tile for lv in levels if lv.tile and lv.loop == levels[-1].loop), default=math.inf)
            long = min(passes, tile) > _SHORT and accumulation.operator.reorders(context.exact)
            yield Promotion(accumulation, registers, depth, long)


def _may_promote(target: Place, accumulation: Accumulation, nest: Nest) -> bool:
    if not isinstance(target, Element) or target.variables & assigned(nest.prologue + nest.body + nest.epilogue):
        return False
    return accumulation.certain or target.array.readable
