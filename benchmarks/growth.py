"""How the time to translate grows with the source: ten times the size should cost about ten times as much."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from benchmarks.builds import ContenderError, Workshop

FACTOR, ROUNDS = 10, 3
MOST_GROWTH = 15
"""The usual size adds only a fifth of a second, so the ratio is rough. A quadratic cost would give 100."""
LOOP = "for (int i = 0; i < n; i++)"


def _function(body: str, parameters: str = "float *x, float *y", name: str = "f") -> str:
    return f"void {name}(int n, {parameters}) {{\n#pragma mdh\n{body}\n}}\n"


def lines(count: int) -> str:
    """One small region, after functions of ten lines each."""
    other = """\
int g{k}(int v);
extern int t{k}[4];
static inline int h{k}(int v)
{{
    int s = 0;
    for (int i = 0; i < v; i++)
        s += t{k}[i & 3] * {k};
    return g{k}(s);
}}

"""
    return "".join(other.format(k=k) for k in range(count // 10)) + regions(1)


def regions(count: int) -> str:
    return "".join(_function(f"{LOOP} x[i] += {k + 2} * y[i];", name=f"f{k}") for k in range(count))


def statements(count: int) -> str:
    """One nest, in which each statement has a row of its own."""
    body = "".join(f"x[{k}][i] = x[{k}][i] * {k + 2} + y[i];\n" for k in range(count))
    return _function(f"{LOOP} {{\n{body}}}", f"float x[{count}][n], float *y")


def nests(count: int) -> str:
    """One region, in which each nest reads the array that the one before has written."""
    body = "".join(f"{LOOP} a{k + 1}[i] = a{k}[i] + {k + 2} * a{k}[i + 1];\n" for k in range(count))
    return _function(f"{{\n{body}}}", ", ".join(f"float *a{k}" for k in range(count + 1)))


def cpu_seconds(workshop: Workshop, text: str) -> float:
    """With its children's, which other work on the machine changes less than it does the time on the clock."""
    source = workshop.folder / "growth.c"
    source.write_text(text)
    command = [*workshop.mdhcc, "--mdh-emit", str(source), "-o", str(workshop.folder / "emitted.c")]
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, workshop.cold_environment()), 0)
    if status:
        raise ContenderError(f"exit {os.waitstatus_to_exitcode(status)}")
    return usage.ru_utime + usage.ru_stime


def check(source: Callable[[int], str], usual: int, workshop: Workshop) -> tuple[bool, str]:
    """The start of Python and its imports would hide the growth, so the time for size 1 is taken off."""
    sizes = 1, usual, FACTOR * usual
    start, small, large = (min(cpu_seconds(workshop, source(size)) for _ in range(ROUNDS)) for size in sizes)
    growth = (large - start) / max(small - start, 0.01) * FACTOR * (usual - 1) / (FACTOR * usual - 1)
    figures = f"{start:.2f}, {small:.2f} and {large:.2f} s of CPU for 1, {usual:,} and {FACTOR * usual:,}"
    return growth <= MOST_GROWTH, f"{figures}; {growth:.1f} times as much (at most {MOST_GROWTH})"


CHECKS = {
    f"growth-{source.__name__}": partial(check, source, usual)
    for source, usual in ((lines, 10_000), (regions, 10), (statements, 20), (nests, 20))
}
