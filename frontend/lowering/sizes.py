"""The sizes of types, those of variable-length arrays included."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowering.operands import long_constant
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.openmp import restricts_variables
from mdhcc.frontend.semantics.types import Array, CType, Pointer, Record, RecordBody, RunTimeLength, UnsupportedError
from mdhcc.frontend.semantics.values import convert, fold
from mdhcc.frontend.syntax.trees import Node, descendants, operands, written
from mdhcc.polyhedral.model.expressions import Expr, Op
from mdhcc.polyhedral.model.scalars import INT64

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context

_CONSTANT_SYNTAX = (c_ast.Constant, c_ast.BinaryOp, c_ast.TernaryOp, c_ast.Cast, c_ast.Typename, c_ast.TypeDecl)


class Sizes:
    def __init__(self, cx: Context) -> None:
        self._cx = cx
        self._lengths: dict[RunTimeLength, Expr] = {}
        self._records: dict[RecordBody, None] = {}

    def of(self, ctype: CType) -> Expr:
        """In bytes."""
        if isinstance(ctype, Array) and ctype.length is not None:
            return fold(Op.MULTIPLY, self._length(ctype.length), self.of(ctype.element))
        self.rely_on(ctype)
        return long_constant(types.size_of(ctype))

    def extent(self, array: Array) -> Expr | None:
        try:
            return None if array.length is None else self._length(array.length)
        except UnsupportedError:
            return None

    def on_entry(self, array: Array) -> Expr | None:
        """The length of a parameter, from the values that the others were passed."""
        if isinstance(array.length, RunTimeLength):
            return self._evaluated(array.length) if array.length.expression else None
        return self.extent(array)

    def declare(self, declaration: Node) -> None:
        """Evaluate the lengths in a declaration or a type name, as C does when it gets there."""
        lengths = [length for length, _ in _run_time_lengths(self._cx.types.of(declaration))]
        own = [length for length in lengths if length.owner is declaration and length.expression]
        self._check_others(declaration.type, [length.expression for length in own], is_variable=bool(lengths))
        for length in own:
            expr = self._evaluated(length)
            self._lengths[length] = expr if self._is_steady(length) else self._cx.out.copied(expr)

    def check_operand(self, operand: Node) -> None:
        """C evaluates the operand of `sizeof` or `typeof` if its type has a variable length."""
        if _may_have_effects(operand) and any(_run_time_lengths(self._cx.judge.type_of(operand))):
            raise _unevaluated()

    def _check_others(self, node: Node, evaluated: list[Node], is_variable: bool) -> None:
        """For the lengths in a member, a function's result or a `typeof`."""
        match node:
            case c_ast.TypeOf() if not isinstance(node.expr, c_ast.Typename):
                if is_variable:  # judging the operands of nested macros again would be slow
                    self.check_operand(node.expr)
            case c_ast.ArrayDecl(dim=dim):
                if dim not in evaluated and _may_have_effects(dim) and self._cx.judge.integer(dim) is None:
                    raise _unevaluated()
                self._check_others(node.type, evaluated, is_variable)
            case _:
                for part in operands(node):
                    self._check_others(part, evaluated, is_variable)

    def rely_on(self, ctype: CType) -> None:
        """Note that the lowered code has this type's layout baked in."""
        ctype = types.innermost(ctype)
        if isinstance(ctype, Record) and ctype.body not in self._records:
            self._records[ctype.body] = None
            for field in ctype.fields:
                self.rely_on(field.type)

    def facts(self) -> Iterator[str]:
        """Those layouts as C conditions, for each struct that has a name where the region stands."""
        cx = self._cx
        for body in self._records:
            names = [symbol.name for symbol in body.spellings if cx.bindings.is_visible(symbol, cx.site)]
            if names and body.offset < cx.site.start:
                yield f"sizeof({names[0]}) == {body.layout.size}"
                later = (field for field in body.layout.fields if field.name and field.offset)
                yield from (f"__builtin_offsetof({names[0]}, {field.name}) == {field.offset}" for field in later)

    def _length(self, length: int | RunTimeLength) -> Expr:
        if isinstance(length, int):
            return long_constant(length)
        if self._cx.is_dry:
            return self._cx.out.names.variable("length", INT64)
        if length not in self._lengths:
            self._lengths[length] = self._from_outside(length)
        return self._lengths[length]

    def _evaluated(self, length: RunTimeLength) -> Expr:
        return convert(self._cx.value(length.expression), types.LONG).expr

    def _from_outside(self, length: RunTimeLength) -> Expr:
        """The expression shows how a stride relates to the loops' bounds, which `sizeof` would hide."""
        cx = self._cx
        if length.expression and self._is_steady(length) and not restricts_variables(cx.site):
            names = (node for node in descendants(length.expression) if isinstance(node, c_ast.ID))
            symbols = [cx.bindings.symbol(name, name.name) for name in names]
            if all(symbol and cx.bindings.is_visible(symbol, cx.site) for symbol in symbols):
                return self._evaluated(length)
        name, depth = self._path_to(length)
        array = "*" * depth + name  # a subscript would add to a pointer that may be null
        text = f"(long)(sizeof *{array} ? sizeof {array} / sizeof *{array} : 0)"
        return cx.variables.capture(f"length of {name}{'[0]' * depth}", INT64, text)

    def _is_steady(self, length: RunTimeLength) -> bool:
        """Whether the expression keeps its value for as long as the declaration is in scope."""
        for node in descendants(length.expression):
            if isinstance(node, c_ast.ID):
                symbol = self._cx.bindings.symbol(node, node.name)
                if symbol is None or (symbol.is_variable and not symbol.is_fixed_from(length.owner.coord.offset)):
                    return False
            elif not isinstance(node, (*_CONSTANT_SYNTAX, c_ast.IdentifierType)):
                return False
        return True

    def _path_to(self, length: RunTimeLength) -> tuple[str, int]:
        """A variable, and how many subscripts lead from it to the array that has this length, reading no memory."""
        cx = self._cx
        owner = cx.bindings.named(length.owner.name, cx.site) if length.owner.name else None
        for symbol in [*filter(None, [owner]), *cx.site.visible.values()]:
            if symbol.is_variable:
                for found, depth in _run_time_lengths(cx.types.of_symbol(symbol)):
                    if found == length and depth is not None:
                        return symbol.name, depth
        raise UnsupportedError("mdhcc cannot find the length of this array", "keep its length in a 'const' variable")


def _may_have_effects(root: Node | None) -> bool:
    return any(written(node) or isinstance(node, c_ast.FuncCall) for node in descendants(root))


def _unevaluated() -> UnsupportedError:
    message = "mdhcc does not model this side effect in a variable-length type"
    return UnsupportedError(message, "give it a statement of its own")


def _run_time_lengths(ctype: CType) -> Iterator[tuple[RunTimeLength, int | None]]:
    """Each with the number of subscripts that lead to its array. None where they would load a pointer."""
    depth, loads = 0, False
    while isinstance(ctype, Array | Pointer):
        if isinstance(ctype, Array) and isinstance(ctype.length, RunTimeLength):
            yield ctype.length, None if loads else depth
        loads |= isinstance(ctype, Pointer) and depth > 0
        ctype, depth = ctype.element if isinstance(ctype, Array) else ctype.target, depth + 1
