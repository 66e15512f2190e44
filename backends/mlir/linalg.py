"""Which nests are a `linalg.generic`: boxes that may run in any order, with strided operands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from mdhcc.backends.mlir.buffers import Buffer
from mdhcc.backends.mlir.writer import type_name
from mdhcc.polyhedral.analysis.accesses import accesses_in
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import assigned, live_before, mentioned, statements
from mdhcc.polyhedral.model.expressions import FALSE, Expr, Var
from mdhcc.polyhedral.model.indices import Poly, index, maximum, substitute
from mdhcc.polyhedral.model.memory import Element, may_overlap
from mdhcc.polyhedral.model.nodes import find, rewrite
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, Place, Reduce
from mdhcc.polyhedral.nests import is_box, nest_at


@dataclass(frozen=True)
class Operand:
    place: Place
    loops: tuple[For, ...] = ()
    """One for each of its dimensions."""
    strides: tuple[Poly, ...] = ()
    first: Poly = index(0)  # noqa: RUF009 (immutable)
    """Its position in its buffer."""

    @property
    def sizes(self) -> list[Poly]:
        return [maximum(loop.extent, 0) for loop in self.loops]

    @property
    def type(self) -> str:
        layout = f", strided<[{', '.join(map(spelt, self.strides))}], offset: {spelt(self.first)}>"
        shape = "x".join([*map(spelt, self.sizes), type_name(self.place.type)])
        return f"memref<{shape}{layout * isinstance(self.place, Element)}>"


def spelt(value: Poly) -> str:
    """In a type."""
    return "?" if value.value is None or value.value < 0 else str(value.value)


@dataclass(frozen=True)
class Generic:
    loops: tuple[For, ...]
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    body: Block

    @property
    def attributes(self) -> str:
        def listed(loops: tuple[For, ...]) -> str:
            return ", ".join(f"d{self.loops.index(loop)}" for loop in loops)

        maps = (f"affine_map<({listed(self.loops)}) -> ({listed(each.loops)})>" for each in self.inputs + self.outputs)
        kinds = ('"parallel"' if loop.combine is Combine.CONCATENATE else '"reduction"' for loop in self.loops)
        return f"{{indexing_maps = [{', '.join(maps)}], iterator_types = [{', '.join(kinds)}]}}"

    @property
    def counted(self) -> list[For]:
        """The loops whose counters the body uses as values."""
        elements = {each.place: FALSE for each in self.inputs + self.outputs if isinstance(each.place, Element)}
        used = mentioned(
            rewrite(self.body, lambda node: elements.get(node, node) if isinstance(node, Element) else node)
        )
        return [loop for loop in self.loops if loop.counter in used]


def generic(first: For, site: Site, buffers: Mapping[Expr, Buffer], exact: bool) -> Generic | None:
    nest, changing = nest_at(first), assigned((first,))
    is_plain = all(isinstance(each, Assign | Reduce | If) for each in statements(nest.body))
    if nest.inner or not (is_plain and nest.permutes and all(is_box(loop, changing) for loop in nest.loops)):
        return None
    if not all(update.operator.reorders(exact) for update in find(nest.body, Reduce)):
        return None
    accesses = [each for each in accesses_in(nest.body) if isinstance(each.place, Element)]
    places = dict.fromkeys(each.place for each in accesses if isinstance(each.place, Element))
    written = [place for place in places if any(each.writes and each.place == place for each in accesses)]
    if any(all(each.path for each in accesses if each.place == place) for place in places):
        return None  # it would be touched whatever the condition says
    if any(a != b and may_overlap(a.array, b.array, site.twins) for a in written for b in places):
        return None
    found = [_operand(place, nest.loops, buffers[place.base], changing) for place in places]
    operands = [each for each in found if each]
    if len(operands) < len(found) or {loop for each in operands for loop in each.loops} != set(nest.loops):
        return None
    totals = sorted(assigned(nest.body) & (site.live | live_before(nest.body)), key=lambda variable: variable.name)
    outputs = (*(each for each in operands if each.place in written), *map(Operand, totals))
    inputs = tuple(each for each in operands if each.place not in written)
    return Generic(nest.loops, inputs, outputs, nest.body) if outputs else None


def _operand(element: Element, loops: tuple[For, ...], buffer: Buffer, changing: set[Var]) -> Operand | None:
    position = buffer.position(element.offset)
    used = (loop for each in (*element.subscripts, position) for loop in loops if loop.counter in each.variables)
    own = tuple(dict.fromkeys(used))
    slopes = (position.slope(loop.counter) for loop in own)
    strides = tuple(
        each for each in slopes if each is not None and (each.value or 0) >= 0 and changing.isdisjoint(each.variables)
    )
    first = substitute(position, {loop.counter: loop.start for loop in own})
    is_strided = buffer.unit and len(strides) == len(own) and changing.isdisjoint(first.variables)
    return Operand(element, own, strides, first) if is_strided and not find(position, Element) else None
