"""A schedule for the CPU, from its text to the plans, and back through the report's transcript."""

from mdhcc.polyhedral.machine import AVX2
from mdhcc.polyhedral.model.diagnostics import LocatedError
from mdhcc.polyhedral.strategies.planning import plan
from mdhcc.polyhedral.strategies.restructure import _KNOWN, restructure
from mdhcc.polyhedral.strategies.transcript import transcript
from mdhcc.variants import with_schedule
from tests.fuzz_parsers.clauses import WORDS, check_spelling, region_and_text
from tests.fuzz_parsers.harness import Harness, words


def check(data):
    region, text = region_and_text(data)
    try:
        check_spelling(text)
        printed = _transcript(region, f"only(); {text}")  # the default rewriting would take most of the time
    except LocatedError as error:
        assert error.message
        return
    assert _transcript(region, printed) == printed


def _transcript(region, text):
    scop = with_schedule(region, text)
    final, steps = restructure(scop, AVX2)
    return transcript(scop, steps, {AVX2: plan(final, AVX2, None)})


HARNESS = Harness(
    check,
    seeds=[
        b"0order(k:256, i:4, j:16, k, i, j); parallel(i); vectorize(j); unroll(i:4); pack(B:k:256); layout(B, j, k)",
        b"0when(i*j <= 4096 || k < 8); serial(i); when(); tile(i:8, j:8); grain(100); prefetch(A:k:8); isolate(j)",
        b"0on(avx2); interchange(j, k); split(i:4); on(cuda); unroll(4)",
        b"0affine(i: i + j, j: j); reverse(i); skew(i, j:1)",
        b"1shift(j:1); diamond(k)",
        b"2fuse(i, k); inline(B)",
    ],
    words=[*WORDS, *words(*(f"{name}(" for name in _KNOWN), "spread( avx2 neon cuda")],
    watched=(
        "mdhcc.frontend.syntax",
        "mdhcc.polyhedral.commands",
        "mdhcc.polyhedral.fusion.placements",
        "mdhcc.polyhedral.restructuring.commands",
        "mdhcc.polyhedral.strategies.restructure",
    ),
    findings=[b"0affine(i: :, j)"],
)
