"""However a sequence of operands is cut, gathering and merging the parts gives the serial answer."""

import itertools
import random

import pytest

from mdhcc.polyhedral.analysis import operators
from mdhcc.polyhedral.model.expressions import Op, binary
from mdhcc.polyhedral.model.scalars import FLOAT32, FLOAT64, INT8, INT32, UINT8, Kind
from mdhcc.polyhedral.model.statements import Assign, Fold
from tests.analysis.interpreter import AWKWARD, fold, typed


def _composition():
    """Of the maps x -> a*x + b, which does not commute."""
    (a, b), (c, d) = operators.formals("state", [INT32] * 2), operators.formals("operand", [INT32] * 2)
    body = (Assign(b, binary(Op.ADD, binary(Op.MULTIPLY, b, c), d)), Assign(a, binary(Op.MULTIPLY, a, c)))
    return operators.function("compose", Fold((a, b), (c, d), body))


OPERATORS = {
    **{f"int8 {op}": operators.arithmetic(Op(op), INT8, INT8) for op in "+*&|^"},
    **{f"uint8 {op}": operators.logical(op, UINT8) for op in (Op.AND, Op.OR)},
    "float +": operators.arithmetic(Op.ADD, FLOAT32, FLOAT32),
    "float + double": operators.arithmetic(Op.ADD, FLOAT32, FLOAT64),
    "last": operators.last(FLOAT32),
    "function": _composition(),
    **{
        f"{key} {'if' if holds else 'unless'} {op} with {len(others)}": operators.extreme(
            operators.Preference(Op(op), holds), [key, *others], one_zero=False
        )
        for key, holds in ((INT8, True), (FLOAT32, True), (FLOAT32, False))
        for op in ("<", "<=", ">", ">=")
        for others in ([], [INT32])
    },
}


def _values(variables, generator):
    pools = (AWKWARD if variable.type.kind is Kind.FLOAT else (-128, 0, 0, 1, 6, 127) for variable in variables)
    return [typed(generator.choice(pool), variable.type) for pool, variable in zip(pools, variables, strict=True)]


def _folded(step, state, sequence):
    for operands in sequence:
        state = fold(step, state, operands)
    return state


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_any_cut_gives_the_serial_answer(operator):
    generator = random.Random(1)
    for _ in range(150):
        state = _values(operator.update.state, generator)
        sequence = [_values(operator.update.operands, generator) for _ in range(generator.randrange(6))]
        expected = _folded(operator.update, state, sequence)
        if operator.commutative:
            generator.shuffle(sequence)
        cuts = [0, *sorted(generator.choices(range(len(sequence) + 1), k=2)), len(sequence)]
        start = [field.value for field in operator.start]
        parts = [_folded(operator.gather, start, sequence[a:b]) for a, b in itertools.pairwise(cuts)]
        assert repr(_folded(operator.merge, state, parts)) == repr(expected), (state, sequence, cuts)
        joined = _folded(operator.join, parts[0], [_folded(operator.join, parts[1], parts[2:])])
        assert repr(fold(operator.merge, state, joined)) == repr(expected), (state, sequence, cuts)
