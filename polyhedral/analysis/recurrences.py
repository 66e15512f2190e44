"""Keeps in a variable what each iteration stores for the next one to load."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.effects import elements, may_alias
from mdhcc.polyhedral.analysis.sites import Site, rewrite_blocks
from mdhcc.polyhedral.analysis.temporaries import forwarded
from mdhcc.polyhedral.model.dataflow import assigned, live_before, loads, rewrite_statements, stores
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, Reduce


def carried_in_variables(loop: For, site: Site, names: Names) -> tuple[Block, For]:
    """`for (i) a[i] = a[i - 1] + x[i];` becomes `t = a[0];` and `for (i) { t = t + x[i]; a[i] = t; }`.

    The first may run only if the loop is not empty. The loop has no `break`, and stores to an array at no other
    subscripts than in one iteration: the caller has yet to rule out that different iterations meet.
    """
    entry: Block = ()
    loaded = set(loads(loop.body))
    for element in dict.fromkeys(stores(loop.body)):
        previous = substitute(element, {loop.counter: index(loop.counter) - 1})
        if previous != element and previous in loaded and _is_handed_on(element, previous, loop, site):
            carried = replace(names.variable(str(element.array), element.type), spelling=str(element))
            if body := _carrying(loop, element, previous, carried, names):
                entry += (Assign(carried, substitute(previous, {loop.counter: loop.start})),)
                tidied = rewrite_blocks(Scop.around((replace(loop, body=body),), site.live, site.twins), forwarded)
                loop = find(tidied.body, For)[0]
                loaded = set(loads(loop.body))
    return entry, loop


def _is_handed_on(element: Element, previous: Element, loop: For, site: Site) -> bool:
    if element.variables & assigned(loop.body) or len(find(element, Element)) > 1:
        return False
    if any(element in update.targets for update in find(loop, Reduce)) or previous in stores(loop.body):
        return False
    if not any(access.place == previous and access.path == (loop,) for access in Dependences(loop, site).accesses):
        return False
    others = [other for other in elements(loop.body) if other not in (element, previous)]
    overwritten = any(may_alias(other, previous, site.twins) for other in others if other in stores(loop.body))
    distinct = element.array == previous.array and any(
        (a - b).value for a, b in zip(element.subscripts, previous.subscripts, strict=True)
    )
    return distinct and not overwritten and not any(may_alias(other, element, site.twins) for other in others)


def _carrying(loop: For, element: Element, previous: Element, carried: Var, names: Names) -> Block | None:
    """None unless every iteration stores the element."""
    old, current = (names.variable(str(element.array), element.type) for _ in range(2))

    def rule(statement: Any) -> Any:
        if isinstance(statement, Assign) and statement.target == current:
            return replace(statement, target=carried), Assign(current, carried)
        return statement

    body = substitute(loop.body, {element: current, previous: old})
    if carried in live_before(body := rewrite_statements(body, rule), {carried}):
        return None
    loaded = (Assign(current, element),) if current in live_before(body) else ()
    return (*loaded, Assign(old, carried), *body, Assign(element, carried))
