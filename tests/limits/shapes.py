"""For each stated limit, a function's body of any size, and the greatest size that the limit lets through."""

from collections.abc import Callable
from dataclasses import dataclass

from mdhcc.polyhedral import input_limits as limits

LOOP = "for (int i = 0; i < n; i++)"


@dataclass(frozen=True)
class Shape:
    body: Callable[[int], str]
    most: int
    message: str
    is_slow: bool = False
    """To compile at that size."""

    def function(self, name, size):
        return f"void {name}(int n, unsigned *restrict x, unsigned *restrict y) {{\n{self.body(size)}\n}}\n"


def marked(code, clauses="", before=""):
    return f"{before}\n#pragma mdh {clauses}\n{code}"


def _loops(depth):
    loops = "".join(f"for (int i{k} = 0; i{k} < n; i{k}++)\n" for k in range(depth))
    return marked(f"{loops}x[i0] += y[i{depth - 1}];")


def _dimensions(count):
    return marked(f"{LOOP} a{'[0]' * (count - 1)}[i] = y[i];", before=f"int (*a){'[1]' * (count - 2)}[n] = (void *)x;")


def _arrays(count):
    names = [f"p{k}" for k in range(count - 1)]
    loops = "".join(f"{LOOP} {'[i] = '.join(names[k : k + 8])}[i] = x[i];\n" for k in range(0, len(names), 8))
    return marked(f"{{\n{loops}}}", before=f"extern unsigned *{', *'.join(names)};")


def _sum(terms):
    """Of `4 * terms - 1` operations, and no deeper than it must be."""
    return "y[i]" if terms == 1 else f"({_sum(terms // 2)} + {_sum(terms - terms // 2)})"


def _sums(count):
    """A loop of `100 * count` operations, and a few for its head."""
    return f"{LOOP} {{\n" + f"x[i] ^= ~{_sum(24)};\n" * count + "}\n"


def _in_loops(count, each, loop):
    return marked("{\n" + "".join(loop(min(each, count - done)) for done in range(0, count, each)) + "}")


def _steps(count):
    """Of `count` statements, and 3 for the loop and its head."""
    return f"{LOOP} {{\n" + "s *= s;\n" * count + "}\n"


def _cases(count):
    return marked(f"{LOOP} switch (y[i]) {{\n" + "".join(f"case {k}: x[i] = {k}; break;\n" for k in range(count)) + "}")


REGIONS = {
    "tokens": Shape(
        lambda size: marked(f"{LOOP} x[i] = 0;", before=f"static char unused[] = {{{'1,' * size}}};"),
        limits.MAX_TOKENS // 2 - 25,
        f"over {limits.MAX_TOKENS} tokens",
        is_slow=True,
    ),
    "blocks": Shape(
        lambda depth: marked(f"{LOOP} {'{' * depth} x[i] = 0; {'}' * depth}"),
        limits.MAX_BRACKETS - 2,
        f"brackets nest over {limits.MAX_BRACKETS} deep",
    ),
    "parentheses": Shape(
        lambda depth: marked(f"{LOOP} x[i] = {'(' * depth}y[i]{' * 3)' * depth};"),
        limits.MAX_BRACKETS - 2,
        f"brackets nest over {limits.MAX_BRACKETS} deep",
    ),
    "operations": Shape(
        lambda count: _in_loops(count, 50, _sums),
        limits.MAX_OPERATIONS // 100 - 1,
        f"region has over {limits.MAX_OPERATIONS} operations",
        is_slow=True,
    ),
    "statements": Shape(
        lambda count: f"unsigned s = *y;{_in_loops(count, 1000, _steps)} *x = s;",
        limits.MAX_STATEMENTS - 12,
        f"over {limits.MAX_STATEMENTS} statements",
        is_slow=True,
    ),
    "nests": Shape(
        lambda count: marked("{\n" + "".join(f"{LOOP} x[i] += {k + 2} * y[i];\n" for k in range(count)) + "}"),
        limits.MAX_INNERMOST_LOOPS,
        f"over {limits.MAX_INNERMOST_LOOPS} innermost loops",
        is_slow=True,
    ),
    "arrays": Shape(_arrays, limits.MAX_ARRAYS, f"over {limits.MAX_ARRAYS} arrays", is_slow=True),
    "loops": Shape(_loops, limits.MAX_LOOP_DEPTH, f"loops nest over {limits.MAX_LOOP_DEPTH} deep"),
    "cases": Shape(_cases, limits.MAX_BRANCH_DEPTH, f"branches nest over {limits.MAX_BRANCH_DEPTH} deep", is_slow=True),
    "alternatives": Shape(
        lambda terms: marked(f"{LOOP} x[i] = {' || '.join(f'n == {3 * k}' for k in range(terms))};"),
        limits.MAX_DEPTH - 4,
        f"nests over {limits.MAX_DEPTH} levels deep",
        is_slow=True,
    ),
    "depth": Shape(
        lambda terms: marked(f"{LOOP} x[i] = y[i]{' * n' * terms};"),
        limits.MAX_DEPTH - 5,
        f"nests over {limits.MAX_DEPTH} levels deep",
        is_slow=True,
    ),
    "body": Shape(
        lambda count: marked(_sums(count)),
        limits.MAX_BODY // 100 - 1,
        f"own body has over {limits.MAX_BODY} operations",
        is_slow=True,
    ),
    "expression": Shape(
        lambda terms: marked(f"{LOOP} x[i] = {_sum(terms)};"),
        limits.MAX_EXPRESSION // 4,
        f"expression has over {limits.MAX_EXPRESSION} operations",
        is_slow=True,
    ),
    "dimensions": Shape(_dimensions, limits.MAX_DIMENSIONS, f"over {limits.MAX_DIMENSIONS} dimensions"),
    "subscripts": Shape(
        lambda depth: marked(f"{LOOP} x[i] = {'y[' * depth}i{']' * depth};"),
        limits.MAX_INDIRECTION,
        f"subscripts nest over {limits.MAX_INDIRECTION} deep",
    ),
    "pointers": Shape(
        lambda depth: (
            "struct link { struct link *next; int key; } **p;"
            + marked(f"{LOOP} x[i] = p[i]{'->next' * (depth - 2)}->key;")
        ),
        limits.MAX_LOADS_IN_ADDRESS,
        f"pointers and subscripts nest over {limits.MAX_LOADS_IN_ADDRESS} deep",
    ),
}


def _under(clauses):
    return marked(f"{LOOP} x[i] = y[i];", clauses)


DIRECTIVES = {
    "length": Shape(
        lambda size: _under(f"sizes({'1' * size}=1)"),
        limits.MAX_DIRECTIVE - len("mdh sizes(=1)"),
        f"over {limits.MAX_DIRECTIVE} characters",
    ),
    "brackets": Shape(
        lambda depth: _under(f"schedule(unroll(i:{'(' * depth}2{')' * depth}))"),
        limits.MAX_BRACKETS - 2,
        f"brackets nest over {limits.MAX_BRACKETS} deep",
    ),
    "commands": Shape(
        lambda count: _under(f"schedule({'on(sse2);' * count})"),
        limits.MAX_COMMANDS,
        f"over {limits.MAX_COMMANDS} commands",
    ),
    "versions": Shape(
        lambda count: _under(f"schedule({''.join(f'when(i < {k + 2}); serial(i); ' for k in range(count))})"),
        limits.MAX_VERSIONS,
        f"at most {limits.MAX_VERSIONS} versions",
    ),
    "formula": Shape(
        lambda signs: _under(f"schedule(when(i<{'0+' * (signs // 2)}{'1' * (1 + signs % 2)}); serial(i))"),
        limits.MAX_FORMULA - 3,
        f"at most {limits.MAX_FORMULA} characters",
    ),
}
