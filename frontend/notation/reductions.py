"""The state of a reduction: how it starts, and how a value joins it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mdhcc.frontend.notation import ufuncs
from mdhcc.frontend.notation.evaluation import evaluate
from mdhcc.frontend.notation.formulas import Formula
from mdhcc.frontend.notation.numbers import BOOL, Value, converted, literal
from mdhcc.polyhedral.analysis import operators
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, binary, select
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.signatures import DType
from mdhcc.polyhedral.model.statements import Assign, Block, Fold, Reduce

_UFUNCS = {"+": "add", "*": "multiply", "&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor"}


@dataclass(frozen=True)
class Accumulator:
    start: Block
    update: Block
    state: list[Value]


def accumulator(operator: str | Formula, values: Sequence[Value], names: Names) -> Accumulator:
    """A built-in operator takes each value by itself. Raises `TypeError`."""
    if isinstance(operator, Formula):
        return _of_function(operator, _widened(operator, values), names)
    state = _fresh(values, "total", names)
    variables, operands = _variables(state), _fresh(values, "term", names)
    updated = [part for pair in zip(state, operands, strict=True) for part in _joined(operator, *pair)]
    start = tuple(map(Assign, variables, _parts([_identity(operator, each.dtype) for each in state])))
    is_crossed = any(part.variables & {*variables} - {own} for own, part in zip(variables, updated, strict=True))
    update = _assigning(variables, updated, names) if is_crossed else tuple(map(Assign, variables, updated))
    return Accumulator(start, (*map(Assign, _variables(operands), _parts(values)), *update), state)


def _joined(operator: str, state: Value, operand: Value) -> tuple[Expr, ...]:
    """Sums of `float16` stay `float`s until they are stored."""
    parts = None
    if operator in _UFUNCS and state.dtype.kind != "V":
        parts = ufuncs.applied(_UFUNCS[operator], [state, operand])
    elif state.dtype.kind in "biuf":
        is_better = binary(Op.LESS if operator == "min" else Op.GREATER, operand.only, state.only)
        parts = (select(is_better, operand.only, state.only),)
    if parts is None:
        raise TypeError(f"the operator {operator!r} cannot combine values of {state.dtype}")
    return parts


def _identity(operator: str, dtype: DType) -> Value:
    if operator in ("min", "max", "&") and dtype == BOOL:
        return literal(operator != "max", dtype)
    if operator in ("min", "max"):
        least, greatest = (-math.inf, math.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return literal(greatest if operator == "min" else least, dtype)
    return literal(~np.zeros((), dtype) if operator == "&" else int(operator == "*"), dtype)


def _widened(formula: Formula, values: Sequence[Value]) -> Sequence[Value]:
    """To the types that hold what the operator makes of them: `numpy.hypot` reduces integers as floats."""
    _, results = evaluate(formula, [*values, *values], Names("w"))
    pairs = [(value.dtype, result.dtype) for value, result in zip(values, results, strict=True)]
    dtypes = [own if np.can_cast(made, own) else np.result_type(own, made) for own, made in pairs]
    if dtypes == [value.dtype for value in values]:
        return values
    return _widened(formula, [*map(converted, values, dtypes)])


def _of_function(formula: Formula, values: Sequence[Value], names: Names) -> Accumulator:
    """With no identity, the state is a partial result, which knows whether it holds anything."""
    state, left, right = (_fresh(values, hint, names) for hint in ("total", "state", "operand"))
    body, results = evaluate(formula, [*left, *right], names)
    results = [converted(result, each.dtype) for result, each in zip(results, left, strict=True)]
    body += _assigning(_variables(left), _parts(results), names)
    operator = operators.gathering(operators.function("f", Fold(_variables(left), _variables(right), body)))
    targets = (*_variables(state), names.variable("seen", operator.start[-1].type))
    return Accumulator(tuple(map(Assign, targets, operator.start)), (Reduce(targets, _parts(values), operator),), state)


def _assigning(targets: Sequence[Var], values: Sequence[Expr], names: Names) -> Block:
    """All at once."""
    held = [names.variable("next", value.type) for value in values]
    return *map(Assign, held, values), *map(Assign, targets, held)


def _fresh(values: Sequence[Value], hint: str, names: Names) -> list[Value]:
    return [Value(each.dtype, tuple(names.variable(hint, part.type) for part in each.parts)) for each in values]


def _parts(values: Sequence[Value]) -> tuple[Expr, ...]:
    return tuple(part for value in values for part in value.parts)


def _variables(values: Sequence[Value]) -> tuple[Var, ...]:
    return tuple(part for part in _parts(values) if isinstance(part, Var))
