"""The entries of sparse arrays in a region's dense notation, and the loops that their subscripts vary in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.analysis.effects import Effects
from mdhcc.polyhedral.model.dataflow import statements, targets
from mdhcc.polyhedral.model.diagnostics import NOWHERE, Location
from mdhcc.polyhedral.model.expressions import Expr, Op
from mdhcc.polyhedral.model.indices import Poly, alternatives, index, substitute
from mdhcc.polyhedral.model.intervals import Range, greatest
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import Tree, find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, For, Repeat, Statement
from mdhcc.polyhedral.model.tensors import Tensor


class Notation:
    def __init__(self, scop: Scop) -> None:
        self.twins, self.exact, self.names = scop.twins, scop.clauses.exact, Names("z")
        self._tensors: dict[Expr, Tensor] = {tensor.notation: tensor for tensor in scop.tensors}

    def tensor(self, entry: Element) -> Tensor:
        return self._tensors[entry.base]

    def entries(self, tree: Tree) -> list[Element]:
        return [each for each in dict.fromkeys(find(tree, Element)) if each.base in self._tensors]

    def operands(self, tree: Tree) -> list[Element]:
        """The entries of the arrays that exist already."""
        return [each for each in self.entries(tree) if not self.tensor(each).is_new]

    def results(self, tree: Tree) -> list[Element]:
        return [each for each in self.entries(tree) if self.tensor(each).is_new]

    def stores(self, block: Block) -> Iterator[tuple[Element, Statement, Block]]:
        """Each with its statement, and the statements around that."""
        for statement, around in surrounded(block):
            for target in targets(statement):
                if isinstance(target, Element) and target.base in self._tensors:
                    yield target, statement, around

    def place(self, entry: Element, statement: Statement) -> Location:
        return self.tensor(entry).location if statement.origin == NOWHERE else statement.origin

    def varies(self, subscript: Poly, statement: Statement) -> bool:
        return Effects.of((statement,), self.twins).reach(subscript)

    def visiting_order(self, entry: Element, around: Sequence[Statement]) -> tuple[int, ...]:
        """Its dimensions, from that which changes least often. Ties go by its format."""
        loops = [statement for statement in around if isinstance(statement, For | Repeat)]
        depths = [sum(self.varies(subscript, loop) for loop in loops) for subscript in entry.subscripts]
        return tuple(sorted(self.tensor(entry).order or range(len(depths)), key=depths.__getitem__))

    def copy(self, block: Block) -> Block:
        """With loops of its own: a counter identifies a loop."""
        loops = (statement for statement in statements(block) if isinstance(statement, For))
        return substitute(block, {loop.counter: self.namesake(loop) for loop in loops})

    def namesake(self, loop: For) -> Expr:
        return self.names.variable(f"{loop.counter}_", loop.counter.type)


def own_expressions(statement: Statement) -> tuple[Expr, ...]:
    """Its targets too."""
    return tuple(child for child in statement.children if isinstance(child, Expr))


def is_at_most(value: Poly, bound: Poly | int, loops: Sequence[For]) -> bool:
    """Whether that is plain to see, in all iterations of the loops."""
    excess = greatest(value - index(bound), [Range.of(loop) for loop in loops])
    return excess is not None and any(
        each.value is not None and each.value <= 0 for each in alternatives(Op.MIN, excess)
    )
