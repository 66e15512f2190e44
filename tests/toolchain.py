"""Builds C with a host compiler and with mdhcc, runs both programs, and compares them."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.preloaded import Preloaded

ROOT = Path(__file__).resolve().parent.parent
INSTALLED = str(Path(sysconfig.get_path("scripts"), "mdhcc"))
MDHCC = os.environ.get("MDHCC_UNDER_TEST") or INSTALLED
HOSTS = {"gcc": ("gcc",), "clang": ("clang-19", "clang")}
"""Each host compiler, and the names under which it may be installed."""
BUILD_SECONDS, RUN_SECONDS = 120, 90
"""A run may include PoCL's compiling of its kernels."""
MLIR_PASSES = (
    re.search(r"mlir-opt (--.*?) \S+\.mlir", (ROOT / "docs/mlir.md").read_text(), re.DOTALL)[1]
    .replace("\\", "")
    .split()
)
"""As the manual has them."""

MESSAGE = re.compile(r"^(\S.*?):(\d+):\d+: (error|warning|note): (.*)$", re.MULTILINE)
TRACE = re.compile(r"^mdh: (.+?):(\d+): (\w+)(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Message:
    file: str
    line: int
    severity: str
    text: str


@dataclass(frozen=True)
class TraceLine:
    file: str
    line: int
    path: str
    details: str

    @property
    def fields(self):
        return dict(re.findall(r"(\w+)=(\S+)", self.details))

    @property
    def threads(self):
        return int(self.fields.get("threads", 1))


@dataclass(frozen=True, repr=False)
class Outcome:
    command: str
    status: int
    stdout: str
    stderr: str

    def __repr__(self):
        return f"`{self.command}` exits {self.status}\n{self.stdout[-1500:]}{self.stderr[-4000:]}"

    def succeeded(self):
        assert self.status == 0, str(self)
        assert "internal error" not in self.stderr, str(self)
        return self

    @property
    def messages(self):
        return [Message(file, int(line), *rest) for file, line, *rest in MESSAGE.findall(self.stderr)]

    @property
    def trace(self):
        return [TraceLine(file, int(line), *rest) for file, line, *rest in TRACE.findall(self.stderr)]


def need(*names):
    """The first of these programs that is installed. With none, the test is skipped."""
    return next(filter(shutil.which, names), None) or pytest.skip(f"missing tool: {names[0]}")


def _start(words, **setting):
    # Python and the dynamic loader read their variables only as a process starts.
    changed = {name for name, value in setting["env"].items() if os.environ.get(name) != value}
    if words[0] == INSTALLED and not any(name.startswith(("PYTHON", "LD_")) for name in changed):
        return Preloaded(words, **setting)
    return subprocess.Popen(words, stdin=subprocess.DEVNULL, start_new_session=True, **setting)


def run(command, folder, seconds=BUILD_SECONDS, **environment):
    """Run a command, whose children end with it. A hang or a Python traceback fails the test."""
    words = [str(word) for word in command]
    # Files rather than pipes, which a child left behind would hold open.
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
        process = _start(words, cwd=folder, env=os.environ | environment, stdout=out, stderr=err)
        try:
            process.wait(seconds)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        outcome = Outcome(shlex.join(words), process.returncode, _text(out), _text(err))
    assert "Traceback (most recent call last)" not in outcome.stdout + outcome.stderr, str(outcome)
    return outcome


def _text(file):
    file.seek(0)
    return file.read().decode(errors="backslashreplace")


@dataclass(frozen=True)
class Builds:
    """The two builds of one source. The host compiler's ignores the directives, and is the oracle."""

    source: Path
    host: str
    folder: Path
    flags: tuple[str, ...] = ()
    """For both compilers, except that `--mdh-` options go to mdhcc alone."""
    mdhcc: str = MDHCC

    @property
    def program(self):
        return self.folder / "program"

    def with_host(self):
        flags = [flag for flag in self.flags if not flag.startswith("--mdh-")]
        command = [self.host, "-O1", "-ffp-contract=off", self.source, "-o", "reference", "-lm", *flags]
        return run([*command, "-Wno-unknown-pragmas"], self.folder)

    def with_mdhcc(self):
        command = [self.mdhcc, f"--mdh-cc={self.host}", "-O2", self.source, "-o", self.program, "-lm", *self.flags]
        return run(command, self.folder)

    def through_mlir(self):
        """In place of `with_mdhcc`. Returns the outcome of the first step that fails, or else mdhcc's."""
        flags = [flag for flag in self.flags if not flag.startswith("--mdh-")]
        emitting = [self.mdhcc, f"--mdh-cc={self.host}", self.source, *self.flags]
        steps = (
            [*emitting, "--mdh-emit=mlir", "-o", "regions.mlir"],
            [*emitting, "--mdh-emit=mlir-host", "-o", "host.c"],
            [need("mlir-opt-19", "mlir-opt"), *MLIR_PASSES, "regions.mlir", "-o", "low.mlir"],
            [need("mlir-translate-19", "mlir-translate"), "--mlir-to-llvmir", "low.mlir", "-o", "regions.ll"],
            [need(*HOSTS["clang"]), "-O1", "-fPIC", "-w", "-c", "regions.ll"],
            [self.host, "-O1", f"-I{self.source.parent}", "host.c", "regions.o", "-o", self.program, "-lm", *flags],
        )
        first = run(steps[0], self.folder)
        later = (run(step, self.folder) for step in steps[1:] if not first.status)
        return next((outcome for outcome in later if outcome.status), first)

    def compare(self, threads=("1", "3"), launcher=(), arguments=(), **environment):
        """Check that both programs, already built, print the same. Return the traced run on each team."""
        expected = run(["./reference", *arguments], self.folder, RUN_SECONDS).succeeded().stdout
        assert expected, "the reference prints nothing"
        outcomes = []
        for team in threads:
            command, variables = [*launcher, self.program, *arguments], {"OMP_NUM_THREADS": team, "MDH_TRACE": "1"}
            outcome = run(command, self.folder, RUN_SECONDS, **variables, **environment).succeeded()
            assert outcome.stdout.split("\n") == expected.split("\n"), f"wrong output on {team} thread(s)"
            outcomes.append(outcome)
        return outcomes

    def build_and_compare(self, threads=("1", "3")):
        self.with_host().succeeded()
        self.with_mdhcc().succeeded()
        return self.compare(threads)
