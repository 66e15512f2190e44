"""Builds a case with the host compiler and with mdhcc, runs both programs, and says how that went."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

from tests import cuda_emulation
from tests.fuzz.setups import OCLGRIND_LOG, SETUPS
from tests.properties.test_random_nests import HERE as DRIVER
from tests.toolchain import HOSTS, Builds, need, run

_REFERENCE_SECONDS = 4
_DIRECTIVE = re.compile(r"#pragma mdh.*")
_CHANGES = re.compile(r"\b(parallel|vectorize|unroll|tile|skew|map|spread)\(|\(\w+:\d+|line \d+: schedule")
"""What a report says of loops that do not run as they stand."""


@dataclass(frozen=True)
class Verdict:
    facts: tuple[str, ...] = ()
    """For the statistics."""
    fault: str = ""
    """Its kind, which shrinking keeps."""
    details: str = ""
    text: str = ""
    """The program, without what mdhcc has refused of its directive."""


def verdict(case, shared_folder):
    """The CUDA emulation is kept in the `shared_folder`."""
    setup = SETUPS[case.setup]
    emulation = cuda_emulation.environment(shared_folder / "cuda_emulation") if setup.emulates_cuda else {}
    with tempfile.TemporaryDirectory() as name:
        environment = {"XDG_CACHE_HOME": name, "OMP_WAIT_POLICY": "passive", **setup.environment, **emulation}
        flags = (*setup.flags, *case.flags, "--mdh-report", "-w", f"-I{DRIVER}")
        builds = Builds(Path(name, "case.c"), need(*HOSTS[setup.host]), Path(name), flags)
        builds.source.write_text(case.text)
        with mock.patch.dict(os.environ, environment):
            try:
                return replace(_judged(builds, setup), text=builds.source.read_text())
            except subprocess.TimeoutExpired as error:
                return Verdict(fault="hang", details=str(error))
            except AssertionError as error:
                return Verdict(fault="traceback", details=str(error))


def _judged(builds, setup):
    if (expected := _expected(builds)) is None:
        return Verdict(("no oracle",))
    build, facts = _built(builds, setup)
    if build.status or "internal error" in build.stderr:
        faults = (each.text for each in build.messages if each.severity == "error" or "internal error" in each.text)
        reason = next(faults, build.stderr)
        return Verdict(facts, "build: " + re.sub(r"'[^']*'|\d+", "_", reason)[:60], str(build))
    paths, log = set(), builds.folder / OCLGRIND_LOG
    for team in setup.threads:
        outcome = run([*setup.launcher, builds.program], builds.folder, OMP_NUM_THREADS=team, MDH_TRACE="1")
        if outcome.status or outcome.stdout != expected:
            details = f"on {team} thread(s), {outcome}\nbut the host's build prints\n{expected[-1500:]}"
            return Verdict(facts, "crash" if outcome.status else "wrong result", details)
        if log.exists() and log.stat().st_size:
            return Verdict(facts, "oclgrind", log.read_text()[:3000])
        paths |= {line.path for line in outcome.trace} | {"threads" for line in outcome.trace if line.threads > 1}
    is_transformed = paths - {"original"} and (paths - {"original", "openmp"} or _CHANGES.search(build.stdout))
    return Verdict((*facts, *(f"ran: {path}" for path in paths), *["transformed"] * bool(is_transformed)))


def _expected(builds):
    """None for a program that is invalid or takes too long, as Csmith's and a shrunk one may."""
    try:
        outcome = builds.with_host()
        outcome = outcome if outcome.status else run(["./reference"], builds.folder, _REFERENCE_SECONDS)
    except subprocess.TimeoutExpired:
        return None
    return None if outcome.status else outcome.stdout


def _built(builds, setup):
    """Whatever mdhcc refuses of a directive is taken out of it, so that the rest is tried."""
    facts = set()
    while (build := setup.build(builds)).status and build.messages:
        text = builds.source.read_text()
        directive = _DIRECTIVE.search(text)
        if not directive or (rest := _without_refused(directive[0], build)) == directive[0]:
            break
        facts.add("a command is refused" if "schedule(" in directive[0] else "a slot is refused")
        builds.source.write_text(text.replace(directive[0], rest))
    directive = "".join(_DIRECTIVE.findall(builds.source.read_text()))
    facts |= {fact for fact, sign in (("has commands", "schedule("), ("has slots", "mdh (")) if sign in directive}
    return build, tuple(facts)


def _without_refused(directive, build):
    message, (head, _, listed) = build.messages[0].text, directive.partition("schedule(")
    if message.startswith("internal error"):
        return directive
    if not listed:
        return "#pragma mdh" if re.search(r"slot|loop '\w+'|reduc", message) else directive
    commands, name = listed[:-1].split("; "), re.match(r"cannot apply '(\w+)", message)
    commands.remove(next((each for each in commands if name and each.startswith(name[1])), commands[-1]))
    return head + f"schedule({'; '.join(commands)})" * bool(commands)


def is_defined(case, shared_folder):
    """Whether the host's build passes the sanitizers."""
    with tempfile.TemporaryDirectory(dir=shared_folder) as name:
        flags = (*SETUPS["sanitized"].flags, *case.flags, f"-I{DRIVER}", "-Werror=uninitialized")
        builds = Builds(Path(name, "case.c"), need("gcc"), Path(name), flags)
        builds.source.write_text(case.text)
        return _expected(replace(builds, flags=(*flags, "-Werror=maybe-uninitialized"))) is not None
