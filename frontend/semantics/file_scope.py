"""The unit's top-level names. A declaration is parsed only when a name that it may declare is looked up."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from pycparser import c_ast

from mdhcc.frontend.semantics.local_options import floating_point_pragma, local_options
from mdhcc.frontend.semantics.symbols import TAGGED, Symbol, announced_tag, enumerators, has_body, tag_name
from mdhcc.frontend.syntax.parser import Parser
from mdhcc.frontend.syntax.splitting import Item, declarable_names, packed_spans, split
from mdhcc.frontend.syntax.tokens import Source
from mdhcc.frontend.syntax.trees import Node, descendants
from mdhcc.polyhedral.model.diagnostics import UnmodelledError

_BRACE = re.compile("[{}]")
_RELINKED = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+(?:weak|redefine_extname)[ \t]+([\w$]+)", re.MULTILINE)


class FileScope:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.items = split(source.text)
        self._packed = packed_spans(source.text)
        self._candidates: defaultdict[str, list[Item]] = defaultdict(list)
        self._typedef_candidates: defaultdict[str, list[Item]] = defaultdict(list)
        self._outlines: dict[Item, list[Node]] = {}
        self._symbols: dict[str, Symbol | None] = {}
        for item in self.items:
            head = item.head(source.text)
            names = declarable_names(head)
            for name in names:
                self._candidates[name].append(item)
            for name in names if re.search(r"\btypedef\b", head) else ():
                self._typedef_candidates[name].append(item)

    @cached_property
    def options(self) -> frozenset[str]:
        return local_options(self.source)

    @cached_property
    def floating_point_pragma(self) -> str | None:
        return floating_point_pragma(self.source)

    @cached_property
    def _relinked(self) -> frozenset[str]:
        """The names that a pragma lets the linker bind to another's definition."""
        return frozenset(_RELINKED.findall(self.source.text))

    def item_at(self, offset: int) -> Item | None:
        position = bisect_right(self.items, offset, key=lambda item: item.end)
        return self.items[position] if position < len(self.items) else None

    def is_packed(self, offset: int) -> bool:
        """For the struct defined here. clang heeds the pragma at its opening brace, and gcc at its closing one."""
        if not self._packed:
            return False
        depth, closing = 0, offset
        for brace in _BRACE.finditer(self.source.text, offset):
            depth, closing = depth + (1 if brace[0] == "{" else -1), brace.start()
            if depth <= 0:
                break
        return any(start <= closing and offset < end for start, end in self._packed)

    def typedefs_before(self, offset: int) -> Callable[[str], bool]:
        def is_typedef(name: str) -> bool:
            earlier = (item for item in self._typedef_candidates.get(name, ()) if item.end <= offset)
            nodes = (node for item in earlier for node in self._outline(item))
            return any(isinstance(node, c_ast.Typedef) and node.name == name for node in nodes)

        return is_typedef

    def parse(self, item: Item) -> list[Node]:
        """The whole item, with its body."""
        return Parser(self.source.tokens([(item.start, item.end)]), self.typedefs_before(item.start)).declarations()

    def definition(self, name: str, longest: int) -> Node | None:
        """A variable's declaration with all of its initialiser, which a symbol's lacks. Long ones are not parsed."""
        items = (i for i in self._candidates.get(name, ()) if not i.is_function and i.end - i.start <= longest)
        nodes = (node for item in items for node in self.parse(item))
        return next((node for node in nodes if isinstance(node, c_ast.Decl) and node.name == name and node.init), None)

    def symbol(self, name: str) -> Symbol | None:
        if name not in self._symbols:
            self._symbols[name] = self._merge(name)
        return self._symbols[name]

    def hides(self, name: str) -> bool:
        """Whether the unit defines a variable or a `static` function, to which a library's symbol would be bound."""
        if all(self.source.is_in_system_header(item.end - 1) for item in self._candidates.get(name, ())):
            return False
        try:
            symbol = self.symbol(name)
        except UnmodelledError:
            return False
        if symbol is None or not symbol.is_variable:
            return False
        is_function = isinstance(symbol.declaration.type, c_ast.FuncDecl)
        return symbol.is_static or not (is_function or "extern" in symbol.declaration.storage)

    def _outline(self, item: Item) -> list[Node]:
        if item not in self._outlines:
            parser = Parser(self.source.tokens(item.outline), self.typedefs_before(item.start))
            self._outlines[item] = parser.declarations()
        return self._outlines[item]

    def _merge(self, name: str) -> Symbol | None:
        """clang keeps the attributes in `struct s;` for the definition."""
        symbol, failure, announced = None, None, frozenset[str]()
        for item in self._candidates.get(name.split()[-1], ()):
            try:
                nodes = self._outline(item)
            except UnmodelledError as error:
                failure = failure or error
                continue
            announced = announced.union(*(node.attributes for node in nodes if announced_tag(node) == name))
            for declaration in _declarations_of(name, nodes):
                symbol = symbol or Symbol(name, declaration, item.start, is_global=True)
                _redeclare(symbol, declaration, item)
        if symbol is None and failure:
            raise failure
        if symbol:
            symbol.attributes |= announced.union(["weak"] if name in self._relinked else [])
        return symbol


def _declarations_of(name: str, nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        declaration = node.decl if isinstance(node, c_ast.FuncDef) else node
        if isinstance(declaration, c_ast.Decl | c_ast.Typedef) and declaration.name == name:
            yield declaration
        for part in descendants(declaration):
            if isinstance(part, TAGGED) and has_body(part):
                constants = enumerators(part) if isinstance(part, c_ast.Enum) else []
                if tag_name(part) == name or any(constant.name == name for constant in constants):
                    yield part


def _redeclare(symbol: Symbol, declaration: Node, item: Item) -> None:
    if not isinstance(declaration, c_ast.Decl) or not symbol.is_variable:
        return
    symbol.attributes |= declaration.attributes
    symbol.is_static |= "static" in declaration.storage
    if item.is_function:
        symbol.definitions.append(item)
    if _completeness(declaration) > _completeness(symbol.declaration):
        symbol.declaration = declaration


def _completeness(declaration: Node) -> bool:
    match declaration.type:
        case c_ast.ArrayDecl(dim=dim):
            return dim is not None
        case c_ast.FuncDecl(args=args):
            return args is not None
    return declaration.init is not None
