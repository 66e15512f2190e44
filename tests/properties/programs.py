"""Whole programs: a random nest under a directive, and a `main` that runs it at many sizes."""

from dataclasses import dataclass

from hypothesis import strategies

from tests.properties.arrays import FLOATS, WRAPPING
from tests.properties.choices import Choices
from tests.properties.loops import MOST_ELEMENTS, draw_sizes, parameters
from tests.properties.nests import draw_nest
from tests.properties.reductions import HELPERS
from tests.properties.schedules import draw_schedule
from tests.properties.terms import capacity


@dataclass(frozen=True, repr=False)
class Program:
    text: str
    exact: bool
    """Its floats round, so only `--mdh-exact` gives the host compiler's results."""
    schedule_may_be_illegal: bool

    def __repr__(self):
        return f"/* exact: {self.exact} */\n{self.text}"


@strategies.composite
def programs(draw, scheduled):
    return program(Choices.of_hypothesis(draw), scheduled)


def program(choose, scheduled):
    nest = draw_nest(choose)
    exact = nest.type in FLOATS and choose.one_in(4)
    directive = "#pragma mdh" + _slots(choose, nest) + (f" schedule({draw_schedule(choose, nest)})" * scheduled)
    keys = [d.keys for array in nest.terms.inputs + nest.outputs for d in array.dimensions if d.keys]
    filling = choose.pick("FRACTIONS", "FRACTIONS_AND_NANS") if exact else "WHOLE"
    fillings = dict.fromkeys(keys, "NATURAL") | dict.fromkeys(nest.terms.inputs + nest.outputs, filling)
    parts = [_kernel(nest, directive, list(fillings)), _run(nest, fillings), _main(choose, nest, list(fillings))]
    helpers = [line for line in HELPERS.split("\n") if _is_used(line, parts[0])]
    text = "\n\n".join(["\n".join(['#include "driver.h"', f"typedef {nest.type} T;", *helpers]), *parts]) + "\n"
    return Program(text, exact, scheduled and (exact or bool(keys) or not nest.permutable))


def _is_used(helper, kernel):
    return any(name in helper and name in kernel for name in ("Affine", "Best", "last_set"))


def _slots(choose, nest):
    if nest.slots is None or choose.one_in(4):
        return ""
    return f" ( {', '.join('; '.join(slot) for slot in nest.slots.values())} )"


def _function(heading, lines):
    return "\n".join([heading, "{", *(line if line.startswith("#") else f"    {line}" for line in lines), "}"])


def _kernel(nest, directive, arrays):
    declared = [f"int {name}" for name in parameters(nest.loops)] + ["T scale"]
    declared += [text for array in arrays for text in array.parameters("" if array in nest.outputs else "const ")]
    return _function(f"void kernel({', '.join(declared)})", nest.lines(directive))


def _run(nest, fillings):
    sizes = parameters(nest.loops)
    lines = [f"int {name} = sizes[{position}];" for position, name in enumerate(sizes)]
    lines += [line for array, filling in fillings.items() for line in array.set_up(filling)]
    if twins := _may_overlap(nest, fillings):
        lines.append(f"SOMETIMES_OVERLAP({twins[0].name}, {nest.outputs[0].name});")
    arguments = [*sizes, "3", *(text for array in fillings for text in array.arguments())]
    lines.append(f"kernel({', '.join(arguments)});")
    lines += [f"DIGEST({array.name});" for array in nest.outputs]
    return _function("static void run(const int *sizes)", lines)


def _may_overlap(nest, arrays):
    """The inputs that may share memory with an output: results that feed back must wrap, and be bounded in place."""
    trusted = any(array.layout == "rows" or any(d.keys for d in array.dimensions) for array in arrays)
    return [] if trusted else [array for array in nest.terms.inputs if array.type == nest.type in WRAPPING]


def _main(choose, nest, arrays):
    limits = [(array.loops, MOST_ELEMENTS) for array in arrays]
    limits.append((nest.reducing, capacity(nest.type) // nest.largest_term))
    rows = ", ".join(f"{{{', '.join(map(str, sizes or [0]))}}}" for sizes in draw_sizes(choose, nest.loops, limits))
    return f"static const int runs[][{len(parameters(nest.loops)) or 1}] = {{{rows}}};\nMAIN(runs)"
