"""Variables for what iterations share: a store that the next one loads, and a load that all of them make."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from mdhcc.polyhedral.analysis.effects import Effects, may_alias
from mdhcc.polyhedral.model.dataflow import rewrite_statements
from mdhcc.polyhedral.model.expressions import Op, Var
from mdhcc.polyhedral.model.indices import compare, index, substitute
from mdhcc.polyhedral.model.memory import Element, Twins
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Reduce, Statement, guarded
from mdhcc.polyhedral.operands import always_evaluated

_FARTHEST = 2
"""In iterations."""


def carry_stores(block: Block, twins: Twins, names: Names, spares: Callable[[For], bool]) -> Block:
    def rule(loop: Statement) -> Statement | Block:
        if isinstance(loop, For) and loop.combine is Combine.SERIAL and all(isinstance(s, Assign) for s in loop.body):
            return loop if spares(loop) else _carried(loop, twins, names)
        return loop

    return rewrite_statements(block, rule)


def loading_once(loop: Statement, names: Names) -> Statement | Block:
    """For a scatter along a row. The host compiler has to take it that each update may change what it has loaded."""
    match loop:
        case For(combine=Combine.REDUCE, body=(Reduce(targets=(Element() as target,)) as update,)) if (
            loop.counter in target.variables
        ):
            loaded = (each for operand in update.operands for each in always_evaluated(operand))
            steady = (each for each in loaded if isinstance(each, Element) and loop.counter not in each.variables)
            held = {each: names.variable(str(each.array), each.type) for each in dict.fromkeys(steady)}
            block = (*map(Assign, held.values(), held), replace(loop, body=substitute(loop.body, held)))
            return guarded(compare(Op.LESS, loop.start, loop.stop), block) if held else loop
    return loop


def _carried(loop: For, twins: Twins, names: Names) -> Statement | Block:
    body = find(loop.body, Assign)
    entry: Block = ()
    ends: Block = ()
    fresh: dict[int, Var] = {}
    loaded = {each for statement in body for each in always_evaluated(statement.value)}
    for number, target in enumerate(statement.target for statement in tuple(body)):
        held: list[Var] = []
        for distance in range(1, _FARTHEST + 1):
            if not isinstance(target, Element) or (wanted := _earlier(target, distance, loop)) not in loaded:
                break
            if not _is_passed_on(target, number, distance, loop, twins):
                break
            held.append(names.variable(f"last {target.array}", target.type))
            entry += (Assign(held[-1], substitute(wanted, {loop.counter: loop.start})),)
            body = [replace(statement, value=substitute(statement.value, {wanted: held[-1]})) for statement in body]
        if held:
            fresh[number] = names.variable("stored", target.type)
            ends += tuple(map(Assign, reversed(held), [*reversed(held[:-1]), fresh[number]]))
    if not fresh:
        return loop
    steps: Block = ()
    for number, statement in enumerate(body):
        value = fresh.get(number)
        steps += (Assign(value, statement.value), replace(statement, value=value)) if value else (statement,)
    return guarded(compare(Op.LESS, loop.start, loop.stop), (*entry, replace(loop, body=steps + ends)))


def _earlier(element: Element, distance: int, loop: For) -> Element:
    return substitute(element, {loop.counter: index(loop.counter) - distance})


def _is_passed_on(target: Element, number: int, distance: int, loop: For, twins: Twins) -> bool:
    """Whether what that statement stored so long before is still there."""
    wanted, body = _earlier(target, distance, loop), find(loop.body, Assign)
    if Effects.of(loop.body, twins).reach(target.children):
        return False
    others = (
        _earlier(statement.target, back, loop)
        for position, statement in enumerate(body)
        for back in range(distance + (position != number))
        if isinstance(statement.target, Element)
    )
    return not any(may_alias(wanted, other, twins) for other in others)
