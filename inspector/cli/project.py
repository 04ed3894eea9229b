"""The inputs of one `show` or `report` command, compiled in parallel and device-linked."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from inspector.analysis.selection import is_named, select_code, select_kernels
from inspector.api.compiling import Compiled, compile_source, is_relocatable
from inspector.api.inputs import is_source, require_input
from inspector.api.projects import CMAKE_LISTS, NO_DATABASE, find_database, is_separable_in_cmake, project_inputs
from inspector.cli.batch import run_all
from inspector.cli.options import Settings
from inspector.errors import FormatError, InputError, InspectorError, TimeLimitError
from inspector.formats.nvcc.flags import iter_named
from inspector.model.capture import Note, Request
from inspector.model.program import Inspection
from inspector.toolchain.compile.compile_commands import cuda_sources

_Result = TypeVar("_Result")
_OF_ONE_FILE = (InputError, FormatError, TimeLimitError)  # after these, the other files still get their results


class Project:
    def __init__(self, paths: Sequence[Path], settings: Settings) -> None:
        for path in paths:
            require_input(path)
        self.notes: list[Note] = []
        is_one_folder = len(paths) == 1 and paths[0].is_dir()
        if is_one_folder and not settings.compile_commands and (database := find_database(paths[0])):
            settings = replace(settings, compile_commands=database)
            self.notes.append(Note(f"The flags are from {os.path.relpath(database, paths[0].resolve())}."))
        self._lacks_database = is_one_folder and not settings.compile_commands and (paths[0] / CMAKE_LISTS).is_file()
        self.notes += [NO_DATABASE] if self._lacks_database else []
        self.settings = settings
        self.sources = list(dict.fromkeys(source.absolute() for path in paths for source in self._inputs(path)))
        self.is_single = len(self.sources) == len(paths) == 1 and not (is_one_folder and is_source(self.sources[0]))
        self.title = paths[0].resolve().name if len(paths) == 1 else "CUDA reports"
        self.top = Path(os.path.commonpath([source.parent for source in self.sources]))  # page names start here
        self.root = paths[0].absolute() if len(paths) == 1 and not self.is_single else self.top  # and labels here

    def label(self, source: Path) -> str:
        return source.relative_to(self.root).as_posix()

    def map(
        self,
        work: Callable[[Path, Inspection], _Result],
        recall: Callable[[Path, Compiled], _Result | None] | None = None,
    ) -> dict[Path, _Result | InspectorError]:
        """Inspects every source and passes it to `work`. With `-k`, a source that has no such kernel is left out.

        `recall` may supply an earlier result for a compile, which is then not analysed.
        """
        settings = self.settings if self.is_single else self._with_links()
        assumes = bool(settings.assumptions and settings.assumptions.words)
        inspections: list[Inspection] = []
        matched: set[str] = set()
        # With several sources, -k and assumed names are checked against all of their inspections.
        can_recall = settings.cache and not settings.runs and (self.is_single or not (settings.kernels or assumes))

        def outcome(source: Path) -> list[_Result | InspectorError]:
            try:
                own = settings
                if recall and can_recall and is_source(source):
                    own = settings.with_compiled(source)
                    if (result := recall(source, own.compiled[source])) is not None:
                        matched.update(settings.kernels)
                        return [result]
                whole = own.inspect_whole(source)
                patterns: Sequence[str] = settings.kernels
                if self.is_single:
                    settings.require_assumed([whole])
                elif not whole.failed:
                    inspections.extend([whole] if assumes else [])
                    patterns = [p for p in patterns if any(is_named(kernel.symbol, p) for kernel in whole.kernels)]
                    if settings.kernels and not patterns:
                        return []
                matched.update(patterns)
                return [work(source, (select_code if whole.binary else select_kernels)(whole, patterns))]
            except _OF_ONE_FILE as error:
                if self.is_single:
                    raise
                return [error]

        outcomes = run_all(outcome, self.sources, "Compiling")
        if unmatched := [pattern for pattern in settings.kernels if pattern not in matched]:
            raise InputError(f"No file has a kernel {unmatched[0]!r}.")
        if not self.is_single:
            settings.require_assumed(inspections)
        return {source: own[0] for source, own in zip(self.sources, outcomes, strict=True) if own}

    def _inputs(self, path: Path) -> list[Path]:
        if not path.is_dir():
            return [path]
        found, notes = project_inputs(path, self.settings.compile_commands)
        if not found:
            raise InputError(f"{path} contains no .cu files, built files or `nvcc --keep` output.")
        self.notes += notes
        return found

    def _with_links(self) -> Settings:
        """Compiles the `-rdc=true` sources first, since the analysis of each needs the code of the others."""
        from inspector.api.linking import Linker

        own = list(filter(self._is_relocatable, self.sources))
        database, shown = self.settings.compile_commands, {source.resolve() for source in self.sources}
        listed = cuda_sources(database) if own and database else []
        paths = [*own, *(path for path in listed if path not in shown and self._is_relocatable(path))]
        compiled = dict(zip(paths, run_all(self._compile_to_link, paths, "Compiling to link"), strict=True))
        linker = Linker(compiled, own, self.root, self.settings.cache)
        return replace(self.settings, compiled={path: linker.linked(path) for path in own if compiled[path]})

    def _request_to_link(self, path: Path) -> Request:
        """No step is skipped, because only the host code says which sources have a `main`."""
        flags = self.settings.flags
        if self._lacks_database and is_separable_in_cmake(path, self.root) and not any(iter_named(flags, "-rdc")):
            flags = ("-rdc=true", *flags)
        return replace(self.settings, flags=flags, skipped=frozenset()).request(path)

    def _is_relocatable(self, path: Path) -> bool:
        try:
            return is_source(path) and is_relocatable(self._request_to_link(path), self.settings.compile_commands)
        except _OF_ONE_FILE:  # it is raised again when the file is inspected
            return False

    def _compile_to_link(self, path: Path) -> Compiled | None:
        try:
            return compile_source(self._request_to_link(path), self.settings.cache, self.settings.compile_commands)
        except _OF_ONE_FILE:
            return None
