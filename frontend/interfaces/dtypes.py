"""C's types as NumPy's."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.types import Arithmetic, Array, CType, Field, Half, Pointer, Record
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.signatures import DType

_LETTERS = {Kind.SIGNED: "i", Kind.UNSIGNED: "u", Kind.FLOAT: "f", Kind.COMPLEX: "c"}


def dtype_of(ctype: CType) -> DType:
    """Raises `UnsupportedError`. A pointer and a `__bf16` are unsigned integers."""
    match ctype:
        case Arithmetic(scalar=scalar):
            return np.dtype("?" if ctype.plain == types.BOOL else f"{_LETTERS[scalar.kind]}{scalar.size}")
        case Half():
            return np.dtype("u2" if ctype.name == "__bf16" else "f2")
        case Pointer():
            return np.dtype(np.uintp)
        case Array(length=int(length)):
            element = dtype_of(ctype.element)
            return np.dtype((element.base, (length, *element.shape)))
        case Record():
            fields = list(_named_fields(ctype, 0))
            names, offsets = [field.name for field in fields], [field.offset for field in fields]
            formats, size = [dtype_of(field.type) for field in fields], types.size_of(ctype)
            return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    raise types.unusable(ctype)


def _named_fields(record: Record, start: int) -> Iterator[Field]:
    for field in record.fields:
        if not field.name and isinstance(field.type, Record):
            yield from _named_fields(field.type, start + field.offset)
        else:
            yield Field(field.name, field.type, start + field.offset)
