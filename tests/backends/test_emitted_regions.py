"""What a region's call does: inputs and outputs, the guard, the trace, control flow, and the choice of machine."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mdhcc.backends.ir import Lanes, Masked, MaskedStore, Routine, Vector
from mdhcc.polyhedral.machine import GENERIC, machines
from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.expressions import Binary, Const, Op, Var
from mdhcc.polyhedral.model.indices import compare, index
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.scalars import FLOAT64, INDEX, POINTER, TRUTH, Kind
from mdhcc.polyhedral.model.scop import Capture
from mdhcc.polyhedral.model.statements import Assign, Break, For, If, Invoke, Repeat, Require
from tests.backends.bench import (
    COUNTER,
    MEMORY,
    SETTINGS,
    STRICT,
    build,
    on_every_machine,
    on_this_machine,
    region,
    source,
    vector,
)
from tests.backends.test_operations import Checks, fusion
from tests.toolchain import Builds, need, run

N, TOTAL, LAST, OTHER = (Var(INDEX, name) for name in ("n", "total", "last", "other"))


def printed(scop, statements, host, folder, bodies=None, flags=("-O2",), before="", **environment):
    main = f"#include <stdio.h>\n{before}\nint main(void) {{ {statements} return 0; }}\n"
    build(source(scop, bodies or {GENERIC: scop.body}, main), folder, [host], [*STRICT, *flags])
    return run(["./program"], folder, **environment).succeeded()


def summing():
    body = (For(COUNTER, index(0), index(N), (Assign(TOTAL, index(TOTAL) + COUNTER), Assign(LAST, index(COUNTER)))),)
    guard = (Require(compare(Op.LESS, N, 100), "wrap"),)
    outputs = (Capture(TOTAL, "total"), Capture(LAST, "bits.last"))
    return region(body, {N: "n + 1", TOTAL: "total", LAST: "bits.last"}, guard, outputs=outputs)


SUMMING = """
  register short total = 5; struct { int last : 9; } bits = {-1}; int n;
  for (n = -1; n < 200; n = n * 30 + 33) { int ran = CALL; printf("%d %d %d,", ran, total, bits.last); }
"""


def test_outputs_are_written_only_if_the_guard_holds(host, tmp_path):
    outcome = printed(summing(), SUMMING, host, tmp_path, MDH_TRACE="0")
    assert (outcome.stdout, outcome.stderr) == ("1 5 -1,1 11 3,0 11 3,", "")


def test_the_trace_names_the_place_and_the_path(host, tmp_path):
    name = 'a "b"\\%s??/\u00e9.c'
    outcome = printed(replace(summing(), location=Location(name, 12)), SUMMING, host, tmp_path, MDH_TRACE="1")
    assert [(line.file, line.line, line.path) for line in outcome.trace] == [
        (name, 12, path) for path in ("openmp", "openmp", "original")
    ]
    assert "threads=1" in outcome.trace[0].details and "wrap" in outcome.trace[2].details


def test_an_input_may_be_unset(host, tmp_path):
    scop = region(
        (Assign(TOTAL, index(4)), If(compare(Op.LESS, N, 0), (Assign(TOTAL, index(OTHER)),))), {N: "1", OTHER: "unset"}
    )
    scop = replace(scop, outputs=(Capture(TOTAL, "total"),))
    statements = 'long unset, total = 0; if (CALL) printf("%ld", total);'
    assert printed(scop, statements, host, tmp_path, flags=["-O2", "-w"]).stdout == "4"


def test_a_false_fact_stops_the_build(host, tmp_path):
    scop = region((), {}, facts=("sizeof(ROW) == 8",))
    assert printed(scop, 'if (CALL) puts("ran");', host, tmp_path, flags=["-DROW=double"]).stdout == "ran\n"
    outcome = run([host, "-c", "-DROW=float", "unit.c"], tmp_path)
    assert outcome.status and "translate the source again" in outcome.stderr


def test_variables_flow_through_routines_in_loops(host, tmp_path):
    """`other` is read only by the next iteration, and the loop's body changes its bound."""
    step = Routine((Assign(TOTAL, index(TOTAL) + OTHER), Assign(OTHER, index(TOTAL) - OTHER), Assign(N, index(0))))
    halve = (Routine((Routine((Assign(LAST, index(TOTAL) // 2),)),)), If(compare(Op.LESS, LAST, 9), (Break(),)))
    loops = (For(COUNTER, index(0), index(N), (step,)), Repeat((*halve, Assign(TOTAL, index(LAST)))))
    outputs = (Capture(TOTAL, "total"), Capture(LAST, "last"))
    scop = region((Assign(OTHER, index(1)), *loops), {N: "12", TOTAL: "0"}, outputs=outputs)
    statements = 'long total = 0, last = 0; if (CALL) printf("%ld %ld", total, last);'
    assert printed(scop, statements, host, tmp_path).stdout == "9 4"  # the twelfth Fibonacci number is 144


def test_a_function_is_invoked_through_its_pointer(host, tmp_path):
    function, text, result = Var(POINTER, "function"), Var(POINTER, "text"), Var(FLOAT64, "result")
    body = (
        Invoke(function, (text, Const(FLOAT64, 1.5)), FLOAT64, result),
        Assign(text, Binary(POINTER, Op.ADD, text, index(1))),
    )
    scop = region(body, {function: "scaled", text: "text"}, outputs=(Capture(result, "result"), Capture(text, "text")))
    helper = "static double scaled(const char *text, double by) { return *text * by; }"
    statements = 'const char *text = "\\2z"; double result = 0; if (CALL) printf("%g %s", result, text);'
    assert printed(scop, statements, host, tmp_path, before=helper).stdout == "3 z"


@pytest.mark.parametrize(("processor", "expected"), [("Nehalem", "sse2"), ("Haswell", "avx2")])
def test_the_processor_gets_the_best_version_that_it_can_run(host, processor, expected, tmp_path):
    if not any(setting.machine.name == "sse2" for setting in SETTINGS):
        pytest.skip("missing tool: a compiler for x86-64")
    bodies = {}
    for machine in machines({"__x86_64__": "1", "__SSE2__": "1"}, []):
        lanes = vector("i1", machine.vector_bytes)
        bodies[machine] = (Assign(Element(lanes, Array("memory"), MEMORY, index(0)), Const(lanes, ord("x"))),)
    printed(region((), {MEMORY: "text"}), 'char text[65] = ""; if (CALL) puts(text);', host, tmp_path, bodies)
    outcome = run([need("qemu-x86_64"), "-cpu", processor, "./program"], tmp_path, MDH_TRACE="1").succeeded()
    assert f"machine={expected}" in outcome.trace[0].details
    assert outcome.stdout == "x" * {"sse2": 16, "avx2": 32}[expected] + "\n"


@on_this_machine
@pytest.mark.parametrize("flags", ["-O0", "-Os -std=gnu2x", "-O3 -march=native -std=gnu17", "-O2 -ffast-math"])
def test_the_users_flags_do_not_decide_what_is_fused(setting, flags, tmp_path):
    checks = Checks(setting)
    for lanes in (0, 4):
        fusion(checks, np.dtype("f4"), lanes)
    if setting.host == "clang":
        flags = flags.replace("-ffast-math", "-ffast-math -Xclang -ffp-contract=fast-honor-pragmas")  # as mdhcc does
    checks.verify(tmp_path, flags.split())


FENCED = """
#include <stdio.h>
#include <sys/mman.h>
int main(void)
{
  char *pages = (char *)mmap(0, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *end = pages + (1 << 16);
  volatile int one = 1;
  return mprotect(end, 1 << 16, PROT_NONE) || !(CALL) || printf("%d", end[-8]) < 0;
}
"""


@on_every_machine
def test_idle_lanes_touch_no_memory(setting, tmp_path):
    """Nor do the lanes that pad a short vector, whether or not the compiler knows the mask."""
    body = []
    for size in (1, 2, 4, 8):
        for lanes in sorted({2, setting.machine.vector_bytes // 8, setting.machine.vector_bytes // size}):
            numbers = Vector(Kind.SIGNED, size, lanes)
            for count, wanted in ((lanes // 2, Const(TRUTH, 1)), (lanes, compare(Op.EQUAL, N, 1))):
                mask = Lanes(numbers.mask, (wanted,) * count + (Const(TRUTH, 0),) * (lanes - count))
                last = Masked(numbers, Element(numbers, Array("memory"), MEMORY, index(-size * count)), mask)
                copy = Element(numbers, Array("memory"), MEMORY, index(-512))
                body.append(Routine((Assign(copy, last), MaskedStore(last, Const(numbers, 7)))))
    compiler, emulator = setting.commands()
    text = source(region((), {MEMORY: "end", N: "one"}), {setting.machine: tuple(body)}, FENCED)
    build(text, tmp_path, compiler, ["-O2"])
    assert run([*emulator, "./program"], tmp_path).succeeded().stdout == "7"


def test_generated_constants_stay_wide(tmp_path):
    source, flags = Path(__file__).with_name("single_precision_constants.c"), ("--mdh-strict", "-march=native")
    Builds(source, need("gcc"), tmp_path, (*flags, "-fsingle-precision-constant", "--mdh-exact")).build_and_compare(
        ["1"]
    )
