"""The values that a subscript takes in one run of a loop: from the loop's text, or else from a pass over its data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.accesses import Access
from mdhcc.polyhedral.analysis.dependences import Dependences
from mdhcc.polyhedral.analysis.operators import LAST, Preference, arithmetic, extreme
from mdhcc.polyhedral.analysis.patterns import unwidened
from mdhcc.polyhedral.model.dataflow import (
    assigned,
    breaks_out,
    live_before,
    loads,
    operands,
    rewrite_statements,
    statements,
    stores,
    targets,
)
from mdhcc.polyhedral.model.expressions import (
    Binary,
    Cast,
    Const,
    Expr,
    Op,
    Select,
    Var,
    all_of,
    binary,
    negation,
    select,
)
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.indices import Poly, compare, convert, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest, least
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, walk
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scalars import INDEX, INT32, INT64, TRUTH, Kind, Scalar
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Invoke, Reduce, Repeat, Statement, guarded
from mdhcc.polyhedral.nests import loop_name
from mdhcc.polyhedral.ragged import rows_of
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting, counters_in

_FARTHEST = 1 << 40
"""What an inspection finds is clamped to this, so that no bound overflows. No copy could be as long."""


@dataclass(frozen=True)
class Span:
    first: Poly
    last: Poly

    @staticmethod
    def around(spans: Sequence[Span]) -> Span:
        return Span(minimum(*(span.first for span in spans)), maximum(*(span.last for span in spans)))

    def converted(self, target: Scalar) -> Span:
        low, high = map(index, target.limits)
        kept = all_of(compare(Op.LESS_EQUAL, low, self.first), compare(Op.LESS_EQUAL, self.last, high))
        return Span(index(select(kept, self.first, low)), index(select(kept, self.last, high)))


class Reach:
    """Bounds are in terms of what is known before the loop. They mean nothing for an access that never happens."""

    def __init__(self, dependences: Dependences, setting: Setting) -> None:
        self._dependences, self._setting, self._loop = dependences, setting, dependences.loop
        self._counters = {loop.counter for loop in find(self._loop, For)}
        self._watched: dict[tuple[Statement, Expr], tuple[Var, Var]] = {}

    def known(self, value: Poly, access: Access, widest_type: int = 2) -> Span | None:
        """Data of up to `widest_type` bytes may have any value of their type."""
        spans = {datum: self._limits(datum, access, widest_type) for datum in self._data_for(value, access.loops)}
        return self._span(value, access.loops, spans)

    def known_of_all(self, values: Sequence[tuple[Poly, Access]], widest_type: int) -> Span | None:
        spans = [self.known(value, access, widest_type) for value, access in values]
        return Span.around([span for span in spans if span]) if all(spans) else None

    def inspected(self, value: Poly, access: Access) -> Span:
        """These bounds hold once the `inspection` has run."""
        sightings = [(access.statement, datum) for datum in self._data(value)]
        for loop in _bounding(value, access.loops):
            sightings += [(loop, datum) for end in (loop.start, loop.stop) for datum in self._data(end)]
        spans = {d: Span.around([self._watch(*each) for each in sightings if each[1] == d]) for _, d in sightings}
        if span := self._span(value, access.loops, spans):
            return span
        raise InapplicableError(f"the subscripts of '{access.place}' have no bounds")

    def inspection(self) -> Block:
        """The loop, cut down to what computes the data in those bounds. It changes nothing that the loop reads."""
        if not self._watched:
            return ()
        names, ends = self._setting.names, {end for pair in self._watched.values() for end in pair}
        sliced = rewrite_statements(self._noting((self._loop,)), self._without_effects)
        sliced, inherited = prune(sliced, ends)
        written = {element.array for element in stores(self._loop.body)}
        if find(sliced, Invoke) or any(element.array in written for element in loads(sliced)):
            raise InapplicableError("its subscripts depend on its own stores, or on a function that cannot be seen")
        copies = {v: names.variable(str(v), v.type) for v in sorted(assigned(sliced) - ends, key=lambda v: v.name)}
        copies |= {loop.counter: self._setting.counter(f"{loop_name(loop)}.reach") for loop in find(sliced, For)}
        starts = [Assign(copy, convert(v, v.type)) for v, copy in copies.items() if v in inherited]
        for low, high in self._watched.values():
            starts += [
                Assign(low, Const(low.type, low.type.limits[1])),
                Assign(high, Const(high.type, high.type.limits[0])),
            ]
        end = replace(self._dependences.site, live=frozenset(ends))
        sliced = tuple(new for each in substitute(sliced, copies) for new in self._in_one_pass(each, ends) or (each,))
        return (*starts, *self._setting.reclassified(sliced, end, changed=counters_in(sliced)))

    def _in_one_pass(self, loop: Statement, ends: Set[Var]) -> Block | None:
        """Rows that follow each other are read as one long run, in lanes and with no branch for each."""
        rows = rows_of(loop) if isinstance(loop, For) else None
        if rows is None or not rows.is_contiguous or rows.loop.body[-1] != rows.entries:
            return None
        loop, entries, setting = rows.loop, rows.entries, self._setting
        if breaks_out(entries.body):  # It would end the whole run, and not just its row.
            return None
        if not live_before(entries.body).isdisjoint({loop.counter, *assigned(loop.body)} - {entries.counter, *ends}):
            return None
        falls, ends_of_row = setting.names.variable("falls", INT32), (entries.stop.atom, entries.start.atom)
        if not all(isinstance(end, Cast) for end in ends_of_row):
            return None
        is_backwards = binary(Op.LESS, *(end.operand for end in ends_of_row if isinstance(end, Cast)))
        noting = Reduce((falls,), (Cast(INT32, is_backwards),), arithmetic(Op.BIT_OR, INT32, INT32))
        measuring = replace(loop, body=(*loop.body[:-1], noting))
        first, stop = map(setting.counter, ("first", "stop"))
        naming = Assign(first, rows.first_of(loop.start)), Assign(stop, rows.first_of(loop.stop))
        whole = replace(entries, start=index(first), stop=index(stop))
        again = substitute(loop, {each.counter: setting.counter(str(each.counter)) for each in find(loop, For)})
        fresh = substitute(whole, {each.counter: setting.counter(str(each.counter)) for each in find(whole, For)})
        choice = If(binary(Op.EQUAL, falls, Const(INT32, 0)), (*naming, fresh), (again,))
        return Assign(falls, Const(INT32, 0)), measuring, If(compare(Op.LESS, loop.start, loop.stop), (choice,))

    def _data(self, value: Expr) -> list[Expr]:
        """The atoms that change in the loop, other than as functions of its counters."""
        changing = [part for part in value.children if isinstance(part, Expr) and self._changes(part)]
        is_arithmetic = isinstance(value, Poly) or (isinstance(value, Binary) and value.type == INDEX)
        if is_arithmetic or (isinstance(value, Select) and not self._data(value.condition)):
            parts = changing[1:] if isinstance(value, Select) and self._changes(value.condition) else changing
            return [datum for part in parts for datum in self._data(part)]
        is_static = value.type == TRUTH and not any(map(self._data, changing))
        return [] if not self._changes(value) or value in self._counters or is_static else [value]

    def _data_for(self, value: Poly, loops: Sequence[For]) -> list[Expr]:
        bounds = (end for loop in _bounding(value, loops) for end in (loop.start, loop.stop))
        return [datum for each in (value, *bounds) for datum in self._data(each)]

    def _changes(self, value: Expr) -> bool:
        """With arrays that may overlap, only the stores to its own count: the others are ruled out later."""
        written = self._dependences.effects
        return bool(value.variables & written.variables) or any(e.array in written.arrays for e in find(value, Element))

    def _span(self, value: Poly, loops: Sequence[For], data: Mapping[Expr, Span | None]) -> Span | None:
        stand_ins = {datum: self._setting.counter("datum") for datum in data}

        def abstract(node: Expr) -> Expr:
            return index(stand_ins[node]) if node in stand_ins else node.map_children(abstract)

        ranges = [Range(stand_ins[datum], span.first, span.last) for datum, span in data.items() if span]
        for loop in _bounding(value, loops):
            ranges.append(Range(loop.counter, index(abstract(loop.start)), index(abstract(loop.stop)) - 1))
        first, last = (bound(index(abstract(value)), ranges) for bound in (least, greatest))
        if len(ranges) < len(data) + len(_bounding(value, loops)) or first is None or last is None:
            return None
        return None if find((first, last), Element) else Span(first, last)

    def _limits(self, value: Expr, access: Access, widest_type: int, seen: tuple[Var, ...] = ()) -> Span | None:
        match value := unwidened(value):
            case Const(value=int(number)):
                return Span(index(number), index(number))
            case Poly() if not self._data_for(value, access.loops):
                return self._span(value, access.loops, {})
            case Var() if span := self._counted(value):
                return span
            case Var() if value not in seen and (assignments := self._assignments(value)):
                spans = [self._limits(new, at, widest_type, (*seen, value)) for new, at in assignments]
                if all(spans):
                    return Span.around([span for span in spans if span])
            case Cast(operand=Poly() as counted) if value.type.is_integer and value.type.size == 4:
                if span := self._limits(counted, access, widest_type, seen):
                    return span.converted(value.type)
        if value.type == TRUTH:
            return Span(index(0), index(1))
        narrow = value.type.is_integer and value.type.size <= widest_type
        return Span(*map(index, value.type.limits)) if narrow else None

    def _counted(self, count: Var) -> Span | None:
        """If an iteration at most adds a constant to it, in a type that does not wrap."""
        match [access for access in self._dependences.accesses if access.place == count and access.writes]:
            case [Access(reduction=Reduce(operands=(Const(value=int(step)),)) as update, loops=[loop])]:
                wraps = count.type.size < 4 or (count.type.size == 4 and count.type.kind is not Kind.SIGNED)
                if update.operator.name == "+" and abs(step) < _FARTHEST and not wraps and not find(loop, Repeat):
                    last = index(count) + loop.extent * step
                    return Span(index(count), last) if step > 0 else Span(last, index(count))
        return None

    def _assignments(self, variable: Var) -> list[tuple[Expr, Access]]:
        """All the values that a variable takes, unless some are not plain to see."""
        found = []
        for access in (a for a in self._dependences.accesses if a.place == variable and a.writes):
            match access.statement:
                case Assign(value=value):
                    found.append((value, access))
                case Reduce() as update if _only_picks(update):
                    found.append((update.operands[update.targets.index(variable)], access))
                case _:
                    return []
        return [] if variable in self._dependences.inherited else found

    def _watch(self, statement: Statement, datum: Expr) -> Span:
        if (statement, datum) not in self._watched:
            value_type = _plain(datum).type
            low, high = (self._setting.names.variable(hint, value_type) for hint in ("least", "greatest"))
            self._watched[statement, datum] = low, high
        return Span(*(maximum(minimum(end, _FARTHEST), -_FARTHEST) for end in self._watched[statement, datum]))

    def _noting(self, block: Block) -> Block:
        result: list[Statement] = []
        for statement in block:
            addresses = [target for target in targets(statement) if isinstance(target, Element)]
            for (at, datum), ends in self._watched.items():
                if at == statement:
                    values = dict.fromkeys((*operands(statement), *addresses))
                    result += dict.fromkeys(note for value in values for note in _notes(value, datum, ends))
            result.append(statement.map_children(lambda c: self._noting((c,)) if isinstance(c, Statement) else c))
        return tuple(result)

    def _without_effects(self, statement: Statement) -> Statement | Block:
        if isinstance(statement, Reduce):
            return rewrite_statements(expand(statement, self._setting.names), self._without_effects)
        return () if any(isinstance(target, Element) for target in targets(statement)) else statement


def _bounding(value: Poly, loops: Sequence[For]) -> list[For]:
    """The loops whose counters the value depends on, or those loops' bounds do."""
    found, needed = [], {part for part in _arithmetic(value) if isinstance(part, Var)}
    for loop in reversed(loops):
        if loop.counter in needed:
            found.append(loop)
            needed |= loop.start.variables | loop.stop.variables
    return found[::-1]


def _arithmetic(value: Expr) -> Iterator[Expr]:
    """Its parts, apart from those inside data."""
    yield value
    if not isinstance(value, Cast):
        yield from (part for child in value.children if isinstance(child, Expr) for part in _arithmetic(child))


def _only_picks(update: Reduce) -> bool:
    """Whether each target stays as it is, or becomes its own operand."""
    fold = update.operator.update
    pairs = dict(zip(fold.state, fold.operands, strict=False))
    assignments = (statement for statement in statements(fold.body) if isinstance(statement, Assign))
    copies = all(isinstance(a.target, Var) and a.value == pairs.get(a.target) for a in assignments)
    return copies and update.operator.name in ("min", "max", LAST)


def _plain(datum: Expr) -> Expr:
    """In its own type, of which a vector holds the most."""
    value = unwidened(datum)
    return value if value.type.is_integer and value.type.size < 8 else convert(index(datum), INT64)


def _notes(value: Expr, datum: Expr, ends: tuple[Var, Var]) -> Block:
    """Widens the ends to the datum, if evaluating the value evaluates that."""
    if datum not in walk(value):
        return ()
    match value:
        case _ if value == datum:
            plain, preferences = _plain(datum), (Preference(op, holds=True) for op in (Op.LESS, Op.GREATER))
            operators = (extreme(preference, [plain.type], one_zero=True) for preference in preferences)
            return tuple(Reduce((end,), (plain,), operator) for end, operator in zip(ends, operators, strict=True))
        case Select(condition=condition, then=then, otherwise=otherwise):
            sides = _notes(then, datum, ends), _notes(otherwise, datum, ends)
            return _notes(condition, datum, ends) or guarded(condition, *sides)
        case Binary(op=Op.AND | Op.OR as op, left=left, right=right):
            return _notes(left, datum, ends) or guarded(
                left if op is Op.AND else negation(left), _notes(right, datum, ends)
            )
    return tuple(
        dict.fromkeys(n for part in value.children if isinstance(part, Expr) for n in _notes(part, datum, ends))
    )
