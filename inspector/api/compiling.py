"""Compiles a source with the flags from every origin. It imports no analysis, since a cached report needs none."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import msgspec
from msgspec.structs import replace

from inspector.api.inputs import file_options, files_outside_project, with_file_options
from inspector.formats.nvcc.flags import iter_named, names_arch
from inspector.model.capture import Capture, Note, Request
from inspector.model.record import Record
from inspector.toolchain.cache import derived_key, key_of
from inspector.toolchain.capture import capture
from inspector.toolchain.compile.compile_commands import build_flags
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.pytorch import extension_flags, find_pytorch, lacks_pytorch
from inspector.toolchain.toolkit import find_toolkit

_CACHED_SECONDS = 0.2


class Compiled(Record):
    request: Request  # with the flags from every origin
    capture: Capture
    notes: tuple[Note, ...]
    target: str | None  # its CMake target

    @property
    def outside_files(self) -> frozenset[str]:
        return files_outside_project(self.request.path, list(self.capture.sources)[1:])

    def result_key(self, options: object) -> str | None:
        """The cache key of what `options` make of this compile. None if the compile itself could not be cached."""
        request = self.request
        capture_key = key_of(request.path, prepare_flags(request), find_toolkit(request.toolkit))
        # A device link changes these after the capture is cached.
        content = hashlib.sha256(msgspec.msgpack.encode((self.capture.steps, self.capture.assemblies))).digest()
        sets = sorted(request.views), sorted(self.outside_files)  # a set's order differs from run to run
        return derived_key(capture_key, (replace(request, views=frozenset()), sets, content, self.notes, options))


def compile_source(request: Request, cache: bool, compile_commands: Path | None) -> Compiled:
    """Command-line flags override the compilation database, which overrides the file's `// cuinspect:` comment."""
    target = build_flags(compile_commands, request.path).target if compile_commands else None
    request, notes = _with_all_flags(request, compile_commands)
    own = file_options(request.path)
    if own.expect_error or request.assumptions.words:  # only the host code may settle these
        request = replace(request, skipped=frozenset())
    with importing_meanwhile("inspector.api.device_only" if request.skipped else "inspector.api.analysing"):
        captured = capture(request, use_cache=cache)
    if lacks_pytorch(captured) and (package := find_pytorch()):
        request = replace(request, flags=(*extension_flags(package, request.flags), *request.flags))
        captured = capture(request, use_cache=cache)
    return Compiled(request, captured, notes, target)


@contextmanager
def importing_meanwhile(module: str) -> Iterator[None]:
    """Imports the module while the compilers run. A cached compile ends before the import would start."""
    timer = threading.Timer(_CACHED_SECONDS, import_module, [module])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def is_relocatable(request: Request, compile_commands: Path | None) -> bool:
    flags = prepare_flags(_with_all_flags(request, compile_commands)[0]).for_link
    return [flag.value for flag in iter_named(flags, "-rdc")][-1:] == ["true"]


def _with_all_flags(request: Request, database: Path | None) -> tuple[Request, tuple[Note, ...]]:
    request, notes = with_build_flags(request, database) if database else (request, ())
    return with_file_options(request), notes


def with_build_flags(request: Request, database: Path) -> tuple[Request, tuple[Note, ...]]:
    build = build_flags(database, request.path)
    archs = () if request.archs or names_arch(request.flags) else build.archs
    notes = build.notes
    if not request.toolkit and build.nvcc.is_file() and build.nvcc.resolve() != find_toolkit().nvcc:
        notes += (Note("The project is built with a different nvcc.", "Pass it to --toolkit to get identical code."),)
    return replace(request, flags=(*archs, *build.others, *request.flags)), notes
