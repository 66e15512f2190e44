"""C's types, and their layout on an LP64 target."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Self

from mdhcc.frontend.semantics import formats
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.syntax.trees import Node
from mdhcc.polyhedral.model import scalars
from mdhcc.polyhedral.model.scalars import POINTER, Kind, Scalar

MAX_LEAVES = 64
"""A struct with more scalars than this is not split into variables."""


class UnsupportedError(Exception):
    """An `UnmodelledError` that has yet to reach code that knows the place."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message, self.hint = message, hint


@dataclass(frozen=True)
class CType:
    qualifiers: frozenset[str] = field(default=frozenset(), kw_only=True)
    """C's own, and `aligned` for a type whose alignment an attribute has changed."""

    def qualified(self, qualifiers: Iterable[str]) -> Self:
        return replace(self, qualifiers=self.qualifiers.union(qualifiers)) if qualifiers else self

    @property
    def plain(self) -> Self:
        return replace(self, qualifiers=frozenset()) if self.qualifiers else self


@dataclass(frozen=True)
class Void(CType):
    pass


@dataclass(frozen=True)
class Arithmetic(CType):
    name: str
    scalar: Scalar
    enumeration: Node | None = field(default=None, compare=False)
    """The definition, if it is an enumerated type."""


class Excess(Enum):
    """How long the host compiler keeps the result of 16-bit arithmetic as a `float`."""

    NONE = auto()
    CHAINED = auto()
    """While it is an operand of more such arithmetic, as clang does."""
    KEPT = auto()
    """Until an assignment or a cast, as gcc does."""
    UNKNOWN = auto()


@dataclass(frozen=True)
class Half(CType):
    """`_Float16` or `__bf16`. It is no `Arithmetic`, so that no code takes its bits for a number."""

    name: str
    excess: Excess
    rounds_integers: bool
    """An integer operand beside it is rounded to this type, rather than to `float`."""

    @property
    def format(self) -> formats.Format:
        return formats.BFLOAT if self.name == "__bf16" else formats.HALF

    @property
    def tag(self) -> str:
        """In the names of the model's conversions."""
        return "bfloat" if self.name == "__bf16" else "half"


@dataclass(frozen=True)
class Pointer(CType):
    target: CType


@dataclass(frozen=True)
class RunTimeLength:
    """A length that is not a constant, or that only the host compiler can work out."""

    expression: Node | None
    """None where an initialiser gives the length."""
    owner: Node
    """The declaration or the type name that it stands in."""


@dataclass(frozen=True)
class Array(CType):
    element: CType
    length: int | RunTimeLength | None

    def qualified(self, qualifiers: Iterable[str]) -> Self:
        return replace(super().qualified(qualifiers), element=self.element.qualified(qualifiers))


@dataclass(frozen=True)
class Function(CType):
    returns: CType
    parameters: tuple[CType, ...] | None
    """None without a prototype."""
    variadic: bool = False


@dataclass(frozen=True)
class Opaque(CType):
    """A type that can be pointed to, but whose values and size mdhcc does not know."""

    what: str
    may_be_arithmetic: bool = False
    """The host may take it for one of the types that mdhcc does know."""


@dataclass(frozen=True)
class Field:
    name: str
    """Empty for an anonymous struct or union. A leaf's is its path, such as `.corner[1].x`."""
    type: CType
    offset: int


@dataclass(frozen=True)
class Layout:
    fields: tuple[Field, ...]
    size: int
    alignment: int


@dataclass(eq=False)
class RecordBody:
    """Its members are read on demand, since they may point back to it."""

    is_union: bool
    read_members: Callable[[], list[tuple[str, CType]]]
    spellings: list[Symbol]
    """The tag and the typedefs that name it."""
    offset: int
    """Where it is defined."""

    @cached_property
    def layout(self) -> Layout:
        fields, end, strictest = [], 0, 1
        for name, member in self.read_members():
            alignment = alignment_of(member)
            offset = 0 if self.is_union else _round_up(end, alignment)
            flexible = isinstance(member, Array) and member.length is None
            fields.append(Field(name, member, offset))
            end, strictest = max(end, offset + (0 if flexible else size_of(member))), max(strictest, alignment)
        return Layout(tuple(fields), _round_up(end, strictest), strictest)


@dataclass(frozen=True)
class Record(CType):
    body: RecordBody

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.body.layout.fields

    def path_to(self, name: str) -> list[int]:
        """The position of a member, after those of the anonymous members that it lies in. Empty if there is none."""
        for position, member in enumerate(self.fields):
            if member.name == name:
                return [position]
            if not member.name and isinstance(member.type, Record) and (inner := member.type.path_to(name)):
                return [position, *inner]
        return []


VOID = Void()
BOOL = Arithmetic("_Bool", scalars.UINT8)
SIGNED_CHAR = Arithmetic("signed char", scalars.INT8)
UNSIGNED_CHAR = Arithmetic("unsigned char", scalars.UINT8)
SHORT, UNSIGNED_SHORT = Arithmetic("short", scalars.INT16), Arithmetic("unsigned short", scalars.UINT16)
INT, UNSIGNED = Arithmetic("int", scalars.INT32), Arithmetic("unsigned int", scalars.UINT32)
LONG, UNSIGNED_LONG = Arithmetic("long", scalars.INT64), Arithmetic("unsigned long", scalars.UINT64)
LONG_LONG = Arithmetic("long long", scalars.INT64)
UNSIGNED_LONG_LONG = Arithmetic("unsigned long long", scalars.UINT64)
FLOAT, DOUBLE = Arithmetic("float", scalars.FLOAT32), Arithmetic("double", scalars.FLOAT64)


def complex_of(real: Arithmetic) -> Arithmetic:
    return Arithmetic(f"_Complex {real.name}", Scalar(Kind.COMPLEX, 2 * real.scalar.size))


def real_of(number: Arithmetic) -> Arithmetic:
    if number.scalar.kind is not Kind.COMPLEX:
        return number.plain
    return Arithmetic(number.name.removeprefix("_Complex "), Scalar(Kind.FLOAT, number.scalar.size // 2))


def is_integer(ctype: CType) -> bool:
    return isinstance(ctype, Arithmetic) and ctype.scalar.is_integer


def unusable(ctype: CType) -> UnsupportedError:
    if isinstance(ctype, Opaque):
        return UnsupportedError(f"mdhcc does not model {ctype.what}")
    if isinstance(ctype, Half):
        return UnsupportedError(f"mdhcc does not model this use of '{ctype.name}'", "convert the value to 'float'")
    return UnsupportedError(f"mdhcc does not model this use of a value of {type(ctype).__name__.lower()} type")


def scalar_of(ctype: CType) -> Scalar:
    if isinstance(ctype, Arithmetic):
        return ctype.scalar
    if isinstance(ctype, Pointer):
        return POINTER
    if isinstance(ctype, Half):
        return scalars.UINT16
    raise unusable(ctype)


def size_of(ctype: CType) -> int:
    match ctype:
        case Array(length=int(length)):
            return length * size_of(ctype.element)
        case Array():
            raise UnsupportedError("the size of this array is not known")
        case Record():
            return ctype.body.layout.size
        case Void():
            return 1
    return scalar_of(ctype).size


def alignment_of(ctype: CType) -> int:
    if ctype.qualifiers & {"aligned", "_Atomic"}:
        raise UnsupportedError("mdhcc does not model the layout of an 'aligned' or '_Atomic' type")
    match ctype:
        case Array():
            return alignment_of(ctype.element)
        case Record():
            return ctype.body.layout.alignment
        case Arithmetic():
            return real_of(ctype).scalar.size
    return size_of(ctype)


def innermost(ctype: CType) -> CType:
    return innermost(ctype.element) if isinstance(ctype, Array) else ctype


def leaves(ctype: CType) -> list[Field]:
    """The scalars that a value consists of, in the order of their addresses."""
    match ctype:
        case Array(length=int(length)) if length <= MAX_LEAVES:
            parts = [Field(f"[{at}]", ctype.element, at * size_of(ctype.element)) for at in range(length)]
        case Record() if not ctype.body.is_union:
            parts = [Field(f.name and f".{f.name}", f.type.qualified(ctype.qualifiers), f.offset) for f in ctype.fields]
        case Array() | Record():
            raise UnsupportedError("mdhcc does not model a union or a long array as one value", "copy its members")
        case _:
            scalar_of(ctype)
            return [Field("", ctype, 0)]
    found = [Field(p.name + leaf.name, leaf.type, p.offset + leaf.offset) for p in parts for leaf in leaves(p.type)]
    if len(found) > MAX_LEAVES:
        raise UnsupportedError(f"mdhcc does not model a value of over {MAX_LEAVES} scalars", "pass a pointer to it")
    return found


def can_split(ctype: CType) -> bool:
    try:
        leaves(ctype)
    except UnsupportedError:
        return False
    return True


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
