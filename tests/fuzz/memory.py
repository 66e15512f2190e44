"""The arrays of a mixed program. Each dimension has `side` elements: four more than any counter's limit."""

from dataclasses import dataclass

from tests.fuzz.values import FLOATS, RANGES, Value

_SMALL = 100
"""No input that is never overwritten is further from zero."""
_NEAR = ("{i} + 1", "{i} + 3", "{i} + 1", "{i} + 3", "{i}", "{i} + 4")
_AFFINE = ("{n} + 1 - {i}", "{i} / 2 + 2", "({i} + {j}) / 2", "2", "{i} % 3", "{i} - {i} % 2 + 2")
_IRREGULAR = (
    *["key[{i}]"] * 3,
    *("key[key[{i}]]", "({i} + 1) % {n}", "clamp((int){i} - 1, {n})", "clamp((int){i} + 2, {n})", "({i} & 7) % side"),
    *("(size_t){i} * 5 % side", "({i} > {j} ? {i} - {j} : {j} - {i})"),
)


@dataclass(frozen=True)
class Counter:
    name: str
    limit: str
    """It stays from 0 to below this parameter."""
    type: str


@dataclass(frozen=True)
class Array:
    name: str
    type: str
    rank: int
    layout: str
    is_input: bool

    @staticmethod
    def drawn(draw, name, element_type, rank, is_input):
        layout = draw.choice([*["declared"] * 4, "flat", "flat", "struct", *["rows"] * (rank == 2)])
        return Array(name, element_type, rank, layout, is_input)

    def element(self, subscripts):
        if self.layout == "flat":
            flat = subscripts[0]
            for subscript in subscripts[1:]:
                flat = f"({flat}) * pitch + ({subscript})"
            subscripts = [flat]
        text = self.name + "".join(f"[{each}]" for each in subscripts) + ".second" * (self.layout == "struct")
        low, high = RANGES.get(self.type, (0, 0))
        return Value(text, self.type, max(low, -_SMALL), _SMALL) if self.is_input else Value(text, self.type, low, high)

    @property
    def parameter(self):
        element = "const " * self.is_input + (f"struct pair_of_{self.type}" if self.layout == "struct" else self.type)
        shape = {"flat": "*{}", "rows": "**{}"}.get(self.layout, "{}[side]" + "[pitch]" * (self.rank - 1))
        return f"{element} {shape.format(self.name)}"

    @property
    def set_up(self):
        count = " * ".join(["2"] * (self.layout == "struct") + ["side"] + ["pitch"] * (self.rank - 1))
        filling = "FRACTIONS" if self.type in FLOATS else "WHOLE"
        return f"ARRAY({self.type}, {self.name}, {count}, {_SMALL if self.is_input else 30000}, {filling});"

    @property
    def argument(self):
        name = self.name
        return f"rows_of({name}, side, pitch * sizeof *{name})" if self.layout == "rows" else f"(void *){name}"


def subscripts(draw, rank, counters, oddness, is_affine):
    """Mostly the innermost counters in their order, as in real code. `oddness` is the chance of anything else."""
    if not counters:
        return [str(draw.randrange(4)) for _ in range(rank)]
    chosen = counters[-rank:]
    if draw.random() < 0.35:
        chosen = [counters[at] for at in sorted(draw.sample(range(len(counters)), len(chosen)))]
    chosen = [draw.choice([None, *counters]) for _ in range(rank - len(chosen))] + chosen
    if draw.random() < oddness / 2:
        draw.shuffle(chosen)

    def subscript(counter):
        forms = ["{i} + 2"]
        if draw.random() < oddness:
            forms = draw.choice([_NEAR, _NEAR, _AFFINE, _AFFINE if is_affine else _IRREGULAR])
        return draw.choice(forms).format(i=counter.name, n=counter.limit, j=draw.choice(counters).name)

    return [subscript(counter) if counter else str(draw.randrange(4)) for counter in chosen]
