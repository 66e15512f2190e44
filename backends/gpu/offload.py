"""The C function that tries a region on a device. It returns zero if the CPU has to run it after all."""

from __future__ import annotations

from dataclasses import dataclass

import cgen

from mdhcc.backends.c.expressions import variable_name
from mdhcc.backends.c.functions import Module, function_definition
from mdhcc.backends.c.spelling import call, string_literal
from mdhcc.backends.c.statements import Code, if_else
from mdhcc.backends.gpu.host import host_code
from mdhcc.backends.gpu.host_printing import HostPrinter
from mdhcc.backends.gpu.printing import Program
from mdhcc.backends.gpu.programs import source
from mdhcc.backends.residents import reading_current
from mdhcc.backends.routes import Attempt
from mdhcc.polyhedral.device import Device, Language
from mdhcc.polyhedral.gpu.placement import Placement
from mdhcc.polyhedral.gpu.survey import Survey
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.scalars import FLOAT32, FLOAT64
from mdhcc.polyhedral.model.scop import Scop

_CLOSING = "mdh_close(&job)"
_NEEDS = {FLOAT32: "MDH_NEEDS_FLOAT", FLOAT64: "MDH_NEEDS_DOUBLE"}


@dataclass(frozen=True)
class Offload:
    scop: Scop
    device: Device
    placed: Placement
    survey: Survey

    def define(self, module: Module, values: cgen.Declarator, place: str, region: str) -> Attempt:
        program, name = Program(region, self.device.language), f"{region}_offload"
        printer = HostPrinter(module, [each.array for each in self.survey.footprints], program, _CLOSING)
        measuring = printer.block(reading_current(self.survey.block))
        running = printer.block(host_code(self.placed.block, self.scop, self.device))
        boxes, describing = printer.descriptions(self.survey)
        opening = call("mdh_open", "&job", "run", place, f"&{name}_program", "arrays", len(self.survey.footprints))
        results = [
            cgen.Assign(f"values->{variable_name(c.variable)}", printer.text(c.variable)) for c in self.scop.outputs
        ]
        closing = [if_else(f"!{_CLOSING}", [cgen.Statement("return 0")]), *results, cgen.Statement("return 1")]
        known = {capture.variable for capture in self.scop.inputs} | assigned(self.scop.guard)
        inputs = [variable for variable in printer.text.variables if variable in known]
        body = [
            cgen.Value("struct mdh_offload", "job"),
            cgen.Initializer(cgen.Value("struct mdh_array", f"arrays[{len(printer.numbers) or 1}]"), "{{0}}"),
            *printer.declarations(inputs),
            *measuring,
            cgen.Block([*boxes, *describing, printer.or_give_up(opening), *running, *closing]),
        ]
        parameters = [cgen.Value("struct mdh_run *", "run"), values, *map(printer.declarator, inputs)]
        module.definitions += [
            *program_tables(name, program),
            function_definition("MDH_APART int", name, parameters, body),
        ]
        return Attempt(name, inputs, program)


def program_tables(name: str, program: Program) -> Code:
    language = program.language
    dynamic = language is Language.CUDA
    rows = (f'{{"{title}", {each.items}, {each.local_bytes * dynamic}}}' for title, each in program.kernels.items())
    lines = source([program]).splitlines(keepends=True)
    code = "(const char *)mdh_cuda_image" if dynamic else "\n  ".join(map(string_literal, lines))
    needs = " | ".join(flag for each, flag in _NEEDS.items() if each in program.types) or "0"
    fields = f"&mdh_{language}, {code}, {needs}, {len(program.kernels)}, {name}_kernels"
    return [
        cgen.Statement(f"static const struct mdh_kernel {name}_kernels[] = {{{', '.join(rows)}}}"),
        cgen.Statement(f"static struct mdh_program {name}_program = {{{fields}}}"),
        cgen.Line(),
    ]
