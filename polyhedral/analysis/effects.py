"""What a block may change, without regard to iterations: enough to decide whether code may move past it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from mdhcc.polyhedral.model.dataflow import assigned, loads, mentioned, statements, stores
from mdhcc.polyhedral.model.expressions import Var, division_may_trap
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.memory import Array, Element, Twins, may_overlap
from mdhcc.polyhedral.model.nodes import Node, Tree, find
from mdhcc.polyhedral.model.statements import Assign, Block, If, Invoke


@dataclass(frozen=True)
class Effects:
    variables: set[Var]
    arrays: set[Array]
    calls: bool
    """An unseen function may write any array."""
    twins: Twins

    @staticmethod
    def of(block: Block, twins: Twins) -> Effects:
        calls = any(isinstance(statement, Invoke) for statement in statements(block))
        return Effects(assigned(block), {element.array for element in stores(block)}, calls, twins)

    def reach(self, tree: Tree) -> bool:
        """Whether they may change a variable or an element that the tree mentions."""
        return bool(self.variables & mentioned(tree)) or any(self.write(e.array) for e in find(tree, Element))

    def write(self, array: Array) -> bool:
        return self.calls or array in self.arrays or any(may_overlap(array, each, self.twins) for each in self.arrays)


def is_plain(block: Block) -> bool:
    """Whether it holds only assignments, under conditions or not."""
    return all(isinstance(statement, Assign | If) for statement in statements(block))


def is_pure(block: Block) -> bool:
    """Whether all that it does is to assign variables."""
    return is_plain(block) and not stores(block)


def elements(block: Block) -> list[Element]:
    return list(dict.fromkeys(loads(block) + stores(block)))


def may_alias(first: Element, second: Element, twins: Twins) -> bool:
    """Whether they may be one element, while their variables keep their values."""
    if not may_overlap(first.array, second.array, twins):
        return False
    return not any((a - b).value for a, b in paired_subscripts(first, second, twins))


def paired_subscripts(first: Element, second: Element, twins: Twins) -> list[tuple[Poly, Poly]]:
    """The subscripts that are equal wherever the elements overlap."""
    related = first.array == second.array or frozenset([first.array, second.array]) in twins
    if not related or len(first.subscripts) != len(second.subscripts):
        return []
    return list(zip(first.subscripts, second.subscripts, strict=True))


@lru_cache(maxsize=1 << 14)
def size(node: Node) -> int:
    """How many nodes a walk over it meets."""
    return 1 + sum(map(size, node.children))


def may_trap(node: Node) -> bool:
    """Whether evaluating this very node, where the program would not have, may end the program."""
    return not node.array.readable if isinstance(node, Element) else division_may_trap(node)
