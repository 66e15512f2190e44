"""Each loop comes to run over just the entries without which its body would do nothing."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

from mdhcc.polyhedral.analysis.operators import constant
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import assigned, statements, targets
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.expressions import TRUE, Expr, Var, all_of, select
from mdhcc.polyhedral.model.indices import Poly, index, substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Break, Combine, For, Local, Reduce, Repeat, Statement, guarded
from mdhcc.polyhedral.model.tensors import Kind
from mdhcc.polyhedral.sparse.levels import ROOT, Position, located
from mdhcc.polyhedral.sparse.linearity import is_linear
from mdhcc.polyhedral.sparse.merging import Body, Cursors, Fibre, along
from mdhcc.polyhedral.sparse.notation import Notation, own_expressions
from mdhcc.polyhedral.sparse.orders import free_nest, may_reorder
from mdhcc.polyhedral.sparse.traversal import Traversal
from mdhcc.polyhedral.sparse.views import Key, Use, Views
from mdhcc.polyhedral.sparse.zeros import without

MOST_MERGED = 8
"""Fibres in one loop. Every subset of them is tried."""

Known = Mapping[Key, Position]


class HashedError(Exception):
    """A loop has to step through these entries in order, and they lie in a hashed level."""

    def __init__(self, entries: Collection[Element]) -> None:
        super().__init__()
        self.entries = entries


@dataclass(frozen=True)
class _Branch:
    """The entries of a loop's body that lie under the positions of one fibre."""

    fibre: Fibre
    depth: int
    uses: tuple[Use, ...]

    @property
    def is_last(self) -> bool:
        return self.depth == len(self.fibre.tensor.levels)


class Iteration:
    """Raises `SourceError` and `HashedError`."""

    def __init__(self, notation: Notation, views: Views) -> None:
        self._notation, self._views = notation, views
        self.unclassified: set[Var] = set()
        """The counters of the new loops that may not be serial after all."""

    def block(self, block: Block, end: Site, known: Known) -> Block:
        return tuple(new for statement, site in end.along(block) for new in self._statement(statement, site, known))

    def _statement(self, statement: Statement, site: Site, known: Known) -> Block:
        if not self._notation.operands(statement):
            return (statement,)
        if isinstance(statement, For):
            return self._traversed(statement, site, known) or self._in_order(statement, site, known)
        uses = [self._use(entry, known) for entry in self._notation.operands(own_expressions(statement))]
        search, found = self._locating([(use, len(use.coordinates)) for use in uses], site, known)
        values: dict[Expr, Expr] = {}
        stored = []
        for use in uses:
            position = found[use.key()]
            values[use.entry] = value = use.form.values[position.at]
            if use.entry in targets(statement):
                stored.append(position.present)
            else:
                values[use.entry] = select(position.present, value, constant(value.type, 0))
        inner = site.rebuilt(statement, partial(self.block, known=known))
        own = inner.map_children(lambda child: substitute(child, values) if isinstance(child, Expr) else child)
        return search + guarded(all_of(*stored), (own,))

    def _use(self, entry: Element, known: Known) -> Use:
        is_found = Use(entry, self._notation.tensor(entry)).key() in known
        return self._views.as_stored(entry) if is_found else self._views.in_order(entry)

    def _locating(self, wanted: Sequence[tuple[Use, int]], site: Site, known: Known) -> tuple[Block, Known]:
        """Finds the positions of the uses, each down to a depth."""
        block, found = Block(), dict(known)
        for use, depth in wanted:
            for number, level in enumerate(use.form.levels[:depth] if use.key(depth) not in found else ()):
                if use.key(number + 1) not in found:
                    parent, names = found.get(use.key(number), ROOT), self._notation.names
                    search, position = located(use.form, level, parent, use.coordinates[number], site.loops, names)
                    block, found[use.key(number + 1)] = block + search, position
                    self._views.need_order(use, (number + 1) * (level.kind is Kind.COMPRESSED))
        return block, found

    def _traversed(self, loop: For, site: Site, known: Known) -> Block | None:
        """A format that is not plain sets the order itself, if the nest allows any."""
        nest = free_nest(loop, self._notation.exact)
        if nest is None or self._notation.results(loop):
            return None
        band = {index(each.counter): each for each in nest.outer}
        for entry in self._notation.operands(loop):
            tensor, own = self._notation.tensor(entry), {*entry.subscripts}
            is_loose = tensor.order is None or (len(own) == 1 and tensor.levels[0].kind is Kind.HASHED)
            fits = len(own) == len(tensor.shape) and index(loop.counter) in own and own <= band.keys()
            loops = nest.outer[: 1 + max(map([*band].index, own))] if is_loose and fits else ()
            if loops and (block := self._traversal(entry, loops, site, known)):
                return block
        return None

    def _traversal(self, entry: Element, band: Sequence[For], site: Site, known: Known) -> Block | None:
        tensor, end, body = self._notation.tensor(entry), site, band[-1].body
        loops = [next(each for each in band if index(each.counter) == subscript) for subscript in entry.subscripts]
        changing = assigned(tuple(band[:1])).difference(loop.counter for loop in loops)
        if any(changing & (loop.start.variables | loop.stop.variables) for loop in loops):
            return None
        for loop in band:
            end = end.inside(loop) if loop in loops else end
        for loop in reversed(band):
            body = body if loop in loops else (replace(loop, body=body),)
        key = Use(entry, tensor).key()
        alike = [e for e in self._notation.operands(body) if Use(e, self._notation.tensor(e)).key() == key]
        if without(alike, body, end.live) or (tensor.order and site.loops):
            return None
        if not tensor.order and not self._adds_up(alike, body, end):
            if not self._views.is_updated(Use(entry, tensor)):
                return None
            self._views.need_unique(Use(entry, tensor))

        def at(position: Poly) -> Block:
            return self.block(body, end, {**known, key: Position(position)})

        block = Traversal(tensor, loops, site.loops, at, self._notation).block()
        self.unclassified |= {each.counter for each in find(block, For) if each.combine is Combine.SERIAL}
        return block

    def _in_order(self, loop: For, site: Site, known: Known) -> Block:
        uses = [self._use(entry, known) for entry in self._notation.operands(loop)]
        steady = [(use, self._steady_depth(use, loop)) for use in uses if use.key() not in known]
        search, known = self._locating(steady, site, known)
        branches: dict[Key, _Branch] = {}
        for use, depth in steady:
            if fibre := self._fibre(use, depth, loop, known):
                branch = branches.get(use.key(depth + 1), _Branch(fibre, depth + 1, ()))
                branches[use.key(depth + 1)] = replace(branch, uses=(*branch.uses, use))
        return search + self._stepping(loop, branches, site, known)

    def _steady_depth(self, use: Use, loop: For) -> int:
        """How many of its levels can be located before the loop. A subscript's load might not be safe there."""
        unsteady = (self._notation.varies(each, loop) or bool(find(each, Element)) for each in use.coordinates)
        depth = [*unsteady, True].index(True)
        is_direct = use.entry in find(tuple(part for s in loop.body for part in own_expressions(s)), Element)
        varying = [*(self._notation.varies(each, loop) for each in use.coordinates), True].index(True)
        return varying if is_direct else depth

    def _fibre(self, use: Use, depth: int, loop: For, known: Known) -> Fibre | None:
        if depth == len(use.coordinates) or use.form.levels[depth].kind is Kind.DENSE:
            return None
        shift = use.coordinates[depth] - loop.counter
        if self._notation.varies(shift, loop) or find(shift, Element):
            return None
        return Fibre(use.form, use.form.levels[depth], known.get(use.key(depth), ROOT), shift)

    def _stepping(self, loop: For, branches: Mapping[Key, _Branch], site: Site, known: Known) -> Block:
        """The fibres that do not lead the loop are searched."""
        end, names = site.inside(loop), self._notation.names

        def body(positions: Known) -> Block:
            return self.block(loop.body, end, {**known, **positions})

        def does_nothing_without(keys: Collection[Key]) -> bool:
            return not without([use.entry for key in keys for use in branches[key].uses], loop.body, end.live)

        ordered = [key for key, each in branches.items() if each.fibre.level.kind is Kind.COMPRESSED]
        fresh = [key for key in ordered if self._is_fresh(key, site)]
        leaders = next((keys for keys in (fresh, ordered) if keys and does_nothing_without(keys)), None)
        if leaders is None:
            if branches and does_nothing_without(branches):
                raise HashedError([use.entry for key in branches if key not in ordered for use in branches[key].uses])
            self._check_neutral(loop, [each for each in branches.values() if each.is_last], end)
            last = {key: branches[key] for key in ordered if branches[key].is_last and (site.loops or len(key[1]) > 1)}
            return self._cursors(loop, last, site).beside_range(body) if last else (replace(loop, body=body({})),)
        if len(leaders) == 1:
            (key,) = leaders
            loop = replace(loop, combine=self._alone(loop, branches[key], end))
            return along(loop, key, branches[key].fibre, body, site.loops, names)
        if len(leaders) > MOST_MERGED:
            raise SourceError(loop.origin, f"this loop steps through over {MOST_MERGED} sparse arrays", "split it")
        enough: list[tuple[Key, ...]] = []
        for present in (keys for count in range(len(leaders)) for keys in combinations(leaders, count + 1)):
            is_least = not any({*keys} <= {*present} for keys in enough)
            if is_least and not does_nothing_without({*leaders} - {*present}):
                enough.append(present)
        return self._merged(loop, {key: branches[key] for key in leaders}, enough, body, site)

    def _merged(
        self, loop: For, branches: Mapping[Key, _Branch], enough: Sequence[Sequence[Key]], body: Body[Key], site: Site
    ) -> Block:
        """A sum takes each entry once in whatever order they come, and so needs none."""
        end, entries = site.inside(loop), [use.entry for each in branches.values() for use in each.uses]
        is_whole = all(each.is_last and each.fibre.within(loop, site.loops) == TRUE for each in branches.values())
        is_sum = is_whole and self._is_free(loop) and self._adds_up(entries, loop.body, end)
        cursors = self._cursors(loop, branches, site, needs_order=not is_sum or bool(self._stored(loop.body)))
        is_short = not any(isinstance(each, For | Repeat | Break | Local) for each in statements(loop.body))
        return (cursors.merged_pair if is_whole and is_short and len(branches) == 2 else cursors.merged)(enough, body)

    def _is_free(self, loop: For) -> bool:
        """Whether its iterations may come in any order."""
        return loop.combine is not Combine.SERIAL and may_reorder(loop, self._notation.exact)

    def _adds_up(self, entries: Collection[Element], body: Block, end: Site) -> bool:
        """Whether a run for each repeat of an entry does what one for their sum would. It may round differently."""
        return not self._notation.exact and is_linear(entries, body, end.live, end.twins)

    def _stored(self, block: Block) -> list[Element]:
        """In place."""
        return self._notation.operands(tuple(entry for entry, _, _ in self._notation.stores(block)))

    def _is_fresh(self, key: Key, site: Site) -> bool:
        """To step through a fibre that the loop around keeps meeting would take far longer than to search it."""
        return not site.loops or any(self._notation.varies(each, site.loops[-1]) for each in key[1][:-1])

    def _cursors(
        self, loop: For, branches: Mapping[Key, _Branch], site: Site, needs_order: bool = True
    ) -> Cursors[Key]:
        for branch in branches.values() if needs_order else ():
            self._views.need_order(branch.uses[0], branch.depth)
        return Cursors(loop, {key: each.fibre for key, each in branches.items()}, site.loops, self._notation.names)

    def _alone(self, loop: For, branch: _Branch, end: Site) -> Combine:
        """Notes what a loop along one fibre needs of it, and tells how its iterations then combine."""
        use, entries = branch.uses[0], [use.entry for use in branch.uses]
        if not branch.is_last or not self._is_free(loop):
            self._views.need_order(use, branch.depth)
        elif not self._adds_up(entries, loop.body, end):
            self._views.need_unique(use)
        elif writers := [s for s in statements(loop.body) if any(_is_shared(t, entries, end) for t in targets(s))]:
            return Combine.REDUCE if all(isinstance(each, Reduce) for each in writers) else Combine.SERIAL
        return loop.combine

    def _check_neutral(self, loop: For, branches: Sequence[_Branch], end: Site) -> None:
        """A dense result has all its elements visited anyway."""
        rest = without(self._notation.operands(loop), loop.body, end.live) if branches else ()
        for statement in statements(rest):
            for target in (each for each in targets(statement) if _is_shared(each, (), end)):
                is_dense = isinstance(target, Element) and not self._notation.entries(target)
                if not is_dense or loop.counter not in target.variables:
                    entry = branches[0].uses[0].entry
                    name = target.array if isinstance(target, Element) else target
                    message = f"absent entries of '{entry.array}' are not neutral here: they would change '{name}'"
                    hint = f"to take only the stored entries, test 'if ({entry} != 0)' first"
                    raise SourceError(self._notation.place(entry, statement), message, hint)


def _is_shared(target: Expr, entries: Collection[Element], end: Site) -> bool:
    return target not in entries if isinstance(target, Element) else target in end.live
