"""Random C expressions of mixed types. Each knows its type and its range, so that none is undefined."""

from dataclasses import dataclass

RANGES = {
    **{f"int{bits}_t": (-(1 << bits - 1), (1 << bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": (0, (1 << bits) - 1) for bits in (8, 16, 32, 64)},
    "_Bool": (0, 1),
}
FLOATS = ("float", "double")
_RANKS = ("int32_t", "uint32_t", "int64_t", "uint64_t", *FLOATS)
_SUFFIXES = {"int32_t": "", "uint32_t": "u", "int64_t": "L", "uint64_t": "UL"}
_NUMBERS = (0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 16, 100, 127, 128, 255, 256, 1000, 32767, 65535, 65536, 2**31 - 1)


@dataclass(frozen=True)
class Value:
    text: str
    type: str
    low: int = 0
    high: int = 0

    @staticmethod
    def any(text, value_type):
        return Value(text, value_type, *RANGES.get(value_type, ()))

    @property
    def is_float(self):
        return self.type in FLOATS


def common(*values):
    """C's usual arithmetic conversions."""
    return _RANKS[max(_RANKS.index(value.type) if value.type in _RANKS else 0 for value in values)]


def fits(value_type, *numbers):
    return all(RANGES[value_type][0] <= number <= RANGES[value_type][1] for number in numbers)


def _result(text, value_type, *ends):
    is_known = value_type not in FLOATS and fits(value_type, *ends)
    return Value(text, value_type, min(ends), max(ends)) if is_known else Value.any(text, value_type)


def cast(value, value_type):
    return _result(f"({value_type}){integer(value).text if value_type in RANGES else value.text}", value_type, *(
        (value.low, value.high) if not value.is_float else (-(1 << 70), 1 << 70)
    ))  # fmt: skip


def integer(value):
    return Value(f"bounded({value.text})", "int32_t", -100, 100) if value.is_float else value


def number(draw):
    value_type, size = draw.choice([*["int32_t"] * 9, *_SUFFIXES]), draw.choice(_NUMBERS)
    text = f"{size}{_SUFFIXES[value_type]}"
    return _result(f"(-{text})", value_type, -size) if draw.random() < 0.1 else _result(text, value_type, size)


def arithmetic(operator, left, right):
    """`+`, `-` or `*`, which turns unsigned where it might overflow."""
    value_type = common(left, right)
    ends = [
        {"+": a + b, "-": a - b, "*": a * b}[operator] for a in (left.low, left.high) for b in (right.low, right.high)
    ]
    if value_type.startswith("int") and not fits(value_type, *ends):
        return arithmetic(operator, cast(left, f"u{value_type}"), right)
    if value_type.startswith("uint") and min(left.low, right.low) < 0:
        ends = [-1]
    return _result(f"({left.text} {operator} {right.text})", value_type, *ends)


def either(text, first, second):
    return _result(text, common(first, second), first.low, first.high, second.low, second.high)


class Expressions:
    """`leaf` draws a variable or an element."""

    def __init__(self, draw, leaf, is_branchless):
        self._draw, self._leaf, self._is_branchless = draw, leaf, is_branchless

    def value(self, depth=2):
        draw = self._draw
        if depth <= 0 or draw.random() < 0.2:
            return number(draw) if draw.random() < 0.15 else self._leaf()
        forms = [*[self._arithmetic] * 7, self._bits, self._shift, self._quotient, self._cast, self._unary, self._call]
        return draw.choice(forms + [self._choice] * 2 * (not self._is_branchless))(depth - 1)

    def condition(self, depth=1):
        draw = self._draw
        if depth and draw.random() < 0.25:
            return f"({self.condition(0)} {draw.choice(['&&', '||'])} {self.condition(0)})"
        if draw.random() < 0.3:
            return f"{draw.choice(['', '!'])}({integer(self.value(depth)).text} & {draw.choice([1, 2, 3, 12])})"
        relation = draw.choice(["<", ">", "<", ">", "<=", ">=", "==", "!="])
        return f"({self.value(depth).text} {relation} {self.value(0).text})"

    def _arithmetic(self, depth):
        return arithmetic(self._draw.choice("++-**"), self.value(depth), self.value(depth))

    def _bits(self, depth):
        left, right, operator = integer(self.value(depth)), integer(self.value(depth)), self._draw.choice("&&|^^")
        text, width = f"({left.text} {operator} {right.text})", max(left.high, right.high).bit_length()
        return _result(text, common(left, right), *((0, (1 << width) - 1) if min(left.low, right.low) >= 0 else [1e30]))

    def _shift(self, depth):
        left, draw = integer(self.value(depth)), self._draw
        most = draw.choice([1, 1, 3, 7, 7, 15, 31])
        count = str(most) if draw.random() < 0.7 else f"({integer(self.value(0)).text} & {most})"
        if draw.random() < 0.6:
            return _result(f"({left.text} >> {count})", common(left), min(left.low, 0), max(left.high, 0))
        if common(left).startswith("int") and (left.low < 0 or not fits(common(left), left.high << most)):
            left = cast(left, f"u{common(left)}")
        return _result(f"({left.text} << {count})", common(left), 0, left.high << most)

    def _quotient(self, depth):
        left, draw = self.value(depth), self._draw
        divisor = draw.choice([2, 3, 4, 7, 9, 16, 255, 1000, f"(1 + (int)({integer(self.value(0)).text} & 15))"])
        operator = "/" if left.is_float else draw.choice("//%")
        return _result(f"({left.text} {operator} {divisor})", common(left), min(left.low, 0), max(left.high, 0))

    def _cast(self, depth):
        return cast(self.value(depth), self._draw.choice(list(RANGES)))

    def _unary(self, depth):
        operand, operator = self.value(depth), self._draw.choice("-~!")
        if operator == "!":
            return Value(f"(!{operand.text})", "int32_t", 0, 1)
        if operand.is_float or (operator == "-" and fits(common(operand), -operand.low, -operand.high)):
            return _result(f"(-{operand.text})", common(operand), -operand.low, -operand.high)
        return _result(f"(~{operand.text})", common(operand), ~operand.low, ~operand.high)

    def _call(self, depth):
        first, second = self.value(depth), self.value(0)
        if first.is_float:
            return Value(self._draw.choice(["fabs({})", "sqrt(fabs({}))", "floor({})"]).format(first.text), "double")
        if common(first) == "int32_t" and fits("int32_t", -first.low):
            return Value(f"abs({first.text})", "int32_t", 0, max(-first.low, first.high))
        return Value.any(f"mix({first.text}, {integer(second).text})", "uint32_t")

    def _choice(self, depth):
        first, second, draw = self.value(depth), self.value(depth), self._draw
        if draw.random() < 0.15:
            return Value(self.condition(), "int32_t", 0, 1)
        test = draw.choice([f"{first.text} < {second.text}", f"{first.text} > {second.text}", self.condition()])
        return either(f"({test} ? {first.text} : {second.text})", first, second)
