"""What `split`, `isolate`, `layout` and `prefetch` build and refuse, and what they do to the generated code."""

import re

import pytest

from mdhcc.polyhedral.commands.fetches import prefetchable
from mdhcc.polyhedral.commands.spelling import spell
from mdhcc.polyhedral.model.diagnostics import SourceError
from tests.commands.kernels import COLUMNS, DEPTH, INTERIOR, ROWS, generated, planned

PRODUCT = f"{ROWS} {COLUMNS} {DEPTH} C[i][j] += A[i][k] * B[k][j];"
STENCIL = f"{INTERIOR} P[i][j] = (Q[i - 1][j] + Q[i][j - 1] + 4 * Q[i][j] + Q[i][j + 1] + Q[i + 1][j]) / 8;"
CLAMPED = f"{ROWS} {COLUMNS} P[i][j] = Q[i ? i - 1 : 0][j] + Q[i][j < n - 1 ? j + 1 : j];"
INDIRECT = f"{ROWS} {COLUMNS} P[i][j] = Q[row_of[i]][j];"
WAVE = f"{INTERIOR} P[i][j] = P[i - 1][j + 1] + 1;"


def _schedule(code, commands):
    (plan,) = planned(code, f"schedule({commands})")[1]
    return plan.versions[-1].schedule


def _code(code, commands, element="float"):
    return generated(code, f"schedule({commands})", element)


@pytest.mark.parametrize(
    ("commands", "spelt"),
    [
        ("split(i:4, k:8)", "order(i:4, i, j, k:8, k)"),
        ("split(j:64); split(j:8); isolate(j)", "order(i, j:64, j:8, j, k); isolate(j)"),
        ("jam(i:4); cache(B:i)", "order(i, j, k); unroll(i:4); pack(B:i)"),
        ("pack(A, B); layout(B, k, j); layout(A, k)", "order(i, j, k); pack(A, B); layout(A, k); layout(B, k, j)"),
        ("prefetch(A:i:1); prefetch(A:k:64, C:j:8)", "order(i, j, k); prefetch(A:i:1, A:k:64, C:j:8)"),
    ],
)
def test_a_schedule_is_spelt_so_that_it_can_be_pasted_back(commands, spelt):
    schedule = _schedule(PRODUCT, f"order(i, j, k); {commands}")
    assert spell(schedule) == spelt
    assert _schedule(PRODUCT, spelt) == schedule


@pytest.mark.parametrize(
    ("code", "commands", "message"),
    [
        (PRODUCT, "split(i:0)", "'0' is not a decimal number from 1"),
        (PRODUCT, "split(i:4, j)", "'j' needs one number"),
        (PRODUCT, "split(i:4); split(i:8)", "would be i:4, i:8, i"),
        (WAVE, "jam(i:2)", "'jam(i:2)': iteration (i=1, j=2) writes P[1][2], which iteration (i=2, j=1) then reads"),
        (PRODUCT, "cache(C)", "'C' is not an array that every iteration of the nest reads and none writes"),
        (PRODUCT, "isolate(i)", "loop 'i' has no tiles"),
        (PRODUCT, "tile(i:4); isolate(i:4)", "takes no number"),
        (PRODUCT, "layout(B, j, k)", "'B' is not packed"),
        (PRODUCT, "pack(B); layout(B)", "needs an array and its loops"),
        (PRODUCT, "pack(B); layout(B, j, j)", "'j' would be an axis twice"),
        (PRODUCT, "pack(B); layout(B, i)", "has no axis 'i'"),
        (PRODUCT, "pack(B:j); layout(B, k, j)", "has no axis 'j'"),
        (PRODUCT, "prefetch(A)", "needs a loop and a distance"),
        (PRODUCT, "prefetch(A:i)", "'i' needs one number"),
        (PRODUCT, "prefetch(A:depth:1)", "there is no loop 'depth'"),
        (PRODUCT, "prefetch(A:i:0)", "from 1 to 65536"),
        (PRODUCT, "prefetch(A:i:99999999999999999999999)", "from 1 to 65536"),
        (PRODUCT, "prefetch(A:i:1, A:i:2)", "prefetched twice"),
        (PRODUCT, "prefetch(A:j:1)", "no access to 'A' moves by a fixed stride along 'j'"),
        (INDIRECT, "prefetch(Q:j:16)", "with no load"),
    ],
)
def test_refusals(code, commands, message):
    with pytest.raises(SourceError) as error:
        _schedule(code, commands)
    assert message in error.value.message


def test_what_can_be_prefetched():
    (plan,) = planned(INDIRECT, "schedule(order(i, j))")[1]
    assert prefetchable(plan.nest) == ["P", "row_of"]


def _first_row_loop(code):
    """The body of the first loop with no other inside."""
    return re.search(r"^( +)for .*\n\1\{\n((?:\1 (?! *for ).*\n)*)\1\}", code, re.MULTILINE)[2]


@pytest.mark.parametrize(
    ("commands", "count"),
    [
        ("vectorize(j); prefetch(Q:i:2)", 1),
        ("vectorize(j); prefetch(Q:j:64)", 3),
        ("vectorize(j); prefetch(Q:i:2, P:j:64)", 2),
        ("vectorize(j); unroll(j:4); prefetch(Q:i:2)", 4),
        ("vectorize(j); unroll(i:4); prefetch(Q:i:8)", 4),
        ("unroll(j:8); prefetch(Q:i:2)", 1),
    ],
)
def test_there_is_one_prefetch_for_each_new_line(commands, count):
    assert _first_row_loop(_code(STENCIL, f"order(i, j); {commands}")).count("__builtin_prefetch") == count


def test_a_prefetch_is_as_far_ahead_as_it_says():
    loop = _first_row_loop(_code(STENCIL, "order(i, j); vectorize(j); prefetch(P:j:100)"))
    assert re.search(r"__builtin_prefetch\(v_P.* \+ 400L\)", loop)


def test_a_prefetch_stands_before_the_loops_that_do_not_move_it():
    code = _code(PRODUCT, "order(i, k, j); prefetch(A:i:1)")
    assert "__builtin_prefetch(v_A" in code
    assert "__builtin_prefetch" not in _first_row_loop(code)


def test_a_packed_array_is_prefetched_and_so_is_its_copy():
    code = _code(PRODUCT, "order(i, j, k); vectorize(j); pack(B); prefetch(B:k:8)")
    assert "__builtin_prefetch(v_B" in code
    assert re.search(r"__builtin_prefetch\(v_packed_B.* \+ 512L\)", code)


@pytest.mark.parametrize("element", ["float", "unsigned char"])
@pytest.mark.parametrize("code", [STENCIL, CLAMPED])
def test_prefetches_leave_the_other_code_alone(code, element):
    def operations(commands):
        lines = _code(code, f"order(i, j); vectorize(j); unroll(j:2){commands}", element).splitlines()
        kept = (line for line in lines if "prefetch" not in line)
        return re.findall(r"\b(?:for|if|mdh_avx512\w+|mdh_\w+_at|__builtin\w+)\b", "\n".join(kept))

    assert operations("; prefetch(Q:i:1, P:j:64)") == operations("")


def test_a_full_tile_has_constant_trip_counts_and_no_masks():
    code = _code(STENCIL, "order(i:8, j:64, i, j); vectorize(j); isolate(i, j)")
    full, partial = re.search(r"== 8L.*== 64L(.*?)\belse\b(.*)", code, re.DOTALL).groups()
    assert re.findall(r"__stop = v_\w+_tile_\w+ \+ (\d+)L", full) == ["8", "64"]
    assert full.count("for (") == 2
    assert "v_inside" in partial
    assert "v_inside" not in full


@pytest.mark.parametrize(("layout", "step"), [("j, k", r"v_k_\w+ \* 4L"), ("k, j", r"v_k_\w+ \* v_offset")])
def test_the_layout_decides_the_copys_strides(layout, step):
    code = _code(PRODUCT, f"order(i, j, k); pack(B); layout(B, {layout})")
    (product,) = (line for line in code.splitlines() if "v_A_" in line and "v_packed_B" in line and "*(" in line)
    assert re.search(rf"v_packed_B\w+ \+ \({step}", product)
