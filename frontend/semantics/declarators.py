"""The types that declarations give."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from pycparser import c_ast

from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.function_scope import Bindings
from mdhcc.frontend.semantics.symbols import Symbol, enumerators, has_body, tag_name
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.semantics.types import (
    Array,
    CType,
    Function,
    Opaque,
    Pointer,
    Record,
    RecordBody,
    RunTimeLength,
    UnsupportedError,
)
from mdhcc.frontend.syntax.trees import Node, is_string

_NEW_TYPE = frozenset(["vector_size", "ext_vector_type", "neon_vector_type", "matrix_type", "mode", "address_space"])
_NEW_ENCODING = frozenset(["scalar_storage_order", "hardbool"])
_NEW_CONVENTION = frozenset(["ms_abi", "vectorcall", "regcall", "preserve_none", "overloadable"])
_NEW_LAYOUT = frozenset(["packed", "aligned", "scalar_storage_order", "ms_struct", "transparent_union", "copy"])
_ENUM_TYPES = (types.UNSIGNED, types.INT, types.UNSIGNED_LONG, types.LONG)
_SHORT_ENUM_TYPES = (types.UNSIGNED_CHAR, types.SIGNED_CHAR, types.UNSIGNED_SHORT, types.SHORT, *_ENUM_TYPES)


def adjusted(parameter: CType) -> CType:
    """What an array or a function stands for as a parameter, or as a value."""
    if isinstance(parameter, Array):
        return Pointer(parameter.element)
    return Pointer(parameter) if isinstance(parameter, Function) else parameter


class Declarators:
    """Types depend on expressions, which the two callbacks judge without running them."""

    def __init__(
        self,
        bindings: Bindings,
        target: Target,
        constant: Callable[[Node], int | None],
        type_of: Callable[[Node], CType],
    ) -> None:
        self._bindings, self._target, self._constant, self._type_of = bindings, target, constant, type_of
        self._types: dict[Node, CType] = {}
        self._bodies: dict[Node, RecordBody] = {}
        self._enumerations: dict[Node, dict[str, int | None]] = {}

    def of_symbol(self, symbol: Symbol) -> CType:
        ctype = self.of(symbol.declaration)
        return adjusted(ctype) if symbol.is_parameter else ctype

    def of(self, declaration: Node) -> CType:
        """The type of a declaration, a typedef or a type name."""
        if declaration not in self._types:
            attributes = frozenset(declaration.attributes)
            ctype = self._declarator(declaration.type, declaration)
            if odd := sorted(attributes & (_NEW_TYPE | _NEW_ENCODING)):
                ctype = Opaque(f"a type with the attribute '{odd[0]}'", may_be_arithmetic="mode" in odd)
            elif odd := sorted(attributes & _NEW_CONVENTION):
                ctype = Opaque(f"a function with the attribute '{odd[0]}'")
            elif isinstance(declaration, c_ast.Typedef | c_ast.Typename) and "aligned" in attributes:
                ctype = ctype.qualified(["aligned"])
            self._types[declaration] = ctype
        return self._types[declaration]

    def enumerator(self, symbol: Symbol) -> int | None:
        """None where the value rests on something that only the host compiler knows."""
        return self._enumeration(symbol.declaration).get(symbol.name)

    def of_enumerator(self, symbol: Symbol) -> CType:
        """Under C23's rule, one constant beyond `int` gives all the enumerated type, once that is complete."""
        definition = symbol.declaration
        values = self._enumeration(definition)
        is_wide = any(value is not None and types.INT.scalar.wrap(value) != value for value in values.values())
        is_complete = len(values) == len(enumerators(definition))
        if definition.underlying_type or (is_wide and is_complete and self._target.widens_enumerators):
            return self._enum_type(definition)
        return types.INT

    def _declarator(self, node: Node, owner: Node) -> CType:
        match node:
            case c_ast.TypeDecl():
                return self._declarator(node.type, owner).qualified(node.quals or [])
            case c_ast.PtrDecl():
                return Pointer(self._declarator(node.type, owner)).qualified(node.quals)
            case c_ast.ArrayDecl():
                element = self._declarator(node.type, owner)
                return Array(element, self._length(node, owner), qualifiers=element.qualifiers)
            case c_ast.FuncDecl():
                return self._function(node, owner)
            case c_ast.IdentifierType():
                return self._named(node)
            case c_ast.Struct() | c_ast.Union() | c_ast.Enum():
                return self._tagged(node)
            case c_ast.TypeOf():
                found = self.of(node.expr) if isinstance(node.expr, c_ast.Typename) else self._type_of(node.expr)
                return found if node.op == "typeof" else found.plain
            case c_ast.InferredType():
                return adjusted(self._type_of(owner.init)).plain
        return Opaque("the type '_BitInt'")

    def _length(self, node: Node, owner: Node) -> int | RunTimeLength | None:
        if node.dim is None:
            is_initialised = isinstance(owner, c_ast.Decl) and owner.init is not None and owner.type is node
            return (self._counted(node, owner) or RunTimeLength(None, owner)) if is_initialised else None
        length = self._constant(node.dim)
        return RunTimeLength(node.dim, owner) if length is None else length

    def _counted(self, node: Node, owner: Node) -> int | None:
        """The length that an initialiser gives, where each of its items is plainly one element."""
        items = owner.init.exprs if isinstance(owner.init, c_ast.InitList) else []
        is_scalar = isinstance(self._declarator(node.type, owner), types.Arithmetic | types.Half | Pointer)
        is_listed = not any(isinstance(item, c_ast.NamedInitializer) or is_string(item) for item in items)
        return len(items) if is_listed and (is_scalar or all(isinstance(i, c_ast.InitList) for i in items)) else None

    def _function(self, node: Node, owner: Node) -> Function:
        returns = self._declarator(node.type, owner).plain
        listed = list(node.args or [])
        if not listed or isinstance(listed[0], c_ast.ID):
            return Function(returns, None)
        declared = [adjusted(self.of(entry)).plain for entry in listed if not isinstance(entry, c_ast.EllipsisParam)]
        return Function(returns, () if declared == [types.VOID] else tuple(declared), len(declared) < len(listed))

    def _named(self, node: Node) -> CType:
        if node.coord is None or node.coord.type != "TYPEID":
            return self._target.basic_type(node.names)
        symbol = self._bindings.symbol(node, node.names[0])
        if symbol is None or len(node.names) > 1:
            return Opaque(f"the type '{' '.join(node.names)}'")
        ctype = self.of(symbol.declaration)
        if isinstance(ctype, Record) and symbol not in ctype.body.spellings:
            ctype.body.spellings.append(symbol)
        return ctype

    def _tagged(self, node: Node) -> CType:
        tag = self._bindings.symbol(node, tag_name(node)) if node.name else None
        definition = tag.declaration if tag and not has_body(node) else node
        if not has_body(definition):
            return Opaque(f"the incomplete type '{tag_name(node)}'")
        if odd := sorted(tag.attributes & _NEW_LAYOUT if tag else ()):
            return Opaque(f"a type that is declared '{odd[0]}' ahead of its definition")
        if isinstance(definition, c_ast.Enum):
            return self._enum_type(definition)
        if definition not in self._bodies:
            is_union, offset = isinstance(definition, c_ast.Union), definition.coord.offset
            spellings = [tag] if tag else []
            self._bodies[definition] = RecordBody(is_union, lambda: self._members(definition), spellings, offset)
        return Record(self._bodies[definition])

    def _members(self, definition: Node) -> list[tuple[str, CType]]:
        members = [member for member in definition.decls if isinstance(member, c_ast.Decl)]
        obstacles = [
            *(f"the attribute '{word}'" for word in sorted(definition.attributes & (_NEW_LAYOUT | _NEW_TYPE))),
            *("a bit-field" for member in members if member.bitsize),
            *("'_Alignas'" for member in members if member.align),
            *["'#pragma pack' or its like"] * self._bindings.file.is_packed(definition.coord.offset),
            *filter(None, [self._target.layout_flag]),
        ]
        if obstacles:
            hint = "copy the members that the loop needs to variables before it"
            raise UnsupportedError(f"mdhcc does not model the layout of a struct with {obstacles[0]}", hint)
        return [(member.name or "", self.of(member)) for member in members if member.name or _is_anonymous(member)]

    def _enumeration(self, definition: Node) -> dict[str, int | None]:
        if definition not in self._enumerations:
            values = self._enumerations[definition] = {}  # a value may mention the constants before it
            following: int | None = 0
            for constant in enumerators(definition):
                value = values[constant.name] = self._constant(constant.value) if constant.value else following
                following = None if value is None else value + 1
        return self._enumerations[definition]

    def _enum_type(self, definition: Node) -> CType:
        if definition.underlying_type:
            fixed = self.of(definition.underlying_type)
            if fixed == types.BOOL and self._target.is_clang:  # clang 19 does not convert to it as to `bool`
                return Opaque("an enumerated type over 'bool'", may_be_arithmetic=True)
            return replace(fixed, enumeration=definition) if isinstance(fixed, types.Arithmetic) else fixed
        if "packed" in definition.coord.attributes:
            return Opaque("an enumerated type with 'packed' before its keyword", may_be_arithmetic=True)
        values = self._enumeration(definition).values()
        is_short = self._target.has("short-enums") or "packed" in definition.attributes
        for ctype in _SHORT_ENUM_TYPES if is_short else _ENUM_TYPES:
            least, greatest = ctype.scalar.limits
            fits = all(value is not None and least <= value <= greatest for value in values)
            if fits and not definition.attributes & {"mode", "aligned"}:
                return replace(ctype, enumeration=definition)
        return Opaque("this enumerated type", may_be_arithmetic=True)


def _is_anonymous(member: Node) -> bool:
    return isinstance(member.type, c_ast.Struct | c_ast.Union) and not member.type.name
