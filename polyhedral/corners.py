"""Finds arrays that are too short, by running only the last and the first iteration of each loop, and storing nothing.

Each access that is tested is one that the real loops make. What depends on an unknown value is passed over, so a fault
may be missed, but none is invented.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, stores
from mdhcc.polyhedral.model.expressions import Call, Expr, Op, Select, Var, all_of, any_of, negation, select
from mdhcc.polyhedral.model.indices import compare, index, minimum
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Local, Require, Statement
from mdhcc.polyhedral.operands import always_evaluated, evaluated_children

FAULT, OFFSET = Var(INDEX, "fault_b0"), Var(INDEX, "offset_b0")
"""The results: the number of the array, or a negative one, and the byte at which it is touched."""
MAY_LOAD = Var(INDEX, "loads_b0")
"""Zero where the arrays' contents are out of reach."""
_NONE_YET, _GIVEN_UP = -1, -2
_DEEPEST = 12


@dataclass(frozen=True)
class Extent:
    number: int
    size: Var
    """In bytes."""
    is_const: bool


def corner_tests(scop: Scop, known: Set[Var], extents: Mapping[Var, Extent]) -> Block:
    """`known` are the inputs that have values, and `extents` those of them that are arrays."""
    whole = scop.guard + scop.body
    unknown = {capture.variable for capture in scop.inputs} - known
    rehearsal = _Rehearsal(unknown, extents, whole)
    return Assign(FAULT, index(_NONE_YET)), Assign(OFFSET, index(0)), *rehearsal.block(whole, 0)


class _Rehearsal:
    def __init__(self, unknown: set[Var], extents: Mapping[Var, Extent], whole: Block) -> None:
        self._unknown, self._names = unknown, Names("b")
        assignments, changing = find(whole, Assign), assigned(whole)
        self._extents = {base: extent for base, extent in extents.items() if base not in changing}
        counts = Counter(each.target for each in assignments)
        for copy in (each for each in assignments if counts[each.target] == 1):
            if isinstance(copy.target, Var) and isinstance(copy.value, Var) and copy.value in self._extents:
                self._extents[copy.target] = self._extents[copy.value]
        self._stored = {self._extent(element) for element in stores(whole)}

    def block(self, block: Block, depth: int) -> Block:
        return tuple(each for statement in block for each in self._statement(statement, depth))

    def _statement(self, statement: Statement, depth: int) -> Iterator[Statement]:
        for value in (child for child in statement.children if isinstance(child, Expr)):
            yield from self._tests(value)
        match statement:
            case Assign(target=Var() as target) if self._is_known(statement.value):
                self._unknown.discard(target)
                yield from _evaluating(statement.value, statement)
            case Require() if self._is_known(statement.condition):
                yield from _evaluating(statement.condition, _giving_up(negation(statement.condition)))
            case If() if self._is_known(statement.condition):
                yield from _evaluating(statement.condition, self._branching(statement, depth))
            case For() if depth < _DEEPEST and self._is_known(statement.extent, statement.start):
                if breaks_out(statement.body):
                    self._unknown |= assigned((statement,))
                else:
                    yield from _evaluating((statement.start, statement.stop), *self._ends(statement, depth))
            case Local():
                self._unknown.add(statement.base)
                yield from self.block(statement.body, depth)
            case _:
                self._unknown |= assigned((statement,))

    def _branching(self, statement: If, depth: int) -> If:
        before = set(self._unknown)
        then, after_then = self.block(statement.then, depth), self._unknown
        self._unknown = before
        otherwise = self.block(statement.otherwise, depth)
        self._unknown |= after_then
        return If(statement.condition, then, otherwise)

    def _ends(self, loop: For, depth: int) -> Block:
        """The last iteration comes first, since it tends to reach furthest."""
        first, last, turn = (self._names.variable(hint, INDEX) for hint in ("first", "last", "turn"))
        changing = assigned(loop.body)
        self._unknown = (self._unknown | changing) - {loop.counter}
        counter = select(compare(Op.EQUAL, turn, 0), index(last), index(first))
        body = (Assign(loop.counter, counter), *self.block(loop.body, depth + 1))
        self._unknown |= changing | {loop.counter}
        turns = For(turn, index(0), minimum(index(last) - first + 1, 2), body)
        return Assign(first, loop.start), Assign(last, loop.stop - 1), turns

    def _tests(self, value: Expr) -> Block:
        """An index is tested before the access that it steers."""
        if not find(value, Element):
            return ()
        block = tuple(test for child in evaluated_children(value) for test in self._tests(child))
        if isinstance(value, Select) and self._is_known(value.condition):
            sides = If(value.condition, self._tests(value.then), self._tests(value.otherwise))
            return block + _evaluating(value.condition, sides)
        return block + (self._test(value) if isinstance(value, Element) else ())

    def _test(self, element: Element) -> Block:
        extent, offset = self._extent(element), element.offset
        if extent is None or not self._is_known(offset):
            return ()
        is_outside = any_of(compare(Op.LESS, offset, 0), compare(Op.GREATER, offset + element.type.size, extent.size))
        return _evaluating(offset, If(is_outside, (Assign(OFFSET, offset), Assign(FAULT, index(extent.number)))))

    def _extent(self, element: Element) -> Extent | None:
        return self._extents.get(element.base) if isinstance(element.base, Var) else None

    def _is_known(self, *values: Expr) -> bool:
        """It may load indices that the function does not change, once they have been tested."""
        for value in values:
            certain = set(always_evaluated(value))
            if not self._unknown.isdisjoint(value.variables) or find(value, Call):
                return False
            for element in find(value, Element):
                extent = self._extent(element)
                is_steady = extent and extent.is_const and extent not in self._stored
                if not (is_steady and element.type.is_integer and element in certain):
                    return False
        return True


def _giving_up(condition: Expr) -> If:
    return If(condition, (Assign(FAULT, index(_GIVEN_UP)),))


def _evaluating(values: Expr | tuple[Expr, ...], *block: Statement) -> Block:
    going = compare(Op.EQUAL, FAULT, _NONE_YET)
    blind = _giving_up(all_of(going, compare(Op.EQUAL, MAY_LOAD, 0)))
    return (*[blind] * bool(find(values, Element)), If(going, block))
