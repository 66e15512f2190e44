"""How Python enters a library: one exported function, which unpacks the arguments, tests them, and makes the call.

`runtime/loader.py` is the other side, and says what goes in and what comes out.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import cgen

from mdhcc.backends.c.expressions import variable_name
from mdhcc.backends.c.functions import Module, function_definition
from mdhcc.backends.c.macros import Macros
from mdhcc.backends.c.outlining import outline
from mdhcc.backends.c.spelling import call
from mdhcc.backends.c.statements import Code, if_else
from mdhcc.polyhedral import corners
from mdhcc.polyhedral.machine import GENERIC
from mdhcc.polyhedral.model.expressions import Op, Var, all_of
from mdhcc.polyhedral.model.indices import compare, index
from mdhcc.polyhedral.model.interfaces import Interface
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.scop import Capture
from mdhcc.polyhedral.model.signatures import Buffer, Number, Parameter, packed_size
from mdhcc.polyhedral.model.statements import Assign, Block, If

_AXIS = Var(INDEX, "axis_b0")
_RESULTS = (corners.FAULT, _AXIS, corners.OFFSET)
_FAULT_BYTES = 8 * len(_RESULTS)
_LOANS = [
    cgen.Value("void *", "mdh_given_site"),
    cgen.Value("const void *", "mdh_loans"),
    cgen.Value("long", "mdh_count"),
    cgen.Value("long", "mdh_through_host"),
]
_PARAMETERS = [
    cgen.Value("long", "mdh_function"),
    cgen.Value("const char *", "mdh_arguments"),
    cgen.Value("char *", "mdh_result"),
]


@dataclass(frozen=True)
class Entry:
    definitions: str
    """For the prelude."""
    ending: str
    """Goes after the unit, and holds no macro."""


def entry(interfaces: Sequence[Interface], language: str | None) -> Entry:
    """Functions are numbered by their positions. With a device's `language`, calls may come with loans."""
    macros = Macros()
    module = Module("mdh_test", GENERIC, True, macros)
    calls: Code = [
        if_else(f"mdh_function == {number}", list(_Call(each, module).code()))
        for number, each in enumerate(interfaces)
        if not each.signature.obstacle
    ]
    exported = 'extern __attribute__((__visibility__("default")))'
    connecting: Code = [cgen.Assign("mdh_shelf", "mdh_given_shelf")]
    functions = [function_definition(f"{exported} void", "mdh_call", _PARAMETERS, calls)]
    if language:
        names = [each.name for each in _LOANS], [each.name for each in _PARAMETERS]
        lending = call("mdh_call_with_loans", f"&mdh_{language}", *names[0], "mdh_call", *names[1])
        body: Code = [cgen.Statement(f"return {lending}")]
        functions.append(
            function_definition(f"{exported} const char *", "mdh_call_on_site", _LOANS + _PARAMETERS, body)
        )
    given = [cgen.Value("void *", "mdh_given_shelf")]
    functions.append(function_definition(f"{exported} void", "mdh_connect", given, connecting))
    needs = "mdh_shelf" + f", mdh_call_with_loans(&mdh_{language})" * bool(language)
    definitions = [cgen.Comment(f"The entry uses {needs}."), *macros.definitions, *module.definitions]
    return Entry(str(cgen.Collection(definitions)), f"\n{cgen.Collection(functions)}\n")


class _Call:
    def __init__(self, interface: Interface, module: Module) -> None:
        self._interface, self._module = interface, module
        self._parameters = interface.signature.parameters
        self._texts: dict[Var, str] = {corners.MAY_LOAD: "mdh_may_load"}

    def code(self) -> Iterator[cgen.Generable]:
        signature, parameters = self._interface.signature, self._parameters
        yield cgen.Value("long", "mdh_may_load")
        for number, parameter in enumerate(parameters):
            if isinstance(parameter, Number):
                yield cgen.Value(parameter.c_type, _local(number))
            else:
                yield cgen.Value("long", f"{_local(number)}[{packed_size(parameter) // 8}]")
        yield _copying("&mdh_may_load", "mdh_arguments", 8)
        offsets = accumulate(map(packed_size, parameters), initial=8)
        for (number, parameter), offset in zip(enumerate(parameters), offsets, strict=False):
            yield _copying(f"&{_local(number)}", f"mdh_arguments + {offset}", packed_size(parameter))
        yield from self._testing(self._shapes())
        yield from self._testing(self._corners())
        value = call(signature.name, *map(_argument, range(len(parameters)), parameters))
        if signature.result is None:
            yield cgen.Statement(value)
        else:
            storing = _copying(f"mdh_result + {_FAULT_BYTES}", "&mdh_value", signature.result.dtype.itemsize)
            yield cgen.Block([cgen.Initializer(cgen.Value("__auto_type", "mdh_value"), value), storing])

    def _known(self, inputs: Sequence[Capture]) -> dict[Var, int]:
        """The variables that stand for parameters or their members, each with the parameter's number."""
        numbers = {parameter.name: number for number, parameter in enumerate(self._parameters)}
        found = {}
        for capture in inputs:
            name, dot, member = capture.text.partition(".")
            if (number := numbers.get(name)) is not None:
                found[capture.variable] = number
                self._texts[capture.variable] = _argument(number, self._parameters[number]) + dot + member
        return found

    def _word(self, number: int, position: int) -> Var:
        variable = Var(INDEX, f"word{position}of{number}_b0")
        self._texts[variable] = f"{_local(number)}[{position}]"
        return variable

    def _shapes(self) -> Block:
        known, tests = self._known(self._interface.inputs), list[If]()
        for length in reversed(self._interface.lengths):
            parameter, number = self._parameters[length.parameter], length.parameter
            if isinstance(parameter, Buffer) and parameter.rank and length.value.variables <= known.keys():
                op = Op.LESS if length.is_minimum else Op.NOT_EQUAL
                is_given = compare(Op.NOT_EQUAL, self._word(number, 0), 0)
                is_wrong = all_of(is_given, compare(op, self._word(number, 2 + length.axis), length.value))
                found = index(number), index(length.axis), index(length.value)
                tests.append(If(is_wrong, tuple(map(Assign, _RESULTS, found))))
        return (*(Assign(each, index(-1)) for each in _RESULTS), *tests) if tests else ()

    def _corners(self) -> Block:
        if (scop := self._interface.body) is None:
            return ()
        known, extents = self._known(scop.inputs), dict[Var, corners.Extent]()
        for variable, number in known.items():
            if isinstance(parameter := self._parameters[number], Buffer) and variable.type == POINTER:
                extents[variable] = corners.Extent(number, self._word(number, 1), parameter.is_const)
        return (Assign(_AXIS, index(-1)), *corners.corner_tests(scop, known.keys(), extents)) if extents else ()

    def _testing(self, block: Block) -> Code:
        if not block:
            return []
        function = outline(block, set(_RESULTS))
        name = self._module.define(function, "arguments")
        found = call(name, *(_text(self._texts, variable) for variable in function.inputs))
        fields = [f"mdh_found.{variable_name(variable)}" for variable in _RESULTS]
        reporting: Code = [
            cgen.Initializer(cgen.Value("long", "mdh_fault[]"), f"{{{fields[0]} + 1, {', '.join(fields[1:])}}}"),
            _copying("mdh_result", "mdh_fault", _FAULT_BYTES),
            cgen.Statement("return"),
        ]
        declaration = cgen.Initializer(cgen.Value(f"struct {name}", "mdh_found"), found)
        return [cgen.Block([declaration, if_else(f"{fields[0]} >= 0", reporting)])]


def _text(texts: Mapping[Var, str], variable: Var) -> str:
    """Any other variable is assigned before it is read, though under a condition."""
    return texts.get(variable, "0")


def _local(number: int) -> str:
    return f"mdh_argument{number}"


def _argument(number: int, parameter: Parameter) -> str:
    return _local(number) if isinstance(parameter, Number) else f"(void *){_local(number)}[0]"


def _copying(target: str, source: str, size: int) -> cgen.Statement:
    return cgen.Statement(call("__builtin_memcpy", target, source, size))
