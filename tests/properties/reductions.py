"""Random reductions: each operator, in the ways in which people write it."""

from dataclasses import dataclass

from tests.properties.arrays import FLOATS, WRAPPING

HELPERS = """\
typedef struct { uint32_t factor, offset; } Affine;
typedef struct { T value; int where; } Best;
static Affine compose(Affine f, Affine g) { return (Affine){f.factor * g.factor, f.offset * g.factor + g.offset}; }
static Best better(Best a, Best b) { return b.value > a.value ? b : a; }
static T last_set(T a, T b) { return b != 0 ? b : a; }"""


@dataclass(frozen=True)
class Reduction:
    """Its texts have holes: `{x}` for the accumulator, `{e}` for the term and `{k}` for a counter."""

    operator: str
    update: str
    start: str = "0"
    commutes: bool = True
    declaration: str = "T {x} = {start};"
    results: tuple[str, ...] = ("{x}",)


def draw_plain(choose, element_type):
    """A reduction that gives a value no larger than the sum of its terms."""
    if not choose.one_in(3):
        return Reduction("+", choose.pick("{x} += {e};", "{x} += {e};", "{x} = {e} + {x};", "{x} -= {e};"))
    operator, beats = choose.pick(("max", ">"), ("min", "<"))
    updates = [
        f"{{{{ T v = {{e}}; if (v {beats} {{x}}) {{x}} = v; }}}}",
        f"{{{{ T v = {{e}}; {{x}} = v {beats} {{x}} ? v : {{x}}; }}}}",
        f"{{{{ T v = {{e}}; {{x}} = {{x}} {beats}= v ? {{x}} : v; }}}}",
    ]
    if element_type in FLOATS:
        updates.append(f"{{x}} = f{operator}{'f' * (element_type == 'float')}({{x}}, {{e}});")
    # Of two floats that compare equal, such as 0 and -0, the serial code keeps a particular one.
    return Reduction(operator, choose.pick(*updates), choose.pick("0", "-100", "100"), element_type not in FLOATS)


def draw_reduction(choose, element_type, into_scalar):
    kind = choose.pick(*["plain"] * 6, "other", "other", *["compound"] * 2 * into_scalar)
    if kind == "plain":
        return draw_plain(choose, element_type)
    return _other(choose, element_type) if kind == "other" else _compound(choose, element_type)


def _other(choose, element_type):
    factor = "(T){e} | 1" if element_type in WRAPPING else "{e} > 0 ? 1 : -1"
    options = [
        Reduction("*", f"{{x}} *= {factor};", "1"),
        Reduction("last_set", "{x} = last_set({x}, {e} == 2 ? (T)({k} % 100) : 0);", commutes=False),
    ]
    if element_type not in FLOATS:
        options += [
            Reduction("^", "{x} ^= {e};"),
            Reduction("|", "{x} |= ({e} == 2) << {k} % 7;"),
            Reduction("&", "{x} &= ~(({e} == 2) << {k} % 7);", "-1"),
            Reduction("||", "{x} = {x} || {e} == 2;"),
            Reduction("&&", "{x} = {x} && {e} != 2;", "1"),
        ]
    return choose.pick(*options)


def _compound(choose, element_type):
    """Its accumulator has several parts."""
    operator, beats = choose.pick(("max", ">"), ("max", ">="), ("min", "<"), ("min", "<="))
    search = Reduction(
        operator,
        f"{{{{ T v = {{e}}; if (v {beats} {{x}}) {{x}} = v, {{x}}_at = {{k}}; }}}}",
        choose.pick("0", "100"),
        False,
        "T {x} = {start}; int {x}_at = -1;",
        ("{x}", "(T){x}_at"),
    )
    best = Reduction(
        "better",
        "{x} = better({x}, (Best){{{e}, {k}}});",
        "{0, -1}",
        False,
        "Best {x} = {start};",
        ("{x}.value", "(T){x}.where"),
    )
    composition = Reduction(
        "compose",
        "{x} = compose({x}, (Affine){{2 * (uint32_t){k} + 3, {e}}});",
        "{3, 5}",
        False,
        "Affine {x} = {start};",
        ("(T){x}.factor", "(T){x}.offset"),
    )
    return choose.pick(search, best, *[composition] * (element_type not in FLOATS))
