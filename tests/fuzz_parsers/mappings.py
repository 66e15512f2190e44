"""A device's section of a schedule, from its text to the kernels' mappings, and back through their spelling."""

from functools import cache

from mdhcc.frontend.syntax.directives import parse_schedule
from mdhcc.polyhedral.commands.sections import on_device
from mdhcc.polyhedral.gpu.mapping import spell
from mdhcc.polyhedral.gpu.offloaded import kernels_of
from mdhcc.polyhedral.gpu.scripts import steer
from mdhcc.polyhedral.gpu.syntax import USAGE
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.expressions import TRUE
from tests.devices.regions import DEVICES, pasted_back, placed
from tests.fuzz_parsers.clauses import WORDS, check_spelling, region_and_text
from tests.fuzz_parsers.harness import Harness, words

_placed = cache(placed)


def check(data):
    region, text = region_and_text(data[1:])
    device = [*DEVICES.values()][data[0] % len(DEVICES) if data else 0]
    try:
        check_spelling(text)
        commands = on_device(parse_schedule(f"on({device.language}); {text}"), device)
        steered = steer(_placed(region, device), [(TRUE, commands)], device, region)
    except SourceError as error:
        assert error.message
        return
    versions = [kernel.versions[0] for kernel in kernels_of(steered)]
    again = pasted_back(kernels_of(_placed(region, device)), [versions], device, region)
    assert again == [[version.mapping] for version in versions], "; ".join(map(spell, versions))


HARNESS = Harness(
    check,
    seeds=[
        b"20cut(j, lanes:8, run:2); cut(i, warps:2, lanes:4); local(A, B, k:(8), stages:3); layout(A, k); unroll(2)",
        b"30cut(i, run:4); vectorize(j)",
        b"50cut(j, lanes:32); split(k, groups:8, least:256); occupancy(2)",
        b"60cut(j, copies:4, lanes:4, run:2); cut(i, warps:4, copies:2, lanes:8); local(A, B, k:16); tensor(warp)",
        b"41kernel(2); cut(j); kernel(1); serial()",
        b"22cut(k*l, lanes:32); team(256)",
    ],
    words=[*WORDS, *words(*(f"{name}(" for name in USAGE), "warps: copies: lanes: run: groups: least: stages: warp")],
    watched=tuple(f"mdhcc.polyhedral.gpu.{name}" for name in ("syntax", "scripts", "commands", "legality", "mapping")),
)
