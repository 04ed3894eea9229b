"""Compiles for one run of `annotate`. Each is done once, whoever asks and however often."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from inspector.api.inspecting import inspect_request, inspect_source
from inspector.api.running import run_program, run_program_source
from inspector.errors import FormatError, InputError, TimeLimitError
from inspector.formats.options import FileOptions, names_arch, parse_file_options
from inspector.model.capture import Reading, Request
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.reference.gpus import parse_archs
from inspector.teach.units import INCLUDE, Unit, as_shown, rewritten
from inspector.toolchain.program import Run

# These concern one source, and cost the others nothing. A broken toolkit ends the run.
SOURCE_ERRORS = (InputError, FormatError, TimeLimitError)

_T = TypeVar("_T")


class Job(Record):
    source: Unit | Path
    folder: Path  # the document's, from which its include paths count
    archs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # from the document, and known to be harmless
    reading: Reading | None = None  # for a file that is already built

    @property
    def names_arch(self) -> bool:
        return bool(self.archs) or names_arch(self.flags)


@dataclass
class Compiler:
    """`archs` and `flags` are the command line's, and are trusted."""

    archs: tuple[str, ...]
    flags: tuple[str, ...]
    toolkit: Path | None
    cache: bool
    timeout: float
    _outcomes: dict[object, Any] = field(default_factory=dict)
    _locks: defaultdict[object, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def inspect(self, job: Job) -> Inspection:
        source, given = job.source, self.arguments(job)
        if isinstance(source, Path):
            request = Request(source, parse_archs(given["archs"]), given["flags"], self.toolkit, self.timeout)
            return self._once(
                (request, job.reading), lambda: inspect_request(request, cache=self.cache, reading=job.reading)
            )
        inspection = self._once(
            ("inspect", source.name, source.text, repr(given)),
            lambda: inspect_source(source.text, name=source.name, cache=self.cache, **given),
        )
        return as_shown(_from_document(inspection, given["flags"], job.folder), source)

    def run(self, job: Job) -> Run:
        source, given = job.source, self.arguments(job)
        if isinstance(source, Path):
            return self._once(("run", source, repr(given)), lambda: run_program(source, **given))
        return self._once(
            ("run", source.name, source.text, repr(given)),
            lambda: run_program_source(source.text, name=source.name, **given),
        )

    def arguments(self, job: Job) -> dict[str, Any]:
        flags = FileOptions(flags=job.flags).flags_from(job.folder)
        if isinstance(job.source, Unit):  # it is compiled elsewhere, but its headers lie beside the document
            own = parse_file_options(job.source.text, job.source.name).flags_from(job.folder)
            flags += [flag for flag in own if flag.startswith("-I")]
            flags += [f"-I{job.folder}"] if any(INCLUDE.match(row.text) for row in job.source.rows) else []
        archs = job.archs if job.names_arch else self.archs
        return {"archs": archs, "flags": (*flags, *self.flags), "toolkit": self.toolkit, "timeout": self.timeout}

    def _once(self, key: object, work: Callable[[], _T]) -> _T:
        with self._lock:
            lock = self._locks[key]
        with lock:
            if key not in self._outcomes:
                try:
                    self._outcomes[key] = work()
                except SOURCE_ERRORS as error:
                    self._outcomes[key] = error
        outcome: _T = self._outcomes[key]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def _from_document(inspection: Inspection, flags: tuple[str, ...], folder: Path) -> Inspection:
    """Include paths as seen from the document, so that nothing changes when its folder moves."""
    given = [os.path.relpath(flag[2:], folder) for flag in flags if flag.startswith("-I")]
    seen = [flag[2:] for flag in inspection.flags if flag.startswith("-I")]
    pairs = sorted(zip(reversed(seen), reversed(given), strict=False), key=lambda pair: -len(pair[0]))

    def from_folder(value: object) -> object:
        if isinstance(value, str):
            for old, new in pairs:
                value = value.replace(f"{old}/", "" if new == "." else f"{new}/").replace(f"-I{old}", f"-I{new}")
                value = value.replace(f"-I {old}", f"-I {new}")
        return value

    return rewritten(inspection, from_folder) if pairs else inspection
