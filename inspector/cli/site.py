"""The pages of one `report` command: which source becomes which file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from urllib.parse import quote

from inspector.api.exporting import inspection_page
from inspector.api.file_kinds import PAGE_SUFFIXES
from inspector.api.inputs import include_folders, input_stem, is_source, own_headers
from inspector.cli.console import echo_blocks, echo_error, echo_notes
from inspector.cli.options import COULD_NOT, Settings, exit_status
from inspector.cli.output import Output, is_of_another_source
from inspector.cli.project import Project
from inspector.errors import InputError, InspectorError
from inspector.formats.nvcc.source_options import parse_lesson
from inspector.model.capture import Note
from inspector.model.program import Inspection
from inspector.render.blocks import Block
from inspector.render.html.index import IndexEntry, project_page
from inspector.render.views.findings import shown_findings
from inspector.render.views.project import kernel_rows
from inspector.render.views.source.diagnostics import diagnostics_view
from inspector.render.views.summary import headline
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
        outcomes = self.project.map(lambda source, inspection: self._write_page(source, inspection, strict))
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

    def _write_page(self, source: Path, inspection: Inspection, strict: bool) -> _PageResult:
        self.headers[source] = own_headers(source, inspection)
        self.include_folders[source] = include_folders(source, inspection)
        self.output.require_not_among([source, *self.headers[source]])
        page, label = self.pages[source], self.project.label(source)
        self.output.write(page, inspection_page(inspection, self.index.name if self.index else None), source)
        status = exit_status(source, inspection, strict=strict)
        title, lesson = parse_lesson(line.text for file in inspection.files[:1] for line in file.lines)
        entry = IndexEntry(
            label,
            title or label,
            lesson,
            "Fails to compile, as expected." if inspection.failed and not status else headline(inspection),
            bool(status),
            quote(page.name),
            [finding.message for finding in shown_findings(inspection)],
            kernel_rows(label, inspection) if self.index and not inspection.binary else (),
        )
        diagnostics = diagnostics_view(inspection) if status and inspection.failed else ()
        return _PageResult(status, entry, diagnostics, (*inspection.notes, *_encoding_notes(source)))


def _encoding_notes(source: Path) -> list[Note]:
    """The compilers accept a file that is not UTF-8, but the page cannot show its other characters."""
    reason = why_not_utf8(source) if is_source(source) else None
    return [Note(reason)] if reason else []
