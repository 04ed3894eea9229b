"""The pages of one `report` command: which source becomes which file."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import click

from inspector.cli.batch import run_all
from inspector.cli.options import COULD_NOT, Settings, exit_status
from inspector.cli.output import write_page
from inspector.errors import InputError, TimeLimitError
from inspector.formats.options import parse_lesson
from inspector.render.html import IndexEntry, index_page, report_page
from inspector.render.terminal import to_terminal
from inspector.render.views.diagnostics import diagnostics_view
from inspector.render.views.summary import headline

INDEX = "index.html"


@dataclass(frozen=True)
class _Page:
    source: Path
    label: str
    target: Path


class Site:
    def __init__(self, paths: Sequence[Path], output: Path, settings: Settings) -> None:
        self.settings = settings
        self.notes: dict[str, None] = {}
        self.has_index = len(paths) > 1 or paths[0].is_dir()
        self.title = paths[0].resolve().name if len(paths) == 1 else "CUDA reports"
        names_file = output.suffix.lower() in (".html", ".htm")
        if names_file and self.has_index:
            raise InputError(f"Several sources make several pages: give -o a folder, not {output}.")
        self.pages = [_Page(paths[0], paths[0].name, output)] if names_file else _name_pages(_sources(paths), output)
        self.front_page = output / INDEX if self.has_index else self.pages[0].target

    def write(self) -> int:
        """Returns the exit status."""
        outcomes = run_all(self._write_page, self.pages, "Compiling")
        for note in self.notes:
            click.echo(f"note: {note}", err=True)
        for _, _, messages in outcomes:
            if messages:
                click.echo(messages, err=True)
        if self.has_index:
            write_page(self.front_page, index_page(self.title, [entry for entry, _, _ in outcomes]))
        return max(status for _, status, _ in outcomes)

    def _write_page(self, page: _Page) -> tuple[IndexEntry, int, str]:
        try:
            inspection = self.settings.inspect(page.source)
        except (InputError, TimeLimitError) as error:  # one bad file does not cost the others their pages
            if not self.has_index:
                raise
            return (
                IndexEntry(page.label, page.label, "", str(error), True, None),
                COULD_NOT,
                f"cuinspect: {page.source}: {error}",
            )
        write_page(page.target, report_page(inspection, INDEX if self.has_index else None))
        self.notes |= dict.fromkeys(map(str, inspection.notes))
        status = exit_status(page.source, inspection)
        title, lesson = parse_lesson(line.text for file in inspection.files[:1] for line in file.lines)
        outcome = "Fails to compile, on purpose." if inspection.failed and not status else headline(inspection)
        entry = IndexEntry(page.label, title or page.label, lesson, outcome, bool(status), quote(page.target.name))
        return (
            entry,
            status,
            to_terminal(diagnostics_view(inspection)) if status and inspection.failed else "",
        )


def _sources(paths: Sequence[Path]) -> list[Path]:
    sources = []
    for path in paths:
        found = _sources_under(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no .cu file.")
        sources += found
    return list(dict.fromkeys(source.absolute() for source in sources))


def _sources_under(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if name.lower().endswith(".cu") and not name.startswith(".")]
    return sorted(found)


def _name_pages(sources: list[Path], output: Path) -> list[_Page]:
    root = Path(os.path.commonpath([source.parent for source in sources]))
    taken = {INDEX}
    pages = []
    for source in sources:
        relative = source.relative_to(root)
        stem = re.sub(r"[^\w.+-]+", "-", str(relative.with_suffix(""))).strip("-.") or "page"
        name, number = f"{stem}.html", 1
        while name.lower() in taken:  # some file systems ignore case
            number += 1
            name = f"{stem}-{number}.html"
        taken.add(name.lower())
        pages.append(_Page(source, str(relative), output / name))
    return pages
