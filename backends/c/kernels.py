"""A lowered body as a function for one machine, and the test for that machine."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

from mdhcc.backends.c.outlining import Function, outline
from mdhcc.backends.c.scratch import place_locals
from mdhcc.backends.c.spelling import call, string_literal
from mdhcc.polyhedral.machine import THREADS, Machine
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.statements import Block


def feature_tests(machine: Machine) -> list[str]:
    return [call("__builtin_cpu_supports", string_literal(feature)) for feature in machine.features]


def as_kernel(body: Block, wanted: Set[Var]) -> Function:
    function = outline(place_locals(body), wanted)
    # Left out of the inputs, the number of threads is asked for only where it is read.
    return replace(function, inputs=tuple(variable for variable in function.inputs if variable != THREADS))
