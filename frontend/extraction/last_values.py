"""What a loop leaves in a variable that every iteration sets anew, such as the counter of an inner loop."""

from __future__ import annotations

from mdhcc.frontend.extraction.scope import Outside
from mdhcc.frontend.extraction.values import Integer, Value
from mdhcc.polyhedral.model.expressions import Op, Select, all_of, select
from mdhcc.polyhedral.model.indices import compare, index, substitute
from mdhcc.polyhedral.model.statements import For


def last_value(before: Value, top: Value, end: Value | None, loop: For, outside: Outside) -> Integer | None:
    """From its values before the loop, and at the top and the end of an iteration."""
    if not (isinstance(before, Integer) and isinstance(top, Integer) and isinstance(end, Integer)):
        return None
    value, changes = end.value, compare(Op.LESS, loop.start, loop.stop)
    if isinstance(choice := value.atom, Select) and choice.otherwise == top.value:
        value, changes = index(choice.then), all_of(changes, choice.condition)
    if (
        before.assumptions
        or end.assumptions
        or not outside.defines(changes)
        or not outside.defines(value, loop.counter)
    ):
        return None
    last = substitute(value, {loop.counter: loop.stop - 1})
    return Integer(index(select(changes, last, before.value)), before.exact and end.exact)
