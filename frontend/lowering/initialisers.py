"""Which part of an object each expression in a braced initialiser is for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowering.operands import part_count, part_type
from mdhcc.frontend.semantics.types import Array, CType, Record, UnsupportedError, is_integer
from mdhcc.frontend.syntax.trees import Node, is_string

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context

Path = tuple[int, ...]
"""The position of a member or an element at each level."""


def entries(cx: Context, ctype: CType, initialiser: Node) -> list[tuple[Path, Node]]:
    if not isinstance(initialiser, c_ast.InitList):
        if isinstance(ctype, Array):
            raise UnsupportedError("mdhcc does not model an array that a string initialises", "point to the string")
        return [((), initialiser)]
    if not isinstance(ctype, Array | Record):
        return entries(cx, ctype, initialiser.exprs[0]) if initialiser.exprs else []
    found: list[tuple[Path, Node]] = []
    path: Path | None = (0,)
    begun: set[Path] = set()
    given: set[Path] = set()
    for item in initialiser.exprs:
        if isinstance(item, c_ast.NamedInitializer):
            path, item = _designated(cx, ctype, item.name), item.expr
        if path is None:
            raise UnsupportedError("this initialiser has too many elements")
        path = _elided(cx, ctype, path, item)
        if path in begun or _discards(ctype, path, begun, given):
            raise UnsupportedError("this initialiser overrides an earlier one")
        parts = [(path + inner, expr) for inner, expr in entries(cx, _type_at(ctype, path), item)]
        begun.update(_lineage(path), *(_lineage(part) for part, _ in parts))
        given.update(part for part, _ in parts)
        found += parts
        path = _following(ctype, path)
    return found


def _lineage(path: Path) -> list[Path]:
    return [path[:length] for length in range(1, len(path) + 1)]


def _discards(ctype: CType, path: Path, begun: set[Path], given: set[Path]) -> bool:
    """Whether it lies in a struct that was given as a whole, or in a union that was given another member."""
    for part in _lineage(path):
        whole = _type_at(ctype, part[:-1])
        rivals = range(len(whole.fields)) if isinstance(whole, Record) and whole.body.is_union else ()
        if part in given or any((*part[:-1], rival) in begun for rival in rivals if rival != part[-1]):
            return True
    return False


def _type_at(ctype: CType, path: Path) -> CType:
    for position in path:
        if not 0 <= position < (part_count(ctype) or 0):
            raise UnsupportedError("mdhcc does not model this initialiser", "give the array a constant length")
        ctype = part_type(ctype, position)
    return ctype


def _designated(cx: Context, ctype: CType, designators: list[Node]) -> Path:
    path: Path = ()
    for designator in designators:
        whole = _type_at(ctype, path)
        if isinstance(designator, c_ast.ID):
            steps = whole.path_to(designator.name) if isinstance(whole, Record) else []
        else:
            position = cx.judge.integer(designator.expr)
            steps = [] if position is None else [position]
        if not steps:
            raise UnsupportedError("mdhcc does not model this designator")
        path += tuple(steps)
    return path


def _elided(cx: Context, ctype: CType, path: Path, item: Node) -> Path:
    """An expression without braces is for the first scalar there, unless it is a whole struct or a string."""
    while not isinstance(item, c_ast.InitList) and isinstance(part := _type_at(ctype, path), Array | Record):
        if isinstance(part, Record) and cx.judge.type_of(item).plain == part.plain:
            break
        if isinstance(part, Array) and is_string(item) and is_integer(part.element):
            break
        path += (0,)
    return path


def _following(ctype: CType, path: Path) -> Path | None:
    while path:
        whole, position = _type_at(ctype, path[:-1]), path[-1] + 1
        is_union = isinstance(whole, Record) and whole.body.is_union
        if not is_union and position < (part_count(whole) or 0):
            return (*path[:-1], position)
        path = path[:-1]
    return None
