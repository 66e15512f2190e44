"""When a pipeline reads of an array only what it has stored there itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import islpy as isl

from mdhcc.polyhedral.analysis.affine import Approximation, Iterations, Parameters, limited
from mdhcc.polyhedral.analysis.dependences import OUT, conditions_on, in_order
from mdhcc.polyhedral.fusion.footprints import footprint
from mdhcc.polyhedral.fusion.stages import Use, shift
from mdhcc.polyhedral.fusion.typical import Typical
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, Binary, Cast, Expr, Op, all_of, negation, operands_of
from mdhcc.polyhedral.model.indices import Poly, compare, index
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign

IsKnown = Callable[[Expr], bool]
_OPERATIONS = 1_000_000
"""Of isl's, for one read."""


@dataclass(frozen=True)
class Coverage:
    condition: Expr
    """On the sizes. It is false where it would usually fail."""
    is_total: bool
    """The reads that a condition skips would be covered too."""


def coverage(read: Use, earlier: Sequence[Use], own: Sequence[Use], is_known: IsKnown, typical: Typical) -> Coverage:
    """By the stores of earlier stages, and by those of its own stage."""
    before = [store for store in own if store.fills and store.access.position < read.access.position]
    if any(_is_same_element(store, read, is_known) for store in before):
        return Coverage(TRUE, is_total=True)
    for store in earlier:
        condition = _within_box(read, store, is_known)
        if _is_likely(condition, typical):
            return Coverage(condition, is_total=not find(read.element.subscripts, Cast))
    with limited(_OPERATIONS):
        condition = _exactly(read, earlier, own, Parameters(is_known))
        if _is_likely(condition, typical):
            return Coverage(condition, is_total=False)
    return Coverage(FALSE, is_total=False)


def _is_same_element(store: Use, read: Use, is_known: IsKnown) -> bool:
    encloses = [loop.counter for loop in store.loops] == [loop.counter for loop in read.loops[: len(store.loops)]]
    return encloses and store.element.subscripts == read.element.subscripts and is_box_fill(store, is_known)


def is_box_fill(store: Use, is_known: IsKnown) -> bool:
    drivers = store.drivers() if store.fills else None
    if drivers is None or not all(is_known(bound) for loop in store.loops for bound in (loop.start, loop.stop)):
        return False
    return all(map(is_known, map(shift, store.element.subscripts, drivers)))


def _within_box(read: Use, store: Use, is_known: IsKnown) -> Expr:
    if not is_box_fill(store, is_known):
        return FALSE
    tests = []
    for dimension in range(len(store.element.subscripts)):
        wanted, filled = (footprint([use], dimension, is_known) for use in (read, store))
        if wanted is None or filled is None:
            return FALSE
        tests += [
            compare(Op.GREATER_EQUAL, wanted.first, filled.first),
            compare(Op.LESS_EQUAL, wanted.last, filled.last),
        ]
    return all_of(*tests)


def _is_likely(condition: Expr, typical: Typical) -> bool:
    """Sizes that seem unrelated, such as `padded` and `h + 2`, are taken to fit each other."""

    def holds(test: Expr) -> bool:
        if isinstance(test, Binary) and isinstance(test.left, Poly):
            terms = (test.left - test.right).terms
            sides = [{v for m, c in terms if c * sign > 0 for atom in m for v in atom.variables} for sign in (1, -1)]
            if sides[0] - sides[1] and sides[1] - sides[0]:
                return True
        return bool(typical(test))

    return all(map(holds, operands_of(Op.AND, condition)))


def _exactly(read: Use, earlier: Sequence[Use], own: Sequence[Use], parameters: Parameters) -> Expr:
    places, _ = _places(read, parameters)
    for store in (*earlier, *own):
        stored, is_exact = _places(store, parameters)
        if not (is_exact and store.access.regular and isinstance(store.access.statement, Assign)):
            continue
        if store in earlier:
            places = places.subtract_range(stored.range())
        elif _places(read, parameters)[1]:
            stands_first = store.access.position < read.access.position
            for pairs in in_order(stored.apply_range(places.reverse()), store.loops, read.loops, stands_first):
                places = places.subtract_domain(pairs.range())
    return negation(parameters.condition(places.domain().params()))


def _places(use: Use, parameters: Parameters) -> tuple[isl.Map, bool]:
    """From its instances to their subscripts, and whether that holds no other pairs."""
    space = Iterations([loop.counter for loop in use.loops], parameters)
    domain = reduce(
        Approximation.__and__, map(space.where, conditions_on(use.access.path)), Approximation(space.all, True)
    )
    values = [space.value(index(subscript)) for subscript in use.element.subscripts]
    places = isl.Map.from_domain(domain.points)
    for value in values:
        places = places.add_dims(OUT, 1) if value is None else places.flat_range_product(isl.Map.from_pw_aff(value))
    return places, domain.exact and all(value is not None for value in values)
