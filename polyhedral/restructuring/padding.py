"""A sum of products that skips what lies past an edge becomes one that reads zeros there, from a copy or a pack.

    if (inside) sum += x * w;    becomes    sum += (inside ? x : 0) * w;

That is the same sum if every `w` exists and is finite. Both are tested first, and the nest is the other branch.
A convolution that scatters is first turned into such a sum.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.nesting import MARGINS
from mdhcc.polyhedral.analysis.operators import arithmetic, constant
from mdhcc.polyhedral.model.dataflow import assigned, stores
from mdhcc.polyhedral.model.expressions import (
    FALSE,
    Binary,
    Cast,
    Const,
    Expr,
    Op,
    Var,
    all_of,
    binary,
    operands_of,
    select,
)
from mdhcc.polyhedral.model.indices import Poly, compare, index, substitute
from mdhcc.polyhedral.model.intervals import Range, least
from mdhcc.polyhedral.model.memory import Element, Storage, may_overlap
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.scalars import INDEX, INT32, Kind
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, Reduce, Statement, guarded
from mdhcc.polyhedral.nests import Nest, is_box, nest_at
from mdhcc.polyhedral.restructuring.borders import bordered
from mdhcc.polyhedral.restructuring.gathering import as_gather

_LARGEST_COPY = 2 << 30


def pad(loop: For, scop: Scop, names: Names) -> Block | None:
    """For an outermost loop. The loops with their test stay behind as serial ones."""
    block = _padded(loop, scop, names, False)
    return None if block == (loop,) else block


def pad_for_device(scop: Scop) -> Scop:
    """The loops with their test stay parallel: one work-item would take far too long."""
    names = Names("q")
    return replace(scop, body=tuple(new for each in scop.body for new in _padded(each, scop, names, True)))


@dataclass(frozen=True)
class _EdgedSum:
    """A nest whose body is `if (inside) sum += edged * weight`."""

    nest: Nest
    inside: Expr
    sum: Reduce
    edged: Expr
    weight: Expr

    def reading(self, operand: Expr) -> For:
        """The nest with no test, and this in place of `edged`."""
        body = (replace(self.sum, operands=(binary(Op.MULTIPLY, operand, self.weight),)),)
        return self.nest.with_blocks(self.nest.prologue, body, self.nest.epilogue).loops[0]


def _edged_sum(first: For, scop: Scop) -> _EdgedSum | None:
    nest = nest_at(first)
    match nest.body:
        case (If(then=(Reduce(operands=(Binary(op=Op.MULTIPLY) as product,)) as sum_,), otherwise=()) as test,):
            pass
        case _:
            return None
    changing, counters = assigned((first,)), {loop.counter for loop in nest.loops}

    def is_edged(value: Expr) -> bool:
        subscripts = [subscript.variables for element in find(value, Element) for subscript in element.subscripts]
        tests = operands_of(Op.AND, test.condition)
        return all(any(each.variables & counters <= used for used in subscripts) for each in tests)

    edged, weight = sorted((product.left, product.right), key=is_edged, reverse=True)
    boxed = nest.permutes and all(is_box(loop, changing) for loop in nest.loops)
    on_counters = (weight.variables | test.condition.variables).isdisjoint(changing - counters)
    plain = on_counters and _is_load(weight) and _is_stable(weight, first, scop)
    adds = sum_.operator.name == "+" and sum_.operator.reorders(scop.clauses.exact)
    if boxed and plain and adds and is_edged(edged) and product.type.kind is not Kind.COMPLEX:
        return _EdgedSum(nest, test.condition, sum_, edged, weight)
    return None


def _padded(statement: Statement, scop: Scop, names: Names, for_device: bool) -> Block:
    if not isinstance(statement, For):
        return (statement,)
    gather = None if for_device else as_gather(statement, scop.twins)
    if not (found := _edged_sum(gather or statement, scop)):
        return (statement,)
    nest, edged = found.nest, found.edged
    if not for_device and _is_filter_in_pipeline(found, scop):
        return (statement,)
    needed = find((found.weight, *(() if gather else found.sum.targets)), Element)
    reached = [_reached(element, found.inside, nest) for element in needed]
    if FALSE in reached:
        return (statement,)
    tests = [*(compare(Op.LESS, each.start, each.stop) for each in nest_at(statement).loops + nest.loops), *reached]
    unsafe, pending = names.variable("unsafe", INT32), names.variable("pending", INT32)
    zero, one = Const(INT32, 0), Const(INT32, 1)

    source = find(edged, Element)[0] if _is_load(edged) and _is_stable(edged, statement, scop) else None
    if source and (copy := bordered(source, found.inside, nest, names)):
        loops = found.reading(substitute(edged, {source: copy.element}))
        padded: Block = (copy.around((loops, Assign(pending, zero))),)
        tests.append(compare(Op.LESS_EQUAL, copy.size, _LARGEST_COPY))
    else:
        padded = (found.reading(select(found.inside, edged, Const(edged.type, 0))), Assign(pending, zero))
    check = (Assign(unsafe, zero), *_scan(found.weight, unsafe, nest.loops, names))
    tested = _renamed((statement,), nest.loops, "tested", names)
    is_rare = not for_device and not (gather and _may_have_long_windows(found))
    return (
        Assign(pending, one),
        *guarded(all_of(*tests), (*check, If(binary(Op.EQUAL, unsafe, zero), padded))),
        If(binary(Op.EQUAL, pending, one), rewrite(tested, _serial) if is_rare else tested),
    )


def _may_have_long_windows(found: _EdgedSum) -> bool:
    """With lengths that are not known, a scatter's positions may have been taken for its windows."""
    windows = found.inside.variables & found.weight.variables
    return any(loop.counter in windows and loop.extent.value is None for loop in found.nest.loops)


def _is_filter_in_pipeline(found: _EdgedSum, scop: Scop) -> bool:
    """It does so little with each pixel that a whole copy would cost more than its tests, and fusion saves more."""
    free = {loop.counter for loop in found.nest.loops if loop.combine is Combine.CONCATENATE}
    arrays = (element.array for element in find(found.nest.loops[0], Element))
    is_stage = any(array.storage is Storage.LOCAL or str(array) in scop.clauses.temp for array in arrays)
    return is_stage and free <= found.edged.variables


def _is_stable(value: Expr, loop: For, scop: Scop) -> bool:
    return not any(may_overlap(a.array, b.array, scop.twins) for a in find(value, Element) for b in stores((loop,)))


def _is_load(value: Expr) -> bool:
    return (
        _is_load(value.operand)
        if isinstance(value, Cast)
        else len(find(value, Element)) == 1 and isinstance(value, Element)
    )


def _reached(element: Element, condition: Expr, nest: Nest) -> Expr:
    """That the condition holds for all its subscripts, while the other counters stand in the middle."""
    middle = {
        loop.counter: (loop.start + loop.stop) // 2 for loop in nest.loops if loop.counter not in element.variables
    }
    ranges = [Range.of(loop) for loop in nest.loops if loop.counter in element.variables]
    tests = []
    for part in operands_of(Op.AND, condition):
        if not isinstance(part, Binary) or part.op not in MARGINS or part.left.type != INDEX or find(part, Element):
            return FALSE
        sign, needed = MARGINS[part.op]
        margin: Poly | None = least(substitute((index(part.left) - part.right) * sign, middle), ranges)
        tests.append(FALSE if margin is None else compare(Op.GREATER_EQUAL, margin, needed))
    return all_of(*tests)


def _scan(weight: Expr, infinite: Var, loops: Sequence[For], names: Names) -> Block:
    if weight.type.kind is not Kind.FLOAT:
        return ()
    unbounded = binary(Op.NOT_EQUAL, binary(Op.SUBTRACT, weight, weight), constant(weight.type, 0))
    block: Block = (Reduce((infinite,), (Cast(INT32, unbounded),), arithmetic(Op.BIT_OR, INT32, INT32)),)
    used = [loop for loop in loops if loop.counter in weight.variables]
    for loop in reversed(used):
        block = (replace(loop, body=block, combine=Combine.REDUCE),)
    return _renamed(block, used, "scan", names)


def _renamed(block: Block, loops: Sequence[For], role: str, names: Names) -> Block:
    fresh = {loop.counter: names.variable(f"{loop.counter}.{role}", INDEX) for loop in loops}
    return substitute(block, fresh)


def _serial(node: object) -> object:
    """The rare branch is worth no versions."""
    return replace(node, combine=Combine.SERIAL) if isinstance(node, For) else node
