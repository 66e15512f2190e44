"""Finds the statements that update a place from its own value, and turns them into `Reduce` statements.

A run of statements is evaluated symbolically, so it does not matter whether a minimum is spelt with `if`, with `?:`,
or through a function. The result always computes the same bits. Whether a loop may be cut is decided elsewhere.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace

from mdhcc.polyhedral.analysis import operators
from mdhcc.polyhedral.analysis.accesses import owner
from mdhcc.polyhedral.analysis.effects import Effects, elements, is_pure, may_alias, may_trap, size
from mdhcc.polyhedral.analysis.patterns import as_reductions
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import breaks_out, mentioned, operands, rewrite_statements, statements, targets
from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Select, Var, select
from mdhcc.polyhedral.model.indices import convert, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import Node, Tree, find, rewrite, walk
from mdhcc.polyhedral.model.scalars import Kind, Scalar
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Place, Reduce, Statement

MAX_STATEMENTS = 64
"""In one update."""
MAX_FAILURES = 32
"""Statements of a block that touch the places and begin no update. The search ends then, since each takes long."""
MAX_SIZE = 2000
"""Nodes in one symbolic value, which can double with each statement."""

_FLOAT = Scalar(Kind.FLOAT, 4)

Values = dict[Var, Expr]


@dataclass(frozen=True)
class UpdateFinder:
    places: Set[Place]
    claimed: Set[Place] = frozenset()
    """Places whose operands may be evaluated even where the state would have skipped them, as in `ok && x[i]`."""

    def converted(self, block: Block, end: Site) -> Block:
        if not self.remains_in(block):
            return block
        located = end.along(block)
        result: Block = ()
        failures = 0
        while located:
            statement, site = located[0]
            inside = {name: self.converted(getattr(statement, name), at) for name, at in site.blocks(statement).items()}
            new: Block = (replace(statement, **inside),) if inside else (statement,)  # type: ignore[arg-type]
            length = 1
            if failures < MAX_FAILURES and self.remains_in(new):
                update = self._update_at(located[:MAX_STATEMENTS])
                new, length = update or (new, 1)
                failures += not update
            result += new
            located = located[length:]
        return result

    def remains_in(self, block: Block) -> bool:
        """Whether anything but a `Reduce` touches the places."""
        for statement in statements(block):
            own = statement.operands if isinstance(statement, Reduce) else (*operands(statement), *targets(statement))
            if any(node in self.places for node in walk(own)):
                return True
        return False

    def _update_at(self, located: Sequence[tuple[Statement, Site]]) -> tuple[Block, int] | None:
        """What replaces the shortest run of statements that is an update, and the length of that run."""
        run = _Run(self.places)
        for length, (statement, site) in enumerate(located, 1):
            if not run.extend(statement, site):
                return None
            updates = {v: value for v, value in run.values.items() if v in site.live or v in run.elements}
            reductions = as_reductions(updates)
            if reductions and self._is_harmless(updates, run):
                return (*run.others, *_at(run.origin(updates.keys()), substitute(reductions, run.elements))), length
        return None

    def _is_harmless(self, updates: Values, run: _Run) -> bool:
        if any(run.elements.get(variable, variable) in self.claimed for variable in updates):
            return True
        return not any(_skipped_traps(node, updates.keys()) for node in walk(tuple(updates.values())))


def in_one_precision(body: Block) -> Block:
    """A float that takes both floats and doubles takes only doubles, so that its updates have one operator.

    No bit changes: a double has over twice the digits, so rounding a sum or a product to it first does no harm. A loop
    inside keeps its narrow lanes.
    """
    inside = {update for loop in find(body, For) for update in find(loop, Reduce)}
    updates = [update for update in find(body, Reduce) if update not in inside]
    mixed = {(owner(u.targets[0]), u.operator.name): u.operator for u in updates if operators.is_mixed(u.operator)}

    def rule(update: Statement) -> Statement:
        if isinstance(update, Reduce) and update in updates and update.operator.commutative:
            wide = mixed.get((owner(update.targets[0]), update.operator.name))
            if wide and wide.update == wide.merge and update.targets[0].type == wide.update.state[0].type == _FLOAT:
                return replace(update, operands=(convert(update.operands[0], wide.start[0].type),), operator=wide)
        return update

    return rewrite_statements(body, rule) if mixed else body


@dataclass
class _Run:
    """Consecutive statements, split into those that depend on the places and the others, which go first."""

    places: Set[Place]
    values: Values = field(default_factory=dict)
    """What the former have assigned, in terms of the values before the run."""
    elements: dict[Var, Element] = field(default_factory=dict)
    """The variables that stand in for the places in memory."""
    others: list[Statement] = field(default_factory=list)
    _own: list[Statement] = field(default_factory=list)

    def extend(self, statement: Statement, site: Site) -> bool:
        """False if the statement cannot be part of an update."""
        touched = elements((statement,))
        if breaks_out((statement,)) or any(element.variables & self.values.keys() for element in touched):
            return False
        earlier = list(self.elements.values())
        for element in touched:
            if element in self.places and element not in self.elements.values():
                self.elements[Var(element.type, f"element{len(self.elements)}_m0")] = element
        abstract = substitute(statement, {element: variable for variable, element in self.elements.items()})
        if not any(v in self.places or v in self.values or v in self.elements for v in mentioned(abstract)):
            self.others.append(statement)
            pending = (*self.values.values(), *earlier)
            return not Effects.of((statement,), site.twins).reach(pending) and not self._aliases(touched, site)
        if not is_pure((abstract,)) or (isinstance(statement, If) and self._hides_hazard(statement, site)):
            return False
        self._own.append(abstract)
        return not self._aliases(touched, site) and _execute((abstract,), self.values)

    def origin(self, updated: Set[Var]) -> Location:
        """Where the first of the variables is assigned."""
        return next(s.origin for s in statements(tuple(self._own)) if updated & set(targets(s)))

    def _aliases(self, touched: list[Element], site: Site) -> bool:
        """Whether one of these may be an element that the run has assigned under another name."""
        written = [element for variable, element in self.elements.items() if variable in self.values]
        return any(a != b and may_alias(a, b, site.twins) for a in touched for b in written)

    def _hides_hazard(self, statement: If, site: Site) -> bool:
        """Whether something in a branch changes the address or the contents of an element that follows it."""
        changed: set[Place] = set()
        for inner in statements((statement,)):
            for element in (node for node in walk((*operands(inner), *targets(inner))) if isinstance(node, Element)):
                stored = (place for place in changed if isinstance(place, Element) and place != element)
                if element in self.places and element.variables & changed:
                    return True
                if any(may_alias(element, place, site.twins) for place in stored):
                    return True
            changed.update(targets(inner))
        return False


def _at(origin: Location, block: Block) -> Block:
    return rewrite(block, lambda node: replace(node, origin=origin) if isinstance(node, Statement) else node)


def _execute(block: Block, values: Values) -> bool:
    """Bring the values up to date. False if one grows too large."""
    for statement in block:
        match statement:
            case Assign(target=Var() as variable, value=value):
                values[variable] = substitute(value, values)
            case If(condition=condition):
                condition, then, otherwise = substitute(condition, values), dict(values), dict(values)
                if not (_execute(statement.then, then) and _execute(statement.otherwise, otherwise)):
                    return False
                for v in then | otherwise:
                    values[v] = convert(select(condition, then.get(v, v), otherwise.get(v, v)), v.type)
        if any(size(value) > MAX_SIZE for value in values.values()):
            return False
    return True


def _skipped_traps(node: Node, state: Set[Var]) -> set[Node]:
    """The loads and divisions that this node evaluates only for some states."""
    match node:
        case Select(condition=first) | Binary(op=Op.AND | Op.OR, left=first) if first.variables & state:
            return _traps(node) - _traps(first)
    return set()


def _traps(tree: Tree) -> set[Node]:
    return set(filter(may_trap, walk(tree)))
