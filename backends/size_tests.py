"""The test of an unmarked nest's sizes. It is inlined into the user's function, so a tiny nest pays for no call."""

from __future__ import annotations

from dataclasses import replace

import cgen

from mdhcc.backends.c.expressions import variable_name
from mdhcc.backends.c.functions import CpuPrinter, Module, function_definition
from mdhcc.backends.c.kernels import feature_tests
from mdhcc.backends.c.macros import Macros
from mdhcc.backends.c.spelling import prefix
from mdhcc.backends.c.statements import Code, if_else
from mdhcc.backends.exchanges import call_site
from mdhcc.backends.openmp import Kernel
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Require, Statement


def on_machine(kernel: Kernel, machine: Machine) -> Kernel:
    """The kernel, called only where the processor can run code for the machine."""
    return replace(kernel, call=" && ".join([*feature_tests(machine), kernel.call]))


def behind_test(kernel: Kernel, test: Scop, machine: Machine, number: int) -> Kernel:
    """The kernel, called only where the test's guard holds and the processor can run code for the machine."""
    kernel = on_machine(kernel, machine)
    if not test.inputs:
        return kernel
    name, macros = f"mdh_gains{number}", Macros()
    module = Module(name, replace(machine, features=()), True, macros)
    printer = _Printer(module, ())
    variables = [capture.variable for capture in test.inputs]
    body: Code = [cgen.Assign(printer.text(variable), f"values->{variable_name(variable)}") for variable in variables]
    body += [*printer.block(test.guard), cgen.Statement("return 1")]
    parameter = cgen.Value(f"const struct {name} *", "values")
    definitions = [
        *macros.definitions,
        *module.definitions,
        cgen.Struct(name, [*map(printer.declarator, variables)]),
        function_definition("MDH_WITHIN_CALLER int", name, [parameter], [*printer.declarations(()), *body]),
    ]
    text = f"{kernel.definitions}\n{cgen.Collection(definitions)}"
    return replace(kernel, definitions=text, call=f"__builtin_expect({call_site(test, name)}, 0) && {kernel.call}")


class _Printer(CpuPrinter):
    def statement(self, statement: Statement) -> Code:
        if isinstance(statement, Require):
            return [if_else(prefix("!", self.text(statement.condition)), [cgen.Statement("return 0")])]
        return super().statement(statement)
