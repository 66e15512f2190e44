"""Ties each name in a function to its declaration, and notes what the function does with its variables."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from pycparser import c_ast

from mdhcc.frontend.semantics.file_scope import FileScope
from mdhcc.frontend.semantics.symbols import Symbol, announced_tag, enumerators, has_body, parameters, tag_name
from mdhcc.frontend.syntax.splitting import Item
from mdhcc.frontend.syntax.trees import LOOPS, Annotated, Foreign, Node, Range, names_in, operands, written

_SCOPES = (c_ast.Compound, c_ast.If, c_ast.Switch, *LOOPS, c_ast.FuncDecl)


@dataclass(frozen=True, eq=False)
class Site:
    """An annotated statement, in its surroundings."""

    node: Annotated
    function: Node
    visible: Mapping[str, Symbol]
    """The function's own names."""
    ancestors: tuple[Node, ...]

    @property
    def start(self) -> int:
        return self.node.coord.offset

    def holds(self, offset: int) -> bool:
        return self.start <= offset <= self.node.end

    def offsets_of(self, names: Collection[str]) -> list[int]:
        """Where the function mentions any of these names."""
        return [name.coord.offset for name in names_in(self.function.body) if name.name in names]


class Bindings:
    """The meaning of every name in the functions that have been asked for."""

    def __init__(self, file: FileScope) -> None:
        self.file = file
        self.local: dict[Node, Symbol] = {}
        """For a declaration, an identifier or a type specifier. What is missing belongs to the file."""
        self.sites: dict[Node, Site] = {}
        self._functions: dict[Item, Node] = {}

    def function(self, item: Item) -> Node:
        if item not in self._functions:
            self._functions[item] = function = self.file.parse(item)[-1]
            _Binder(self, function).bind()
        return self._functions[item]

    def symbol(self, node: Node, name: str) -> Symbol | None:
        return self.local.get(node) or self.file.symbol(name)

    def named(self, name: str, site: Site) -> Symbol | None:
        """What a name means where the site stands."""
        symbol = site.visible.get(name) or self.file.symbol(name)
        return symbol if symbol and symbol.offset < site.start else None

    def is_visible(self, symbol: Symbol, site: Site) -> bool:
        return self.named(symbol.name, site) is symbol

    def note_write(self, lvalue: Node, offset: int) -> None:
        for symbol in self.variables_of(lvalue):
            symbol.writes.append(offset)

    def variables_of(self, lvalue: Node) -> list[Symbol]:
        """The variables that an lvalue may be, or be a member of. An array's elements are left out."""
        match lvalue:
            case c_ast.StructRef(type=".", name=whole) | c_ast.UnaryOp(op="real" | "imag", expr=whole):
                return self.variables_of(whole)
            case c_ast.ID() | c_ast.GenericSelection() | c_ast.FuncCall():
                return [symbol for name in names_in(lvalue) if (symbol := self.local.get(name))]
        return []


class _Binder:
    def __init__(self, bindings: Bindings, function: Node) -> None:
        self._bindings, self._function = bindings, function
        self._scope: ChainMap[str, Symbol] = ChainMap()
        self._ancestors: list[Node] = []

    def bind(self) -> None:
        if isinstance(self._function, c_ast.FuncDef):
            for parameter in parameters(self._function):
                self._visit(parameter)
                self._scope[parameter.name].is_parameter = True
            self._visit(self._function.body)

    @contextmanager
    def _inner_scope(self) -> Iterator[None]:
        self._scope = self._scope.new_child()
        yield
        self._scope = self._scope.parents

    def _visit(self, node: Node) -> None:
        match node:
            case c_ast.ID():
                self._mention(node, node.name)
            case c_ast.IdentifierType():
                self._mention(node, node.names[0])
            case c_ast.Decl() | c_ast.Typedef():
                self._declaration(node)
            case c_ast.Struct() | c_ast.Union() | c_ast.Enum():
                self._tag(node)
            case _ if isinstance(node, _SCOPES) and not isinstance(node, Range):
                with self._inner_scope():
                    self._visit_parts(node)
            case Annotated():
                self._bindings.sites[node] = Site(node, self._function, dict(self._scope), tuple(self._ancestors))
                self._visit_parts(node)
            case _:
                self._visit_parts(node)
                self._note_use(node)

    def _visit_parts(self, node: Node) -> None:
        self._ancestors.append(node)
        for part in operands(node):
            self._visit(part)
        self._ancestors.pop()

    def _mention(self, node: Node, name: str) -> None:
        if symbol := self._scope.get(name):
            self._bindings.local[node] = symbol
            symbol.mentions.append(node.coord.offset)

    def _declaration(self, node: Node) -> None:
        if tag := announced_tag(node):  # it hides one from further out
            self._scope.maps[0].setdefault(tag, Symbol(tag, node.type, node.type.coord.offset))
        self._visit(node.type)
        if node.name:
            linked = "extern" in node.storage or isinstance(node.type, c_ast.FuncDecl)
            symbol = self._bindings.file.symbol(node.name) if linked and isinstance(node, c_ast.Decl) else None
            if symbol is None:
                attributes, is_static = frozenset(node.attributes), "static" in node.storage
                symbol = Symbol(node.name, node, node.coord.offset, attributes, is_static=is_static)
                symbol.addressings += [symbol.offset] * bool(attributes & {"cleanup", "blocks"})
            self._scope[node.name] = self._bindings.local[node] = symbol
        if isinstance(node, c_ast.Decl) and node.init:
            self._visit(node.init)

    def _tag(self, node: Node) -> None:
        if node in self._bindings.local:  # the declarators of one declaration share it
            return
        name = tag_name(node)
        if not has_body(node):
            if name not in self._scope and not self._bindings.file.symbol(name):
                self._scope[name] = Symbol(name, node, node.coord.offset)
            self._mention(node, name)
            return
        symbol = Symbol(name, node, node.coord.offset)
        if node.name:
            symbol = self._scope.maps[0].setdefault(name, symbol)
        symbol.declaration = node
        self._bindings.local[node] = symbol
        if isinstance(node, c_ast.Enum):
            for constant in enumerators(node):
                self._visit_parts(constant)
                self._scope[constant.name] = Symbol(constant.name, node, constant.coord.offset)
        else:
            for member in node.decls:
                self._visit_parts(member)

    def _note_use(self, node: Node) -> None:
        if isinstance(node, Foreign) or (isinstance(node, c_ast.UnaryOp) and node.op == "&"):
            for part in node:
                for symbol in self._bindings.variables_of(part):
                    symbol.addressings.append(node.coord.offset)
        elif target := written(node):
            self._bindings.note_write(target, node.coord.offset)
