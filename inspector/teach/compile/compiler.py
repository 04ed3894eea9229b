"""The compiler as one run of `annotate` uses it. Identical jobs are compiled once."""

import os
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from inspector.api.inputs import as_file
from inspector.api.inspecting import inspect_request
from inspector.api.running import run_program, run_program_source, undefined_at_link
from inspector.errors import FormatError, InputError, TimeLimitError
from inspector.formats.nvcc.flags import from_folder, iter_named, make_flag, names_arch, parse_flags, words_of
from inspector.formats.nvcc.source_options import parse_file_options
from inspector.formats.nvcc.table import INCLUDE_PATH
from inspector.model.assumptions import NO_ASSUMPTIONS, Assumptions
from inspector.model.capture import ReadOptions, Request
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.model.run import Run
from inspector.reference.gpus import parse_archs, with_gpus
from inspector.teach.compile.as_shown import (
    include_paths,
    prefix_map_flags,
    quoted_files,
    run_with_shown_lines,
    with_paths_from,
    with_shown_lines,
)
from inspector.teach.compile.units import Unit
from inspector.teach.read.course import Course
from inspector.teach.read.document import Document
from inspector.toolchain.process import Workspace
from inspector.toolchain.run.plain_c import is_valid_c
from inspector.toolchain.toolkit import find_toolkit

# These errors affect one source only. Any other, such as a broken toolkit, ends the run.
SOURCE_ERRORS = (InputError, FormatError, TimeLimitError)

_T = TypeVar("_T")


class Job(Record):
    source: Unit | Path
    document: Document  # include paths are relative to its folder
    archs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # from the document, and known to be harmless
    reading: ReadOptions | None = None  # for a file that is already built
    assumptions: Assumptions = NO_ASSUMPTIONS
    views: frozenset[str] = frozenset()  # the views that need an extra compile

    @property
    def names_arch(self) -> bool:
        return bool(self.archs) or names_arch(self.flags)


def inspect_listing(text: str, name: str, request: Request, folder: Path, *, cache: bool) -> Inspection:
    """Compiles the text in a temporary folder, with the paths and `__FILE__` values that it would get in `folder`."""
    with as_file(text, name) as path:
        maps = prefix_map_flags(request.flags, path.parent, folder)
        inspection = inspect_request(replace(request, path=path, flags=(*request.flags, *maps)), cache=cache)
    if maps:
        shown = (flag for flag in parse_flags(inspection.flags) if "-fmacro-prefix-map=" not in flag.value)
        inspection = replace(inspection, flags=words_of(shown))
    return with_paths_from(folder, inspection, request.flags, path.parent)


def _require_within_course(inspection: Inspection, folder: Path, course: Course) -> None:
    """Refuses a compile that read an outside file, since its messages and its code would quote that file."""
    for name in quoted_files(inspection):
        course.require_held(folder / os.path.expanduser(name), f"The included file {Path(name).name}")  # noqa: PTH111


@dataclass
class Compiler:
    """Runs jobs. `archs` and `flags` come from the command line, so they are trusted."""

    archs: tuple[str, ...]
    flags: tuple[str, ...]
    toolkit: Path | None
    cache: bool
    timeout: float

    def __post_init__(self) -> None:
        toolkit = find_toolkit(self.toolkit)
        with Workspace(self.timeout) as workspace:  # eagerly, so that a missing toolkit always fails
            self.version = toolkit.version(workspace)
        self.headers = toolkit.nvcc.parent.with_name("include")
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    @property
    def release(self) -> str:
        """The version without its patch number, so that a patch release does not make blocks stale."""
        return ".".join(self.version.split(".")[:2])

    @property
    def name(self) -> str:
        return f"nvcc {self.release}"

    def inspect(self, job: Job) -> Inspection:
        source, document = job.source, job.document
        assumptions = with_gpus(job.assumptions, self.archs_for(job))
        request = replace(self._request(job), assumptions=assumptions, views=job.views)
        if isinstance(source, Path):
            request = replace(request, path=source)
            inspection = self._once(inspect_request, request, cache=self.cache, read_options=job.reading)
            if job.reading is None:
                _require_within_course(inspection, source.parent, document.course)
            return inspection
        inspection = self._once(inspect_listing, source.text, source.name, request, document.folder, cache=self.cache)
        _require_within_course(inspection, document.folder, document.course)
        return with_shown_lines(inspection, source)

    def run(self, job: Job) -> Run:
        source, request = job.source, self._request(job)
        if isinstance(source, Path):
            return self._once(run_program, replace(request, path=source))
        return run_with_shown_lines(self._once(run_program_source, source.text, source.name, request), source)

    def undefined_at_link(self, job: Job) -> list[str]:
        source = job.source
        return undefined_at_link(source.text, source.name, self._request(job)) if isinstance(source, Unit) else []

    def accepts_as_c(self, job: Job) -> bool:
        folders = [*map(os.path.abspath, include_paths(self._flags_for(job))), str(self.headers)]
        return isinstance(job.source, Unit) and is_valid_c(job.source.text, folders, self.timeout)

    def archs_for(self, job: Job) -> tuple[str, ...]:
        return job.archs if job.names_arch else self.archs

    def _request(self, job: Job) -> Request:
        return Request(Path(), parse_archs(self.archs_for(job)), self._flags_for(job), self.toolkit, self.timeout)

    def _flags_for(self, job: Job) -> tuple[str, ...]:
        folder = job.document.folder
        flags = from_folder(job.flags, folder)
        if isinstance(job.source, Unit):  # compiled in a temporary folder, but its headers are beside the document
            own = parse_file_options(job.source.text, job.source.name).flags
            flags += from_folder(words_of(iter_named(own, "-I")), folder)
            if job.source.includes_own_headers:
                flags += make_flag(INCLUDE_PATH, str(folder)).words
        return (*flags, *self.flags)

    def _once(self, work: Callable[..., _T], *arguments: Hashable, **options: Hashable) -> _T:
        """Memoises a call. Other threads that make the same call wait for its result."""
        call = (work, arguments, *options.items())
        with self._locks.setdefault(call, threading.Lock()):
            if call not in self._results:
                try:
                    self._results[call] = work(*arguments, **options)
                except SOURCE_ERRORS as error:
                    self._results[call] = error
        result: _T = self._results[call]
        if isinstance(result, Exception):
            raise result
        return result
