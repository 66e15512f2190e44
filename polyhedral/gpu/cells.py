"""Keeps the variables that pass from kernel to kernel in the device's memory, so that the host need not wait for them.

The host still gets those that steer it: its loops, its branches and the sizes of its launches.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.gpu.grid_nests import GridNest, nested
from mdhcc.polyhedral.gpu.neighbours import merge_neighbours
from mdhcc.polyhedral.gpu.offloaded import (
    Offloaded,
    offloaded,
    on_one_item,
    on_the_host,
    passing,
    with_kernels,
)
from mdhcc.polyhedral.gpu.tables import allocated, table
from mdhcc.polyhedral.model.dataflow import assigned, breaks_out, live_before, mentioned, operands, with_blocks
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import convert, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, For, Local, Repeat, Statement


def keep_on_device(placed: Block, scop: Scop, names: Names) -> Block:
    keeper, end = _Keeper(names), Site.of(scop)
    block = merge_neighbours(keeper.in_loops(keeper.throughout(placed, end), end), scop.twins)
    passed = passing(block)
    cells = {copy: table(copy, (), names) for copy in keeper.copies if copy in passed}
    block = with_kernels(block, lambda kernel: offloaded(_through_cells(kernel.nest, cells), kernel))
    return allocated(cells.values(), (), block)


@dataclass(frozen=True)
class _Keeper:
    """Gives variables copies that only kernels mention."""

    names: Names
    copies: list[Var] = field(default_factory=list)

    def throughout(self, block: Block, end: Site) -> Block:
        incoming = live_before(block, end.live)
        kept = sorted(_kept(block, incoming, end.live).difference(self.copies), key=lambda variable: variable.name)
        copies = {variable: self.names.variable(str(variable), variable.type) for variable in kept}
        self.copies.extend(copies.values())
        up = tuple(on_one_item(Assign(copies[v], convert(v, v.type))) for v in kept if v in incoming)
        down = tuple(on_one_item(Assign(v, convert(copies[v], v.type))) for v in kept if v in end.live)
        return up + _moved(block, copies) + down

    def in_loops(self, block: Block, end: Site) -> Block:
        """What steers an outer loop, as a residual does, may still stay on the device throughout an inner one."""
        result: list[Statement] = []
        for statement, site in end.along(block):
            own = self.throughout((statement,), site) if isinstance(statement, For | Repeat) else (statement,)
            for part, at in site.along(own):
                blocks = {name: self.in_loops(getattr(part, name), inside) for name, inside in at.blocks(part).items()}
                result.append(replace(part, **blocks))  # type: ignore[arg-type]
        return tuple(result)


def _kept(placed: Block, incoming: Set[Var], outputs: Set[Var]) -> set[Var]:
    """Outside loops, a variable that comes from the host or goes there is cheaper as an argument or a result."""
    results: set[Var] = set()
    repeated: set[Var] = set()
    steering: set[Var] = set()
    computations = []
    for statement, around in on_the_host(placed):
        if isinstance(statement, Offloaded):
            nest = statement.nest
            own = set() if nest.free else assigned(nest.finish)
            results |= own
            repeated |= own if any(isinstance(outer, For | Repeat) for outer in around) else set()
            steering |= mentioned((nest.inside, *(bound for loop in nest.loops for bound in (loop.start, loop.stop))))
            steering |= mentioned(tuple(local.size for local in find(statement, Local)))
        elif not _only_computes(statement):
            steering |= mentioned(tuple(operands(statement)))
        elif not any(map(_only_computes, around)):
            computations.append(statement)
    steering |= (incoming | outputs) & (results - repeated)
    steering = _closure(steering, [(assigned((each,)), mentioned(each)) for each in computations])
    results &= passing(placed) | outputs
    return _closure(results - steering, [(mentioned(each), assigned((each,))) for each in computations])


def _only_computes(statement: Statement) -> bool:
    return not find(statement, Offloaded) and not breaks_out((statement,))


def _closure(seeds: Set[Var], rules: Sequence[tuple[set[Var], set[Var]]]) -> set[Var]:
    """A rule adds its second set once any of its first is there."""
    found = set(seeds)
    while more := set().union(*(added for causes, added in rules if causes & found)) - found:
        found |= more
    return found


def _moved(block: Block, copies: Mapping[Var, Var]) -> Block:
    """With the copies for the variables, and with what the host would compute of them in kernels."""

    def moved(statement: Statement) -> Statement:
        if isinstance(statement, Offloaded):
            nest = statement.nest
            setup, body, finish = substitute((nest.setup, nest.body, nest.finish), copies)
            return offloaded(replace(nest, setup=setup, body=body, finish=finish), statement)
        if _only_computes(statement) and mentioned(statement) & copies.keys():
            return on_one_item(substitute(statement, copies))
        return with_blocks(statement, lambda inner: _moved(inner, copies))

    return tuple(map(moved, block))


def _through_cells(nest: GridNest, cells: Mapping[Var, Element]) -> GridNest:
    def loads(block: Block) -> Block:
        needed = live_before(block)
        return tuple(Assign(v, convert(cell, v.type)) for v, cell in cells.items() if v in needed)

    results = set() if nest.free else assigned(nest.finish)
    finish = (*nest.finish, *(Assign(cell, convert(v, v.type)) for v, cell in cells.items() if v in results))
    setup = loads(nest.setup + nested(nest.reduced, nest.body)) + nest.setup
    return replace(nest, setup=setup, finish=loads(finish) + finish)
