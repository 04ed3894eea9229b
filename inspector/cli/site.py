"""The pages of one `report` command: which source becomes which file."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from pathlib import Path
from urllib.parse import quote

from inspector.api.compiling import Compiled
from inspector.api.file_kinds import PAGE_SUFFIXES
from inspector.api.inputs import input_stem, is_source
from inspector.cli.console import echo_blocks, echo_error, echo_notes
from inspector.cli.options import COULD_NOT, Settings
from inspector.cli.output import Output, is_of_another_source
from inspector.cli.project import Project
from inspector.cli.reports import Placement, Report
from inspector.errors import InputError, InspectorError
from inspector.model.capture import Note
from inspector.model.program import Inspection
from inspector.render.blocks import Block
from inspector.render.index_entries import IndexEntry
from inspector.render.views.source.diagnostics import diagnostics_view
from inspector.toolchain import cache
from inspector.toolchain.sources import why_not_utf8


@dataclass(frozen=True)
class _PageResult:
    status: int
    entry: IndexEntry
    diagnostics: Sequence[Block] = ()
    notes: tuple[Note, ...] = ()


class Site:
    def __init__(self, paths: Sequence[Path], output: Path, settings: Settings) -> None:
        self.paths = paths
        self.headers: dict[Path, list[Path]] = {}  # of each source, as last built
        self.include_folders: dict[Path, list[Path]] = {}
        self.output = Output(output)
        self.output.require_not_among([*paths, settings.compile_commands])
        self.project = project = Project(paths, settings)
        self._names: set[str] = set()
        self._keys: dict[Path, str | None] = {}  # of each source's report in the cache
        names_file = output.suffix.lower() in PAGE_SUFFIXES
        if names_file and not project.is_single:
            raise InputError(f"Several sources need one page each, so -o must be a folder, not {output}.")
        self.index = None if project.is_single else self._free_page("index", project.root)
        self._names.add("index.html")
        self.pages = {source: output if names_file else self._page_of(source) for source in project.sources}
        self.front_page = self.index or self.pages[project.sources[0]]

    @property
    def written(self) -> dict[Path, Path | None]:
        """Each page, and what it is made from."""
        return {self.front_page: self.project.root, **{page: source for source, page in self.pages.items()}}

    def write(self, strict: bool = False) -> int:
        """Returns the exit status."""
        self.output.require_free(self.written)
        outcomes = self.project.map(partial(self._render, strict), partial(self._recall, strict))
        results = [
            self._unread(source, own) if isinstance(own, InspectorError) else own for source, own in outcomes.items()
        ]
        echo_notes(dict.fromkeys(chain(self.project.notes, *(result.notes for result in results))))
        for result in results:
            if result.entry.link is None:
                echo_error(f"{result.entry.source}: {result.entry.outcome}")
            elif result.diagnostics:
                echo_blocks(result.diagnostics, err=True)
        if self.index:
            from inspector.render.html.index import project_page

            page = project_page(self.project.title, [result.entry for result in results], self.project.notes)
            self.output.write(self.index, page, self.project.root)
        return max(result.status for result in results)

    def _page_of(self, source: Path) -> Path:
        relative = source.relative_to(self.project.top).with_name(input_stem(source))
        return self._free_page(re.sub(r"[^\w.+-]+", "-", str(relative)).strip("-.") or "page", source)

    def _free_page(self, stem: str, source: Path) -> Path:
        """Numbers the name if another source has it, in this command or from an earlier one."""
        pages = (self.output.path / f"{stem}{f'-{number}' if number > 1 else ''}.html" for number in count(1))
        # Some file systems ignore case.
        page = next(p for p in pages if p.name.lower() not in self._names and not is_of_another_source(p, source))
        self._names.add(page.name.lower())
        return page

    def _unread(self, source: Path, error: InspectorError) -> _PageResult:
        label = self.project.label(source)
        return _PageResult(COULD_NOT, IndexEntry(label, label, "", str(error), True, None))

    def _placement(self, source: Path) -> Placement:
        index_link = self.index.name if self.index else None
        return Placement(self.project.label(source), quote(self.pages[source].name), index_link)

    def _recall(self, strict: bool, source: Path, compiled: Compiled) -> _PageResult | None:
        key = self._keys[source] = compiled.result_key((self._placement(source), self.project.settings.kernels, strict))
        report = cache.read(key, Report) if key else None
        return self._write_page(source, report) if report else None

    def _render(self, strict: bool, source: Path, inspection: Inspection) -> _PageResult:
        from inspector.cli.rendering import render_report

        report = render_report(source, inspection, self._placement(source), strict)
        if not report.status and (key := self._keys.get(source)):  # a failure's messages are not in the report
            cache.store(key, report)
        return self._write_page(
            source, report, diagnostics_view(inspection) if report.status and inspection.failed else ()
        )

    def _write_page(self, source: Path, report: Report, diagnostics: Sequence[Block] = ()) -> _PageResult:
        self.headers[source] = [Path(os.fsdecode(name)) for name in report.headers]
        self.include_folders[source] = [Path(os.fsdecode(name)) for name in report.include_folders]
        self.output.require_not_among([source, *self.headers[source]])
        self.output.write(self.pages[source], report.html, source)
        return _PageResult(report.status, report.entry, diagnostics, (*report.notes, *_encoding_notes(source)))


def _encoding_notes(source: Path) -> list[Note]:
    """The compilers accept a file that is not UTF-8, but the page cannot show its other characters."""
    reason = why_not_utf8(source) if is_source(source) else None
    return [Note(reason)] if reason else []
