"""A marked loop nest as its Scop and as the host compiler's code, to be run on the same memory."""

import ctypes
import faulthandler
import mmap
import os
import random
import re
import signal
import struct
import subprocess
import tempfile
from functools import cache, cached_property
from pathlib import Path

from mdhcc.frontend.extraction.extract import extract
from mdhcc.frontend.unit import regions
from mdhcc.polyhedral.model.dataflow import loads, stores
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import INT64, POINTER
from mdhcc.polyhedral.model.statements import For
from tests.extraction.interpreter import Interpreter, RefusedError, WildError
from tests.toolchain import HOSTS, need

_TRAP_OVERFLOW = ("-fsanitize=signed-integer-overflow", "-fsanitize-undefined-trap-on-error")
WORDS = 1 << 14
_SHARED = mmap.mmap(-1, 4 * WORDS + 4096)
_ARENA = (ctypes.c_char * (4 * WORDS)).from_buffer(_SHARED)
_KEPT = (ctypes.c_long * 8).from_buffer(_SHARED, 4 * WORDS)
_CONTENTS = struct.pack(f"{WORDS}i", *random.Random(1).choices(range(8), k=WORDS))
"""As integers, they are subscripts that stay near their array's start."""


def at(word):
    """The address of one of the arena's 4-byte words."""
    return ctypes.addressof(_ARENA) + 4 * word


A, B, C, D = (at(WORDS // 5 * part) for part in range(1, 5))
"""Far enough apart for any small array."""


def _compiler(*arguments, text):
    command = [need(*HOSTS["gcc"], *HOSTS["clang"]), "-w", "-xc", "-", *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True, timeout=60).stdout


@cache
def _macros():
    return dict(re.findall(r"#define (\w+) (.*)", _compiler("-E", "-dM", text="")))


def scop_of(source):
    (region,) = regions(_compiler("-E", text=source), _macros())
    if isinstance(region.outcome, Exception):
        raise region.outcome
    return extract(region.outcome)


class Kernel:
    """Its parameters are integers and pointers. Those in `after` are read after the region.

    `setup` stands before it. A variable that it declares reaches the model as zero.
    """

    def __init__(self, parameters, body, slots="", before="", after=(), setup=""):
        self.names = [re.search(r"(\w+)\)?(\[.*)?$", each)[1] for each in parameters.split(",")]
        self.after = after
        kept = "".join(f"kept[{number}] = (long){name};" for number, name in enumerate(after))
        self.source = (
            f"{before}\nvoid kernel({parameters}, long *kept) {{ {setup}\n#pragma mdh {slots}\n{body}\n{kept} }}\n"
        )
        self.scop = scop_of(self.source)

    @property
    def loops(self):
        return [f"{loop.counter}: {loop.start} .. {loop.stop}" for loop in find(self.scop.body, For)]

    @property
    def elements(self):
        return {str(element) for element in loads(self.scop.body) + stores(self.scop.body)}

    def array(self, name):
        return next(e.array for e in loads(self.scop.body) + stores(self.scop.body) if str(e.array) == name)

    def run(self, *arguments, memory=()):
        """Why the guard fails, or None if the model runs, keeps its promises and agrees with the host compiler.

        `memory` holds what to put in the arena first: an address, a format for `struct`, and the values.
        """
        given = dict(zip(self.names, arguments, strict=True))
        inputs = {capture.variable: _argument(capture, given) for capture in self.scop.inputs}
        model = Interpreter(self.scop, _fresh_arena(memory), inputs)
        try:
            model.block(self.scop.guard)
        except RefusedError as refusal:
            return str(refusal)
        except WildError as error:
            self._call(arguments)
            raise AssertionError(f"the guard {error}, and the loops do not") from None
        model.block(self.scop.body)
        model.check_overlaps()
        result = _ARENA.raw
        _fresh_arena(memory)
        self._call(arguments)
        same = result == _ARENA.raw
        assert same, f"the model leaves different memory for {given}"
        for capture in self.scop.outputs:
            assert INT64.wrap(model.values[capture.variable]) == _KEPT[self.after.index(capture.text)], capture.text
        return None

    @cached_property
    def _function(self):
        with tempfile.TemporaryDirectory() as folder:
            library = str(Path(folder, "kernel.so"))
            _compiler("-shared", "-fPIC", *_TRAP_OVERFLOW, "-o", library, "-lm", text=self.source)
            return ctypes.CDLL(library).kernel

    def _call(self, arguments):
        """In a child, since a random program may overflow or never end even where the model has dropped that code."""
        function = self._function
        if not (child := os.fork()):
            faulthandler.disable()
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            function(*(ctypes.c_long(INT64.wrap(argument)) for argument in arguments), _KEPT)
            os._exit(0)
        if os.waitpid(child, 0)[1]:
            raise WildError("is undefined in C")


def _fresh_arena(memory):
    _ARENA.raw = _CONTENTS
    for address, layout, *values in memory:
        struct.pack_into(layout, _ARENA, address - at(0), *values)
    return _ARENA


def _argument(capture, given):
    value = given.get(capture.text, 0)
    return value if capture.variable.type == POINTER else capture.variable.type.wrap(value)
