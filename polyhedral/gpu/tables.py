"""Arrays of mdhcc's own on the device, which hold a variable's value for each point of some loops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from mdhcc.polyhedral.gpu.shapes import position
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import POINTER
from mdhcc.polyhedral.model.statements import Block, For, Local
from mdhcc.polyhedral.nests import volume


def table(variable: Var, loops: Sequence[For], names: Names) -> Element:
    name, subscripts = names.name(str(variable)), tuple(index(loop.counter) for loop in loops)
    array = Array(name, Storage.LOCAL, readable=True, spelling=str(variable))
    return Element(variable.type, array, Var(POINTER, name), position(loops) * variable.type.size, subscripts)


def allocated(tables: Iterable[Element], loops: Sequence[For], block: Block) -> Block:
    for each in tables:
        assert isinstance(each.base, Var)
        block = (Local(each.array, each.base, volume(loops) * each.type.size, block),)
    return block
