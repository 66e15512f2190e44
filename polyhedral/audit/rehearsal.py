"""Runs a region on made-up inputs. Of a long loop, it runs the first few iterations and the last."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import count

from mdhcc.polyhedral.audit.inputs import ARRAY_BITS, Inputs
from mdhcc.polyhedral.audit.ledger import Iteration, Ledger, Touch
from mdhcc.polyhedral.audit.values import Data, Evaluation, Evaluator, Value, is_counted, mixed
from mdhcc.polyhedral.gpu.scatters import Atomic
from mdhcc.polyhedral.machine import CACHE_BYTES, KIB, THREADS
from mdhcc.polyhedral.model.dataflow import assigned, inner_statements, stores
from mdhcc.polyhedral.model.expressions import Call, Op, Var, operands_of
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import (
    Assign,
    AtomicUpdate,
    Block,
    Break,
    For,
    If,
    Invoke,
    Local,
    Operator,
    Place,
    Reduce,
    Repeat,
    Require,
    Statement,
    Workspace,
)

NOTHING, ANYTHING = Data(0), Data(-1)
_MOST_STEPS = 6000
_MOST_REPEATS = 64


class _BreakError(Exception):
    pass


class _EndError(Exception):
    pass


class Rehearsal:
    """What data decide is `unknown`. With NOTHING, a value's sources are a lower bound; with ANYTHING, an upper."""

    def __init__(self, scop: Scop, inputs: Inputs, unknown: Data, most_iterations: int) -> None:
        self.unknown, self.ledger = unknown, Ledger()
        self.variables: dict[Var, Value] = {THREADS: 3, CACHE_BYTES: 256 * KIB}
        self.memory: dict[int, tuple[Element, Value]] = {}
        """What has been stored."""
        self.is_whole = True
        """Whether every iteration has run, and every store's address is known."""
        self._scop, self._inputs, self._most = scop, inputs, most_iterations
        self._changing = assigned(scop.body) - {loop.counter for loop in find(scop.body, For)}
        self._written = {element.array for element in stores(scop.body)}
        for variable in (capture.variable for capture in scop.inputs):
            self.variables[variable] = inputs.value(variable, variable.type, is_size=is_counted(variable.type))
        self._evaluator, self._assigned = Evaluator(self), cache(assigned)
        self._now, self._steps, self._doubts = Touch(()), 0, 0
        self._in_guard, self._passed = True, 0
        self._locals: set[int] = set()

    def guard(self) -> int | None:
        """None if it holds. Or else how many of its tests do, before one fails."""
        try:
            self._block(self._scop.guard)
        except (_EndError, ZeroDivisionError):
            return self._passed
        self.ledger, self.is_whole, self._in_guard, self._steps = Ledger(), True, False, 0
        return None

    def body(self) -> None:
        try:
            self._block(self._scop.body)
        except (_EndError, ZeroDivisionError):
            self.is_whole = False

    def reader(self, variable: Var) -> Evaluation:
        variables = self.variables

        def read() -> Value:
            self.ledger.read(variable, variable, self._now)
            return variables.get(variable, self.unknown)

        return read if variable in self._changing else lambda: variables.get(variable, self.unknown)

    def load(self, element: Element, address: Value) -> Value:
        if isinstance(address, Data):
            return self.unknown
        self.ledger.read(address, element, self._now)
        return self.content(element, address)

    def content(self, element: Element, address: int) -> Value:
        stored, value = self.memory.get(address) or (None, None)
        if value is None and (self.is_whole or self._in_guard or element.array not in self._written):
            return self._inputs.value(address, element.type, is_size=self._in_guard and is_counted(element.type))
        is_current = stored and stored.type == element.type and self.is_whole
        return value if value is not None and is_current else self.unknown

    def _block(self, block: Block) -> None:
        for statement in block:
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise _EndError
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        match statement:
            case Atomic() | AtomicUpdate() | Invoke():
                self._lose((statement,))
            case Assign():
                self._store(statement.target, self._evaluator(statement.value)(), None)
            case Reduce():
                self._reduce(statement)
            case For():
                self._for(statement)
            case If():
                self._branch(statement)
            case Local():
                self.variables[statement.base] = base = self._inputs.array(object())
                self._locals.add(base >> ARRAY_BITS)
                self._block(statement.body)
            case Workspace():
                self._block(statement.body)
            case Repeat():
                self._loop(statement.body, self._repeats())
            case Break():
                raise _BreakError
            case Require():
                self._require(statement)
            case _:
                self._block(inner_statements(statement))

    def _require(self, require: Require) -> None:
        """Overflow is tested for in floating point, whose values are not followed."""
        for test in operands_of(Op.AND, require.condition):
            value = self._evaluator(test)()
            if not (require.reason == "wrap" and find(test, Call) if isinstance(value, Data) else value):
                raise _EndError
            self._passed += 1

    def _store(self, target: Place, value: Value, update: Operator | None) -> None:
        touch = Touch(self._now.trail, update) if update else self._now
        if isinstance(target, Var):
            self.ledger.write(target, target, touch)
            self.variables[target] = value
        elif isinstance(target, Element) and isinstance(address := self._evaluator.address(target)(), int):
            self.ledger.write(address, target, touch)
            self.memory[address] = target, self.unknown if self._doubts else value
        else:
            self.is_whole = False

    def _reduce(self, reduce: Reduce) -> None:
        """Only arithmetic is sure to keep all its operands."""
        operands = [self._evaluator(operand)() for operand in reduce.operands]
        for target in reduce.targets:
            is_plain = reduce.operator.name in ("+", "*", "^") and len(reduce.targets) == 1
            self._store(target, mixed([*operands, self.peek(target)]) if is_plain else self.unknown, reduce.operator)

    def peek(self, place: Place) -> Value:
        if isinstance(place, Var):
            return self.variables.get(place, self.unknown)
        address = self._evaluator.address(place)()
        return self.content(place, address) if isinstance(address, int) else self.unknown

    def points_into_a_local(self, value: Value) -> bool:
        """Such an address is another in each rehearsal."""
        return isinstance(value, int) and value >> ARRAY_BITS in self._locals

    def _branch(self, branch: If) -> None:
        if not isinstance(test := self._evaluator(branch.condition)(), Data):
            self._block(branch.then if test else branch.otherwise)
            return
        changed = self._assigned((branch,))
        before = {variable: self.peek(variable) for variable in changed}
        for side in branch.then, branch.otherwise:
            self.variables |= before
            self._doubts += 1
            with suppress(_BreakError):  # which leaves the rest of the loop in doubt
                self._block(side)
                self._doubts -= 1
        self._forget(changed)

    def _for(self, loop: For) -> None:
        start, stop = self._evaluator(loop.start)(), self._evaluator(loop.stop)()
        if isinstance(start, Data) or isinstance(stop, Data):
            self._lose(loop.body)
        else:
            self._loop(loop.body, self._iterations(loop, range(start, stop, loop.step)))

    def _iterations(self, loop: For, values: range) -> Iterator[None]:
        run, trail, expected = object(), self._now.trail, values.start
        for value in values if not values[self._most :] else [*values[: self._most - 1], values[-1]]:
            if value != expected:
                self._lose(loop.body)
            self.variables[loop.counter], expected = value, value + loop.step
            self._now = Touch((*trail, Iteration(run, loop, value)))
            yield

    def _repeats(self) -> Iterator[None]:
        doubts = self._doubts
        for done in count():
            if done == _MOST_REPEATS or (done > 1 and self._doubts > doubts):
                self.is_whole, self._doubts = False, self._doubts + 1
                return
            yield

    def _loop(self, body: Block, iterations: Iterable[None]) -> None:
        now, doubts = self._now, self._doubts
        with suppress(_BreakError):
            for _ in iterations:
                self._block(body)
        if self._doubts > doubts:
            self._forget(self._assigned(body))
        self._now, self._doubts = now, doubts

    def _lose(self, block: Block) -> None:
        """It runs unseen."""
        self._forget(self._assigned(block))
        self.is_whole = False

    def _forget(self, variables: Iterable[Var]) -> None:
        self.variables |= dict.fromkeys(variables, self.unknown)
