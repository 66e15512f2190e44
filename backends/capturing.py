"""The C function that saves a region's inputs under `MDH_CAPTURE`."""

from __future__ import annotations

from dataclasses import dataclass

import cgen

from mdhcc.backends.c.functions import CpuPrinter, Module, function_definition
from mdhcc.backends.c.spelling import call, string_literal
from mdhcc.backends.c.statements import if_else
from mdhcc.backends.residents import EVICTION
from mdhcc.polyhedral.snapshot import SLOT, Snapshot


@dataclass(frozen=True)
class Capturing:
    snapshot: Snapshot
    region: str
    """The key of its records."""

    @property
    def stem(self) -> str:
        """How the names of its files begin."""
        return f"{self.region}-{self.snapshot.layout}"

    def define(self, module: Module, caller: CpuPrinter, residents: bool) -> cgen.Generable:
        """Adds the function to the module, and gives the statement that calls it after the guard."""
        snapshot, name = self.snapshot, f"{module.prefix}_capture"
        printer, slots = CpuPrinter(module, snapshot.values), snapshot.slots
        measuring = printer.block(snapshot.measuring)
        copies = (
            call("__builtin_memcpy", f"slots[{number}]", f"&{printer.text(slot)}", f"sizeof {printer.text(slot)}")
            for number, slot in enumerate(slots)
        )
        counts = len(slots), len(snapshot.sizes), len(snapshot.memories)
        body = [
            *map(cgen.Statement, [EVICTION] * residents),
            *measuring,
            *map(cgen.Statement, copies),
            cgen.Statement(call("mdh_capture", "&saved", string_literal(self.stem), "slots", *counts)),
        ]
        declarations = [
            cgen.Statement("static struct mdh_saved saved"),
            cgen.Statement(f"long slots[{len(slots) or 1}][{SLOT} / sizeof(long)] = {{{{0}}}}"),
            *printer.declarations(snapshot.values),
        ]
        parameters = [*map(printer.declarator, snapshot.values)]
        module.definitions.append(function_definition("MDH_RARE void", name, parameters, declarations + body))
        return if_else("mdh_captures()", [cgen.Statement(call(name, *map(caller.text, snapshot.values)))])
