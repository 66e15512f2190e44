"""The way from a region's dense notation to loops over its storage."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.polyhedral.analysis.combines import classified
from mdhcc.polyhedral.analysis.sites import Site, rewrite_loops
from mdhcc.polyhedral.model.dataflow import mentioned
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scop import Capture, Scop
from mdhcc.polyhedral.model.statements import Block, For
from mdhcc.polyhedral.sparse import assembly
from mdhcc.polyhedral.sparse.iteration import HashedError, Iteration
from mdhcc.polyhedral.sparse.notation import Notation
from mdhcc.polyhedral.sparse.orders import in_storage_order
from mdhcc.polyhedral.sparse.stores import check_uses, with_terms
from mdhcc.polyhedral.sparse.views import Views


def sparsify(scop: Scop) -> Scop:
    """Serial loops keep their order. Raises `SourceError` for a body that does not fit its clause."""
    notation = Notation(scop)
    check_uses(scop, notation)
    scop = with_terms(scop, notation)
    scop = replace(scop, body=in_storage_order(scop.body, Site.of(scop), notation), slots=())
    assemblies = tuple(assembly.planned(each, scop.body, notation) for each in scop.tensors if each.is_new)
    scop = _iterating(scop, notation, frozenset())
    body = assembly.assembling(scop.body, assemblies, notation)
    functions = tuple(each for each in assembly.CAPTURES if each.variable in mentioned(body))
    return replace(scop, inputs=scop.inputs + functions + _copies(scop), body=body, assemblies=assemblies)


def _copies(scop: Scop) -> tuple[Capture, ...]:
    """Like an operand's own variables, those of its copies are set before the body runs, on whichever target."""
    forms = (view.form for view in scop.views if view.form is not view.source)
    return tuple(Capture(variable, "0") for form in forms for variable in form.variables)


def _iterating(scop: Scop, notation: Notation, unhashed: frozenset[Element]) -> Scop:
    views = Views(scop.body, notation, unhashed)
    iteration = Iteration(notation, views)
    try:
        body = iteration.block(scop.body, Site.of(scop), {})
    except HashedError as error:
        return _iterating(scop, notation, unhashed.union(error.entries))

    def classify(loop: For, site: Site) -> Block:
        return (classified(loop, site, None, notation.names) if loop.counter in iteration.unclassified else loop,)

    return rewrite_loops(replace(scop, body=body, views=views.all()), classify)
