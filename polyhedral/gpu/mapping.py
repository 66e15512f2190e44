"""How a kernel's loops are cut among work-groups, work-items and registers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.device import MatrixUnit
from mdhcc.polyhedral.gpu.grid_nests import GridNest
from mdhcc.polyhedral.gpu.tiles import Tile
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum, minimum
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import loop_name, volume

UNITS = Var(INDEX, "units")
"""How many compute units the device has. It is known at run time."""


def pieces(whole: Poly, piece: Poly | int) -> Poly:
    return (maximum(whole, 0) + piece - 1) // piece


@dataclass(frozen=True)
class Cut:
    """A work-group's share of one dimension. Its points are numbered `((warp*copies + copy)*lanes + lane)*run + r`.

    A work-item has all the `copies` and the whole `run` in its registers. Along a reduction, the work-items step
    through the loop a tile at a time, and their partial results are then joined.
    """

    loops: tuple[For, ...]
    """Several count as one, the last the fastest. They then have no run and no copies."""
    run: int = 1
    lanes: int = 1
    copies: int = 1
    warps: int = 1
    lead: int = 0
    """The first tile starts so many points early, so that warps store whole lines. A work-item then has one point."""

    @property
    def items(self) -> int:
        return self.lanes * self.warps

    @property
    def points(self) -> int:
        """Of one work-item."""
        return self.run * self.copies

    @property
    def tile(self) -> int:
        return self.items * self.points

    @property
    def extent(self) -> Poly:
        return self.loops[0].extent if len(self.loops) == 1 else volume(self.loops)

    @property
    def tiles(self) -> Poly:
        return pieces(self.extent + self.lead, self.tile)

    def __str__(self) -> str:
        factors = {"warps": self.warps, "copies": self.copies, "lanes": self.lanes, "run": self.run}
        given = (f"{name}:{count}" for name, count in factors.items() if count > 1)
        return ", ".join(["*".join(map(loop_name, self.loops)), *given, *[f"lead:{self.lead}"] * bool(self.lead)])


@dataclass(frozen=True)
class Staging:
    """Operands pass through local memory, a few iterations of one reduction loop at a time."""

    loop: For
    depth: int
    stages: int
    """How many such steps local memory holds: all but one are on their way while that one is used."""
    tiles: tuple[Tile, ...]
    unit: MatrixUnit = MatrixUnit.NONE
    """With one, the first two cuts are the product's columns and rows, and the tiles its left and right factors."""

    @property
    def stage_bytes(self) -> int:
        return sum(tile.bytes for tile in self.tiles)

    def __str__(self) -> str:
        names = ", ".join(tile.name for tile in self.tiles)
        commands = [f"local({names}, {loop_name(self.loop)}:{self.depth}, stages:{self.stages})"]
        commands += [f"layout({tile.name}, {loop_name(tile.contiguous)})" for tile in self.tiles]
        return "; ".join(commands + [f"tensor({self.unit.name.lower()})"] * (self.unit is not MatrixUnit.NONE))


@dataclass(frozen=True)
class Split:
    """A reduction that several work-groups may share. A second kernel then joins their partial results."""

    loop: For
    groups: int
    """It gets as many parts as give each compute unit so many work-groups."""
    least: int
    """The iterations that are worth a part."""

    def __str__(self) -> str:
        return f"split({loop_name(self.loop)}, groups:{self.groups}, least:{self.least})"


@dataclass(frozen=True)
class Vectors:
    """On a processor, the run along one free loop lies in vector registers."""

    loop: For
    lanes: int
    bytes: int


@dataclass(frozen=True)
class Mapping:
    cuts: tuple[Cut, ...] = ()
    """For every free loop, and for at most one reduction. Neighbouring lanes, warps and groups differ in the first."""
    split: Split | None = None
    unroll: int = 1
    """For the innermost reduction that is not unrolled whole."""
    staging: Staging | None = None
    vector: Vectors | None = None
    occupancy: int = 0
    """The work-groups that a compute unit must have registers for. Zero leaves that to the device's compiler."""
    team: int = 1
    """The work-items that share each point."""

    @property
    def items(self) -> int:
        return math.prod(cut.items for cut in self.cuts) * self.team

    def free_cuts(self, nest: GridNest) -> list[Cut]:
        return [cut for cut in self.cuts if cut.loops[0] in nest.free]

    def shared_cuts(self, nest: GridNest) -> list[Cut]:
        return [cut for cut in self.cuts if cut.loops[0] not in nest.free]

    def parts(self, nest: GridNest) -> Poly:
        """Into how many the split reduction is worth cutting."""
        most = self.split.loop.extent // self.split.least if self.split else index(1)
        if not self.split or (most.value is not None and most.value <= 1):
            return index(1)
        wanted = index(UNITS) * self.split.groups // maximum(groups(self.free_cuts(nest)), 1)
        return maximum(minimum(wanted, most), 1)

    def __str__(self) -> str:
        commands = [f"cut({cut})" for cut in self.cuts] or ["serial()"]
        commands += [f"team({self.team})"] * (self.team > 1)
        commands += [f"vectorize({loop_name(self.vector.loop)}:{self.vector.lanes})"] if self.vector else []
        commands += [str(part) for part in (self.staging, self.split) if part]
        commands += [f"unroll({self.unroll})"] * (self.unroll > 1)
        return "; ".join(commands + [f"occupancy({self.occupancy})"] * bool(self.occupancy))


def groups(cuts: Sequence[Cut]) -> Poly:
    return math.prod((cut.tiles for cut in cuts), start=index(1))


@dataclass(frozen=True)
class Version:
    condition: Expr
    """On sizes. A nest runs by its first version whose condition holds; the last one's is true."""
    mapping: Mapping
    why: str
    kernel: int = 0
    """Its kernel's number in the region, where the names of the loops do not tell which that is."""

    def __str__(self) -> str:
        return spell(self)


def spell(version: Version) -> str:
    """The commands that give its mapping. Those of a region's kernels may follow each other in any order."""
    return f"kernel({version.kernel}); " * bool(version.kernel) + str(version.mapping)
