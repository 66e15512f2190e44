"""Statements across lanes. Loops are shared by all lanes, and a condition that differs between them becomes a mask."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace

from mdhcc.backends.ir import AnyLane, Lane, Masked, MaskedStore
from mdhcc.backends.lowering.channels import Channels, with_channels_together
from mdhcc.backends.lowering.context import Context
from mdhcc.backends.lowering.lanes import Active, LaneWriter, blend, both, opposite, resized_like, within
from mdhcc.backends.lowering.shuffles import by_lane, interleaved
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.lockstep import Shortcut, Whole, diverges, fits_in_lanes, varying_variables, waits_for_all
from mdhcc.polyhedral.model.dataflow import (
    assigned,
    live_before,
    operands,
    rewrite_statements,
    statements,
    stores,
    targets,
)
from mdhcc.polyhedral.model.expressions import TRUE, Call, Const, Expr, Select, Var, all_of, negation, select
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.indices import IndexLike, Poly, index
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.scalars import TRUTH
from mdhcc.polyhedral.model.statements import Assign, Block, Break, For, If, Place, Reduce, Repeat, Statement
from mdhcc.polyhedral.operands import always_evaluated


def lane_writer(counter: Var, lanes: int, varying: set[Var], context: Context) -> LaneWriter:
    return LaneWriter(counter, lanes, context.machine.vector_bytes // lanes, varying, context.names)


def vectorise(
    block: Block, counter: Var, lanes: int, context: Context, count: Poly | None = None, partial: Iterable[Var] = ()
) -> Block:
    """The block for `lanes` values from the counter's on, or only `count` of them.

    The `partial` variables have a lane for each value already. Any other that flows through the block stays a scalar.
    """
    block, partial = with_channels_together(as_selections(block), counter, context), set(partial)
    varying = varying_in_lanes(block, counter, partial)
    rare = frozenset(stores(block) if any(isinstance(s, For | Repeat) for s in statements(block)) else ())
    writer = replace(lane_writer(counter, lanes, varying, context), rare=rare, certain=_certain(block))
    vectoriser = _Vectoriser(writer, context, partial, Counter(find(block, Var)), dict(_dead_after_loops(block)))
    active = Active(count)
    body: Block = ()
    if inside := writer.mask(active):
        named = context.names.variable("inside", inside.type)
        active, body = replace(active, inside=named), (Assign(named, inside),)
    body += vectoriser.block(block, active, frozenset())
    blended = [variable for variable in vectoriser.blended if variable not in partial]
    return (*(Assign(vector, Const(vector.type, 0)) for vector in map(writer.variable, blended)), *body)


def varying_in_lanes(block: Block, counter: Var, partial: Set[Var]) -> set[Var]:
    return varying_variables(block, [counter, *partial]) - (live_before(block) - partial - {counter})


def as_selections(block: Block) -> Block:
    return rewrite_statements(block, _as_selection)


def _dead_after_loops(block: Block) -> Iterator[tuple[Statement, frozenset[Var]]]:
    """For the loops that may be left early, the variables that they assign and that are not read afterwards."""

    def within(inner: Block, end: Site) -> Iterator[tuple[Statement, frozenset[Var]]]:
        for statement, site in end.along(inner):
            if isinstance(statement, For | Repeat):
                yield statement, frozenset(assigned(statement.body) - site.live)
            for name, inside in site.blocks(statement).items():
                yield from within(getattr(statement, name), inside)

    return (
        within(block, Site(frozenset(), frozenset(), frozenset(live_before(block)))) if find(block, Break) else iter(())
    )


def _certain(block: Block) -> frozenset[Element]:
    changing = assigned(block)
    values = (value for s in block if isinstance(s, Assign | Reduce | If) for value in operands(s))
    elements = (part for value in values for part in always_evaluated(value) if isinstance(part, Element))
    return frozenset(e for e in elements if changing.isdisjoint(e.variables) and len(find(e, Element)) == 1)


def _as_selection(node: Statement) -> Statement:
    """Two branches that assign one place need no masked store."""
    match node:
        case Shortcut():
            return node
        case If(then=(Assign() as first,), otherwise=(Assign() as second,)) if first.target == second.target:
            return Assign(first.target, select(node.condition, first.value, second.value))
    return node


@dataclass(frozen=True)
class _Vectoriser:
    writer: LaneWriter
    context: Context
    partial: set[Var]
    uses: Counter[Var]
    dead_after: Mapping[Statement, frozenset[Var]]
    staying: list[Var] = field(default_factory=list)
    """For each loop around that lanes leave in their own time, the mask of those that are still in it."""
    blended: dict[Var, None] = field(default_factory=dict)

    def block(self, block: Block, active: Active, confined: frozenset[Var]) -> Block:
        """The `confined` variables are used by no lane outside `active`, so their other lanes need not be kept."""
        result: Block = ()
        for statement in block:
            result += self._statement(statement, active, confined)
            for target in targets(statement):
                self.writer.forget(target)
            if not isinstance(statement, Assign | Reduce):
                self.writer.gathered.clear()
        return result

    def _statement(self, statement: Statement, active: Active, confined: frozenset[Var]) -> Block:
        match statement:
            case For() | Repeat() if waits_for_all(statement, self.writer.varying):
                return self._until_all_have_left(statement, active, confined)
            case Break():
                leaving, staying = active.mask, self.staying[-1]
                assert leaving is not None
                return (Assign(staying, both(staying, opposite(leaving))),)
            case Reduce():
                gathers, statement = self._gathered_first(statement, active)
                return (*gathers, Whole(self._reduce(statement, active, confined)))
            case Assign() if diverges(statement, self.writer.varying):
                return self._assign(statement.target, statement.value, active, confined)
            case Channels():
                return self._channels(statement, active, confined)
            case Shortcut():
                ends = (self.writer.lane(statement.condition, position) for position in (0, self.writer.lanes - 1))
                statement = replace(statement, condition=all_of(*ends))
            case If() if self.writer.varies(statement.condition):
                return self._branches(statement, active)
        result: Block
        if isinstance(statement, If):
            branches = (self._aside(branch, active, confined) for branch in (statement.then, statement.otherwise))
            result = (type(statement)(statement.condition, *branches),)
        elif body := getattr(statement, "body", None):
            for target in (t for inner in statements(body) for t in targets(inner)):  # by an earlier iteration
                self.writer.forget(target)
            result = (replace(statement, body=self._aside(body, active, confined)),)  # type: ignore[call-arg]
        else:
            result = (statement,)
        return self._if_any(active, result)

    def _until_all_have_left(self, loop: For | Repeat, active: Active, confined: frozenset[Var]) -> Block:
        """A lane that has left may go on changing the variables that nothing reads after the loop."""
        writer = self.writer
        staying = self.context.names.variable("staying", writer.type_of(TRUTH))
        entering = writer.mask(active) or writer.evaluated(TRUE, Active())[1]
        idle = (
            self.dead_after.get(loop, frozenset()) & (confined if active.mask else assigned(loop.body)) - self.partial
        )
        for target in (t for inner in statements(loop.body) for t in targets(inner)):
            writer.forget(target)
        self.staying.append(staying)
        body = self._aside(loop.body, replace(active, mask=staying), frozenset(idle))
        self.staying.pop()
        leaving = Shortcut(negation(AnyLane(TRUTH, staying)), (Break(),))
        return Assign(staying, resized_like(entering, staying)), replace(loop, body=(leaving, *body))

    def _aside(self, block: Block, active: Active, confined: frozenset[Var]) -> Block:
        """A block that may not run, so that its accesses prove nothing to what follows."""
        before = set(self.writer.touched)
        self.writer.gathered.clear()
        result = self.block(block, active, confined)
        self.writer.touched.intersection_update(before)
        return result

    def _if_any(self, active: Active, block: Block) -> Block:
        mask = None if active.mask is None else self.writer.mask(active)
        return block if mask is None else (If(AnyLane(TRUTH, mask), block),)

    def _branches(self, branch: If, active: Active) -> Block:
        gathers, condition = self.writer.evaluated(branch.condition, active)
        mask = self.context.names.variable("mask", condition.type)
        result: Block = (*gathers, Assign(mask, condition))
        for block, taken in ((branch.then, mask), (branch.otherwise, opposite(mask))):
            self.writer.gathered.clear()
            inside = Counter(find(block, Var))
            confined = {v for v in assigned(block) - live_before(block) if inside[v] == self.uses[v]}
            lowered = self.block(block, within(active, taken), frozenset(confined))
            result += (
                self._if_any(within(active, taken), lowered)
                if any(isinstance(node, Call | For | Repeat) for node in walk(block))
                else lowered
            )
        return result

    def _assign(self, target: Place, value: Expr, active: Active, confined: frozenset[Var]) -> Block:
        writer = self.writer
        if not fits_in_lanes(target.type):
            return writer.each_lane(
                (target, value), active, lambda n: (Assign(_place(writer.lane(target, n)), writer.lane(value, n)),)
            )
        gathers, vector = writer.evaluated(value, active)
        if isinstance(target, Element):
            return gathers + self._store(target, vector, active)
        variable = writer.variable(target)
        vector = resized_like(vector, variable)
        kept = writer.mask(active) if target in self.partial else None if target in confined else active.mask
        if kept is not None:
            self.blended[target] = None
            vector = blend(kept, vector, variable)
        return (*gathers, Assign(variable, vector))

    def _store(self, target: Element, vector: Expr, active: Active) -> Block:
        writer = self.writer
        stride = writer.stride(target)
        if stride in (1, -1):
            memory, mask = writer.consecutive(target, stride, active), writer.memory_mask(target, active, stride)
            vector = vector if stride > 0 else writer.reversed(vector)
            return (Assign(memory, vector) if mask is None else MaskedStore(Masked(memory.type, memory, mask), vector),)
        held = self.context.names.variable("scattered", vector.type)
        lanes = writer.each_lane(
            target, active, lambda n: (Assign(_place(writer.lane(target, n)), Lane(target.type, held, index(n))),)
        )
        return (Assign(held, vector), *lanes)

    def _channels(self, channels: Channels, active: Active, confined: frozenset[Var]) -> Block:
        writer, first = self.writer, stores(channels.body)[0]
        count, stride = len(channels.body), writer.stride(first)
        fits = stride == count or (count <= writer.lanes and first.type.size == writer.lane_size)
        if writer.mask(active) is not None or stride is None or not fits:
            return self.block(channels.body, active, confined)
        values = [writer.evaluated(store.value, active)[1] for store in find(channels.body, Assign)]
        if stride != count:
            return tuple(
                Assign(replace(_place(writer.lane(first, lane)), type=piece.type), piece)
                for lane, piece in enumerate(by_lane(values))
            )
        memory = writer.consecutive(first, 1, active)
        return tuple(
            Assign(replace(memory, offset=memory.offset + number * writer.lanes * first.type.size), vector)
            for number, vector in enumerate(interleaved(values))
        )

    def _gathered_first(self, reduce: Reduce, active: Active) -> tuple[Block, Reduce]:
        """Unrolled copies can share a gathering loop only if it stands before the update."""
        block: Block = ()
        operands = []
        for operand in reduce.operands:
            gathers, vector = self.writer.evaluated(operand, active) if fits_in_lanes(operand.type) else ((), operand)
            if gathers:
                operand = self.context.names.variable("operand", operand.type)
                self.writer.varying.add(operand)
                variable = self.writer.variable(operand)
                block += (*gathers, Assign(variable, resized_like(vector, variable)))
            operands.append(operand)
        return block, replace(reduce, operands=tuple(operands))

    def _reduce(self, reduce: Reduce, active: Active, confined: frozenset[Var]) -> Block:
        writer = self.writer
        if all(target in writer.varying or _is_strided(target, writer) for target in reduce.targets):
            plain = as_selections(expand(reduce, self.context.names))
            temporaries = assigned(plain) - set(reduce.targets)
            writer.varying.update(temporaries)
            self.uses.update(variable for variable in find(plain, Var) if variable in temporaries)
            return self.block(plain, active, confined | temporaries)
        return self._fold_lanes(reduce, active)

    def _fold_lanes(self, reduce: Reduce, active: Active) -> Block:
        """The operands are computed in lanes, and reach the targets one by one, in order."""
        writer = self.writer
        operands = tuple(self.context.names.variable("operand", value.type) for value in reduce.operands)
        writer.varying.update(operands)
        computed = self.block(tuple(map(Assign, operands, reduce.operands)), active, frozenset(operands))

        def update(position: IndexLike) -> Block:
            places = tuple(_place(writer.lane(target, position)) for target in reduce.targets)
            return (Reduce(places, tuple(writer.lane(value, position) for value in operands), reduce.operator),)

        updates = writer.each_lane(reduce.targets + operands, active, update)
        changes = _changes(replace(reduce, operands=operands))
        if changes is None or any(map(writer.varies, reduce.targets)):
            return computed + updates
        gathers, changed = writer.evaluated(changes, active)
        return computed + gathers + self._if_any(within(active, changed), updates)


def _changes(reduce: Reduce) -> Expr | None:
    """A condition without which the update leaves its targets as they are."""
    match reduce.operator.update.applied(reduce.targets, reduce.operands):
        case (If(condition=condition, otherwise=()),):
            return condition
        case (Assign(target=target, value=Select() as value),) if target in (value.then, value.otherwise):
            return value.condition if target == value.otherwise else negation(value.condition)
    return None


def _is_strided(target: Place, writer: LaneWriter) -> bool:
    """Whether each lane has an element of its own."""
    if not isinstance(target, Element) or (target.variables & writer.varying) != {writer.counter}:
        return False
    slopes = (subscript.slope(writer.counter) for subscript in target.subscripts)
    return bool(writer.stride(target)) or any(slope is not None and slope.value for slope in slopes)


def _place(value: Expr) -> Place:
    place = value.atom if isinstance(value, Poly) else value
    assert isinstance(place, Var | Element)
    return place
