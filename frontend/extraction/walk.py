"""Walks lowered statements in order, following what each variable holds."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from functools import partial

from mdhcc.frontend.extraction.algebra import ZERO
from mdhcc.frontend.extraction.clamps import either
from mdhcc.frontend.extraction.evaluation import address, as_index, evaluate, reference, resolve, under
from mdhcc.frontend.extraction.integers import choice, lift, within
from mdhcc.frontend.extraction.loops import LoopModel
from mdhcc.frontend.extraction.rotations import MAX_COPIES, Case
from mdhcc.frontend.extraction.scope import Outside, Scope, as_expression, value_of
from mdhcc.frontend.extraction.values import Address, Integer, Value, expression_of
from mdhcc.frontend.lowered import Loop, Memory
from mdhcc.polyhedral.model.dataflow import assigned, mentioned
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Cast, Const, Expr, Var, negation, select
from mdhcc.polyhedral.model.indices import maximum
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import Assign, Block, Break, If, Invoke, Local, Place, Reduce, Statement

_Side = Callable[[Scope], Block]


def walk_block(block: Block, scope: Scope) -> Block:
    """The same statements in the model's terms. The scope ends up with what is known after them."""
    result: Block = ()
    for position, statement in enumerate(block):
        if not isinstance(statement, Loop):
            result += _statement(statement, scope)
            continue
        model, rest = LoopModel(statement, scope, walk_block), block[position + 1 :]
        result += model.statements()
        if _needs_cases(rest, model.endings, scope):
            return result + _by_cases(rest, model.endings, replace(scope, copies=scope.copies * len(model.endings)))
    return result


def _needs_cases(block: Block, cases: Sequence[Case], scope: Scope) -> bool:
    """Whether loops may use the buffers that an earlier one has rotated."""
    if not cases or scope.copies * len(cases) > MAX_COPIES:
        return False
    return bool(find(block, Loop)) and not mentioned(block).isdisjoint(cases[0][1])


def _by_cases(block: Block, cases: Sequence[Case], scope: Scope) -> Block:
    (test, state), *others = cases

    def in_state(side: Scope) -> Block:
        return tuple(s for item in state.items() for s in side.learn(*item)) + walk_block(block, side)

    if not others:
        return in_state(scope)
    result = _fork(test, in_state, partial(_by_cases, block, others), assigned(block), scope)
    return result + scope.forget_all(state)


def _statement(statement: Statement, scope: Scope) -> Block:
    match statement:
        case Assign(target=Var() as variable):
            return _assignment(statement, variable, scope)
        case Assign() if scope.guessing:
            return ()
        case Assign(target=target, value=value):
            return (replace(statement, target=_place(target, scope), value=evaluate(value, scope)),)
        case If():
            return _branches(statement, scope)
        case Break() if not scope.guessing:
            scope.ledger.breaks.append((scope.position.nest[-1], dict(scope.known)))
        case Local():
            return (_local(statement, scope),)
        case Invoke(arguments=arguments, result=result):
            scope.ledger.calls.append(scope.position.nest)
            call = replace(statement, arguments=tuple(evaluate(argument, scope) for argument in arguments))
            return call, *(scope.forget(result) if result else ())
        case Reduce(targets=targets, operands=operands):
            update = replace(
                statement,
                targets=tuple(_place(target, scope) for target in targets),
                operands=tuple(evaluate(operand, scope) for operand in operands),
            )
            return update, *(s for target in targets if isinstance(target, Var) for s in scope.forget(target))
    return (statement,)


def _place(target: Expr, scope: Scope) -> Place:
    """A reference stands in for the element."""
    return reference(target, scope, writes=True) if isinstance(target, Memory) else target  # type: ignore[return-value]


def _assignment(statement: Assign, variable: Var, scope: Scope) -> Block:
    resolved = resolve(statement.value, scope)
    data = scope.data(resolved)
    value: Value
    prelude: Block = ()
    if variable.type == POINTER:
        value, prelude = _stabilised(address(resolved, scope), scope)
        value = replace(value, name=value.name if value.name != "pointer" else str(variable))
    elif variable.type.is_integer:
        value = lift(resolved, scope)
        if not (value.exact or scope.guessing) and scope.is_static(value.value):
            value = replace(value, exact=not within(value.value, variable.type, scope))
    else:
        value = data = scope.hoisted(data, str(variable))
    result = (*prelude, replace(statement, value=data))
    if not scope.can_keep(value) or not (isinstance(value, Integer | Address | Const) or _is_parameter(value, scope)):
        return result + scope.forget(variable, value)
    if isinstance(value, Address):
        scope.rely_on(value.base)
    scope.known[variable] = value
    return result


def _is_parameter(value: Value, scope: Scope) -> bool:
    return isinstance(value, Var) and value in scope.invariants.parameters


def _stabilised(place: Address, scope: Scope) -> tuple[Address, Block]:
    """A pointer stays in its array even if data say how far in."""
    counts = [scope.stabilised(count, "offset") for _, count in place.steps]
    steps = tuple((stride, count) for (stride, _), (count, _) in zip(place.steps, counts, strict=True))
    return replace(place, steps=steps), tuple(statement for _, taken in counts for statement in taken)


def _branches(statement: If, scope: Scope) -> Block:
    test = resolve(statement.condition, scope)
    if isinstance(test, Const):
        return walk_block(statement.then if test.value else statement.otherwise, scope)
    then, otherwise = partial(walk_block, statement.then), partial(walk_block, statement.otherwise)
    fork, *after = _fork(test, then, otherwise, assigned((statement,)), scope)
    return replace(fork, origin=statement.origin), *after


def _fork(test: Expr, first: _Side, second: _Side, changing: Set[Var], scope: Scope) -> Block:
    """An `If`, and the snapshots of the variables whose values are not known after it."""
    outside, sides = Outside(scope), (under(test, scope), under(negation(test), scope))
    result: Block = (If(scope.data(test), first(sides[0]), second(sides[1])),)
    changed = sorted(changing, key=lambda variable: variable.name)
    ends = {variable: [side.known.get(variable) for side in sides] for variable in changed}
    merged = {v: _merged(v, test, then, other, scope) for v, (then, other) in ends.items() if then or other}
    for variable in changed:
        scope.known.pop(variable, None)
    for variable, value in merged.items():
        if value and scope.can_keep(value) and outside.defines(expression_of(value)):
            scope.known[variable] = value
        else:
            result += scope.forget(variable)
    return result


def _merged(variable: Var, test: Expr, then: Value | None, otherwise: Value | None, scope: Scope) -> Value | None:
    """A variable's value after a branch, in terms of what was known before it."""
    if then is None or otherwise is None:
        return None
    if then == otherwise:
        return then
    if isinstance(then, Integer) and isinstance(otherwise, Integer):
        if on_indices := choice(test, scope):
            return either(on_indices, then, otherwise, scope)
        if then.assumptions or otherwise.assumptions:
            return None
    chosen = select(scope.data(test), as_expression(then, variable), as_expression(otherwise, variable))
    parameter = scope.hoisted(chosen, str(variable)) if scope.is_invariant(chosen) else None
    return value_of(parameter) if isinstance(parameter, Var) else None


def _local(statement: Local, scope: Scope) -> Local:
    def lifted(atom: Expr) -> Expr:
        return as_index(resolve(atom.operand, scope), scope) if isinstance(atom, Cast) else atom

    size = scope.domain.greatest(statement.size.map_children(lifted))
    if size is None and not scope.guessing:
        raise UnmodelledError(statement.origin, f"the size of array '{statement.array}' depends on data")
    variable = statement.base
    if scope.copies > 1:
        names, spelling = scope.ledger.names, str(statement.array)
        array = replace(statement.array, name=names.name(spelling))
        statement = replace(statement, array=array, base=names.variable(spelling, POINTER))
    scope.ledger.fixed.add(statement.base)
    # As if subscripted, so that the members of a struct stay one array.
    naming = scope.learn(variable, Address(statement.base, str(statement.array)).advanced(ZERO, ZERO))
    return replace(statement, size=maximum(size or 0, 0), body=naming + walk_block(statement.body, scope))
