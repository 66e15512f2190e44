"""Looks inside the user's combine functions: one that only adds, or keeps the better, gets that operator."""

from __future__ import annotations

from mdhcc.polyhedral.analysis.sites import Site, rewrite_blocks
from mdhcc.polyhedral.analysis.temporaries import forwarded
from mdhcc.polyhedral.analysis.updates import UpdateFinder
from mdhcc.polyhedral.model.dataflow import mentioned
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, Reduce


def open_functions(scop: Scop, names: Names) -> Scop:
    """A known operator has an identity, and perhaps commutes, which makes it cheaper to cut."""

    def each(block: Block, end: Site) -> Block:
        return tuple(new for s in block for new in (_opened(s, names) if isinstance(s, Reduce) else (s,)))

    return rewrite_blocks(scop, each)


def _opened(reduce: Reduce, names: Names) -> Block:
    fold = reduce.operator.update
    finder, end = UpdateFinder(set(fold.state)), Site(frozenset(), frozenset(), frozenset(fold.state))
    body = finder.converted(forwarded(fold.body, end), end)
    if finder.remains_in(body):
        return (reduce,)
    own = sorted((mentioned(body) | set(fold.operands)) - set(fold.state), key=lambda variable: variable.name)
    fresh = {variable: names.variable(str(variable), variable.type) for variable in own}
    arguments = (Assign(fresh[formal], value) for formal, value in zip(fold.operands, reduce.operands, strict=True))
    return (*arguments, *substitute(body, {**fresh, **dict(zip(fold.state, reduce.targets, strict=True))}))
