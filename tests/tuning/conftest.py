"""A project with one region, and with a cache of its own."""

import json
import re

import pytest

from tests.toolchain import MDHCC, need, run

PROGRAM = """\
#include <stdio.h>
#include <stdlib.h>
static void scale(int m, int n, int from[m][n], int to[n][m])
{
#pragma mdh CLAUSES
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j)
            to[j][i] = 3 * from[i][j] + i;
}
int main(int count, char **words)
{
    for (int at = 1; at + 1 < count; at += 2) {
        int m = atoi(words[at]), n = atoi(words[at + 1]), *from = malloc(4 * m * n + 1), *to = malloc(4 * m * n + 1);
        unsigned hash = 0;
        for (int k = 0; k < m * n; ++k) from[k] = k % 101;
        scale(m, n, (void *)from, (void *)to);
        for (int k = 0; k < m * n; ++k) hash = 31 * hash + to[k];
        printf("%u\\n", hash);
    }
}
"""


class Project:
    def __init__(self, path):
        self.path, self.records = path, path / "tuning.json"
        # On a busy machine, threads would make the times erratic.
        self.environment = {"MDHCC_CC": need("gcc"), "MDHCC_CACHE_DIR": str(path / "cache"), "OMP_NUM_THREADS": "1"}
        self.write(PROGRAM)

    def write(self, text=PROGRAM, clauses=""):
        (self.path / "a.c").write_text(text.replace("CLAUSES", clauses))

    def mdhcc(self, *options, **environment):
        command = [MDHCC, "-O2", "-march=native", "a.c", "-lm", *options]
        return run(command, self.path, **(self.environment | environment))

    def run(self, *sizes, **environment):
        """Checks the results, and gives the trace."""
        run([need("gcc"), "a.c", "-o", "reference", "-lm"], self.path).succeeded()
        outcome = run(["./a.out", *sizes], self.path, MDH_TRACE="1", **environment).succeeded()
        assert outcome.stdout == run(["./reference", *sizes], self.path).stdout != ""
        return outcome

    def variants(self, *sizes):
        """Which code serves each pair of sizes."""
        found = (re.search(r"variant=(\w+)", line.details) for line in self.run(*sizes).trace)
        return [each[1] if each else "general" for each in found]

    def stored(self):
        return json.loads(self.records.read_text())["records"]

    def record(self, schedule, **sizes):
        """One that the region would follow. Its captures tell its key."""
        self.mdhcc().succeeded()
        machine = re.search(r"machine=(\w+)", self.run(2, 2, MDH_CAPTURE="keys").stderr)[1]
        key = max((self.path / "keys").iterdir(), key=lambda each: each.stat().st_mtime_ns).name.partition("-")[0]
        return {"region": key, "target": machine, "sizes": sizes, "schedule": schedule}

    def store(self, *records):
        self.records.write_text(json.dumps({"format": "mdhcc-tuning", "version": 1, "records": records}))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
