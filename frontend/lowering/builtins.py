"""Calls of libm and of the compilers' built-in functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING

from pycparser import c_ast

from mdhcc.frontend.lowering import bulk
from mdhcc.frontend.lowering.operands import NOTHING, Operand
from mdhcc.frontend.semantics import complex_numbers, library, types
from mdhcc.frontend.semantics.compatibility import are_compatible
from mdhcc.frontend.semantics.library import PureFunction
from mdhcc.frontend.semantics.types import Pointer, UnsupportedError
from mdhcc.frontend.semantics.values import Value, arithmetic_type, common_type, convert, from_truth, number, operate
from mdhcc.frontend.syntax.trees import Node, is_string
from mdhcc.polyhedral.model.expressions import Call, Const, Expr, Op, binary

if TYPE_CHECKING:
    from mdhcc.frontend.lowering.context import Context

BULK = {"memset": bulk.memset, "memcpy": bulk.memcpy}
_CLASSIFIERS = ("isfinite", "isinf", "isinf_sign", "isnormal", "signbit", "signbitf", "signbitl")
_QUIET_COMPARISONS = {
    "isless": Op.LESS,
    "islessequal": Op.LESS_EQUAL,
    "isgreater": Op.GREATER,
    "isgreaterequal": Op.GREATER_EQUAL,
}
_SPECIAL_VALUES = {"inf": math.inf, "huge_val": math.inf, "nan": math.nan}


def in_host_order(cx: Context, steps: list[Callable[[], Operand]]) -> list[Operand]:
    """Evaluate a call's arguments."""
    direction = -1 if cx.target.evaluates_arguments_backwards else 1
    return cx.out.in_order(steps[::direction])[::direction]


def call_known(cx: Context, name: str, nodes: list[Node]) -> Operand:
    """Call a function by its name in the library, which is a built-in's name without `__builtin_`."""
    if function := library.pure_function(name, cx.target):
        return _pure(cx, name, function, _values(cx, nodes))
    match name, nodes:
        case _, [_, _, _] if name in BULK:
            return BULK[name](cx, *_values(cx, nodes))
        case "expect" | "expect_with_probability", [_, *_]:
            return convert(_values(cx, nodes)[0], types.LONG)
        case "assume_aligned", [_, *_]:
            return convert(_values(cx, nodes)[0], Pointer(types.VOID))
        case "prefetch" | "unreachable", _:
            _values(cx, nodes)
            return NOTHING
        case "assume", _:
            return NOTHING
        case "choose_expr", [test, then, otherwise] if (chosen := cx.judge.integer(test)) is not None:
            return cx.evaluate(then if chosen else otherwise)
        case "types_compatible_p", [c_ast.Typename(), c_ast.Typename()]:
            first, second = (arithmetic_type(cx.types.of(node)) for node in nodes)
            return number(types.INT, are_compatible(first, second))
        case "constant_p", [tested]:
            return number(types.INT, is_string(tested) or cx.judge.constant(tested) is not None)
        case "tgmath", _:  # gcc's `tgmath.h` lists a function's variants, and then the arguments
            listed = [node.name for node in nodes if isinstance(node, c_ast.ID) and node not in cx.bindings.local]
            return _type_generic(cx, listed, nodes)
    return _floating_point(cx, name, nodes)


def _values(cx: Context, nodes: list[Node]) -> list[Value]:
    found = in_host_order(cx, [partial(cx.value, node) for node in nodes])
    return [value for value in found if isinstance(value, Value)]


def _pure(cx: Context, name: str, function: PureFunction, given: list[Value]) -> Value:
    if len(given) != len(function.parameters):
        raise UnsupportedError(f"'{name}' takes {len(function.parameters)} arguments")
    if function.sets_errno and cx.target.math_sets_errno and _reads_errno_later(cx):
        hint = "build with -fno-math-errno if the program does not need it"
        raise UnsupportedError(f"'{name}' may set 'errno', which this function goes on to use", hint)
    arguments = tuple(convert(value, ctype).expr for value, ctype in zip(given, function.parameters, strict=True))
    if name in ("pow", "powf", "powl") and arguments[1] == Const(arguments[1].type, 2.0):
        base = cx.out.shared(arguments[0])
        return Value(function.returns, binary(Op.MULTIPLY, base, base))
    return Value(function.returns, Call(function.returns.scalar, name, arguments))


def _reads_errno_later(cx: Context) -> bool:
    return not cx.is_dry and any(offset > cx.site.start for offset in cx.site.offsets_of(library.ERRNO))


def _floating_point(cx: Context, name: str, nodes: list[Node]) -> Value:
    """What the macros of `math.h` and `complex.h` expand to."""
    for suffix, ctype in (("", types.DOUBLE), ("f", types.FLOAT), ("l", cx.target.long_double)):
        for stem, special in _SPECIAL_VALUES.items():
            if name == stem + suffix and all(getattr(node, "value", None) == '""' for node in nodes):
                return Value(ctype, Const(ctype.scalar, special))
    if name == "isnan" and len(nodes) == 1:
        tested = cx.out.shared(_tested(cx, nodes[0]))
        return from_truth(binary(Op.NOT_EQUAL, tested, tested))
    if name in _CLASSIFIERS and len(nodes) == 1:
        return Value(types.INT, Call(types.INT.scalar, name, (_tested(cx, nodes[0]),)))
    if name in _QUIET_COMPARISONS and len(nodes) == 2:
        return operate(_QUIET_COMPARISONS[name], *_values(cx, nodes))
    if name == "complex" and len(nodes) == 2:
        real, imaginary = _values(cx, nodes)
        return complex_numbers.composed(arithmetic_type(real.type), real.expr, imaginary.expr)
    raise UnsupportedError(f"mdhcc does not model the built-in function '__builtin_{name}'")


def _tested(cx: Context, node: Node) -> Expr:
    value = cx.value(node)
    return convert(value, arithmetic_type(value.type)).expr


def call_overloaded(cx: Context, name: str, nodes: list[Node]) -> Value:
    """clang's `tgmath.h` has one overloaded function for each name, and one that only gives a promoted type."""
    if name == "promote" and len(nodes) == 1:
        value = cx.value(nodes[0])
        return convert(value, _generic_type([value]))
    return _type_generic(cx, [prefix + name + suffix for prefix in ("", "c") for suffix in ("", "f", "l")], nodes)


def _type_generic(cx: Context, names: list[str], nodes: list[Node]) -> Value:
    """Call the variant that suits the arguments, with which `nodes` ends."""
    variants = {name: function for name in names if (function := library.pure_function(name, cx.target))}
    if variants:
        signatures = [function.parameters for function in variants.values()]
        given = _values(cx, nodes[-len(signatures[0]) :])
        generic = [value for value, *listed in zip(given, *signatures, strict=False) if len(set(listed)) > 1]
        wanted = _generic_type(generic)
        for ctype in (wanted, types.complex_of(types.real_of(wanted))):
            for name, function in variants.items():
                if function.parameters[0] == ctype:
                    return _pure(cx, name, function, given)
    raise UnsupportedError("mdhcc does not model this type-generic call", "name the function, as in 'sqrtf'")


def _generic_type(arguments: list[Value]) -> types.Arithmetic:
    reals = (types.DOUBLE if types.is_integer(value.type) else value.type for value in arguments)
    return reduce(common_type, reals, types.FLOAT)
