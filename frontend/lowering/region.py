"""Lowers one region, and ties it to the code around it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from mdhcc.frontend.lowered import Loop, LoweredRegion, Memory
from mdhcc.frontend.lowering.context import Context
from mdhcc.frontend.lowering.emitter import assigned_in
from mdhcc.frontend.lowering.operands import Reference
from mdhcc.frontend.lowering.tables import table_entries
from mdhcc.frontend.lowering.variables import Outside
from mdhcc.frontend.semantics.entry_values import entry_value
from mdhcc.frontend.semantics.file_scope import FileScope
from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.liveness import is_read_after
from mdhcc.frontend.semantics.slots import BoundSlot
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.semantics.types import Array, UnsupportedError
from mdhcc.frontend.sparse.binding import BoundTensor
from mdhcc.frontend.syntax.trees import Node, Range
from mdhcc.polyhedral.model.diagnostics import Location, UnmodelledError
from mdhcc.polyhedral.model.directives import Clauses
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.scop import Capture
from mdhcc.polyhedral.model.statements import Assign, Block, Local


def lower(
    bindings: Bindings,
    target: Target,
    site: Site,
    slots: Mapping[Node, BoundSlot],
    where: Location,
    clauses: Clauses,
    tensors: Sequence[BoundTensor] = (),
    kind: type[Context] = Context,
) -> LoweredRegion:
    """Every object is first tried in variables. Those whose address turns out to be needed go to memory."""
    target = _as_unit_sets_it(target, bindings.file, where)
    in_memory: frozenset[Symbol] = frozenset()
    while True:
        cx = kind(bindings, target, site, slots, in_memory, tensors=tensors)
        with cx.out.aside() as statements:
            with cx.out.aside() as proper:
                cx.execute(site.node)
            cx.out.extend([*chain.from_iterable(cx.tables.values()), *proper])
        body = tuple(statements)
        owners = {reference.target.owner for reference in find((body, _claimed(body)), Reference)}
        if not owners:
            return _region(cx, body, where, replace(clauses, exact=clauses.exact or cx.is_exact))
        if None in owners or owners <= in_memory:
            message = "mdhcc does not model a pointer to a compound literal or to a temporary"
            raise UnmodelledError(where, message, "give the object a name")
        in_memory |= frozenset(filter(None, owners))


def _as_unit_sets_it(target: Target, file: FileScope, where: Location) -> Target:
    if file.floating_point_pragma:
        raise UnmodelledError(where, f"mdhcc does not model this file's '#pragma {file.floating_point_pragma}'")
    try:
        return target.with_local(file.options)
    except UnsupportedError as error:
        raise UnmodelledError(where, error.message) from None


def _claimed(body: Block) -> tuple[Expr, ...]:
    claims = [loop.claim for loop in find(body, Loop) if loop.claim]
    return tuple(target for claim in claims for reduction in claim.reductions for target in reduction.targets)


def _region(cx: Context, body: Block, where: Location, clauses: Clauses) -> LoweredRegion:
    tensors, sizes = cx.tensors.lowered(), tuple(_declared_sizes(cx))
    extents = tuple(extent for tensor in tensors for extent in tensor.extents if extent)
    mentioned = set(find((body, _claimed(body), *(size for _, size in sizes), extents), Var))
    used = {variable: outside for variable, outside in cx.variables.outside.items() if variable in mentioned}
    for outside in used.values():
        _check_reachable(cx, outside)
    assigned = assigned_in(body)
    inputs = tuple(_input(cx, variable, outside) for variable, outside in used.items())
    symbols = {variable: each.symbol for variable, each in used.items() if variable in assigned and each.symbol}
    changed = tuple(Capture(variable, used[variable].spelling()) for variable in symbols)
    outputs = tuple(each for each in changed if is_read_after(symbols[each.variable], cx.site, cx.bindings))
    if cx.tables or isinstance(cx.site.node.statement, Range):
        _check_lifetimes(body, outputs)
    addresses = {variable: outside.symbol for variable, outside in used.items() if outside.is_address}
    objects = frozenset(variable for variable, symbol in addresses.items() if symbol and symbol.is_unique)
    numbers = tuple(_entry_values(cx, {variable: used[variable] for variable in used if variable in assigned}))
    facts = tuple(cx.sizes.facts())
    return LoweredRegion(where, inputs, body, outputs, objects, facts, clauses, sizes, numbers, tensors, changed)


def _input(cx: Context, variable: Var, outside: Outside) -> Capture:
    entries = table_entries(cx, outside.symbol) if outside.symbol and outside.is_address else ()
    return Capture(variable, outside.spelling("const "), entries)


def _entry_values(cx: Context, variables: Mapping[Var, Outside]) -> Iterator[tuple[Var, int]]:
    for variable, outside in variables.items():
        if (symbol := outside.symbol) and variable.type.is_integer and not outside.is_half:
            value = entry_value(symbol, cx.site, cx.bindings) if outside.text == symbol.name else None
            if value is not None and (value <= 1 or variable.type.size > 1):  # a `_Bool` holds no more
                yield variable, value


def _declared_sizes(cx: Context) -> Iterator[tuple[Expr, Expr]]:
    """A parameter's counts only while the parameter stays as it was passed."""
    for variable, outside in list(cx.variables.outside.items()):
        symbol = outside.symbol
        if not symbol or variable.type != POINTER:
            continue
        is_array = symbol.is_fixed and not outside.is_address if symbol.is_parameter else outside.is_address
        ctype = cx.types.of(symbol.declaration)
        if is_array and isinstance(ctype, Array) and ctype.length not in (None, 0, 1):
            with suppress(UnsupportedError):
                yield variable, cx.sizes.of(ctype)


def _check_reachable(cx: Context, outside: Outside) -> None:
    symbol = outside.symbol
    if symbol and not cx.bindings.is_visible(symbol, cx.site):
        message = f"'{symbol.name}' is hidden or not yet declared where the region begins"
        raise UnmodelledError(outside.first_use, message, "declare it earlier, or rename what hides it")
    if symbol and (outside.is_address or outside.is_half) and "register" in symbol.declaration.storage:
        raise UnmodelledError(outside.first_use, f"'{symbol.name}' has no address", "remove its 'register'")


def _check_lifetimes(body: Block, outputs: tuple[Capture, ...]) -> None:
    """A `static` array, or one declared in a `scop` range, outlives the region, and a pointer could carry it out."""
    outlasting = {output.variable for output in outputs}
    pointers = [assignment for assignment in find(body, Assign) if assignment.target.type == POINTER]
    while body and isinstance(local := body[-1], Local):
        holders: set[Expr] = {local.base}
        while more := {step.target for step in pointers if _is_derived(step.value, holders)} - holders:
            holders |= more
        if any(isinstance(holder, Memory) or holder in outlasting for holder in holders):
            message = f"a pointer to '{local.array}' may be used after the region"
            raise UnmodelledError(local.origin, message, "declare it before the region")
        body = local.body


def _is_derived(value: Expr, pointers: set[Expr]) -> bool:
    operands = () if isinstance(value, Memory) else value.children
    return value in pointers or any(isinstance(part, Expr) and _is_derived(part, pointers) for part in operands)
