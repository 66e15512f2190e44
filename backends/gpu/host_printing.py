"""The host's part of a region as calls of the runtime's `offload.h`."""

from __future__ import annotations

from collections.abc import Sequence

import cgen

from mdhcc.backends.c.functions import CpuPrinter, Module
from mdhcc.backends.c.spelling import call, prefix, string_literal
from mdhcc.backends.c.statements import Code, if_else
from mdhcc.backends.gpu.ir import SLOT, Allocate, Launch, Receive
from mdhcc.backends.gpu.printing import Program
from mdhcc.backends.gpu.programs import add_kernel
from mdhcc.polyhedral.gpu.footprints import Box, Footprint
from mdhcc.polyhedral.gpu.mapping import UNITS
from mdhcc.polyhedral.gpu.survey import Survey
from mdhcc.polyhedral.model.expressions import FALSE, TRUE, select
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Array
from mdhcc.polyhedral.model.statements import Require, Statement

_MOST_BOXES = 8
"""That are written. Reads go as one box or as their hull, since the boxes of a stencil overlap."""


class HostPrinter(CpuPrinter):
    def __init__(self, module: Module, arrays: Sequence[Array], program: Program, closing: str) -> None:
        super().__init__(module, ())
        self._program, self._closing = program, closing
        self.numbers = {array: number for number, array in enumerate(arrays)}
        """Each array's place among the runtime's records. Scratch comes after the user's."""
        self.text.bind(UNITS, "job.units")

    def or_give_up(self, attempt: str) -> cgen.If:
        return if_else(f"!{attempt}", [cgen.Statement(f"return {self._closing}")])

    def statement(self, statement: Statement) -> Code:
        match statement:
            case Require():
                refusal = [cgen.Assign("run->reason", string_literal(statement.reason)), cgen.Statement("return 0")]
                return [if_else(prefix("!", self.text(statement.condition)), [*refusal])]
            case Allocate():
                return [
                    self.or_give_up(
                        call("mdh_scratch", "&job", self._record(statement.array), self.text(statement.size))
                    )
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
                return [cgen.Block([received, self.or_give_up(reading), *map(cgen.Statement, copies)])]
        return super().statement(statement)

    def descriptions(self, survey: Survey) -> tuple[Code, Code]:
        """The lists of boxes, and the statements that fill in the records of the user's arrays."""
        lists: Code = []
        records: Code = []
        for each in survey.footprints:
            number, ends = self.numbers[each.array], survey.ends[each.array]
            fields = {"base": self.text(each.base), "first": self.text(ends.first), "last": self.text(ends.stop)}
            fields["flags"] = self._flags(each, survey)
            for kind, found, most in ("reads", each.reads, 1), ("writes", each.writes, _MOST_BOXES):
                if all(found) and 0 < len(found) <= most:
                    numbers = [str(len(found)), *(text for box in found if box for text in self._numbers(box))]
                    fields[kind] = f"{kind}{number}"
                    lists.append(cgen.Statement(f"const long {fields[kind]}[] = {{{', '.join(numbers)}}}"))
            records += [cgen.Assign(f"arrays[{number}].{name}", text) for name, text in fields.items()]
        return lists, records

    def _flags(self, footprint: Footprint, survey: Survey) -> str:
        upload = survey.temps.get(footprint.array, TRUE) if footprint.reads else FALSE
        given = {
            "MDH_READ" if upload == TRUE else f"({self.text(upload)} ? MDH_READ : 0)": upload != FALSE,
            "MDH_WRITTEN": footprint.writes,
            "MDH_DOUBTFUL": footprint.is_doubtful,
            "MDH_TEMP": footprint.array in survey.temps,
        }
        return " | ".join([str(footprint.alignment), *(flag for flag, holds in given.items() if holds)])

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
        start = call("mdh_launch", "&job", add_kernel(self._program, kernel), *sizes, "arguments", len(rows))
        arguments = f"const struct mdh_argument arguments[] = {{{', '.join(rows) or '{0}'}}}"
        return cgen.Block([cgen.Statement(arguments), self.or_give_up(start)])
