"""All that a library is made from, and the steps that make it, with the wrapper's own cache, messages and tuner."""

from __future__ import annotations

import os
import pickle
import tempfile
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from mdhcc.api.errors import CompileError, CompileWarning
from mdhcc.api.settings import Settings
from mdhcc.failure import Failure
from mdhcc.polyhedral.machine import machines
from mdhcc.polyhedral.model.diagnostics import Severity
from mdhcc.polyhedral.model.signatures import Signature
from mdhcc.process import Interrupted, Outcome
from mdhcc.records import Record
from mdhcc.runtime import loader
from mdhcc.runtime.linking import RUNTIME_FLAGS
from mdhcc.translation import Request, Translation
from mdhcc.wrapper import messages, requests, splice, tuning
from mdhcc.wrapper.cache import Cache, host_stamp
from mdhcc.wrapper.flags import Role
from mdhcc.wrapper.job import Job
from mdhcc.wrapper.preprocessed import Preprocessed

if TYPE_CHECKING:
    from mdhcc.frontend.lowered import LoweredRegion
    from mdhcc.polyhedral.model.scop import StatedRegion

_building = threading.RLock()
"""The pipeline's caches and isl's context are for one thread."""


def _renew_lock() -> None:
    global _building
    _building = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


@dataclass(frozen=True)
class Text:
    """A unit as the preprocessor gave it, so that later changes to its files do not matter."""

    path: str
    """`-` where the source is `content`."""
    content: bytes | None
    preprocessed: bytes

    @staticmethod
    def read(settings: Settings, path: str, content: bytes | None) -> Text:
        with _located():
            host, command, _ = settings.command(path)
            arguments = [*command.words(Role.COMPILE, Role.PREPROCESS), *command.inputs[0].alone, "-E", "-dD", "-w"]
            return Text(path, content, _checked(host.ask(arguments, content)).stdout)


@dataclass(frozen=True)
class Translated:
    translation: Translation
    ending: str
    """C that follows the unit."""
    signatures: tuple[Signature, ...]
    remarks: str = ""
    """The host compiler's warnings."""


@dataclass(frozen=True)
class _Built:
    object_code: bytes
    signatures: tuple[Signature, ...]
    warnings: str
    keys: tuple[str, ...]
    records: tuple[Record, ...]
    """Those that its regions had."""


@dataclass(frozen=True)
class Library:
    functions: Any
    signatures: tuple[Signature, ...]


@dataclass(frozen=True)
class Recipe(ABC):
    settings: Settings
    text: Text

    @abstractmethod
    def translated(self, job: Job, request: Request, has_entry: bool) -> Translated:
        """With an entry, Python can call it."""

    @abstractmethod
    def regions(self, request: Request) -> Sequence[LoweredRegion | StatedRegion]: ...

    @abstractmethod
    def listing(self, job: Job, file: str) -> bytes:
        """What a report's page shows of a file."""

    def key(self, job: Job, request: Request) -> object:
        """All that the object depends on, but for tuning records."""
        flags, targets = job.command.words(Role.COMPILE, Role.OBJECT), machines(request.macros, request.flags)
        return "library", replace(request, records=()), targets, flags, host_stamp(job.host), job.options.off

    @contextmanager
    def job(self) -> Iterator[tuple[Job, Request]]:
        """Whatever fails meanwhile is a `CompileError`."""
        with _building, _located(), tempfile.TemporaryDirectory(prefix="mdhcc-") as folder:
            host, command, options = self.settings.command(self.text.path)
            host.stdin, unit = self.text.content, Preprocessed(self.text.preprocessed)
            job = Job(host, command, options, command.inputs[0], unit, Path(folder), Cache())
            yield (
                job,
                replace(
                    self.request(job), records=tuning.records(options, is_quiet=True), schedules=self.settings.schedules
                ),
            )

    def request(self, job: Job) -> Request:
        return requests.request(job)

    def portable(self) -> Self:
        settings = replace(self.settings, is_portable=True)
        return replace(self, settings=settings, text=Text.read(settings, self.text.path, self.text.content))

    def checked(self, job: Job, request: Request, has_entry: bool = False) -> Translated:
        found = self.translated(job, request, has_entry)
        if any(each.severity is Severity.ERROR for each in found.translation.diagnostics):
            raise CompileError(messages.rendered(job, found.translation.diagnostics).rstrip())
        return found

    def tune(self, seconds: float, captures: Path | None) -> None:
        with self.job() as (job, request):
            tuning.record_file(job.options).check_writable()
            tuning.tune(job, request, self.regions(request), seconds, captures)

    def load(self) -> Library:
        """Each load is a library of its own. It is linked anew, since other libraries may have changed."""
        with self.job() as (job, request):
            if job.options.tune:
                self.tune(job.options.tune, None)
                request = replace(request, records=tuning.records(job.options))
            built = self._built(job, request)
            try:
                functions = loader.load(_linked(job, built.object_code))
            except OSError as error:
                raise CompileError(str(error)) from None
        if built.warnings:
            warnings.warn(built.warnings, CompileWarning, stacklevel=3)
        return Library(functions, built.signatures)

    def _built(self, job: Job, request: Request) -> _Built:
        def own(keys: Sequence[str]) -> tuple[Record, ...]:
            return tuple(record for record in request.records if record.region in keys)

        key = self.key(job, request)
        known: _Built | None = pickle.loads(stored) if (stored := job.cache.get(key)) else None
        if known and known.records == own(known.keys):
            return known
        found = self.checked(job, request, has_entry=True)
        translation, output = with_device_code(job, found.translation), job.temporary(".o")
        flags = job.command.words(Role.COMPILE, Role.OBJECT)
        _checked(job.host.ask([*flags, "-w", "-c", *splice.as_input(job, translation, found.ending), "-o", output]))
        said = (found.remarks + messages.rendered(job, translation.diagnostics)).rstrip()
        built = _Built(Path(output).read_bytes(), found.signatures, said, translation.keys, own(translation.keys))
        job.cache.put(key, pickle.dumps(built))
        return built


def with_device_code(job: Job, translation: Translation) -> Translation:
    from mdhcc.wrapper.device_code import with_image

    return with_image(job, translation)


def host_remarks(job: Job) -> str:
    """On the source as written. Raises `CompileError` if that is not valid C."""
    flags = [*job.command.words(Role.COMPILE, Role.PREPROCESS), "-Wno-unknown-pragmas", "-fsyntax-only"]
    return _decoded(_checked(job.host.ask([*flags, *job.source.alone])))


def _linked(job: Job, object_code: bytes) -> bytes:
    """`-Bsymbolic` keeps a function of the unit from being taken for libc's of the same name."""
    source, output = Path(job.temporary(".o")), Path(job.temporary(".so"))
    source.write_bytes(object_code)
    words = [word for each in job.command.arguments if each is not job.source for word in each.words]
    linking_flags = ["-shared", "-Wl,-Bsymbolic,-z,defs", "-w", *["-Qunused-arguments"] * job.unit.by_clang]
    _checked(job.host.ask([*linking_flags, str(source), *words, *RUNTIME_FLAGS, "-lm", "-o", str(output)]))
    return output.read_bytes()


def _decoded(outcome: Outcome) -> str:
    return outcome.stderr.decode(errors="replace")


def _checked(outcome: Outcome) -> Outcome:
    if outcome.status:
        raise CompileError(_decoded(outcome).rstrip() or f"the host compiler exits with status {outcome.status}")
    return outcome


@contextmanager
def _located() -> Iterator[None]:
    try:
        yield
    except (Failure, splice.GeneratedCodeError) as error:
        raise CompileError(str(error)) from None
    except Interrupted as interruption:
        raise CompileError(f"the host compiler was ended by signal {interruption.signal}") from None
