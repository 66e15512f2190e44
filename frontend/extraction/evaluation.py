"""Expressions: loads become references, conditions on counters become conditions on indices, invariants move out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mdhcc.frontend.extraction.algebra import ZERO, content, divide, leaves
from mdhcc.frontend.extraction.clamps import either
from mdhcc.frontend.extraction.facts import facts_of
from mdhcc.frontend.extraction.integers import choice, condition, exactly, is_hash, lift, opaque
from mdhcc.frontend.extraction.scope import Scope, remembered
from mdhcc.frontend.extraction.values import Access, Address, Integer, Reference
from mdhcc.frontend.lowered import Advance, Entry, Member, Memory
from mdhcc.polyhedral.model.expressions import (
    COMPARISONS,
    TRUE,
    Binary,
    Call,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Unary,
    UnaryOp,
    Var,
    all_of,
    any_of,
    negation,
    operands_of,
    select,
)
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX, INT32

MAX_LINKS = 4
"""Variables through which the bounds of data are followed."""


def evaluate(value: Expr, scope: Scope) -> Expr:
    """A lowered expression as data of the model."""
    return scope.data(resolve(value, scope))


def resolve(value: Expr, scope: Scope) -> Expr:
    """Half of that: variables and pointer arithmetic are still there, for whoever wants an index or an address."""
    match value:
        case Memory():
            return scope.loaded(reference(value, scope, writes=False))
        case Unary(op=UnaryOp.NOT, operand=operand):
            return negation(resolve(operand, scope))
        case Select():
            return _choice(value, scope)
        case Binary(op=Op.AND | Op.OR):
            return _short_circuit(value, scope)
    value = value.map_children(lambda child: resolve(child, scope))
    match value:
        case Binary(op=op) if op in COMPARISONS:
            return _comparison(value, scope)
        case Binary(op=Op.DIVIDE | Op.REMAINDER, right=Const()) if value.type.is_integer:
            return value
        case Call() | Binary(op=Op.DIVIDE | Op.REMAINDER):
            hoisted = scope.hoisted(scope.data(value))
            return hoisted if isinstance(hoisted, Var) else value
    return value


def _short_circuit(chain: Binary, scope: Scope) -> Expr:
    """Each operand narrows the scope once, for all that follow it."""
    first, *others = operands_of(chain.op, chain)
    parts = [resolve(first, scope)]
    for operand in others:
        scope = under(parts[-1] if chain.op is Op.AND else negation(parts[-1]), scope)
        parts.append(resolve(operand, scope))
    return all_of(*parts) if chain.op is Op.AND else any_of(*parts)


@remembered
def _choice(value: Select, scope: Scope) -> Expr:
    test = resolve(value.condition, scope)
    then = resolve(value.then, under(test, scope))
    return select(test, then, resolve(value.otherwise, under(negation(test), scope)))


def under(test: Expr, scope: Scope) -> Scope:
    """The scope in which a resolved condition holds."""
    scope = scope.at()
    for part in () if scope.guessing or test == TRUE else operands_of(Op.AND, test):
        domain, data, facts = scope.domain, scope.data(part), _facts(part, scope)
        if facts and isinstance(part, Binary) and isinstance(part.left, Poly):
            scope = scope.at(domain=domain.knowing(*facts), restricted=True)
        elif scope.is_invariant(data):
            scope = scope.at(domain=replace(domain, tests=(*domain.tests, data)), restricted=True)
        else:
            restricted = scope.position.restricted or any(find(part, Poly))
            scope = scope.at(domain=domain.knowing(*facts).sometimes(), conditional=True, restricted=restricted)
    return scope


def _facts(test: Expr, scope: Scope) -> list[Poly]:
    found = condition(test, scope)
    if found is None or found[1] or not scope.is_stable(found[0]):
        return []
    if isinstance(found[0], Binary) and found[0].op is Op.NOT_EQUAL:
        gap = index(found[0].left) - found[0].right
        return [side - 1 for side in (gap, -gap) if scope.domain.proves(side)]
    return facts_of(found[0])


def _comparison(test: Binary, scope: Scope) -> Expr:
    """One of data stays in C's types, in which vector lanes are narrower. So does one that is too wide for an index."""
    found = condition(test, scope)
    if found is None or not scope.is_static(found[0]):
        return test
    if scope.is_invariant(found[0]) and (found[1] or test.left.type.size > INT32.size):
        return test
    return found[0] if scope.assume(Integer(ZERO, True, found[1])) else test


@remembered
def as_index(value: Expr, scope: Scope) -> Poly:
    """A resolved subscript. Addresses wrap as 64-bit integers do, so only a narrower one has to be exact."""
    found = lift(value, scope) if value.type.size == INDEX.size else exactly(value, scope)
    assert found is not None
    if (not found.exact and is_hash(found.value) and not scope.is_static(found.value)) or not scope.assume(found):
        found = opaque(value, scope)
    return found.value


def address(pointer: Expr, scope: Scope) -> Address:
    """Of a resolved pointer."""
    match pointer:
        case Var() if isinstance(known := scope.known.get(pointer), Address):
            return known
        case Advance(count=count, stride=stride):
            return address(pointer.pointer, scope).advanced(as_index(count, scope), as_index(stride, scope))
        case Member(offset=offset, spelling=spelling):
            return address(pointer.pointer, scope).member(offset, spelling)
        case Entry(notation=notation):
            return Address(notation, str(notation), coordinates=tuple(as_index(c, scope) for c in pointer.coordinates))
        case Reference():
            return Address(pointer, pointer.access.address.name)
        case Select() if chosen := _either_place(pointer, scope):
            return chosen
    base = scope.hoisted(scope.data(pointer), "pointer")
    return Address(base, str(base) if isinstance(base, Var) else "pointer")


def _either_place(value: Select, scope: Scope) -> Address | None:
    """Of two rows of one array, as in `above = i > 0 ? row - width : row`, if counters and sizes decide."""
    test = choice(value.condition, scope)
    if test is None or test[1] or not scope.is_static(test[0]):
        return None
    first, second = address(value.then, scope), address(value.otherwise, scope)
    if not isinstance(first.base, Var) or replace(first, steps=()) != replace(second, steps=()):
        return None
    mine, theirs, steps = dict(first.steps), dict(second.steps), []
    for stride in mine | theirs:
        count = theirs.get(stride, ZERO)
        if (gap := mine.get(stride, ZERO) - count).terms:
            row = gap // abs(content(gap)) * (1 if content(gap) > 0 else -1)
            number, rest = divide(count, row)
            chosen = either(test, Integer(number + content(gap)), Integer(number), scope)
            if chosen.assumptions or not scope.is_invariant(row):
                return None
            count = chosen.value * row + rest
        steps.append((stride, count))
    return replace(second, steps=tuple(steps))


def reference(memory: Memory, scope: Scope, *, writes: bool) -> Reference:
    pointer = resolve(memory.address, scope)
    place = address(pointer, scope)
    facts = () if scope.guessing else (*_declared_bounds(pointer, scope), *_snapshot_bounds(place.offset, scope))
    position = replace(scope.position, domain=scope.domain.knowing(*facts))
    return Reference(memory.type, Access(memory, place, position, writes))


def _snapshot_bounds(value: Poly, scope: Scope, depth: int = MAX_LINKS) -> Iterator[Poly]:
    """Data that were clamped, masked or narrow stay so when they pass through a variable."""
    for leaf in dict.fromkeys(leaves(value)) if depth else ():
        if isinstance(leaf, Cast) and isinstance(leaf.operand, Var) and leaf.operand in scope.ledger.snapshots:
            source, domain = scope.ledger.snapshots[leaf.operand]
            domain = domain.knowing(*_snapshot_bounds(source.value, scope, depth - 1))
            low, high = domain.least(source.value), domain.greatest(source.value)
            if low is not None and high is not None and scope.assume(source):
                yield from (index(leaf) - low, high - leaf)


def _declared_bounds(pointer: Expr, scope: Scope) -> Iterator[Poly]:
    """A subscript that is data stays within its extent. The others need no such trust: the guard measures them.

    An array in a struct, or one declared with a single element, is often longer than it says.
    """
    match pointer:
        case Member():
            yield from _declared_bounds(pointer.pointer, scope)
        case Advance(extent=Expr() as extent) if not isinstance(pointer.pointer, Member):
            count = as_index(pointer.count, scope)
            if not scope.is_static(count) and index(extent).value not in (0, 1):
                yield from (count, as_index(extent, scope) - count - 1)
            yield from _declared_bounds(pointer.pointer, scope)
