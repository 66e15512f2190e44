"""Host code that reads the user's arrays while a `data` block may keep them on a device."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mdhcc.backends.ir import OnHost
from mdhcc.polyhedral.model.expressions import Binary, Op
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Element, Storage
from mdhcc.polyhedral.model.nodes import rewrite
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import Block

DEFINITIONS = "/* The user's functions may call mdh_enter_data() and mdh_evict(). */"
"""For `runtime.headers.prelude`, which picks its headers by the calls that it finds."""

EVICTION = "mdh_evict()"
"""Goes before any loops that run on the CPU."""


def before_host_loops(call: str, is_enclosed: bool) -> str:
    """A region's call, which leaves the host's copies current if the user's loops, or those around them, run next."""
    return f"({call} ? ({EVICTION}, 1) : ({EVICTION}, 0))" if is_enclosed else f"{call} || ({EVICTION}, 0)"


def reading_current(block: Block) -> Block:
    """The block stores to no array."""

    def rule(node: Any) -> Any:
        if not isinstance(node, Element) or node.array.storage is Storage.LOCAL:
            return node
        return replace(node, base=OnHost(POINTER, Binary(POINTER, Op.ADD, node.base, node.offset)), offset=index(0))

    return rewrite(block, rule)
