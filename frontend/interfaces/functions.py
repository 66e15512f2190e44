"""The signatures of the functions that a unit defines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pycparser import c_ast

from mdhcc.frontend.interfaces.bodies import body_model
from mdhcc.frontend.interfaces.dtypes import dtype_of
from mdhcc.frontend.lowered import Memory
from mdhcc.frontend.lowering.context import Context
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.symbols import Symbol, parameters
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.semantics.types import Array, CType, Function, Pointer, Record, UnsupportedError
from mdhcc.frontend.syntax.directives import is_directive
from mdhcc.frontend.syntax.splitting import Item
from mdhcc.frontend.syntax.tokens import Token
from mdhcc.frontend.syntax.trees import Annotated, Node, descendants, written
from mdhcc.frontend.unit import Unit
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Expr
from mdhcc.polyhedral.model.interfaces import Interface, Length
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Capture
from mdhcc.polyhedral.model.signatures import Buffer, Number, Parameter, Signature


def interfaces(unit: Unit) -> Iterator[Interface]:
    """Of those with external linkage outside system headers, and of the main file's `static` ones."""
    bindings, source = unit.bindings, unit.bindings.file.source
    main = source.location(len(source.text)).file
    for item in bindings.file.items:
        if not item.is_function or source.is_in_system_header(item.end - 1):
            continue
        try:
            definition = bindings.function(item)
        except UnmodelledError:
            continue
        symbol = bindings.file.symbol(definition.decl.name) if isinstance(definition, c_ast.FuncDef) else None
        if symbol is None:
            continue
        has_symbol = "inline" not in definition.decl.funcspec or "extern" in definition.decl.storage
        if source.location(item.end - 1).file == main if symbol.is_static else has_symbol:
            yield _Reader(bindings, unit.target, item, definition).interface()


@dataclass
class _Reader:
    bindings: Bindings
    target: Target
    item: Item
    definition: Node

    def __post_init__(self) -> None:
        self._symbols = [self.bindings.local[each] for each in parameters(self.definition)]
        body = Annotated([], self.definition.body, self.item.end)
        self._site = Site(body, self.definition, {symbol.name: symbol for symbol in self._symbols}, ())
        self._cx = Context(self.bindings, self.target, self._site, {})

    def interface(self) -> Interface:
        source, name = self.bindings.file.source, self.definition.decl.name
        first, last = source.location(self.definition.decl.coord.offset), source.location(self.item.end - 1)
        head = " ".join(self.item.head(source.text).split()).removesuffix("{}").strip()
        signature = Signature(name, head, last.file, range(first.line, last.line + 1))
        try:
            ctype = self._cx.types.of(self.definition.decl)
            if not isinstance(ctype, Function) or ctype.variadic or len(ctype.parameters or ()) != len(self._symbols):
                raise UnsupportedError("it has no fixed list of named parameters")
            result = None if isinstance(ctype.returns, types.Void) else Number("", dtype_of(ctype.returns), "")
            signature = replace(signature, parameters=tuple(map(self._parameter, self._symbols)), result=result)
        except (UnsupportedError, UnmodelledError) as error:
            return Interface(replace(signature, obstacle=error.message))
        lengths = tuple(length for number, each in enumerate(self._symbols) for length in self._lengths(number, each))
        inputs = tuple(Capture(variable, outside.text) for variable, outside in self._cx.variables.outside.items())
        has_buffers = any(isinstance(parameter, Buffer) for parameter in signature.parameters)
        model = body_model(self.bindings, self.target, self._site) if has_buffers else None
        return Interface(signature, lengths, inputs, model)

    def _parameter(self, symbol: Symbol) -> Parameter:
        ctype = self._cx.types.of_symbol(symbol)
        if not isinstance(ctype, Pointer):
            return Number(symbol.name, dtype_of(ctype), self._spelling(ctype))
        if isinstance(ctype.target, Function):
            raise UnsupportedError(f"its parameter '{symbol.name}' is a function")
        element, layers = types.innermost(ctype.target), self._layers(symbol)
        try:
            dtype = dtype_of(element)
        except (UnsupportedError, UnmodelledError):
            dtype = None
        rank = len(layers) if dtype and any(layer and layer.length is not None for layer in layers) else None
        is_const, is_character = "const" in element.qualifiers, element.plain == self.target.char
        return Buffer(symbol.name, dtype, is_const, rank, self._is_confined(symbol), is_character)

    def _spelling(self, ctype: CType) -> str:
        if isinstance(ctype, types.Arithmetic | types.Half):
            return ctype.name
        if not (isinstance(ctype, Record) and ctype.body.spellings and ctype.body.spellings[0].is_global):
            raise UnsupportedError("it takes a struct that has no name")
        return ctype.body.spellings[0].name

    def _layers(self, symbol: Symbol) -> list[Array | None]:
        """One for each subscript. None stands for a pointer."""
        ctype, layers = self._cx.types.of(symbol.declaration), list[Array | None]()
        if isinstance(ctype, Pointer):
            ctype, layers = ctype.target, [None]
        while isinstance(ctype, Array):
            layers.append(ctype)
            ctype = ctype.element
        return layers

    def _lengths(self, number: int, symbol: Symbol) -> Iterator[Length]:
        is_minimum = "static" in getattr(symbol.declaration.type, "dim_quals", ())
        for axis, layer in enumerate(self._layers(symbol)):
            if layer and (length := self._evaluated(layer)):
                yield Length(number, axis, length, is_minimum and not axis)

    def _evaluated(self, array: Array) -> Expr | None:
        """As on entry, whatever the body does to the parameters."""
        try:
            with self._cx.out.aside() as effects:
                length = self._cx.sizes.on_entry(array)
        except (UnsupportedError, UnmodelledError):
            return None
        is_loaded = length is not None and bool(find(length, Memory))
        return None if effects or is_loaded else length

    def _is_confined(self, symbol: Symbol) -> bool:
        """Whether only regions mention it, and none of them leaves a pointer behind."""
        marked = (node for node in descendants(self.definition.body) if isinstance(node, Annotated))
        kept = [node for node in marked if any(map(_opens_region, node.pragmas))]
        sites = [self.bindings.sites[node] for node in kept]
        used = [site for site in sites if any(map(site.holds, symbol.mentions))]
        is_inside = all(any(site.holds(offset) for site in used) for offset in symbol.mentions)
        return is_inside and not any(map(self._leaks_pointer, used))

    def _leaks_pointer(self, site: Site) -> bool:
        for target in filter(None, map(written, descendants(site.node))):
            symbol = self.bindings.local.get(target)
            is_own = symbol is not None and site.holds(symbol.offset)
            try:
                if not is_own and isinstance(self._cx.judge.type_of(target), Pointer):
                    return True
            except (UnsupportedError, UnmodelledError):
                return True
        return False


def _opens_region(pragma: Token) -> bool:
    """Host code in a `data` block does not touch its arrays either, but the block may not name this one."""
    return is_directive(pragma) and not re.match(r"mdh\s+data\b", pragma.value)
