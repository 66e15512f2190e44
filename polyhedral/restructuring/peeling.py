"""Takes the first iteration out of a loop that treats it specially, as in `y[i] = (i ? y[i - 1] : 0) + x[i]`."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.analysis.affine import limited
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import breaks_out, rewrite_statements
from mdhcc.polyhedral.model.expressions import COMPARISONS, FALSE, TRUE, Binary, Expr, negation
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, For, If, Statement, guarded


def peeled(loop: For, site: Site) -> tuple[Block, For]:
    """The first iteration, for a loop that is not empty, and the others. Or nothing and the loop, if that is no use."""
    tests = dict.fromkeys(test for test in find(loop.body, Binary) if test.op in COMPARISONS)
    static = [test for test in tests if loop.counter in test.variables and site.inside(loop).is_static(test)]
    if not static or breaks_out(loop.body) or not site.is_static(loop.start) or not site.is_static(loop.stop):
        return (), loop
    rest = replace(loop, start=loop.start + 1)
    dependences, decided = Dependences(rest, site), dict[Expr, Expr]()
    with limited():
        for condition in static:
            for case, value in ((condition, FALSE), (negation(condition), TRUE)):
                if dependences.domain((rest, case)).points.is_empty():
                    decided[condition] = value
    if not decided:
        return (), loop
    first, body = substitute(loop.body, {loop.counter: loop.start}), substitute(loop.body, decided)
    return rewrite_statements(first, _settled), replace(rest, body=rewrite_statements(body, _settled))


def _settled(statement: Statement) -> Statement | Block:
    return guarded(statement.condition, statement.then, statement.otherwise) if isinstance(statement, If) else statement
