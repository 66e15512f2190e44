"""Random imperfect nests: any statements at any depth, under loops of awkward forms. Each has a line of its own."""

from contextlib import contextmanager

from tests.fuzz import memory
from tests.fuzz.memory import Array, Counter
from tests.fuzz.values import FLOATS, RANGES, Expressions, Value, arithmetic, cast, common, fits, integer

LONGEST = 1 << 18
"""No size is larger."""
_COUNTER_TYPES = {"int": "int32_t", "long": "int64_t", "unsigned": "uint32_t", "size_t": "uint64_t"}
_HEADERS = (
    *["{t} {i} = 0; {i} < {n}; ++{i}"] * 14,
    *("{t} {i} = 1; {i} + 1 < {n}; {i}++", "{t} {i} = 0; {i} != {n}; ++{i}", "{t} {i} = 1; {i} < {n}; {i} += 2"),
    *("{t} {i} = {n}; {i}-- > 0;", "int {i} = {n} - 1; {i} >= 0; --{i}", "long {i} = {n} - 1; {i} > 0; {i} -= 3"),
    *("int {i} = 0; {i} <= {n} - 2; {i} = {i} + 1", "{t} {i} = {n} / 2; {n} > {i}; {i}++"),
    *("{t} {i} = 0; {i} < {n} && {i} < 3; ++{i}", "{t} {i} = 0; 2 * {i} < {n}; ++{i}"),
    *("short {i} = 0; {i} < {n} % 1000; ++{i}", "uint8_t {i} = 0; {i} < ({n} < 200 ? {n} : 200); ++{i}"),
)
_INNER_HEADERS = (
    *("{t} {i} = 0; {i} < {n} && {i} <= {o}; ++{i}", "{t} {i} = {o} + 1; {i} < {n}; ++{i}"),
    *("{t} {i} = {o}; {i} < {n}; ++{i}", "{t} {i} = {o}; {i} < {n} && {i} < {o} + 5; ++{i}"),
    *("int {i} = clamp((int){o} - 2, {n}); {i} < {n}; {i} += 2", "{t} {i} = {o} % 2; {i} < {n}; {i} += 2"),
)
_DATA_HEADERS = ("{t} {i} = 0; {i} < {n} && {i} < key[{o}]; ++{i}", "int {i} = key[{o}]; {i} < {n}; ++{i}")


class Region:
    """An `is_affine` one has no condition or subscript that analysis cannot decide, so any slot can be checked."""

    def __init__(self, draw, has_floats, is_affine):
        self._draw, self._is_affine = draw, is_affine
        self.depth = draw.choice([1, 2, 2, 2, 3, 3])
        self._oddness = draw.choice([0, 0.1, 0.2, 0.4])
        self._feedback = draw.choice([0, 0, 0.1, 0.4])
        """How often what the region writes is read."""
        integers = [name for name in RANGES if name != "_Bool"]
        self._types = draw.sample(integers, draw.choice([1, 1, 2, 4])) + [draw.choice(FLOATS)] * 4 * has_floats
        self.arrays, self.totals, self.loops = [], [], []
        self.lines, self._counters, self._locals, self._names = [], [], [], 0
        self._expressions = Expressions(draw, self._leaf, is_affine)
        nests = draw.choice([1, 1, 1, 2, 2, 3])
        if nests == 1:
            self._loop(self.depth)
        else:
            with self._block(""):
                for number in range(nests):
                    self._loop(draw.randint(1, self.depth) if number else self.depth)

    def _say(self, text):
        self.lines.append(text)

    @contextmanager
    def _block(self, head, *counters, tail=""):
        before = self._counters, self._locals
        self._counters, self._locals = [*self._counters, *counters], [*self._locals]
        self._say(f"{head} {{".strip())
        yield
        self._say(f"}}{tail}")
        self._counters, self._locals = before

    def _name(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def _loop(self, depth):
        draw, name, outer = self._draw, self._name("i"), self._counters
        spelt, limit = draw.choice(["int"] * 4 + list(_COUNTER_TYPES)), draw.choice("nmp")
        forms = _HEADERS
        if outer and draw.random() < 0.2:
            forms = _INNER_HEADERS + _DATA_HEADERS * (not self._is_affine)
        header = draw.choice(forms).format(t=spelt, i=name, n=limit, o=outer and draw.choice(outer).name)
        self.loops.append((name, len(outer)))
        counter_type = _COUNTER_TYPES.get(header.split()[0], "int32_t")
        with self._block(f"for ({header})", Counter(name, limit, counter_type)):
            if depth > 1 and draw.random() < 0.55:
                self._loop(depth - 1)
                return
            parts = [self._statement] * draw.choice([0, 1, 1, 2] if depth > 1 else [1, 1, 1, 2, 2, 3, 4])
            nests = [self._loop, self._loop, self._summing, self._summing, self._buffering]
            for _ in range(draw.choice([1, 1, 2]) * (depth > 1)):
                parts.insert(draw.randint(0, len(parts)), lambda: draw.choice(nests)(depth - 1))
            for part in parts:
                part()

    def _summing(self, depth):
        total = self._declare()
        self.totals.append(total)
        self._loop(depth)
        self.totals.remove(total)
        self._assign(self._element(writes=True), arithmetic("+", total, self._expressions.value(0)))

    def _buffering(self, _depth):
        """An array that is private to an iteration."""
        name, element_type, limit = self._name("row"), self._draw.choice(self._types), self._draw.choice("nmp")
        self._say(f"{element_type} {name}[side];")
        for is_filled in (False, True):
            at = self._name("i")
            with self._block(f"for (int {at} = 0; {at} < {limit}; ++{at})", Counter(at, limit, "int32_t")):
                if is_filled:
                    subscript = self._draw.choice([at, at, f"{limit} - 1 - {at}", f"{at} / 2"])
                    self._update(self._element(writes=True), Value.any(f"{name}[{subscript}]", element_type))
                else:
                    self._assign(Value.any(f"{name}[{at}]", element_type), self._expressions.value())

    def _statement(self, depth=2):
        forms = [*[self._store] * 5, *[self._accumulate] * 3, *[self._reduce] * 3, self._declare, self._declare]
        branching = [self._branch, self._branch, self._branch, self._search, self._jump, self._switch, self._while]
        form = self._draw.choice(forms + branching * (depth > 0 and not self._is_affine))
        form(depth - 1) if form in branching else form()

    def _store(self):
        self._assign(self._element(writes=True), self._expressions.value())

    def _accumulate(self):
        self._update(self._element(writes=True), self._expressions.value())

    def _reduce(self):
        self._update(self._total(), self._expressions.value())

    def _declare(self):
        variable = Value.any(self._name("t"), self._draw.choice(self._types))
        self._assign(variable, self._expressions.value(self._draw.randint(0, 2)), f"{variable.type} ")
        self._locals.append(variable)
        return variable

    def _assign(self, target, value, declaration=""):
        self._say(f"{declaration}{target.text} = {(value if target.is_float else integer(value)).text};")

    def _update(self, target, term):
        draw, x, term = self._draw, target.text, term if target.is_float else integer(term)
        operator = draw.choice("+++++-*<>?" + "^^|&" * (not target.is_float))
        if operator in "<>":
            term = cast(term, target.type)
            forms = ["{x} = {e} {o} {x} ? {e} : {x};", "if ({e} {o} {x}) {x} = {e};"]
            self._say(draw.choice(forms).format(x=x, e=term.text, o=operator))
        elif operator == "?":
            self._assign(target, arithmetic("+", arithmetic("*", target, Value("3", "int32_t", 3, 3)), term))
        else:
            wide = common(target, term)
            if operator in "+-*" and arithmetic(operator, target, term).type != wide:
                term = cast(term, f"u{wide}")
            forms = ["{x} {o}= {e};", "{x} {o}= {e};", "{x} = {x} {o} {e};", "{x} = {e} {o} {x};"]
            is_safe = not wide.startswith("int") or fits(wide, term.high - target.low, term.low - target.high)
            self._say(draw.choice(forms[: 3 + is_safe]).format(x=x, e=term.text, o=operator))

    def _test(self):
        draw = self._draw
        if draw.random() < 0.6:
            return self._expressions.condition()
        first, second = draw.choice(self._counters), draw.choice(self._counters)
        forms = ["{i} == {j}", "{i} > 1", "{i} + {j} < {n}", "({i} + {j}) % 2", "{i} + 1 == {n}", "{i} != 3", "m > n"]
        return draw.choice(forms).format(i=first.name, j=second.name, n=first.limit)

    def _branch(self, depth):
        for head in [f"if ({self._test()})", "else"][: self._draw.choice([1, 1, 2])]:
            with self._block(head):
                for _ in range(self._draw.choice([1, 1, 2])):
                    self._statement(depth)

    def _search(self, _depth):
        best, where = self._total(), self._total()
        value, relation = cast(self._expressions.value(1), best.type).text, self._draw.choice(["<", ">", "<=", ">="])
        at = self._draw.choice(self._counters).name
        self._say(f"if ({value} {relation} {best.text}) {best.text} = {value}, {where.text} = {at};")

    def _jump(self, _depth):
        self._say(
            f"if ({self._test()}) {self._draw.choice(['continue', 'continue', 'break'][: 1 + len(self._counters)])};"
        )

    def _switch(self, _depth):
        with self._block(f"switch ({integer(self._expressions.value(1)).text} & 3)"):
            for label in self._draw.sample(["case 0", "case 1", "case 3", "default"], 3):
                with self._block(f"{label}:", tail=self._draw.choice([" break;", " break;", ""])):
                    self._statement(0)

    def _while(self, _depth):
        left = self._name("left")
        self._say(f"int {left} = {integer(self._expressions.value(1)).text} & 3;")
        with self._block(f"while ({left}-- > 0)"):
            self._statement(0)

    def _total(self):
        """A variable that outlasts the innermost loop, as a rule."""
        if not self.totals or self._draw.random() < 0.2:
            self.totals.insert(0, Value.any(self._name("s"), self._draw.choice(self._types)))
            return self.totals[0]
        return self._draw.choice(self.totals + self.totals[-1:] * 4)

    def _element(self, writes):
        draw, is_input = self._draw, not writes and self._draw.random() >= self._feedback
        usual = max(len(self._counters), 1)
        rank = draw.choice([usual, usual, usual, max(usual - 1, 1), max(usual - 1, 1), draw.randint(1, self.depth)])
        known = [array for array in self.arrays if (array.is_input, array.rank) == (is_input, rank)]
        if not known or (len(self.arrays) < 8 and draw.random() < 0.4 and (writes or is_input)):
            name = self._name("in" if is_input else "out")
            known = [Array.drawn(draw, name, draw.choice(self._types), rank, is_input)]
            self.arrays += known
        oddness = self._oddness * (0.4 if writes else 1 if is_input else 2)
        return draw.choice(known).element(memory.subscripts(draw, rank, self._counters, oddness, self._is_affine))

    def _leaf(self):
        draw, chance = self._draw, self._draw.random()
        if chance < 0.08 and self._counters:
            counter = draw.choice(self._counters)
            return Value(counter.name, counter.type, 0, LONGEST)
        if chance < 0.3 and self._locals:
            return draw.choice(self._locals)
        if chance < 0.3 + self._feedback / 3 and self.totals and self._feedback:
            return draw.choice(self.totals)
        return self._element(writes=False)
