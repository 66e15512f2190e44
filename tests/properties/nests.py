"""Random loop nests, of four shapes: maps, recurrences, and reductions into elements or into scalars."""

from collections import defaultdict

from tests.properties.arrays import FLOATS, INTEGERS, WRAPPING, draw_array, draw_written_dimensions, keyed
from tests.properties.loops import draw_loops
from tests.properties.reductions import draw_plain, draw_reduction
from tests.properties.terms import Term, Terms


class Nest:
    def __init__(self, choose, roles, types=(*FLOATS * 5, "int32_t", *INTEGERS)):
        self.choose, self.type = choose, choose.pick(*types)
        self.loops = draw_loops(choose, roles)
        self.free = [loop for loop in self.loops if not loop.reduces]
        self.reducing = [loop for loop in self.loops if loop.reduces]
        self.terms = Terms(choose, self.type)
        self.outputs = []
        self.slots = {loop: [] for loop in self.loops}
        """None if the loops have no slots that are true."""
        self.before, self.after = defaultdict(list), defaultdict(list)
        """The statements around each loop, by its depth. The body comes before a loop beyond the last."""
        self.largest_term = 1
        self.permutable = not any(loop.triangular for loop in self.loops)
        """Whether the loops may surely run in any order."""

    def new_output(self, dimensions=None):
        dimensions = draw_written_dimensions(self.choose, self.free) if dimensions is None else dimensions
        name = f"out{len(self.outputs)}"
        self.outputs.append(draw_array(self.choose, name, self.type, dimensions, self.terms.magnitude))
        return self.outputs[-1]

    def reduce(self, reduction, target, term, loops):
        """The statement that updates the target over these loops."""
        for loop in loops:
            self.slots[loop].append(f"{reduction.operator}:{target}")
        self.largest_term = max(self.largest_term, term.bound)
        self.permutable &= reduction.commutes
        return reduction.update.format(x=target, e=f"({term.text})", k=loops[-1].name)

    def set_body(self, statements):
        """Put the statements innermost, under the tests that their subscripts need and maybe another."""
        tests = [self.terms.condition(self.loops)] if self.choose.one_in(4) else []
        condition = " && ".join(f"({test})" for test in [*self.terms.take_tests(), *tests])
        if condition and self.choose.one_in(3):
            statements = [f"if (!({condition})) continue;", *statements]
        elif condition:
            statements = [f"if ({condition}) {{", *(f"    {statement}" for statement in statements), "}"]
        self.before[len(self.loops)] = statements

    def lines(self, directive, depth=0):
        if depth == len(self.loops):
            return self.before[depth]
        inside = [f"    {line}" for line in self.lines(directive, depth + 1)]
        loop = [f"{self.loops[depth].header} {{", *inside, "}"]
        return [*self.before[depth], *[directive] * (depth == 0), *loop, *self.after[depth]]


def draw_nest(choose):
    return choose.pick(_into_elements, _into_scalars, _into_elements, _into_scalars, _map, _recurrence)(choose)


def _roles(choose):
    return [False] * choose.pick(1, 0, 1, 2, 2, 2, 2, 3, 4) + [True] * choose.pick(1, 1, 1, 2, 2, 3)


def _map(choose):
    nest = Nest(choose, [False] * choose.pick(1, 2, 2, 3, 4))
    statements = []
    for _ in range(choose.pick(1, 1, 2)):
        assignment = choose.pick("=", "=", "+=")
        statements.append(f"{nest.new_output().element()} {assignment} {nest.terms.draw(nest.loops).text};")
    nest.set_body(statements)
    return nest


def _recurrence(choose):
    """Each element depends on its neighbours, in a type that wraps around. One loop may count time steps."""
    nest = Nest(choose, [False] * choose.pick(1, 2, 2, 3, 3), WRAPPING)
    spatial = nest.loops[1:] if len(nest.loops) > 1 and choose.one_in(3) else nest.loops
    grid = nest.new_output([dimension.with_halo() for dimension in draw_written_dimensions(choose, spatial)])
    first, second = (grid.element([choose.pick(1, 1, 0, 2) for _ in spatial]) for _ in range(2))
    term = nest.terms.draw(nest.loops).text
    nest.set_body([f"{grid.element([1] * len(spatial))} = 3 * {first} + 2 * {second} + {term};"])
    nest.slots, nest.permutable = None, False
    return nest


def _into_elements(choose):
    roles = _roles(choose)
    interleaved = choose.one_in(2)
    nest = Nest(choose, choose.shuffled(roles) if interleaved else roles)
    statements = []
    for number in range(choose.pick(1, 1, 1, 2)):
        dimensions = draw_written_dimensions(choose, nest.free)
        scatters = choose.one_in(12)
        if scatters:
            dimensions.append(keyed(f"out{number}_key", choose.pick(*nest.reducing)))
        target = nest.new_output(dimensions).element()
        reduction = draw_reduction(choose, nest.type, into_scalar=False)
        if not (interleaved or scatters) and choose.one_in(2):
            nest.before[len(nest.free)].append(f"{target} = {reduction.start};")
        statements.append(nest.reduce(reduction, target, nest.terms.draw(nest.loops), nest.reducing))
    nest.set_body(statements)
    return nest


def _into_scalars(choose):
    nest = Nest(choose, _roles(choose))
    if len(nest.reducing) > 1 and choose.one_in(3):
        _in_two_stages(nest)
    else:
        names = ["s", "t"][: choose.pick(1, 1, 1, 2)]
        nest.set_body([_accumulate(nest, name, nest.terms.draw(nest.loops), nest.reducing) for name in names])
    return nest


def _in_two_stages(nest):
    """The terms of one reduction are the results of another, as in a search for the least distance."""
    outer, inner = nest.reducing[:1], nest.reducing[1:]
    depth, reduction = nest.loops.index(inner[0]), draw_plain(nest.choose, nest.type)
    nest.before[depth].append(f"T part = {reduction.start};")
    term = nest.terms.draw(nest.loops)
    nest.set_body([nest.reduce(reduction, "part", term, inner)])
    nest.after[depth].append(_accumulate(nest, "s", Term("part", term.bound + 100), outer))
    nest.permutable = False


def _accumulate(nest, name, term, loops):
    """Declare a scalar before the loops and store it after them. Return its update."""
    depth, reduction = len(nest.free), draw_reduction(nest.choose, nest.type, into_scalar=True)
    targets = [nest.new_output().element() for _ in reduction.results]
    start, store = reduction.start, "{out} = {x};"
    if len(targets) == 1:
        start = nest.choose.pick(start, start, targets[0])
        store = nest.choose.pick(store, store, "{out} += {x};", "{out} = {x} > 0 ? {x} : scale;")
    nest.before[depth].append(reduction.declaration.format(x=name, start=start))
    for target, result in zip(targets, reduction.results, strict=True):
        nest.after[depth].append(store.format(out=target, x=result.format(x=name)))
    return nest.reduce(reduction, name, term, loops)
