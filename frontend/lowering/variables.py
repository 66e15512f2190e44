"""Where each of the program's variables lies, and how those from outside the region are captured."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mdhcc.frontend.lowering.operands import Object, Reference, Split, Stored
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.openmp import is_shared_with_team
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.semantics.types import Array, CType, Function, Half
from mdhcc.frontend.semantics.values import Value
from mdhcc.polyhedral.model import memory
from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.expressions import Const, Expr, Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.scalars import POINTER, Scalar
from mdhcc.polyhedral.model.statements import Local

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context


@dataclass(frozen=True)
class Outside:
    """What a variable stands for when the region begins."""

    text: str
    symbol: Symbol | None
    is_address: bool
    first_use: Location
    is_half: bool = False

    def spelling(self, qualifier: str = "") -> str:
        """A `_Float16` or a `__bf16` travels as its bits."""
        return f"*({qualifier}mdh_u16_at *)&{self.text}" if self.is_half else self.text


class Variables:
    def __init__(self, cx: Context, in_memory: frozenset[Symbol]) -> None:
        self._cx, self._in_memory = cx, in_memory
        self._objects: dict[Symbol, Object] = {}
        self.outside: dict[Var, Outside] = {}

    def object(self, symbol: Symbol) -> Object:
        if symbol not in self._objects:
            self._objects[symbol] = self._captured(symbol)
        return self._objects[symbol]

    def constant(self, symbol: Symbol, value: Expr) -> Object:
        """A variable whose value is known. It needs an object only if its address is used."""
        if symbol in self._in_memory:
            return self.object(symbol)
        return Split(self._cx.types.of_symbol(symbol), (value,), symbol)

    def needs_memory(self, symbol: Symbol) -> bool:
        return symbol in self._in_memory or not types.can_split(self._cx.types.of_symbol(symbol))

    def forget(self, symbol: Symbol) -> None:
        """Code that has jumped past the declaration must not find the object."""
        self._objects.pop(symbol, None)

    def declare(self, symbol: Symbol) -> Object:
        """A new object, which lives until the current scope ends."""
        ctype, out = self._cx.types.of_symbol(symbol), self._cx.out
        if not self.needs_memory(symbol):
            self._objects[symbol] = out.fresh(ctype, symbol.name, symbol)
        else:
            base = out.names.variable(symbol.name, POINTER)
            array = memory.Array(out.names.name(symbol.name), memory.Storage.LOCAL, spelling=symbol.name)
            out.emit(Local(array, base, index(self._cx.sizes.of(ctype)), ()))
            self._objects[symbol] = Stored(ctype, base)
        return self._objects[symbol]

    def alias(self, symbol: Symbol, value: Value | Split) -> bool:
        """Let a variable that never changes stand for its first value, if that is a constant. Says whether it is."""
        if not (symbol.is_fixed and isinstance(value, Value)):
            return False
        if not (isinstance(value.expr, Const | Reference) or self.function_at(value.expr)):
            return False
        self._objects[symbol] = Split(self._cx.types.of_symbol(symbol), (value.expr,), symbol)
        return True

    @contextmanager
    def restored(self, symbols: list[Symbol]) -> Iterator[None]:
        """Whatever is declared in place of these variables lasts only for the `with` block."""
        saved = {symbol: self.object(symbol) for symbol in symbols}
        yield
        self._objects.update(saved)

    def function_at(self, address: Expr) -> Symbol | None:
        found = self.outside.get(address) if isinstance(address, Var) else None
        symbol = found.symbol if found else None
        return symbol if symbol and isinstance(self._cx.types.of_symbol(symbol), Function) else None

    def capture(self, hint: str, scalar: Scalar, text: str, symbol: Symbol | None = None) -> Var:
        variable = self._cx.out.names.variable(hint, scalar)
        self.outside[variable] = Outside(text, symbol, scalar == POINTER, self._cx.out.origin)
        return variable

    def _captured(self, symbol: Symbol) -> Object:
        ctype = self._cx.types.of_symbol(symbol)
        if not self._is_private(symbol, ctype):
            text = symbol.name if isinstance(ctype, Array | Function) else f"&{symbol.name}"
            return Stored(ctype, self.capture(symbol.name, POINTER, text, symbol))
        whole = self._cx.out.fresh(ctype, symbol.name, symbol)
        for part, leaf in zip(whole.parts, types.leaves(ctype), strict=True):
            assert isinstance(part, Var)
            self.outside[part] = Outside(str(part), symbol, False, self._cx.out.origin, isinstance(leaf.type, Half))
        return whole

    def _is_private(self, symbol: Symbol, ctype: CType) -> bool:
        """Whether nothing but its name reaches an outside variable, so that the region can work on a copy."""
        site = self._cx.site
        if not symbol.is_automatic or self.needs_memory(symbol):
            return False
        has_array = any("[" in leaf.name for leaf in types.leaves(ctype))  # it gives its address away without a `&`
        is_raced = any(map(site.holds, symbol.writes + symbol.addressings)) and is_shared_with_team(symbol, site)
        return not has_array and not is_raced and all(map(site.holds, symbol.addressings))
