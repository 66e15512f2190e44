"""A piece's functions, and the record by which the runtime's `shares.h` knows them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import cgen

from mdhcc.backends.c.expressions import variable_name
from mdhcc.backends.c.functions import CpuPrinter, Module, function_definition
from mdhcc.backends.c.kernels import as_kernel, feature_tests
from mdhcc.backends.c.outlining import RUN, Function
from mdhcc.backends.c.scratch import place_locals
from mdhcc.backends.c.spelling import call, scalar_type
from mdhcc.backends.c.statements import Code, if_else
from mdhcc.backends.gpu.host import host_code
from mdhcc.backends.gpu.host_printing import HostPrinter
from mdhcc.backends.gpu.printing import Program
from mdhcc.polyhedral.device import Device
from mdhcc.polyhedral.gpu.placement import Placement
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.dataflow import assigned, live_before, rewrite_statements
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.folds import expand
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.statements import Assign, Block, For, Operator, Reduce, Statement
from mdhcc.polyhedral.restructuring.partial_results import merged_if_filled
from mdhcc.polyhedral.snapshot import SLOT
from mdhcc.polyhedral.spreading.pieces import Piece
from mdhcc.polyhedral.spreading.surveys import Note, index_arrays

_SLOTS, _OUTPUTS = cgen.Value("const void *", "given"), cgen.Value("char *", "outputs")
_RUN = cgen.Value("struct mdh_run *", "run")
_CLOSING = "mdh_close_seated(&job, bench)"
_START, _PARTIAL, _COUNT = Var(POINTER, "start_o0"), Var(POINTER, "partial_o0"), Var(INDEX, "count_o0")


@dataclass(frozen=True)
class Built:
    bodies: Mapping[Machine, Block]
    """Best first."""
    placed: Placement | None = None


@dataclass(frozen=True)
class Target:
    """Where the kernels of a region's pieces go, and the names of its records."""

    device: Device
    program: Program
    records: tuple[str, str]
    """Its seating and its program."""


def plain(block: Block, names: Names) -> Block:
    """For code that is not lowered."""
    return place_locals(rewrite_statements(block, lambda s: expand(s, names) if isinstance(s, Reduce) else s))


class PieceWriter:
    """`fields` are the variables that the host has to fill in, after the box and the bases."""

    def __init__(self, name: str, piece: Piece, module: Module, known: frozenset[Var]) -> None:
        self.name, self._piece, self._module, self._known = name, piece, module, known
        self.fields: dict[Var, None] = {}
        self._functions: Code = []
        self._own = {own: f"bases[{number}]" for number, (own, _) in enumerate(piece.bases.values())}
        for number, span in ((number, span) for number, span in enumerate(piece.spans) if span):
            self._own |= {span.first: f"box[{number}].first", span.count: f"box[{number}].count"}

    def definitions(self, built: Built | None, target: Target | None) -> Code:
        piece = self._piece
        survey, keys = self._survey(), len(self.fields)
        run = self._run(built.bodies) if built else "0"
        launch = self._launch(built.placed, target) if built and built.placed and target else "0"
        pairs = [list(piece.bases).index(array) for pair in piece.apart for array in pair] * bool(built)
        whole, rest = f"sizeof(struct {self.name})", [*map(variable_name, self.fields)][keys:]
        fields = [
            *(survey, run, launch, *(target.records if target else (0, 0)), len(piece.bases)),
            f"__builtin_offsetof(struct {self.name}, {rest[0]})" if rest else whole,
            *(whole, len(piece.scop.outputs) * SLOT * bool(built)),
            _braces(span.wanted if span else "MDH_NOT_CUT" for span in piece.spans),
            int(bool(index_arrays(piece.survey or ()))),
            _braces([*map(self._table, piece.tables)] or ["{0}"]),
            *(len(pairs) // 2, f"{self.name}_pairs"),
        ]
        members = [
            cgen.Value("struct mdh_span_of_loop", "box[3]"),
            cgen.Value("char *", f"bases[{len(piece.bases) or 1}]"),
        ]
        members += [cgen.Value(scalar_type(variable.type), variable_name(variable)) for variable in self.fields]
        return [
            cgen.Struct(self.name, members),
            *self._functions,
            cgen.Statement(f"static const int {self.name}_pairs[] = {_braces(pairs or [0])}"),
            cgen.Statement(f"static const struct mdh_piece {self.name} = {_braces(fields)}"),
            cgen.Line(),
        ]

    def _define(
        self,
        role: str,
        returns: str,
        parameters: list[cgen.Value],
        printer: CpuPrinter,
        body: Code,
        live: Iterable[Var],
    ) -> str:
        """The function first takes from its slots the `live` variables that the host has."""
        taken = [each for each in printer.text.variables if each in self._own or (each in self._known and each in live)]
        self.fields |= dict.fromkeys(each for each in taken if each not in self._own)
        slots = f"((const struct {self.name} *)given)"
        loads = [cgen.Assign(printer.text(v), f"{slots}->{self._own.get(v) or variable_name(v)}") for v in taken]
        name = f"{self.name}_{role}"
        self._functions.append(
            function_definition(f"MDH_APART {returns}", name, parameters, [*printer.declarations(()), *loads, *body])
        )
        return name

    def _survey(self) -> str:
        if self._piece.survey is None:
            return "0"
        printer, block = _SurveyPrinter(self._module, self._piece), place_locals(self._piece.survey)
        parameters = [cgen.Value("struct mdh_share *", "share"), _SLOTS]
        return self._define("survey", "void", parameters, printer, printer.block(block), live_before(block))

    def _run(self, bodies: Mapping[Machine, Block]) -> str:
        printer, outputs = CpuPrinter(self._module, ()), [capture.variable for capture in self._piece.scop.outputs]
        printer.text.bind(RUN, "(char *)run")
        body, live = list[cgen.Generable](), set(outputs)
        for number, (machine, block) in reversed(list(enumerate(bodies.items()))):
            module = Module(f"{self.name}_{machine.name}", machine, self._module.exact, self._module.macros)
            kernel = as_kernel(block, set(outputs))
            calling = printer.call(kernel, module.define(kernel, "kernel"))
            body = (
                calling
                if number == len(bodies) - 1
                else [if_else(" && ".join(feature_tests(machine)) or "1", calling, body)]
            )
            self._functions += module.definitions
            live |= set(kernel.inputs)
        return self._define("run", "void", [_RUN, _SLOTS, _OUTPUTS], printer, body + self._storing(printer), live)

    def _launch(self, placed: Placement, target: Target) -> str:
        scop, bases = self._piece.scop, self._piece.bases
        printer = HostPrinter(self._module, [*bases], target.program, _CLOSING)
        block = host_code(placed.block, scop, target.device)
        running, describing = printer.block(block), list[cgen.Generable]()
        for number, (array, (base, _)) in enumerate(bases.items()):
            alignment = max(each.type.size for each in find(scop.body, Element) if each.array == array)
            describing += [cgen.Assign(f"arrays[{number}].base", printer.text(base))]
            describing += [cgen.Assign(f"arrays[{number}].flags", str(alignment))]
        body = [
            cgen.Value("struct mdh_offload", "job"),
            cgen.Initializer(cgen.Value("struct mdh_array", f"arrays[{len(printer.numbers) or 1}]"), "{{0}}"),
            *describing,
            printer.or_give_up(call("mdh_open_seated", "&job", "bench", "arrays")),
            *running,
            *self._storing(printer),
            cgen.Statement(f"return {_CLOSING}"),
        ]
        live = self._known - (assigned(scop.body) - live_before(scop.body))
        parameters = [_RUN, _SLOTS, _OUTPUTS, cgen.Value("struct mdh_bench *", "bench")]
        return self._define("launch", "int", parameters, printer, [cgen.Block(body)], live)

    def _storing(self, printer: CpuPrinter) -> Code:
        return [
            cgen.Statement(call("__builtin_memcpy", f"outputs + {number * SLOT}", f"&{printer.text(v)}", v.type.size))
            for number, v in enumerate(capture.variable for capture in self._piece.scop.outputs)
        ]

    def _table(self, operator: Operator) -> str:
        (identity,), counter = operator.start, Var(INDEX, "position_o0")
        target, partial = (
            Element(identity.type, Array(base.name), base, index(counter) * identity.type.size)
            for base in (_START, _PARTIAL)
        )

        def function(inputs: Sequence[Var], body: Block, hint: str) -> str:
            loop = plain((For(counter, index(0), index(_COUNT), body),), Names("j"))
            return self._module.define(Function(tuple(inputs), (), loop), hint)

        clear = function((_START, _COUNT), (Assign(target, identity),), "clear")
        merge = function((_START, _PARTIAL, _COUNT), merged_if_filled((target,), (partial,), operator), "merge")
        return _braces([identity.type.size, clear, merge])


class _SurveyPrinter(CpuPrinter):
    def __init__(self, module: Module, piece: Piece) -> None:
        super().__init__(module, ())
        self._bases = piece.bases

    def statement(self, statement: Statement) -> Code:
        if not isinstance(statement, Note):
            return super().statement(statement)
        sides = [self.text(number) for side in statement.sides for number in side]
        box = _braces([self.text(statement.start), statement.size, len(statement.sides), *sides])
        number, table = list(self._bases).index(statement.array), -1 if statement.table is None else statement.table
        base = self.text(self._bases[statement.array][0])
        noting = call("mdh_note", "share", number, int(statement.use), table, base, "box")
        return [cgen.Block([cgen.Statement(f"const long box[] = {box}"), cgen.Statement(noting)])]


def _braces(fields: Iterable[object]) -> str:
    return f"{{{', '.join(map(str, fields))}}}"
