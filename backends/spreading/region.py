"""The C function that steers a region which is spread. It returns zero if the region is to run in one place."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import cgen

from mdhcc.backends.c.expressions import variable_name
from mdhcc.backends.c.functions import CpuPrinter, Module, function_definition
from mdhcc.backends.c.spelling import call
from mdhcc.backends.c.statements import Code, if_else
from mdhcc.backends.gpu.offload import program_tables
from mdhcc.backends.gpu.printing import Program
from mdhcc.backends.routes import Attempt
from mdhcc.backends.spreading.pieces import Built, PieceWriter, Target, plain
from mdhcc.polyhedral.device import Device, Language
from mdhcc.polyhedral.model.dataflow import assigned
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Statement
from mdhcc.polyhedral.spreading.costs import Costs
from mdhcc.polyhedral.spreading.pieces import Step
from mdhcc.polyhedral.spreading.steering import PARTIALS_BASE, Steering


@dataclass(frozen=True, eq=False)
class _Close(Statement):
    """It gathers the results, while the arrays between the steps still exist."""


@dataclass(frozen=True)
class Spread:
    scop: Scop
    steering: Steering
    built: Mapping[int, Built]
    """By the identities of the pieces."""
    costs: Costs
    has_ranks: bool
    device: Device | None

    def define(self, module: Module, values: cgen.Declarator, place: str, region: str) -> Attempt:
        """Adds the function to the module, after those of its pieces."""
        name, target = f"{region}_spread", self._target(region)
        given = {capture.variable for capture in self.scop.inputs} | assigned(self.scop.guard)
        origins = {each for piece in self.steering.pieces for each in assigned(piece.origins)}
        known = frozenset(given | assigned(self._block) | origins)
        writers, pieces = dict[int, PieceWriter](), list[cgen.Generable]()
        for number, piece in enumerate(self.steering.pieces):
            writers[id(piece)] = PieceWriter(f"{region}_piece{number}", piece, module, known)
            pieces += writers[id(piece)].definitions(self.built.get(id(piece)), target)
        printer = _SteeringPrinter(module, writers)
        body = [*self._opening(printer, place, target), *printer.block(plain(self._block, Names("j")))]
        body += [
            cgen.Assign(f"values->{variable_name(c.variable)}", printer.text(c.variable)) for c in self.scop.outputs
        ]
        inputs = [variable for variable in printer.text.variables if variable in given]
        body = [
            cgen.Value("struct mdh_spread", "job"),
            *printer.declarations(inputs),
            *body,
            cgen.Statement("return 1"),
        ]
        parameters = [cgen.Value("struct mdh_run *", "run"), values, *map(printer.declarator, inputs)]
        module.definitions += [
            *_records(name, target),
            *pieces,
            function_definition("MDH_APART int", name, parameters, body),
        ]
        return Attempt(name, inputs, target.program if target else None, streams=target is not None)

    @property
    def _block(self) -> Block:
        block: Block = (*self.steering.block, _Close())
        for local in reversed(self.steering.locals):
            block = (replace(local, body=block),)
        return block

    def _target(self, region: str) -> Target | None:
        if self.device is None:
            return None
        records = f"&{region}_spread_seating", f"&{region}_spread_program"
        return Target(self.device, Program(f"{region}_pieces", self.device.language), records)

    def _opening(self, printer: CpuPrinter, place: str, target: Target | None) -> Code:
        flags = ["MDH_OVER_RANKS"] * self.has_ranks + ["MDH_AS_TOLD"] * self.steering.is_wished
        costs = ", ".join(f"(double)({printer.text(getattr(self.costs, each.name))})" for each in fields(self.costs))
        records = target.records if target else (0, 0)
        opening = call("mdh_open_spread", "&job", "run", place, " | ".join(flags) or 0, *records, "&costs")
        declaration = cgen.Statement(f"const struct mdh_costs costs = {{{costs}}}")
        return [cgen.Block([declaration, if_else(f"!{opening}", [cgen.Statement("return 0")])])]


def _records(name: str, target: Target | None) -> Code:
    if target is None:
        return []
    language = target.device.language
    seating = f'MDH_SEATING(mdh_{language}, "{language}", {int(language is Language.CUDA)})'
    return [
        *program_tables(name, target.program),
        cgen.Statement(f"static const struct mdh_seating {name}_seating = {seating}"),
    ]


class _SteeringPrinter(CpuPrinter):
    def __init__(self, module: Module, writers: Mapping[int, PieceWriter]) -> None:
        super().__init__(module, ())
        self._writers = writers
        self.text.bind(PARTIALS_BASE, "job.outputs")

    def statement(self, statement: Statement) -> Code:
        if isinstance(statement, _Close):
            return [cgen.Statement("mdh_close_spread(&job)")]
        return [self._step(statement)] if isinstance(statement, Step) else super().statement(statement)

    def _step(self, step: Step) -> cgen.Block:
        """The slots start as zeros, since the runtime compares their bytes."""
        piece, text = step.piece, self.text
        writer = self._writers[id(piece)]
        origins, filled = self.block(piece.origins), dict[str, str]()
        for number, span in enumerate(piece.spans):
            filled[f"box[{number}].first"] = text(span.loop.start) if span else "0"
            filled[f"box[{number}].count"] = text(span.loop.extent) if span else "1"
        filled |= {f"bases[{number}]": text(base) for number, (_, base) in enumerate(piece.bases.values())}
        filled |= {variable_name(variable): text(variable) for variable in writer.fields}
        return cgen.Block(
            [
                cgen.Value(f"struct {writer.name}", "slots"),
                cgen.Statement("__builtin_memset(&slots, 0, sizeof slots)"),
                *origins,
                *(cgen.Assign(f"slots.{field}", value) for field, value in filled.items()),
                cgen.Assign(text(step.shares), call("mdh_step", "&job", f"&{writer.name}", "&slots")),
            ]
        )
