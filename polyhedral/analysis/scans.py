"""Finds the serial loops that are scans: their iterations meet only in reductions, whose running values they read.

Such a loop can be cut into consecutive parts. One pass `gathers` each part's operands into a partial result. Merging
these in order gives the state in which each part starts, and from there it runs as written.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis import operators
from mdhcc.polyhedral.analysis.accesses import Access, owner
from mdhcc.polyhedral.analysis.combines import plain_obstacle
from mdhcc.polyhedral.analysis.dependences import Conflict, Dependences
from mdhcc.polyhedral.analysis.patterns import unwidened
from mdhcc.polyhedral.analysis.privates import keep_last_values
from mdhcc.polyhedral.analysis.recurrences import carried_in_variables
from mdhcc.polyhedral.analysis.sites import Site, located_loops
from mdhcc.polyhedral.analysis.slots import SlotCheck
from mdhcc.polyhedral.analysis.updates import UpdateFinder, in_one_precision
from mdhcc.polyhedral.analysis.witnesses import explain
from mdhcc.polyhedral.model.dataflow import assigned, live_before, loads, mentioned, rewrite_statements, targets
from mdhcc.polyhedral.model.expressions import Const, Expr, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Local, Operator, Reduce, Statement

State = tuple[Var, ...]


class NoScanError(Exception):
    """The message says why, in the user's terms."""


@dataclass(frozen=True)
class Scan:
    entry: Block
    """Loads the states that are kept in memory, as in `a[i] = a[i - 1] + x[i]`. Only for a loop that is not empty."""
    loop: For
    """After `entry`, it computes the same bits as the user's. Only `Reduce` statements change the states below."""
    running: Mapping[State, Operator]
    """The states that the loop reads. Their operands, and the conditions around these, depend on none of them."""
    totals: Mapping[State, Operator]
    """The other reductions, whose operands may depend on the running states."""


def find_scan(loop: For, site: Site, scop: Scop, names: Names) -> Scan:
    """Raises `NoScanError`. The operators may be regrouped, as far as the region's `exact` goes."""
    if loop.combine is not Combine.SERIAL:
        raise NoScanError("no iteration reads a running value")
    if obstacle := plain_obstacle(loop, site, None):
        raise NoScanError(obstacle)
    slot = next((slot for slot in scop.slots if slot.counter == loop.counter), None)
    check = SlotCheck(slot, set()) if slot else None
    entry, loop = carried_in_variables(loop, site, names)
    loop = keep_last_values(_with_updates(loop, site), site, names)
    running, totals = _states(loop.body, site.live)
    if not running:
        raise NoScanError("no iteration reads a running value")
    dependences = Dependences(loop, site)
    _check_memory(dependences, check)
    _check_operands(dependences, running)
    for state, operator in {**running, **totals}.items():
        if scop.clauses.exact and not operator.exact:
            raise NoScanError(f"it would regroup the floating-point arithmetic on '{state[0]}', which 'exact' forbids")
        if state in running and not operator.exact and not check and _only_advances(state, dependences):
            raise NoScanError(f"'{state[0]}' only advances, and its rounding errors are part of the result")
    return Scan(entry, loop, running, totals)


def _states(body: Block, live: frozenset[Var]) -> tuple[dict[State, Operator], dict[State, Operator]]:
    """The running states of a loop's body, and its totals."""
    shared = assigned(body) & (live_before(body) | live)
    found: dict[State, Operator] = {}
    for update in (update for update in find(body, Reduce) if not shared.isdisjoint(update.targets)):
        state = tuple(target for target in update.targets if isinstance(target, Var))
        mixed = any(other != state and set(other) & set(state) for other in found)
        if state != update.targets or mixed or found.setdefault(state, update.operator) != update.operator:
            raise NoScanError(f"it updates '{state[0]}' in more than one way")
    variables = {variable for state in found for variable in state}
    if others := shared - variables | variables & {statement.target for statement in find(body, Assign)}:
        raise NoScanError(f"it changes '{min(map(str, others))}' other than by an associative operator")
    running = {state: operator for state, operator in found.items() if UpdateFinder(set(state)).remains_in(body)}
    return running, {state: operator for state, operator in found.items() if state not in running}


def gathers(body: Block, partials: Mapping[State, State]) -> Block:
    """Just enough of a scan's body to gather the operands of some states into partial results. It stores nothing."""

    def rule(statement: Statement) -> Statement | Block:
        if isinstance(statement, Reduce) and (partial := partials.get(statement.targets)):  # type: ignore[arg-type]
            return replace(statement, targets=partial, operator=operators.gathering(statement.operator))
        return () if any(isinstance(target, Element) for target in targets(statement)) else statement

    return prune(rewrite_statements(body, rule), {field for partial in partials.values() for field in partial})[0]


def _with_updates(loop: For, site: Site) -> For:
    """A variable that is only ever overwritten is a reduction too, by `last`."""
    inherited = assigned(loop.body) & live_before(loop.body)
    body = in_one_precision(UpdateFinder(inherited).converted(loop.body, site.inside(loop)))
    overwritten = inherited.difference(*(update.targets for update in find(body, Reduce)))

    def rule(statement: Statement) -> Statement:
        match statement:
            case Assign(target=Var() as target, value=value) if target in overwritten - value.variables:
                return Reduce((target,), (value,), operators.last(target.type), origin=statement.origin)
        return statement

    return replace(loop, body=rewrite_statements(body, rule))


def _check_memory(dependences: Dependences, check: SlotCheck | None) -> None:
    for conflict in dependences.carried():
        if isinstance(conflict.first.place, Var) or _appends(conflict, dependences):
            continue
        # A slot says nothing about two iterations that the running value sends to one element.
        steered = any(_follows(access, dependences) for access in (conflict.first, conflict.second))
        if not (check and check.trusts(conflict, dependences) and (conflict.joins_arrays or not steered)):
            raise NoScanError(explain(conflict, dependences))


def _follows(access: Access, dependences: Dependences) -> bool:
    """Whether its address may depend on a running value."""
    data = assigned(dependences.loop.body) - {loop.counter for loop in access.loops}
    return not data.isdisjoint(access.place.variables)


def _appends(conflict: Conflict, dependences: Dependences) -> bool:
    """Whether it is `out[count++] = x` against itself: a store that moves on each time."""
    store = conflict.first
    if store != conflict.second or not isinstance(store.place, Element):
        return False
    counts = (_counted_by(subscript, store, dependences) for subscript in store.place.subscripts)
    for count in (count for count in counts if count and (count.type.kind is Kind.SIGNED or count.type.size == 8)):
        writes = [access for access in dependences.accesses if access.place == count and access.writes]
        match writes:
            case [Access(reduction=Reduce(operands=(Const(value=int(step)),)) as update) as write]:
                beside = write.position[:-1] == store.position[:-1]
                if beside and update.operator.name == "+" and step and count.type.size >= 4:
                    return count in dependences.inherited
    return False


def _counted_by(subscript: Expr, store: Access, dependences: Dependences) -> Var | None:
    """The variable whose value, as it is in the store's own iteration, is the subscript but for a constant."""
    value = unwidened(subscript - subscript.constant if isinstance(subscript, Poly) else subscript)
    value = value.atom if isinstance(value, Poly) and value.atom else value
    if not isinstance(value, Var) or value in dependences.inherited:
        return value if isinstance(value, Var) else None
    match [access for access in dependences.accesses if access.place == value and access.writes]:
        case [Access(statement=Assign(value=copied)) as copy] if copy.loops == store.loops:
            return _counted_by(copied, store, dependences)
    return None


def _check_operands(dependences: Dependences, running: Mapping[State, Operator]) -> None:
    """They must be computable before the loop has run."""
    loop, state = dependences.loop, {variable for each in running for variable in each}
    stand_ins = {each: tuple(replace(v, name=f"{v.name}_part") for v in each) for each in running}
    sliced = gathers(loop.body, stand_ins)
    if needed := mentioned(sliced) & (state | dependences.inherited):
        raise NoScanError(f"what it combines depends on the running value of '{min(map(str, needed))}'")
    read, private = set(loads(sliced)), {local.array for local in find(loop, Local)}
    if any(element.array in private for element in read):
        raise NoScanError("what it combines passes through a local array")
    inner = [Dependences(*pair) for pair in located_loops(loop.body, dependences.site.inside(loop))]
    for each in (dependences, *inner):
        for load in (access for access in each.in_memory if access.place in read and not access.writes):
            if _reads_a_store(load, each.stores, each, carried=each is not dependences):
                raise NoScanError(f"what it combines depends on its own stores to '{owner(load.place)}'")


def _reads_a_store(load: Access, stores: Sequence[Access], dependences: Dependences, *, carried: bool) -> bool:
    """Where a slot has ruled out that arrays overlap, that holds here too."""
    twins = dependences.site.twins
    for store in stores:
        pair = frozenset([owner(store.place), owner(load.place)])
        if len(pair) == 1 or pair in twins:
            if store.position < load.position and dependences.conflict(store, load, later=False):
                return True
            if carried and dependences.conflict(store, load):
                return True
    return False


def _only_advances(state: State, dependences: Dependences) -> bool:
    """As in `t += dt`."""
    updates = [update for update in find(dependences.loop, Reduce) if update.targets == state]
    return not any(dependences.effects.reach(update.operands) for update in updates)
