"""`batch(i)`: independent iterations take each step together, so that products with a vector become ones of matrices.

    for (i) { double row[n]; for (j) row[j] = sum over k of A[i][k] * B[k][j]; for (j) use(row[j]); }

becomes

    shared for (batch) { double row[size][n]; for (i) for (j) row[i][j] = ...; for (i) for (j) use(row[i][j]); }
"""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby

from mdhcc.polyhedral.analysis.nesting import reuses_across
from mdhcc.polyhedral.analysis.privates import renamed_where_private
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.lockstep import fits_in_lanes
from mdhcc.polyhedral.machine import CACHE_BYTES, CACHE_LINE
from mdhcc.polyhedral.model.dataflow import assigned, live_before, mentioned
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.scalars import INDEX, TRUTH
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Local, SharedLoop, Workspace
from mdhcc.polyhedral.model.tables import Table
from mdhcc.polyhedral.nests import nest_at
from mdhcc.polyhedral.ragged import rows_of
from mdhcc.polyhedral.restructuring.effort import team_for
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, counters_in
from mdhcc.polyhedral.restructuring.tiles import covering

_FEWEST, _MOST = 24, 192
"""Iterations in a batch. The operand that they share is packed once for each batch."""


def has_products(loop: For, site: Site, setting: Setting) -> bool:
    """Whether scratch ties other statements to a nest that reads one matrix in every iteration."""
    _, body = _opened(loop.body)
    is_long = (loop.extent.value or _FEWEST) >= _FEWEST
    is_tied = len(nest_at(loop).loops) == 1 and len(body) > 1 and not rows_of(loop)
    return loop.combine is Combine.CONCATENATE and is_long and is_tied and any(reuses_across(s, loop) for s in body)


def batch(loop: For, site: Site, setting: Setting) -> Restructured:
    if loop.combine is not Combine.CONCATENATE:
        raise InapplicableError("its iterations are not independent")
    arrays, body = _opened(loop.body)
    body = renamed_where_private(body, site.inside(loop), assigned(body), setting.names)
    steps = [tuple(run) for _, run in groupby(body, lambda s: s if reuses_across(s, loop) else None)]
    if len(steps) < 2:
        raise InapplicableError("it holds no product besides other statements")
    number, threads, size, start, stop = map(setting.counter, (f"{loop.counter}.batch", "team", "size", "from", "to"))
    row = index(loop.counter) - start
    pitches = [covering(maximum(local.size, 1), CACHE_LINE) * CACHE_LINE for local in arrays]
    most = minimum(maximum(index(CACHE_BYTES) // 2 // sum(pitches, index(1)), _FEWEST), _MOST)
    tables = {
        variable: Table.over(str(variable), variable.type, [(row, most)], setting.names) for variable in _passed(steps)
    }

    block: Block = ()
    for position, step in enumerate(steps):
        step = substitute(step, {variable: table.element for variable, table in tables.items()})
        for local, pitch in zip(arrays, pitches, strict=True):
            step = _with_rows(step, local, row, pitch)
        own = replace(loop, start=index(start), stop=index(stop), body=step, typical=_FEWEST, spread=_MOST // _FEWEST)
        block += (substitute(own, {loop.counter: setting.namesake(loop.counter)}) if position else own,)
    inner = counters_in(block) - {each.counter for each in block if isinstance(each, For)}
    for table in tables.values():
        block = table.around(block)
    for local, pitch in zip(arrays, pitches, strict=True):
        block = (replace(local, size=pitch * most, body=block),)

    sizing = (
        Assign(threads, minimum(team_for((loop,), setting.machine), maximum(loop.extent // _FEWEST, 1))),
        Assign(size, maximum(covering(loop.extent, maximum(covering(loop.extent, most * threads), 1) * threads), 1)),
    )
    placing = Assign(start, loop.start + index(size) * number), Assign(stop, minimum(index(size) + start, loop.stop))
    team = SharedLoop(number, index(0), covering(loop.extent, size), placing + block, threads=index(threads))
    why = "its iterations take each step in batches, which makes matrix products of them"
    return Restructured((*sizing, Workspace((team,), setting.as_written((loop,)))), why, inner)


def _opened(block: Block) -> tuple[list[Local], Block]:
    """The arrays that the block declares, and its statements without the declarations."""
    arrays: list[Local] = []
    body: Block = ()
    for statement in block:
        if type(statement) is Local and not statement.optional:
            inner, statements = _opened(statement.body)
            arrays, body = [*arrays, statement, *inner], body + statements
        else:
            body += (statement,)
    return arrays, body


def _passed(steps: list[Block]) -> list[Var]:
    """The variables that carry a value from one step to a later one."""
    passed: set[Var] = set()
    for cut in range(1, len(steps)):
        passed |= assigned(sum(steps[:cut], ())) & live_before(sum(steps[cut:], ()))
    for variable in passed:
        if variable.type in (INDEX, TRUTH) or not fits_in_lanes(variable.type):
            raise InapplicableError(f"'{variable}' ties its statements together")
    return sorted(passed, key=lambda variable: variable.name)


def _with_rows(block: Block, local: Local, row: Poly, pitch: Poly) -> Block:
    own = [element for element in find(block, Element) if element.array == local.array]
    if any(e.base != local.base for e in own) or local.base in mentioned(substitute(block, dict.fromkeys(own, row))):
        raise InapplicableError(f"it takes the address of '{local.array}'")
    return rewrite(
        block,
        lambda e: (
            replace(e, offset=e.offset + row * pitch, subscripts=(row, *e.subscripts))
            if isinstance(e, Element) and e.array == local.array
            else e
        ),
    )
