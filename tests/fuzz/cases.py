"""A seed's program, from any of the generators, and the setup in which it is tried."""

import random
import re
import tempfile
from dataclasses import dataclass

from tests.fusion import random_pipelines
from tests.fuzz import mixtures
from tests.fuzz.setups import SETUPS
from tests.lowering import random_pixels
from tests.properties import programs
from tests.properties.choices import Choices
from tests.restructuring import random_regions, random_rows, random_scans
from tests.toolchain import need, run

_HEADING = re.compile(r"/\* setup: (\S+) ?(.*) \*/\n")


@dataclass(frozen=True)
class Case:
    text: str
    setup: str
    flags: tuple[str, ...] = ()

    def __str__(self):
        """As a file, which `parse` reads."""
        return f"/* setup: {' '.join([self.setup, *self.flags])} */\n{self.text}"

    @staticmethod
    def parse(content):
        heading = _HEADING.match(content)
        return Case(content[heading.end() :], heading[1], tuple(heading[2].split()))


def _nest(seed):
    draw = random.Random(seed)
    program = programs.program(Choices(draw.randrange), scheduled=draw.random() < 0.5)
    return program.text, program.exact


def _region(seed):
    return random_regions.program(random.Random(f"kind {seed}").choice(list(random_regions.FAMILIES)), seed, 1), False


FAMILIES = {
    "mixtures": (60, mixtures.program),
    "nests": (16, _nest),
    "regions": (6, _region),
    "pipelines": (6, lambda seed: (random_pipelines.program(seed, 1), False)),
    "scans": (5, lambda seed: (random_scans.program(seed, 1), False)),
    "pixels": (4, lambda seed: (random_pixels.program(seed, 1), False)),
    "rows": (3, lambda seed: (random_rows.program(seed, 1), False)),
}
"""Each with its share of the seeds. A generator gives a text, and whether that needs `--mdh-exact`."""


def case(seed, families=FAMILIES, setups=SETUPS):
    """Returns its family too."""
    draw = random.Random(f"case {seed}")
    [family] = draw.choices(list(families), [FAMILIES[name][0] for name in families])
    text, exact = FAMILIES[family][1](seed)
    suitable = [name for name in setups if "INTERPRETED" in text or "-DINTERPRETED" not in SETUPS[name].flags]
    [setup] = draw.choices(suitable, [SETUPS[name].share for name in suitable])
    is_for_the_cpu = not any(flag.startswith("--mdh-target") for flag in SETUPS[setup].flags)
    if family == "mixtures" and draw.random() < 0.05 and is_for_the_cpu:
        return family, Case(re.sub("#pragma mdh.*", "", text), setup, ("--mdh-auto", "-ffp-contract=off"))
    return family, Case(text, setup, ("--mdh-exact", "-ffp-contract=off") * exact)


def csmith_case(seed, mode):
    """Few of Csmith's nests gain, so `auto` tries the front end alone. In `marked`, each loop gets a directive."""
    options = ["--no-volatiles", "--max-funcs", "4"] if mode == "marked" else []
    with tempfile.TemporaryDirectory() as folder:
        text = run([need("csmith"), "--seed", seed, *options], folder).succeeded().stdout
    setup, headers = "clang" if seed % 4 == 3 else "gcc", "-I/usr/include/csmith"
    if mode == "marked":
        return "csmith", Case(re.sub(r"(?m)^(?= *for \()", "#pragma mdh\n", text), setup, (headers,))
    return "csmith", Case(text, setup, ("--mdh-auto", headers))
