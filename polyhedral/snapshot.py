"""All that a region's body needs in order to run elsewhere: the values of its parameters, and some memory."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.effects import elements
from mdhcc.polyhedral.inspection import Ends, inspection
from mdhcc.polyhedral.model.dataflow import assigned, live_before, mentioned, stores
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Cast, Const, Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find, rewrite_once
from mdhcc.polyhedral.model.scalars import INT64, POINTER
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, Invoke, guarded
from mdhcc.polyhedral.sizing import loop_sizes

SLOT = 32
"""The bytes for each value, which suit the widest type."""


@dataclass(frozen=True)
class Memory:
    """What the body reaches through one pointer."""

    base: Var
    ends: Ends
    elements: tuple[Element, ...]
    stores: tuple[Element, ...]
    is_temp: bool


@dataclass(frozen=True)
class Snapshot:
    sizes: dict[str, Var]
    memories: tuple[Memory, ...]
    values: tuple[Var, ...]
    """What the guard leaves behind for the body."""
    measuring: Block
    """Sets the memories' ends."""
    reads_indices: bool
    """Whether it has to look at arrays for that."""

    @property
    def slots(self) -> list[Var]:
        """The sizes come first, and then three for each memory."""
        spans = (variable for each in self.memories for variable in (each.base, each.ends.first, each.ends.stop))
        return [*self.sizes.values(), *spans, *self.values]

    @property
    def layout(self) -> str:
        """It differs where the slots do."""
        return hashlib.sha256(" ".join(f"{slot.name}:{slot.type}" for slot in self.slots).encode()).hexdigest()[:8]


def snapshot(scop: Scop) -> Snapshot:
    """Raises `UnmodelledError` if there is no telling what the region touches."""
    if scop.assemblies:
        raise UnmodelledError(scop.location, "it assembles a new sparse array")
    if find(scop.body, Invoke):
        raise UnmodelledError(scop.location, "it calls a function that mdhcc cannot see")
    names, memories = Names("t"), list[Memory]()
    scop, nulls = _from_null(scop, names)
    for base, touched in _by_base(scop).items():
        ends = Ends.fresh(names)
        written = tuple(dict.fromkeys(each for each in stores(scop.body) if each.base == base))
        memories.append(Memory(base, ends, touched, written, str(touched[0].array) in scop.clauses.temp))

    owners = {element.array: each.ends for each in memories for element in each.elements}
    hulls = [hull for hull in scop.hulls if hull.array in owners]
    measuring: Block = tuple(Assign(each, Const(POINTER, 0)) for each in nulls)
    for memory in memories:
        measuring += memory.ends.covering_nothing()
    for hull in hulls:
        measuring += guarded(hull.reach, owners[hull.array].covering(hull.first, hull.stop))
    unbounded = {array: ends for array, ends in owners.items() if all(hull.array != array for hull in hulls)}
    measuring += inspection(scop, unbounded, names) if unbounded else ()

    limits = tuple(end for array in owners for pair in array.limits for end in pair or ())
    outputs = {capture.variable for capture in scop.outputs}
    wanted = live_before(scop.body, outputs) | mentioned((*limits, *(hull.fits for hull in hulls)))
    known = {capture.variable for capture in scop.inputs} | assigned(scop.guard)
    values = sorted((wanted | live_before(measuring)) & known, key=lambda variable: variable.name)
    return Snapshot(
        loop_sizes(scop), tuple(memories), tuple(values), measuring, bool(nulls or find(measuring, Element))
    )


def _from_null(scop: Scop, names: Names) -> tuple[Scop, list[Var]]:
    """What the body reaches through pointers that it loads is found by its address, from a null pointer of its own."""
    changing, nulls = assigned(scop.body), dict[Array, Var]()

    def rule(node: object) -> object:
        if not isinstance(node, Element) or node.array.storage is Storage.LOCAL:
            return node
        if isinstance(node.base, Var) and node.base not in changing:
            return node
        if node.array not in nulls:
            nulls[node.array] = names.variable("null", POINTER)
        return replace(node, base=nulls[node.array], offset=index(Cast(INT64, node.base)) + node.offset)

    body = rewrite_once(scop.body, rule)
    hulls = tuple(hull for hull in scop.hulls if hull.array not in nulls)
    return replace(scop, body=body, hulls=hulls), [*nulls.values()]


def _by_base(scop: Scop) -> dict[Var, tuple[Element, ...]]:
    found: dict[Var, list[Element]] = {}
    for element in (each for each in elements(scop.body) if each.array.storage is not Storage.LOCAL):
        assert isinstance(element.base, Var)
        found.setdefault(element.base, []).append(element)
    return {base: tuple(touched) for base, touched in found.items()}
