"""Random expressions over arrays. Each knows how large it can be, so that no program overflows or has to round."""

from dataclasses import dataclass

from tests.properties.arrays import FLOATS, draw_array, draw_read_dimensions
from tests.properties.loops import MOST_CONSTANT_TERMS

_NARROW = ("int8_t", "uint8_t", "int16_t", "int32_t")


@dataclass(frozen=True)
class Term:
    text: str
    bound: int


def capacity(element_type):
    """How large a sum may become."""
    return 1 << 23 if element_type == "float" else 1 << 30


class Terms:
    """Draws the expressions of one nest, and keeps the arrays that they read."""

    def __init__(self, choose, element_type):
        self.choose, self.type = choose, element_type
        self.limit = capacity(element_type) // MOST_CONSTANT_TERMS
        self.magnitude = choose.pick(3, 40) if element_type == "float" else choose.pick(3, 40, 255, 30000)
        self.inputs = []
        self.tests = []
        """What the subscripts drawn so far need to hold."""

    def draw(self, loops):
        shape = self.choose.pick("product", "product", "read", "tree", "tree", "stencil")
        if shape == "product":
            return self._combined("*", self.read(loops), self.read(loops))
        if shape == "stencil":
            return self._stencil(loops)
        return self.read(loops, whole=True) if shape == "read" else self._tree(loops, 2)

    def read(self, loops, whole=False):
        array = self._new_input(loops if whole else self.choose.some(loops), halo=False)
        return Term(array.element(), array.magnitude)

    def condition(self, loops):
        first, second = self.choose.pick(*loops), self.choose.pick(*loops)
        i, j = first.name, second.name
        on_counters = (f"{i} + {j} < {first.size}", f"{i} != {j} + 1", f"({i} + {j}) % 3 != 1", f"{i} > 2 || {j} == 1")
        if self.choose.one_in(2):
            return self.choose.pick(*on_counters)
        return f"{self.read(loops).text} {self.choose.pick('>', '!=', '<=')} {self.choose.pick('0', '1')}"

    def take_tests(self):
        tests, self.tests = self.tests, []
        return tests

    def _new_input(self, loops, halo):
        name = f"in{len(self.inputs)}"
        others = [*_NARROW, "float"] if self.type in FLOATS else [*_NARROW, "uint16_t"]
        element_type = self.choose.pick(*others) if self.choose.one_in(4) else self.type
        dimensions = draw_read_dimensions(self.choose, name, loops)
        self.tests += [dimension.test for dimension in dimensions if dimension.test]
        dimensions = [dimension.with_halo() for dimension in dimensions] if halo else dimensions
        self.inputs.append(draw_array(self.choose, name, element_type, dimensions, self.magnitude))
        return self.inputs[-1]

    def _stencil(self, loops):
        array = self._new_input(loops, halo=True)
        count = self.choose.pick(2, 3, 4)
        shifts = [[self.choose.pick(0, 1, 2) for _ in array.dimensions] for _ in range(count)]
        return Term(f"({' + '.join(map(array.element, shifts))})", array.magnitude * count)

    def _tree(self, loops, depth):
        if not depth or self.choose.one_in(4):
            return self._leaf(loops)
        left, right = self._tree(loops, depth - 1), self._tree(loops, depth - 1)
        operators = ["+", "-", "*", "*", "?", "min", "distance"] + ["^", ">>", "/"] * (self.type not in FLOATS)
        return self._combined(self.choose.pick(*operators), left, right)

    def _leaf(self, loops):
        kind = self.choose.pick("read", "read", "read", "read", "number", "scale", "counter")
        if kind == "read":
            return self.read(loops)
        if kind == "counter":
            return Term(f"(int)({self.choose.pick(*loops).name} % 5)", 4)
        return Term("scale" if kind == "scale" else self.choose.pick("2", "1", "(-3)"), 3)

    def _combined(self, operator, left, right):
        a, b, total = left.text, right.text, left.bound + right.bound
        term = {
            "*": Term(f"{a} * {b}", left.bound * right.bound),
            "?": Term(f"({a} > 1 ? {b} : 2)", max(right.bound, 2)),
            "min": Term(f"({a} < {b} ? {a} : {b})", max(left.bound, right.bound)),
            "distance": Term(f"({a} > {b} ? {a} - {b} : {b} - {a})", total),
            ">>": Term(f"({a} >> ({b} & 3))", left.bound),
            "/": Term(f"({a} / 3 + {b} % 4)", total),
            "^": Term(f"({a} ^ {b})", 2 * total),
        }.get(operator, Term(f"({a} {operator} {b})", total))
        return term if term.bound <= self.limit else self._combined("min", left, right)
