"""Runs each C file beside this one against what its header comments expect. README.md describes them."""

import re
import shlex
from pathlib import Path

import pytest

from tests import targets
from tests.toolchain import HOSTS, Builds, need

CASES = sorted(Path(__file__).parent.glob("*/*.c"))
ARGUMENT_COUNTS = {"correct": 0, "optimised": 0, "silent": 0, "invalid": 0, "original": 1, "warning": 2, "error": 2}


class Case:
    def __init__(self, path):
        self.path, self.text = path, path.read_bytes().decode("latin-1")
        self.expectations = [header.split() for header in self.headers("expect")]
        assert self.expectations, "the case has no expect: header"
        assert all(ARGUMENT_COUNTS.get(kind) == len(rest) for kind, *rest in self.expectations), "malformed header"

    def headers(self, name):
        return re.findall(rf"/\* {name}: (.+?) \*/", self.text)

    def expected(self, kind):
        """The arguments of each expectation of this kind."""
        return [arguments for name, *arguments in self.expectations if name == kind]

    @property
    def flags(self):
        strict = ["--mdh-strict"] if self.expected("optimised") else []
        return (*strict, *shlex.split(" ".join(self.headers("flags"))))

    def marks(self, marker, place):
        """Whether a message or trace line points at a line of this case that carries the marker."""
        line = "".join(self.text.split("\n")[place.line - 1 : place.line])
        return Path(place.file).name == self.path.name and f"/* {marker} */" in line


def check_messages(case, build):
    for severity in ("warning", "error"):
        for marker, words in case.expected(severity):
            located = [message for message in build.messages if case.marks(marker, message)]
            assert severity in [message.severity for message in located], f"no {severity} at {marker}: {build}"
            texts = "\n".join(message.text for message in build.messages)
            assert words == "-" or re.search(rf"(?<!\w)(?:{words})(?!\w)", texts, re.IGNORECASE), str(build)
            assert re.search(r"^[\s|~]*\^", build.stderr, re.MULTILINE), f"no caret: {build}"


def check_refusal(build, host_build, program):
    assert build.status == (host_build.status or 1), str(build)
    assert not program.exists()
    for message in host_build.messages:
        assert message.severity != "error" or message in build.messages, str(build)


def check_trace(case, outcome, path="openmp"):
    if case.expected("optimised"):
        assert path in [line.path for line in outcome.trace], str(outcome)
    for (marker,) in case.expected("original"):
        assert "original" in [line.path for line in outcome.trace if case.marks(marker, line)], str(outcome)


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_case(path, host, tmp_path):
    case = Case(path)
    # gcc builds for every x86-64 level and clang for one, which covers both ways in less time.
    builds = Builds(path, host, tmp_path, (*["-march=native"] * ("clang" in host), *case.flags))
    host_build = builds.with_host()
    assert bool(host_build.status) == bool(case.expected("invalid")), f"bad case: {host_build}"
    build = builds.with_mdhcc()
    check_messages(case, build)
    if case.expected("error") or case.expected("invalid"):
        check_refusal(build, host_build, builds.program)
        return
    build.succeeded()
    if case.expected("silent"):
        assert build.stderr == ""
    for outcome in builds.compare():
        check_trace(case, outcome)


RUNNING = [path for path in CASES if not (Case(path).expected("error") or Case(path).expected("invalid"))]


def device_runs():
    """Every case runs in both languages. CI takes them in turns."""
    for number, path in enumerate(RUNNING):
        for turn, (language, family, device) in enumerate([("opencl", "clang", "cpu"), ("cuda", "gcc", "sm_90")]):
            marks = [pytest.mark.thorough] if number % 2 != turn else []
            yield pytest.param(path, family, device, marks=marks, id=f"{path.parent.name}/{path.stem}-{language}")


@pytest.mark.parametrize(("path", "family", "device"), list(device_runs()))
def test_case_on_a_device(path, family, device, request, tmp_path):
    case, target = Case(path), targets.select(device, request)
    builds = Builds(path, need(*HOSTS[family]), tmp_path, (*target.flags, *case.flags))
    builds.with_host().succeeded()
    build, offloads = builds.with_mdhcc().succeeded(), not case.headers("offload")
    check_messages(case, build)
    if case.expected("silent") and offloads:
        assert build.stderr == ""
    [outcome] = builds.compare(threads=["2"])
    if offloads:
        check_trace(case, outcome, target.path)
