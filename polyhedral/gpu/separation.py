"""Takes the arrays of unknown reach to overlap no other. The survey finds their ends anyway, and so can test that."""

from __future__ import annotations

from dataclasses import replace
from itertools import product
from typing import Any

from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.machine import GENERIC
from mdhcc.polyhedral.model.dataflow import stores
from mdhcc.polyhedral.model.memory import Array, Element, Storage, may_overlap
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Combine, For
from mdhcc.polyhedral.restructuring.setting import Setting

ApartPairs = frozenset[frozenset[Array]]
"""Arrays that are taken not to overlap, which a run then has to test."""


def separate(scop: Scop) -> tuple[Scop, ApartPairs]:
    """Also gives the arrays that must then lie apart. Where no loop is serial, there is nothing to gain."""
    written, touched = ({element.array for element in found(scop.body)} for found in (stores, elements))
    doubts = [pair for pair in product(written, touched) if len({*pair}) == 2 and may_overlap(*pair, frozenset())]
    if not doubts or all(loop.combine is not Combine.SERIAL for loop in find(scop.body, For)):
        return scop, frozenset()

    def rule(node: Any) -> Any:
        return replace(node, array=_known(node.array)) if isinstance(node, Element) else node

    hulls = tuple(replace(hull, array=_known(hull.array)) for hull in scop.hulls)
    scop = replace(scop, body=rewrite(scop.body, rule), hulls=hulls)
    body = Setting(scop, GENERIC, tag="u").reclassified(scop.body, Site.of(scop))
    return replace(scop, body=body), frozenset(frozenset(map(_known, pair)) for pair in doubts)


def _known(array: Array) -> Array:
    return replace(array, storage=Storage.SHARED) if array.storage is Storage.UNKNOWN else array
