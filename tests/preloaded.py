"""Starts mdhcc as a fork of a process that has already imported it. Importing takes half of a small build's time.

The shell scenarios, the tutorial and the tests of packaging start the command itself.
"""

import multiprocessing
import os
import subprocess
import sys
from multiprocessing import forkserver
from unittest import mock

CONTEXT = multiprocessing.get_context("forkserver")
ON_DEMAND = ["mdhcc.units", "mdhcc.polyhedral.sparse.sparsify", "mdhcc.targets.spreading", "mdhcc.wrapper.build"]
CONTEXT.set_forkserver_preload(["mdhcc.cli", *ON_DEMAND, "pytest"])
SERVERS_ENVIRONMENT = dict(os.environ)
"""Not that of whichever test comes first: the server would keep its search path for libraries."""


class Preloaded:
    """The part of `subprocess.Popen` that `toolchain.run` uses. The two outputs must be files with names."""

    def __init__(self, words, cwd, env, stdout, stderr):
        with mock.patch.dict(os.environ, SERVERS_ENVIRONMENT, clear=True):
            forkserver.ensure_running()
        self._words = words
        self._process = CONTEXT.Process(target=_main, args=(words, cwd, env, stdout.name, stderr.name))
        self._process.start()
        self.pid, self.returncode = self._process.pid, None

    def wait(self, seconds=None):
        self._process.join(seconds)
        self.returncode = self._process.exitcode
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self._words, seconds)


def _main(words, folder, environment, *outputs):
    from mdhcc.cli import main

    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate([os.devnull, *outputs]):
        os.dup2(os.open(path, os.O_RDWR), descriptor)
    sys.argv = words
    sys.exit(main())
