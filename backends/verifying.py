"""A region's part in `MDH_VERIFY`. The runtime's `verify.h` tells how that works."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cgen

from mdhcc.backends.c.expressions import variable_name
from mdhcc.backends.c.functions import CpuPrinter, Module, function_definition
from mdhcc.backends.c.scratch import place_locals
from mdhcc.backends.c.spelling import call, place_literal, string_literal
from mdhcc.backends.c.statements import Code, if_else
from mdhcc.backends.exchanges import exchange
from mdhcc.backends.residents import EVICTION
from mdhcc.polyhedral.model.dataflow import live_before
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import Kind, Scalar
from mdhcc.polyhedral.model.scop import Capture, Scop
from mdhcc.polyhedral.model.statements import Statement
from mdhcc.polyhedral.watches import Watch, rounds, rounds_subscripts, watches


@dataclass(frozen=True)
class Verifying:
    original: Scop
    """Not yet analysed, so it has all the stores of the user's loops."""
    restored: Sequence[Capture]
    """The user's variables that those change, and that another run of them needs as they were."""

    def repetition(self, name: str) -> str:
        """Goes before the user's loops, and makes a `do` loop of them. Unless they are verified, they run once."""
        is_on, turning = f"mdh_is_verifying((mdh_entry *){name})", call("mdh_next_turn", "&mdh_values")
        first = f"{is_on} && {exchange(name, self.restored, turning, ())}"
        again = f"{is_on} && {exchange(name, self.original.outputs, turning, self.restored)}"
        return f"if ((void)({first}), 1) goto {name}_turn; else while ({again}) {name}_turn:"

    def define(self, name: str, module: Module, caller: CpuPrinter, residents: bool) -> cgen.Generable:
        """Adds its function to the module, and gives the statement that calls it after the guard."""
        scop, record, watched = self.original, f"{name}_verified", dict[tuple[str, Scalar], str]()
        try:
            if scop.tensors:
                raise UnmodelledError(scop.location, "its loops are only notation")
            block, obstacle = place_locals(watches(scop)), "0"
        except UnmodelledError as error:
            block, obstacle = (), string_literal(error.message)
        for watch in find(block, Watch):
            watched[watch.array.name, watch.type] = _entry(
                str(watch.array), watch.type, str(watch.array) in scop.clauses.temp
            )
        live = sorted(live_before(block), key=lambda variable: variable.name)
        printer = _Printer(module, live, list(watched))
        body: Code = [*map(cgen.Statement, [EVICTION] * residents), *printer.block(block)]
        for variable, text in ((each.variable, each.text) for each in scop.outputs):
            field = f"mdh_variables() + __builtin_offsetof(struct {name}, {variable_name(variable)})"
            body.append(cgen.Statement(call("mdh_watch", len(watched), field, 0, 0)))
            watched[variable.name, variable.type] = _entry(variable.spelling or text, variable.type, False)
        table = ", ".join(watched.values()) or "{0}"
        fields = [place_literal(scop.location), obstacle, f"(mdh_entry *){name}", f"sizeof(struct {name})"]
        fields += [f"{name}_watched", str(len(watched)), _rounding(scop), "0"]
        parameters = [*map(printer.declarator, live)]
        module.definitions += [
            cgen.Statement(f"MDH_APART int {name}(volatile struct {name} *)"),
            cgen.Statement(f"static const struct mdh_watched {name}_watched[] = {{{table}}}"),
            cgen.Statement(f"static struct mdh_verified {record} = {{{', '.join(fields)}}}"),
            function_definition("MDH_RARE void", f"{name}_watch", parameters, [*printer.declarations(live), *body]),
        ]
        watching = cgen.Statement(call(f"{name}_watch", *map(caller.text, live)))
        going_on = cgen.Statement(f"return mdh_after_visit(values, {'mdh_evict' if residents else 0})")
        return if_else(
            "mdh_verifies()",
            [
                if_else("mdh_runs_as_written()", [cgen.Statement("return 0")]),
                if_else(f"mdh_wants_watches(&{record}, values)", [watching, going_on]),
            ],
        )


class _Printer(CpuPrinter):
    def __init__(self, module: Module, given: Sequence[Var], watched: list[tuple[str, Scalar]]) -> None:
        super().__init__(module, given)
        self._watched = watched

    def statement(self, statement: Statement) -> Code:
        if not isinstance(statement, Watch):
            return super().statement(statement)
        number, rank = self._watched.index((statement.array.name, statement.type)), len(statement.subscripts)
        address = f"(char *)((unsigned long)({self.text(statement.base)}) + ({self.text(statement.offset)}))"
        subscripts = f"const long subscripts[] = {{{', '.join(map(self.text, statement.subscripts)) or 0}}}"
        watching = call("mdh_watch", number, address, rank, "subscripts")
        return [cgen.Block([cgen.Statement(subscripts), cgen.Statement(watching)])]


def _rounding(scop: Scop) -> str:
    if rounds_subscripts(scop):
        return "MDH_ROUNDS_SUBSCRIPTS"
    return "MDH_ROUNDS_VALUES" if rounds(scop.body) else "MDH_NO_ROUNDING"


def _entry(name: str, scalar: Scalar, is_temp: bool) -> str:
    real = {Kind.FLOAT: scalar.size, Kind.COMPLEX: scalar.size // 2}.get(scalar.kind, 0)
    return f"{{{string_literal(name)}, {scalar.size}, {real}, {int(scalar.kind is Kind.SIGNED)}, {int(is_temp)}}}"
