"""Terms for a new array go to *sheets*, a fibre at a time. `runtime/include/assembly.h` joins those into its format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdhcc.polyhedral.analysis.operators import constant
from mdhcc.polyhedral.machine import THREADS
from mdhcc.polyhedral.model.dataflow import inner_statements, rewrite_statements, with_blocks
from mdhcc.polyhedral.model.expressions import Cast, Const, Expr, Op, Var, binary
from mdhcc.polyhedral.model.indices import Poly, compare, convert, index, minimum, substitute
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.nodes import Tree, find
from mdhcc.polyhedral.model.scalars import INDEX, INT32, INT64, POINTER, UINT8, Scalar
from mdhcc.polyhedral.model.scop import Capture
from mdhcc.polyhedral.model.statements import (
    Assign,
    Block,
    Combine,
    For,
    If,
    Invoke,
    Reduce,
    Repeat,
    SharedLoop,
    Statement,
)
from mdhcc.polyhedral.model.tensors import Assembly, Tensor
from mdhcc.polyhedral.nests import is_users
from mdhcc.polyhedral.ragged import share_start, shares_of
from mdhcc.polyhedral.sparse.notation import Notation
from mdhcc.polyhedral.sparse.stores import has_own_entries

_FUNCTIONS = {
    name: Var(POINTER, f"{name}_z0", name)
    for name in ("count_parts", "add_sheets", "take_sheet", "leave_sheet", "grow_sheet", "close_fibre", "flush_fibre")
}
CAPTURES = tuple(Capture(variable, f"mdh_{name}") for name, variable in _FUNCTIONS.items())
_FIELDS = ("count", "capacity", "crd", "values", "sums", "seen", "touched", "prefix")
"""The first of `struct mdh_sheet`, 8 bytes each."""


def planned(tensor: Tensor, body: Block, notation: Notation) -> Assembly:
    """Its fibres run along the dimension that its first store changes most often."""
    stores = [(entry, around) for entry, _, around in notation.stores(body) if entry.base == tensor.notation]
    order = notation.visiting_order(*stores[0]) if stores else tuple(range(len(tensor.shape)))
    is_strict = notation.exact and not tensor.values.type.is_integer
    may_sum = not is_strict or (len(stores) == 1 and _visits_once(*stores[0], order, notation))
    last = tensor.levels[-1].crd
    index_type = last.type if last and order == tensor.order else INT64
    return Assembly(tensor, order, index_type, notation.names.variable(tensor.name, POINTER), may_sum)


def _visits_once(entry: Element, around: Block, order: Sequence[int], notation: Notation) -> bool:
    """Whether all the terms of an entry come while one fibre is open."""
    prefix = [entry.subscripts[dimension] for dimension in order[:-1]]
    return has_own_entries(entry, tuple(s for s in around if any(notation.varies(each, s) for each in prefix)))


def assembling(block: Block, assemblies: Sequence[Assembly], notation: Notation) -> Block:
    """For a block outside all loops."""
    result: Block = ()
    for statement in block:
        bases = {entry.base for entry in notation.results(statement)}
        own = [each for each in assemblies if each.tensor.notation in bases]
        if not own:
            result += (statement,)
        elif inner_statements(statement) and not isinstance(statement, For | Repeat):
            result += (with_blocks(statement, lambda inner: assembling(inner, assemblies, notation)),)
        else:
            result += _in_parts(statement, [_Sheet(each, notation) for each in own], notation)
    return result


def _call(name: str, *arguments: Expr | int, result: Var | None = None) -> Invoke:
    values = tuple(index(each) if isinstance(each, int) else each for each in arguments)
    return Invoke(_FUNCTIONS[name], values, result.type if result else None, result)


def _in_parts(statement: Statement, sheets: Sequence[_Sheet], notation: Notation) -> Block:
    """A team shares the outermost loop, if each of its iterations has fibres of its own."""
    names, body = notation.names, Block((statement,))
    for sheet in sheets:
        body = sheet.filling(body)
    is_free = isinstance(statement, For) and statement.combine is Combine.CONCATENATE
    part, parts, loop = names.variable("fibres.part", INDEX), names.variable("parts", INDEX), body[0]
    if not (is_free and len(body) == 1 and isinstance(loop, For)):
        return (*(each.adding(1) for each in sheets), *_with_sheets(body, sheets, 0))
    shares = shares_of(loop)
    (first, start), (second, stop) = (share_start(loop, shares, index(part) + n, index(parts), names) for n in (0, 1))
    share = first + second + _with_sheets((replace(loop, start=start, stop=stop),), sheets, index(part))
    return (
        _call("count_parts", sheets[0].assembly.handle, loop.extent, index(THREADS), result=parts),
        *(each.adding(index(parts)) for each in sheets),
        SharedLoop(part, index(0), index(parts), share, threads=minimum(parts, THREADS), dynamic=True, is_lean=True),
    )


def _with_sheets(block: Block, sheets: Sequence[_Sheet], part: Poly | int) -> Block:
    return (*(each.taking(part) for each in sheets), *block, *(_call("leave_sheet", each.pointer) for each in sheets))


class _Sheet:
    """For the terms of one outermost statement."""

    def __init__(self, assembly: Assembly, notation: Notation) -> None:
        self.assembly, self._notation, names = assembly, notation, notation.names
        self._first, self.pointer = names.variable("sheets", POINTER), names.variable("sheet", POINTER)
        self._variables = {name: names.variable(name, INDEX if n < 2 else POINTER) for n, name in enumerate(_FIELDS)}
        self._last, self._falls = names.variable("last", INDEX), names.variable("falls", INT32)
        self._sums = False

    def adding(self, count: Poly | int) -> Statement:
        return _call("add_sheets", self.assembly.handle, count, result=self._first)

    def taking(self, part: Poly | int) -> Statement:
        return _call("take_sheet", self._first, part, int(self._sums), result=self.pointer)

    def filling(self, block: Block) -> Block:
        """A fibre is open for the outermost run of statements in which all terms belong to it."""
        holding = [number for number, statement in enumerate(block) if self._terms(statement)]
        if not holding:
            return block
        before, run, after = block[: holding[0]], block[holding[0] : holding[-1] + 1], block[holding[-1] + 1 :]
        prefix, *others = {self._coordinates(term)[:-1] for term in self._terms(run)}
        if not others and not any(self._notation.varies(each, statement) for each in prefix for statement in run):
            return before + self._fibre(run, prefix) + after
        if len(run) > 1:
            return tuple(new for statement in block for new in self.filling((statement,)))
        return (*before, _sealed(with_blocks(run[0], self.filling), self._notation), *after)

    def _terms(self, tree: Tree) -> list[Reduce]:
        notation = self.assembly.tensor.notation
        return [each for each in find(tree, Reduce) if getattr(each.targets[0], "base", None) == notation]

    def _coordinates(self, term: Reduce) -> tuple[Poly, ...]:
        (entry,) = term.targets
        assert isinstance(entry, Element)
        return tuple(entry.subscripts[dimension] for dimension in self.assembly.order)

    def _fibre(self, run: Block, prefix: Sequence[Poly]) -> Block:
        """Terms that come from a single loop are appended. Others meet in a dense row of sums."""
        loops = [each for each in find(run, Statement) if isinstance(each, For | Repeat) and self._terms(each)]
        is_nested = any(each in find(outer.body, Statement) for outer in loops for each in loops)
        sums = self.assembly.may_sum and (is_nested or sum(isinstance(each, For) for each in loops) > 1)
        count = self._variables["count"]
        self._sums |= sums
        terms, begun = self._terms(run), self._notation.names.variable("begun", INDEX)

        def rule(each: Statement) -> Statement | Block:
            if isinstance(each, Reduce) and each in terms:
                return (self._summed if sums else self._appended)(self._coordinates(each)[-1], each.operands[0])
            return (
                _sealed(each, self._notation) if self.pointer in find(each, Var) or count in find(each, Var) else each
            )

        if sums:
            opening = (Assign(count, index(0)), *self._loading("sums", "seen", "touched"))
            ending = _call("flush_fibre", self.pointer, index(count))
        else:
            watching = Assign(self._last, index(-1)), Assign(self._falls, Const(INT32, 0))
            opening = (*watching, *self._loading("count", "capacity", "crd", "values"))
            ending = _call("close_fibre", self.pointer, index(count), index(self._falls))
        naming = (Assign(self._field("prefix", INT64, n), convert(each, INT64)) for n, each in enumerate(prefix))
        return (
            *opening,
            Assign(begun, index(count)),
            *rewrite_statements(run, rule),
            If(compare(Op.GREATER, count, begun), (*naming, ending)),
        )

    def _appended(self, coordinate: Poly, term: Expr) -> Block:
        """A zero is written too, and then written over."""
        count, value = index(self._variables["count"]), self._notation.names.variable("term", term.type)
        growing = (_call("grow_sheet", self.pointer), *self._loading("capacity", "crd", "values"))
        index_type = self.assembly.index_type
        return (
            Assign(value, term),
            Assign(
                self._falls, binary(Op.BIT_OR, self._falls, Cast(INT32, compare(Op.LESS_EQUAL, coordinate, self._last)))
            ),
            Assign(self._last, coordinate),
            If(compare(Op.EQUAL, count, self._variables["capacity"]), growing),
            Assign(self._element("crd", index_type, count), convert(index(self._last), index_type)),
            Assign(self._element("values", term.type, count), value),
            self._counting(binary(Op.NOT_EQUAL, value, constant(term.type, 0))),
        )

    def _summed(self, coordinate: Poly, term: Expr) -> Block:
        count, place = index(self._variables["count"]), self._notation.names.variable("place", INDEX)
        total, seen = self._element("sums", term.type, index(place)), self._element("seen", UINT8, index(place))
        return (
            Assign(place, coordinate),
            Assign(total, binary(Op.ADD, total, term)),
            Assign(self._element("touched", INT64, count), convert(index(place), INT64)),
            self._counting(binary(Op.EQUAL, seen, Const(UINT8, 0))),
            Assign(seen, Const(UINT8, 1)),
        )

    def _counting(self, condition: Expr) -> Statement:
        return Assign(self._variables["count"], index(self._variables["count"]) + Cast(INT32, condition))

    def _loading(self, *names: str) -> Block:
        variables = {name: self._variables[name] for name in names}
        fields = {name: self._field(name, INT64 if each.type == INDEX else POINTER) for name, each in variables.items()}
        return tuple(Assign(each, convert(fields[name], each.type)) for name, each in variables.items())

    def _field(self, name: str, scalar: Scalar, beyond: int = 0) -> Element:
        return _element(self.pointer, scalar, index(_FIELDS.index(name) + beyond))

    def _element(self, name: str, scalar: Scalar, at: Poly) -> Element:
        return _element(self._variables[name], scalar, at)


def _element(base: Var, scalar: Scalar, at: Poly) -> Element:
    return Element(scalar, Array(base.name, Storage.UNKNOWN, spelling=str(base)), base, at * scalar.size, (at,))


def _sealed(statement: Statement, notation: Notation) -> Statement:
    """A loop that fills a sheet stays as it is."""
    if not isinstance(statement, For) or not is_users(statement):
        return statement
    counter = notation.names.variable(f"{statement.counter}.assembly", INDEX)
    return substitute(replace(statement, combine=Combine.SERIAL), {statement.counter: counter})
