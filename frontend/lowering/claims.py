"""A slot's claim, in terms of the lowered loop."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from mdhcc.frontend.lowered import Claim, Combination, Memory
from mdhcc.frontend.lowering.accesses import places
from mdhcc.frontend.lowering.operands import Object
from mdhcc.frontend.semantics.slots import BoundReduction, BoundSlot
from mdhcc.frontend.semantics.types import Array, Function, Half, UnsupportedError
from mdhcc.frontend.syntax.directives import OPERATORS
from mdhcc.polyhedral.model.diagnostics import SourceError, UnmodelledError
from mdhcc.polyhedral.model.directives import ClaimedReduction
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Place

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


def claim(cx: Context, slot: BoundSlot, body: Block, called: list[str]) -> Claim | None:
    """The claim on a lowered body, which calls the functions in `called`.

    None where a user's operator has been inlined like any other function, or where a built-in one rounds to 16 bits
    at each step. The loop's dependences then decide.
    """
    found = [claimed for reduction in slot.reductions for claimed in _claimed(cx, reduction, called)]
    kept_whole = {*OPERATORS, *(combination.function for combination in find(body, Combination))}
    is_visible = all(reduction.operator in kept_whole for reduction in found)
    is_visible &= not any(_rounds_each_step(cx, reduction) for reduction in slot.reductions)
    return Claim(tuple(dict.fromkeys(found)), slot.location) if is_visible else None


def _claimed(cx: Context, reduction: BoundReduction, called: list[str]) -> Iterator[ClaimedReduction]:
    text = reduction.text
    operator, spelling = text.operator.value, text.target.text
    for target in _targets(cx, reduction):
        if isinstance(target.type, Array | Function):
            raise text.target.error(f"'{spelling}' is not a value to reduce into", "name an element, as in 'y[i]'")
        if operator not in OPERATORS:
            _check_function(cx, reduction, target, called)
        scalars = places(cx, target)
        if not all(isinstance(scalar, Var | Memory) for scalar in scalars):
            raise text.target.error(f"the loop never updates '{spelling}'", "name what the loop updates")
        yield ClaimedReduction(operator, cast(tuple[Place, ...], scalars), text.scan, spelling, text.operator.location)


def _rounds_each_step(cx: Context, reduction: BoundReduction) -> bool:
    return reduction.function is None and any(isinstance(target.type, Half) for target in _targets(cx, reduction))


def _targets(cx: Context, reduction: BoundReduction) -> list[Object]:
    """Where the loop assigns the lvalue in the slot's own words, the objects are exactly those of its statements."""
    if assigned := [cx.assigned[node] for node in reduction.assignments if node in cx.assigned]:
        return assigned
    phrase = reduction.text.target
    try:
        with cx.out.aside() as effects:
            target = cx.lvalue(reduction.target)
    except UnsupportedError:
        raise phrase.error(
            f"'{phrase.text}' is not an lvalue", "name the variable or element that is updated"
        ) from None
    if effects:
        message = f"mdhcc cannot find '{phrase.text}' in the loop"
        raise UnmodelledError(phrase.anchor.location, message, "spell it as the loop's assignment does")
    return [target]


def _check_function(cx: Context, reduction: BoundReduction, target: Object, called: list[str]) -> None:
    operator, spelling = reduction.text.operator, reduction.text.target.text
    name = operator.value
    assert reduction.function
    ctype = cx.types.of_symbol(reduction.function)
    if not isinstance(ctype, Function) or ctype.parameters != (ctype.returns, ctype.returns):
        raise SourceError(operator.location, f"'{name}' is not an operator", f"declare it as 'T {name}(T, T)'")
    if ctype.returns != target.type.plain:
        message = f"'{name}' works on a different type than that of '{spelling}'"
        raise SourceError(operator.location, message, f"give '{spelling}' the type that '{name}' returns")
    if name not in called:
        message = f"the slot says that '{name}' updates '{spelling}', but the loop does not call it"
        raise SourceError(operator.location, message, f"write the update as '{spelling} = {name}({spelling}, ...)'")
