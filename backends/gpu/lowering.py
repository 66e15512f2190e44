"""One nest under one mapping, as a kernel and the host code that launches it."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace

from mdhcc.backends.gpu.bands import reaches
from mdhcc.backends.gpu.coordinates import Coordinates, Definitions
from mdhcc.backends.gpu.finishing import finishing
from mdhcc.backends.gpu.fringes import with_fringes
from mdhcc.backends.gpu.gathering import gathering
from mdhcc.backends.gpu.ir import GROUP, ITEM, LOCAL_MEMORY, Barrier, Kernel, Launch
from mdhcc.backends.gpu.joining import joining
from mdhcc.backends.gpu.likeness import by_use
from mdhcc.backends.gpu.memory import aliased, with_pointers_as_numbers, with_scratch, without_bases
from mdhcc.backends.gpu.splitting import Parts
from mdhcc.backends.gpu.staging import Pipeline
from mdhcc.backends.gpu.teams import in_a_team
from mdhcc.backends.gpu.vectors import in_vectors
from mdhcc.backends.lowering.fusion import fused
from mdhcc.backends.lowering.jam import jam_copies
from mdhcc.polyhedral.analysis.effects import Effects, elements
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu import defaults
from mdhcc.polyhedral.gpu.grid_nests import GridNest, Partial
from mdhcc.polyhedral.gpu.mapping import Mapping
from mdhcc.polyhedral.lockstep import Whole
from mdhcc.polyhedral.model.dataflow import assigned, live_before, rewrite_statements
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Op, Var
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.indices import compare, index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, Local, Reduce, Statement, guarded


@dataclass(frozen=True)
class Lowering:
    scop: Scop
    device: Device
    names: Names

    def launches(self, nest: GridNest, mapping: Mapping) -> Block:
        host, parts = Definitions(self.names), mapping.parts(nest)
        inputs = live_before(nest.as_block)
        nest = replace(nest, finish=self.plain(nest.finish))
        coordinates = Coordinates(nest, mapping, host, shifts=bool(nest.reduced) and not mapping.staging)
        if parts.value == 1:
            return self._launch(nest, mapping, coordinates, None, host, inputs)
        split = Parts(nest, mapping, parts, coordinates.groups, host)
        first = self._launch(split.first, mapping, coordinates, split, host, inputs)
        second = self.launches(split.second, defaults.second_mapping(split.second, self.device))
        return first + guarded(split.is_shared, second)

    def plain(self, block: Block) -> Block:
        """With reductions as assignments, and with multiply-adds fused."""

        def fusing(statement: Statement) -> Statement:
            return replace(statement, value=fused(statement.value)) if isinstance(statement, Assign) else statement

        block = rewrite_statements(block, lambda s: expand(s, self.names) if isinstance(s, Reduce) else s)
        block = rewrite_statements(block, lambda s: s.body if isinstance(s, Whole) else s)
        return block if self.scop.clauses.exact else rewrite_statements(block, fusing)

    def _launch(
        self,
        nest: GridNest,
        mapping: Mapping,
        coordinates: Coordinates,
        split: Parts | None,
        host: Definitions,
        inputs: Set[Var],
    ) -> Block:
        groups = host.named("groups", coordinates.groups * split.parts) if split else coordinates.groups
        body, local_bytes = self._body(nest, mapping, coordinates, split)
        body, scratch = with_scratch(self.plain(body), groups * mapping.items, index(GROUP) * mapping.items + ITEM)
        before = host.block + (split.allocations if split else ()) + scratch
        private = {local.array for local in find(body, Local)} | {LOCAL_MEMORY}
        arrays = tuple(dict.fromkeys(e.array for e in find(body, Element) if e.array not in private))
        body = without_bases(body)
        values = [*filter({*inputs, *assigned(before)}.__contains__, by_use(body))]
        kernel = Kernel(
            with_pointers_as_numbers(body),
            mapping.items,
            local_bytes,
            mapping.occupancy,
            with_pointers_as_numbers(tuple(values)),
            arrays,
            aliased(arrays, self.scop),
        )
        slowest = None if split or not coordinates.free else coordinates.free[-1].cut
        bands = coordinates.bands if slowest else index(1)
        return (*before, Launch(kernel, tuple(values), groups, bands, reaches(nest, slowest, arrays)))

    def _body(
        self, nest: GridNest, mapping: Mapping, coordinates: Coordinates, split: Parts | None
    ) -> tuple[Block, int]:
        """Also gives the local memory that it needs."""
        names, points, shared = self.names, coordinates.points, coordinates.shared
        block = coordinates.definitions.block + (split.bounds if split else ())
        if nest.team:
            stages, local_bytes = in_a_team(substitute(nest.finish, coordinates.counters(points[0])), nest.team, names)
            return block + stages, local_bytes
        if mapping.vector:
            ending = guarded(split.is_shared, split.offers, nest.finish) if split else nest.finish
            return block + in_vectors(nest, mapping, coordinates, ending, self.scop, names), 0
        registers = [{field: names.variable("total", field.type) for field in nest.registers} for _ in points]
        block += tuple(statement for own in registers for statement in substitute(nest.start, own))
        local_bytes = 0
        if staging := mapping.staging:
            pipeline = Pipeline(nest, staging, coordinates, registers, mapping.items, self.device, names)
            block += guarded(coordinates.group_has_points, with_fringes(pipeline))
            local_bytes = staging.stages * staging.stage_bytes
        elif nest.reduced:
            copies = [{**coordinates.counters(point), **own} for point, own in zip(points, registers, strict=True)]
            loops = jam_copies(gathering(nest, shared, mapping.unroll, names), copies, names, independent=True)
            block += guarded(coordinates.reaches(points[0]), loops)
        leads: Expr = TRUE
        if shared and shared.cut.items > 1:
            partials = [Partial(substitute(p.registers, own), p.operator) for own in registers for p in nest.partials]
            joins, local_bytes = joining(partials, shared, mapping.items, self.device, names)
            block += (Barrier(is_full=True),) if self._meet(nest.setup + nest.body, nest.finish) else ()
            block, leads = block + joins, compare(Op.EQUAL, shared.item, 0)

        def last(statements: Block) -> Block:
            return finishing(statements, coordinates, registers, self.device.warp > 1, names)

        ending = guarded(split.is_shared, last(split.offers), last(nest.finish)) if split else last(nest.finish)
        return block + guarded(leads, ending), local_bytes

    def _meet(self, first: Block, second: Block) -> bool:
        """Whether either may store to an array that the other touches."""
        pairs = (first, second), (second, first)
        return any(Effects.of(a, self.scop.twins).write(element.array) for a, b in pairs for element in elements(b))
