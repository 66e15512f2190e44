"""`collapse(x)`: a loop and the short ones inside become one, where together they run along contiguous memory.

for (x < n) for (c < 3) b[x][c] = a[x][c] + a[x + 1][c];    becomes    for (x < 3 * n) b[x] = a[x] + a[x + 3];
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mdhcc.polyhedral.analysis.effects import elements, is_plain
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.interiors import edges
from mdhcc.polyhedral.machine import CACHE_LINE
from mdhcc.polyhedral.model.dataflow import stores
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import map_nodes
from mdhcc.polyhedral.model.statements import Combine, For
from mdhcc.polyhedral.nests import nest_at
from mdhcc.polyhedral.restructuring.row_loops import require_independent, trimmed
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting

_SHORT_ROW = 4 * CACHE_LINE


def has_short_rows(loop: For, site: Site, setting: Setting) -> bool:
    """Whether the innermost of its perfectly nested loops would leave many lanes idle."""
    if loop.combine is not Combine.CONCATENATE or any(outer.combine is Combine.REDUCE for outer in site.loops):
        return False
    *outer, last = nest_at(loop).outer
    if not outer or not is_plain(last.body) or any(inner.extent.value is None for inner in (*outer, last)[1:]):
        return False
    length = last.extent.constant * max((each.type.size for each in stores(last.body)), default=0)
    return length < _SHORT_ROW and length % CACHE_LINE != 0


def collapse(loop: For, site: Site, setting: Setting) -> Restructured:
    inner = nest_at(loop).outer[1:]
    if not inner or any((each.extent.value or 0) < 1 or each.start.value is None for each in inner):
        raise InapplicableError("it does not hold just loops with constant bounds")
    main = trimmed(loop)
    rest = edges(loop, main.start, main.stop, setting.names)
    names = ", ".join(str(each.counter) for each in inner)
    return Restructured((_collapsed(main), *rest), f"with {names}, it runs along contiguous memory")


def _collapsed(loop: For) -> For:
    require_independent(loop)
    match loop.body:
        case (For() as inner,):
            return _joined(loop, _collapsed(inner))
    if not is_plain(loop.body):
        raise InapplicableError("its body has more than assignments and conditions")
    return loop


def _joined(outer: For, inner: For) -> For:
    """The new counter is `length * outer + inner - inner.start`. Subscripts stay within their dimensions."""
    length, counters = inner.extent.constant, {outer.counter, inner.counter}
    flat = index(outer.counter)
    exactly: dict[Var, Expr] = {outer.counter: flat // length, inner.counter: inner.start + flat % length}
    for element in elements(inner.body):
        if element.variables & counters and substitute(element, exactly).offset.slope(outer.counter) != index(
            element.type.size
        ):
            raise InapplicableError(f"'{element}' does not run along contiguous memory")

    def visit(node: Any) -> Any:
        if isinstance(node, Var) and node in counters:
            raise InapplicableError(f"it uses '{node}' other than in subscripts")
        return substitute(node, exactly) if isinstance(node, Element) else node.map_children(visit)

    whole = outer.whole and (outer.whole[0] * length, outer.whole[1] * length)
    start, stop, typical = outer.start * length, outer.stop * length, outer.typical and outer.typical * length
    body = map_nodes(inner.body, visit)
    return replace(outer, start=start, stop=stop, body=body, whole=whole, typical=typical, as_written=None)
