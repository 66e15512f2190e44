"""mdhcc's own options, which all start with `--mdh-`."""

from __future__ import annotations

import os
import re

from mdhcc.failure import Failure
from mdhcc.wrapper import response_files

PREFIX = "--mdh-"
TARGETS = ("openmp", "opencl", "cuda", "mpi", "mpi+opencl", "mpi+cuda")


class Option:
    def __init__(self, meaning: str, value: str = "", choices: tuple[str, ...] = (), default: str = "") -> None:
        self.meaning = meaning
        self.value = value
        """What the help calls the value; empty if the option takes none."""
        self.choices, self.default = choices, default


OPTIONS = {
    "cc": Option("the host compiler: gcc or clang, in one or several words", "CC"),
    "target": Option("what the regions run on", "TARGET", TARGETS),
    "device": Option("the device to compile for: native, gpu or cpu for OpenCL, sm_NN for CUDA", "DEVICE"),
    "emit": Option(
        "only write the transformed C, its device code, or MLIR",
        "FORMAT",
        ("c", "kernels", "ptx", "mlir", "mlir-host"),
        "c",
    ),
    "report": Option("say what was found in each region, and how it runs", "FORMAT", ("text", "json", "html"), "text"),
    "tune": Option("search so long for each region's fastest schedule, and record it", "SECONDS", default="60"),
    "tuning": Option("read and write tuning records in this file, which a project can commit", "FILE"),
    "auto": Option("also optimise the unmarked loop nests that gain from it, silently and exactly"),
    "strict": Option("make it an error if a marked region is left as written"),
    "exact": Option("regroup no reduction and fuse no multiply-add, in every region"),
    "plain-fallback": Option("optimise no CPU code for the regions that run on a device, which builds faster"),
    "one-device": Option("build no code for several devices, or for streaming through one, which builds faster"),
    "off": Option("ignore every directive, and --mdh-auto"),
}
QUERIES = {
    "devices": Option("list the OpenCL and CUDA devices of this machine"),
    "link-flags": Option("print what another linker driver needs for mdhcc's objects"),
    "cmake-toolchain": Option("print the path of a CMake toolchain file"),
    "cmake-dir": Option("print the folder for CMake's find_package(mdhcc)"),
    "identity": Option("print a digest of mdhcc, its variables and its host, for ccache"),
    "version": Option("print mdhcc's version (--version is the host compiler's)"),
    "help": Option("print this text (--help is the host compiler's)"),
}


class Options:
    def __init__(self, given: dict[str, str]) -> None:
        self.cc = _compiler_words(given.get("cc") or os.environ.get("MDHCC_CC", ""))
        self.has_ranks = given.get("target", "").startswith("mpi")
        self.target = given.get("target", "").removeprefix("mpi").removeprefix("+") or "openmp"
        """Of each rank."""
        self.one_device = "one-device" in given
        self.device = given.get("device", "native")
        self.emit = given.get("emit", "")
        self.report = given.get("report")
        self.tune, self.tuning = int(given.get("tune", 0)), given.get("tuning")
        self.strict = "strict" in given
        self.exact = "exact" in given
        self.plain_fallback = "plain-fallback" in given
        self.off = "off" in given
        self.auto = "auto" in given and not self.off
        self.query = next((name for name in given if name in QUERIES), None)

    @staticmethod
    def split(arguments: list[str], preset: str) -> tuple[Options, list[str]]:
        """mdhcc's options, from `preset` and then from the arguments; and the arguments that are left for the host."""
        own = [*response_files.split(preset), *(word for word in arguments if word.startswith(PREFIX))]
        return Options(dict(map(_parse, own))), [word for word in arguments if not word.startswith(PREFIX)]


def _parse(word: str) -> tuple[str, str]:
    if not word.startswith(PREFIX):
        raise Failure(f"MDHCC_FLAGS holds '{word}', but is only for options that start with {PREFIX}")
    name, equals, value = word.removeprefix(PREFIX).partition("=")
    option = OPTIONS.get(name) or QUERIES.get(name)
    if option is None:
        raise Failure(f"unknown option '{word}'; {_suggestion(name)}")
    if equals and not option.value:
        raise Failure(f"'{PREFIX}{name}' takes no value")
    value = value if equals else option.default
    if option.value and not value:
        raise Failure(f"'{PREFIX}{name}' needs a value, as in {PREFIX}{name}={option.value}")
    if option.choices and value not in option.choices:
        raise Failure(f"'{word}' is not supported; use {' or '.join(option.choices)}")
    if name == "device" and not re.fullmatch(r"native|gpu|cpu|sm_[0-9]{2,3}", value):
        raise Failure(f"'{word}' is not supported; use native, gpu, cpu or a CUDA architecture such as sm_90")
    if name == "tune" and not re.fullmatch(r"[1-9][0-9]{0,5}", value):
        raise Failure(f"'{word}' is not supported; give a whole number of seconds from 1 to 999999")
    return name, value


def _suggestion(name: str) -> str:
    from difflib import get_close_matches

    similar = get_close_matches(name, [*OPTIONS, *QUERIES], n=1)
    return f"did you mean '{PREFIX}{similar[0]}'?" if similar else f"{PREFIX}help lists the options"


def _compiler_words(text: str) -> list[str]:
    return [text] if os.sep in text and os.path.isfile(text) else response_files.split(text)
