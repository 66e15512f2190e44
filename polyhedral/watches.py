"""Code that visits each element to which a region may store, without running the region."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass
from functools import partial

from mdhcc.polyhedral.analysis.accesses import Access, accesses_in, owner
from mdhcc.polyhedral.inspection import needs_no_inspection, on_copies
from mdhcc.polyhedral.model.dataflow import assigned, loads, mentioned, rewrite_statements, statements, stores, targets
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Expr, Op, Var
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.indices import Poly, compare, index
from mdhcc.polyhedral.model.memory import Array, Element, Storage, may_overlap
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import Node, find, walk
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scalars import INDEX, Kind, Scalar
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, Invoke, Reduce, Statement, guarded


@dataclass(frozen=True, eq=False)
class Watch(Statement):
    array: Array
    type: Scalar
    base: Expr
    offset: Poly
    subscripts: tuple[Poly, ...]

    @staticmethod
    def of(element: Element) -> Watch:
        return Watch(element.array, element.type, element.base, element.offset, element.subscripts)


def watches(scop: Scop) -> Block:
    """Some of the elements may not exist. Raises `UnmodelledError` if there is no telling which they are."""
    if find(scop.body, Invoke):
        raise UnmodelledError(scop.location, "it calls a function that mdhcc cannot see")
    data, names = assigned(scop.body) - {loop.counter for loop in find(scop.body, For)}, Names("i")
    stored: dict[Array, list[tuple[Access, Watch]]] = {}
    for access in accesses_in(scop.body):
        if access.writes and isinstance(access.place, Element):
            stored.setdefault(access.place.array, []).append((access, Watch.of(access.place)))
    block = Block()
    for array, pairs in stored.items():
        found = [_enumerated(access, watch, data) for access, watch in pairs]
        enumerated = tuple(statement for each in found for statement in each or ())
        if None in found:
            block += _inspected(scop, array, names) or (*enumerated, *_within_hull(scop, array, names))
        elif any(_is_left_to_data(access, data) for access, _ in pairs):  # the other elements may be another thread's
            block += _inspected(scop, array, names) or enumerated
        else:
            block += enumerated
    return tuple(dict.fromkeys(block))


def rounds(block: Block) -> bool:
    """Whether it computes in floating point."""
    return any(
        isinstance(node, Binary | Call | Cast | Reduce) and any(_is_float(part) for part in (node, *node.children))
        for node in walk(block)
    )


def rounds_subscripts(scop: Scop) -> bool:
    """Whether a float that is converted to an integer may reach an address, through any variables and arrays."""
    rounded: set[Var | Array] = set()

    def is_rounded(*nodes: Node) -> bool:
        return any(
            (isinstance(each, Cast) and _is_float(each.operand) and not _is_float(each))
            or (isinstance(each, Var | Element) and owner(each) in rounded)
            for each in walk(nodes)
        )

    sources = [
        (owner(place), (each.start, each.stop) if isinstance(each, For) else (each,))
        for each in statements(scop.body)
        for place in targets(each)
    ]
    while more := {home for home, nodes in sources if home not in rounded and is_rounded(*nodes)}:
        rounded |= more
    return any(is_rounded(each.base, each.offset) for each in find(scop.body, Element))


def _is_left_to_data(access: Access, data: Set[Var]) -> bool:
    return not all(isinstance(step, For) or needs_no_inspection(data, step) for step in access.path)


def _is_float(node: object) -> bool:
    return isinstance(node, Expr) and node.type.kind in (Kind.FLOAT, Kind.COMPLEX)


def _enumerated(access: Access, watch: Watch, data: Set[Var]) -> Block | None:
    """Whatever data decide is taken to happen. None if they decide where."""
    is_static = partial(needs_no_inspection, data)
    is_checked_row = watch.array.storage is Storage.SHARED and data.isdisjoint(watch.base.variables)
    if not (is_static(watch.offset, *watch.subscripts) and (is_checked_row or is_static(watch.base))):
        return None
    block: Block = (watch,)
    for step in reversed(access.path):
        if not isinstance(step, For):
            block = guarded(step, block) if is_static(step) and not rounds(guarded(step, block)) else block
        elif step.counter in mentioned(block):
            if not is_static(step.start, step.stop):
                return None
            block = (For(step.counter, step.start, step.stop, block),)
        elif is_static(step.start, step.stop):
            block = guarded(compare(Op.LESS, step.start, step.stop), block)
    return block


def _inspected(scop: Scop, array: Array, names: Names) -> Block:
    """Just what computes the addresses. Nothing if that depends on rounding, or on the region's own stores."""

    def rule(statement: Statement) -> Statement | Block:
        if isinstance(statement, Reduce):
            return rewrite_statements(expand(statement, names), rule)
        stored = [target for target in targets(statement) if isinstance(target, Element)]
        return tuple(Watch.of(each) for each in stored if each.array == array) if stored else statement

    sliced, _ = prune(rewrite_statements(scop.body, rule), set())
    written = {element.array for element in stores(scop.body)}
    is_stale = any(may_overlap(each.array, other, scop.twins) for each in loads(sliced) for other in written - {array})
    is_stale |= any(each.array == array for each in loads(sliced))
    return () if is_stale or rounds(sliced) else on_copies(sliced, set(), names)


def _within_hull(scop: Scop, array: Array, names: Names) -> Block:
    elements = {(each.type, each.base) for each in stores(scop.body) if each.array == array}
    hull = next((hull for hull in scop.hulls if hull.array == array), None)
    (scalar, base), counter = elements.pop(), index(names.variable("at", INDEX))
    if hull is None or elements or not isinstance(base, Var) or base in assigned(scop.body):
        raise UnmodelledError(scop.location, f"there is no telling beforehand where it stores to '{array}'")
    watch = Watch(array, scalar, base, hull.first + counter * scalar.size, (hull.first // scalar.size + counter,))
    (variable,) = counter.variables
    return guarded(hull.reach, (For(variable, index(0), (hull.stop - hull.first) // scalar.size, (watch,)),))
