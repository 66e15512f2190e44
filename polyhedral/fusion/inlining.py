"""A stage's value is computed where it is read, if that is no more work than to store it and load it again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.effects import size
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.analysis.temporaries import forwarded
from mdhcc.polyhedral.fusion.coverage import is_box_fill
from mdhcc.polyhedral.fusion.flow import Flow, Pairs, Value, values
from mdhcc.polyhedral.fusion.placements import Place, Wish
from mdhcc.polyhedral.fusion.stages import Stage, Use, shift
from mdhcc.polyhedral.fusion.work import load_cost, operations
from mdhcc.polyhedral.model.dataflow import assigned, live_before, statements
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import Poly, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find, map_nodes
from mdhcc.polyhedral.model.pruning import prune
from mdhcc.polyhedral.model.statements import Assign, Block, For, If, Reduce, Statement
from mdhcc.polyhedral.restructuring.setting import Setting

_STORE = 3
"""What it costs to keep a value in a buffer, in operations."""
_PACKED = 4
"""Operations that may join the packing of a product's operand."""
_LARGEST = 12_000
"""In nodes. A stage grows no further, or it would run out of registers and take long to compile."""

_Points = Mapping[tuple[Stage, For, tuple[Poly, ...]], Use]
"""For each reader's loop, the producer's iterations that it needs."""


def inlined(stages: Sequence[Stage], flow: Flow, setting: Setting, notes: list[str], packs: bool) -> list[Stage]:
    """Consumers come first, since what they take in decides how often their producers are read."""
    result, refused = list(stages), set[tuple[Stage, ...]]()
    while True:
        found = values(result)
        for position, stage in reversed(list(enumerate(result))):
            own = [value for value in found if stage in value.writers]
            readers = [later for later in result[position:] if any(later in value.readers for value in own)]
            if not readers or (stage, *readers) in refused:
                continue
            producer = _Producer.of(stage, own, flow) if packs or not _feeds_product(stage, readers) else None
            wish = setting.wishes.get(str(own[0].array))
            if producer and producer.suits(readers, wish) and producer.moves(result[position + 1 :], readers):
                names = dict.fromkeys(map(str, readers))
                notes.append(f"{stage} {'is' if len(own) == 1 else 'are'} inlined into {' and '.join(names)}")
                result = [producer.within(s, setting) if s in readers else s for s in result if s is not stage]
                break
            refused.add((stage, *readers))
        else:
            return result


@dataclass(frozen=True)
class _Producer:
    """A stage that computes one element of each of its arrays, or of each field, in every iteration of its band."""

    stage: Stage
    stores: Sequence[Use]
    flow: Flow

    @staticmethod
    def of(stage: Stage, own: Sequence[Value], flow: Flow) -> _Producer | None:
        covered = [flow.intermediates.get(value.array) for value in own]
        if not stage.band or not all(c and c.is_total for c in covered) or any(len(v.writers) > 1 for v in own):
            return None
        if not all(isinstance(statement, Assign | Reduce | If | For) for statement in statements(stage.body)):
            return None
        uses = [use for use in stage.uses if use.element.array in stage.writes]
        stores = [use for use in uses if len(use.loops) == len(stage.band) and is_box_fill(use, flow.is_known)]
        stores = [*{store.element: store for store in stores}.values()]
        producer = _Producer(stage, stores, flow)
        return producer if all(producer._store_for(use) and use.element in producer._elements for use in uses) else None

    @property
    def _elements(self) -> list[Element]:
        return [store.element for store in self.stores]

    def _store_for(self, read: Use) -> Use | None:
        def may_hit(store: Use) -> bool:
            pairs = zip(store.element.subscripts, read.element.subscripts, strict=True)
            return not any(mine.value is not None and (mine - theirs).value for mine, theirs in pairs)

        found = [store for store in self.stores if store.element.array == read.element.array and may_hit(store)]
        return found[0] if len(found) == 1 else None

    def _reads(self, reader: Stage) -> list[Use]:
        return [use for use in reader.uses if use.element.array in self.stage.writes]

    def _point(self, read: Use) -> tuple[Poly, ...]:
        """The iteration of the band that computes what is read."""
        store = self._store_for(read)
        assert store
        triples = zip(store.drivers() or (), store.element.subscripts, read.element.subscripts, strict=True)
        counters = {loop.counter: wanted - shift(own, loop) for loop, own, wanted in triples if loop}
        return tuple(counters[loop.counter] for loop in self.stage.band)

    def _at(self, point: Sequence[Poly]) -> dict[Expr, Expr]:
        return {loop.counter: value for loop, value in zip(self.stage.band, point, strict=True)}

    def suits(self, readers: Sequence[Stage], wish: Wish | None) -> bool:
        """The user's wish takes the place of the cost model."""
        reads = [(reader, read) for reader in readers for read in self._reads(reader)]
        if wish and wish.place is not Place.INLINE:
            return False
        if not all(self._store_for(read) and self._is_static(read, reader) for reader, read in reads):
            return False
        points = {(reader, read.loops[-1], self._point(read)): read for reader, read in reads}
        grown = (size(r.statement) + sum(r is key[0] for key in points) * size(self.stage.statement) for r in readers)
        if max(grown) > _LARGEST:
            return False
        if self.stage.has_inner_loops:
            return len(points) == 1 and self._is_epilogue(*reads[0])
        return wish is not None or self._pays(readers, reads, points)

    def _pays(self, readers: Sequence[Stage], reads: Sequence[tuple[Stage, Use]], points: _Points) -> bool:
        typical, own = self.flow.typical, operations(self.stage.body)
        inputs = [use for use in self.stage.uses if use.element.array not in self.stage.writes]
        saved = (own + sum(load_cost(use.element.subscripts, use.loops) for use in inputs)) * typical.points(
            self.stage.band
        )
        saved += _STORE * len(self.stores) * typical.points(self.stage.band)
        if own <= _PACKED and len(self.stage.body) == 1 and all(_is_packed(read, reader) for reader, read in reads):
            return sum(len(use.element.subscripts) >= len(self.stage.band) for use in inputs) == 1
        saved += sum(load_cost(read.element.subscripts, read.loops) * typical.points(read.loops) for _, read in reads)
        added = operations(self.stage.body, fusing=True)
        saved -= sum(added * typical.points(read.loops) for read in points.values())
        loaded = {(reader, use.element.array, use.element.subscripts) for reader in readers for use in reader.uses}
        for (reader, _, point), read in points.items():
            for use in inputs if saved >= 0 else ():
                subscripts = substitute(use.element.subscripts, self._at(point))
                if (reader, use.element.array, subscripts) not in loaded:
                    loaded.add((reader, use.element.array, subscripts))
                    saved -= load_cost(subscripts, read.loops) * typical.points(read.loops)
        return saved >= 0

    def _is_static(self, read: Use, reader: Stage) -> bool:
        """Whether its subscripts are known at the top of its loop."""
        data = reader.sets - {loop.counter for loop in read.loops}
        subscripts = read.element.subscripts
        return bool(read.loops) and not find(subscripts, Element) and not any(s.variables & data for s in subscripts)

    def _is_epilogue(self, reader: Stage, read: Use) -> bool:
        """Whether the reader has the same loops, so that it only finishes each sum."""
        if len(reader.band) != len(self.stage.band) or reader.has_inner_loops:
            return False
        return all(map(self.flow.is_known, map(shift, self._point(read), reader.band)))

    def moves(self, later: Sequence[Stage], readers: Sequence[Stage]) -> bool:
        """If its operands stay as they are until its last reader is done, this commits to it."""
        *passed, last = later[: later.index(readers[-1]) + 1]
        twins: Pairs = set()
        outputs = set(self.stage.writes)
        if not (
            self.flow.may_pass(self.stage, passed, twins, outputs)
            and self.flow.may_pass(self.stage, [last], set(), outputs)
        ):
            return False
        self.flow.keep_apart(twins)
        for array in self.stage.writes:
            self.flow.do_without(array)
        return True

    def within(self, reader: Stage, setting: Setting) -> Stage:
        by_loop: dict[Var, list[Use]] = {}
        for read in self._reads(reader):
            by_loop.setdefault(read.loops[-1].counter, []).append(read)

        def visit(node: object) -> object:
            if not isinstance(node, Statement) or isinstance(node, Assign | Reduce):
                return node
            inner = node.map_children(visit)
            if isinstance(inner, For) and inner.counter in by_loop:
                return replace(inner, body=self._computed(by_loop[inner.counter], inner.body, setting))
            return inner

        return self.flow.adopted(Stage(map_nodes(reader.statement, visit), reader.gives))

    def _computed(self, reads: Sequence[Use], body: Block, setting: Setting) -> Block:
        results: dict[Expr, Expr] = {}
        before: Block = ()
        for point in dict.fromkeys(map(self._point, reads)):
            own = {element: setting.names.variable(str(element.array), element.type) for element in self._elements}
            counters = {loop.counter for loop in find(self.stage.body, For)}
            private = sorted(assigned(self.stage.body) - counters, key=lambda variable: variable.name)
            fresh = {variable: setting.names.variable(str(variable), variable.type) for variable in private}
            before += substitute(substitute(self.stage.body, own), fresh | self._at(point))
            for read in (read for read in reads if self._point(read) == point):
                store = self._store_for(read)
                assert store
                results[read.element] = own[store.element]
        body = substitute(body, results)
        block = prune(before, live_before(body))[0] + body
        kept = frozenset(assigned(body))
        return forwarded(block, Site(frozenset(), setting.scop.twins, kept, kept))


def _is_packed(read: Use, reader: Stage) -> bool:
    counters = {loop.counter for loop in read.loops}
    return read in reader.reused and all(len(s.variables & counters) < 2 for s in read.element.subscripts)


def _feeds_product(stage: Stage, readers: Sequence[Stage]) -> bool:
    return any(use.element.array in stage.writes for reader in readers for use in reader.reused)
