"""The C functions of one region for one processor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import cgen

from mdhcc.backends.c.expressions import variable_name
from mdhcc.backends.c.libm.library import implementation
from mdhcc.backends.c.macros import Macros
from mdhcc.backends.c.outlining import RUN, TASK_PARAMETERS, Function, Outlined, Team
from mdhcc.backends.c.scratch import Abort
from mdhcc.backends.c.simd.expressions import VectorPrinter
from mdhcc.backends.c.spelling import call, cast, conditional, scalar_type, string_literal, tag
from mdhcc.backends.c.statements import Code, StatementPrinter
from mdhcc.backends.ir import Hold, Insert, MaskedStore, Prefetch, Vector, vector_of
from mdhcc.polyhedral.machine import CACHE_LINE, THREADS, Machine
from mdhcc.polyhedral.model.expressions import TRUE, Call, Var
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.scalars import Kind
from mdhcc.polyhedral.model.statements import Assign, AtomicUpdate, Local, Reservation, Statement


def function_definition(heading: str, name: str, parameters: Sequence[cgen.Declarator], body: Code) -> cgen.Generable:
    declaration = cgen.FunctionDeclaration(cgen.Value(heading, name), list(parameters) or [cgen.Value("void", "")])
    return cgen.Collection([cgen.FunctionBody(declaration, cgen.Block(body)), cgen.Line()])


@dataclass
class Module:
    """Collects definitions, each before its first use."""

    prefix: str
    machine: Machine
    exact: bool
    macros: Macros
    definitions: Code = field(default_factory=list)
    _numbers: count[int] = field(default_factory=count)
    _library: dict[tuple[object, ...], str] = field(default_factory=dict)

    def define(self, function: Function, hint: str, inline: bool = False) -> str:
        """A function that takes its inputs as arguments. Several outputs come back in a struct of its own name."""
        name, printer = self._name(hint), CpuPrinter(self, function.inputs)
        body = printer.block(function.body)
        results = [printer.text(output) for output in function.outputs]
        if len(results) > 1:
            self.definitions.append(cgen.Struct(name, [printer.declarator(output) for output in function.outputs]))
            returns, results = f"struct {name}", [f"(struct {name}){{{', '.join(results)}}}"]
        else:
            returns = printer.text.type_name(function.outputs[0].type) if results else "void"
        body = [*printer.declarations(function.inputs), *body, *(cgen.Statement(f"return {r}") for r in results)]
        parameters = [printer.declarator(variable) for variable in function.inputs]
        self.definitions.append(function_definition(self._heading(returns, inline), name, parameters, body))
        return name

    def define_task(self, function: Function) -> str:
        """A function for a team's threads. Its inputs come in a struct of its own name."""
        name, printer = self._name("task"), CpuPrinter(self, function.inputs)
        fields = [printer.declarator(variable) for variable in function.inputs]
        self.definitions.append(cgen.Struct(name, fields))
        body = printer.block(function.body)
        copies = [cgen.Initializer(field, f"((const struct {name} *)shared)->{field.name}") for field in fields]
        body = [*copies, *printer.declarations({*function.inputs, *TASK_PARAMETERS}), *body]
        parameters = [cgen.Value("const void *", "shared"), *map(printer.declarator, TASK_PARAMETERS)]
        self.definitions.append(function_definition(self._heading("void"), name, parameters, body))
        return name

    def define_from_libm(self, wanted: Call) -> str:
        key = (wanted.function, wanted.type, *(argument.type for argument in wanted.arguments))
        if key not in self._library:
            function, inline = implementation(wanted, self.machine, self.exact)
            self._library[key] = self.define(function, wanted.function, inline)
        return self._library[key]

    def _name(self, hint: str) -> str:
        return f"{self.prefix}_{hint}_{next(self._numbers)}"

    def _heading(self, returns: str, inline: bool = False) -> str:
        features = ",".join(self.machine.features)
        target = f' __attribute__((__target__("{features}")))' if features else ""
        return f"{'MDH_INLINE' if inline else 'MDH_APART'}{target} {returns}"


class CpuPrinter(StatementPrinter[VectorPrinter]):
    def __init__(self, module: Module, inputs: Sequence[Var]) -> None:
        super().__init__(VectorPrinter(module.macros, module.machine, module.define_from_libm))
        if THREADS not in inputs:
            self.text.bind(THREADS, "mdh_threads()")
        self._module = module

    def statement(self, statement: Statement) -> Code:
        text, unit = self.text, self.text.unit
        match statement:
            case Assign(target=Element(type=Vector() as vector) as target):
                return [cgen.Statement(unit.store(vector, text.address(target), text(statement.value)))]
            case MaskedStore(target=target):
                operands = text.address(target.element), text(target.mask), text(statement.value)
                return [cgen.Statement(unit.masked_store(vector_of(target), *operands))]
            case Hold(variable=variable):
                held = (
                    unit.register_constraint
                    and isinstance(variable.type, Vector)
                    and variable.type.kind is not Kind.TRUTH
                )
                return (
                    [cgen.Statement(f'__asm__("" : "+{unit.register_constraint}"({text(variable)}))')] if held else []
                )
            case Insert():
                return [cgen.Assign(f"{text(statement.variable)}[{statement.position}]", text(statement.value))]
            case Prefetch():
                return [cgen.Statement(call("__builtin_prefetch", text.address(statement.element)))]
            case AtomicUpdate():
                return [cgen.Statement(self._atomic(statement))]
            case Outlined():
                return self.call(statement.function, self._module.define(statement.function, "routine"))
            case Team():
                return [self._team(statement)]
            case Local():
                return [self._local(statement)]
            case Abort():
                message = string_literal("mdh: error: there is no memory for an array that a region declares\n")
                return [cgen.Statement(call("mdh_dprintf", "MDH_STDERR", message)), cgen.Statement("__builtin_abort()")]
        return super().statement(statement)

    def call(self, function: Function, name: str) -> Code:
        value = call(name, *map(self.text, function.inputs))
        if len(function.outputs) > 1:
            copies = [cgen.Assign(self.text(v), f"results.{variable_name(v)}") for v in function.outputs]
            return [cgen.Block([cgen.Initializer(cgen.Value(f"struct {name}", "results"), value), *copies])]
        return [cgen.Assign(self.text(function.outputs[0]), value) if function.outputs else cgen.Statement(value)]

    def _atomic(self, update: AtomicUpdate) -> str:
        """A sum of floats takes a loop of compare-and-swap."""
        held, order = update.value.type, "__ATOMIC_RELAXED"
        place = cast(f"{scalar_type(held)} *", "A")
        if held.is_integer:
            form = call(f"__atomic_fetch_{update.op.name.removeprefix('BIT_').lower()}", place, "B", order)
        else:
            swap = call("__atomic_compare_exchange", place, "&seen", "&sum", 1, order, order)
            start = f"{scalar_type(held)} seen, sum; {call('__atomic_load', place, '&seen', order)}"
            form = f"{start}; do sum = seen + B; while (!{swap})"
        return self.text.helper(
            f"atomic_{update.op.name.lower()}_{tag(held)}", held, (update.address, update.value), form
        )

    def _team(self, team: Team) -> cgen.Block:
        name = self._module.define_task(team.function)
        values = ", ".join(map(self.text, team.function.inputs))
        sharing = self.text(team.parts), self.text(team.threads), int(team.dynamic)
        start = call("mdh_parallel", cast("struct mdh_run *", self.text(RUN)), name, "&inputs", *sharing)
        return cgen.Block(
            [cgen.Initializer(cgen.Value(f"struct {name}", "inputs"), f"{{{values}}}"), cgen.Statement(start)]
        )

    def _local(self, local: Local) -> cgen.Block:
        name = f"memory_{local.base.name}"
        if isinstance(local, Reservation):
            memory = cgen.Value("struct mdh_block *", f"{name} __attribute__((__cleanup__(mdh_release)))")
            start = call("mdh_reserve", f"&{name}", self.text(local.size))
            if local.wanted != TRUE:
                start = conditional(self.text(local.wanted), start, call("mdh_reserve_nothing", f"&{name}"))
        else:
            size = max(local.size.constant, 1)
            memory, start = cgen.Value("char", f"{name}[{size}] __attribute__((__aligned__({CACHE_LINE})))"), name
        return cgen.Block([memory, cgen.Assign(self.text(local.base), start), *self.block(local.body)])
