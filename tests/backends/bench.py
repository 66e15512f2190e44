"""Runs loop IR that a test has written by hand, on any machine description that can be run or emulated here."""

import platform
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

from mdhcc.backends.ir import Routine, Vector
from mdhcc.backends.openmp import Body, emit
from mdhcc.polyhedral import machine as machines
from mdhcc.polyhedral.model.diagnostics import Location
from mdhcc.polyhedral.model.directives import Clauses
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import convert, index
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.scalars import INDEX, INT64, POINTER, Kind, Scalar
from mdhcc.polyhedral.model.scop import Capture, Scop
from mdhcc.polyhedral.model.statements import Assign, For
from mdhcc.runtime.headers import prelude
from tests.toolchain import HOSTS, need, run

STRICT = ("-std=c89", "-pedantic", "-Wall", "-Wextra", "-Werror")
MEMORY, COUNTER = Var(POINTER, "memory"), Var(INDEX, "i")
PLACE = Location("user.c", 7)

_KINDS = {"i": Kind.SIGNED, "u": Kind.UNSIGNED, "f": Kind.FLOAT, "c": Kind.COMPLEX}
_MAIN = """
#include <stdio.h>
#include <stdlib.h>
int main(void)
{
  char *memory = (char *)malloc(SIZE);
  FILE *file = fopen("memory.bin", "r+b");
  if (!fread(memory, SIZE, 1, file) || !(CALL))
    return 1;
  rewind(file);
  return !fwrite(memory, SIZE, 1, file) || fclose(file);
}
"""


@dataclass(frozen=True)
class Setting:
    """A machine description with a compiler for it."""

    machine: machines.Machine
    host: str

    def __str__(self):
        return f"{self.machine.name}-{self.host}"

    def commands(self):
        """The compiler, and what runs its programs."""
        compiler = need(*HOSTS[self.host])
        if self.machine is machines.NEON and platform.machine() != "aarch64":
            cross = need("aarch64-linux-gnu-gcc")
            compilers = {"gcc": [cross], "clang": [compiler, "--target=aarch64-linux-gnu"]}
            return [*compilers[self.host], "-static"], [need("qemu-aarch64")]
        return [compiler], []


def _runs_here(machine):
    flags = Path("/proc/cpuinfo").read_text().split()
    return all(feature in flags for feature in (*machine.features, "sse2"))


_MACHINES = [machines.GENERIC, machines.NEON, *filter(_runs_here, (machines.SSE2, machines.AVX2, machines.AVX512))]
SETTINGS = [Setting(machine, host) for machine in _MACHINES for host in HOSTS]
on_every_machine = pytest.mark.parametrize("setting", SETTINGS, ids=str)
on_this_machine = pytest.mark.parametrize("setting", SETTINGS[-len(HOSTS) :], ids=str)


def scalar(dtype):
    return Scalar(_KINDS[np.dtype(dtype).kind], np.dtype(dtype).itemsize)


def vector(dtype, lanes):
    """With no lanes, the scalar type."""
    return Vector(scalar(dtype).kind, scalar(dtype).size, lanes) if lanes else scalar(dtype)


def region(body, inputs, guard=(), **others):
    """`inputs` maps variables to C text."""
    return Scop(PLACE, tuple(Capture(*item) for item in inputs.items()), guard, body, **others)


def source(scop, bodies, main):
    """A unit in which `main`'s CALL runs the region."""
    kernel = emit(scop, [Body(*each) for each in bodies.items()], 1)
    return prelude([kernel.definitions]) + main.replace("CALL", kernel.call)


def build(text, folder, compiler, flags):
    (folder / "unit.c").write_text(text)
    run([*compiler, "unit.c", "-o", "program", *flags, "-lm"], folder).succeeded()


def at(base, position, value_type=INT64):
    return Element(value_type, Array(base.name), base, index(position) * value_type.size)


def stored(base, position, number):
    return Assign(at(base, position), convert(index(number), INT64))


@dataclass
class Bench:
    """Collects element-wise computations, and runs them all in one program."""

    setting: Setting
    memory: bytearray = field(default_factory=bytearray)
    body: list = field(default_factory=list)
    results: dict = field(default_factory=dict)

    def array(self, values, lanes):
        """A copy of the values, as the element at the counter. It is misaligned on purpose."""
        self.memory += bytes(1 + len(self.memory) % 2)
        offset = index(COUNTER) * values.itemsize + len(self.memory)
        self.memory += values.tobytes()
        return Element(vector(values.dtype, lanes), Array("memory"), MEMORY, offset)

    def add(self, name, lanes, compute, operands, initial):
        """`compute` takes the operands' elements and the result's, and returns the statements for one step."""
        *elements, target = (self.array(values, lanes) for values in (*operands, initial))
        loop = For(COUNTER, index(0), index(len(initial)), compute(*elements, target), step=lanes or 1)
        self.body.append(Routine((loop,)))
        assert name not in self.results
        self.results[name] = (initial.dtype, len(initial), target.offset.constant)

    def map(self, name, lanes, formula, operands, dtype):
        def compute(*elements):
            return (Assign(elements[-1], formula(*elements[:-1])),)

        self.add(name, lanes, compute, operands, np.zeros(len(operands[0]), dtype))

    def run(self, folder, flags=("-O2",), exact=False):
        """Each computation's result, by name."""
        compiler, emulator = self.setting.commands()
        scop = region((), {MEMORY: "memory"}, clauses=Clauses(exact=exact))
        main = _MAIN.replace("SIZE", str(len(self.memory)))
        build(source(scop, {self.setting.machine: tuple(self.body)}, main), folder, compiler, [*STRICT, *flags])
        (folder / "memory.bin").write_bytes(self.memory)
        run([*emulator, "./program"], folder).succeeded()
        after = (folder / "memory.bin").read_bytes()
        return {name: np.frombuffer(after, *where) for name, where in self.results.items()}


def differing(results, expected):
    """The names of the results that are not as expected, bit for bit but for the bits of a NaN."""

    def same(got, want):
        if got.dtype.kind != "f":
            return np.array_equal(got, want)
        return np.all((np.isnan(got) & np.isnan(want)) | ((got == want) & (np.signbit(got) == np.signbit(want))))

    assert expected and results.keys() == expected.keys()
    return [name for name in expected if not same(results[name], expected[name])]
