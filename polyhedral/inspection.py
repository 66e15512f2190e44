"""Finds the hull of an array with indirect subscripts, by running on the host only what computes them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from functools import partial

from mdhcc.polyhedral.model.dataflow import (
    assigned,
    live_before,
    loads,
    mentioned,
    operands,
    rewrite_statements,
    statements,
    stores,
    targets,
    with_blocks,
)
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Binary, Expr, Op, Select, Var, division_may_trap, negation
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.indices import compare, convert, index, maximum, minimum, substitute
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, Reduce, Statement, guarded

_FAR = 1 << 62


@dataclass(frozen=True)
class Ends:
    """Variables for the first byte of an array that is touched, and the one after the last."""

    first: Var
    stop: Var

    @staticmethod
    def fresh(names: Names) -> Ends:
        return Ends(names.variable("first", INDEX), names.variable("stop", INDEX))

    def covering_nothing(self) -> Block:
        return Assign(self.first, index(_FAR)), Assign(self.stop, index(-_FAR))

    def covering(self, first: Expr, stop: Expr) -> Block:
        return Assign(self.first, minimum(self.first, first)), Assign(self.stop, maximum(self.stop, stop))


def needs_no_inspection(data: Set[Expr], *values: Expr) -> bool:
    """Whether they can be evaluated before the loops: they load nothing, cannot trap, and use none of the `data`."""
    is_harmless = not any(isinstance(part, Element) or division_may_trap(part) for part in walk(values))
    return is_harmless and data.isdisjoint(mentioned(values))


def inspection(scop: Scop, ends: Mapping[Array, Ends], names: Names) -> Block:
    """Widens each array's ends to its accesses. Raises `UnmodelledError` if they depend on what the region stores."""

    def noted(statement: Statement) -> Block:
        stored = [target for target in targets(statement) if isinstance(target, Element)]
        notes = tuple(note for value in (*operands(statement), *stored) for note in _notes(value, ends))
        return notes if stored else (*notes, statement)

    wanted = {variable for each in ends.values() for variable in (each.first, each.stop)}
    plain = rewrite_statements(scop.body, lambda s: expand(s, names) if isinstance(s, Reduce) else s)
    sliced, _ = prune(_without_repeats(rewrite_statements(plain, noted), wanted, frozenset()), wanted)
    written = {element.array for element in stores(scop.body)}
    for element in (element for element in loads(sliced) if element.array in written):
        message = f"what the loops touch of '{next(iter(ends))}' depends on their own stores to '{element.array}'"
        raise UnmodelledError(scop.location, message)
    return on_copies(rewrite_statements(sliced, lambda statement: _at_its_ends(statement, wanted)), wanted, names)


def _without_repeats(block: Block, wanted: set[Var], noted: frozenset[Assign]) -> Block:
    """In `if (x < least[k]) least[k] = x`, the store needs no note of its own, and so the test need not run."""
    result: list[Statement] = []
    for statement in block:
        if isinstance(statement, Assign) and statement.target in wanted:
            result += [statement] * (statement not in noted)
            noted |= {statement}
        else:
            changed = assigned((statement,)) - wanted
            noted = frozenset(note for note in noted if changed.isdisjoint(note.value.variables))
            result.append(with_blocks(statement, partial(_without_repeats, wanted=wanted, noted=noted)))
    return tuple(result)


def on_copies(block: Block, wanted: set[Var], names: Names) -> Block:
    """The region itself still needs its variables as they were."""
    changed = sorted(assigned(block) - wanted, key=lambda variable: variable.name)
    copies, incoming = {v: names.variable(str(v), v.type) for v in changed}, live_before(block)
    return (*(Assign(copies[v], convert(v, v.type)) for v in changed if v in incoming), *substitute(block, copies))


def _notes(value: Expr, ends: Mapping[Array, Ends]) -> Iterator[Statement]:
    match value:
        case Select(condition=condition, then=then, otherwise=otherwise):
            yield from _notes(condition, ends)
            yield from guarded(condition, tuple(_notes(then, ends)), tuple(_notes(otherwise, ends)))
        case Binary(op=Op.AND | Op.OR, left=left, right=right):
            yield from _notes(left, ends)
            yield from guarded(left if value.op is Op.AND else negation(left), tuple(_notes(right, ends)))
        case _:
            for child in dict.fromkeys(value.children):
                yield from _notes(child, ends) if isinstance(child, Expr) else ()
            if isinstance(value, Element) and value.array in ends:
                yield from ends[value.array].covering(value.offset, value.offset + value.type.size)


def _at_its_ends(loop: Statement, wanted: set[Var]) -> Statement | Block:
    """Where all subscripts are affine in a loop's counter, its first and its last iteration are enough."""
    if not isinstance(loop, For):
        return loop
    for statement in statements(loop.body):
        match statement:
            case Assign(target=target, value=value) if target in wanted:
                sides = (index(side) for atom in value.children for side in atom.children if isinstance(side, Expr))
                if any(side.slope(loop.counter) is None for side in sides):
                    return loop
            case _:
                return loop
    both = (substitute(loop.body, {loop.counter: end}) for end in (loop.start, loop.stop - 1))
    return guarded(compare(Op.LESS, loop.start, loop.stop), sum(both, ()))
