"""Sparse arrays: the variables for their storage, and the entries that their dense notation stands for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowered import Entry, LoweredTensor
from mdhcc.frontend.lowering.operands import Stored
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.types import Arithmetic, Array, CType, Pointer
from mdhcc.frontend.semantics.values import convert
from mdhcc.frontend.sparse.binding import BoundTensor, is_given, spelling
from mdhcc.frontend.sparse.grammar import LevelText
from mdhcc.frontend.syntax.phrases import Phrase
from mdhcc.frontend.syntax.trees import Node, location
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.scalars import INDEX, POINTER, Scalar
from mdhcc.polyhedral.model.scop import Capture
from mdhcc.polyhedral.model.tensors import Axis, Buffer, Kind, Level, Tensor

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context

_LARGEST_BLOCK = 1 << 30


class Tensors:
    def __init__(self, cx: Context, bound: Sequence[BoundTensor]) -> None:
        self._cx = cx
        self._declared = {each.symbol: _Declaration(cx, each) for each in bound}

    def lowered(self) -> tuple[LoweredTensor, ...]:
        return tuple(each.lowered() for each in self._declared.values())

    def entry(self, node: Node) -> Stored | None:
        """What a name, with any subscripts after it, stands for, if it is that of a sparse array."""
        subscripts, cx = list[Node](), self._cx
        while self._declared and isinstance(node, c_ast.ArrayRef):
            subscripts.insert(0, node.subscript)
            node = node.name
        symbol = cx.bindings.symbol(node, node.name) if self._declared and isinstance(node, c_ast.ID) else None
        if symbol is None or symbol not in self._declared:
            return None
        declared = self._declared[symbol]
        if len(subscripts) != declared.rank:
            hint = f"it is only notation, so write an entry, as in '{symbol.name}{'[...]' * declared.rank}'"
            message = f"the sparse array '{symbol.name}' has {len(subscripts)} subscripts here, and not {declared.rank}"
            raise SourceError(location(node), message, hint)
        values = cx.out.in_order([partial(cx.value, subscript) for subscript in subscripts])
        coordinates = tuple(convert(value, types.LONG).expr for value in values)
        return Stored(declared.element, Entry(POINTER, declared.notation, coordinates))


class _Declaration:
    """Raises `SourceError` for a clause that does not fit the declarations."""

    def __init__(self, cx: Context, bound: BoundTensor) -> None:
        self._cx, self._bound, self._text = cx, bound, bound.text
        self._name, self.rank = bound.symbol.name, bound.text.rank
        self.notation = cx.out.names.variable(self._name, POINTER)
        self._layers: list[CType] = []
        self._inputs: list[Capture] = []
        self._outputs: list[Capture] = []
        ctype = cx.types.of(bound.symbol.declaration)
        while isinstance(ctype, Array | Pointer):
            self._layers.append(ctype)
            ctype = _element(ctype)
        if len(self._layers) != self.rank:
            message = f"'{self._name}' has {len(self._layers)} dimensions, but its format has {self.rank}"
            raise self._text.name.error(message, f"declare it to be used as '{self._name}{'[...]' * self.rank}'")
        if (
            not isinstance(ctype, Arithmetic)
            or ctype == types.BOOL
            or ctype.scalar.size > 8 * (2 - ctype.scalar.is_integer)
        ):
            hint = "use integers, 'float', 'double' or complex numbers"
            raise self._text.name.error(f"a sparse array cannot have the elements of '{self._name}'", hint)
        self.element = ctype

    def lowered(self) -> LoweredTensor:
        text = self._text
        levels = tuple(self._level(level, is_root=level is text.levels[0]) for level in text.levels)
        blocks = {(level.axis.dimension, level.axis.block) for level in levels}
        if len(blocks) > len(dict(blocks)):
            raise text.name.error("the two levels of a dimension differ in the size of their blocks")
        values = self._buffer(text.values)
        if values.type != self.element.scalar:
            message = f"the elements of '{text.values.text}' are not of the type that '{self._name}' is declared with"
            raise text.values.error(message, f"make both '{self.element.name}'")
        tensor = Tensor(self._name, self.notation, levels, values, text.name.anchor.location, text.is_new)
        extents = tuple(map(self._extent, text.shape or [None] * self.rank, self._layers))
        return LoweredTensor(tensor, extents, tuple(self._inputs), tuple(self._outputs))

    def _extent(self, given: Phrase | None, layer: CType) -> Expr | None:
        if given is None:
            return self._cx.sizes.extent(layer) if isinstance(layer, Array) else None
        self._integer_type(given)
        with self._cx.out.aside() as effects:
            value = convert(self._cx.value(self._bound.node(given)), types.LONG)
        if effects:
            raise given.error(f"'{given.text}' is too intricate for a length", "assign it to a variable first")
        return value.expr

    def _level(self, text: LevelText, is_root: bool) -> Level:
        axis = Axis(text.dimension, self._block(text.block) if text.block else 1, text.is_within)
        level, operands = Level(text.kind, axis, spelling=tuple(map(spelling, text.operands))), [*text.operands]
        if text.kind not in (Kind.DENSE, Kind.RANGE):
            level = replace(level, crd=self._indices(operands.pop()))
        if not operands:
            return level
        (first,) = operands
        if text.kind is Kind.COMPRESSED and not (is_root and types.is_integer(self._type(first))):
            return replace(level, pos=self._indices(first))
        size_type = self._integer_type(first)
        if self._text.is_new and not is_given(text):
            return replace(level, size=self._variable(first, INDEX), size_type=size_type)
        known = self._cx.judge.integer(self._bound.node(first))
        if known is not None and known >= 0 and text.kind is not Kind.COMPRESSED:
            return replace(level, size=known)
        return replace(level, size=self._variable(first, INDEX, is_input=True))

    def _block(self, phrase: Phrase) -> int:
        size = self._cx.judge.integer(self._bound.node(phrase))
        if size is None or not 0 < size <= _LARGEST_BLOCK:
            raise phrase.error(f"the side of a block has to be a positive constant, and '{phrase.text}' is none")
        return size

    def _indices(self, phrase: Phrase) -> Buffer:
        buffer = self._buffer(phrase)
        if not buffer.type.is_integer or buffer.type.size > INDEX.size:
            raise phrase.error(
                f"'{phrase.text}' does not hold indices", "its elements must be integers of up to 64 bits"
            )
        return buffer

    def _buffer(self, phrase: Phrase) -> Buffer:
        ctype = self._type(phrase)
        if not isinstance(ctype, Array | Pointer) or not isinstance(element := _element(ctype), Arithmetic):
            raise phrase.error(f"'{phrase.text}' is not an array of numbers", "check the order of the arguments")
        if self._text.is_new and isinstance(ctype, Array):
            hint = "the region allocates a new array's storage, so name a pointer for it to set"
            raise phrase.error(f"'{phrase.text}' is an array, and not a pointer", hint)
        is_whole = isinstance(self._bound.node(phrase), c_ast.ID)  # a struct's last array may be longer than it says
        length = ctype.length if isinstance(ctype, Array) and isinstance(ctype.length, int) and is_whole else None
        return Buffer(self._variable(phrase, POINTER), element.scalar, length)

    def _variable(self, phrase: Phrase, scalar: Scalar, is_input: bool = False) -> Var:
        capture = Capture(self._cx.out.names.variable(spelling(phrase), scalar), phrase.text)
        if is_input or not self._text.is_new:
            self._inputs.append(capture)
            return capture.variable
        node = self._bound.node(phrase)
        is_lvalue = isinstance(node, c_ast.StructRef | c_ast.ArrayRef) or getattr(node, "op", "") == "*"
        if isinstance(node, c_ast.ID):
            is_lvalue = self._cx.bindings.local[node].is_variable
        if not is_lvalue or "const" in self._type(phrase).qualifiers:
            raise phrase.error(f"the region cannot set '{phrase.text}'", "for a new array, name a variable")
        self._outputs.append(capture)
        return capture.variable

    def _integer_type(self, phrase: Phrase) -> Scalar:
        if not types.is_integer(ctype := self._type(phrase)):
            raise phrase.error(f"'{phrase.text}' is not an integer", "check the order of the arguments")
        return types.scalar_of(ctype)

    def _type(self, phrase: Phrase) -> CType:
        return self._cx.judge.type_of(self._bound.node(phrase))


def _element(ctype: Array | Pointer) -> CType:
    return ctype.element if isinstance(ctype, Array) else ctype.target
