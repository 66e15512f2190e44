"""Finds where a remainder of a loop's counter chooses between arrays, as in `t % 2 ? a : b` and `buffer[t & 1]`."""

from __future__ import annotations

from collections.abc import Set

from mdhcc.frontend.lowered import Loop, Memory
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import Binary, Const, Expr, Op, Select, Var
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import Assign, If

MODULI = (2, 3, 4)


def selecting_moduli(loop: Loop, counter: Var) -> set[int]:
    """A remainder that is only a subscript, as in `grid[t % 2][i]`, is affine as it stands."""
    inner = assigned(tuple(find(loop.iteration, Loop)))
    following, remainders = {counter}, dict[Var, set[int]]()

    def moduli(value: Expr) -> set[int]:
        named = (remainders.get(variable, set()) for variable in value.variables)
        return {modulus for node in find(value, Binary) if (modulus := _modulus(node, following))}.union(*named)

    for assignment in find(loop.iteration, Assign):
        target, value = assignment.target, assignment.value
        if isinstance(target, Var) and target.type.is_integer and target not in inner and not find(value, Memory):
            remainders[target] = moduli(value)
            following |= {target} if value.variables <= following else set()
    choices = [node.condition for node in find(loop.iteration, Select) if node.type == POINTER]
    choices += [node.address for node in find(loop.iteration, Memory) if node.type == POINTER]
    choices += [node.condition for node in find(loop.iteration, If) if _chooses_arrays(node)]
    return set[int]().union(*map(moduli, choices))


def _modulus(node: Binary, following: Set[Var]) -> int | None:
    if not isinstance(node.right, Const) or not node.left.variables or not node.left.variables <= following:
        return None
    candidates = {Op.REMAINDER: MODULI, Op.BIT_AND: [modulus for modulus in MODULI if modulus.bit_count() == 1]}
    wanted = node.right.value + (node.op is Op.BIT_AND)
    return next((modulus for modulus in candidates.get(node.op, ()) if modulus == wanted), None)


def _chooses_arrays(branch: If) -> bool:
    """It sets a pointer, or has a sweep on each side."""
    sets_pointer = any(variable.type == POINTER for variable in assigned((branch,)))
    return sets_pointer or all(find(side, Loop) for side in (branch.then, branch.otherwise))
