"""Random computations on sparse arrays, as C programs whose dense loops the host compiler can run too."""

from dataclasses import dataclass

import numpy as np

from tests.sparse.storage import FORMATS, entries_of, untidy

SHAPES = [
    ("ij", "ij", "ij"),
    ("ij", "ji", "ij"),
    ("ij", "ij", "ji"),
    ("ik", "kj", "ij"),
    ("ik", "jk", "ij"),
    ("ki", "kj", "ij"),
    ("ij", "ij", "i"),
    ("ij", "ji", "j"),
    ("ij", "jk", "i"),
    ("ij", "ij", ""),
    ("ij", "j", "i"),
    ("ij", "i", "j"),
    ("ij", "j", "ij"),
    ("i", "j", "ij"),
    ("i", "i", "i"),
    ("i", "i", ""),
    ("ijk", "ijk", "ijk"),
    ("ijk", "kji", ""),
    ("ijk", "k", "ij"),
    ("ijk", "jk", "i"),
    ("ijk", "ij", "ijk"),
]
"""The subscripts of two operands and of the result."""
PRODUCTS = ["a * b", "2 * a * b * d", "(a + d) * b", "a * a * b", "(a != 0 && b > 0 ? d : 0)", "a * (b - 1)", "-a * d"]
SUMS = ["a + b", "a - 2 * b", "a * d + b", "a * b + a", "(a > b ? a : b)", "(a + b) * (a - b)"]


@dataclass(frozen=True)
class Case:
    name: str
    text: str
    """It defines a function of that name, which prints the dense result, and then the storage if there is any."""
    result: str | None
    shape: tuple[int, ...]

    def expected(self, reference):
        """What mdhcc's build prints, given the host's line."""
        if self.result is None:
            return reference
        dense = np.array(reference.split(), int).reshape(self.shape)
        arrays = FORMATS[self.result].encode(entries_of(dense), self.shape)
        return " ".join(str(number) for array in arrays.values() for number in np.ravel(array).tolist())


def _listed(numbers):
    return "{" + (", ".join(str(int(number)) for number in np.ravel(numbers)) or "0") + "}"


class Writer:
    def __init__(self, name, first, second, rng):
        self.name, self.rng, self.formats = name, rng, (first, second)
        ranks = [FORMATS[each].rank for each in self.formats]
        fitting = [shape for shape in SHAPES if sorted(map(len, shape[:2])) == sorted(ranks)]
        *operands, self.out = rng.choice(fitting)
        self.operands = operands if len(operands[0]) == ranks[0] else operands[::-1]
        self.lengths = {counter: rng.choice([1, 2, 5, 6, 7, 9, 12]) for counter in sorted({*"".join(operands)})}
        self.element, self.index = rng.choice(["double", "float", "int"]), rng.choice(["int", "long", "int32_t"])
        self.lines, self.clauses = [], []

    def case(self):
        rng = self.rng
        for name, subscripts, format_name in zip("AB", self.operands, self.formats, strict=True):
            self._operand(name, subscripts, FORMATS[format_name])
        self._dense("D", self.operands[0], self._numbers(self.operands[0], 1))
        self._dense("Y", self.out, np.zeros(self._shape(self.out)))
        choices = [name for name, each in FORMATS.items() if each.rank == len(self.out)]
        result = rng.choice(choices) if choices and rng.random() < 0.5 else None
        printing = self._result(FORMATS[result]) if result else ""
        count = int(np.prod(self._shape(self.out)))
        body = [
            *self.lines,
            f"#pragma mdh sparse({', '.join(self.clauses)}){' exact' * (rng.random() < 0.15)}",
            self._loops(),
            printing + f"SHOW((({self.element} *)&Y), {count});",
            'puts("");',
        ]
        text = f"static void {self.name}(void)\n{{\n" + "".join(f"{line}\n" for line in body) + "}\n"
        return Case(self.name, text, result, self._shape(self.out))

    def _shape(self, subscripts):
        return tuple(self.lengths[counter] for counter in subscripts)

    def _numbers(self, subscripts, density):
        shape, rng = self._shape(subscripts), self.rng
        numbers = [rng.randint(-4, 4) * (rng.random() < density) for _ in range(int(np.prod(shape)))]
        return np.reshape(numbers, shape)

    def _dense(self, name, subscripts, numbers):
        lengths = "".join(f"[{length}]" for length in self._shape(subscripts))
        self.lines.append(f"static {self.element} {name}{lengths} = {_listed(numbers)};")

    def _operand(self, name, subscripts, form):
        numbers = self._numbers(subscripts, self.rng.choice([0, 0.15, 0.3, 0.3, 0.6, 1]))
        entries = entries_of(numbers)
        arrays = form.encode(
            untidy(entries, self.rng, form.repeats) if self.rng.random() < 0.4 else entries, numbers.shape
        )
        self._dense(name, subscripts, numbers)
        self.lines.append(f'if (getenv("MDH_TRACE")) memset({name}, 0x7f, sizeof {name});')
        for role, content in arrays.items():
            is_array = isinstance(content, list)
            ctype = self.element if role == "val" else self.index
            self.lines.append(f"static {ctype} {name}_{role}{'[]' * is_array} = {_listed(content)};")
        self.clauses.append(f"{name}: " + form.clause.format(**{role: f"{name}_{role}" for role in arrays}))

    def _result(self, form):
        """The test passes each array's length, which only the reference's result tells."""
        roles = form.encode([], (1,) * form.rank)
        printing = ""
        for role, content in roles.items():
            is_array = isinstance(content, list)
            self.lines.append(f"{self.element if role == 'val' else self.index} {'*' * is_array}Y_{role} = 0;")
            printing += f"SHOW(Y_{role}, next_length()); free(Y_{role}); " if is_array else f"SHOW(&Y_{role}, 1); "
        self.clauses.append("Y: new " + form.clause.format(**{role: f"Y_{role}" for role in roles}))
        return f"if (Y_val) {{ {printing}}} else "

    def _loops(self):
        rng, (first, second) = self.rng, self.operands
        value = rng.choice(PRODUCTS + SUMS * ({*first} == {*second}) * 2)
        entries = {"a": _entry("A", first), "b": _entry("B", second), "d": _entry("D", first)}
        value, target = "".join(entries.get(letter, letter) for letter in value), _entry("Y", self.out)
        summed = [counter for counter in self.lengths if counter not in self.out]
        if summed and self.out and rng.random() < 0.5:
            inner = f"{self.element} sum = 0; {self._headers(summed)}sum += {value};"
            return f"{self._headers(self.out)}{{ {inner} {target} {rng.choice(['=', '+=', '= 2 *'])} sum; }}"
        return f"{self._headers(self.lengths)}{target} {'+=' if summed or rng.random() < 0.3 else '='} {value};"

    def _headers(self, counters):
        text, outer = "", []
        for counter in self.rng.sample([*counters], len(counters)):
            start, stop, chance = "0", str(self.lengths[counter]), self.rng.random()
            if chance < 0.1:
                start, stop = "1", f"{stop} - 1"
            elif chance < 0.2 and outer:
                start = self.rng.choice(outer)
            text, outer = f"{text}for (int {counter} = {start}; {counter} < {stop}; ++{counter}) ", [*outer, counter]
        return text


def _entry(name, subscripts):
    return name + "".join(f"[{counter}]" for counter in subscripts)


_HEAD = """#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define SHOW(array, count) for (long at = 0, end = count; at < end; ++at) printf("%ld ", (long)(array)[at])
static char **lengths;
static long next_length(void) { return atol(*++lengths); }
"""


def program(cases):
    calls = "".join(f"{case.name}();\n" for case in cases)
    main = f"int main(int count, char **words)\n{{\nlengths = words;\n{calls}return 0;\n}}\n"
    return _HEAD + "".join(case.text for case in cases) + main


def lengths_for(case, reference):
    if case.result is None:
        return []
    dense = np.array(reference.split(), int).reshape(case.shape)
    arrays = FORMATS[case.result].encode(entries_of(dense), case.shape).values()
    return [len(array) for array in arrays if isinstance(array, list)]
