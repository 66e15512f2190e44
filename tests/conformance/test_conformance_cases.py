"""Runs each C file beside this one against what its header comments expect. README.md describes them."""

import re
import shlex
from pathlib import Path

import pytest

from tests import targets
from tests.toolchain import HOSTS, Builds, need
from tests.turns import in_turns

CASES = sorted(Path(__file__).parent.glob("*/*.c"))
DEVICES = [("opencl", "clang", "cpu"), ("cuda", "gcc", "sm_90")]
SPREADINGS = ["ranks", "devices", "streamed"]
ARGUMENT_COUNTS = {"correct": 0, "optimised": 0, "silent": 0, "invalid": 0, "original": 1, "warning": 2, "error": 2}


class Case:
    def __init__(self, path):
        self.path, self.text = path, path.read_bytes().decode("latin-1")
        self.name = f"{path.parent.name}/{path.stem}"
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

    @property
    def refused(self):
        return bool(self.expected("error") or self.expected("invalid"))

    @property
    def depends_on_host(self):
        """It meets the host's own flags, messages, headers or extensions."""
        return bool(self.headers("flags") or self.expected("invalid") or "__attribute__" in self.text)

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


def host_runs():
    for case in map(Case, CASES):
        for family, marks in in_turns(case.name, list(HOSTS)):
            yield pytest.param(case, family, marks=() if case.depends_on_host else marks, id=f"{family}-{case.name}")


@pytest.mark.parametrize(("case", "family"), list(host_runs()))
def test_case(case, family, tmp_path):
    # gcc builds for every x86-64 level and clang for one, which covers both ways in less time.
    builds = Builds(case.path, need(*HOSTS[family]), tmp_path, (*["-march=native"] * (family == "clang"), *case.flags))
    host_build = builds.with_host()
    assert bool(host_build.status) == bool(case.expected("invalid")), f"bad case: {host_build}"
    build = builds.with_mdhcc()
    check_messages(case, build)
    if case.refused:
        check_refusal(build, host_build, builds.program)
        return
    build.succeeded()
    if case.expected("silent"):
        assert build.stderr == ""
    for outcome in builds.compare():
        check_trace(case, outcome)


def device_runs():
    """CI runs each region in one language, and a quarter of the other cases: most of those try the front end."""
    for case in map(Case, CASES):
        among = len(DEVICES) * (1 if case.path.parent.name == "region" else 4)
        for (language, family, device), marks in [] if case.refused else in_turns(case.name, DEVICES, among):
            yield pytest.param(case, family, device, marks=marks, id=f"{case.name}-{language}")


@pytest.mark.parametrize(("case", "family", "device"), list(device_runs()))
def test_case_on_a_device(case, family, device, request, tmp_path):
    target = targets.select(device, request)
    builds = Builds(case.path, need(*HOSTS[family]), tmp_path, (*target.flags, *case.flags))
    builds.with_host().succeeded()
    build, offloads = builds.with_mdhcc().succeeded(), not case.headers("offload")
    check_messages(case, build)
    if case.expected("silent") and offloads:
        assert build.stderr == ""
    [outcome] = builds.compare(threads=["2"])
    if offloads:
        check_trace(case, outcome, target.path)


def spread_runs():
    """CI runs an eighth of the cases, each in one way."""
    for case in map(Case, CASES):
        if case.path.parent.name in ("nest", "region", "fusion"):
            for way, marks in in_turns(case.name, SPREADINGS, 8 * len(SPREADINGS)):
                yield pytest.param(case, way, marks=marks, id=f"{case.name}-{way}")


@pytest.mark.parametrize(("case", "way"), list(spread_runs()))
def test_case_when_spread(case, way, request, tmp_path):
    if way == "ranks":
        flags, setting = ("--mdh-target=mpi", "-march=native"), {"launcher": targets.mpirun(3)}
    else:
        flags = targets.select("cpu", request).flags_for_several
        setting = targets.TWO_DEVICES if way == "devices" else {"MDH_DEVICE_MEMORY": "64K"}
    builds = Builds(case.path, need("gcc"), tmp_path, (*flags, *case.flags))
    builds.with_host().succeeded()
    builds.with_mdhcc().succeeded()
    builds.compare(threads=["2"], **setting, **targets.ALWAYS)
