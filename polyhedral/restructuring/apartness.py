"""A loop as it would be if its arrays did not overlap, and the test that they do not, where the guard has none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.analysis.sites import Site, with_blocks_rewritten
from mdhcc.polyhedral.model.dataflow import assigned, stores
from mdhcc.polyhedral.model.expressions import Binary, Cast, Const, Expr, Op, Var, all_of, any_of
from mdhcc.polyhedral.model.indices import Poly, compare, index, substitute
from mdhcc.polyhedral.model.memory import Array, Element, Storage, Twins, may_overlap
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.scalars import INDEX, INT64, UINT64
from mdhcc.polyhedral.model.statements import Assign, Block, Break, For, If, Repeat, Statement
from mdhcc.polyhedral.restructuring.reach import Span
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting

Bounds = Callable[[Sequence[tuple[Poly, Access]]], Span | None]
"""Of the values that some offsets take in a loop, each at its access."""


def presumed_apart(loop: For) -> For:
    def known(node: object) -> object:
        if isinstance(node, Element) and node.array.storage is Storage.UNKNOWN:
            return replace(node, array=replace(node.array, storage=Storage.SHARED))
        return node

    return rewrite(loop, known)


def analysed_apart(loop: For, site: Site, setting: Setting) -> For:
    """With its loops counted and classified on that presumption."""

    def counting(block: Block, end: Site) -> Block:
        return tuple(new for each, at in end.along(block) for new in _counted(each, at, setting) or (each,))

    return find(setting.reclassified(with_blocks_rewritten((presumed_apart(loop),), site, counting), site), For)[0]


def _counted(loop: Statement, site: Site, setting: Setting) -> Block | None:
    """A loop such as `for (; k < pos[i + 1]; k++)`, whose bound only an overlap could have changed."""
    match loop:
        case Repeat(
            body=(
                If(Binary(op=Op.GREATER_EQUAL, left=Var() as variable, right=bound), (Break(),), ()),
                *middle,
                Assign(stepped, Binary(op=Op.ADD, left=old, right=Const(value=1))),
            )
        ) if stepped == old == variable and variable not in site.live:
            body = tuple(middle)
        case _:
            return None
    fits = variable.type.is_integer and variable.type != UINT64
    if not fits or variable in assigned(body) | bound.variables or Effects.of(body, site.twins).reach(bound):
        return None
    counter, stop = setting.namesake(variable), setting.names.variable("bound", bound.type)
    body = substitute(
        substitute(body, {Cast(INDEX, variable): counter}), {variable: Cast(variable.type, index(counter))}
    )
    return Assign(stop, bound), For(counter, index(variable), index(stop), body, origin=loop.origin)


def doubtful_pairs(loop: For, twins: Twins) -> list[tuple[Array, Array]]:
    """A written array and another, which the guard may let through although they overlap."""
    arrays = dict.fromkeys(element.array for element in find(loop, Element))
    written = dict.fromkeys(element.array for element in stores(loop.body))
    return [(one, other) for one in written for other in arrays if one != other and may_overlap(one, other, twins)]


def are_apart(pairs: Sequence[tuple[Array, Array]], presumed: Dependences, bounds: Bounds) -> Expr:
    ends = {array: _ends(array, presumed, bounds) for array in dict.fromkeys(a for pair in pairs for a in pair)}
    return all_of(*(any_of(*(compare(Op.LESS_EQUAL, ends[a][1], ends[b][0]) for a, b in (p, p[::-1]))) for p in pairs))


def _ends(array: Array, presumed: Dependences, bounds: Bounds) -> tuple[Poly, Poly]:
    """The address of the first byte that the loop touches, and the one after the last."""
    elements = ((access.place, access) for access in presumed.accesses if isinstance(access.place, Element))
    own = [(element, access) for element, access in elements if element.array.name == array.name]
    match list({element.base for element, _ in own}):
        case [Var() as base] if base not in assigned(presumed.loop.body):
            if span := bounds([(element.offset, access) for element, access in own]):
                address = index(Cast(INT64, base))
                return address + span.first, address + span.last + max(element.type.size for element, _ in own)
    raise InapplicableError(f"'{array}' may be anywhere")
