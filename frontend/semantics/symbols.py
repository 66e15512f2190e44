"""The things that a program declares."""

from __future__ import annotations

from dataclasses import dataclass, field

from pycparser import c_ast

from mdhcc.frontend.syntax.splitting import Item
from mdhcc.frontend.syntax.trees import Node

TAGGED = (c_ast.Struct, c_ast.Union, c_ast.Enum)


@dataclass(eq=False)
class Symbol:
    """Places in the unit are offsets into its text."""

    name: str
    """A tag's includes its keyword: `struct point`."""
    declaration: Node
    """The most telling one. An enumerator's is its whole `Enum`."""
    offset: int
    """Of the first declaration."""
    attributes: frozenset[str] = frozenset()
    is_global: bool = False
    is_parameter: bool = False
    is_static: bool = False
    definitions: list[Item] = field(default_factory=list)
    """A function's bodies."""
    mentions: list[int] = field(default_factory=list)
    """Like the next two, known for a function's own symbols only."""
    writes: list[int] = field(default_factory=list)
    """The initialiser is none."""
    addressings: list[int] = field(default_factory=list)

    @property
    def is_variable(self) -> bool:
        """An object, or a function."""
        return isinstance(self.declaration, c_ast.Decl)

    @property
    def is_automatic(self) -> bool:
        return not (self.is_global or self.is_static or "extern" in self.declaration.storage)

    @property
    def is_fixed(self) -> bool:
        """It keeps its first value."""
        return self.is_fixed_from(0)

    def is_fixed_from(self, offset: int) -> bool:
        """Nothing after this place in the text can change it."""
        return self.is_automatic and not self.addressings and all(write < offset for write in self.writes)

    @property
    def is_unique(self) -> bool:
        """The linker gives it an object of its own, and this unit's initialiser."""
        return not self.attributes & {"weak", "weakref", "alias", "asm"}


def tag_name(specifier: Node) -> str:
    return f"{type(specifier).__name__.lower()} {specifier.name}"


def has_body(specifier: Node) -> bool:
    return (specifier.values if isinstance(specifier, c_ast.Enum) else specifier.decls) is not None


def announced_tag(node: Node) -> str | None:
    """The tag, if this is a declaration such as `struct point;`."""
    is_bare = isinstance(node, c_ast.Decl) and not node.name and isinstance(node.type, TAGGED)
    return tag_name(node.type) if is_bare and not has_body(node.type) else None


def enumerators(enum: Node) -> list[Node]:
    return [entry for entry in enum.values or [] if isinstance(entry, c_ast.Enumerator)]


def parameters(function: Node) -> list[Node]:
    """The declarations of a definition's named parameters. In the old style, they follow the list of names."""
    listed = function.decl.type.args or []
    old_style = {declaration.name: declaration for declaration in function.param_decls or []}
    found = [old_style.get(entry.name) if isinstance(entry, c_ast.ID) else entry for entry in listed]
    return [entry for entry in found if isinstance(entry, c_ast.Decl)]
