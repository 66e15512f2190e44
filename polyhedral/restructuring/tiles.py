"""Loops over the tiles between hyperplanes: in order, or in waves of independent ones."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdhcc.polyhedral.model.expressions import Op, Var
from mdhcc.polyhedral.model.indices import IndexLike, Poly, compare, index, maximum, minimum
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, SharedLoop
from mdhcc.polyhedral.restructuring.bands import Hyperplane
from mdhcc.polyhedral.restructuring.clipping import Slab
from mdhcc.polyhedral.restructuring.setting import Setting


def covering(whole: IndexLike, piece: IndexLike) -> Poly:
    """How many it takes. A piece is at least one."""
    return (index(whole) + piece - 1) // piece


@dataclass(frozen=True)
class Tiles:
    """Slabs of one size, which cover a range of a hyperplane's coordinates."""

    slab: Slab
    """The current one."""
    sizing: Block
    """Comes before any use."""
    first: Poly
    stop: Poly
    size: Poly
    count: Poly

    @staticmethod
    def sized(plane: Hyperplane, span: tuple[Poly, Poly], size: Poly, setting: Setting) -> Tiles:
        first, stop, own, count, start, end = map(setting.counter, ("first", "stop", "size", "tiles", "from", "to"))
        sizing = (Assign(first, span[0]), Assign(stop, span[1]), Assign(own, maximum(size, 1)))
        counting = Assign(count, covering(index(stop) - first, own))
        return Tiles(Slab(plane, index(start), index(end)), (*sizing, counting), *map(index, (first, stop, own, count)))

    @staticmethod
    def of(plane: Hyperplane, span: tuple[Poly, Poly], most: Poly, typical: int | None, setting: Setting) -> Tiles:
        """As few as can be no larger than `most`, and all alike."""
        tiles = Tiles.sized(plane, span, most, setting)
        size = tiles.size.atom
        assert isinstance(size, Var)
        evening = If(
            compare(Op.GREATER, tiles.count, 1), (Assign(size, covering(tiles.stop - tiles.first, tiles.count)),)
        )
        return replace(tiles, slab=replace(tiles.slab, typical=typical), sizing=(*tiles.sizing, evening))

    def at(self, number: Poly) -> Block:
        start, stop = self.slab.start.atom, self.slab.stop.atom
        assert isinstance(start, Var) and isinstance(stop, Var)
        return Assign(start, self.first + self.size * number), Assign(stop, minimum(self.size + start, self.stop))

    def in_order(self, body: Block, setting: Setting) -> Block:
        number = setting.counter("tile.number")
        return (For(number, index(0), self.count, self.at(index(number)) + body),)


def in_waves(
    tiles: tuple[Tiles, Tiles], waves: tuple[Poly, Poly] | None, body: Block, threads: Poly, setting: Setting
) -> Block:
    """A wave holds the tiles whose two numbers have one sum. `waves` bounds those that are not empty."""
    (rows, columns), (wave, part, column) = tiles, map(setting.counter, ("tile.wave", "tile.part", "column"))
    first, stop = maximum(index(wave) + 1 - rows.count, 0), minimum(index(wave) + 1, columns.count)
    placing = (Assign(column, first + part), *rows.at(index(wave) - column), *columns.at(index(column)))
    team = SharedLoop(
        part, index(0), stop - first, placing + body, threads=minimum(threads, stop - first), dynamic=True
    )
    last = rows.count + columns.count - 1
    return (
        For(wave, maximum(waves[0], 0) if waves else index(0), minimum(waves[1], last) if waves else last, (team,)),
    )
