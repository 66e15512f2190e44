"""Prints a lowered region as C, node for node, so that the host compiler can judge the front end on its own."""

import itertools
import math

from mdhcc.frontend.lowered import Advance, Combination, Continue, Inlined, Loop, Member, Memory, Return
from mdhcc.polyhedral.model.expressions import COMPARISONS, Binary, Call, Cast, Const, Op, Select, Unary, Var
from mdhcc.polyhedral.model.indices import Poly
from mdhcc.polyhedral.model.scalars import INDEX, POINTER, TRUTH, Kind
from mdhcc.polyhedral.model.statements import Assign, Break, If, Invoke, Local

REALS = {4: "float", 8: "double", 16: "long double"}
INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}


def type_name(scalar):
    match scalar.kind:
        case Kind.SIGNED | Kind.UNSIGNED:
            return f"{'unsigned' if scalar.kind is Kind.UNSIGNED else 'signed'} {INTEGERS[scalar.size]}"
        case Kind.FLOAT:
            return REALS[scalar.size]
        case Kind.COMPLEX:
            return f"{REALS[scalar.size // 2]} _Complex"
    return {TRUTH: "int", INDEX: "long", POINTER: "char *"}[scalar]


def number(value):
    if isinstance(value, complex):
        return f"__builtin_complex({number(value.real)}, {number(value.imag)})"
    if isinstance(value, int):
        return f"{value}ul" if value >= 0 else f"(-{-value - 1}l - 1)"
    if math.isnan(value):
        return '__builtin_nan("")'
    return value.hex() if math.isfinite(value) else f"{'-' * (value < 0)}__builtin_inf()"


class Printer:
    def __init__(self, serial):
        self.variables = {}
        self.labels = (f"lowered_{serial}_{count}" for count in itertools.count())

    def region(self, region):
        """An expression that runs the region, and is true. Variables start as garbage, as they may in C."""
        inputs = "".join(f"{self(c.variable)} = ({type_name(c.variable.type)})({c.text});" for c in region.inputs)
        body = self.block(region.body, {})
        outputs = "".join(
            f"{c.text} = {'(void *)' * (c.variable.type == POINTER)}{self(c.variable)};" for c in region.outputs
        )
        declared = "".join(f"{name} {variable} = ({name})77;" for variable, name in self.variables.items())
        facts = "".join(f'_Static_assert({fact}, "");' for fact in region.facts)
        return f"({{ {facts} {declared} {inputs} {body} {outputs} 1; }})"

    def __call__(self, expr):
        if isinstance(expr, Var):
            self.variables[f"v_{expr.name}"] = type_name(expr.type)
            return f"v_{expr.name}"
        if isinstance(expr, Memory):
            assert expr.address.type == POINTER
            return f"(*({type_name(expr.type)} *){self(expr.address)})"
        return f"(({type_name(expr.type)})({self.operation(expr)}))"

    def operation(self, expr):
        """It also checks that no conversion is left implicit."""
        match expr:
            case Const():
                return number(expr.value)
            case Binary():
                assert expr.left.type == expr.right.type, expr
                assert expr.type == (TRUTH if expr.op in COMPARISONS else expr.left.type), expr
                assert (expr.left.type == TRUTH) == (expr.op in (Op.AND, Op.OR)), expr
                return f"{self(expr.left)} {expr.op} {self(expr.right)}"
            case Unary():
                assert expr.type == expr.operand.type, expr
                return f"{expr.op}{self(expr.operand)}"
            case Select():
                assert expr.type == expr.then.type == expr.otherwise.type, expr
                return f"{self.condition(expr.condition)} ? {self(expr.then)} : {self(expr.otherwise)}"
            case Cast():
                assert expr.type != TRUTH, expr
                return self(expr.operand)
            case Call():
                return f"__builtin_{expr.function}({', '.join(map(self, expr.arguments))})"
            case Advance():
                return f"{self(expr.pointer)} + (long){self(expr.count)} * {self(expr.stride)}"
            case Member():
                return f"{self(expr.pointer)} + {expr.offset}"
            case Poly():
                return " + ".join("*".join([str(factor), *map(self, atoms)]) for atoms, factor in expr.terms) or "0"
        raise AssertionError(f"{type(expr).__name__} is no part of the lowered form")

    def condition(self, expr):
        assert expr.type == TRUTH, expr
        return self(expr)

    def block(self, statements, exits):
        return "{" + " ".join(self.statement(statement, exits) for statement in statements) + "}"

    def statement(self, node, exits):
        match node:
            case Assign():
                assert node.target.type == node.value.type and node.origin.line, node
                return f"{self(node.target)} = {self(node.value)};"
            case If():
                branches = self.block(node.then, exits), self.block(node.otherwise, exits)
                return f"if ({self.condition(node.condition)}) {branches[0]} else {branches[1]}"
            case Loop():
                label = next(self.labels)
                test, body, step = (
                    self.block(part, exits | {Continue: label}) for part in (node.test, node.body, node.step)
                )
                parts = [f"{test} if (!{self.condition(node.condition)}) break;", f"{body} {label}: {step};"]
                return f"for (;;) {{ {' '.join(parts[::-1] if node.tests_last else parts)} }}"
            case Inlined():
                label = next(self.labels)
                return f"{self.block(node.body, {Return: label})} {label}: ;"
            case Break():
                return "break;"
            case Continue() | Return():
                return f"goto {exits[type(node)]};"
            case Local():
                name = node.array.name
                storage = f"_Alignas(16) char {name}[{self(node.size)} + 1];"
                storage += f"__builtin_memset({name}, 77, sizeof {name});"
                return f"{{ {storage} {self(node.base)} = {name}; {self.block(node.body, exits)} }}"
            case Invoke():
                returns = type_name(node.returns) if node.returns else "void"
                parameters = ", ".join(type_name(argument.type) for argument in node.arguments) or "void"
                call = f"(({returns} (*)({parameters})){self(node.function)})({', '.join(map(self, node.arguments))});"
                return f"{self(node.result)} = {call}" if node.result else call
            case Combination():
                fold = node.fold
                before = self.copies(fold.state + fold.operands, node.targets + node.operands)
                return f"{before} {self.block(fold.body, {})} {self.copies(node.targets, fold.state)}"
        raise AssertionError(f"{type(node).__name__} is no part of the lowered form")

    def copies(self, targets, values):
        return "".join(f"{self(target)} = {self(value)};" for target, value in zip(targets, values, strict=True))
