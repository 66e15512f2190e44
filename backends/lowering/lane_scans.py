"""A scan across lanes: doubling steps join the operands of the lanes before each one, which then runs as written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.backends.ir import Broadcast, Lane, Shuffle
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.lane_sums import LaneSums
from mdhcc.backends.lowering.vectorise import lane_writer, vectorise
from mdhcc.polyhedral.analysis.scans import State, gathers
from mdhcc.polyhedral.lockstep import scan_lanes
from mdhcc.polyhedral.model.dataflow import live_before
from mdhcc.polyhedral.model.expressions import Const, Expr, Op, Var
from mdhcc.polyhedral.model.indices import compare, index, maximum, substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Fold, For, If, Operator, Reduce, ScanLoop, Statement


def scan_in_lanes(loop: Statement, context: Context) -> Statement | Block:
    """Whole vectors first, and then the rest of the iterations one by one."""
    if not isinstance(loop, ScanLoop):
        return loop
    lanes = scan_lanes(loop, context.machine.vector_bytes)
    if lanes == 1:
        return For(loop.counter, loop.start, loop.stop, loop.body)
    edge, counter = context.counter("edge"), context.counter(str(loop.counter))
    vectors = _LaneScan(substitute(loop.body, {loop.counter: counter}), loop.running, counter, lanes, context)
    return (
        Assign(edge, loop.start + maximum(loop.extent, 0) // lanes * lanes),
        If(compare(Op.LESS, loop.start, edge), vectors.around(For(counter, loop.start, index(edge), (), step=lanes))),
        For(loop.counter, index(edge), loop.stop, loop.body),
    )


class _LaneScan:
    def __init__(self, body: Block, running: Sequence[State], counter: Var, lanes: int, context: Context) -> None:
        self._body, self._counter, self._lanes, self._context = body, counter, lanes, context
        self._wide = lane_writer(counter, lanes, set(), context).variable
        self._updates = {update.targets: update.operator for update in find(body, Reduce)}
        self._operators = {state: self._updates[state] for state in running}
        self._carries = {state: self._fresh(state) for state in running}
        """In every lane, the state before the vector's first iteration."""
        self._partials = {state: self._fresh(operator.start) for state, operator in self._operators.items()}

    def around(self, loop: For) -> Block:
        incoming = live_before(self._body)
        totals = {
            targets: operator
            for targets, operator in self._updates.items()
            if targets not in self._operators and operator.reorders(self._context.exact) and incoming >= set(targets)
        }
        sums = LaneSums(totals, self._lanes, 1, self._context)
        states = [variable for state in self._operators for variable in state]
        carries = [self._wide(variable) for carry in self._carries.values() for variable in carry]
        body = self._operands() + tuple(statement for state in self._operators for statement in self._starts(state))
        body += self._vectorised(sums.redirect(self._body), [*states, *sums.partial])
        return (
            *(Assign(carry, Broadcast(carry.type, variable)) for carry, variable in zip(carries, states, strict=True)),
            *self._set(tuple(states), carries),  # Liveness cannot tell that the loop is never empty.
            *sums.around((replace(loop, body=body),)),
            *(
                Assign(variable, Lane(variable.type, self._wide(variable), index(self._lanes - 1)))
                for variable in states
            ),
        )

    def _operands(self) -> Block:
        """Each lane's own iteration, as a partial result."""
        pairs = [
            pair
            for state, partial in self._partials.items()
            for pair in zip(partial, self._operators[state].start, strict=True)
        ]
        cleared = tuple(Assign(self._wide(field), Const(self._wide(field).type, start.value)) for field, start in pairs)
        return cleared + self._vectorised(gathers(self._body, self._partials), [field for field, _ in pairs])

    def _starts(self, state: State) -> Block:
        """Gives each lane the state before its iteration. The carry waits for one merge only."""
        operator, partial, carry = self._operators[state], self._partials[state], self._carries[state]
        other = self._fresh(partial)
        block: Block = ()
        for distance in (1 << step for step in range(self._lanes.bit_length() - 1)):
            block += self._set(other, self._shifted(partial, operator, distance))
            block += self._folded(other, partial, operator, operator.join) + self._set(
                partial, [*map(self._wide, other)]
            )
        block += self._set(state, [*map(self._wide, carry)]) + self._set(other, self._shifted(partial, operator, 1))
        block += self._folded(state, other, operator, operator.merge)
        last = (self._lanes - 1,) * self._lanes
        block += self._set(other, [Shuffle(field.type, field, field, last) for field in map(self._wide, partial)])
        return block + self._folded(carry, other, operator, operator.merge)

    def _shifted(self, partial: State, operator: Operator, distance: int) -> list[Expr]:
        """Each lane gets the partial result of an earlier one, or else an empty one."""
        positions = tuple(range(self._lanes - distance, 2 * self._lanes - distance))
        pairs = zip(map(self._wide, partial), operator.start, strict=True)
        return [Shuffle(field.type, Const(field.type, start.value), field, positions) for field, start in pairs]

    def _folded(self, targets: State, operands: State, operator: Operator, fold: Fold) -> Block:
        return self._vectorised((Reduce(targets, operands, replace(operator, update=fold)),), targets + operands)

    def _set(self, variables: State, values: Sequence[Expr]) -> Block:
        return tuple(map(Assign, map(self._wide, variables), values))

    def _vectorised(self, block: Block, in_lanes: Sequence[Var]) -> Block:
        return vectorise(block, self._counter, self._lanes, self._context, partial=in_lanes)

    def _fresh(self, like: Sequence[Expr]) -> State:
        return tuple(self._context.names.variable("scanned", value.type) for value in like)
