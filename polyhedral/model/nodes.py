"""What expressions and statements share: they are immutable trees, equal when their fields are."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar, Generic, Self, TypeVar
from weakref import WeakValueDictionary

N = TypeVar("N", bound="Node")
V = TypeVar("V")
NodeClass = type
_RECURSION_LIMIT = 10_000


def allow_deep_trees() -> None:
    """A long sum is a deep tree, in every stage."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))


class cached_property(Generic[V]):
    """Python 3.11's takes a lock, which costs a tenth of a translation's time."""

    def __init__(self, compute: Callable[[Any], V]) -> None:
        self._compute, self._name = compute, compute.__name__

    def __get__(self, instance: object, owner: type | None = None) -> V:
        value = instance.__dict__[self._name] = self._compute(instance)
        return value


_compared_fields: Callable[[type], tuple[str, ...]] = cache(
    lambda node_class: tuple(field.name for field in fields(node_class) if field.compare)
)
_all_fields: Callable[[type], tuple[str, ...]] = cache(lambda node_class: tuple(f.name for f in fields(node_class)))


@dataclass(frozen=True, eq=False)
class Node:
    """Subclasses are frozen dataclasses with `eq=False`. A field that holds nodes, in tuples too, holds children."""

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in _compared_fields(type(self)))

    @cached_property
    def _hash(self) -> int:
        return hash((type(self).__name__, self._key))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self._hash == other._hash and self._key == other._key)

    @cached_property
    def children(self) -> tuple[Node, ...]:
        return tuple(_nodes_in(self._key))

    def map_children(self, change: Callable[[Any], Any]) -> Self:
        """A copy with each child changed. Within a tuple, a child may turn into a tuple of any number of nodes."""
        if not self.children:
            return self
        before = zip(_compared_fields(type(self)), self._key, strict=True)
        changed = {name: new for name, old in before if (new := _map(old, change)) is not old}
        if not changed:
            return self
        copy, own = object.__new__(type(self)), self.__dict__  # `replace` takes four times as long
        copy.__dict__.update({name: own[name] for name in _all_fields(type(self))}, **changed)
        return copy

    def may_hold(self, node_class: NodeClass) -> bool:
        """False only if none of its descendants is of that class."""
        return True


class Interned:
    """A node of which no equal copy is ever made, so that to hash and to compare it takes no Python.

    Its `__eq__` is that of `object`, and so no predicate: it never returns False.
    """

    __hash__, __eq__ = object.__hash__, object.__eq__
    _alive: ClassVar[WeakValueDictionary[Hashable, Any]] = WeakValueDictionary()

    @classmethod
    def _with_key(cls, key: Hashable) -> Self:
        node: Self | None = cls._alive.get(key)
        if node is None:
            node = cls._alive[key] = object.__new__(cls)
        return node


def _nodes_in(values: tuple[object, ...]) -> Iterator[Node]:
    for value in values:
        if isinstance(value, Node):
            yield value
        elif isinstance(value, tuple):
            yield from _nodes_in(value)


def _map(value: object, change: Callable[[Any], Any]) -> object:
    if isinstance(value, Node):
        return change(value)
    if not isinstance(value, tuple):
        return value
    items: list[object] = []
    for item in value:
        if not isinstance(item, Node):
            items.append(_map(item, change))
        elif isinstance(new := change(item), tuple):
            items += new
        else:
            items.append(new)
    return value if len(items) == len(value) and all(map(operator.is_, items, value)) else tuple(items)


Tree = Node | tuple["Tree", ...]
T = TypeVar("T", bound=Tree)


def walk(tree: Tree) -> Iterator[Node]:
    """Every node, parents first, in source order."""
    pending = [*_nodes_in((tree,))][::-1]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children))


def find(tree: Tree, node_class: type[N]) -> list[N]:
    found, pending = [], [*_nodes_in((tree,))][::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, node_class):
            found.append(node)
        if node.children and node.may_hold(node_class):
            pending += node.children[::-1]
    return found


def rewrite(tree: T, rule: Callable[[Any], Any]) -> T:
    """Apply `rule` to every node, children first. It returns the node or its replacement; for a statement, a block."""

    def visit(node: Node) -> Any:
        return rule(node.map_children(visit))

    return map_nodes(tree, visit)


def rewrite_once(tree: T, rule: Callable[[Any], Any]) -> T:
    """Likewise, but a node that stands in several places is visited once."""
    done: dict[int, tuple[Node, Any]] = {}

    def visit(node: Node) -> Any:
        if id(node) not in done:
            done[id(node)] = node, rule(node.map_children(visit))
        return done[id(node)][1]

    return map_nodes(tree, visit)


def distinct_nodes(tree: Tree) -> Iterator[Node]:
    """Like `walk`, but a node that stands in several places comes once."""
    pending, seen = [*_nodes_in((tree,))][::-1], set()
    while pending:
        node = pending.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            pending.extend(reversed(node.children))


def map_nodes(tree: T, change: Callable[[Any], Any]) -> T:
    """Change the outermost nodes."""
    return _map(tree, change)  # type: ignore[return-value]
