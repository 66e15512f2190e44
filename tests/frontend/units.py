"""Preprocesses C, and hands it to the front end."""

import functools
import re
import subprocess

from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.unit import regions


def preprocess(source, host="gcc", flags=()):
    command = [host, "-E", "-w", *flags, "-x", "c", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


@functools.cache
def predefined(host="gcc", flags=()):
    return dict(re.findall(r"#define (\w+) (.*)", preprocess("", host, ("-dM", *flags))))


def regions_of(source, flags=(), host="gcc"):
    return regions(preprocess(source, host, flags), predefined(host, flags), flags)


def outcome_of(source, flags=()):
    (region,) = regions_of(source, flags)
    return region.outcome


def lowered(source, flags=()):
    outcome = outcome_of(source, flags)
    assert isinstance(outcome, LoweredRegion), outcome
    return outcome


def marked(body, directive="", before="", parameters="int n, float *x, float *y", after=""):
    """A function whose loop over `i` has this body, which stands on line 5."""
    loop = f"for (int i = 0; i < n; i++) {{\n{body}\n}}"
    heading = f"{before}\n#line 2\nvoid f({parameters}) {{"
    return f"{heading}\n#pragma mdh {directive}\n{loop}\n{after}}}\n"
