"""Random arrays: their element types, subscripts and layouts."""

from dataclasses import dataclass, replace

FLOATS = ("float", "double")
WRAPPING = ("uint32_t", "uint64_t")
INTEGERS = ("int32_t", "int64_t", *WRAPPING, "int16_t", "uint16_t", "int8_t", "uint8_t")
KEYS = 11
"""The values of an index array are below this."""


@dataclass(frozen=True)
class Dimension:
    subscript: str
    extent: str
    loops: tuple = ()
    test: str = ""
    """What must hold for the subscript to be within the extent."""
    keys: "Array | None" = None

    @staticmethod
    def along(loop):
        return Dimension(loop.name, loop.size, (loop,))

    def with_halo(self):
        """With room for the subscript to be shifted by up to 2."""
        return replace(self, extent=f"{self.extent} + 2")


@dataclass(frozen=True)
class Array:
    name: str
    type: str
    dimensions: tuple
    layout: str
    magnitude: int
    """No element starts further from 0."""

    @property
    def loops(self):
        return [loop for dimension in self.dimensions for loop in dimension.loops]

    def element(self, shifts=None):
        """With `shifts`, a neighbour in an array that has a halo."""
        subscripts = [dimension.subscript for dimension in self.dimensions]
        if shifts:
            subscripts = [
                f"{text} + {shift}" if shift else text for text, shift in zip(subscripts, shifts, strict=True)
            ]
        if self.layout == "flat":
            flat = subscripts[0]
            for text, dimension in zip(subscripts[1:], self.dimensions[1:], strict=True):
                flat = f"{_grouped(flat)} * {_grouped(dimension.extent)} + {_grouped(text)}"
            subscripts = [flat]
        elif self._strides:
            factors = [f" * {name}" for name in self._strides]
            subscripts = [" + ".join(_grouped(t) + f for t, f in zip(subscripts, [*factors, ""], strict=False))]
        return self.name + "".join(f"[{text}]" for text in subscripts) + ".second" * (self.layout == "structs")

    def parameters(self, qualifier):
        extents = "".join(f"[{dimension.extent}]" for dimension in self.dimensions)
        declaration = {
            "declared": f"{qualifier}{self.type} {self.name}{extents}",
            "structs": f"{qualifier}struct pair_of_{self.type} {self.name}{extents}",
            "rows": f"{qualifier}{self.type} **{self.name}",
        }.get(self.layout, f"{qualifier}{self.type} *{self.name}")
        return [declaration, *(f"int {name}" for name in self._strides)]

    def set_up(self, filling):
        """Statements for a run, which define what `arguments` names."""
        extents = [f"at_least_0({dimension.extent})" for dimension in self.dimensions]
        count, lines = "2" if self.layout == "structs" else "1", []
        for position in reversed(range(len(extents))):
            if position < len(self._strides):
                lines.append(f"int {self._strides[position]} = {count} + gap();")
                count = self._strides[position]
            count = extents[position] if count == "1" else f"{count} * {extents[position]}"
        return [*lines, f"ARRAY({self.type}, {self.name}, {count}, {self.magnitude}, {filling});"]

    def arguments(self):
        if self.layout == "rows":
            height, width = (dimension.extent for dimension in self.dimensions)
            return [f"rows_of({self.name}, {height}, ({width}) * sizeof *{self.name})"]
        return [f"(void *){self.name}", *self._strides]

    @property
    def _strides(self):
        count = {"padded": len(self.dimensions) - 1, "strided": len(self.dimensions)}.get(self.layout, 0)
        return [f"{self.name}_stride{position}" for position in range(count)]


def _grouped(text):
    return f"({text})" if " " in text else text


def draw_array(choose, name, element_type, dimensions, magnitude):
    dimensions = tuple(dimensions) or (Dimension("0", "1"),)
    layouts = ["declared"] * 4 + ["flat", "flat", "padded", "padded", "strided", "structs"]
    layout = choose.pick(*layouts, *["rows"] * (len(dimensions) == 2))
    return Array(name, element_type, dimensions, layout, magnitude)


def draw_read_dimensions(choose, name, loops):
    """Subscripts that use each loop once."""
    pending, dimensions = list(choose.shuffled(loops) if choose.one_in(2) else loops), []
    while pending:
        loop = pending.pop(0)
        if pending and choose.one_in(5):
            dimensions.append(_window(choose, loop, pending.pop()))
        elif choose.one_in(30):
            dimensions.append(keyed(f"{name}_key{len(dimensions)}", loop))
        else:
            dimensions.append(_single(choose, loop))
    return dimensions


def keyed(name, loop):
    keys = Array(name, "int32_t", (Dimension.along(loop),), "declared", KEYS - 1)
    return Dimension(keys.element(), str(KEYS), keys=keys)


def _single(choose, loop):
    i, n = loop.name, loop.size
    subscript, extent = choose.pick(
        *[(i, n)] * 20,
        (f"{i} + 1", f"{n} + 1"),
        (f"2 * {i}", f"2 * {n} - 1"),
        (f"3 * {i} + 1", f"3 * {n} - 1"),
        (f"{n} - 1 - {i}", n),
        (f"{i} / 2", f"({n} + 1) / 2"),
        (f"{i} % 3", "3"),
    )
    return Dimension(subscript, extent, (loop,))


def _window(choose, wide, narrow):
    i, k, n, m = wide.name, narrow.name, wide.size, narrow.size
    subscript, extent, test = choose.pick(
        *[(f"{i} + {k}", f"{n} + {m} - 1", "")] * 2,
        (f"2 * {i} + {k}", f"2 * {n} + {m} - 2", ""),
        (f"{i} + {m} - 1 - {k}", f"{n} + {m} - 1", ""),
        (f"{i} + {k} - 1", n, f"{i} + {k} >= 1 && {i} + {k} - 1 < {n}"),
    )
    return Dimension(subscript, extent, (wide, narrow), test)


def draw_written_dimensions(choose, loops):
    """Subscripts that give each iteration an element of its own."""
    dimensions = []
    for loop in choose.shuffled(loops) if choose.one_in(3) else loops:
        i, n = loop.name, loop.size
        subscript, extent = choose.pick(*[(i, n)] * 14, (f"2 * {i} + 1", f"2 * {n}"), (f"{n} - 1 - {i}", n))
        dimensions.append(Dimension(subscript, extent, (loop,)))
    return dimensions
