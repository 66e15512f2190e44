"""Chooses how a call on vectors is computed."""

from __future__ import annotations

from functools import partial

from mdhcc.backends.c.libm import elementary, exact, halves, narrow
from mdhcc.backends.c.libm.formulas import Sheet, Value
from mdhcc.backends.c.outlining import Function
from mdhcc.backends.c.simd.expressions import stem
from mdhcc.backends.ir import Lane, Lanes, vector_of
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.expressions import Call, Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign


def implementation(call: Call, machine: Machine, bit_identical: bool) -> tuple[Function, bool]:
    """A function for calls like this one, and whether it is short enough to inline."""
    parameters = tuple(Var(argument.type, f"x{n}") for n, argument in enumerate(call.arguments))
    from_libm = exact.FUNCTIONS if bit_identical else exact.FUNCTIONS | elementary.FUNCTIONS
    formula = halves.FUNCTIONS.get(call.function) or from_libm.get(stem(call))
    if call.function in narrow.FUNCTIONS:
        formula = partial(narrow.FUNCTIONS[call.function], call.type)
    if formula is None:
        return _lane_by_lane(call, parameters), call.arguments[0].type.kind is not Kind.FLOAT
    sheet = Sheet(machine.fused_multiply_add)
    result = formula(*(Value(sheet, parameter) for parameter in parameters))
    return Function(parameters, (result.variable,), tuple(sheet.statements)), stem(call) != "pow"


def _lane_by_lane(call: Call, parameters: tuple[Var, ...]) -> Function:
    vector, function = vector_of(call), call.function.removeprefix(elementary.LANE_BY_LANE)
    lanes = (
        Call(vector.element, function, tuple(Lane(vector_of(x).element, x, index(position)) for x in parameters))
        for position in range(vector.lanes)
    )
    result = Var(vector, "result")
    return Function(parameters, (result,), (Assign(result, Lanes(vector, tuple(lanes))),))
