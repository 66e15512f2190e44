"""Makes nests perfect where statements between the loops would hide how deep they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, pairwise

from mdhcc.polyhedral.analysis.effects import Effects, may_trap
from mdhcc.polyhedral.analysis.sites import Site, rewrite_loops
from mdhcc.polyhedral.model.dataflow import assigned, live_before, loads, mentioned
from mdhcc.polyhedral.model.expressions import Binary, Call, Expr, Op, Var, operands_of
from mdhcc.polyhedral.model.indices import Poly, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import Node, find, walk
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, Statement
from mdhcc.polyhedral.nests import loop_name, nest_at

MAX_SUNK_OPERATIONS = 4
"""Arithmetic operations that may move into a loop. Lowering moves them out again, but only where it can."""
MARGINS = {Op.GREATER_EQUAL: (1, 0), Op.GREATER: (1, 1), Op.LESS_EQUAL: (-1, 0), Op.LESS: (-1, 1)}
"""A comparison holds where `left - right`, times the first number, is at least the second."""


def sink_statements(scop: Scop) -> Scop:
    """`for (k) { a = A[i][k]; for (j) S; }` becomes `for (k) for (j) { a = A[i][k]; S; }`."""
    return rewrite_loops(scop, lambda loop, site: (_sunk(loop, site),))


def tighten_bounds(scop: Scop) -> Scop:
    """`for (j = 0; j < n; j++) if (j <= i) { for (k) S; }` becomes `for (j = 0; j < min(n, i + 1); j++) for (k) S;`."""
    return rewrite_loops(scop, lambda loop, site: (_tightened(loop, site),))


def distribute_loops(scop: Scop, names: Names) -> Scop:
    """`for (i) { for (j) C[i][j] = 0; for (k) for (j) S; }` becomes two nests, so that `S` can be tiled in `i`."""
    taken = {loop_name(loop) for loop in find(scop.body, For)}

    def renamed(loop: For) -> For:
        stem = loop_name(loop)
        spelling = next(name for number in count(2) if (name := f"{stem}{number}") not in taken)
        taken.add(spelling)
        return substitute(loop, {loop.counter: replace(names.variable(stem, loop.counter.type), spelling=spelling)})

    def distribute(loop: For, _: Site) -> Block:
        pieces = [replace(loop, body=body) for body in _pieces(loop)]
        main = max(pieces, key=lambda piece: len(nest_at(piece).loops))
        return tuple(piece if piece is main else renamed(piece) for piece in pieces)

    return rewrite_loops(scop, distribute)


def _tightened(loop: For, site: Site) -> For:
    match loop.body:
        case (If(condition=condition, then=then, otherwise=()),) if loop.combine is not Combine.SERIAL:
            gains = find(then, For) if loop.combine is Combine.CONCATENATE else not _is_window(loop, site)
            if gains and _is_harmless(condition, site.inside(loop)):
                bounded: For | None = replace(loop, body=then)
                for test in operands_of(Op.AND, condition):
                    bounded = bounded and passing(bounded, test, site.loops)
                return bounded or loop
    return loop


def _is_window(loop: For, site: Site) -> bool:
    """A filter's loop keeps its bounds, so that neighbouring positions can run together."""
    around = {outer.counter for outer in site.loops}
    subscripts = (subscript.variables for element in loads(loop.body) for subscript in element.subscripts)
    return any(loop.counter in used and used & around for used in subscripts)


def passing(loop: For, test: Expr, around: Sequence[For] = ()) -> For | None:
    """The iterations that pass the test, if it is an affine bound of the counter."""
    if not (isinstance(test, Binary) and test.op in MARGINS and isinstance(test.left, Poly)):
        return None
    sign, least = MARGINS[test.op]
    margin = (test.left - test.right) * sign - least
    if any((step := margin.slope(outer.counter)) is None or step.value is None for outer in around):
        return None
    slope = margin.slope(loop.counter)
    if slope == index(1):
        return replace(loop, start=maximum(loop.start, index(loop.counter) - margin))
    return replace(loop, stop=minimum(loop.stop, margin + loop.counter + 1)) if slope == index(-1) else None


def _is_harmless(value: Expr, site: Site) -> bool:
    """Whether it may be evaluated in more places than the program has it."""
    return site.is_static(value) and not any(map(may_trap, walk(value)))


def _sunk(loop: For, site: Site) -> For:
    end = site.inside(loop)
    match loop.body:
        case (*before, If(condition=condition, then=then, otherwise=())) if _is_window_test(condition, then, loop, end):
            match _sunk(replace(loop, body=then), site).body:
                case (For() as inner,):
                    guarded = _sunk(replace(inner, body=(If(condition, inner.body),)), end)
                    return _sunk(replace(loop, body=(*before, guarded)), site)
        case (*before, For() as inner) if before and Combine.SERIAL not in (loop.combine, inner.combine):
            if _can_sink(tuple(before), inner, end):
                return replace(loop, body=(_sunk(replace(inner, body=(*before, *inner.body)), end),))
    return loop


def _is_window_test(condition: Expr, then: Block, loop: For, end: Site) -> bool:
    """Whether it is a test on counters between two reductions, such as one for a convolution's padding."""
    inner = then[-1] if then else None
    if not isinstance(inner, For) or not (loop.combine is inner.combine is Combine.REDUCE):
        return False
    harmless = all(_is_harmless(value, end) for value in (condition, inner.start, inner.stop))
    return harmless and loop.counter in condition.variables


def _can_sink(block: Block, inner: For, end: Site) -> bool:
    if not all(isinstance(statement, Assign) and isinstance(statement.target, Var) for statement in block):
        return False
    needed_outside = end.live | mentioned((inner.start, inner.stop)) | live_before(block)
    cheap = sum(map(_cost, walk(block))) <= MAX_SUNK_OPERATIONS
    return cheap and not assigned(block) & needed_outside and not Effects.of((inner,), end.twins).reach(block)


def _cost(node: Node) -> int:
    if isinstance(node, Call) or (isinstance(node, Binary) and node.op in (Op.DIVIDE, Op.REMAINDER)):
        return MAX_SUNK_OPERATIONS + 1
    return isinstance(node, Binary)


def _pieces(loop: For) -> list[Block]:
    """The body, cut around the nests that gain from having the loop to themselves."""
    body, cuts = loop.body, {0, len(loop.body)}
    if loop.combine is not Combine.CONCATENATE or len(body) < 2:
        return [body]
    for position, statement in enumerate(body):
        if reuses_across(statement, loop) and _is_cut(body, position) and _is_cut(body, position + 1):
            cuts |= {position, position + 1}
    return [body[start:stop] for start, stop in pairwise(sorted(cuts))]


def reuses_across(statement: Statement, loop: For) -> bool:
    """Whether it is a nest with a reduction that reads the same data, in two loops, in every iteration of the loop."""
    if not isinstance(statement, For) or statement.combine is Combine.SERIAL:
        return False
    loops = nest_at(statement).loops
    if all(inner.combine is not Combine.REDUCE for inner in loops) or set(loops) <= set(nest_at(loop).loops):
        return False
    counters = {inner.counter for inner in loops}
    return any(loop.counter not in e.variables and len(e.variables & counters) > 1 for e in loads((statement,)))


def _is_cut(body: Block, position: int) -> bool:
    return not assigned(body[:position]) & live_before(body[position:])
