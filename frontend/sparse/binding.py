"""Ties the words of a `sparse` clause to their declarations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mdhcc.frontend.semantics.clause_expressions import clause_expression
from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.sparse.grammar import LevelText, TensorText
from mdhcc.frontend.syntax.phrases import Phrase
from mdhcc.frontend.syntax.trees import Node
from mdhcc.polyhedral.model.tensors import Kind


@dataclass(frozen=True)
class BoundTensor:
    text: TensorText
    symbol: Symbol
    nodes: Mapping[int, Node]
    """By the offset of their phrases."""

    def node(self, phrase: Phrase) -> Node:
        return self.nodes[phrase.anchor.offset]


def bind_tensors(texts: Sequence[TensorText], site: Site, bindings: Bindings) -> tuple[BoundTensor, ...]:
    bound: list[BoundTensor] = []
    for text in texts:
        name, symbol = text.name.text, bindings.named(text.name.text, site)
        if symbol is None or not symbol.is_variable:
            hint = f"declare it before the directive; it needs no memory, so 'double (*{name})[n] = 0;' will do"
            raise text.name.error(f"'{name}' is not declared", hint)
        if any(other.symbol is symbol for other in bound):
            raise text.name.error(f"the clause names '{name}' twice")
        hint = "name the storage like 'csr(pos, crd, val)'"
        nodes = {each.anchor.offset: clause_expression(each, site, bindings, hint) for each in _phrases(text)}
        bound.append(BoundTensor(text, symbol, nodes))
        for result in results(text):
            bindings.note_write(bound[-1].node(result), site.start)
    _check_sharing(texts)
    return tuple(bound)


def is_given(level: LevelText) -> bool:
    """Whether its operands are inputs even in a new array. They can only be a length."""
    return level.kind in (Kind.DENSE, Kind.RANGE) and level.dimension is not None


def results(text: TensorText) -> list[Phrase]:
    """The lvalues that the region sets."""
    chosen = [operand for level in text.levels if not is_given(level) for operand in level.operands]
    return [*chosen, text.values] if text.is_new else []


def spelling(phrase: Phrase) -> str:
    return "".join(token.value for token in phrase.tokens)


def _phrases(text: TensorText) -> Iterator[Phrase]:
    yield from filter(None, text.shape)
    for level in text.levels:
        yield from filter(None, (level.block, *level.operands))
    yield text.values


def _check_sharing(texts: Sequence[TensorText]) -> None:
    """A new array may take over the variables of an operand, which are read first."""
    taken = set()
    for result in (result for text in texts for result in results(text)):
        if spelling(result) in taken:
            raise result.error(f"'{result.text}' would be set twice", "give each new array variables of its own")
        taken.add(spelling(result))
