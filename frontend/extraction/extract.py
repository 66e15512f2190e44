"""The way from a lowered region to its Scop."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from mdhcc.frontend.extraction.arrays import Group, group
from mdhcc.frontend.extraction.combinations import reduce_combinations
from mdhcc.frontend.extraction.domains import Domain
from mdhcc.frontend.extraction.elements import Elements
from mdhcc.frontend.extraction.flat_loops import row_lengths
from mdhcc.frontend.extraction.invariants import Invariants, requirement
from mdhcc.frontend.extraction.jumps import remove_jumps
from mdhcc.frontend.extraction.magnitudes import fits, without_overflow
from mdhcc.frontend.extraction.overlaps import Overlaps
from mdhcc.frontend.extraction.parameters import Parameters
from mdhcc.frontend.extraction.readability import readability
from mdhcc.frontend.extraction.reliances import lost_bets
from mdhcc.frontend.extraction.scope import Ledger, Scope, value_of
from mdhcc.frontend.extraction.shapes import Shape, declared_shape, shaped
from mdhcc.frontend.extraction.sizes import with_sizes
from mdhcc.frontend.extraction.values import Integer, Position, accesses_in
from mdhcc.frontend.extraction.walk import walk_block
from mdhcc.frontend.lowered import Loop, LoweredRegion, Memory
from mdhcc.polyhedral.model.dataflow import assigned, mentioned, operands, statements
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.directives import Slot
from mdhcc.polyhedral.model.expressions import Const, Expr, Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.memory import Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scop import Hull, Scop
from mdhcc.polyhedral.model.statements import Block, For, Invoke, Local, Place


@dataclass(frozen=True)
class _Draft:
    """The region with its loops counted, and with references for elements."""

    body: Block
    scope: Scope
    groups: Mapping[Hashable, Group]
    overlaps: Overlaps
    shapes: Sequence[Shape]


def extract(region: LoweredRegion, *, in_order: bool = False) -> Scop:
    """Raises `UnmodelledError`. Every loop comes out serial.

    With `in_order`, the guard lets arrays overlap, and so the loops have to stay as they are.
    """
    unsteady: frozenset[Memory] = frozenset()
    lengths: Mapping[Loop, tuple[Poly, ...]] = {}
    while True:
        draft = _draft(region, unsteady, lengths)
        lost = lost_bets(draft.groups, draft.scope.ledger) - unsteady
        if lost:
            unsteady |= lost
        elif lengths or not (lengths := row_lengths(draft.groups.values())):
            return _finish(region, draft, in_order)


def _draft(region: LoweredRegion, unsteady: frozenset[Memory], lengths: Mapping[Loop, tuple[Poly, ...]]) -> _Draft:
    """It bets that no store changes what an invariant load reads, except for the loads known to be unsteady."""
    names = Names("x")
    source = remove_jumps(reduce_combinations(region.body, names), names)
    inputs, changed = [capture.variable for capture in region.inputs], assigned(source)
    invariants = Invariants((variable for variable in inputs if variable not in changed), region.objects, names)
    ledger = Ledger(names, invariants, unsteady, frozenset(capture.variable for capture in region.outputs), lengths)
    known = {variable: value_of(invariants.copy_of(variable)) for variable in inputs if variable in changed}
    known |= {variable: Integer(index(number)) for variable, number in region.entry_values}
    # An unseen function may never return, so nothing is sure to run.
    scope = Scope(ledger, known, Position(Domain(invariants.is_invariant, complete=not find(source, Invoke))))
    scope = with_sizes(source, scope)
    shapes = [declared_shape(tensor, scope) for tensor in region.tensors]
    body, _ = prune(walk_block(source, scope), ledger.outputs)
    locals_ = {local.base: local.array for local in find(body, Local)}
    groups = group(accesses_in(body + invariants.statements), locals_, scope)
    overlaps = Overlaps([*groups.values()], scope, region.clauses.temp)
    overlaps.settle_storage()
    return _Draft(body, scope, groups, overlaps, shapes)


def _finish(region: LoweredRegion, draft: _Draft, in_order: bool) -> Scop:
    _refuse_escaped_locals(draft)
    ledger, arrays, sizes = draft.scope.ledger, [*draft.groups.values()], dict(region.declared_sizes)
    readable: dict[Group, Block] = {}
    guard = ledger.invariants.statements
    if in_order:
        guard += draft.overlaps.tests_for({reliance.load for reliance in ledger.reliances})
    else:
        readable = {each: tests for each in arrays if (tests := readability(each, sizes, draft.scope)) is not None}
        guard += _layout_tests(arrays) + draft.overlaps.tests()
        guard += tuple(dict.fromkeys(test for tests in readable.values() for test in tests))

    parameters = Parameters(ledger.invariants.parameters, ledger.names)
    elements = Elements(draft.groups, readable.keys(), draft.scope, parameters)
    body = elements.inserted(draft.body)
    lengths = tuple(length for shape in draft.shapes for length in shape.values())
    guard, _ = prune(elements.inserted(guard), mentioned((body + parameters.definitions, lengths)))
    guard = without_overflow(guard, body, ledger.invariants.parameters)
    body = parameters.inserted(body)
    tensors = tuple(
        shaped(lowered, {number: parameters.inserted(length) for number, length in shape.items()}, body)
        for lowered, shape in zip(region.tensors, draft.shapes, strict=True)
    )
    guard += parameters.definitions

    used, slots = mentioned((guard + body, lengths)) | ledger.outputs, {slot.counter: slot for slot in ledger.slots}
    return Scop(
        region.location,
        tuple(capture for capture in region.inputs if capture.variable in used)
        + tuple(capture for tensor in region.tensors for capture in tensor.inputs),
        guard,
        body,
        region.outputs + tuple(capture for tensor in region.tensors for capture in tensor.outputs),
        region.facts,
        frozenset(frozenset(elements.arrays[array] for array in pair) for pair in draft.overlaps.twins),
        tuple(
            _with_targets(slots[loop.counter], lambda target: parameters.inserted(elements.claimed(target)))
            for loop in find(body, For)
            if loop.counter in slots
        ),
        region.clauses,
        tuple(_hulls(arrays, elements, ledger.invariants, sizes, used)),
        tensors,
    )


def _hulls(
    arrays: list[Group], elements: Elements, invariants: Invariants, sizes: Mapping[Expr, Expr], known: Set[Var]
) -> Iterator[Hull]:
    """Where the subscripts have no bounds, a declared array has its own."""
    for array in (array for array in arrays if array.storage is not Storage.LOCAL):
        size = sizes.get(array.base) if array.base in invariants.objects else None
        if ends := array.footprint or (isinstance(size, Const) and (index(0), index(size))):
            reach, first, stop = elements.inserted((array.context.reach, *ends))
            if mentioned((reach, first, stop)) <= known:
                yield Hull(elements.arrays[array], reach, first, stop, fits((first, stop), invariants.parameters))


def _with_targets(slot: Slot, change: Callable[[Place], Place]) -> Slot:
    reductions = (replace(each, targets=tuple(map(change, each.targets))) for each in slot.reductions)
    return replace(slot, reductions=tuple(reductions))


def _layout_tests(arrays: list[Group]) -> Block:
    """Only the subscripts of a written array decide anything."""
    return tuple(
        statement
        for array in arrays
        if array.is_written and array.layout
        for test, claim in array.layout.tests
        for statement in requirement(array.context, test, "stride", f"in '{array.name}', {claim}")
    )


def _refuse_escaped_locals(draft: _Draft) -> None:
    """The model has it that no pointer of unknown reach leads to a local array."""
    lost = [a for a in draft.groups.values() if a.storage is Storage.UNKNOWN and not draft.scope.is_invariant(a.base)]
    values = {node for statement in statements(draft.body) for node in walk(tuple(operands(statement)))}
    values.update(node for array in lost for access in array.accesses for node in walk(access.address.base))
    for local in find(draft.body, Local):
        if lost and local.base in values:
            raise UnmodelledError(
                lost[0].accesses[0].source.origin, f"this pointer may or may not point into array '{local.array}'"
            )
