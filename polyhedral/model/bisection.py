"""Binary search, as statements."""

from __future__ import annotations

from collections.abc import Callable

from mdhcc.polyhedral.model.expressions import Op
from mdhcc.polyhedral.model.indices import IndexLike, Poly, compare, index
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, Break, If, Repeat


def bisect(key: Callable[[Poly], IndexLike], first: Poly, stop: Poly, wanted: Poly, names: Names) -> tuple[Block, Poly]:
    """The first place whose key is no less than wanted, or else `stop`. Any keys give a place in that range."""
    low, high, middle = (names.variable(hint, INDEX) for hint in ("low", "high", "middle"))
    is_before = compare(Op.LESS, key(index(middle)), wanted)
    step = (
        If(compare(Op.GREATER_EQUAL, low, high), (Break(),)),
        Assign(middle, (index(low) + high) // 2),
        If(is_before, (Assign(low, index(middle) + 1),), (Assign(high, index(middle)),)),
    )
    return (Assign(low, first), Assign(high, stop), Repeat(step)), index(low)
