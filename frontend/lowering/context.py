"""The state of one region's lowering. Expressions and statements hold each other, and meet here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pycparser import c_ast

from mdhcc.frontend.lowering import expressions, statements
from mdhcc.frontend.lowering.accesses import load
from mdhcc.frontend.lowering.emitter import Emitter
from mdhcc.frontend.lowering.operands import Object, Operand, Split
from mdhcc.frontend.lowering.sizes import Sizes
from mdhcc.frontend.lowering.tensors import Tensors
from mdhcc.frontend.lowering.variables import Variables
from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.declarators import Declarators
from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.slots import BoundSlot
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.semantics.types import CType, UnsupportedError
from mdhcc.frontend.semantics.values import Value, convert, truth
from mdhcc.frontend.sparse.binding import BoundTensor
from mdhcc.frontend.syntax.trees import Node, is_loop, location
from mdhcc.polyhedral import input_limits as limits
from mdhcc.polyhedral.model.diagnostics import LimitError, Location, UnmodelledError
from mdhcc.polyhedral.model.expressions import Const, Expr
from mdhcc.polyhedral.model.statements import Statement

_SPLIT_IT = "split it into several statements"


@dataclass(frozen=True)
class Surroundings:
    """What encloses the code that is being lowered."""

    functions: tuple[Node, ...]
    """The region's own function, and then those being inlined."""
    result: Split | None = None
    """Where a `return` leaves its value. None in the region's own code."""
    break_leaves: str | None = "the region"
    """Why a `break` is refused here, if it is."""
    may_continue: bool = False
    in_loop: bool = False
    under_slot: bool = False
    operators: frozenset[Symbol] = frozenset()
    """The user's functions that those slots name."""


class Context:
    variables_kind = Variables

    def __init__(
        self,
        bindings: Bindings,
        target: Target,
        site: Site,
        slots: Mapping[Node, BoundSlot],
        in_memory: frozenset[Symbol] = frozenset(),
        judge: Judge | None = None,
        tensors: Sequence[BoundTensor] = (),
    ) -> None:
        self.bindings, self.target, self.site, self.slots = bindings, target, site, slots
        self.is_dry = judge is not None
        """Only types and constants are wanted, and all else is thrown away."""
        self.judge = judge or Judge(bindings, target, site)
        self.types = self.judge.declarators
        self.out = Emitter(site.node)
        self.variables = self.variables_kind(self, in_memory)
        self.sizes = Sizes(self)
        self.around = Surroundings((site.function,))
        self.assigned: dict[Node, Object] = {}
        """The object that each assigned lvalue stood for."""
        self.called: list[str] = []
        self.tables: dict[Symbol, list[Statement]] = {}
        """The `static const` objects that lie in memory. They are set up once, before all else."""
        self.is_exact = False
        """An inlined function has asked for it."""
        self._count = self._depth = 0
        self._in_loops: list[int] = []
        """The operations so far of each open loop, less those of the loops in it."""
        self._in_expression = 0
        """The operations of the outermost expression so far. Zero outside any."""
        self.tensors = Tensors(self, tensors)

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """Makes `node` the origin of statements and of refusals."""
        outer = self.out.node
        self.out.node = node if node.coord else outer
        self._depth += 1
        loops = len(self._in_loops)
        self._in_loops += [0] * is_loop(node)
        try:
            yield
        except UnsupportedError as error:
            raise UnmodelledError(self.out.origin, error.message, error.hint) from None
        finally:
            self.out.node = outer
            self._depth -= 1
            del self._in_loops[loops:]

    @contextmanager
    def within(self, around: Surroundings) -> Iterator[None]:
        outer, self.around = self.around, around
        try:
            yield
        finally:
            self.around = outer

    def execute(self, node: Node) -> None:
        """Lower a statement, or an expression whose value is not used."""
        outer, self._in_expression = self._in_expression, 0
        try:
            with self.at(node):
                self._spend()
                statements.execute(self, node)
        finally:
            self._in_expression = outer

    def evaluate(self, node: Node) -> Operand:
        is_outermost = not self._in_expression
        self._in_expression += 1
        try:
            with self.at(node):
                self._spend()
                operand = expressions.evaluate(self, node)
                if _dimensions(operand.type) > limits.MAX_DIMENSIONS:
                    message = f"the array has over {limits.MAX_DIMENSIONS} dimensions"
                    raise LimitError(self.out.origin, message, "join some of them")
                return operand
        finally:
            self._in_expression *= not is_outermost

    def rvalue(self, node: Node) -> Value | Split:
        operand = self.evaluate(node)
        with self.at(node):
            return load(self, operand)

    def value(self, node: Node) -> Value:
        found = self.rvalue(node)
        if not isinstance(found, Value):
            raise types.unusable(found.type)
        return found

    def condition(self, node: Node) -> Expr:
        return truth(self.value(node))

    def lvalue(self, node: Node) -> Object:
        found = self.evaluate(node)
        if isinstance(found, Value):
            raise UnsupportedError("mdhcc does not model this expression as an lvalue")
        return found

    def _spend(self) -> None:
        self._count += 1
        if self._count > limits.MAX_OPERATIONS:
            message = f"the region has over {limits.MAX_OPERATIONS} operations, with its functions inlined"
            raise LimitError(location(self.site.node), message, "mark smaller parts of it")
        if self._in_expression > limits.MAX_EXPRESSION:
            raise LimitError(self.out.origin, f"the expression has over {limits.MAX_EXPRESSION} operations", _SPLIT_IT)
        if self._in_loops:
            self._in_loops[-1] += 1
            if self._in_loops[-1] > limits.MAX_BODY:
                message = f"the loop's own body has over {limits.MAX_BODY} operations, with its functions inlined"
                raise LimitError(self.out.origin, message, "split it into several loops")
        if len(self._in_loops) > limits.MAX_LOOP_DEPTH:
            message = f"the loops nest over {limits.MAX_LOOP_DEPTH} deep"
            raise LimitError(self.out.origin, message, "mark only the inner ones")
        if self._depth > limits.MAX_DEPTH:
            raise too_deep(self.out.origin)


def too_deep(where: Location, advice: str = _SPLIT_IT) -> LimitError:
    return LimitError(where, f"the code nests over {limits.MAX_DEPTH} levels deep", advice)


def _dimensions(ctype: CType) -> int:
    """A pointer to an array or to a pointer gives one too."""
    count = 0
    while isinstance(ctype, types.Array | types.Pointer):
        ctype, count = ctype.element if isinstance(ctype, types.Array) else ctype.target, count + 1
    return count


class Judge:
    """Finds types and constants without running anything. Its answers hold for every call of an inlined function."""

    def __init__(self, bindings: Bindings, target: Target, site: Site) -> None:
        self.declarators = Declarators(bindings, target, self.integer, self.type_of)
        self._constants: dict[Symbol, Value | None] = {}
        self._dry = Context(bindings, target, site, {}, judge=self)

    def type_of(self, node: Node) -> CType:
        with self._dry.out.aside():
            return self._dry.evaluate(node).type

    def integer(self, node: Node) -> int | None:
        found = self.constant(node)
        return found.integer if found else None

    def constant_variable(self, symbol: Symbol) -> Value | None:
        """The value of a `const` number whose initialiser is a constant."""
        if symbol not in self._constants:
            self._constants[symbol] = None  # the initialiser may mention it
            ctype, initialiser = self.declarators.of_symbol(symbol), symbol.declaration.init
            is_fixed = isinstance(ctype, types.Arithmetic) and ctype.qualifiers == {"const"} and symbol.is_unique
            if is_fixed and initialiser and not isinstance(initialiser, c_ast.InitList):
                found = self.constant(initialiser)
                self._constants[symbol] = found and convert(found, ctype)
        return self._constants[symbol]

    def constant(self, node: Node) -> Value | None:
        try:
            with self._dry.out.aside() as effects:
                found = self._dry.value(node)
        except (UnmodelledError, UnsupportedError):
            return None
        return found if isinstance(found.expr, Const) and not effects else None
