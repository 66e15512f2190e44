"""What the defaults add to a clause, its versions and sections, and the commands for a whole region."""

import pytest

from mdhcc.polyhedral.analysis.analyse import analyse
from mdhcc.polyhedral.machine import AVX2, SSE2
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.strategies.transcript import transcript
from mdhcc.variants import scheduled
from tests.analysis.regions import modelled

I, J, K = (f"for (int {c} = 1; {c} < {size}; {c}++)" for c, size in zip("ijk", "mnp", strict=True))  # noqa: E741
PRODUCT = f"{I} {J} {K} C[i][j] += A[i][k] * B[k][j];"
COPY = f"{I} {J} A[i][j] = B[i][j];"
WAVE = f"{I} {J} A[i][j] = A[i - 1][j + 1] + 1;"
STEPS = f"{K} {{ {I} y[i] = x[i - 1] + x[i + 1]; {I} x[i] = y[i - 1] + y[i + 1]; }}"
BLUR = (
    f"{{ for (int i = 0; i <= m; i++) {J} B[i][j] = A[i][j - 1] * A[i][j] * A[i][j + 1] / 3;"
    f" {I} {J} C[i][j] = B[i - 1][j] + B[i][j] + B[i + 1][j]; }}"
)
EDGED = f"{I} {J} for (int k = 0; k < 3; k++) if (j + k <= n) C[i][j] += x[j + k] * B[i][k];"


def _variant(code, commands, machines=(AVX2,)):
    clauses = "temp(B) " * (code == BLUR) + f"schedule({commands})" * bool(commands)
    return scheduled(analyse(modelled(code, clauses)), dict.fromkeys(machines, 400))


def _schedules(code, commands):
    return [version.schedule for plan in _variant(code, commands).plans[AVX2] for version in plan.versions]


def _text(*arguments):
    variant = _variant(*arguments)
    return transcript(variant.scop, variant.steps, variant.plans).removeprefix("only(); ")


def test_what_the_commands_say_holds_in_every_version_and_the_rest_is_added():
    found = _schedules(PRODUCT, "tile(i:48, j:64)")
    assert {tuple(level.tile for level in each.levels) for each in found} == {(48, 64, None, None, None)}
    assert any(each.parallel and each.vector and each.unrolled for each in found)

    found = _schedules(PRODUCT, "vectorize(j); serial(i)")
    assert all(each.vector == "j" and not each.parallel for each in found)
    assert any(each.unrolled and len(each.levels) > 3 for each in found)


def test_only_what_is_legal_is_added():
    assert {(each.vector, each.parallel) for each in _schedules(WAVE, "tile(i:4)")} - {(None, ())} == {("j", ())}
    assert _text(f"{I} {J} A[i][j] = A[i - 1][j] + A[i][j - 1];", "tile(i:4, j:4)") == "order(i:4, j:4, i, j)"


@pytest.mark.parametrize(
    ("code", "commands", "whole"),
    [
        (PRODUCT, "order(i, k, j)", "order(i, k, j)"),
        (PRODUCT, "serial()", "order(i, j, k)"),
        (COPY, "order(i, j); parallel(i); grain(500)", "order(i, j); parallel(i); grain(500)"),
        (COPY, "order(i); bare()", "order(i); bare()"),
        (
            COPY,
            "when(i*j < 2*(8 + 1)); order(j, i); when(); order(i, j)",
            "when(i*j < 18); order(j, i); when(); order(i, j)",
        ),
        (COPY, "on(sse2); order(j, i); on(neon, avx2); order(i, j); on(cuda); cut(i)", "order(i, j); on(cuda); cut(i)"),
    ],
)
def test_an_order_gets_nothing_more(code, commands, whole):
    assert _text(code, commands) == whole


def test_the_loops_around_and_inside_an_order_are_left_to_the_default():
    assert "vectorize(j)" in _text(COPY, "order(i)")
    assert "parallel(i)" in _text(PRODUCT, "order(k, j); vectorize(j)")


def test_the_sizes_that_no_version_takes_get_the_default():
    first, *rest = _schedules(COPY, "when(j <= 4); order(j, i)")
    assert first.levels[0].loop == "j" and any(each.vector == "j" for each in rest)


def test_each_machine_gets_its_section():
    assert _text(COPY, "on(sse2); order(j, i); on(avx2); order(i, j)", (AVX2, SSE2)) == (
        "on(avx2); order(i, j); on(sse2); order(j, i)"
    )


@pytest.mark.parametrize(
    ("code", "commands", "steps"),
    [
        (STEPS, "diamond(k, steps:9, columns:100)", ["diamond(k, steps:9, columns:100)"]),
        (STEPS, "vectorize(i)", []),
        (STEPS, "only()", []),
        (f"{{ {STEPS} {J} z[j] = 0; }}", "vectorize(j)", ["diamond(k)"]),
        (EDGED, "", ["pad(i)"]),
        (EDGED, "vectorize(j)", []),
        (EDGED, "pad(i); vectorize(j)", ["pad(i)"]),
    ],
)
def test_only_loops_that_no_command_names_are_restructured_by_default(code, commands, steps):
    assert [str(step) for step in _variant(code, commands).steps if step.applied] == steps


@pytest.mark.parametrize(
    ("commands", "detail"),
    [("", "'B' is a sliding window"), ("inline(B)", "'B' is inlined into 'C'"), ("compute_at(B:i2)", "strips of i2")],
)
def test_an_array_is_computed_where_it_is_told(commands, detail):
    assert detail in "\n".join(_variant(BLUR, commands).steps[0].details)


def test_an_array_at_the_root_stays_whole():
    assert [(step.applied, step.why) for step in _variant(BLUR, "compute_root(B)").steps] == [
        (False, "'B' is a whole array: the schedule says so")
    ]


@pytest.mark.parametrize(
    ("code", "commands", "message"),
    [
        (COPY, "tlie(i:4)", "unknown scheduling command 'tlie'; did you mean 'tile'?"),
        (COPY, "when(depth < 4); order(i, j)", "there is no loop 'depth'; the loops are i, j"),
        (COPY, "when(i); order(i, j)", "expected a condition"),
        (COPY, "when(i / 2 < 4); order(i, j)", "expected a condition"),
        (COPY, f"when({'(' * 250}i{')' * 250} < 4); order(i, j)", "expected a condition"),
        (COPY, "order(i, j); when(i < 4)", "no command follows it"),
        (COPY, "order(i, j); when(i < 4); order(j, i)", "has no condition"),
        (COPY, "parallel(i); grain(0)", "a number from 1"),
        (COPY, "on(avx2, cuda); parallel(i)", "not targets of one kind"),
        (COPY, "on(avx2); unwind(i)", "move it before the first 'on'"),
        (COPY, "pad(i)", "a sum of products that skips terms"),
        (STEPS, "diamond(k, rows:4)", "it has no size 'rows' here; its sizes are steps, columns"),
        (STEPS, "diamond(k, steps:0)", "one positive decimal number"),
        (STEPS, "diamond(k, steps:99999)", "at most 4096"),
        (BLUR, "inline(A)", "no stage of a pipeline passes on 'A'; the arrays that pass between stages are B"),
        (BLUR, "inline(B); compute_at(B)", "has a place already"),
        (BLUR, "compute_at(B:j2)", "cannot be computed for strips of 'j2'"),
        (BLUR + " ", "inline(B)", "it may be needed afterwards, since it is not temp"),
    ],
)
def test_refusals(code, commands, message):
    with pytest.raises(SourceError) as error:
        _variant(code, commands)
    assert message in f"{error.value.message}; {error.value.hint}"
