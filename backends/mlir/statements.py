"""The model's statements as `linalg` where a nest allows it, else as `affine`, and else as `scf`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import starmap

from mdhcc.backends.mlir.affine import Affine
from mdhcc.backends.mlir.buffers import Buffer
from mdhcc.backends.mlir.expressions import Expressions
from mdhcc.backends.mlir.linalg import Generic, Operand, generic, spelt
from mdhcc.backends.mlir.writer import UnsupportedError, Writer, type_name
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import assigned, live_before
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, negation
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.indices import alternatives, index, maximum
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, If, Local, Place, Reduce, Repeat, Statement


class Statements:
    """Variables become values. Those that a loop or a branch changes are its results."""

    def __init__(
        self, writer: Writer, given: dict[Var, str], buffers: dict[Expr, Buffer], symbols: Iterable[Var], exact: bool
    ) -> None:
        self._writer, self._buffers, self._exact, self._names = writer, buffers, exact, Names("r")
        self._values: dict[Expr, str] = dict(given.items())
        self._affine = Affine({}, {variable: given[variable] for variable in symbols})
        self._value = Expressions(writer, self._values, self._load)

    def block(self, block: Block, end: Site) -> None:
        for statement, site in end.along(block):
            self._statement(statement, site)

    def _statement(self, statement: Statement, site: Site) -> None:
        match statement:
            case Assign(target=Element() as target) if target not in self._values:
                self._writer.say(self._access("store", target, f"{self._value(statement.value)}, "))
            case Assign():
                self._values[statement.target] = self._value(statement.value)
            case Reduce():
                self.block(expand(statement, self._names), site)
            case If():
                self._branch(statement, site)
            case For() if found := generic(statement, site, self._buffers, self._exact):
                self._generic(found, reduce(Site.inside, found.loops, site))
            case For():
                self._for(statement, site)
            case Repeat():
                self._while(statement, site)
            case Local():
                self._local(statement, site)
            case _:
                raise UnsupportedError("a call to a function that mdhcc cannot see")

    def _load(self, element: Element) -> str:
        return self._writer.effect(self._access("load", element, ""), str(element.array))

    def _access(self, verb: str, element: Element, value: str) -> str:
        buffer = self._buffers[element.base]
        position = buffer.position(element.offset)
        if not buffer.unit:
            cell = f"memref<{type_name(element.type)}>"
            view = self._writer.pure(f"memref.view {buffer.name}[{self._value(position)}][] : {buffer.type} to {cell}")
            return f"memref.{verb} {value}{view}[] : {cell}"
        if self._affine.admits(position):
            return f"affine.{verb} {value}{buffer.name}[{self._affine.inline(position)}] : {buffer.type}"
        return f"memref.{verb} {value}{buffer.name}[{self._value(position)}] : {buffer.type}"

    def _local(self, local: Local, site: Site) -> None:
        if elements := [each for each in find(local.body, Element) if each.base == local.base]:
            buffer = self._buffers[local.base] = Buffer.of(self._writer.name(str(local.array)), elements)
            count = self._value(buffer.position(maximum(local.size, 0)))
            self._writer.say(f"memref.alloc({count}) : {buffer.type}", [buffer.name])
        self.block(local.body, site)
        if elements:
            self._writer.say(f"memref.dealloc {buffer.name} : {buffer.type}")

    def _carried(self, statement: Statement, site: Site) -> list[Place]:
        """Within a `linalg.generic`, its outputs count too."""
        inside = {variable for name in site.blocks(statement) for variable in assigned(getattr(statement, name))}
        needed = site.live if isinstance(statement, If) else site.live | live_before((statement,))
        held = [place for place in self._values if isinstance(place, Element) and place in find(statement, Element)]
        return [*sorted(inside & needed, key=lambda variable: variable.name), *held]

    def _fresh(self, places: Sequence[Place]) -> list[str]:
        return [self._writer.name(str(place)) for place in places]

    @contextmanager
    def _region(self, head: str, results: Sequence[str], entering: Iterable[tuple[Place, str]] = ()) -> Iterator[None]:
        values, affine = dict(self._values), self._affine
        with self._writer.region(head, results):
            self._values.update(entering)
            yield
        self._values.clear()
        self._values.update(values)
        self._affine = affine

    def _hand_on(self, operation: str, places: Sequence[Place]) -> None:
        if places:
            self._writer.say(f"{operation} {', '.join(map(self._value, places))} : {_types(places)}")

    def _branch(self, branch: If, site: Site) -> None:
        changed, ends = self._carried(branch, site), site.blocks(branch)
        results = self._fresh(changed)
        head = f"scf.if {self._value(branch.condition)}" + f" -> ({_types(changed)})" * bool(changed)
        with self._region(head, results):
            self.block(branch.then, ends["then"])
            self._hand_on("scf.yield", changed)
        if changed or branch.otherwise:
            with self._region("else", ()):
                self.block(branch.otherwise, ends["otherwise"])
                self._hand_on("scf.yield", changed)
        self._values.update(zip(changed, results, strict=True))

    def _bindings(self, places: Sequence[Place], names: Sequence[str]) -> str:
        return ", ".join(f"{name} = {self._value(place)}" for place, name in zip(places, names, strict=True))

    def _for(self, loop: For, site: Site) -> None:
        carried, affine, counter = self._carried(loop, site), self._affine, self._writer.name(str(loop.counter))
        inner, results = self._fresh(carried), self._fresh(carried)
        ends = (Op.MAX, loop.start), (Op.MIN, loop.stop)
        if not (is_affine := all(affine.admits(*alternatives(*end)) for end in ends)):
            head = "scf.for {} = {} to {} step {}".format(counter, *map(self._value, (loop.start, loop.stop, index(1))))
        elif loop.combine is Combine.CONCATENATE and not carried:
            head = "affine.parallel ({}) = {} to {}".format(counter, *starmap(affine.parallel_bound, ends))
        else:
            head = "affine.for {} = {} to {}".format(counter, *starmap(affine.bound, ends))
        head += f" iter_args({self._bindings(carried, inner)}) -> ({_types(carried)})" * bool(carried)
        with self._region(head, results, [(loop.counter, counter), *zip(carried, inner, strict=True)]):
            self._affine = affine.inside(loop.counter, counter) if is_affine else affine
            self.block(loop.body, site.inside(loop))
            self._hand_on("affine.yield" if is_affine else "scf.yield", carried)
        self._values.update(zip(carried, results, strict=True))

    def _while(self, loop: Repeat, site: Site) -> None:
        """It runs at least once, so its body can come before the condition."""
        body, leaving = loop.body[:-1], loop.body[-1]
        assert isinstance(leaving, If)
        end = site.blocks(loop)["body"].before((leaving,))
        carried = sorted(assigned(body) & end.live, key=lambda variable: variable.name)
        (inner, passed, results), types = (self._fresh(carried) for _ in range(3)), _types(carried)
        head = f"scf.while ({self._bindings(carried, inner)}) : ({types}) -> ({types})"
        with self._region(head, results, zip(carried, inner, strict=True)):
            self.block(body, end)
            self._hand_on(f"scf.condition({self._value(negation(leaving.condition))})", carried)
        with self._region("do", (), zip(carried, passed, strict=True)):
            self._writer.say(f"^bb0({_typed(carried, passed)}):")
            self._hand_on("scf.yield", carried)
        self._values.update(zip(carried, results, strict=True))

    def _generic(self, nest: Generic, end: Site) -> None:
        writer, views = self._writer, {each: self._view(each) for each in nest.inputs + nest.outputs}
        head = f"linalg.generic {nest.attributes}"
        for word, group in (each for each in (("ins", nest.inputs), ("outs", nest.outputs)) if each[1]):
            head += f" {word}({', '.join(map(views.__getitem__, group))} : {', '.join(each.type for each in group)})"
        places = [each.place for each in views]
        names = self._fresh(places)
        with self._region(head, (), zip(places, names, strict=True)):
            writer.say(f"^bb0({_typed(places, names)}):")
            for loop in nest.counted:
                self._values[loop.counter] = writer.effect(f"linalg.index {nest.loops.index(loop)} : index")
                self._values[loop.counter] = self._value(loop.start + loop.counter)
            self.block(nest.body, end)
            self._hand_on("linalg.yield", [each.place for each in nest.outputs])
        for each in (each for each in nest.outputs if isinstance(each.place, Var)):
            self._values[each.place] = writer.effect(f"memref.load {views[each]}[] : {each.type}", str(each.place))
            writer.say(f"memref.dealloc {views[each]} : {each.type}")

    def _view(self, operand: Operand) -> str:
        """A variable is put on the heap. In a loop, an `alloca` would take more of the stack in each iteration."""
        writer, place = self._writer, operand.place
        if not isinstance(place, Element):
            cell = writer.effect(f"memref.alloc() : {operand.type}", str(place))
            writer.say(f"memref.store {self._value(place)}, {cell}[] : {operand.type}")
            return cell
        parts = (
            ", ".join(self._value(each) if spelt(each) == "?" else spelt(each) for each in values)
            for values in ([operand.first], operand.sizes, operand.strides)
        )
        buffer, layout = self._buffers[place.base], "offset: [{}], sizes: [{}], strides: [{}]".format(*parts)
        cast = f"memref.reinterpret_cast {buffer.name} to {layout} : {buffer.type} to {operand.type}"
        return writer.pure(cast, str(place.array))


def _types(places: Sequence[Place]) -> str:
    return ", ".join(type_name(place.type) for place in places)


def _typed(places: Sequence[Place], names: Sequence[str]) -> str:
    return ", ".join(f"{name}: {type_name(place.type)}" for place, name in zip(places, names, strict=True))
