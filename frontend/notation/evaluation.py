"""A formula as statements, with the types that NumPy would give each step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mdhcc.frontend.notation import ufuncs
from mdhcc.frontend.notation.formulas import Formula, Step, constant_of
from mdhcc.frontend.notation.numbers import BOOL, Value, converted, leaves, literal, number, real_of, rounded, truth
from mdhcc.polyhedral.model.expressions import Cast, Const, Expr, Var, select
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import TRUTH
from mdhcc.polyhedral.model.signatures import DType
from mdhcc.polyhedral.model.statements import Assign, Block

_Operand = Value | int | float | complex
"""A Python number takes the type of what it meets."""


def evaluate(formula: Formula, arguments: Sequence[Value], names: Names) -> tuple[Block, list[Value]]:
    """Raises `TypeError`."""
    evaluation = _Evaluation(names)
    values: list[_Operand] = [*map(evaluation.named, arguments)]
    for step in formula.steps:
        values.append(evaluation.step(step, [values[each] for each in step.operands]))
    results = [_typed(values[each]) for each in formula.results]
    return tuple(evaluation.statements), results


class _Evaluation:
    def __init__(self, names: Names) -> None:
        self._names, self.statements = names, list[Assign]()

    def named(self, value: Value) -> Value:
        return Value(value.dtype, tuple(map(self._named, value.parts)))

    def _named(self, part: Expr) -> Expr:
        """A comparison stays where it is used, so that analysis sees what it selects."""
        is_truth = isinstance(part, Cast) and part.operand.type == TRUTH
        if isinstance(part, Var | Const) or (is_truth and len(part.variables) <= 4):
            return part
        variable = self._names.variable("value", part.type)
        self.statements.append(Assign(variable, part))
        return variable

    def step(self, step: Step, operands: list[_Operand]) -> _Operand:
        match step.operation:
            case "constant":
                value: np.generic | complex = constant_of(step)
                return literal(value, value.dtype) if isinstance(value, np.generic) else value
            case "astype":
                return self.named(_as(operands[0], np.dtype(step.detail)))
            case "where":
                condition, dtype = truth(_typed(operands[0])), _common(operands[1:])
                sides = (_as(each, dtype).parts for each in operands[1:])
                return self.named(Value(dtype, tuple(select(condition, *pair) for pair in zip(*sides, strict=True))))
            case "real" | "imag":
                whole = _typed(operands[0])
                parts = (*whole.parts, number(whole.parts[0].type, 0))
                return Value(real_of(whole.dtype), (parts[step.operation == "imag"],))
            case "field":
                return _field(_typed(operands[0]), step.detail)
            case "struct":
                fields = [*map(_typed, operands)]
                dtype = np.dtype([(n, each.dtype) for n, each in zip(step.detail, fields, strict=True)], align=True)
                return Value(dtype, tuple(part for each in fields for part in each.parts))
        return self._ufunc(step.operation, operands)

    def _ufunc(self, name: str, operands: list[_Operand]) -> Value:
        if name in ufuncs.COMPARISONS and any(map(_is_beyond, operands, reversed(operands))):
            stand_ins = (0 if isinstance(each, Value) else each for each in operands)
            return literal(getattr(np, name)(*stand_ins), BOOL)
        given = [each.dtype if isinstance(each, Value) else type(each) for each in operands]
        listed = " and ".join(str(getattr(each, "__name__", each)) for each in given)
        lacking = TypeError(f"a scalar function cannot use numpy.{name} on {listed}")
        ufunc: Any = getattr(np, name, None)
        try:
            *taken, result = ufunc.resolve_dtypes((*given, None))
        except (TypeError, AttributeError):
            raise lacking from None
        values = [self.named(_as(each, dtype)) for each, dtype in zip(operands, taken, strict=True)]
        parts = None if any(dtype.kind == "V" for dtype in taken) else ufuncs.applied(name, values)
        if parts is None:
            raise lacking
        return self.named(Value(result, tuple(rounded(real_of(result), part) for part in parts)))


def _is_beyond(constant: _Operand, other: _Operand) -> bool:
    """Whether a Python integer lies outside the other's type, so that all values of that compare with it alike."""
    if not (isinstance(constant, int) and isinstance(other, Value) and other.dtype.kind in "iu"):
        return False
    return not np.iinfo(other.dtype).min <= constant <= np.iinfo(other.dtype).max


def _typed(operand: _Operand) -> Value:
    return operand if isinstance(operand, Value) else literal(operand, np.asarray(operand).dtype)


def _as(operand: _Operand, dtype: DType) -> Value:
    return converted(operand, dtype) if isinstance(operand, Value) else literal(operand, dtype)


def _common(operands: Sequence[_Operand]) -> DType:
    structs = [each.dtype for each in operands if isinstance(each, Value) and each.dtype.kind == "V"]
    return structs[0] if structs else np.result_type(*(e.dtype if isinstance(e, Value) else e for e in operands))


def _field(whole: Value, key: str | int) -> Value:
    dtype = whole.dtype
    if dtype.subdtype and isinstance(key, int) and -dtype.shape[0] <= key < dtype.shape[0]:
        members = [np.dtype((dtype.base, dtype.shape[1:]))] * dtype.shape[0]
        position = key % len(members)
    elif dtype.names and key in dtype.names:
        members, position = [dtype[name] for name in dtype.names], dtype.names.index(key)
    else:
        raise TypeError(f"an element of {dtype} has no field {key!r}")
    counts = [sum(1 for _ in leaves(member)) for member in members]
    return Value(members[position], whole.parts[sum(counts[:position]) :][: counts[position]])
