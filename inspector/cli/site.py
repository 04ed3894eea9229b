"""The pages of one `report` command: which source becomes which file."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from inspector.analysis.selection import select_code, select_kernels
from inspector.api.exporting import inspection_page
from inspector.api.file_kinds import PAGE_SUFFIXES
from inspector.api.inputs import include_folders, input_stem, inputs_under, is_source, own_headers, require_input
from inspector.cli.batch import run_all
from inspector.cli.console import echo_blocks, echo_error, echo_notes
from inspector.cli.options import COULD_NOT, Settings, exit_status
from inspector.cli.output import Output
from inspector.errors import FormatError, InputError, TimeLimitError
from inspector.formats.nvcc.source_options import parse_lesson
from inspector.model.capture import Note
from inspector.model.program import Inspection
from inspector.render.blocks import Block
from inspector.render.html.index import IndexEntry, index_page
from inspector.render.views.findings import shown_findings
from inspector.render.views.source.diagnostics import diagnostics_view
from inspector.render.views.summary import headline
from inspector.toolchain.sources import why_not_utf8

INDEX = "index.html"


@dataclass(frozen=True)
class _Page:
    source: Path
    label: str
    target: Path


@dataclass(frozen=True)
class _PageResult:
    status: int
    summary: str
    diagnostics: Sequence[Block] = ()
    link: str | None = None
    title: str = ""
    lesson: str = ""
    notes: tuple[Note, ...] = ()
    inspection: Inspection | None = None  # kept only if assumed names are to be looked for in it
    findings: Sequence[str] = ()


class Site:
    def __init__(self, paths: Sequence[Path], output: Path, settings: Settings) -> None:
        self.paths = paths
        self.settings = settings
        self.headers: dict[Path, list[Path]] = {}  # of each source, as last built
        self.include_folders: dict[Path, list[Path]] = {}
        self.output = Output(output)
        self.output.require_not_among([*paths, settings.compile_commands])
        sources = _sources(paths)
        self.has_index = len(paths) > 1 or (paths[0].is_dir() and (len(sources) > 1 or is_source(sources[0])))
        self.title = paths[0].resolve().name if len(paths) == 1 else "CUDA reports"
        names_file = output.suffix.lower() in PAGE_SUFFIXES
        if names_file and self.has_index:
            raise InputError(f"Several sources need one page each, so -o must be a folder, not {output}.")
        self.pages = [_Page(sources[0], paths[0].name, output)] if names_file else _name_pages(sources, output)
        self.front_page = output / INDEX if self.has_index else self.pages[0].target

    @property
    def written(self) -> list[Path]:
        return list(dict.fromkeys([self.front_page, *(page.target for page in self.pages)]))

    def write(self, strict: bool = False) -> int:
        """Returns the exit status."""
        self.output.require_free(self.written)
        outcomes = run_all(lambda page: self._write_page(page, strict), self.pages, "Compiling")
        echo_notes(dict.fromkeys(note for outcome in outcomes for note in outcome.notes))
        for page, outcome in zip(self.pages, outcomes, strict=True):
            if outcome.link is None:
                echo_error(f"{page.label}: {outcome.summary}")
            elif outcome.diagnostics:
                echo_blocks(outcome.diagnostics, err=True)
        if self.has_index:
            self._write_index(outcomes)
            self.settings.require_assumed([o.inspection for o in outcomes if o.inspection and not o.inspection.failed])
        return max(outcome.status for outcome in outcomes)

    def _write_index(self, outcomes: Sequence[_PageResult]) -> None:

        entries = [
            IndexEntry(
                page.label, own.title or page.label, own.lesson, own.summary, bool(own.status), own.link, own.findings
            )
            for page, own in zip(self.pages, outcomes, strict=True)
        ]
        subtitle = "What nvcc makes of each file: its host/device split, its launches, its PTX and its SASS."
        self.output.write(self.front_page, index_page(self.title, subtitle, entries))

    def _write_page(self, page: _Page, strict: bool) -> _PageResult:
        try:
            whole = self.settings.inspect_whole(page.source)
            if not self.has_index:
                self.settings.require_assumed([whole])
            self.headers[page.source] = own_headers(page.source, whole)
            self.include_folders[page.source] = include_folders(page.source, whole)
            self.output.require_not_among([page.source, *self.headers[page.source]])
            inspection = (select_code if whole.binary else select_kernels)(whole, self.settings.kernels)
        except (InputError, FormatError, TimeLimitError) as error:  # the other files still get their pages
            if not self.has_index:
                raise
            return _PageResult(COULD_NOT, str(error))

        self.output.write(page.target, inspection_page(inspection, INDEX if self.has_index else None))
        status = exit_status(page.source, inspection, strict=strict)
        return _PageResult(
            status,
            "Fails to compile, as expected." if inspection.failed and not status else headline(inspection),
            diagnostics_view(inspection) if status and inspection.failed else (),
            quote(page.target.name),
            *parse_lesson(line.text for file in inspection.files[:1] for line in file.lines),
            (*inspection.notes, *_encoding_notes(page.source)),
            whole if self.settings.assumptions and self.settings.assumptions.values else None,
            [finding.message for finding in shown_findings(inspection)],
        )


def _encoding_notes(source: Path) -> list[Note]:
    """The compilers accept a file that is not UTF-8, but the page cannot show its other characters."""
    reason = why_not_utf8(source) if is_source(source) else None
    return [Note(reason)] if reason else []


def _sources(paths: Sequence[Path]) -> list[Path]:
    sources = []
    for path in paths:
        require_input(path)
        found = inputs_under(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} contains no .cu files, built files or `nvcc --keep` output.")
        sources += found
    return list(dict.fromkeys(source.absolute() for source in sources))


def _name_pages(sources: list[Path], output: Path) -> list[_Page]:
    root = Path(os.path.commonpath([source.parent for source in sources]))
    taken = {INDEX}
    pages = []
    for source in sources:
        relative = source.relative_to(root)
        stem = re.sub(r"[^\w.+-]+", "-", str(relative.with_name(input_stem(source)))).strip("-.") or "page"
        name, number = f"{stem}.html", 1
        while name.lower() in taken:  # some file systems ignore case
            number += 1
            name = f"{stem}-{number}.html"
        taken.add(name.lower())
        pages.append(_Page(source, str(relative), output / name))
    return pages
