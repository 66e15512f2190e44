"""The host's part of a region: its loops and branches, and for each nest the choice of a kernel."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

from mdhcc.backends.gpu.ir import SLOT, Allocate, Receive, element_at
from mdhcc.backends.gpu.lowering import Lowering
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu.offloaded import Offloaded, passing
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import index, maximum
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find, map_nodes
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, Local, Statement, guarded


def host_code(placed: Block, scop: Scop, device: Device) -> Block:
    lowering = Lowering(scop, device, Names("g"))
    wanted = passing(placed) | {capture.variable for capture in scop.outputs}

    def visit(node: object) -> object:
        if isinstance(node, Offloaded):
            return _launches(node, wanted, lowering)
        if isinstance(node, Local):
            return (Allocate(node.array, maximum(node.size, 1)), *map_nodes(node.body, visit))
        return node.map_children(visit) if isinstance(node, Statement) else node

    block = lowering.plain(map_nodes(placed, visit))
    assert not find(block, Element), "the host's copy of an array may be stale"
    return block


def _launches(offloaded: Offloaded, wanted: Set[Var], lowering: Lowering) -> Block:
    """Only a nest with one point has variables that outlive it."""
    nest = offloaded.nest
    results = () if nest.free else tuple(sorted(assigned(nest.finish) & wanted, key=lambda variable: variable.name))
    mailbox = Array(lowering.names.name("results"), Storage.LOCAL)
    sends = (Assign(element_at(mailbox, each.type, number * SLOT), each) for number, each in enumerate(results))
    nest = replace(nest, finish=(*nest.finish, *sends))
    chain: Block = ()
    for version in reversed(offloaded.versions):
        chain = guarded(version.condition, lowering.launches(nest, version.mapping), chain)
    return (Allocate(mailbox, index(len(results) * SLOT)), *chain, Receive(mailbox, results)) if results else chain
