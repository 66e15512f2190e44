"""Reads the new values of some variables, as expressions in their old values, as reductions."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import Any

from mdhcc.polyhedral.analysis import operators
from mdhcc.polyhedral.model.expressions import (
    MIRRORED,
    ORDERINGS,
    TRUE,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Unary,
    UnaryOp,
    Var,
    all_of,
    any_of,
    binary,
    negation,
    operands_of,
    select,
)
from mdhcc.polyhedral.model.indices import Poly, convert
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.scalars import INDEX, TRUTH, Kind, Scalar
from mdhcc.polyhedral.model.statements import Block, If, Reduce

Updates = Mapping[Var, Expr]


def as_reductions(updates: Updates) -> Block | None:
    """`Reduce` statements, under conditions or not, that compute the same bits. None if there are none."""
    return _match(
        {state: rewrite(value, lambda node: _plainer(node, updates.keys())) for state, value in updates.items()}
    )


def unwidened(expr: Expr) -> Expr:
    """Without the conversions that keep every value."""
    match expr:
        case Cast(operand=operand) if _holds(expr.type, operand.type):
            return unwidened(operand)
        case Poly(atom=Cast() as atom):
            return unwidened(atom)
    return expr


def _holds(wide: Scalar, narrow: Scalar) -> bool:
    if wide.kind is narrow.kind:
        return wide.size >= narrow.size
    return narrow == TRUTH or (
        narrow.is_integer and (wide == INDEX or (wide.kind is Kind.SIGNED and wide.size > narrow.size))
    )


def _plainer(node: Any, state: Set[Var]) -> Any:
    """Undo C's promotions around the state."""
    if not node.variables & state:
        return node
    match node:
        case Cast(operand=Select(condition=condition, then=then, otherwise=otherwise)) if node.type != INDEX:
            return select(condition, *(_narrowed(side, node.type, state) for side in (then, otherwise)))
        case Cast(operand=operand) if node.type != INDEX:
            return convert(unwidened(operand), node.type)
        case Binary(op=Op.NOT_EQUAL | Op.EQUAL, left=left, right=Const(value=0)) if unwidened(left).type == TRUTH:
            return unwidened(left) if node.op is Op.NOT_EQUAL else negation(unwidened(left))
        case Select(condition=condition, then=then, otherwise=otherwise) if condition.variables & state:
            return _short_circuit(condition, then, otherwise) or node
    return node


def _short_circuit(condition: Expr, then: Expr, otherwise: Expr) -> Expr | None:
    """An `&&` or `||` whose right side needs statements reaches the model as a choice."""
    for first, rest, decided in ((condition, then, otherwise), (negation(condition), otherwise, then)):
        if isinstance(decided, Const) and decided.value in (0, 1) and (second := unwidened(rest)).type == TRUTH:
            return convert(any_of(negation(first), second) if decided.value else all_of(first, second), rest.type)
    return None


def _narrowed(value: Expr, target: Scalar, state: Set[Var]) -> Expr:
    narrowed: Expr = _plainer(convert(unwidened(value), target), state)
    return narrowed


def _match(updates: Updates) -> Block | None:
    updates = {variable: value for variable, value in updates.items() if value != variable}
    state = updates.keys()
    changes = {variable: _change(variable, value) for variable, value in updates.items()}
    conditions = list(dict.fromkeys(condition for condition, _ in changes.values()))
    if len(conditions) == 1 and conditions != [TRUE]:
        return _guarded(conditions[0], {variable: value for variable, (_, value) in changes.items()})
    for value in updates.values():
        if isinstance(value, Select) and not value.condition.variables & state:
            return _branches(value.condition, updates)
    if len(updates) == 1:
        ((variable, value),) = updates.items()
        return _library(variable, value) or _logical(variable, value) or _arithmetic(variable, value)
    if any(value.variables & state - {variable} for variable, value in updates.items()):
        return None
    parts = [_match({variable: updates[variable]}) for variable in changes]
    return None if None in parts else tuple(statement for part in parts for statement in part or ())


def _change(state: Var, value: Expr) -> tuple[Expr, Expr]:
    """The condition under which the state changes, and its value then."""
    choice = value.atom if isinstance(value, Poly) else value
    if isinstance(choice, Select):
        kept = convert(state, state.type)
        if kept in (choice.then, choice.otherwise):
            changes = choice.condition if choice.otherwise == kept else negation(choice.condition)
            further, new = _change(state, choice.then if choice.otherwise == kept else choice.otherwise)
            return all_of(changes, further), new
    return TRUE, value


def _branches(condition: Expr, updates: Updates) -> Block | None:
    def side(taken: bool) -> Block | None:
        return _match({variable: _assuming(value, condition, taken) for variable, value in updates.items()})

    then = side(True)
    otherwise = None if then is None else side(False)
    return None if then is None or otherwise is None else (If(condition, then, otherwise),)


def _assuming(value: Expr, condition: Expr, holds: bool) -> Expr:
    if isinstance(value, Select) and value.condition == condition:
        return value.then if holds else value.otherwise
    return value


def _guarded(condition: Expr, values: Updates) -> Block | None:
    parts = operands_of(Op.AND, condition)
    on_state = [part for part in parts if part.variables & values.keys()]
    if len(on_state) > 1:
        return None
    block = _extreme(on_state[0], values) if on_state else _match(values)
    others = all_of(*(part for part in parts if part not in on_state))
    return block if block is None or others == TRUE else (If(others, block),)


def _extreme(condition: Expr, values: Updates) -> Block | None:
    comparison = condition.operand if isinstance(condition, Unary) else condition
    if not isinstance(comparison, Binary) or comparison.op not in ORDERINGS:
        return None
    if any(value.variables & values.keys() for value in values.values()):
        return None
    left, right = unwidened(comparison.left), unwidened(comparison.right)
    op, key, candidate = (comparison.op, right, left) if right in values else (MIRRORED[comparison.op], left, right)
    if not isinstance(key, Var) or key not in values or not _holds(key.type, candidate.type):
        return None
    if unwidened(values[key]) != candidate or not (key.type.is_integer or key.type.kind is Kind.FLOAT):
        return None
    targets = (key, *(variable for variable in values if variable != key))
    preference = operators.Preference(op, holds=comparison is condition)
    operator = operators.extreme(preference, [t.type for t in targets], one_zero=_is_never_minus_zero(candidate))
    return (Reduce(targets, tuple(values[target] for target in targets), operator),)


def _is_never_minus_zero(value: Expr) -> bool:
    match value:
        case Call(function="fabs" | "fabsf" | "fabsl"):
            return True
        case Cast(operand=operand):
            return operand.type.kind is not Kind.FLOAT
        case Binary(op=Op.MULTIPLY, left=left, right=right):
            return left == right
        case Binary(op=Op.ADD, left=left, right=right):
            return _is_never_minus_zero(left) and _is_never_minus_zero(right)
    return False


def _library(state: Var, value: Expr) -> Block | None:
    call = value.operand if isinstance(value, Cast) and value.type == state.type else value
    if not isinstance(call, Call) or state.type.kind is not Kind.FLOAT or not _holds(call.type, state.type):
        return None
    others = [argument for argument in call.arguments if state not in argument.variables]
    if len(others) + 1 != len(call.arguments):
        return None
    suffix = operators.FLOAT_SUFFIXES[state.type.size]
    if call.function[:4] in ("fmin", "fmax") and len(call.function) <= len("fminf"):
        # Rounding keeps the order, so a wider operand may be rounded first.
        operator = operators.library_extreme(call.function[:4] + suffix, state.type)
        own = next(unwidened(argument) for argument in call.arguments if argument not in others)
        before = () if own == state else _library(state, own)
        if before is not None and all(update.operator == operator for update in find(before, Reduce)):
            return (*before, Reduce((state,), (convert(unwidened(others[0]), state.type),), operator))
    if call.function == "fma" + suffix and call.arguments[-1] == state:
        return (Reduce((state,), tuple(others), operators.fused_sum(call.function, state.type)),)
    return None


def _logical(state: Var, value: Expr) -> Block | None:
    match value:
        case Cast(operand=Binary(op=Op.AND | Op.OR as op) as chain):
            parts = operands_of(op, chain)
        case Cast(operand=Binary(op=Op.NOT_EQUAL, left=Binary(op=Op.BIT_OR) as bits, right=Const(value=0) as zero)):
            op, parts = Op.OR, [binary(Op.NOT_EQUAL, part, zero) for part in operands_of(Op.BIT_OR, bits)]
        case _:
            return None
    match [part for part in parts if state in part.variables]:
        case [Binary(op=Op.NOT_EQUAL, left=left, right=Const(value=0)) as own] if unwidened(left) == state:
            operand = (all_of if op is Op.AND else any_of)(*(part for part in parts if part != own))
            return (Reduce((state,), (convert(operand, state.type),), operators.logical(op, state.type)),)
    return None


def _arithmetic(state: Var, value: Expr) -> Block | None:
    steps = _steps(state, value)
    if not steps or len({op for op, _ in steps}) > 1:
        return None
    if state.type.is_integer:  # Wrapping commutes with each of these operators.
        steps = [(op, convert(unwidened(operand), state.type)) for op, operand in steps]
    op, wide = steps[0][0], tuple(operand for _, operand in steps if operand.type != state.type)
    narrow = (operand for _, operand in steps if operand.type == state.type)
    block: Block = tuple(Reduce((state,), (e,), operators.arithmetic(op, state.type, state.type)) for e in narrow)
    if not wide:
        return block
    casts = (cast for cast in find(value, Cast) if state in cast.variables)
    roundings = [cast for cast in casts if cast.type.size < cast.operand.type.size]
    if roundings != [value] or len({operand.type for operand in wide}) > 1:
        return None
    # With one rounding, which comes last, the wide steps follow the others.
    return (*block, Reduce((state,), wide, operators.arithmetic(op, state.type, wide[0].type, len(wide))))


def _steps(state: Var, value: Expr) -> list[tuple[Op, Expr]] | None:
    """The operations that lead from the state to the value, in their order."""
    alike = value.type.is_integer if state.type.is_integer else value.type.kind is state.type.kind
    if not alike or value.type.size < state.type.size or value.type.kind in (Kind.INDEX, Kind.POINTER, Kind.TRUTH):
        return None
    match value:
        case Var():
            return [] if value == state else None
        case Cast(operand=operand):
            return _steps(state, operand)
        case Binary(op=Op.SUBTRACT, left=inner, right=operand):
            op, operand = Op.ADD, _negated(operand)
        case Binary(op=Op.ADD | Op.MULTIPLY | Op.BIT_AND | Op.BIT_OR | Op.BIT_XOR as op, left=inner, right=operand):
            if state in operand.variables:
                inner, operand = operand, inner
        case _:
            return None
    before = None if state in operand.variables else _steps(state, inner)
    return None if before is None else [*before, (op, operand)]


def _negated(value: Expr) -> Expr:
    """A product stays a product, for the sake of multiply-adds."""
    if isinstance(value, Binary) and value.op is Op.MULTIPLY and value.type.kind is Kind.FLOAT:
        return binary(Op.MULTIPLY, _negated(value.left), value.right)
    return Unary(value.type, UnaryOp.NEGATE, value)
