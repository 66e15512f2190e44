"""A reduction whose operands may come in any order gets a partial result for each lane and copy of its loop."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from mdhcc.backends.ir import Lane, Shuffle
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.vectorise import lane_writer, vectorise
from mdhcc.polyhedral.model.expressions import Const, Expr, Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.nodes import rewrite
from mdhcc.polyhedral.model.statements import Assign, Block, Operator, Place, Reduce


class LaneSums:
    def __init__(self, operators: Mapping[tuple[Place, ...], Operator], lanes: int, copies: int, context: Context):
        self._operators, self._lanes, self._context = operators, lanes, context
        self._counter = context.counter("lane")
        self._partials = {targets: self._fresh(targets) for targets in operators}
        self.partial = [variable for variables in self._partials.values() for variable in variables]
        self._copies = [{variable: variable for variable in map(self._widened, self.partial)}]
        for _ in range(1, copies):
            self._copies.append(dict(zip(self._copies[0], self._fresh(tuple(self._copies[0])), strict=True)))

    def redirect(self, body: Block) -> Block:
        def rule(node: object) -> object:
            if isinstance(node, Reduce) and node.targets in self._partials:
                return replace(node, targets=self._partials[node.targets])
            return node

        return rewrite(body, rule)

    def own(self, copy: int) -> Mapping[Var, Var]:
        return self._copies[copy] if len(self._copies) > 1 else {}

    def around(self, loops: Block) -> Block:
        starts = [start for operator in self._operators.values() for start in operator.start]
        before = tuple(
            Assign(variable, Const(variable.type, start.value))
            for copy in self._copies
            for variable, start in zip(copy.values(), starts, strict=True)
        )
        return before + loops + tuple(statement for targets in self._operators for statement in self._total(targets))

    def _total(self, targets: tuple[Place, ...]) -> Block:
        vectors = [self._widened(variable) for variable in self._partials[targets]]
        result: Block = ()
        for copy in self._copies[1:]:
            result += self._merge(targets, [copy[vector] for vector in vectors])
        distance = self._lanes
        while distance := distance // 2:
            positions = tuple(lane ^ distance for lane in range(self._lanes))
            result += self._merge(targets, [Shuffle(vector.type, vector, vector, positions) for vector in vectors])
        pairs = zip(targets, vectors, strict=True)
        totals = tuple(Lane(target.type, vector, index(0)) if self._lanes > 1 else vector for target, vector in pairs)
        return (*result, Reduce(targets, totals, self._operators[targets]))

    def _merge(self, targets: tuple[Place, ...], values: list[Expr]) -> Block:
        partials, others = self._partials[targets], self._fresh(targets)
        merge: Block = (Reduce(partials, others, self._operators[targets]),)
        if self._lanes > 1:
            merge = vectorise(merge, self._counter, self._lanes, self._context, partial=partials + others)
        return (*map(Assign, map(self._widened, others), values), *merge)

    def _fresh(self, like: tuple[Place, ...]) -> tuple[Var, ...]:
        return tuple(self._context.names.variable("partial", place.type) for place in like)

    def _widened(self, scalar: Var) -> Var:
        if self._lanes == 1:
            return scalar
        return lane_writer(self._counter, self._lanes, set(), self._context).variable(scalar)
