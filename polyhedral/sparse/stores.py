"""What a region may do to its sparse arrays. A store to a new one becomes a term that is added to it."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.analysis.operators import arithmetic
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import assigned, operands, rewrite_statements, statements
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Select, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Reduce, Repeat, Statement
from mdhcc.polyhedral.model.tensors import Kind
from mdhcc.polyhedral.sparse.linearity import added
from mdhcc.polyhedral.sparse.notation import Notation, own_expressions
from mdhcc.polyhedral.sparse.zeros import is_zero, without

_Store = tuple[Element, Statement, Block]


def check_uses(scop: Scop, notation: Notation) -> None:
    """Raises `SourceError`."""
    for statement in statements(scop.body):
        _check_subscripts(statement, notation)
    for store in notation.stores(scop.body):
        if not notation.tensor(store[0]).is_new:
            _check_pattern(store, scop, notation)


def with_terms(scop: Scop, notation: Notation) -> Scop:
    """A new array starts as zero, so the first store to an entry is a term too. Raises `SourceError`."""
    stores = [store for store in notation.stores(scop.body) if notation.tensor(store[0]).is_new]
    for store in stores:
        _check_once(store, scop, notation)
    for first, second in combinations(stores, 2):
        if first[0].base == second[0].base and not _follows(second, first):
            message = f"'{second[0].array}' is new, and this may meet an entry that another statement has assigned"
            raise SourceError(notation.place(*second[:2]), message, "add each part with '+=', from a start of zero")
    terms = {statement: _term(entry, statement) for entry, statement, _ in stores}
    body = prune(rewrite_statements(scop.body, lambda each: terms.get(each, each)), Site.of(scop).live)[0]
    for statement in statements(body):
        reads = statement.operands if isinstance(statement, Reduce) else tuple(operands(statement))
        for entry in notation.results(reads):
            message = f"'{entry.array}' is new, so this region can only assign to it or add to it"
            raise SourceError(notation.place(entry, statement), message, "read it in a region of its own")
    return replace(scop, body=body)


def _check_subscripts(statement: Statement, notation: Notation) -> None:
    own = own_expressions(statement)
    for entry in notation.entries(tuple(find(own, Poly))):
        message = f"an entry of the sparse array '{entry.array}' is used as a subscript or a bound"
        raise SourceError(notation.place(entry, statement), message, "loop over the storage itself, with no clause")
    for choice in find(own, Expr):
        is_choice = isinstance(choice, Select) or (isinstance(choice, Binary) and choice.op in (Op.AND, Op.OR))
        for entry in notation.entries(choice.children[1:]) if is_choice else ():
            if find(entry.subscripts, Element):
                message = f"a subscript of '{entry.array}' is loaded under '?:', '&&' or '||'"
                raise SourceError(notation.place(entry, statement), message, "use an 'if' statement")


def _check_pattern(store: _Store, scop: Scop, notation: Notation) -> None:
    """An entry is absent for one iteration only: what earlier ones leave in variables need not be zero."""
    entry, statement, around = store
    tensor, where = notation.tensor(entry), notation.place(entry, statement)
    for other in scop.tensors:
        if other is not tensor and not other.is_new and str(other.values.base) == str(tensor.values.base):
            message = f"'{tensor.name}' is written, and has its values in the same array as '{other.name}'"
            raise SourceError(where, message, "use one name for both")
    if tensor.order and all(level.kind is Kind.DENSE for level in tensor.levels):
        return
    alike = [
        e
        for e in notation.operands(scop.body)
        if (notation.tensor(e).pattern, e.subscripts) == (tensor.pattern, entry.subscripts)
    ]
    counters = {loop.counter for loop in find(scop.body, For)}
    is_steady = not find(entry.subscripts, Element) and entry.variables & assigned(scop.body) <= counters
    bodies = [each.body for each in around if isinstance(each, For) and each.counter in entry.variables]
    rest = without(alike, [scop.body, *bodies][-1], Site.of(scop).live)
    if not is_steady or any(target == entry for target, _, _ in notation.stores(rest)):
        hint = f"to have its storage allocated, write '{tensor.name}: new ...'; or test 'if ({entry} != 0)' first"
        raise SourceError(where, f"this may store to an entry that '{tensor.name}' does not have", hint)


def _term(entry: Element, statement: Statement) -> Block:
    term = added(statement)
    if term is None:
        assert isinstance(statement, Assign)
        term = statement.value
    update = Reduce((entry,), (term,), arithmetic(Op.ADD, entry.type, entry.type), origin=statement.origin)
    return () if is_zero(term) else (update,)


def _check_once(store: _Store, scop: Scop, notation: Notation) -> None:
    entry, statement, around = store
    if added(statement) is not None:
        _check_rounding(entry, statement, notation)
    elif not isinstance(statement, Assign) or entry in find(statement.value, Element):
        message = f"'{entry.array}' is new, so this region can only assign to it or add to it"
        raise SourceError(
            notation.place(entry, statement), message, "work out the entry in a variable, and assign that"
        )
    elif not is_zero(statement.value) and not has_own_entries(entry, around):
        message = f"'{entry.array}' is new, and this may assign one of its entries twice"
        raise SourceError(notation.place(entry, statement), message, "give each loop a subscript, or add with '+='")


def _check_rounding(entry: Element, statement: Statement, notation: Notation) -> None:
    """Each term is rounded by itself, before it is added."""
    update = statement.operator.update.body[0] if isinstance(statement, Reduce) else statement
    assert isinstance(update, Assign)
    value = update.value
    is_plain = isinstance(value, Binary) and update.target in (value.left, value.right)
    if notation.exact and not entry.type.is_integer and not is_plain:
        message = f"an exact region can only add one term of its own type to the new array '{entry.array}'"
        raise SourceError(notation.place(entry, statement), message, "cast the term, or leave out 'exact'")


def has_own_entries(entry: Element, around: Block) -> bool:
    """Whether each iteration of the loops among these statements has an entry to itself."""
    loops = [statement for statement in around if isinstance(statement, For | Repeat)]
    changing = assigned(tuple(loops[:1]))
    steady = (each for each in entry.subscripts if not find(each, Element))
    owners = {_owner(subscript, changing) for subscript in steady}
    return all(isinstance(loop, For) and loop.counter in owners for loop in loops)


def _owner(subscript: Poly, changing: set[Var]) -> Var | None:
    varying = list(subscript.variables & changing)
    slope = subscript.slope(varying[0]) if len(varying) == 1 else None
    return varying[0] if slope is not None and slope.value else None


def _follows(later: _Store, earlier: _Store) -> bool:
    """Whether adding both gives what the statements do. `earlier` comes first in the text."""
    overwrites = [added(statement) is None for _, statement, _ in (earlier, later)]
    if not any(overwrites):
        return True
    common = tuple(first for first, second in zip(earlier[2], later[2], strict=False) if first is second)
    pairs = zip(earlier[0].subscripts, later[0].subscripts, strict=True)
    shared = replace(earlier[0], subscripts=tuple(first for first, second in pairs if first == second))
    if not has_own_entries(shared, common):
        return False
    clears = isinstance(earlier[1], Assign) and is_zero(earlier[1].value)
    return clears or not overwrites[1] or _are_alternatives(earlier[1], later[1], common)


def _are_alternatives(first: Statement, second: Statement, common: Block) -> bool:
    if not common or not isinstance(choice := common[-1], If):
        return False
    return [any(each is s for s, _ in surrounded(choice.then)) for each in (first, second)] == [True, False]
