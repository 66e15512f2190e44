"""A region's body as a function in MLIR, and the statements by which C calls that after the guard."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from mdhcc.backends.mlir.buffers import Buffer
from mdhcc.backends.mlir.exits import with_flags
from mdhcc.backends.mlir.statements import Statements
from mdhcc.backends.mlir.writer import UnsupportedError, Writer, type_name
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.model.dataflow import assigned, live_before
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.expressions import Expr, Op, Var, all_of
from mdhcc.polyhedral.model.indices import Poly, compare, convert, index, maximum
from mdhcc.polyhedral.model.memory import Array, Element, Storage
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.scop import Capture, Scop
from mdhcc.polyhedral.model.statements import Assign, Block, Invoke, Local, Require
from mdhcc.polyhedral.snapshot import snapshot


@dataclass(frozen=True)
class Exported:
    function: str
    prototype: str
    """In C."""
    declarations: tuple[str, ...]
    """Of what it calls."""
    host: Scop
    """Its body is the call."""


def export(scop: Scop, number: int) -> Exported:
    """`number` tells the regions of a unit apart. Raises `UnmodelledError`."""
    stem = re.sub(r"\W", "_", PurePath(scop.location.file).stem, flags=re.ASCII)
    try:
        if scop.tensors:
            raise UnsupportedError("a 'sparse' clause")
        return _exported(scop, f"mdh_{stem}_{number}")
    except UnsupportedError as error:
        raise UnmodelledError(scop.location, f"mdhcc has no MLIR for {error}") from None


def module(exports: Sequence[Exported]) -> str:
    declarations = dict.fromkeys(declaration for each in exports for declaration in each.declarations)
    return "\n\n".join([*declarations, *(each.function for each in exports)]) + "\n"


def _exported(scop: Scop, name: str) -> Exported:
    """Each memref runs from the user's pointer to the last byte that is touched. Each output has one of its own."""
    writer, names, saved = Writer(), Names("mlir"), snapshot(scop)
    bases = {each.base for each in saved.memories} | {local.base for local in find(scop.body, Local)}
    if any(element.base not in bases for element in find(scop.body, Element)):
        raise UnsupportedError("a pointer that the loops load or change")
    cells = {each.variable: _cell(each.variable, names) for each in scop.outputs}
    body = with_flags(scop.body, names) + tuple(Assign(cell, convert(v, v.type)) for v, cell in cells.items())
    spans: list[tuple[Expr, Sequence[Element], Poly]] = [
        (each.base, each.elements, maximum(each.ends.stop, 0)) for each in saved.memories
    ]
    spans += [(cell.base, (cell,), index(cell.type.size)) for cell in cells.values()]
    buffers = {base: Buffer.of(writer.name(str(elements[0].array)), elements) for base, elements, _ in spans}
    needed = live_before(scop.body, set(cells))
    given = {each: writer.name(str(each)) for each in saved.values if each in needed and each not in buffers}
    symbols = [each for each in given if each.type == INDEX and each not in assigned(scop.body)]
    parameters = [f"{value}: {type_name(variable.type)}" for variable, value in given.items()]
    parameters += [f"{buffer.name}: {buffer.type}" for buffer in buffers.values()]
    Statements(writer, given, dict(buffers), symbols, scop.clauses.exact).block(
        body, replace(Site.of(scop), live=frozenset())
    )

    arguments: list[Expr] = [convert(variable, variable.type) for variable in given]
    for base, _, size in spans:  # as MLIR passes a memref
        arguments += [base, base, index(0), buffers[base].position(size), index(1)]
    function = names.variable("function", POINTER)
    calling: Block = (Invoke(function, tuple(arguments), None), *(Assign(v, cell) for v, cell in cells.items()))
    for cell in cells.values():
        assert isinstance(cell.base, Var)
        calling = (Local(cell.array, cell.base, index(cell.type.size), calling),)
    starts = all_of(*(compare(Op.GREATER_EQUAL, each.ends.first, 0) for each in saved.memories))
    guard = (*scop.guard, *saved.measuring, Require(starts, "offset", "no array is touched below its pointer"))
    host = replace(scop, inputs=(*scop.inputs, Capture(function, name)), guard=guard, body=calling)

    claims = dict.fromkeys(test.claim for test in find(guard, Require) if test.claim)
    comments = [f"{scop.location.file}:{scop.location.line}", *(f"requires: {claim}" for claim in claims)]
    lines = [f"// {json.dumps(each)[1:-1]}" for each in comments]
    lines += [f"func.func @{name}({', '.join(parameters)}) {{", *writer.lines, "  return", "}"]
    return Exported("\n".join(lines), f"extern void {name}(void);", tuple(writer.declarations), host)


def _cell(variable: Var, names: Names) -> Element:
    array = Array(names.name(f"{variable} out"), Storage.LOCAL, spelling=f"{variable}_out")
    return Element(variable.type, array, names.variable(array.name, POINTER), index(0))
