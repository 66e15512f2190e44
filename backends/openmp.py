"""A region as C for the CPU: its functions, and the call that goes before the user's loops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cgen

from mdhcc.backends.c.expressions import variable_name
from mdhcc.backends.c.functions import CpuPrinter, Module, function_definition
from mdhcc.backends.c.kernels import as_kernel, feature_tests
from mdhcc.backends.c.macros import Macros
from mdhcc.backends.c.outlining import RUN, outline
from mdhcc.backends.c.scratch import place_locals
from mdhcc.backends.c.spelling import call, place_literal, prefix, string_literal
from mdhcc.backends.c.statements import Code, if_else
from mdhcc.backends.capturing import Capturing
from mdhcc.backends.exchanges import call_site
from mdhcc.backends.residents import EVICTION, reading_current
from mdhcc.backends.routes import Attempt, Route
from mdhcc.backends.tensors import Tensors
from mdhcc.backends.verifying import Verifying
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.dataflow import mentioned
from mdhcc.polyhedral.model.expressions import TRUE, Expr
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Require, Statement
from mdhcc.polyhedral.watches import rounds

if TYPE_CHECKING:
    from mdhcc.backends.gpu.printing import Program


@dataclass(frozen=True)
class Kernel:
    definitions: str
    """For `runtime.headers.prelude`."""
    call: str
    """An expression on one line. It is zero if the guard fails, and then has changed nothing."""
    programs: tuple[Program, ...]
    """The kernels for a device."""
    repetition: str = ""
    """Goes between the call's `else` and the user's loops."""


@dataclass(frozen=True)
class Body:
    """Stands for the Scop's own, on one machine."""

    machine: Machine
    block: Block
    condition: Expr = TRUE
    """On sizes."""
    kind: str = ""
    """For the trace, if it serves only some sizes."""


def emit(
    scop: Scop,
    bodies: Sequence[Body],
    number: int | str,
    routes: Sequence[Route] = (),
    residents: bool = False,
    capturing: Capturing | None = None,
    verifying: Verifying | None = None,
) -> Kernel:
    """The first body is taken whose condition holds and whose machine the processor can run, or else the last.

    `number` tells the regions of a unit apart. The `routes` are tried before any of them. With `residents`, the
    region heeds the arrays that `data` blocks keep on a device.
    """
    name, macros = f"mdh_region{number}", Macros()
    machines = dict.fromkeys(body.machine for body in bodies)
    modules = {each: Module(f"{name}_{each.name}", each, scop.clauses.exact, macros) for each in machines}
    printer = _EntryPrinter(name, modules[bodies[-1].machine], scop, verifying)
    attempts = printer.attempts(routes)
    entry = printer.function([(modules[body.machine], body) for body in bodies], attempts, residents, capturing)
    functions = [definition for module in modules.values() for definition in module.definitions]
    text = str(cgen.Collection([*macros.definitions, cgen.Line(), *functions, *entry]))
    programs = tuple(each.program for each in attempts if each.program)
    return Kernel(text, call_site(scop, name), programs, verifying.repetition(name) if verifying else "")


class _EntryPrinter(CpuPrinter):
    """Prints the function that runs the guard and then the kernel for the processor."""

    def __init__(self, name: str, module: Module, scop: Scop, verifying: Verifying | None) -> None:
        super().__init__(module, ())
        self._name, self._scop, self._verifying = name, scop, verifying
        self._values = cgen.Value(f"volatile struct {name} *", "values")
        self._place = place_literal(scop.location)
        self._tensors = Tensors(scop, self.text)
        self.text.bind(RUN, "(char *)&run")

    def attempts(self, routes: Sequence[Route]) -> list[Attempt]:
        return [route.define(self._module, self._values, self._place, self._name) for route in routes]

    def function(
        self, versions: list[tuple[Module, Body]], attempts: list[Attempt], residents: bool, capturing: Capturing | None
    ) -> Code:
        name, scop, values = self._name, self._scop, self._values
        restored = self._verifying.restored if self._verifying else ()
        fields = dict.fromkeys(capture.variable for capture in (*scop.inputs, *scop.outputs, *restored))
        body: Code = [cgen.Statement("mdh_begin(&run)")]
        body += [cgen.Assign(self.text(c.variable), f"values->{variable_name(c.variable)}") for c in scop.inputs]
        body += [] if residents else [cgen.Statement("mdh_evict_if_linked()")]
        guard = reading_current(scop.guard) if residents else scop.guard
        body += self.block(outline(place_locals(guard), frozenset()).body)
        body += [self._verifying.define(name, self._module, self, residents)] if self._verifying else []
        guarding, body = body, self._tensors.before(residents)
        body += [capturing.define(self._module, self, residents)] if capturing else []
        runs = [*map(self._made, attempts)]
        runs += [f"mdh_lacks_memory(&run) && {self._made(each)}" for each in attempts if each.streams]
        body += [if_else(ran, [cgen.Statement("return 1")]) for ran in runs]
        body += [cgen.Statement(EVICTION)] if residents else []
        if self._verifying and not scop.tensors and rounds(scop.body):  # so there are loops as written to run
            body.append(if_else("mdh_traps()", [self._refusal("traps")]))
        for module, each in versions[:-1]:
            tests = [f"({self.text(each.condition)})"] * (each.condition != TRUE) + feature_tests(module.machine)
            body.append(if_else(" && ".join(tests) or "1", self._version(module, each)))
        body += self._version(*versions[-1])
        body = [cgen.Block(body)] if scop.tensors else body
        body = [cgen.Value("struct mdh_run", "run"), *self.declarations(()), *guarding, *body]
        self._module.definitions.insert(0, cgen.Struct(name, [self.declarator(variable) for variable in fields]))
        return [
            # Without `volatile`, clang merges the loads of neighbours, which then wait for the caller's stores.
            function_definition("MDH_APART int", name, [values], body),
        ]

    def _made(self, attempt: Attempt) -> str:
        return call(attempt.function, "&run", "values", *map(self.text, attempt.inputs))

    def _version(self, module: Module, version: Body) -> Code:
        body, outputs = version.block, [capture.variable for capture in self._scop.outputs]
        label = module.machine.name + f" variant={version.kind}" * bool(version.kind)
        last_test = body[-1:] if body and isinstance(body[-1], Require) else ()
        kernel = as_kernel(body[: len(body) - len(last_test)], {*outputs, *mentioned(last_test)})
        finished = call("mdh_finished", "&run", self._place, string_literal(label))
        return [
            *self.call(kernel, module.define(kernel, "kernel")),
            *self.block(last_test),
            *self._tensors.after(),
            *(cgen.Assign(f"values->{variable_name(variable)}", self.text(variable)) for variable in outputs),
            cgen.Statement(f"return {finished}"),
        ]

    def statement(self, statement: Statement) -> Code:
        if isinstance(statement, Require):
            return [if_else(prefix("!", self.text(statement.condition)), [self._refusal(statement.reason)])]
        return super().statement(statement)

    def _refusal(self, reason: str) -> cgen.Statement:
        return cgen.Statement(f"return {call('mdh_refused', self._place, string_literal(reason))}")
