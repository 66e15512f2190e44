"""`tabulate(x)`: a value that neighbouring iterations each compute is computed once, into a table that they read.

    for (x) b[x] = f(a[2 * x - 1]) + f(a[2 * x]) + f(a[2 * x + 1]);

becomes, for each stretch of the row,

    for (j) t[j] = f(a[j]);
    for (x) b[x] = t[2 * x - 1] + t[2 * x] + t[2 * x + 1];

A stretch is so short that its tables lie on the stack and in the first cache. A plain loop takes the edges that clamp.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.channels import MOST_CHANNELS, PAIRS_OF_PIXELS
from mdhcc.polyhedral.interiors import edges
from mdhcc.polyhedral.model.dataflow import inner_statements, loads, operands, statements, stores
from mdhcc.polyhedral.model.expressions import Binary, Call, Expr, Op, Var
from mdhcc.polyhedral.model.indices import Poly, index, minimum, substitute
from mdhcc.polyhedral.model.memory import Element, Twins
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import LARGEST_ON_STACK, Block, Combine, For
from mdhcc.polyhedral.model.tables import Table
from mdhcc.polyhedral.restructuring.row_loops import is_row, require_plain, trimmed, usual_length
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting
from mdhcc.polyhedral.restructuring.shifts import POSITION, Family, families, with_members_replaced, written_out

_GRANULE = 64
"""The iterations of a stretch fill whole vectors of any width."""
_MOST_TABLES = 4
_STORE, _LOOP, _DIVISION, _CALL, _GATHER = 2, 3, 8, 20, 16
"""In operations, for a vector."""
_WORTH_TWO_PASSES = 0.7
"""The share of its operations that may remain. One pass would have hidden some behind its wait for memory."""


def repeats_its_neighbours(loop: For, site: Site, setting: Setting) -> bool:
    moving = {each for each in loads(loop.body) if loop.counter in each.variables} if is_row(loop, site) else set()
    if len(moving) == len({each.array for each in moving}):
        return False
    _, before, after = _chosen(trimmed(loop), site.twins)
    return after <= _WORTH_TWO_PASSES * before


def tabulate(loop: For, site: Site, setting: Setting) -> Restructured:
    require_plain(loop)
    main = trimmed(loop)
    chosen, before, after = _chosen(main, site.twins)
    if not chosen:
        raise InapplicableError("its neighbouring iterations share nothing that is worth a table")
    length = min(map(_longest_stretch, chosen))
    part = setting.counter(f"{loop.counter}.stretch")
    first = main.start + index(part) * length
    stop = minimum(first + length, main.stop)
    tables = [_table(family, length, setting.names) for family in chosen]
    fills = tuple(_fill(*pair, loop, first, stop, setting) for pair in zip(chosen, tables, strict=True))
    body = _reading(main, chosen, tables, first)
    block: Block = (*fills, replace(main, start=first, stop=stop, body=body, typical=length // 2, spread=1))
    for table in tables:
        block = table.around(block)
    count = (main.extent + length - 1) // length
    typical = (row := usual_length(loop, site)) and -(-row // length)
    stretches = For(part, index(0), count, block, Combine.CONCATENATE, typical=typical, origin=loop.origin)
    rest = edges(loop, main.start, main.stop, setting.names)
    return Restructured((stretches, *rest), f"its neighbours share values: {after} operations instead of {before}")


@lru_cache(maxsize=1)
def _chosen(loop: For, twins: Twins) -> tuple[Sequence[Family], int, int]:
    """One at a time, whichever saves the most. With the operations before, and after."""
    found, count = [family for family in families(loop, twins) if _longest_stretch(family)], _Count.of(loop)
    chosen: list[Family] = []
    while found and len(chosen) < _MOST_TABLES:
        best = min(found, key=lambda family: count.given([*chosen, family]))
        if count.given([*chosen, best]) >= count.given(chosen):
            break
        chosen.append(best)
        found.remove(best)
    return chosen, count.given(), count.given(chosen)


def _entries(family: Family, iterations: Poly) -> Poly:
    return (iterations - 1) * family.stride + len(family.members)


def _longest_stretch(family: Family) -> int:
    room = LARGEST_ON_STACK // family.value.type.size - len(family.members)
    return max(room // family.stride + 1, 0) // _GRANULE * _GRANULE


def _table(family: Family, length: int, names: Names) -> Table:
    return Table.over("row", family.value.type, [(index(POSITION), _entries(family, index(length)))], names)


def _fill(family: Family, table: Table, loop: For, first: Poly, stop: Poly, setting: Setting) -> For:
    entry = setting.counter(f"{loop.counter}.table")
    value = substitute(family.value, {POSITION: first * family.stride + entry})
    body = (replace(table.store(value), target=table.at({POSITION: index(entry)})),)
    typical = table.size.constant // value.type.size // 2
    return For(
        entry, index(0), _entries(family, stop - first), body, Combine.CONCATENATE, typical=typical, origin=loop.origin
    )


def _reading(loop: For, chosen: Sequence[Family], tables: Sequence[Table], first: Poly) -> Block:
    entries: dict[Expr, Expr] = {
        member: table.at({POSITION: (index(loop.counter) - first) * family.stride + number})
        for family, table in zip(chosen, tables, strict=True)
        for number, member in enumerate(family.members)
    }
    return prune(with_members_replaced(loop.body, entries), frozenset())[0]


@dataclass(frozen=True)
class _Count:
    """Of the operations for a vector of a loop's iterations."""

    counter: Var
    values: Sequence[Expr]
    stores: int

    @staticmethod
    def of(loop: For) -> _Count:
        conditional = (s for whole in loop.body for s in statements(inner_statements(whole)))
        values = written_out(loop.body) + [value for statement in conditional for value in operands(statement)]
        return _Count(loop.counter, values, len(stores(loop.body)))

    def given(self, tabulated: Sequence[Family] = ()) -> int:
        total = _STORE * self.stores
        total += sum(each.stride * _Count(POSITION, [each.value], 1).given() + _LOOP for each in tabulated)
        strides = {member: family.stride for family in tabulated for member in family.members}
        pending, seen = list(self.values), set[Expr]()
        while pending:
            value = pending.pop()
            if value not in seen and value.children and self.counter in value.variables:
                seen.add(value)
                total += _load_price(strides[value]) if value in strides else self._price(value)
                pending += [child for child in value.children if isinstance(child, Expr) and value not in strides]
        return total

    def _price(self, value: Expr) -> int:
        match value:
            case Element():
                return _load_price(abs((value.offset.slope(self.counter) or index(0)).value or 0) // value.type.size)
            case Call():
                return _CALL
            case Binary(op=Op.DIVIDE | Op.REMAINDER) if value.right.variables:
                return _DIVISION
        return int(value.type != INDEX)


def _load_price(stride: int) -> int:
    return 1 if stride == 1 else 2 * stride if 1 < stride <= MOST_CHANNELS or stride in PAIRS_OF_PIXELS else _GATHER
