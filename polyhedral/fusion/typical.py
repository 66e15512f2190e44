"""Made-up values of a pipeline's sizes, at which the cost model weighs its choices. No result depends on them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence

from mdhcc.polyhedral.fusion.stages import Stage
from mdhcc.polyhedral.model.expressions import Binary, Const, Expr, Op, Select, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If

SIDE = 1536
"""Of an image."""
_SMALL = 3
"""A filter's size, or a margin."""

_OPERATIONS: dict[Op, Callable[[int, int], int]] = {
    Op.FLOOR_DIVIDE: lambda left, right: left // max(right, 1),
    Op.MIN: min,
    Op.MAX: max,
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.GREATER: operator.gt,
    Op.GREATER_EQUAL: operator.ge,
    Op.EQUAL: operator.eq,
    Op.NOT_EQUAL: operator.ne,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
}


class Typical:
    def __init__(self, values: Mapping[Expr, int]) -> None:
        self._values = dict(values)

    @staticmethod
    def of(stages: Sequence[Stage]) -> Typical:
        sides: set[Expr] = set()
        windows: set[Expr] = set()
        for use in (use for stage in stages for use in stage.uses):
            counters = {loop.counter for loop in use.loops}
            shared = [own for subscript in use.element.subscripts if len(own := subscript.variables & counters) > 1]
            for loop in use.loops:
                slides = loop.combine is not Combine.CONCATENATE and any(loop.counter in own for own in shared)
                growing = (atom for monomial, factor in loop.extent.terms for atom in monomial if factor > 0)
                (windows if slides else sides).update(*(atom.variables for atom in growing))
        return Typical(dict.fromkeys(sides - windows, SIDE))

    def __call__(self, value: Expr) -> int:
        match value:
            case Poly():
                return sum(factor * math.prod(map(self, monomial)) for monomial, factor in value.terms)
            case Const(value=int(number)):
                return number
            case Binary() if value.op in _OPERATIONS:
                return int(_OPERATIONS[value.op](self(value.left), self(value.right)))
            case Select():
                return self(value.then if self(value.condition) else value.otherwise)
        return self._values.get(value, _SMALL)

    def points(self, loops: Iterable[For]) -> int:
        return math.prod(max(self(loop.extent), 1) for loop in loops)

    def after(self, block: Block) -> Typical:
        """With the indices that a block of assignments and conditions computes."""
        result = Typical(self._values)
        result._run(block)
        return result

    def _run(self, block: Block) -> None:
        for statement in block:
            match statement:
                case Assign(target=Var() as target):
                    self._values[target] = self(statement.value)
                case If():
                    self._run(statement.then if self(statement.condition) else statement.otherwise)
