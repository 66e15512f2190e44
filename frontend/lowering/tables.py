"""The entries of small `const` tables, such as a filter's weights."""

from __future__ import annotations

from mdhcc.frontend.lowering.context import Context
from mdhcc.frontend.lowering.initialisers import entries
from mdhcc.frontend.lowering.operands import part_type
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.semantics.types import Arithmetic, Array, CType, UnsupportedError
from mdhcc.frontend.semantics.values import convert
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Const

_MOST_BYTES, _LONGEST_TEXT = 512, 8192


def table_entries(cx: Context, symbol: Symbol) -> tuple[Const, ...]:
    """In the order of memory. None unless it is an array of integers that all are known."""
    try:
        return _entries(cx, symbol)
    except (UnmodelledError, UnsupportedError):
        return ()


def _entries(cx: Context, symbol: Symbol) -> tuple[Const, ...]:
    declared = cx.types.of_symbol(symbol)
    element = types.innermost(declared)
    if not isinstance(declared, Array) or not isinstance(element, Arithmetic) or element.qualifiers != {"const"}:
        return ()
    definition = cx.bindings.file.definition(symbol.name, _LONGEST_TEXT) if symbol.is_global else symbol.declaration
    if definition is None or not definition.init or not symbol.is_unique:
        return ()
    ctype = cx.types.of(definition)
    scalar, size = types.scalar_of(element), types.size_of(ctype)
    if not scalar.is_integer or size is None or size > _MOST_BYTES:
        return ()
    found = [Const(scalar, 0)] * (size // scalar.size)
    for path, node in entries(cx, ctype, definition.init):
        value = cx.judge.constant(node)
        if value is None or not isinstance(entry := convert(value, element).expr, Const):
            return ()
        found[_offset(ctype, path) // scalar.size] = entry
    return tuple(found)


def _offset(ctype: CType, path: tuple[int, ...]) -> int:
    total = 0
    for position in path:
        ctype = part_type(ctype, position)
        total += position * (types.size_of(ctype) or 0)
    return total
