"""How the user's variables get to generated code, and back."""

from __future__ import annotations

from collections.abc import Sequence

from mdhcc.backends.c.expressions import variable_name
from mdhcc.backends.c.spelling import Loose, call, cast, scalar_type, string_literal
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.scop import Capture, Scop


def call_site(scop: Scop, name: str) -> str:
    stale = string_literal("this differs from what mdhcc saw: translate the source again")
    facts = [call("_Static_assert", fact, stale) for fact in scop.facts]
    return exchange(name, scop.inputs, call(name, "&mdh_values"), scop.outputs, facts)


def exchange(
    struct: str, inputs: Sequence[Capture], test: str, outputs: Sequence[Capture], before: Sequence[str] = ()
) -> str:
    """An expression that fills `mdh_values`, has the value of the `test`, and if that holds takes the outputs.

    Values travel in a struct: one that the user has not set yet may be copied, but may not be an argument.
    """

    def field(variable: Var) -> str:
        return f"mdh_values.{variable_name(variable)}"

    filling = [f"{field(c.variable)} = {cast(scalar_type(c.variable.type), Loose(c.text))}" for c in inputs]
    taking = [f"({c.text}) = {'(void *)' * (c.variable.type == POINTER)}{field(c.variable)}" for c in outputs]
    result = f"{test} && ({', '.join(taking)}, 1)" if taking else test
    return f"__extension__({{ {'; '.join([*before, f'struct {struct} mdh_values', *filling, result])}; }})"
