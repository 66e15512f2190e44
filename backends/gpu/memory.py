"""How a kernel reaches memory: each array through a parameter of its own, whatever its address on the host."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mdhcc.backends.gpu.ir import Allocate
from mdhcc.polyhedral.gpu.tiles import CHUNK
from mdhcc.polyhedral.model.dataflow import stores
from mdhcc.polyhedral.model.expressions import Const, Expr
from mdhcc.polyhedral.model.indices import Poly, maximum
from mdhcc.polyhedral.model.memory import Array, Element, may_overlap
from mdhcc.polyhedral.model.nodes import T, find, rewrite
from mdhcc.polyhedral.model.scalars import INDEX, POINTER, UINT64
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Local

_LARGEST_PRIVATE = 2048
_NO_BASE = Const(INDEX, 0)


def with_scratch(body: Block, items: Poly, item: Poly) -> tuple[Block, Block]:
    """An array that is too large for private memory gets a share of global scratch. Also gives the allocations."""
    shares = {
        local.array: (maximum(local.size, 0) + CHUNK - 1) // CHUNK * CHUNK
        for local in find(body, Local)
        if local.size.value is None or local.size.value > _LARGEST_PRIVATE
    }

    def rule(node: Any) -> Any:
        if isinstance(node, Element) and node.array in shares:
            return replace(node, offset=node.offset + shares[node.array] * item)
        return node.body if isinstance(node, Local) and node.array in shares else node

    allocations = tuple(Allocate(array, share * items) for array, share in shares.items())
    return (rewrite(body, rule) if shares else body), allocations


def without_bases(body: Block) -> Block:
    return rewrite(body, lambda n: replace(n, base=_NO_BASE, subscripts=()) if isinstance(n, Element) else n)


def with_pointers_as_numbers(tree: T) -> T:
    """What is left of pointers are the host's addresses, which a kernel may compute with but not follow."""
    return rewrite(tree, lambda n: replace(n, type=UINT64) if isinstance(n, Expr) and n.type == POINTER else n)


def aliased(arrays: Sequence[Array], scop: Scop) -> frozenset[Array]:
    written = {element.array for element in stores(scop.body)}
    pairs = ({a, b} for a in arrays for b in arrays if a != b and b in written and may_overlap(a, b, scop.twins))
    return frozenset().union(*pairs)
