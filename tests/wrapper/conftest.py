"""A folder in which to run mdhcc."""

import pytest

from tests.toolchain import MDHCC, need, run

PROGRAM = """\
#include <stdio.h>
#ifndef N
#define N 100
#endif
static int a[200];
static int twice(int x) { return 2 * x; }
static void fill(void)
{
#pragma mdh ()
    for (int i = 0; i < N; ++i)
        a[i] = twice(i);
}
int main(void) { fill(); printf("%d %d\\n", a[99], __LINE__); }
"""


class Folder:
    """It starts with `a.c`, a small program that has one region."""

    output = "198 13\n"

    def __init__(self, path):
        self.path, self.host = path, need("cc")
        self.write("a.c", PROGRAM)

    def write(self, name, text):
        (self.path / name).write_text(text)

    def read(self, name):
        return (self.path / name).read_text()

    def edit(self, old, new):
        assert old in self.read("a.c")
        self.write("a.c", self.read("a.c").replace(old, new))

    def mdhcc(self, *arguments, **environment):
        return run([MDHCC, *arguments], self.path, MDHCC_CC=self.host, **environment)

    def cc(self, *arguments):
        return run([self.host, *arguments], self.path)

    def traced(self):
        return run(["./a.out"], self.path, MDH_TRACE="1").succeeded()


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
