"""The C function that tries a region on a device. It returns zero if the CPU has to run it after all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cgen

from mdhcc.backends import cuda, opencl
from mdhcc.backends.c.expressions import variable_name
from mdhcc.backends.c.functions import CpuPrinter, Module, function_definition
from mdhcc.backends.c.spelling import call, prefix, string_literal
from mdhcc.backends.c.statements import Code, if_else
from mdhcc.backends.gpu.host import host_code
from mdhcc.backends.gpu.ir import SLOT, Allocate, Kernel, Launch, Receive
from mdhcc.backends.gpu.printing import Program
from mdhcc.backends.residents import reading_current
from mdhcc.polyhedral.device import Device, Language
from mdhcc.polyhedral.gpu.footprints import Box, Footprint
from mdhcc.polyhedral.gpu.mapping import UNITS
from mdhcc.polyhedral.gpu.survey import Survey
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.expressions import Var, select
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Array
from mdhcc.polyhedral.model.scalars import FLOAT32, FLOAT64
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Require, Statement

_PRINTERS = {Language.OPENCL: opencl.OpenclPrinter, Language.CUDA: cuda.CudaPrinter}
_PREAMBLES = {Language.OPENCL: opencl.PREAMBLE, Language.CUDA: cuda.PREAMBLE}
_NEEDS = {FLOAT32: "MDH_NEEDS_FLOAT", FLOAT64: "MDH_NEEDS_DOUBLE"}
_MOST_BOXES = 8
"""That are written. Reads go as one box or as their hull, since the boxes of a stencil overlap."""


def sources(offloads: Sequence[Offload]) -> tuple[tuple[str, str], ...]:
    """All the kernels of a unit, by language."""
    programs = {language: [o.program for o in offloads if o.device.language is language] for language in Language}
    return tuple((language.value, _source(found, language)) for language, found in programs.items() if found)


def _source(programs: Sequence[Program], language: Language) -> str:
    support = {name: text for program in programs for name, text in program.support.items()}
    kernels = cgen.Collection([definition for program in programs for definition in program.definitions])
    return "\n".join([_PREAMBLES[language], *support.values(), "", str(kernels)])


@dataclass(frozen=True)
class Offload:
    scop: Scop
    device: Device
    placed: Block
    survey: Survey
    program: Program

    def define(self, module: Module, values: cgen.Declarator, place: str) -> tuple[str, list[Var]]:
        """Adds the function to the module, and the kernels to the program. Gives its name and its inputs."""
        printer, name = _HostPrinter(module, self), f"{self.program.prefix}_offload"
        measuring = printer.block(reading_current(self.survey.block))
        running = printer.block(host_code(self.placed, self.scop, self.device))
        boxes, describing = printer.descriptions()
        opening = call("mdh_open", "&job", "run", place, f"&{name}_program", "arrays", len(self.survey.footprints))
        results = [
            cgen.Assign(f"values->{variable_name(c.variable)}", printer.text(c.variable)) for c in self.scop.outputs
        ]
        closing = [if_else("!mdh_close(&job)", [cgen.Statement("return 0")]), *results, cgen.Statement("return 1")]
        known = {capture.variable for capture in self.scop.inputs} | assigned(self.scop.guard)
        inputs = [variable for variable in printer.text.variables if variable in known]
        body = [
            cgen.Value("struct mdh_offload", "job"),
            cgen.Initializer(cgen.Value("struct mdh_array", f"arrays[{len(printer.numbers) or 1}]"), "{{0}}"),
            *printer.declarations(inputs),
            *measuring,
            cgen.Block([*boxes, *describing, _or_give_up(opening), *running, *closing]),
        ]
        parameters = [cgen.Value("struct mdh_run *", "run"), values, *map(printer.declarator, inputs)]
        module.definitions += [*self._tables(name), function_definition("MDH_APART int", name, parameters, body)]
        return name, inputs

    def _tables(self, name: str) -> Code:
        program, language = self.program, self.device.language
        dynamic = language is Language.CUDA
        rows = (f'{{"{title}", {each.items}, {each.local_bytes * dynamic}}}' for title, each in program.kernels.items())
        lines = _source([program], language).splitlines(keepends=True)
        code = "(const char *)mdh_cuda_image" if dynamic else "\n  ".join(map(string_literal, lines))
        needs = " | ".join(flag for each, flag in _NEEDS.items() if each in program.types) or "0"
        fields = f"&mdh_{language}, {code}, {needs}, {len(program.kernels)}, {name}_kernels"
        return [
            cgen.Statement(f"static const struct mdh_kernel {name}_kernels[] = {{{', '.join(rows)}}}"),
            cgen.Statement(f"static struct mdh_program {name}_program = {{{fields}}}"),
            cgen.Line(),
        ]


def _or_give_up(attempt: str) -> cgen.If:
    return if_else(f"!{attempt}", [cgen.Statement("return mdh_close(&job)")])


class _HostPrinter(CpuPrinter):
    def __init__(self, module: Module, offload: Offload) -> None:
        super().__init__(module, ())
        self._offload = offload
        self.numbers = {each.array: number for number, each in enumerate(offload.survey.footprints)}
        """Each array's place among the runtime's records. Scratch comes after the user's."""
        self.text.bind(UNITS, "job.units")

    def statement(self, statement: Statement) -> Code:
        match statement:
            case Require():
                refusal = [cgen.Assign("run->reason", string_literal(statement.reason)), cgen.Statement("return 0")]
                return [if_else(prefix("!", self.text(statement.condition)), [*refusal])]
            case Allocate():
                return [
                    _or_give_up(call("mdh_scratch", "&job", self._record(statement.array), self.text(statement.size)))
                ]
            case Launch():
                return [self._launch(statement)]
            case Receive(variables=variables):
                copies = (
                    call(
                        "__builtin_memcpy", f"&{self.text(variable)}", f"received + {number * SLOT}", variable.type.size
                    )
                    for number, variable in enumerate(variables)
                )
                reading = call("mdh_read", "&job", self._record(statement.array), "received", "sizeof received")
                received = cgen.Value("char", f"received[{len(variables) * SLOT}]")
                return [cgen.Block([received, _or_give_up(reading), *map(cgen.Statement, copies)])]
        return super().statement(statement)

    def descriptions(self) -> tuple[Code, Code]:
        """The lists of boxes, and the statements that fill in the records of the user's arrays."""
        lists: Code = []
        records: Code = []
        for each in self._offload.survey.footprints:
            number, ends = self.numbers[each.array], self._offload.survey.ends[each.array]
            fields = {"base": self.text(each.base), "first": self.text(ends.first), "last": self.text(ends.stop)}
            fields["flags"] = _flags(each)
            for kind, found, most in ("reads", each.reads, 1), ("writes", each.writes, _MOST_BOXES):
                if all(found) and 0 < len(found) <= most:
                    numbers = [str(len(found)), *(text for box in found if box for text in self._numbers(box))]
                    fields[kind] = f"{kind}{number}"
                    lists.append(cgen.Statement(f"const long {fields[kind]}[] = {{{', '.join(numbers)}}}"))
            records += [cgen.Assign(f"arrays[{number}].{name}", text) for name, text in fields.items()]
        return lists, records

    def _numbers(self, box: Box) -> list[str]:
        """Where it is not reached, its sides may not even be defined."""
        sides = [(index(1), index(0)), *box.sides]
        numbers = (box.start, index(box.size), index(len(sides)), *(number for side in sides for number in side))
        return [self.text(n if place in (1, 2) else select(box.reach, n, index(0))) for place, n in enumerate(numbers)]

    def _record(self, array: Array) -> str:
        return f"arrays + {self.numbers.setdefault(array, len(self.numbers))}"

    def _launch(self, launch: Launch) -> cgen.Block:
        kernel, text = launch.kernel, self.text
        pairs = zip(kernel.arrays, launch.reaches, strict=True)
        rows = [f"{{{self._record(array)}, 0, {text(reach)}, {text(step)}}}" for array, (reach, step) in pairs]
        rows += [f"{{&{text(value)}, {value.type.size}}}" for value in launch.values]
        sizes = text(launch.groups), text(launch.bands)
        start = call("mdh_launch", "&job", self._define(kernel), *sizes, "arguments", len(rows))
        arguments = f"const struct mdh_argument arguments[] = {{{', '.join(rows) or '{0}'}}}"
        return cgen.Block([cgen.Statement(arguments), _or_give_up(start)])

    def _define(self, kernel: Kernel) -> int:
        program = self._offload.program
        name = f"{program.prefix}_kernel{len(program.kernels)}"
        program.definitions.append(_PRINTERS[self._offload.device.language](program, kernel).definition(name))
        program.kernels[name] = kernel
        return len(program.kernels) - 1


def _flags(footprint: Footprint) -> str:
    given = {"MDH_READ": footprint.reads, "MDH_WRITTEN": footprint.writes, "MDH_DOUBTFUL": footprint.is_doubtful}
    return " | ".join([str(footprint.alignment), *(flag for flag, holds in given.items() if holds)])
