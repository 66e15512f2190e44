"""The statements that every C-like target prints alike."""

from __future__ import annotations

from collections.abc import Collection
from typing import Generic, TypeVar

import cgen

from mdhcc.backends.c.expressions import ExpressionPrinter, variable_name
from mdhcc.backends.c.spelling import call, cast, infix, scalar_type
from mdhcc.backends.c.temporaries import with_temporaries
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scalars import INDEX
from mdhcc.polyhedral.model.statements import Assign, Block, Break, For, If, Invoke, Repeat, Statement

Code = list[cgen.Generable]
Expressions = TypeVar("Expressions", bound=ExpressionPrinter)


def if_else(condition: str, then: Code, otherwise: Code | None = None) -> cgen.If:
    """Always with braces, without which cgen can print a dangling `else`."""
    return cgen.If(cgen.Line(condition), cgen.Block(then), cgen.Block(otherwise) if otherwise else None)


class StatementPrinter(Generic[Expressions]):
    """Prints the body of one function. A target's subclass adds the statements for its threads and its memory."""

    def __init__(self, text: Expressions) -> None:
        self.text = text
        self._names = Names("n")

    def declarator(self, variable: Var) -> cgen.Value:
        return cgen.Value(self.text.type_name(variable.type), variable_name(variable))

    def declarations(self, declared: Collection[Var]) -> Code:
        """For the other variables printed so far. They start as zero, since some are copied before they are set."""
        return [cgen.Initializer(self.declarator(v), "{0}") for v in self.text.variables if v not in declared]

    def block(self, block: Block) -> Code:
        return [
            line for whole in block for part in with_temporaries(whole, self._names) for line in self.statement(part)
        ]

    def statement(self, statement: Statement) -> Code:
        match statement:
            case Assign():
                return [cgen.Assign(self.text(statement.target), self.text(statement.value))]
            case If():
                condition = self.text(statement.condition)
                return [if_else(condition, self.block(statement.then), self.block(statement.otherwise))]
            case For():
                return [self._counted_loop(statement)]
            case Repeat():
                return [cgen.While(cgen.Line("1"), cgen.Block(self.block(statement.body)))]
            case Break():
                return [cgen.Statement("break")]
            case Invoke():
                return [self._invocation(statement)]
        raise AssertionError(f"no C for {type(statement).__name__}")

    def _counted_loop(self, loop: For) -> cgen.For:
        counter, stop = self.text(loop.counter), self.text(loop.stop)
        start = f"{counter} = {self.text(loop.start)}"
        if loop.stop.value is None:
            limit = self.text(Var(INDEX, f"{loop.counter.name}__stop"))
            start, stop = f"{limit} = {stop}, {start}", limit
        header = map(cgen.Line, (start, infix(counter, "<", stop), f"{counter} += {loop.step}"))
        return cgen.For(next(header), next(header), next(header), cgen.Block(self.block(loop.body)))

    def _invocation(self, invoke: Invoke) -> cgen.Generable:
        returns = scalar_type(invoke.returns) if invoke.returns else "void"
        parameters = ", ".join(scalar_type(argument.type) for argument in invoke.arguments) or "void"
        function = cast(f"{returns} (*)({parameters})", self.text(invoke.function))
        text = call(f"({function})", *map(self.text, invoke.arguments))
        return cgen.Assign(self.text(invoke.result), text) if invoke.result else cgen.Statement(text)
