"""Threads and scratch memory, in the programs and libraries that they have to survive."""

import ctypes
import resource
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from mdhcc.backends.ir import Parallel, Routine
from mdhcc.polyhedral.machine import GENERIC, THREADS
from mdhcc.polyhedral.model.expressions import Cast, Op, Var
from mdhcc.polyhedral.model.indices import compare, index
from mdhcc.polyhedral.model.memory import Array, Storage
from mdhcc.polyhedral.model.scalars import INDEX, POINTER
from mdhcc.polyhedral.model.statements import Assign, Break, For, If, Local, Repeat, Workspace
from mdhcc.runtime.linking import MARKER, RUNTIME_FLAGS
from tests.backends.bench import MEMORY, STRICT, at, build, region, source, stored
from tests.toolchain import need, run

PARTS, LENGTH, PART, SUM = (Var(INDEX, name) for name in ("parts", "length", "part", "sum"))
SHARED, OWN = Var(POINTER, "shared"), Var(POINTER, "own")
KERNEL = "int kernel(long *out, long parts, long length) { return CALL; }\n"
LIBGOMP = ("-O2", "-DMDH_LIBGOMP", "-lgomp")


def each(name, body):
    counter = Var(INDEX, name)
    return For(counter, index(0), index(LENGTH), body(index(counter)))


def scratch(base, *body):
    return Local(Array(base.name, Storage.PADDED), base, index(LENGTH) * 8, body)


def sums(dynamic=False):
    """Adds `part * length + sum(range(length))` to `out[part]`, and more if a buffer is misaligned."""
    work = scratch(
        OWN,
        each("j", lambda j: (stored(OWN, j, index(at(SHARED, j)) + PART),)),
        Assign(SUM, index(Cast(INDEX, OWN)) % 64 + index(Cast(INDEX, SHARED)) % 64),
        Routine((each("k", lambda k: (Assign(SUM, index(SUM) + at(OWN, k)),)),)),
        stored(MEMORY, PART, index(at(MEMORY, PART)) + SUM),
    )
    team = Parallel(PART, index(PARTS), index(THREADS), (work,), dynamic)
    fill = each("i", lambda i: (stored(SHARED, i, i),))
    return (Workspace((scratch(SHARED, fill, Routine((team,))),), (stored(MEMORY, 0, -1),)),)


def expected_sums(parts, length):
    return [part * length + length * (length - 1) // 2 for part in range(parts)]


def unit(body, rest=""):
    return source(region(body, {MEMORY: "out", PARTS: "parts", LENGTH: "length"}), {GENERIC: body}, KERNEL + rest)


def loaded(body, host):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.c").write_text(unit(body))
        flags = ["-O2", *STRICT, "-DMDH_LIBGOMP", "-fPIC", "-shared"]
        run([host, *flags, "kernel.c", "-o", "kernel.so", *RUNTIME_FLAGS], folder).succeeded()
        library = ctypes.CDLL(f"{folder}/kernel.so")

    def kernel(parts, length):
        out = np.zeros(max(parts, 1), "i8")
        assert library.kernel(out.ctypes, ctypes.c_long(parts), ctypes.c_long(length))
        return out[:parts].tolist()

    return kernel


def program(statements):
    return f"""
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
static void show(long parts)
{{
  long out[50] = {{0}}, total = 0;
  kernel(out, parts, 1000);
  while (parts--)
    total += out[parts] * (parts + 1);
  printf("%ld\\n", total);
  fflush(stdout);
}}
int main(void) {{ {statements} return 0; }}
"""


def shown(*parts):
    return [str(sum(value * (n + 1) for n, value in enumerate(expected_sums(count, 1000)))) for count in parts]


def teams(folder):
    outcome = run(["./program"], folder, 20, OMP_NUM_THREADS="3", MDH_TRACE="1").succeeded()
    return outcome.stdout.split(), [line.threads for line in outcome.trace]


@pytest.mark.parametrize("dynamic", [False, True])
def test_each_part_runs_once_with_scratch_of_its_own(host, dynamic, tmp_path):
    build(unit(sums(dynamic), program("show(0); show(1); show(2); show(50);")), tmp_path, [host], LIBGOMP)
    assert teams(tmp_path) == (shown(0, 1, 2, 50), [1, 1, 3, 3])


def test_scratch_stays_within_its_block_and_is_freed(tmp_path):
    build(unit(sums(), program("show(50); show(7);")), tmp_path, [need("gcc")], [*LIBGOMP, "-fsanitize=address"])
    assert teams(tmp_path) == (shown(50, 7), [3, 3])


@pytest.mark.parametrize(("flags", "threads"), [([], 1), (["-fopenmp"], 3)])
def test_emitted_code_uses_openmp_if_it_is_built_with_it(flags, threads, tmp_path):
    build(unit(sums(), program("show(9);")), tmp_path, [need("gcc")], [*STRICT, *flags])
    assert teams(tmp_path) == (shown(9), [threads])


def test_no_team_starts_inside_another(tmp_path):
    main = program("\n#pragma omp parallel num_threads(2)\nshow(9);")
    build(unit(sums(), main), tmp_path, [need("gcc")], [*LIBGOMP, "-fopenmp"])
    outcome = run(["./program"], tmp_path, OMP_NUM_THREADS="3,3", MDH_TRACE="1").succeeded()
    assert (outcome.stdout.split(), [line.threads for line in outcome.trace]) == (shown(9, 9), [1, 1])


def test_both_sides_of_a_fork_keep_their_threads(host, tmp_path):
    main = program("show(9); if (!fork()) { alarm(10); show(8); _exit(0); } wait(0); show(7);")
    build(unit(sums(), main), tmp_path, [host], LIBGOMP)
    assert teams(tmp_path) == (shown(9, 8, 7), [3, 3, 3])


UNLOADER = """
#include <dlfcn.h>
#include <unistd.h>
static int kernel(long *out, long parts, long length)
{
  void *library = dlopen("./plugin.so", RTLD_NOW);
  ((int (*)(long *, long, long))dlsym(library, "kernel"))(out, parts, length);
  return dlclose(library) || usleep(20000);
}
"""


def test_a_library_exports_nothing_new_and_can_be_unloaded(host, tmp_path):
    build(unit(sums()), tmp_path, [host], [*LIBGOMP, "-shared", *["-fPIC"] * ("clang" in host)])
    (tmp_path / "program").rename(tmp_path / "plugin.so")
    symbols = run([need("nm"), "-D", "--defined-only", "--just-symbols", "plugin.so"], tmp_path).succeeded()
    assert symbols.stdout.split() == ["kernel"]
    build(UNLOADER + program("show(9); show(8); if (fork()) wait(0);"), tmp_path, [host], ["-ldl"])
    outcome = run(["./program"], tmp_path, 20, OMP_NUM_THREADS="2", OMP_WAIT_POLICY="active").succeeded()
    assert outcome.stdout.split() == shown(9, 8)


@pytest.mark.parametrize("flags", [[], ["-flto"], ["-fopenmp"]], ids=str)
def test_only_objects_that_need_libgomp_are_marked(host, flags, tmp_path):
    for body, marked in ((sums(), True), ((stored(MEMORY, 0, 1),), False)):
        build(unit(body), tmp_path, [host], ["-c", "-O2", "-DMDH_LIBGOMP", *flags])
        assert (MARKER in (tmp_path / "program").read_bytes()) == marked


def test_callers_may_run_at_once(host):
    kernel, lengths = loaded(sums(), host), np.random.default_rng(3).integers(0, 50_000, 200).tolist()
    with ThreadPoolExecutor(20) as pool:
        results = list(pool.map(lambda length: kernel(1, length), lengths))
    assert results == [expected_sums(1, length) for length in lengths]


def test_the_fallback_runs_where_there_is_no_memory(host):
    kernel = loaded(sums(), host)
    assert (kernel(1, 1 << 50), kernel(1, 5)) == ([-1], expected_sums(1, 5))


def test_scratch_is_kept_between_calls_even_after_a_break():
    """Its size is one that `malloc` always maps afresh."""
    fill = each("i", lambda i: (stored(OWN, i, i),))
    leave = If(compare(Op.LESS, 0, PARTS), (stored(MEMORY, 0, at(OWN, 77)), Break()))
    kernel, length = loaded((Repeat((scratch(OWN, fill, leave),)),), need("gcc")), 5 << 20

    def faults():
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        assert kernel(1, length) == [77]
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    assert faults() > 15 > faults()
