"""A `Reduce` as plain statements."""

from __future__ import annotations

from mdhcc.polyhedral.model.dataflow import assigned, operands, statements
from mdhcc.polyhedral.model.expressions import Const, Expr, Var
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Reduce


def expand(reduce: Reduce, names: Names) -> Block:
    """An operand that is used once stays in place, where its product can fuse with the sum."""
    fold = reduce.operator.update
    temporaries = sorted(assigned(fold.body) - set(fold.state), key=lambda variable: variable.name)
    fresh = {variable: names.variable(str(variable), variable.type) for variable in temporaries}
    uses = [use for statement in statements(fold.body) for use in find(tuple(operands(statement)), Var)]
    single = len(fold.body) == 1 and isinstance(fold.body[0], Assign)
    before: list[Assign] = []
    values: list[Expr] = []
    for formal, value in zip(fold.operands, reduce.operands, strict=True):
        if formal in fresh or not (isinstance(value, Var | Const) or (single and uses.count(formal) == 1)):
            before.append(Assign(fresh.get(formal) or names.variable("operand", value.type), value))
            value = before[-1].target
        values.append(value)
    actual = dict(zip(fold.state + fold.operands, reduce.targets + tuple(values), strict=True))
    return (*before, *substitute(fold.body, fresh | actual))
